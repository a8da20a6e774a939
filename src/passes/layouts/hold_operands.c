// A wgmma reads its A from shared memory each time, and that is a third or more of all that it
// reads. Where a loop multiplies by the same A again and again, and registers are idle, A is loaded
// into them once. That saves shared memory's bandwidth and power, and frees the tile for the next
// load as soon as the loop starts.
//
//     for %k {                          parallel { @held = @q }
//         gemm @q, @keys, @s            for %k {
//         ...                               gemm @held, @keys, @s
#include "analysis/access.h"
#include "analysis/by_hand.h"
#include "analysis/control.h"
#include "analysis/region.h"
#include "analysis/statements.h"
#include "base/integer.h"
#include "ir/loops.h"
#include "ir/rewrite.h"
#include "passes/list.h"
#include "target/gemm.h"
#include "target/matrix_unit.h"
#include "target/resources.h"
#include "target/thresholds.h"

enum {
    MIN_TRIPS = 4,
    POWERS = 16, // Registers of those that are on their way to a sum, beside their exponents.
};

// What the loop's fragments may grow by. A block that could share its SM is better off doing so,
// and one that gathers leaves more of the registers to its producer.
static int64_t idle_registers(const Unit *unit, Op *loop) {
    int threads = (int)unit->kernel->attr[KERNEL_THREADS];
    int64_t used = 0;
    FOR_EACH_NESTED (op, unit->kernel)
        if (op->kind == OP_THREADS || (op->kind == OP_PARALLEL && only_fetches(op)))
            return 0;
    FOR_EACH_OP (op, loop->regions[0]) {
        bool sums_powers = op->kind == OP_FOLD && op->attr[FOLD_POWERS];
        if (!op_is_pure(op))
            used = max_i64(used, live_fragment_registers(unit, op) + (sums_powers ? POWERS : 0));
    }
    if (used + FEWEST_SPARE_REGISTERS <= launch_registers(2 * threads))
        return 0;
    int most = (SM_REGISTERS - PRODUCER_REGISTERS * WARPGROUP_THREADS) / threads / 8 * 8;
    return most - LOOP_REGISTERS - used;
}

// Two wgmmas of one width share their As' registers, unless a second stage lets them run together.
// A held operand would then be copied on every iteration.
static bool would_share_registers(Op *loop, const Op *op) {
    FOR_EACH_OP (other, loop->regions[0])
        if (other->kind == OP_GEMM && buffer_is_in_registers(other->args[GEMM_A]->buffer) &&
            gemm_of(other).n == gemm_of(op).n)
            return loop->attr[FOR_STAGES] < ESSENTIAL_STAGES;
    return false;
}

// A gemm that only adds to its accumulator can stay in flight into the next iteration, which it
// could not with A in registers.
static bool would_gain(const Unit *unit, Op *loop, const Op *op) {
    if (!matrix_unit_of(op)->reads_shared_memory || op->attr[GEMM_TRANSPOSE_A])
        return false;
    const Op *a = op->args[GEMM_A];
    Accesses within = accesses_within(unit->scratch, loop);
    return a->buffer->scope == SCOPE_SHARED && a->buffer->rank == 2 && !a->buffer->base &&
           tile_is_whole(a) && accesses_to(unit->scratch, &within, a->buffer).count == 1 &&
           !is_allocated_within(loop, a->buffer) &&
           accesses_to(unit->scratch, &within, op->args[GEMM_C]->buffer).count > 1;
}

// Adds the loop's gemms whose A is to be held.
static void choose_gemms(const Unit *unit, Op *loop, OpVec *chosen) {
    int64_t taken = 0;
    FOR_EACH_OP (op, loop->regions[0]) {
        if (!would_gain(unit, loop, op) || would_share_registers(loop, op))
            continue;
        Gemm gemm = gemm_of(op);
        Layout layout = gemm_operand_layout(&gemm, GEMM_A);
        taken += layout_registers(&layout, gemm.dtype);
        if (taken <= idle_registers(unit, loop))
            VEC_PUSH(unit->scratch, chosen, op);
    }
}

static Op *build_held(Builder *b, const Op *op) {
    Gemm gemm = gemm_of(op);
    Layout layout = gemm_operand_layout(&gemm, GEMM_A);
    Buffer *tile = gemm.a.tile->buffer;
    Buffer *held = build_alloc_like(b, build_whole_tile(b, tile), SCOPE_FRAGMENT, gemm.dtype);
    held->layout = arena_copy(b->program->arena, &layout, sizeof layout);
    build_fragment_copy(b, tile, held, held->layout);
    return build_whole_tile(b, held);
}

typedef struct Holder {
    OpVec gemms;
    Op **held; // By gemm: the whole of its fragment.
} Holder;

static bool visit(Rewriter *r, Op *op) {
    Holder *h = r->state;
    VEC_EACH (gemm, &h->gemms)
        if ((*gemm)->parent->owner == op)
            h->held[(*gemm)->id] = build_held(&r->b, *gemm);
    if (!h->held[op->id])
        return false;
    Op shape = *op, *args[4];
    for (int i = 0; i < COUNT_OF(args); i++)
        args[i] = i == GEMM_A ? h->held[op->id] : rewrite_value(r, op->args[i]);
    shape.args = args;
    build(&r->b, &shape);
    return true;
}

bool hold_operands(Unit *unit) {
    Holder holder = {0};
    FOR_EACH_NESTED (op, unit->kernel)
        if (op->kind == OP_FOR && op->args[0]->facts.max >= MIN_TRIPS &&
            unit->kernel->attr[KERNEL_THREADS] > WARPGROUP_THREADS)
            choose_gemms(unit, op, &holder.gemms);
    if (!holder.gemms.count || is_scheduled_by_hand(unit->kernel))
        return true;
    holder.held = NEW_ARRAY(unit->scratch, Op *, unit->program->op_count);
    rewrite_kernel(unit, visit, &holder);
    return true;
}
