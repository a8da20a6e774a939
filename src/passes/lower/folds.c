// A fold combines each thread's own elements along an axis, and then shuffles within warps.
#include "passes/lower/lower.h"

#include "ir/loops.h"
#include "ir/scalar.h"
#include "target/target.h"

// A thread's terms that were flushed to zero come to less than 2^-118, which is under an eighth of
// the last place of a sum this large.
static const double LEAST_SUM_OF_FLUSHED_POWERS = 0x1p-90;

typedef struct Fold {
    Buffer *from, *to;
    Combine combine;
    int axis;
    Op *identity;
    bool of_powers, flushes; // The terms are 2^x, and subnormal ones may be taken for zero.
} Fold;

static Op *combine_as_tree(Builder *b, Combine combine, Op **terms, int count) {
    for (; count > 1; count = (count + 1) / 2)
        for (int i = 0; i < count; i += 2)
            terms[i / 2] =
                i + 1 < count ? fold_combine(b, combine, terms[i], terms[i + 1]) : terms[i];
    return terms[0];
}

// The bits of a lane's number that the source spreads along the axis and the result has as
// replicas.
static int lanes_to_join(const Fold *f) {
    int bits = 0;
    for (int distance = 1; distance < WARP_THREADS; distance *= 2) {
        int64_t source[MAX_RANK] = {0}, result[MAX_RANK] = {0};
        digits_apply(&f->from->layout->thread, distance, source);
        digits_apply(&f->to->layout->thread, distance, result);
        if (source[f->axis] != 0 && result[f->axis] == 0 &&
            digits_product(&f->from->layout->thread) % (2L * distance) == 0)
            bits |= distance;
    }
    return bits;
}

static Op *join_lanes(Lowering *l, const Fold *f, Op *value) {
    int bits = lanes_to_join(f);
    if (bits == WARP_THREADS - 1 && l->unit->target->has_redux &&
        (value->type == DT_I32 || value->type == DT_U32))
        return build(
            &l->b,
            &(Op){.kind = OP_WARP_FOLD, .type = value->type, ARGS(value), .attr = {f->combine}});
    for (int distance = 1; distance < WARP_THREADS; distance *= 2) {
        if (!(bits & distance))
            continue;
        Op *other =
            build(&l->b, &(Op){.kind = OP_SHUFFLE,
                               .type = value->type,
                               ARGS(value, build_i32(&l->b, distance), build_i32(&l->b, -1)),
                               .attr = {SHUFFLE_XOR, WARP_THREADS}});
        value = fold_combine(&l->b, f->combine, value, other);
    }
    return value;
}

// The source's slot, from the result's and from a position among this thread's along the axis.
static Op *source_slot(Builder *b, const Fold *f, Op *result_slot, Op *position) {
    const Digits *digits = &f->from->layout->slot;
    Op *slot = build_i32(b, 0);
    int64_t place = 1, places[2] = {1, 1};
    for (int i = 0; i < digits->count; place *= digits->at[i++].extent) {
        bool is_along = digits->at[i].axis == f->axis;
        Op *digit = fold_digit(b, is_along ? position : result_slot, places[is_along],
                               digits->at[i].extent);
        slot = fold_add_scaled(b, slot, digit, place);
        places[is_along] *= digits->at[i].extent;
    }
    return slot;
}

static Op *read_term(Lowering *l, const Fold *f, Op *slot) {
    Op *value = fold_cast(&l->b, f->to->dtype,
                          build_read(l, slot_place(l, f->from, slot), f->from->dtype, 1));
    if (f->of_powers)
        value = fold(&l->b, &(Op){.kind = OP_EXP2,
                                  .type = value->type,
                                  ARGS(value),
                                  .attr[FUNCTION_APPROXIMATE] = f->flushes});
    if (layout_span(f->from->layout, f->axis) <= buffer_extent(f->from, f->axis))
        return value;
    Op *coordinates[MAX_RANK];
    thread_coordinates(l, f->from->layout, f->from->rank, coordinates);
    add_digits(&l->b, &f->from->layout->slot, slot, coordinates);
    Op *is_real = fold_binary(&l->b, OP_LT, coordinates[f->axis], f->from->shape[f->axis]);
    return fold_select(&l->b, is_real, value, f->identity);
}

