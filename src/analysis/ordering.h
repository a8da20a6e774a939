// Atomics with a memory order, through which a block meets other blocks, kernels and the host.
//
//     copy @sums, @C[%r, %c]                           atomic @Ready[%t], 0 {order=acquire}
//     atomic @Ready[%t], 1 {order=release}             copy @C[%r, %c], @tile
//
// A *release* promises that the block's earlier accesses to global memory are over. An *acquire*
// makes what others have released visible to the block's later accesses, so after an acquire even a
// tensor that this kernel never writes may have changed. No pass may move an access down past a
// release or up past an acquire (PTX ISA, "Memory Consistency Model").
#pragma once

#include "ir/ir.h"

// The atomic may also be on shared memory, where roles meet. An arrival at the cluster's barrier
// releases too, a wait there acquires, and a memory fence does both. All are false for relaxed
// atomics and for other ops.
bool op_acquires(const Op *op);
bool op_releases(const Op *op);
bool op_orders(const Op *op); // Acquires or releases.

// The first such op that is `root` or lies within it, or NULL.
const Op *first_acquire(Op *root);
const Op *first_ordering(Op *root);

// Whether blocks may wait for one another, which makes their order and residence the author's.
bool may_await_other_blocks(Op *kernel);
