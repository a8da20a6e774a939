// Arithmetic on run-time scalars: which dtype each operation has, and which ops carry it out.
#include "eval/kernel/kernel.h"
#include "ir/scalar.h"

#include <math.h>

enum { LARGEST_MULTIPLIED_POWER = 64 };

static DType integer_type(Eval *ev, Wide value) {
    if (value >= INT32_MIN && value <= INT32_MAX)
        return DT_I32;
    if (value < INT64_MIN || value > UINT64_MAX)
        fail(ev, "%s does not fit in 64 bits", value_repr(ev, int_value(value)));
    return value > INT64_MAX ? DT_U64 : DT_I64;
}

DType type_of(Eval *ev, Value v) {
    if (is_address(v))
        return DT_I64;
    switch (v.kind) {
    case V_BOOL: return DT_BOOL;
    case V_INT: return integer_type(ev, v.i);
    case V_FLOAT: return DT_F32;
    case V_SCALAR: return v.op->type;
    case V_VARIABLE: return v.region->buffer->dtype;
    case V_BUFFER:
        fail(ev,
             "'%s' is a whole buffer, but one value is needed; add a subscript, or move all of it "
             "with T.copy",
             v.buffer->name);
        return DT_I32;
    default: fail_kind(ev, "this value", "a number", v); return DT_I32;
    }
}

static bool is_narrow_integer(DType type) {
    return dtype_is_integer(type) && dtype_bytes(type) < 4;
}

// A static number is rounded once, straight to `type`.
Op *to_type(Eval *ev, Value v, DType type) {
    DType own = type_of(ev, v);
    if (ev->failed)
        return NULL;
    if (is_address(v))
        return emit_cast(
            ev, type,
            element_address(ev, v.kind == V_POINTER ? region_whole(ev, v.buffer) : v.region));
    if (v.is_unwrapped && (dtype_is_float(type) || dtype_bits(type) > dtype_bits(own)))
        return emit_cast(ev, type, v.op->args[0]);
    if (is_runtime_scalar(v))
        return emit_cast(ev, type, v.kind == V_SCALAR ? v.op : element_load(ev, v.region));
    Scalar value = v.kind == V_FLOAT ? scalar_cast(type, DT_F64, (Scalar){.f = v.f})
                                     : scalar_cast(type, own, (Scalar){.i = (int64_t)v.i});
    return ir_constant(ev->b.program, type, value);
}

// To nearest, with ties away from zero, as `cvt.rna.tf32.f32` does.
static Op *round_to_tfloat32(Eval *ev, Op *x) {
    enum { DROPPED_BITS = 13 };
    // No narrower float has more bits of fraction than tfloat32's ten.
    if (x->kind == OP_CAST && dtype_is_float(x->args[0]->type) &&
        dtype_bits(x->args[0]->type) <= 16)
        return x;
    Op *bits = emit_bitcast_as(ev, DT_U32, x);
    bits = emit_binary(ev, OP_ADD, bits, emit_int(ev, DT_U32, 1 << (DROPPED_BITS - 1)));
    bits = emit_binary(ev, OP_AND, bits, emit_int(ev, DT_U32, -(1 << DROPPED_BITS)));
    Op *rounded = emit_bitcast_as(ev, DT_F32, bits);
    return emit_select(ev, emit_binary(ev, OP_EQ, x, x), rounded, x); // A NaN stays one.
}

Value cast_value(Eval *ev, Value v, Value dtype) {
    Op *x = to_type(ev, v, to_dtype(ev, dtype));
    // A sum or product of sizes is exact, so a cast to its own dtype is what makes it wrap.
    bool may_be_longer = x && v.kind == V_SCALAR && x == v.op && x->type == DT_I32 &&
                         scalar_knows(x->kind) && x->kind != OP_CAST && x->facts.min == INT32_MIN;
    if (may_be_longer)
        x = emit(ev, &(Op){.kind = OP_CAST, .type = DT_I32, ARGS(x)});
    return scalar_value(x && names_tfloat32(dtype) ? round_to_tfloat32(ev, x) : x);
}

