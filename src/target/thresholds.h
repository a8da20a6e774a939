// The numbers by which schedules are chosen. Each says what it counts, and why it is what it is.
// None affects a result. They suit the H100, on which docs/performance.md's kernels were timed.
#pragma once

enum {
    // Stages that a load keeps before anything else gets shared memory. The second stage is what
    // hides a load at all, and later ones only even out its delays.
    ESSENTIAL_STAGES = 2,
    // Clocks by which a producer should be ahead where its loads set the pace. A product that
    // streams its weights takes 18.1, 14.4 and 13.3 us on an H200 with 3, 4 and 6 stages of 32
    // KB. A loop of 16 iterations was slower with 6 stages than with 4.
    LOAD_AHEAD_CLOCKS = 3000,
    ITERATIONS_PER_ADDED_STAGE = 4,
    // Stages of an operand that the threads compute: the fewest that need one barrier an iteration.
    COMPUTED_STAGES = 3,
    // Stages of an operand that the author kept in a fragment, and so gave no number for.
    MOVED_OPERAND_STAGES = 4,
    // Stages of a ring without gemms in a block that has its SM to itself, and the iterations from
    // which filling them pays.
    LONE_STREAM_STAGES = 4,
    LONG_STREAM_ITERATIONS = 16,
    // Bytes for a producer's mbarriers. Tiles are aligned to this much, so fewer would save
    // nothing.
    MBARRIER_BYTES = 1024,

    // Bytes that a producer asks the L2 cache for while the kernel before it ends. Those of all
    // blocks keep DRAM busy for about a microsecond. Four times as many delay the real loads by as
    // much as they save.
    EARLY_PREFETCH_BYTES = 32 * 1024,

    // Blocks in the smallest grid that is made persistent. It is so low that small tests, on a
    // simulator with few SMs, run the same code as large problems.
    MIN_PERSISTENT_BLOCKS = 4,
    // Waves in a sweep of uneven tiles, at least. By arithmetic over causal grids of many shapes,
    // 132 blocks are then 98% busy, and no more with longer sweeps. With none they are 87% busy.
    WAVES_PER_SWEEP = 4,

    // Registers of a producer's thread: the fewest that setmaxnreg allows.
    PRODUCER_REGISTERS = 24,
    // Registers of a producer's thread that gathers, and so has an address for each of its rows.
    GATHERING_REGISTERS = 56,
    // Registers that a consumer needs beside its gemms' fragments, for addresses and an epilogue.
    REGISTERS_BESIDE_FRAGMENTS = 72,
    // Registers of fragments up to which a gemm may run an iteration late, or an mma.sync's last
    // step may. Both keep a second set of operands alive, which above this would spill.
    MAX_OVERLAPPED_REGISTERS = 200,
    // Registers of accumulators above which a thread spills, out of the 255 that it can name.
    MAX_ACCUMULATOR_REGISTERS = 208,
    // Registers that a loop is taken to need beside its arrays, and the fewest that ptxas has been
    // seen to make do with.
    LOOP_REGISTERS = 32,
    FEWEST_SPARE_REGISTERS = 24,
    // Slots up to which a thread's part of a fragment is in registers, and its loops are unrolled.
    MAX_UNROLLED_SLOTS = 256,
    // Registers that a thread gives to loads in flight. With more it keeps the memory busy already.
    MAX_LOADING_REGISTERS = 32,
};
