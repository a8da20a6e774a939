#include "ir/signature.h"

#include "base/integer.h"
#include "ir/cluster.h"
#include "ir/format.h"
#include "ir/schema.h"
#include "ir/verify.h"
#include "layout/threads.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

bool signature_refuse(const Op *op, Diags *diags, const char *format, ...) {
    char message[256];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(message, sizeof message, format, args);
    va_end(args);
    return diag_error(diags, op->span, "%s: %s", op_info(op->kind)->text, message);
}

// Leaves a function that has `op` and `diags`, with an error, unless the condition holds.
#define REQUIRE(condition, ...)                                                                    \
    if (!(condition))                                                                              \
    return signature_refuse(op, diags, __VA_ARGS__)

static bool is_index(const Op *value) {
    return dtype_is_integer(value->type) && value->lanes == 1;
}

// What the operand should have been, or NULL if it fits its letter.
static const char *misfit(const Op *op, char letter, const Op *arg) {
    if (schema_letter_is_tile(letter))
        return arg->kind == OP_TILE ? NULL : "a tile";
    switch (letter) {
    case 's':
        return arg->type == op->type && arg->lanes == op->lanes && op->type != DT_VOID
                   ? NULL
                   : "of the op's own type";
    case 'b': return arg->type == DT_BOOL && arg->lanes == 1 ? NULL : "a bool";
    case 'n':
    case 'x': return is_index(arg) ? NULL : "an integer";
    default: return arg->type != DT_VOID && arg->kind != OP_TILE ? NULL : "a value";
    }
}

static bool check_operands(const Op *op, Diags *diags) {
    REQUIRE(schema_names_buffer(op->kind) == (op->buffer != NULL), "%s",
            op->buffer ? "takes no buffer" : "needs a buffer");
    int required = schema_required_operands(op);
    REQUIRE(op->arg_count == required || (op->arg_count > required && schema_letter(op, required)),
            "takes %d operands, not %d", required, op->arg_count);
    for (int i = 0; i < op->arg_count; i++) {
        const char *wanted = misfit(op, schema_letter(op, i), op->args[i]);
        REQUIRE(!wanted, "operand %d must be %s", i + 1, wanted);
    }
    return true;
}

static bool check_range(const Op *op, Diags *diags, int index, int64_t min, int64_t max) {
    Attribute attribute = op_attribute(op->kind, index);
    REQUIRE(op->attr[index] >= min && op->attr[index] <= max,
            "%s must be from %" PRId64 " to %" PRId64 ", not %" PRId64, attribute.name, min, max,
            op->attr[index]);
    return true;
}

static bool check_attributes(const Op *op, Diags *diags) {
    for (int i = 0; i < MAX_ATTRIBUTES; i++) {
        if (op->attr[i] == 0)
            continue;
        Attribute attribute = op_attribute(op->kind, i);
        REQUIRE(attribute.name, "has no attribute number %d", i);
        int last = attribute.is_flag;
        while (attribute.words && attribute.words[last + 1])
            last++;
        if (last > 0 && !check_range(op, diags, i, 0, last))
            return false;
    }
    return true;
}

static bool check_arithmetic(const Op *op, Diags *diags) {
    OpClass class = op_info(op->kind)->class;
    bool fits = class == CLASS_MATH ? op->type == DT_F32 || op->type == DT_F64
                                    : class != CLASS_INTEGER || !dtype_is_float(op->type);
    REQUIRE(fits && dtype_has_arithmetic(op->type), "does not work on %s", dtype_ir_name(op->type));
    return true;
}

static bool check_comparison(const Op *op, Diags *diags) {
    const Op *x = op->args[0], *y = op->args[1];
    REQUIRE(x->type == y->type && x->lanes == y->lanes, "its operands are %s and %s",
            dtype_ir_name(x->type), dtype_ir_name(y->type));
    REQUIRE(dtype_has_arithmetic(x->type), "does not work on %s", dtype_ir_name(x->type));
    REQUIRE(op->type == DT_BOOL && op->lanes == x->lanes, "gives a bool");
    return true;
}

static bool check_conversion(const Op *op, Diags *diags) {
    const Op *from = op->args[0];
    if (op->kind == OP_CAST) {
        REQUIRE(op->lanes == from->lanes, "cannot change the number of lanes");
        return true;
    }
    int from_bits = dtype_bits(from->type) * from->lanes;
    int to_bits = dtype_bits(op->type) * op->lanes;
    REQUIRE(from_bits == to_bits, "cannot make %g bytes of %g", to_bits / 8.0, from_bits / 8.0);
    return true;
}

