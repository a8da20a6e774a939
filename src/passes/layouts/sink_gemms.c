// A wgmma that only adds to a sum for after the loop holds nothing up, so it can run whenever the
// tensor cores would be idle. The longest such gap follows an iteration's last other gemm, while
// the threads store that one's result:
//
//     for %k {                             for %k {
//         gemm @p, @do, @dv                    parallel { @ds = ... }
//         parallel { @ds = ... }               gemm @ds, @k, @dq
//         gemm @ds, @k, @dq                    gemm @p, @do, @dv
//         parallel { @dQ += @dq }              parallel { @dQ += @dq }
//     }                                    }
#include "analysis/by_hand.h"
#include "analysis/statements.h"
#include "ir/loops.h"
#include "ir/rewrite.h"
#include "passes/list.h"
#include "target/gemm.h"
#include "target/matrix_unit.h"

// With A in registers, it also leaves half of shared memory's bandwidth to the store.
static bool can_wait(const Unit *unit, const Accesses *within, const Op *op) {
    return gemm_is_asynchronous(op) && op->args[GEMM_A]->buffer->scope == SCOPE_FRAGMENT &&
           accesses_to(unit->scratch, within, op->args[GEMM_C]->buffer).count == 1;
}

// The last gemm that the iteration waits for, if its result goes to a tensor.
static Op *last_stored_gemm(const Unit *unit, const Accesses *within, const Block *body) {
    Op *gemm = body->last;
    while (gemm && (!gemm_is_asynchronous(gemm) || can_wait(unit, within, gemm)))
        gemm = gemm->prev;
    for (Op *op = gemm ? gemm->next : NULL; op; op = op->next) {
        Accesses accesses = accesses_within(unit->scratch, op);
        VEC_EACH (access, &accesses)
            if (access->writes && access->buffer->scope == SCOPE_GLOBAL &&
                any_read(&accesses, gemm->args[GEMM_C]->buffer))
                return gemm;
    }
    return NULL;
}

static bool can_sink_past(const Unit *unit, Op *gemm, const Op *last) {
    for (Op *op = gemm->next; op != last->next; op = op->next)
        if (!statements_commute(unit, gemm, op))
            return false;
    return true;
}

// The load from which the loop just before the gemm narrows its A, as that loop's last act; or
// NULL.
static const Op *source_of_operand(const Op *gemm) {
    const Op *loop = gemm->prev;
    while (loop && op_is_pure(loop))
        loop = loop->prev;
    const Op *store = loop && loop->kind == OP_PARALLEL ? loop->regions[0]->last : NULL;
    if (!store || store->kind != OP_STORE || store->buffer != gemm->args[GEMM_A]->buffer ||
        !covers_buffer(loop, store) || op_last_arg(store)->kind != OP_CAST)
        return NULL;
    const Op *load = op_last_arg(store)->args[0], *next = load->next;
    while (next && op_is_pure(next))
        next = next->next;
    return load->kind == OP_LOAD && load->buffer->scope == SCOPE_FRAGMENT && next == store &&
                   covers_buffer(loop, load)
               ? load
               : NULL;
}

// A is now needed late. In a loop of its own, and so outside any branch that skip-masks makes of
// the other one, ptxas is free to narrow it late too, when there are more registers.
static void narrow_operand_apart(const Unit *unit, Op *gemm) {
    const Op *load = source_of_operand(gemm);
    if (!load)
        return;
    const Op *loop = load->parent->owner;
    ir_remove(loop->regions[0]->last);
    Builder b = {unit->program, gemm->parent, gemm->span};
    build_fragment_copy(&b, load->buffer, gemm->args[GEMM_A]->buffer, loop->layout);
    Op *copy = b.block->last;
    ir_remove(copy);
    ir_insert(b.block, gemm, copy);
}

// Returns whether any gemm has moved.
static bool sink_within(const Unit *unit, Op *loop) {
    Accesses within = accesses_within(unit->scratch, loop);
    Block *body = loop->regions[0];
    Op *last = last_stored_gemm(unit, &within, body);
    bool has_moved = false;
    for (Op *op = last, *earlier = NULL; op; op = earlier) {
        earlier = op->prev;
        if (can_wait(unit, &within, op) && can_sink_past(unit, op, last)) {
            narrow_operand_apart(unit, op);
            ir_remove(op);
            ir_insert(body, last->next, op);
            has_moved = true;
        }
    }
    return has_moved;
}

bool sink_gemms(Unit *unit) {
    OpVec loops = {0};
    FOR_EACH_NESTED (op, unit->kernel)
        if (op->kind == OP_FOR && count_asynchronous_gemms(op->regions[0]) > 1)
            VEC_PUSH(unit->scratch, &loops, op);
    bool has_moved = false;
    VEC_EACH (loop, &loops)
        has_moved |= !is_scheduled_by_hand(unit->kernel) && sink_within(unit, *loop);
    if (has_moved)
        rewrite_kernel(unit, NULL, NULL); // Later passes take the order of ops from their ids.
    return true;
}
