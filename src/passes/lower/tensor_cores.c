// Gemms become mma.sync, fed by ldmatrix where it can be, or wgmma, fed by descriptors.
//
// Both see an operand as blocks of 8 rows (of M or N) by 16 bytes of K, one register each. A lane
// holds row lane / 4 of a block, and the run of elements number lane % 4 along K.
#include "passes/lower/lower.h"

#include "analysis/access.h"
#include "analysis/control.h"
#include "base/integer.h"
#include "ir/loops.h"
#include "layout/swizzle.h"
#include "target/gemm.h"
#include "target/matrix_unit.h"
#include "target/resources.h"
#include "target/thresholds.h"

enum { MAX_UNROLLED_MMAS = 512, MIN_LAGGING_TRIPS = 8 };
enum { MAX_WGMMA_COLUMNS = 256, REGISTERS_BESIDE_WGMMA = 32 };

typedef struct Factor {
    Operand operand;
    Locator locator;
    Op *origin;    // This warp's first row of M or N.
    int run;       // Elements in a register.
    int64_t depth; // K.
} Factor;

static Factor factor_of(Lowering *l, Operand operand, Op *origin) {
    operand.tile = lowered_tile(l, operand.tile);
    Buffer *buffer = operand.tile->buffer;
    return (Factor){operand, locator_for(l, buffer), origin,
                    mma_run_length(dtype_bytes(buffer->dtype)),
                    tile_extent(operand.tile, buffer->rank - 2 + operand.k_is_last)->constant.i};
}

static void factor_subscripts(Builder *b, const Factor *factor, Op *outer, Op *k, Op **subscripts) {
    outer = fold_binary(b, OP_ADD, factor->origin, outer);
    bool k_is_last = factor->operand.k_is_last;
    matrix_subscripts(b, factor->operand.tile, k_is_last ? outer : k, k_is_last ? k : outer,
                      subscripts);
}

static Place factor_place(Lowering *l, const Factor *factor, Op *outer, Op *k) {
    Op *subscripts[MAX_RANK];
    factor_subscripts(&l->b, factor, outer, k, subscripts);
    return locate(l, &factor->locator, subscripts, 0);
}

// An element past the end of K, where the last step may reach, is zero.
static Op *read_element(Lowering *l, const Factor *factor, Op *outer, Op *k) {
    DType dtype = factor->operand.tile->buffer->dtype;
    Op *is_within = fold_by(&l->b, OP_LT, k, factor->depth);
    Op *zero = ir_constant(l->b.program, dtype, (Scalar){0});
    if (op_is_int(is_within, 0))
        return zero;
    Place place = factor_place(l, factor, outer, k);
    if (place.buffer->scope != SCOPE_SHARED)
        return fold_select(&l->b, is_within, build_read(l, place, dtype, 1), zero);
    place.in_range = is_within;
    return build_read(l, place, dtype, 1);
}

static Op *gather_block(Lowering *l, const Factor *factor, int64_t outer, Op *k) {
    Builder *b = &l->b;
    Op *row = fold_by(b, OP_ADD, fold_digit(b, l->thread, 4, 8), outer), *elements[4];
    k = fold_add_scaled(b, k, fold_digit(b, l->thread, 1, 4), factor->run);
    for (int i = 0; i < factor->run; i++)
        elements[i] = read_element(l, factor, row, fold_by(b, OP_ADD, k, i));
    return fold_pack(b, elements, factor->run);
}

// Where a block lies from the first of those that are fetched together.
typedef struct Step {
    int64_t outer, k;
} Step;

