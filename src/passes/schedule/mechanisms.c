#include "passes/schedule/mechanisms.h"

#include "analysis/coalescing.h"
#include "base/integer.h"
#include "ir/cluster.h"
#include "ir/loops.h"
#include "passes/schedule/pairs.h"
#include "passes/schedule/producer.h"
#include "passes/schedule/rings.h"
#include "target/tma.h"

typedef struct Mechanism Mechanism;

struct Ring {
    const Op *declaration;
    const Mechanism *mechanism;
    int stages;
    const Op *acquire, *wait; // The last of each.
    int first_barrier;        // Of a producer's ring: the full ones, then the empty ones.
    Buffer *counter;          // Of the stages that the role at hand has taken.
    Op *acquired;             // The latest stage.
    int64_t copied_bytes;     // Of a stage of a producer's ring: those that the TMA brings.
    bool has_gather;          // Whether the producer's threads bring any.
};

// Each lowers one op of the old kernel. Those that take a stage return it. NULL does nothing.
struct Mechanism {
    void (*declare)(Rewriter *r, Ring *ring);
    Op *(*acquire)(Rewriter *r, Ring *ring, const Op *op);
    bool (*fill)(Rewriter *r, Ring *ring, Op *statement);
    void (*commit)(Rewriter *r, Ring *ring, const Op *op);
    Op *(*wait)(Rewriter *r, Ring *ring, const Op *op);
    void (*release)(Rewriter *r, Ring *ring, const Op *op);
};

static void start_counter(Builder *b, Ring *ring) {
    Op *zero = build_i32(b, 0);
    ring->counter = build_alloc(b, "count", SCOPE_LOCAL, DT_I32, 1, (int64_t[]){1});
    build_store(b, ring->counter, &zero, zero);
}

// Returns the counter's value, and moves it on. It goes round after `period`.
static Op *count_use(Builder *b, const Ring *ring, int64_t period) {
    Op *zero = build_i32(b, 0), *count = build_load(b, ring->counter, &zero);
    Op *next = fold_by(b, OP_ADD, count, 1);
    build_store(b, ring->counter, &zero,
                fold_select(b, fold_by(b, OP_EQ, next, period), zero, next));
    return count;
}

// A producer's ring.

static bool is_read_plainly(const Rewriter *r, const Ring *ring) {
    const Rings *rings = r->state;
    for (int i = 0; i < ring->declaration->arg_count; i++)
        if (has_plain_readers(&rings->all, ring->declaration->args[i]->buffer))
            return true;
    return false;
}

static Op *mbarrier_of(Builder *b, const Ring *ring, Op *stage, bool is_empty) {
    return fold_by(b, OP_ADD, stage, ring->first_barrier + (is_empty ? ring->stages : 0));
}

// The TMA's loads need only one thread of a producer that gathers.
static Builder open_issuing_thread(Rewriter *r) {
    const Rings *rings = r->state;
    return rings->gathering_thread
               ? open_if(&r->b, fold_by(&r->b, OP_EQ, rings->gathering_thread, 0))
               : r->b;
}

typedef struct Turn {
    Op *stage, *parity;
} Turn;

// The count runs to twice the stages: its quotient is the parity of the mbarriers' phase.
static Turn take_turn(Builder *b, const Ring *ring) {
    Op *count = count_use(b, ring, 2L * ring->stages);
    if (is_power_of_two(ring->stages))
        return (Turn){
            fold_by(b, OP_FLOORMOD, count, ring->stages),
            fold_cast(b, DT_I32,
                      fold_by(b, OP_FLOORDIV, fold_cast(b, DT_U32, count), ring->stages))};
    Op *is_odd = fold_binary(b, OP_LE, build_i32(b, ring->stages), count);
    Op *stage = fold_select(b, is_odd, fold_by(b, OP_SUB, count, ring->stages), count);
    return (Turn){stage, fold_cast(b, DT_I32, is_odd)};
}

// A fresh mbarrier lets a wait for parity 1 through, so at first all stages are empty.
static void await_turn(Builder *b, const Rings *rings, const Ring *ring, Turn turn, bool is_empty) {
    Op *barrier = mbarrier_of(b, ring, turn.stage, is_empty);
    build(b, &(Op){.kind = OP_MBARRIER_WAIT,
                   .buffer = rings->mbarriers,
                   ARGS(barrier, fold_by(b, OP_XOR, turn.parity, is_empty))});
}

