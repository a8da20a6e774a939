#include "analysis/access.h"

#include "ir/schema.h"

// Whether a gemm or a reduction adds to what its result held before.
static bool accumulates(const Op *op) {
    return op->kind == OP_GEMM ? !op_is_int(op->args[2], 1) : op->attr[REDUCE_ACCUMULATE] != 0;
}

static void add_tile_accesses(Arena *arena, Accesses *accesses, Op *op) {
    for (int i = 0; i < op->arg_count; i++) {
        Op *tile = op->args[i];
        if (tile->kind != OP_TILE)
            continue;
        Access access = {.op = op, .place = tile, .buffer = buffer_root(tile->buffer)};
        switch (schema_letter(op, i)) {
        case 'r': access.reads = true; break;
        case 'w': access.writes = true; break;
        case 'm': access.reads = access.writes = true; break;
        case 'a': access.reads = accumulates(op), access.writes = true; break;
        case 'u': access.reads = true, access.writes = tile->buffer->scope == SCOPE_FRAGMENT; break;
        default: continue;
        }
        VEC_PUSH(arena, accesses, access);
    }
}

// A thread's tma_store names its tensor only through a tensor map.
static void add_mapped_write(Arena *arena, Accesses *accesses, Op *op) {
    for (int i = 0; i < op->arg_count; i++)
        if (op->args[i]->kind == OP_TENSOR_MAP)
            VEC_PUSH(arena, accesses,
                     (Access){op, op->args[i], buffer_root(op->args[i]->buffer), .writes = true});
}

Accesses accesses_within(Arena *arena, Op *root) {
    Accesses accesses = {0};
    FOR_EACH_NESTED (op, root) {
        unsigned effects = op_info(op->kind)->effects;
        if (op->buffer && (effects & (FX_READ | FX_WRITE)))
            VEC_PUSH(
                arena, &accesses,
                (Access){op, op, buffer_root(op->buffer), effects & FX_READ, effects & FX_WRITE});
        if (effects != FX_PURE)
            add_tile_accesses(arena, &accesses, op);
        if (op->kind == OP_TMA_STORE)
            add_mapped_write(arena, &accesses, op);
    }
    return accesses;
}

Accesses accesses_to(Arena *arena, const Accesses *all, const Buffer *buffer) {
    Accesses some = {0};
    VEC_EACH (access, all)
        if (access->buffer == buffer)
            VEC_PUSH(arena, &some, *access);
    return some;
}

bool any_read(const Accesses *accesses, const Buffer *buffer) {
    VEC_EACH (access, accesses)
        if (access->buffer == buffer && access->reads)
            return true;
    return false;
}

bool any_write(const Accesses *accesses, const Buffer *buffer) {
    VEC_EACH (access, accesses)
        if (access->buffer == buffer && access->writes)
            return true;
    return false;
}

bool any_access(const Accesses *accesses, const Buffer *buffer) {
    return any_read(accesses, buffer) || any_write(accesses, buffer);
}

bool only_adds(const Op *op) {
    if (op->kind == OP_WRITE_OUT)
        return op->attr[WRITE_OUT_ADDS];
    return (op->kind == OP_ATOMIC || op->kind == OP_UPDATE) && op->type == DT_VOID &&
           op->attr[ATOMIC_COMBINE] == COMBINE_SUM && op->attr[ATOMIC_ORDER] == ORDER_RELAXED;
}

bool may_write(const Program *program, const Accesses *accesses, Buffer *buffer) {
    bool may_alias = program->may_alias && buffer->scope == SCOPE_GLOBAL;
    VEC_EACH (access, accesses)
        if (access->writes && (access->buffer == buffer_root(buffer) ||
                               (may_alias && access->buffer->scope == SCOPE_GLOBAL)))
            return true;
    return false;
}

bool is_read_only(const Program *program, const Accesses *kernel, Buffer *tensor) {
    return tensor->scope == SCOPE_GLOBAL && !may_write(program, kernel, tensor);
}
