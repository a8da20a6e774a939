// The plan: every choice of schedule for one kernel, as data.
//
// Making a plan changes nothing. The pass plan-schedule writes it into the IR as attributes, where
// a pass developer can edit it, and each of the passes after it carries out one part and decides
// nothing. Whatever faster choice the planner could not make is listed with its reason, and the
// remarks are printed from that list.
#pragma once

#include "passes/schedule/outputs.h"
#include "passes/schedule/producer.h"

// Which kinds of choice the planner may make. Skipping a pass turns its kind off.
typedef struct Choices {
    bool slabs, strips, persistence, producer, computed_rings, skew, loading_ahead;
} Choices;

typedef struct SkewedLoop {
    Op *loop;
    Skew skew;
} SkewedLoop;

typedef struct Declined {
    Span span;
    const char *what, *why;
} Declined;

typedef struct Plan {
    Supplies supplies; // With no filler, a tile is loaded where the author loads it.
    Outputs outputs;
    Roles roles; // With no producer, it has no threads.
    int64_t
        strip_rows; // Blocks go down this many rows of the grid first; 0 for the launch's order.
    Deal deal;
    AxisOrder axes; // Of persistent blocks.
    Pairs pairs;
    VEC(SkewedLoop) skewed;
    int64_t shared_bytes, fragment_registers; // Estimates.
    VEC(Declined) declined;
} Plan;

// The plan lasts as long as the unit's scratch.
Plan plan_kernel(const Unit *unit, Choices allowed);
void plan_print(Text *text, const Unit *unit, const Plan *plan);

// All but those whose passes are missing from the unit's list.
Choices choices_allowed(const Unit *unit);
