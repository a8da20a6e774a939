// Correctly rounded float32 division has a branch to a slow path in it, so a thread's divisions run
// one after the other. When many lanes divide by few values, as a softmax does, one test covers
// them all and each quotient takes a few multiplications:
//
//     r = 1 / d, correctly rounded;  q = a r;  q += (a - q d) r
//
// With the last step in two FMAs, that is the correctly rounded quotient, provided that nothing on
// the way overflows or is subnormal (Brisebarre, Muller and Raina, "Accelerating correctly rounded
// floating-point division when the divisor is known in advance", 2004).
#include "passes/lower/lower.h"

enum { MIN_LANES_PER_DIVISOR = 4 };
static const double SAFE_MAGNITUDE = 0x1p60;

static Op *single(Builder *b, double value) {
    return ir_constant(b->program, DT_F32, (Scalar){.f = value});
}

static Op *unary(Builder *b, OpKind kind, Op *x) {
    return fold(b, &(Op){.kind = kind, .type = x->type, ARGS(x)});
}

static Op *multiply_add(Builder *b, Op *x, Op *y, Op *z) {
    return build(b, &(Op){.kind = OP_FMA, .type = DT_F32, ARGS(x, y, z)});
}

static Op *refined_quotient(Builder *b, Op *dividend, Op *divisor) {
    Op *inverse = fold_binary(b, OP_DIV, single(b, 1), divisor),
       *negated = unary(b, OP_NEG, divisor);
    Op *quotient = fold_binary(b, OP_MUL, dividend, inverse);
    return multiply_add(b, multiply_add(b, quotient, negated, dividend), inverse, quotient);
}

static int count_divisors(const Lowering *l, const Op *op, const Lanes *lanes) {
    int count = 0;
    for (int lane = lanes->first; lane < lanes->end; lane++) {
        int earlier = lanes->first;
        while (lowered(l, op->args[1], earlier) != lowered(l, op->args[1], lane))
            earlier++;
        count += earlier == lane;
    }
    return count;
}

// Whether an earlier lane has the same value, and is active whenever this one is.
static bool is_repeated(const Lowering *l, Op *value, const Lanes *lanes, int lane) {
    for (int earlier = lanes->first; earlier < lane; earlier++)
        if (lowered(l, value, earlier) == lowered(l, value, lane) &&
            (lanes->active[earlier] == lanes->active[lane] || op_is_int(lanes->active[earlier], 1)))
            return true;
    return false;
}

// A NaN passes, and comes out as one on either path. An inactive lane's operands may be undefined,
// so they count as ones.
static Op *all_are_safe(Lowering *l, const Op *op, const Lanes *lanes) {
    Builder *b = &l->b;
    Op *one = single(b, 1), *least = one, *most = one;
    for (int side = 0; side < 2; side++) {
        for (int lane = lanes->first; lane < lanes->end; lane++) {
            if (is_repeated(l, op->args[side], lanes, lane))
                continue;
            Op *operand =
                fold_select(b, lanes->active[lane], lowered(l, op->args[side], lane), one);
            least = fold_binary(b, OP_MIN, least, unary(b, OP_ABS, operand));
            most = fold_binary(b, OP_MAX, most, unary(b, OP_ABS, operand));
        }
    }
    return fold_binary(b, OP_AND, fold_binary(b, OP_LT, single(b, 1 / SAFE_MAGNITUDE), least),
                       fold_binary(b, OP_LT, most, single(b, SAFE_MAGNITUDE)));
}

bool lower_quotients(Lowering *l, const Op *op, const Lanes *lanes) {
    if (op->type != DT_F32 || l->b.program->fast_math || op->attr[FUNCTION_APPROXIMATE] ||
        count_divisors(l, op, lanes) * MIN_LANES_PER_DIVISOR > lanes->end - lanes->first)
        return false;
    Builder outside = l->b;
    Buffer *quotients =
        build_alloc(&l->b, "quotients", SCOPE_LOCAL, DT_F32, 1, (int64_t[]){lanes->end});
    const Op *branch = build(&l->b, &(Op){.kind = OP_IF, ARGS(all_are_safe(l, op, lanes))});
    for (int arm = 0; arm < 3; arm++) {
        l->b = arm < 2 ? builder_within(&outside, branch, arm) : outside;
        for (int lane = lanes->first; lane < lanes->end; lane++) {
            Place place = {quotients, build_i32(&l->b, 4L * lane), build_bool(&l->b, true)};
            Op *dividend = lowered(l, op->args[0], lane), *divisor = lowered(l, op->args[1], lane);
            if (arm == 2)
                bind_lowered(l, op, lane, build_read(l, place, DT_F32, 1));
            else
                build_write(l, place,
                            arm ? fold_binary(&l->b, OP_DIV, dividend, divisor)
                                : refined_quotient(&l->b, dividend, divisor));
        }
    }
    return true;
}
