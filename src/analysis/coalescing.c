#include "analysis/coalescing.h"

#include "analysis/control.h"
#include "analysis/subscripts.h"
#include "analysis/windows.h"
#include "base/integer.h"
#include "ir/loops.h"

int row_alignment_bits(const Program *program, const Buffer *tensor) {
    int last = tensor->rank - 1, element_bits = trailing_zeros(dtype_bytes(tensor->dtype));
    int64_t bits = program->unaligned ? 0 : trailing_zeros(VECTOR_BYTES);
    if (last < 0 || (tensor->strides[last] && !op_is_int(tensor->strides[last], 1)))
        return element_bits;
    for (int dim = 0; dim < last; dim++) {
        const Op *pitch = tensor->strides[dim] ? tensor->strides[dim] : tensor->shape[last];
        bits = min_i64(bits, pitch->facts.zero_bits + element_bits);
    }
    return (int)max_i64(bits, element_bits);
}

// An access that walks along memory with one of the loop's variables.
typedef struct Walk {
    int axis;
    int64_t step_bytes, aligned_steps;
} Walk;

static bool walk_of(const Program *program, const Op *loop, const Op *op, Walk *walk) {
    if ((op->kind != OP_LOAD && op->kind != OP_STORE) || buffer_is_in_registers(op->buffer))
        return false;
    const Buffer *buffer = op->buffer;
    if (buffer->rank == 0)
        return false;
    int dim = buffer->rank - 1;
    while (dim > 0 && buffer->strides[dim] && !op_is_int(buffer->strides[dim], 1))
        dim--;
    AxisMap map = {0};
    Affine rest = subscript_split(loop, op, dim, &map);
    if (map.count == 0 || map.at[0].divisor != 1 || map.at[0].stride > 4)
        return false;
    int bytes = dtype_bytes(buffer->dtype);
    int64_t bits =
        min_i64(affine_zero_bits(&rest), trailing_zeros(rest.constant / map.at[0].stride | 16));
    bits = min_i64(bits + trailing_zeros(bytes),
                   buffer->scope == SCOPE_GLOBAL ? row_alignment_bits(program, buffer) : 4);
    *walk = (Walk){map.at[0].from, bytes * map.at[0].stride, ((int64_t)1 << bits) / bytes};
    return true;
}

static int fast_axis(const Program *program, Op *loop, const OpVec *peers) {
    int votes[MAX_RANK] = {0}, best = loop->arg_count - 1;
    for (int i = -1; i < peers->count; i++) {
        Op *peer = i < 0 ? loop : peers->at[i];
        Walk walk;
        FOR_EACH_NESTED (op, peer)
            if (walk_of(program, peer, op, &walk))
                votes[walk.axis] +=
                    op->buffer->scope == SCOPE_GLOBAL ? 4 + (op->kind == OP_STORE) : 1;
    }
    while (best > 0 && op_is_int(loop->args[best], 1))
        best--;
    for (int axis = 0; axis < loop->arg_count; axis++)
        best = votes[axis] > votes[best] ? axis : best;
    return best;
}

// As long as the best-aligned access can use, but a thread's run in global memory stays within a
// sector, and in shared memory within one access, where more would mean bank conflicts.
Vectors choose_vectors(const Program *program, Op *loop, const OpVec *peers, int threads) {
    Vectors vectors = {.axis = fast_axis(program, loop, peers)};
    int64_t useful[2] = {0, 0}, limit = VECTOR_BYTES, iterations = 1;
    for (int i = -1; i < peers->count; i++) {
        Op *peer = i < 0 ? loop : peers->at[i];
        Walk walk;
        FOR_EACH_NESTED (op, peer) {
            if (!walk_of(program, peer, op, &walk) || walk.axis != vectors.axis)
                continue;
            Scope scope = op->buffer->scope;
            useful[scope] = max_i64(useful[scope], walk.aligned_steps);
            limit =
                min_i64(limit, (scope == SCOPE_GLOBAL ? 2 : 1) * VECTOR_BYTES / walk.step_bytes);
        }
    }
    limit = min_i64(limit, useful[SCOPE_GLOBAL] ? useful[SCOPE_GLOBAL] : useful[SCOPE_SHARED]);
    for (int axis = 0; axis < loop->arg_count; axis++)
        iterations *= loop->args[axis]->constant.i;
    int64_t extent = loop->args[vectors.axis]->constant.i;
    for (vectors.length = 1; 2 * vectors.length <= limit; vectors.length *= 2)
        if (extent % (2L * vectors.length) || iterations < 2L * vectors.length * threads)
            break;
    return vectors;
}

// Whether the variable picks the access's row. One that only slides it along its row does not.
static bool changes_row(const Op *access, const Op *variable) {
    for (int dim = 0; dim < access->buffer->rank; dim++) {
        const Op *stride = access->buffer->strides[dim];
        bool is_row = stride ? !op_is_int(stride, 1) : dim < access->buffer->rank - 1;
        Affine subscript = affine_of(access->args[dim]);
        bool slides = false;
        for (int i = 0; !is_row && i < subscript.count; i++)
            slides |= subscript.terms[i].atom == variable && subscript.terms[i].scale == 1;
        if (!slides && depends_on(access->args[dim], variable))
            return true;
    }
    return false;
}

