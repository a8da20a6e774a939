#include "ir/cluster.h"

int cluster_extent(const Op *kernel, int axis) {
    return (int)(kernel->attr[KERNEL_CLUSTER_X + axis] ?: 1);
}

int cluster_size(const Op *kernel) {
    return cluster_extent(kernel, 0) * cluster_extent(kernel, 1) * cluster_extent(kernel, 2);
}

Op *build_cluster_rank(Builder *b, const Op *kernel) {
    Op *rank = build_i32(b, 0);
    for (int axis = 2; axis >= 0; axis--) {
        if (cluster_extent(kernel, axis) == 1)
            continue;
        Op *extent = build_i32(b, cluster_extent(kernel, axis));
        Op *digit = build_binary(b, OP_FLOORMOD, kernel->regions[0]->vars[axis], extent);
        rank = op_is_int(rank, 0)
                   ? digit
                   : build_binary(b, OP_ADD, build_binary(b, OP_MUL, rank, extent), digit);
    }
    return rank;
}

bool runs_in_pairs(const Op *kernel) {
    return kernel->attr[KERNEL_PAIRS] && kernel->attr[KERNEL_PERSISTENT];
}

bool op_needs_clusters(const Op *op) {
    switch ((int)op->kind) {
    case OP_KERNEL: return cluster_size(op) > 1;
    case OP_BULK_LOAD: return op->attr[MULTICAST_RANKS];
    case OP_CLUSTER_ARRIVE:
    case OP_CLUSTER_WAIT:
    case OP_PEER_STORE:
    case OP_PEER_ARRIVE:
    case OP_PEER_SIGNAL: return true;
    default: return false;
    }
}
