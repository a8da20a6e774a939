// Operations on whole tiles.
#include "eval/kernel/vector.h"
#include "eval/library/library.h"

#include <string.h>

// A reduction's code is a Combine, perhaps with this flag.
enum { OF_MAGNITUDES = 1 << 8 };

// The policy is only a hint, so one that is not known is ignored.
static Eviction to_eviction(Value policy) {
    if (policy.kind == V_STR && !strcmp(policy.str, "evict_first"))
        return EVICT_FIRST;
    return policy.kind == V_STR && !strcmp(policy.str, "evict_last") ? EVICT_LAST : EVICT_NORMAL;
}

static Value copy(Eval *ev, const Call *call) {
    Region *from = to_region(ev, call->arg[0], "the source");
    Op *op = emit_copy(ev, from, to_region(ev, call->arg[1], "the destination"));
    if (op)
        op->attr[COPY_EVICTION] = to_eviction(call->arg[4]);
    return NONE;
}

// What is static of a slice must stay inside an on-chip buffer.
static void check_within(Eval *ev, const Region *region) {
    const Buffer *buffer = region ? region->buffer : NULL;
    for (int dim = 0; buffer && buffer->scope != SCOPE_GLOBAL && dim < buffer->rank; dim++) {
        const Op *start = region->start[dim], *extent = region->extent[dim];
        int64_t first = start->kind == OP_CONST ? start->constant.i : 0;
        if (extent->kind == OP_CONST && extent->constant.i > 0 &&
            (first < 0 || first > buffer_extent(buffer, dim) - extent->constant.i))
            fail(ev, "this slice leaves '%s', whose shape is %s", buffer->name,
                 describe_shape(ev, buffer->shape, buffer->rank));
    }
}

static Value fill(Eval *ev, const Call *call) {
    Value value = call->arg[1].kind == V_NOTHING ? int_value(0) : call->arg[1];
    const Region *region = to_region(ev, call->arg[0], "what is filled");
    check_within(ev, region);
    emit_fill(ev, region, value);
    return NONE;
}

static const char *extents_text(Eval *ev, const Region *region) {
    return describe_shape(ev, region->extent, region->buffer->rank);
}

// Unlike a copy, the other operations need static extents that stay inside an on-chip buffer.
static Region *to_tile(Eval *ev, Value v, const char *what) {
    Region *region = to_region(ev, v, what);
    const Buffer *buffer = region ? region->buffer : NULL;
    if (buffer && buffer->scope == SCOPE_GLOBAL)
        fail(ev, "%s, '%s', is a global tensor; T.copy it to shared memory or a fragment first",
             what, buffer->name);
    if (buffer && buffer_lanes(ev, buffer) > 1)
        fail(ev, "%s, '%s', holds vectors; T.view it as %s", what, buffer->name,
             dtype_name(buffer->dtype));
    for (int dim = 0; buffer && dim < buffer->rank && !ev->failed; dim++)
        if (to_static_int(ev, scalar_value(region->extent[dim]), "a slice's length") < 1)
            fail(ev, "this slice of '%s' is empty", buffer->name);
    check_within(ev, region);
    return ev->failed ? NULL : region;
}

typedef struct Matrix {
    const Region *region;
    int64_t rows, columns;
} Matrix;

static Matrix to_matrix(Eval *ev, Value v, const char *what, bool is_transposed) {
    const Region *region = to_tile(ev, v, what);
    if (!region)
        return (Matrix){0};
    int rank = region->buffer->rank;
    bool is_matrix = rank >= 2;
    for (int dim = 0; dim < rank - 2; dim++)
        is_matrix &= op_is_int(region->extent[dim], 1);
    if (region->buffer->scope == SCOPE_LOCAL)
        fail(ev, "%s, '%s', is local to a thread; it must be shared or a fragment", what,
             region->buffer->name);
    if (!is_matrix)
        fail(ev, "%s must be a matrix, after any leading extents of 1, but its shape is %s", what,
             extents_text(ev, region));
    if (ev->failed)
        return (Matrix){0};
    return (Matrix){region, region->extent[rank - 2 + is_transposed]->constant.i,
                    region->extent[rank - 1 - is_transposed]->constant.i};
}

static bool accumulates_in(DType a, DType b, DType c) {
    if (dtype_is_packed(a) && dtype_is_integer(a))
        return dtype_is_packed(b) && dtype_is_integer(b) && c == DT_I32;
    if (dtype_is_coded(a))
        return false;
    if (a == DT_I8 || a == DT_U8)
        return (b == DT_I8 || b == DT_U8) && c == DT_I32;
    if (dtype_is_float8(a))
        return dtype_is_float8(b) && c == DT_F32;
    return a == b && dtype_is_float(a) &&
           (c == (a == DT_F64 ? DT_F64 : DT_F32) || (a == DT_F16 && c == a));
}

