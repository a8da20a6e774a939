// Gives a layout to every fragment and parallel loop.
//
// Layouts spread outward from the strictest ops. Accumulators have theirs already. A loop takes the
// layout of a fragment that it covers, and hands it to the other fragments that it touches; a
// reduction hands on its source's. When nothing spreads, the largest loop left gets a coalesced
// layout, and it goes on from there. Each step only proposes: where two layouts meet and disagree,
// stage-fragments sends the data through shared memory.
#include "analysis/access.h"
#include "analysis/coalescing.h"
#include "analysis/subscripts.h"
#include "base/integer.h"
#include "ir/loops.h"
#include "ir/roles.h"
#include "passes/list.h"
#include "target/gemm.h"

// A thread holds no more of a fragment just to have it at hand for broadcasts.
enum { MAX_BROADCAST_SLOTS = 128 };
// Nor of whole columns, which bring every element of a row's vector with them.
enum { MAX_COLUMN_SLOTS = 64 };

typedef struct Link {
    Op *loop, *access;
    bool covers_loop;
} Link;

typedef struct Inference {
    Unit *unit;
    VEC(Link) links; // Stores first: a loop follows what it writes, if it can.
    OpVec loops, reduces, gemms;
} Inference;

static const Layout *keep(const Inference *inference, const Layout *layout) {
    return arena_copy(inference->unit->program->arena, layout, sizeof *layout);
}

static bool push_to_fragment(const Inference *inference, const Link *link, int64_t max_slots) {
    Buffer *fragment = link->access->buffer;
    Layout layout;
    if (fragment->layout || !link->loop->layout ||
        !subscripts_are_static(link->loop, link->access) ||
        !propose_for_fragment(link->loop, link->access, &layout) ||
        digits_product(&layout.slot) > max_slots)
        return false;
    fragment->layout = keep(inference, &layout);
    return true;
}

static bool spread_through_loops(const Inference *inference) {
    bool changed = false;
    VEC_EACH (link, &inference->links) {
        Layout layout;
        if (!link->covers_loop)
            continue;
        if (!link->loop->layout && link->access->buffer->layout &&
            propose_for_loop(link->loop, link->access, &layout)) {
            link->loop->layout = keep(inference, &layout);
            changed = true;
        }
        // A loop over a small part of a fragment would leave most of it to a few threads.
        int64_t fair_share = buffer_elements(link->access->buffer) / ir_thread_count(link->loop);
        int64_t loop_slots = link->loop->layout ? digits_product(&link->loop->layout->slot) : 0;
        changed |= push_to_fragment(
            inference, link, 2 * max_i64(fair_share, 2 * loop_slots) + MAX_BROADCAST_SLOTS / 4);
    }
    return changed;
}

static bool spread_through_reductions(const Inference *inference) {
    bool changed = false;
    VEC_EACH (reduce, &inference->reduces) {
        const Buffer *from = (*reduce)->args[0]->buffer;
        Buffer *to = (*reduce)->args[1]->buffer;
        if (!from->layout || to->layout)
            continue;
        int64_t from_shape[MAX_RANK], to_shape[MAX_RANK];
        shape_of_buffer(from, from_shape);
        shape_of_buffer(to, to_shape);
        AxisMap map = reduction_axes(*reduce);
        Layout layout;
        if (layout_map(from->layout, from_shape, &map, &layout) &&
            layout_complete(&layout, to->rank, to_shape)) {
            to->layout = keep(inference, &layout);
            changed = true;
        }
    }
    return changed;
}

static bool seed_gemm_operand(const Inference *inference) {
    VEC_EACH (op, &inference->gemms) {
        Gemm gemm = gemm_of(*op);
        for (int operand = GEMM_A; operand <= GEMM_B; operand++) {
            Buffer *buffer = (*op)->args[operand]->buffer;
            if (buffer->scope != SCOPE_FRAGMENT || buffer->layout)
                continue;
            Layout layout = gemm_operand_layout(&gemm, operand);
            buffer->layout = keep(inference, &layout);
            return true;
        }
    }
    return false;
}

static bool spread_to_broadcasts(const Inference *inference) {
    bool changed = false;
    VEC_EACH (link, &inference->links)
        if (!link->covers_loop && link->access->kind == OP_LOAD)
            changed |= push_to_fragment(inference, link, MAX_BROADCAST_SLOTS);
    return changed;
}

