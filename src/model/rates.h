// Every constant of the cost model, with its unit and what it rests on.
//
// All are from Hopper. Other cards are modelled with the same clocks, at their own nominal rates. A
// constant that is *fitted* was set, together with the others, to match timings from an H200 and an
// H100, and then rounded: see docs/tuning.md. Those have not been measured one by one.
#pragma once

// The card.

// Seconds from the end of a kernel to the first instruction of the next, in a replayed graph. A
// copy of half a megabyte by 128 blocks takes 1.4 us on an H100, most of it this.
static const double LAUNCH_SECONDS = 1.0e-6;
// The share of DRAM's nominal rate that a large copy reaches: 3.01 of 3.35 TB/s on an H100, and
// 4.26 of 4.8 on an H200.
static const double DRAM_EFFICIENCY = 0.9;
// The share of the L2 cache that one kernel's data can fill. Assumed: each of the cache's halves
// keeps its own copy of what its SMs read.
static const double L2_USABLE_SHARE = 0.5;
// Clocks between two atomics on one element. Fitted: 8192 blocks that each add to the same 256
// counters take 113 us on an H200.
static const double ATOMIC_CLOCKS = 25;

// The time that a card loses to its power limit for each second that all its tensor cores work.
// Fitted: large GEMMs run at 650 to 700 of 989 TFLOP/s.
static const double POWER_SLOWDOWN = 0.33;
// What mma.sync reaches of wgmma's rate on Hopper. Fitted: a GEMM on it runs at 400 TFLOP/s.
static const double MMA_SYNC_EFFICIENCY = 0.7;

// An SM's rates.

// Bytes that one SM moves from and to the L2 cache in a clock, and what it can load while all SMs
// do. Fitted: with 80 SMs at work, the TMA brings each a row of 128 bytes in under 0.9 ns.
static const double SM_LOAD_BYTES = 88, SM_STORE_BYTES = 32, CONTENDED_LOAD_BYTES = 52;
// What a further request for the same 128 bytes costs, as a share of the first: one that comes of
// narrow rows, and one that comes of a row that straddles two cache lines. Fitted.
static const double REQUEST_COST = 0.6, STRADDLING_COST = 1.5;
// Blocks by which the last wave is fuller on some SM, where several persistent blocks fit one. Each
// takes its place as the kernel before frees one, so they do not spread evenly. Fitted.
static const double CROWDING_BLOCKS = 0.45;
// Clocks for which one warp's special function, such as ex2, holds an SM's 16 units for them.
static const double SPECIAL_CLOCKS = 2;
// Clocks between the instructions of a warp that has its scheduler to itself. Fitted.
static const double WARP_ISSUE_CLOCKS = 1.8;

// Waits, in clocks.

// For a load that the L2 cache has. One thread of an H100 copies 64 bytes in 334 clocks, which is
// one such trip and 14 instructions.
static const double L2_TRIP_CLOCKS = 300;
// For a load from DRAM, while other SMs keep it busy. Fitted.
static const double DRAM_TRIP_CLOCKS = 950;
// For the L1 cache, shared memory or a shuffle. Assumed.
static const double NEAR_TRIP_CLOCKS = 30;
// From the last step of a gemm to the first use of its sums. Fitted: attention takes 20% longer
// with twice as many iterations of half the size.
static const double GEMM_CLOCKS = 200;
// At a barrier, at a ring's next stage, at the end of a parallel loop, and from one block of the
// grid to the next. Fitted.
static const double BARRIER_CLOCKS = 40, RING_CLOCKS = 35, STATEMENT_CLOCKS = 10;
static const double BLOCK_CLOCKS = 160;

// How well things overlap.

// Two times that overlap take the p-norm of both. With p = 1 they add, and a large p leaves only
// the longer. These are p for the warps and blocks of one SM, and for the SMs and DRAM. Fitted.
static const double SM_OVERLAP = 1.25, MEMORY_OVERLAP = 3.5;
// And for a loop and its rings. Assumed: a stage more than just enough still gains a little.
static const double RING_OVERLAP = 12;
// How much of the shorter is hidden, where a warp works on while its own gemm runs, and where it
// only waits for its next stage meanwhile. Fitted.
static const double SKEW_OVERLAP = 0.35, FLIGHT_OVERLAP = 0.9;

// What the IR leaves to later passes and to ptxas.

// Instructions for a load or store with its address, and for a step of a copy that threads make.
// Fitted.
static const double ACCESS_INSTRUCTIONS = 1.8, COPY_INSTRUCTIONS = 4;
// Instructions for a function such as exp: the hardware's approximation, and the exact one. Fitted.
static const double FAST_FUNCTION_INSTRUCTIONS = 3, FUNCTION_INSTRUCTIONS = 13;
// Slots of a parallel loop whose loads are in flight together, as lower-to-threads batches them.
static const double BATCH_SLOTS = 32;
// How often a spilled register is stored and loaded in one iteration. Assumed: for a GEMM that is
// 32 registers short, ptxas writes 877 stores.
static const double SPILL_REPEATS = 4;
// A thread's registers beside its fragments: the fewest without spills, what ptxas usually takes,
// and what it takes where a gemm runs an iteration late. From what ptxas 13.0 reports.
static const double LEAST_SCALAR_REGISTERS = 16, SCALAR_REGISTERS = 28, SKEW_SCALAR_REGISTERS = 36;
