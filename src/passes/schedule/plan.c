// The planner. It chooses in a fixed order, from what gains the most to what gains the least:
//
// 1. who fills each shared tile, with the stages that the author asked for;
// 2. slabs for the outputs, if they leave every load its essential stages;
// 3. the producer's stages, then rings for computed operands, then the other loads' stages;
// 4. what costs no memory: the order of blocks, persistence, and the overlap of gemms;
// 5. with what is left, second stages for what a persistent block loads once for each tile.
//
// Each step asks one model, `shared_bytes`, whether the plan so far fits.
#include "passes/schedule/plan.h"

#include "analysis/by_hand.h"
#include "analysis/control.h"
#include "analysis/grid.h"
#include "analysis/ordering.h"
#include "base/integer.h"
#include "ir/cluster.h"
#include "ir/tensor_maps.h"
#include "passes/schedule/deals.h"
#include "passes/schedule/pace.h"
#include "passes/schedule/pairs.h"
#include "passes/schedule/skew.h"
#include "target/resources.h"
#include "target/thresholds.h"
#include "target/tma.h"

#include <math.h>

enum { BYTES_PER_STAGE = 2 * sizeof(uint64_t) }; // A full and an empty mbarrier.

typedef struct Planner {
    const Unit *unit;
    Choices allowed;
    Accesses all;
    Plan plan;
} Planner;

static void decline(Planner *p, const Op *op, const char *what, const char *why) {
    VEC_PUSH(p->unit->scratch, &p->plan.declined, (Declined){op->span, what, why});
}

// At most this many stages count, by who fills them.
typedef struct Caps {
    int producer, ahead;
} Caps;

static const Caps ALL_STAGES = {MAX_STAGES, MAX_STAGES};

// What a producer or the TMA touches is live whatever the consumers are doing.
static int64_t shared_bytes(const Planner *p, Caps caps) {
    const Unit *unit = p->unit;
    Claims claims = {0};
    VEC_EACH (supply, &p->plan.supplies) {
        int cap = supply->filler == FILLER_PRODUCER ? caps.producer
                  : supply->filler == FILLER_AHEAD  ? caps.ahead
                                                    : MAX_STAGES;
        int64_t stages = supply->leader ? 0 : min_i64(supply->stages, cap);
        if (supply->filler == FILLER_AHEAD ? stages > 1 : supply->filler != FILLER_NONE)
            VEC_PUSH(unit->scratch, &claims,
                     (Claim){supply->tile, stages * buffer_bytes(supply->tile),
                             supply->filler == FILLER_AHEAD ? NULL : unit->kernel});
    }
    VEC_EACH (output, &p->plan.outputs)
        if (output->slabs && !output_lender(&p->plan.outputs, output))
            VEC_PUSH(unit->scratch, &claims,
                     (Claim){NULL, output->slabs * output_slab_bytes(output),
                             output->by_tma ? unit->kernel : output->loop});
    return shared_bytes_with(unit, &claims) + (p->plan.roles.producer_threads ? MBARRIER_BYTES : 0);
}

static bool fits(const Planner *p, Caps caps) {
    return shared_bytes(p, caps) <= p->unit->target->shared_bytes;
}

// A block leaves the tensor cores idle whenever it waits, unless its SM has a second block. That
// does more for it than a second slab or a ring of computed operands would.
static bool leaves_room_for_second_block(const Planner *p) {
    const Unit *unit = p->unit;
    int threads = (int)unit->kernel->attr[KERNEL_THREADS] + p->plan.roles.producer_threads;
    return most_blocks(unit->kernel) > unit->target->sm_count &&
           gemm_registers(unit, unit->kernel) + FEWEST_SPARE_REGISTERS <=
               launch_registers(2 * threads) &&
           2 * shared_bytes(p, ALL_STAGES) + target_reserved_shared_bytes(unit->target) <=
               unit->target->shared_bytes;
}

// The stages that the loads keep, whatever else wants memory.
static Caps essential_stages(const Planner *p) {
    Caps caps = {ESSENTIAL_STAGES, ESSENTIAL_STAGES};
    caps.ahead = fits(p, caps) ? caps.ahead : 1;
    caps.producer = fits(p, caps) ? caps.producer : 1;
    return caps;
}

