// Atomics on one element take turns, so a grid whose blocks all add to the same few counters, as a
// histogram's do, can spend longer on those than on its loads. Fewer blocks then do the work of
// all, and keep their sums in registers until they end. Only integers are summed so, since their
// sums are the same in any order.
//
//     kernel 4096 (%bx) {                       kernel 528 (%first) {
//         ...                                       for %bx in %first, %first + 528, ... {
//         parallel (%i) { @C[%i] += %x }                ...
//     }                                                 parallel (%i) { @sums[%i] += %x }
//                                                   }
//                                                   parallel (%i) { @C[%i] += @sums[%i] }
//                                               }
#include "analysis/by_hand.h"
#include "analysis/control.h"
#include "analysis/dependence.h"
#include "analysis/ordering.h"
#include "analysis/region.h"
#include "base/integer.h"
#include "ir/cluster.h"
#include "ir/loops.h"
#include "passes/list.h"

enum {
    // Half of an SM's threads keep DRAM busy, and make half the queue that all would.
    THREADS_PER_SM = 1024,
    // A block's turn at its counters takes as long as DRAM needs for about 90 bytes for each of
    // theirs. It is worth sparing if it comes to half the time of the block's loads.
    LOADED_BYTES_PER_COUNTED = 180,
    // Counters that lie further apart than this take their turns side by side.
    QUEUE_BYTES = 1024,
    MAX_SUMS_PER_THREAD = 16,
};

typedef struct Tally {
    Box box; // Of the atomic.
    Buffer *sums;
} Tally;

typedef VEC(Tally) Tallies;

// 0 if the loop's extents are not all constants.
static double iterations(const Op *loop) {
    double count = 1;
    for (int axis = 0; axis < loop->arg_count; axis++)
        count *= loop->args[axis]->kind == OP_CONST ? (double)loop->args[axis]->constant.i : 0;
    return count;
}

// Whether all blocks add integers to the same box here, and nothing else touches its tensor.
static bool is_tally(const Unit *unit, const Accesses *all, const Op *op, Box *box) {
    const Op *loop = ir_enclosing(op, OP_PARALLEL);
    if (!only_adds(op) || op->buffer->scope != SCOPE_GLOBAL || op->buffer->role == ROLE_MEMORY ||
        !dtype_is_integer(op->buffer->dtype) || !loop || loop->parent->owner != unit->kernel ||
        iterations(loop) < 1 || iterations(loop) > MAX_SUMS_PER_THREAD * ir_thread_count(loop) ||
        !box_of(loop, op, box))
        return false;
    for (int dim = 0; dim < op->buffer->rank; dim++)
        if (box->starts[dim].count)
            return false;
    VEC_EACH (other, all)
        if (other->op != op && other->buffer->scope == SCOPE_GLOBAL &&
            (other->buffer->role == ROLE_MEMORY ||
             may_share_bytes(unit->program, other->buffer, buffer_root(op->buffer))))
            return false;
    return true;
}

// What one block reads from tensors, at most.
static double loaded_bytes(const Accesses *all) {
    double total = 0;
    VEC_EACH (access, all) {
        if (access->buffer->scope != SCOPE_GLOBAL || !access->reads || only_adds(access->op))
            continue;
        const Op *place = access->place;
        double bytes = dtype_bytes(place->buffer->dtype);
        for (int dim = 0; place->kind == OP_TILE && dim < place->buffer->rank; dim++)
            bytes *= (double)tile_extent(place, dim)->facts.max;
        for (const Op *outer = access->op; outer->kind != OP_KERNEL; outer = outer->parent->owner)
            for (int i = 0;
                 (outer->kind == OP_FOR || outer->kind == OP_PARALLEL) && i < outer->arg_count; i++)
                bytes *= (double)outer->args[i]->facts.max;
        total += bytes;
    }
    return total;
}

// Whether the blocks are plain ones in a row, which could as well run one after another.
static bool can_merge(Op *kernel) {
    FOR_EACH_NESTED (op, kernel)
        if (op->kind == OP_GEMM || op->kind == OP_THREADS || op->kind == OP_LOOP)
            return false;
    return op_is_int(kernel->args[1], 1) && op_is_int(kernel->args[2], 1) &&
           cluster_size(kernel) == 1 && !has_jump_out(kernel) && !first_ordering(kernel) &&
           !may_await_other_blocks(kernel) && !is_scheduled_by_hand(kernel);
}

