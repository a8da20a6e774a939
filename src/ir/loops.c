#include "ir/loops.h"

Builder open_parallel(Builder *b, int rank, Op *const *extents, const Layout *layout) {
    Op *one = build_i32(b, 1);
    Op shape = {.kind = OP_PARALLEL, .args = (Op **)extents, .arg_count = rank, .layout = layout};
    if (rank == 0) {
        shape.args = &one;
        shape.arg_count = 1;
    }
    return builder_within(b, build(b, &shape), 0);
}

Builder open_for(Builder *b, Op *count, bool unroll) {
    return builder_within(
        b, build(b, &(Op){.kind = OP_FOR, ARGS(count), .attr[FOR_UNROLL] = unroll}), 0);
}

Builder open_if(Builder *b, Op *condition) {
    if (op_is_int(condition, 1))
        return *b;
    return builder_within(b, build(b, &(Op){.kind = OP_IF, ARGS(condition)}), 0);
}

void tile_subscripts(Builder *b, const Op *tile, Op *const *coordinates, Op **subscripts) {
    for (int dim = 0; dim < tile->buffer->rank; dim++) {
        Op *start = tile_start(tile, dim);
        bool is_paired = !op_is_int(tile_extent(tile, dim), 1);
        subscripts[dim] = is_paired ? fold_add_scaled(b, start, *coordinates++, 1) : start;
    }
}

int tile_paired_extents(const Op *tile, Op **extents) {
    int dims[MAX_RANK], count = tile_paired_dims(tile, dims);
    for (int i = 0; i < count; i++)
        extents[i] = tile_extent(tile, dims[i]);
    return count;
}

// Each thread goes over the whole of its own local buffer; other tiles are shared out.
static Builder open_tile_loop(Builder *b, const Op *tile, bool per_thread, Op **coordinates) {
    Op *extents[MAX_RANK];
    int rank = tile_paired_extents(tile, extents);
    Builder body = per_thread ? *b : open_parallel(b, rank, extents, NULL);
    for (int i = 0; i < rank; i++) {
        body = per_thread ? open_for(&body, extents[i], true) : body;
        coordinates[i] = body.block->vars[per_thread ? 0 : i];
    }
    return body;
}

// Global tensors guard themselves; in other scopes the copy must.
static Op *within_buffer(Builder *b, const Op *tile, Op *const *subscripts) {
    Op *inside = build_bool(b, true);
    for (int dim = 0; tile->buffer->scope != SCOPE_GLOBAL && dim < tile->buffer->rank; dim++)
        if (!op_is_int(tile_extent(tile, dim), 1))
            inside = fold_binary(b, OP_AND, inside,
                                 fold_in_range(b, subscripts[dim], tile->buffer->shape[dim]));
    return inside;
}

static Op *load_element(Builder *b, const Op *tile, Op *const *coordinates) {
    Op *subscripts[MAX_RANK];
    tile_subscripts(b, tile, coordinates, subscripts);
    Op *inside = within_buffer(b, tile, subscripts);
    if (op_is_int(inside, 1))
        return build_load(b, tile->buffer, subscripts);
    Op *branch = build(b, &(Op){.kind = OP_IF, .type = tile->buffer->dtype, ARGS(inside)});
    Builder then = builder_within(b, branch, 0), otherwise = builder_within(b, branch, 1);
    build(&then, &(Op){.kind = OP_YIELD, ARGS(build_load(&then, tile->buffer, subscripts))});
    build(&otherwise,
          &(Op){.kind = OP_YIELD, ARGS(ir_constant(b->program, branch->type, (Scalar){0}))});
    return branch;
}

static void store_element(Builder *b, const Op *tile, Op *const *coordinates, Op *value) {
    Op *subscripts[MAX_RANK];
    tile_subscripts(b, tile, coordinates, subscripts);
    value = fold_cast(b, tile->buffer->dtype, value);
    Builder inside = open_if(b, within_buffer(b, tile, subscripts));
    build_store(&inside, tile->buffer, subscripts, value);
}

