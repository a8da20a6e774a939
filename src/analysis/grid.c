#include "analysis/grid.h"

#include "analysis/control.h"
#include "ir/affine.h"

enum { MAX_DEPTH = 8 };

static Trend together(Trend a, Trend b) {
    if (a == TREND_FLAT || b == TREND_FLAT)
        return a == TREND_FLAT ? b : a;
    return a == b ? a : TREND_IRREGULAR;
}

static Trend scaled(Trend trend, int64_t scale) {
    if (scale > 0 || trend == TREND_FLAT || trend == TREND_IRREGULAR)
        return trend;
    return trend == TREND_RISES ? TREND_FALLS : TREND_RISES;
}

static Trend trend_of(const Op *value, const Op *variable, int depth) {
    if (value == variable)
        return TREND_RISES;
    if (!depends_on(value, variable))
        return TREND_FLAT;
    if (depth == MAX_DEPTH || dtype_is_float(value->type))
        return TREND_IRREGULAR;
    Trend trend = TREND_FLAT;
    Affine sum = affine_of(value);
    if (sum.count != 1 || sum.terms[0].atom != value) {
        for (const Term *term = sum.terms; term < sum.terms + sum.count; term++)
            trend = together(trend, scaled(trend_of(term->atom, variable, depth + 1), term->scale));
        return trend;
    }
    bool divides = (value->kind == OP_DIV || value->kind == OP_FLOORDIV) &&
                   value->args[1]->facts.min > 0 && !depends_on(value->args[1], variable);
    if (!divides && value->kind != OP_MIN && value->kind != OP_MAX && value->kind != OP_CAST)
        return TREND_IRREGULAR;
    for (int i = 0; i < value->arg_count; i++)
        trend = together(trend, trend_of(value->args[i], variable, depth + 1));
    return trend;
}

WorkTrend work_trend(Op *kernel) {
    WorkTrend work = {TREND_FLAT, 0};
    for (int axis = 0; axis < kernel->arg_count; axis++) {
        Trend trend = TREND_FLAT;
        FOR_EACH_NESTED (op, kernel)
            if (op->kind == OP_FOR)
                trend = together(trend, trend_of(op->args[0], kernel->regions[0]->vars[axis], 0));
        if (trend != TREND_FLAT)
            work = (WorkTrend){work.trend == TREND_FLAT ? trend : TREND_IRREGULAR, axis};
    }
    return work;
}

bool shares_loads_along(Op *kernel, int axis) {
    FOR_EACH_NESTED (op, kernel)
        if (op->kind == OP_COPY && ir_enclosing(op, OP_FOR) && kernel->args[axis]->facts.max > 1 &&
            !depends_on(op->args[0], kernel->regions[0]->vars[axis]))
            return true;
    return false;
}

// Whether the load or copy reads rows of a tensor at a place that the axis moves along them.
static bool reads_along(const Op *op, const Op *axis) {
    const Op *place = op->kind == OP_COPY ? op->args[0] : op;
    if ((op->kind != OP_LOAD && op->kind != OP_COPY) || place->buffer->scope != SCOPE_GLOBAL ||
        place->buffer->rank == 0)
        return false;
    int last = place->buffer->rank - 1;
    return depends_on(op->kind == OP_COPY ? tile_start(place, last) : op->args[last], axis);
}

bool stores_follow(Op *kernel, int axis) {
    bool has_any = false;
    FOR_EACH_NESTED (op, kernel) {
        if (reads_along(op, kernel->regions[0]->vars[axis]))
            return false;
        if (op->kind != OP_STORE || op->buffer->scope != SCOPE_GLOBAL || op->buffer->rank == 0)
            continue;
        int last = op->buffer->rank - 1;
        for (int each = 0; each < kernel->arg_count; each++)
            if (op->buffer->strides[last] ||
                depends_on(op->args[last], kernel->regions[0]->vars[each]) != (each == axis))
                return false;
        has_any = true;
    }
    return has_any;
}
