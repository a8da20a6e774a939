// Reads, writes and atomics. Local buffers are stack slots, which LLVM turns into registers
// wherever their offsets are constant.
#include "codegen/emitter.h"

#include "base/integer.h"

enum { MAX_IMMEDIATE_OFFSET = 1 << 23 };

LLVMValueRef buffer_address(Emitter *e, const Buffer *buffer, LLVMValueRef offset) {
    LLVMBuilderRef b = e->builder;
    if (buffer->role == ROLE_MEMORY)
        return LLVMBuildSExtOrBitCast(b, offset, int_type(e, 64), "");
    if (buffer->scope == SCOPE_GLOBAL)
        return LLVMBuildAdd(b, e->bases[buffer->id],
                            LLVMBuildSExtOrBitCast(b, offset, int_type(e, 64), ""), "");
    return LLVMBuildAdd(b, LLVMBuildAdd(b, e->shared_base, offset, ""),
                        int_constant(e, 32, buffer->offset_bytes), "");
}

static const char *address_operand(Assembly *a, const Buffer *buffer, const Op *offset) {
    Emitter *e = a->e;
    const Op *last = offset->kind == OP_ADD ? offset->args[1] : offset;
    int64_t constant = 0;
    LLVMValueRef rest = value_of(e, offset);
    if (last->kind == OP_CONST && last->constant.i > -MAX_IMMEDIATE_OFFSET &&
        last->constant.i < MAX_IMMEDIATE_OFFSET) {
        constant = last->constant.i;
        rest = last == offset ? LLVMConstNull(LLVMTypeOf(rest)) : value_of(e, offset->args[0]);
    }
    bool is_shared = buffer->scope == SCOPE_SHARED;
    LLVMValueRef base = is_shared ? LLVMBuildAdd(e->builder, e->shared_base, rest, "")
                                  : buffer_address(e, buffer, rest);
    constant += is_shared ? buffer->offset_bytes : 0;
    return arena_printf(e->arena, constant ? "[%s+%lld]" : "[%s]", asm_input(a, base),
                        (long long)constant);
}

const char *asm_address(Assembly *a, const Op *op) {
    return address_operand(a, op->buffer, op->args[0]);
}

LLVMValueRef local_pointer(Emitter *e, const Buffer *buffer, LLVMValueRef offset) {
    return LLVMBuildGEP2(e->builder, int_type(e, 8), e->bases[buffer->id], &offset, 1, "");
}

LLVMValueRef stack_slot(Emitter *e, int64_t bytes) {
    LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(e->function);
    LLVMBuilderRef b = LLVMCreateBuilderInContext(e->context);
    LLVMPositionBuilder(b, entry, LLVMGetFirstInstruction(entry));
    LLVMValueRef slot =
        LLVMBuildAlloca(b, LLVMArrayType2(int_type(e, 8), (uint64_t)align_up(bytes, 4)), "");
    LLVMSetAlignment(slot, 8);
    LLVMDisposeBuilder(b);
    return slot;
}

// ".global.nc.v4.b32" and the like.
static const char *access_suffix(const Emitter *e, const Op *op, const Op *value) {
    int count = register_count(value), bits = dtype_bits(value->type) * value->lanes / count;
    const char *space = op->kind == OP_WRITE && op->attr[WRITE_TO_PEER]   ? "shared::cluster"
                        : op->buffer->scope == SCOPE_SHARED               ? "shared"
                        : op->kind == OP_READ && op->attr[READ_INVARIANT] ? "global.nc"
                                                                          : "global";
    return arena_printf(e->arena, ".%s%s.%c%d", space,
                        count == 4   ? ".v4"
                        : count == 2 ? ".v2"
                                     : "",
                        bits == 8 ? 'u' : 'b', bits);
}

// Moves on into a block that only runs if the op's predicate holds, and returns the block after.
static LLVMBasicBlockRef enter_predicate(Emitter *e, const Op *op) {
    if (op_is_int(op->args[1], 1))
        return NULL;
    LLVMBasicBlockRef inside = new_block(e), after = new_block(e);
    LLVMBuildCondBr(e->builder, value_of(e, op->args[1]), inside, after);
    LLVMPositionBuilderAtEnd(e->builder, inside);
    return after;
}