// False if the copy needs a map that is not among `maps`, and there is no room for another.
static bool claim_tensor_map(const Unit *unit, MapShapes *maps, int limit, const Supply *supply) {
    const Op *from = supply->fills.at[0]->args[0];
    MapShape shape = {.tensor = from->buffer, .swizzle_bytes = supply->tile->swizzle_bytes};
    tma_load_box(unit, from, supply->tile, shape.box);
    if (map_shapes_find(maps, &shape) < maps->count)
        return true;
    if (maps->count >= limit)
        return false;
    VEC_PUSH(unit->scratch, maps, shape);
    return true;
}

// Outputs may have up to half of the tensor maps.
static int maps_for_outputs(const Planner *p) {
    int count = 0;
    VEC_EACH (output, &p->plan.outputs)
        count += !output->why_not_by_tma;
    return (int)min_i64(count, max_tensor_maps(p->unit->program) / 2);
}

static bool offer_copy(Planner *p, const Slice *kernel, MapShapes *maps, const Supply *copy) {
    const Unit *unit = p->unit;
    const char *obstacle = why_not_by_producer(unit, kernel, copy);
    if (!obstacle &&
        !claim_tensor_map(unit, maps, max_tensor_maps(unit->program) - maps_for_outputs(p), copy))
        obstacle = "the kernel has no room for another tensor map";
    if (obstacle)
        decline(p, copy->fills.at[0], "this copy does not use the TMA", obstacle);
    return !obstacle;
}

static bool offer_gather(Planner *p, const Slice *kernel, const Supply *gather) {
    const Op *loop = gather->fills.at[0];
    const char *obstacle = why_not_by_producer(p->unit, kernel, gather)
                               ?: why_gather_is_no_faster(p->unit, &p->all, gather);
    decline(p, loop, "this load does not use the TMA", "it is no copy of a box");
    if (obstacle)
        decline(p, loop, "this gather is not left to the producer", obstacle);
    return !obstacle;
}

// Returns whether one of the producer's loads is made over and over.
static bool offer_loads_to_producer(Planner *p) {
    Slice kernel = slice_within(p->unit, p->unit->kernel, true);
    MapShapes maps = {0};
    bool is_repeated = false;
    VEC_EACH (supply, &p->plan.supplies) {
        bool is_taken = supply->kind == SUPPLY_COPY
                            ? offer_copy(p, &kernel, &maps, supply)
                            : supply->kind == SUPPLY_GATHER && offer_gather(p, &kernel, supply);
        supply->filler = is_taken ? FILLER_PRODUCER : FILLER_NONE;
        is_repeated |= is_taken && ir_enclosing(supply->fills.at[0], OP_FOR);
    }
    return is_repeated;
}

static const char *try_producer(Planner *p) {
    if (!offer_loads_to_producer(p))
        return "no copy in a loop can use the TMA";
    bool gathers = producer_gathers(&p->plan.supplies);
    p->plan.roles =
        divide_into_roles(p->unit, consumer_registers_wanted(p->unit, gathers), gathers);
    SupplyGroups rings = group_producers_supplies(p->unit, &p->all, &p->plan.supplies);
    int mbarrier_bytes = 0;
    VEC_EACH (ring, &rings)
        mbarrier_bytes += ring->at[0]->leader ? 0 : BYTES_PER_STAGE * ring->at[0]->stages;
    if (mbarrier_bytes > MBARRIER_BYTES)
        return "its loads have too many stages in all";
    return fits(p, (Caps){1, 1}) ? NULL : "its tiles do not fit shared memory side by side";
}

static void choose_producer(Planner *p) {
    if (!p->allowed.producer || !wants_producer(p->unit))
        return;
    const char *obstacle = why_no_producer(p->unit) ?: try_producer(p);
    if (!obstacle)
        return;
    decline(p, p->unit->kernel, "this kernel has no producer, so no load uses the TMA", obstacle);
    p->plan.roles = (Roles){0};
    p->plan.supplies = find_supplies(p->unit, &p->all);
}

// A loop that fills several tiles runs ahead for all of them or for none.
static const char *why_gather_stays(const Planner *p, const Supply *supply) {
    const char *obstacle = NULL;
    VEC_EACH (other, &p->plan.supplies)
        VEC_EACH (fill, &supply->fills)
            if (other != supply && supply_has_fill(other, *fill))
                obstacle = obstacle ?: why_not_ahead(p->unit, other);
    return obstacle;
}

