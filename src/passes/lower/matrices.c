// A load or store of 16-bit elements of a shared tile, by a loop that is laid out as tensor cores
// hold their operands, moves four blocks of 8 by 8 at a time (PTX ISA, "ldmatrix" and "stmatrix").
//
// Two neighbouring lanes of the loop are a block: thread t has the pair t % 4 of its row t / 4. In
// the instruction, the same thread names where row t % 8 of block t / 8 lies.
//
// A store wants four neighbouring registers. Loops that the planner has overlapped can be
// too full for that, and spill, so only hand-written schedules use stmatrix here.
#include "passes/lower/lower.h"

#include "analysis/access.h"
#include "analysis/region.h"
#include "base/integer.h"
#include "layout/swizzle.h"

enum { BLOCK_SIDE = 8, BLOCKS = 4, LANES_AT_ONCE = 2 * BLOCKS };

typedef struct Blocks {
    const Op *access;
    int row_dim, column_dim; // Of the tile: those that a block's rows and columns step through.
} Blocks;

// Whether each of `count` threads that are `step` apart lies `stride` further along `axis` alone.
static bool steps_along(const Digits *digits, int step, int count, int axis, int stride) {
    for (int i = 1; i < count; i++) {
        int64_t at[MAX_RANK] = {0};
        digits_apply(digits, (int64_t)i * step, at);
        for (int other = 0; other < MAX_RANK; other++)
            if (at[other] != (other == axis ? i * stride : 0))
                return false;
    }
    return true;
}

// All threads of each warp must come to the access, and no thread may count on making its own part.
static bool warps_come_together(const Lowering *l, const Op *access, const Lanes *lanes) {
    if (access->parent->owner != lanes->loop || !all_lanes_active(lanes) ||
        !op_is_int(lanes->is_owner, 1) || !range_is_aligned(threads_at(access), WARP_THREADS) ||
        digits_product(&lanes->loop->layout->thread) % WARP_THREADS)
        return false;
    Accesses within = accesses_within(l->unit->scratch, access->parent->owner);
    return accesses_to(l->unit->scratch, &within, buffer_root(access->buffer)).count == 1;
}

static bool find_blocks(const Lowering *l, const Op *loop, Blocks *blocks) {
    const Op *access = blocks->access;
    const Layout *layout = loop->layout;
    Box box;
    if (!box_of(loop, access, &box))
        return false;
    blocks->row_dim = blocks->column_dim = -1;
    for (int dim = 0; dim < access->buffer->rank; dim++) {
        int axis = box.axes[dim];
        Facts facts = access->args[dim]->facts;
        if (facts.min < 0 || facts.max >= buffer_extent(access->buffer, dim))
            return false;
        for (int i = 0; i < box.starts[dim].count; i++)
            if (varies(&l->uniformity, box.starts[dim].terms[i].atom))
                return false;
        if (axis != NO_AXIS && steps_along(&layout->thread, 4, BLOCK_SIDE, axis, 1))
            blocks->row_dim = dim;
        if (axis != NO_AXIS && steps_along(&layout->thread, 1, 4, axis, 2))
            blocks->column_dim = dim;
    }
    int last = access->buffer->rank - 1;
    return blocks->row_dim >= 0 && blocks->column_dim >= 0 &&
           (blocks->row_dim == last || blocks->column_dim == last);
}

// Moves the subscripts from the block of lane `first` to the one that this thread names. False
// unless the lanes are pairs, and each bit of a block's number moves it by a fixed distance.
static bool move_to_named_block(Lowering *l, const Blocks *blocks, int first, Op **subscripts) {
    for (int dim = 0; dim < blocks->access->buffer->rank; dim++) {
        Op *subscript = blocks->access->args[dim], *origin = lowered(l, subscript, first);
        int64_t distances[LANES_AT_ONCE];
        for (int i = 0; i < LANES_AT_ONCE; i++)
            if (!affine_difference(lowered(l, subscript, first + i), origin, &distances[i]) ||
                distances[i] != (i ? distances[i & -i] + distances[i & (i - 1)] : 0))
                return false;
        if (distances[1] != (dim == blocks->column_dim))
            return false;
        subscripts[dim] = fold_cast(&l->b, DT_I32, origin);
        for (int bit = 1; bit < BLOCKS; bit *= 2)
            subscripts[dim] = fold_add_scaled(
                &l->b, subscripts[dim], fold_digit(&l->b, l->thread, (int64_t)BLOCK_SIDE * bit, 2),
                distances[2L * bit]);
    }
    return true;
}

