// What each GPU architecture offers. Passes ask this table, never an architecture's name.
#pragma once

#include "layout/threads.h"

#include <stdbool.h>

enum { REGISTER_BYTES = 4 };
enum { SM_REGISTERS = 65536, MAX_THREAD_REGISTERS = 255, MAX_LOCAL_BYTES = 511 * 1024 };

enum { SMALLEST_CP_ASYNC_BYTES = 4 };

typedef struct Target {
    const char *name;
    int capability;   // 80 for sm_80.
    int ptx_version;  // The lowest ISA for it and its TMA: 70 for 7.0. Some instructions need more.
    int shared_bytes; // The most that one block may have.
    int sm_count;     // Of the usual card. Only speed depends on it, never a result.
    bool has_cp_async;
    bool has_mbarriers;
    bool has_wide_mma;   // An mma over 32 bytes of K, and any for bfloat16, tf32 or float64.
    bool has_paired_cvt; // Two float32 values become 16-bit floats in one instruction.
    bool has_bf16_fma;
    bool has_redux;
    bool has_float8;
    bool has_bf16_arithmetic;
    bool has_vector_atomics; // Sums of up to 16 bytes of floats, in global memory.
    bool has_tma;            // With mbarrier transactions and stmatrix.
    bool has_wgmma;
    bool has_setmaxnreg;   // Warpgroups can hand registers to one another.
    bool has_early_launch; // griddepcontrol
    bool has_clusters;
} Target;

// Names a target whose code runs on every GPU from sm_80 on. It is called sm_80, but has less
// shared memory.
#define TARGET_ANY "any"
// For work that needs some target, and has no GPU to go by.
#define TARGET_USUAL "sm_80"

// What a kernel may have if it cannot do with the target's shared_bytes. Only TARGET_ANY has more.
int target_shared_limit_bytes(const Target *target);

// What the system keeps of an SM's shared memory for each block.
int target_reserved_shared_bytes(const Target *target);

// NULL for an unknown name.
const Target *target_find(const char *name);
// The targets other than TARGET_ANY in order, then NULL.
const Target *target_at(int index);
