// Tensor cores, the TMA, and the ways in which threads meet.
#include "codegen/emitter.h"

#include "base/integer.h"
#include "ir/roles.h"

const char *matrix_type(DType type) {
    return type == DT_F32 ? "tf32" : type == DT_I8 ? "s8" : dtype_ir_name(type);
}

const char *sum_type(DType type) {
    return type == DT_I32 ? "s32" : dtype_ir_name(type);
}

const char *matrix_inputs(Assembly *a, const Op *value) {
    LLVMValueRef words[4];
    for (int i = 0; i < register_count(value); i++) {
        words[i] = registers_of(a->e, value)[i];
        if (value->type == DT_F32)
            words[i] = LLVMBuildBitCast(a->e->builder, words[i], int_type(a->e, 32), "");
    }
    return asm_inputs(a, words, register_count(value));
}

// Adds the product of one register of B and as many of A as cover `rows` to the registers `sums`.
static void emit_narrow_step(Emitter *e, const Op *op, int rows, const LLVMValueRef *left,
                             const LLVMValueRef *right, LLVMValueRef *sums) {
    DType type = op->args[0]->type;
    int count = register_count(op) * rows / 16;
    Assembly *a = asm_begin(e, register_type(e, op), count);
    const char *lefts = asm_inputs(a, left, rows / 8), *rights = asm_inputs(a, right, 1);
    asm_text(a, "mma.sync.aligned.m%dn8k%d.row.col.%s.%s.%s.%s %s, %s, %s, %s;", rows,
             16 / dtype_bytes(type), sum_type(op->type), matrix_type(type), matrix_type(type),
             sum_type(op->type), asm_outputs(a), lefts, rights, asm_inputs(a, sums, count));
    asm_end(a, false, sums);
}

// Turing's mma takes 16 bytes of K, and of integers only 8 rows. Its operands are the registers of
// the wide one, a few at a time (PTX ISA, "Matrix Fragments" for mma.m16n8k8 and mma.m8n8k16).
static void emit_narrow_mma(Emitter *e, const Op *op) {
    const LLVMValueRef *left = registers_of(e, op->args[0]), *right = registers_of(e, op->args[1]);
    LLVMValueRef *sums = define(e, op);
    for (int i = 0; i < register_count(op); i++)
        sums[i] = registers_of(e, op->args[2])[i];
    for (int half = 0; half < 2; half++, left += 2, right++) {
        if (dtype_is_float(op->type)) {
            emit_narrow_step(e, op, 16, left, right, sums);
        } else {
            emit_narrow_step(e, op, 8, left, right, sums);
            emit_narrow_step(e, op, 8, left + 1, right, sums + 2);
        }
    }
}

static void emit_mma(Emitter *e, const Op *op) {
    DType type = op->args[0]->type;
    if (dtype_is_float8(type))
        require_ptx(e, 84);
    Assembly *a = asm_begin(e, register_type(e, op), register_count(op));
    const char *left = matrix_inputs(a, op->args[0]), *right = matrix_inputs(a, op->args[1]);
    asm_text(a, "mma.sync.aligned.m%dn8k%d.row.col.%s.%s.%s.%s %s, %s, %s, %s;",
             type == DT_F64 ? 8 : 16, 32 / dtype_bytes(type), sum_type(op->type), matrix_type(type),
             matrix_type(type), sum_type(op->type), asm_outputs(a), left, right,
             asm_inputs(a, registers_of(e, op->args[2]), register_count(op)));
    asm_end(a, false, define(e, op));
}

static void emit_matrix_move(Emitter *e, const Op *op) {
    bool loads = op->kind == OP_LDMATRIX;
    const Op *value = loads ? op : op->args[1];
    int count = register_count(value);
    Assembly *a = asm_begin(e, register_type(e, value), loads ? count : 0);
    const char *address = asm_address(a, op);
    if (loads)
        asm_text(a, "ldmatrix.sync.aligned.m8n8.x%d%s.shared.b16 %s, %s;", count,
                 op->attr[LDMATRIX_TRANSPOSE] ? ".trans" : "", asm_outputs(a), address);
    else
        asm_text(a, "stmatrix.sync.aligned.m8n8.x%d%s.shared.b16 %s, %s;", count,
                 op->attr[STMATRIX_TRANSPOSE] ? ".trans" : "", address, matrix_inputs(a, value));
    asm_end(a, false, loads ? define(e, op) : NULL);
}

