// A grid of 144 large tiles takes 132 SMs two waves, and in the second most of them stand idle.
// This pass takes the grid's last rows into a launch of their own, where each tile is cut into
// smaller ones, so that all SMs share them.
//
//     kernel 8, 18 { 128 by 256 }         kernel 8, 16 { 128 by 256 }
//                                         kernel 8 * 4, 2 * 2 { 64 by 64 }
//
// A grid that cannot fill even one wave is cut up as a whole. Tiles are cut along M and N, never
// along K, so no sums are exchanged, and each is taken in the same order as before.
#include "analysis/control.h"
#include "analysis/separable.h"
#include "base/integer.h"
#include "ir/cluster.h"
#include "ir/rewrite.h"
#include "model/tiles.h"
#include "passes/list.h"

#include <math.h>

enum { SMALLEST_SIDE = 64, MOST_STAGES = 8 };

// The estimates are rough, so a tail has to promise both of these.
enum { LEAST_GAIN_PERCENT = 10, LEAST_GAIN_CLOCKS = 10000 };

typedef struct Tail {
    int axis;     // Of the grid.
    int64_t rows; // Along that axis, at its end.
    int64_t bands[CUT_COUNT];
    double clocks; // Of all launches.
} Tail;

// How many times smaller the tile becomes.
static int64_t shrinkage(const Separation *s, const int64_t *bands, const Buffer *tile) {
    int64_t times = 1;
    for (int dim = 0; dim < tile->rank; dim++) {
        int cut = cut_of_dimension(s, tile, dim);
        times *= cut < CUT_COUNT ? bands[cut] : 1;
    }
    return times;
}

static double repeats(const Op *op) {
    double count = 1;
    while ((op = ir_enclosing(op, OP_FOR)))
        count *= (double)op->args[0]->facts.max;
    return count;
}

static const Buffer *tile_loaded_by(const Op *op) {
    if (op->kind == OP_COPY && op->args[0]->buffer->scope == SCOPE_GLOBAL)
        return op->args[1]->buffer;
    return op->kind == OP_STORE && op->buffer->scope == SCOPE_SHARED ? op->buffer : NULL;
}

// A block takes as long as its gemms or its loads, whichever are slower. Its results are taken to
// have 16 bits.
static double block_clocks(const Unit *unit, const Separation *s, const int64_t *bands) {
    enum { RESULT_BYTES = 2 };
    double multiplying = 0, loading = 0;
    FOR_EACH_NESTED (op, unit->kernel) {
        const Buffer *tile = tile_loaded_by(op);
        if (op->kind == OP_GEMM) {
            Gemm gemm = gemm_of(op);
            multiplying += repeats(op) * gemm_clocks(card_for(unit->target), &gemm) /
                           (double)shrinkage(s, bands, gemm.c->buffer);
        } else if (tile) {
            loading += repeats(op) * contended_load_clocks((double)buffer_bytes(tile)) /
                       (double)shrinkage(s, bands, tile);
        }
    }
    double results = (double)(s->extents[ALONG_ROWS] * s->extents[ALONG_COLUMNS]) /
                     (double)(bands[ALONG_ROWS] * bands[ALONG_COLUMNS]);
    return fmax(multiplying, loading) + block_overhead_clocks(results * RESULT_BYTES);
}

static bool can_have_bands(const Separation *s, int cut, int64_t bands) {
    return bands == 1 || (s->can_cut[cut] && s->extents[cut] % (bands * SMALLEST_SIDE) == 0);
}

// The tail that saves the most time. It has no rows if the kernel is best left as it is.
static Tail choose_tail(const Unit *unit, const Separation *s) {
    int64_t sms = unit->target->sm_count, blocks = (int64_t)most_blocks(unit->kernel);
    double whole = block_clocks(unit, s, (int64_t[]){1, 1});
    double as_it_is = (double)ceil_div(blocks, sms) * whole;
    Tail best = {.clocks = as_it_is - fmax(as_it_is * LEAST_GAIN_PERCENT / 100, LEAST_GAIN_CLOCKS)};
    for (int axis = 0; axis < unit->kernel->arg_count; axis++) {
        int64_t row_blocks = blocks / unit->kernel->args[axis]->constant.i;
        Tail tail = {.axis = axis, .rows = ceil_div(blocks % sms, row_blocks)};
        int64_t tiles = tail.rows * row_blocks, *bands = tail.bands;
        double before = (double)ceil_div(blocks - tiles, sms) * whole +
                        (tiles < blocks ? launch_clocks(card_for(unit->target)) : 0);
        for (bands[0] = 1; can_have_bands(s, 0, bands[0]); bands[0] *= 2) {
            for (bands[1] = 1; can_have_bands(s, 1, bands[1]); bands[1] *= 2) {
                tail.clocks = before + block_clocks(unit, s, bands);
                if (tiles * bands[0] * bands[1] <= sms && tail.clocks < best.clocks)
                    best = tail;
            }
        }
    }
    return best;
}

