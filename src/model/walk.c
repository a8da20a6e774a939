#include "model/walk.h"

#include "base/integer.h"
#include "model/rates.h"
#include "target/matrix_unit.h"
#include "target/thresholds.h"

#include <math.h>

// Past so many statements, a loop whose iterations differ is sampled only once.
enum { MAX_VISITS = 200000 };
enum { GUESSED_ITERATIONS = 16, MOST_UNROLLED_ITERATIONS = 8 };

static Effort effort_of_statements(Survey *survey, const Block *block);

static void effort_add(Effort *sum, const Effort *term, double times) {
    work_add(&sum->work, &term->work, times);
    sum->clocks += times * term->clocks;
    sum->warp_clocks += times * term->warp_clocks;
    sum->waiting_clocks += times * term->waiting_clocks;
    sum->ahead_bytes += times * term->ahead_bytes;
    sum->behind_bytes += times * term->behind_bytes;
    sum->loads.registers += times * term->loads.registers;
    sum->loads.trips += times * term->loads.trips;
    if (term->ahead_stages && (!sum->ahead_stages || term->ahead_stages < sum->ahead_stages))
        sum->ahead_stages = term->ahead_stages;
    sum->meets |= term->meets;
    sum->works_under_gemms |= term->works_under_gemms;
}

static void add_wait(Effort *effort, double clocks) {
    effort->clocks += clocks;
    effort->warp_clocks += clocks;
    effort->waiting_clocks += clocks;
}

// The work that the threads themselves carry out or wait for.
static Work own_work(const Effort *effort) {
    Work work = effort->work;
    work.loaded_bytes -= effort->ahead_bytes;
    work.stored_bytes -= effort->behind_bytes;
    return work;
}

static double warps_per_scheduler(int threads) {
    return (double)ceil_div(threads, (int64_t)WARP_THREADS * SM_SCHEDULERS);
}

// For how long the block's warps hold the busiest unit. Fewer than four use only some schedulers.
static double busy_clocks(const Survey *survey, const Effort *effort, int threads) {
    Work work = own_work(effort);
    double unevenness =
        warps_per_scheduler(threads) * SM_SCHEDULERS / (double)ceil_div(threads, WARP_THREADS);
    work.tensor_ops *= unevenness;
    work.instructions *= unevenness;
    work.special_functions *= unevenness;
    return busiest_unit_clocks(survey->card, &work);
}

// Sets the clocks of ops that run as one stretch of code.
static Effort settle(const Survey *survey, Effort effort, int threads) {
    double sharers = warps_per_scheduler(threads);
    double busy = busy_clocks(survey, &effort, threads) / sharers;
    double issuing =
        effort.work.instructions / (double)ceil_div(threads, WARP_THREADS) * WARP_ISSUE_CLOCKS;
    effort.waiting_clocks += effort.meets ? BARRIER_CLOCKS : 0;
    effort.warp_clocks = fmax(busy, issuing) + effort.waiting_clocks;
    effort.clocks = shared_clocks(sharers, busy, effort.warp_clocks);
    return effort;
}

// Loops.

// A loop whose count comes from memory is taken to run until a subscript leaves its tensor.
static double guess_count(Survey *survey, Op *loop) {
    enum { STRIDE = 1 << 10 };
    survey->has_guessed = true;
    if (loop->kind == OP_LOOP)
        return GUESSED_ITERATIONS;
    Sample *sample = &survey->sample;
    const Op *variable = loop->regions[0]->vars[0];
    double count = INFINITY;
    sample_zero_data(sample, true);
    FOR_EACH_NESTED (op, loop) {
        bool has_subscripts = op->kind == OP_TILE || op_info(op->kind)->class == CLASS_ELEMENT;
        for (int dim = 0;
             has_subscripts && op->buffer->role != ROLE_MEMORY && dim < op->buffer->rank; dim++) {
            sample_set(sample, variable, 0);
            double start = (double)sample_value(sample, op->args[dim]);
            sample_set(sample, variable, STRIDE);
            double step = fabs((double)sample_value(sample, op->args[dim]) - start) / STRIDE;
            if (step * STRIDE > GUESSED_ITERATIONS && op->buffer->scope == SCOPE_GLOBAL)
                count =
                    fmin(count, ceil((double)sample_value(sample, op->buffer->shape[dim]) / step));
        }
    }
    sample_zero_data(sample, false);
    return fmin(isinf(count) ? GUESSED_ITERATIONS : count, (double)loop->args[0]->facts.max);
}

