#include "model/estimate.h"

#include "base/text.h"
#include "model/rates.h"

#include <math.h>

const char *cost_name(Cost cost) {
    static const char *const names[] = {[COST_TENSOR_CORES] = "tensor cores",
                                        [COST_SHARED_MEMORY] = "shared memory",
                                        [COST_INSTRUCTIONS] = "instructions",
                                        [COST_SPECIAL_FUNCTIONS] = "special functions",
                                        [COST_L2] = "L2 traffic",
                                        [COST_DRAM] = "DRAM",
                                        [COST_ATOMICS] = "atomics",
                                        [COST_LATENCY] = "latency",
                                        [COST_LAUNCH] = "the launch"};
    return names[cost];
}

const char *cost_duration(Arena *arena, double seconds) {
    if (seconds < 999.5e-9)
        return arena_printf(arena, "%.3g ns", seconds * 1e9);
    return seconds < 999.5e-6 ? arena_printf(arena, "%.3g us", seconds * 1e6)
                              : arena_printf(arena, "%.4g ms", seconds * 1e3);
}

void work_add(Work *sum, const Work *term, double times) {
    sum->tensor_ops += times * term->tensor_ops;
    sum->wavefronts += times * term->wavefronts;
    sum->instructions += times * term->instructions;
    sum->special_functions += times * term->special_functions;
    sum->loaded_bytes += times * term->loaded_bytes;
    sum->stored_bytes += times * term->stored_bytes;
}

double tensor_op_weight(const Card *card, int bits) {
    return bits == 64 ? card->tensor_tera_ops / card->tensor_tera_ops_float64 : bits / 16.0;
}

double unit_clocks(const Card *card, const Work *work, Cost unit) {
    double tensor_ops_per_clock = card->tensor_tera_ops * 1e3 / card->clock_ghz / card->sms;
    const double clocks[SM_UNIT_COUNT] = {
        [COST_TENSOR_CORES] = work->tensor_ops / tensor_ops_per_clock,
        [COST_SHARED_MEMORY] = work->wavefronts,
        [COST_INSTRUCTIONS] = work->instructions / SM_SCHEDULERS,
        [COST_SPECIAL_FUNCTIONS] = work->special_functions * SPECIAL_CLOCKS,
        [COST_L2] = work->loaded_bytes / SM_LOAD_BYTES + work->stored_bytes / SM_STORE_BYTES};
    return clocks[unit];
}

double busiest_unit_clocks(const Card *card, const Work *work) {
    double most = 0;
    for (Cost unit = 0; unit < SM_UNIT_COUNT; unit++)
        most = fmax(most, unit_clocks(card, work, unit));
    return most;
}

double contended_load_clocks(double bytes) {
    return bytes / CONTENDED_LOAD_BYTES;
}

double overlap(double a, double b, double sharpness) {
    double larger = fmax(a, b);
    return larger > 0
               ? larger * pow(1 + pow(fmax(fmin(a, b), 0) / larger, sharpness), 1 / sharpness)
               : 0;
}

double shared_clocks(double count, double busy_clocks, double alone_clocks) {
    return busy_clocks + overlap((count - 1) * busy_clocks, alone_clocks - busy_clocks, SM_OVERLAP);
}

bool stays_in_l2(const Card *card, double bytes) {
    return bytes <= card->l2_mb * 1e6 * L2_USABLE_SHARE;
}

double trip_clocks(const Card *card, double distinct_bytes) {
    return stays_in_l2(card, distinct_bytes) ? L2_TRIP_CLOCKS : DRAM_TRIP_CLOCKS;
}

static double busiest_sm_tiles(const Card *card, const Grid *grid) {
    return ceil(grid->tiles / card->sms);
}

Work busiest_sm_work(const Card *card, const Grid *grid) {
    Work work = grid->busiest.work;
    work_add(&work, &grid->mean.work, busiest_sm_tiles(card, grid) - 1);
    return work;
}

double waves_of(const Card *card, const Grid *grid) {
    return ceil(busiest_sm_tiles(card, grid) / grid->resident);
}

// Blocks that differ are dealt out so that SMs even out, but one of them ends on a long block.
static double busiest_sm_clocks(const Card *card, const Grid *grid) {
    const Share *mean = &grid->mean;
    double busy = busiest_unit_clocks(card, &mean->work), full_waves = waves_of(card, grid) - 1;
    double last_wave = busiest_sm_tiles(card, grid) - full_waves * grid->resident;
    if (grid->is_persistent && grid->resident > 1 && grid->tiles > 1)
        last_wave += CROWDING_BLOCKS;
    double even = full_waves * shared_clocks(grid->resident, busy, mean->clocks) +
                  shared_clocks(last_wave, busy, mean->clocks);
    return fmax(even + (grid->busiest.clocks - mean->clocks) / 2, grid->busiest.clocks);
}

static void find_limit(Estimate *estimate) {
    for (Cost cost = 0; cost < COST_COUNT; cost++)
        if (estimate->costs[cost] > estimate->costs[estimate->limit])
            estimate->limit = cost;
}

Estimate estimate_of(const Card *card, const Grid *grid) {
    double clock_seconds = 1e-9 / card->clock_ghz;
    Estimate estimate = {0};
    double *costs = estimate.costs;
    Work work = busiest_sm_work(card, grid);
    for (Cost unit = 0; unit < SM_UNIT_COUNT; unit++)
        costs[unit] = unit_clocks(card, &work, unit) * clock_seconds;
    double in_cache =
        contended_load_clocks(grid->mean.work.loaded_bytes * grid->tiles / card->sms) *
        clock_seconds;
    costs[COST_L2] = fmax(costs[COST_L2], in_cache);
    costs[COST_DRAM] = grid->dram_bytes / (card->dram_gb_per_second * 1e9 * DRAM_EFFICIENCY);
    costs[COST_ATOMICS] = grid->atomics_in_a_row * ATOMIC_CLOCKS * clock_seconds;
    costs[COST_LATENCY] =
        (grid->busiest.waiting_clocks + (waves_of(card, grid) - 1) * grid->mean.waiting_clocks) *
        clock_seconds;
    costs[COST_LAUNCH] = LAUNCH_SECONDS;
    find_limit(&estimate);

    double mean_tensor_clocks =
        unit_clocks(card, &grid->mean.work, COST_TENSOR_CORES) * grid->tiles / card->sms;
    double on_sms =
        (busiest_sm_clocks(card, grid) + POWER_SLOWDOWN * mean_tensor_clocks) * clock_seconds;
    double in_memory = overlap(costs[COST_DRAM], costs[COST_ATOMICS], MEMORY_OVERLAP);
    in_memory = fmax(in_memory, in_cache);
    estimate.seconds = LAUNCH_SECONDS + overlap(on_sms, in_memory, MEMORY_OVERLAP);
    return estimate;
}

void estimate_add(Estimate *sum, const Estimate *term) {
    sum->seconds += term->seconds;
    for (Cost cost = 0; cost < COST_COUNT; cost++)
        sum->costs[cost] += term->costs[cost];
    find_limit(sum);
}
