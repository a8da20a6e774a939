// What one gemm or one load of a tile costs an SM. The forecast adds these up, and passes that must
// choose before there is a plan compare them.
#pragma once

#include "model/estimate.h"
#include "target/gemm.h"

// Clocks for which the gemm holds the tensor cores, if all of an SM's warps share it evenly.
double gemm_clocks(const Card *card, const Gemm *gemm);

// The L2 cache serves a request from one line of 128 bytes, so a row that straddles two lines takes
// two. This is how many times dearer that makes the rows of a tile, in a tensor whose rows are
// `pitch_bytes` apart.
double straddling_weight(int64_t row_bytes, int64_t pitch_bytes);
// What gives the distance between the rows of a tensor, in elements.
const Op *row_pitch(const Buffer *tensor);
// Clocks for which the L2 cache is busy bringing so many bytes of rows that straddle no lines.
double load_clocks(const Card *card, double bytes);
// Clocks of a copy from a tensor to a shared tile. Rows whose pitch is only known at run time are
// taken to start on lines.
double copy_clocks(const Card *card, const Op *copy);