Op *build_copy_loop(Builder *b, const Op *from, const Op *to) {
    Op *coordinates[MAX_RANK];
    bool per_thread = from->buffer->scope == SCOPE_LOCAL || to->buffer->scope == SCOPE_LOCAL;
    Builder body = open_tile_loop(b, to, per_thread, coordinates);
    store_element(&body, to, coordinates, load_element(&body, from, coordinates));
    return b->block->last;
}

void build_fill_loop(Builder *b, Op *value, const Op *to) {
    Op *coordinates[MAX_RANK];
    Builder body = open_tile_loop(b, to, to->buffer->scope == SCOPE_LOCAL, coordinates);
    store_element(&body, to, coordinates, value);
}

void build_fragment_copy(Builder *b, Buffer *from, Buffer *to, const Layout *layout) {
    Builder body = open_parallel(b, from->rank, from->shape, layout);
    Op *element = build_load(&body, from, body.block->vars);
    build_store(&body, to, body.block->vars, fold_cast(&body, to->dtype, element));
}

Buffer *build_alloc_like(Builder *b, const Op *tile, Scope scope, DType dtype) {
    int64_t shape[MAX_RANK];
    for (int dim = 0; dim < tile->buffer->rank; dim++)
        shape[dim] = tile_extent(tile, dim)->constant.i;
    return build_alloc(b, tile->buffer->name, scope, dtype, tile->buffer->rank, shape);
}

void shape_of_buffer(const Buffer *buffer, int64_t *shape) {
    for (int dim = 0; dim < buffer->rank; dim++)
        shape[dim] = buffer_extent(buffer, dim);
}

void shape_of_loop(const Op *loop, int64_t *shape) {
    for (int axis = 0; axis < loop->arg_count; axis++)
        shape[axis] = loop->args[axis]->constant.i;
}

bool is_own_element(const Op *loop, const Op *place) {
    const Block *body = loop->regions[0];
    if (place->buffer->rank != body->var_count)
        return false;
    for (int dim = 0; dim < body->var_count; dim++)
        if (place->args[dim] != body->vars[dim] &&
            !(op_is_int(loop->args[dim], 1) && op_is_int(place->args[dim], 0)))
            return false;
    return true;
}

bool have_same_extents(const Op *a, const Op *b) {
    for (int i = 0; a->arg_count == b->arg_count && i < a->arg_count; i++)
        if (a->args[i] != b->args[i])
            return false;
    return a->arg_count == b->arg_count;
}

void matrix_subscripts(Builder *b, const Op *tile, Op *row, Op *column, Op **subscripts) {
    int last = tile->buffer->rank - 1;
    for (int dim = 0; dim < last - 1; dim++)
        subscripts[dim] = tile_start(tile, dim);
    subscripts[last - 1] = fold_add_scaled(b, tile_start(tile, last - 1), row, 1);
    subscripts[last] = fold_add_scaled(b, tile_start(tile, last), column, 1);
}

bool covers_buffer(const Op *loop, const Op *place) {
    bool covers = is_own_element(loop, place);
    for (int dim = 0; covers && dim < loop->arg_count; dim++)
        covers = loop->args[dim] == place->buffer->shape[dim];
    return covers;
}

Op *build_matrix_like(Builder *b, const Op *tile, Scope scope, DType dtype) {
    int last = tile->buffer->rank - 1;
    int64_t shape[] = {tile_extent(tile, last - 1)->constant.i,
                       tile_extent(tile, last)->constant.i};
    return build_whole_tile(b, build_alloc(b, tile->buffer->name, scope, dtype, 2, shape));
}

Op *build_copy_to_matrix(Builder *b, Op *tile, Scope scope, DType dtype) {
    Op *copy = build_matrix_like(b, tile, scope, dtype);
    build(b, &(Op){.kind = OP_COPY, ARGS(tile, copy)});
    return copy;
}

Op *build_copy_to_new(Builder *b, const Op *tile, Scope scope, DType dtype) {
    Op *copy = build_whole_tile(b, build_alloc_like(b, tile, scope, dtype));
    build_copy_loop(b, tile, copy);
    return copy;
}
