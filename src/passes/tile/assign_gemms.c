// Two warpgroups that share a gemm of 64 rows each read all of its A. With few columns, those reads
// take longer than the products, and each row's reductions then cross the two. One warpgroup alone
// is faster. So it is given the gemm and the work on its result, and hands on what the others need:
//
//     gemm @q, @k, @s                      threads {count=128} {
//     reduce @s, @factor                       gemm @q, @k, @s;  reduce @s, @factor
//     parallel { @sums *= @factor }            copy @s, @p;  copy @factor, @handed
//     copy @s, @p                          }
//     gemm @p, @v, @sums                   parallel { @sums *= @handed }
//                                          gemm @p, @v, @sums
#include "analysis/by_hand.h"
#include "analysis/control.h"
#include "analysis/statements.h"
#include "ir/loops.h"
#include "ir/rewrite.h"
#include "passes/list.h"
#include "target/gemm.h"
#include "target/matrix_unit.h"

enum {
    ROWS = 64,
    MOST_COLUMNS = 64,
    // Bytes of K. A shallower gemm saves less than one warpgroup loses on the work that follows it.
    LEAST_DEPTH_BYTES = 512,
};

typedef struct Assigner {
    Unit *unit;
    OpVec statements;       // All tile operations and parallel loops.
    bool *is_own, *is_wide; // By fragment: whether the warpgroup has it, or the block must.
    bool *is_assigned;      // By statement.
    Buffer **handed;        // By fragment, within the statement being rewritten.
} Assigner;

static bool is_narrow(const Op *op) {
    Gemm gemm = gemm_of(op);
    gemm.warps = (WarpGrid){WARPGROUP_THREADS / WARP_THREADS, 1};
    return gemm.m == ROWS && gemm.n <= MOST_COLUMNS && gemm.n % MMA_COLUMNS == 0 &&
           gemm.a.tile->buffer->scope == SCOPE_SHARED &&
           gemm.b.tile->buffer->scope == SCOPE_SHARED && gemm.c->buffer->scope == SCOPE_FRAGMENT &&
           !wgmma_unit.why_not(&gemm, (ThreadRange){0, WARPGROUP_THREADS});
}

// A gemm that gains, in a loop that also reduces its result.
static Op *find_gemm(const Unit *unit) {
    FOR_EACH_NESTED (op, unit->kernel) {
        if (op->kind != OP_GEMM || op->parent->owner->kind != OP_FOR || !is_narrow(op) ||
            gemm_of(op).k * dtype_bytes(gemm_of(op).dtype) < LEAST_DEPTH_BYTES)
            continue;
        FOR_EACH_OP (other, op->parent)
            if (other->kind == OP_REDUCE && other->args[0]->buffer == op->args[GEMM_C]->buffer)
                return op;
    }
    return NULL;
}

// False unless the kernel leaves it to the compiler which thread does what.
static bool collect_statements(Assigner *a) {
    FOR_EACH_NESTED (op, a->unit->kernel) {
        unsigned effects = op_info(op->kind)->effects;
        bool is_statement = !ir_enclosing(op, OP_PARALLEL) && (effects & FX_COLLECTIVE);
        bool names_fragment = op->buffer && op->buffer->scope == SCOPE_FRAGMENT;
        if (op->kind == OP_THREAD_ID || op->kind == OP_THREADS || op->layout ||
            op_kind_crosses_lanes(op->kind) || (effects & (FX_SYNC | FX_OUTPUT | FX_JUMP)) ||
            (names_fragment && (op->buffer->base || op->buffer->layout)))
            return false;
        if (names_fragment && op->kind != OP_ALLOC && op->kind != OP_TILE &&
            !ir_enclosing(op, OP_PARALLEL))
            return false;
        if (is_statement)
            VEC_PUSH(a->unit->scratch, &a->statements, op);
    }
    return true;
}

static bool touches(const Accesses *accesses, const bool *fragments) {
    VEC_EACH (access, accesses)
        if (fragments[access->buffer->id])
            return true;
    return false;
}

static bool needs_whole_block(const Assigner *a, Op *statement, const Accesses *accesses) {
    VEC_EACH (access, accesses) {
        Scope scope = access->buffer->scope;
        if (scope == SCOPE_GLOBAL && access->op->kind != OP_LOAD) // That would rule out a producer.
            return true;
        if (access->writes && scope != SCOPE_FRAGMENT && scope != SCOPE_SHARED &&
            !is_allocated_within(statement, access->buffer))
            return true;
    }
    return touches(accesses, a->is_wide) || (statement->kind == OP_GEMM && !is_narrow(statement));
}

// Assigns the statements that touch the warpgroup's fragments, whose other fragments it then has
// too.
static void spread_assignment(Assigner *a) {
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        VEC_EACH (statement, &a->statements) {
            Accesses accesses = accesses_within(a->unit->scratch, *statement);
            if (a->is_assigned[(*statement)->id] || !touches(&accesses, a->is_own) ||
                needs_whole_block(a, *statement, &accesses))
                continue;
            has_grown = a->is_assigned[(*statement)->id] = true;
            VEC_EACH (access, &accesses)
                a->is_own[access->buffer->id] = access->buffer->scope == SCOPE_FRAGMENT;
        }
    }
}

