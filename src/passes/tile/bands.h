// Giving the work of each block to several smaller ones, each of which does one *band* of its tiles
// (analysis/separable.h).
#pragma once

#include "analysis/separable.h"

typedef struct Bands {
    int64_t counts[CUT_COUNT];
    int threads; // Of each new block.
    // The blocks that are cut are those from `first` on, along this axis of the grid. Unless that
    // is all of them, the grid must be static.
    int axis;
    int64_t first;
} Bands;

// How many times smaller the tile becomes.
int64_t shrinkage(const Separation *s, const int64_t *counts, const Buffer *tile);
// The new blocks are a launch of their own after the unit's kernel, or take its place if it has no
// blocks left.
void cut_into_bands(const Unit *unit, const Separation *s, const Bands *bands);
