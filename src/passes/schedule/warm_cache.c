// A block that loads, computes and stores has nothing in flight while it computes, and none has
// anything in flight while the kernel before it ends. So blocks begin by asking the L2 cache for
// lines that will soon be loaded: those of a block some way ahead in the grid, and their own if no
// block comes that far before them. A prefetch changes no value, so it need not wait for the kernel
// before.
//
//     kernel %n (%bx) {                    kernel %n (%bx) {
//         parallel (%i) {                      if %bx < 512 { prefetch @X[%bx, ...] }
//             load @X[%bx, %i]                 if %bx + 512 < %n { prefetch @X[%bx + 512, ...] }
//         }                                    parallel (%i) { load @X[%bx, %i] }
//     }                                    }
//
// In the same way, a loop with a large fragment prefetches for its next iteration, and atomics that
// add to scattered rows of a large tensor prefetch those rows.
#include "analysis/access.h"
#include "analysis/control.h"
#include "analysis/region.h"
#include "analysis/subscripts.h"
#include "base/integer.h"
#include "ir/loops.h"
#include "passes/list.h"
#include "target/pressure.h"

enum {
    // What one prefetch brings.
    LINE_BYTES = 128,
    // How far ahead blocks prefetch: about what DRAM delivers in the time that a load takes.
    LEAD_BYTES = 4 << 20,
    // A grid that is shorter than this many leads loses more to its prefetches than it gains.
    MIN_LEADS = 8,
    // Prefetches of shorter runs scatter DRAM's work, and have been seen to slow a transpose down.
    MIN_RUN_BYTES = 1024,
    // A block that loads more than this takes so long that its last lines would come too early.
    MAX_BLOCK_BYTES = 1 << 16,
    // A tensor that is larger than this does not stay in the cache from one atomic to the next.
    MAX_CACHED_BYTES = 32 << 20,
    // A fragment with this many of each thread's registers leaves an SM few threads.
    CROWDED_REGISTERS = 64,
    // Blocks on an SM of which some are always loading.
    BLOCKS_IN_TURNS = 4,
    SM_THREADS = 2048,
    MAX_DEPTH = 16,
};

typedef VEC(Box) Boxes;

// Whether the value follows from the block's place in the grid and the iteration alone.
static bool is_foreseeable(const Op *value, int depth) {
    if (value->kind == OP_VAR || !value->parent || !value->parent->owner)
        return true;
    if (!op_is_pure(value) || op_is_thread_index(value) || may_divide_by_zero(value) || !depth)
        return false;
    for (int i = 0; i < value->arg_count; i++)
        if (!is_foreseeable(value->args[i], depth - 1))
            return false;
    return true;
}

// Whether it can be told in advance if the load is made, and where. Of a branch only the first arm
// counts: the other is mostly the same work with masks.
static bool can_foresee(const Op *root, const Op *load) {
    for (const Block *block = load->parent; block->owner != root; block = block->owner->parent) {
        const Op *owner = block->owner;
        if (owner->kind != OP_PARALLEL && (owner->kind != OP_IF || block != owner->regions[0] ||
                                           !is_foreseeable(owner->args[0], MAX_DEPTH)))
            return false;
    }
    for (int dim = 0; dim < load->buffer->rank; dim++)
        if (!is_foreseeable(load->args[dim], MAX_DEPTH))
            return false;
    return true;
}

static int64_t box_bytes(const Box *box) {
    int64_t bytes = dtype_bytes(box->access->buffer->dtype);
    for (int axis = 0; axis < box->loop->arg_count; axis++)
        bytes *= box->loop->args[axis]->constant.i;
    return bytes;
}

// Bytes of the box that follow one another in memory.
static int64_t run_bytes(const Box *box) {
    const Buffer *tensor = box->access->buffer;
    int64_t bytes = dtype_bytes(tensor->dtype);
    for (int dim = tensor->rank - 1; dim >= 0 && !tensor->strides[dim]; dim--) {
        int64_t extent =
            box->axes[dim] == NO_AXIS ? 1 : box->loop->args[box->axes[dim]]->constant.i;
        bytes *= extent;
        if (!op_is_int(tensor->shape[dim], extent))
            break;
    }
    return bytes;
}

