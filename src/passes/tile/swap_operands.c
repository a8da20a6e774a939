// wgmma can read a float32 operand from shared memory only if K is its last dimension. An A that
// lies the other way can come through registers instead, but a B cannot. So for such a B this pass
// computes the transposed product, in which B is the first operand:
//
//                                    @ct = transpose(@c)
//     for %k {                       for %k {
//         gemm @a, @b, @c                copy @b, @f
//     }                                  gemm transpose(@f), transpose(@a), @ct
//                                    }
//                                    @c = transpose(@ct)
//
// The two transposes cost nothing, because layout inference gives @c the layout that makes each
// thread keep its own elements.
#include "analysis/access.h"
#include "analysis/control.h"
#include "ir/loops.h"
#include "ir/rewrite.h"
#include "ir/roles.h"
#include "passes/list.h"
#include "target/matrix_unit.h"

typedef struct Swapper {
    Op **gemm_of_loop;   // By loop: the gemm whose product is transposed throughout it.
    Buffer **transposed; // By gemm: its new accumulator.
} Swapper;

// Whether wgmma could run the gemm with that operand in registers and the other as its B.
static bool runs_with_first(const Op *op, int first) {
    if (op->kind != OP_GEMM || op->attr[GEMM_UNAWAITED])
        return false;
    Gemm gemm = gemm_of(op);
    if (first == GEMM_B)
        gemm = (Gemm){gemm.b, gemm.a, gemm.c, gemm.n, gemm.m, gemm.k, gemm.dtype, gemm.warps};
    if (gemm.dtype != DT_F32 || gemm.a.k_is_last || gemm.a.tile->buffer->scope != SCOPE_SHARED ||
        gemm.b.tile->buffer->scope != SCOPE_SHARED)
        return false;
    return wgmma_runs_from_registers(gemm, threads_at(op));
}

// The outermost loop in which nothing but the gemm touches its accumulator, or NULL.
static Op *loop_of_sums(const Unit *unit, Op *gemm) {
    const Op *c = gemm->args[GEMM_C];
    Op *found = NULL;
    if (c->buffer->rank != 2 || c->buffer->base || !tile_is_whole(c))
        return NULL;
    for (Op *outer = gemm->parent->owner; outer->kind == OP_FOR || outer->kind == OP_IF;
         outer = outer->parent->owner) {
        Accesses within = accesses_within(unit->scratch, outer);
        if (accesses_to(unit->scratch, &within, c->buffer).count > 1 ||
            is_allocated_within(outer, c->buffer))
            break;
        found = outer->kind == OP_FOR ? outer : found;
    }
    return found;
}

// Another gemm would want the accumulator, or what is made from it, in the layout that it had.
static bool is_only_gemm(const Unit *unit, const Op *gemm) {
    FOR_EACH_NESTED (op, unit->kernel)
        if (op->kind == OP_GEMM && op != gemm)
            return false;
    return true;
}

// The rows of the transposed product stand for B's columns in another order: bit i of a row's
// number is bit COLUMN_BITS[i] of its column's. A thread holds rows r and r + 8, and half a warp
// reads four values of K at once. In this order a thread's two columns are neighbours, and what
// half a warp reads from a swizzled tile lies in different banks.
static const int COLUMN_BITS[] = {1, 4, 2, 0, 3};

typedef enum Direction { ROW_TO_COLUMN, COLUMN_TO_ROW } Direction;

static Op *reorder(Builder *b, Op *index, Direction direction) {
    int64_t period = 1 << COUNT_OF(COLUMN_BITS);
    Op *result = fold_by(b, OP_MUL, fold_by(b, OP_FLOORDIV, index, period), period);
    for (int bit = 0; bit < COUNT_OF(COLUMN_BITS); bit++) {
        int from = direction == ROW_TO_COLUMN ? bit : COLUMN_BITS[bit];
        int to = direction == ROW_TO_COLUMN ? COLUMN_BITS[bit] : bit;
        result = fold_add_scaled(b, result, fold_digit(b, index, 1 << from, 2), 1 << to);
    }
    return result;
}