Op *to_element(Eval *ev, Value v, const Buffer *buffer) {
    Op *x = to_type(ev, v, buffer->dtype);
    bool is_tfloat32 = x && x->kind == OP_LOAD && buffer_info(ev, x->buffer)->is_tfloat32;
    return x && buffer_info(ev, buffer)->is_tfloat32 && !is_tfloat32 ? round_to_tfloat32(ev, x) : x;
}

Op *to_op(Eval *ev, Value v) {
    return to_type(ev, v, type_of(ev, v));
}

Op *to_condition(Eval *ev, Value v) {
    if (!is_runtime_scalar(v))
        return emit_int(ev, DT_BOOL, is_true(ev, v));
    return to_type(ev, v, DT_BOOL);
}

Op *to_index(Eval *ev, Value v, const char *what) {
    if (!is_scalar(v))
        fail_kind(ev, what, "an integer", v);
    DType type = type_of(ev, v);
    if (v.kind == V_FLOAT)
        fail(ev,
             "%s must be an integer, but is the float %s; '//' divides integers, and T.ceildiv "
             "rounds up",
             what, value_repr(ev, v));
    else if (dtype_is_float(type))
        fail(ev, "%s must be an integer, but is %s; convert it with T.cast", what,
             dtype_name(type));
    return to_type(ev, v, dtype_bytes(type) == 8 || type == DT_U32 ? DT_I64 : DT_I32);
}

Value op_value(Op *op) {
    return untyped(scalar_value(op));
}

DType promote(DType a, DType b) {
    // A scale is no dtype for a result: it has no sign and no zero.
    if (a != b && (a == DT_E8M0 || b == DT_E8M0)) {
        DType other = a == DT_E8M0 ? b : a;
        return dtype_is_float(other) && dtype_bits(other) > 8 ? other : DT_F32;
    }
    if (dtype_is_float(a) != dtype_is_float(b))
        return dtype_is_float(a) ? a : b;
    if (a == b || b == DT_BOOL)
        return a;
    if (a == DT_BOOL)
        return b;
    if (dtype_bits(a) != dtype_bits(b))
        return dtype_bits(a) > dtype_bits(b) ? a : b;
    if (dtype_is_float(a))
        return DT_F32;
    return dtype_is_signed(a) ? b : a;
}

static bool is_math(OpKind kind) {
    return op_info(kind)->class == CLASS_MATH;
}

static bool is_bitwise(OpKind kind) {
    return kind == OP_AND || kind == OP_OR || kind == OP_XOR;
}

static DType result_type(OpKind kind, DType type) {
    if (is_math(kind) && !dtype_is_float(type))
        return DT_F32;
    bool has_bool_form = is_bitwise(kind) || kind == OP_EQ || kind == OP_NE;
    return type == DT_BOOL && !has_bool_form ? DT_I32 : type;
}

static DType working_type(OpKind kind, DType type) {
    if (!dtype_has_arithmetic(type))
        return dtype_is_float(type) ? DT_F32 : DT_I32;
    bool is_narrow = dtype_is_float(type) && dtype_bytes(type) < 4;
    return is_narrow && (is_math(kind) || kind == OP_DIV) ? DT_F32 : type;
}

// Whether an op on integers of 8 or 16 bits can give, or pass on, a value that needs more.
static bool outgrows_operands(OpKind kind, const Value *operands, int count) {
    if (is_bitwise(kind))
        return operands[0].is_unwrapped || operands[count - 1].is_unwrapped;
    if (kind == OP_SHR) // `(x << 4) >> 4` is a way to extend a sign, and so wraps.
        return operands[0].is_unwrapped && operands[0].op->args[0]->kind != OP_SHL;
    return kind == OP_ADD || kind == OP_SUB || kind == OP_MUL || kind == OP_NEG || kind == OP_SHL;
}

static double largest_magnitude(const Op *op) {
    return fmax(-(double)op->facts.min, (double)op->facts.max);
}