static double count_of(Survey *survey, Op *loop) {
    if (loop->kind == OP_LOOP || causes_of(&survey->sample, loop->args[0]) & CAUSE_DATA)
        return guess_count(survey, loop);
    return (double)sample_value(&survey->sample, loop->args[0]);
}

// Masks tend to be in a loop's first or last iteration, so each of those is looked at by itself.
static Effort mean_iteration(Survey *survey, const Op *loop, double count) {
    const Block *body = loop->regions[0];
    const Op *variable = loop->kind == OP_FOR ? body->vars[0] : NULL;
    bool differs = variable && survey->visits < MAX_VISITS &&
                   causes_of_work(&survey->sample, loop) & causes_of(&survey->sample, variable);
    double ends = differs ? fmin(count, 2) : 0, repeats = survey->repeats;
    const struct {
        double at, weight;
    } points[] = {{0, ends > 0}, {count - 1, ends > 1}, {floor(count / 2), count - ends}};
    Effort mean = {0};
    for (int i = 0; i < COUNT_OF(points); i++) {
        if (points[i].weight == 0)
            continue;
        if (variable)
            sample_set(&survey->sample, variable, (int64_t)fmin(points[i].at, INT32_MAX));
        survey->repeats = repeats * points[i].weight;
        Effort iteration = effort_of_statements(survey, body);
        effort_add(&mean, &iteration, points[i].weight / count);
    }
    survey->repeats = repeats;
    return mean;
}

// A loop that loads little has the next iterations' loads in flight early: see unroll-loops and
// prefetch-loads. All others wait in each iteration.
static void wait_for_loads(Survey *survey, Effort *iteration, double count) {
    Loads loads = iteration->loads;
    double clocks = loads.trips * survey->trip_clocks, at_once = 1;
    bool is_little = loads.registers > 0 && loads.registers <= MAX_LOADING_REGISTERS;
    if (is_little && (iteration->meets || iteration->work.tensor_ops > 0))
        clocks = fmax(clocks - iteration->clocks, 0);
    else if (is_little)
        at_once = fmin(floor(MAX_LOADING_REGISTERS / loads.registers),
                       fmin(count, MOST_UNROLLED_ITERATIONS));

    if (is_little)
        survey->most_loading_registers =
            fmax(survey->most_loading_registers, loads.registers * at_once);
    add_wait(iteration, clocks / at_once);
    iteration->loads = (Loads){0};
}

// One warpgroup that does nothing else leaves each wgmma in flight; see await-gemms.
static bool only_issues_wgmmas(const Op *loop) {
    bool has_any = false;
    FOR_EACH_OP (op, loop->regions[0]) {
        if (op->regions[0])
            return false;
        has_any |= gemm_is_asynchronous(op);
    }
    return has_any;
}

static double overlapped_clocks(const Survey *survey, const Op *loop, const Effort *iteration) {
    if (iteration->meets)
        return iteration->clocks;
    int threads = ir_thread_count(loop);
    double sharers = warps_per_scheduler(threads), warp_clocks = iteration->warp_clocks;
    double gemms = unit_clocks(survey->card, &iteration->work, COST_TENSOR_CORES) / sharers;
    if (iteration->works_under_gemms || (loop->kind == OP_FOR && loop->attr[FOR_SKEW]))
        warp_clocks -= SKEW_OVERLAP * fmin(gemms, warp_clocks - gemms);
    else if (only_issues_wgmmas(loop) && threads == WARPGROUP_THREADS)
        warp_clocks -= FLIGHT_OVERLAP * fmin(gemms, warp_clocks - gemms);
    return shared_clocks(sharers, busy_clocks(survey, iteration, threads) / sharers, warp_clocks);
}

// A stage goes round its ring once in a trip to memory and an iteration that uses it.
static double ring_clocks(const Survey *survey, const Effort *iteration, double using_clocks) {
    if (!iteration->ahead_stages)
        return 0;
    double moving = unit_clocks(survey->card, &iteration->work, COST_L2);
    return (survey->trip_clocks + moving + using_clocks) / iteration->ahead_stages;
}

static Effort effort_of_loop(Survey *survey, Op *loop) {
    double count = count_of(survey, loop);
    Effort total = {0};
    if (count <= 0)
        return total;
    Effort iteration = mean_iteration(survey, loop, count);
    if (ir_enclosing(loop, OP_PARALLEL)) {
        effort_add(&total, &iteration, count);
        return total;
    }
    int threads = ir_thread_count(loop);
    Effort spills = settle(survey, effort_of_spills(survey, threads), threads);
    effort_add(&iteration, &spills, 1);
    wait_for_loads(survey, &iteration, count);
    double using_clocks = overlapped_clocks(survey, loop, &iteration);
    double busy = fmax(using_clocks, unit_clocks(survey->card, &iteration.work, COST_L2));
    double steady = overlap(busy, ring_clocks(survey, &iteration, using_clocks), RING_OVERLAP);
    effort_add(&total, &iteration, count);
    total.clocks = total.warp_clocks = iteration.clocks + (count - 1) * steady;
    total.waiting_clocks += (count - 1) * (steady - busy);
    // The depth of these rings has been paid for, and does not hold up a loop around this one.
    total.ahead_stages = iteration.ahead_stages ? MAX_STAGES : 0;
    return total;
}

