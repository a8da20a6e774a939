// A grid of 144 large tiles takes 132 SMs two waves, and in the second most of them stand idle.
// This pass takes the grid's last rows into a launch of their own, where each tile is cut into
// smaller ones, so that all SMs share them.
//
//     kernel 8, 18 { 128 by 256 }         kernel 8, 16 { 128 by 256 }
//                                         kernel 8 * 4, 2 * 2 { 64 by 64 }
//
// A grid that cannot fill even one wave is cut up as a whole. Tiles are cut along M and N, never
// along K, so no sums are exchanged, and each is taken in the same order as before.
#include "analysis/control.h"
#include "base/integer.h"
#include "ir/cluster.h"
#include "model/tiles.h"
#include "passes/list.h"
#include "passes/tile/bands.h"

#include <math.h>

enum { SMALLEST_SIDE = 64 };

// The estimates are rough, so a tail has to promise both of these.
enum { LEAST_GAIN_PERCENT = 10, LEAST_GAIN_CLOCKS = 10000 };

typedef struct Tail {
    int axis;     // Of the grid.
    int64_t rows; // Along that axis, at its end.
    int64_t bands[CUT_COUNT];
    double clocks; // Of all launches.
} Tail;

static double repeats(const Op *op) {
    double count = 1;
    while ((op = ir_enclosing(op, OP_FOR)))
        count *= (double)op->args[0]->facts.max;
    return count;
}

static const Buffer *tile_loaded_by(const Op *op) {
    if (op->kind == OP_COPY && op->args[0]->buffer->scope == SCOPE_GLOBAL)
        return op->args[1]->buffer;
    return op->kind == OP_STORE && op->buffer->scope == SCOPE_SHARED ? op->buffer : NULL;
}

// A block takes as long as its gemms or its loads, whichever are slower. Its results are taken to
// have 16 bits.
static double block_clocks(const Unit *unit, const Separation *s, const int64_t *bands) {
    enum { RESULT_BYTES = 2 };
    double multiplying = 0, loading = 0;
    FOR_EACH_NESTED (op, unit->kernel) {
        const Buffer *tile = tile_loaded_by(op);
        if (op->kind == OP_GEMM) {
            Gemm gemm = gemm_of(op);
            multiplying += repeats(op) * gemm_clocks(card_for(unit->target), &gemm) /
                           (double)shrinkage(s, bands, gemm.c->buffer);
        } else if (tile) {
            loading += repeats(op) * contended_load_clocks((double)buffer_bytes(tile)) /
                       (double)shrinkage(s, bands, tile);
        }
    }
    double results = (double)(s->extents[ALONG_ROWS] * s->extents[ALONG_COLUMNS]) /
                     (double)(bands[ALONG_ROWS] * bands[ALONG_COLUMNS]);
    return fmax(multiplying, loading) + block_overhead_clocks(results * RESULT_BYTES);
}

static bool can_have_bands(const Separation *s, int cut, int64_t bands) {
    return bands == 1 || (s->can_cut[cut] && s->extents[cut] % (bands * SMALLEST_SIDE) == 0);
}

// The tail that saves the most time. It has no rows if the kernel is best left as it is.
static Tail choose_tail(const Unit *unit, const Separation *s) {
    int64_t sms = unit->target->sm_count, blocks = (int64_t)most_blocks(unit->kernel);
    double whole = block_clocks(unit, s, (int64_t[]){1, 1});
    double as_it_is = (double)ceil_div(blocks, sms) * whole;
    Tail best = {.clocks = as_it_is - fmax(as_it_is * LEAST_GAIN_PERCENT / 100, LEAST_GAIN_CLOCKS)};
    for (int axis = 0; axis < unit->kernel->arg_count; axis++) {
        int64_t row_blocks = blocks / unit->kernel->args[axis]->constant.i;
        Tail tail = {.axis = axis, .rows = ceil_div(blocks % sms, row_blocks)};
        int64_t tiles = tail.rows * row_blocks, *bands = tail.bands;
        double before = (double)ceil_div(blocks - tiles, sms) * whole +
                        (tiles < blocks ? launch_clocks(card_for(unit->target)) : 0);
        for (bands[0] = 1; can_have_bands(s, 0, bands[0]); bands[0] *= 2) {
            for (bands[1] = 1; can_have_bands(s, 1, bands[1]); bands[1] *= 2) {
                tail.clocks = before + block_clocks(unit, s, bands);
                if (tiles * bands[0] * bands[1] <= sms && tail.clocks < best.clocks)
                    best = tail;
            }
        }
    }
    return best;
}

// NULL if the kernel has no gemm, or has reductions, which the estimates know nothing of.
static const Buffer *last_accumulator(Op *kernel) {
    const Buffer *accumulator = NULL;
    FOR_EACH_NESTED (op, kernel) {
        if (op->kind == OP_REDUCE)
            return NULL;
        accumulator = op->kind == OP_GEMM ? op->args[GEMM_C]->buffer : accumulator;
    }
    return accumulator;
}

static bool has_even_static_work(Op *kernel) {
    FOR_EACH_NESTED (op, kernel)
        for (int i = 0; (op->kind == OP_KERNEL || op->kind == OP_FOR) && i < op->arg_count; i++)
            if (op->args[i]->kind != OP_CONST || op->args[i]->constant.i < 1)
                return false;
    return cluster_size(kernel) == 1 && most_blocks(kernel) <= INT32_MAX;
}

bool split_tail(Unit *unit) {
    const Buffer *accumulator = last_accumulator(unit->kernel);
    if (!unit->target->has_wgmma || !accumulator || !has_even_static_work(unit->kernel))
        return true;
    Separation s = separation_of(unit, accumulator);
    Tail tail =
        s.can_cut[ALONG_ROWS] || s.can_cut[ALONG_COLUMNS] ? choose_tail(unit, &s) : (Tail){0};
    if (!tail.rows)
        return true;
    diag_remark(unit->diags, unit->kernel->span,
                "the last wave of this grid would leave most SMs idle, so its tiles are cut into "
                "%lld by %lld",
                (long long)(s.extents[ALONG_ROWS] / tail.bands[ALONG_ROWS]),
                (long long)(s.extents[ALONG_COLUMNS] / tail.bands[ALONG_COLUMNS]));
    const Op *kernel = unit->kernel;
    int64_t warpgroups = ceil_div(s.extents[ALONG_ROWS] / tail.bands[ALONG_ROWS], SMALLEST_SIDE);
    Bands bands = {{tail.bands[ALONG_ROWS], tail.bands[ALONG_COLUMNS]},
                   (int)min_i64(kernel->attr[KERNEL_THREADS], warpgroups * WARPGROUP_THREADS),
                   tail.axis,
                   kernel->args[tail.axis]->constant.i - tail.rows};
    cut_into_bands(unit, &s, &bands);
    return true;
}
