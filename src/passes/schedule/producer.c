#include "passes/schedule/producer.h"

#include "analysis/by_hand.h"
#include "analysis/coalescing.h"
#include "analysis/control.h"
#include "analysis/ordering.h"
#include "analysis/region.h"
#include "target/matrix_unit.h"
#include "target/resources.h"
#include "target/thresholds.h"
#include "target/tma.h"

static bool can_hand_over_registers(const Unit *unit) {
    return unit->target->has_setmaxnreg &&
           unit->kernel->attr[KERNEL_THREADS] % WARPGROUP_THREADS == 0;
}

static bool has_warpgroups_to_gather_for(const Unit *unit) {
    return can_hand_over_registers(unit) && unit->kernel->attr[KERNEL_THREADS] > WARPGROUP_THREADS;
}

bool wants_producer(const Unit *unit) {
    bool has_gemm = false, has_repeated_load = false;
    FOR_EACH_NESTED (op, unit->kernel) {
        bool is_load =
            op->kind == OP_COPY ||
            (op->kind == OP_PARALLEL && has_warpgroups_to_gather_for(unit) && only_fetches(op));
        has_gemm |= op->kind == OP_GEMM;
        has_repeated_load |= is_load && ir_enclosing(op, OP_FOR);
    }
    return unit->target->has_tma && has_gemm && has_repeated_load &&
           !is_scheduled_by_hand(unit->kernel);
}

// Registers go to a block in equal shares, by whole warpgroups.
static bool is_short_of_registers(const Unit *unit) {
    int share = launch_registers((int)unit->kernel->attr[KERNEL_THREADS] + WARP_THREADS);
    return share < thread_registers(unit) &&
           gemm_registers(unit, unit->kernel) + REGISTERS_BESIDE_FRAGMENTS > share;
}

// Whether a role of whole warpgroups is a step in the block's work that has nothing to schedule: it
// fills no tile from a tensor, stores to none, has no loop of gemms, and signals to no one.
static bool only_computes_for_block(const Unit *unit, Op *role) {
    Accesses accesses = accesses_within(unit->scratch, role);
    VEC_EACH (access, &accesses) {
        const Op *op = access->op;
        if (access->buffer->scope == SCOPE_GLOBAL && (access->writes || op->kind != OP_LOAD))
            return false;
        if (op->kind == OP_GEMM && op->parent->owner != role)
            return false;
    }
    FOR_EACH_NESTED (op, role)
        if (op != role && ((op_info(op->kind)->effects & FX_SYNC) || op->kind == OP_THREADS ||
                           (op->kind == OP_PARALLEL && only_fetches(op))))
            return false;
    return range_is_aligned(threads_within(role), WARPGROUP_THREADS) &&
           !role->attr[THREADS_REGISTERS];
}

const char *why_no_producer(const Unit *unit) {
    const Op *kernel = unit->kernel;
    FOR_EACH_NESTED (op, unit->kernel) {
        if (op->kind == OP_THREADS && !only_computes_for_block(unit, op))
            return "the kernel divides its threads itself";
        if (op->kind == OP_CLUSTER_ARRIVE)
            return "the cluster's barrier would count a producer's threads too";
        if (op->kind == OP_EXIT)
            return "the kernel returns from within a loop, or in some of its threads only";
        // With more threads, fewer blocks fit an SM.
        if (op->kind == OP_GRID_SYNC && most_blocks(kernel) > unit->target->sm_count)
            return "T.sync_grid needs all blocks to run at once, and there may be more than SMs";
    }
    if (kernel->attr[KERNEL_THREADS] > MAX_BLOCK_THREADS / 2)
        return "the kernel has more than 512 threads";
    if (is_short_of_registers(unit) && !can_hand_over_registers(unit))
        return "a producer's threads would leave the others too few registers";
    return is_frugal(unit) ? "there is no shared memory to spare" : NULL;
}

static const char *why_not_a_lone_gather(const Unit *unit, const Supply *supply) {
    Accesses accesses = accesses_within(unit->scratch, supply->fills.at[0]);
    bool is_alone = supply->kind == SUPPLY_GATHER && supply->fills.count == 1;
    VEC_EACH (access, &accesses)
        is_alone &= !access->writes || access->buffer == supply->tile;
    return is_alone ? NULL : "it is not one loop that fetches one tile";
}

