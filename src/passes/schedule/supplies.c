#include "passes/schedule/supplies.h"

#include "analysis/by_hand.h"
#include "analysis/control.h"
#include "analysis/ordering.h"
#include "analysis/region.h"
#include "analysis/slice.h"
#include "base/integer.h"
#include "target/matrix_unit.h"

#include <stdlib.h>

Op *loop_of_statement(const Op *statement) {
    Op *loop = statement->parent->owner;
    while (loop->kind == OP_IF)
        loop = loop->parent->owner;
    return loop->kind == OP_FOR ? loop : NULL;
}

static const char *why_no_overlap(const Unit *unit, Op *loop) {
    if (!loop)
        return "it is no statement of a `for` loop";
    if (loop->attr[FOR_STAGES] <= 1)
        return "its innermost loop has one stage";
    if (has_jump_out(loop))
        return "its loop has a break, a continue or a return";
    if (first_acquire(loop))
        return "its loop has an acquire";
    return is_frugal(unit) ? "there is no shared memory to spare" : NULL;
}

static bool reads_only_what_is_fixed(const Unit *unit, const Accesses *all, Op *fill) {
    Accesses accesses = accesses_within(unit->scratch, fill);
    VEC_EACH (access, &accesses)
        if (access->buffer->scope == SCOPE_GLOBAL &&
            !is_read_only(unit->program, all, access->buffer))
            return false;
    return true;
}

// The statement that makes a write, if the write could be part of a supply.
static Op *fill_of(const Access *use) {
    if (use->reads)
        return NULL;
    return use->op->kind == OP_COPY ? use->op : ir_enclosing(use->op, OP_PARALLEL);
}

// Takes the tile's first writes as its fills. Returns how many uses those are.
static int collect_fills(Arena *arena, const Accesses *uses, Supply *supply) {
    Op *first = fill_of(&uses->at[0]);
    supply->kind = first->kind == OP_COPY ? SUPPLY_COPY
                   : only_fetches(first)  ? SUPPLY_GATHER
                                          : SUPPLY_COMPUTED;
    VEC_PUSH(arena, &supply->fills, first);
    int count = 1;
    for (Op *fill = NULL; count < uses->count && (fill = fill_of(&uses->at[count])); count++) {
        if (fill == supply->fills.at[supply->fills.count - 1])
            continue;
        if (supply->kind != SUPPLY_GATHER || fill->kind != OP_PARALLEL ||
            fill->parent != first->parent || !only_fetches(fill))
            break;
        VEC_PUSH(arena, &supply->fills, fill);
    }
    return count;
}

static const char *collect_uses(const Accesses *uses, int first, Supply *supply) {
    const Op *last_fill = supply->fills.at[supply->fills.count - 1];
    for (int i = first; i < uses->count; i++) {
        Op *use = uses->at[i].op, *statement = statement_in(last_fill->parent, use);
        if (use->kind == OP_COPY)
            return "another copy loads the same tile";
        if (!statement)
            return "its tile is also used outside this loop or branch";
        if (statement == last_fill)
            return "it also uses its tile";
        if (supply->kind == SUPPLY_COMPUTED && (use != statement || !gemm_is_asynchronous(use)))
            return "more than wgmmas read its tile";
        supply->first_use = supply->first_use ? supply->first_use : statement;
        supply->last_use = statement;
    }
    return NULL;
}

// Whether loading ahead would pass nothing but the loop's own work. Each iteration then uses its
// stage, behind a barrier, so all threads' loads are over when the loop is.
static bool stays_within_loop(const Supply *supply) {
    const Op *use = supply->first_use;
    return supply->loop && !(ir_effects(supply->loop) & FX_SYNC) && use &&
           use->parent == supply->loop->regions[0] && (op_info(use->kind)->effects & FX_COLLECTIVE);
}

static const char *describe(const Unit *unit, const Accesses *all, Buffer *tile, Supply *supply) {
    Accesses uses = accesses_to(unit->scratch, all, tile);
    *supply = (Supply){.tile = tile, .stages = 1};
    if (!uses.count || !fill_of(&uses.at[0]))
        return "its tile is used before it";
    if (has_unawaited_access(&uses, tile))
        return "the kernel waits for that tile's loads or gemms itself";
    const char *obstacle = collect_uses(&uses, collect_fills(unit->scratch, &uses, supply), supply);
    if (obstacle)
        return obstacle;
    Op *loop = loop_of_statement(supply->fills.at[0]);
    if (!why_no_overlap(unit, loop)) {
        supply->loop = loop;
        supply->stages = (int)min_i64(loop->attr[FOR_STAGES], MAX_STAGES);
    }
    Accesses rivals = stays_within_loop(supply) ? accesses_during(unit->scratch, loop) : *all;
    VEC_EACH (fill, &supply->fills)
        if (supply->kind != SUPPLY_COMPUTED && !reads_only_what_is_fixed(unit, &rivals, *fill))
            return "the kernel may also write its source";
    if (supply->kind == SUPPLY_COPY)
        return uses.at[0].place->buffer == tile && tile_is_whole(uses.at[0].place)
                   ? NULL
                   : "it fills only a part of its tile";
    if (!supply->loop)
        return why_no_overlap(unit, loop);
    if (supply->kind == SUPPLY_COMPUTED &&
        (!supply->first_use || supply->first_use->parent != loop->regions[0]))
        return "it is not part of every iteration";
    return loops_partition(unit->scratch, &supply->fills, tile)
               ? NULL
               : "it may not write each element of its tile just once";
}

