#include "analysis/by_hand.h"

#include "analysis/control.h"
#include "analysis/ordering.h"
#include "ir/cluster.h"
#include "ir/roles.h"

bool starts_unawaited_work(const Op *op) {
    return op->kind == OP_BULK_LOAD || op->kind == OP_BULK_STORE || op->kind == OP_TMA_COPY_OUT ||
           op->kind == OP_PEER_STORE || (op->kind == OP_STORE && op->attr[STORE_ASYNC]) ||
           (op->kind == OP_GEMM && op->attr[GEMM_UNAWAITED]);
}

bool is_authors_signal(const Op *op) {
    switch ((int)op->kind) {
    case OP_MBARRIER_WAIT:
    case OP_MBARRIER_ARRIVE:
    case OP_MBARRIER_EXPECT:
    case OP_PEER_ARRIVE:
    case OP_PEER_SIGNAL:
    case OP_BULK_LOAD: return true;
    case OP_BARRIER: return op->attr[BARRIER_COUNT] > 0;
    case OP_BARRIER_MEET:
    case OP_BARRIER_ARRIVE: return op->attr[MEET_NAMED];
    default: return false;
    }
}

bool is_scheduled_by_hand(Op *kernel) {
    FOR_EACH_NESTED (op, kernel)
        if (starts_unawaited_work(op) ||
            (op->kind == OP_MBARRIER_INIT && op->attr[MBARRIER_BY_HAND]) ||
            (op->kind == OP_BARRIER_ARRIVE && op->attr[MEET_NAMED]))
            return true;
    return false;
}

bool has_unawaited_access(const Accesses *accesses, const Buffer *buffer) {
    VEC_EACH (access, accesses)
        if (access->buffer == buffer && starts_unawaited_work(access->op))
            return true;
    return false;
}

static bool is_in_scope(const Buffer *buffer, const Op *op) {
    for (; op->kind != OP_KERNEL; op = op->parent->owner)
        for (const Op *earlier = op->prev; earlier; earlier = earlier->prev)
            if (earlier->kind == OP_ALLOC && earlier->buffer == buffer)
                return true;
    return false;
}

bool may_be_awaited_at(const Op *start, const Buffer *buffer, const Op *wait) {
    return ranges_overlap(threads_at(start), threads_at(wait)) && may_run_after(wait, start) &&
           is_in_scope(buffer, wait);
}

bool may_signal(Op *root) {
    FOR_EACH_NESTED (op, root)
        if ((is_authors_signal(op) && op->kind != OP_MBARRIER_WAIT) || op_releases(op) ||
            op->kind == OP_CLUSTER_ARRIVE)
            return true;
    return false;
}

// A `while` may spin on a flag. The compiler's own rings guard nothing but their stages.
static bool may_wait(Op *root) {
    FOR_EACH_NESTED (op, root) {
        const OpInfo *info = op_info(op->kind);
        if (op->kind == OP_LOOP || ((info->effects & FX_SYNC) && info->level != LEVEL_SCHEDULE))
            return true;
    }
    return false;
}

Accesses accesses_during(Arena *arena, Op *root) {
    Op *kernel = ir_enclosing(root, OP_KERNEL);
    if (!kernel || !may_wait(root))
        return accesses_within(arena, root);
    Accesses all = accesses_within(arena, kernel), during = {0};
    ThreadRange own = threads_at(root);
    VEC_EACH (access, &all) {
        ThreadRange other = threads_at(access->op);
        bool is_other_role = !range_contains(own, other) && !range_contains(other, own);
        bool is_peers = access->buffer->scope == SCOPE_GLOBAL && cluster_size(kernel) > 1;
        if (ir_is_within(access->op, root) || is_other_role || is_peers ||
            starts_unawaited_work(access->op))
            VEC_PUSH(arena, &during, *access);
    }
    return during;
}
