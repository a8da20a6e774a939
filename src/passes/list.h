// Each pass, in a file of its name. passes.c has their order.
#pragma once

#include "passes/passes.h"

bool spell_codes(Unit *unit);
bool simplify(Unit *unit);
bool forward_stores(Unit *unit);
bool deepen_rings(Unit *unit);
bool structure_exits(Unit *unit);
bool tidy_loads(Unit *unit);
bool find_copies(Unit *unit);
bool bypass_shared(Unit *unit);
bool split_tiles(Unit *unit);
bool split_tail(Unit *unit);
bool pad_operands(Unit *unit);
bool realign_operands(Unit *unit);
bool swap_operands(Unit *unit);
bool transpose_sums(Unit *unit);
bool choose_mma(Unit *unit);
bool expand_tiles(Unit *unit);
bool flatten_loops(Unit *unit);
bool drop_repeats(Unit *unit);
bool fuse_loops(Unit *unit);
bool join_rows(Unit *unit);
bool infer_layouts(Unit *unit);
bool split_reductions(Unit *unit);
bool stage_fragments(Unit *unit);
bool skip_masks(Unit *unit);
bool choose_swizzles(Unit *unit);
bool plan_schedule(Unit *unit);
bool stage_outputs(Unit *unit);
bool order_blocks(Unit *unit);
bool persist_blocks(Unit *unit);
bool specialise_warps(Unit *unit);
bool rotate_operands(Unit *unit);
bool skew_gemms(Unit *unit);
bool pipeline_copies(Unit *unit);
bool lower_schedule(Unit *unit);
bool delay_gemms(Unit *unit);
bool await_gemms(Unit *unit);
bool allocate_shared(Unit *unit);
bool place_barriers(Unit *unit);
bool number_barriers(Unit *unit);
bool warm_cache(Unit *unit);
bool lower_to_threads(Unit *unit);
bool unroll_loops(Unit *unit);
bool forward_registers(Unit *unit);
bool vectorise(Unit *unit);
bool reuse_loads(Unit *unit);
bool serialise_gemms(Unit *unit);
bool hoist_loads(Unit *unit);
bool prefetch_loads(Unit *unit);
bool preload_epilogues(Unit *unit);
bool advance_loads(Unit *unit);
bool interleave_loads(Unit *unit);
bool start_early(Unit *unit);
bool report_memory(Unit *unit);
