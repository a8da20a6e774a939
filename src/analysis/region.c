#include "analysis/region.h"

#include "base/integer.h"
#include "ir/loops.h"

#include <string.h>

static int axis_of(const Op *loop, const Op *atom) {
    bool is_own = atom->kind == OP_VAR && atom->parent == loop->regions[0];
    return is_own ? (int)atom->attr[VAR_INDEX] : NO_AXIS;
}

// Reads a value as at most one of the loop's variables, plus what no iteration changes.
static bool split(const Op *loop, const Op *value, int *axis, Affine *rest) {
    Affine form = affine_of(value);
    *rest = (Affine){.constant = form.constant};
    *axis = NO_AXIS;
    for (int i = 0; i < form.count; i++) {
        Term term = form.terms[i];
        if (axis_of(loop, term.atom) != NO_AXIS && term.scale == 1 && *axis == NO_AXIS)
            *axis = axis_of(loop, term.atom);
        else if (ir_is_within(term.atom, loop))
            return false;
        else
            rest->terms[rest->count++] = term;
    }
    return true;
}

bool box_of(const Op *loop, const Op *access, Box *box) {
    *box = (Box){.loop = loop, .access = access};
    int uses[MAX_RANK] = {0};
    for (int dim = 0; dim < access->buffer->rank; dim++) {
        if (!split(loop, access->args[dim], &box->axes[dim], &box->starts[dim]))
            return false;
        if (box->axes[dim] != NO_AXIS)
            uses[box->axes[dim]]++;
    }
    for (int axis = 0; axis < loop->arg_count; axis++)
        if (uses[axis] != 1 && !op_is_int(loop->args[axis], 1))
            return false;
    return true;
}

bool box_keeps_order(const Box *box) {
    int latest = NO_AXIS;
    for (int dim = 0; dim < box->access->buffer->rank; dim++) {
        if (box->axes[dim] != NO_AXIS && box->axes[dim] < latest)
            return false;
        latest = (int)max_i64(latest, box->axes[dim]);
    }
    return true;
}

static int sum_zero_bits(const Affine *sum) {
    int bits = affine_zero_bits(sum);
    return sum->constant ? (int)min_i64(bits, trailing_zeros(sum->constant)) : bits;
}

Op *box_as_tile(Arena *arena, const Box *box) {
    Buffer *buffer = box->access->buffer;
    Op *tile = NEW(arena, Op), *parts = NEW_ARRAY(arena, Op, 2L * buffer->rank);
    *tile = (Op){.kind = OP_TILE, .buffer = buffer, .arg_count = 2 * buffer->rank};
    tile->args = NEW_ARRAY(arena, Op *, tile->arg_count);
    for (int dim = 0; dim < buffer->rank; dim++) {
        Op *start = &parts[dim], *one = &parts[buffer->rank + dim];
        *start = (Op){.kind = OP_PARAM, .type = box->access->args[dim]->type};
        Facts *facts = &start->facts;
        if (!affine_range(&box->starts[dim], start->type, &facts->min, &facts->max))
            *facts = (Facts){.min = dtype_min(start->type), .max = dtype_max(start->type)};
        facts->zero_bits = sum_zero_bits(&box->starts[dim]);
        *one = (Op){.kind = OP_CONST, .type = DT_I32, .constant.i = 1};
        tile->args[dim] = start;
        tile->args[buffer->rank + dim] =
            box->axes[dim] == NO_AXIS ? one : box->loop->args[box->axes[dim]];
    }
    return tile;
}

// If `start + variable` wraps, the comparison passes where the limit would not. That is harmless if
// the sum is the access's own subscript, which is then out of range.
static bool is_safe_from_wrapping(const Box *box, const Op *sum) {
    for (int dim = 0; dim < box->access->buffer->rank; dim++)
        if (box->access->args[dim] == sum)
            return sum->type == DT_I32;
    Affine form = affine_of(sum);
    int64_t min = 0, max = 0;
    return sum->type == DT_I32 && affine_range(&form, DT_I32, &min, &max);
}

static bool is_uniform(const Uniformity *uniformity, const Affine *sum) {
    for (int i = 0; i < sum->count; i++)
        if (varies(uniformity, sum->terms[i].atom))
            return false;
    return true;
}

bool box_is_uniform(const Uniformity *uniformity, const Box *box) {
    for (int dim = 0; dim < box->access->buffer->rank; dim++)
        if (!is_uniform(uniformity, &box->starts[dim]))
            return false;
    return true;
}

static bool add_condition(Arena *arena, const Uniformity *uniformity, const Box *box, Op *condition,
                          Guard *guard) {
    enum { MAX_LIMITS = 8 };
    if (!ir_is_within(condition, box->loop)) {
        VEC_PUSH(arena, &guard->conditions, condition);
        return !varies(uniformity, condition);
    }
    if (guard->limits.count + guard->conditions.count > MAX_LIMITS)
        return false;
    if (condition->kind == OP_AND)
        return add_condition(arena, uniformity, box, condition->args[0], guard) &&
               add_condition(arena, uniformity, box, condition->args[1], guard);
    if ((condition->kind != OP_LT && condition->kind != OP_LE) ||
        !is_safe_from_wrapping(box, condition->args[0]))
        return false;
    Limit limit = {.type = condition->args[0]->type, .is_inclusive = condition->kind == OP_LE};
    int none = NO_AXIS;
    if (!split(box->loop, condition->args[0], &limit.axis, &limit.start) ||
        !split(box->loop, condition->args[1], &none, &limit.end) || limit.axis == NO_AXIS ||
        none != NO_AXIS)
        return false;
    VEC_PUSH(arena, &guard->limits, limit);
    return is_uniform(uniformity, &limit.start) && is_uniform(uniformity, &limit.end);
}

