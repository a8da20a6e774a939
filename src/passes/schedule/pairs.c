#include "passes/schedule/pairs.h"

#include "analysis/slice.h"
#include "ir/cluster.h"
#include "ir/fold.h"
#include "model/tiles.h"
#include "passes/schedule/pace.h"
#include "passes/schedule/producer.h"
#include "target/tma.h"

// Whether neither the copy's source nor the control around it follows a variable of the grid.
static bool ignores_axis(const Unit *unit, Op *copy, int axis) {
    Slice slice = slice_within(unit, unit->kernel, true);
    slice_add(&slice, copy);
    FOR_EACH_NESTED (op, unit->kernel)
        for (int i = 0; slice.holds[op->id] && i < op->arg_count; i++)
            if (op->args[i] == unit->kernel->regions[0]->vars[axis])
                return false;
    return true;
}

// Ordinary loads of a tile would have to be ordered against the peer's refill by a costly fence.
static bool can_be_multicast(const Unit *unit, const Accesses *all, const Supply *supply,
                             int axis) {
    Op *copy = supply->fills.at[0];
    return !has_plain_readers(all, supply->tile) &&
           tma_boxes_can_be_halved(unit, copy->args[0], supply->tile) &&
           ignores_axis(unit, copy, axis);
}

// A multicast spares the L2 cache requests, but brings an SM no fewer bytes. So it was seen to pay
// only where rows that straddle cache lines make the loads slower than the gemms.
static bool straddling_holds_up_gemms(const Pace *pace) {
    return pace->loading_clocks > pace->multiplying_clocks && pace->straddles;
}

Pairs choose_pairs(const Unit *unit, Supplies *supplies, int64_t strip_rows) {
    Pace pace = pace_of(unit, supplies);
    if (!unit->target->has_wgmma || !straddling_holds_up_gemms(&pace))
        return PAIRS_NONE;
    Accesses all = accesses_within(unit->scratch, unit->kernel);
    Pairs best = PAIRS_NONE;
    double most_saved = 0;
    for (Pairs pairs = PAIRS_ALONG_X; pairs <= PAIRS_ALONG_Y; pairs++) {
        int axis = pairs == PAIRS_ALONG_Y;
        if (unit->kernel->args[axis]->facts.zero_bits < 1 || (axis && strip_rows % PAIR_BLOCKS))
            continue;
        double saved = 0;
        VEC_EACH (supply, supplies)
            if (supply->filler == FILLER_PRODUCER && can_be_multicast(unit, &all, supply, axis))
                saved += copy_clocks(supply->fills.at[0]);
        if (saved > most_saved) {
            most_saved = saved;
            best = pairs;
        }
    }
    VEC_EACH (supply, supplies)
        supply->is_multicast = best && supply->filler == FILLER_PRODUCER &&
                               can_be_multicast(unit, &all, supply, best == PAIRS_ALONG_Y);
    return best;
}

Op *build_half_tile(Builder *b, const Op *tile, Op *rank) {
    Op *starts[MAX_RANK], *extents[MAX_RANK];
    for (int dim = 0; dim < tile->buffer->rank; dim++) {
        starts[dim] = tile_start(tile, dim);
        extents[dim] = tile_extent(tile, dim);
    }
    int dims[MAX_RANK];
    tile_paired_dims(tile, dims);
    int64_t rows = extents[dims[0]]->constant.i / PAIR_BLOCKS;
    starts[dims[0]] = fold_add_scaled(b, starts[dims[0]], rank, rows);
    extents[dims[0]] = build_i32(b, rows);
    return build_tile(b, tile->buffer, starts, extents);
}
