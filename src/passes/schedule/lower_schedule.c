// Spells the scheduled IR in the hardware's terms: rings as mechanisms (mechanisms.h), the tile
// loop as a deal (deals.h), and each copy that is left as a loop of cp.async.
#include "analysis/by_hand.h"
#include "analysis/control.h"
#include "analysis/ordering.h"
#include "ir/cluster.h"
#include "ir/loops.h"
#include "ir/roles.h"
#include "passes/list.h"
#include "passes/schedule/by_hand.h"
#include "passes/schedule/deals.h"
#include "passes/schedule/mechanisms.h"

static bool is_among_authors_loads(const Accesses *all, const Op *copy) {
    VEC_EACH (access, all)
        if (access->op->kind == OP_STORE && starts_unawaited_work(access->op) &&
            ranges_overlap(threads_at(access->op), threads_at(copy)) &&
            may_run_after(copy, access->op))
            return true;
    return false;
}

// Waiting for a lone load would also wait for the loads that run ahead, so among those it is plain.
static void lower_lone_copy(Rewriter *r, const Op *copy) {
    Rings *rings = r->state;
    bool is_async = r->unit->target->has_cp_async &&
                    is_read_only(r->b.program, &rings->all, copy->args[0]->buffer) &&
                    !is_among_loads_ahead(rings, copy) &&
                    !is_among_authors_loads(&rings->all, copy);
    Op *tile = rewrite_value(r, copy->args[1]);
    build_load_loop(&r->b, rewrite_value(r, copy->args[0]), tile, is_async);
    if (is_async) {
        build(&r->b, &(Op){.kind = OP_ASYNC_COMMIT});
        VEC_PUSH(r->unit->scratch, &rings->lone_waits,
                 build(&r->b, &(Op){.kind = OP_ASYNC_WAIT, ARGS(tile)}));
    }
}

static bool visit(Rewriter *r, Op *op) {
    if (lower_ring_op(r, op))
        return true;
    if (op->kind == OP_TILE_LOOP)
        lower_tile_loop(r, op);
    else if (op->kind == OP_COPY)
        lower_lone_copy(r, op);
    else
        return false;
    return true;
}

// Once threads have met, any of them may signal for what the others have loaded.
static bool has_barrier(Op *statement) {
    FOR_EACH_NESTED (op, statement)
        if (op->kind == OP_BARRIER || op->kind == OP_WARP_SYNC)
            return true;
    return false;
}

// Moves the wait for a lone load down to the first statement that needs it.
static void sink_wait(const Unit *unit, Op *wait) {
    Block *block = wait->parent;
    Op *before = wait->next;
    for (; before; before = before->next) {
        Accesses accesses = accesses_within(unit->scratch, before);
        if (any_access(&accesses, wait->args[0]->buffer) || (ir_effects(before) & FX_JUMP) ||
            has_barrier(before) || before->kind == OP_FOR || before->kind == OP_THREADS ||
            may_signal(before) || first_ordering(before))
            break;
        wait->attr[WAIT_PENDING] += before->kind == OP_ASYNC_COMMIT;
    }
    ir_remove(wait);
    ir_insert(block, before, wait);
}

static bool check_clusters(const Unit *unit) {
    FOR_EACH_NESTED (op, unit->kernel)
        if (op_needs_clusters(op) && !unit->target->has_clusters)
            return diag_error(unit->diags, op->span,
                              "clusters need sm_90 or later, but this is compiled for %s",
                              unit->target->name);
    return true;
}

bool lower_schedule(Unit *unit) {
    if (runs_in_pairs(unit->kernel))
        unit->kernel->attr[KERNEL_CLUSTER_X] = PAIR_BLOCKS;
    if (!check_clusters(unit))
        return false;
    lower_authors_schedule(unit);
    Rings rings;
    if (!find_rings(unit, &rings))
        return false;
    rewrite_kernel(unit, visit, &rings);

    VEC_EACH (wait, &rings.lone_waits)
        sink_wait(unit, *wait);
    return true;
}
