// Rows of odd width do not start on 16 bytes, so they are loaded and stored an element at a time.
// But the whole rows that a block takes are one *run* of memory, and runs mostly do start on 16
// bytes. This pass reaches them through a view of the tensor that has a run for each row.
//
//     parallel 8, 197 (%i, %j) {              parallel 1576 (%k) {
//         @Y[8 * %bx + %i, %j] = ...              @Y_runs[%bx, %k] = ...
//     }                                       }
//
// A loop that touches a fragment has to keep its rows, which reductions go along. Its runs pass
// through shared tiles instead, and loops of their own move them. The view leaves out a last run
// that the tensor's end cuts short, and the block that has that one goes by rows.
#include "analysis/by_hand.h"
#include "analysis/coalescing.h"
#include "analysis/control.h"
#include "analysis/dependence.h"
#include "analysis/ordering.h"
#include "analysis/region.h"
#include "base/integer.h"
#include "ir/loops.h"
#include "passes/list.h"
#include "target/resources.h"

enum {
    // Rows that start on this many bytes have vectors that are wide enough.
    WIDE_ENOUGH_BYTES = 8,
    // Shared memory for each of the block's threads, beyond which an SM would hold fewer blocks.
    SPARE_BYTES_PER_THREAD = 128,
};

typedef struct Run {
    Box box;
    Buffer *view;
    Buffer *tile; // NULL if its loop is joined too.
} Run;

typedef struct Joiner {
    Uniformity uniformity;
    VEC(Run) runs;
    int64_t spare_bytes; // For each loop: the tiles of different loops are never live together.
    Op *place;           // While a loop is rewritten: its iteration's place in the runs.
} Joiner;

static int64_t row_count(const Op *loop) {
    return loop->args[0]->constant.i;
}

static int64_t row_width(const Op *loop) {
    return loop->args[1]->constant.i;
}

static int64_t run_length(const Op *loop) {
    return row_count(loop) * row_width(loop);
}

static bool is_multiple(const Affine *sum, DType type, int64_t factor) {
    int64_t min = 0, max = 0;
    bool is = sum->constant % factor == 0;
    for (int i = 0; i < sum->count; i++)
        is &= sum->terms[i].scale % factor == 0;
    return is && (is_power_of_two(factor) || affine_range(sum, type, &min, &max));
}

static bool is_whole_runs(const Buffer *tensor, const Op *loop) {
    const Op *rows = tensor->shape[tensor->rank - 2];
    Affine sum = affine_of(rows);
    return is_multiple(&sum, rows->type, row_count(loop));
}

// Whether the access, in a loop over rows and columns, covers a run of narrow rows.
static bool covers_run(const Op *loop, const Op *access, Box *box) {
    const Buffer *tensor = access->buffer;
    int rows = tensor->rank - 2, columns = tensor->rank - 1;
    int64_t bytes = dtype_bytes(tensor->dtype);
    if (tensor->scope != SCOPE_GLOBAL || rows < 0 ||
        !op_is_int(tensor->shape[columns], row_width(loop)) ||
        row_width(loop) * bytes % WIDE_ENOUGH_BYTES == 0 || run_length(loop) * bytes % VECTOR_BYTES)
        return false;
    for (int dim = 0; dim < tensor->rank; dim++)
        if (tensor->strides[dim])
            return false;
    return access->args[columns] == loop->regions[0]->vars[1] && box_of(loop, access, box) &&
           box->axes[rows] == 0 &&
           is_multiple(&box->starts[rows], access->args[rows]->type, row_count(loop)) &&
           (rows == 0 || is_whole_runs(tensor, loop));
}

// Whether all iterations could make the access before the rest of the loop, or after it.
static bool can_leave_loop(const Unit *unit, Op *loop, const Op *access) {
    Accesses within = accesses_within(unit->scratch, loop);
    VEC_EACH (other, &within)
        if (other->op != access && (other->writes || access->kind == OP_STORE) &&
            may_share_bytes(unit->program, other->buffer, buffer_root(access->buffer)))
            return false;
    return access->parent->owner == loop && !has_jump_out(loop) && !first_ordering(loop);
}

static Op *count_runs(const Unit *unit, Op *rows, int64_t rows_each) {
    Program *program = unit->program;
    if (rows->kind == OP_CONST)
        return ir_int(program, rows->type, rows->constant.i / rows_each);
    Op *count = ir_new_op(program, &(Op){.kind = OP_FLOORDIV,
                                         .type = rows->type,
                                         .span = unit->kernel->span,
                                         ARGS(rows, ir_int(program, rows->type, rows_each))});
    ir_insert(&program->host, unit->kernel, count);
    return count;
}