// Lane i gives the address of row i % 8 of block i / 8. NULL if ldmatrix cannot read this operand.
static Op *load_matrices(Lowering *l, const Factor *factor, int64_t outer, Op *k, const Step *steps,
                         int count) {
    Builder *b = &l->b;
    const Buffer *buffer = factor->operand.tile->buffer;
    int bytes = dtype_bytes(buffer->dtype);
    bool k_is_last = factor->operand.k_is_last;
    if (buffer->scope != SCOPE_SHARED || bytes > 4 || (!k_is_last && bytes != 2) ||
        k->facts.max + MMA_DEPTH_BYTES / bytes > factor->depth)
        return NULL;
    Op *at[] = {build_i32(b, outer), k};
    at[!k_is_last] = fold_binary(b, OP_ADD, at[!k_is_last], fold_digit(b, l->thread, 1, 8));
    for (int bit = 1; bit < count; bit *= 2) {
        Op *digit = fold_digit(b, l->thread, 8L * bit, 2);
        at[0] = fold_add_scaled(b, at[0], digit, steps[bit].outer);
        at[1] = fold_add_scaled(b, at[1], digit, steps[bit].k);
    }
    Place place = factor_place(l, factor, at[0], at[1]);
    if (place.offset->facts.zero_bits < trailing_zeros(CHUNK_BYTES))
        return NULL;
    return build(b, &(Op){.kind = OP_LDMATRIX,
                          .type = buffer->dtype,
                          .lanes = count * factor->run,
                          .buffer = place.buffer,
                          ARGS(place.offset),
                          .attr = {!k_is_last}});
}

// The registers of two or four blocks, as one vector.
static Op *fetch(Lowering *l, const Factor *factor, int64_t outer, Op *k, const Step *steps,
                 int count) {
    Op *blocks[4], *loaded = load_matrices(l, factor, outer, k, steps, count);
    if (loaded)
        return loaded;
    for (int i = 0; i < count; i++)
        blocks[i] =
            gather_block(l, factor, outer + steps[i].outer, fold_by(&l->b, OP_ADD, k, steps[i].k));
    return fold_pack(&l->b, blocks, count);
}

static Op *fetch_a(Lowering *l, const Factor *a, int64_t row, Op *k) {
    int64_t half = 4L * a->run;
    bool is_double = a->operand.tile->buffer->dtype == DT_F64;
    return fetch(l, a, row, k, (Step[]){{0, 0}, {8, 0}, {0, half}, {8, half}}, is_double ? 2 : 4);
}

// For `tiles` neighbouring tiles of 8 columns: one or two.
static Op *fetch_b(Lowering *l, const Factor *b, int64_t column, Op *k, int tiles) {
    int64_t half = 4L * b->run;
    if (b->operand.tile->buffer->dtype == DT_F64)
        return fetch(l, b, column, k, (Step[]){{0, 0}, {8, 0}}, tiles);
    return fetch(l, b, column, k, (Step[]){{0, 0}, {0, half}, {8, 0}, {8, half}}, 2 * tiles);
}

// Four slots of the accumulator: two columns, of two rows that are 8 apart.
static void multiply_add(Lowering *l, const Buffer *c, int64_t slot, Op *a, Op *b) {
    int parts = c->dtype == DT_F64 ? 2 : 1, lanes = 4 / parts;
    for (int part = 0; part < parts; part++) {
        Place places[4];
        Op *sums[4];
        for (int i = 0; i < lanes; i++) {
            places[i] = slot_place(l, c, build_i32(&l->b, slot + (int64_t)part * lanes + i));
            sums[i] = build_read(l, places[i], c->dtype, 1);
        }
        Op *rows = parts == 1 ? a : fold_extract(&l->b, a, part, 1),
           *old = fold_pack(&l->b, sums, lanes);
        Op *result = build(
            &l->b, &(Op){.kind = OP_MMA, .type = c->dtype, .lanes = lanes, ARGS(rows, b, old)});
        for (int i = 0; i < lanes; i++)
            build_write(l, places[i], fold_extract(&l->b, result, i, 1));
    }
}

// The registers of one step along K: a vector for each 16 rows of A, then for each 8 columns of B.
typedef struct Slices {
    Op **at;
    int64_t rows, columns;
} Slices;

static Slices new_slices(const Lowering *l, const Gemm *gemm) {
    Slices slices = {.rows = gemm->m / MMA_ROWS / gemm->warps.rows,
                     .columns = gemm->n / gemm->warps.columns / MMA_COLUMNS};
    slices.at = NEW_ARRAY(l->unit->scratch, Op *, slices.rows + slices.columns);
    return slices;
}