// Returns `value`, or 0 where the predicate was off.
static LLVMValueRef leave_predicate(Emitter *e, LLVMBasicBlockRef before, LLVMBasicBlockRef after,
                                    LLVMValueRef value) {
    if (!after)
        return value;
    LLVMBasicBlockRef from[] = {LLVMGetInsertBlock(e->builder), before};
    LLVMBuildBr(e->builder, after);
    LLVMPositionBuilderAtEnd(e->builder, after);
    if (!value)
        return NULL;
    LLVMValueRef merged = LLVMBuildPhi(e->builder, LLVMTypeOf(value), "");
    LLVMAddIncoming(merged, (LLVMValueRef[]){value, LLVMConstNull(LLVMTypeOf(value))}, from, 2);
    return merged;
}

// A bool is a byte. A pair of halves is a word, which keeps LLVM from taking it apart.
static LLVMTypeRef stored_type(const Emitter *e, const Op *value) {
    if (value->type == DT_BOOL || value->lanes > 1)
        return int_type(e, dtype_bits(value->type) * value->lanes);
    return scalar_type(e, value->type);
}

static void read_local(Emitter *e, const Op *op) {
    LLVMBasicBlockRef before = LLVMGetInsertBlock(e->builder), after = enter_predicate(e, op);
    LLVMValueRef stored = LLVMBuildLoad2(
        e->builder, stored_type(e, op), local_pointer(e, op->buffer, value_of(e, op->args[0])), "");
    LLVMValueRef value = resize(e, stored, register_type(e, op));
    *define(e, op) = leave_predicate(e, before, after, value);
}

void emit_read(Emitter *e, const Op *op) {
    if (op->buffer->scope == SCOPE_LOCAL) {
        read_local(e, op);
        return;
    }
    LLVMTypeRef type = register_type(e, op);
    Assembly *a = asm_begin(e, type, register_count(op));
    const char *guard = asm_guard(a, op->args[1]);
    asm_text(a, "%sld%s %s, %s;", guard, access_suffix(e, op, op),
             a->output_count > 1 ? asm_outputs(a) : "$0", asm_address(a, op));
    for (int i = 0; *guard && i < a->output_count; i++)
        asm_tie(a, i, LLVMConstNull(bits_type(e, type)));
    asm_end(a, false, define(e, op));
}

void emit_write(Emitter *e, const Op *op) {
    const Op *value = op->args[2];
    LLVMValueRef *registers = registers_of(e, value);
    if (op->buffer->scope == SCOPE_LOCAL) {
        LLVMBasicBlockRef after = enter_predicate(e, op);
        LLVMBuildStore(e->builder, resize(e, registers[0], stored_type(e, value)),
                       local_pointer(e, op->buffer, value_of(e, op->args[0])));
        leave_predicate(e, NULL, after, NULL);
        return;
    }
    Assembly *a = asm_begin(e, NULL, 0);
    const char *guard = asm_guard(a, op->args[1]), *address = asm_address(a, op);
    int count = register_count(value);
    asm_text(a, "%sst%s %s, %s;", guard, access_suffix(e, op, value), address,
             count > 1 ? asm_inputs(a, registers, count) : asm_input(a, to_bits(e, registers[0])));
    asm_end(a, false, NULL);
}

static LLVMValueRef combined(Emitter *e, Combine combine, DType type, LLVMValueRef *args) {
    bool is_float = dtype_is_float(type);
    if (combine == COMBINE_SUM)
        return LLVMBuildBinOp(e->builder, is_float ? LLVMFAdd : LLVMAdd, args[0], args[1], "");
    if (combine_is_bitwise(combine)) {
        LLVMOpcode code = combine == COMBINE_AND  ? LLVMAnd
                          : combine == COMBINE_OR ? LLVMOr
                                                  : LLVMXor;
        return LLVMBuildBinOp(e->builder, code, args[0], args[1], "");
    }
    static const char *const names[3][2] = {
        {"llvm.umin", "llvm.umax"}, {"llvm.smin", "llvm.smax"}, {"llvm.minnum", "llvm.maxnum"}};
    bool is_max = combine == COMBINE_MAX || combine == COMBINE_MAX_KEEP_NAN;
    return call_overloaded(e, names[is_float ? 2 : dtype_is_signed(type)][is_max], args, 2);
}