static void check_gemm(Eval *ev, const Matrix *a, const Matrix *b, const Matrix *c) {
    DType a_type = a->region->buffer->dtype, b_type = b->region->buffer->dtype;
    const Buffer *sums = c->region->buffer;
    if (a->columns != b->rows)
        fail(ev, "A has %lld columns but B has %lld rows%s", (long long)a->columns,
             (long long)b->rows, a->columns == b->columns ? "; is transpose_B right?" : "");
    else if (c->rows != a->rows || c->columns != b->columns)
        fail(ev, "the product is %lld by %lld, but C is %lld by %lld", (long long)a->rows,
             (long long)b->columns, (long long)c->rows, (long long)c->columns);
    else if (sums->scope != SCOPE_FRAGMENT)
        fail(ev, "C, '%s', must be a fragment", sums->name);
    else if (dtype_is_coded(a_type) && dtype_is_float(a_type))
        fail(ev, "A is %s, which only Blackwell multiplies; T.copy it into a tile of float16",
             dtype_name(a_type));
    else if (a_type != b_type && !accumulates_in(a_type, b_type, sums->dtype))
        fail(ev, "A is %s but B is %s; T.copy one of them into a tile of the other's dtype",
             dtype_name(a_type), dtype_name(b_type));
    else if (!accumulates_in(a_type, b_type, sums->dtype))
        fail(ev, "%s times %s cannot accumulate in %s; C must be float32, or int32 for int8",
             dtype_name(a_type), dtype_name(b_type), dtype_name(sums->dtype));
}

static Value gemm(Eval *ev, const Call *call) {
    if (is_given(call->arg[9]))
        return fail(ev, "'mbar' is not supported: it is for Blackwell");
    bool flip_a = to_flag_or(ev, call->arg[3], false), flip_b = to_flag_or(ev, call->arg[4], false);
    Matrix a = to_matrix(ev, call->arg[0], "A", flip_a);
    Matrix b = to_matrix(ev, call->arg[1], "B", flip_b);
    Matrix c = to_matrix(ev, call->arg[2], "C", false);
    int64_t policy = to_int_or(ev, call->arg[5], "the policy", POLICY_SQUARE);
    if (policy < POLICY_SQUARE || policy > POLICY_FULL_COL)
        fail(ev, "the policy must be a T.GemmWarpPolicy");
    if (!require_whole_block(ev) || !a.region || !b.region || !c.region)
        return NOTHING;
    check_gemm(ev, &a, &b, &c);
    Op *args[4];
    args[0] = emit_tile(ev, a.region);
    args[1] = emit_tile(ev, b.region);
    args[2] = to_condition(ev, call->arg[6]);
    args[3] = emit_tile(ev, c.region);
    Op shape = {.kind = OP_GEMM, .args = args, .arg_count = 4};
    shape.attr[GEMM_TRANSPOSE_A] = flip_a;
    shape.attr[GEMM_TRANSPOSE_B] = flip_b;
    shape.attr[GEMM_POLICY] = policy;
    shape.attr[GEMM_UNAWAITED] = to_int_or(ev, call->arg[8], "wg_wait", 0) == -1;
    emit(ev, &shape);
    return NONE;
}

static Value unawaited_gemm(Eval *ev, const Call *call) {
    Call whole = *call;
    whole.arg[8] = int_value(-1);
    return gemm(ev, &whole);
}

static int to_axis(Eval *ev, Value v, const Region *region, int otherwise) {
    int64_t axis = to_int_or(ev, v, "dim", otherwise), rank = region->buffer->rank;
    if (axis < -rank || axis >= rank)
        fail(ev, "dim is %lld, but '%s' has shape %s", (long long)axis, region->buffer->name,
             extents_text(ev, region));
    return ev->failed ? 0 : (int)(axis < 0 ? axis + rank : axis);
}

static bool same_extents(const Region *a, const Region *b) {
    int dims[MAX_RANK];
    Shape first = region_shape(a, dims), second = region_shape(b, dims);
    bool same = first.rank == second.rank;
    for (int i = 0; same && i < first.rank; i++)
        same = op_is_int(first.at[i], second.at[i]->constant.i);
    return same;
}