// As in C, the work is done in a wider type. The result wraps, unless it is widened straight away.
static Value compute_unwrapped(Eval *ev, OpKind kind, DType type, const Value *operands,
                               int count) {
    Op *args[2];
    for (int i = 0; i < count; i++)
        args[i] =
            operands[i].is_unwrapped ? operands[i].op->args[0] : to_type(ev, operands[i], type);
    if (ev->failed)
        return NOTHING;
    double x = largest_magnitude(args[0]), y = largest_magnitude(args[count - 1]);
    DType working = (kind == OP_MUL ? x * y : x + y) > INT32_MAX ? DT_I64 : DT_I32;
    for (int i = 0; i < count; i++)
        args[i] = emit_cast(ev, working, args[i]);
    Op *exact = emit(ev, &(Op){.kind = kind, .type = working, .args = args, .arg_count = count});
    Value result = scalar_value(emit_cast(ev, type, exact));
    result.is_unwrapped = !ev->failed && result.op->kind == OP_CAST;
    return result;
}

static Value compute(Eval *ev, Op shape, DType type, const Value *operands, int count) {
    Op *args[2];
    type = result_type(shape.kind, type);
    if (is_narrow_integer(type) && outgrows_operands(shape.kind, operands, count))
        return compute_unwrapped(ev, shape.kind, type, operands, count);
    DType working = working_type(shape.kind, type);
    for (int i = 0; i < count; i++)
        args[i] = emit_cast(ev, working, to_type(ev, operands[i], type));
    bool compares = op_kind_compares(shape.kind);
    shape.type = compares ? DT_BOOL : working;
    shape.args = args;
    shape.arg_count = count;
    return scalar_value(emit_cast(ev, compares ? DT_BOOL : type, emit(ev, &shape)));
}

Value arithmetic(Eval *ev, OpKind kind, const Value *operands, int count, bool is_exact) {
    Op shape = {.kind = kind};
    shape.attr[ARITHMETIC_EXACT] = is_exact;
    DType type = promote(type_of(ev, operands[0]), type_of(ev, operands[count - 1]));
    return compute(ev, shape, type, operands, count);
}

static Value binary(Eval *ev, OpKind kind, Value x, Value y) {
    return arithmetic(ev, kind, (Value[]){x, y}, 2, false);
}

Value runtime_unary(Eval *ev, TokenKind op, Value x) {
    DType type = type_of(ev, x);
    if (op == TOKEN_NOT || (op == TOKEN_TILDE && type == DT_BOOL))
        return binary(ev, OP_XOR, scalar_value(to_condition(ev, x)), bool_value(true));
    if (op == TOKEN_TILDE && dtype_is_float(type))
        return fail(ev, "'~' needs an integer, not %s", dtype_name(type));
    if (op == TOKEN_TILDE)
        return binary(ev, OP_XOR, x, scalar_value(emit_int(ev, type, -1)));
    return op == TOKEN_MINUS ? arithmetic(ev, OP_NEG, &x, 1, false) : scalar_value(to_op(ev, x));
}

static Value power(Eval *ev, Value base, Value exponent) {
    bool multiplies =
        is_integer(exponent) && exponent.i >= 0 &&
        (exponent.i <= LARGEST_MULTIPLIED_POWER || !dtype_is_float(type_of(ev, base)));
    if (!multiplies)
        return binary(ev, OP_POW, base, exponent);
    Value result = NOTHING;
    for (Wide rest = exponent.i; rest; rest >>= 1) {
        if (rest & 1)
            result = result.kind == V_NOTHING ? base : binary(ev, OP_MUL, result, base);
        if (rest > 1)
            base = binary(ev, OP_MUL, base, base);
    }
    return exponent.i > 1
               ? result
               : scalar_value(to_type(ev, exponent.i ? base : int_value(1), type_of(ev, base)));
}

static bool holds(DType type, Wide value) {
    return value >= dtype_min(type) &&
           value <= (type == DT_U64 ? UINT64_MAX : (Wide)dtype_max(type));
}

