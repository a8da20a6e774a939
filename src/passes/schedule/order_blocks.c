// Renumbers blocks so that those which run together share their loads in the L2 cache. They go down
// a strip of the grid's rows first, whose height the plan gives:
//
//     0 1 2 3          0 2 4 6
//     4 5 6 7    to    1 3 5 7
//
// Blocks with consecutive numbers are then neighbours along y. Where the plan pairs blocks along x,
// whole pairs go down the strip.
#include "analysis/ordering.h"
#include "base/integer.h"
#include "ir/cluster.h"
#include "ir/rewrite.h"
#include "passes/list.h"

bool order_blocks(Unit *unit) {
    int64_t height = unit->kernel->attr[KERNEL_PANEL];
    unit->kernel->attr[KERNEL_PANEL] = 0;
    Op *width = unit->kernel->args[0], *rows = unit->kernel->args[1];
    if (height <= 1 || width->facts.max <= 1 || rows->facts.max <= 1 ||
        may_await_other_blocks(unit->kernel))
        return true;
    Rewriter r;
    const Block *body = rewrite_begin(&r, unit, NULL, NULL);
    Builder *b = &r.b;
    int64_t abreast = unit->kernel->attr[KERNEL_PAIRS] == PAIRS_ALONG_X ? PAIR_BLOCKS : 1;
    Op *x = b->block->vars[0], *y = b->block->vars[1];
    Op *top = fold_by(b, OP_MUL, fold_by(b, OP_FLOORDIV, y, height), height);
    Op *within = fold_binary(b, OP_ADD, x,
                             fold_binary(b, OP_MUL, fold_by(b, OP_FLOORMOD, y, height), width));
    Op *tall = fold_by(b, OP_MIN, fold_binary(b, OP_SUB, rows, top), height);
    if (rows->facts.zero_bits >= trailing_zeros(height) && is_power_of_two(height))
        tall = build_i32(b, height);
    tall = fold_by(b, OP_MAX, tall, 1);
    within = fold_by(b, OP_FLOORDIV, fold_by(b, OP_MAX, within, 0), abreast);
    Op *column = fold_add_scaled(b, fold_by(b, OP_FLOORMOD, x, abreast),
                                 fold_binary(b, OP_FLOORDIV, within, tall), abreast);
    rewrite_bind(&r, x, fold_assume_below(b, column, width));
    rewrite_bind(
        &r, y,
        fold_assume_below(b, fold_binary(b, OP_ADD, top, fold_binary(b, OP_FLOORMOD, within, tall)),
                          rows));
    rewrite_block(&r, body);
    return true;
}