// Only threads that fill the stage wait for it. Another could fall two phases behind, and then take
// the later one for its own.
static Op *acquire_for_producer(Rewriter *r, Ring *ring, const Op *op) {
    (void)op;
    const Rings *rings = r->state;
    Turn turn = take_turn(&r->b, ring);
    if (ring->has_gather)
        await_turn(&r->b, rings, ring, turn, true);
    if (!ring->copied_bytes)
        return turn.stage;
    Builder b = open_issuing_thread(r);
    if (!ring->has_gather)
        await_turn(&b, rings, ring, turn, true);
    // The consumers' ordinary loads and the TMA's refill go through different proxies. A fence may
    // stand anywhere between the two (PTX ISA, "Causality order"), and costs least here.
    if (is_read_plainly(r, ring))
        build(&b, &(Op){.kind = OP_FENCE, .attr = {FENCE_ASYNC_PROXY}});
    build(&b, &(Op){.kind = OP_MBARRIER_ARRIVE,
                    .buffer = rings->mbarriers,
                    ARGS(mbarrier_of(&b, ring, turn.stage, false), build_bool(&b, true)),
                    .attr = {ring->copied_bytes}});
    return turn.stage;
}

static void gather_by_cp_async(Rewriter *r, const Op *loop) {
    Op shape = *loop;
    shape.attr[PARALLEL_ASYNC] = true;
    rewrite_into(r, loop->regions[0], rewrite_shell(r, &shape)->regions[0]);
}

static bool fill_by_producer(Rewriter *r, Ring *ring, Op *statement) {
    if (statement->kind == OP_PARALLEL) {
        gather_by_cp_async(r, statement);
        return true;
    }
    const Rings *rings = r->state;
    Builder b = open_issuing_thread(r);
    Op *from = rewrite_value(r, statement->args[0]), *to = rewrite_value(r, statement->args[1]);
    int64_t box[MAX_RANK], ranks = 0;
    tma_load_box(r->unit, statement->args[0], to->buffer, box);
    if (statement->attr[COPY_MULTICAST] && runs_in_pairs(r->unit->kernel)) {
        Op *rank = build_cluster_rank(&b, r->unit->kernel);
        int dims[MAX_RANK];
        tile_paired_dims(from, dims);
        box[dims[0]] /= PAIR_BLOCKS;
        from = build_half_tile(&b, from, rank);
        to = build_half_tile(&b, to, rank);
        ranks = BOTH_RANKS;
    }
    Op *map = build_tensor_map(&b, from->buffer, box, to->buffer->swizzle_bytes);
    Op *barrier = mbarrier_of(&b, ring, ring->acquired, false);
    build(&b, &(Op){.kind = OP_TMA_COPY,
                    .buffer = rings->mbarriers,
                    ARGS(barrier, map, from, to),
                    .attr[MULTICAST_RANKS] = ranks,
                    .attr[TMA_LOAD_EVICTION] = statement->attr[COPY_EVICTION]});
    return true;
}

// Each thread arrives once its copies have landed. That orders no plain store, which is what an
// unaligned part of a gather comes to, so each warp also arrives in the ordinary way.
static void announce_gathers(Rewriter *r, Ring *ring, const Op *op) {
    (void)op;
    const Rings *rings = r->state;
    Builder *b = &r->b;
    if (!ring->has_gather)
        return;
    Op *barrier = mbarrier_of(b, ring, ring->acquired, false), *always = build_bool(b, true);
    Op shape = {.kind = OP_MBARRIER_ARRIVE, .buffer = rings->mbarriers, ARGS(barrier, always)};
    shape.attr[MBARRIER_AFTER_COPIES] = true;
    build(b, &shape);
    build(b, &(Op){.kind = OP_RELEASE,
                   .buffer = rings->mbarriers,
                   ARGS(barrier, always),
                   .attr[RELEASE_AFTER_LOADS] = true});
}

// The threads that gather have gone on by the time that their copies land, so those that have
// waited make the fence for wgmma (PTX ISA, "Async Proxy").
static Op *wait_for_producer(Rewriter *r, Ring *ring, const Op *op) {
    (void)op;
    Turn turn = take_turn(&r->b, ring);
    await_turn(&r->b, r->state, ring, turn, false);
    if (ring->has_gather)
        build(&r->b, &(Op){.kind = OP_FENCE, .attr = {FENCE_ASYNC_PROXY}});
    return turn.stage;
}