static bool check_element(const Op *op, Diags *diags, const Buffer *buffer, const Op *value) {
    REQUIRE(value->type == buffer->dtype, "%s holds %s, not %s", buffer->name,
            dtype_ir_name(buffer->dtype), dtype_ir_name(value->type));
    return true;
}

static bool check_same_extent(const Op *op, Diags *diags, const Op *x, const Op *y) {
    REQUIRE(x->kind != OP_CONST || y->kind != OP_CONST || x->constant.i == y->constant.i,
            "pairs an extent of %" PRId64 " with one of %" PRId64, x->constant.i, y->constant.i);
    return true;
}

// `without` is a dimension of the source that has no partner, or NO_AXIS.
static bool check_pairing(const Op *op, Diags *diags, int without) {
    const Op *from = op->args[0], *to = op->args[1];
    int from_dims[MAX_RANK], to_dims[MAX_RANK], count = 0;
    int from_count = tile_paired_dims(from, from_dims), to_count = tile_paired_dims(to, to_dims);
    for (int i = 0; i < from_count; i++)
        if (from_dims[i] != without)
            from_dims[count++] = from_dims[i];
    REQUIRE(count == to_count, "pairs %d dimensions of %s with %d of %s", count, from->buffer->name,
            to_count, to->buffer->name);
    for (int i = 0; i < count; i++)
        if (!check_same_extent(op, diags, tile_extent(from, from_dims[i]),
                               tile_extent(to, to_dims[i])))
            return false;
    return true;
}

static bool check_axis(const Op *op, Diags *diags, int attribute) {
    return check_range(op, diags, attribute, 0, op->args[0]->buffer->rank - 1);
}

// `last` is the last Combine that the op may have.
static bool check_combine(const Op *op, Diags *diags, int attribute, Combine last) {
    DType type = (op->buffer ? op->buffer : op_last_arg(op)->buffer)->dtype;
    REQUIRE(!combine_is_bitwise((Combine)op->attr[attribute]) || !dtype_is_float(type),
            "cannot combine the bits of %s", dtype_ir_name(type));
    return check_range(op, diags, attribute, 0, last);
}

static bool check_matrix(const Op *op, Diags *diags, const Op *tile) {
    const Buffer *buffer = tile->buffer;
    REQUIRE(buffer->rank >= 2, "%s is not a matrix", buffer->name);
    for (int dim = 0; dim < buffer->rank; dim++) {
        const Op *extent = tile_extent(tile, dim);
        REQUIRE(dim < buffer->rank - 2 ? op_is_int(extent, 1) : extent->kind == OP_CONST,
                "the tile of %s is not a matrix of constant shape", buffer->name);
    }
    return true;
}

static const Op *matrix_extent(const Op *tile, bool of_columns) {
    return tile_extent(tile, tile->buffer->rank - 2 + of_columns);
}

static bool check_result(const Op *op, Diags *diags) {
    DType dtype = op_last_arg(op)->buffer->dtype;
    REQUIRE(!dtype_is_coded(dtype), "cannot give %s", dtype_ir_name(dtype));
    return true;
}

static bool check_gemm(const Op *op, Diags *diags) {
    const Op *a = op->args[0], *b = op->args[1], *c = op_last_arg(op);
    if (!check_matrix(op, diags, a) || !check_matrix(op, diags, b) || !check_matrix(op, diags, c))
        return false;
    bool is_float = dtype_is_float(c->buffer->dtype);
    REQUIRE(dtype_is_float(a->buffer->dtype) == is_float &&
                dtype_is_float(b->buffer->dtype) == is_float,
            "mixes floats with integers");
    bool flip_a = op->attr[GEMM_TRANSPOSE_A], flip_b = op->attr[GEMM_TRANSPOSE_B];
    return check_same_extent(op, diags, matrix_extent(a, flip_a), matrix_extent(c, false)) &&
           check_same_extent(op, diags, matrix_extent(a, !flip_a), matrix_extent(b, flip_b)) &&
           check_same_extent(op, diags, matrix_extent(b, !flip_b), matrix_extent(c, true));
}