const char *why_not_by_producer(const Unit *unit, const Slice *kernel, const Supply *supply) {
    Op *copy = supply->fills.at[0];
    int64_t box[MAX_RANK];
    const char *obstacle = supply->kind == SUPPLY_COPY
                               ? tma_load_box(unit, copy->args[0], supply->tile, box)
                               : why_not_a_lone_gather(unit, supply);
    if (obstacle)
        return obstacle;
    VEC_EACH (use, kernel->accesses) {
        bool is_own = ir_is_within(use->op, copy);
        if (use->buffer == supply->tile && use->writes && !is_own)
            return "the kernel also writes its tile";
        if (is_own && use->buffer->scope == SCOPE_GLOBAL &&
            !is_read_only(unit->program, kernel->accesses, use->buffer))
            return "the kernel may also write its source";
    }
    if (!supply->first_use)
        return "nothing reads its tile";
    if (may_run_after(copy, kernel->meeting))
        return "it may follow an acquire or T.sync_grid, which the producer would not wait for";
    for (Op *op = copy; op != supply->first_use->next; op = op->next)
        if (first_ordering(op))
            return "an atomic with a memory order may come before its tile is used";
    if (!slice_is_possible(kernel, copy))
        return "its position depends on the kernel's own results";
    for (Op *op = copy; op; op = op->next)
        if (has_jump_out(op))
            return "a break or continue follows it";
    return NULL;
}

bool has_plain_readers(const Accesses *all, const Buffer *tile) {
    VEC_EACH (use, all)
        if (use->buffer == tile && use->reads && !matrix_unit_of(use->op)->reads_shared_memory)
            return true;
    return false;
}

static bool are_alike(const Buffer *a, const Buffer *b) {
    bool are = a->dtype == b->dtype && a->rank == b->rank && a->swizzle_bytes == b->swizzle_bytes;
    for (int dim = 0; are && dim < a->rank; dim++)
        are = buffer_extent(a, dim) == buffer_extent(b, dim);
    return are;
}

// The earlier group must have released its stage by the time that the later one asks for one.
// await-gemms may hold a release back, but not past the end of a block or into one with a wgmma.
// Threads may read the later tiles themselves, at the price of a fence in each turn of the ring.
// Their block may then have no wgmma, so the earlier group's block must have ended.
static bool can_follow(const Accesses *all, const SupplyGroup *later, const SupplyGroup *earlier) {
    const Op *start = later->at[0]->fills.at[0], *end = earlier->at[0]->last_use;
    bool can = later->count == earlier->count && start->parent != end->parent &&
               start->id > end->id && !ir_is_within(start, end);
    bool has_ended = !statement_in(end->parent, later->at[0]->fills.at[0]);
    for (int i = 0; can && i < later->count; i++) {
        const Buffer *tile = later->at[i]->tile, *other = earlier->at[i]->tile;
        can = later->at[i]->kind == earlier->at[i]->kind && are_alike(tile, other) &&
              !has_plain_readers(all, other) && (has_ended || !has_plain_readers(all, tile));
    }
    return can;
}

static const SupplyGroup *find_leader(const Accesses *all, const SupplyGroups *groups,
                                      const SupplyGroup *group) {
    for (const SupplyGroup *leader = groups->at; leader < group; leader++) {
        bool fits = !leader->at[0]->leader;
        for (const SupplyGroup *other = leader; fits && other < group; other++)
            if (other == leader || other->at[0]->leader == leader->at[0])
                fits = can_follow(all, group, other);
        if (fits)
            return leader;
    }
    return NULL;
}

// Whether the supply is loaded ahead of a loop's run of gemms, and is either used by them or small.
static bool can_share_wait(const Supply *supply, const Op *first, const Op *last) {
    const Op *fill = supply->fills.at[0];
    return supply->filler == FILLER_PRODUCER && supply->kind == SUPPLY_COPY && supply->loop &&
           fill->parent == first->parent && fill->id < first->id &&
           (supply->first_use->id <= last->id || supply->tile->rank == 1);
}

// A wait between two gemms that saturate shared memory would not end before the first gemm does. So
// if an iteration opens with such a run, its tiles get one span of use, which puts them in one
// ring.
static void share_waits(Supplies *supplies, const Op *loop) {
    Op *first = loop->regions[0]->first;
    while (!gemm_is_asynchronous(first))
        first = first->next;
    const Op *last = last_gemm_of_run(first);
    if (last == first || !gemm_saturates_shared_memory(last))
        return;
    Op *start = first, *end = first;
    const Op *last_fill = NULL;
    bool waits_between = false;
    VEC_EACH (supply, supplies) {
        if (can_share_wait(supply, first, last)) {
            start = supply->first_use->id < start->id ? supply->first_use : start;
            end = supply->last_use->id > end->id ? supply->last_use : end;
            last_fill = supply->fills.at[0];
            waits_between |= supply->first_use->id > first->id && supply->first_use->id <= last->id;
        }
    }
    VEC_EACH (supply, supplies) {
        if (waits_between && last_fill->id < start->id && can_share_wait(supply, first, last)) {
            supply->first_use = start;
            supply->last_use = end;
        }
    }
}

