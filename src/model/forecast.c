#include "model/forecast.h"

#include "base/integer.h"
#include "model/dram.h"
#include "model/rates.h"
#include "model/registers.h"
#include "model/walk.h"
#include "target/resources.h"

#include <math.h>

enum { SAMPLED_BLOCKS = 9 };

static bool needs_unknown_values(const Survey *survey) {
    Causes causes = 0;
    for (int axis = 0; axis < GRID_AXES; axis++)
        causes |= causes_of(&survey->sample, survey->unit->kernel->args[axis]);
    FOR_EACH_NESTED (op, survey->unit->kernel)
        for (int dim = 0; op->buffer && !op->buffer->is_pointer && dim < op->buffer->rank; dim++)
            causes |= causes_of(&survey->sample, op->buffer->shape[dim]);
    return causes & CAUSE_DATA;
}

static double distinct_bytes(Survey *survey) {
    bool *is_counted = NEW_ARRAY(survey->unit->scratch, bool, survey->unit->program->buffers.count);
    double bytes = 0;
    FOR_EACH_NESTED (op, survey->unit->kernel)
        if (op->buffer && op->buffer->scope == SCOPE_GLOBAL && !is_counted[op->buffer->id]) {
            is_counted[op->buffer->id] = true;
            bytes += tensor_bytes(survey, op->buffer);
        }
    return bytes;
}

static Share share_of(const Effort *effort) {
    return (Share){effort->work, effort->clocks, effort->waiting_clocks};
}

// Blocks that differ are sampled at even steps along each axis, in a different order on each, so
// that the points do not all lie on the grid's diagonal.
static void sample_blocks(Survey *survey, const double *extents, Grid *grid) {
    static const int strides[GRID_AXES] = {1, 2, 4};
    const Op *kernel = survey->unit->kernel;
    int count = causes_of_work(&survey->sample, kernel) & CAUSE_GRID ? SAMPLED_BLOCKS : 1;
    survey->repeats = grid->tiles / count;
    for (int i = 0; i < count; i++) {
        for (int axis = 0; axis < GRID_AXES; axis++) {
            double place = (i * strides[axis] % count + 0.5) / count;
            sample_set(&survey->sample, kernel->regions[0]->vars[axis],
                       (int64_t)(place * extents[axis]));
        }
        Effort effort = effort_of_block(survey);
        work_add(&grid->mean.work, &effort.work, 1.0 / count);
        grid->mean.clocks += effort.clocks / count;
        grid->mean.waiting_clocks += effort.waiting_clocks / count;
        if (effort.clocks > grid->busiest.clocks)
            grid->busiest = share_of(&effort);
    }
}

static bool has_skewed_loop(Op *kernel) {
    FOR_EACH_NESTED (op, kernel)
        if (op->kind == OP_FOR && op->attr[FOR_SKEW])
            return true;
    return false;
}

static KernelForecast forecast_kernel(Survey *survey, const PlanFacts *plan) {
    Op *kernel = survey->unit->kernel;
    Grid grid = {.tiles = 1, .is_persistent = kernel->attr[KERNEL_DEAL] != DEAL_NONE};
    double extents[GRID_AXES];
    for (int axis = 0; axis < GRID_AXES; axis++)
        grid.tiles *= extents[axis] =
            fmax((double)sample_value(&survey->sample, kernel->args[axis]), 0);
    KernelForecast forecast = {.span = kernel->span, .is_known = true, .tiles = grid.tiles};
    if (grid.tiles == 0)
        return forecast;

    int threads = (int)kernel->attr[KERNEL_THREADS] + plan->producer_threads;
    double limit = (double)(kernel->attr[KERNEL_REGISTERS] ?: launch_registers(threads));
    double live = (double)live_registers(survey->unit);
    survey->spilled_registers = fmax(live + LEAST_SCALAR_REGISTERS - limit, 0);
    survey->trip_clocks = trip_clocks(survey->card, distinct_bytes(survey));
    sample_blocks(survey, extents, &grid);

    double spare = has_skewed_loop(kernel) ? SKEW_SCALAR_REGISTERS : SCALAR_REGISTERS;
    forecast.registers = (int)fmin(fmax(live, survey->most_loading_registers) + spare, limit);
    forecast.spilled_registers = (int)fmin(survey->spilled_registers, MAX_LOCAL_BYTES);
    // Roles that trade registers start with equal shares of all.
    int launched = kernel->attr[KERNEL_REGISTERS] ? launch_registers(threads) : forecast.registers;
    grid.resident = forecast.resident = (int)max_i64(
        occupancy_of(survey->unit->target, threads, plan->shared_bytes, launched).blocks, 1);
    add_dram_traffic(survey, extents, plan->axes, &grid);
    forecast.has_guessed = survey->has_guessed;
    forecast.estimate = estimate_of(survey->card, &grid);
    return forecast;
}

const KernelForecast *forecast_add(Forecast *forecast, const Unit *unit, const PlanFacts *plan) {
    Survey survey = survey_open(unit, forecast->card, forecast->values);
    KernelForecast kernel = {.span = unit->kernel->span};
    if (!needs_unknown_values(&survey))
        kernel = forecast_kernel(&survey, plan);
    VEC_PUSH(forecast->arena, &forecast->kernels, kernel);
    return &forecast->kernels.at[forecast->kernels.count - 1];
}

Estimate forecast_total(const Forecast *forecast) {
    Estimate total = {0};
    VEC_EACH (kernel, &forecast->kernels)
        estimate_add(&total, &kernel->estimate);
    return total;
}
