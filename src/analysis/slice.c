#include "analysis/slice.h"
#include "analysis/by_hand.h"
#include "analysis/control.h"
#include "analysis/ordering.h"

// The first op after which what other blocks have written shows.
static const Op *first_meeting(Op *root) {
    FOR_EACH_NESTED (op, root)
        if (op_acquires(op) || op->kind == OP_GRID_SYNC)
            return op;
    return NULL;
}

Slice slice_within(const Unit *unit, Op *root, bool is_for_other_thread) {
    Accesses accesses = accesses_during(unit->scratch, root);
    return (Slice){unit,
                   root,
                   arena_copy(unit->scratch, &accesses, sizeof accesses),
                   first_meeting(root),
                   is_for_other_thread,
                   NEW_ARRAY(unit->scratch, bool, unit->program->op_count)};
}

static bool is_loop(const Op *op) {
    return op->kind == OP_FOR || op->kind == OP_LOOP || op->kind == OP_TILE_LOOP;
}

static bool can_repeat(const Slice *slice, Op *op) {
    if (op->kind == OP_LOAD && op->buffer->scope == SCOPE_GLOBAL)
        return is_read_only(slice->unit->program, slice->accesses, op->buffer) &&
               !may_run_after(op, slice->meeting);
    if (op->kind == OP_LOAD || op->kind == OP_STORE || op->kind == OP_ALLOC) {
        Buffer *buffer = buffer_root(op->buffer);
        if (slice->is_for_other_thread)
            return buffer->scope == SCOPE_LOCAL;
        return !any_write(slice->accesses, buffer) &&
               !is_allocated_within((Op *)slice->root, buffer);
    }
    if (is_loop(op) || op->kind == OP_BREAK || op->kind == OP_CONTINUE)
        return slice->is_for_other_thread;
    return op->kind != OP_THREAD_ID &&
           (op_is_pure(op) || op->kind == OP_IF || op->kind == OP_YIELD);
}

static void need(const Slice *slice, OpVec *work, Op *op) {
    op = op->kind == OP_VAR ? op->parent->owner : op;
    if (op == slice->root || slice->holds[op->id] || !ir_is_within(op, slice->root))
        return;
    slice->holds[op->id] = true;
    VEC_PUSH(slice->unit->scratch, work, op);
}

// What bears on an op without being its operand: a loop's jumps or stores, and a variable's stores.
static void need_companions(const Slice *slice, OpVec *work, Op *op) {
    if (is_loop(op))
        FOR_EACH_NESTED (jump, op)
            if ((jump->kind == OP_BREAK || jump->kind == OP_CONTINUE) && loop_left_by(jump) == op)
                need(slice, work, jump);
    if (op->kind == OP_PARALLEL)
        FOR_EACH_OP (store, op->regions[0])
            if (store->kind == OP_STORE)
                need(slice, work, store);
    if (op->kind == OP_LOAD && op->buffer->scope == SCOPE_LOCAL)
        FOR_EACH_NESTED (other, (Op *)slice->root)
            if (other->buffer && buffer_root(other->buffer) == buffer_root(op->buffer) &&
                other->kind != OP_LOAD)
                need(slice, work, other);
}

bool slice_add(Slice *slice, Op *op) {
    OpVec work = {0};
    need(slice, &work, op);
    while (work.count) {
        Op *next = work.at[--work.count];
        bool is_asked_for = next == op || (next->kind == OP_STORE && next->parent->owner == op);
        if (!is_asked_for && !can_repeat(slice, next))
            return false;
        need(slice, &work, next->parent->owner);
        need_companions(slice, &work, next);
        for (int i = 0; i < next->arg_count; i++)
            need(slice, &work, next->args[i]);
        for (int i = 0; next->kind == OP_IF && next->type != DT_VOID && i < 2; i++)
            need(slice, &work, next->regions[i]->last);
    }
    return true;
}

bool slice_is_possible(const Slice *like, Op *op) {
    Slice trial = *like;
    trial.holds = NEW_ARRAY(like->unit->scratch, bool, like->unit->program->op_count);
    return slice_add(&trial, op);
}
