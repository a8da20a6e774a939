// A producer runs ahead of its consumers, but they wait for each load that they make themselves.
// This pass turns two kinds of such loads into copies to shared tiles, which the producer can make
// and which take next to no shared memory.
//
// One is a short vector that goes to a fragment before the loop. The other is a box that an
// epilogue reads in its accumulator's layout, an *addend*, if it is like a tile that the loop
// loads. The planner then lets it go on through that tile's ring.
//
//     for %n { copy @X[%k], @x; gemm @p, @x, @sums }    for %n { ... }
//     parallel (%i, %j) {                               copy @R[%m], @r
//         @sums[%i, %j] += @R[%m + %i, %j]              parallel (%i, %j) {
//     }                                                     @sums[%i, %j] += @r[%i, %j]
//                                                       }
#include "analysis/control.h"
#include "analysis/ordering.h"
#include "analysis/region.h"
#include "ir/loops.h"
#include "passes/list.h"
#include "passes/schedule/producer.h"
#include "target/gemm.h"
#include "target/tma.h"

enum { MAX_VECTOR_BYTES = 512 };

typedef struct Queue {
    const Op *vector; // Its copy, or NULL.
    Box addend;       // Its access is NULL if there is none.
    Buffer *tile;     // For the addend.
} Queue;

// The tile that has a ring to itself, as the B of a gemm whose A is in registers. NULL if the gemm
// has none.
static const Buffer *lone_operand(const Accesses *all, const Op *gemm) {
    const Op *loop = gemm->parent->owner;
    const Buffer *b = gemm->args[GEMM_B]->buffer;
    if (loop->kind != OP_FOR || loop->attr[FOR_STAGES] < 2 ||
        gemm->args[GEMM_A]->buffer->scope != SCOPE_FRAGMENT)
        return NULL;
    int copies = 0;
    VEC_EACH (access, all) {
        if (access->buffer != b || access->op == gemm)
            continue;
        if (access->op->kind != OP_COPY || !access->writes || access->op->parent != gemm->parent)
            return NULL;
        copies++;
    }
    return copies == 1 ? b : NULL;
}

static bool touches_own_element(Op *loop, const Buffer *fragment) {
    FOR_EACH_NESTED (op, loop)
        if (op->buffer == fragment && op->kind == OP_LOAD && is_own_element(loop, op))
            return true;
    return false;
}

static bool is_like(const Unit *unit, const Accesses *all, const Op *load, const Buffer *tile,
                    Box *box) {
    const Op *loop = load->parent->owner;
    int64_t unused[MAX_RANK];
    return load->buffer->scope == SCOPE_GLOBAL && tile->rank == 2 && loop->arg_count == 2 &&
           op_is_int(loop->args[0], buffer_extent(tile, 0)) &&
           op_is_int(loop->args[1], buffer_extent(tile, 1)) &&
           is_read_only(unit->program, all, load->buffer) && box_of(loop, load, box) &&
           box_keeps_order(box) &&
           !tma_load_box(unit, box_as_tile(unit->scratch, box), tile, unused);
}

// Finds the first addend of the gemm's epilogue: a second would wait for the first one's stage.
static bool find_addend(const Unit *unit, const Accesses *all, const Op *gemm, Box *box) {
    const Buffer *tile = lone_operand(all, gemm);
    for (Op *loop = gemm->parent->owner->next; tile && loop; loop = loop->next) {
        if (loop->kind == OP_FOR || loop->kind == OP_GEMM)
            break;
        if (loop->kind != OP_PARALLEL || !touches_own_element(loop, gemm->args[GEMM_C]->buffer))
            continue;
        FOR_EACH_OP (op, loop->regions[0])
            if (op->kind == OP_LOAD && is_like(unit, all, op, tile, box))
                return true;
    }
    return false;
}

static bool loads_short_vector(const Unit *unit, const Accesses *all, const Op *op) {
    if (op->kind != OP_COPY || op->args[0]->buffer->scope != SCOPE_GLOBAL ||
        !tile_is_whole_fragment(op->args[1]))
        return false;
    const Buffer *fragment = op->args[1]->buffer;
    int64_t unused[MAX_RANK];
    return fragment->rank == 1 && buffer_bytes(fragment) <= MAX_VECTOR_BYTES &&
           is_read_only(unit->program, all, op->args[0]->buffer) &&
           !tma_load_box(unit, op->args[0], fragment, unused);
}

static Queue find_queue(const Unit *unit) {
    Accesses all = accesses_within(unit->scratch, unit->kernel);
    Queue queue = {0};
    // A block that has only one tile waits for its first loads whoever makes them.
    bool is_early = most_blocks(unit->kernel) > unit->target->sm_count;
    FOR_EACH_OP (statement, unit->kernel->regions[0]) {
        if (is_early && !queue.vector && loads_short_vector(unit, &all, statement))
            queue.vector = statement;
        if (statement->kind != OP_FOR)
            continue;
        is_early = false;
        Box box;
        FOR_EACH_OP (op, statement->regions[0])
            if (op->kind == OP_GEMM && find_addend(unit, &all, op, &box))
                queue.addend = box;
    }
    return queue;
}

static Buffer *copy_to_tile(Builder *b, Op *from, int rank, const int64_t *shape) {
    const Buffer *tensor = from->buffer;
    Buffer *tile = build_alloc(b, tensor->name, SCOPE_SHARED, tensor->dtype, rank, shape);
    build(b, &(Op){.kind = OP_COPY, ARGS(from, build_whole_tile(b, tile))});
    return tile;
}

static bool visit(Rewriter *r, Op *op) {
    Queue *queue = r->state;
    Builder *b = &r->b;
    int64_t shape[MAX_RANK];
    if (op == queue->vector) {
        shape_of_buffer(op->args[1]->buffer, shape);
        Op *tile = build_whole_tile(b, copy_to_tile(b, rewrite_value(r, op->args[0]), 1, shape));
        build(b, &(Op){.kind = OP_COPY, ARGS(tile, rewrite_value(r, op->args[1]))});
        return true;
    }
    if (op == queue->addend.access) {
        Op *const *at = rewrite_value(r, op->parent->owner)->regions[0]->vars;
        rewrite_bind(r, op, build_load(b, queue->tile, at));
        return true;
    }
    if (op == queue->addend.loop) {
        shape_of_loop(op, shape);
        queue->tile = copy_to_tile(b, build_box_tile(r, &queue->addend, &(Guard){0}), 2, shape);
    }
    return false;
}

bool queue_loads(Unit *unit) {
    if (!wants_producer(unit) || first_ordering(unit->kernel))
        return true;
    Queue queue = find_queue(unit);
    if (queue.vector || queue.addend.access)
        rewrite_kernel(unit, visit, &queue);
    return true;
}
