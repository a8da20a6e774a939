// Threads that only issue wgmmas have time and registers to spare, in which they can do a part of
// an epilogue's work.
#pragma once

#include "ir/unit.h"

// Whether the op is such a loop and runs at least once, and no other block shares the SM.
bool is_idle_gemm_loop(const Unit *unit, Op *op);
// The registers that its threads could fill without a spill.
int64_t idle_registers_in(const Unit *unit, Op *loop);
// The statement of the loop after which its threads only wait.
const Op *last_wgmma_commit(const Op *loop);
