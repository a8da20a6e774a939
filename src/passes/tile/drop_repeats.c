// Authors often spread a vector over a whole shared tile, to give it the shape of the fragment that
// it meets. Every copy of an element then costs a store and a load, and cp.async makes the copies
// one at a time. So a dimension along which nothing varies is cut down to one element:
//
//     parallel 64, 32 { @g[i, j] = @G[i] }        parallel 64, 1 { @g[i, 0] = @G[i] }
//     parallel 64, 32 { ... @g[i, j] }            parallel 64, 32 { ... @g[i, 0] }
#include "analysis/access.h"
#include "analysis/by_hand.h"
#include "analysis/region.h"
#include "ir/loops.h"
#include "passes/list.h"

// Whether the store's loop does nothing but fetch the whole tile from tensors, with the same values
// for each subscript of that dimension.
static bool only_repeats(const Op *store, int dim) {
    Op *loop = store->parent->owner;
    if (store->kind != OP_STORE || loop->kind != OP_PARALLEL || loop->layout ||
        !covers_buffer(loop, store) || !only_fetches(loop))
        return false;
    FOR_EACH_NESTED (op, loop) {
        if (op == loop || op == store)
            continue;
        if (op->kind == OP_STORE || (op->buffer && buffer_root(op->buffer) == store->buffer))
            return false;
        for (int i = 0; i < op->arg_count; i++)
            if (op->args[i] == store->args[dim])
                return false;
    }
    return true;
}

// A subscript that may be out of range is kept, for the simulator to check.
static bool reads_in_range(const Op *load, int dim) {
    return load->kind == OP_LOAD && load->args[dim]->facts.min >= 0 &&
           load->args[dim]->facts.max < buffer_extent(load->buffer, dim);
}

static bool repeats_along(const Buffer *tile, const Accesses *uses, int dim) {
    VEC_EACH (use, uses)
        if (use->op->buffer != tile || !(use->writes ? only_repeats : reads_in_range)(use->op, dim))
            return false;
    return any_write(uses, tile);
}

static void cut_down(Program *program, Buffer *tile, const Accesses *uses, int dim) {
    tile->shape[dim] = ir_int(program, DT_I32, 1);
    VEC_EACH (use, uses) {
        use->op->args[dim] = ir_int(program, DT_I32, 0);
        if (use->writes)
            use->op->parent->owner->args[dim] = tile->shape[dim];
    }
}

static bool has_views(const Program *program, const Buffer *tile) {
    VEC_EACH (buffer, &program->buffers)
        if ((*buffer)->base == tile)
            return true;
    return false;
}

bool drop_repeats(Unit *unit) {
    if (is_scheduled_by_hand(unit->kernel))
        return true;
    Accesses all = accesses_within(unit->scratch, unit->kernel);
    FOR_EACH_NESTED (op, unit->kernel) {
        Buffer *tile = op->buffer;
        if (op->kind != OP_ALLOC || tile->scope != SCOPE_SHARED || tile->swizzle_bytes)
            continue;
        Accesses uses = accesses_to(unit->scratch, &all, tile);
        for (int dim = 0; dim < tile->rank; dim++)
            if (buffer_extent(tile, dim) > 1 && repeats_along(tile, &uses, dim) &&
                !has_views(unit->program, tile))
                cut_down(unit->program, tile, &uses, dim);
    }
    return true;
}
