// Joins reads, writes or atomic sums of neighbouring bytes into accesses of up to 16, and turns an
// asynchronous write of what was just read into cp.async.
//
//     %a = read f32 @X[%at]                 %v = read f32x2 @X[%at]
//     %b = read f32 @X[%at + 4]             %a, %b = extract %v
//
// In a stretch of straight code, accesses with one buffer, predicate and offset but for its
// constant form a family. Its reads happen where the first of them stood and its writes where the
// last did, so a family closes when anything comes that they could not be moved across.
#include "analysis/access.h"
#include "analysis/coalescing.h"
#include "analysis/ordering.h"
#include "base/integer.h"
#include "ir/rewrite.h"
#include "passes/list.h"

#include <stdlib.h>

enum { MAX_OPEN_FAMILIES = 128 };

typedef struct Member {
    Op *op;
    int64_t offset; // The constant part.
} Member;

typedef struct Family {
    Affine base;
    VEC(Member) members;
} Family;

// Members that become one access. They are sorted by offset; reads may repeat one.
typedef struct Vector {
    const Member *members;
    int count, lanes;
    const Op *anchor; // The member in whose place the access goes.
    Op *made;
} Vector;

typedef struct Vectoriser {
    Unit *unit;
    Accesses writes;    // One for each global tensor that the kernel writes.
    Vector **vector_of; // By op.
    Family *open[MAX_OPEN_FAMILIES];
    int open_count;
    // Another kernel may write any tensor: while this one starts early, or as atomics allow it to.
    bool has_other_writers;
} Vectoriser;

static const Op *value_of(const Op *access) {
    return access->kind == OP_READ ? access : access->args[2];
}

static int by_offset(const void *a, const void *b) {
    const Member *x = a, *y = b;
    if (x->offset != y->offset)
        return x->offset < y->offset ? -1 : 1;
    return x->op->id - y->op->id;
}

static int64_t widest_access(const Vectoriser *v, const Family *family) {
    const Buffer *buffer = family->members.at[0].op->buffer;
    if (buffer->scope == SCOPE_GLOBAL && v->unit->program->unaligned)
        return 0;
    int64_t bytes = buffer->scope == SCOPE_LOCAL ? REGISTER_BYTES : VECTOR_BYTES;
    if (family->members.at[0].op->kind == OP_UPDATE &&
        (buffer->scope != SCOPE_GLOBAL || !v->unit->target->has_vector_atomics))
        bytes = REGISTER_BYTES;
    return min_i64(bytes, (int64_t)1 << affine_zero_bits(&family->base));
}

// How many members from `first` fill exactly `bytes`, or 0.
static int members_filling(const Family *family, int first, int64_t bytes) {
    const Member *members = family->members.at;
    int64_t element = dtype_bytes(value_of(members[0].op)->type), next = members[first].offset;
    if (floor_mod(next, bytes))
        return 0;
    int64_t end = next + bytes;
    int i = first;
    for (; i < family->members.count && members[i].offset < end && members[i].offset <= next; i++)
        next = members[i].offset + element;
    return next == end ? i - first : 0;
}

static void close_family(Vectoriser *v, Family *family) {
    Member *members = family->members.at;
    qsort(members, (size_t)family->members.count, sizeof *members, by_offset);
    int64_t element = dtype_bytes(value_of(members[0].op)->type);
    for (int first = 0; first < family->members.count;) {
        int64_t bytes = max_i64(widest_access(v, family), element);
        while (bytes > element && !members_filling(family, first, bytes))
            bytes /= 2;
        Vector *vector = NEW(v->unit->scratch, Vector);
        *vector = (Vector){&members[first], (int)max_i64(members_filling(family, first, bytes), 1),
                           (int)(bytes / element), members[first].op, NULL};
        for (int i = 0; i < vector->count; i++) {
            const Op *op = members[first++].op;
            v->vector_of[op->id] = vector;
            if (op->kind == OP_READ ? op->id < vector->anchor->id : op->id > vector->anchor->id)
                vector->anchor = op;
        }
    }
}

