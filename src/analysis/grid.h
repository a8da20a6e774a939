// How a kernel's blocks differ along each axis of its grid. In causal attention, block x loops over
// x + 1 tiles of keys, so the work rises along x. All those blocks load the same keys, so they
// share loads along x too.
#pragma once

#include "ir/ir.h"

// As a variable grows, a value that follows from it stays flat, never falls, never rises, or is not
// known to do any of those.
typedef enum Trend { TREND_FLAT, TREND_RISES, TREND_FALLS, TREND_IRREGULAR } Trend;

typedef struct WorkTrend {
    Trend trend; // Irregular also if it changes along two axes, or follows a tensor's values.
    int axis;    // Of the grid, if the work rises or falls.
} WorkTrend;

// Judged by the counts of the kernel's serial loops. This is a guess that guides the schedule: it
// takes no account of branches, or of integers that wrap.
WorkTrend work_trend(Op *kernel);

// Whether a copy in a loop reads the same part of a tensor in all the blocks along that axis.
bool shares_loads_along(Op *kernel, int axis);

// Whether the blocks along that axis, and along no other, store next to one another in memory. The
// kernel must have such a store to a tensor, and no store of another kind. False also if those
// blocks load next to one another, since they then transpose nothing.
bool stores_follow(Op *kernel, int axis);