static bool check_format(const Op *op, Diags *diags) {
    REQUIRE(op->text, "needs a format");
    int used = 0;
    FormatPiece piece;
    for (const char *format = op->text; *format; format += piece.length) {
        REQUIRE(format_piece(format, &piece), "its format has an unknown conversion");
        if (piece.type == DT_VOID)
            continue;
        REQUIRE(used < op->arg_count, "its format wants more operands");
        const Op *arg = op->args[used++];
        REQUIRE(arg->lanes == 1 && dtype_bytes(arg->type) == dtype_bytes(piece.type) &&
                    dtype_is_float(arg->type) == dtype_is_float(piece.type),
                "operand %d does not fit the format", used);
    }
    REQUIRE(used == op->arg_count, "its format wants fewer operands");
    return true;
}

static bool check_param(const Op *op, Diags *diags) {
    int64_t divisor = op->attr[PARAM_DIVISOR];
    REQUIRE(op->name && op->type != DT_VOID && op->lanes == 1, "needs a name and a scalar type");
    REQUIRE(is_index(op) || !(op->attr[PARAM_EXTENT] || divisor), "an extent is an integer");
    REQUIRE(!divisor || (is_power_of_two(divisor) && divisor <= dtype_max(op->type)),
            "its divisor must be a power of two that fits its type");
    return true;
}

static bool check_kernel(const Op *op, Diags *diags) {
    for (int i = 0; i < op->arg_count; i++)
        REQUIRE(op->args[i]->type == DT_I32, "the grid's extents are i32");
    for (int axis = 0; axis < 3; axis++)
        if (!check_range(op, diags, KERNEL_CLUSTER_X + axis, 0, MAX_CLUSTER_BLOCKS))
            return false;
    REQUIRE(cluster_size(op) <= MAX_CLUSTER_BLOCKS, "a cluster has at most %d blocks",
            MAX_CLUSTER_BLOCKS);
    return check_range(op, diags, KERNEL_THREADS, 1, MAX_BLOCK_THREADS) &&
           check_range(op, diags, KERNEL_PANEL, 0, INT_MAX) &&
           check_range(op, diags, KERNEL_SHARED_BYTES, 0, INT_MAX);
}

static bool check_extract(const Op *op, Diags *diags) {
    const Op *vector = op->args[0];
    REQUIRE(op->type == vector->type, "must keep its vector's dtype");
    REQUIRE(op->attr[EXTRACT_LANE] % op->lanes == 0, "must start at a multiple of its length");
    return check_range(op, diags, EXTRACT_LANE, 0, vector->lanes - op->lanes);
}

static bool check_ring(const Op *op, Diags *diags) {
    REQUIRE(op->arg_count > 0, "needs a tile");
    for (int i = 0; i < op->arg_count; i++) {
        const Buffer *staged = op->args[i]->buffer;
        REQUIRE(staged->scope == SCOPE_SHARED && staged->rank > 1 && !staged->base &&
                    tile_is_whole(op->args[i]),
                "takes whole shared buffers, with a dimension for their stages");
        REQUIRE(buffer_extent(staged, 0) == buffer_extent(op->args[0]->buffer, 0) &&
                    buffer_extent(staged, 0) <= MAX_STAGES,
                "its buffers must have one number of stages, at most %d", MAX_STAGES);
    }
    return true;
}

static bool check_class(const Op *op, Diags *diags) {
    switch (op_info(op->kind)->class) {
    case CLASS_ARITHMETIC:
    case CLASS_INTEGER:
    case CLASS_MATH: return check_arithmetic(op, diags);
    case CLASS_COMPARISON: return check_comparison(op, diags);
    case CLASS_CONVERSION: return check_conversion(op, diags);
    default: return true;
    }
}

static bool check_value(const Op *op, Diags *diags) {
    OpValue value = op_info(op->kind)->value;
    REQUIRE(op->type == DT_VOID || value != HAS_VALUE_NEVER, "gives no value");
    REQUIRE(op->type != DT_VOID || value != HAS_VALUE_ALWAYS, "needs a type");
    return true;
}

// What ops.def has no column for.
// The atomics with which half of a byte is stored.
static bool masks_byte(const Op *atomic) {
    Combine combine = (Combine)atomic->attr[ATOMIC_COMBINE];
    return atomic->buffer->dtype == DT_U8 && atomic->type == DT_VOID &&
           atomic->attr[ATOMIC_ORDER] == ORDER_RELAXED &&
           (combine == COMBINE_AND || combine == COMBINE_OR);
}

