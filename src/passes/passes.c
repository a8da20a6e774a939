#include "passes/list.h"

#include <string.h>

// Whether a pass is optional, and whether it takes shared memory.
#define NEED false, false
#define SPEED true, false
#define ROOM true, true
// The form that a pass needs, and the one that it gives.
#define FORMS(needs, gives) FORM_##needs, FORM_##gives

// clang-format off
static const Pass passes[] = {
    {"spell-codes",       NEED,  FORMS(SOURCE, PLAIN),        "spell int4, float4 and e8m0 as bytes",                      spell_codes},
    {"simplify",          NEED,  FORMS(PLAIN, PLAIN),         "fold arithmetic; tell the block's code from each thread's", simplify},
    {"forward-stores",    SPEED, FORMS(PLAIN, PLAIN),         "give a load the value that was just stored there",          forward_stores},
    {"deepen-rings",      ROOM,  FORMS(PLAIN, PLAIN),         "give a hand-written ring the stages its loop asks for",     deepen_rings},
    {"structure-exits",   SPEED, FORMS(PLAIN, PLAIN),         "turn a block's early return into a branch",                 structure_exits},
    {"tidy-loads",        SPEED, FORMS(PLAIN, PLAIN),         "give invariant and masked loads one spelling",              tidy_loads},
    {"find-copies",       SPEED, FORMS(PLAIN, PLAIN),         "turn loops that only load a shared tile into copies",       find_copies},
    {"merge-blocks",      SPEED, FORMS(PLAIN, PLAIN),         "let fewer blocks add to the counters that all share",       merge_blocks},
    {"cut-blocks",        SPEED, FORMS(PLAIN, PLAIN),         "cut up blocks whose fragments would leave the registers",   cut_blocks},
    {"bypass-shared",     SPEED, FORMS(PLAIN, PLAIN),         "store results without the author's detour through a tile", bypass_shared},
    {"split-tiles",       ROOM,  FORMS(PLAIN, PLAIN),         "give each load of a reused tile its own",                   split_tiles},
    {"queue-loads",       ROOM,  FORMS(PLAIN, PLAIN),         "let the producer bring what is read around the loop",      queue_loads},
    {"split-tail",        ROOM,  FORMS(PLAIN, PLAIN),         "cut the tiles of a partial last wave into smaller ones",    split_tail},
    {"box-gathers",       SPEED, FORMS(PLAIN, PLAIN),         "turn gathers of whole rows of an image into copies",        box_gathers},
    {"pad-operands",      ROOM,  FORMS(PLAIN, PLAIN),         "widen operand tiles to whole panels",                       pad_operands},
    {"realign-operands",  ROOM,  FORMS(PLAIN, PLAIN),         "load unaligned rows in aligned chunks, and shift them",     realign_operands},
    {"swap-operands",     ROOM,  FORMS(PLAIN, PLAIN),         "feed wgmma float32 operands whose K is not last",           swap_operands},
    {"transpose-sums",    SPEED, FORMS(PLAIN, PLAIN),         "put crowded products of few rows on wgmma, transposed",     transpose_sums},
    {"assign-gemms",      ROOM,  FORMS(PLAIN, PLAIN),         "leave a narrow gemm and its softmax to one warpgroup",      assign_gemms},
    {"choose-mma",        NEED,  FORMS(PLAIN, MATRIX),        "put gemms on tensor cores, and lay out their accumulators", choose_mma},
    {"expand-tiles",      NEED,  FORMS(MATRIX, LOOPS),        "spell copies, fills and scans as parallel loops",           expand_tiles},
    {"flatten-loops",     NEED,  FORMS(LOOPS, FLAT),          "give parallel loops static extents and no nesting",         flatten_loops},
    {"drop-repeats",      SPEED, FORMS(FLAT, FLAT),           "keep one copy of what a shared tile only repeats",          drop_repeats},
    {"privatise-tiles",   SPEED, FORMS(FLAT, FLAT),           "keep running sums in registers, and not in a shared tile",  privatise_tiles},
    {"fuse-loops",        SPEED, FORMS(FLAT, FLAT),           "fuse loops that hand on a fragment, and drop the fragment", fuse_loops},
    {"join-rows",         ROOM,  FORMS(FLAT, FLAT),           "move neighbouring rows of odd width as one aligned run",    join_rows},
    {"infer-layouts",     NEED,  FORMS(FLAT, LAID_OUT),       "decide which thread has each element and iteration",        infer_layouts},
    {"split-reductions",  NEED,  FORMS(LAID_OUT, FOLDED),     "reduce within threads, then warps, then the block",         split_reductions},
    {"stage-fragments",   NEED,  FORMS(FOLDED, STAGED),       "send what a thread does not hold through shared memory",    stage_fragments},
    {"flush-powers",      SPEED, FORMS(STAGED, STAGED),       "take exp2 without subnormals where none could be seen",     flush_powers},
    {"sink-gemms",        SPEED, FORMS(STAGED, STAGED),       "issue last the gemms that an iteration need not wait for",  sink_gemms},
    {"preload-vectors",   SPEED, FORMS(STAGED, STAGED),       "read small tiles before wgmmas take all of the bandwidth",  preload_vectors},
    {"hold-operands",     SPEED, FORMS(STAGED, STAGED),       "keep in registers what a loop's wgmmas would read again",   hold_operands},
    {"skip-masks",        SPEED, FORMS(STAGED, STAGED),       "spare interior tiles their masks",                          skip_masks},
    {"choose-swizzles",   NEED,  FORMS(STAGED, SWIZZLED),     "arrange shared tiles against bank conflicts",               choose_swizzles},
    {"plan-schedule",     SPEED, FORMS(SWIZZLED, SCHEDULED),  "choose the schedule, and write it into the IR",             plan_schedule},
    {"stage-outputs",     SPEED, FORMS(SCHEDULED, SCHEDULED), "write accumulators out in whole rows",                      stage_outputs},
    {"order-blocks",      SPEED, FORMS(SCHEDULED, SCHEDULED), "run blocks that share loads together",                      order_blocks},
    {"persist-blocks",    SPEED, FORMS(SCHEDULED, SCHEDULED), "let one block per SM work through the grid",                persist_blocks},
    {"specialise-warps",  SPEED, FORMS(SCHEDULED, SCHEDULED), "hand loads to a producer and the TMA",                      specialise_warps},
    {"rotate-operands",   SPEED, FORMS(SCHEDULED, SCHEDULED), "compute a gemm's next operand under the gemm",              rotate_operands},
    {"skew-gemms",        SPEED, FORMS(SCHEDULED, SCHEDULED), "run a second gemm under the next iteration's scalar work",  skew_gemms},
    {"pipeline-copies",   SPEED, FORMS(SCHEDULED, SCHEDULED), "load shared tiles ahead, on the threads that use them",     pipeline_copies},
    {"lower-schedule",    NEED,  FORMS(SCHEDULED, MACHINE),   "spell rings and copies as mbarriers, the TMA and cp.async", lower_schedule},
    {"delay-gemms",       SPEED, FORMS(MACHINE, MACHINE),     "start a wgmma once its sums have room in the registers",    delay_gemms},
    {"await-gemms",       NEED,  FORMS(MACHINE, MACHINE),     "wait for each wgmma as late as possible",                   await_gemms},
    {"allocate-shared",   NEED,  FORMS(MACHINE, MACHINE),     "give shared tiles their bytes",                             allocate_shared},
    {"place-barriers",    NEED,  FORMS(MACHINE, MACHINE),     "order the threads' accesses to memory",                     place_barriers},
    {"number-barriers",   NEED,  FORMS(MACHINE, MACHINE),     "give each range of threads a barrier of its own",           number_barriers},
    {"warm-cache",        SPEED, FORMS(MACHINE, MACHINE),     "prefetch into L2 what blocks will soon load",               warm_cache},
    {"lower-to-threads",  NEED,  FORMS(MACHINE, THREAD),      "write out the code of one thread",                          lower_to_threads},
    {"unroll-loops",      SPEED, FORMS(THREAD, THREAD),       "run several iterations at once where each loads little",    unroll_loops},
    {"forward-registers", SPEED, FORMS(THREAD, THREAD),       "pass values on past the registers that hold them",          forward_registers},
    {"vectorise",         SPEED, FORMS(THREAD, THREAD),       "join neighbouring accesses; pair 16-bit arithmetic",        vectorise},
    {"reuse-loads",       SPEED, FORMS(THREAD, THREAD),       "keep what would be loaded again",                           reuse_loads},
    {"serialise-gemms",   NEED,  FORMS(THREAD, THREAD),       "finish at once each wgmma whose sums are not in registers", serialise_gemms},
    {"hoist-loads",       SPEED, FORMS(THREAD, THREAD),       "load once what every iteration would",                      hoist_loads},
    {"prefetch-loads",    SPEED, FORMS(THREAD, THREAD),       "load registers one iteration ahead",                        prefetch_loads},
    {"preload-epilogues", SPEED, FORMS(THREAD, THREAD),       "load what an epilogue reads under the gemms before it",     preload_epilogues},
    {"defer-epilogues",   SPEED, FORMS(THREAD, THREAD),       "store a tile under the gemms of the next one",              defer_epilogues},
    {"advance-loads",     SPEED, FORMS(THREAD, THREAD),       "start an iteration's scalar loads before its waits",        advance_loads},
    {"interleave-loads",  SPEED, FORMS(THREAD, THREAD),       "issue cp.async between MMAs",                               interleave_loads},
    {"prefetch-tiles",    SPEED, FORMS(THREAD, THREAD),       "fetch the first tiles while the kernel before ends",        prefetch_tiles},
    {"start-early",       SPEED, FORMS(THREAD, THREAD),       "overlap the launch with the kernel before",                 start_early},
    {"report-memory",     NEED,  FORMS(THREAD, THREAD),       "say which arrays are in local memory",                      report_memory},
};
// clang-format on

