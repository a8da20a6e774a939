// A narrow wgmma with both operands in shared memory takes all of that memory's bandwidth, and a
// thread's own loads wait until it is over. A loop that could have run under such a gemm would then
// start only after it. So the small tiles that it reads go to registers before the gemms start:
//
//     gemm @k, @q, @s                      parallel { @early = @peak }
//     gemm @v, @do, @dp                    gemm @k, @q, @s
//     parallel { @s -= @peak[%i] }         gemm @v, @do, @dp
//                                          parallel { @s -= @early[%i] }
#include "analysis/by_hand.h"
#include "analysis/statements.h"
#include "analysis/subscripts.h"
#include "ir/loops.h"
#include "ir/rewrite.h"
#include "passes/list.h"
#include "target/matrix_unit.h"
#include "target/thresholds.h"

enum { MOST_REGISTERS_EACH = 16 };

typedef struct Preload {
    Op *gemm, *load; // The first of the gemms, and a load after them.
    Buffer *fragment;
} Preload;

typedef VEC(Preload) Preloads;

// A fragment for the tile, in which each thread holds what it reads of it. NULL if that is large.
static Buffer *fragment_for(const Unit *unit, const Op *loop, const Op *load) {
    Buffer *tile = load->buffer;
    Layout layout;
    if (tile->rank != 1 || tile->base || load->parent->owner != loop ||
        !propose_for_fragment(loop, load, &layout) ||
        layout_span(&layout, 0) != buffer_extent(tile, 0) ||
        layout_registers(&layout, tile->dtype) > MOST_REGISTERS_EACH)
        return NULL;
    Buffer *fragment =
        ir_new_buffer(unit->program, tile->name, SCOPE_FRAGMENT, tile->dtype, tile->span);
    fragment->rank = 1;
    fragment->shape[0] = tile->shape[0];
    fragment->layout = arena_copy(unit->program->arena, &layout, sizeof layout);
    Op local = *load;
    local.buffer = fragment;
    return access_is_local(loop, &local) ? fragment : NULL;
}

// Looks at the loops from `first`, a gemm, to the first one that needs the last gemm of its run.
static void find_preloads(const Unit *unit, Op *first, Preloads *preloads) {
    Op *last = last_gemm_of_run(first), *op = last->next;
    if (last == first || !gemm_saturates_shared_memory(last))
        return;
    int64_t room = MAX_ACCUMULATOR_REGISTERS - live_fragment_registers(unit, last);
    Accesses passed = {0};
    for (; op && statements_commute(unit, last, op); op = op->next) {
        Accesses accesses = accesses_within(unit->scratch, op);
        VEC_EACH (access, &accesses)
            VEC_PUSH(unit->scratch, &passed, *access);
        VEC_EACH (access, &accesses) {
            if (op->kind != OP_PARALLEL || access->op->kind != OP_LOAD ||
                access->buffer->scope != SCOPE_SHARED || any_write(&passed, access->buffer))
                continue;
            Buffer *fragment = fragment_for(unit, op, access->op);
            if (fragment && (room -= layout_registers(fragment->layout, fragment->dtype)) >= 0)
                VEC_PUSH(unit->scratch, preloads, (Preload){first, access->op, fragment});
        }
    }
}

static bool visit(Rewriter *r, Op *op) {
    const Preloads *preloads = r->state;
    VEC_EACH (preload, preloads) {
        if (op == preload->gemm) {
            build(&r->b, &(Op){.kind = OP_ALLOC, .buffer = preload->fragment});
            build_fragment_copy(&r->b, preload->load->buffer, preload->fragment,
                                preload->fragment->layout);
        } else if (op == preload->load) {
            Op shape = *op;
            shape.buffer = preload->fragment;
            rewrite_shell(r, &shape);
            return true;
        }
    }
    return false;
}

static bool starts_run_of_gemms(const Op *op) {
    const Op *before = op->prev;
    while (before && op_is_pure(before))
        before = before->prev;
    return gemm_is_asynchronous(op) && !(before && gemm_is_asynchronous(before));
}

bool preload_vectors(Unit *unit) {
    Preloads preloads = {0};
    FOR_EACH_NESTED (op, unit->kernel)
        if (op->kind == OP_GEMM && starts_run_of_gemms(op))
            find_preloads(unit, op, &preloads);
    if (preloads.count && unit->kernel->attr[KERNEL_THREADS] <= 2 * WARPGROUP_THREADS &&
        !is_scheduled_by_hand(unit->kernel))
        rewrite_kernel(unit, visit, &preloads);
    return true;
}