static bool check_particulars(const Op *op, Diags *diags) {
    switch (op->kind) {
    case OP_PARAM: return check_param(op, diags);
    case OP_THREAD_ID: REQUIRE(op->type == DT_I32 && op->lanes == 1, "gives an i32"); return true;
    case OP_KERNEL: return check_kernel(op, diags);
    case OP_FOR:
        return check_range(op, diags, FOR_STAGES, 0, INT_MAX) &&
               check_range(op, diags, FOR_UNROLL, -1, INT_MAX);
    case OP_PARALLEL: REQUIRE(op->arg_count <= MAX_RANK, "has too many extents"); return true;
    case OP_ALLOC:
        REQUIRE(op->buffer->scope != SCOPE_GLOBAL && !op->buffer->base,
                "%s is a global tensor or a view", op->buffer->name);
        return check_range(op, diags, ALLOC_STAGES, 0, MAX_STAGES);
    case OP_LOAD: return check_element(op, diags, op->buffer, op);
    case OP_STORE: return check_element(op, diags, op->buffer, op_last_arg(op));
    case OP_PEER_STORE:
        REQUIRE(op->buffer->scope == SCOPE_SHARED, "needs a shared buffer");
        return check_element(op, diags, op->buffer, op_last_arg(op));
    case OP_ATOMIC:
        REQUIRE(dtype_bytes(op->buffer->dtype) > 1 || op->attr[ATOMIC_COMBINE] >= COMBINE_LOAD ||
                    masks_byte(op),
                "does not work on single bytes");
        REQUIRE(!dtype_is_coded(op->buffer->dtype), "does not work on %s",
                dtype_ir_name(op->buffer->dtype));
        REQUIRE(op->attr[ATOMIC_COMBINE] != COMBINE_STORE || op->type == DT_VOID,
                "gives no value when it stores");
        return check_combine(op, diags, ATOMIC_COMBINE, COMBINE_STORE) &&
               check_element(op, diags, op->buffer, op_last_arg(op)) &&
               (op->type == DT_VOID || check_element(op, diags, op->buffer, op));
    case OP_ELEMENT_ADDRESS:
        REQUIRE(op->buffer->scope == SCOPE_GLOBAL && op->type == DT_I64 && op->lanes == 1,
                "gives an i64, for a global tensor");
        return true;
    case OP_PREFETCH:
    case OP_PREFETCH_LINE:
        REQUIRE(op->buffer->scope == SCOPE_GLOBAL, "needs a global tensor");
        return true;
    case OP_COPY: return check_pairing(op, diags, NO_AXIS);
    case OP_FILL: return check_element(op, diags, op->args[1]->buffer, op->args[0]);
    case OP_GEMM: return check_result(op, diags) && check_gemm(op, diags);
    case OP_REDUCE:
        return check_result(op, diags) && check_axis(op, diags, REDUCE_AXIS) &&
               check_combine(op, diags, REDUCE_COMBINE, COMBINE_XOR) &&
               check_pairing(op, diags, (int)op->attr[REDUCE_AXIS]);
    case OP_SCAN:
        return check_result(op, diags) && check_axis(op, diags, SCAN_AXIS) &&
               check_combine(op, diags, SCAN_COMBINE, COMBINE_XOR) &&
               check_pairing(op, diags, NO_AXIS);
    case OP_BARRIER:
        return check_range(op, diags, BARRIER_ID, 0, NAMED_BARRIERS - 1) &&
               check_range(op, diags, BARRIER_COUNT, 0, MAX_BLOCK_THREADS);
    case OP_SHUFFLE:
        REQUIRE(is_power_of_two(op->attr[SHUFFLE_WIDTH]), "its width must be a power of two");
        return check_range(op, diags, SHUFFLE_WIDTH, 1, WARP_THREADS);
    case OP_WARP_FOLD:
        REQUIRE((op->type == DT_I32 || op->type == DT_U32) && op->lanes == 1,
                "combines i32 or u32");
        return check_range(op, diags, WARP_FOLD_COMBINE, 0, COMBINE_XOR);
    case OP_BALLOT:
    case OP_MATCH:
    case OP_ACTIVE_LANES:
        REQUIRE(op->type == DT_U32 && op->lanes == 1, "gives a u32");
        REQUIRE(op->kind != OP_MATCH || op->args[0]->type == DT_U32 || op->args[0]->type == DT_U64,
                "compares u32 or u64");
        return true;
    case OP_FMA: REQUIRE(dtype_is_float(op->type), "works only on floats"); return true;
    case OP_PRINT: return check_format(op, diags);
    case OP_EXTRACT: return check_extract(op, diags);
    case OP_THREADS:
        return check_range(op, diags, THREADS_FIRST, 0, MAX_BLOCK_THREADS - 1) &&
               check_range(op, diags, THREADS_COUNT, 1, MAX_BLOCK_THREADS) &&
               check_range(op, diags, THREADS_BARRIER, 0, NAMED_BARRIERS - 1);
    case OP_RING: return check_ring(op, diags);
    case OP_RING_ACQUIRE:
    case OP_RING_WAIT:
        REQUIRE(op->type == DT_I32 && op->lanes == 1, "gives an i32");
        REQUIRE(op->arg_count <= 1, "has at most one operand");
        return check_range(op, diags, RING_WAIT_AHEAD, 0, MAX_STAGES);
    default: return true;
    }
}

