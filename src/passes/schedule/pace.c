#include "passes/schedule/pace.h"

#include "model/tiles.h"

Pace pace_of_block(const Unit *unit, const Supplies *supplies, const Block *block) {
    const Card *card = card_for(unit->target);
    Pace pace = {0};
    VEC_EACH (supply, supplies) {
        const Op *copy = supply->fills.at[0];
        if (supply->filler != FILLER_PRODUCER || copy->parent != block)
            continue;
        if (supply->kind != SUPPLY_COPY)
            return (Pace){0};
        pace.loop = loop_of_statement(copy);
        pace.loading_clocks += copy_clocks(copy);
        pace.straddles |= copy_straddles_lines(copy);
    }
    if (!pace.loop)
        return (Pace){0};
    FOR_EACH_NESTED (op, pace.loop) {
        if (op->kind != OP_GEMM)
            continue;
        Gemm gemm = gemm_of(op);
        pace.multiplying_clocks += gemm_clocks(card, &gemm);
    }
    return pace;
}

Pace pace_of(const Unit *unit, const Supplies *supplies) {
    const Block *block = NULL;
    VEC_EACH (supply, supplies) {
        if (supply->filler != FILLER_PRODUCER)
            continue;
        if (!supply->loop || (block && block != supply->fills.at[0]->parent))
            return (Pace){0};
        block = supply->fills.at[0]->parent;
    }
    return pace_of_block(unit, supplies, block);
}
