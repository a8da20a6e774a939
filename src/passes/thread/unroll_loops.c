// A thread that loads a little on each iteration of a serial loop spends its time waiting. So such
// a loop runs several iterations at once: their loads are in flight together, and neighbours become
// vectors. The iterations that are left over follow in a loop of their own.
//
//     for %n (%k) {              for %n / 4 (%i) { read @X[4 * %i] ... read @X[4 * %i + 3] }
//         read @X[%k]            for %n % 4 (%j) { read @X[%n / 4 * 4 + %j] }
//     }
#include "analysis/control.h"
#include "analysis/ordering.h"
#include "base/integer.h"
#include "ir/loops.h"
#include "ir/rewrite.h"
#include "passes/list.h"
#include "target/resources.h"
#include "target/thresholds.h"

enum { MAX_ITERATIONS_AT_ONCE = 8, MAX_UNROLLED_OPS = 1024 };

// In a grid with fewer threads for each SM, the loss of a resident block may add a whole wave. That
// cost a sum of columns 7% on an H200.
enum { THREADS_OF_MANY_WAVES = 6144 };

// A parallel loop that stores has been given batches of the right width already.
static bool prevents_unrolling(const Op *loop, const Op *op) {
    if (loop->attr[FOR_OVER_SLOTS] && op->kind == OP_WRITE && op->attr[WRITE_BATCH])
        return op->buffer->scope != SCOPE_LOCAL || op->args[0]->kind != OP_CONST;
    return op->kind == OP_FOR || op->kind == OP_LOOP ||
           (op_info(op->kind)->effects & (FX_SYNC | FX_JUMP | FX_OUTPUT)) ||
           (op->kind == OP_WRITE && op->attr[WRITE_ASYNC]);
}

static int64_t iterations_at_once(const Unit *unit, Op *loop) {
    int64_t ops = 0, bytes = 0;
    FOR_EACH_NESTED (op, loop) {
        if (op != loop && prevents_unrolling(loop, op))
            return 1;
        ops++;
        if (op->kind == OP_READ && op->buffer->scope == SCOPE_GLOBAL)
            bytes += (int64_t)dtype_bytes(op->type) * op->lanes;
    }
    int64_t registers = min_i64(MAX_LOADING_REGISTERS, thread_registers(unit) / 4);
    int64_t iterations = bytes ? MAX_ITERATIONS_AT_ONCE : 1;
    // No other block covers the waits of one that has its SM to itself. A loop with a fixed count
    // leaves no iterations over to run singly.
    if (most_blocks(unit->kernel) <= unit->target->sm_count && loop->args[0]->kind == OP_CONST &&
        unit->kernel->attr[KERNEL_REGISTERS] == MAX_THREAD_REGISTERS) {
        registers *= 2;
        for (int i = 0; i < 2 && bytes && loop->args[0]->constant.i % (2 * iterations) == 0; i++)
            iterations *= 2;
    }
    while (iterations > 1 &&
           (iterations > loop->args[0]->facts.max || iterations * bytes > 4 * registers ||
            iterations * ops > MAX_UNROLLED_OPS))
        iterations /= 2;
    return iterations;
}

// The writes of a batch are taken never to overlap, which does not hold between iterations. So each
// copy of a loop's body has batches of its own.
typedef struct Batches {
    int64_t count; // In the kernel as it was.
    int64_t copies;
} Batches;

static bool visit_body(Rewriter *r, Op *op) {
    const Batches *batches = r->state;
    if (op->kind != OP_WRITE || !op->attr[WRITE_BATCH])
        return op->kind == OP_ALLOC;
    Op shape = *op;
    shape.attr[WRITE_BATCH] += batches->copies * batches->count;
    rewrite_shell(r, &shape);
    return true;
}

// `count` runs of `iterations` iterations each, the first of which is iteration `first`.
static void build_runs(const Rewriter *r, const Op *loop, Op *first, Op *count,
                       int64_t iterations) {
    if (count->facts.max <= 0)
        return;
    Rewriter body = rewrite_fork(r, visit_body);
    body.b.span = loop->span;
    body.b = open_for(&body.b, count, false);
    Op *start = fold_add_scaled(&body.b, first, body.b.block->vars[0], iterations);
    for (int64_t i = 0; i < iterations; i++) {
        rewrite_bind(&body, loop->regions[0]->vars[0], fold_by(&body.b, OP_ADD, start, i));
        ((Batches *)r->state)->copies++;
        rewrite_block(&body, loop->regions[0]);
    }
    rewrite_join(&body);
}

static bool visit(Rewriter *r, Op *loop) {
    int64_t iterations = loop->kind == OP_FOR ? iterations_at_once(r->unit, loop) : 1;
    if (iterations == 1)
        return false;
    FOR_EACH_NESTED (op, loop)
        if (op->kind == OP_ALLOC)
            rewrite_shell(r, op);
    Builder *b = &r->b;
    Op *count = fold_by(b, OP_MAX, rewrite_value(r, loop->args[0]), 0);
    Op *runs = fold_by(b, OP_FLOORDIV, count, iterations);
    build_runs(r, loop, ir_int(b->program, count->type, 0), runs, iterations);
    build_runs(r, loop, fold_by(b, OP_MUL, runs, iterations),
               fold_by(b, OP_FLOORMOD, count, iterations), 1);
    return true;
}

// With no limit, ptxas would make the loads wait for one another again, to save registers. The
// limit is the highest there is, so it causes no spill. Gemms gain more from another block on their
// SM, and blocks that wait for one another must all stay resident.
static void allow_registers_for_loads(const Unit *unit) {
    FOR_EACH_NESTED (op, unit->kernel)
        if (op->kind == OP_MMA || op->kind == OP_WGMMA)
            return;
    Op *kernel = unit->kernel;
    double threads = most_blocks(kernel) * (double)kernel->attr[KERNEL_THREADS];
    if (!kernel->attr[KERNEL_REGISTERS] && !may_await_other_blocks(kernel) &&
        threads / unit->target->sm_count >= THREADS_OF_MANY_WAVES)
        kernel->attr[KERNEL_REGISTERS] = thread_registers(unit);
}

bool unroll_loops(Unit *unit) {
    bool has_any = false;
    Batches batches = {0};
    FOR_EACH_NESTED (op, unit->kernel) {
        has_any |= op->kind == OP_FOR && iterations_at_once(unit, op) > 1;
        batches.count = max_i64(batches.count, op->kind == OP_WRITE ? op->attr[WRITE_BATCH] : 0);
    }
    if (!has_any)
        return true;
    rewrite_kernel(unit, visit, &batches);
    allow_registers_for_loads(unit);
    return true;
}
