// Reducers: fragments that many iterations of one parallel loop may update.
//
// An update must combine the element's old value with a term, by the reducer's operation: nothing
// else gives one result in every order. The terms go to a temporary, which is folded into the
// reducer when the loop ends, and the loads of old values are dropped:
//
//     for i, j in T.Parallel(8, 64):          fill terms, -0
//         r[i] += x[i, j]                     parallel 8, 64 { terms[i, j] += x[i, j] }
//                                             reduce terms, r {axis=1 accumulate}
//
// Subscripts other than the loop's own variables collect by atomics in shared memory instead.
#include "eval/kernel/kernel.h"
#include "ir/affine.h"
#include "ir/scalar.h"

enum { MAX_INDEX_DEPTH = 12 };

typedef struct Gathering {
    Region *target; // The part of the reducer that the loop reaches.
    const Region *point;
    int first_later_id; // Of the ops that were made after this update.
    Buffer *terms;
    bool is_kept[MAX_RANK]; // Which dimensions of `terms` the subscripts name.
    Combine combine;
    Span span;
} Gathering;

static Op *identity_of(Eval *ev, const Buffer *reducer) {
    Combine combine = buffer_info(ev, reducer)->combine;
    return ir_constant(ev->b.program, reducer->dtype, scalar_identity(combine, reducer->dtype));
}

// What the terms start from. Adding -0 changes no float, so it takes no instruction; adding 0
// would turn -0 into 0.
static Op *no_term_of(Eval *ev, const Buffer *reducer) {
    if (buffer_info(ev, reducer)->combine == COMBINE_SUM && dtype_is_float(reducer->dtype))
        return ir_constant(ev->b.program, reducer->dtype, (Scalar){.f = -0.0});
    return identity_of(ev, reducer);
}

bool reducer_is_gathering(Eval *ev, const Buffer *buffer) {
    return buffer_info(ev, buffer)->is_gathering && ev->launch->parallel;
}

Op *reducer_load(Eval *ev, const Region *point) {
    return emit(ev, &(Op){.kind = OP_LOAD,
                          .type = point->buffer->dtype,
                          .buffer = point->buffer,
                          .args = (Op **)point->start,
                          .arg_count = point->buffer->rank});
}

static Op *extent_of(const Op *variable) {
    return variable->parent->owner->args[variable->attr[VAR_INDEX]];
}

// Whether each subscript is a constant, or one of the loop's variables, taken in their order.
static bool follows_loop(Eval *ev, const Region *point, const Shape *loop, Gathering *gathering) {
    if (!shape_is_static(loop) || shape_static_size(loop) < 1 ||
        shape_static_size(loop) > MAX_TILE_ELEMENTS)
        return false;
    int next = 0;
    for (int dim = 0; dim < point->buffer->rank; dim++) {
        if (point->start[dim]->kind == OP_CONST)
            continue;
        while (next < loop->rank && ev->launch->parallel_vars.at[next] != point->start[dim])
            next++;
        if (next == loop->rank || loop->at[next]->constant.i > buffer_extent(point->buffer, dim))
            return false;
        gathering->is_kept[next] = true;
        gathering->target->start[dim] = emit_int(ev, DT_I32, 0);
        gathering->target->extent[dim] = loop->at[next++];
    }
    return true;
}

// The temporary is made ahead of the loop, which is still being filled.
static Buffer *terms_new(Eval *ev, const Buffer *reducer, Scope scope, const Shape *shape) {
    Block *inside = ev->b.block;
    Op *loop = ev->launch->parallel;
    ev->b.block = loop->parent;
    Buffer *terms = tile_new(ev, "terms", scope, reducer->dtype, shape);
    Op *tile = emit_tile(ev, region_whole(ev, terms));
    emit(ev, &(Op){.kind = OP_FILL, ARGS(no_term_of(ev, reducer), tile)});
    move_last(loop);
    ev->b.block = inside;
    return terms;
}

static bool reads_reducer(Eval *ev, Op *value, const Buffer *reducer) {
    OpVec leaves = op_leaves(ev, value);
    VEC_EACH (leaf, &leaves)
        if ((*leaf)->kind == OP_LOAD && (*leaf)->buffer == reducer)
            return true;
    return false;
}