static void build_transpose(Builder *b, Buffer *sums, Buffer *transposed) {
    Builder body = open_parallel(b, 2, transposed->shape, NULL);
    Op *const *at = body.block->vars, *source[] = {at[1], reorder(&body, at[0], ROW_TO_COLUMN)};
    build_store(&body, transposed, at, build_load(&body, sums, source));
}

static void build_transpose_back(Builder *b, Buffer *transposed, Buffer *sums) {
    Builder body = open_parallel(b, 2, sums->shape, NULL);
    Op *const *at = body.block->vars, *source[] = {reorder(&body, at[1], COLUMN_TO_ROW), at[0]};
    build_store(&body, sums, at, build_load(&body, transposed, source));
}

// A fragment with B's elements, and its columns in the order of the transposed product's rows.
static Op *build_reordered_columns(Builder *b, const Op *tile) {
    Op *copy = build_matrix_like(b, tile, SCOPE_FRAGMENT, DT_F32), *subscripts[MAX_RANK];
    Builder body = open_parallel(b, 2, copy->buffer->shape, NULL);
    Op *const *at = body.block->vars;
    matrix_subscripts(&body, tile, at[0], reorder(&body, at[1], ROW_TO_COLUMN), subscripts);
    build_store(&body, copy->buffer, at, build_load(&body, tile->buffer, subscripts));
    return copy;
}

static void transpose_around(Rewriter *r, Op *loop, const Op *gemm) {
    const Swapper *s = r->state;
    Buffer *c = gemm->args[GEMM_C]->buffer;
    int64_t shape[] = {buffer_extent(c, 1), buffer_extent(c, 0)};
    Buffer *transposed = s->transposed[gemm->id] =
        build_alloc(&r->b, c->name, SCOPE_FRAGMENT, c->dtype, 2, shape);
    build_transpose(&r->b, c, transposed);
    rewrite_copy(r, loop);
    build_transpose_back(&r->b, transposed, c);
}

static bool visit(Rewriter *r, Op *op) {
    const Swapper *s = r->state;
    if (s->gemm_of_loop[op->id]) {
        transpose_around(r, op, s->gemm_of_loop[op->id]);
        return true;
    }
    Buffer *transposed = s->transposed[op->id];
    if (!transposed && !runs_with_first(op, GEMM_A))
        return false;
    Op shape = *op, *args[GEMM_C + 1];
    shape.args = args;
    Op *first = rewrite_value(r, op->args[transposed ? GEMM_B : GEMM_A]);
    args[GEMM_A] = transposed ? build_reordered_columns(&r->b, first)
                              : build_copy_to_matrix(&r->b, first, SCOPE_FRAGMENT, DT_F32);
    args[GEMM_B] = rewrite_value(r, op->args[transposed ? GEMM_A : GEMM_B]);
    args[GEMM_CLEAR] = rewrite_value(r, op->args[GEMM_CLEAR]);
    args[GEMM_C] =
        transposed ? build_whole_tile(&r->b, transposed) : rewrite_value(r, op->args[GEMM_C]);
    shape.attr[GEMM_TRANSPOSE_A] = shape.attr[GEMM_TRANSPOSE_B] = true;
    shape.attr[GEMM_POLICY] = transposed ? POLICY_FULL_ROW : op->attr[GEMM_POLICY];
    build(&r->b, &shape);
    return true;
}

bool swap_operands(Unit *unit) {
    if (!unit->target->has_wgmma)
        return true;
    Swapper s = {NEW_ARRAY(unit->scratch, Op *, unit->program->op_count),
                 NEW_ARRAY(unit->scratch, Buffer *, unit->program->op_count)};
    bool has_any = false;
    FOR_EACH_NESTED (op, unit->kernel) {
        Op *loop =
            runs_with_first(op, GEMM_B) && is_only_gemm(unit, op) ? loop_of_sums(unit, op) : NULL;
        if (loop)
            s.gemm_of_loop[loop->id] = op;
        has_any |= loop || runs_with_first(op, GEMM_A);
    }
    if (has_any)
        rewrite_kernel(unit, visit, &s);
    return true;
}