static Slices fetch_slices(Lowering *l, const Gemm *gemm, const Factor *a, const Factor *b, Op *k) {
    Slices slices = new_slices(l, gemm);
    for (int64_t i = 0; i < slices.rows; i++)
        slices.at[i] = fetch_a(l, a, i * MMA_ROWS * gemm->warps.rows, k);
    for (int64_t j = 0; j < slices.columns; j += 2) {
        int tiles = (int)min_i64(2, slices.columns - j);
        Op *columns = fetch_b(l, b, j * MMA_COLUMNS, k, tiles);
        int lanes = columns->lanes / tiles;
        for (int t = 0; t < tiles; t++)
            slices.at[slices.rows + j + t] = fold_extract(&l->b, columns, t * lanes, lanes);
    }
    return slices;
}

// Back and forth, so that each MMA shares an operand with the one before.
static void multiply_slices(Lowering *l, const Gemm *gemm, Slices slices) {
    for (int64_t j = 0; j < slices.columns; j++) {
        for (int64_t step = 0; step < slices.rows; step++) {
            int64_t i = j % 2 ? slices.rows - 1 - step : step;
            multiply_add(l, gemm->c->buffer, 4 * (i * slices.columns + j), slices.at[i],
                         slices.at[slices.rows + j]);
        }
    }
}

// Moves slices into the registers that carry them from iteration to iteration, or out of those.
static void carry_slices(Lowering *l, Slices slices, bool saves) {
    Buffer *carrier = l->lag.carrier;
    int run = mma_run_length(dtype_bytes(carrier->dtype));
    Place place = {carrier, NULL, build_bool(&l->b, true)};
    for (int64_t i = 0, offset = 0; i < slices.rows + slices.columns; i++) {
        Op *registers[4];
        int count = i < slices.rows ? 4 : 2;
        for (int r = 0; r < count; r++, offset += 4) {
            place.offset = build_i32(&l->b, offset);
            registers[r] =
                saves ? build_write(l, place, fold_extract(&l->b, slices.at[i], r * run, run))
                      : build_read(l, place, carrier->dtype, run);
        }
        slices.at[i] = saves ? slices.at[i] : fold_pack(&l->b, registers, count);
    }
}

void finish_lagging_step(Lowering *l) {
    Gemm gemm = gemm_of(l->lag.gemm);
    Slices slices = new_slices(l, &gemm);
    carry_slices(l, slices, false);
    multiply_slices(l, &gemm, slices);
}

static bool can_lag(const Lowering *l, Op *loop, const Op *op) {
    Gemm gemm = gemm_of(op);
    Slices slices = new_slices(l, &gemm);
    Accesses all = accesses_within(l->unit->scratch, loop);
    int64_t registers = buffer_bytes(gemm.c->buffer) / 4 / l->thread_count +
                        2 * (4 * slices.rows + 2 * slices.columns);
    return !gemm_is_asynchronous(op) && op_is_int(op->args[GEMM_CLEAR], 0) &&
           gemm.dtype != DT_F64 && registers <= MAX_OVERLAPPED_REGISTERS &&
           registers * l->thread_count <= SM_REGISTERS * 3L / 4 &&
           accesses_to(l->unit->scratch, &all, gemm.c->buffer).count == 1 &&
           !is_allocated_within(loop, gemm.c->buffer);
}

