// Neither the TMA nor a wide cp.async can load rows that do not start on 16 bytes, such as those of
// a matrix with 50257 columns. So the aligned chunks that cover each row are gathered instead,
// which can run ahead, and each row is shifted as it is read out of shared memory. With 8 elements
// to a chunk:
//
//     copy @A[%m +: 128, %k +: 64], @a       parallel 128, 72 (%i, %j) {
//     gemm @a, @b, @c                            %first = (%m + %i) * 50257 + %k
//                                                @chunks[%i, %j] = @flat[%first // 8 * 8 + %j]
//                                            }
//                                            parallel 128, 64 (%i, %j) {
//                                                @a[%i, %j] = @chunks[%i, %first % 8 + %j]
//                                            }
//                                            gemm @a, @b, @c
//
// The tile becomes a fragment, so that the shifted rows need not go back to shared memory. That is
// possible only for a gemm's A.
#include "analysis/access.h"
#include "analysis/by_hand.h"
#include "analysis/coalescing.h"
#include "base/integer.h"
#include "ir/loops.h"
#include "ir/rewrite.h"
#include "layout/swizzle.h"
#include "passes/list.h"
#include "target/matrix_unit.h"
#include "target/tma.h"

static int64_t chunk_elements(const Buffer *tensor) {
    return CHUNK_BYTES / dtype_bytes(tensor->dtype);
}

// Whether the tensor is one run of whole chunks, so that no chunk reaches past its end.
static bool is_whole_chunks(const Program *program, const Buffer *tensor) {
    for (int dim = 0; dim < tensor->rank; dim++)
        if (tensor->strides[dim] || tensor->shape[dim]->kind != OP_CONST)
            return false;
    return tensor->role != ROLE_MEMORY && !program->unaligned &&
           buffer_bytes(tensor) % CHUNK_BYTES == 0;
}

static bool loads_whole_rows(const Unit *unit, const Accesses *all, const Op *copy) {
    const Op *from = copy->args[0], *to = copy->args[1], *loop = copy->parent->owner;
    Buffer *tensor = from->buffer, *tile = to->buffer;
    int dims[MAX_RANK];
    return loop->kind == OP_FOR && loop->attr[FOR_STAGES] > 1 &&
           is_read_only(unit->program, all, tensor) && is_whole_chunks(unit->program, tensor) &&
           tile->scope == SCOPE_SHARED && tile->dtype == tensor->dtype && tile->rank == 2 &&
           !tile->base && tile_is_whole(to) && buffer_row_bytes(tile) % CHUNK_BYTES == 0 &&
           tile_paired_dims(from, dims) == 2 && dims[1] == tensor->rank - 1 &&
           tile_extent(from, dims[0]) == tile->shape[0] && op_last_arg(from) == tile->shape[1];
}

// Whether the tile's only other use is as the A of a later gemm of the same block, which wgmma
// could run with that A in registers.
static bool can_go_through_registers(const Unit *unit, const Accesses *all, const Op *copy) {
    Buffer *tile = copy->args[1]->buffer;
    Accesses uses = accesses_to(unit->scratch, all, tile);
    if (uses.count != 2 || uses.at[0].op != copy)
        return false;
    const Op *reader = uses.at[1].op, *a = uses.at[1].place;
    if (reader->kind != OP_GEMM || reader->parent != copy->parent || reader->args[GEMM_A] != a ||
        a->buffer != tile || !tile_is_whole(a))
        return false;
    return wgmma_runs_from_registers(gemm_of(reader), threads_at(reader));
}

// cp.async can bring rows that start on 4 or 8 bytes as they are. Shifting was measured to beat it
// only at 4, and only where the TMA makes the loop's other loads.
static bool is_worth_shifting(const Unit *unit, const Op *copy) {
    int aligned_bytes = 1 << row_alignment_bits(unit->program, copy->args[0]->buffer);
    bool is_only_slow_load = true;
    FOR_EACH_OP (op, copy->parent)
        if (op != copy && op->kind == OP_COPY && op->args[0]->buffer->scope == SCOPE_GLOBAL)
            is_only_slow_load &= !why_no_tensor_map(unit, op->args[0]);
    return aligned_bytes < SMALLEST_CP_ASYNC_BYTES ||
           (aligned_bytes == SMALLEST_CP_ASYNC_BYTES && is_only_slow_load);
}