// Where the row that this thread names lies, or NULL if that may not be on 16 bytes.
static Op *row_offset(Lowering *l, const Blocks *blocks, int first) {
    Builder *b = &l->b;
    Buffer *tile = blocks->access->buffer;
    Op *at[MAX_RANK];
    if (!move_to_named_block(l, blocks, first, at))
        return NULL;
    Op **row = &at[blocks->row_dim], **column = &at[blocks->column_dim];
    *row = fold_add_scaled(b, *row, fold_digit(b, l->thread, 4, BLOCK_SIDE), -1);
    *column = fold_add_scaled(b, *column, fold_digit(b, l->thread, 1, 4), -2);
    Op **across = blocks->column_dim == tile->rank - 1 ? row : column;
    *across = fold_add_scaled(b, *across, fold_digit(b, l->thread, 1, BLOCK_SIDE), 1);
    Op *offset = locate(l, &(Locator){.buffer = tile}, at, 0).offset;
    return offset->facts.zero_bits < trailing_zeros(CHUNK_BYTES) ? NULL : offset;
}

// Finds the row that this thread names in each instruction. Returns how many there are, or 0.
static int find_rows(Lowering *l, Blocks *blocks, const Lanes *lanes, Op **offsets) {
    const Op *access = blocks->access;
    int count = (lanes->end - lanes->first) / LANES_AT_ONCE;
    if (access->buffer->scope != SCOPE_SHARED || dtype_bytes(access->buffer->dtype) != 2 ||
        (lanes->end - lanes->first) % LANES_AT_ONCE || !warps_come_together(l, access, lanes) ||
        !find_blocks(l, lanes->loop, blocks))
        return 0;
    for (int i = 0; i < count; i++)
        if (!(offsets[i] = row_offset(l, blocks, lanes->first + i * LANES_AT_ONCE)))
            return 0;
    return count;
}

bool lower_store_by_matrices(Lowering *l, const Op *store, const Lanes *lanes) {
    if (!l->is_by_hand || !l->unit->target->has_tma || store->attr[STORE_ASYNC] || !lanes->loop ||
        lanes->loop->attr[PARALLEL_ASYNC])
        return false;
    Blocks blocks = {.access = store};
    Op *offsets[MAX_LANES / LANES_AT_ONCE];
    int count = find_rows(l, &blocks, lanes, offsets);
    for (int i = 0; i < count; i++) {
        Op *values[LANES_AT_ONCE];
        for (int j = 0; j < LANES_AT_ONCE; j++)
            values[j] = lowered(l, op_last_arg(store), lanes->first + i * LANES_AT_ONCE + j);
        build(&l->b, &(Op){.kind = OP_STMATRIX,
                           .buffer = buffer_root(store->buffer),
                           ARGS(offsets[i], fold_pack(&l->b, values, LANES_AT_ONCE)),
                           .attr[STMATRIX_TRANSPOSE] = blocks.row_dim == store->buffer->rank - 1});
    }
    return count > 0;
}

// In such a tile no thread reads back its own stores, for which there might be no barrier.
static bool is_filled_by_tma(const Lowering *l, const Buffer *tile) {
    bool is_filled = false;
    VEC_EACH (access, &l->accesses) {
        if (access->buffer != tile || !access->writes)
            continue;
        if (access->op->kind != OP_TMA_COPY)
            return false;
        is_filled = true;
    }
    return is_filled;
}

bool lower_load_by_matrices(Lowering *l, const Op *load, const Lanes *lanes) {
    if (l->is_by_hand || load->buffer->scope != SCOPE_SHARED ||
        !is_filled_by_tma(l, buffer_root(load->buffer)))
        return false;
    Blocks blocks = {.access = load};
    Op *offsets[MAX_LANES / LANES_AT_ONCE];
    int count = find_rows(l, &blocks, lanes, offsets);
    for (int i = 0; i < count; i++) {
        Op *values = build(
            &l->b, &(Op){.kind = OP_LDMATRIX,
                         .type = load->type,
                         .lanes = LANES_AT_ONCE,
                         .buffer = buffer_root(load->buffer),
                         ARGS(offsets[i]),
                         .attr[LDMATRIX_TRANSPOSE] = blocks.row_dim == load->buffer->rank - 1});
        for (int j = 0; j < LANES_AT_ONCE; j++)
            bind_lowered(l, load, lanes->first + i * LANES_AT_ONCE + j,
                         fold_extract(&l->b, values, j, 1));
    }
    return count > 0;
}