// Whether the load covers a box with long runs, and a different one in each block.
static bool is_stream(const Op *kernel, const Op *root, const Op *load, Box *box) {
    const Buffer *tensor = load->buffer;
    const Op *loop = ir_enclosing(load, OP_PARALLEL);
    int last = tensor->rank - 1;
    if (tensor->scope != SCOPE_GLOBAL || tensor->role == ROLE_MEMORY || !loop || last < 0 ||
        !box_of(loop, load, box) || box->axes[last] == NO_AXIS || !can_foresee(root, load))
        return false;
    for (int axis = 0; axis < kernel->arg_count; axis++)
        if (kernel->args[axis]->facts.max > 1 &&
            !access_moves_with(load, kernel->regions[0]->vars[axis]))
            return false;
    return run_bytes(box) >= MIN_RUN_BYTES && box_bytes(box) <= MAX_BLOCK_BYTES;
}

// Those of the kernel, or of one of its serial loops. There is one for each tensor at most: its
// other loads are mostly of the same lines.
static Boxes find_streams(const Unit *unit, Op *root) {
    Boxes streams = {0};
    bool *is_taken = NEW_ARRAY(unit->scratch, bool, unit->program->buffers.count);
    if (has_jump_out(root)) // It may load nothing.
        return streams;
    FOR_EACH_NESTED (op, root) {
        Box box;
        if (op->kind != OP_LOAD || is_taken[buffer_root(op->buffer)->id] ||
            !is_stream(unit->kernel, root, op, &box))
            continue;
        is_taken[buffer_root(op->buffer)->id] = true;
        VEC_PUSH(unit->scratch, &streams, box);
    }
    return streams;
}

// Computes a foreseeable value anew, from what its variables are bound to.
static Op *foresee(Rewriter *r, Op *value) {
    if (value->kind == OP_VAR || !value->parent || !value->parent->owner || r->values[value->id])
        return rewrite_value(r, value);
    for (int i = 0; i < value->arg_count; i++)
        foresee(r, value->args[i]);
    return rewrite_shell(r, value);
}

// The conditions of the branches around the block.
static Op *foresee_branches(Rewriter *r, const Block *block) {
    Op *is_run = build_bool(&r->b, true);
    for (const Op *owner = block->owner; owner->kind != OP_KERNEL; owner = owner->parent->owner)
        if (owner->kind == OP_IF)
            is_run = fold_binary(&r->b, OP_AND, is_run, foresee(r, owner->args[0]));
    return is_run;
}

static void build_prefetch(Builder *b, Buffer *tensor, Op **subscripts) {
    build(b, &(Op){.kind = OP_PREFETCH,
                   .buffer = tensor,
                   .args = subscripts,
                   .arg_count = tensor->rank});
}

// Prefetches the box that will be loaded when that variable, of the grid or of a serial loop, has
// the value.
static void prefetch_box(const Rewriter *outer, const Box *box, const Op *variable, Op *value) {
    Rewriter r = *outer;
    r.values = NEW_ARRAY(r.unit->scratch, Op *, r.value_count);
    Builder *b = &r.b;
    Buffer *tensor = box->access->buffer;
    const Op *loop = box->loop;
    int fast = box->axes[tensor->rank - 1];
    int64_t shape[MAX_RANK], step = LINE_BYTES / dtype_bytes(tensor->dtype);
    Op *extents[MAX_RANK], *subscripts[MAX_RANK];
    shape_of_loop(loop, shape);
    shape[fast] = ceil_div(shape[fast], step);
    for (int axis = 0; axis < loop->arg_count; axis++)
        extents[axis] = build_i32(b, shape[axis]);
    Layout layout = layout_coalesced(loop->arg_count, shape, ir_thread_count(loop), fast, 1);
    b->span = box->access->span;
    *b = open_parallel(b, loop->arg_count, extents,
                       arena_copy(b->program->arena, &layout, sizeof layout));
    for (int axis = 0; axis < loop->arg_count; axis++)
        rewrite_bind(&r, loop->regions[0]->vars[axis],
                     fold_by(b, OP_MUL, b->block->vars[axis], axis == fast ? step : 1));
    rewrite_bind(&r, variable, value);

    *b = open_if(b, foresee_branches(&r, box->access->parent));
    for (int dim = 0; dim < tensor->rank; dim++)
        subscripts[dim] = foresee(&r, box->access->args[dim]);
    build_prefetch(b, tensor, subscripts);
}