static double iterations(const Op *loop) {
    double count = 1;
    for (int axis = 0; axis < loop->arg_count; axis++)
        count *= (double)loop->args[axis]->constant.i;
    return count;
}

static bool has_fragment(const Inference *inference, const Op *loop) {
    VEC_EACH (link, &inference->links)
        if (link->loop == loop)
            return true;
    return false;
}

// If the loop broadcasts a vector that another tile has fixed, it keeps that tile's rows.
static void follow_broadcast(const Inference *inference, Op *loop, Vectors vectors) {
    int64_t shape[MAX_RANK];
    shape_of_loop(loop, shape);
    VEC_EACH (link, &inference->links) {
        Layout layout;
        if (link->loop != loop || !link->access->buffer->layout ||
            access_is_local(loop, link->access) || !propose_for_loop(loop, link->access, &layout))
            continue;
        layout.slot.count = 0;
        if (layout_span(&layout, vectors.axis) == 1 &&
            layout_spread_replicas(&layout, vectors.axis, shape[vectors.axis], vectors.length) &&
            layout_complete(&layout, loop->arg_count, shape) &&
            digits_product(&layout.slot) <= digits_product(&loop->layout->slot)) {
            loop->layout = keep(inference, &layout);
            return;
        }
    }
}

// Whether the access is `F[k, j]`: j is a variable of its parallel loop, and k of a serial one.
static bool walks_down_columns(const Link *link, int axis) {
    const Op *access = link->access, *column = access->args[axis];
    if (column->kind != OP_VAR || column->parent->owner != link->loop)
        return false;
    for (int dim = 0; dim < access->buffer->rank; dim++) {
        Affine rest = subscript_split(link->loop, access, dim, &(AxisMap){0});
        if (rest.count)
            return true;
    }
    return false;
}

static bool has_shape_of(const Buffer *fragment, const Op *loop) {
    bool has = fragment->rank == loop->arg_count;
    for (int dim = 0; has && dim < fragment->rank; dim++)
        has = op_is_int(loop->args[dim], buffer_extent(fragment, dim));
    return has;
}

// A fragment of the loop's shape to which that happens. NULL also if any of that shape is better
// off with whole rows, or could not stay in registers.
static const Buffer *walked_fragment(const Inference *inference, const Op *loop, int axis) {
    VEC_EACH (reduce, &inference->reduces)
        if ((*reduce)->attr[REDUCE_AXIS] == axis && has_shape_of((*reduce)->args[0]->buffer, loop))
            return NULL;
    const Buffer *walked = NULL;
    VEC_EACH (link, &inference->links) {
        if (!has_shape_of(link->access->buffer, loop))
            continue;
        if (!subscripts_are_static(link->loop, link->access))
            return NULL;
        if (!walked && walks_down_columns(link, axis))
            walked = link->access->buffer;
    }
    return walked;
}

// For its sake all threads lie along one row, with shorter vectors if need be, and have whole
// columns. Later loops follow the first.
static bool keep_columns_whole(const Inference *inference, Op *loop, Vectors vectors) {
    int64_t shape[MAX_RANK], threads = ir_thread_count(loop);
    shape_of_loop(loop, shape);
    const Buffer *fragment = walked_fragment(inference, loop, vectors.axis);
    if (!fragment || shape[vectors.axis] % threads ||
        buffer_elements(fragment) > MAX_COLUMN_SLOTS * threads)
        return false;
    if (fragment->layout) {
        const Digits *holders = &fragment->layout->thread;
        bool has_columns = holders->count == 1 && holders->at[0].axis == vectors.axis;
        loop->layout = has_columns ? fragment->layout : loop->layout;
        return has_columns;
    }
    while (shape[vectors.axis] / threads % vectors.length)
        vectors.length /= 2;
    Layout layout = {0};
    digits_push(&layout.slot, (Digit){vectors.length, vectors.axis, 1});
    digits_push(&layout.thread, (Digit){threads, vectors.axis, vectors.length});
    layout_complete(&layout, loop->arg_count, shape);
    loop->layout = keep(inference, &layout);
    return true;
}

// What a loop knows of the vectors that memory would like. Later kinds know more.
typedef enum Knowledge { KNOWS_NOTHING, KNOWS_ATOMICS, KNOWS_TILES, KNOWS_TENSORS } Knowledge;

