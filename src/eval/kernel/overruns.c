// A parallel loop may be longer than the fragment that it stores to, as when a tile has been
// narrowed and its loop has not. In TileLang the extra iterations come to nothing, and libraries
// rely on that. Here they would land on other elements, since a fragment's index picks a thread and
// a register. So the loop is cut short, or refused if those iterations do anything else.
#include "base/integer.h"
#include "eval/kernel/kernel.h"
#include "ir/affine.h"

static bool stores_to_fragment(const Op *op) {
    return op->kind == OP_STORE && op->buffer->scope == SCOPE_FRAGMENT;
}

static bool runs_in_every_iteration(const Op *op, const Op *loop) {
    for (op = op->parent->owner; op != loop; op = op->parent->owner)
        if (op->kind != OP_FOR || op->args[0]->facts.min < 1)
            return false;
    return true;
}

// Only a sum of the variables of this loop, and of those within it, is sure to reach both ends of
// its range.
static bool must_leave(const Op *index, int64_t extent, const Op *loop) {
    Affine form = affine_of(index);
    Wide min = form.constant, max = form.constant;
    for (int i = 0; i < form.count; i++) {
        const Op *atom = form.terms[i].atom;
        if (atom->kind != OP_VAR || !ir_is_within(atom->parent->owner, loop))
            return false;
        const Op *count = atom->parent->owner->args[atom->attr[VAR_INDEX]];
        if (count->kind != OP_CONST)
            return false;
        int64_t last = count->constant.i - 1;
        *(form.terms[i].scale < 0 ? &min : &max) += (Wide)form.terms[i].scale * last;
    }
    return min < 0 || max >= extent;
}

static const Op *find_overrun(Op *loop) {
    for (int dim = 0; dim < loop->arg_count; dim++)
        if (loop->args[dim]->kind != OP_CONST || loop->args[dim]->constant.i < 1)
            return NULL;
    FOR_EACH_NESTED (op, loop)
        if (op->kind == OP_BREAK || op->kind == OP_CONTINUE)
            return NULL;
    FOR_EACH_NESTED (op, loop)
        for (int dim = 0; stores_to_fragment(op) && dim < op->buffer->rank; dim++)
            if (must_leave(op->args[dim], buffer_extent(op->buffer, dim), loop) &&
                runs_in_every_iteration(op, loop))
                return op;
    return NULL;
}

// How many values of one of the loop's variables have any effect, if stores outside have none.
static int64_t useful_extent(Op *loop, int variable) {
    int64_t useful = 1;
    FOR_EACH_NESTED (op, loop) {
        if (op->regions[0] || op->kind == OP_YIELD || op->kind == OP_LOAD || op_is_pure(op))
            continue;
        int64_t extent = loop->args[variable]->constant.i;
        for (int dim = 0; stores_to_fragment(op) && dim < op->buffer->rank; dim++)
            if (op->args[dim] == loop->regions[0]->vars[variable])
                extent = min_i64(extent, buffer_extent(op->buffer, dim));
        useful = max_i64(useful, extent);
    }
    return useful;
}

void fit_loop_to_fragments(Eval *ev, Op *loop) {
    const Op *overrun = ev->failed ? NULL : find_overrun(loop);
    if (!overrun)
        return;
    const char *written = describe_shape(ev, loop->args, loop->arg_count);
    for (int dim = 0; dim < loop->arg_count; dim++)
        loop->args[dim] = ir_int(ev->b.program, loop->args[dim]->type, useful_extent(loop, dim));
    const Op *remaining = find_overrun(loop), *store = remaining ?: overrun;
    Span span = ev->b.span;
    ev->b.span = store->span;
    Shape shape = shape_of(store->buffer);
    if (remaining)
        fail(ev, "this loop over %s stores outside the fragment '%s', whose shape is %s", written,
             store->buffer->name, describe_shape(ev, shape.at, shape.rank));
    else
        warn(ev, "this loop over %s is larger than the fragment '%s', so it stops at %s", written,
             store->buffer->name, describe_shape(ev, loop->args, loop->arg_count));
    ev->b.span = span;
}
