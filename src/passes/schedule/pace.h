// How long one iteration of a producer's loop takes, by the cost model's rates.
#pragma once

#include "passes/schedule/supplies.h"

// It is all zeros unless the producer's loads are all copies, and stand in one block of a loop. Two
// blocks of the grid that run one of those copies alike then run all of them in step.
typedef struct Pace {
    Op *loop;
    double loading_clocks, multiplying_clocks;
    bool straddles; // Whether any of the rows that it loads straddle cache lines.
} Pace;

Pace pace_of(const Unit *unit, const Supplies *supplies);
