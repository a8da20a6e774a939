// Decides how each gemm runs: on wgmma, on mma.sync, or, if no tensor core takes its shape and
// dtype, as a plain loop. A tensor-core gemm is left with a whole fragment for C, which gets its
// layout here, and with operands that are shared tiles or whole fragments.
#include "analysis/access.h"
#include "analysis/by_hand.h"
#include "ir/loops.h"
#include "ir/rewrite.h"
#include "ir/roles.h"
#include "passes/list.h"
#include "target/gemm.h"
#include "target/matrix_unit.h"
#include "target/resources.h"
#include "target/thresholds.h"

enum { THREADS_WITH_ALL_REGISTERS = 256 };

typedef struct Choices {
    Accesses accesses;
    bool wants_whole_rows; // Results feed row reductions or other gemms.
    ThreadRange threads;   // Those that run the gemm at hand.
} Choices;

static bool is_whole_matrix(const Op *tile) {
    return tile->buffer->rank == 2 && !tile->buffer->base && tile_is_whole(tile);
}

static Op *load_factor(Builder *b, const Operand *operand, Op *outer, Op *k, DType type) {
    Op *subscripts[MAX_RANK];
    matrix_subscripts(b, operand->tile, operand->k_is_last ? outer : k,
                      operand->k_is_last ? k : outer, subscripts);
    Op *value = build_load(b, operand->tile->buffer, subscripts);
    if (value->type != DT_F32)
        return fold_cast(b, type, value);
    // As on tensor cores, float32 factors are tf32: their low 13 bits are ignored.
    Op *bits = fold(b, &(Op){.kind = OP_BITCAST, .type = DT_I32, ARGS(value)});
    return fold(b,
                &(Op){.kind = OP_BITCAST, .type = DT_F32, ARGS(fold_by(b, OP_AND, bits, -0x2000))});
}

static void expand_to_loop(Builder *b, const Gemm *gemm, Op *clear) {
    Buffer *c = gemm->c->buffer;
    DType type = c->dtype == DT_F16 ? DT_F32 : c->dtype;
    Builder body =
        open_parallel(b, 2, (Op *[]){build_i32(b, gemm->m), build_i32(b, gemm->n)}, NULL);
    Op *i = body.block->vars[0], *j = body.block->vars[1], *zero = build_i32(b, 0), *at[MAX_RANK];
    matrix_subscripts(&body, gemm->c, i, j, at);
    Buffer *sum = build_alloc(&body, "sum", SCOPE_LOCAL, type, 1, (int64_t[]){1});
    Op *old = fold_cast(&body, type, build_load(&body, c, at));
    build_store(&body, sum, &zero,
                fold_select(&body, clear, ir_constant(b->program, type, (Scalar){0}), old));

    Builder step = open_for(&body, build_i32(b, gemm->k), false);
    Op *x = load_factor(&step, &gemm->a, i, step.block->vars[0], type);
    Op *y = load_factor(&step, &gemm->b, j, step.block->vars[0], type);
    Op *product = fold_binary(&step, OP_MUL, x, y);
    build_store(&step, sum, &zero,
                fold_binary(&step, OP_ADD, build_load(&step, sum, &zero), product));
    build_store(&body, c, at, fold_cast(&body, c->dtype, build_load(&body, sum, &zero)));
}

// What a grid of warps costs, in order of importance.
typedef struct GridCost {
    int64_t products; // For each warp. Warps that only repeat the work of others do not lower it.
    int64_t reads; // Rows of A and columns of B that a warp reads, or those that the policy minds.
} GridCost;

static GridCost grid_cost(const Gemm *gemm, GemmPolicy policy, const MatrixUnit *unit) {
    enum { SYNCHRONOUS_SLOWDOWN = 10 }; // So much that the faster unit is worth idle warps.
    int64_t rows = gemm->m / gemm->warps.rows, columns = gemm->n / gemm->warps.columns;
    GridCost cost = {rows * columns * (unit->is_asynchronous ? 1 : SYNCHRONOUS_SLOWDOWN),
                     rows + columns};
    if (policy == POLICY_FULL_ROW || (unit->reads_shared_memory && policy == POLICY_SQUARE))
        cost.reads = rows;
    else if (policy == POLICY_FULL_COL)
        cost.reads = columns;
    // The TMA loads narrow panels more slowly, so only more warps at work are worth them.
    Buffer *b = buffer_root(gemm->b.tile->buffer);
    if (unit->reads_shared_memory && gemm_panel_bytes(gemm, GEMM_B) < buffer_widest_swizzle(b))
        cost.reads += gemm->m + gemm->n;
    return cost;
}