// A block that has its SM to itself, and only streams its tiles, has nothing else to cover their
// latency, and nobody else wants the shared memory.
static bool streams_alone(const Unit *unit, const Op *loop) {
    FOR_EACH_NESTED (op, unit->kernel)
        if (op->kind == OP_GEMM)
            return false;
    return most_blocks(unit->kernel) <= unit->target->sm_count &&
           loop->args[0]->facts.min >= LONG_STREAM_ITERATIONS;
}

static void choose_loads_ahead(Planner *p) {
    const Unit *unit = p->unit;
    FOR_EACH_NESTED (op, unit->kernel) {
        const Op *loop =
            op->kind == OP_COPY || op->kind == OP_PARALLEL ? ir_enclosing(op, OP_FOR) : NULL;
        if (!loop || (op->kind == OP_PARALLEL && !only_fetches(op)) ||
            supply_filled_by(&p->plan.supplies, op))
            continue;
        if (loop->attr[FOR_STAGES] > 1 && p->allowed.loading_ahead)
            decline(p, op, "this load is not prefetched", why_no_supply(unit, &p->all, op));
        else if (p->plan.roles.producer_threads && op->kind == OP_COPY)
            decline(p, op, "this copy does not use the TMA", why_no_supply(unit, &p->all, op));
    }
    VEC_EACH (supply, &p->plan.supplies) {
        const Op *loop = ir_enclosing(supply->fills.at[0], OP_FOR);
        if (supply->filler || supply->kind == SUPPLY_COMPUTED || !p->allowed.loading_ahead ||
            !loop || loop->attr[FOR_STAGES] <= 1)
            continue;
        const char *obstacle = why_not_ahead(unit, supply) ?: why_gather_stays(p, supply);
        if (obstacle) {
            decline(p, supply->fills.at[0], "this load is not prefetched", obstacle);
            continue;
        }
        supply->filler = FILLER_AHEAD;
        if (streams_alone(unit, loop))
            supply->stages = (int)max_i64(supply->stages, LONE_STREAM_STAGES);
    }
}

static void choose_slabs(Planner *p, Output *output, Caps essential) {
    const Output *lender = output_lender(&p->plan.outputs, output);
    if (lender) {
        output->slabs = lender->slabs;
        return;
    }
    output->slabs = 1;
    bool had_room = leaves_room_for_second_block(p);
    output->slabs = 2;
    if (!output->by_tma || output_rounds(output) % 2 || !fits(p, ALL_STAGES) ||
        (had_room && !leaves_room_for_second_block(p)))
        output->slabs = 1;
    if (!fits(p, essential)) {
        output->slabs = 0;
        decline(p, output->store, "this store is not made in whole rows",
                "there is no shared memory to spare");
    }
}

static void choose_outputs(Planner *p) {
    if (!p->allowed.slabs || !p->plan.outputs.count)
        return;
    Caps essential = essential_stages(p);
    int spare_maps = maps_for_outputs(p);
    VEC_EACH (output, &p->plan.outputs) {
        const char *obstacle = output->why_not_by_tma;
        if (!obstacle && spare_maps-- <= 0)
            obstacle = "the kernel has no room for another tensor map";
        output->by_tma = !obstacle;
        if (output->why_not_staged && output_is_narrow(output))
            decline(p, output->store, "this store is not made in whole rows", obstacle);
        else if (obstacle && p->unit->target->has_tma)
            decline(p, output->store, "this store does not use the TMA", obstacle);
        if (output->by_tma || (!output->why_not_staged && output_is_narrow(output)))
            choose_slabs(p, output, essential);
    }
}

// Takes a stage from the loop that has the most. False if each is down to one.
static bool shed_stage(Planner *p, Filler filler) {
    const Supply *deepest = NULL;
    VEC_EACH (supply, &p->plan.supplies)
        if (supply->filler == filler && (!deepest || supply->stages > deepest->stages))
            deepest = supply;
    if (!deepest || deepest->stages == 1)
        return false;
    const Op *loop = (deepest->leader ? deepest->leader : deepest)->loop;
    VEC_EACH (supply, &p->plan.supplies)
        if (supply->filler == filler)
            supply->stages = supply->leader
                                 ? supply->leader->stages
                                 : supply->stages - (supply->loop == loop && supply->stages > 1);
    return true;
}