static void emit_settle(Emitter *e, const Op *op) {
    Assembly *a = asm_begin(e, register_type(e, op), register_count(op));
    for (int i = 0; i < a->output_count; i++)
        asm_tie(a, i, registers_of(e, op->args[0])[i]);
    asm_end(a, false, define(e, op));
}

// A box's coordinates are the last of an op's operands.
static const char *box_corner(Assembly *a, const Op *op, int rank) {
    LLVMValueRef corner[MAX_RANK];
    for (int i = 0; i < rank; i++)
        corner[i] = value_of(a->e, op->args[op->arg_count - rank + i]);
    return asm_inputs(a, corner, rank);
}

static void emit_box_prefetch(Emitter *e, const Op *op) {
    int rank = op->arg_count - 1;
    Assembly *a = asm_begin(e, NULL, 0);
    const char *map = asm_input(a, value_of(e, op->args[0]));
    asm_text(a, "cp.async.bulk.prefetch.tensor.%dd.L2.global [%s, %s];", rank, map,
             box_corner(a, op, rank));
    asm_end(a, false, NULL);
}

static void emit_box_load(Emitter *e, const Op *op) {
    int rank = op->arg_count - 4, ranks = (int)op->attr[MULTICAST_RANKS];
    Eviction eviction = op->attr[TMA_LOAD_EVICTION];
    Assembly *a = asm_begin(e, NULL, 0);
    const char *guard = asm_guard(a, op->args[1]), *tile = asm_address(a, op);
    const char *map = asm_input(a, value_of(e, op->args[2])), *corner = box_corner(a, op, rank);
    if (eviction)
        asm_text(a, "{ .reg .b64 policy; createpolicy.fractional.L2::evict_%s.b64 policy;\n\t",
                 eviction == EVICT_FIRST ? "first" : "last");
    asm_text(a,
             "%scp.async.bulk.tensor.%dd.shared::cluster.global.mbarrier::complete_tx::bytes%s%s "
             "%s, [%s, %s], [%s]%s%s",
             guard, rank, ranks ? ".multicast::cluster" : "", eviction ? ".L2::cache_hint" : "",
             tile, map, corner, asm_input(a, value_of(e, op->args[3])),
             ranks ? arena_printf(e->arena, ", %d", ranks) : "", eviction ? ", policy; }" : ";");
    asm_end(a, false, NULL);
}

static void emit_box_store(Emitter *e, const Op *op) {
    bool adds = op->attr[TMA_STORE_ADDS];
    int rank = op->arg_count - 3;
    Assembly *a = asm_begin(e, NULL, 0);
    const char *guard = asm_guard(a, op->args[1]), *tile = asm_address(a, op);
    const char *map = asm_input(a, value_of(e, op->args[2]));
    asm_text(a, "%scp%s.async.bulk.tensor.%dd.global.shared::cta%s.bulk_group [%s, %s], %s;", guard,
             adds ? ".reduce" : "", rank, adds ? ".add" : "", map, box_corner(a, op, rank), tile);
    asm_end(a, false, NULL);
}

static LLVMValueRef shuffle_word(Emitter *e, const Op *op, LLVMValueRef word) {
    static const char *const modes[] = {"idx", "bfly", "up", "down"};
    int64_t mode = op->attr[SHUFFLE_MODE];
    int limits = (WARP_THREADS - (int)op->attr[SHUFFLE_WIDTH]) << 8 |
                 (mode == SHUFFLE_UP ? 0 : WARP_THREADS - 1);
    Assembly *a = asm_begin(e, LLVMTypeOf(word), 1);
    const char *operands[3];
    for (int i = 0; i < 3; i++)
        operands[i] = asm_input(a, i ? resize(e, value_of(e, op->args[i]), int_type(e, 32)) : word);
    asm_text(a, "shfl.sync.%s.b32 $0, %s, %s, %d, %s;", modes[mode], operands[0], operands[1],
             limits, operands[2]);
    return asm_end(a, false, NULL);
}

