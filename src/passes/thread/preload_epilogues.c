// An epilogue that reads a residual, a bias or scales leaves the tensor cores idle until they have
// arrived. Threads that only issue wgmmas have time and registers to spare, so they make those
// reads in the middle of their loop, while a wgmma runs.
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
#include "analysis/by_hand.h"
#include "analysis/coalescing.h"
#include "analysis/control.h"
#include "analysis/ordering.h"
#include "base/integer.h"
#include "ir/loops.h"
#include "ir/rewrite.h"
#include "passes/list.h"
#include "passes/thread/ahead.h"
#include "target/resources.h"
#include "target/thresholds.h"

typedef struct Preloader {
    Accesses all;
    const Op **late_for; // By op: the loop before it, if its value cannot be had in that loop.
    Buffer **ahead;      // By read.
    OpVec *reads;        // By loop: those that it makes for its epilogue.
} Preloader;

static bool meets_other_threads(const Op *op) {
    return op->kind == OP_BARRIER || op->kind == OP_BARRIER_MEET || op->kind == OP_WARP_SYNC ||
           op->kind == OP_GRID_SYNC || op_acquires(op);
}

// Other arithmetic would hold registers that `array_registers` does not see.
static bool only_multiplies(Op *loop) {
    int commits = 0;
    FOR_EACH_NESTED (op, loop) {
        if (dtype_is_float(op->type) || meets_other_threads(op) ||
            (op->kind == OP_WGMMA_COMMIT && op->parent->owner != loop))
            return false;
        commits += op->kind == OP_WGMMA_COMMIT;
    }
    return commits > 0 && !has_jump_out(loop);
}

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
    int64_t spare = registers_at(unit, loop) - array_registers(unit, loop) - LOOP_REGISTERS;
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

// ptxas would keep a register that may be unwritten alive through all that comes before the loop.
static void clear_ahead(Rewriter *r, const OpVec *reads) {
    const Preloader *p = r->state;
    VEC_EACH (each, reads) {
        const Op *read = *each;
        Op *zeros[VECTOR_BYTES];
        for (int lane = 0; lane < read->lanes; lane++)
            zeros[lane] = ir_constant(r->b.program, read->type, (Scalar){0});
        p->ahead[read->id] = alloc_ahead(&r->b, read);
        put_ahead(&r->b, p->ahead[read->id], fold_pack(&r->b, zeros, read->lanes));
    }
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

static const Op *last_commit(const Op *loop) {
    const Op *op = loop->regions[0]->last;
    while (op->kind != OP_WGMMA_COMMIT)
        op = op->prev;
    return op;
}

static bool visit(Rewriter *r, Op *op) {
    const Preloader *p = r->state;
    const Op *loop = op->parent->owner;
    if (p->ahead[op->id]) {
        rewrite_bind(r, op, take_ahead(&r->b, p->ahead[op->id], op));
        return true;
    }
    if (p->reads[loop->id].count && op == last_commit(loop)) {
        rewrite_copy(r, op);
        build_batches(r, loop, &p->reads[loop->id]);
        return true;
    }
    clear_ahead(r, &p->reads[op->id]);
    return false;
}

// More registers could cost the SM its second block, and that block would have covered the wait.
static bool has_sm_to_itself(const Unit *unit, const Op *loop) {
    const Op *role = ir_enclosing(loop, OP_THREADS);
    return (role && role->attr[THREADS_REGISTERS]) ||
           2 * unit->kernel->attr[KERNEL_SHARED_BYTES] > unit->target->shared_bytes;
}

bool preload_epilogues(Unit *unit) {
    if (!unit->target->has_wgmma || is_scheduled_by_hand(unit->kernel))
        return true;
    int op_count = unit->program->op_count;
    Preloader p = {.all = accesses_within(unit->scratch, unit->kernel),
                   .late_for = NEW_ARRAY(unit->scratch, const Op *, op_count),
                   .ahead = NEW_ARRAY(unit->scratch, Buffer *, op_count),
                   .reads = NEW_ARRAY(unit->scratch, OpVec, op_count)};
    bool has_any = false;
    FOR_EACH_NESTED (op, unit->kernel) {
        if (op->kind != OP_FOR || op->args[0]->facts.min < 1 || !has_sm_to_itself(unit, op) ||
            !only_multiplies(op))
            continue;
        p.reads[op->id] = reads_to_preload(unit, &p, op);
        has_any |= p.reads[op->id].count > 0;
    }
    if (has_any)
        rewrite_kernel(unit, visit, &p);
    return true;
}