static Tallies crowded_tallies(const Unit *unit) {
    Accesses all = accesses_within(unit->scratch, unit->kernel);
    Tallies tallies = {0};
    double counted_bytes = 0;
    FOR_EACH_NESTED (op, unit->kernel) {
        Box box;
        if (!is_tally(unit, &all, op, &box))
            continue;
        VEC_PUSH(unit->scratch, &tallies, (Tally){box, NULL});
        counted_bytes += iterations(box.loop) * dtype_bytes(op->buffer->dtype);
    }
    bool is_crowded =
        (double)min_i64((int64_t)counted_bytes, QUEUE_BYTES) * LOADED_BYTES_PER_COUNTED >
        loaded_bytes(&all);
    return is_crowded ? tallies : (Tallies){0};
}

static bool add_to_sums(Rewriter *r, Op *op) {
    const Tallies *tallies = r->state;
    VEC_EACH (tally, tallies) {
        if (op != tally->box.access)
            continue;
        Op *const *at = rewrite_value(r, (Op *)tally->box.loop)->regions[0]->vars;
        build_store(&r->b, tally->sums, at,
                    fold_binary(&r->b, OP_ADD, build_load(&r->b, tally->sums, at),
                                rewrite_value(r, op_last_arg(op))));
        return true;
    }
    return false;
}

static void clear_sums(Builder *b, Tally *tally) {
    const Op *loop = tally->box.loop;
    DType dtype = tally->box.access->buffer->dtype;
    int64_t shape[MAX_RANK];
    shape_of_loop(loop, shape);
    b->span = tally->box.access->span;
    tally->sums = build_alloc(b, "sums", SCOPE_FRAGMENT, dtype, loop->arg_count, shape);
    build_fill_loop(b, ir_int(b->program, dtype, 0), build_whole_tile(b, tally->sums));
}

static void add_sums_to_tensor(Builder *b, const Tally *tally) {
    const Box *box = &tally->box;
    Op shape = *box->access, *args[MAX_RANK + 1];
    b->span = shape.span;
    Builder body = open_parallel(b, box->loop->arg_count, box->loop->args, NULL);
    for (int dim = 0; dim < shape.buffer->rank; dim++) {
        args[dim] = ir_int(b->program, shape.args[dim]->type, box->starts[dim].constant);
        if (box->axes[dim] != NO_AXIS)
            args[dim] = fold_add_scaled(&body, args[dim], body.block->vars[box->axes[dim]], 1);
    }
    args[shape.buffer->rank] = build_load(&body, tally->sums, body.block->vars);
    shape.args = args;
    build(&body, &shape);
}

static void shrink_grid(const Unit *unit, int64_t workers) {
    Op *kernel = unit->kernel, *most = ir_int(unit->program, DT_I32, workers);
    if (kernel->args[0]->kind != OP_CONST) {
        most = ir_new_op(unit->program, &(Op){.kind = OP_MIN,
                                              .type = DT_I32,
                                              .span = kernel->span,
                                              ARGS(kernel->args[0], most)});
        ir_insert(&unit->program->host, kernel, most);
    }
    kernel->args[0] = most;
    affine_place(kernel);
}

bool merge_blocks(Unit *unit) {
    Op *kernel = unit->kernel, *blocks = kernel->args[0];
    int64_t workers =
        unit->target->sm_count * max_i64(THREADS_PER_SM / kernel->attr[KERNEL_THREADS], 1);
    if (blocks->facts.max < 4 * workers || blocks != grid_extent(kernel, 0) || !can_merge(kernel))
        return true;
    Tallies tallies = crowded_tallies(unit);
    if (!tallies.count)
        return true;
    shrink_grid(unit, workers);

    Rewriter r;
    const Block *body = rewrite_begin(&r, unit, add_to_sums, &tallies);
    Builder outside = r.b;
    VEC_EACH (tally, &tallies)
        clear_sums(&outside, tally);
    Op *first = r.b.block->vars[0];
    Op *later = fold_by(&r.b, OP_SUB, fold_binary(&r.b, OP_SUB, blocks, first), 1);
    r.b =
        open_for(&r.b, fold_by(&r.b, OP_ADD, fold_by(&r.b, OP_FLOORDIV, later, workers), 1), false);
    Op *block = fold_add_scaled(&r.b, first, r.b.block->vars[0], workers);
    rewrite_bind(&r, first, fold_assume_below(&r.b, block, blocks));
    rewrite_block(&r, body);
    VEC_EACH (tally, &tallies)
        add_sums_to_tensor(&outside, tally);
    remove_dead_code(unit);
    return true;
}
