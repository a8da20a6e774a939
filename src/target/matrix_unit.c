#include "target/matrix_unit.h"

static const MatrixUnit none = {.name = "no unit"};

// From the slowest to the fastest.
static const MatrixUnit *const units[] = {
    [UNIT_UNDECIDED] = &none, [UNIT_MMA] = &mma_sync_unit, [UNIT_WGMMA] = &wgmma_unit};

GemmUnit fastest_unit(const Target *target) {
    int unit = COUNT_OF(units) - 1;
    while (!units[unit]->is_on(target))
        unit--;
    return (GemmUnit)unit;
}

const MatrixUnit *matrix_unit(GemmUnit unit) {
    return units[unit];
}

const MatrixUnit *matrix_unit_of(const Op *op) {
    return op->kind == OP_GEMM ? units[op->attr[GEMM_UNIT]] : &none;
}

// Each step of a wgmma reads 64 rows of A, so with as many columns it reads for as long as it
// multiplies.
bool gemm_saturates_shared_memory(const Op *op) {
    enum { WARPGROUP_ROWS = 64 };
    if (!matrix_unit_of(op)->reads_shared_memory)
        return false;
    Gemm gemm = gemm_of(op);
    return gemm.a.tile->buffer->scope == SCOPE_SHARED &&
           gemm.n <= (int64_t)WARPGROUP_ROWS * gemm.warps.columns;
}

int count_asynchronous_gemms(const Block *block) {
    int count = 0;
    FOR_EACH_OP (op, block)
        count += gemm_is_asynchronous(op);
    return count;
}

Op *last_gemm_of_run(Op *first) {
    Op *last = first;
    for (Op *op = first; op && (op_is_pure(op) || gemm_is_asynchronous(op)); op = op->next)
        last = op_is_pure(op) ? last : op;
    return last;
}