const Pass *pass_find(const char *name) {
    for (int i = 0; i < COUNT_OF(passes); i++)
        if (strcmp(passes[i].name, name) == 0)
            return &passes[i];
    return NULL;
}

const Pass *pass_at(int index) {
    return index < COUNT_OF(passes) ? &passes[index] : NULL;
}

bool pass_run(const Pass *pass, const Unit *setting) {
    bool ok = true;
    setting->diags->pass = pass->name;
    for (Op *op = setting->program->host.first, *next = NULL; op && ok; op = next) {
        next = op->next; // The pass may add a launch after this one.
        if (op->kind != OP_KERNEL || (pass->takes_shared && op->attr[KERNEL_FRUGAL]))
            continue;
        Arena scratch = {0};
        Unit unit = *setting;
        unit.kernel = op;
        unit.scratch = &scratch;
        ok = pass->run(&unit);
        arena_free(&scratch);
    }
    setting->diags->pass = NULL;
    return ok;
}

bool pass_is_skipped(const Unit *unit, bool (*run)(Unit *unit)) {
    const Pass *own = passes;
    while (own->run != run)
        own++;
    bool is_passed = false;
    for (int i = 0; unit->passes && i < unit->passes->count; i++) {
        if (unit->passes->at[i] == own)
            return false;
        is_passed |= unit->passes->at[i] > own;
    }
    return is_passed;
}