static void check_arithmetic_pair(Eval *ev, const Region *from, const Region *to, bool adds) {
    DType dtype = to->buffer->dtype;
    if (dtype_is_coded(dtype) || (adds && (dtype == DT_BOOL || dtype_is_float8(dtype))))
        fail(ev, "the work is done in the dtype of '%s', and %s has no arithmetic",
             to->buffer->name, dtype_name(dtype));
    if (is_per_thread(ev, from, to) &&
        (from->buffer->scope == SCOPE_SHARED || to->buffer->scope == SCOPE_SHARED))
        fail(ev, "one buffer is local to a thread and the other is shared; T.copy between them");
}

// The whole of a new buffer in registers, with the region's extents.
static Region *registers_like(Eval *ev, const char *name, const Region *region, DType dtype,
                              bool is_local) {
    Shape shape = {.rank = region->buffer->rank};
    for (int dim = 0; dim < shape.rank; dim++)
        shape.at[dim] = emit_cast(ev, DT_I32, region->extent[dim]);
    return region_whole(ev,
                        tile_new(ev, name, is_local ? SCOPE_LOCAL : SCOPE_FRAGMENT, dtype, &shape));
}

static Region *magnitudes_of(Eval *ev, const Region *from, const Region *to) {
    bool is_serial = is_per_thread(ev, from, to);
    DType dtype = to->buffer->dtype;
    Region *all = registers_like(ev, "magnitudes", from, dtype, is_serial);
    if (!all)
        return NULL;
    int dims[MAX_RANK];
    Shape shape = region_shape(from, dims);
    Sweep sweep = sweep_begin(ev, &shape, is_serial);
    Op *element = emit_cast(ev, dtype, element_load(ev, sweep_point(ev, &sweep, from)));
    element_store(ev, sweep_point(ev, &sweep, all), absolute(ev, scalar_value(element)));
    sweep_end(ev, &sweep);
    return all;
}

static Value reduce(Eval *ev, const Call *call) {
    const Region *from = to_tile(ev, call->arg[0], "the source");
    const Region *to = to_tile(ev, call->arg[1], "the destination");
    if (!from || !to)
        return NOTHING;
    int axis = to_axis(ev, call->arg[2], from, -1);
    Region rest = *from;
    rest.extent[axis] = emit_int(ev, DT_I32, 1);
    if (!same_extents(&rest, to))
        return fail(ev, "reducing '%s' %s along dim=%d leaves %s, but '%s' has shape %s",
                    from->buffer->name, extents_text(ev, from), axis, extents_text(ev, &rest),
                    to->buffer->name, extents_text(ev, to));
    Combine combine = (Combine)(call->code & ~OF_MAGNITUDES);
    check_arithmetic_pair(ev, from, to, combine == COMBINE_SUM);
    check_combines(ev, combine, promote(from->buffer->dtype, to->buffer->dtype));
    if (combine != COMBINE_SUM && to_flag_or(ev, call->arg[5], false) &&
        dtype_is_float(to->buffer->dtype))
        combine = combine == COMBINE_MAX ? COMBINE_MAX_KEEP_NAN : COMBINE_MIN_KEEP_NAN;
    bool accumulates = !to_flag_or(ev, call->arg[3], true);
    if (call->code & OF_MAGNITUDES)
        from = magnitudes_of(ev, from, to);
    // Magnitudes start from 0, which shows where all of them are NaN and are skipped.
    if (call->code == (COMBINE_MAX | OF_MAGNITUDES) && !accumulates) {
        emit_fill(ev, to, int_value(0));
        accumulates = true;
    }
    emit_reduce(ev, from, to, combine, axis, accumulates);
    return NONE;
}

static Value reduce_by_name(Eval *ev, const Call *call) {
    static const char *const names[] = {"sum",    "max",   "min",    "absmax", "abssum",
                                        "bitand", "bitor", "bitxor", NULL};
    const Value *arg = call->arg;
    const char *name = names[to_choice(ev, arg[2], "reduce_type", names)];
    Value sibling = library_find(ev, arena_printf(ev->arena, "T.reduce_%s", name));
    return call_with(ev, sibling, (Value[]){arg[0], arg[1], arg[3], arg[4]}, 4);
}

