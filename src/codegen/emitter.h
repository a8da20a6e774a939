// What the files of code generation share.
//
// A value is a list of registers. Elements narrower than 32 bits travel packed: a pair of halves is
// an LLVM vector, and bytes are an integer. Memory and everything that PTX alone has is inline
// assembly, which keeps its order; LLVM's part is scalar arithmetic, control flow and registers.
#pragma once

#include "ir/tensor_maps.h"
#include "target/target.h"

#include <llvm-c/Core.h>

typedef struct Loop {
    LLVMBasicBlockRef next, exit;
} Loop;

typedef struct Emitter {
    Arena *arena;
    const Program *program;
    const Target *target;
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    LLVMValueRef function;
    LLVMValueRef **values; // By op.
    LLVMValueRef *bases;   // By buffer: a tensor's address, or a local buffer's stack slot.
    LLVMValueRef shared_base;
    LLVMValueRef warp_start; // The first thread of this warp, if roles are to be chosen by it.
    MapShapes maps;          // The entry takes them after the program's parameters.
    Loop loop;
    struct Lines *lines;
    struct Assembly *assembly; // Room for the statement being written.
    bool has_many_descriptors; // Each wgmma then puts its own together.
    bool uses_mathlib;
    int ptx_version; // The lowest ISA that has all that has been written so far.
    int format_count;
    const Op *unlowered; // The first op that should not have come this far.
} Emitter;

// registers.c
LLVMTypeRef int_type(const Emitter *e, int bits);
LLVMValueRef int_constant(const Emitter *e, int bits, int64_t value);
LLVMTypeRef scalar_type(const Emitter *e, DType type);
int register_count(const Op *value);
LLVMTypeRef register_type(const Emitter *e, const Op *value);
LLVMValueRef *registers_of(Emitter *e, const Op *value);
LLVMValueRef value_of(Emitter *e, const Op *value);
// Makes room for the registers of an op's value.
LLVMValueRef *define(Emitter *e, const Op *op);
// The same bits as another type, or an integer cut or zero-extended to it.
LLVMValueRef resize(const Emitter *e, LLVMValueRef value, LLVMTypeRef type);
// A register as the 16, 32 or 64 bits that PTX holds it in, and back.
LLVMValueRef to_bits(const Emitter *e, LLVMValueRef value);
LLVMValueRef from_bits(const Emitter *e, LLVMValueRef bits, LLVMTypeRef type);
LLVMTypeRef bits_type(const Emitter *e, LLVMTypeRef type);
void emit_pack(Emitter *e, const Op *op);
void emit_extract(Emitter *e, const Op *op);
void emit_bitcast(Emitter *e, const Op *op);

// assembly.c: one inline assembly statement, written left to right.
enum { MAX_ASM_OPERANDS = 288 };

typedef struct Assembly {
    Emitter *e;
    Text text;
    LLVMTypeRef type; // Of each output.
    LLVMValueRef inputs[MAX_ASM_OPERANDS];
    int tied_to[MAX_ASM_OPERANDS]; // By input: its output, or -1.
    int output_count, input_count;
    bool writes_early; // It writes an output before it has read all its inputs.
} Assembly;

// Its results will be `outputs` registers of one type, named $0, $1, ...
Assembly *asm_begin(Emitter *e, LLVMTypeRef type, int outputs);
void asm_text(Assembly *a, const char *format, ...) PRINTF_LIKE(2, 3);
// Each returns the operand's spelling.
const char *asm_input(Assembly *a, LLVMValueRef value);
const char *asm_inputs(Assembly *a, const LLVMValueRef *values, int count); // In braces.
const char *asm_outputs(const Assembly *a);                                 // Likewise.
const char *asm_some_outputs(const Assembly *a, int first, int count);
// "@p " or nothing.
const char *asm_guard(Assembly *a, const Op *predicate);
// The value that an output has beforehand.
void asm_tie(Assembly *a, int output, LLVMValueRef value);
// Pure assembly may be moved or dropped; the rest keeps its order. Returns the first result.
LLVMValueRef asm_end(Assembly *a, bool is_pure, LLVMValueRef *results);
// The text names the result $0 and the arguments $1, $2, ...
LLVMValueRef pure_instruction(Emitter *e, const char *instruction, LLVMTypeRef type,
                              const LLVMValueRef *args, int count);