static void release_to_producer(Rewriter *r, Ring *ring, const Op *op) {
    const Rings *rings = r->state;
    Op *stage = rewrite_value(r, op->args[0]);
    OpVec args = {0};
    VEC_PUSH(r->unit->scratch, &args, mbarrier_of(&r->b, ring, stage, true));
    VEC_PUSH(r->unit->scratch, &args, build_bool(&r->b, true));
    for (int i = 0; i < ring->declaration->arg_count; i++)
        VEC_PUSH(r->unit->scratch, &args,
                 build_stage_tile(&r->b, ring->declaration->args[i]->buffer, stage));
    build(&r->b, &(Op){.kind = OP_RELEASE,
                       .buffer = rings->mbarriers,
                       .args = args.at,
                       .arg_count = args.count,
                       .attr = {is_read_plainly(r, ring)}});
}

// A ring that its own threads load ahead.

static Op *numbered_stage(Rewriter *r, const Ring *ring, const Op *op) {
    return fold_cast(&r->b, DT_I32,
                     fold_by(&r->b, OP_FLOORMOD, rewrite_value(r, op->args[0]), ring->stages));
}

// After a wait, that wait's barrier shows that every thread is done with the stage before.
static Op *acquire_for_threads(Rewriter *r, Ring *ring, const Op *op) {
    if (op->parent == ring->wait->parent && op->id < ring->wait->id)
        build(&r->b, &(Op){.kind = OP_BARRIER});
    return numbered_stage(r, ring, op);
}

void build_load_loop(Builder *b, const Op *from, const Op *to, bool is_async) {
    Op *loop = build_copy_loop(b, from, to);
    loop->attr[PARALLEL_ASYNC] = is_async;
    loop->layout = default_layout(b->program, loop, &(OpVec){0});
}

// Once the stage has landed, its users may write to it too.
static bool fill_by_cp_async(Rewriter *r, Ring *ring, Op *statement) {
    if (!ring->acquired)
        return false;
    if (statement->kind == OP_COPY)
        build_load_loop(&r->b, rewrite_value(r, statement->args[0]),
                        rewrite_value(r, statement->args[1]), true);
    else
        gather_by_cp_async(r, statement);
    return true;
}

static void commit_group(Rewriter *r, Ring *ring, const Op *op) {
    (void)op;
    ring->acquired = NULL;
    build(&r->b, &(Op){.kind = OP_ASYNC_COMMIT});
}

static Op *wait_for_group(Rewriter *r, Ring *ring, const Op *op) {
    Op shape = *ring->declaration;
    shape.kind = OP_ASYNC_WAIT;
    shape.span = op->span;
    shape.attr[WAIT_PENDING] = op->attr[RING_WAIT_AHEAD];
    rewrite_shell(r, &shape);
    build(&r->b, &(Op){.kind = OP_BARRIER});
    return numbered_stage(r, ring, op);
}

// A ring of computed operands. One barrier an iteration is enough for three stages: a thread has at
// most one iteration's gemms in flight when it gets there, so whoever is past the barrier knows
// that nobody still reads the stage of two iterations ago, which comes next.

static void declare_rotating(Rewriter *r, Ring *ring) {
    FOR_EACH_OP (op, r->b.block)
        for (int i = 0; op->kind == OP_ALLOC && i < ring->declaration->arg_count; i++)
            op->attr[ALLOC_ROTATES] |= op->buffer == ring->declaration->args[i]->buffer;
    start_counter(&r->b, ring);
}

static Op *acquire_in_rotation(Rewriter *r, Ring *ring, const Op *op) {
    (void)op;
    return fold_assume_below(&r->b, count_use(&r->b, ring, ring->stages),
                             build_i32(&r->b, ring->stages));
}

static void fence_stores(Rewriter *r, Ring *ring, const Op *op) {
    (void)ring, (void)op;
    build(&r->b, &(Op){.kind = OP_FENCE, .attr = {FENCE_ASYNC_PROXY}});
}

static Op *wait_at_barrier(Rewriter *r, Ring *ring, const Op *op) {
    (void)op;
    build(&r->b, &(Op){.kind = OP_BARRIER});
    return ring->acquired;
}

static const Mechanism mechanisms[] = {
    [FILLER_PRODUCER] = {NULL, acquire_for_producer, fill_by_producer, announce_gathers,
                         wait_for_producer, release_to_producer},
    [FILLER_AHEAD] = {NULL, acquire_for_threads, fill_by_cp_async, commit_group, wait_for_group,
                      NULL},
    [FILLER_COMPUTED] = {declare_rotating, acquire_in_rotation, NULL, fence_stores, wait_at_barrier,
                         NULL},
};

static bool is_filled_by(const Ring *ring, Filler filler) {
    return ring->mechanism == &mechanisms[filler];
}

static Ring *ring_with(const Rings *rings, Buffer *buffer) {
    VEC_EACH (ring, &rings->each)
        for (int i = 0; i < (*ring)->declaration->arg_count; i++)
            if ((*ring)->declaration->args[i]->buffer == buffer_root(buffer))
                return *ring;
    return NULL;
}

