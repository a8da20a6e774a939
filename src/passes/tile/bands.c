#include "passes/tile/bands.h"

#include "base/integer.h"
#include "ir/rewrite.h"

enum { MOST_STAGES = 8 };

int64_t shrinkage(const Separation *s, const int64_t *counts, const Buffer *tile) {
    int64_t times = 1;
    for (int dim = 0; dim < tile->rank; dim++) {
        int cut = cut_of_dimension(s, tile, dim);
        times *= cut < CUT_COUNT ? counts[cut] : 1;
    }
    return times;
}

typedef struct Cutter {
    const Separation *separation;
    const int64_t *bands;
    Op *first[CUT_COUNT]; // The block's first row and column, in the author's tile.
    Buffer **smaller;     // By buffer.
    Op **own_variables; // By the old variable of a parallel loop: the new one, which counts from 0.
} Cutter;

static Op *cut_extent(Rewriter *r, int cut, Op *extent) {
    const Cutter *c = r->state;
    return cut == CUT_COUNT ? rewrite_value(r, extent)
                            : fold_by(&r->b, OP_FLOORDIV, extent, c->bands[cut]);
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
static Op *declare_kernel(const Unit *unit, const Bands *bands, int64_t pieces) {
    Program *program = unit->program;
    Op *kernel = unit->kernel, shape = *kernel;
    Op *grid[] = {kernel->args[0], kernel->args[1], kernel->args[2]};
    if (bands->first)
        grid[bands->axis] = ir_int(program, DT_I32, grid[bands->axis]->constant.i - bands->first);
    if (grid[0]->kind == OP_CONST) {
        grid[0] = ir_int(program, DT_I32, grid[0]->constant.i * pieces);
    } else {
        grid[0] = ir_new_op(program, &(Op){.kind = OP_MUL,
                                           .type = DT_I32,
                                           .span = kernel->span,
                                           ARGS(grid[0], ir_int(program, DT_I32, pieces))});
        ir_insert(kernel->parent, kernel, grid[0]);
    }
    shape.args = grid;
    shape.attr[KERNEL_THREADS] = bands->threads;
    Op *made = ir_new_op(program, &shape);
    ir_insert(kernel->parent, kernel->next, made);
    return made;
}

static Op *build_kernel(const Unit *unit, const Separation *s, const Bands *bands) {
    const Program *program = unit->program;
    const int64_t *counts = bands->counts;
    int64_t pieces = counts[ALONG_ROWS] * counts[ALONG_COLUMNS];
    Cutter c = {s, counts, .smaller = NEW_ARRAY(unit->scratch, Buffer *, program->buffers.count),
                .own_variables = NEW_ARRAY(unit->scratch, Op *, program->op_count)};
    Unit own = *unit;
    own.kernel = declare_kernel(unit, bands, pieces);
    Rewriter r;
    rewrite_begin(&r, &own, visit, &c);
    Op *const *vars = r.b.block->vars;
    for (int64_t cut = 0, place = 1; cut < CUT_COUNT; place *= counts[cut++])
        c.first[cut] = fold_by(&r.b, OP_MUL, fold_digit(&r.b, vars[0], place, counts[cut]),
                               s->extents[cut] / counts[cut]);
    for (int axis = 0; axis < 3; axis++) {
        Op *index = axis ? vars[axis] : fold_by(&r.b, OP_FLOORDIV, vars[0], pieces);
        rewrite_bind(&r, unit->kernel->regions[0]->vars[axis],
                     fold_by(&r.b, OP_ADD, index, axis == bands->axis ? bands->first : 0));
    }
    rewrite_block(&r, unit->kernel->regions[0]);
    remove_dead_code(&own);
    return own.kernel;
}

// The kernel's op stays, since the driver holds on to it.
static void replace_kernel(Op *kernel, Op *other) {
    kernel->args = other->args;
    kernel->attr[KERNEL_THREADS] = other->attr[KERNEL_THREADS];
    kernel->regions[0] = other->regions[0];
    kernel->regions[0]->owner = kernel;
    ir_remove(other);
}

void cut_into_bands(const Unit *unit, const Separation *s, const Bands *bands) {
    Op *made = build_kernel(unit, s, bands);
    if (bands->first)
        unit->kernel->args[bands->axis] = ir_int(unit->program, DT_I32, bands->first);
    else
        replace_kernel(unit->kernel, made);
}