// Combines this thread's elements for one slot of the result with what that slot holds, if `adds`.
static void fold_slot(Lowering *l, const Fold *f, Op *slot, bool adds) {
    Layout along = {0};
    for (int i = 0; i < f->from->layout->slot.count; i++)
        if (f->from->layout->slot.at[i].axis == f->axis)
            digits_push(&along.slot, f->from->layout->slot.at[i]);
    Place result = slot_place(l, f->to, slot);
    if (!adds && digits_product(&along.slot) > MAX_UNROLLED_SLOTS) {
        build_write(l, result, f->identity);
        adds = true;
    }
    Builder outside = l->b;
    int64_t count = 0;
    Op *terms[MAX_UNROLLED_SLOTS], *first = open_slots(l, &along, MAX_UNROLLED_SLOTS, &count);
    for (int i = 0; i < count; i++)
        terms[i] = read_term(l, f, source_slot(&l->b, f, slot, fold_by(&l->b, OP_ADD, first, i)));
    Op *value = combine_as_tree(&l->b, f->combine, terms, (int)count);
    // With NaNs skipped, nothing may be left but the identity.
    if (!adds && dtype_is_float(value->type) &&
        (f->combine == COMBINE_MAX || f->combine == COMBINE_MIN))
        value = fold_combine(&l->b, f->combine, value, f->identity);
    build_write(l, result,
                adds ? fold_combine(&l->b, f->combine, build_read(l, result, value->type, 1), value)
                     : value);
    l->b = outside;
}

static Op *read_result(Lowering *l, const Fold *f, Op *slot) {
    return build_read(l, slot_place(l, f->to, slot), f->to->dtype, 1);
}

// Sums the quick powers first, and the exact ones only if that gives a tiny result. The results are
// `count` slots from `first`.
static void sum_powers(Lowering *l, const Fold *f, Op *first, int64_t count) {
    Builder outside = l->b;
    Fold quick = *f;
    quick.flushes = true;
    Op *least = ir_constant(l->b.program, DT_F32, (Scalar){.f = LEAST_SUM_OF_FLUSHED_POWERS});
    Op *is_tiny = build_bool(&l->b, false);
    for (int i = 0; i < count; i++) {
        Op *slot = fold_by(&l->b, OP_ADD, first, i);
        fold_slot(l, &quick, slot, false);
        is_tiny = fold_binary(&l->b, OP_OR, is_tiny,
                              fold_binary(&l->b, OP_LT, read_result(l, f, slot), least));
    }
    l->b = open_if(&l->b, is_tiny);
    for (int i = 0; i < count; i++)
        fold_slot(l, f, fold_by(&l->b, OP_ADD, first, i), false);
    l->b = outside;
}

void lower_fold(Lowering *l, const Op *op) {
    Fold f = {op->args[0]->buffer, op->args[1]->buffer, (Combine)op->attr[REDUCE_COMBINE],
              (int)op->attr[REDUCE_AXIS], .of_powers = op->attr[FOLD_POWERS]};
    f.identity = ir_constant(l->b.program, f.to->dtype, scalar_identity(f.combine, f.to->dtype));
    Builder outside = l->b;
    int64_t count = 0;
    bool in_registers = digits_product(&f.from->layout->slot) <= MAX_UNROLLED_SLOTS;
    Op *first = open_slots(l, f.to->layout, in_registers ? MAX_UNROLLED_SLOTS : 1, &count);
    if (f.of_powers)
        sum_powers(l, &f, first, count);
    for (int i = 0; i < count; i++) {
        Op *slot = fold_by(&l->b, OP_ADD, first, i);
        if (!f.of_powers)
            fold_slot(l, &f, slot, op->attr[REDUCE_ACCUMULATE] != 0);
        Place result = slot_place(l, f.to, slot);
        build_write(l, result, join_lanes(l, &f, build_read(l, result, f.to->dtype, 1)));
    }
    l->b = outside;
}
