// An epilogue that reads a residual, a bias or scales leaves the tensor cores idle until they have
// arrived. So the threads make those reads in the middle of their loop (gemm_loops.h), while a
// wgmma runs.
//
//     for %n (%k) {                        for %n (%k) {
//         wgmma ...;  wgmma_commit             wgmma ...;  wgmma_commit
//         wgmma_wait                           if %k == %n // 2 { @ahead = read @R[%i] }
//     }                                        wgmma_wait
//     %r = read @R[%i]                     }
//                                          %r = @ahead
//
// A thread stalls if it starts more loads than the SM can keep in flight. So the reads go in
// batches, at even distances through the loop's second half. In its first half, the stores of the
// tile before are still on their way to memory.
#include "analysis/access.h"
#include "analysis/ordering.h"
#include "base/integer.h"
#include "ir/loops.h"
#include "ir/rewrite.h"
#include "passes/list.h"
#include "passes/thread/ahead.h"
#include "passes/thread/gemm_loops.h"
#include "target/thresholds.h"

typedef struct Preloader {
    Accesses all;
    const Op **late_for; // By op: the loop before it, if its value cannot be had in that loop.
    Buffer **ahead;      // By read.
    OpVec *reads;        // By loop: those that it makes for its epilogue.
} Preloader;

// What is late for an earlier loop of the block has been computed by the time of this one.
static bool has_late_operand(const Preloader *p, const Op *loop, const Op *op) {
    for (int i = 0; i < op->arg_count; i++)
        if (p->late_for[op->args[i]->id] == loop)
            return true;
    return false;
}

// Whether a tensor may have other contents after the op, through this thread or another.
static bool may_change_tensors(const Unit *unit, Op *op) {
    Accesses accesses = accesses_within(unit->scratch, op);
    VEC_EACH (access, &accesses)
        if (access->writes && access->buffer->scope == SCOPE_GLOBAL)
            return true;
    return op->kind != OP_FOR && (ir_effects(op) & FX_SYNC);
}

static OpVec reads_to_preload(const Unit *unit, const Preloader *p, Op *loop) {
    OpVec reads = {0};
    int64_t spare = idle_registers_in(unit, loop);
    bool may_have_changed = may_change_tensors(unit, loop);
    for (Op *op = loop->next; op && !op->regions[0] && !op_acquires(op) && op->kind != OP_GRID_SYNC;
         op = op->next) {
        if (!can_run_early(op) || has_late_operand(p, loop, op))
            p->late_for[op->id] = loop;
        may_have_changed = may_have_changed || may_change_tensors(unit, op);
        if (op->kind != OP_READ || op->buffer->scope != SCOPE_GLOBAL ||
            has_late_operand(p, loop, op) ||
            (may_have_changed && !is_read_only(unit->program, &p->all, op->buffer)))
            continue;
        spare -= value_registers(op);
        if (spare < 0)
            break;
        VEC_PUSH(unit->scratch, &reads, op);
    }
    return reads;
}

static int64_t registers_of(const OpVec *reads) {
    int64_t registers = 0;
    VEC_EACH (read, reads)
        registers += value_registers(*read);
    return registers;
}

static void build_batch(Rewriter *outer, const Op *loop, Op *iteration, Op *const *reads,
                        int count) {
    const Preloader *p = outer->state;
    Rewriter r = rewrite_fork(outer, NULL);
    Op *is_due = fold_binary(&r.b, OP_EQ, rewrite_value(&r, loop->regions[0]->vars[0]), iteration);
    r.b = open_if(&r.b, is_due);
    for (Op *op = loop->next; op != reads[count - 1]; op = op->next)
        if (!p->late_for[op->id])
            rewrite_copy(&r, op);
    for (int i = 0; i < count; i++) {
        r.b.span = reads[i]->span;
        rewrite_copy(&r, reads[i]);
        put_ahead(&r.b, p->ahead[reads[i]->id], rewrite_value(&r, reads[i]));
    }
    rewrite_join(&r);
}

static void build_batches(Rewriter *r, const Op *loop, const OpVec *reads) {
    int batches = (int)min_i64(ceil_div(registers_of(reads), MAX_LOADING_REGISTERS), reads->count);
    Op *distance = fold_by(&r->b, OP_FLOORDIV, rewrite_value(r, loop->args[0]), 2L * batches);
    for (int batch = 0; batch < batches; batch++) {
        int first = reads->count * batch / batches, end = reads->count * (batch + 1) / batches;
        build_batch(r, loop, fold_by(&r->b, OP_MUL, distance, batches + batch), reads->at + first,
                    end - first);
    }
}

static bool visit(Rewriter *r, Op *op) {
    const Preloader *p = r->state;
    const Op *loop = op->parent->owner;
    if (p->ahead[op->id]) {
        rewrite_bind(r, op, take_ahead(&r->b, p->ahead[op->id], op));
        return true;
    }
    if (p->reads[loop->id].count && op == last_wgmma_commit(loop)) {
        rewrite_copy(r, op);
        build_batches(r, loop, &p->reads[loop->id]);
        return true;
    }
    VEC_EACH (read, &p->reads[op->id])
        p->ahead[(*read)->id] = alloc_cleared_ahead(&r->b, *read);
    return false;
}

bool preload_epilogues(Unit *unit) {
    if (!unit->target->has_wgmma)
        return true;
    int op_count = unit->program->op_count;
    Preloader p = {.all = accesses_within(unit->scratch, unit->kernel),
                   .late_for = NEW_ARRAY(unit->scratch, const Op *, op_count),
                   .ahead = NEW_ARRAY(unit->scratch, Buffer *, op_count),
                   .reads = NEW_ARRAY(unit->scratch, OpVec, op_count)};
    bool has_any = false;
    FOR_EACH_NESTED (op, unit->kernel) {
        if (!is_idle_gemm_loop(unit, op))
            continue;
        p.reads[op->id] = reads_to_preload(unit, &p, op);
        has_any |= p.reads[op->id].count > 0;
    }
    if (has_any)
        rewrite_kernel(unit, visit, &p);
    return true;
}
