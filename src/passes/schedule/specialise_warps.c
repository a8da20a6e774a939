// Gives the loads that the plan names to a producer, so that the threads which compute never issue
// a load or wait at a block-wide barrier for one.
//
//     threads {first=256} (producer)          threads {first=0} (consumers)
//         for %k {                                for %k {
//             %s = ring_acquire @a                    %s = ring_wait @a
//             copy @A[%k], @a[%s]                     gemm @a[%s], ...
//             ring_commit @a                          ring_release @a, %s
//         }                                       }
//
// The producer runs the slice of the kernel that its copies need. Both sides go through the same
// branches and loops, so a ring runs on through those, and through the tiles of a persistent block.
#include "analysis/coalescing.h"
#include "passes/list.h"
#include "passes/schedule/producer.h"
#include "passes/schedule/rings.h"
#include "target/matrix_unit.h"

typedef struct Specialiser {
    Supplies supplies;
    SupplyGroups rings;
    Slice producer;
    Buffer **producers_variables; // By local buffer.
    Op *thread;
} Specialiser;

// The producer keeps variables of its own. In the end it sets them on one thread, so sharing them
// would make the consumers' loops on them look divergent, and those would get no barriers.
static Buffer *producers_variable(const Rewriter *r, const Buffer *variable) {
    const Specialiser *s = r->state;
    Buffer **own = &s->producers_variables[variable->id];
    if (!*own) {
        *own = ir_new_buffer(r->b.program, variable->name, SCOPE_LOCAL, variable->dtype,
                             variable->span);
        (*own)->base = variable->base ? producers_variable(r, variable->base) : NULL;
        (*own)->rank = variable->rank;
        for (int dim = 0; dim < variable->rank; dim++)
            (*own)->shape[dim] = variable->shape[dim];
    }
    return *own;
}

static bool visit_producer(Rewriter *r, Op *op) {
    const Specialiser *s = r->state;
    if (!s->producer.holds[op->id])
        return true;
    if (op->buffer && op->buffer->scope == SCOPE_LOCAL) {
        Op shape = *op;
        shape.buffer = producers_variable(r, op->buffer);
        rewrite_shell(r, &shape);
        return true;
    }
    VEC_EACH (ring, &s->rings)
        if (ring->at[0]->fills.at[0] == op)
            build_ring_acquire(&r->b, ring, NULL);
    if (!redirect_to_stage(r, &s->supplies, op))
        rewrite_copy(r, op);
    if (op->kind == OP_PARALLEL) { // A gather, which was laid out for the consumers' threads.
        Op *loop = rewrite_value(r, op);
        loop->layout = default_layout(r->b.program, loop, &(OpVec){0});
    }
    VEC_EACH (ring, &s->rings)
        if (ring->at[ring->count - 1]->fills.at[0] == op)
            build_ring_commit(&r->b, ring);
    return true;
}

static bool visit_consumer(Rewriter *r, Op *op) {
    const Specialiser *s = r->state;
    if (op->kind == OP_THREAD_ID) {
        rewrite_bind(r, op, s->thread);
        return true;
    }
    if (supply_filled_by(&s->supplies, op))
        return true;
    VEC_EACH (ring, &s->rings)
        if (ring->at[0]->first_use == op)
            build_ring_wait(&r->b, ring, NULL, 0);
    if (!redirect_to_stage(r, &s->supplies, op))
        rewrite_copy(r, op);
    VEC_EACH (ring, &s->rings)
        if (ring->at[0]->last_use == op)
            build_ring_release(&r->b, ring, ring->at[0]->stage);
    return true;
}

static void build_role(const Rewriter *kernel, const Block *body, Visit *visit, int first,
                       int count, int registers) {
    Specialiser *s = kernel->state;
    Rewriter r = rewrite_fork(kernel, visit);
    r.b.block =
        build(&r.b, &(Op){.kind = OP_THREADS, .attr = {first, count, registers}})->regions[0];
    s->thread = r.b.block->vars[0];
    rewrite_block(&r, body);
    rewrite_join(&r);
}

// A plan that was written by hand may ask for what cannot be done.
static bool slice_producer(const Unit *unit, Specialiser *s) {
    const char *obstacle = unit->target->has_tma ? why_no_producer(unit) : "the target has no TMA";
    VEC_EACH (supply, &s->supplies) {
        obstacle = obstacle ? obstacle : why_not_by_producer(unit, &s->producer, supply);
        if (obstacle) {
            diag_remark(unit->diags, supply->fills.at[0]->span,
                        "the planned producer cannot make this copy, and is left out: %s",
                        obstacle);
            return false;
        }
        slice_add(&s->producer, supply->fills.at[0]);
    }
    return true;
}

static bool holds_fill(const Supplies *supplies, const Op *statement) {
    VEC_EACH (supply, supplies)
        if (ir_is_within(supply->fills.at[0]->parent->owner, statement))
            return true;
    return false;
}

// The only wgmma of the loop's block, if it follows the loop and has its A in registers. No inner
// block between them may have fills: the producer gets past those only as their tiles are used.
static Op *wgmma_after(const Supplies *supplies, const Op *loop) {
    if (loop->kind != OP_PARALLEL || count_asynchronous_gemms(loop->parent) != 1)
        return NULL;
    Op *op = loop->next;
    while (op && !gemm_is_asynchronous(op) && !(ir_effects(op) & (FX_SYNC | FX_JUMP)) &&
           !holds_fill(supplies, op))
        op = op->next;
    return op && gemm_is_asynchronous(op) && buffer_is_in_registers(op->args[GEMM_A]->buffer)
               ? op
               : NULL;
}

// A wait or a release queues behind the thread's reads of shared memory. So none is left between
// the reads of a wgmma's A and the wgmma: its other tiles are waited for before those reads, and
// the tile that they read is released after it.
static void widen_uses_around_wgmmas(const Supplies *supplies, const SupplyGroups *rings) {
    VEC_EACH (ring, rings) {
        Op *reads = ring->at[0]->first_use, *gemm = wgmma_after(supplies, reads);
        if (!gemm)
            continue;
        if (ring->at[0]->last_use->id < gemm->id)
            ring->at[0]->last_use = gemm;
        VEC_EACH (other, rings)
            if (other->at[0]->first_use == gemm)
                other->at[0]->first_use = reads;
    }
}

bool specialise_warps(Unit *unit) {
    Specialiser s = {.producer = slice_within(unit, unit->kernel, true)};
    s.supplies = planned_supplies(unit, s.producer.accesses, FILLER_PRODUCER);
    if (!s.supplies.count || !slice_producer(unit, &s))
        return true;
    s.rings = group_producers_supplies(unit, s.producer.accesses, &s.supplies);
    widen_uses_around_wgmmas(&s.supplies, &s.rings);
    s.producers_variables = NEW_ARRAY(unit->scratch, Buffer *, unit->program->buffers.count);
    Roles roles = divide_into_roles(unit, (int)unit->kernel->attr[KERNEL_REGISTERS],
                                    producer_gathers(&s.supplies));
    unit->kernel->attr[KERNEL_THREADS] += roles.producer_threads;
    unit->kernel->attr[KERNEL_REGISTERS] = 0;

    Rewriter r;
    const Block *body = rewrite_begin(&r, unit, NULL, &s);
    VEC_EACH (ring, &s.rings)
        build_ring(&r, ring);
    build_role(&r, body, visit_producer, roles.consumer_threads, roles.producer_threads,
               roles.producer_registers);
    build_role(&r, body, visit_consumer, 0, roles.consumer_threads, roles.consumer_registers);
    remove_dead_code(unit);
    return true;
}
