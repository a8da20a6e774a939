// Blocks, branches and loops, and the way from each op to the code for it.
#include "codegen/emitter.h"

#include "ir/roles.h"
#include "ir/scalar.h"

#include <ctype.h>

LLVMBasicBlockRef new_block(const Emitter *e) {
    LLVMBasicBlockRef block = LLVMAppendBasicBlockInContext(e->context, e->function, "");
    LLVMMoveBasicBlockAfter(block, LLVMGetInsertBlock(e->builder));
    return block;
}

static bool is_open(const Emitter *e) {
    return !LLVMGetBasicBlockTerminator(LLVMGetInsertBlock(e->builder));
}

static void emit_region(Emitter *e, const Block *region, LLVMBasicBlockRef start,
                        LLVMBasicBlockRef after) {
    LLVMPositionBuilderAtEnd(e->builder, start);
    emit_block(e, region);
    if (is_open(e))
        LLVMBuildBr(e->builder, after);
}

static void emit_if(Emitter *e, const Op *op) {
    LLVMBasicBlockRef after = new_block(e), arms[2], ends[2];
    arms[1] = op->regions[1]->first ? new_block(e) : after;
    arms[0] = new_block(e);
    LLVMBuildCondBr(e->builder, value_of(e, op->args[0]), arms[0], arms[1]);
    for (int i = 0; i < 2; i++) {
        if (arms[i] != after)
            emit_region(e, op->regions[i], arms[i], after);
        ends[i] = LLVMGetInsertBlock(e->builder);
    }
    LLVMPositionBuilderAtEnd(e->builder, after);
    if (op->type == DT_VOID)
        return;
    LLVMValueRef yielded[] = {value_of(e, op->regions[0]->last->args[0]),
                              value_of(e, op->regions[1]->last->args[0])};
    LLVMAddIncoming(*define(e, op) = LLVMBuildPhi(e->builder, register_type(e, op), ""), yielded,
                    ends, 2);
}

static void emit_loop_body(Emitter *e, const Op *op, LLVMBasicBlockRef start, Loop loop) {
    Loop outer = e->loop;
    e->loop = loop;
    emit_region(e, op->regions[0], start, loop.next);
    e->loop = outer;
}

static void emit_for(Emitter *e, const Op *op) {
    LLVMBuilderRef b = e->builder;
    LLVMValueRef count = value_of(e, op->args[0]), zero = LLVMConstNull(LLVMTypeOf(count));
    LLVMBasicBlockRef before = LLVMGetInsertBlock(b), exit = new_block(e), next = new_block(e),
                      body = new_block(e);
    if (op->args[0]->facts.min > 0)
        LLVMBuildBr(b, body);
    else
        LLVMBuildCondBr(b,
                        LLVMBuildICmp(b,
                                      dtype_is_signed(op->args[0]->type) ? LLVMIntSLT : LLVMIntULT,
                                      zero, count, ""),
                        body, exit);
    LLVMPositionBuilderAtEnd(b, body);
    LLVMValueRef trip = *define(e, op->regions[0]->vars[0]) =
        LLVMBuildPhi(b, LLVMTypeOf(count), "");
    emit_loop_body(e, op, body, (Loop){next, exit});

    LLVMPositionBuilderAtEnd(b, next);
    lines_move_to(e, op->span);
    LLVMValueRef following = LLVMBuildAdd(b, trip, LLVMConstInt(LLVMTypeOf(count), 1, false), "");
    LLVMBuildCondBr(b, LLVMBuildICmp(b, LLVMIntNE, following, count, ""), body, exit);
    LLVMAddIncoming(trip, (LLVMValueRef[]){zero, following}, (LLVMBasicBlockRef[]){before, next},
                    2);
    LLVMPositionBuilderAtEnd(b, exit);
}

static void emit_loop(Emitter *e, const Op *op) {
    LLVMBasicBlockRef exit = new_block(e), body = new_block(e);
    LLVMBuildBr(e->builder, body);
    emit_loop_body(e, op, body, (Loop){body, exit});
    LLVMPositionBuilderAtEnd(e->builder, exit);
}

// ptxas honours setmaxnreg only if the roles never meet again, so threads end with their last role.
static void emit_threads(Emitter *e, const Op *op) {
    LLVMBuilderRef b = e->builder;
    ThreadRange threads = threads_within(op);
    LLVMValueRef thread =
        LLVMBuildSub(b, special_register(e, "tid.x"), int_constant(e, 32, threads.first), "");
    LLVMValueRef chooser =
        e->warp_start && range_is_aligned(threads, WARP_THREADS)
            ? LLVMBuildSub(b, e->warp_start, int_constant(e, 32, threads.first), "")
            : thread;
    LLVMBasicBlockRef others = new_block(e), role = new_block(e);
    if (ranges_equal(threads, threads_at(op)))
        LLVMBuildBr(b, role);
    else
        LLVMBuildCondBr(
            b, LLVMBuildICmp(b, LLVMIntULT, chooser, int_constant(e, 32, threads.count), ""), role,
            others);
    LLVMPositionBuilderAtEnd(b, role);
    int64_t registers = op->attr[THREADS_REGISTERS];
    bool grows = registers * ir_thread_count(op) > SM_REGISTERS;
    if (registers)
        plain_instruction(e, "setmaxnreg.%s.sync.aligned.u32 %d;", grows ? "inc" : "dec",
                          (int)registers);
    *define(e, op->regions[0]->vars[0]) = thread;
    emit_block(e, op->regions[0]);
    if (is_open(e) && role_is_last(op))
        LLVMBuildRetVoid(b);
    else if (is_open(e))
        LLVMBuildBr(b, others);
    LLVMPositionBuilderAtEnd(b, others);
}

