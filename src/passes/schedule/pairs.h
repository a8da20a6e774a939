// Two neighbouring blocks of a GEMM load the same tiles of one operand. Where the L2 cache cannot
// keep up with the tensor cores, persistent blocks therefore run in *pairs*, which are clusters of
// two. Each block loads half of such a tile, and the TMA *multicasts* that half to both.
//
// A stage is filled again only when both blocks are done with it. So the two must go through their
// rings in step, and each warp releases its stages in both.
#pragma once

#include "ir/builder.h"
#include "passes/schedule/supplies.h"

// The pairs that save the most, if any pay. Marks the supplies that they multicast. The blocks must
// be persistent, with even work, and go down strips of that many rows.
Pairs choose_pairs(const Unit *unit, Supplies *supplies, int64_t strip_rows);

// The half of a whole shared tile, or of its source in a tensor, that the block of that rank loads.
Op *build_half_tile(Builder *b, const Op *tile, Op *rank);