static WarpGrid choose_warps(const Rewriter *r, Gemm gemm, GemmPolicy policy) {
    const Choices *choices = r->state;
    const MatrixUnit *fastest = matrix_unit(fastest_unit(r->unit->target));
    int warps = choices->threads.count / WARP_THREADS;
    WarpGrid best = {1, 1};
    GridCost least = {INT64_MAX, 0};
    for (int rows = 1; rows <= warps; rows++) {
        for (int columns = 1; rows * columns <= warps; columns++) {
            if (gemm.m / MMA_ROWS % rows || gemm.n / MMA_COLUMNS % columns)
                continue;
            gemm.warps = (WarpGrid){rows, columns};
            GridCost cost =
                grid_cost(&gemm, policy,
                          fastest->why_not(&gemm, choices->threads) ? &mma_sync_unit : fastest);
            if (cost.products < least.products ||
                (cost.products == least.products && cost.reads < least.reads)) {
                least = cost;
                best = gemm.warps;
            }
        }
    }
    return best;
}

static Op *normal_operand(Rewriter *r, Op *tile, const Op *c) {
    Buffer *buffer = tile->buffer;
    bool is_float8 = dtype_is_float8(buffer->dtype);
    if (is_float8 && !r->unit->target->has_float8)
        return build_copy_to_matrix(&r->b, tile, SCOPE_SHARED, DT_F16);
    if (buffer->scope == SCOPE_GLOBAL)
        return build_copy_to_matrix(&r->b, tile, SCOPE_SHARED, buffer->dtype);
    if (buffer_root(buffer) == buffer_root(c->buffer) ||
        (buffer->scope != SCOPE_SHARED && !is_whole_matrix(tile)))
        return build_copy_to_matrix(&r->b, tile, SCOPE_FRAGMENT, buffer->dtype);
    return tile;
}

// NULL if the unit can run the gemm, perhaps once `*b` has been copied to shared memory. If it
// cannot even so, that copy is dead.
static const char *prepare_for(Rewriter *r, const MatrixUnit *unit, Gemm gemm, Op **b) {
    const Choices *choices = r->state;
    const char *obstacle = unit->why_not(&gemm, choices->threads);
    if (obstacle || !unit->reads_shared_memory || (*b)->buffer->scope == SCOPE_SHARED)
        return obstacle;
    if (is_frugal(r->unit))
        return "there is no shared memory to spare for B";
    gemm.b.tile = build_copy_to_matrix(&r->b, *b, SCOPE_SHARED, (*b)->buffer->dtype);
    obstacle = unit->why_not(&gemm, choices->threads);
    *b = obstacle ? *b : gemm.b.tile;
    return obstacle;
}

static void use_tensor_cores(Rewriter *r, const Op *old, Op *shape) {
    const Choices *choices = r->state;
    Op **args = shape->args, *c = args[GEMM_C];
    if (!is_whole_matrix(c) || c->buffer->scope != SCOPE_FRAGMENT)
        args[GEMM_C] = (op_is_int(args[GEMM_CLEAR], 1)
                            ? build_matrix_like(&r->b, c, SCOPE_FRAGMENT, c->buffer->dtype)
                            : build_copy_to_matrix(&r->b, c, SCOPE_FRAGMENT, c->buffer->dtype));
    Gemm gemm = gemm_of(shape);
    if (!gemm.c->buffer->layout) {
        GemmPolicy policy = (GemmPolicy)shape->attr[GEMM_POLICY];
        if (policy == POLICY_SQUARE && choices->wants_whole_rows)
            policy = POLICY_FULL_ROW;
        gemm.warps = choose_warps(r, gemm, policy);
        int used = gemm.warps.rows * gemm.warps.columns,
            warps = choices->threads.count / WARP_THREADS;
        if (used < warps)
            diag_remark(r->unit->diags, shape->span,
                        "only %d of the %d warps divide this gemm's %lld by %lld blocks of 16 by "
                        "8; the others repeat their work",
                        used, warps, (long long)gemm.m / MMA_ROWS, (long long)gemm.n / MMA_COLUMNS);
        Layout layout = mma_accumulator_layout(gemm.m, gemm.n, gemm.warps);
        gemm.c->buffer->layout = arena_copy(r->b.program->arena, &layout, sizeof layout);
    }
    GemmUnit fastest = fastest_unit(r->unit->target);
    const char *obstacle = prepare_for(r, matrix_unit(fastest), gemm, &args[GEMM_B]);
    if (obstacle)
        diag_remark(r->unit->diags, shape->span, "this gemm does not use %s: %s",
                    matrix_unit(fastest)->name, obstacle);
    shape->attr[GEMM_UNIT] = obstacle ? UNIT_MMA : fastest;
    // The author's waits do not cover the copies that are made here.
    for (int i = 0; i <= GEMM_C; i++)
        shape->attr[GEMM_UNAWAITED] &= args[i] == rewrite_value(r, old->args[i]);
    build(&r->b, shape);
    if (args[GEMM_C] != c)
        build(&r->b, &(Op){.kind = OP_COPY, ARGS(args[GEMM_C], c)});
}

