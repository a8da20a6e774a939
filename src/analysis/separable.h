// Whether a block's work falls apart along the rows or the columns of one of its tiles, so that
// several blocks could each do a band of it.
//
//     copy @A[%m, %k], @a                    The rows of @a, of @c and of C's tile go together, and
//     gemm @a, @b, @c                        no statement mixes one row with another. So half of
//     copy @c, @C[%m, %n]                    the rows make a block of their own, with all of @b.
//
// Dimensions of tiles and axes of parallel loops that must be cut alike form a *class*. The classes
// are found by union-find, and one that some statement uses in any other way is *pinned*.
#pragma once

#include "ir/unit.h"

enum { ALONG_ROWS, ALONG_COLUMNS, CUT_COUNT };

typedef struct Separation {
    int *parents;    // By node: each dimension of each buffer, then each variable.
    bool *is_pinned; // By node, at the root of a class.
    int buffer_nodes;
    int classes[CUT_COUNT]; // -1 where there is no cut.
    int64_t extents[CUT_COUNT];
    bool can_cut[CUT_COUNT];
} Separation;

// For tile IR with no layouts yet. The rows and columns are the last two dimensions of `tile`.
// Nothing can be cut in a kernel that does anything but copy, fill, multiply, reduce and loop over
// elements.
Separation separation_of(const Unit *unit, const Buffer *tile);

// The cut that a dimension of a shared tile or fragment, or a parallel loop's variable, belongs to;
// or CUT_COUNT.
int cut_of_dimension(const Separation *s, const Buffer *buffer, int dim);
int cut_of_variable(const Separation *s, const Op *variable);