static LLVMValueRef emit_shuffle(Emitter *e, const Op *op) {
    LLVMBuilderRef b = e->builder;
    LLVMValueRef value = value_of(e, op->args[0]);
    LLVMTypeRef type = LLVMTypeOf(value), word = int_type(e, 32);
    if (dtype_bytes(op->type) == 4)
        return shuffle_word(e, op, value);
    if (dtype_bytes(op->type) < 4) {
        LLVMValueRef moved = shuffle_word(e, op, LLVMBuildZExt(b, to_bits(e, value), word, ""));
        return from_bits(e, LLVMBuildTrunc(b, moved, int_type(e, 16), ""), type);
    }
    LLVMValueRef halves = LLVMBuildBitCast(b, value, LLVMVectorType(word, 2), "");
    for (int i = 0; i < 2; i++) {
        LLVMValueRef moved =
            shuffle_word(e, op, LLVMBuildExtractElement(b, halves, int_constant(e, 32, i), ""));
        halves = LLVMBuildInsertElement(b, halves, moved, int_constant(e, 32, i), "");
    }
    return LLVMBuildBitCast(b, halves, type, "");
}

static LLVMValueRef emit_warp_fold(Emitter *e, const Op *op) {
    static const char *const names[] = {[COMBINE_SUM] = "add",
                                        [COMBINE_MAX] = "max",
                                        [COMBINE_MIN] = "min",
                                        [COMBINE_MAX_KEEP_NAN] = "max",
                                        [COMBINE_MIN_KEEP_NAN] = "min",
                                        [COMBINE_AND] = "and",
                                        [COMBINE_OR] = "or",
                                        [COMBINE_XOR] = "xor"};
    int64_t combine = op->attr[WARP_FOLD_COMBINE];
    const char *type = combine >= COMBINE_AND ? "b32" : op->type == DT_I32 ? "s32" : "u32";
    Assembly *a = asm_begin(e, int_type(e, 32), 1);
    asm_text(a, "redux.sync.%s.%s $0, %s, -1;", names[combine], type,
             asm_input(a, value_of(e, op->args[0])));
    return asm_end(a, false, NULL);
}

static LLVMValueRef emit_vote(Emitter *e, const Op *op) {
    Assembly *a = asm_begin(e, int_type(e, 32), 1);
    if (op->kind == OP_ACTIVE_LANES) {
        asm_text(a, "activemask.b32 $0;");
        return asm_end(a, false, NULL);
    }
    asm_input(a, value_of(e, op->args[0]));
    asm_input(a, resize(e, value_of(e, op->args[1]), int_type(e, 32)));
    if (op->kind == OP_BALLOT)
        asm_text(a, "vote.sync.ballot.b32 $0, $1, $2;");
    else
        asm_text(a, "match.any.sync.b%d $0, $1, $2;", dtype_bits(op->args[0]->type));
    return asm_end(a, false, NULL);
}

// All threads of the block, or of the role around `op`, wait for one another.
static void emit_meeting(Emitter *e, const Op *op, int block_barrier) {
    ThreadRange threads = threads_at(op);
    if (is_whole_block(op))
        plain_instruction(e, "bar.sync %d;", block_barrier);
    else if (!range_is_in_one_warp(threads))
        plain_instruction(e, "bar.sync %d, %d;",
                          (int)ir_enclosing(op, OP_THREADS)->attr[THREADS_BARRIER], threads.count);
    else if (threads.count > 1)
        plain_instruction(e, "bar.warp.sync %#x;",
                          UINT32_MAX >> (WARP_THREADS - threads.count)
                                            << threads.first % WARP_THREADS);
}

static void emit_barrier(Emitter *e, const Op *op) {
    if (op->attr[BARRIER_COUNT])
        plain_instruction(e, "bar.sync %d, %d;", (int)op->attr[BARRIER_ID],
                          (int)op->attr[BARRIER_COUNT]);
    else
        emit_meeting(e, op, (int)op->attr[BARRIER_ID]);
}

