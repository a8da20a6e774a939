#include "passes/schedule/pace.h"

#include "model/tiles.h"

Pace pace_of(const Unit *unit, const Supplies *supplies) {
    const Card *card = card_for(unit->target);
    const Block *block = NULL;
    Pace pace = {0};
    VEC_EACH (supply, supplies) {
        if (supply->filler != FILLER_PRODUCER)
            continue;
        const Op *copy = supply->fills.at[0];
        if (supply->kind != SUPPLY_COPY || !supply->loop || (block && block != copy->parent))
            return (Pace){0};
        block = copy->parent;
        pace.loop = supply->loop;
        pace.loading_clocks += copy_clocks(copy);
        pace.straddles |= copy_straddles_lines(copy);
    }
    FOR_EACH_NESTED (op, pace.loop) {
        if (op->kind != OP_GEMM)
            continue;
        Gemm gemm = gemm_of(op);
        pace.multiplying_clocks += gemm_clocks(card, &gemm);
    }
    return pace;
}
