// Lets a kernel be launched while the one before it on the stream is still running, by beginning
// with a wait for that one. The gap between kernels then shrinks by a microsecond or two.
//
// Such a kernel cannot call any tensor invariant, since it has started before the last writer ends.
// That only matters where a load follows a store, which ptxas could otherwise move it above; those
// kernels are left alone. (A kernel with a producer has its wait already, after its mbarriers.)
#include "analysis/control.h"
#include "model/card.h"
#include "passes/list.h"
#include "target/thresholds.h"

#include <math.h>

// With fewer blocks on an SM, their size leaves little room for more.
enum { MIN_CROWDING_BLOCKS = 8 };

static bool gains_by_invariant_loads(Op *kernel) {
    Op *last_load = NULL, *first_store = NULL;
    FOR_EACH_NESTED (op, kernel) {
        if (op->kind == OP_READ && op->attr[READ_INVARIANT]) {
            if (first_store && !exclude_each_other(first_store, op))
                return true;
            first_store = NULL;
            last_load = op;
        } else if (op->buffer && op->buffer->scope == SCOPE_GLOBAL &&
                   (op_info(op->kind)->effects & FX_WRITE)) {
            first_store = first_store ?: op;
            if (last_load && outermost_loop(op) && ir_is_within(last_load, outermost_loop(op)))
                return true;
        }
    }
    return false;
}

// A grid of one wave that is launched alone is dealt out evenly. Launched early, its blocks take
// whatever room the grid before leaves, so the SMs that finish first get more than their share,
// unless there is room for both grids. That cost two GEMVs of 2,048 small blocks 17 and 22% on an
// H200. It is taken to matter where the blocks stay for a loop of loads.
static bool would_crowd_some_sms(const Unit *unit) {
    Op *kernel = unit->kernel;
    double share = ceil(most_blocks(kernel) / unit->target->sm_count);
    int room =
        occupancy_of(unit->target, (int)kernel->attr[KERNEL_THREADS],
                     kernel->attr[KERNEL_SHARED_BYTES], LOOP_REGISTERS + MAX_LOADING_REGISTERS / 2)
            .blocks;
    if (share < MIN_CROWDING_BLOCKS || share >= room || 2 * share <= room)
        return false;
    FOR_EACH_NESTED (op, kernel)
        if (op->kind == OP_READ && op->buffer->scope == SCOPE_GLOBAL && outermost_loop(op))
            return true;
    return false;
}

// Prefetches at the kernel's start change no value, so they go ahead of the wait.
static Op *first_to_wait(const Block *body) {
    Op *first = body->first;
    FOR_EACH_OP (statement, body) {
        bool prefetches = false;
        FOR_EACH_NESTED (op, statement) {
            if (!op_is_pure(op) && op->kind != OP_PREFETCH_LINE && !op->regions[0])
                return first;
            prefetches |= op->kind == OP_PREFETCH_LINE;
        }
        if (prefetches)
            first = statement->next;
    }
    return first;
}

bool start_early(Unit *unit) {
    Op *kernel = unit->kernel;
    if (!unit->target->has_early_launch || gains_by_invariant_loads(kernel) ||
        would_crowd_some_sms(unit))
        return true;
    FOR_EACH_NESTED (op, kernel)
        if (op->kind == OP_AWAIT_STREAM || op->kind == OP_GRID_SYNC)
            return true;
    FOR_EACH_NESTED (op, kernel)
        if (op->kind == OP_READ)
            op->attr[READ_INVARIANT] = false;
    Op *wait = ir_new_op(unit->program, &(Op){.kind = OP_AWAIT_STREAM, .span = kernel->span});
    ir_insert(kernel->regions[0], first_to_wait(kernel->regions[0]), wait);
    return true;
}
