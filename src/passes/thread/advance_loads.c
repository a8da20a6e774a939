// ptxas moves no load across a barrier, a wait or a branch. So where those stand between a loop's
// loads of scalars, such as a gather's row numbers, the thread sits out each one's latency in turn.
// This pass starts all such loads at the top of the iteration, where they also overlap its waits.
//
//     for %n (%k) {                        for %n (%k) {
//         mbarrier_wait @free                  %a = read @Rows[%k];  %b = read @Rows[%k + 16]
//         %a = read @Rows[%k] ...              mbarrier_wait @free
//         barrier                              ...
//         %b = read @Rows[%k + 16] ...         barrier ...
//     }                                    }
#include "analysis/access.h"
#include "analysis/control.h"
#include "analysis/ordering.h"
#include "base/integer.h"
#include "ir/rewrite.h"
#include "passes/list.h"
#include "target/resources.h"
#include "target/thresholds.h"

enum { MAX_ADVANCED_REGISTERS = 16 };

typedef struct Advancer {
    const Unit *unit;
    Accesses all;
    bool *is_known; // By op: whether it follows from the iteration's number and nothing later.
} Advancer;

static bool has_known_operands(const Advancer *a, const Op *loop, const Op *op) {
    for (int i = 0; i < op->arg_count; i++) {
        const Op *arg = op->args[i];
        if (arg->parent == loop->regions[0] && arg->kind != OP_VAR && !a->is_known[arg->id])
            return false;
    }
    return true;
}

static bool is_scalar_load(const Advancer *a, const Op *op) {
    return op->kind == OP_READ && op->lanes == 1 && op->buffer->role != ROLE_MEMORY &&
           is_read_only(a->unit->program, &a->all, op->buffer);
}

// A load that crossed an inner loop would hold its register for long. What follows a trap, or the
// wait for the kernel before, may count on it.
static bool ends_the_search(Op *statement) {
    FOR_EACH_NESTED (op, statement)
        if (op->kind == OP_FOR || op->kind == OP_LOOP || op->kind == OP_TRAP ||
            op->kind == OP_AWAIT_STREAM)
            return true;
    return false;
}

static OpVec late_loads(const Advancer *a, Op *loop) {
    OpVec loads = {0};
    bool is_late = false;
    for (Op *op = loop->regions[0]->first; op && !ends_the_search(op); op = op->next) {
        bool has_operands = has_known_operands(a, loop, op);
        a->is_known[op->id] =
            has_operands && op_is_pure(op) && !op->buffer && !may_divide_by_zero(op);
        if (is_late && has_operands && is_scalar_load(a, op))
            VEC_PUSH(a->unit->scratch, &loads, op);
        is_late |= op->kind == OP_BARRIER || op->kind == OP_MBARRIER_WAIT;
    }
    return loads;
}

static bool has_room_for(const Unit *unit, Op *loop, const OpVec *loads) {
    int64_t registers = 0;
    VEC_EACH (load, loads)
        registers += ceil_div(dtype_bytes((*load)->type), REGISTER_BYTES);
    return registers <= MAX_ADVANCED_REGISTERS &&
           registers + array_registers(unit, loop) + LOOP_REGISTERS <= registers_at(unit, loop);
}

// Moves the op, and what it is computed from, to just ahead of `*rest`. Ops that are ahead of that
// already are no longer marked as known, and stay.
static void advance(const Advancer *a, Op *op, Op **rest) {
    for (int i = 0; i < op->arg_count; i++)
        if (op->args[i]->parent == op->parent && a->is_known[op->args[i]->id])
            advance(a, op->args[i], rest);
    a->is_known[op->id] = false;
    if (op == *rest) {
        *rest = op->next;
        return;
    }
    ir_remove(op);
    ir_insert((*rest)->parent, *rest, op);
}

bool advance_loads(Unit *unit) {
    Advancer a = {unit, accesses_within(unit->scratch, unit->kernel),
                  NEW_ARRAY(unit->scratch, bool, unit->program->op_count)};
    FOR_EACH_NESTED (loop, unit->kernel) {
        if (loop->kind != OP_FOR || loop->attr[FOR_OVER_BLOCKS])
            continue;
        OpVec loads = late_loads(&a, loop);
        if (!loads.count || first_acquire(loop) || has_jump_out(loop) ||
            !has_room_for(unit, loop, &loads))
            continue;
        Op *rest = loop->regions[0]->first;
        VEC_EACH (load, &loads) {
            // ptxas would sink an invariant load past the barriers, back to its use.
            (*load)->attr[READ_INVARIANT] = false;
            advance(&a, *load, &rest);
        }
    }
    return true;
}