static Knowledge knowledge_of(Op *loop) {
    Knowledge most = KNOWS_NOTHING;
    FOR_EACH_NESTED (op, loop) {
        if (!op->buffer || buffer_is_in_registers(op->buffer))
            continue;
        Knowledge own = op->kind == OP_ATOMIC               ? KNOWS_ATOMICS
                        : op->buffer->scope == SCOPE_SHARED ? KNOWS_TILES
                                                            : KNOWS_TENSORS;
        most = own > most ? own : most;
    }
    return most;
}

static bool is_better_seed(Op *loop, Op *other) {
    if (iterations(loop) != iterations(other))
        return iterations(loop) > iterations(other);
    return knowledge_of(loop) > knowledge_of(other);
}

static bool seed_largest_loop(const Inference *inference) {
    Op *largest = NULL;
    VEC_EACH (loop, &inference->loops)
        if (!(*loop)->layout && (!largest || is_better_seed(*loop, largest)))
            largest = *loop;
    if (!largest)
        return false;
    OpVec peers = {0};
    VEC_EACH (loop, &inference->loops)
        if (*loop != largest && !(*loop)->layout && have_same_extents(*loop, largest) &&
            ranges_equal(threads_at(*loop), threads_at(largest)))
            VEC_PUSH(inference->unit->scratch, &peers, *loop);
    const Program *program = inference->unit->program;
    largest->layout = default_layout(program, largest, &peers);
    Vectors vectors = choose_vectors(program, largest, &peers, ir_thread_count(largest));
    if (!keep_columns_whole(inference, largest, vectors))
        follow_broadcast(inference, largest, vectors);
    return true;
}

// The `alloc` itself may stand outside the role whose threads hold the fragment.
static const Op *first_use(const Inference *inference, const Op *alloc) {
    Accesses all = accesses_within(inference->unit->scratch, inference->unit->kernel);
    VEC_EACH (access, &all)
        if (access->buffer == alloc->buffer)
            return access->op;
    return alloc;
}

// A fragment that no loop covers: every thread holds all of a small one.
static bool seed_lone_fragment(const Inference *inference) {
    FOR_EACH_NESTED (op, inference->unit->kernel) {
        Buffer *buffer = op->buffer;
        if (op->kind != OP_ALLOC || buffer->scope != SCOPE_FRAGMENT || buffer->layout)
            continue;
        int64_t shape[MAX_RANK];
        shape_of_buffer(buffer, shape);
        int threads = buffer_elements(buffer) <= MAX_BROADCAST_SLOTS / 4
                          ? 1
                          : ir_thread_count(first_use(inference, op));
        Layout layout = layout_coalesced(buffer->rank, shape, threads, buffer->rank - 1, 1);
        buffer->layout = keep(inference, &layout);
        return true;
    }
    return false;
}

static void collect_links(Inference *inference, OpKind kind) {
    FOR_EACH_NESTED (op, inference->unit->kernel) {
        if (op->kind != kind || op->buffer->scope != SCOPE_FRAGMENT)
            continue;
        Op *loop = ir_enclosing(op, OP_PARALLEL);
        if (loop)
            VEC_PUSH(inference->unit->scratch, &inference->links,
                     (Link){loop, op, subscripts_use_all_axes(loop, op)});
    }
}

bool infer_layouts(Unit *unit) {
    Inference inference = {.unit = unit};
    collect_links(&inference, OP_STORE);
    collect_links(&inference, OP_LOAD);
    FOR_EACH_NESTED (op, unit->kernel) {
        if (op->kind == OP_PARALLEL && has_fragment(&inference, op))
            VEC_PUSH(unit->scratch, &inference.loops, op);
        else if (op->kind == OP_PARALLEL && !op->layout)
            op->layout = default_layout(unit->program, op, &(OpVec){0});
        else if (op->kind == OP_REDUCE)
            VEC_PUSH(unit->scratch, &inference.reduces, op);
        else if (op->kind == OP_GEMM)
            VEC_PUSH(unit->scratch, &inference.gemms, op);
    }
    while (spread_through_loops(&inference) || spread_through_reductions(&inference) ||
           seed_gemm_operand(&inference) || spread_to_broadcasts(&inference) ||
           seed_largest_loop(&inference) || seed_lone_fragment(&inference)) {
    }
    return true;
}