// Only vectors are small enough to hand on.
static bool block_only_reads_vectors(const Assigner *a) {
    VEC_EACH (statement, &a->statements) {
        Accesses accesses = accesses_within(a->unit->scratch, *statement);
        VEC_EACH (access, &accesses)
            if (!a->is_assigned[(*statement)->id] && a->is_own[access->buffer->id] &&
                (access->writes || access->buffer->rank != 1 ||
                 (access->op->kind != OP_LOAD && access->op->kind != OP_COPY)))
                return false;
    }
    return true;
}

// The block's statements wait for the warpgroup's where they can, so that the two meet once.
static void gather_assigned(const Assigner *a, Block *block) {
    for (Op *op = block->last, *earlier = NULL; op; op = earlier) {
        earlier = op->prev;
        if (op->kind != OP_PARALLEL || a->is_assigned[op->id])
            continue;
        for (Op *next = op->next; next && statements_commute(a->unit, op, next) &&
                                  (op_is_pure(next) || a->is_assigned[next->id]);
             next = op->next) {
            ir_remove(op);
            ir_insert(block, next->next, op);
        }
    }
}

// Goes on with the role that ends the block, but for pure ops and declarations, or opens one.
static Builder within_role(Builder *b) {
    Op *role = b->block->last;
    while (role && (op_is_pure(role) || role->kind == OP_ALLOC))
        role = role->prev;
    if (role && role->kind == OP_THREADS) {
        ir_remove(role);
        ir_insert(b->block, NULL, role);
    } else {
        role = build(b, &(Op){.kind = OP_THREADS, .attr[THREADS_COUNT] = WARPGROUP_THREADS});
    }
    return builder_within(b, role, 0);
}

static void hand_on(Rewriter *r, Buffer *fragment) {
    const Assigner *a = r->state;
    Op *from = build_whole_tile(&r->b, fragment);
    a->handed[fragment->id] = build_alloc_like(&r->b, from, SCOPE_SHARED, fragment->dtype);
    Op *to = build_whole_tile(&r->b, a->handed[fragment->id]);
    Builder role = within_role(&r->b);
    build(&role, &(Op){.kind = OP_COPY, ARGS(from, to)});
}

// Copies a load or a tile, which is to name what was handed on.
static void read_handed(Rewriter *r, const Op *place) {
    const Assigner *a = r->state;
    Op shape = *place;
    shape.buffer = a->handed[place->buffer->id];
    rewrite_shell(r, &shape);
}

static bool visit(Rewriter *r, Op *op) {
    const Assigner *a = r->state;
    if (op->kind == OP_LOAD && a->handed[op->buffer->id]) {
        read_handed(r, op);
        return true;
    }
    if (a->is_assigned[op->id]) {
        Builder outside = r->b;
        r->b = within_role(&r->b);
        rewrite_copy(r, op);
        r->b = outside;
        return true;
    }
    if ((op->kind != OP_PARALLEL && op->kind != OP_COPY) || ir_enclosing(op, OP_PARALLEL))
        return false;
    Accesses accesses = accesses_within(r->unit->scratch, op);
    VEC_EACH (access, &accesses)
        if (a->is_own[access->buffer->id] && !a->handed[access->buffer->id])
            hand_on(r, access->buffer);
    Rewriter fork = rewrite_fork(r, visit); // A copy's tile may serve the warpgroup too.
    if (op->kind == OP_COPY && a->handed[op->args[0]->buffer->id])
        read_handed(&fork, op->args[0]);
    rewrite_copy(&fork, op);
    rewrite_join(&fork);
    VEC_EACH (access, &accesses)
        a->handed[access->buffer->id] = NULL;
    return true;
}

bool assign_gemms(Unit *unit) {
    if (!unit->target->has_wgmma || unit->kernel->attr[KERNEL_THREADS] != 2L * WARPGROUP_THREADS)
        return true;
    Op *gemm = find_gemm(unit);
    if (!gemm || is_scheduled_by_hand(unit->kernel))
        return true;
    int buffers = unit->program->buffers.count;
    Assigner a = {.unit = unit,
                  .is_own = NEW_ARRAY(unit->scratch, bool, buffers),
                  .is_wide = NEW_ARRAY(unit->scratch, bool, buffers),
                  .is_assigned = NEW_ARRAY(unit->scratch, bool, unit->program->op_count),
                  .handed = NEW_ARRAY(unit->scratch, Buffer *, buffers)};
    if (!collect_statements(&a))
        return true;
    FOR_EACH_NESTED (op, unit->kernel)
        if (op->kind == OP_ALLOC && op->buffer->scope == SCOPE_FRAGMENT)
            a.is_wide[op->buffer->id] = buffer_elements(op->buffer) > (int64_t)ROWS * MOST_COLUMNS;
    a.is_own[gemm->args[GEMM_C]->buffer->id] = true;
    spread_assignment(&a);
    if (!block_only_reads_vectors(&a))
        return true;
    gather_assigned(&a, gemm->parent);
    rewrite_kernel(unit, visit, &a);
    return true;
}
