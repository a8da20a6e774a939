// The instructions that can run a gemm. Passes ask a unit's row what it does, never for its name.
//
// All units so far lay their accumulators and operands out alike: see layout/mma.h. Each has a file
// here for its rules, and a function in passes/lower/tensor_cores.c for its code.
#pragma once

#include "ir/roles.h"
#include "target/gemm.h"

enum { WARPGROUP_ROWS = 64 }; // Of one wgmma.

typedef struct MatrixUnit {
    const char *name;
    bool (*is_on)(const Target *target);
    // NULL if the unit can run the gemm on those threads, with its operands where they are.
    const char *(*why_not)(const Gemm *gemm, ThreadRange threads);
    // It runs behind the threads that issue it, which must wait before they touch what it uses.
    bool is_asynchronous;
    // It reads shared operands by itself, through the async proxy. They must be swizzled, and B
    // must be one of them.
    bool reads_shared_memory;
} MatrixUnit;

extern const MatrixUnit mma_sync_unit, wgmma_unit;

// Whether the target's mma.sync multiplies that dtype.
bool mma_takes_dtype(const Target *target, DType dtype);

// Whether wgmma could run a gemm that has no layouts yet, without spills, if its A were a fragment.
bool wgmma_runs_from_registers(Gemm gemm, ThreadRange threads);

// The fastest unit that the target has. Whatever it can run, UNIT_MMA can too.
GemmUnit fastest_unit(const Target *target);

// For UNIT_UNDECIDED, and for an op that is no gemm, a row that does nothing.
const MatrixUnit *matrix_unit(GemmUnit unit);
const MatrixUnit *matrix_unit_of(const Op *op);

static inline bool gemm_is_asynchronous(const Op *op) {
    return matrix_unit_of(op)->is_asynchronous;
}

// Whether the op is a gemm that takes all of shared memory's bandwidth. While one runs, whatever
// else the SM's threads do with that memory waits, even a look at an mbarrier.
bool gemm_saturates_shared_memory(const Op *op);

// Among the block's own statements.
int count_asynchronous_gemms(const Block *block);
// The last of the asynchronous gemms that follow `first` with no other work between them.
Op *last_gemm_of_run(Op *first);
