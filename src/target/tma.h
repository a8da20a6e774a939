// What the tensor memory accelerator can move (CUDA Driver API, cuTensorMapEncodeTiled).
#pragma once

#include "ir/builder.h"
#include "ir/unit.h"
#include "target/target.h"

enum { TMA_MAX_RANK = 5, TMA_MAX_BOX = 256, TMA_ALIGNMENT = 128 };

// NULL if a tensor map can describe the tile's tensor, and the tile starts on 16 bytes.
const char *why_no_tensor_map(const Unit *unit, const Op *tile);
// Finds the box, in the tensor's dimensions, with which to load the whole of `shared`. Returns why
// there is none, or NULL.
const char *tma_load_box(const Unit *unit, const Op *from, const Buffer *shared, int64_t *box);
// Whether the same load can be made in boxes of half as many rows.
bool tma_boxes_can_be_halved(const Unit *unit, const Op *from, const Buffer *shared);
// The same, for a copy in either direction with a part of a shared tile.
const char *tma_box(const Unit *unit, const Op *global, const Op *shared, int64_t *box);
// What a store needs beyond a tensor map.
const char *why_no_tma_store(const Op *tile);
// How many different tensor maps a kernel of the program can be given.
int max_tensor_maps(const Program *program);
Op *build_tensor_map(Builder *b, Buffer *tensor, const int64_t *box, int swizzle_bytes);
