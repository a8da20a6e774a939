// Operations on two regions at once: pairing their extents, and emitting them whole or, where the
// IR has no op for the job, element by element.
#include "eval/kernel/kernel.h"

static const char *describe(Eval *ev, const Region *region) {
    return arena_printf(ev->arena, "'%s' %s", region->buffer->name,
                        describe_shape(ev, region->extent, region->buffer->rank));
}

// A corner takes the other side's extents in its last dimensions.
static void grow_corner(Eval *ev, Region *corner, const Region *other) {
    int dims[MAX_RANK];
    int spare_ones = corner->buffer->rank - region_shape(other, dims).rank;
    if (spare_ones < 0) {
        fail(ev, "'%s' has too few dimensions to hold %s", corner->buffer->name,
             describe(ev, other));
        return;
    }
    int dim = corner->buffer->rank;
    for (int from = other->buffer->rank - 1; from >= 0; from--)
        if (!op_is_int(other->extent[from], 1) || spare_ones-- > 0)
            corner->extent[--dim] = other->extent[from];
}

static int nearness_to_registers(const Region *region) {
    Scope scope = region->buffer->scope;
    return (scope != SCOPE_GLOBAL) + (scope == SCOPE_FRAGMENT || scope == SCOPE_LOCAL);
}

static void check_extents(Eval *ev, const Region *from, const Region *to, const Op *from_extent,
                          const Op *to_extent) {
    bool from_wins = nearness_to_registers(from) >= nearness_to_registers(to);
    if (from_extent->kind != OP_CONST || to_extent->kind != OP_CONST) {
        if (from_wins && to->form == FORM_SLICE && to_extent->kind != OP_CONST &&
            to_extent != from_extent)
            warn(ev,
                 "the end of the slice of '%s' is ignored, and all of %s is written; "
                 "to write less, slice both sides",
                 to->buffer->name, describe(ev, from));
    } else if (from_extent->constant.i == to_extent->constant.i) {
        return;
    } else if (from->form == FORM_WHOLE && to->form == FORM_WHOLE) {
        bool has_tensor = from->buffer->scope == SCOPE_GLOBAL || to->buffer->scope == SCOPE_GLOBAL;
        fail(ev, "the shapes of %s and %s differ%s", describe(ev, from), describe(ev, to),
             has_tensor ? "; to copy one tile of a tensor, subscript it with the tile's corner"
                        : "");
    } else if (!from_wins && from_extent->constant.i > to_extent->constant.i) {
        fail(ev, "%s does not fit in %s", describe(ev, from), describe(ev, to));
    } else {
        warn(ev, "the extents of %s and %s differ; those of '%s' are used", describe(ev, from),
             describe(ev, to), (from_wins ? from : to)->buffer->name);
    }
}

static bool check_size(Eval *ev, const Shape *shape) {
    if (shape_static_size(shape) > INT32_MAX)
        fail(ev, "%s is past the limit of 2^31 elements for one block's operation",
             describe_shape(ev, shape->at, shape->rank));
    return !ev->failed && shape_static_size(shape) > 0;
}

// An extent of 1 on the deciding side still decides a run-time extent opposite it, so a tile of one
// row takes one row of `G[s:e, :]`. The other side's extents stand opposite its last dimensions.
static void decide_by_ones(Eval *ev, Region *from, Region *to) {
    bool from_wins = nearness_to_registers(from) >= nearness_to_registers(to);
    Region *winner = from_wins ? from : to, *loser = from_wins ? to : from;
    int dims[MAX_RANK], winner_rank = region_shape(winner, dims).rank;
    Shape shape = region_shape(loser, dims);
    int first = winner->buffer->rank - shape.rank;
    if (shape.rank <= winner_rank || first < 0)
        return;
    for (int i = 0; i < shape.rank; i++) {
        Op *one = winner->extent[first + i];
        if (op_is_int(one, 1) && shape.at[i]->kind != OP_CONST) {
            check_extents(ev, from, to, from_wins ? one : shape.at[i],
                          from_wins ? shape.at[i] : one);
            loser->extent[dims[i]] = one;
        }
    }
}

bool pair_regions(Eval *ev, Region *from, Region *to) {
    if (!from || !to)
        return false;
    if (region_is_point(from))
        grow_corner(ev, from, to);
    else if (region_is_point(to))
        grow_corner(ev, to, from);
    decide_by_ones(ev, from, to);
    int from_dims[MAX_RANK], to_dims[MAX_RANK];
    Shape from_shape = region_shape(from, from_dims), to_shape = region_shape(to, to_dims);
    if (from_shape.rank != to_shape.rank)
        fail(ev, "%s and %s do not have the same number of extents other than 1",
             describe(ev, from), describe(ev, to));
    for (int i = 0; i < from_shape.rank && !ev->failed; i++)
        check_extents(ev, from, to, from_shape.at[i], to_shape.at[i]);
    const Shape *winner =
        nearness_to_registers(from) >= nearness_to_registers(to) ? &from_shape : &to_shape;
    for (int i = 0; i < winner->rank && !ev->failed; i++)
        from->extent[from_dims[i]] = to->extent[to_dims[i]] = winner->at[i];
    return check_size(ev, winner);
}

