// Run-time loops. The IR's loops count from zero, so a range becomes a trip count and a formula.
#include "eval/kernel/kernel.h"
#include "ir/affine.h"

void range_items(Eval *ev, const Loop *loop, List *items) {
    int64_t at = to_static_int(ev, loop->start, "the start of this range");
    int64_t stop = to_static_int(ev, loop->stop, "the end of this range");
    int64_t step = to_static_int(ev, loop->step, "the step of this range");
    for (; !ev->failed && (step > 0 ? at < stop : at > stop); at += step)
        list_push(ev, items, int_value(at));
}

static Value widened(Eval *ev, Value v, DType type) {
    return is_integer(v) ? v : scalar_value(to_type(ev, v, type));
}

// How many of low, low + step, ... lie below high, for a positive step. Nothing may wrap.
static Value trip_count(Eval *ev, Value low, Value high, Value step, DType type) {
    if (is_integer(low) && is_integer(high))
        return ceiling_quotient(ev, minus(ev, high, low), step);
    Op *first = to_type(ev, low, type), *end = to_type(ev, high, type);
    int64_t distance = 0;
    if (ev->failed)
        return NOTHING;
    bool may_underflow = (Wide)end->facts.min - first->facts.max < dtype_min(type);
    bool may_overflow = (Wide)end->facts.max - first->facts.min > dtype_max(type);
    if (affine_difference(end, first, &distance))
        return ceiling_quotient(ev, int_value(distance), step);
    if (may_overflow && !(is_integer(step) && step.i == 1)) {
        low = widened(ev, low, DT_I64);
        high = widened(ev, high, DT_I64);
    }
    if (may_underflow)
        high = extreme(ev, OP_MAX, high, low);
    return ceiling_quotient(ev, minus(ev, high, low), step);
}

static Value count_trips(Eval *ev, const Loop *loop, DType type) {
    if (is_integer(loop->step) && loop->step.i < 0)
        return trip_count(ev, loop->stop, loop->start, int_value(-loop->step.i), type);
    if (loop->step.kind != V_SCALAR || loop->step.op->facts.min >= 0)
        return trip_count(ev, loop->start, loop->stop, loop->step, type);
    Op *descends = to_condition(ev, apply_comparison(ev, TOKEN_LT, loop->step, int_value(0)));
    Op *start = to_type(ev, loop->start, type), *stop = to_type(ev, loop->stop, type);
    Value low = scalar_value(emit_select(ev, descends, stop, start));
    Value high = scalar_value(emit_select(ev, descends, start, stop));
    return trip_count(ev, low, high, absolute(ev, loop->step), type);
}

// Enters the loop, and returns its variable's value.
static Value open_range(Eval *ev, const Loop *loop) {
    DType type = promote(type_of(ev, loop->start),
                         promote(type_of(ev, loop->stop), type_of(ev, loop->step)));
    Value count = count_trips(ev, loop, type);
    if (is_integer(count)) {
        count = extreme(ev, OP_MAX, count, int_value(0));
        type = promote(type, type_of(ev, count));
    }
    Op shape = {.kind = OP_FOR, ARGS(to_type(ev, count, type))};
    shape.attr[FOR_STAGES] = loop->stages;
    shape.attr[FOR_UNROLL] = loop->is_unrolled;
    const Op *op = emit(ev, &shape);
    enter_region(ev, op, 0);
    Value trip = op ? scalar_value(op->regions[0]->vars[0]) : NOTHING;
    return plus(ev, loop->start, times(ev, trip, loop->step));
}

// Tiles are numbered row by row within strips of the last dimension.
static Value open_persistent(Eval *ev, const Loop *loop) {
    int last = loop->extents.rank - 1;
    Value domain[MAX_RANK], at[MAX_RANK], rows = int_value(1);
    for (int dim = 0; dim <= last; dim++) {
        domain[dim] = op_value(loop->extents.at[dim]);
        rows = dim < last ? times(ev, rows, domain[dim]) : rows;
    }
    Loop range = {.start = loop->start, .stop = times(ev, rows, domain[last]), .step = loop->step};
    Value tile = open_range(ev, &range);
    if (!last)
        return tile;
    Value per_strip = extreme(ev, OP_MAX, times(ev, rows, loop->group_size), int_value(1));
    Value left = times(ev, quotient(ev, tile, per_strip), loop->group_size);
    Value width = extreme(ev, OP_MIN, loop->group_size, minus(ev, domain[last], left));
    Value within = modulo(ev, tile, per_strip);
    coordinates_of(ev, quotient(ev, within, width), domain, last, at);
    at[last] = plus(ev, left, modulo(ev, within, width));
    return tuple_of(ev, at, last + 1);
}