// For an instruction that came later than its target: 81 for PTX ISA 8.1. A driver refuses a module
// whose version is later than its own, so a module claims no more than it needs.
void require_ptx(Emitter *e, int version);
void plain_instruction(Emitter *e, const char *format, ...) PRINTF_LIKE(2, 3);
LLVMValueRef call_intrinsic(Emitter *e, const char *name, LLVMTypeRef *overloads,
                            int overload_count, LLVMValueRef *args, int count);
// An intrinsic, for the type of its first argument.
LLVMValueRef call_overloaded(Emitter *e, const char *name, LLVMValueRef *args, int count);
LLVMValueRef call_external(Emitter *e, const char *name, LLVMTypeRef type, LLVMValueRef *args,
                           int count);
LLVMAttributeRef attribute_named(const Emitter *e, const char *name, uint64_t value);
LLVMValueRef special_register(Emitter *e, const char *name);

// arithmetic.c, conversions.c, functions.c
LLVMValueRef emit_arithmetic(Emitter *e, const Op *op);
LLVMValueRef emit_conversion(Emitter *e, const Op *op);
LLVMValueRef emit_function(Emitter *e, const Op *op);

// float32.c. NULL for a function that it does not have.
LLVMValueRef float32_accurate(Emitter *e, OpKind kind, LLVMValueRef x);
LLVMValueRef float32_fast(Emitter *e, OpKind kind, LLVMValueRef *args);

// memory.c
// "[base+constant]" for an op whose first operand is an offset into its buffer.
const char *asm_address(Assembly *a, const Op *op);
LLVMValueRef buffer_address(Emitter *e, const Buffer *buffer, LLVMValueRef offset);
LLVMValueRef local_pointer(Emitter *e, const Buffer *buffer, LLVMValueRef offset);
LLVMValueRef stack_slot(Emitter *e, int64_t bytes);
void emit_read(Emitter *e, const Op *op);
void emit_write(Emitter *e, const Op *op);
void emit_update(Emitter *e, const Op *op);
void emit_prefetch_line(Emitter *e, const Op *op);
void emit_cp_async(Emitter *e, const Op *op);

// hardware.c: tensor cores, the TMA, and threads meeting. False for other ops.
const char *matrix_type(DType type);
const char *sum_type(DType type);
const char *matrix_inputs(Assembly *a, const Op *value);
void emit_mbarrier(Emitter *e, const Op *op);
bool emit_hardware(Emitter *e, const Op *op);

// wgmma.c
void emit_pin(Emitter *e, const Buffer *buffer);
// Emits a wgmma, and the ops after it up to the one that it returns.
const Op *emit_wgmmas(Emitter *e, const Op *first);
// LLVM's text, with the wgmmas that shared a statement back in their own places.
Text spread_wgmmas(Arena *arena, const char *llvm_text, size_t bytes);

// wgmma_inputs.c. The text, made safe from a fault of ptxas's.
Text protect_wgmma_inputs(Arena *arena, Text text);

// clusters.c. False for other ops.
bool emit_cluster_op(Emitter *e, const Op *op);

// print.c
void emit_print(Emitter *e, const Op *op);

// control.c
LLVMBasicBlockRef new_block(const Emitter *e);
void emit_op(Emitter *e, const Op *op);
void emit_block(Emitter *e, const Block *block);

// lines.c: `.loc` directives.
struct Lines *lines_open(Emitter *e, Span first);
void lines_enter_function(Emitter *e, Span span);
void lines_move_to(Emitter *e, Span span);
void lines_close(Emitter *e);

// ptx_text.c. LLVM's text must end in a NUL, which `bytes` leaves out.
void append_for_ptxas(Arena *arena, Text *out, const char *text, size_t bytes, int ptx_version);