// A mask takes the other side's dtype if it can, so that `byte & 15` is still a byte.
static DType masked_type(Eval *ev, OpKind kind, DType own, Value mask) {
    static const DType types[] = {DT_U8, DT_I8, DT_U16, DT_I16, DT_U32, DT_I32, DT_U64, DT_I64};
    for (int i = 0; i < COUNT_OF(types) && !holds(own, mask.i); i++) {
        DType type = types[i];
        if (dtype_bytes(type) < dtype_bytes(own) || !holds(type, mask.i))
            continue;
        // From 32 bits up, a mask of the same width makes the result unsigned, as in C.
        bool keeps_width = dtype_bits(type) == dtype_bits(own);
        if (keeps_width && (kind == OP_AND || dtype_bytes(own) >= 4))
            return promote(own, type);
        if (!keeps_width && (kind == OP_AND || dtype_is_signed(type) || !dtype_is_signed(own)))
            return type;
    }
    return holds(own, mask.i) ? own : promote(own, type_of(ev, mask));
}

static Value bitwise(Eval *ev, OpKind kind, Value x, Value y) {
    DType x_type = type_of(ev, x), y_type = type_of(ev, y), type = promote(x_type, y_type);
    if (x.kind == V_INT && y_type != DT_BOOL)
        type = masked_type(ev, kind, y_type, x);
    if (y.kind == V_INT && x_type != DT_BOOL)
        type = masked_type(ev, kind, x_type, y);
    return compute(ev, (Op){.kind = kind}, type, (Value[]){x, y}, 2);
}

// A static count leaves the dtype alone, unless it would shift every bit out of a narrow one.
static Value shift(Eval *ev, OpKind kind, Value x, Value y) {
    DType type = result_type(kind, y.kind == V_INT ? type_of(ev, x)
                                                   : promote(type_of(ev, x), type_of(ev, y)));
    Value count = untyped(y);
    bool passes_width = is_integer(count) && count.i >= dtype_bits(type);
    if (passes_width && is_narrow_integer(type) && (kind == OP_SHL || x.is_unwrapped))
        type = DT_I32;
    if (is_integer(count) && (count.i < 0 || count.i >= dtype_bits(type)))
        return fail(ev, "%s cannot be shifted by %s bits", dtype_name(type), value_repr(ev, count));
    return compute(ev, (Op){.kind = kind}, type, (Value[]){x, y}, 2);
}

static bool is_static_int(Value v, int number) {
    return v.kind == V_INT && v.i == number;
}

// Index arithmetic is full of `+ 0` and `* 1`.
static Value unless_neutral(Eval *ev, OpKind kind, Value x, Value y, int neutral) {
    DType type = promote(type_of(ev, x), type_of(ev, y));
    bool commutes = kind == OP_ADD || kind == OP_MUL;
    if (dtype_is_integer(type) && is_static_int(y, neutral))
        return scalar_value(to_type(ev, x, type));
    if (dtype_is_integer(type) && commutes && is_static_int(x, neutral))
        return scalar_value(to_type(ev, y, type));
    return binary(ev, kind, x, y);
}

Value runtime_binary(Eval *ev, TokenKind op, Value x, Value y) {
    DType type = promote(type_of(ev, x), type_of(ev, y));
    Value divisor = untyped(y);
    switch (op) {
    case TOKEN_PLUS: return unless_neutral(ev, OP_ADD, x, y, 0);
    case TOKEN_MINUS: return unless_neutral(ev, OP_SUB, x, y, 0);
    case TOKEN_STAR: return unless_neutral(ev, OP_MUL, x, y, 1);
    case TOKEN_POWER: return power(ev, x, y);
    case TOKEN_SLASH:
        if (!dtype_is_float(type) && (is_number(x) || awaits_constants(ev, x)) &&
            (is_number(y) || awaits_constants(ev, y)))
            return fail_not_static(ev, is_number(x) ? y.op : x.op,
                                   "the operands of '/' on integers");
        if (!dtype_is_float(type))
            return fail(ev, "'/' on run-time integers is ambiguous; use '//', or cast to a float");
        return binary(ev, OP_DIV, x, y);
    default: break;
    }
    if (dtype_is_float(type))
        return fail(ev, "at run time '%s' needs integers, not %s", token_text(op),
                    dtype_name(type));
    if ((op == TOKEN_FLOOR_SLASH || op == TOKEN_PERCENT) && is_integer(divisor) && !divisor.i)
        return fail(ev, "division by zero");
    switch (op) {
    case TOKEN_FLOOR_SLASH: return unless_neutral(ev, OP_FLOORDIV, x, y, 1);
    case TOKEN_PERCENT: return binary(ev, OP_FLOORMOD, x, y);
    case TOKEN_AMPERSAND: return bitwise(ev, OP_AND, x, y);
    case TOKEN_BAR: return bitwise(ev, OP_OR, x, y);
    case TOKEN_CARET: return bitwise(ev, OP_XOR, x, y);
    default: return shift(ev, op == TOKEN_SHL ? OP_SHL : OP_SHR, x, y);
    }
}

