// A gemm with fewer rows than wgmma takes runs on mma.sync, whose operands pass through registers.
// Where the accumulators leave no room for those, ptxas spills. The transposed product has rows
// enough for wgmma, which reads both operands from shared memory:
//
//     gemm @a[32, 64], @b[64, 512], @c         gemm transpose(@b), transpose(@a), @c[512, 32]
//     parallel { ... @c[i, j] }                parallel { ... @c[j, i] }
#include "analysis/access.h"
#include "ir/loops.h"
#include "ir/rewrite.h"
#include "ir/roles.h"
#include "passes/list.h"
#include "target/gemm.h"
#include "target/matrix_unit.h"
#include "target/resources.h"
#include "target/thresholds.h"

static bool runs_on_wgmma(Gemm gemm, ThreadRange threads) {
    gemm.warps = (WarpGrid){.rows = threads.count / WARP_THREADS, .columns = 1};
    return !wgmma_unit.why_not(&gemm, threads) && !mma_sync_unit.why_not(&gemm, threads) &&
           gemm.m % ((int64_t)gemm.warps.rows * MMA_ROWS) == 0;
}

static bool gains_by_transposing(const Op *op) {
    Gemm gemm = gemm_of(op);
    return !op->attr[GEMM_UNAWAITED] && gemm.m < WARPGROUP_ROWS && dtype_bytes(gemm.dtype) == 2 &&
           gemm.a.tile->buffer->scope == SCOPE_SHARED &&
           gemm.b.tile->buffer->scope == SCOPE_SHARED &&
           runs_on_wgmma((Gemm){gemm.b, gemm.a, gemm.c, gemm.n, gemm.m, gemm.k, gemm.dtype, {0}},
                         threads_at(op));
}

// Another fragment in the same statement would want the sums in the layout that they had.
static bool meets_no_other_fragment(const Unit *unit, const Access *use) {
    Accesses beside = accesses_within(unit->scratch, ir_enclosing(use->op, OP_PARALLEL) ?: use->op);
    VEC_EACH (other, &beside)
        if (other->buffer != use->buffer && other->buffer->scope == SCOPE_FRAGMENT)
            return false;
    return true;
}

static bool suits_transposing(const Unit *unit, const Access *use) {
    const Op *op = use->op;
    if (use->place->buffer != use->buffer || !meets_no_other_fragment(unit, use))
        return false;
    if (op->kind == OP_LOAD || op->kind == OP_STORE)
        return true;
    return use->place->kind == OP_TILE && tile_is_whole(use->place) &&
           (op->kind == OP_GEMM ? use->writes && gains_by_transposing(op)
                                : op->kind == OP_FILL || (op->kind == OP_COPY && use->reads));
}

static bool should_transpose(const Unit *unit, const Accesses *all, const Buffer *sums) {
    if (sums->scope != SCOPE_FRAGMENT || sums->rank != 2 || sums->layout)
        return false;
    Accesses uses = accesses_to(unit->scratch, all, sums);
    VEC_EACH (use, &uses)
        if (!suits_transposing(unit, use))
            return false;
    return true;
}

static void transpose_gemm(Rewriter *r, const Op *op, Buffer *transposed) {
    Op shape = *op;
    shape.args =
        (Op *[]){rewrite_value(r, op->args[GEMM_B]), rewrite_value(r, op->args[GEMM_A]),
                 rewrite_value(r, op->args[GEMM_CLEAR]), build_whole_tile(&r->b, transposed)};
    shape.attr[GEMM_TRANSPOSE_A] = !op->attr[GEMM_TRANSPOSE_B];
    shape.attr[GEMM_TRANSPOSE_B] = !op->attr[GEMM_TRANSPOSE_A];
    shape.attr[GEMM_POLICY] = POLICY_FULL_ROW;
    build(&r->b, &shape);
}

// Layout inference lets each thread keep its own elements, so this costs nothing.
static void transpose_back(Builder *b, Buffer *transposed, Buffer *sums) {
    Builder body = open_parallel(b, 2, sums->shape, NULL);
    Op *const *at = body.block->vars;
    build_store(&body, sums, at, build_load(&body, transposed, (Op *[]){at[1], at[0]}));
}

typedef struct Transposer {
    bool *is_chosen;     // By buffer.
    Buffer **transposed; // Likewise.
} Transposer;

static const Op *sums_named_by(const Op *op) {
    if (op->kind == OP_GEMM || op->kind == OP_FILL)
        return op_last_arg(op);
    return op->kind == OP_COPY ? op->args[0] : op;
}

static bool visit(Rewriter *r, Op *op) {
    const Transposer *t = r->state;
    Buffer *sums = sums_named_by(op)->buffer;
    if (!sums || op->kind == OP_TILE || !t->is_chosen[sums->id])
        return false;
    Builder *b = &r->b;
    Buffer **transposed = &t->transposed[sums->id];
    if (op->kind == OP_ALLOC) {
        rewrite_copy(r, op);
        *transposed = build_alloc(b, sums->name, SCOPE_FRAGMENT, sums->dtype, 2,
                                  (int64_t[]){buffer_extent(sums, 1), buffer_extent(sums, 0)});
    } else if (op->kind == OP_GEMM) {
        transpose_gemm(r, op, *transposed);
    } else if (op->kind == OP_FILL) {
        build(b, &(Op){.kind = OP_FILL,
                       ARGS(rewrite_value(r, op->args[0]), build_whole_tile(b, *transposed))});
    } else if (op->kind == OP_COPY) {
        transpose_back(b, *transposed, sums);
        rewrite_copy(r, op);
    } else {
        Op *at[] = {rewrite_value(r, op->args[1]), rewrite_value(r, op->args[0])};
        if (op->kind == OP_LOAD)
            rewrite_bind(r, op, build_load(b, *transposed, at));
        else
            build_store(b, *transposed, at, rewrite_value(r, op_last_arg(op)));
    }
    return true;
}

bool transpose_sums(Unit *unit) {
    if (!unit->target->has_wgmma ||
        accumulator_words(unit) <= MAX_OVERLAPPED_REGISTERS * unit->kernel->attr[KERNEL_THREADS])
        return true;
    int count = unit->program->buffers.count;
    Transposer t = {NEW_ARRAY(unit->scratch, bool, count),
                    NEW_ARRAY(unit->scratch, Buffer *, count)};
    Accesses all = accesses_within(unit->scratch, unit->kernel);
    bool has_any = false;
    FOR_EACH_NESTED (op, unit->kernel) {
        const Buffer *sums = op->kind == OP_GEMM ? op->args[GEMM_C]->buffer : NULL;
        if (sums && !sums->base && should_transpose(unit, &all, sums))
            has_any = t.is_chosen[sums->id] = true;
    }
    if (has_any)
        rewrite_kernel(unit, visit, &t);
    return true;
}