static void join_group(Arena *arena, SupplyGroups *groups, Supply *supply) {
    SupplyGroup *group = NULL;
    VEC_EACH (known, groups)
        if (known->at[0]->first_use == supply->first_use &&
            known->at[0]->last_use == supply->last_use)
            group = known;
    if (!group) {
        VEC_PUSH(arena, groups, (SupplyGroup){0});
        group = &groups->at[groups->count - 1];
    }
    VEC_PUSH(arena, group, supply);
    supply->stages = group->at[0]->stages;
}

SupplyGroups group_producers_supplies(const Unit *unit, const Accesses *all, Supplies *supplies) {
    SupplyGroups groups = {0};
    FOR_EACH_NESTED (op, unit->kernel)
        if (op->kind == OP_FOR && count_asynchronous_gemms(op->regions[0]) > 2)
            share_waits(supplies, op);
    VEC_EACH (supply, supplies)
        if (supply->filler == FILLER_PRODUCER)
            join_group(unit->scratch, &groups, supply);
    VEC_EACH (group, &groups) {
        const SupplyGroup *leaders = find_leader(all, &groups, group);
        for (int i = 0; leaders && i < group->count; i++) {
            Supply *supply = group->at[i], *leader = supply->leader = leaders->at[i];
            if (supply->stages > leader->stages) {
                leader->stages = supply->stages;
                leader->loop = supply->loop;
            }
        }
    }
    VEC_EACH (supply, supplies)
        if (supply->leader)
            supply->stages = supply->leader->stages;
    return groups;
}

// A producer that is a whole warpgroup can hand over most of its registers (PTX ISA, "setmaxnreg").
static int registers_after_hand_over(const Unit *unit, bool gathers) {
    int consumers = (int)unit->kernel->attr[KERNEL_THREADS], all = consumers + WARPGROUP_THREADS;
    int kept = gathers ? GATHERING_REGISTERS : PRODUCER_REGISTERS;
    return (launch_registers(all) * all - kept * WARPGROUP_THREADS) / consumers / 8 * 8;
}

static bool makes_wgmma_operand(const Unit *unit, const Accesses *all, Op *loop) {
    Accesses own = accesses_within(unit->scratch, loop);
    VEC_EACH (use, all)
        if (gemm_is_asynchronous(use->op) && !use->writes && any_write(&own, use->buffer))
            return true;
    return false;
}

// Whether each reader of the tile is a wgmma, or a loop that makes an operand for one.
static bool only_feeds_wgmmas(const Unit *unit, const Accesses *all, const Buffer *tile) {
    VEC_EACH (use, all) {
        if (use->buffer != tile || !use->reads || matrix_unit_of(use->op)->reads_shared_memory)
            continue;
        Op *loop = ir_enclosing(use->op, OP_PARALLEL);
        if (!loop || !makes_wgmma_operand(unit, all, loop))
            return false;
    }
    return true;
}

// Consumers that gather for themselves meet at a barrier on every iteration, which drains the
// tensor cores unless another block fills the gap. A block of two warpgroups mostly has its SM
// alone.
const char *why_gather_is_no_faster(const Unit *unit, const Accesses *all, const Supply *gather) {
    Op *loop = gather->fills.at[0];
    if (!only_feeds_wgmmas(unit, all, gather->tile))
        return "its tile feeds more than wgmmas";
    if (!has_warpgroups_to_gather_for(unit))
        return "the kernel has fewer than two whole warpgroups";
    if (gemm_registers(unit, unit->kernel) + REGISTERS_BESIDE_FRAGMENTS >
        registers_after_hand_over(unit, true))
        return "a producer that gathers would leave the others too few registers";
    Vectors vectors = choose_vectors(unit->program, loop, &(OpVec){0}, WARPGROUP_THREADS);
    return vectors.length * dtype_bytes(gather->tile->dtype) < VECTOR_BYTES
               ? "its rows may not start on 16 bytes"
               : NULL;
}

bool producer_gathers(const Supplies *supplies) {
    VEC_EACH (supply, supplies)
        if (supply->filler == FILLER_PRODUCER && supply->kind == SUPPLY_GATHER)
            return true;
    return false;
}

int consumer_registers_wanted(const Unit *unit, bool gathers) {
    return is_short_of_registers(unit) ? registers_after_hand_over(unit, gathers) : 0;
}

Roles divide_into_roles(const Unit *unit, int consumer_registers, bool gathers) {
    int consumers = (int)unit->kernel->attr[KERNEL_THREADS], all = consumers + WARPGROUP_THREADS;
    if (!consumer_registers)
        return (Roles){.producer_threads = gathers ? WARPGROUP_THREADS : WARP_THREADS,
                       .consumer_threads = consumers};
    int left = launch_registers(all) * all - consumers * consumer_registers;
    return (Roles){WARPGROUP_THREADS, left / WARPGROUP_THREADS / 8 * 8, consumers,
                   consumer_registers};
}