Value runtime_comparison(Eval *ev, TokenKind op, Value x, Value y) {
    switch (op) {
    case TOKEN_EQ: return binary(ev, OP_EQ, x, y);
    case TOKEN_NE: return binary(ev, OP_NE, x, y);
    case TOKEN_LT: return binary(ev, OP_LT, x, y);
    case TOKEN_LE: return binary(ev, OP_LE, x, y);
    case TOKEN_GT: return binary(ev, OP_LT, y, x);
    default: return binary(ev, OP_LE, y, x);
    }
}

Value extreme(Eval *ev, OpKind kind, Value x, Value y) {
    if (is_integer(x) && is_integer(y))
        return (x.i < y.i) == (kind == OP_MIN) ? x : y;
    if (is_number(x) && is_number(y))
        return float_value(
            (kind == OP_MIN ? fmin : fmax)(number_as_double(x), number_as_double(y)));
    if (type_of(ev, x) == DT_BOOL && type_of(ev, y) == DT_BOOL)
        return binary(ev, kind == OP_MIN ? OP_AND : OP_OR, x, y);
    return binary(ev, kind, x, y);
}

Value absolute(Eval *ev, Value x) {
    if (is_number(x))
        return x.kind == V_FLOAT ? float_value(fabs(x.f)) : int_value(x.i < 0 ? -x.i : x.i);
    DType type = type_of(ev, x);
    if (!dtype_is_float(type) && !dtype_is_signed(type))
        return scalar_value(to_op(ev, x));
    return arithmetic(ev, OP_ABS, &x, 1, false);
}

Value combine_values(Eval *ev, Combine combine, Value x, Value y) {
    if (combine == COMBINE_SUM)
        return plus(ev, x, y);
    if (!combine_is_bitwise(combine))
        return extreme(ev, combine_op_kind(combine), x, y);
    if (dtype_is_float(promote(type_of(ev, x), type_of(ev, y))))
        return fail(ev, "it needs integers");
    return bitwise(ev, combine_op_kind(combine), x, y);
}

// The textbook (x + y - 1) // y is the cheapest, but only right where the sum cannot wrap.
Value ceiling_quotient(Eval *ev, Value x, Value y) {
    if (is_number(x) && is_number(y))
        return apply_unary(ev, TOKEN_MINUS, quotient(ev, apply_unary(ev, TOKEN_MINUS, x), y));
    DType type = result_type(OP_ADD, promote(type_of(ev, x), type_of(ev, y)));
    Op *dividend = to_type(ev, x, type);
    if (!dividend)
        return NOTHING;
    x = scalar_value(dividend);
    Value one = scalar_value(emit_int(ev, dtype_is_float(type) ? DT_I32 : type, 1));
    if (is_integer(y) && y.i > 0 && dtype_is_integer(type) && type != DT_U64) {
        if (dividend->facts.max + (y.i - 1) <= dtype_max(type))
            return quotient(ev, plus(ev, x, int_value(y.i - 1)), y);
        if (dividend->facts.min > dtype_min(type))
            return plus(ev, quotient(ev, minus(ev, x, one), y), one);
    }
    Value whole = quotient(ev, x, y);
    return plus(ev, whole, scalar_value(to_condition(ev, modulo(ev, x, y))));
}

void coordinates_of(Eval *ev, Value index, const Value *shape, int rank, Value *coordinates) {
    for (int dim = rank - 1; dim > 0; dim--) {
        coordinates[dim] = modulo(ev, index, shape[dim]);
        index = quotient(ev, index, shape[dim]);
    }
    coordinates[0] = index;
}
