#include "passes/thread/gemm_loops.h"

#include "analysis/by_hand.h"
#include "analysis/control.h"
#include "analysis/ordering.h"
#include "target/resources.h"
#include "target/thresholds.h"

static bool meets_other_threads(const Op *op) {
    return op->kind == OP_BARRIER || op->kind == OP_BARRIER_MEET || op->kind == OP_WARP_SYNC ||
           op->kind == OP_GRID_SYNC || op_acquires(op);
}

// What is only read from a tensor and kept, as an epilogue's operands are, goes to an array.
static bool computes_floats(const Op *op) {
    bool only_moves =
        op->kind == OP_EXTRACT || (op->kind == OP_READ && op->buffer->scope == SCOPE_GLOBAL);
    return dtype_is_float(op->type) && !only_moves;
}

// Other arithmetic would hold registers that `array_registers` does not see.
static bool only_multiplies(Op *loop) {
    int commits = 0;
    FOR_EACH_NESTED (op, loop) {
        if (computes_floats(op) || meets_other_threads(op) ||
            (op->kind == OP_WGMMA_COMMIT && op->parent->owner != loop))
            return false;
        commits += op->kind == OP_WGMMA_COMMIT;
    }
    return commits > 0 && !has_jump_out(loop);
}

// More registers could cost the SM its second block, and that block would have covered the wait.
static bool has_sm_to_itself(const Unit *unit, const Op *loop) {
    const Op *role = ir_enclosing(loop, OP_THREADS);
    return (role && role->attr[THREADS_REGISTERS]) ||
           2 * unit->kernel->attr[KERNEL_SHARED_BYTES] > unit->target->shared_bytes;
}

bool is_idle_gemm_loop(const Unit *unit, Op *op) {
    return op->kind == OP_FOR && op->args[0]->facts.min >= 1 && has_sm_to_itself(unit, op) &&
           only_multiplies(op) && !is_scheduled_by_hand(unit->kernel);
}

int64_t idle_registers_in(const Unit *unit, Op *loop) {
    return registers_at(unit, loop) - array_registers(unit, loop) - LOOP_REGISTERS;
}

const Op *last_wgmma_commit(const Op *loop) {
    const Op *op = loop->regions[0]->last;
    while (op->kind != OP_WGMMA_COMMIT)
        op = op->prev;
    return op;
}
