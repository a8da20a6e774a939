// A gather whose rows run through several dimensions of a tensor in turn is a box of that tensor,
// which the TMA can load. A convolution's tile of 128 pixels, in images that are 64 wide, is two
// rows of an image. The tile gets those dimensions too, and its gemms read it through a view.
//
//     parallel 128, 64 (%i, %j) {                        copy @X[%y +: 2, %x +: 64, %c +: 64], @x
//         @x[%i, %j] = @X[%y + %i // 64,                 gemm (@x as 128 by 64), @w, @sums
//                         %x + %i % 64, %c + %j]
//     }
//     gemm @x, @w, @sums
#include "analysis/access.h"
#include "analysis/by_hand.h"
#include "ir/loops.h"
#include "ir/rewrite.h"
#include "layout/swizzle.h"
#include "passes/list.h"
#include "target/gemm.h"
#include "target/tma.h"

typedef struct Gather {
    Op *loop, *load;
    int64_t extents[MAX_RANK]; // Of the box, by the tensor's dimensions.
    Buffer *box, *view;        // The new tile, and the view of it that has the old one's shape.
} Gather;

// The one term of a subscript that changes within the loop, or NULL. False if there are others.
static bool find_moving_term(const Op *loop, const Op *subscript, const Op **moving) {
    Affine form = affine_of(subscript);
    *moving = NULL;
    for (int i = 0; i < form.count; i++) {
        if (!ir_is_within(form.terms[i].atom, loop))
            continue;
        if (*moving || form.terms[i].scale != 1)
            return false;
        *moving = form.terms[i].atom;
    }
    return true;
}

// The extent of `value` as the digit `row // place % extent`, or 0 if it is no such digit.
static int64_t extent_as_digit(const Op *value, const Op *row, int64_t rows, int64_t place) {
    int64_t extent = rows / place;
    if (value->kind == OP_FLOORMOD && value->args[1]->kind == OP_CONST) {
        extent = value->args[1]->constant.i;
        value = value->args[0];
    }
    bool is_quotient = place == 1 ? value == row
                                  : value->kind == OP_FLOORDIV && value->args[0] == row &&
                                        op_is_int(value->args[1], place);
    return is_quotient && extent > 1 && rows / place % extent == 0 ? extent : 0;
}

static bool find_extents(Gather *g) {
    Op *const *vars = g->loop->regions[0]->vars;
    int last = g->load->buffer->rank - 1, digits = 0;
    int64_t rows = g->loop->args[0]->constant.i, place = 1;
    const Op *moving;
    if (!find_moving_term(g->loop, g->load->args[last], &moving) || moving != vars[1])
        return false;
    g->extents[last] = g->loop->args[1]->constant.i;
    for (int dim = last - 1; dim >= 0; place *= g->extents[dim--]) {
        if (!find_moving_term(g->loop, g->load->args[dim], &moving))
            return false;
        g->extents[dim] = moving ? extent_as_digit(moving, vars[0], rows, place) : 1;
        if (!g->extents[dim])
            return false;
        digits += moving != NULL;
    }
    return place == rows && digits > 1;
}

// The load of a loop that does nothing but move elements of a tensor to all of a shared matrix.
static Op *load_of_gather(const Op *loop) {
    Op *store = loop->regions[0]->last;
    if (ir_enclosing(loop, OP_PARALLEL) || !store || store->kind != OP_STORE ||
        store->buffer->scope != SCOPE_SHARED || store->buffer->rank != 2 || store->buffer->base ||
        !covers_buffer(loop, store))
        return NULL;
    Op *load = op_last_arg(store);
    FOR_EACH_OP (op, loop->regions[0])
        if (op != store && op != load && !op_is_pure(op))
            return NULL;
    bool is_own = load->kind == OP_LOAD && load->parent == store->parent;
    return is_own && load->buffer->scope == SCOPE_GLOBAL && load->buffer->rank > 2 ? load : NULL;
}

