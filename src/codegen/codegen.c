// The module: an entry for each kernel, the math library if it is needed, and LLVM's back end.
#include "codegen/codegen.h"

#include "analysis/by_hand.h"
#include "base/integer.h"
#include "codegen/emitter.h"
#include "codegen/mathlib.h"
#include "ir/cluster.h"

#include <ctype.h>
#include <llvm-c/BitReader.h>
#include <llvm-c/Linker.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <string.h>
#include <threads.h>

enum { TENSOR_MAP_BYTES = 128, TENSOR_MAP_ALIGNMENT = 64, SHARED_ALIGNMENT = 1024 };
enum { MAX_OPTIMISED_EFFECTS = 8192 };

static const char TRIPLE[] = "nvptx64-nvidia-cuda";

// The passes before have done what an optimiser would; ptxas does the rest.
static const char PIPELINE[] = "function(sroa,early-cse,adce)";
static const char PIPELINE_WITH_LIBRARY[] = "always-inline,globaldce,function(sroa,early-cse,adce)";

// The suffix keeps the name apart from PTX's own words.
const char *codegen_entry_name(const Program *program, int variant, int kernel_index) {
    Text name = {.arena = program->arena};
    if (!isascii(*program->name) || !isalpha(*program->name))
        text_printf(&name, "k");
    for (const char *c = program->name; *c; c++)
        text_printf(&name, "%c", isascii(*c) && isalnum(*c) ? *c : '_');
    text_printf(&name, "_kernel");
    if (kernel_index)
        text_printf(&name, "%d", kernel_index + 1);
    if (variant)
        text_printf(&name, "_variant%d", variant + 1);
    return name.chars;
}

static void add_text_attribute(const Emitter *e, unsigned index, const char *key,
                               const char *value) {
    LLVMAddAttributeAtIndex(e->function, index,
                            LLVMCreateStringAttribute(e->context, key, (unsigned)strlen(key), value,
                                                      (unsigned)strlen(value)));
}

static void declare_entry(Emitter *e, Op *kernel, const char *name) {
    VEC(LLVMTypeRef) types = {0};
    VEC_EACH (param, &e->program->params)
        VEC_PUSH(e->arena, &types,
                 param->tensor ? LLVMPointerTypeInContext(e->context, 1)
                               : int_type(e, dtype_bits(param->scalar->type)));
    unsigned first_map = (unsigned)types.count;
    e->maps = kernel_map_shapes(e->arena, kernel);
    for (int i = 0; i < e->maps.count; i++)
        VEC_PUSH(e->arena, &types, LLVMPointerTypeInContext(e->context, 0));
    bool sets_registers = false;
    FOR_EACH_NESTED (op, kernel)
        sets_registers |=
            (op->kind == OP_THREADS && op->attr[THREADS_REGISTERS]) || op->kind == OP_SET_REGISTERS;
    e->function = LLVMAddFunction(e->module, name,
                                  LLVMFunctionType(LLVMVoidTypeInContext(e->context), types.at,
                                                   (unsigned)types.count, false));
    LLVMSetFunctionCallConv(e->function, LLVMPTXKernelCallConv);
    LLVMAddAttributeAtIndex(e->function, LLVMAttributeFunctionIndex,
                            attribute_named(e, "nounwind", 0));
    add_text_attribute(e, LLVMAttributeFunctionIndex, "nvvm.maxntid",
                       arena_printf(e->arena, "%d", (int)kernel->attr[KERNEL_THREADS]));
    // A loader that knows nothing of the manifest then launches in clusters too.
    if (cluster_size(kernel) > 1)
        add_text_attribute(e, LLVMAttributeFunctionIndex, "nvvm.cluster_dim",
                           arena_printf(e->arena, "%d,%d,%d", cluster_extent(kernel, 0),
                                        cluster_extent(kernel, 1), cluster_extent(kernel, 2)));
    int64_t block_registers =
        kernel->attr[KERNEL_REGISTERS] * align_up(kernel->attr[KERNEL_THREADS], WARP_THREADS);
    int64_t blocks = block_registers > 0 ? SM_REGISTERS / block_registers : 0;
    if (sets_registers)
        add_text_attribute(e, LLVMAttributeFunctionIndex, "nvvm.minctasm", "1");
    else if (blocks > 0)
        add_text_attribute(e, LLVMAttributeFunctionIndex, "nvvm.minctasm",
                           arena_printf(e->arena, "%d", (int)blocks));
    for (unsigned index = first_map + 1; index <= (unsigned)types.count; index++) {
        unsigned by_value = LLVMGetEnumAttributeKindForName("byval", strlen("byval"));
        LLVMAddAttributeAtIndex(
            e->function, index,
            LLVMCreateTypeAttribute(e->context, by_value,
                                    LLVMArrayType2(int_type(e, 8), TENSOR_MAP_BYTES)));
        LLVMAddAttributeAtIndex(e->function, index,
                                attribute_named(e, "align", TENSOR_MAP_ALIGNMENT));
        add_text_attribute(e, index, "nvvm.grid_constant", "");
    }
}