static Value scan(Eval *ev, const Call *call) {
    const Region *from = to_tile(ev, call->arg[0], "the source");
    const Region *to = is_given(call->arg[1]) ? to_tile(ev, call->arg[1], "the destination") : from;
    if (!from || !to)
        return NOTHING;
    if (!same_extents(from, to))
        return fail(ev, "the shapes %s and %s differ", extents_text(ev, from),
                    extents_text(ev, to));
    if (is_per_thread(ev, from, to))
        return fail(ev, "it works on shared buffers and fragments, not on local ones");
    check_arithmetic_pair(ev, from, to, call->code == COMBINE_SUM);
    Op *source = emit_tile(ev, from), *destination = emit_tile(ev, to);
    Op shape = {.kind = OP_SCAN, ARGS(source, destination)};
    shape.attr[SCAN_COMBINE] = call->code;
    shape.attr[SCAN_AXIS] = to_axis(ev, call->arg[2], from, 0);
    shape.attr[SCAN_REVERSE] = to_flag_or(ev, call->arg[3], false);
    emit(ev, &shape);
    return NONE;
}

static Region *with_last_two_swapped(Eval *ev, const Region *region) {
    if (!region)
        return NULL;
    Region *swapped = arena_copy(ev->arena, region, sizeof *region);
    int last = region->buffer->rank - 1;
    for (int i = 0; i < 2; i++) {
        swapped->start[last - i] = region->start[last - !i];
        swapped->extent[last - i] = region->extent[last - !i];
    }
    return swapped;
}

static Value transpose(Eval *ev, const Call *call) {
    Region *from = to_tile(ev, call->arg[0], "the source");
    const Region *to = to_tile(ev, call->arg[1], "the destination");
    if (!from || !to)
        return NOTHING;
    if (from->buffer->rank < 2 || to->buffer->rank < 2 ||
        !same_extents(from, with_last_two_swapped(ev, to)))
        return fail(ev, "'%s' has shape %s, which is not %s with its last two extents swapped",
                    to->buffer->name, extents_text(ev, to), extents_text(ev, from));
    bool is_serial = is_per_thread(ev, from, to);
    if (buffer_root(from->buffer) == buffer_root(to->buffer)) {
        Region *before = registers_like(ev, "before", from, from->buffer->dtype, is_serial);
        emit_copy(ev, from, before);
        from = before;
    }
    if (ev->failed)
        return NOTHING;
    int dims[MAX_RANK];
    Shape shape = region_shape(from, dims);
    Sweep sweep = sweep_begin(ev, &shape, is_serial);
    Op *element = element_load(ev, sweep_point(ev, &sweep, from));
    const Region *place = sweep_point(ev, &sweep, with_last_two_swapped(ev, to));
    element_store(ev, with_last_two_swapped(ev, place), scalar_value(element));
    sweep_end(ev, &sweep);
    return NONE;
}

// Each thread reads all of the region for itself.
static Value any_or_all(Eval *ev, const Call *call) {
    OpKind kind = (OpKind)call->code;
    const Region *region = to_region(ev, call->arg[0], "the argument");
    Buffer *verdict = local_new(ev, "verdict", DT_BOOL, 1);
    if (!region)
        return NOTHING;
    local_store(ev, verdict, 0, emit_int(ev, DT_BOOL, kind == OP_AND));
    int dims[MAX_RANK];
    Shape shape = region_shape(region, dims);
    Sweep sweep = sweep_begin(ev, &shape, true);
    Op *holds = to_condition(ev, load_or_zero(ev, sweep_point(ev, &sweep, region)));
    local_store(ev, verdict, 0, emit_binary(ev, kind, local_load(ev, verdict, 0), holds));
    sweep_end(ev, &sweep);
    return scalar_value(local_load(ev, verdict, 0));
}

typedef struct Convolution {
    Value side, stride, dilation, pad;
} Convolution;

static Value output_extent(Eval *ev, const Convolution *conv, Op *input) {
    Value reach = times(ev, conv->dilation, minus(ev, conv->side, int_value(1)));
    Value padded = plus(ev, op_value(input), times(ev, conv->pad, int_value(2)));
    Value last = quotient(ev, minus(ev, minus(ev, padded, reach), int_value(1)), conv->stride);
    return plus(ev, last, int_value(1));
}

static Value input_position(Eval *ev, const Convolution *conv, Value output, Value tap) {
    Value first = minus(ev, times(ev, output, conv->stride), conv->pad);
    return plus(ev, first, times(ev, tap, conv->dilation));
}