bool supply_has_fill(const Supply *supply, const Op *statement) {
    VEC_EACH (fill, &supply->fills)
        if (*fill == statement)
            return true;
    return false;
}

static bool fills_only_gathers(const Supplies *supplies, const Supply *gather) {
    VEC_EACH (fill, &gather->fills) {
        FOR_EACH_OP (op, (*fill)->regions[0]) {
            const Supply *other =
                op->kind == OP_STORE ? supply_of_buffer(supplies, op->buffer) : gather;
            if (!other || other->kind != SUPPLY_GATHER || !supply_has_fill(other, *fill))
                return false;
        }
    }
    return true;
}

static int by_first_fill(const void *a, const void *b) {
    const Supply *x = a, *y = b;
    return x->fills.at[0] != y->fills.at[0] ? x->fills.at[0]->id - y->fills.at[0]->id
                                            : x->alloc->id - y->alloc->id;
}

// A loop that fills several tiles runs ahead for all of them or for none.
static void drop_entangled_gathers(Supplies *supplies) {
    for (int i = 0; i < supplies->count; i++) {
        const Supply *supply = &supplies->at[i];
        if (supply->kind == SUPPLY_GATHER && !fills_only_gathers(supplies, supply)) {
            supplies->at[i] = supplies->at[--supplies->count];
            i = -1;
        }
    }
}

Supplies find_supplies(const Unit *unit, const Accesses *all) {
    Supplies supplies = {0};
    FOR_EACH_NESTED (op, unit->kernel) {
        Supply supply;
        if (op->kind == OP_ALLOC && op->buffer->scope == SCOPE_SHARED &&
            !describe(unit, all, op->buffer, &supply)) {
            supply.alloc = op;
            VEC_PUSH(unit->scratch, &supplies, supply);
        }
    }
    drop_entangled_gathers(&supplies);
    if (supplies.count)
        qsort(supplies.at, (size_t)supplies.count, sizeof *supplies.at, by_first_fill);
    return supplies;
}

Supplies planned_supplies(const Unit *unit, const Accesses *all, Filler filler) {
    Supplies supplies = find_supplies(unit, all);
    int kept = 0;
    VEC_EACH (supply, &supplies) {
        supply->filler = (Filler)supply->alloc->attr[ALLOC_FILLER];
        supply->stages = (int)max_i64(supply->alloc->attr[ALLOC_STAGES], 1);
        if (supply->filler == filler)
            supplies.at[kept++] = *supply;
    }
    supplies.count = kept;
    return supplies;
}

Supply *supply_filled_by(const Supplies *supplies, const Op *statement) {
    VEC_EACH (supply, supplies)
        if (supply_has_fill(supply, statement))
            return supply;
    return NULL;
}

Supply *supply_of_buffer(const Supplies *supplies, Buffer *buffer) {
    VEC_EACH (supply, supplies)
        if (supply->tile == buffer_root(buffer))
            return supply;
    return NULL;
}

const char *why_no_supply(const Unit *unit, const Accesses *all, Op *load) {
    Accesses accesses = accesses_within(unit->scratch, load);
    VEC_EACH (access, &accesses) {
        Supply supply;
        const char *obstacle = access->writes ? describe(unit, all, access->buffer, &supply) : NULL;
        if (obstacle)
            return obstacle;
    }
    return "something else fills its tile first";
}

// Whether a fill has to be made at all is a part of what runs early.
const char *why_not_ahead(const Unit *unit, const Supply *supply) {
    if (!unit->target->has_cp_async)
        return "the target has no cp.async";
    Op *loop = loop_of_statement(supply->fills.at[0]);
    if (!supply->loop)
        return why_no_overlap(unit, loop);
    Slice slice = slice_within(unit, loop, false);
    VEC_EACH (fill, &supply->fills)
        if (!slice_add(&slice, *fill))
            return "its position or condition depends on what the loop does or waits for";
    return NULL;
}