// The instruction's operation and type, where PTX has one.
static const char *native_atomic(const Emitter *e, Combine combine, const Op *value) {
    DType type = value->type;
    int bits = dtype_bits(type);
    if (dtype_is_integer(type) && bits >= 32) {
        char letter = dtype_is_signed(type) && combine != COMBINE_SUM ? 's' : 'u';
        return arena_printf(e->arena, "%s.%c%d", op_info(combine_op_kind(combine))->text,
                            combine_is_bitwise(combine) ? 'b' : letter, bits);
    }
    if (combine != COMBINE_SUM || !dtype_is_float(type) ||
        (type == DT_BF16 && !e->target->has_bf16_arithmetic))
        return NULL;
    int count = register_count(value);
    return arena_printf(e->arena, "add%s%s.%s%s", bits == 16 ? ".noftz" : "",
                        count == 4   ? ".v4"
                        : count == 2 ? ".v2"
                                     : "",
                        dtype_ir_name(type), value->lanes > count ? "x2" : "");
}

// A compare-and-swap loop. Its first guess is 0 and not a load, which would race with other
// threads' updates; a swap that fails tells what the element holds.
static LLVMValueRef emulated_atomic(Emitter *e, const Op *op) {
    LLVMBuilderRef b = e->builder;
    DType dtype = op->args[2]->type;
    int bits = dtype_bits(dtype);
    LLVMBasicBlockRef before = LLVMGetInsertBlock(b), after = enter_predicate(e, op);
    LLVMBasicBlockRef from[] = {LLVMGetInsertBlock(b), new_block(e)}, done = new_block(e);
    LLVMBuildBr(b, from[1]);
    LLVMPositionBuilderAtEnd(b, from[1]);
    LLVMValueRef guess = LLVMBuildPhi(b, int_type(e, bits), "");
    LLVMValueRef args[] = {resize(e, guess, scalar_type(e, dtype)), value_of(e, op->args[2])};
    LLVMValueRef wanted = combined(e, (Combine)op->attr[ATOMIC_COMBINE], dtype, args);

    Assembly *a = asm_begin(e, int_type(e, bits), 1);
    const char *address = asm_address(a, op), *expected = asm_input(a, guess);
    asm_text(a, "atom.%s.cas.b%d $0, %s, %s, %s;",
             op->buffer->scope == SCOPE_SHARED ? "shared" : "global", bits, address, expected,
             asm_input(a, resize(e, wanted, int_type(e, bits))));
    LLVMValueRef guesses[] = {int_constant(e, bits, 0), asm_end(a, false, NULL)};
    LLVMAddIncoming(guess, guesses, from, 2);
    LLVMBuildCondBr(b, LLVMBuildICmp(b, LLVMIntEQ, guesses[1], guess, ""), done, from[1]);
    LLVMPositionBuilderAtEnd(b, done);
    return leave_predicate(e, before, after, args[0]);
}

// An atomic load or store, ordered as CUDA's libcu++ orders it.
static void emit_ordered_access(Emitter *e, const Op *op) {
    Order order = (Order)op->attr[ATOMIC_ORDER];
    const Op *value = op->args[2];
    bool loads = op->attr[ATOMIC_COMBINE] == COMBINE_LOAD;
    if (order == ORDER_SEQ_CST || (!loads && order != ORDER_RELAXED))
        plain_instruction(e, order == ORDER_SEQ_CST ? "fence.sc.gpu;" : "fence.acq_rel.gpu;");
    Assembly *a = asm_begin(e, register_type(e, value), loads);
    const char *guard = asm_guard(a, op->args[1]), *address = asm_address(a, op);
    if (loads)
        asm_text(a, "%sld.%s.gpu%s $0, %s;", guard, order == ORDER_RELAXED ? "relaxed" : "acquire",
                 access_suffix(e, op, value), address);
    else
        asm_text(a, "%sst.relaxed.gpu%s %s, %s;", guard, access_suffix(e, op, value), address,
                 asm_input(a, to_bits(e, value_of(e, value))));
    if (loads && *guard)
        asm_tie(a, 0, LLVMConstNull(bits_type(e, a->type)));
    asm_end(a, false, op->type == DT_VOID ? NULL : define(e, op));
}