// Blocks start in the order of the grid, so those that start later lie along its slowest axis.
// Returns how many steps along it lie `blocks` blocks ahead, or 0 if only the launch can tell.
static int64_t steps_ahead(const Op *kernel, int64_t blocks, int *axis) {
    for (*axis = kernel->arg_count - 1; *axis > 0 && kernel->args[*axis]->facts.max <= 1;)
        --*axis;
    for (int faster = 0; faster < *axis; faster++) {
        if (kernel->args[faster]->kind != OP_CONST)
            return 0;
        blocks = ceil_div(blocks, max_i64(kernel->args[faster]->constant.i, 1));
    }
    return blocks;
}

// Blocks that only load, compute a little and store keep DRAM busy as they are.
static bool has_pauses(Op *kernel) {
    FOR_EACH_NESTED (op, kernel)
        if (op->kind == OP_FOLD || op->kind == OP_BARRIER || op->kind == OP_ATOMIC)
            return true;
    return false;
}

// Several blocks that fill an SM's registers with their loads cover one another's pauses, and have
// more in flight than a prefetch would add.
static bool fills_registers_in_turns(const Op *kernel, int64_t block_bytes) {
    return block_bytes >= kernel->attr[KERNEL_THREADS] * CROWDED_REGISTERS * REGISTER_BYTES &&
           block_bytes * BLOCKS_IN_TURNS * 2 <= (int64_t)SM_REGISTERS * REGISTER_BYTES;
}

static void prefetch_streams(Unit *unit) {
    Op *kernel = unit->kernel;
    Boxes streams = find_streams(unit, kernel);
    int64_t bytes = 0;
    VEC_EACH (stream, &streams)
        bytes += box_bytes(stream);
    if (!bytes || !has_pauses(kernel) || fills_registers_in_turns(kernel, bytes))
        return;
    int axis = 0;
    int64_t most_resident = unit->target->sm_count * (SM_THREADS / kernel->attr[KERNEL_THREADS]);
    int64_t lead = steps_ahead(kernel, min_i64(ceil_div(LEAD_BYTES, bytes), most_resident), &axis);
    if (!lead || kernel->args[axis]->facts.max < MIN_LEADS * lead)
        return;

    Rewriter r;
    const Block *body = rewrite_begin(&r, unit, NULL, NULL);
    Builder top = r.b;
    Op *index = top.block->vars[axis];
    Builder outside = open_if(
        &top, fold_binary(&top, OP_LE, build_i32(&top, MIN_LEADS * lead), kernel->args[axis]));
    r.b = open_if(&outside, fold_by(&outside, OP_LT, index, lead));
    VEC_EACH (stream, &streams)
        prefetch_box(&r, stream, index, index);
    r.b = open_if(&outside, fold_binary(&outside, OP_LT, index,
                                        fold_by(&outside, OP_SUB, kernel->args[axis], lead)));
    VEC_EACH (stream, &streams)
        prefetch_box(&r, stream, index, fold_by(&r.b, OP_ADD, index, lead));
    r.b = top;
    rewrite_block(&r, body);
    remove_dead_code(unit);
}

static int64_t largest_fragment_registers(Op *loop) {
    int64_t most = 0;
    FOR_EACH_NESTED (op, loop)
        if (op->buffer)
            most = max_i64(most, fragment_registers(op->buffer));
    return most;
}

