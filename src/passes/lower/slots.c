// Walks over the slots that a layout gives one thread, and parallel loops, which are such walks.
#include "passes/lower/lower.h"

#include "analysis/control.h"
#include "base/integer.h"
#include "ir/loops.h"

// A batch is wide enough to keep several vector loads in flight, and narrow enough for the
// registers. An inner loop shares its loads among the lanes, so it earns a wider one.
enum { BATCH_LANES = 32, LARGE_BODY_OPS = 200, SHORT_LOOP_SLOTS = 16, SHORT_LOOP_OPS = 4096 };

void add_digits(Builder *b, const Digits *digits, Op *number, Op **coordinates) {
    int64_t place = 1, known[MAX_RANK] = {0};
    for (int i = 0; i < digits->count; place *= digits->at[i++].extent) {
        Digit digit = digits->at[i];
        if (digit.axis == NO_AXIS)
            continue;
        if (number->kind == OP_CONST)
            known[digit.axis] += number->constant.i / place % digit.extent * digit.stride;
        else
            coordinates[digit.axis] =
                fold_add_scaled(b, coordinates[digit.axis],
                                fold_digit(b, number, place, digit.extent), digit.stride);
    }
    for (int axis = 0; axis < MAX_RANK; axis++)
        if (known[axis])
            coordinates[axis] = fold_by(b, OP_ADD, coordinates[axis], known[axis]);
}

void thread_coordinates(Lowering *l, const Layout *layout, int rank, Op **coordinates) {
    for (int axis = 0; axis < rank; axis++)
        coordinates[axis] = build_i32(&l->b, 0);
    Layout simple = layout_simplify(layout);
    add_digits(&l->b, &simple.thread, l->thread, coordinates);
}

Op *open_slots(Lowering *l, const Layout *layout, int64_t limit, int64_t *count) {
    *count = 1;
    for (int i = 0; i < layout->slot.count; i++) {
        int64_t extent = layout->slot.at[i].extent, part = min_i64(extent, limit / *count);
        while (extent % part)
            part--;
        *count *= part;
        if (part < extent)
            break;
    }
    int64_t groups = digits_product(&layout->slot) / *count;
    if (groups == 1)
        return build_i32(&l->b, 0);
    l->b = open_for(&l->b, build_i32(&l->b, groups), false);
    l->b.block->owner->attr[FOR_OVER_SLOTS] = true;
    return fold_by(&l->b, OP_MUL, l->b.block->vars[0], *count);
}

static Op *is_first_replica(Lowering *l, const Layout *layout) {
    Builder *b = &l->b;
    Op *is_first = fold_by(b, OP_LT, l->thread, digits_product(&layout->thread));
    int64_t place = 1;
    for (int i = 0; i < layout->thread.count; place *= layout->thread.at[i++].extent) {
        Digit digit = layout->thread.at[i];
        if (digit.axis == NO_AXIS)
            is_first =
                fold_binary(b, OP_AND, is_first,
                            fold_by(b, OP_EQ, fold_digit(b, l->thread, place, digit.extent), 0));
    }
    return is_first;
}

typedef struct Body {
    bool writes_fragments, has_fragments, has_loops, must_run_in_turn;
    int op_count;
} Body;

static Body survey(Op *loop) {
    Body body = {0};
    FOR_EACH_NESTED (op, loop) {
        bool writes = op_info(op->kind)->effects & FX_WRITE;
        Scope scope = op->buffer ? op->buffer->scope : SCOPE_GLOBAL;
        body.op_count++;
        body.has_fragments |= scope == SCOPE_FRAGMENT;
        body.writes_fragments |= scope == SCOPE_FRAGMENT && writes;
        body.has_loops |= op->kind == OP_FOR;
        // A variable of the thread may carry a value from one of its iterations to the next.
        body.must_run_in_turn |=
            op->kind == OP_LOOP || op->kind == OP_BREAK || op->kind == OP_CONTINUE ||
            (scope == SCOPE_LOCAL && writes && !is_allocated_within(loop, buffer_root(op->buffer)));
    }
    return body;
}

// Binds the loop's variables for one more lane, unless its slot is always masked.
static void add_lane(Lowering *l, Lanes *lanes, Op *const *origin, Op *slot, Op *active) {
    const Op *loop = lanes->loop;
    Op *coordinates[MAX_RANK];
    for (int axis = 0; axis < loop->arg_count; axis++)
        coordinates[axis] = origin[axis];
    add_digits(&l->b, &loop->layout->slot, slot, coordinates);
    for (int axis = 0; axis < loop->arg_count; axis++) {
        if (coordinates[axis]->facts.max >= loop->args[axis]->constant.i)
            active = fold_binary(&l->b, OP_AND, active,
                                 fold_binary(&l->b, OP_LT, coordinates[axis], loop->args[axis]));
        bind_lowered(l, loop->regions[0]->vars[axis], lanes->end, coordinates[axis]);
    }
    lanes->active[lanes->end] = active;
    lanes->end += !op_is_int(active, 0);
}

void lower_parallel(Lowering *l, Op *loop, const Lanes *outer) {
    Builder outside = l->b;
    Body body = survey(loop);
    Op *origin[MAX_RANK], *is_owner = is_first_replica(l, loop->layout), *active = outer->active[0];
    if (!body.writes_fragments) {
        l->b = open_if(&l->b, is_owner);
        is_owner = build_bool(&l->b, true);
    }
    int width = body.must_run_in_turn            ? 1
                : body.op_count > LARGE_BODY_OPS ? 8
                : body.has_loops                 ? MAX_LANES
                                                 : BATCH_LANES;
    int64_t slots = digits_product(&loop->layout->slot);
    bool in_registers = body.has_fragments && slots <= MAX_UNROLLED_SLOTS;
    // A few iterations that run in turn are written out, so that their accesses can still be
    // joined.
    bool is_short = body.must_run_in_turn && !body.has_loops && slots <= SHORT_LOOP_SLOTS &&
                    slots * body.op_count <= SHORT_LOOP_OPS;
    int64_t count = 0;
    thread_coordinates(l, loop->layout, loop->arg_count, origin);
    Op *first = open_slots(
        l, loop->layout,
        in_registers || is_short || loop->attr[PARALLEL_ASYNC] ? MAX_UNROLLED_SLOTS : width,
        &count);
    for (int64_t slot = 0; slot < count;) {
        Lanes lanes = {.loop = loop, .is_owner = is_owner, .batch = ++l->batch};
        for (int64_t end = min_i64(slot + width, count); slot < end; slot++)
            add_lane(l, &lanes, origin, fold_by(&l->b, OP_ADD, first, slot), active);
        if (lanes.end)
            lower_block(l, loop->regions[0], &lanes);
    }
    l->b = outside;
}
