#include "target/target.h"

#include "base/arena.h"

#include <string.h>

// clang-format off
#define FROM_SM_80 .has_cp_async = true, .has_mbarriers = true, .has_wide_mma = true, \
                   .has_paired_cvt = true, .has_bf16_fma = true, .has_redux = true
#define FROM_SM_89 FROM_SM_80, .has_float8 = true
#define FROM_SM_90 FROM_SM_89, .has_bf16_arithmetic = true, .has_vector_atomics = true, \
                   .has_tma = true, .has_early_launch = true, .has_clusters = true

static const Target targets[] = {
    // name    cc   ptx  shared      SMs
    {"sm_75",  75,  70,   64 * 1024,  40, .has_cp_async = false},
    {"sm_80",  80,  70,  163 * 1024, 108, FROM_SM_80},
    {"sm_86",  86,  71,   99 * 1024,  82, FROM_SM_80},
    {"sm_89",  89,  78,   99 * 1024, 128, FROM_SM_89},
    {"sm_90",  90,  80,  227 * 1024, 132, FROM_SM_90},
    {"sm_90a", 90,  80,  227 * 1024, 132, FROM_SM_90, .has_wgmma = true, .has_setmaxnreg = true},
    {"sm_100", 100, 86,  227 * 1024, 148, FROM_SM_90},
    {"sm_120", 120, 87,   99 * 1024, 170, FROM_SM_90},
};
// The instructions of sm_80, and the least shared memory that any later GPU has.
static const Target any_gpu =
    {"sm_80",  80,  70,   99 * 1024, 108, FROM_SM_80};
// clang-format on

const Target *target_at(int index) {
    return index < COUNT_OF(targets) ? &targets[index] : NULL;
}

const Target *target_find(const char *name) {
    if (strcmp(name, TARGET_ANY) == 0)
        return &any_gpu;
    for (int i = 0; i < COUNT_OF(targets); i++)
        if (strcmp(targets[i].name, name) == 0)
            return &targets[i];
    return NULL;
}

int target_shared_limit_bytes(const Target *target) {
    return target_find(target->name)->shared_bytes;
}

int target_reserved_shared_bytes(const Target *target) {
    return target->capability >= 80 ? 1024 : 0;
}