// PTX has no atomics on bytes. An `and` or an `or` goes to the byte's word, with an operand that
// leaves the other three bytes as they are.
static void update_byte(Emitter *e, const Op *op) {
    LLVMBuilderRef b = e->builder;
    bool is_and = op->attr[ATOMIC_COMBINE] == COMBINE_AND;
    LLVMTypeRef word = int_type(e, 32);
    LLVMValueRef address = buffer_address(e, op->buffer, value_of(e, op->args[0]));
    LLVMValueRef within = LLVMBuildAnd(b, address, LLVMConstInt(LLVMTypeOf(address), 3, false), "");
    LLVMValueRef shift =
        LLVMBuildShl(b, LLVMBuildTruncOrBitCast(b, within, word, ""), int_constant(e, 32, 3), "");
    LLVMValueRef byte = value_of(e, op->args[2]);
    LLVMValueRef changed = LLVMBuildShl(
        b, LLVMBuildZExt(b, is_and ? LLVMBuildNot(b, byte, "") : byte, word, ""), shift, "");
    Assembly *a = asm_begin(e, NULL, 0);
    const char *guard = asm_guard(a, op->args[1]),
               *at = asm_input(a, LLVMBuildSub(b, address, within, ""));
    asm_text(a, "%sred.%s.%s.b32 [%s], %s;", guard,
             op->buffer->scope == SCOPE_SHARED ? "shared" : "global", is_and ? "and" : "or", at,
             asm_input(a, is_and ? LLVMBuildNot(b, changed, "") : changed));
    asm_end(a, false, NULL);
}

void emit_update(Emitter *e, const Op *op) {
    if (op->attr[ATOMIC_COMBINE] == COMBINE_LOAD || op->attr[ATOMIC_COMBINE] == COMBINE_STORE) {
        emit_ordered_access(e, op);
        return;
    }
    if (op->args[2]->type == DT_U8 &&
        (op->attr[ATOMIC_COMBINE] == COMBINE_AND || op->attr[ATOMIC_COMBINE] == COMBINE_OR)) {
        update_byte(e, op);
        return;
    }
    Order order = (Order)op->attr[ATOMIC_ORDER];
    const Op *value = op->args[2];
    const char *native = native_atomic(e, (Combine)op->attr[ATOMIC_COMBINE], value);
    bool has_result = op->type != DT_VOID, is_shared = op->buffer->scope == SCOPE_SHARED;
    bool acquires = order != ORDER_RELAXED && order != ORDER_RELEASE;
    if (order >= ORDER_RELEASE)
        plain_instruction(e, order == ORDER_SEQ_CST ? "fence.sc.gpu;" : "fence.acq_rel.gpu;");
    LLVMValueRef old = NULL;
    if (native) {
        Assembly *a = asm_begin(e, register_type(e, value), has_result || acquires);
        const char *guard = asm_guard(a, op->args[1]), *address = asm_address(a, op);
        int count = register_count(value);
        if (count > 1)
            require_ptx(e, 81);
        asm_text(a, "%s%s.%s.%s %s%s, %s;", guard, a->output_count ? "atom" : "red",
                 is_shared ? "shared" : "global", native, a->output_count ? "$0, " : "", address,
                 count > 1 ? asm_inputs(a, registers_of(e, value), count)
                           : asm_input(a, value_of(e, value)));
        if (*guard && a->output_count)
            asm_tie(a, 0, LLVMConstNull(bits_type(e, a->type)));
        old = asm_end(a, false, NULL);
    } else {
        old = emulated_atomic(e, op);
    }
    if (acquires)
        plain_instruction(e, "fence.acq_rel.gpu;");
    if (has_result)
        *define(e, op) = old;
}

void emit_prefetch_line(Emitter *e, const Op *op) {
    Assembly *a = asm_begin(e, NULL, 0);
    const char *guard = asm_guard(a, op->args[1]);
    asm_text(a, "%sprefetch.global.L2 %s;", guard, asm_address(a, op));
    asm_end(a, false, NULL);
}

void emit_cp_async(Emitter *e, const Op *op) {
    int bytes = (int)op->attr[CP_ASYNC_BYTES];
    Assembly *a = asm_begin(e, NULL, 0);
    const Op *from = op->args[3];
    const char *guard = asm_guard(a, op->args[1]), *to = asm_address(a, op);
    asm_text(a, "%scp.async.%s.shared.global %s, %s, %d", guard, bytes == 16 ? "cg" : "ca", to,
             from->kind == OP_ADDRESS
                 ? asm_address(a, from)
                 : arena_printf(e->arena, "[%s]", asm_input(a, value_of(e, from))),
             bytes);
    if (!op_is_int(op->args[2], 1))
        asm_text(
            a, ", %s",
            asm_input(a, LLVMBuildSelect(e->builder, value_of(e, op->args[2]),
                                         int_constant(e, 32, bytes), int_constant(e, 32, 0), "")));
    asm_text(a, ";");
    asm_end(a, false, NULL);
}