// A loop *transposes* if an access that moves with its fast axis walks along memory with another.
// Gives that axis and the longest vectors on it, and the bytes of a step along the fast axis.
static bool transposes(const Program *program, Op *loop, int fast, Vectors *across,
                       int64_t *step_bytes) {
    *across = (Vectors){NO_AXIS, 1};
    *step_bytes = 0;
    FOR_EACH_NESTED (op, loop) {
        Walk walk;
        if (op->buffer && op->buffer->scope == SCOPE_FRAGMENT)
            return false; // Its layout has reductions and other loops to suit.
        if (!walk_of(program, loop, op, &walk))
            continue;
        if (walk.axis == fast)
            *step_bytes = max_i64(*step_bytes, walk.step_bytes);
        else if (changes_row(op, loop->regions[0]->vars[fast]))
            *across = (Vectors){walk.axis,
                                (int)min_i64(walk.aligned_steps, VECTOR_BYTES / walk.step_bytes)};
    }
    return across->length > 1 && *step_bytes;
}

// Each thread takes a rectangle, and so has vectors on both sides of the transpose. A warp's
// threads lie along the fast axis only as far as two sectors: on the other side, each of them is in
// another row, and in a shared tile those rows meet in the same banks under every swizzle.
static bool transposing_layout(const Program *program, Op *loop, Vectors along, Layout *layout) {
    enum { RUN_BYTES = 64, MOST_ELEMENTS = 32 };
    int64_t shape[MAX_RANK], threads = ir_thread_count(loop), step_bytes, iterations = 1;
    Vectors across;
    if (threads % WARP_THREADS || !transposes(program, loop, along.axis, &across, &step_bytes))
        return false;
    shape_of_loop(loop, shape);
    for (int axis = 0; axis < loop->arg_count; axis++)
        iterations *= shape[axis];
    while (across.length > 1 &&
           (int64_t)along.length * across.length > min_i64(MOST_ELEMENTS, iterations / threads))
        across.length /= 2;
    int64_t lanes = min_i64(RUN_BYTES / (along.length * step_bytes), WARP_THREADS);
    if (!is_power_of_two(lanes))
        return false;
    Digit of_thread[] = {{along.length, along.axis, 1}, {across.length, across.axis, 1}};
    Digit of_warp[] = {{lanes, along.axis, along.length},
                       {WARP_THREADS / lanes, across.axis, across.length}};
    int64_t warp_sides[MAX_RANK];
    for (int axis = 0; axis < loop->arg_count; axis++)
        warp_sides[axis] = 1;
    *layout = (Layout){0};
    for (int i = 0; i < COUNT_OF(of_warp); i++) {
        int axis = of_warp[i].axis;
        warp_sides[axis] = of_warp[i].extent * of_warp[i].stride;
        if (shape[axis] % warp_sides[axis])
            return false;
        shape[axis] /= warp_sides[axis];
        digits_push(&layout->slot, of_thread[i]);
        digits_push(&layout->thread, of_warp[i]);
    }
    Layout warps =
        layout_coalesced(loop->arg_count, shape, (int)threads / WARP_THREADS, along.axis, 1);
    *layout = layout_nest(layout, &warps, warp_sides);
    return true;
}

// Whether the loop and its peers work on fragments, and on no tensor but one that is the same for
// all rows.
static bool stays_on_chip(Op *loop, const OpVec *peers) {
    bool has_fragment = false;
    for (int i = -1; i < peers->count; i++) {
        Op *peer = i < 0 ? loop : peers->at[i];
        FOR_EACH_NESTED (op, peer) {
            if (op->buffer && op->buffer->scope == SCOPE_GLOBAL &&
                access_moves_with(op, peer->regions[0]->vars[0]))
                return false;
            has_fragment |= op->buffer && op->buffer->scope == SCOPE_FRAGMENT;
        }
    }
    return has_fragment;
}

// A warp lies along a row in order to coalesce. On a row of odd width many of its lanes are then
// masked, and each reduction takes five shuffles. Where there is nothing to coalesce, as after
// join-rows, a warp takes several rows at once.
static bool odd_rows_layout(Op *loop, const OpVec *peers, Vectors vectors, Layout *layout) {
    enum { FEWEST_LANES = 4 };
    int64_t shape[MAX_RANK], threads = ir_thread_count(loop), lanes = WARP_THREADS;
    shape_of_loop(loop, shape);
    if (loop->arg_count != 2 || vectors.axis != 1 || threads % WARP_THREADS ||
        shape[1] % FEWEST_LANES == 0 || shape[1] < lanes * vectors.length ||
        !stays_on_chip(loop, peers))
        return false;
    while (lanes > FEWEST_LANES && shape[0] % (2 * threads / lanes) == 0)
        lanes /= 2;
    if (lanes == WARP_THREADS)
        return false;
    int64_t columns = lanes * vectors.length, rows = threads / lanes;
    *layout = (Layout){0};
    digits_push(&layout->thread, (Digit){lanes, 1, vectors.length});
    digits_push(&layout->thread, (Digit){rows, 0, 1});
    digits_push(&layout->slot, (Digit){vectors.length, 1, 1});
    digits_push(&layout->slot, (Digit){ceil_div(shape[1], columns), 1, columns});
    digits_push(&layout->slot, (Digit){shape[0] / rows, 0, rows});
    return true;
}

const Layout *default_layout(const Program *program, Op *loop, const OpVec *peers) {
    int threads = ir_thread_count(loop);
    int64_t shape[MAX_RANK];
    shape_of_loop(loop, shape);
    Vectors vectors = choose_vectors(program, loop, peers, threads);
    Layout layout;
    if (!transposing_layout(program, loop, vectors, &layout) &&
        !odd_rows_layout(loop, peers, vectors, &layout)) {
        layout = layout_coalesced(loop->arg_count, shape, threads, vectors.axis, vectors.length);
        for (int axis = 0; axis < loop->arg_count; axis++)
            if (axis != vectors.axis && window_slides_along(loop, axis))
                layout_give_runs(&layout, axis);
    }
    return arena_copy(program->arena, &layout, sizeof layout);
}