static Buffer *view_as_runs(const Unit *unit, Buffer *tensor, const Op *loop) {
    Program *program = unit->program;
    const char *name = arena_printf(program->arena, "%.200s_runs", tensor->name);
    Buffer *view = ir_new_buffer(program, name, SCOPE_GLOBAL, tensor->dtype, tensor->span);
    int rows = tensor->rank - 2;
    view->base = buffer_root(tensor);
    view->role = tensor->role;
    view->rank = tensor->rank;
    for (int dim = 0; dim < rows; dim++)
        view->shape[dim] = tensor->shape[dim];
    view->shape[rows] = count_runs(unit, tensor->shape[rows], row_count(loop));
    view->shape[rows + 1] = ir_int(program, DT_I32, run_length(loop));
    return view;
}

static bool keeps_rows(Op *loop) {
    FOR_EACH_NESTED (op, loop)
        if (op->buffer && op->buffer->scope == SCOPE_FRAGMENT)
            return true;
    return false;
}

// Going along the runs would scatter any other access that goes along rows now. A load of one row
// for all, such as a bias, is small enough to bear that.
static bool has_other_rows(Op *loop) {
    Op *const *vars = loop->regions[0]->vars;
    FOR_EACH_NESTED (op, loop)
        if (op_info(op->kind)->class == CLASS_ELEMENT && !buffer_is_in_registers(op->buffer) &&
            access_moves_with(op, vars[1]) &&
            (op->kind != OP_LOAD || access_moves_with(op, vars[0])) &&
            (op->kind == OP_ATOMIC || !covers_run(loop, op, &(Box){0})))
            return true;
    return false;
}

static void find_runs(const Unit *unit, Joiner *j, Op *loop) {
    if (loop->arg_count != 2 || loop->layout || row_count(loop) < 2 ||
        run_length(loop) > INT32_MAX / VECTOR_BYTES)
        return;
    bool is_staged = keeps_rows(loop);
    // In a serial loop, a tile would cost two barriers an iteration.
    if (is_staged ? outermost_loop(loop) != NULL : has_other_rows(loop))
        return;
    int64_t spare_bytes = j->spare_bytes;
    FOR_EACH_NESTED (op, loop) {
        Box box;
        if ((op->kind != OP_LOAD && op->kind != OP_STORE) || !covers_run(loop, op, &box) ||
            !box_is_uniform(&j->uniformity, &box))
            continue;
        int64_t bytes = is_staged ? run_length(loop) * dtype_bytes(op->buffer->dtype) : 0;
        if (is_staged && (bytes > spare_bytes || !can_leave_loop(unit, loop, op)))
            continue;
        spare_bytes -= bytes;
        VEC_PUSH(unit->scratch, &j->runs, (Run){box, view_as_runs(unit, op->buffer, loop), NULL});
    }
}

// The run, as a tile of its view.
static Op *build_run_tile(Rewriter *r, const Run *run) {
    const Op *box = build_box_tile(r, &run->box, &(Guard){0});
    Op *starts[MAX_RANK], *extents[MAX_RANK];
    int rows = run->view->rank - 2;
    for (int dim = 0; dim < run->view->rank; dim++) {
        starts[dim] = tile_start(box, dim);
        extents[dim] = dim > rows ? run->view->shape[dim] : build_i32(&r->b, 1);
    }
    starts[rows] = fold_by(&r->b, OP_FLOORDIV, starts[rows], row_count(run->box.loop));
    return build_tile(&r->b, run->view, starts, extents);
}

// Whether the view serves for this block's run. Outside the tensor, either way moves nothing.
static Op *view_has_run(Rewriter *r, const Run *run) {
    Builder *b = &r->b;
    if (is_whole_runs(run->box.access->buffer, run->box.loop))
        return build_bool(b, true);
    return fold_in_range(b, tile_start(build_run_tile(r, run), 0), run->view->shape[0]);
}

static Op *place_in_run(Builder *b, const Op *loop) {
    return fold_add_scaled(b, b->block->vars[1], b->block->vars[0], row_width(loop));
}

static void move_by_rows(Rewriter *r, const Run *run) {
    Buffer *tensor = run->box.access->buffer;
    const Op *box = build_box_tile(r, &run->box, &(Guard){0});
    Builder body = open_parallel(&r->b, 2, run->box.loop->args, NULL);
    Op *place = place_in_run(&body, run->box.loop), *at[MAX_RANK];
    matrix_subscripts(&body, box, body.block->vars[0], body.block->vars[1], at);
    if (run->box.access->kind == OP_LOAD)
        build_store(&body, run->tile, &place, build_load(&body, tensor, at));
    else
        build_store(&body, tensor, at, build_load(&body, run->tile, &place));
}

static void move_whole(Rewriter *r, const Run *run) {
    Op *in_view = build_run_tile(r, run), *tile = build_whole_tile(&r->b, run->tile);
    if (run->box.access->kind == OP_LOAD)
        build(&r->b, &(Op){.kind = OP_COPY, ARGS(in_view, tile)});
    else
        build_copy_loop(&r->b, tile, in_view);
}

