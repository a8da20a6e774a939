// How long one iteration of a producer's loop takes, by the cost model's rates.
#pragma once

#include "passes/schedule/supplies.h"

typedef struct Pace {
    Op *loop;
    double loading_clocks, multiplying_clocks;
    bool straddles; // Whether any of the rows that it loads straddle cache lines.
} Pace;

// Of the producer's loads in one block. All zeros unless they are copies, and the block is in a
// loop.
Pace pace_of_block(const Unit *unit, const Supplies *supplies, const Block *block);
// All zeros unless one block of a loop with several stages has all of the producer's loads. Two
// blocks of the grid that run one of those copies alike then run all of them in step.
Pace pace_of(const Unit *unit, const Supplies *supplies);