static void fit_stages(Planner *p, Filler filler, Caps caps) {
    while (!fits(p, caps) && shed_stage(p, filler)) {
    }
    const Op *reported = NULL;
    VEC_EACH (supply, &p->plan.supplies) {
        const Op *loop = supply->loop;
        if (supply->filler != filler || !loop)
            continue;
        if (loop != reported && supply->stages < loop->attr[FOR_STAGES])
            decline(p, reported = loop,
                    arena_printf(p->unit->scratch, "this loop has %d of its %lld stages",
                                 supply->stages, (long long)loop->attr[FOR_STAGES]),
                    supply->stages == MAX_STAGES
                        ? "a ring has no more"
                        : arena_printf(p->unit->scratch, "no more fit the shared memory of %s",
                                       p->unit->target->name));
        if (filler == FILLER_AHEAD && supply->stages == 1)
            supply->filler = FILLER_NONE;
    }
}

static void choose_computed_rings(Planner *p, Caps caps) {
    VEC_EACH (supply, &p->plan.supplies) {
        if (supply->kind != SUPPLY_COMPUTED || !p->allowed.computed_rings)
            continue;
        bool had_room = leaves_room_for_second_block(p);
        supply->filler = FILLER_COMPUTED;
        supply->stages = COMPUTED_STAGES;
        bool crowds = had_room && !leaves_room_for_second_block(p);
        if (fits(p, caps) && !crowds)
            continue;
        supply->filler = FILLER_NONE;
        decline(p, supply->fills.at[0], "this operand is not computed under the gemm before it",
                crowds ? "its stages would leave an SM no room for a second block"
                       : "there is no shared memory to spare");
    }
}

static bool has_sm_to_itself(const Planner *p) {
    return 2 * shared_bytes(p, ALL_STAGES) > p->unit->target->shared_bytes;
}

static bool mbarriers_fit(const Planner *p) {
    int stages = 0;
    VEC_EACH (supply, &p->plan.supplies)
        stages += supply->stages;
    return stages * BYTES_PER_STAGE <= MBARRIER_BYTES;
}

// To each ring that the producer first fills in that block. Returns the stages of the deepest.
static int add_producer_stages(Planner *p, const Block *block, int count) {
    int most = 0;
    VEC_EACH (supply, &p->plan.supplies) {
        if (supply->filler == FILLER_PRODUCER &&
            (supply->leader ?: supply)->fills.at[0]->parent == block) {
            supply->stages += count;
            most = (int)max_i64(most, supply->stages);
        }
    }
    return most;
}

// Adds stages until they last as long as a load from DRAM may take. A block that left half of its
// SM's memory free still does, so that the next kernel can start early.
static void deepen_rings_of(Planner *p, const Block *block, const Pace *pace) {
    bool had_sm = has_sm_to_itself(p);
    double clocks = fmax(pace->loading_clocks, pace->multiplying_clocks);
    int64_t wanted = min_i64((int64_t)ceil(LOAD_AHEAD_CLOCKS / clocks) + 1,
                             pace->loop->args[0]->facts.min / ITERATIONS_PER_ADDED_STAGE);
    while (add_producer_stages(p, block, 1) <= min_i64(wanted, MAX_STAGES) && fits(p, ALL_STAGES) &&
           mbarriers_fit(p) && has_sm_to_itself(p) == had_sm) {
    }
    add_producer_stages(p, block, -1);
}

// A block that is alone on its SM has no other use for shared memory, and nothing else to do while
// it waits. So a long loop gets more stages than the author asked for if its loads set its pace, or
// if it has only one.
static void deepen_producers_rings(Planner *p) {
    const Unit *unit = p->unit;
    bool has_few_blocks = most_blocks(unit->kernel) <= unit->target->sm_count;
    bool is_lone_stream = has_sm_to_itself(p) && pace_of(unit, &p->plan.supplies).loop;
    if (!unit->target->has_wgmma || !(has_few_blocks || is_lone_stream))
        return;
    VEC_EACH (supply, &p->plan.supplies) {
        if (supply->filler != FILLER_PRODUCER || supply->leader)
            continue;
        const Block *block = supply->fills.at[0]->parent;
        Pace pace = pace_of_block(unit, &p->plan.supplies, block);
        if (pace.loop && !wants_skew(pace.loop) &&
            (pace.loading_clocks > pace.multiplying_clocks || supply->stages == 1))
            deepen_rings_of(p, block, &pace);
    }
}