static bool may_meet(const Family *family, const Op *op, const Affine *offset) {
    bool is_comparable = affine_same_terms(&family->base, offset);
    int64_t bytes = (int64_t)dtype_bytes(value_of(op)->type) * value_of(op)->lanes;
    VEC_EACH (member, &family->members) {
        const Op *other = member->op;
        if (is_comparable
                ? member->offset < offset->constant + bytes &&
                      offset->constant < member->offset + dtype_bytes(value_of(other)->type)
                : op->kind != OP_WRITE || !op->attr[WRITE_BATCH] ||
                      op->attr[WRITE_BATCH] != other->attr[WRITE_BATCH] ||
                      op->attr[WRITE_ITERATION] == other->attr[WRITE_ITERATION])
            return true;
    }
    return false;
}

static bool closes(const Vectoriser *v, const Family *family, const Op *op, const Affine *offset) {
    const Op *first = family->members.at[0].op;
    unsigned effects = op_info(op->kind)->effects;
    if ((effects & (FX_NESTED | FX_JUMP)) ||
        ((effects & FX_SYNC) && op->kind != OP_MMA && op->kind != OP_LDMATRIX &&
         !op_kind_crosses_lanes(op->kind)) ||
        (op->kind == OP_UPDATE && op->attr[ATOMIC_ORDER] != ORDER_RELAXED))
        return true;
    if (op->buffer != first->buffer)
        return op->buffer && v->unit->program->may_alias && op->buffer->scope == SCOPE_GLOBAL &&
               first->buffer->scope == SCOPE_GLOBAL &&
               (first->kind == OP_WRITE || (effects & FX_WRITE));
    if (first->kind == OP_READ)
        return op->kind != OP_READ;
    // Sums commute, but a vector has only one lane for each element.
    if (first->kind == OP_UPDATE)
        return !only_adds(op) || value_of(op)->type != value_of(first)->type ||
               (affine_same_terms(&family->base, offset) && may_meet(family, op, offset));
    return (op->kind != OP_READ && op->kind != OP_WRITE) || may_meet(family, op, offset);
}

static void close_families(Vectoriser *v, const Op *op, const Affine *offset) {
    int kept = 0;
    for (int i = 0; i < v->open_count; i++) {
        if (!op || (i == 0 && v->open_count == MAX_OPEN_FAMILIES) ||
            closes(v, v->open[i], op, offset))
            close_family(v, v->open[i]);
        else
            v->open[kept++] = v->open[i];
    }
    v->open_count = kept;
}

static bool can_join(const Target *target, const Op *op) {
    if (only_adds(op)) {
        DType type = value_of(op)->type;
        return value_of(op)->lanes == 1 && (type == DT_F32 || type == DT_F16 ||
                                            (type == DT_BF16 && target->has_bf16_arithmetic));
    }
    if ((op->kind != OP_READ && op->kind != OP_WRITE) || value_of(op)->lanes > 1 ||
        value_of(op)->type == DT_BOOL)
        return false;
    // In registers, only pairs of halves are worth keeping together.
    return op->buffer->scope != SCOPE_LOCAL ||
           (dtype_bytes(value_of(op)->type) == 2 && op->args[0]->kind == OP_CONST);
}

static void join_family(Vectoriser *v, Op *op, const Affine *offset) {
    Family *family = NULL;
    for (int i = v->open_count - 1; i >= 0 && !family; i--) {
        const Op *first = v->open[i]->members.at[0].op;
        if (first->kind == op->kind && first->buffer == op->buffer &&
            first->args[1] == op->args[1] && first->attr[WRITE_ASYNC] == op->attr[WRITE_ASYNC] &&
            value_of(first)->type == value_of(op)->type &&
            first->args[0]->type == op->args[0]->type &&
            affine_same_terms(&v->open[i]->base, offset))
            family = v->open[i];
    }
    if (!family) {
        family = v->open[v->open_count++] = NEW(v->unit->scratch, Family);
        family->base = *offset;
    }
    VEC_PUSH(v->unit->scratch, &family->members, (Member){op, offset->constant});
}

static void plan(Vectoriser *v, const Block *block) {
    FOR_EACH_OP (op, block) {
        if (op_is_pure(op))
            continue;
        Affine offset = op->buffer && op->arg_count ? affine_of(op->args[0]) : (Affine){0};
        close_families(v, op, &offset);
        if (can_join(v->unit->target, op))
            join_family(v, op, &offset);
        for (int i = 0; i < op_info(op->kind)->region_count; i++)
            plan(v, op->regions[i]);
    }
    close_families(v, NULL, NULL);
}