bool signature_check(const Op *op, Diags *diags) {
    REQUIRE(op->lanes >= 1 && op->lanes <= MAX_LANES, "cannot have %d lanes", op->lanes);
    return check_operands(op, diags) && check_attributes(op, diags) && check_value(op, diags) &&
           check_class(op, diags) && check_particulars(op, diags);
}

// What is wrong with a buffer that is not global, or NULL.
static const char *tile_fault(const Buffer *buffer) {
    int64_t elements = 1;
    for (int dim = 0; dim < buffer->rank; dim++) {
        if (buffer->shape[dim]->kind != OP_CONST || buffer_extent(buffer, dim) < 1)
            return "needs positive, constant extents";
        if (buffer_extent(buffer, dim) > MAX_TILE_ELEMENTS / elements)
            return "is too large";
        elements *= buffer_extent(buffer, dim);
    }
    if (buffer->strides[0])
        return "cannot have strides";
    const Buffer *base = buffer->base;
    if (base &&
        elements * dtype_bits(buffer->dtype) > buffer_elements(base) * dtype_bits(base->dtype))
        return "is larger than the buffer that it views";
    return NULL;
}

static bool has_whole_bytes(const Buffer *buffer) {
    return !dtype_is_packed(buffer->dtype) ||
           rows_may_pack(buffer->rank, buffer->shape, buffer->strides);
}

static const char *buffer_fault(const Buffer *buffer) {
    if (buffer->dtype == DT_VOID || buffer->rank < 0 || buffer->rank > MAX_RANK)
        return "needs a dtype and a shape";
    for (int dim = 0; dim < buffer->rank; dim++) {
        const Op *extent = buffer->shape[dim], *stride = buffer->strides[dim];
        if (!extent || !is_index(extent) || !stride != !buffer->strides[0] ||
            (stride && !is_index(stride)))
            return "needs integers for its extents and strides";
        if (extent->kind == OP_CONST && extent->constant.i < 0)
            return "has a negative extent";
    }
    if (buffer->base && (buffer->base->base || buffer->base->scope != buffer->scope))
        return "must view a buffer of its own scope that is no view";
    if (buffer->role == ROLE_MEMORY && (buffer->rank != 1 || buffer->strides[0] || buffer->base))
        return "must be one dense row, and no view";
    if (buffer->is_pointer && (buffer->rank != 1 || buffer->strides[0] || buffer->dtype != DT_U8))
        return "must be one dense row of u8";
    if (buffer->base ? !has_whole_bytes(buffer) || !has_whole_bytes(buffer->base)
                     : !buffer_is_in_registers(buffer) && !has_whole_bytes(buffer))
        return "needs rows of whole bytes";
    int swizzle = buffer->swizzle_bytes;
    if (swizzle && (buffer->scope != SCOPE_SHARED || !is_power_of_two(swizzle)))
        return "cannot have that swizzle";
    return buffer->scope == SCOPE_GLOBAL ? NULL : tile_fault(buffer);
}

bool signature_check_buffer(const Buffer *buffer, Diags *diags) {
    const char *fault = buffer_fault(buffer);
    return !fault || diag_error(diags, buffer->span, "%s %s", buffer->name, fault);
}