// DRAM loses more to scattered stores than to scattered loads. So blocks that store side by side
// down the grid's columns, as those of a transpose do, run down whole columns.
static int64_t rows_for_stores(const Unit *unit) {
    enum { TALLEST_STRIP = 256, BLOCKS_PER_SM = 16 };
    Op *kernel = unit->kernel;
    if (most_blocks(kernel) <= BLOCKS_PER_SM * unit->target->sm_count) // They all run at once.
        return 0;
    FOR_EACH_NESTED (op, kernel)
        if (op->kind == OP_GEMM)
            return 0;
    return stores_follow(kernel, 1) ? min_i64(kernel->args[1]->facts.max, TALLEST_STRIP) : 0;
}

// If some loads follow a block's x alone and others its y alone, a wave of blocks along one row of
// the grid loads little twice. Strips make the wave nearer a square. This is the height with which
// a wave of one block for each SM loads the least.
static int64_t best_strip_rows(const Unit *unit) {
    Op *const *block = unit->kernel->regions[0]->vars;
    int64_t bytes[2] = {0, 0}, rows = 1;
    FOR_EACH_NESTED (op, unit->kernel) {
        if (op->kind != OP_COPY && op->kind != OP_BULK_LOAD)
            continue;
        const Op *from = op->args[op->arg_count - 2], *to = op_last_arg(op);
        bool follows_x = depends_on(from, block[0]), follows_y = depends_on(from, block[1]);
        if (follows_x != follows_y)
            bytes[follows_y] += buffer_bytes(to->buffer);
    }
    if (!bytes[0] || !bytes[1])
        return unit->kernel->attr[KERNEL_PANEL] ?: rows_for_stores(unit);
    while (2 * rows * rows * bytes[1] < unit->target->sm_count * bytes[0])
        rows *= 2;
    return rows;
}

// Blocks that share loads should run in the same wave, and sweeps need the axis of their runs
// first.
static AxisOrder best_axis_order(Op *kernel, int run_axis) {
    int urgency[3];
    for (int axis = 0; axis < 3; axis++)
        urgency[axis] = axis == run_axis ? 2 : shares_loads_along(kernel, axis);
    AxisOrder order = AXES_XYZ;
    while (urgency[axis_in_order(order, 0)] < urgency[axis_in_order(order, 1)] ||
           urgency[axis_in_order(order, 1)] < urgency[axis_in_order(order, 2)])
        order++;
    return order;
}

// Strips have ordered the tiles already, and leave no runs of them to sweep along.
static void choose_deal(Plan *plan, Op *kernel) {
    static const Deal deals[] = {[TREND_FLAT] = DEAL_IN_ORDER,
                                 [TREND_RISES] = DEAL_RISING,
                                 [TREND_FALLS] = DEAL_FALLING,
                                 [TREND_IRREGULAR] = DEAL_ZIGZAG};
    WorkTrend work = work_trend(kernel);
    plan->deal = deals[work.trend];
    if (!plan->strip_rows)
        plan->axes = best_axis_order(kernel, deal_has_sweeps(plan->deal) ? work.axis : NO_AXIS);
    else if (deal_has_sweeps(plan->deal))
        plan->deal = DEAL_ZIGZAG;
}

static void choose_block_order(Planner *p) {
    Op *kernel = p->unit->kernel;
    bool is_plane = kernel->args[0]->facts.max > 1 && kernel->args[1]->facts.max > 1;
    int64_t rows = p->allowed.strips && is_plane ? best_strip_rows(p->unit) : 0;
    bool persists = p->allowed.persistence && p->plan.roles.producer_threads &&
                    most_blocks(kernel) >= MIN_PERSISTENT_BLOCKS;
    if ((rows > 1 || persists) && may_await_other_blocks(kernel)) {
        decline(p, kernel, "this kernel's blocks run as they are launched",
                cluster_size(kernel) > 1 ? "they run in clusters"
                                         : "they may wait for one another");
        return;
    }
    p->plan.strip_rows = rows > 1 ? rows : 0;
    if (persists)
        choose_deal(&p->plan, kernel);
    if (p->plan.strip_rows && p->plan.deal == DEAL_IN_ORDER && has_sm_to_itself(p))
        p->plan.pairs = choose_pairs(p->unit, &p->plan.supplies, p->plan.strip_rows);
}

