// Whole tiles on their way in and out: TMA loads, and accumulators written through shared memory.
#include "passes/lower/lower.h"

#include "base/integer.h"
#include "ir/cluster.h"
#include "ir/loops.h"
#include "layout/mma.h"
#include "layout/swizzle.h"

// The coordinates of a box follow the other operands, innermost first.
static void build_box(Lowering *l, Op shape, Op *const *subscripts, int rank) {
    Op *args[4 + MAX_RANK];
    for (int i = 0; i < shape.arg_count; i++)
        args[i] = shape.args[i];
    shape.args = args;
    for (int dim = rank - 1; dim >= 0; dim--)
        args[shape.arg_count++] = fold_cast(&l->b, DT_I32, subscripts[dim]);
    build(&l->b, &shape);
}

void lower_tma_copy(Lowering *l, const Op *op) {
    Builder *b = &l->b;
    bool loads = op->kind == OP_TMA_COPY;
    Op *map = lowered(l, op->args[loads], 0), *global = lowered_tile(l, op->args[2]),
       *shared = lowered_tile(l, op->args[loads ? 3 : 1]);
    Op *barrier =
        loads
            ? build_address(l, (Place){.buffer = op->buffer,
                                       .offset = fold_by(b, OP_MUL, lowered(l, op->args[0], 0), 8)})
            : NULL;
    Locator tile = locator_for(l, shared->buffer);
    int dims[MAX_RANK], count = tile_paired_dims(global, dims);
    Digits boxes = {0};
    for (int i = 0; i < count; i++) {
        int64_t side = map->args[dims[i]]->constant.i;
        digits_push(&boxes, (Digit){tile_extent(global, dims[i])->constant.i / side, i, side});
    }
    for (int64_t box = 0; box < digits_product(&boxes); box++) {
        Op *corner[MAX_RANK], *in_tensor[MAX_RANK], *in_tile[MAX_RANK];
        for (int i = 0; i < count; i++)
            corner[i] = build_i32(b, 0);
        add_digits(b, &boxes, build_i32(b, box), corner);
        tile_subscripts(b, global, corner, in_tensor);
        tile_subscripts(b, shared, corner, in_tile);
        Place place = locate(l, &tile, in_tile, 0);
        Op shape = {.kind = loads ? OP_TMA_LOAD : OP_TMA_STORE,
                    .buffer = place.buffer,
                    ARGS(place.offset, place.in_range, map, barrier)};
        shape.arg_count -= !loads;
        shape.attr[MULTICAST_RANKS] = op->attr[MULTICAST_RANKS];
        shape.attr[TMA_LOAD_EVICTION] = op->attr[TMA_LOAD_EVICTION];
        build_box(l, shape, in_tensor, global->buffer->rank);
    }
}

// One round of a write_out: 16 rows of a warp's strip of the accumulator, and a slab's worth of its
// columns. A slab lies as the tensor does, so for a transposed store it has 16 columns.
typedef struct Round {
    Locator fragment, slabs, tensor;
    Op *tile, *map;
    int dims[2]; // Of the tensor: those of a slab's rows and of its columns.
    Op *slab;
    int64_t row, column; // In the accumulator, from the warp's first.
    WarpGrid warps;
    bool adds, transposes;
    int64_t piece_bytes;
} Round;

static Place slab_place(Lowering *l, const Round *round, Op *warp, Op *row, Op *column) {
    return locate(l, &round->slabs, (Op *[]){warp, round->slab, row, column}, 0);
}

// The subscripts in the tensor of an element of the slab. Returns whether it lies within the tile,
// which a guard may have cut short.
static Op *tensor_subscripts(Lowering *l, const Round *round, Op *warp, Op *row, Op *column,
                             Op **subscripts) {
    Builder *b = &l->b;
    WarpGrid warps = round->warps;
    const Buffer *fragment = round->fragment.buffer;
    Op *at[] = {row, column}, **m = &at[round->transposes], **n = &at[!round->transposes];
    *m = fold_add_scaled(b, fold_by(b, OP_ADD, *m, round->row), fold_digit(b, warp, 1, warps.rows),
                         MMA_ROWS);
    *n = fold_add_scaled(b, fold_by(b, OP_ADD, *n, round->column),
                         fold_by(b, OP_FLOORDIV, warp, warps.rows),
                         buffer_extent(fragment, 1) / warps.columns);
    for (int dim = 0; dim < round->tile->buffer->rank; dim++)
        subscripts[dim] = tile_start(round->tile, dim);
    Op *is_within = build_bool(b, true);
    for (int i = 0; i < 2; i++) {
        Op *extent = tile_extent(round->tile, round->dims[i]);
        subscripts[round->dims[i]] = fold_add_scaled(b, subscripts[round->dims[i]], at[i], 1);
        if (!op_is_int(extent, buffer_extent(fragment, i != round->transposes)))
            is_within =
                fold_binary(b, OP_AND, is_within,
                            fold_binary(b, OP_LT, fold_cast(b, extent->type, at[i]), extent));
    }
    return is_within;
}