void begin_lag(Lowering *l, Op *loop) {
    const Op *last = loop->regions[0]->last;
    // The lagging step's operands are in registers, so their stage can be released before it.
    while (last && (last->kind == OP_RELEASE || op_is_pure(last)))
        last = last->prev;
    l->lag.gemm = NULL;
    if (!last || last->kind != OP_GEMM || loop->args[0]->facts.max < MIN_LAGGING_TRIPS ||
        has_jump_out(loop) || !can_lag(l, loop, last))
        return;
    Gemm gemm = gemm_of(last);
    Slices slices = new_slices(l, &gemm);
    int64_t bytes = dtype_bytes(gemm.dtype),
            count = (4 * slices.rows + 2 * slices.columns) * 4 / bytes;
    l->lag = (Lag){last, build_alloc(&l->b, "lagging", SCOPE_LOCAL, gemm.dtype, 1, &count)};
    Op *zeros[4], *zero = ir_constant(l->b.program, gemm.dtype, (Scalar){0});
    for (int i = 0; i < 4; i++)
        zeros[i] = zero;
    for (int64_t offset = 0; offset < count * bytes; offset += 4)
        build_write(l, (Place){l->lag.carrier, build_i32(&l->b, offset), build_bool(&l->b, true)},
                    fold_pack(&l->b, zeros, mma_run_length((int)bytes)));
}

static void clear_accumulator(Lowering *l, const Buffer *c, Op *clear) {
    Op *zero = ir_constant(l->b.program, c->dtype, (Scalar){0});
    for (int64_t slot = 0; !op_is_int(clear, 0) && slot < digits_product(&c->layout->slot);
         slot++) {
        Place place = slot_place(l, c, build_i32(&l->b, slot));
        build_write(l, place, fold_select(&l->b, clear, zero, build_read(l, place, c->dtype, 1)));
    }
}

static Op *warp_origin(Lowering *l, const Gemm *gemm, Op *warp, int operand) {
    WarpGrid warps = gemm->warps;
    if (operand == GEMM_A)
        return fold_by(&l->b, OP_MUL, fold_digit(&l->b, warp, 1, warps.rows), MMA_ROWS);
    return fold_by(&l->b, OP_MUL, fold_digit(&l->b, warp, warps.rows, warps.columns),
                   gemm->n / warps.columns);
}

static void lower_to_mma(Lowering *l, const Gemm *gemm, Op *clear, bool lags) {
    Op *warp = fold_by(&l->b, OP_FLOORDIV, l->thread, WARP_THREADS);
    Factor a = factor_of(l, gemm->a, warp_origin(l, gemm, warp, GEMM_A));
    Factor b = factor_of(l, gemm->b, warp_origin(l, gemm, warp, GEMM_B));
    clear_accumulator(l, gemm->c->buffer, clear);
    int64_t depth = MMA_DEPTH_BYTES / dtype_bytes(gemm->dtype), count = 0;
    int64_t per_step = digits_product(&gemm->c->buffer->layout->slot) / 4;
    bool from_shared =
        a.locator.buffer->scope == SCOPE_SHARED && b.locator.buffer->scope == SCOPE_SHARED;
    Layout steps = {0};
    digits_push(&steps.slot, (Digit){ceil_div(gemm->k, depth), 0, 1});
    Builder outside = l->b;
    Op *first = open_slots(
        l, &steps, from_shared ? max_i64(MAX_UNROLLED_MMAS / per_step, 1) : gemm->k, &count);
    // Each step's operands are fetched before the step ahead of it is multiplied.
    Slices slices = {0};
    for (int64_t step = 0; step < count; step++) {
        Slices next = fetch_slices(
            l, gemm, &a, &b, fold_add_scaled(&l->b, build_i32(&l->b, step * depth), first, depth));
        if (step > 0)
            multiply_slices(l, gemm, slices);
        else if (lags)
            finish_lagging_step(l);
        slices = next;
    }
    if (lags)
        carry_slices(l, slices, true);
    else
        multiply_slices(l, gemm, slices);
    l->b = outside;
}

Op *uniform_warp(Lowering *l) {
    Builder *b = &l->b;
    Op *warp = fold_by(b, OP_FLOORDIV, l->thread, WARP_THREADS);
    if (!l->warp && warp->kind != OP_CONST) {
        l->warp = ir_new_op(b->program, &(Op){.kind = OP_SHUFFLE,
                                              .type = DT_I32,
                                              .span = b->span,
                                              ARGS(warp, build_i32(b, 0), build_i32(b, -1)),
                                              .attr = {SHUFFLE_INDEX, WARP_THREADS}});
        ir_insert(warp->parent, warp->next, l->warp);
    }
    return l->warp ? fold_by(b, OP_FLOORMOD, l->warp, ceil_div(l->thread_count, WARP_THREADS))
                   : warp;
}

