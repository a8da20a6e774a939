// wgmma: a warpgroup multiplies 64 rows by up to 256 columns, from shared memory that it finds by
// descriptors (PTX ISA, "Asynchronous Warpgroup Level Matrix Operations").
#include "base/integer.h"
#include "layout/swizzle.h"
#include "target/matrix_unit.h"
#include "target/resources.h"
#include "target/thresholds.h"

static bool is_on(const Target *target) {
    return target->has_wgmma;
}

// A descriptor names whole swizzle patterns.
static const char *why_no_descriptor(const Gemm *gemm, int which) {
    const Operand *operand = which == GEMM_A ? &gemm->a : &gemm->b;
    const Op *tile = operand->tile;
    int64_t strip = which == GEMM_A           ? 64
                    : gemm->warps.columns > 1 ? gemm->n / gemm->warps.columns
                                              : 0;
    Buffer *buffer = tile->buffer, *root = buffer_root(buffer);
    if (buffer->scope == SCOPE_FRAGMENT)
        return NULL;
    int bytes = dtype_bytes(buffer->dtype), panel_bytes = gemm_panel_bytes(gemm, which),
        last = buffer->rank - 1;
    if (!panel_bytes || buffer_extent(buffer, last - 1) % SWIZZLE_ROWS)
        return "a shared operand is no multiple of 8 rows by 32 bytes";
    if (buffer_row_bytes(buffer) != buffer_row_bytes(root))
        return "a shared operand is a view with rows of another length";
    if (!operand->k_is_last && bytes != 2)
        return "only 16-bit operands may have M or N as their last dimension";
    if (!operand->k_is_last && strip * bytes % panel_bytes)
        return "a warpgroup's share of N is too narrow for an operand with N last";
    int column_bytes = operand->k_is_last ? MMA_DEPTH_BYTES : panel_bytes;
    if (tile_start(tile, last - 1)->facts.zero_bits < trailing_zeros(SWIZZLE_ROWS) ||
        tile_start(tile, last)->facts.zero_bits < trailing_zeros(column_bytes / bytes))
        return "an operand's region may start at an unaligned row or column";
    return NULL;
}

static const char *why_not(const Gemm *gemm, ThreadRange threads) {
    if (threads.count % WARPGROUP_THREADS)
        return "the threads are no multiple of 128";
    if (threads.first % WARPGROUP_THREADS)
        return "the first of its threads is no multiple of 128";
    int64_t strip = gemm->n / gemm->warps.columns;
    if (gemm->dtype == DT_F64)
        return "it has no float64";
    if (gemm->m % 64)
        return "M is no multiple of 64";
    if (gemm->k * dtype_bytes(gemm->dtype) % MMA_DEPTH_BYTES)
        return "K is no multiple of 32 bytes";
    if (dtype_is_integer(gemm->dtype) && strip > 24 && strip % 16)
        return "for integers, a warpgroup's share of N must be a multiple of 16";
    const char *obstacle = why_no_descriptor(gemm, GEMM_A);
    if (!obstacle)
        obstacle = why_no_descriptor(gemm, GEMM_B);
    if (!obstacle && gemm->warps.rows % 4)
        obstacle = "its policy, or an earlier gemm's, puts fewer than four warps along M";
    return obstacle;
}

// wgmma needs all of a fragment A in registers at once, beside the sums. Where they do not fit,
// ptxas spills and waits after each wgmma, while mma.sync fetches A a step at a time.
static bool has_registers_for_a(const Gemm *gemm, int threads) {
    enum { LOOP_AND_PRODUCER_REGISTERS = 40 };
    int64_t sums = gemm->m * gemm->n;
    if (threads == WARPGROUP_THREADS && sums > (int64_t)MAX_ACCUMULATOR_REGISTERS * threads)
        threads *= 2; // As choose-mma will.
    int64_t rows = max_i64(gemm->m * WARPGROUP_THREADS / threads, WARPGROUP_ROWS);
    int64_t a_words = rows * gemm->k * dtype_bytes(gemm->dtype) / REGISTER_BYTES;
    return sums / threads + a_words / WARPGROUP_THREADS + LOOP_AND_PRODUCER_REGISTERS <=
           launch_registers(threads);
}

bool wgmma_runs_from_registers(Gemm gemm, ThreadRange threads) {
    gemm.warps = (WarpGrid){.rows = WARPGROUP_THREADS / WARP_THREADS, .columns = 1};
    gemm.a.tile = gemm.c; // Any fragment stands for the one that A would be copied to.
    return gemm.c->buffer->scope == SCOPE_FRAGMENT && !mma_sync_unit.why_not(&gemm, threads) &&
           !why_not(&gemm, threads) && has_registers_for_a(&gemm, threads.count);
}

const MatrixUnit wgmma_unit = {.name = "wgmma",
                               .is_on = is_on,
                               .why_not = why_not,
                               .is_asynchronous = true,
                               .reads_shared_memory = true};
