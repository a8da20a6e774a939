// Questions about the statements of a block, once fragments have their layouts: which may change
// places, and which fragments hold values while each one runs.
#pragma once

#include "analysis/access.h"

// Whether `later` could run before `earlier`, a statement of the same block, if they were
// neighbours.
bool statements_commute(const Unit *unit, Op *earlier, Op *later);

// Whether the access is made by a statement of the block that gives all of its buffer new values.
bool overwrites_in(const Block *block, const Access *access);

// A thread's registers for a fragment of that layout.
int64_t layout_registers(const Layout *layout, DType dtype);
// Those for all the fragments that the statement touches, or whose values are needed after it.
int64_t live_fragment_registers(const Unit *unit, Op *statement);