typedef struct Cutter {
    const Separation *separation;
    const Tail *tail;
    Op *first[CUT_COUNT]; // The block's first row and column, in the author's tile.
    Buffer **smaller;     // By buffer.
    Op **own_variables; // By the old variable of a parallel loop: the new one, which counts from 0.
} Cutter;

static Op *cut_extent(Rewriter *r, int cut, Op *extent) {
    const Cutter *c = r->state;
    return cut == CUT_COUNT ? rewrite_value(r, extent)
                            : fold_by(&r->b, OP_FLOORDIV, extent, c->tail->bands[cut]);
}

static void build_smaller(Rewriter *r, const Op *alloc) {
    const Cutter *c = r->state;
    const Buffer *tile = alloc->buffer;
    int64_t shape[MAX_RANK];
    for (int dim = 0; dim < tile->rank; dim++)
        shape[dim] =
            cut_extent(r, cut_of_dimension(c->separation, tile, dim), tile->shape[dim])->constant.i;
    c->smaller[tile->id] =
        build_alloc(&r->b, tile->name, tile->scope, tile->dtype, tile->rank, shape);
}

// The block's band of a tile. That of a tensor follows `other`, the tile that it is copied to or
// from.
static Op *build_band(Rewriter *r, const Op *tile, const Op *other) {
    const Cutter *c = r->state;
    Buffer *smaller = c->smaller[tile->buffer->id];
    const Op *on_chip = smaller ? tile : other;
    Op *starts[MAX_RANK], *extents[MAX_RANK];
    for (int dim = 0; dim < tile->buffer->rank; dim++) {
        starts[dim] = rewrite_value(r, tile_start(tile, dim));
        extents[dim] = rewrite_value(r, tile_extent(tile, dim));
    }
    int dims[MAX_RANK], chip_dims[MAX_RANK], count = tile_paired_dims(tile, dims);
    tile_paired_dims(on_chip, chip_dims);
    for (int i = 0; i < count; i++) {
        int dim = dims[i], cut = cut_of_dimension(c->separation, on_chip->buffer, chip_dims[i]);
        extents[dim] = cut_extent(r, cut, tile_extent(tile, dim));
        if (!smaller && cut < CUT_COUNT)
            starts[dim] = fold_add_scaled(&r->b, starts[dim], c->first[cut], 1);
    }
    return build_tile(&r->b, smaller ? smaller : tile->buffer, starts, extents);
}

// Outside the subscripts of what is cut, a variable keeps the value that the author knows.
static void cut_loop(Rewriter *r, const Op *loop) {
    const Cutter *c = r->state;
    Op *const *vars = loop->regions[0]->vars;
    Op shape = *loop, *extents[MAX_RANK];
    shape.args = extents;
    for (int axis = 0; axis < loop->arg_count; axis++)
        extents[axis] = cut_extent(r, cut_of_variable(c->separation, vars[axis]), loop->args[axis]);
    Builder outside = r->b;
    r->b.block = build(&r->b, &shape)->regions[0];
    for (int axis = 0; axis < loop->arg_count; axis++) {
        int cut = cut_of_variable(c->separation, vars[axis]);
        Op *own = c->own_variables[vars[axis]->id] = r->b.block->vars[axis];
        rewrite_bind(r, vars[axis],
                     cut < CUT_COUNT ? fold_add_scaled(&r->b, own, c->first[cut], 1) : own);
    }
    rewrite_block(r, loop->regions[0]);
    r->b = outside;
}

static bool visit(Rewriter *r, Op *op) {
    const Cutter *c = r->state;
    Buffer *smaller = op->buffer ? c->smaller[op->buffer->id] : NULL;
    if (op->kind == OP_ALLOC) {
        build_smaller(r, op);
    } else if (op->kind == OP_PARALLEL) {
        cut_loop(r, op);
    } else if (op->kind == OP_FOR) {
        // Smaller stages are used up sooner, so more of them must be in flight.
        Op *loop = rewrite_shell(r, op);
        int64_t *stages = &loop->attr[FOR_STAGES];
        *stages = *stages > 1 ? max_i64(*stages, min_i64(2 * *stages, MOST_STAGES)) : *stages;
        rewrite_into(r, op->regions[0], loop->regions[0]);
    } else if (op->kind != OP_TILE && (smaller || op_info(op->kind)->class == CLASS_TILE)) {
        Op shape = *op, *args[MAX_RANK + 1];
        shape.args = args;
        shape.buffer = smaller;
        for (int i = 0; i < op->arg_count; i++) {
            Op *arg = op->args[i];
            bool is_cut = smaller && i < smaller->rank &&
                          cut_of_dimension(c->separation, op->buffer, i) < CUT_COUNT;
            args[i] = arg->kind == OP_TILE ? build_band(r, arg, op->args[!i])
                      : is_cut             ? c->own_variables[arg->id]
                                           : rewrite_value(r, arg);
        }
        rewrite_bind(r, op, build(&r->b, &shape));
    } else {
        return op->kind == OP_TILE;
    }
    return true;
}