static Value open_nest(Eval *ev, const Shape *extents, bool is_serial) {
    Sweep sweep = sweep_begin(ev, extents, is_serial);
    return extents->rank == 1 ? sweep.at[0] : tuple_of(ev, sweep.at, extents->rank);
}

static void exec_body(Eval *ev, const Node *node) {
    Frame *frame = ev->frame;
    const Block *outer = frame->static_loop;
    frame->static_loop = NULL;
    frame->loop_depth++;
    exec_block(ev, node->body);
    frame->loop_depth--;
    frame->static_loop = outer;
}

static bool is_nested_parallel(Eval *ev, const Op *op) {
    return op && dict_find(ev, &ev->launch->nested, int_value(op->id));
}

// Whether `op` gives the same when every iteration of `inner` repeats it.
static bool can_repeat(Eval *ev, const Op *op, Op *inner) {
    if (op->kind != OP_LOAD)
        return op_is_pure(op);
    FOR_EACH_NESTED (other, inner) {
        const Op *place = other->buffer ? other : NULL;
        bool writes = other->kind == OP_TILE || (op_info(other->kind)->effects & FX_WRITE);
        if (!spend(ev, 1) ||
            (writes && place && buffer_root(place->buffer) == buffer_root(op->buffer)))
            return false;
    }
    return true;
}

// An inner T.Parallel is emitted as a serial loop, which is always right. Where it is all that the
// outer loop does, it becomes another dimension of that loop.
static bool absorb_inner_loop(Eval *ev, Op *parallel) {
    Block *body = parallel->regions[0];
    Op *inner = body->last;
    if (!is_nested_parallel(ev, inner) || ir_is_within(inner->args[0], parallel))
        return false;
    for (const Op *op = body->first; op != inner; op = op->next)
        if (!can_repeat(ev, op, inner))
            return false;
    Op **extents = NEW_ARRAY(ev->b.program->arena, Op *, parallel->arg_count + 1);
    for (int i = 0; i < parallel->arg_count; i++)
        extents[i] = parallel->args[i];
    extents[parallel->arg_count++] = inner->args[0];
    parallel->args = extents;
    Op *variable = inner->regions[0]->vars[0];
    variable->parent = body;
    variable->attr[VAR_INDEX] = body->var_count;
    body->vars[body->var_count++] = variable;
    for (Op *op = inner->regions[0]->first; op; op = inner->regions[0]->first) {
        ir_remove(op);
        ir_insert(body, inner, op);
    }
    discard(inner);
    return true;
}

static void check_parallel_size(Eval *ev) {
    Shape all = {0};
    VEC_EACH (variable, &ev->launch->parallel_vars)
        all.at[all.rank++] = (*variable)->parent->owner->args[(*variable)->attr[VAR_INDEX]];
    if (shape_static_size(&all) > INT32_MAX)
        fail(ev, "T.Parallel over %s is past the limit of 2^31 iterations",
             describe_shape(ev, all.at, all.rank));
}

static void emit_parallel(Eval *ev, const Node *node, const Loop *loop) {
    const Shape *extents = &loop->extents;
    Launch *launch = ev->launch;
    Block *outer = ev->b.block;
    Span span = ev->b.span;
    int depth = launch->parallel_vars.count;
    if (depth + extents->rank > MAX_SOURCE_RANK)
        fail(ev, "nested T.Parallel loops are past the limit of %d variables", MAX_SOURCE_RANK);
    if (!depth)
        require_whole_block(ev);
    Sweep sweep = sweep_begin(ev, extents, depth > 0);
    if (ev->failed) {
        sweep_end(ev, &sweep);
        return;
    }
    for (int dim = 0; dim < extents->rank; dim++) {
        VEC_PUSH(ev->arena, &launch->parallel_vars, sweep.at[dim].op);
        if (depth)
            dict_set(ev, &launch->nested, int_value(sweep.at[dim].op->parent->owner->id), NONE);
    }
    check_parallel_size(ev);
    if (!depth)
        launch->parallel = ev->b.block->owner;
    bind_target(ev, node->target,
                extents->rank == 1 ? sweep.at[0] : tuple_of(ev, sweep.at, extents->rank));
    exec_body(ev, node);
    ev->b.block = outer;
    ev->b.span = span;
    launch->parallel_vars.count = depth;
    if (depth)
        return;
    while (absorb_inner_loop(ev, launch->parallel)) {
    }
    if (is_given(loop->layout))
        fix_layout(ev, NULL, launch->parallel, loop->layout);
    reducers_gather(ev);
}

