#include "analysis/separable.h"

#include "analysis/access.h"
#include "analysis/control.h"
#include "analysis/dependence.h"

static bool is_on_chip(const Buffer *buffer) {
    return buffer->scope == SCOPE_SHARED || buffer->scope == SCOPE_FRAGMENT;
}

static int dimension_node(const Buffer *buffer, int dim) {
    return buffer->id * MAX_RANK + dim;
}

static int variable_node(const Separation *s, const Op *variable) {
    return s->buffer_nodes + variable->id;
}

static int class_of(const Separation *s, int node) {
    while (s->parents[node] != node)
        node = s->parents[node] = s->parents[s->parents[node]];
    return node;
}

static void pin(const Separation *s, int node) {
    s->is_pinned[class_of(s, node)] = true;
}

static void join(const Separation *s, int a, int b) {
    a = class_of(s, a);
    b = class_of(s, b);
    s->parents[a] = b;
    s->is_pinned[b] |= s->is_pinned[a];
}

static int matrix_node(const Op *tile, bool is_last) {
    return dimension_node(tile->buffer, tile->buffer->rank - 2 + is_last);
}

static bool join_gemm(const Separation *s, const Op *gemm) {
    const Op *a = gemm->args[0], *b = gemm->args[1], *c = op_last_arg(gemm);
    if (!is_on_chip(a->buffer) || !is_on_chip(b->buffer) || !is_on_chip(c->buffer))
        return false;
    bool rows_are_last = gemm->attr[GEMM_TRANSPOSE_A], depth_is_last = gemm->attr[GEMM_TRANSPOSE_B];
    join(s, matrix_node(a, rows_are_last), matrix_node(c, false));
    join(s, matrix_node(b, !depth_is_last), matrix_node(c, true));
    pin(s, matrix_node(a, !rows_are_last));
    pin(s, matrix_node(b, depth_is_last));
    return !gemm->attr[GEMM_UNAWAITED];
}

// A tensor's tile takes the class of the dimension that it pairs with.
static bool join_copy(const Separation *s, const Op *from, const Op *to) {
    int from_dims[MAX_RANK], to_dims[MAX_RANK], count = tile_paired_dims(from, from_dims);
    if (count != tile_paired_dims(to, to_dims) ||
        !(is_on_chip(from->buffer) || is_on_chip(to->buffer)))
        return false;
    for (int i = 0; i < count; i++) {
        if (tile_extent(from, from_dims[i]) != tile_extent(to, to_dims[i]))
            return false;
        if (is_on_chip(from->buffer) && is_on_chip(to->buffer))
            join(s, dimension_node(from->buffer, from_dims[i]),
                 dimension_node(to->buffer, to_dims[i]));
    }
    return true;
}

static bool join_reduce(const Separation *s, const Op *reduce) {
    const Op *from = reduce->args[0], *to = reduce->args[1];
    if (!is_on_chip(from->buffer) || !is_on_chip(to->buffer))
        return false;
    int from_dims[MAX_RANK], to_dims[MAX_RANK], paired = 0;
    int from_count = tile_paired_dims(from, from_dims), to_count = tile_paired_dims(to, to_dims);
    for (int i = 0; i < from_count; i++) {
        int node = dimension_node(from->buffer, from_dims[i]);
        if (from_dims[i] == reduce->attr[REDUCE_AXIS])
            pin(s, node);
        else if (paired < to_count)
            join(s, node, dimension_node(to->buffer, to_dims[paired++]));
    }
    return true;
}

static void pin_parts(const Separation *s, const Op *tile) {
    for (int dim = 0; is_on_chip(tile->buffer) && dim < tile->buffer->rank; dim++)
        if (!op_is_int(tile_start(tile, dim), 0) ||
            !op_is_int(tile_extent(tile, dim), buffer_extent(tile->buffer, dim)))
            pin(s, dimension_node(tile->buffer, dim));
}

static void join_subscripts(const Separation *s, const Op *access) {
    const Buffer *buffer = access->buffer;
    for (int dim = 0; is_on_chip(buffer) && dim < buffer->rank; dim++) {
        const Op *subscript = access->args[dim];
        const Op *loop = subscript->kind == OP_VAR ? subscript->parent->owner : NULL;
        if (loop && loop->kind == OP_PARALLEL &&
            op_is_int(loop->args[subscript->attr[VAR_INDEX]], buffer_extent(buffer, dim)))
            join(s, dimension_node(buffer, dim), variable_node(s, subscript));
        else
            pin(s, dimension_node(buffer, dim));
    }
}