static bool is_ring_step(const Op *op) {
    return op->kind == OP_RING_ACQUIRE || op->kind == OP_RING_COMMIT || op->kind == OP_RING_WAIT ||
           op->kind == OP_RING_RELEASE;
}

static const char *ring_fault(const Ring *ring) {
    if (!ring->mechanism->acquire)
        return "says nothing of who fills it";
    if (!ring->acquire || !ring->wait)
        return "is never acquired, or never waited for";
    if (is_filled_by(ring, FILLER_PRODUCER) &&
        (!ir_enclosing(ring->acquire, OP_THREADS) || !ir_enclosing(ring->wait, OP_THREADS)))
        return "has a producer, so it must be filled in one role and used in another";
    if (is_filled_by(ring, FILLER_COMPUTED) && ring->acquire->parent != ring->wait->parent)
        return "is computed, so its acquire and its wait must stand in one block";
    return NULL;
}

static void find_fills(const Rings *rings, Ring *ring) {
    for (int i = 0; i < ring->declaration->arg_count; i++) {
        const Buffer *staged = ring->declaration->args[i]->buffer;
        bool is_gathered = false;
        VEC_EACH (access, &rings->all)
            is_gathered |= access->buffer == staged && access->op->kind == OP_STORE;
        ring->has_gather |= is_gathered;
        ring->copied_bytes += is_gathered ? 0 : buffer_bytes(staged) / ring->stages;
    }
}

bool find_rings(const Unit *unit, Rings *rings) {
    *rings = (Rings){.all = accesses_within(unit->scratch, unit->kernel)};
    FOR_EACH_NESTED (op, unit->kernel) {
        if (op->kind == OP_RING) {
            Ring ring = {op, &mechanisms[op->attr[RING_FILLER]],
                         .stages = (int)buffer_extent(op->args[0]->buffer, 0)};
            if (is_filled_by(&ring, FILLER_PRODUCER))
                find_fills(rings, &ring);
            VEC_PUSH(unit->scratch, &rings->each, arena_copy(unit->scratch, &ring, sizeof ring));
        }
        rings->has_grid_sync |= op->kind == OP_GRID_SYNC;
        if (!is_ring_step(op))
            continue;
        Ring *ring = ring_with(rings, op->buffer);
        bool takes_stage = op->kind == OP_RING_ACQUIRE || op->kind == OP_RING_WAIT;
        if (!ring || (takes_stage && is_filled_by(ring, FILLER_AHEAD) && !op->arg_count))
            return diag_error(unit->diags, op->span,
                              "this needs a ring, and a number if that is loaded ahead");
        if (takes_stage)
            *(op->kind == OP_RING_WAIT ? &ring->wait : &ring->acquire) = op;
    }
    VEC_EACH (ring, &rings->each)
        if (ring_fault(*ring))
            return diag_error(unit->diags, (*ring)->declaration->span, "this ring %s",
                              ring_fault(*ring));
    return true;
}

bool is_among_loads_ahead(const Rings *rings, const Op *op) {
    VEC_EACH (ring, &rings->each)
        if (is_filled_by(*ring, FILLER_AHEAD) && ir_is_within(op, (*ring)->wait->parent->owner))
            return true;
    return false;
}

// A stage is full when the TMA's thread has arrived and its bytes have landed, and those that
// gather have arrived too. It is empty when each of the consumers' warps has arrived, those
// of a pair's other block included.
static int arrivals(const Op *kernel, const Ring *ring, bool is_empty) {
    if (is_empty)
        return ir_thread_count(ring->wait) / WARP_THREADS *
               (runs_in_pairs(kernel) ? PAIR_BLOCKS : 1);
    int gatherers = ring->has_gather ? ir_thread_count(ring->acquire) : 0;
    return (ring->copied_bytes > 0) + gatherers + gatherers / WARP_THREADS;
}

