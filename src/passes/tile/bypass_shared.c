// Authors often send a result through a shared tile just to store it in wide rows. That costs a
// barrier and a tile's worth of stages, and stage-outputs does it better, so the tile is replaced
// by a fragment where nothing else needs what it held.
//
//     copy @sums, @tile              copy @sums, @fragment
//     copy @tile, @C[%r, %c]         copy @fragment, @C[%r, %c]
#include "analysis/access.h"
#include "analysis/by_hand.h"
#include "analysis/control.h"
#include "ir/loops.h"
#include "ir/rewrite.h"
#include "passes/list.h"

typedef struct Bypass {
    Op *fill, *store; // Statements of one block.
    Buffer *tile, *fragment;
} Bypass;

typedef VEC(Bypass) Bypasses;

static bool is_whole(const Op *tile) {
    return !tile->buffer->base && tile_is_whole(tile);
}

// The statement that gives all of the tile new contents from a fragment, if `write` is that.
static Op *filled_from_fragment(const Unit *unit, const Access *write) {
    Op *op = write->op, *loop = op->parent->owner;
    if (op->kind == OP_COPY)
        return write->writes && is_whole(write->place) &&
                       op->args[0]->buffer->scope == SCOPE_FRAGMENT
                   ? op
                   : NULL;
    if (op->kind != OP_STORE || op->buffer->base || loop->kind != OP_PARALLEL ||
        !covers_buffer(loop, op))
        return NULL;
    Accesses within = accesses_within(unit->scratch, loop);
    if (accesses_to(unit->scratch, &within, write->buffer).count > 1)
        return NULL;
    VEC_EACH (access, &within)
        if (access->buffer->scope == SCOPE_FRAGMENT && is_own_element(loop, access->place))
            return loop;
    return NULL;
}

// The store must be the tile's last use, or a later iteration or another role might read on.
static bool find_bypass(const Unit *unit, const Accesses *all, Buffer *tile, Bypass *bypass) {
    Accesses uses = accesses_to(unit->scratch, all, tile);
    if (uses.count < 2)
        return false;
    Op *store = uses.at[uses.count - 1].op;
    for (int i = 0; i < uses.count - 2; i++)
        if (may_run_after(uses.at[i].op, store))
            return false;
    *bypass = (Bypass){filled_from_fragment(unit, &uses.at[uses.count - 2]), store, tile, NULL};
    return bypass->fill && bypass->fill->parent == store->parent && store->kind == OP_COPY &&
           store->args[1]->buffer->scope == SCOPE_GLOBAL && is_whole(store->args[0]);
}

static bool visit(Rewriter *r, Op *op) {
    const Bypasses *bypasses = r->state;
    VEC_EACH (bypass, bypasses) {
        if (op == bypass->fill)
            bypass->fragment = build_alloc_like(&r->b, build_whole_tile(&r->b, bypass->tile),
                                                SCOPE_FRAGMENT, bypass->tile->dtype);
        if (op->kind == OP_COPY && (op == bypass->fill || op == bypass->store)) {
            Op *args[] = {rewrite_value(r, op->args[0]), rewrite_value(r, op->args[1])};
            args[op == bypass->fill] = build_whole_tile(&r->b, bypass->fragment);
            build(&r->b, &(Op){.kind = OP_COPY, ARGS(args[0], args[1])});
            return true;
        }
        if (op->kind == OP_STORE && op->buffer == bypass->tile && ir_is_within(op, bypass->fill)) {
            Op shape = *op;
            shape.buffer = bypass->fragment;
            rewrite_shell(r, &shape);
            return true;
        }
    }
    return false;
}

bool bypass_shared(Unit *unit) {
    if (is_scheduled_by_hand(unit->kernel))
        return true;
    Accesses all = accesses_within(unit->scratch, unit->kernel);
    Bypasses bypasses = {0};
    bool has_gemm = false;
    FOR_EACH_NESTED (op, unit->kernel) {
        Bypass bypass;
        has_gemm |= op->kind == OP_GEMM;
        if (op->kind == OP_ALLOC && op->buffer->scope == SCOPE_SHARED &&
            find_bypass(unit, &all, op->buffer, &bypass))
            VEC_PUSH(unit->scratch, &bypasses, bypass);
    }
    if (has_gemm && bypasses.count)
        rewrite_kernel(unit, visit, &bypasses);
    return true;
}