static Op *read_accumulator(Lowering *l, const Round *round, int64_t row, int64_t column) {
    Op *const *origin = round->fragment.thread_part;
    Op *at[] = {fold_by(&l->b, OP_ADD, origin[0], round->row + row),
                fold_by(&l->b, OP_ADD, origin[1], round->column + column)};
    return build_read(l, locate(l, &round->fragment, at, 0), round->fragment.buffer->dtype, 1);
}

// Each lane names a row of 8 elements in one of four blocks of 8 by 8 (PTX ISA, "stmatrix").
static void fill_by_matrices(Lowering *l, const Round *round, Op *warp, int64_t first) {
    Builder *b = &l->b;
    Op *values[8];
    for (int i = 0; i < 8; i++)
        values[i] = read_accumulator(l, round, 8L * (i / 2 % 2), first + 8L * (i / 4) + i % 2);
    Op *n = fold_add_scaled(b, build_i32(b, first), fold_digit(b, l->thread, 16, 2), 8);
    Place place =
        round->transposes
            ? slab_place(l, round, warp, fold_binary(b, OP_ADD, n, fold_digit(b, l->thread, 1, 8)),
                         fold_by(b, OP_MUL, fold_digit(b, l->thread, 8, 2), 8))
            : slab_place(l, round, warp, fold_digit(b, l->thread, 1, 16), n);
    build(b, &(Op){.kind = OP_STMATRIX,
                   .buffer = place.buffer,
                   ARGS(place.offset, fold_pack(b, values, 8)),
                   .attr[STMATRIX_TRANSPOSE] = round->transposes});
}

static void fill_by_elements(Lowering *l, const Round *round, Op *warp, int64_t first) {
    Builder *b = &l->b;
    for (int i = 0; i < 4; i++) {
        int64_t row = 8L * (i / 2), column = first + i % 2;
        Op *value = read_accumulator(l, round, row, column);
        Op *at[] = {fold_by(b, OP_ADD, fold_digit(b, l->thread, 4, 8), row),
                    fold_add_scaled(b, build_i32(b, column), fold_digit(b, l->thread, 1, 4), 2)};
        build_write(l, slab_place(l, round, warp, at[round->transposes], at[!round->transposes]),
                    value);
    }
}

static int64_t slab_width(const Round *round) {
    return buffer_extent(round->slabs.buffer, round->transposes ? 2 : 3);
}

static void fill_slab(Lowering *l, const Round *round) {
    Op *warp = fold_by(&l->b, OP_FLOORDIV, l->thread, WARP_THREADS);
    bool has_stmatrix = l->unit->target->has_tma && dtype_bytes(round->slabs.buffer->dtype) == 2;
    for (int64_t first = 0; first < slab_width(round); first += has_stmatrix ? 16 : 8)
        (has_stmatrix ? fill_by_matrices : fill_by_elements)(l, round, warp, first);
}

static Op *is_first_lane(Lowering *l) {
    return fold_by(&l->b, OP_EQ, fold_digit(&l->b, l->thread, 1, WARP_THREADS), 0);
}

static void drain_by_tma(Lowering *l, const Round *round) {
    Builder *b = &l->b;
    Op *zero = build_i32(b, 0), *warp = uniform_warp(l), *corner[MAX_RANK];
    Place place = slab_place(l, round, warp, zero, zero);
    tensor_subscripts(l, round, warp, zero, zero, corner);
    build_box(l,
              (Op){.kind = OP_TMA_STORE,
                   .buffer = place.buffer,
                   ARGS(place.offset, is_first_lane(l), round->map),
                   .attr = {round->adds}},
              corner, round->tile->buffer->rank);
    build(b, &(Op){.kind = OP_TMA_COMMIT});
}