static void emit_with_operand(Emitter *e, const Op *op, const char *instruction) {
    int64_t count = op->attr[MEET_COUNT], offset = op->attr[MEET_OFFSET];
    LLVMValueRef operand = resize(e, value_of(e, op->args[0]), int_type(e, 32));
    if (offset)
        operand = LLVMBuildAdd(e->builder, operand, int_constant(e, 32, offset), "");
    Assembly *a = asm_begin(e, NULL, 0);
    asm_text(a, count ? "%s %s, %d;" : "%s %s;", instruction, asm_input(a, operand), (int)count);
    asm_end(a, false, NULL);
}

// The driver gives a cooperative launch a workspace, whose second word counts arrivals. Its address
// is in two registers, as cooperative_groups/details/driver_abi.h of CUDA's headers shows. A
// variable of the module would not do, because launches on different streams would share it.
static LLVMValueRef arrival_counter(Emitter *e) {
    return pure_instruction(e,
                            "{ .reg .b32 low, high; mov.u32 low, %envreg2; mov.u32 high, %envreg1;"
                            "\n\tmov.b64 $0, {low, high}; add.u64 $0, $0, 4; }",
                            int_type(e, 64), NULL, 0);
}

// One thread of each block takes a ticket, and waits until all blocks have had theirs: the first
// block's is so large that each round flips the counter's top bit and leaves the rest as it was.
// CUDA's own grid barrier counts in the same way, so either may inherit the other's workspace.
static void emit_grid_sync(Emitter *e, const Op *op) {
    LLVMBuilderRef b = e->builder;
    LLVMValueRef counter = arrival_counter(e), zero = int_constant(e, 32, 0);
    LLVMValueRef blocks = int_constant(e, 32, 1), position = zero;
    for (const char *axis = "xyz"; *axis; axis++) {
        blocks = LLVMBuildMul(b, blocks,
                              special_register(e, arena_printf(e->arena, "nctaid.%c", *axis)), "");
        position = LLVMBuildOr(b, position,
                               special_register(e, arena_printf(e->arena, "ctaid.%c", *axis)), "");
    }
    LLVMValueRef step = LLVMBuildSelect(
        b, LLVMBuildICmp(b, LLVMIntEQ, position, zero, ""),
        LLVMBuildSub(b, int_constant(e, 32, 0x80000001), blocks, ""), int_constant(e, 32, 1), "");
    LLVMValueRef stands_by = LLVMBuildICmp(b, LLVMIntNE, special_register(e, "tid.x"),
                                           int_constant(e, 32, threads_at(op).first), "");
    emit_meeting(e, op, 0);
    Assembly *a = asm_begin(e, NULL, 0);
    asm_input(a, stands_by);
    asm_input(a, counter);
    asm_input(a, step);
    asm_text(a, "{ .reg .b32 ticket, now; .reg .pred waits;\n\t@$0 bra through;\n\t"
                "atom.release.gpu.global.add.u32 ticket, [$1], $2;\n"
                "again:\n\tld.acquire.gpu.global.u32 now, [$1];\n\txor.b32 now, now, ticket;\n\t"
                "setp.ge.s32 waits, now, 0;\n\t@waits bra again;\nthrough:\n\t}");
    asm_end(a, false, NULL);
    emit_meeting(e, op, 0);
}

// Tensor maps are parameters, so they can be fetched meanwhile.
static void emit_await_stream(Emitter *e) {
    for (unsigned i = (unsigned)e->program->params.count; i < LLVMCountParams(e->function); i++) {
        Assembly *a = asm_begin(e, NULL, 0);
        LLVMValueRef is_first = LLVMBuildICmp(e->builder, LLVMIntEQ, special_register(e, "tid.x"),
                                              int_constant(e, 32, 0), "");
        asm_input(a, is_first);
        asm_input(a,
                  LLVMBuildPtrToInt(e->builder, LLVMGetParam(e->function, i), int_type(e, 64), ""));
        asm_text(a, "@$0 prefetch.tensormap [$1];");
        asm_end(a, false, NULL);
    }
    plain_instruction(e, "griddepcontrol.wait;");
    plain_instruction(e, "griddepcontrol.launch_dependents;");
}

