// From the work of a launch to its time, and to what limits it.
//
// The parts of a GPU work at the same time, so a launch takes as long as the busiest of them: DRAM,
// or a unit of the SM that has the most to do. It also takes as long as the blocks that this SM
// must run one after another, and those include their waits for memory. One thread that copies
// half a megabyte keeps no part busy, but it waits 8192 times for 150 ns.
//
// The work comes from the simulator's counts, for `--profile`, or from the IR (forecast.h).
#pragma once

#include "base/arena.h"
#include "model/card.h"

// What a launch spends time on. The units of an SM come first.
typedef enum Cost {
    COST_TENSOR_CORES,
    COST_SHARED_MEMORY,
    COST_INSTRUCTIONS,
    COST_SPECIAL_FUNCTIONS,
    COST_L2,
    SM_UNIT_COUNT,
    COST_DRAM = SM_UNIT_COUNT,
    COST_ATOMICS,
    COST_LATENCY,
    COST_LAUNCH,
    COST_COUNT
} Cost;

// "tensor cores", "DRAM"
const char *cost_name(Cost cost);
// "454 ns", "1.38 ms"
const char *cost_duration(Arena *arena, double seconds);

typedef struct Work {
    double tensor_ops; // As many of 16 bits as take the same time; see tensor_op_weight.
    double wavefronts;
    double instructions, special_functions; // Of whole warps.
    double loaded_bytes, stored_bytes;      // From and to the L2 cache.
} Work;

void work_add(Work *sum, const Work *term, double times);
// How many operations on 16-bit operands take as long as one on operands of that many bits.
double tensor_op_weight(const Card *card, int bits);
// The clocks for which the work holds one unit of an SM, and the most that it holds any.
double unit_clocks(const Card *card, const Work *work, Cost unit);
double busiest_unit_clocks(const Card *card, const Work *work);
// The clocks in which each SM loads so many bytes from the L2 cache, when all of them do.
double contended_load_clocks(double bytes);

// The larger of two times that overlap, and more where they are alike: see SM_OVERLAP.
double overlap(double a, double b, double sharpness);
// The time of `count` jobs that start together. Each alone takes `alone_clocks`, and for
// `busy_clocks` of them holds a unit that they share. With one job it is `alone_clocks`; with many,
// the unit is never idle.
double shared_clocks(double count, double busy_clocks, double alone_clocks);

bool stays_in_l2(const Card *card, double bytes);
// Clocks from a load of global memory to its value, in a launch that touches so many bytes.
double trip_clocks(const Card *card, double distinct_bytes);

// What one block of a grid does, or one tile of a persistent block's.
typedef struct Share {
    Work work;
    double clocks;         // With an SM to itself.
    double waiting_clocks; // The part of them in which it keeps no unit busy.
} Share;

typedef struct Grid {
    double tiles;
    int resident; // How many an SM runs at once.
    bool is_persistent;
    Share mean, busiest;
    double dram_bytes;
    double atomics_in_a_row; // The most that go to one element of a tensor.
} Grid;

typedef struct Estimate {
    double seconds;
    double costs[COST_COUNT]; // In seconds. They overlap, so they do not add up.
    Cost limit;               // The largest.
} Estimate;

// The busiest SM has the busiest block, and its part of the others.
Work busiest_sm_work(const Card *card, const Grid *grid);
// How many times that SM fills with blocks.
double waves_of(const Card *card, const Grid *grid);
Estimate estimate_of(const Card *card, const Grid *grid);
// For launches that run one after another.
void estimate_add(Estimate *sum, const Estimate *term);