bool guard_of(Arena *arena, const Uniformity *uniformity, const Box *box, Guard *guard) {
    *guard = (Guard){0};
    for (const Block *block = box->access->parent; block->owner != box->loop;
         block = block->owner->parent) {
        const Op *branch = block->owner;
        if (branch->kind != OP_IF || block != branch->regions[0] ||
            !add_condition(arena, uniformity, box, branch->args[0], guard))
            return false;
    }
    return true;
}

int limit_zero_bits(const Limit *limit) {
    Affine end = limit->end;
    end.constant += limit->is_inclusive;
    return (int)min_i64(sum_zero_bits(&limit->start), sum_zero_bits(&end));
}

static Op *build_sum(Rewriter *r, const Affine *sum, DType type) {
    Op *value = ir_int(r->b.program, type, sum->constant);
    for (int i = 0; i < sum->count; i++)
        value = fold_add_scaled(&r->b, value, rewrite_value(r, sum->terms[i].atom),
                                sum->terms[i].scale);
    return value;
}

// The difference may not fit the comparison's own type.
static Op *build_limited(Rewriter *r, const Limit *limit, Op *extent) {
    Builder *b = &r->b;
    Op *start = fold_cast(b, DT_I64, build_sum(r, &limit->start, limit->type));
    Op *end = fold_cast(b, DT_I64, build_sum(r, &limit->end, limit->type));
    Op *count = fold_by(b, OP_ADD, fold_binary(b, OP_SUB, end, start), limit->is_inclusive);
    count = fold_binary(b, OP_MIN, fold_by(b, OP_MAX, count, 0), fold_cast(b, DT_I64, extent));
    return fold_cast(b, extent->type, count);
}

Op *build_box_tile(Rewriter *r, const Box *box, const Guard *guard) {
    Buffer *buffer = box->access->buffer;
    Op *starts[MAX_RANK], *extents[MAX_RANK];
    for (int dim = 0; dim < buffer->rank; dim++) {
        int axis = box->axes[dim];
        starts[dim] = build_sum(r, &box->starts[dim], box->access->args[dim]->type);
        extents[dim] =
            axis == NO_AXIS ? build_i32(&r->b, 1) : rewrite_value(r, box->loop->args[axis]);
        VEC_EACH (limit, &guard->limits)
            if (limit->axis == axis)
                extents[dim] = build_limited(r, limit, extents[dim]);
    }
    return build_tile(&r->b, buffer, starts, extents);
}

// Marks the elements that a store reaches. False if it reaches one that is marked, or if its
// subscripts are no sums of the loop's variables.
static bool mark_stored(const Op *loop, const Op *store, bool *is_stored) {
    const Buffer *view = store->buffer;
    Affine element = {0};
    int64_t elements = 1;
    for (int dim = view->rank - 1; dim >= 0; elements *= buffer_extent(view, dim--)) {
        Affine subscript = affine_of(store->args[dim]);
        if (!affine_add(&element, &subscript, elements, DT_I64))
            return false;
    }
    Digits iterations = {0};
    for (int i = 0; i < element.count; i++) {
        Term term = element.terms[i];
        if (axis_of(loop, term.atom) == NO_AXIS)
            return false;
        digits_push(&iterations, (Digit){term.atom->facts.max + 1, 0, term.scale});
    }
    for (int64_t i = 0, count = digits_product(&iterations); i < count; i++) {
        int64_t at = element.constant;
        digits_apply(&iterations, i, &at);
        if (at < 0 || at >= elements || is_stored[at])
            return false;
        is_stored[at] = true;
    }
    return true;
}

bool loops_partition(Arena *arena, const OpVec *loops, const Buffer *tile) {
    enum { MAX_ELEMENTS = 1 << 18 }; // More than any shared memory holds.
    OpVec stores = {0};
    VEC_EACH (loop, loops)
        FOR_EACH_NESTED (op, *loop)
            if (op->kind == OP_STORE && buffer_root(op->buffer) == tile)
                VEC_PUSH(arena, &stores, op);
    int64_t elements = buffer_elements(tile);
    if (elements > MAX_ELEMENTS)
        return false;
    bool *is_stored = NEW_ARRAY(arena, bool, elements);
    VEC_EACH (each, &stores) {
        const Op *store = *each, *loop = store->parent->owner;
        if (loop->kind != OP_PARALLEL || store->buffer->dtype != tile->dtype)
            return false;
        if (stores.count == 1 && store->buffer == tile && covers_buffer(loop, store))
            return true;
        if (!mark_stored(loop, store, is_stored))
            return false;
    }
    return !memchr(is_stored, false, (size_t)elements);
}

bool is_fetched(const Op *value) {
    if (value->kind == OP_IF) {
        const Op *otherwise = value->regions[1]->last->args[0];
        return otherwise->kind == OP_CONST && otherwise->constant.i == 0 &&
               is_fetched(value->regions[0]->last->args[0]);
    }
    return value->kind == OP_LOAD && value->buffer->scope == SCOPE_GLOBAL;
}

bool only_fetches(Op *loop) {
    bool has_any = false;
    FOR_EACH_NESTED (op, loop) {
        bool fetches = op->kind == OP_STORE && op->parent->owner == loop &&
                       op->buffer->scope == SCOPE_SHARED && is_fetched(op_last_arg(op));
        if (!fetches && op != loop && !op_is_pure(op) && op->kind != OP_LOAD && op->kind != OP_IF &&
            op->kind != OP_YIELD)
            return false;
        has_any |= fetches;
    }
    return has_any;
}
