#include "analysis/statements.h"

#include "analysis/control.h"
#include "analysis/dependence.h"
#include "analysis/ordering.h"
#include "base/integer.h"
#include "ir/loops.h"

// Whether its accesses to buffers say all that it does.
static bool only_computes(Op *statement) {
    FOR_EACH_NESTED (op, statement)
        if (op_info(op->kind)->effects & (FX_SYNC | FX_OUTPUT | FX_JUMP))
            return false;
    return !first_ordering(statement);
}

bool statements_commute(const Unit *unit, Op *earlier, Op *later) {
    FOR_EACH_NESTED (user, later)
        for (int i = 0; i < user->arg_count; i++)
            if (user->args[i] == earlier)
                return false;
    Accesses first = accesses_within(unit->scratch, earlier),
             second = accesses_within(unit->scratch, later);
    if (earlier->kind == OP_ALLOC && any_access(&second, earlier->buffer))
        return false;
    return only_computes(earlier) && only_computes(later) &&
           !accesses_conflict(unit->program, &first, &second);
}

bool overwrites_in(const Block *block, const Access *access) {
    const Op *op = access->op, *loop = op->parent->owner;
    if (op->kind == OP_STORE)
        return loop->kind == OP_PARALLEL && loop->parent == block && !op->buffer->base &&
               covers_buffer(loop, op);
    return (op->kind == OP_GEMM || op->kind == OP_FOLD) && op->parent == block && !access->reads;
}

int64_t layout_registers(const Layout *layout, DType dtype) {
    return ceil_div(digits_product(&layout->slot) * dtype_bytes(dtype), sizeof(uint32_t));
}

// Whether a fragment with those uses has a value from before the statement that is used after it.
// The first use in the statement's block, going round again if that is a loop's, may end the value.
static bool is_live_across(const Accesses *uses, Op *statement) {
    const Block *block = statement->parent;
    const Access *first_in_block = NULL, *next_in_block = NULL;
    bool is_used_before = false, is_used_after = false;
    VEC_EACH (use, uses) {
        const Op *user = statement_in(block, use->op);
        if (user == statement)
            return true;
        bool is_later = use->op->id > statement->id;
        if (user && !first_in_block)
            first_in_block = use;
        if (user && is_later && !next_in_block)
            next_in_block = use;
        is_used_before |= !is_later;
        is_used_after |= is_later;
    }
    if (next_in_block)
        return !overwrites_in(block, next_in_block);
    return is_used_before &&
           (is_used_after || (first_in_block && !overwrites_in(block, first_in_block)));
}

int64_t live_fragment_registers(const Unit *unit, Op *statement) {
    Accesses all = accesses_within(unit->scratch, unit->kernel);
    int64_t registers = 0;
    FOR_EACH_NESTED (op, unit->kernel) {
        if (op->kind != OP_ALLOC || !op->buffer->layout)
            continue;
        Accesses uses = accesses_to(unit->scratch, &all, op->buffer);
        if (is_live_across(&uses, statement))
            registers += layout_registers(op->buffer->layout, op->buffer->dtype);
    }
    return registers;
}