static Value im2col(Eval *ev, const Call *call) {
    Buffer *image = to_buffer(ev, call->arg[0], "the image");
    Buffer *tile = to_buffer(ev, call->arg[1], "the tile");
    if (!image || !tile || !require_whole_block(ev))
        return NOTHING;
    if (image->rank != 4 || image->scope != SCOPE_GLOBAL || tile->rank != 2 ||
        tile->scope == SCOPE_LOCAL)
        return fail(ev, "it takes a global image (n, h, w, c) and a 2-D tile");
    Convolution conv = {call->arg[4], call->arg[5], call->arg[6], call->arg[7]};
    Value pixels[3] = {NONE}, taps[3] = {NONE, conv.side, op_value(image->shape[3])};
    for (int dim = 1; dim < 3; dim++)
        pixels[dim] = output_extent(ev, &conv, image->shape[dim]);
    Shape shape = shape_of(tile);
    Sweep sweep = sweep_begin(ev, &shape, false);
    Value place[2], pixel[3], tap[3], at[4];
    for (int dim = 0; dim < 2; dim++)
        place[dim] =
            plus(ev, times(ev, call->arg[2 + dim], op_value(shape.at[dim])), sweep.at[dim]);
    coordinates_of(ev, place[0], pixels, 3, pixel);
    coordinates_of(ev, place[1], taps, 3, tap);
    // Rows past the matrix fall outside the image by themselves; columns past it are sent there.
    Op *is_column = to_condition(ev, apply_comparison(ev, TOKEN_LT, tap[0], conv.side));
    Op *n = to_index(ev, pixel[0], "nhw_step");
    at[0] = n ? scalar_value(emit_select(ev, is_column, n, emit_int(ev, n->type, -1))) : NOTHING;
    at[1] = input_position(ev, &conv, pixel[1], tap[0]);
    at[2] = input_position(ev, &conv, pixel[2], tap[1]);
    at[3] = tap[2];
    Op *element = element_load(ev, region_point(ev, image, at));
    element_store(ev, region_point(ev, tile, sweep.at), scalar_value(element));
    sweep_end(ev, &sweep);
    return NONE;
}

#define REDUCTION "buffer, out, dim=, clear=, batch=, nan_propagate=, annotations="
#define PATCHES                                                                                    \
    "img, col, nhw_step, c_step, kernel, stride, dilation, pad, eviction_policy=, annotations="

const Builtin tile_builtins[] = {
    {"T.copy",
     "src, dst, *, coalesced_width=, disable_tma=, eviction_policy=, loop_layout=, "
     "prefer_instruction=, annotations=",
     copy, 0},
    {"T.fill", "buffer, value, annotations=", fill, 0},
    {"T.clear", "buffer", fill, 0},
    {"T.wgmma_gemm",
     "A, B, C, transpose_A=, transpose_B=, policy=, clear_accum=, annotations=", unawaited_gemm, 0},
    {"T.wgmma_mma",
     "A, B, C, transpose_A=, transpose_B=, policy=, clear_accum=, annotations=", unawaited_gemm, 0},
    {"T.gemm",
     "A, B, C, transpose_A=, transpose_B=, policy=, clear_accum=, k_pack=, wg_wait=, mbar=, "
     "annotations=",
     gemm, 0},
    {"T.GemmWarpPolicy", "", builtin_hint, 0},
    {"T.GemmWarpPolicy.Square", NULL, builtin_code, POLICY_SQUARE},
    {"T.GemmWarpPolicy.FullRow", NULL, builtin_code, POLICY_FULL_ROW},
    {"T.GemmWarpPolicy.FullCol", NULL, builtin_code, POLICY_FULL_COL},
    {"T.reduce_sum", REDUCTION, reduce, COMBINE_SUM},
    {"T.reduce_max", REDUCTION, reduce, COMBINE_MAX},
    {"T.reduce_min", REDUCTION, reduce, COMBINE_MIN},
    {"T.reduce_absmax", REDUCTION, reduce, COMBINE_MAX | OF_MAGNITUDES},
    {"T.reduce_abssum", REDUCTION, reduce, COMBINE_SUM | OF_MAGNITUDES},
    {"T.reduce_bitand", REDUCTION, reduce, COMBINE_AND},
    {"T.reduce_bitor", REDUCTION, reduce, COMBINE_OR},
    {"T.reduce_bitxor", REDUCTION, reduce, COMBINE_XOR},
    {"T.reduce", "buffer, out, reduce_type, dim, clear, batch=, annotations=", reduce_by_name, 0},
    {"T.cumsum", "src, dst=, dim=, reverse=, annotations=", scan, COMBINE_SUM},
    {"T.cummax", "src, dst=, dim=, reverse=, annotations=", scan, COMBINE_MAX},
    {"T.transpose", "src, dst, annotations=", transpose, 0},
    {"T.any_of", "buffer", any_or_all, OP_OR},
    {"T.all_of", "buffer", any_or_all, OP_AND},
    {"T.im2col", PATCHES, im2col, 0},
    {"T.c2d_im2col", PATCHES, im2col, 0},
    {0},
};
