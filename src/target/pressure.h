// How many of a thread's registers hold fragments at each statement.
//
// ptxas allots the registers, so only it knows what spills. But a fragment is live from a write to
// the reads that follow, and if those that are live between two statements need more registers than
// a thread has, something must spill.
#pragma once

#include "ir/unit.h"

typedef struct Pressure {
    bool *is_live;     // By buffer.
    int64_t registers; // Of the live fragments.
} Pressure;

// Is told what is live just ahead of a statement that touches memory or fragments.
typedef void NotePressure(void *state, const Op *statement, const Pressure *ahead);

// Goes backward through a kernel whose fragments have layouts. Any write is taken to replace the
// whole fragment, so the counts err low.
void walk_pressure(const Unit *unit, NotePressure *note, void *state);
// 0 for a buffer that is no fragment, and for a fragment that is in local memory from the start.
int64_t fragment_registers(const Buffer *buffer);