Sweep sweep_begin(Eval *ev, const Shape *shape, bool is_serial) {
    Sweep sweep = {.outer = ev->b.block};
    Shape extents = shape->rank ? *shape : (Shape){1, {emit_int(ev, DT_I32, 1)}};
    int per_loop = is_serial ? 1 : extents.rank;
    for (int dim = 0; dim < extents.rank; dim += per_loop) {
        const Op *loop = emit(ev, &(Op){.kind = is_serial ? OP_FOR : OP_PARALLEL,
                                        .args = &extents.at[dim],
                                        .arg_count = per_loop});
        enter_region(ev, loop, 0);
        for (int i = 0; loop && i < per_loop; i++)
            sweep.at[dim + i] = scalar_value(loop->regions[0]->vars[i]);
    }
    return sweep;
}

void sweep_end(Eval *ev, const Sweep *sweep) {
    ev->b.block = sweep->outer;
}

Region *sweep_point(Eval *ev, const Sweep *sweep, const Region *region) {
    Value indices[MAX_RANK];
    for (int dim = 0, next = 0; dim < region->buffer->rank; dim++) {
        indices[dim] = op_value(region->start[dim]);
        if (!op_is_int(region->extent[dim], 1))
            indices[dim] = plus(ev, indices[dim], sweep->at[next++]);
    }
    return region_point(ev, region->buffer, indices);
}

// The IR itself guards the elements of global tensors.
static Value needed_guard(Eval *ev, const Region *point) {
    return point && point->buffer->scope != SCOPE_GLOBAL ? point_is_inside(ev, point)
                                                         : bool_value(true);
}

void sweep_guard(Eval *ev, const Region *point) {
    Value guard = needed_guard(ev, point);
    if (guard.kind != V_BOOL || !guard.i)
        if_begin(ev, guard);
}

Value load_or_zero(Eval *ev, const Region *point) {
    Value guard = needed_guard(ev, point);
    if (guard.kind == V_BOOL)
        return guard.i ? scalar_value(element_load(ev, point)) : int_value(0);
    Choice choice = choice_begin(ev, guard, false);
    choice_arm(ev, &choice, 0);
    return choice_end(ev, &choice, scalar_value(element_load(ev, point)), bool_value(false));
}

bool is_per_thread(Eval *ev, const Region *a, const Region *b) {
    if (a->buffer->scope == SCOPE_LOCAL || b->buffer->scope == SCOPE_LOCAL)
        return require_launch(ev);
    require_whole_block(ev);
    return false;
}

bool is_by_elements(Eval *ev, const Buffer *buffer) {
    return remap_of(ev, buffer) || site_of(ev, buffer);
}

void sweep_copy(Eval *ev, const Region *from, const Region *to, bool is_serial) {
    int dims[MAX_RANK];
    Shape shape = region_shape(from, dims);
    Sweep sweep = sweep_begin(ev, &shape, is_serial);
    Value value = load_or_zero(ev, sweep_point(ev, &sweep, from));
    const Region *point = sweep_point(ev, &sweep, to);
    sweep_guard(ev, point);
    element_store(ev, point, value);
    sweep_end(ev, &sweep);
}

Op *emit_copy(Eval *ev, Region *from, Region *to) {
    bool are_points = from && to && region_is_point(from) && region_is_point(to);
    if (!pair_regions(ev, from, to))
        return NULL;
    int dims[MAX_RANK];
    Shape shape = region_shape(from, dims);
    // A copy between points, or of one element inside a parallel loop, is just an assignment.
    bool is_assignment = !shape.rank && ev->launch && (ev->launch->parallel || are_points);
    bool is_serial = is_assignment || is_per_thread(ev, from, to);
    bool rounds =
        buffer_info(ev, to->buffer)->is_tfloat32 && !buffer_info(ev, from->buffer)->is_tfloat32;
    if (!is_assignment && !rounds && !is_by_elements(ev, from->buffer) &&
        !is_by_elements(ev, to->buffer) && !safe_value_of(ev, from->buffer)) {
        Op *source = emit_tile(ev, from), *destination = emit_tile(ev, to);
        return emit(ev, &(Op){.kind = OP_COPY, ARGS(source, destination)});
    }
    if (!is_assignment) {
        site_expect_vectors(ev, from->buffer);
        site_expect_vectors(ev, to->buffer);
    }
    sweep_copy(ev, from, to, is_serial);
    return NULL;
}

void emit_fill(Eval *ev, const Region *region, Value value) {
    if (!region)
        return;
    int dims[MAX_RANK];
    Shape shape = region_shape(region, dims);
    Op *filler = to_element(ev, value, region->buffer);
    is_per_thread(ev, region, region);
    if (!check_size(ev, &shape))
        return;
    BufferInfo *info = buffer_info(ev, region->buffer);
    info->is_gathering = info->is_reducer;
    if (!is_by_elements(ev, region->buffer)) {
        emit(ev, &(Op){.kind = OP_FILL, ARGS(filler, emit_tile(ev, region))});
        return;
    }
    Sweep sweep = sweep_begin(ev, &shape, false);
    element_store(ev, sweep_point(ev, &sweep, region), scalar_value(filler));
    sweep_end(ev, &sweep);
}

void emit_reduce(Eval *ev, const Region *from, const Region *to, Combine combine, int axis,
                 bool accumulates) {
    Op *source = emit_tile(ev, from), *destination = emit_tile(ev, to);
    Op shape = {.kind = OP_REDUCE, ARGS(source, destination)};
    shape.attr[REDUCE_COMBINE] = combine;
    shape.attr[REDUCE_AXIS] = axis;
    shape.attr[REDUCE_ACCUMULATE] = accumulates;
    emit(ev, &shape);
}
