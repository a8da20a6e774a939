// What one gemm or one load of a tile costs an SM. The forecast adds these up, and passes that must
// choose before there is a plan compare them.
#pragma once

#include "model/estimate.h"
#include "target/gemm.h"

// Clocks for which the gemm holds the tensor cores, if all of an SM's warps share it evenly.
double gemm_clocks(const Card *card, const Gemm *gemm);

// The L2 cache serves a request from one line of 128 bytes. So narrow rows take more requests for
// their bytes, and a row that straddles two lines takes two. This is how many times dearer that
// makes the load of a shared tile, from a tensor whose rows are `pitch_bytes` apart.
double request_weight(const Buffer *tile, int64_t pitch_bytes);
// What gives the distance between the rows of a tensor, in elements. NULL if it has no rows.
const Op *row_pitch(const Buffer *tensor);
// Clocks of a copy from a tensor to a shared tile, while all SMs make one. Rows whose pitch is only
// known at run time are taken to start on lines.
double copy_clocks(const Op *copy);
bool copy_straddles_lines(const Op *copy);

// What a block takes beside its gemms and loads: its start, its first trip to DRAM, and its stores.
double block_overhead_clocks(double stored_bytes);
double launch_clocks(const Card *card);
