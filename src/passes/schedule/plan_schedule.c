// Plans the kernel's schedule (plan.h), and writes the plan into the IR for the passes that follow.
//
//     kernel ... {panel=8 deal=in_order} {
//         alloc @a {stages=4 filler=producer}
//         ...
//         store @C[%i, %j], %x {by_tma slabs=2}
#include "model/forecast.h"
#include "passes/list.h"
#include "passes/schedule/deals.h"
#include "passes/schedule/plan.h"

Choices choices_allowed(const Unit *unit) {
    bool has_room = !is_frugal(unit);
    return (Choices){.slabs = has_room && !pass_is_skipped(unit, stage_outputs),
                     .strips = !pass_is_skipped(unit, order_blocks),
                     .persistence = !pass_is_skipped(unit, persist_blocks),
                     .producer = has_room && !pass_is_skipped(unit, specialise_warps),
                     .computed_rings = has_room && !pass_is_skipped(unit, rotate_operands),
                     .skew = has_room && !pass_is_skipped(unit, skew_gemms),
                     .loading_ahead = has_room && !pass_is_skipped(unit, pipeline_copies)};
}

static void write_plan(Op *kernel, const Plan *plan) {
    kernel->attr[KERNEL_PANEL] = plan->strip_rows;
    kernel->attr[KERNEL_DEAL] = plan->deal;
    kernel->attr[KERNEL_AXES] = plan->axes;
    kernel->attr[KERNEL_PAIRS] = plan->pairs;
    kernel->attr[KERNEL_REGISTERS] = plan->roles.consumer_registers;
    VEC_EACH (supply, &plan->supplies) {
        supply->alloc->attr[ALLOC_FILLER] = supply->filler;
        supply->alloc->attr[ALLOC_STAGES] = supply->filler ? supply->stages : 0;
        if (supply->is_multicast)
            supply->fills.at[0]->attr[COPY_MULTICAST] = true;
    }
    VEC_EACH (output, &plan->outputs) {
        Op *store = output->store;
        store->attr[store->kind == OP_STORE ? STORE_SLABS : ATOMIC_SLABS] = output->slabs;
        if (store->kind == OP_STORE)
            store->attr[STORE_BY_TMA] = output->slabs && output->by_tma;
    }
    VEC_EACH (skewed, &plan->skewed)
        skewed->loop->attr[FOR_SKEW] = skewed->skew;
}

static void model_time(const Unit *unit, const Plan *plan) {
    PlanFacts facts = {.producer_threads = plan->roles.producer_threads,
                       .shared_bytes = plan->shared_bytes};
    for (int place = 0; place < GRID_AXES; place++)
        facts.axes[place] = axis_in_order(plan->axes, place);
    const KernelForecast *kernel = forecast_add(unit->forecast, unit, &facts);
    if (unit->plans)
        forecast_print(unit->plans, unit->forecast->card, kernel);
}

bool plan_schedule(Unit *unit) {
    Plan plan = plan_kernel(unit, choices_allowed(unit));
    VEC_EACH (declined, &plan.declined)
        diag_remark(unit->diags, declined->span, "%s: %s", declined->what, declined->why);
    if (unit->plans)
        plan_print(unit->plans, unit, &plan);
    write_plan(unit->kernel, &plan);
    if (unit->forecast)
        model_time(unit, &plan);
    return true;
}
