// What a kernel needs of an SM: shared memory and registers.
//
// Shared tiles that are never live together share bytes. To find out whether a schedule fits before
// making it, describe what it would add as *claims*, which are placed as the tiles themselves are.
#pragma once

#include "ir/unit.h"
#include "target/target.h"

typedef struct Claim {
    const Buffer *tile; // The kernel's tile that these bytes replace, or NULL if they are new.
    int64_t bytes;
    // Where they are live. With NULL: wherever the tile is, and throughout the loops around that.
    const Op *during;
} Claim;

typedef VEC(Claim) Claims;

int64_t shared_bytes_with(const Unit *unit, const Claims *claims);
// What a pass before the planner may spend on speed. Half of the memory is kept for the stages.
int64_t shared_bytes_to_spare(const Unit *unit);
// Sets each shared tile's offset, and returns the bytes that the kernel needs.
int64_t place_shared_tiles(const Unit *unit);

// The most registers that each thread of such a block can have. Each of an SM's four quarters holds
// whole warps, and hands registers out in eights.
int launch_registers(int threads);
// That, for the unit's kernel.
int thread_registers(const Unit *unit);
// The most that the threads which run `op` can have, after their role has traded registers.
int registers_at(const Unit *unit, const Op *op);
// How many of a thread's registers hold the fragments that the gemms within `root` name.
int64_t gemm_registers(const Unit *unit, Op *root);
// How many hold the arrays that thread-level code within `root` names.
int64_t array_registers(const Unit *unit, Op *root);
// How many the kernel's accumulators take in all of its threads, before they have layouts.
int64_t accumulator_words(const Unit *unit);
