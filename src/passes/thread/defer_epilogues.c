// While a persistent block sends a tile through its slabs, the tensor cores are idle. So the
// results wait in registers, and each *round* of the store, which fills a slab and has the TMA
// drain it, is made under one of the next tile's first wgmmas (gemm_loops.h).
//
//     for %tiles (%t) {                  for %tiles (%t) {
//         for %n (%k) {                      for %n (%k) {
//             wgmma ...;  wgmma_commit           wgmma ...;  wgmma_commit
//             wgmma_wait                         if %t > 0 and %k == 0 { round of @held.0 }
//         }                                      if %t > 0 and %k == 1 { round of @held.1 }
//         round of %x                            wgmma_wait
//         round of %y                        }
//     }                                      @held.0 = %x;  @held.1 = %y
//                                        }
//                                        round of @held.0;  round of @held.1
//
// Unlike two sets of consumers that take turns, this keeps the whole tile, and so loads no more.
// Each tile is another block of the grid, so the next one cannot tell when the stores are made.
#include "analysis/control.h"
#include "ir/loops.h"
#include "ir/rewrite.h"
#include "passes/list.h"
#include "passes/thread/ahead.h"
#include "passes/thread/gemm_loops.h"

typedef struct Deferrer {
    Op *tiles, *loop;
    OpVec rounds;  // The first op of each deferred one, from the last round backward.
    bool *is_same; // By op: whether it can be computed again, with one value for all tiles.
    OpVec values;  // The rounds' other operands.
    Buffer **held; // By value.
} Deferrer;

static bool is_step_of_round(const Op *op) {
    switch (op->kind) {
    case OP_TMA_WAIT: return !op->attr[WAIT_LANDED];
    case OP_FENCE: return op->attr[FENCE_KIND] == FENCE_ASYNC_PROXY;
    case OP_WRITE:
    case OP_WARP_SYNC:
    case OP_STMATRIX:
    case OP_TMA_STORE:
    case OP_TMA_COMMIT: return true;
    default: return false;
    }
}

static bool only_computes(const Op *op) {
    return op_is_pure(op) || op->kind == OP_TENSOR_MAP ||
           (op->kind == OP_READ && op->buffer->scope == SCOPE_LOCAL);
}

static bool is_same_for_all_tiles(const Deferrer *d, const Op *value) {
    return d->is_same[value->id] || !ir_is_within(value, d->tiles);
}

static void find_what_is_same(Deferrer *d) {
    FOR_EACH_OP (op, d->tiles->regions[0]) {
        bool is_same = can_run_early(op) || op->kind == OP_TENSOR_MAP;
        for (int i = 0; i < op->arg_count; i++)
            is_same &= is_same_for_all_tiles(d, op->args[i]);
        d->is_same[op->id] = is_same;
    }
}

// Takes rounds from the end of the tile's work, for as long as their operands have registers and
// the loop has iterations.
static void choose_rounds(const Unit *unit, Deferrer *d) {
    bool *is_counted = NEW_ARRAY(unit->scratch, bool, unit->program->op_count);
    int64_t spare = idle_registers_in(unit, d->loop);
    int kept = 0;
    const Buffer *slabs = NULL;
    for (Op *op = d->tiles->regions[0]->last; d->rounds.count < d->loop->args[0]->facts.min;
         op = op->prev) {
        if (only_computes(op))
            continue;
        slabs = op->kind == OP_TMA_STORE ? op->buffer : slabs;
        if (!is_step_of_round(op) || (op->buffer && op->buffer != slabs))
            break;
        for (int i = 0; i < op->arg_count; i++) {
            Op *value = op->args[i];
            if (is_same_for_all_tiles(d, value) || is_counted[value->id])
                continue;
            is_counted[value->id] = true;
            spare -= value_registers(value);
            VEC_PUSH(unit->scratch, &d->values, value);
        }
        if (op->kind == OP_TMA_WAIT && spare >= 0) {
            VEC_PUSH(unit->scratch, &d->rounds, op);
            kept = d->values.count;
        }
    }
    d->values.count = kept;
}