static bool are_apart(const Region *a, const Region *b) {
    int64_t distance = 0;
    for (int dim = 0; a->buffer == b->buffer && dim < a->buffer->rank; dim++)
        if (affine_difference(a->start[dim], b->start[dim], &distance) && distance)
            return true;
    return a->buffer != b->buffer;
}

// The same place, even if its subscripts were loaded twice.
static bool is_same_index(const Op *a, const Op *b, int depth) {
    bool same = a != b && depth > 0 && a->kind == b->kind && a->type == b->type &&
                a->buffer == b->buffer && (a->kind == OP_LOAD || scalar_knows(a->kind));
    for (int i = 0; same && i < a->arg_count; i++)
        same = is_same_index(a->args[i], b->args[i], depth - 1);
    return same || a == b;
}

// Whether `load` gives what the element holds now.
static bool is_old_value(Eval *ev, const Op *load, const Region *point) {
    for (int dim = 0; dim < load->arg_count; dim++)
        if (!is_same_index(load->args[dim], point->start[dim], MAX_INDEX_DEPTH))
            return false;
    VEC_EACH (update, &ev->launch->gatherings)
        if (spend(ev, 1) && (*update)->first_later_id > load->id &&
            !are_apart((*update)->point, point))
            return false;
    return !outermost_loop_in(ev, load->parent);
}

// `value` with the identity in place of the element's old value, or NULL if it is no update.
static Op *term_of(Eval *ev, Op *value, const Region *point) {
    const Buffer *reducer = point->buffer;
    OpKind wanted = combine_op_kind(buffer_info(ev, reducer)->combine);
    if (value->kind == OP_LOAD)
        return is_old_value(ev, value, point) ? no_term_of(ev, reducer) : NULL;
    bool is_lossless = promote(value->type, reducer->dtype) == value->type;
    bool is_own = value->kind == wanted || (wanted == OP_ADD && value->kind == OP_SUB);
    if (!is_lossless || (!is_own && value->kind != OP_CAST) || !descend(ev))
        return NULL;
    Op *args[2] = {value->args[0], op_last_arg(value)};
    int side = value->kind == wanted && reads_reducer(ev, args[1], reducer);
    bool is_once = !is_own || !reads_reducer(ev, args[!side], reducer);
    args[side] = is_once ? term_of(ev, args[side], point) : NULL;
    ascend(ev);
    if (!args[side])
        return NULL;
    return is_own ? emit_binary(ev, value->kind, args[0], args[1])
                  : emit_cast(ev, value->type, args[0]);
}

bool reducer_store(Eval *ev, const Region *point, Op *value) {
    static const char *const forms[] = {[COMBINE_SUM] = "r[i] += x",
                                        [COMBINE_MAX] = "r[i] = T.max(r[i], x)",
                                        [COMBINE_MIN] = "r[i] = T.min(r[i], x)",
                                        [COMBINE_AND] = "r[i] &= x",
                                        [COMBINE_OR] = "r[i] |= x",
                                        [COMBINE_XOR] = "r[i] ^= x"};
    Launch *launch = ev->launch;
    Buffer *reducer = point->buffer;
    BufferInfo *info = buffer_info(ev, reducer);
    if (!reducer_is_gathering(ev, reducer) || !reads_reducer(ev, value, reducer)) {
        // A loop may do the filling.
        info->is_gathering |= info->is_reducer && value == identity_of(ev, reducer);
        return false;
    }
    value = term_of(ev, value, point);
    if (!value) {
        fail(ev, "the reducer '%s' can only be updated with its own operation, as in '%s'",
             reducer->name, forms[info->combine]);
        return true;
    }
    Gathering *gathering = NEW(ev->arena, Gathering);
    *gathering = (Gathering){.target = arena_copy(ev->arena, point, sizeof *point),
                             .point = point,
                             .first_later_id = ev->b.program->op_count,
                             .combine = info->combine,
                             .span = ev->b.span};
    Shape loop = {0}, whole = shape_of(reducer);
    Value variables[MAX_RANK];
    VEC_EACH (variable, &launch->parallel_vars) {
        variables[loop.rank] = scalar_value(*variable);
        loop.at[loop.rank++] = extent_of(*variable);
    }
    if (follows_loop(ev, point, &loop, gathering)) {
        gathering->terms = terms_new(ev, reducer, SCOPE_FRAGMENT, &loop);
        const Region *own = region_point(ev, gathering->terms, variables);
        Value before = scalar_value(element_load(ev, own));
        element_store(ev, own, combine_values(ev, info->combine, before, scalar_value(value)));
    } else {
        gathering->target = region_whole(ev, reducer);
        gathering->terms = terms_new(ev, reducer, SCOPE_SHARED, &whole);
        Region shared = *point;
        shared.buffer = gathering->terms;
        element_atomic(ev, ev->failed ? NULL : &shared, scalar_value(value), info->combine,
                       ORDER_RELAXED, false);
    }
    VEC_PUSH(ev->arena, &launch->gatherings, gathering);
    return true;
}