// The boxes that move on with a serial loop, if its threads are too few to keep enough in flight.
static Boxes streams_of_loop(const Unit *unit, Op *loop) {
    if (loop->kind != OP_FOR || loop->parent->owner != unit->kernel ||
        largest_fragment_registers(loop) < CROWDED_REGISTERS)
        return (Boxes){0};
    Boxes all = find_streams(unit, loop), moving = {0};
    VEC_EACH (stream, &all)
        if (access_moves_with(stream->access, loop->regions[0]->vars[0]))
            VEC_PUSH(unit->scratch, &moving, *stream);
    return moving;
}

static bool prefetch_next_iteration(Rewriter *r, Op *loop) {
    Boxes streams = streams_of_loop(r->unit, loop);
    if (!streams.count)
        return false;
    Op *made = rewrite_shell(r, loop);
    Rewriter ahead = *r;
    ahead.b.block = made->regions[0];
    Op *next = fold_by(&ahead.b, OP_ADD, ahead.b.block->vars[0], 1);
    ahead.b = open_if(&ahead.b, fold_binary(&ahead.b, OP_LT, next, made->args[0]));
    VEC_EACH (stream, &streams)
        prefetch_box(&ahead, stream, loop->regions[0]->vars[0], next);
    rewrite_into(r, loop->regions[0], made->regions[0]);
    return true;
}

// Whether the atomic adds along a row that data picks out of a large tensor.
static bool scatters_rows(const Op *op) {
    const Op *loop = ir_enclosing(op, OP_PARALLEL);
    if (!only_adds(op) || !loop || op->buffer->scope != SCOPE_GLOBAL ||
        op->buffer->role == ROLE_MEMORY || op->buffer->rank < 2)
        return false;
    const Buffer *tensor = op->buffer;
    int last = tensor->rank - 1;
    double bytes = dtype_bytes(tensor->dtype);
    bool is_picked = false;
    for (int dim = 0; dim <= last; dim++) {
        bytes *= (double)tensor->shape[dim]->facts.max;
        is_picked |= dim < last && !is_foreseeable(op->args[dim], MAX_DEPTH);
    }
    AxisMap map = {0};
    subscript_split(loop, op, last, &map);
    return is_picked && bytes > MAX_CACHED_BYTES && !tensor->strides[last] && map.count > 0 &&
           map.at[0].stride == 1 && map.at[0].extent * dtype_bytes(tensor->dtype) >= MIN_RUN_BYTES;
}

// The row's lines are then on their way while the thread still waits for the values to add.
static bool prefetch_scattered_row(Rewriter *r, Op *op) {
    if (!scatters_rows(op))
        return false;
    Buffer *tensor = op->buffer;
    Op *subscripts[MAX_RANK];
    for (int dim = 0; dim < tensor->rank; dim++)
        subscripts[dim] = rewrite_value(r, op->args[dim]);
    Op *within_line = fold_by(&r->b, OP_FLOORMOD, subscripts[tensor->rank - 1],
                              LINE_BYTES / dtype_bytes(tensor->dtype));
    Builder at_line_start = open_if(&r->b, fold_by(&r->b, OP_EQ, within_line, 0));
    build_prefetch(&at_line_start, tensor, subscripts);
    return false;
}

static bool visit(Rewriter *r, Op *op) {
    return prefetch_next_iteration(r, op) || prefetch_scattered_row(r, op);
}

bool warm_cache(Unit *unit) {
    if (!unit->target->has_early_launch)
        return true;
    // The planner runs a gemm's loads ahead, and an author those of roles.
    FOR_EACH_NESTED (op, unit->kernel)
        if (op->kind == OP_GEMM || op->kind == OP_THREADS || op->kind == OP_AWAIT_STREAM)
            return true;
    prefetch_streams(unit);
    FOR_EACH_NESTED (op, unit->kernel) {
        if (scatters_rows(op) || streams_of_loop(unit, op).count) {
            rewrite_kernel(unit, visit, NULL);
            break;
        }
    }
    return true;
}
