// Leaves parallel loops with static extents and none inside another.
//
// Perfect nests merge; other inner loops run serially in their thread. A run-time extent takes a
// static bound and a guard if there is a modest one, and is otherwise walked in chunks.
//
//     parallel %n (%i) {...}      for ceil(%n / 1024) (%c) {
//                                     parallel 1024 (%k) { if %i < %n {...} }
//                                 }
#include "analysis/access.h"
#include "base/integer.h"
#include "ir/loops.h"
#include "ir/rewrite.h"
#include "passes/list.h"

enum { MAX_GUARDED_EXTENT = 4096, CHUNK_PER_THREAD = 8, NARROWEST_CHUNK = 64 };

// The one loop in the body of `outer`, if what precedes it may be repeated for each iteration.
static Op *perfectly_nested(const Unit *unit, const Op *outer) {
    Op *inner = outer->regions[0]->last;
    if (!inner || inner->kind != OP_PARALLEL)
        return NULL;
    Accesses accesses = accesses_within(unit->scratch, inner);
    for (const Op *op = outer->regions[0]->first; op != inner; op = op->next)
        if (!op_is_pure(op) &&
            (op->kind != OP_LOAD || may_write(unit->program, &accesses, op->buffer)))
            return NULL;
    for (int i = 0; i < inner->arg_count; i++)
        if (inner->args[i]->kind != OP_CONST)
            return NULL;
    return inner;
}

// A variable that is a tile's whole subscript cannot usefully pass that tile's extent.
static int64_t static_bound(Op *loop, const Op *var, const Op *extent) {
    int64_t bound = extent->facts.max;
    FOR_EACH_OP (op, loop->regions[0])
        for (int dim = 0; (op->kind == OP_LOAD || op->kind == OP_STORE) && dim < op->buffer->rank;
             dim++)
            if (op->buffer->scope == SCOPE_FRAGMENT && op->args[dim] == var)
                bound = min_i64(bound, buffer_extent(op->buffer, dim));
    return bound;
}

typedef struct Axis {
    Op *var, *extent;
    Op *chunk; // The variable of the serial loop over its chunks, if any.
} Axis;

// Of the last axis. With the rows before it, a chunk gives each thread a few iterations.
static int64_t chunk_size(const Op *loop, Op *const *extents, int last) {
    int64_t size = (int64_t)CHUNK_PER_THREAD * ir_thread_count(loop);
    for (int i = 0; i < last; i++)
        if (extents[i]->constant.i > 1)
            size = align_up(ceil_div(size, extents[i]->constant.i), NARROWEST_CHUNK);
    return size;
}

static Op *static_extent(Rewriter *r, Op *loop, Axis *axis, int64_t size) {
    if (axis->extent->kind == OP_CONST && axis->extent->constant.i <= INT32_MAX)
        return build_i32(&r->b, axis->extent->constant.i);
    int64_t bound = static_bound(loop, axis->var, axis->extent);
    if (bound <= MAX_GUARDED_EXTENT || bound < axis->extent->facts.max)
        return build_i32(&r->b, bound);
    Op *last = fold_by(&r->b, OP_SUB, fold_by(&r->b, OP_MAX, axis->extent, 0), 1);
    r->b =
        open_for(&r->b, fold_by(&r->b, OP_ADD, fold_by(&r->b, OP_FLOORDIV, last, size), 1), false);
    axis->chunk = r->b.block->vars[0];
    return build_i32(&r->b, size);
}

// Computes ahead of the loop what is the same in every iteration; the body then finds it there.
static void hoist_invariants(Rewriter *r, const Op *loop) {
    FOR_EACH_OP (op, loop->regions[0]) {
        bool is_invariant = op_is_pure(op);
        for (int i = 0; i < op->arg_count; i++)
            is_invariant &= !ir_is_within(rewrite_value(r, op->args[i]), loop);
        if (is_invariant)
            rewrite_op(r, op);
    }
}

static void flatten(Rewriter *r, Op *loop) {
    Op *nest[MAX_RANK], *extents[MAX_RANK];
    Axis axes[MAX_RANK];
    int depth = 0, rank = 0;
    for (Op *level = loop; level && rank + level->arg_count <= MAX_RANK;
         level = perfectly_nested(r->unit, level)) {
        nest[depth++] = level;
        for (int i = 0; i < level->arg_count; i++) {
            axes[rank++] =
                (Axis){level->regions[0]->vars[i], rewrite_value(r, level->args[i]), NULL};
            if (axes[rank - 1].extent->facts.max <= 0)
                return;
        }
    }
    hoist_invariants(r, loop);
    for (int i = 0; i < rank; i++)
        extents[i] =
            static_extent(r, loop, &axes[i], i == rank - 1 ? chunk_size(loop, extents, i) : 1);
    r->b = open_parallel(&r->b, rank, extents, loop->layout);
    Op *inside = build_bool(&r->b, true);
    for (int i = 0; i < rank; i++) {
        r->b.block->vars[i]->name = axes[i].var->name;
        Op *value = fold_cast(&r->b, axes[i].var->type, r->b.block->vars[i]);
        if (axes[i].chunk)
            value = fold_add_scaled(&r->b, value, axes[i].chunk, extents[i]->constant.i);
        rewrite_bind(r, axes[i].var, value);
        inside =
            fold_binary(&r->b, OP_AND, inside, fold_binary(&r->b, OP_LT, value, axes[i].extent));
    }
    r->b = open_if(&r->b, inside);
    for (int level = 0; level < depth; level++)
        FOR_EACH_OP (op, nest[level]->regions[0])
            if (level == depth - 1 || op != nest[level + 1])
                rewrite_op(r, op);
}

static void serialise(Rewriter *r, const Op *loop) {
    for (int i = 0; i < loop->arg_count; i++) {
        r->b = open_for(&r->b, rewrite_value(r, loop->args[i]), false);
        rewrite_bind(r, loop->regions[0]->vars[i], r->b.block->vars[0]);
    }
    rewrite_block(r, loop->regions[0]);
}

static bool visit(Rewriter *r, Op *op) {
    if (op->kind != OP_PARALLEL)
        return false;
    Builder outer = r->b;
    if (ir_enclosing(op, OP_PARALLEL))
        serialise(r, op);
    else
        flatten(r, op);
    r->b = outer;
    return true;
}

bool flatten_loops(Unit *unit) {
    rewrite_kernel(unit, visit, NULL);
    return true;
}