static void combine_elements(Eval *ev, const Gathering *gathering, const Region *terms) {
    int dims[MAX_RANK];
    Shape shape = region_shape(terms, dims);
    Sweep sweep = sweep_begin(ev, &shape, false);
    const Region *total = sweep_point(ev, &sweep, gathering->target);
    Value before = scalar_value(element_load(ev, total));
    Value term = scalar_value(element_load(ev, sweep_point(ev, &sweep, terms)));
    element_store(ev, total, combine_values(ev, gathering->combine, before, term));
    sweep_end(ev, &sweep);
}

static void gather(Eval *ev, const Gathering *gathering) {
    Buffer *terms = gathering->terms;
    int axes[MAX_RANK], count = 0;
    for (int dim = 0; terms->scope == SCOPE_FRAGMENT && dim < terms->rank; dim++)
        if (!gathering->is_kept[dim])
            axes[count++] = dim;
    if (!count) {
        combine_elements(ev, gathering, region_whole(ev, terms));
        return;
    }
    for (; count > 1 && terms; count--) {
        Shape shape = shape_of(terms);
        shape.rank--;
        for (int dim = axes[count - 1]; dim < shape.rank; dim++)
            shape.at[dim] = shape.at[dim + 1];
        Buffer *fewer = tile_new(ev, "terms", SCOPE_FRAGMENT, terms->dtype, &shape);
        emit_reduce(ev, region_whole(ev, terms), region_whole(ev, fewer), gathering->combine,
                    axes[count - 1], false);
        terms = fewer;
    }
    emit_reduce(ev, region_whole(ev, terms), gathering->target, gathering->combine, axes[0], true);
}

// Old values mean nothing until the loop has ended, so only updates may have used them.
static void drop_old_values(Eval *ev, Op *loop) {
    Dict sources = {0}; // An op's id to the reducer that it was computed from.
    OpVec dropped = {0};
    FOR_EACH_NESTED (op, loop) {
        Value source = NOTHING;
        for (int i = 0; i < op->arg_count; i++) {
            const Value *found = dict_find(ev, &sources, int_value(op->args[i]->id));
            source = found ? *found : source;
        }
        if (source.kind == V_BUFFER && !op_is_pure(op)) {
            ev->b.span = op->span;
            fail(ev, "this reads the reducer '%s' before T.finalize_reducer", source.buffer->name);
        }
        if (op->kind == OP_LOAD && reducer_is_gathering(ev, op->buffer))
            source = buffer_value(op->buffer);
        if (source.kind == V_BUFFER) {
            dict_set(ev, &sources, int_value(op->id), source);
            VEC_PUSH(ev->arena, &dropped, op);
        }
    }
    VEC_EACH (op, &dropped)
        discard(*op);
}

void reducers_gather(Eval *ev) {
    if (ev->launch->has_reducers)
        drop_old_values(ev, ev->launch->parallel);
    ev->launch->parallel = NULL;
    VEC_EACH (gathering, &ev->launch->gatherings) {
        ev->b.span = (*gathering)->span;
        if (!ev->failed)
            gather(ev, *gathering);
    }
    ev->launch->gatherings.count = 0;
}