// The warp's threads take the slab's pieces in order.
static void drain_by_lanes(Lowering *l, const Round *round) {
    Builder *b = &l->b;
    const Buffer *slabs = round->slabs.buffer;
    int lanes = (int)max_i64(round->piece_bytes / dtype_bytes(slabs->dtype), 1);
    int64_t row_pieces = buffer_extent(slabs, 3) / lanes,
            across = min_i64(row_pieces, WARP_THREADS);
    Op *warp = fold_by(b, OP_FLOORDIV, l->thread, WARP_THREADS), *subscripts[MAX_RANK];
    for (int64_t first = 0; first < buffer_extent(slabs, 2) * row_pieces; first += WARP_THREADS) {
        Op *row = fold_by(b, OP_ADD, fold_digit(b, l->thread, across, WARP_THREADS / across),
                          first / row_pieces);
        Op *column = fold_by(b, OP_ADD, fold_digit(b, l->thread, 1, across), first % row_pieces);
        column = fold_by(b, OP_MUL, column, lanes);
        Op *piece = build_read(l, slab_place(l, round, warp, row, column), slabs->dtype, lanes);
        Op *guard = NULL;
        for (int i = 0; i < lanes; i++) {
            Op *is_within =
                tensor_subscripts(l, round, warp, row, fold_by(b, OP_ADD, column, i), subscripts);
            // A guard on the columns ends between pieces, so the first element answers for all.
            guard = i ? guard : is_within;
            Place place = locate(l, &round->tensor, subscripts, 0);
            place.in_range = fold_binary(b, OP_AND, place.in_range, guard);
            build_write(l, place, fold_extract(b, piece, i, 1));
        }
    }
}

static void sync_warp(Builder *b) {
    build(b, &(Op){.kind = OP_WARP_SYNC, ARGS(build_i32(b, -1))});
}

static int64_t piece_bytes_of(const Op *write_out) {
    int64_t bytes = write_out->attr[WRITE_OUT_PIECE_BYTES];
    return is_power_of_two(bytes) && bytes < CHUNK_BYTES ? bytes : CHUNK_BYTES;
}

void lower_write_out(Lowering *l, const Op *op) {
    Builder *b = &l->b;
    Buffer *fragment = op->args[0]->buffer, *slabs = op->args[2]->buffer;
    Round round = {.fragment = locator_for(l, fragment),
                   .slabs = locator_for(l, slabs),
                   .tensor = locator_for(l, op->args[3]->buffer),
                   .tile = lowered_tile(l, op->args[3]),
                   .map = lowered(l, op->args[1], 0),
                   .adds = op->attr[WRITE_OUT_ADDS],
                   .transposes = op->attr[WRITE_OUT_TRANSPOSE],
                   .piece_bytes = piece_bytes_of(op)};
    // If a guard leaves one row, no dimension stands out, and any will do.
    round.dims[1] = round.tile->buffer->rank - 1;
    for (int dim = 0; dim < round.dims[1]; dim++)
        round.dims[0] = op_is_int(tile_extent(round.tile, dim), 1) ? round.dims[0] : dim;
    int64_t m = buffer_extent(fragment, 0), n = buffer_extent(fragment, 1), count = 0;
    mma_is_accumulator(fragment->layout, m, n, &round.warps);
    int64_t strip = n / round.warps.columns, width = slab_width(&round);
    bool by_tma = round.map->kind == OP_TENSOR_MAP;
    if (op->attr[WRITE_OUT_IN_ORDER])
        build(b, &(Op){.kind = OP_TMA_WAIT, .attr = {[WAIT_LANDED] = true}});
    for (round.row = 0; round.row < m; round.row += (int64_t)MMA_ROWS * round.warps.rows) {
        for (int64_t column = 0; column < strip; column += width) {
            round.column = min_i64(column, strip - width);
            round.slab = build_i32(b, count++ % buffer_extent(slabs, 1));
            if (by_tma)
                build(b, &(Op){.kind = OP_TMA_WAIT, .attr = {buffer_extent(slabs, 1) - 1}});
            sync_warp(b);
            fill_slab(l, &round);
            if (by_tma)
                build(b, &(Op){.kind = OP_FENCE, .attr = {FENCE_ASYNC_PROXY}});
            sync_warp(b);
            (by_tma ? drain_by_tma : drain_by_lanes)(l, &round);
        }
    }
}

// The warp's first two lanes each arrive in the block whose rank is their number.
static void release_to_pair(Lowering *l, const Op *op) {
    Builder *b = &l->b;
    Op *lane = fold_digit(b, l->thread, 1, WARP_THREADS), *barrier = lowered(l, op->args[0], 0);
    Builder arriving = open_if(b, fold_binary(b, OP_AND, lowered(l, op->args[1], 0),
                                              fold_by(b, OP_LT, lane, PAIR_BLOCKS)));
    build(&arriving, &(Op){.kind = OP_PEER_ARRIVE, .buffer = op->buffer, ARGS(barrier, lane)});
}

// A ring's mbarrier counts warps.
void lower_release(Lowering *l, const Op *op) {
    Builder *b = &l->b;
    Op *arrives = fold_binary(b, OP_AND, lowered(l, op->args[1], 0), is_first_lane(l));
    if (op->attr[RELEASE_AFTER_LOADS])
        sync_warp(b);
    if (runs_in_pairs(l->unit->kernel)) {
        release_to_pair(l, op);
        return;
    }
    build(b, &(Op){.kind = OP_MBARRIER_ARRIVE,
                   .buffer = op->buffer,
                   ARGS(lowered(l, op->args[0], 0), arrives)});
}