// The bands of a tile are neighbours along x, so that they share their loads in the L2 cache.
static Op *build_tail(const Unit *unit, const Separation *s, const Tail *tail) {
    Program *program = unit->program;
    Op *kernel = unit->kernel, shape = *kernel, *grid[3];
    int64_t first_row = kernel->args[tail->axis]->constant.i - tail->rows;
    int64_t pieces = tail->bands[ALONG_ROWS] * tail->bands[ALONG_COLUMNS];
    for (int axis = 0; axis < 3; axis++) {
        int64_t extent = axis == tail->axis ? tail->rows : kernel->args[axis]->constant.i;
        grid[axis] = ir_int(program, DT_I32, axis ? extent : extent * pieces);
    }
    int64_t warpgroups = ceil_div(s->extents[ALONG_ROWS] / tail->bands[ALONG_ROWS], SMALLEST_SIDE);
    shape.args = grid;
    shape.attr[KERNEL_THREADS] =
        min_i64(shape.attr[KERNEL_THREADS], warpgroups * WARPGROUP_THREADS);
    Op *made = ir_new_op(program, &shape);
    ir_insert(kernel->parent, kernel->next, made);

    Cutter c = {s, tail, .smaller = NEW_ARRAY(unit->scratch, Buffer *, program->buffers.count),
                .own_variables = NEW_ARRAY(unit->scratch, Op *, program->op_count)};
    Unit own = *unit;
    own.kernel = made;
    Rewriter r;
    rewrite_begin(&r, &own, visit, &c);
    Op *const *vars = r.b.block->vars;
    for (int64_t cut = 0, place = 1; cut < CUT_COUNT; place *= tail->bands[cut++])
        c.first[cut] = fold_by(&r.b, OP_MUL, fold_digit(&r.b, vars[0], place, tail->bands[cut]),
                               s->extents[cut] / tail->bands[cut]);
    for (int axis = 0; axis < 3; axis++) {
        Op *index = axis ? vars[axis] : fold_by(&r.b, OP_FLOORDIV, vars[0], pieces);
        rewrite_bind(&r, kernel->regions[0]->vars[axis],
                     fold_by(&r.b, OP_ADD, index, axis == tail->axis ? first_row : 0));
    }
    rewrite_block(&r, kernel->regions[0]);
    remove_dead_code(&own);
    return made;
}

// The kernel's op stays, since the driver holds on to it.
static void replace_kernel(Op *kernel, Op *other) {
    kernel->args = other->args;
    kernel->attr[KERNEL_THREADS] = other->attr[KERNEL_THREADS];
    kernel->regions[0] = other->regions[0];
    kernel->regions[0]->owner = kernel;
    ir_remove(other);
}

static bool has_even_static_work(Op *kernel) {
    FOR_EACH_NESTED (op, kernel)
        for (int i = 0; (op->kind == OP_KERNEL || op->kind == OP_FOR) && i < op->arg_count; i++)
            if (op->args[i]->kind != OP_CONST || op->args[i]->constant.i < 1)
                return false;
    return cluster_size(kernel) == 1 && most_blocks(kernel) <= INT32_MAX;
}

bool split_tail(Unit *unit) {
    if (!unit->target->has_wgmma || !has_even_static_work(unit->kernel))
        return true;
    Separation s = separation_of(unit);
    Tail tail =
        s.can_cut[ALONG_ROWS] || s.can_cut[ALONG_COLUMNS] ? choose_tail(unit, &s) : (Tail){0};
    if (!tail.rows)
        return true;
    diag_remark(unit->diags, unit->kernel->span,
                "the last wave of this grid would leave most SMs idle, so its tiles are cut into "
                "%lld by %lld",
                (long long)(s.extents[ALONG_ROWS] / tail.bands[ALONG_ROWS]),
                (long long)(s.extents[ALONG_COLUMNS] / tail.bands[ALONG_COLUMNS]));
    Op *kernel = unit->kernel, *made = build_tail(unit, &s, &tail);
    int64_t rows_left = kernel->args[tail.axis]->constant.i - tail.rows;
    if (rows_left)
        kernel->args[tail.axis] = ir_int(unit->program, DT_I32, rows_left);
    else
        replace_kernel(kernel, made);
    return true;
}
