// Authors often keep running sums in a shared tile, although each iteration of a parallel loop only
// ever touches its own element. As a fragment, such a tile needs no barriers.
//
//     alloc @sums: shared f32[16]                alloc @sums: fragment f32[16]
//     for %k {
//         parallel 16 (%i) { @sums[%i] += ... }
//     }
#include "analysis/access.h"
#include "analysis/by_hand.h"
#include "analysis/control.h"
#include "ir/cluster.h"
#include "ir/loops.h"
#include "passes/list.h"

enum { MOST_BYTES_PER_THREAD = 64 }; // Of all such tiles.

static bool takes_own_element(const Access *access) {
    const Op *op = access->op, *loop = ir_enclosing(op, OP_PARALLEL);
    return (op->kind == OP_LOAD || op->kind == OP_STORE) && op->buffer == access->buffer && loop &&
           !loop->layout && !loop->attr[PARALLEL_ASYNC] && covers_buffer(loop, op);
}

// A tile that a serial loop only loads and uses is better off in a ring.
static bool is_updated_in_a_loop(const Accesses *uses) {
    for (int i = 1; i < uses->count; i++) {
        const Op *load = uses->at[i - 1].op, *store = uses->at[i].op;
        if (load->kind == OP_LOAD && store->kind == OP_STORE && outermost_loop(store) &&
            ir_enclosing(load, OP_PARALLEL) == ir_enclosing(store, OP_PARALLEL))
            return true;
    }
    return false;
}

static bool should_privatise(const Accesses *uses) {
    VEC_EACH (use, uses)
        if (!takes_own_element(use))
            return false;
    return is_updated_in_a_loop(uses);
}

// A role would have a copy of its own, and a gemm's fragments have first claim on the registers.
static bool has_registers_for_all_threads(Op *kernel) {
    FOR_EACH_NESTED (op, kernel)
        if (op->kind == OP_THREADS || op->kind == OP_GEMM || op->kind == OP_EXIT)
            return false;
    return cluster_size(kernel) == 1 && !is_scheduled_by_hand(kernel);
}

bool privatise_tiles(Unit *unit) {
    if (!has_registers_for_all_threads(unit->kernel))
        return true;
    Accesses all = accesses_within(unit->scratch, unit->kernel);
    int64_t room = MOST_BYTES_PER_THREAD * unit->kernel->attr[KERNEL_THREADS];
    FOR_EACH_NESTED (op, unit->kernel) {
        if (op->kind != OP_ALLOC || op->buffer->scope != SCOPE_SHARED ||
            buffer_bytes(op->buffer) > room)
            continue;
        Accesses uses = accesses_to(unit->scratch, &all, op->buffer);
        if (should_privatise(&uses)) {
            buffer_move(unit->program, op->buffer, SCOPE_FRAGMENT);
            room -= buffer_bytes(op->buffer);
        }
    }
    return true;
}