// PTX ISA, "Matrix Descriptor Format". The start is that of the unswizzled tile: the hardware
// swizzles addresses. Groups of 8 rows are a stride apart; panels, the leading offset.
static Op *descriptor(Lowering *l, const Factor *factor, int64_t outer, int64_t k) {
    Builder *b = &l->b;
    Buffer *buffer = factor->operand.tile->buffer, *root = buffer_root(buffer);
    int64_t width = root->swizzle_bytes, panel_bytes = buffer_rows(root) * width;
    Op *subscripts[MAX_RANK], *row = build_i32(b, 0);
    factor_subscripts(b, factor, build_i32(b, outer), build_i32(b, k), subscripts);
    for (int dim = 0; dim < buffer->rank - 1; dim++)
        row = fold_add_scaled(b, fold_cast(b, DT_I32, subscripts[dim]), row,
                              buffer_extent(buffer, dim));
    Op *column = fold_add_scaled(b, build_i32(b, 0), subscripts[buffer->rank - 1],
                                 dtype_bytes(buffer->dtype));

    Op *address = build_address(l, (Place){.buffer = root, .offset = build_i32(b, 0)});
    Op *low = fold_cast(b, DT_I32, fold_digit(b, address, CHUNK_BYTES, 1 << 14));
    low = fold_add_scaled(b, low, row, width / CHUNK_BYTES);
    low =
        fold_add_scaled(b, low, fold_by(b, OP_FLOORDIV, column, width), panel_bytes / CHUNK_BYTES);
    low = fold_add_scaled(b, low, fold_digit(b, column, CHUNK_BYTES, width / CHUNK_BYTES), 1);
    low =
        fold_by(b, OP_ADD, low, (factor->operand.k_is_last ? 1 : panel_bytes / CHUNK_BYTES) << 16);
    int64_t mode = trailing_zeros(2L * BANK_ROW_BYTES / width);
    Op *high = build_i32(b, SWIZZLE_ROWS * width / CHUNK_BYTES | mode << 30);
    return build(
        b, &(Op){.kind = OP_BITCAST, .type = DT_U64, ARGS(fold_pack(b, (Op *[]){low, high}, 2))});
}

static void pin(Lowering *l, const Buffer *fragment) {
    build(&l->b, &(Op){.kind = OP_PIN, .buffer = l->storage[fragment->id].buffer});
}

// ptxas refuses an instruction that does not fit the registers which a thread is launched with,
// whatever setmaxnreg adds later.
static int64_t instruction_width(const Lowering *l, const Gemm *gemm, int64_t strip) {
    int64_t room = thread_registers(l->unit) - REGISTERS_BESIDE_WGMMA;
    int64_t unit = dtype_is_integer(gemm->dtype) && strip % 16 == 0 ? 16 : MMA_COLUMNS;
    if (!gemm->b.k_is_last)
        unit = buffer_root(gemm->b.tile->buffer)->swizzle_bytes / dtype_bytes(gemm->dtype);
    int64_t width = min_i64(MAX_WGMMA_COLUMNS, room * 8 / dtype_bytes(gemm->c->buffer->dtype));
    return strip <= width
               ? strip
               : align_up(ceil_div(strip, ceil_div(strip, max_i64(width / unit, 1) * unit)), unit);
}

// A fence waits for the registers of the wgmmas up to the next fence. Where A has only just been
// read from shared memory, a fence for each part of K lets the first wgmma start before the last
// read has returned. A loop with several gemms has other work to cover that wait.
static int64_t steps_between_fences(const Op *op, const Gemm *gemm, int64_t steps) {
    enum { PARTS = 4 };
    bool is_staggered = gemm->a.tile->buffer->scope == SCOPE_FRAGMENT &&
                        !op->attr[GEMM_UNAWAITED] && op->parent->owner->kind == OP_FOR &&
                        count_asynchronous_gemms(op->parent) == 1;
    return is_staggered ? ceil_div(steps, PARTS) : steps;
}