// Moves the loop's runs that are loaded, or those that are stored, between tensor and tile.
static void move_runs(Rewriter *r, const Op *loop, OpKind kind) {
    const Joiner *j = r->state;
    VEC_EACH (run, &j->runs) {
        if (run->box.loop != loop || run->box.access->kind != kind)
            continue;
        r->b.span = run->box.access->span;
        Builder outside = r->b;
        Op *is_whole = view_has_run(r, run);
        if (!op_is_int(is_whole, 1)) {
            const Op *branch = build(&outside, &(Op){.kind = OP_IF, ARGS(is_whole)});
            r->b = builder_within(&outside, branch, 1);
            move_by_rows(r, run);
            r->b = builder_within(&outside, branch, 0);
        }
        move_whole(r, run);
        r->b = outside;
    }
}

static void stage_runs(Rewriter *r, Op *loop) {
    Joiner *j = r->state;
    Builder outside = r->b;
    VEC_EACH (run, &j->runs)
        if (run->box.loop == loop)
            run->tile = build_alloc(&r->b, run->view->name, SCOPE_SHARED, run->view->dtype, 1,
                                    (int64_t[]){run_length(loop)});
    move_runs(r, loop, OP_LOAD);
    r->b.block = rewrite_shell(r, loop)->regions[0];
    j->place = place_in_run(&r->b, loop);
    rewrite_block(r, loop->regions[0]);
    r->b = outside;
    move_runs(r, loop, OP_STORE);
}

static void join_loop(Rewriter *r, Op *loop) {
    Joiner *j = r->state;
    Builder outside = r->b;
    Op *are_whole = build_bool(&outside, true);
    VEC_EACH (run, &j->runs)
        if (run->box.loop == loop)
            are_whole = fold_binary(&outside, OP_AND, are_whole, view_has_run(r, run));
    if (!op_is_int(are_whole, 1)) {
        const Op *branch = build(&outside, &(Op){.kind = OP_IF, ARGS(are_whole)});
        Rewriter by_rows = rewrite_fork(r, NULL);
        by_rows.b = builder_within(&outside, branch, 1);
        rewrite_copy(&by_rows, loop);
        rewrite_join(&by_rows);
        r->b = builder_within(&outside, branch, 0);
    }
    r->b = open_parallel(&r->b, 1, (Op *[]){build_i32(&r->b, run_length(loop))}, NULL);
    j->place = r->b.block->vars[0];
    Op *const *vars = loop->regions[0]->vars;
    rewrite_bind(r, vars[0], fold_by(&r->b, OP_FLOORDIV, j->place, row_width(loop)));
    rewrite_bind(r, vars[1], fold_by(&r->b, OP_FLOORMOD, j->place, row_width(loop)));
    rewrite_block(r, loop->regions[0]);
    r->b = outside;
}

static void redirect(Rewriter *r, const Run *run) {
    Op *place = ((const Joiner *)r->state)->place, *at[MAX_RANK] = {place};
    const Op *access = run->box.access;
    Buffer *buffer = run->tile ?: run->view;
    if (!run->tile)
        tile_subscripts(&r->b, build_run_tile(r, run), &place, at);
    if (access->kind == OP_LOAD)
        rewrite_bind(r, access, build_load(&r->b, buffer, at));
    else
        build_store(&r->b, buffer, at, rewrite_value(r, op_last_arg(access)));
}

static bool visit(Rewriter *r, Op *op) {
    const Joiner *j = r->state;
    VEC_EACH (run, &j->runs) {
        if (op == run->box.access)
            redirect(r, run);
        else if (op == run->box.loop)
            (keeps_rows(op) ? stage_runs : join_loop)(r, op);
        else
            continue;
        return true;
    }
    return false;
}

// The planner looks after the loads and stores of a gemm, and an author after those of roles.
// Blocks that meet must all fit at once, which more shared memory might prevent.
static bool is_left_alone(const Unit *unit) {
    FOR_EACH_NESTED (op, unit->kernel)
        if (op->kind == OP_GEMM || op->kind == OP_GRID_SYNC || op->kind == OP_THREADS)
            return true;
    return unit->program->unaligned || is_scheduled_by_hand(unit->kernel);
}

bool join_rows(Unit *unit) {
    Joiner j = {.spare_bytes = SPARE_BYTES_PER_THREAD * unit->kernel->attr[KERNEL_THREADS]};
    if (is_left_alone(unit))
        return true;
    j.uniformity = uniformity_of(unit);
    j.spare_bytes = min_i64(j.spare_bytes, shared_bytes_to_spare(unit));
    FOR_EACH_NESTED (op, unit->kernel)
        if (op->kind == OP_PARALLEL)
            find_runs(unit, &j, op);
    if (j.runs.count)
        rewrite_kernel(unit, visit, &j);
    return true;
}
