// A *supply* is the way that a shared tile gets new contents, where that could be done ahead of the
// tile's use. All other uses of the tile are later statements of the block that fills it, so no
// contents pass from one iteration to the next, and the tile can be given several stages.
//
//     copy @A[%k], @a                                         a copy
//     parallel (%i, %j) { @a[%i, %j] = @A[@Rows[%i], %j] }    a gather, in one loop or several
//     parallel (%i, %j) { @b[%i, %j] = unpack(...) }          a computed operand of wgmmas
#pragma once

#include "analysis/access.h"

typedef enum SupplyKind { SUPPLY_COPY, SUPPLY_GATHER, SUPPLY_COMPUTED } SupplyKind;

typedef struct Supply {
    SupplyKind kind;
    Buffer *tile;
    Op *alloc;
    OpVec fills;              // Statements of one block.
    Op *first_use, *last_use; // Later statements of that block; NULL if nothing uses the tile.
    Op *loop;                 // The loop whose iterations could overlap, or NULL.

    // The plan. Before there is one, the stages are those that the author asked for.
    Filler filler;
    int stages;
    bool is_multicast;     // To both blocks of a pair; see pairs.h.
    struct Supply *leader; // An earlier supply whose stages this one goes on through, or NULL.

    // While rewriting; see rings.h.
    Buffer *staged;
    Op *stage;
} Supply;

typedef VEC(Supply) Supplies;
typedef VEC(Supply *) SupplyGroup;

// In the order of their first fills.
Supplies find_supplies(const Unit *unit, const Accesses *all);
// Those to which the plan in the IR gives that filler, with the plan's stages.
Supplies planned_supplies(const Unit *unit, const Accesses *all, Filler filler);
bool supply_has_fill(const Supply *supply, const Op *statement);
Supply *supply_filled_by(const Supplies *supplies, const Op *statement);
Supply *supply_of_buffer(const Supplies *supplies, Buffer *buffer);
// The serial loop of which a statement is part, perhaps under branches, or NULL.
Op *loop_of_statement(const Op *statement);

// Why a copy to a shared tile, or a loop that `only_fetches`, is no supply.
const char *why_no_supply(const Unit *unit, const Accesses *all, Op *load);
// NULL if the same threads can fill the tile some iterations early.
const char *why_not_ahead(const Unit *unit, const Supply *supply);