// Branches, parallel loops and sequences.

static Effort effort_of_branch(Survey *survey, const Op *branch) {
    Causes causes = causes_of(&survey->sample, branch->args[0]);
    if (!(causes & (CAUSE_DATA | CAUSE_THREAD | CAUSE_PARALLEL)))
        return effort_of_statements(
            survey, branch->regions[!sample_value(&survey->sample, branch->args[0])]);
    Effort first = effort_of_statements(survey, branch->regions[0]);
    Effort second = effort_of_statements(survey, branch->regions[1]);
    // A warp whose lanes may disagree runs both arms.
    if (causes & (CAUSE_THREAD | CAUSE_PARALLEL)) {
        effort_add(&first, &second, 1);
        return first;
    }
    return first.clocks >= second.clocks ? first : second;
}

// A gather that the producer makes uses the SM's units, but none of the consumers' time.
static Effort effort_of_parallel(Survey *survey, Op *loop) {
    sample_set_thread(&survey->sample, loop, 0, 0);
    Effort body = effort_of_statements(survey, loop->regions[0]);
    if (is_left_to_producer(survey, loop)) {
        body.loads = (Loads){0};
        body.ahead_bytes = body.work.loaded_bytes;
        add_wait(&body, RING_CLOCKS);
        return body;
    }
    double batch_registers = body.loads.registers / fmax(body.loads.trips, 1);
    survey->most_loading_registers = fmax(survey->most_loading_registers, batch_registers);
    body.waiting_clocks += body.work.instructions > 0 ? STATEMENT_CLOCKS : 0;
    return settle(survey, body, ir_thread_count(loop));
}

static Effort effort_of_statement(Survey *survey, Op *op) {
    survey->visits++;
    switch (op->kind) {
    case OP_FOR:
    case OP_LOOP: return effort_of_loop(survey, op);
    case OP_IF: return effort_of_branch(survey, op);
    case OP_THREADS: return effort_of_statements(survey, op->regions[0]);
    case OP_PARALLEL: return effort_of_parallel(survey, op);
    default: break;
    }
    Effort effort = effort_of_op(survey, op);
    return ir_enclosing(op, OP_PARALLEL) ? effort : settle(survey, effort, ir_thread_count(op));
}

// Loads that do not need one another are in flight together, and roles run side by side.
static Effort effort_of_statements(Survey *survey, const Block *block) {
    Effort sum = {0};
    double role_clocks = 0;
    FOR_EACH_OP (op, block) {
        Effort next = effort_of_statement(survey, op);
        bool is_dependent = false;
        for (int i = 0; op->kind == OP_LOAD && i < op->arg_count; i++)
            is_dependent |= causes_of(&survey->sample, op->args[i]) & CAUSE_DATA;
        if (!is_dependent)
            next.loads.trips = fmax(next.loads.trips - sum.loads.trips, 0);
        double beside = op->kind == OP_THREADS ? fmin(role_clocks, next.clocks) : 0;
        role_clocks = op->kind == OP_THREADS ? fmax(role_clocks, next.clocks) : 0;
        next.clocks -= beside;
        next.warp_clocks = fmax(next.warp_clocks - beside, 0);
        effort_add(&sum, &next, 1);
    }
    return sum;
}

Effort effort_of_block(Survey *survey) {
    const Op *kernel = survey->unit->kernel;
    int threads = (int)kernel->attr[KERNEL_THREADS];
    Effort effort = effort_of_statements(survey, kernel->regions[0]);
    Effort spills = settle(survey, effort_of_spills(survey, threads), threads);
    effort_add(&effort, &spills, 1);

    // A persistent block's producer fills the rings during the tile before, if they have room.
    bool starts_full = kernel->attr[KERNEL_DEAL] != DEAL_NONE && effort.ahead_stages > 1;
    double trips = effort.loads.trips + (effort.ahead_stages && !starts_full);
    add_wait(&effort, trips * survey->trip_clocks + BLOCK_CLOCKS);
    effort.clocks = fmax(effort.clocks, busiest_unit_clocks(survey->card, &effort.work));
    return effort;
}