static LLVMValueRef shared_memory(const Emitter *e) {
    LLVMValueRef bytes = LLVMGetNamedGlobal(e->module, "shared_memory");
    if (!bytes) {
        bytes = LLVMAddGlobalInAddressSpace(e->module, LLVMArrayType2(int_type(e, 8), 0),
                                            "shared_memory", 3);
        LLVMSetAlignment(bytes, SHARED_ALIGNMENT);
    }
    return LLVMBuildPtrToInt(e->builder, bytes, int_type(e, 32), "");
}

// ptxas takes a branch on the thread's index to split warps, and then keeps a role's counters and
// descriptors out of the uniform registers. It knows that a shuffle gives all lanes the same. Roles
// that begin by trading registers need no shuffle, since only whole warps can do that.
static LLVMValueRef warp_start(Emitter *e, Op *kernel, bool is_by_hand) {
    if (kernel->attr[KERNEL_THREADS] % WARP_THREADS)
        return NULL;
    FOR_EACH_NESTED (op, kernel) {
        if (op->kind == OP_THREADS && (is_by_hand || !op->attr[THREADS_REGISTERS])) {
            LLVMValueRef thread = special_register(e, "tid.x");
            Assembly *a = asm_begin(e, int_type(e, 32), 1);
            asm_text(a, "shfl.sync.idx.b32 $0, %s, 0, 31, -1;", asm_input(a, thread));
            return asm_end(a, false, NULL);
        }
    }
    return NULL;
}

// ptxas computes descriptors ahead of a loop. Those that the uniform registers cannot hold go to
// ordinary registers, and are moved back for each wgmma, or spill.
static bool has_many_descriptors(Op *kernel) {
    enum { MOST_WGMMAS = 32 };
    FOR_EACH_NESTED (loop, kernel) {
        if (loop->kind != OP_FOR)
            continue;
        int count = 0;
        FOR_EACH_OP (op, loop->regions[0])
            count += op->kind == OP_WGMMA;
        if (count > MOST_WGMMAS)
            return true;
    }
    return false;
}

static void emit_entry(Emitter *e, Op *kernel, const char *name) {
    const Program *program = e->program;
    e->values = NEW_ARRAY(e->arena, LLVMValueRef *, program->op_count);
    e->bases = NEW_ARRAY(e->arena, LLVMValueRef, program->buffers.count);
    declare_entry(e, kernel, name);
    LLVMPositionBuilderAtEnd(e->builder,
                             LLVMAppendBasicBlockInContext(e->context, e->function, ""));
    lines_enter_function(e, kernel->span);
    e->shared_base = kernel->attr[KERNEL_SHARED_BYTES] ? shared_memory(e) : NULL;
    for (int i = 0; i < program->params.count; i++) {
        Param param = program->params.at[i];
        LLVMValueRef value = LLVMGetParam(e->function, (unsigned)i);
        if (param.tensor)
            e->bases[param.tensor->id] = LLVMBuildPtrToInt(e->builder, value, int_type(e, 64), "");
        else
            *define(e, param.scalar) = resize(e, value, scalar_type(e, param.scalar->type));
    }
    for (int axis = 0; axis < 3; axis++)
        *define(e, kernel->regions[0]->vars[axis]) =
            special_register(e, arena_printf(e->arena, "ctaid.%c", 'x' + axis));
    bool is_by_hand = is_scheduled_by_hand(kernel);
    e->has_many_descriptors = is_by_hand || has_many_descriptors(kernel);
    e->warp_start = warp_start(e, kernel, is_by_hand);
    FOR_EACH_OP (op, &program->host)
        if (op->kind != OP_KERNEL)
            emit_op(e, op);
    emit_block(e, kernel->regions[0]);
    if (!LLVMGetBasicBlockTerminator(LLVMGetInsertBlock(e->builder)))
        LLVMBuildRetVoid(e->builder);
}

// Brings in the functions that the module declares, to be inlined and then dropped.
static bool link_mathlib(const Emitter *e) {
    LLVMMemoryBufferRef bitcode = LLVMCreateMemoryBufferWithMemoryRange(
        mathlib_bitcode, mathlib_bitcode_bytes, "mathlib", false);
    LLVMModuleRef library = NULL;
    if (LLVMGetBitcodeModuleInContext2(e->context, bitcode, &library))
        return false;
    LLVMSetTarget(library, TRIPLE);
    LLVMSetDataLayout(library, LLVMGetDataLayoutStr(e->module));
    for (LLVMValueRef function = LLVMGetFirstFunction(library); function;
         function = LLVMGetNextFunction(function)) {
        if (LLVMIsDeclaration(function))
            continue;
        LLVMSetLinkage(function, LLVMLinkOnceODRLinkage);
        LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                                attribute_named(e, "alwaysinline", 0));
    }
    return !LLVMLinkModules2(e->module, library);
}