static bool check_loop(Eval *ev, const Node *node) {
    if (node->orelse)
        fail_unsupported(ev, "'else' on a run-time loop");
    return require_launch(ev);
}

void emit_for(Eval *ev, const Node *node, const Loop *loop) {
    Block *outer = ev->b.block;
    if (!check_loop(ev, node))
        return;
    if (loop->kind == LOOP_PARALLEL) {
        ev->launch->async_depth += loop->is_async;
        emit_parallel(ev, node, loop);
        ev->launch->async_depth -= loop->is_async;
        return;
    }
    if (loop->kind == LOOP_SERIAL && node->target->kind == NODE_TUPLE)
        fail(ev, "this loop has one variable, from a start to a stop; for several, use T.Parallel "
                 "or T.grid");
    Value variables = NOTHING;
    if (loop->kind == LOOP_GRID)
        variables = open_nest(ev, &loop->extents, true);
    else
        variables = loop->kind == LOOP_SERIAL ? open_range(ev, loop) : open_persistent(ev, loop);
    bind_target(ev, node->target, variables);
    // In a loop with no iterations, the variable's range would make valid subscripts look wrong.
    const Op *emitted = ev->b.block->owner;
    if (ev->failed || emitted->kind != OP_FOR || !op_is_int(emitted->args[0], 0))
        exec_body(ev, node);
    ev->b.block = outer;
}

static bool can_leave(Op *loop, const Op *header_end) {
    bool in_header = header_end != NULL;
    FOR_EACH_NESTED (op, loop) {
        in_header &= op != header_end;
        bool is_own_break = op->kind == OP_BREAK && op->parent->owner != header_end;
        if (is_own_break || op->kind == OP_EXIT || op->kind == OP_TRAP ||
            (in_header && op != loop && !op_is_pure(op) && op->kind != OP_IF &&
             op->kind != OP_YIELD))
            return true;
    }
    return false;
}

void emit_while(Eval *ev, const Node *node) {
    Block *outer = ev->b.block;
    Op *loop = check_loop(ev, node) ? emit(ev, &(Op){.kind = OP_LOOP}) : NULL;
    enter_region(ev, loop, 0);
    Block *body = ev->b.block;
    Op *condition = to_condition(ev, eval_test(ev, node->test));
    const Op *header_end = NULL;
    if (condition && !op_is_int(condition, 1)) {
        header_end = if_begin(ev, apply_unary(ev, TOKEN_NOT, scalar_value(condition)));
        emit(ev, &(Op){.kind = OP_BREAK});
        ev->b.block = body;
    }
    if (condition && !op_is_int(condition, 0)) {
        exec_body(ev, node);
        ev->b.span = node->test->span;
        if (!ev->failed && !can_leave(loop, header_end))
            fail(ev, "nothing in this loop can change its condition, so it would never end; "
                     "a name carries no value between iterations unless it is a T.alloc_var");
    }
    ev->b.block = outer;
}

void emit_jump(Eval *ev, OpKind kind) {
    if (!require_launch(ev))
        return;
    const Op *loop = ev->b.block->owner;
    while (loop->kind == OP_IF)
        loop = loop->parent->owner;
    if (ev->launch->choice_depth)
        fail(ev, "a jump cannot be part of a conditional expression");
    else if (kind == OP_EXIT)
        require_whole_block(ev);
    else if (loop->kind == OP_KERNEL)
        fail(ev, "there is no run-time loop to leave");
    else if (loop->kind == OP_PARALLEL || is_nested_parallel(ev, loop))
        fail(ev,
             "the iterations of T.Parallel have no order, so '%s' cannot apply to it; "
             "put the rest of the body under an 'if'",
             op_info(kind)->text);
    emit(ev, &(Op){.kind = kind});
}
