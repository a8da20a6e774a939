#include "analysis/control.h"

#include "ir/roles.h"

Op *statement_in(const Block *block, Op *op) {
    while (op && op->parent != block)
        op = op->parent ? op->parent->owner : NULL;
    return op;
}

// Values form a graph with sharing. A search that has seen this many answers with the safe "yes".
enum { MAX_SEARCHED = 512 };

typedef struct Search {
    const Op *source, *seen[MAX_SEARCHED];
    int count;
} Search;

static bool reaches(Search *search, const Op *value) {
    if (value == search->source)
        return true;
    // The source is visible only within its block.
    const Op *scope = search->source->parent ? search->source->parent->owner : NULL;
    if (value->arg_count == 0 || (scope && !ir_is_within(value, scope)))
        return false;
    for (int i = 0; i < search->count; i++)
        if (search->seen[i] == value)
            return false;
    if (search->count == MAX_SEARCHED)
        return true;
    search->seen[search->count++] = value;
    for (int i = 0; i < value->arg_count; i++)
        if (reaches(search, value->args[i]))
            return true;
    for (int i = 0; value->kind == OP_IF && i < 2; i++)
        if (reaches(search, value->regions[i]->last))
            return true;
    return false;
}

bool depends_on(const Op *value, const Op *source) {
    Search search;
    search.source = source;
    search.count = 0;
    return reaches(&search, value);
}

bool access_moves_with(const Op *access, const Op *source) {
    for (int dim = 0; dim < access->buffer->rank; dim++)
        if (depends_on(access->args[dim], source))
            return true;
    return false;
}

Op *loop_left_by(const Op *jump) {
    Op *loop = jump->parent->owner;
    while (loop->kind != OP_KERNEL &&
           (jump->kind == OP_EXIT || (loop->kind != OP_FOR && loop->kind != OP_LOOP)))
        loop = loop->parent->owner;
    return loop;
}

bool has_jump_out(Op *loop) {
    FOR_EACH_NESTED (op, loop)
        if ((op_info(op->kind)->effects & FX_JUMP) && op->kind != OP_YIELD &&
            ir_is_within(loop, loop_left_by(op)))
            return true;
    return false;
}

bool is_allocated_within(Op *root, const Buffer *buffer) {
    FOR_EACH_NESTED (op, root)
        if (op->kind == OP_ALLOC && op->buffer == buffer)
            return true;
    return false;
}

Op *outermost_loop(const Op *op) {
    Op *loop = NULL;
    for (Op *outer = op->parent->owner; outer; outer = outer->parent->owner)
        if (outer->kind == OP_LOOP || (outer->kind == OP_FOR && outer->args[0]->facts.max > 1))
            loop = outer;
    return loop;
}

// Ids rise in program order, which says nothing of two roles that run side by side. Each iteration
// of a persistent block's loop is another block of the grid.
bool may_run_after(const Op *op, const Op *earlier) {
    if (earlier && !ranges_overlap(threads_at(op), threads_at(earlier)))
        return true;
    for (const Op *outer = earlier; outer; outer = outer->parent->owner) {
        bool repeats =
            outer->kind == OP_LOOP || (outer->kind == OP_FOR && !outer->attr[FOR_OVER_BLOCKS]);
        if (repeats && ir_is_within(op, outer))
            return true;
    }
    return earlier && op->id > earlier->id;
}

bool exclude_each_other(const Op *a, Op *b) {
    for (; a->parent->owner; a = a->parent->owner)
        if (ir_is_within(b, a->parent->owner))
            return !statement_in(a->parent, b) && !outermost_loop(a);
    return false;
}

double most_blocks(const Op *kernel) {
    double blocks = 1;
    for (int axis = 0; axis < kernel->arg_count; axis++)
        blocks *= (double)kernel->args[axis]->facts.max;
    return blocks;
}