// Without cp.async, the copies that an author commits and awaits are plain stores, and have landed.
static void emit_copy_group(Emitter *e, const Op *op) {
    if (!e->target->has_cp_async)
        return;
    if (op->kind == OP_ASYNC_COMMIT)
        plain_instruction(e, "cp.async.commit_group;");
    else
        plain_instruction(e, "cp.async.wait_group %d;", (int)op->attr[WAIT_PENDING]);
}

bool emit_hardware(Emitter *e, const Op *op) {
    static const char *const fences[] = {"fence.proxy.async.shared::cta;",
                                         "fence.mbarrier_init.release.cluster;",
                                         "wgmma.fence.sync.aligned;"};
    static const char *const scopes[] = {"gpu", "cta", "sys"};
    int pending = (int)op->attr[WAIT_PENDING];
    switch ((int)op->kind) {
    case OP_MMA: (e->target->has_wide_mma ? emit_mma : emit_narrow_mma)(e, op); break;
    case OP_LDMATRIX:
    case OP_STMATRIX: emit_matrix_move(e, op); break;
    case OP_WGMMA_COMMIT: plain_instruction(e, "wgmma.commit_group.sync.aligned;"); break;
    case OP_WGMMA_WAIT: plain_instruction(e, "wgmma.wait_group.sync.aligned %d;", pending); break;
    case OP_PIN: emit_pin(e, op->buffer); break;
    case OP_SETTLE: emit_settle(e, op); break;
    case OP_ASYNC_COMMIT:
    case OP_ASYNC_WAIT: emit_copy_group(e, op); break;
    case OP_TMA_LOAD: emit_box_load(e, op); break;
    case OP_TMA_STORE: emit_box_store(e, op); break;
    case OP_TMA_PREFETCH: emit_box_prefetch(e, op); break;
    case OP_TMA_COMMIT: plain_instruction(e, "cp.async.bulk.commit_group;"); break;
    case OP_TMA_WAIT:
        plain_instruction(e, "cp.async.bulk.wait_group%s %d;", op->attr[WAIT_LANDED] ? "" : ".read",
                          pending);
        break;
    case OP_MBARRIER_INIT:
    case OP_MBARRIER_WAIT:
    case OP_MBARRIER_EXPECT:
    case OP_MBARRIER_ARRIVE: emit_mbarrier(e, op); break;
    case OP_FENCE: plain_instruction(e, "%s", fences[op->attr[FENCE_KIND]]); break;
    case OP_MEMORY_FENCE:
        plain_instruction(e, "fence.sc.%s;", scopes[op->attr[FENCE_SCOPE]]);
        break;
    case OP_SET_REGISTERS:
        plain_instruction(e, "setmaxnreg.%s.sync.aligned.u32 %d;",
                          op->attr[REGISTERS_GROW] ? "inc" : "dec", (int)op->attr[REGISTERS_COUNT]);
        break;
    case OP_SHUFFLE: *define(e, op) = emit_shuffle(e, op); break;
    case OP_WARP_FOLD: *define(e, op) = emit_warp_fold(e, op); break;
    case OP_BALLOT:
    case OP_MATCH:
    case OP_ACTIVE_LANES: *define(e, op) = emit_vote(e, op); break;
    case OP_BARRIER: emit_barrier(e, op); break;
    case OP_BARRIER_MEET: emit_with_operand(e, op, "bar.sync"); break;
    case OP_BARRIER_ARRIVE: emit_with_operand(e, op, "bar.arrive"); break;
    case OP_WARP_SYNC: emit_with_operand(e, op, "bar.warp.sync"); break;
    case OP_AWAIT_STREAM: emit_await_stream(e); break;
    case OP_GRID_SYNC: emit_grid_sync(e, op); break;
    default: return false;
    }
    return true;
}