static bool optimise(const Emitter *e, LLVMTargetMachineRef machine) {
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef error = LLVMRunPasses(
        e->module, e->uses_mathlib ? PIPELINE_WITH_LIBRARY : PIPELINE, machine, options);
    LLVMDisposePassBuilderOptions(options);
    if (error)
        LLVMConsumeError(error);
    return !error;
}

static bool write_module(const Emitter *e, LLVMTargetMachineRef machine, CodegenOutput output,
                         Text *out) {
    char *text = NULL;
    LLVMMemoryBufferRef ptx = NULL;
    if (output == CODEGEN_LLVM) {
        text = LLVMPrintModuleToString(e->module);
        text_append(out, text, strlen(text));
    } else if (!LLVMTargetMachineEmitToMemoryBuffer(machine, e->module, LLVMAssemblyFile, &text,
                                                    &ptx)) {
        Text spread = spread_wgmmas(e->arena, LLVMGetBufferStart(ptx), LLVMGetBufferSize(ptx));
        Text safe = protect_wgmma_inputs(e->arena, spread);
        append_for_ptxas(e->arena, out, safe.chars, safe.length, e->ptx_version);
        LLVMDisposeMemoryBuffer(ptx);
    }
    LLVMDisposeMessage(text);
    return output == CODEGEN_LLVM || ptx;
}

static void register_nvptx(void) {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
}

// Some of LLVM's machine passes take quadratic time, so very large kernels go without them.
static LLVMCodeGenOptLevel effort_for(Program *const *variants, int variant_count) {
    for (int variant = 0; variant < variant_count; variant++) {
        FOR_EACH_OP (top, &variants[variant]->host) {
            int count = 0;
            FOR_EACH_NESTED (op, top)
                count += !op_is_pure(op) && !(op->buffer && op->buffer->scope == SCOPE_LOCAL);
            if (count > MAX_OPTIMISED_EFFECTS)
                return LLVMCodeGenLevelNone;
        }
    }
    return LLVMCodeGenLevelLess;
}

static LLVMTargetMachineRef create_machine(Arena *arena, const Target *target,
                                           LLVMCodeGenOptLevel effort) {
    static once_flag registered = ONCE_FLAG_INIT;
    call_once(&registered, register_nvptx);
    return LLVMCreateTargetMachine(LLVMGetTargetFromName("nvptx64"), TRIPLE, target->name,
                                   arena_printf(arena, "+ptx%d", target->ptx_version), effort,
                                   LLVMRelocDefault, LLVMCodeModelDefault);
}

static void emit_entries(Emitter *e, Program *const *variants, int variant_count) {
    e->lines = lines_open(e, variants[0]->host.last ? variants[0]->host.last->span : (Span){0});
    for (int variant = 0; variant < variant_count; variant++) {
        int index = 0;
        e->program = variants[variant];
        FOR_EACH_OP (op, &e->program->host)
            if (op->kind == OP_KERNEL)
                emit_entry(e, op, codegen_entry_name(e->program, variant, index++));
    }
    lines_close(e);
}

bool codegen_emit(Program *const *variants, int variant_count, const Target *target,
                  CodegenOutput output, Text *out, Diags *diags) {
    Arena arena = {0};
    Emitter e = {.arena = &arena,
                 .target = target,
                 .ptx_version = target->ptx_version,
                 .context = LLVMContextCreate(),
                 .assembly = NEW(&arena, Assembly)};
    e.assembly->text.arena = &arena;
    LLVMContextSetDiscardValueNames(e.context, output != CODEGEN_LLVM);
    e.module = LLVMModuleCreateWithNameInContext("tlc", e.context);
    e.builder = LLVMCreateBuilderInContext(e.context);
    LLVMTargetMachineRef machine =
        create_machine(&arena, target, effort_for(variants, variant_count));
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine);
    LLVMSetTarget(e.module, TRIPLE);
    LLVMSetModuleDataLayout(e.module, layout);

    emit_entries(&e, variants, variant_count);
    bool ok = !e.unlowered && (!e.uses_mathlib || link_mathlib(&e)) && optimise(&e, machine) &&
              write_module(&e, machine, output, out);
    if (e.unlowered)
        diag_error(diags, e.unlowered->span, "'%s' has not been lowered",
                   op_info(e.unlowered->kind)->text);
    else if (!ok)
        diag_error(diags, (Span){0}, "LLVM could not generate code for %s", target->name);

    LLVMDisposeTargetData(layout);
    LLVMDisposeTargetMachine(machine);
    LLVMDisposeBuilder(e.builder);
    LLVMContextDispose(e.context);
    arena_free(&arena);
    return ok;
}