// The rounds will pass what a tile does up to the end of its loop, and must stay in order with any
// that stand there.
static Op *loop_before_all_rounds(const Unit *unit, const Op *tiles) {
    FOR_EACH_OP (statement, tiles->regions[0]) {
        FOR_EACH_NESTED (op, statement)
            if (op->kind == OP_TMA_STORE || op->kind == OP_STMATRIX ||
                (op->kind == OP_WRITE && op->buffer->scope == SCOPE_SHARED))
                return NULL;
        if (is_idle_gemm_loop(unit, statement))
            return statement;
    }
    return NULL;
}

// Builds the deferred rounds from `first` up to `end`, counted in their own order.
static void build_rounds(const Rewriter *outer, Builder b, int first, int end) {
    const Deferrer *d = outer->state;
    Rewriter r = rewrite_fork(outer, NULL);
    r.b = b;
    VEC_EACH (value, &d->values)
        rewrite_bind(&r, *value, take_ahead(&r.b, d->held[(*value)->id], *value));
    int begun = 0;
    FOR_EACH_OP (op, d->tiles->regions[0]) {
        begun += begun < d->rounds.count && op == d->rounds.at[d->rounds.count - 1 - begun];
        if (begun > end)
            break;
        if (d->is_same[op->id] || (begun > first && is_step_of_round(op)))
            rewrite_copy(&r, op);
    }
    rewrite_join(&r);
}

static void build_due_round(Rewriter *r) {
    const Deferrer *d = r->state;
    Builder *b = &r->b;
    Op *tile = rewrite_value(r, d->tiles->regions[0]->vars[0]);
    Op *step = rewrite_value(r, d->loop->regions[0]->vars[0]);
    Builder any = open_if(b, fold_binary(b, OP_AND, fold_by(b, OP_NE, tile, 0),
                                         fold_by(b, OP_LT, step, d->rounds.count)));
    for (int i = 0; i < d->rounds.count; i++)
        build_rounds(r, open_if(&any, fold_by(&any, OP_EQ, step, i)), i, i + 1);
}

static void build_tile_loop(Rewriter *r) {
    const Deferrer *d = r->state;
    VEC_EACH (value, &d->values)
        d->held[(*value)->id] = alloc_cleared_ahead(&r->b, *value);
    Builder within = builder_within(&r->b, rewrite_shell(r, d->tiles), 0);
    rewrite_into(r, d->tiles->regions[0], within.block);
    VEC_EACH (value, &d->values)
        put_ahead(&within, d->held[(*value)->id], rewrite_value(r, *value));
    build_rounds(r, r->b, 0, d->rounds.count);
}

static bool visit(Rewriter *r, Op *op) {
    const Deferrer *d = r->state;
    if (op == d->tiles) {
        build_tile_loop(r);
        return true;
    }
    if (op->parent->owner == d->loop && op == last_wgmma_commit(d->loop)) {
        rewrite_copy(r, op);
        build_due_round(r);
        return true;
    }
    return op->parent->owner == d->tiles && is_step_of_round(op) &&
           op->id >= d->rounds.at[d->rounds.count - 1]->id;
}

bool defer_epilogues(Unit *unit) {
    if (most_blocks(unit->kernel) <= unit->target->sm_count)
        return true;
    Deferrer d = {0};
    FOR_EACH_NESTED (op, unit->kernel) {
        if (!d.loop && op->kind == OP_FOR && op->attr[FOR_OVER_BLOCKS]) {
            d.tiles = op;
            d.loop = loop_before_all_rounds(unit, op);
        }
    }
    if (!d.loop)
        return true;
    d.is_same = NEW_ARRAY(unit->scratch, bool, unit->program->op_count);
    d.held = NEW_ARRAY(unit->scratch, Buffer *, unit->program->op_count);
    find_what_is_same(&d);
    choose_rounds(unit, &d);
    if (d.rounds.count)
        rewrite_kernel(unit, visit, &d);
    return true;
}