// A producer can gather, but makes a copy only with the TMA.
static bool suits_tma(const Unit *unit, const Gather *g, const Buffer *tile) {
    Buffer *tensor = g->load->buffer;
    Op *args[2 * MAX_RANK], *column = g->load->args[tensor->rank - 1];
    Affine start = affine_of(column), own = affine_of(g->loop->regions[0]->vars[1]);
    affine_add(&start, &own, -1, column->type);
    Op first_column = {.kind = OP_PARAM, .facts = column->facts};
    first_column.facts.zero_bits = affine_zero_bits(&start);
    for (int dim = 0; dim < tensor->rank; dim++) {
        args[dim] = dim == tensor->rank - 1 ? &first_column : g->load->args[dim];
        args[tensor->rank + dim] = ir_int(unit->program, DT_I32, g->extents[dim]);
    }
    Op from = {.kind = OP_TILE, .buffer = tensor, .args = args, .arg_count = 2 * tensor->rank};
    Buffer swizzled = *tile;
    swizzled.swizzle_bytes = buffer_widest_swizzle(&swizzled);
    int64_t box[MAX_RANK];
    return start.constant * dtype_bytes(tile->dtype) % CHUNK_BYTES == 0 &&
           !tma_load_box(unit, &from, &swizzled, box);
}

static bool only_gemms_read(const Unit *unit, const Accesses *all, const Op *store) {
    Accesses uses = accesses_to(unit->scratch, all, store->buffer);
    VEC_EACH (use, &uses)
        if (use->op != store &&
            (use->op->kind != OP_GEMM || use->writes || use->place->buffer != store->buffer))
            return false;
    return uses.count > 1;
}

static void build_buffers(Builder *b, Gather *g, const Buffer *tile) {
    int64_t shape[MAX_RANK];
    int rank = 0;
    for (int dim = 0; dim < g->load->buffer->rank; dim++)
        if (g->extents[dim] > 1)
            shape[rank++] = g->extents[dim];
    g->box = build_alloc(b, tile->name, SCOPE_SHARED, tile->dtype, rank, shape);
    g->view = ir_new_buffer(b->program, tile->name, SCOPE_SHARED, tile->dtype, tile->span);
    g->view->base = g->box;
    g->view->rank = tile->rank;
    for (int dim = 0; dim < tile->rank; dim++)
        g->view->shape[dim] = tile->shape[dim];
}

// The box starts where the loop's first iteration loads.
static void build_copy(Rewriter *r, const Gather *g) {
    const Block *body = g->loop->regions[0];
    for (int axis = 0; axis < body->var_count; axis++)
        rewrite_bind(r, body->vars[axis], build_i32(&r->b, 0));
    for (Op *op = body->first; op != g->load; op = op->next)
        rewrite_op(r, op);
    Op *starts[MAX_RANK], *extents[MAX_RANK];
    for (int dim = 0; dim < g->load->buffer->rank; dim++) {
        starts[dim] = rewrite_value(r, g->load->args[dim]);
        extents[dim] = build_i32(&r->b, g->extents[dim]);
    }
    Op *from = build_tile(&r->b, g->load->buffer, starts, extents);
    build(&r->b, &(Op){.kind = OP_COPY, ARGS(from, build_whole_tile(&r->b, g->box))});
}

static bool visit(Rewriter *r, Op *op) {
    Gather *const *of_tile = r->state;
    const Op *last = op->kind == OP_PARALLEL ? op->regions[0]->last : op;
    Gather *g = last && last->buffer ? of_tile[last->buffer->id] : NULL;
    if (!g)
        return false;
    if (op->kind == OP_ALLOC) {
        build_buffers(&r->b, g, op->buffer);
    } else if (op == g->loop) {
        build_copy(r, g);
    } else {
        Op shape = *op;
        shape.buffer = g->view;
        rewrite_shell(r, &shape);
    }
    return true;
}

bool box_gathers(Unit *unit) {
    if (!unit->target->has_tma || is_scheduled_by_hand(unit->kernel))
        return true;
    Accesses all = accesses_within(unit->scratch, unit->kernel);
    Gather **of_tile = NEW_ARRAY(unit->scratch, Gather *, unit->program->buffers.count);
    bool has_any = false;
    FOR_EACH_NESTED (op, unit->kernel) {
        Gather g = {op, .load = op->kind == OP_PARALLEL ? load_of_gather(op) : NULL};
        const Op *store = g.load ? op->regions[0]->last : NULL;
        if (!store || !find_extents(&g) || !suits_tma(unit, &g, store->buffer) ||
            !only_gemms_read(unit, &all, store))
            continue;
        of_tile[store->buffer->id] = arena_copy(unit->scratch, &g, sizeof g);
        has_any = true;
    }
    if (has_any)
        rewrite_kernel(unit, visit, (void *)of_tile);
    return true;
}