// The anchor's own offset is at hand where it stands; the first member's may not be yet.
static Op shape_of_vector(Rewriter *r, const Vector *vector, Op **args) {
    Op shape = *vector->anchor;
    Op *offset = rewrite_value(r, shape.args[0]);
    args[0] = fold_by(&r->b, OP_ADD, offset,
                      vector->members[0].offset - affine_of(shape.args[0]).constant);
    args[1] = rewrite_value(r, shape.args[1]);
    shape.args = args;
    return shape;
}

static void rewrite_read(Rewriter *r, Vector *vector, const Op *op) {
    const Vectoriser *v = r->state;
    if (op == vector->anchor) {
        Op *args[2], shape = shape_of_vector(r, vector, args);
        shape.lanes = vector->lanes;
        shape.attr[READ_INVARIANT] =
            !v->has_other_writers && is_read_only(r->b.program, &v->writes, op->buffer);
        vector->made = build(&r->b, &shape);
    }
    int64_t lane =
        (affine_of(op->args[0]).constant - vector->members[0].offset) / dtype_bytes(op->type);
    rewrite_bind(r, op, fold_extract(&r->b, vector->made, (int)lane, 1));
}

// The most neighbouring parts that always come from one read of a tensor, and that cp.async can
// move together; or 0.
static int parts_per_copy(Builder *b, Op **parts, int count) {
    enum { FEWEST_BYTES = 4 };
    for (int size = count; size * dtype_bytes(parts[0]->type) >= FEWEST_BYTES; size /= 2) {
        bool are_read = true;
        for (int first = 0; first < count && are_read; first += size) {
            const Op *value = fold_pack(b, &parts[first], size);
            are_read = value->kind == OP_READ && value->buffer->scope == SCOPE_GLOBAL;
        }
        if (are_read)
            return size;
    }
    return 0;
}

static void build_async_copy(Builder *b, const Op *write, int64_t distance, const Op *read) {
    Op *from = build(
        b, &(Op){.kind = OP_ADDRESS, .type = DT_U64, .buffer = read->buffer, ARGS(read->args[0])});
    Op *reads = read->args[1] == write->args[1] ? build_bool(b, true) : read->args[1];
    Op *to = distance ? fold_by(b, OP_ADD, write->args[0], distance) : write->args[0];
    build(b, &(Op){.kind = OP_CP_ASYNC,
                   .buffer = write->buffer,
                   ARGS(to, write->args[1], reads, from),
                   .attr = {(int64_t)read->lanes * dtype_bytes(read->type)}});
}

static void rewrite_write(Rewriter *r, const Vector *vector) {
    Op *parts[VECTOR_BYTES], *args[3], shape = shape_of_vector(r, vector, args);
    for (int i = 0; i < vector->count; i++)
        parts[i] = rewrite_value(r, vector->members[i].op->args[2]);
    bool is_async = shape.attr[WRITE_ASYNC] && r->unit->target->has_cp_async;
    int size = is_async ? parts_per_copy(&r->b, parts, vector->count) : 0;
    if (!size) {
        args[2] = fold_pack(&r->b, parts, vector->count);
        shape.attr[WRITE_ASYNC] = shape.attr[WRITE_BATCH] = shape.attr[WRITE_ITERATION] = 0;
        build(&r->b, &shape);
        return;
    }
    for (int first = 0; first < vector->count; first += size)
        build_async_copy(&r->b, &shape, (int64_t)first * dtype_bytes(parts[0]->type),
                         fold_pack(&r->b, &parts[first], size));
}

static bool visit(Rewriter *r, Op *op) {
    const Vectoriser *v = r->state;
    Vector *vector = v->vector_of[op->id];
    if (vector && op->kind == OP_READ)
        rewrite_read(r, vector, op);
    else if (vector && op == vector->anchor)
        rewrite_write(r, vector);
    return vector != NULL;
}

bool vectorise(Unit *unit) {
    Vectoriser v = {.unit = unit,
                    .vector_of = NEW_ARRAY(unit->scratch, Vector *, unit->program->op_count)};
    FOR_EACH_NESTED (op, unit->kernel)
        v.has_other_writers |= op->kind == OP_AWAIT_STREAM || op_orders(op);
    Accesses all = accesses_within(unit->scratch, unit->kernel);
    VEC_EACH (access, &all)
        if (access->writes && access->buffer->scope == SCOPE_GLOBAL &&
            !any_write(&v.writes, access->buffer))
            VEC_PUSH(unit->scratch, &v.writes, *access);
    plan(&v, unit->kernel->regions[0]);
    rewrite_kernel(unit, visit, &v);
    return true;
}