static void build_mbarriers(Rewriter *r) {
    Rings *rings = r->state;
    Builder *b = &r->b;
    int64_t count = 0;
    VEC_EACH (ring, &rings->each) {
        (*ring)->first_barrier = (int)count;
        count += is_filled_by(*ring, FILLER_PRODUCER) ? 2 * (*ring)->stages : 0;
    }
    rings->mbarriers = build_alloc(b, "mbarriers", SCOPE_SHARED, DT_U64, 1, &count);
    Builder first =
        open_if(b, fold_by(b, OP_EQ, build(b, &(Op){.kind = OP_THREAD_ID, .type = DT_I32}), 0));
    VEC_EACH (each, &rings->each) {
        const Ring *ring = *each;
        for (int i = 0; is_filled_by(ring, FILLER_PRODUCER) && i < 2 * ring->stages; i++)
            build(&first, &(Op){.kind = OP_MBARRIER_INIT,
                                .buffer = rings->mbarriers,
                                ARGS(build_i32(b, ring->first_barrier + i)),
                                .attr = {arrivals(r->unit->kernel, ring, i >= ring->stages)}});
    }
    build(&first, &(Op){.kind = OP_FENCE, .attr = {FENCE_MBARRIER_INIT}});
    // A cooperative launch cannot start early.
    if (!rings->has_grid_sync)
        build(b, &(Op){.kind = OP_AWAIT_STREAM});
    if (!runs_in_pairs(r->unit->kernel)) {
        build(b, &(Op){.kind = OP_BARRIER});
        return;
    }
    build(b, &(Op){.kind = OP_CLUSTER_ARRIVE});
    build(b, &(Op){.kind = OP_CLUSTER_WAIT});
}

// A block of a pair must not end while the other may still release a stage to it.
static void await_last_releases(Builder *b, const Rings *rings) {
    VEC_EACH (ring, &rings->each) {
        if (!is_filled_by(*ring, FILLER_PRODUCER))
            continue;
        Builder each = open_for(b, build_i32(b, (*ring)->stages), false);
        await_turn(&each, rings, *ring, take_turn(&each, *ring), true);
    }
}

// Each role counts the stages that it has taken. Unless a producer gathers, one of its threads does
// all of its work.
static bool lower_role(Rewriter *r, const Op *role) {
    Rings *rings = r->state;
    bool produces = false, consumes = false, gathers = false;
    VEC_EACH (each, &rings->each) {
        const Ring *ring = *each;
        if (!is_filled_by(ring, FILLER_PRODUCER))
            continue;
        produces |= ir_is_within(ring->acquire, role);
        gathers |= ir_is_within(ring->acquire, role) && ring->has_gather;
        consumes |= ir_is_within(ring->wait, role);
    }
    if (!produces && !consumes)
        return false;
    if (!rings->mbarriers)
        build_mbarriers(r);
    Builder outside = r->b;
    r->b.block = rewrite_shell(r, role)->regions[0];
    rings->gathering_thread = gathers ? r->b.block->vars[0] : NULL;
    if (produces && !gathers)
        r->b = open_if(&r->b, fold_by(&r->b, OP_EQ, r->b.block->vars[0], 0));
    VEC_EACH (ring, &rings->each)
        if (is_filled_by(*ring, FILLER_PRODUCER))
            start_counter(&r->b, *ring);
    rewrite_block(r, role->regions[0]);
    if (produces && runs_in_pairs(r->unit->kernel))
        await_last_releases(&r->b, rings);
    if (gathers) { // A thread must outlive its copies, or it would not arrive for them.
        build(&r->b, &(Op){.kind = OP_ASYNC_COMMIT});
        build(&r->b, &(Op){.kind = OP_ASYNC_WAIT});
    }
    r->b = outside;
    return true;
}

static bool lower_fill(Rewriter *r, Op *statement) {
    Accesses accesses = accesses_within(r->unit->scratch, statement);
    VEC_EACH (access, &accesses) {
        Ring *ring = access->writes ? ring_with(r->state, access->buffer) : NULL;
        if (ring)
            return ring->mechanism->fill && ring->mechanism->fill(r, ring, statement);
    }
    return false;
}

bool lower_ring_op(Rewriter *r, Op *op) {
    if (op->kind == OP_THREADS)
        return lower_role(r, op);
    if (op->kind == OP_COPY || op->kind == OP_PARALLEL)
        return lower_fill(r, op);
    if (op->kind != OP_RING && !is_ring_step(op))
        return false;
    Ring *ring = ring_with(r->state, op->kind == OP_RING ? op->args[0]->buffer : op->buffer);
    const Mechanism *mechanism = ring->mechanism;
    if (op->kind == OP_RING && mechanism->declare)
        mechanism->declare(r, ring);
    else if (op->kind == OP_RING_ACQUIRE)
        rewrite_bind(r, op, ring->acquired = mechanism->acquire(r, ring, op));
    else if (op->kind == OP_RING_COMMIT && mechanism->commit)
        mechanism->commit(r, ring, op);
    else if (op->kind == OP_RING_WAIT)
        rewrite_bind(r, op, mechanism->wait(r, ring, op));
    else if (op->kind == OP_RING_RELEASE && mechanism->release)
        mechanism->release(r, ring, op);
    return true;
}