// Whether a persistent block loads the tile once for each of its grid tiles, and then keeps it
// through a loop that has loads of its own.
static bool outlasts_loop(const Planner *p, const Supply *supply) {
    if (supply->filler != FILLER_PRODUCER || supply->leader || supply->stages > 1 ||
        ir_enclosing(supply->fills.at[0], OP_FOR))
        return false;
    VEC_EACH (other, &p->plan.supplies) {
        const Op *loop = outermost_loop(other->fills.at[0]);
        if (other->filler == FILLER_PRODUCER && loop && loop->id <= supply->last_use->id)
            return true;
    }
    return false;
}

// The producer loads in order, so with one stage such a tile stops all loads for the next grid tile
// until this one is nearly over.
static void choose_second_stages(Planner *p) {
    if (!p->plan.deal || most_blocks(p->unit->kernel) <= p->unit->target->sm_count)
        return;
    bool had_room = leaves_room_for_second_block(p);
    SupplyGroup doubled = {0};
    VEC_EACH (supply, &p->plan.supplies) {
        if (outlasts_loop(p, supply)) {
            supply->stages = ESSENTIAL_STAGES;
            VEC_PUSH(p->unit->scratch, &doubled, supply);
        }
    }
    if (!mbarriers_fit(p) || !fits(p, ALL_STAGES) || (had_room && !leaves_room_for_second_block(p)))
        VEC_EACH (supply, &doubled)
            (*supply)->stages = 1;
}

static const char *why_no_skew(const Planner *p, Op *loop, Sections *sections) {
    if (!p->plan.roles.producer_threads)
        return "the kernel has no producer";
    VEC_EACH (output, &p->plan.outputs)
        if (output->slabs && ir_is_within(output->loop, loop))
            return "it also stores a tile";
    return divide_into_sections(p->unit, &p->plan.supplies, loop, sections);
}

static void choose_skews(Planner *p) {
    if (is_scheduled_by_hand(p->unit->kernel))
        return;
    FOR_EACH_NESTED (loop, p->unit->kernel) {
        if (!p->allowed.skew || !wants_skew(loop))
            continue;
        Sections sections;
        const char *obstacle = why_no_skew(p, loop, &sections);
        if (obstacle) {
            decline(p, loop, "this loop's gemms do not overlap its other work", obstacle);
            continue;
        }
        bool has_turns = ir_thread_count(loop) > WARPGROUP_THREADS;
        obstacle = has_turns ? why_no_turns(p->unit, &p->plan.supplies, &sections) : NULL;
        if (obstacle)
            decline(p, loop, "this loop's warpgroups do not take turns", obstacle);
        VEC_PUSH(p->unit->scratch, &p->plan.skewed,
                 (SkewedLoop){loop, has_turns && !obstacle ? SKEW_IN_TURNS : SKEW_LATE});
    }
}

Plan plan_kernel(const Unit *unit, Choices allowed) {
    Planner p = {
        .unit = unit, .allowed = allowed, .all = accesses_within(unit->scratch, unit->kernel)};
    p.plan.supplies = find_supplies(unit, &p.all);
    p.plan.outputs = find_outputs(unit, &p.all);
    choose_producer(&p);
    choose_loads_ahead(&p);
    choose_outputs(&p);

    Caps before_other_loads = {MAX_STAGES, essential_stages(&p).ahead};
    fit_stages(&p, FILLER_PRODUCER, before_other_loads);
    choose_computed_rings(&p, before_other_loads);
    fit_stages(&p, FILLER_AHEAD, ALL_STAGES);
    deepen_producers_rings(&p);

    choose_block_order(&p);
    choose_skews(&p);
    choose_second_stages(&p);
    p.plan.shared_bytes = shared_bytes(&p, ALL_STAGES);
    p.plan.fragment_registers = gemm_registers(unit, unit->kernel);
    return p.plan;
}