static const char *why_no_instruction(const Unit *unit, DType dtype) {
    if (mma_takes_dtype(unit->target, dtype))
        return NULL;
    return arena_printf(unit->scratch, "those of %s do not take %s", unit->target->name,
                        dtype_name(dtype));
}

static bool visit(Rewriter *r, Op *op) {
    if (op->kind != OP_GEMM)
        return false;
    Choices *choices = r->state;
    choices->threads = threads_at(op);
    Op shape = *op, *args[4];
    shape.args = args;
    for (int i = 0; i < 4; i++)
        args[i] = rewrite_value(r, op->args[i]);
    for (int i = GEMM_A; i <= GEMM_B; i++)
        args[i] = normal_operand(r, args[i], args[GEMM_C]);
    Gemm gemm = gemm_of(&shape);
    const char *obstacle =
        why_no_instruction(r->unit, gemm.dtype) ?: mma_sync_unit.why_not(&gemm, choices->threads);
    if (obstacle) {
        diag_remark(r->unit->diags, op->span, "this gemm runs without tensor cores: %s", obstacle);
        // The loop is no group in flight, as the author's counts take it to be.
        if (op->attr[GEMM_UNAWAITED])
            build(&r->b, &(Op){.kind = OP_GEMM_WAIT});
        expand_to_loop(&r->b, &gemm, args[GEMM_CLEAR]);
    } else {
        use_tensor_cores(r, op, &shape);
    }
    return true;
}

// A fragment that is loaded from global memory just to feed gemms gets there faster through
// shared memory. An A that is loaded once for many gemms is best where it is.
static bool only_feeds_gemms(const Unit *unit, const Accesses *all, const Op *gemm, int operand) {
    Accesses accesses = accesses_to(unit->scratch, all, buffer_root(gemm->args[operand]->buffer));
    VEC_EACH (access, &accesses) {
        const Op *op = access->op;
        bool is_load = op->kind == OP_COPY && op->args[0]->buffer->scope == SCOPE_GLOBAL &&
                       (operand == GEMM_B || op->parent == gemm->parent);
        if (access->writes ? !is_load : op->kind != OP_GEMM)
            return false;
    }
    return true;
}

static void move_operands_to_shared(const Unit *unit, const Accesses *all) {
    int64_t spare_bytes = shared_bytes_to_spare(unit);
    FOR_EACH_NESTED (op, unit->kernel) {
        for (int i = GEMM_A; op->kind == OP_GEMM && i <= GEMM_B; i++) {
            Buffer *buffer = buffer_root(op->args[i]->buffer);
            if (buffer->scope != SCOPE_FRAGMENT || buffer_bytes(buffer) > spare_bytes ||
                !only_feeds_gemms(unit, all, op, i))
                continue;
            spare_bytes -= buffer_bytes(buffer);
            buffer_move(unit->program, buffer, SCOPE_SHARED);
            Op *loop = op->parent->owner; // The tile is ours now, and so is the choice of stages.
            if (loop->kind == OP_FOR && loop->attr[FOR_STAGES] == 0)
                loop->attr[FOR_STAGES] = MOVED_OPERAND_STAGES;
        }
    }
}

// Up to 256 threads, each has all the registers that it can name, so more threads hold more.
static void add_threads_against_spills(const Unit *unit) {
    int64_t words = accumulator_words(unit);
    int64_t *threads = &unit->kernel->attr[KERNEL_THREADS], before = *threads;
    FOR_EACH_NESTED (op, unit->kernel) {
        bool is_per_thread = op->kind == OP_ATOMIC || op->kind == OP_PRINT ||
                             (op->kind == OP_ALLOC && op->buffer->scope == SCOPE_LOCAL);
        if (op->kind == OP_THREAD_ID || op->kind == OP_THREADS || op_kind_crosses_lanes(op->kind) ||
            is_authors_signal(op) || (is_per_thread && !ir_enclosing(op, OP_PARALLEL)))
            return;
    }
    while (words > MAX_ACCUMULATOR_REGISTERS * *threads &&
           2 * *threads <= THREADS_WITH_ALL_REGISTERS)
        *threads *= 2;
    if (*threads != before)
        diag_remark(unit->diags, unit->kernel->span,
                    "the accumulators do not fit the registers of %d threads; using %d",
                    (int)before, (int)*threads);
}

bool choose_mma(Unit *unit) {
    Choices choices = {.accesses = accesses_within(unit->scratch, unit->kernel)};
    add_threads_against_spills(unit);
    if (!is_frugal(unit) && !is_scheduled_by_hand(unit->kernel))
        move_operands_to_shared(unit, &choices.accesses);
    FOR_EACH_NESTED (op, unit->kernel) {
        if (op->kind == OP_GEMM)
            choices.wants_whole_rows |= op->args[GEMM_A]->buffer->scope == SCOPE_FRAGMENT;
        if (op->kind == OP_REDUCE)
            choices.wants_whole_rows |= op->attr[REDUCE_AXIS] == 1;
    }
    rewrite_kernel(unit, visit, &choices);
    return true;
}
