// The hardware's exp2 gives zero for a subnormal result, and getting that result right takes three
// more instructions for each element. A softmax mostly cannot tell: a subnormal float32 rounds to
// zero in float16, and is lost in any sum that is not tiny itself. So where a fragment of powers is
// only narrowed and summed, it keeps the exponents instead, and each reader takes its own powers:
//
//     parallel { @s = exp2(x) }            parallel { @s = x }
//     fold @s, @sum                        parallel { @p = f16(exp2(@s) {approximate}) }
//     parallel { @p = f16(@s) }            fold @s, @sum {powers}
//
// The fold has the same quick powers, so each is computed once, and it starts again with exact ones
// if its sum is tiny. The loops come first, so that no power has to be kept across that test.
#include "analysis/access.h"
#include "analysis/control.h"
#include "analysis/statements.h"
#include "base/integer.h"
#include "ir/loops.h"
#include "ir/rewrite.h"
#include "passes/list.h"
#include "target/resources.h"
#include "target/target.h"
#include "target/thresholds.h"

// With fewer powers in a thread, the fold's test would cost as much as they save.
enum { MIN_POWERS = 8 };

typedef struct Powers {
    Op *store, *loop; // Which write them.
    Op *first_fold;
    Accesses readers;
} Powers;

static bool fills_fragment_with_powers(const Op *op) {
    if (op->kind != OP_STORE || op->buffer->scope != SCOPE_FRAGMENT || op->buffer->base)
        return false;
    const Op *value = op_last_arg(op), *loop = op->parent->owner;
    int64_t slots = digits_product(&op->buffer->layout->slot);
    for (int dim = 0; dim < op->buffer->rank; dim++) // Masked slots would be undefined in the test.
        if (layout_span(op->buffer->layout, dim) != buffer_extent(op->buffer, dim))
            return false;
    return value->kind == OP_EXP2 && value->type == DT_F32 && !value->attr[FUNCTION_APPROXIMATE] &&
           slots >= MIN_POWERS && slots <= MAX_THREAD_REGISTERS && loop->kind == OP_PARALLEL &&
           covers_buffer(loop, op);
}

static bool is_only_narrowed(Op *statement, const Op *load) {
    FOR_EACH_NESTED (user, statement)
        for (int i = 0; i < user->arg_count; i++)
            if (user->args[i] == load &&
                (user->kind != OP_CAST || (user->type != DT_F16 && !dtype_is_float8(user->type))))
                return false;
    return true;
}

static bool is_plain_sum(const Op *op) {
    return op->kind == OP_FOLD && op->attr[REDUCE_COMBINE] == COMBINE_SUM &&
           !op->attr[REDUCE_ACCUMULATE] && !op->attr[FOLD_POWERS] &&
           op->args[1]->buffer->dtype == DT_F32;
}

// Whether the loop could run just before `earlier`, which is a statement of the same block.
static bool can_move_before(const Unit *unit, Op *loop, Op *earlier) {
    for (Op *op = earlier; op != loop; op = op->next)
        if (!statements_commute(unit, op, loop))
            return false;
    return true;
}

static bool take_reader(const Unit *unit, Powers *powers, const Access *reader) {
    Op *statement = statement_in(powers->loop->parent, reader->op);
    VEC_PUSH(unit->scratch, &powers->readers, *reader);
    if (reader->writes || !statement)
        return false;
    if (is_plain_sum(reader->op) && statement == reader->op) {
        powers->first_fold = powers->first_fold ?: statement;
        return true;
    }
    return reader->op->kind == OP_LOAD && reader->op->buffer == reader->buffer &&
           statement->kind == OP_PARALLEL && is_only_narrowed(statement, reader->op) &&
           (!powers->first_fold || can_move_before(unit, statement, powers->first_fold));
}

// The fragment must start anew each time that its block runs, or the powers would have readers
// ahead of their loop too.
static bool find_readers(const Unit *unit, const Accesses *all, Powers *powers) {
    Accesses uses = accesses_to(unit->scratch, all, powers->store->buffer);
    if (!overwrites_in(powers->loop->parent, &uses.at[0]))
        return false;
    bool is_later = false;
    VEC_EACH (use, &uses) {
        if (is_later && !take_reader(unit, powers, use))
            return false;
        is_later |= use->op == powers->store;
    }
    return powers->first_fold != NULL;
}

// The exponents now outlive the loops that narrow their powers, so a thread holds both.
static bool has_room(const Unit *unit, const Powers *powers) {
    int64_t narrowed = layout_registers(powers->store->buffer->layout, DT_F16);
    return live_fragment_registers(unit, powers->first_fold) + narrowed <=
           min_i64(MAX_ACCUMULATOR_REGISTERS, thread_registers(unit) - FEWEST_SPARE_REGISTERS);
}

static void keep_exponents(const Powers *powers, bool *gives_exponent) {
    powers->store->args[powers->store->arg_count - 1] = op_last_arg(powers->store)->args[0];
    bool is_past_fold = false;
    VEC_EACH (reader, &powers->readers) {
        Op *statement = statement_in(powers->loop->parent, reader->op);
        if (statement->kind == OP_FOLD) {
            statement->attr[FOLD_POWERS] = is_past_fold = true;
            continue;
        }
        gives_exponent[reader->op->id] = true;
        if (is_past_fold) {
            ir_remove(statement);
            ir_insert(powers->loop->parent, powers->first_fold, statement);
        }
    }
}

static bool visit(Rewriter *r, Op *op) {
    const bool *gives_exponent = r->state;
    if (!gives_exponent[op->id])
        return false;
    rewrite_copy(r, op);
    rewrite_bind(r, op,
                 build(&r->b, &(Op){.kind = OP_EXP2,
                                    .type = DT_F32,
                                    ARGS(rewrite_value(r, op)),
                                    .attr[FUNCTION_APPROXIMATE] = true}));
    return true;
}

bool flush_powers(Unit *unit) {
    OpVec stores = {0};
    FOR_EACH_NESTED (op, unit->kernel)
        if (!unit->program->fast_math && fills_fragment_with_powers(op))
            VEC_PUSH(unit->scratch, &stores, op);
    bool *gives_exponent = NULL;
    VEC_EACH (store, &stores) {
        Accesses all = accesses_within(unit->scratch, unit->kernel);
        Powers powers = {.store = *store, .loop = (*store)->parent->owner};
        if (!find_readers(unit, &all, &powers) || !has_room(unit, &powers))
            continue;
        gives_exponent = gives_exponent ?: NEW_ARRAY(unit->scratch, bool, unit->program->op_count);
        keep_exponents(&powers, gives_exponent);
    }
    if (gives_exponent)
        rewrite_kernel(unit, visit, gives_exponent);
    return true;
}
