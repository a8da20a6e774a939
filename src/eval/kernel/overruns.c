// TileLang never compares a parallel loop with the fragment that it stores to. Elements past the
// fragment's end get registers like any other, and real kernels rely on that, by mistake:
//
//     sinks = T.alloc_fragment([heads], dtype)
//     for i in T.Parallel(block_M):
//         sinks[i] = Sinks[head]
//
// So such a fragment grows. One that a gemm or a reduction needs whole cannot, and then the loop is
// cut short, provided that nothing else depends on its other iterations.
#include "base/integer.h"
#include "eval/kernel/kernel.h"
#include "ir/affine.h"

typedef struct Overrun {
    Op *access, *loop;
    int dim;
    Wide min, max; // Of that subscript.
} Overrun;

typedef VEC(Overrun) Overruns;

static bool is_on_fragment(const Op *op, OpKind kind) {
    return op->kind == kind && op->buffer->scope == SCOPE_FRAGMENT;
}

static bool has_fixed_iterations(Op *loop) {
    for (int dim = 0; dim < loop->arg_count; dim++)
        if (loop->args[dim]->kind != OP_CONST || loop->args[dim]->constant.i < 1)
            return false;
    FOR_EACH_NESTED (op, loop)
        if (op->kind == OP_BREAK || op->kind == OP_CONTINUE)
            return false;
    return true;
}

static bool runs_in_every_iteration(const Op *op, const Op *loop) {
    for (op = op->parent->owner; op != loop; op = op->parent->owner)
        if (op->kind != OP_FOR || op->args[0]->facts.min < 1)
            return false;
    return true;
}

// Only a sum of the variables of this loop, and of those within it, is sure to reach both ends of
// its range.
static bool must_leave(Overrun *overrun) {
    Affine form = affine_of(overrun->access->args[overrun->dim]);
    overrun->min = overrun->max = form.constant;
    for (int i = 0; i < form.count; i++) {
        Term term = form.terms[i];
        if (term.atom->kind != OP_VAR || !ir_is_within(term.atom->parent->owner, overrun->loop))
            return false;
        const Op *count = term.atom->parent->owner->args[term.atom->attr[VAR_INDEX]];
        if (count->kind != OP_CONST)
            return false;
        *(term.scale < 0 ? &overrun->min : &overrun->max) +=
            (Wide)term.scale * (count->constant.i - 1);
    }
    return overrun->min < 0 || overrun->max >= buffer_extent(overrun->access->buffer, overrun->dim);
}

// Among the loads or the stores.
static Overruns find_overruns(Arena *scratch, Op *kernel, OpKind kind) {
    Overruns found = {0};
    FOR_EACH_NESTED (op, kernel) {
        Op *loop = is_on_fragment(op, kind) ? ir_enclosing(op, OP_PARALLEL) : NULL;
        for (int dim = 0; loop && dim < op->buffer->rank; dim++) {
            Overrun overrun = {.access = op, .loop = loop, .dim = dim};
            if (must_leave(&overrun) && runs_in_every_iteration(op, loop) &&
                has_fixed_iterations(loop))
                VEC_PUSH(scratch, &found, overrun);
        }
    }
    return found;
}

static bool must_keep_its_shape(Op *kernel, Buffer *fragment) {
    FOR_EACH_NESTED (op, kernel) {
        if (op->buffer && op->buffer->base == buffer_root(fragment))
            return true;
        for (int i = 0; op->kind != OP_COPY && op->kind != OP_FILL && i < op->arg_count; i++)
            if (op->args[i]->kind == OP_TILE && op->args[i]->buffer == fragment)
                return true;
    }
    return false;
}

static const char *describe(Eval *ev, const Overrun *overrun) {
    const Buffer *fragment = overrun->access->buffer;
    ev->b.span = overrun->access->span;
    return arena_printf(ev->arena, "this loop %s outside the fragment '%s', whose shape is %s",
                        overrun->access->kind == OP_LOAD ? "reads" : "stores", fragment->name,
                        describe_shape(ev, fragment->shape, fragment->rank));
}

static void grow_fragment(Eval *ev, Op *kernel, const Overrun *overrun) {
    Buffer *fragment = overrun->access->buffer;
    int64_t extent = buffer_extent(fragment, overrun->dim);
    if (overrun->max < extent || must_keep_its_shape(kernel, fragment) ||
        overrun->max >= MAX_TILE_ELEMENTS / (buffer_elements(fragment) / extent))
        return;
    warn(ev, "%s; the fragment is made larger", describe(ev, overrun));
    fragment->shape[overrun->dim] = ir_int(ev->b.program, DT_I32, (int64_t)overrun->max + 1);
}

// How many values of one of the loop's variables have any effect, if stores outside have none.
static int64_t useful_extent(Op *loop, int variable) {
    int64_t useful = 1;
    FOR_EACH_NESTED (op, loop) {
        if (op->regions[0] || op->kind == OP_YIELD || op->kind == OP_LOAD || op_is_pure(op))
            continue;
        int64_t extent = loop->args[variable]->constant.i;
        for (int dim = 0; is_on_fragment(op, OP_STORE) && dim < op->buffer->rank; dim++)
            if (op->args[dim] == loop->regions[0]->vars[variable])
                extent = min_i64(extent, buffer_extent(op->buffer, dim));
        useful = max_i64(useful, extent);
    }
    return useful;
}

static void cut_loop(Eval *ev, Overrun *overrun) {
    Op *loop = overrun->loop;
    for (int dim = 0; dim < loop->arg_count; dim++)
        loop->args[dim] = ir_int(ev->b.program, loop->args[dim]->type, useful_extent(loop, dim));
    if (must_leave(overrun))
        fail(ev, "%s", describe(ev, overrun));
    else
        warn(ev, "%s; the loop stops at %s", describe(ev, overrun),
             describe_shape(ev, loop->args, loop->arg_count));
}

void settle_overruns(Eval *ev, Arena *scratch, Op *kernel) {
    Span span = ev->b.span;
    Overruns stores = find_overruns(scratch, kernel, OP_STORE);
    if (!stores.count)
        return;
    VEC_EACH (store, &stores)
        grow_fragment(ev, kernel, store);
    stores = find_overruns(scratch, kernel, OP_STORE);
    VEC_EACH (store, &stores)
        cut_loop(ev, store);
    Overruns loads = find_overruns(scratch, kernel, OP_LOAD);
    VEC_EACH (load, &loads)
        VEC_EACH (store, &stores)
            if (load->access->buffer == store->access->buffer)
                fail(ev, "%s", describe(ev, load));
    ev->b.span = span;
}
