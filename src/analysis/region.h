// Which elements of a buffer a parallel loop touches.
//
// An access is a *box* if each of the loop's variables steps through one dimension, and the rest of
// its subscripts is the same for every iteration. A *guard* around the access may cut the box
// short.
//
//     parallel 64, 128 (%i, %j) {
//         if %i < %n {                            the box starts at (%c, %r), axis 1 steps through
//             store @C[%c + %j, %r + %i], %x      dimension 0, and axis 0 is limited to %n
//         }
//     }
#pragma once

#include "analysis/uniformity.h"
#include "ir/affine.h"
#include "ir/rewrite.h"

typedef struct Box {
    const Op *loop, *access;
    int axes[MAX_RANK]; // By dimension: the loop's axis that steps through it, or NO_AXIS.
    Affine starts[MAX_RANK];
} Box;

bool box_of(const Op *loop, const Op *access, Box *box);
// Whether the axes step through the dimensions in their own order, as those of a copy do.
bool box_keeps_order(const Box *box);
// Whether all threads agree on where the box starts. If not, the loop touches no one box.
bool box_is_uniform(const Uniformity *uniformity, const Box *box);
// The box as a tile op that stands in no block and has only its facts, for asking questions of.
Op *box_as_tile(Arena *arena, const Box *box);

// One comparison of a guard: the iterations with `start + variable < end` pass.
typedef struct Limit {
    int axis;
    Affine start, end;
    DType type;
    bool is_inclusive;
} Limit;

typedef struct Guard {
    VEC(Limit) limits;
    OpVec conditions; // Those that are the same for every iteration and thread.
} Guard;

// Reads the branches between the loop and the access. False if they do more than cut the box short.
bool guard_of(Arena *arena, const Uniformity *uniformity, const Box *box, Guard *guard);
// The limit is a multiple of 2^this.
int limit_zero_bits(const Limit *limit);

// The part of the box that passes the guard's limits, as a tile.
Op *build_box_tile(Rewriter *r, const Box *box, const Guard *guard);

// Whether these parallel loops store to each element of the tile exactly once.
bool loops_partition(Arena *arena, const OpVec *loops, const Buffer *tile);

// Whether the value is an element of a tensor, or a choice between one and zero: what cp.async can
// bring.
bool is_fetched(const Op *value);
// Whether the parallel loop does nothing but move elements of tensors, or zeros, to shared memory.
bool only_fetches(Op *loop);
