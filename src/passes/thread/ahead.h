// Making a read before its value is wanted. The value waits in a local buffer, which ends up in
// registers.
#pragma once

#include "ir/fold.h"

// Whether an op that computes a read's place may run sooner than it does, or where it would not.
bool can_run_early(const Op *op);
int64_t value_registers(const Op *value);

Buffer *alloc_ahead(Builder *b, const Op *read);
// For a value that is put there under a condition. ptxas would keep a register that may be
// unwritten alive from the start of the kernel.
Buffer *alloc_cleared_ahead(Builder *b, const Op *read);
void put_ahead(Builder *b, Buffer *ahead, Op *value);
Op *take_ahead(Builder *b, Buffer *ahead, const Op *read);
