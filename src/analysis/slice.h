// The part of a region that some of its ops need: their operands and the control around them.
// Running a copy early, or on other threads, is rewriting its slice there.
#pragma once

#include "analysis/access.h"

typedef struct Slice {
    const Unit *unit;
    const Op *root;
    const Accesses *accesses; // Those that may take place while the root runs.
    const Op *meeting; // The root's first acquire or grid_sync, after which tensors may differ.
    // It runs on a thread with variables of its own and no sight of tiles; else early, on the same.
    bool is_for_other_thread;
    bool *holds; // By op.
} Slice;

Slice slice_within(const Unit *unit, Op *root, bool is_for_other_thread);
// False if `op` needs something that the rest of the root changes or does; the slice is then
// spoilt.
bool slice_add(Slice *slice, Op *op);
// Whether `op` alone would make a slice.
bool slice_is_possible(const Slice *like, Op *op);
