// ptxas trades a thread's registers against the blocks that fit an SM, but it knows neither the
// size of the grid nor how much shared memory a launch asks for.
#include "passes/lower/register_limit.h"

#include "analysis/control.h"
#include "analysis/ordering.h"
#include "analysis/windows.h"
#include "base/integer.h"
#include "ir/roles.h"
#include "model/card.h"
#include "target/resources.h"
#include "target/thresholds.h"

#include <math.h>

enum { WINDOW_REGISTERS = 128 };

static int window_dimensions(Op *op) {
    int count = 0;
    for (; op; op = ir_enclosing(op, OP_FOR))
        count += steps_through_window(op);
    return count;
}

// The registers that each thread has anyway, since the grid or shared memory lets no more blocks
// onto its SM.
static int registers_for_free(const Unit *unit) {
    const Op *kernel = unit->kernel;
    int threads = (int)kernel->attr[KERNEL_THREADS];
    Occupancy occupancy = occupancy_of(unit->target, threads, kernel->attr[KERNEL_SHARED_BYTES], 0);
    double blocks = fmin(ceil(most_blocks(kernel) / unit->target->sm_count), occupancy.blocks);
    return launch_registers((int)fmax(blocks, 1) * (int)align_up(threads, WARP_THREADS));
}

static bool loads_in_a_loop(Op *kernel) {
    FOR_EACH_NESTED (loop, kernel)
        if (loop->kind == OP_LOOP || (loop->kind == OP_FOR && loop->args[0]->facts.max > 1))
            FOR_EACH_NESTED (op, loop)
                if (op->kind == OP_LOAD && op->buffer->scope == SCOPE_GLOBAL)
                    return true;
    return false;
}

// Given every register, ptxas may take more than are free, and so keep a block off the SM. Only a
// loop that waits for its loads is worth that risk. Blocks that wait for one another must all stay
// resident, so they take no more than they need.
static bool has_registers_to_spare(const Unit *unit, int64_t array_registers) {
    int64_t wanted = thread_registers(unit);
    if (loads_in_a_loop(unit->kernel))
        wanted = min_i64(wanted, array_registers + LOOP_REGISTERS + MAX_LOADING_REGISTERS / 2);
    return !may_await_other_blocks(unit->kernel) && registers_for_free(unit) >= wanted;
}

// Whether a serial loop takes functions of what it reads from shared tiles. ptxas needs registers
// to start those reads early.
static bool computes_on_tiles(Op *kernel) {
    FOR_EACH_NESTED (loop, kernel) {
        if (loop->kind != OP_PARALLEL || !ir_enclosing(loop, OP_FOR))
            continue;
        bool reads_tile = false;
        FOR_EACH_NESTED (op, loop) {
            reads_tile |= op->kind == OP_LOAD && op->buffer->scope == SCOPE_SHARED;
            if (reads_tile && op_info(op->kind)->class == CLASS_MATH)
                return true;
        }
    }
    return false;
}

// Consumers that trade no registers get all that their persistent block has anyway.
static void free_consumers(const Unit *unit) {
    Op *kernel = unit->kernel;
    FOR_EACH_NESTED (op, kernel)
        if (op->kind == OP_THREADS && op->attr[THREADS_REGISTERS])
            return;
    int registers = registers_for_free(unit);
    if (kernel->attr[KERNEL_PERSISTENT] && computes_on_tiles(kernel) &&
        gemm_registers(unit, kernel) + REGISTERS_BESIDE_FRAGMENTS <= registers)
        kernel->attr[KERNEL_REGISTERS] = registers;
}

void choose_register_limit(const Unit *unit) {
    int64_t bytes = 0, dimensions = 0, *limit = &unit->kernel->attr[KERNEL_REGISTERS];
    FOR_EACH_NESTED (op, unit->kernel) {
        if (op->kind == OP_FOR)
            dimensions = max_i64(dimensions, window_dimensions(op));
        if (op->kind == OP_GEMM) {
            free_consumers(unit);
            return;
        }
        if (op->kind == OP_ALLOC && buffer_is_in_registers(op->buffer))
            bytes += buffer_bytes(op->buffer) / (op->buffer->layout ? ir_thread_count(op) : 1);
    }
    int64_t arrays = bytes / REGISTER_BYTES;
    if (dimensions) {
        // ptxas would start all of an unrolled window's loads at once, in so many registers that an
        // SM had no other block to run while they land. Each dimension of the window keeps loaded
        // elements alive, and a limit that left no room for those would make it spill.
        if (arrays + (1 + dimensions) * LOOP_REGISTERS <= WINDOW_REGISTERS)
            *limit = WINDOW_REGISTERS;
    } else if (has_registers_to_spare(unit, arrays)) {
        // With no limit, ptxas would make loads wait for one another, to save registers for blocks
        // that cannot come. The limit is the highest there is, so it causes no spill.
        *limit = thread_registers(unit);
    }
}
