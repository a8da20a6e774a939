#include "analysis/ordering.h"
#include "ir/cluster.h"

static bool is_ordered_atomic(const Op *op) {
    return (op->kind == OP_ATOMIC || op->kind == OP_UPDATE) &&
           op->attr[ATOMIC_ORDER] != ORDER_RELAXED;
}

bool op_acquires(const Op *op) {
    return op->kind == OP_CLUSTER_WAIT || op->kind == OP_MEMORY_FENCE ||
           (is_ordered_atomic(op) && op->attr[ATOMIC_ORDER] != ORDER_RELEASE);
}

bool op_releases(const Op *op) {
    if (op->kind == OP_CLUSTER_ARRIVE)
        return !op->attr[CLUSTER_RELAXED];
    return op->kind == OP_MEMORY_FENCE ||
           (is_ordered_atomic(op) && op->attr[ATOMIC_ORDER] != ORDER_ACQUIRE);
}

bool op_orders(const Op *op) {
    return op_acquires(op) || op_releases(op);
}

const Op *first_acquire(Op *root) {
    FOR_EACH_NESTED (op, root)
        if (op_acquires(op))
            return op;
    return NULL;
}

const Op *first_ordering(Op *root) {
    FOR_EACH_NESTED (op, root)
        if (op_orders(op))
            return op;
    return NULL;
}

bool may_await_other_blocks(Op *kernel) {
    FOR_EACH_NESTED (op, kernel)
        if (op->kind == OP_GRID_SYNC || op_needs_clusters(op) ||
            (op->buffer && op->buffer->scope == SCOPE_GLOBAL && ir_enclosing(op, OP_LOOP)))
            return true;
    return false;
}