// False if the op has no place in a kernel that is to be cut.
static bool join_op(const Separation *s, const Op *op) {
    if (op->buffer && op->buffer->scope != SCOPE_GLOBAL &&
        (op->buffer->base || !is_on_chip(op->buffer)))
        return false;
    switch ((int)op->kind) {
    case OP_GEMM: return join_gemm(s, op);
    case OP_COPY: return join_copy(s, op->args[0], op->args[1]);
    case OP_REDUCE: return join_reduce(s, op);
    case OP_FILL: return is_on_chip(op->args[1]->buffer);
    case OP_TILE: pin_parts(s, op); return true;
    case OP_LOAD: join_subscripts(s, op); return true;
    case OP_STORE: join_subscripts(s, op); return ir_enclosing(op, OP_PARALLEL);
    case OP_PARALLEL: return !ir_enclosing(op, OP_PARALLEL) && !op->layout;
    case OP_KERNEL:
    case OP_ALLOC:
    case OP_FOR:
    case OP_IF:
    case OP_YIELD: return true;
    default: return op_is_pure(op) && op->kind != OP_THREAD_ID;
    }
}

static int dimensions_in(const Separation *s, const Buffer *buffer, int class) {
    int count = 0;
    for (int dim = 0; is_on_chip(buffer) && dim < buffer->rank; dim++)
        count += class_of(s, dimension_node(buffer, dim)) == class;
    return count;
}

static int variables_in(const Separation *s, const Op *loop, int class) {
    int count = 0;
    for (int axis = 0; axis < loop->arg_count; axis++)
        count += class_of(s, variable_node(s, loop->regions[0]->vars[axis])) == class;
    return count;
}

// What is cut must write only its own band. What is not cut is repeated by every band's block, and
// so may write no tensor, and should be no gemm.
static bool stays_in_its_band(const Separation *s, const Op *op, int class) {
    switch ((int)op->kind) {
    case OP_ALLOC: return dimensions_in(s, op->buffer, class) <= 1;
    case OP_PARALLEL: return variables_in(s, op, class) <= 1;
    case OP_GEMM: return dimensions_in(s, op_last_arg(op)->buffer, class) == 1;
    case OP_COPY:
        return is_on_chip(op->args[1]->buffer) || dimensions_in(s, op->args[0]->buffer, class);
    case OP_STORE:
        return variables_in(s, ir_enclosing(op, OP_PARALLEL), class) ==
               (is_on_chip(op->buffer) ? dimensions_in(s, op->buffer, class) : 1);
    default: return true;
    }
}

// Nothing orders the bands' blocks, so each tensor is written by one statement that runs once, and
// is read only where that statement reads the element that it writes.
static bool tensors_need_no_order(const Unit *unit) {
    Accesses all = accesses_within(unit->scratch, unit->kernel);
    VEC_EACH (write, &all) {
        if (!write->writes || write->buffer->scope != SCOPE_GLOBAL)
            continue;
        if (outermost_loop(write->op))
            return false;
        VEC_EACH (other, &all) {
            bool is_old_value =
                write->op->kind == OP_STORE && other->op->kind == OP_LOAD &&
                same_subscripts(other->op, write->op) &&
                ir_enclosing(other->op, OP_PARALLEL) == ir_enclosing(write->op, OP_PARALLEL);
            if (other != write && !is_old_value &&
                may_share_bytes(unit->program, write->buffer, other->buffer))
                return false;
        }
    }
    return true;
}

Separation separation_of(const Unit *unit, const Buffer *tile) {
    const Program *program = unit->program;
    Separation s = {.buffer_nodes = program->buffers.count * MAX_RANK, .classes = {-1, -1}};
    int nodes = s.buffer_nodes + program->op_count;
    s.parents = NEW_ARRAY(unit->scratch, int, nodes);
    s.is_pinned = NEW_ARRAY(unit->scratch, bool, nodes);
    for (int node = 0; node < nodes; node++)
        s.parents[node] = node;
    FOR_EACH_NESTED (op, unit->kernel)
        if (!join_op(&s, op))
            return s;
    if (tile->rank < CUT_COUNT || !tensors_need_no_order(unit))
        return s;
    for (int cut = 0; cut < CUT_COUNT; cut++) {
        int class = class_of(&s, dimension_node(tile, tile->rank - 2 + cut));
        bool can_cut = !s.is_pinned[class];
        FOR_EACH_NESTED (op, unit->kernel)
            can_cut &= stays_in_its_band(&s, op, class);
        s.classes[cut] = can_cut ? class : -1;
        s.can_cut[cut] = can_cut;
        s.extents[cut] = buffer_extent(tile, tile->rank - 2 + cut);
    }
    return s;
}

static int cut_of_node(const Separation *s, int node) {
    int cut = 0;
    while (cut < CUT_COUNT && s->classes[cut] != class_of(s, node))
        cut++;
    return cut;
}

int cut_of_dimension(const Separation *s, const Buffer *buffer, int dim) {
    return cut_of_node(s, dimension_node(buffer, dim));
}

int cut_of_variable(const Separation *s, const Op *variable) {
    return cut_of_node(s, variable_node(s, variable));
}
