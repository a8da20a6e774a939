// Clusters: groups of blocks that run at the same time, and may reach each other's shared memory.
//
//     kernel 4, 2, 1 {threads=128, cluster_x=2, cluster_y=2}
//
// has two clusters of four. A block's *rank* is its number in its cluster, with x varying fastest:
// block (3, 0) has rank 1, and block (2, 1) has rank 2. The other blocks of its cluster are its
// *peers*. Ranks follow from the blocks' indices, so no pass may renumber such a kernel's blocks.
#pragma once

#include "ir/builder.h"
#include "runtime/manifest.h"

enum { PAIR_BLOCKS = 2, BOTH_RANKS = 3 };

// 1 along each axis for a kernel without clusters.
int cluster_extent(const Op *kernel, int axis);
int cluster_size(const Op *kernel);
Op *build_cluster_rank(Builder *b, const Op *kernel);
// Whether the planner has made clusters of the kernel's persistent blocks; see schedule/pairs.h.
bool runs_in_pairs(const Op *kernel);
// Whether the op works only on a GPU that has clusters.
bool op_needs_clusters(const Op *op);

// The member of a mask of ranks that starts a multicast for all of them.
static inline int lowest_rank(int64_t ranks) {
    return __builtin_ctzll((unsigned long long)ranks);
}
