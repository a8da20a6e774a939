// A fragment that is reduced has to exist as a whole, and one that is too large for the registers
// goes to local memory. Where no statement mixes its rows, or its columns, several blocks can each
// take a few of them instead.
//
//     kernel 8 {                              kernel 8 * 16 {
//         alloc @f: fragment f32[256, 256]        alloc @f: fragment f32[16, 256]
//         reduce @f, @sums {axis=1}               reduce @f, @sums {axis=1}
//     }                                       }
#include "base/integer.h"
#include "ir/cluster.h"
#include "passes/list.h"
#include "passes/tile/bands.h"
#include "target/resources.h"
#include "target/thresholds.h"

// A band of columns stays this wide, so that its loads are of whole cache lines.
enum { NARROWEST_BAND = 64 };

// The registers that each thread would need if each element took at least one.
static int64_t registers_for(const Op *kernel, const Buffer *fragment) {
    int64_t words = max_i64(buffer_elements(fragment), buffer_bytes(fragment) / REGISTER_BYTES);
    return ceil_div(words, kernel->attr[KERNEL_THREADS]);
}

// NULL in a kernel with gemms, which gets more threads instead.
static const Buffer *largest_reduced_fragment(Op *kernel) {
    const Buffer *largest = NULL;
    FOR_EACH_NESTED (op, kernel) {
        if (op->kind == OP_GEMM || (op->kind == OP_ALLOC && op->buffer->layout))
            return NULL;
        const Buffer *from = op->kind == OP_REDUCE ? op->args[0]->buffer : NULL;
        if (from && from->scope == SCOPE_FRAGMENT &&
            (!largest || registers_for(kernel, from) > registers_for(kernel, largest)))
            largest = from;
    }
    return largest;
}

// Halves the tile until a thread's part is no more than it can usefully load at once.
static Bands choose_bands(const Op *kernel, const Separation *s, int64_t registers) {
    Bands bands = {{1, 1}, .threads = (int)kernel->attr[KERNEL_THREADS]};
    int64_t blocks = max_i64(kernel->args[0]->facts.max, -kernel->args[0]->facts.min);
    for (int cut = 0; cut < CUT_COUNT; cut++) {
        int64_t least = cut == ALONG_COLUMNS ? NARROWEST_BAND : 1;
        for (int64_t extent = s->extents[cut];
             s->can_cut[cut] && registers > MAX_LOADING_REGISTERS && extent % 2 == 0 &&
             extent / 2 >= least && 2 * blocks <= INT32_MAX;
             extent /= 2) {
            bands.counts[cut] *= 2;
            registers /= 2;
            blocks *= 2;
        }
    }
    return bands;
}

// Each band repeats the work on a tile that is not cut.
static bool leaves_large_tile(Op *kernel, const Separation *s, const Bands *bands, int64_t large) {
    FOR_EACH_NESTED (op, kernel)
        if (op->kind == OP_ALLOC && shrinkage(s, bands->counts, op->buffer) == 1 &&
            buffer_elements(op->buffer) > large)
            return true;
    return false;
}

bool cut_blocks(Unit *unit) {
    const Op *kernel = unit->kernel;
    const Buffer *fragment = largest_reduced_fragment(unit->kernel);
    if (!fragment || registers_for(kernel, fragment) <= thread_registers(unit) - LOOP_REGISTERS ||
        cluster_size(kernel) > 1 || kernel->args[0] != grid_extent(kernel, 0))
        return true;
    Separation s = separation_of(unit, fragment);
    Bands bands = choose_bands(kernel, &s, registers_for(kernel, fragment));
    int64_t pieces = bands.counts[ALONG_ROWS] * bands.counts[ALONG_COLUMNS];
    if (pieces == 1 ||
        leaves_large_tile(unit->kernel, &s, &bands, buffer_elements(fragment) / pieces))
        return true;
    diag_remark(unit->diags, fragment->span,
                "this fragment would not fit in registers, so each block is cut into %lld",
                (long long)pieces);
    cut_into_bands(unit, &s, &bands);
    return true;
}
