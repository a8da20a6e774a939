// A loop that loads, computes and loads again has nothing in flight while it computes. Where its
// threads meet on every iteration, ptxas cannot overlap the iterations either. So each iteration
// starts the next one's loads, and takes its own from the registers that the last one filled.
//
//     for %n (%k) {                    @ahead = read @X[0]
//         %x = read @X[%k]             for %n (%k) {
//         ...                              %x = @ahead;  @ahead = read @X[%k + 1] if %k + 1 < %n
//     }                                    ...
//                                      }
//
// It takes reads of tensors that the kernel never writes, at places that follow from the
// iteration's number, and only if they all fit in registers beside what the loop holds already.
#include "analysis/access.h"
#include "analysis/by_hand.h"
#include "analysis/control.h"
#include "analysis/ordering.h"
#include "ir/rewrite.h"
#include "passes/list.h"
#include "passes/schedule/pipeliner.h"
#include "passes/thread/ahead.h"
#include "target/resources.h"
#include "target/thresholds.h"

// A few scalars may cut into the loop's own registers, which costs ptxas an address to recompute.
enum { FEW_REGISTERS = 4 };

// What an op of the loop's body is computed from. Later kinds outweigh earlier ones.
typedef enum Origin { FROM_OUTSIDE, FROM_TRIP, FROM_ELSEWHERE } Origin;

typedef struct Prefetcher {
    Accesses all;
    Origin *origins; // By op.
    Buffer **ahead;  // By read.
    bool is_by_hand;
} Prefetcher;

static Origin origin_of_operands(const Prefetcher *p, const Op *loop, const Op *op) {
    Origin origin = FROM_OUTSIDE;
    for (int i = 0; i < op->arg_count; i++)
        if (ir_is_within(op->args[i], loop) && p->origins[op->args[i]->id] > origin)
            origin = p->origins[op->args[i]->id];
    return origin;
}

static OpVec reads_to_prefetch(const Unit *unit, const Prefetcher *p, Op *loop) {
    OpVec reads = {0};
    p->origins[loop->regions[0]->vars[0]->id] = FROM_TRIP;
    // Nothing guards a pointer's reads, so an iteration that a jump would skip must make none.
    bool may_be_cut_short = has_jump_out(loop);
    FOR_EACH_OP (op, loop->regions[0]) {
        Origin origin = origin_of_operands(p, loop, op);
        p->origins[op->id] = can_run_early(op) ? origin : FROM_ELSEWHERE;
        if (op->kind == OP_READ && op->buffer->scope == SCOPE_GLOBAL && origin == FROM_TRIP &&
            is_read_only(unit->program, &p->all, op->buffer) &&
            !(may_be_cut_short && op->buffer->role == ROLE_MEMORY))
            VEC_PUSH(unit->scratch, &reads, op);
    }
    return reads;
}

static bool is_worth_it(const Unit *unit, Op *loop, const OpVec *reads) {
    int64_t ahead = 0;
    VEC_EACH (read, reads)
        ahead += value_registers(*read);
    // The iteration's own loads, which it may well widen, are live beside the next one's.
    int64_t needed =
        ahead <= FEW_REGISTERS ? 2 * ahead + FEWEST_SPARE_REGISTERS : 3 * ahead + LOOP_REGISTERS;
    return ahead > 0 && ahead <= MAX_LOADING_REGISTERS && (ir_effects(loop) & FX_SYNC) &&
           !first_acquire(loop) && needed + array_registers(unit, loop) <= registers_at(unit, loop);
}

typedef struct Prefetch {
    const Op *loop;
    OpVec reads;
} Prefetch;

static void load_ahead(Rewriter *r, const Part *part, Step step) {
    const Prefetcher *p = r->state;
    const Prefetch *prefetch = part->state;
    FOR_EACH_OP (op, prefetch->loop->regions[0]) {
        r->b.span = op->span;
        if (p->origins[op->id] != FROM_ELSEWHERE)
            rewrite_copy(r, op);
        if (!p->ahead[op->id])
            continue;
        Op shape = *op;
        shape.args =
            (Op *[]){rewrite_value(r, op->args[0]),
                     fold_binary(&r->b, OP_AND, step.exists, rewrite_value(r, op->args[1]))};
        // ptxas would sink an invariant load past the barriers, to the end of the iteration.
        shape.attr[READ_INVARIANT] = false;
        put_ahead(&r->b, p->ahead[op->id], build(&r->b, &shape));
    }
}

static void take_loaded(Rewriter *r, const Part *part, Step step) {
    (void)step;
    const Prefetcher *p = r->state;
    const Prefetch *prefetch = part->state;
    VEC_EACH (read, &prefetch->reads)
        rewrite_bind(r, *read, take_ahead(&r->b, p->ahead[(*read)->id], *read));
}

static void build_the_rest(Rewriter *r, const Part *part, Step step) {
    (void)step;
    const Prefetch *prefetch = part->state;
    rewrite_block(r, prefetch->loop->regions[0]);
}

static bool visit(Rewriter *r, Op *op) {
    const Prefetcher *p = r->state;
    // The author of a hand-written role has shared its registers out already.
    if (op->kind != OP_FOR || op->args[0]->facts.max < 2 ||
        (p->is_by_hand && ir_enclosing(op, OP_THREADS)))
        return p->ahead[op->id] != NULL;
    OpVec reads = reads_to_prefetch(r->unit, p, op);
    if (!is_worth_it(r->unit, op, &reads))
        return false;
    VEC_EACH (read, &reads)
        p->ahead[(*read)->id] = alloc_ahead(&r->b, *read);
    Prefetch prefetch = {op, reads};
    Part parts[] = {
        {0, take_loaded, &prefetch}, {1, load_ahead, &prefetch}, {0, build_the_rest, &prefetch}};
    pipeline_guarded(r, op, parts, COUNT_OF(parts));
    return true;
}

bool prefetch_loads(Unit *unit) {
    int op_count = unit->program->op_count;
    Prefetcher p = {.all = accesses_within(unit->scratch, unit->kernel),
                    .origins = NEW_ARRAY(unit->scratch, Origin, op_count),
                    .ahead = NEW_ARRAY(unit->scratch, Buffer *, op_count),
                    .is_by_hand = is_scheduled_by_hand(unit->kernel)};
    bool has_any = false;
    FOR_EACH_NESTED (op, unit->kernel) {
        OpVec reads = op->kind == OP_FOR ? reads_to_prefetch(unit, &p, op) : (OpVec){0};
        has_any |= is_worth_it(unit, op, &reads);
    }
    if (has_any)
        rewrite_kernel(unit, visit, &p);
    return true;
}
