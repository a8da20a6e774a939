// A tile that the author loads in several places cannot be loaded ahead, since each load has to
// wait for the readers of the last. Where no contents pass from one load's uses to another's, each
// load gets a tile of its own. Those are never live together, so they can still share bytes.
//
//     for %k { copy @A[%k], @t; use @t }      for %k { alloc @a; copy @A[%k], @a; use @a }
//     for %k { copy @B[%k], @t; use @t }      for %k { alloc @b; copy @B[%k], @b; use @b }
#include "analysis/access.h"
#include "analysis/by_hand.h"
#include "analysis/control.h"
#include "ir/loops.h"
#include "ir/rewrite.h"
#include "ir/roles.h"
#include "passes/list.h"

typedef struct Splitter {
    bool *starts_life; // By op.
    Buffer **current;  // By buffer: the tile that stands for it, while rewriting.
} Splitter;

// Whether the access gives all of the tile new contents.
static bool replaces_contents(const Access *access) {
    const Op *op = access->op;
    return op->kind == OP_COPY && access->writes && tile_is_whole(access->place) &&
           op->args[0]->buffer != access->buffer && op->args[0]->buffer->scope != SCOPE_LOCAL;
}

static bool is_pipelined_load(const Op *copy) {
    const Op *loop = ir_enclosing(copy, OP_FOR);
    return loop && loop->attr[FOR_STAGES] > 0 && copy->args[0]->buffer->scope == SCOPE_GLOBAL;
}

// A life runs from such a copy to the next one in its block, or to the block's end. Gives the
// copies, or none if some access lies in no life. Roles run side by side, so theirs would have no
// order.
static OpVec find_lives(Arena *arena, const Accesses *uses) {
    OpVec starts = {0};
    VEC_EACH (use, uses) {
        const Op *latest = starts.count ? starts.at[starts.count - 1] : NULL;
        const Op *statement = latest ? statement_in(latest->parent, use->op) : NULL;
        if (use->place->buffer != use->buffer || (!statement && !replaces_contents(use)) ||
            !ranges_equal(threads_at(use->op), threads_at(uses->at[0].op)))
            return (OpVec){0};
        if (replaces_contents(use) && (!statement || statement == use->op))
            VEC_PUSH(arena, &starts, use->op);
    }
    return starts;
}

static void rename_buffer(Rewriter *r, const Op *op) {
    const Splitter *s = r->state;
    Op shape = *op;
    shape.buffer = s->current[op->buffer->id];
    rewrite_shell(r, &shape);
}

// Tiles are pure, so one may serve several lives. Each is therefore made where it is used.
static bool visit(Rewriter *r, Op *op) {
    const Splitter *s = r->state;
    if (s->starts_life[op->id]) {
        const Op *tile = op->args[1];
        Buffer *own = build_alloc_like(&r->b, tile, SCOPE_SHARED, tile->buffer->dtype);
        own->span = tile->buffer->span;
        s->current[tile->buffer->id] = own;
    }
    for (int i = 0; i < op->arg_count; i++)
        if (op->args[i]->kind == OP_TILE && s->current[op->args[i]->buffer->id])
            rename_buffer(r, op->args[i]);
    if (!op->buffer || !s->current[op->buffer->id] || op->kind == OP_TILE)
        return false;
    rename_buffer(r, op);
    return true;
}

bool split_tiles(Unit *unit) {
    if (is_scheduled_by_hand(unit->kernel))
        return true;
    Splitter s = {NEW_ARRAY(unit->scratch, bool, unit->program->op_count),
                  NEW_ARRAY(unit->scratch, Buffer *, unit->program->buffers.count)};
    Accesses all = accesses_within(unit->scratch, unit->kernel);
    bool has_any = false;
    FOR_EACH_NESTED (op, unit->kernel) {
        if (op->kind != OP_ALLOC || op->buffer->scope != SCOPE_SHARED)
            continue;
        Accesses uses = accesses_to(unit->scratch, &all, op->buffer);
        OpVec starts = find_lives(unit->scratch, &uses);
        bool gains = false;
        VEC_EACH (start, &starts)
            gains |= starts.count > 1 && is_pipelined_load(*start);
        VEC_EACH (start, &starts)
            s.starts_life[(*start)->id] = gains;
        has_any |= gains;
    }
    if (has_any)
        rewrite_kernel(unit, visit, &s);
    return true;
}