static void lower_to_wgmma(Lowering *l, const Op *op, const Gemm *gemm, Op *clear) {
    Builder *b = &l->b;
    Buffer *c = gemm->c->buffer;
    bool a_in_registers = gemm->a.tile->buffer->scope == SCOPE_FRAGMENT;
    Op *first_warp = fold_by(b, OP_MUL, fold_by(b, OP_FLOORDIV, uniform_warp(l), 4), 4);
    Op *warp = fold_by(b, OP_FLOORDIV, l->thread, WARP_THREADS);
    Factor left =
        factor_of(l, gemm->a, warp_origin(l, gemm, a_in_registers ? warp : first_warp, GEMM_A));
    Factor right = factor_of(l, gemm->b, warp_origin(l, gemm, first_warp, GEMM_B));
    int64_t depth = MMA_DEPTH_BYTES / dtype_bytes(gemm->dtype),
            band = (int64_t)MMA_ROWS * gemm->warps.rows;
    int64_t strip = gemm->n / gemm->warps.columns, bands = gemm->m / band, steps = gemm->k / depth;
    int64_t width = instruction_width(l, gemm, strip);

    // Registers that wgmma reads must have their values before the fence.
    Op **rows = NEW_ARRAY(l->unit->scratch, Op *, bands * steps);
    for (int64_t i = 0; i < bands * steps; i++)
        rows[i] = a_in_registers
                      ? fetch_a(l, &left, i % bands * band, build_i32(b, i / bands * depth))
                      : descriptor(l, &left, i % bands * band, i / bands * depth);
    for (int64_t i = 0; a_in_registers && i < bands * steps; i++)
        rows[i] = build(b, &(Op){.kind = OP_SETTLE,
                                 .type = rows[i]->type,
                                 .lanes = rows[i]->lanes,
                                 ARGS(rows[i])});
    if (!op_is_int(clear, 1))
        pin(l, c);
    int64_t fenced = bands * steps_between_fences(op, gemm, steps);
    for (int64_t i = 0; i < bands * steps; i++) {
        if (i % fenced == 0)
            build(b, &(Op){.kind = OP_FENCE, .attr = {FENCE_WGMMA}});
        Op *adds = i < bands ? fold_not(b, clear) : build_bool(b, true);
        for (int64_t first = 0; first < strip; first += width) {
            Place sums = slot_place(l, c, build_i32(b, (i % bands * strip + first) / 2));
            Op *columns = descriptor(l, &right, first, i / bands * depth);
            build(b, &(Op){.kind = OP_WGMMA,
                           .buffer = sums.buffer,
                           ARGS(sums.offset, rows[i], columns, adds),
                           .attr = {min_i64(width, strip - first), gemm->dtype,
                                    !a_in_registers && !gemm->a.k_is_last, !gemm->b.k_is_last}});
        }
    }
    build(b, &(Op){.kind = OP_WGMMA_COMMIT});
}

void lower_gemm(Lowering *l, const Op *op) {
    Gemm gemm = gemm_of(op);
    Op *clear = lowered(l, op->args[GEMM_CLEAR], 0);
    if (op->attr[GEMM_UNIT] == UNIT_WGMMA)
        lower_to_wgmma(l, op, &gemm, clear);
    else
        lower_to_mma(l, &gemm, clear, op == l->lag.gemm);
}

// The tiles end with the accumulators that are now complete.
void lower_gemm_wait(Lowering *l, const Op *op) {
    build(&l->b, &(Op){.kind = OP_WGMMA_WAIT, .attr = {op->attr[WAIT_PENDING]}});
    for (int i = 0; i < op->arg_count; i++)
        if (op->args[i]->buffer->scope == SCOPE_FRAGMENT)
            pin(l, op->args[i]->buffer);
}