static Buffer *flat_view(Program *program, Buffer *tensor) {
    Buffer *flat = ir_new_buffer(program, tensor->name, SCOPE_GLOBAL, tensor->dtype, tensor->span);
    int64_t elements = buffer_elements(tensor);
    flat->base = buffer_root(tensor);
    flat->role = tensor->role;
    flat->rank = 1;
    flat->shape[0] = ir_int(program, elements > INT32_MAX ? DT_I64 : DT_I32, elements);
    return flat;
}

// The place in the flat view of the first element of one of the tile's rows.
static Op *row_start(Builder *b, const Op *from, Op *row, DType type) {
    Op *subscripts[MAX_RANK], *place = ir_int(b->program, type, 0);
    tile_subscripts(b, from, (Op *[]){row, build_i32(b, 0)}, subscripts);
    for (int64_t dim = from->buffer->rank - 1, stride = 1; dim >= 0; dim--) {
        place = fold_add_scaled(b, place, fold_cast(b, type, subscripts[dim]), stride);
        stride *= buffer_extent(from->buffer, (int)dim);
    }
    return place;
}

static void build_gather(Builder *b, const Op *from, Buffer *flat, Buffer *chunks) {
    Builder body = open_parallel(b, 2, chunks->shape, NULL);
    Op *const *at = body.block->vars;
    DType type = flat->shape[0]->type;
    Op *chunk =
        fold_by(&body, OP_FLOORDIV, row_start(&body, from, at[0], type), chunk_elements(flat));
    Op *place = fold_add_scaled(&body, fold_cast(&body, type, at[1]), chunk, chunk_elements(flat));
    build_store(&body, chunks, at, build_load(&body, flat, &place));
}

// Past the end of a row the chunks hold the next one, where the copy would have read zeros.
static void build_shift(Builder *b, const Op *from, Buffer *chunks, Buffer *tile) {
    Builder body = open_parallel(b, 2, tile->shape, NULL);
    Op *const *at = body.block->vars, *subscripts[MAX_RANK], *is_inside = build_bool(&body, true);
    tile_subscripts(&body, from, at, subscripts);
    for (int dim = 0; dim < from->buffer->rank; dim++)
        is_inside = fold_binary(&body, OP_AND, is_inside,
                                fold_in_range(&body, subscripts[dim], from->buffer->shape[dim]));
    Op *shift =
        fold_by(&body, OP_FLOORMOD, row_start(&body, from, at[0], DT_I32), chunk_elements(tile));
    Op *element =
        build_load(&body, chunks, (Op *[]){at[0], fold_binary(&body, OP_ADD, at[1], shift)});
    build_store(
        &body, tile, at,
        fold_select(&body, is_inside, element, ir_constant(b->program, tile->dtype, (Scalar){0})));
}

static bool visit(Rewriter *r, Op *op) {
    const bool *is_realigned = r->state;
    if (!is_realigned[op->id])
        return false;
    const Op *from = rewrite_value(r, op->args[0]);
    Buffer *tile = op->args[1]->buffer;
    int64_t shape[] = {buffer_extent(tile, 0), buffer_extent(tile, 1) + chunk_elements(tile)};
    Buffer *chunks = build_alloc(&r->b, arena_printf(r->b.program->arena, "%s_chunks", tile->name),
                                 SCOPE_SHARED, tile->dtype, 2, shape);
    build_gather(&r->b, from, flat_view(r->b.program, from->buffer), chunks);
    build_shift(&r->b, from, chunks, tile);
    return true;
}

// A producer gathers only for several warpgroups; see schedule/producer.h.
bool realign_operands(Unit *unit) {
    if (!unit->target->has_wgmma || unit->kernel->attr[KERNEL_THREADS] <= WARPGROUP_THREADS ||
        is_scheduled_by_hand(unit->kernel))
        return true;
    Accesses all = accesses_within(unit->scratch, unit->kernel);
    bool *is_realigned = NEW_ARRAY(unit->scratch, bool, unit->program->op_count), has_any = false;
    FOR_EACH_NESTED (op, unit->kernel) {
        if (op->kind != OP_COPY || !loads_whole_rows(unit, &all, op) ||
            !can_go_through_registers(unit, &all, op) || !is_worth_shifting(unit, op))
            continue;
        diag_remark(unit->diags, op->span,
                    "this copy does not use the TMA: its tensor's rows may not start on 16 bytes, "
                    "so they are gathered in aligned chunks and shifted");
        buffer_move(unit->program, op->args[1]->buffer, SCOPE_FRAGMENT);
        has_any = is_realigned[op->id] = true;
    }
    if (has_any)
        rewrite_kernel(unit, visit, is_realigned);
    return true;
}