// A comment, which the simulator runs and ptxas ignores.
static void emit_index_check(Emitter *e, const Op *op) {
    Assembly *a = asm_begin(e, NULL, 0);
    const char *predicate =
        op_is_int(op->args[1], 1) ? "1" : asm_input(a, value_of(e, op->args[1]));
    asm_text(a, "// tlc.index %s, %s, %lld, %d, ", predicate,
             asm_input(a, value_of(e, op->args[0])), (long long)op->attr[CHECK_LIMIT],
             (int)op->attr[CHECK_DIM]);
    for (const char *c = op->text ? op->text : "_"; *c; c++)
        asm_text(a, "%c", isascii(*c) && isalnum(*c) ? *c : '_');
    asm_end(a, false, NULL);
}

static LLVMValueRef undefined_value(Emitter *e, const Op *op) {
    // LLVM would merge statements that have the same text.
    const char *text = arena_printf(e->arena, "// undefined %d", (int)op->attr[UNDEFINED_OWNER]);
    if (op->type != DT_BOOL)
        return pure_instruction(e, text, register_type(e, op), NULL, 0);
    return LLVMBuildTrunc(e->builder, pure_instruction(e, text, int_type(e, 16), NULL, 0),
                          int_type(e, 1), "");
}

static LLVMValueRef tensor_map_address(const Emitter *e, const Op *map) {
    MapShape shape = map_shape_of(map);
    int index =
        (int)LLVMCountParams(e->function) - e->maps.count + map_shapes_find(&e->maps, &shape);
    return LLVMBuildPtrToInt(e->builder, LLVMGetParam(e->function, (unsigned)index),
                             int_type(e, 64), "");
}

static bool emit_value(Emitter *e, const Op *op) {
    LLVMValueRef value = NULL;
    switch ((int)op->kind) {
    case OP_PACK: emit_pack(e, op); return true;
    case OP_EXTRACT: emit_extract(e, op); return true;
    case OP_BITCAST: emit_bitcast(e, op); return true;
    case OP_CAST: value = emit_conversion(e, op); break;
    case OP_THREAD_ID: value = special_register(e, "tid.x"); break;
    case OP_BLOCK_COUNT: value = special_register(e, "nctaid.x"); break;
    case OP_UNDEFINED: value = undefined_value(e, op); break;
    case OP_ADDRESS: value = buffer_address(e, op->buffer, value_of(e, op->args[0])); break;
    case OP_TENSOR_MAP: value = tensor_map_address(e, op); break;
    default: value = scalar_knows(op->kind) ? emit_arithmetic(e, op) : NULL;
    }
    if (value)
        *define(e, op) = value;
    return value != NULL;
}

void emit_op(Emitter *e, const Op *op) {
    lines_move_to(e, op->span);
    switch ((int)op->kind) {
    case OP_IF: emit_if(e, op); break;
    case OP_FOR: emit_for(e, op); break;
    case OP_LOOP: emit_loop(e, op); break;
    case OP_THREADS: emit_threads(e, op); break;
    case OP_YIELD: break;
    case OP_BREAK: LLVMBuildBr(e->builder, e->loop.exit); break;
    case OP_CONTINUE: LLVMBuildBr(e->builder, e->loop.next); break;
    case OP_EXIT: // As `exit`, so that the simulator knows that the thread left on purpose.
        plain_instruction(e, "exit;");
        LLVMBuildRetVoid(e->builder);
        break;
    case OP_TRAP: plain_instruction(e, "trap;"); break;
    case OP_PRINT: emit_print(e, op); break;
    case OP_CHECK_INDEX: emit_index_check(e, op); break;
    case OP_READ: emit_read(e, op); break;
    case OP_WRITE: emit_write(e, op); break;
    case OP_UPDATE: emit_update(e, op); break;
    case OP_PREFETCH_LINE: emit_prefetch_line(e, op); break;
    case OP_CP_ASYNC: emit_cp_async(e, op); break;
    case OP_ALLOC:
        if (op->buffer->scope == SCOPE_LOCAL)
            e->bases[op->buffer->id] = stack_slot(e, buffer_bytes(op->buffer));
        break;
    default:
        if (!emit_value(e, op) && !emit_hardware(e, op) && !emit_cluster_op(e, op) && !e->unlowered)
            e->unlowered = op;
    }
}

void emit_block(Emitter *e, const Block *block) {
    for (const Op *op = block->first; op && !e->unlowered; op = op->next) {
        if (op->kind == OP_WGMMA)
            op = emit_wgmmas(e, op);
        else
            emit_op(e, op);
    }
}
