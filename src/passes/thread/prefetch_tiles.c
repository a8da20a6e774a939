// A block that has started early may not read a tensor until the kernel before it has ended. It may
// still ask the L2 cache for its first tiles, since that cache sees every write. DRAM then has work
// while the last blocks of the other kernel finish.
//
//     await_stream                       if %is_producer {
//     threads (producer) {                   for 4 (%k) { tma_prefetch %map, %k }
//         for 64 {stages=8} (%k) {       }
//             tma_load @a, %map, %k      await_stream
//         }                              threads (producer) { ... }
//     }
//
// It takes the loads of the producer's first ring that *stream*: those that the author has marked
// to be evicted first, as the weights are in a step of decoding. Prefetching a tile that blocks
// share only delays the real loads.
#include "analysis/control.h"
#include "base/integer.h"
#include "ir/loops.h"
#include "ir/rewrite.h"
#include "passes/list.h"
#include "target/thresholds.h"

// Among the operands of a tma_load.
enum { LOAD_MAP = 2, LOAD_CORNER = 4 };

typedef struct Prefetcher {
    Op *loop;          // The producer's first with stages.
    OpVec loads;       // Those in it that stream.
    int64_t trips;     // Of the loop, to prefetch.
    bool *comes_later; // By op: whether its value cannot be had before the wait.
} Prefetcher;

static int64_t box_bytes(const Op *load) {
    const Op *map = load->args[LOAD_MAP];
    int64_t bytes = dtype_bytes(map->buffer->dtype);
    for (int dim = 0; dim < map->arg_count; dim++)
        bytes *= map->args[dim]->constant.i;
    return bytes;
}

static bool find_streams(const Unit *unit, Prefetcher *p) {
    FOR_EACH_NESTED (op, unit->kernel) {
        Op *loop = op->kind == OP_TMA_LOAD ? op->parent->owner : NULL;
        if (!p->loop && loop && loop->kind == OP_FOR && loop->attr[FOR_STAGES] > 1)
            p->loop = loop;
    }
    if (!p->loop)
        return false;
    int64_t trip_bytes = 0;
    FOR_EACH_OP (op, p->loop->regions[0])
        if (op->kind == OP_TMA_LOAD && op->attr[TMA_LOAD_EVICTION] == EVICT_FIRST) {
            VEC_PUSH(unit->scratch, &p->loads, op);
            trip_bytes += box_bytes(op);
        }
    if (!trip_bytes)
        return false;
    p->trips = ceil_div(EARLY_PREFETCH_BYTES, trip_bytes);
    return true;
}

static bool are_known(const Prefetcher *p, Op *const *values, int count) {
    for (int i = 0; i < count; i++)
        if (p->comes_later[values[i]->id])
            return false;
    return true;
}

static void prefetch_box(Rewriter *r, const Op *load) {
    int rank = load->arg_count - LOAD_CORNER;
    if (!are_known(r->state, load->args + LOAD_CORNER, rank))
        return;
    Op *args[1 + MAX_RANK] = {rewrite_shell(r, load->args[LOAD_MAP])};
    for (int i = 0; i < rank; i++)
        args[1 + i] = rewrite_value(r, load->args[LOAD_CORNER + i]);
    build(&r->b, &(Op){.kind = OP_TMA_PREFETCH, .args = args, .arg_count = 1 + rank});
}

static void rewrite_first_trips(Rewriter *r, const Op *loop, int64_t trips) {
    Op *count = fold_by(&r->b, OP_MIN, rewrite_value(r, loop->args[0]), trips);
    Builder body = open_for(&r->b, count, false);
    rewrite_bind(r, loop->regions[0]->vars[0], body.block->vars[0]);
    rewrite_into(r, loop->regions[0], body.block);
}

// Keeps the producer's arithmetic, and the loops and branches around its streams. What depends on
// the contents of memory is left out.
static bool visit(Rewriter *r, Op *op) {
    Prefetcher *p = r->state;
    VEC_EACH (load, &p->loads)
        if (*load == op)
            prefetch_box(r, op);
    bool is_known = are_known(p, op->args, op->arg_count);
    bool leads_there = is_known && ir_is_within(p->loop, op);
    if (is_known && op_is_pure(op))
        return false;
    if (leads_there && op->kind == OP_IF && op->type == DT_VOID)
        return false;
    if (leads_there && op->kind == OP_FOR)
        rewrite_first_trips(r, op, op == p->loop ? p->trips : 1);
    p->comes_later[op->id] = true;
    return true;
}

// A block that leaves room for another starts long before the other kernel ends, when a prefetch
// would only take bandwidth from that.
static bool has_sm_to_itself(const Unit *unit) {
    return 2 * unit->kernel->attr[KERNEL_SHARED_BYTES] > target_shared_limit_bytes(unit->target);
}

bool prefetch_tiles(Unit *unit) {
    Op *wait = unit->kernel->regions[0]->first;
    while (wait && wait->kind != OP_AWAIT_STREAM)
        wait = wait->next;
    Prefetcher p = {0};
    if (!wait || !has_sm_to_itself(unit) || !find_streams(unit, &p))
        return true;
    Op *producer = statement_in(wait->parent, p.loop);
    if (producer->kind != OP_THREADS || may_run_after(wait, producer))
        return true;
    p.comes_later = NEW_ARRAY(unit->scratch, bool, unit->program->op_count);

    Rewriter r;
    Block *old = rewrite_begin(&r, unit, visit, &p), *body = r.b.block;
    ir_move_ops(old, wait, body, NULL);
    Op *thread = build(&r.b, &(Op){.kind = OP_THREAD_ID, .type = DT_I32});
    r.b = open_if(&r.b, fold_by(&r.b, OP_EQ, thread, producer->attr[THREADS_FIRST]));
    for (Op *op = wait; op != producer; op = op->next)
        rewrite_op(&r, op);
    rewrite_bind(&r, producer->regions[0]->vars[0], build_i32(&r.b, 0));
    rewrite_block(&r, producer->regions[0]);
    ir_move_ops(old, NULL, body, NULL);
    remove_dead_code(unit);
    return true;
}
