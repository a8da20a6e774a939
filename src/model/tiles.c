#include "model/tiles.h"

#include "base/integer.h"
#include "model/rates.h"

enum { LINE_BYTES = 128 };

double gemm_clocks(const Card *card, const Gemm *gemm) {
    double ops = 2 * (double)(gemm->m * gemm->n * gemm->k);
    Work work = {.tensor_ops = ops * tensor_op_weight(card, dtype_bits(gemm->dtype))};
    return unit_clocks(card, &work, COST_TENSOR_CORES);
}

double straddling_weight(int64_t row_bytes, int64_t pitch_bytes) {
    int64_t request_bytes = min_i64(row_bytes, LINE_BYTES);
    int64_t aligned_bytes = (int64_t)1 << trailing_zeros(pitch_bytes | LINE_BYTES);
    if (aligned_bytes >= request_bytes)
        return 1;
    return 1 + STRADDLING_COST * (double)(request_bytes - aligned_bytes) / (double)request_bytes;
}

const Op *row_pitch(const Buffer *tensor) {
    const Op *stride = tensor->rank > 1 ? tensor->strides[tensor->rank - 2] : NULL;
    return stride ? stride : tensor->shape[tensor->rank - 1];
}

double load_clocks(const Card *card, double bytes) {
    return unit_clocks(card, &(Work){.loaded_bytes = bytes}, COST_L2);
}

double copy_clocks(const Card *card, const Op *copy) {
    const Buffer *tensor = copy->args[0]->buffer, *tile = copy->args[1]->buffer;
    const Op *pitch = row_pitch(tensor);
    int64_t pitch_bytes =
        pitch->kind == OP_CONST ? pitch->constant.i * dtype_bytes(tensor->dtype) : LINE_BYTES;
    return load_clocks(card, (double)buffer_bytes(tile) *
                                 straddling_weight(buffer_row_bytes(tile), pitch_bytes));
}
