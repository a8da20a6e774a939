#include "model/tiles.h"

#include "base/integer.h"
#include "model/rates.h"

enum { LINE_BYTES = 128 };

double gemm_clocks(const Card *card, const Gemm *gemm) {
    double ops = 2 * (double)(gemm->m * gemm->n * gemm->k);
    Work work = {.tensor_ops = ops * tensor_op_weight(card, dtype_bits(gemm->dtype))};
    return unit_clocks(card, &work, COST_TENSOR_CORES);
}

// The TMA loads a swizzled tile a panel at a time.
static int64_t request_bytes(const Buffer *tile) {
    return min_i64(tile->swizzle_bytes ?: buffer_row_bytes(tile), LINE_BYTES);
}

// The share of the requests that straddle two lines.
static double straddling_share(const Buffer *tile, int64_t pitch_bytes) {
    int64_t aligned_bytes = (int64_t)1 << trailing_zeros(pitch_bytes | LINE_BYTES);
    return (double)max_i64(request_bytes(tile) - aligned_bytes, 0) / LINE_BYTES;
}

double request_weight(const Buffer *tile, int64_t pitch_bytes) {
    double requests_per_line = (double)LINE_BYTES / (double)request_bytes(tile);
    return 1 + REQUEST_COST * (requests_per_line - 1) +
           STRADDLING_COST * requests_per_line * straddling_share(tile, pitch_bytes);
}

const Op *row_pitch(const Buffer *tensor) {
    if (tensor->rank < 2)
        return NULL;
    return tensor->strides[tensor->rank - 2] ?: tensor->shape[tensor->rank - 1];
}

static int64_t pitch_bytes_of(const Op *copy) {
    const Buffer *tensor = copy->args[0]->buffer;
    const Op *pitch = row_pitch(tensor);
    return pitch && pitch->kind == OP_CONST ? pitch->constant.i * dtype_bytes(tensor->dtype)
                                            : LINE_BYTES;
}

bool copy_straddles_lines(const Op *copy) {
    return straddling_share(copy->args[1]->buffer, pitch_bytes_of(copy)) > 0;
}

double copy_clocks(const Op *copy) {
    const Buffer *tile = copy->args[1]->buffer;
    return contended_load_clocks((double)buffer_bytes(tile) *
                                 request_weight(tile, pitch_bytes_of(copy)));
}

double block_overhead_clocks(double stored_bytes) {
    return BLOCK_CLOCKS + DRAM_TRIP_CLOCKS + stored_bytes / SM_STORE_BYTES;
}

double launch_clocks(const Card *card) {
    return LAUNCH_SECONDS * card->clock_ghz * 1e9;
}
