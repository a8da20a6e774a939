#include "passes/lower/lower.h"

#include "analysis/by_hand.h"
#include "analysis/control.h"
#include "analysis/windows.h"
#include "base/integer.h"
#include "ir/loops.h"
#include "ir/rewrite.h"
#include "passes/list.h"
#include "passes/lower/register_limit.h"
#include "passes/lower/spills.h"
#include "target/thresholds.h"

#include <math.h>

// In ops of the unrolled result. Beyond the second budget, an array goes to local memory instead.
enum { UNROLL_BUDGET = 4096, UNROLL_BUDGET_FOR_REGISTERS = 16384, COLLECTIVE_OPS = 256 };
enum { MAX_LOWERED_OPS = 2000000 };

typedef struct Values {
    Op *one;
    Op **lanes; // Within a parallel loop.
} Values;

Op *lowered(const Lowering *l, Op *old, int lane) {
    const Values *values = &l->values[old->id];
    if (values->lanes)
        return values->lanes[lane];
    return values->one ? values->one : old;
}

void bind_lowered(Lowering *l, const Op *old, int lane, Op *value) {
    Values *values = &l->values[old->id];
    if (!values->one && !values->lanes && ir_enclosing(old, OP_PARALLEL))
        values->lanes = NEW_ARRAY(l->unit->scratch, Op *, MAX_LANES);
    *(values->lanes ? &values->lanes[lane] : &values->one) = value;
}

static Op shape_for_lane(Lowering *l, const Op *op, int lane, Op **room) {
    Op shape = *op;
    shape.args =
        op->arg_count <= 2 * MAX_RANK ? room : NEW_ARRAY(l->unit->scratch, Op *, op->arg_count);
    for (int i = 0; i < op->arg_count; i++)
        shape.args[i] = lowered(l, op->args[i], lane);
    shape.name = NULL;
    return shape;
}

static Op *copy_for_lane(Lowering *l, const Op *op, int lane) {
    Op *room[2 * MAX_RANK], shape = shape_for_lane(l, op, lane, room);
    Op *made = fold(&l->b, &shape);
    bind_lowered(l, op, lane, made);
    return made;
}

Op *lowered_tile(Lowering *l, const Op *tile) {
    Op *room[2 * MAX_RANK], shape = shape_for_lane(l, tile, 0, room);
    return ir_new_op(l->b.program, &shape);
}

static void lower_into(Lowering *l, const Block *block, Block *region, const Lanes *lanes) {
    Builder outer = l->b;
    l->b.block = region;
    lower_block(l, block, lanes);
    l->b = outer;
}

static bool lanes_agree(const Lowering *l, Op *value, const Lanes *lanes) {
    for (int lane = lanes->first + 1; lane < lanes->end; lane++)
        if (lowered(l, value, lane) != lowered(l, value, lanes->first))
            return false;
    return true;
}

bool all_lanes_active(const Lanes *lanes) {
    for (int lane = lanes->first; lane < lanes->end; lane++)
        if (!op_is_int(lanes->active[lane], 1))
            return false;
    return true;
}

// Whether all lanes can take a real branch on the value. An inactive lane's may be undefined.
static bool can_branch_on(const Lowering *l, Op *value, const Lanes *lanes) {
    return lanes_agree(l, value, lanes) &&
           (all_lanes_active(lanes) || lowered(l, value, lanes->first)->kind == OP_CONST ||
            (lanes->loop && !ir_is_within(value, lanes->loop)));
}

static void lower_op(Lowering *l, Op *op, const Lanes *lanes);

static void lower_lane_by_lane(Lowering *l, Op *op, const Lanes *lanes) {
    Builder outer = l->b;
    Lanes one = *lanes;
    for (int lane = lanes->first; lane < lanes->end; lane++) {
        one.first = lane;
        one.end = lane + 1;
        one.active[lane] = build_bool(&outer, true);
        // A value could not leave a branch, so what has one runs whether it is active or not.
        l->b = op->type == DT_VOID ? open_if(&outer, lanes->active[lane]) : outer;
        lower_op(l, op, &one);
    }
    l->b = outer;
}

// A read of a tensor gives 0 where its predicate fails, so `x if c else 0` needs no select.
static bool is_read_or_zero(const Op *branch) {
    const Op *then = branch->regions[0]->last->args[0],
             *otherwise = branch->regions[1]->last->args[0];
    return then->kind == OP_LOAD && then->buffer->scope == SCOPE_GLOBAL &&
           then->parent == branch->regions[0] && otherwise->kind == OP_CONST &&
           otherwise->constant.i == 0;
}

static void lower_predicated(Lowering *l, const Op *branch, const Lanes *lanes) {
    for (int arm = 0; arm < 2; arm++) {
        if (!branch->regions[arm]->first)
            continue;
        Lanes some = *lanes;
        for (int lane = lanes->first; lane < lanes->end; lane++) {
            Op *condition = lowered(l, branch->args[0], lane);
            some.active[lane] = fold_binary(&l->b, OP_AND, lanes->active[lane],
                                            arm ? fold_not(&l->b, condition) : condition);
        }
        lower_block(l, branch->regions[arm], &some);
    }
    for (int lane = lanes->first; branch->type != DT_VOID && lane < lanes->end; lane++) {
        Op *then = lowered(l, branch->regions[0]->last->args[0], lane);
        Op *otherwise = lowered(l, branch->regions[1]->last->args[0], lane);
        Op *condition = lowered(l, branch->args[0], lane);
        bind_lowered(l, branch, lane,
                     is_read_or_zero(branch) ? then
                                             : fold_select(&l->b, condition, then, otherwise));
    }
}

// Predicated loads leave a pipelined loop one basic block, which ptxas schedules as a whole.
static bool only_issues_loads(const Op *branch) {
    FOR_EACH_OP (op, branch->regions[0])
        if (!op_is_pure(op) && !(op->kind == OP_PARALLEL && op->attr[PARALLEL_ASYNC]))
            return false;
    return !branch->regions[1]->first;
}

static void lower_if(Lowering *l, Op *branch, const Lanes *lanes) {
    Op *condition = lowered(l, branch->args[0], lanes->first);
    bool has_value = branch->type != DT_VOID, is_real = can_branch_on(l, branch->args[0], lanes);
    if (is_real && condition->kind == OP_CONST) {
        const Block *arm = branch->regions[op_is_int(condition, 0)];
        lower_block(l, arm, lanes);
        for (int lane = lanes->first; has_value && lane < lanes->end; lane++)
            bind_lowered(l, branch, lane, lowered(l, arm->last->args[0], lane));
    } else if (!is_real || (has_value && lanes->end - lanes->first > 1) ||
               only_issues_loads(branch)) {
        lower_predicated(l, branch, lanes);
    } else {
        Op *made = copy_for_lane(l, branch, lanes->first);
        for (int arm = 0; arm < 2; arm++) {
            lower_into(l, branch->regions[arm], made->regions[arm], lanes);
            Builder end = builder_within(&l->b, made, arm);
            if (has_value)
                build(&end,
                      &(Op){.kind = OP_YIELD,
                            ARGS(lowered(l, branch->regions[arm]->last->args[0], lanes->first))});
        }
    }
}

// How many ops the loop's body comes to, with its static inner loops unrolled.
static double unrolled_size(const Op *loop) {
    double size = 0;
    for (int i = 0; i < op_info(loop->kind)->region_count; i++) {
        FOR_EACH_OP (op, loop->regions[i]) {
            double iterations = op->kind == OP_FOR && op->args[0]->kind == OP_CONST
                                    ? (double)op->args[0]->constant.i
                                    : 1;
            double inner = unrolled_size(op);
            if (op->kind == OP_PARALLEL)
                size += fmin((double)digits_product(&op->layout->slot) * inner, COLLECTIVE_OPS);
            else
                size += op_info(op->kind)->effects & FX_COLLECTIVE ? COLLECTIVE_OPS : 1;
            size += (iterations <= MAX_UNROLLED_SLOTS ? iterations : 1) * inner;
        }
    }
    return size;
}

// Whether some array can stay in registers only if the loop is unrolled.
static bool indexes_registers(Op *loop) {
    FOR_EACH_NESTED (op, loop)
        for (int dim = 0; op->buffer && buffer_is_in_registers(op->buffer) && op->arg_count &&
                          dim < op->buffer->rank;
             dim++)
            if (depends_on(op->args[dim], loop->regions[0]->vars[0]))
                return true;
    return false;
}

// Unrolled, such a loop has addresses that differ by constants, and loads all of its indices at
// once.
static bool only_starts_copies(Op *loop) {
    bool has_any = false;
    FOR_EACH_NESTED (op, loop) {
        if ((op_info(op->kind)->effects & FX_COLLECTIVE) || op->kind == OP_MBARRIER_WAIT ||
            op->kind == OP_ASYNC_WAIT)
            return false;
        has_any |= op->kind == OP_STORE && op->attr[STORE_ASYNC];
    }
    return has_any;
}

static bool should_unroll(Op *loop, const Op *count, const Lanes *lanes) {
    if (count->kind != OP_CONST || has_jump_out(loop) || count->constant.i > MAX_UNROLLED_SLOTS)
        return false;
    double size = (double)count->constant.i * unrolled_size(loop) * (lanes->end - lanes->first);
    if (count->constant.i <= 1 ||
        (size <= UNROLL_BUDGET &&
         (lanes->loop || loop->attr[FOR_UNROLL] || only_starts_copies(loop))))
        return true;
    return size <= UNROLL_BUDGET_FOR_REGISTERS &&
           (indexes_registers(loop) || steps_through_window(loop));
}

static void bind_all(Lowering *l, const Op *old, const Lanes *lanes, Op *value) {
    for (int lane = lanes->first; lane < lanes->end; lane++)
        bind_lowered(l, old, lane, value);
}

static bool is_single(const Lanes *lanes) {
    return lanes->end - lanes->first == 1 && all_lanes_active(lanes);
}

static void lower_for(Lowering *l, Op *loop, const Lanes *lanes) {
    Op *count = lowered(l, loop->args[0], lanes->first), *var = loop->regions[0]->vars[0];
    if (!is_single(lanes) && (!can_branch_on(l, loop->args[0], lanes) || has_jump_out(loop))) {
        lower_lane_by_lane(l, loop, lanes);
    } else if (should_unroll(loop, count, lanes)) {
        for (int64_t iteration = 0; iteration < count->constant.i; iteration++) {
            bind_all(l, var, lanes, ir_int(l->b.program, var->type, iteration));
            lower_block(l, loop->regions[0], lanes);
        }
    } else {
        Lag outer = l->lag;
        begin_lag(l, loop);
        Block *body = copy_for_lane(l, loop, lanes->first)->regions[0];
        bind_all(l, var, lanes, body->vars[0]);
        lower_into(l, loop->regions[0], body, lanes);
        if (l->lag.gemm)
            finish_lagging_step(l);
        l->lag = outer;
    }
}

static void begin_threads(Lowering *l, Op *thread, int count) {
    l->thread = count == 1 ? build_i32(&l->b, 0) : thread;
    l->thread_count = count;
    l->warp = NULL;
    fold_by(&l->b, OP_FLOORDIV, l->thread, WARP_THREADS); // Here, where uniform_warp will find it.
}

static void lower_threads(Lowering *l, const Op *op, const Lanes *lanes) {
    Block *body = copy_for_lane(l, op, 0)->regions[0];
    Lowering group = *l;
    group.b.block = body;
    begin_threads(&group, body->vars[0], (int)op->attr[THREADS_COUNT]);
    bind_lowered(l, op->regions[0]->vars[0], 0, group.thread);
    lower_block(&group, op->regions[0], lanes);
    l->batch = group.batch;
    l->undefined_count = group.undefined_count;
}

// What is left needs no lowering, but cannot run under a predicate.
static void lower_plainly(Lowering *l, Op *op, const Lanes *lanes) {
    if (!is_single(lanes)) {
        lower_lane_by_lane(l, op, lanes);
        return;
    }
    Op *made = copy_for_lane(l, op, lanes->first);
    if (op->kind == OP_LOOP)
        lower_into(l, op->regions[0], made->regions[0], lanes);
}

// Whether it may come from the math library, whose code branches on its arguments.
static bool is_library_function(const Op *op) {
    switch ((int)op->kind) {
    case OP_EXP:
    case OP_EXP2:
    case OP_TANH:
    case OP_LOG:
    case OP_LOG2:
    case OP_LOG1P:
    case OP_SIN:
    case OP_COS:
    case OP_ERF: return op->type == DT_F64;
    case OP_SQRT:
    case OP_RSQRT:
    case OP_FLOOR:
    case OP_CEIL:
    case OP_TRUNC:
    case OP_ROUND:
    case OP_COPYSIGN:
    case OP_IEEE_FMA:
    case OP_IEEE_DIV:
    case OP_IEEE_SQRT: return false;
    default: return op_info(op->kind)->class == CLASS_MATH;
    }
}

// An inactive lane's arguments may be undefined, so it is given ones, which take no slow path.
static void lower_library_function(Lowering *l, const Op *op, const Lanes *lanes) {
    Op *one = ir_constant(l->b.program, op->type, (Scalar){.f = 1});
    for (int lane = lanes->first; lane < lanes->end; lane++) {
        Op *room[2 * MAX_RANK], shape = shape_for_lane(l, op, lane, room);
        for (int i = 0; i < shape.arg_count; i++)
            if (shape.args[i]->kind != OP_CONST)
                shape.args[i] = fold_select(&l->b, lanes->active[lane], shape.args[i], one);
        bind_lowered(l, op, lane, fold(&l->b, &shape));
    }
}

static void lower_op(Lowering *l, Op *op, const Lanes *lanes) {
    l->b.span = op->span;
    switch ((int)op->kind) {
    case OP_TILE:
    case OP_YIELD: break;
    case OP_IF: lower_if(l, op, lanes); break;
    case OP_FOR: lower_for(l, op, lanes); break;
    case OP_PARALLEL: lower_parallel(l, op, lanes); break;
    case OP_THREADS: lower_threads(l, op, lanes); break;
    case OP_ALLOC: lower_alloc(l, op, lanes); break;
    case OP_STORE:
        if (!lower_store_by_matrices(l, op, lanes))
            lower_access(l, op, lanes);
        break;
    case OP_LOAD:
        if (!lower_load_by_matrices(l, op, lanes))
            lower_access(l, op, lanes);
        break;
    case OP_PEER_STORE:
    case OP_PREFETCH:
    case OP_ATOMIC: lower_access(l, op, lanes); break;
    case OP_ELEMENT_ADDRESS: lower_element_address(l, op, lanes); break;
    case OP_FOLD: lower_fold(l, op); break;
    case OP_GEMM: lower_gemm(l, op); break;
    case OP_GEMM_WAIT: lower_gemm_wait(l, op); break;
    case OP_WRITE_OUT: lower_write_out(l, op); break;
    case OP_WRITE_OUT_WAIT: build(&l->b, &(Op){.kind = OP_TMA_WAIT}); break;
    case OP_RELEASE: lower_release(l, op); break;
    case OP_TMA_COPY:
    case OP_TMA_COPY_OUT: lower_tma_copy(l, op); break;
    case OP_ASYNC_WAIT:
    case OP_TMA_WAIT:
        build(&l->b,
              &(Op){.kind = op->kind, .attr = {op->attr[WAIT_PENDING], op->attr[WAIT_LANDED]}});
        break;
    default:
        if (!op_is_pure(op))
            lower_plainly(l, op, lanes);
        else if (is_library_function(op))
            lower_library_function(l, op, lanes);
        else if (op->kind != OP_DIV || !lower_quotients(l, op, lanes))
            for (int lane = lanes->first; lane < lanes->end; lane++)
                copy_for_lane(l, op, lane);
    }
}

static bool is_too_large(const Program *program) {
    return program->op_count > MAX_LOWERED_OPS;
}

void lower_block(Lowering *l, const Block *block, const Lanes *lanes) {
    FOR_EACH_OP (op, block) {
        const Op *last = l->b.block->last;
        if ((last && (op_info(last->kind)->effects & FX_JUMP)) || is_too_large(l->b.program))
            return;
        lower_op(l, op, lanes);
    }
}

static bool fits_limits(const Unit *unit) {
    if (is_too_large(unit->program))
        return diag_error(unit->diags, unit->kernel->span,
                          "the kernel is too large: compiling it makes over %d operations; repeat "
                          "its statements with a run-time loop instead",
                          MAX_LOWERED_OPS);
    int64_t bytes = 0;
    FOR_EACH_NESTED (op, unit->kernel) {
        if (op->kind != OP_ALLOC || op->buffer->scope != SCOPE_LOCAL)
            continue;
        bytes +=
            buffer_bytes(op->buffer) > 4L * MAX_THREAD_REGISTERS ? buffer_bytes(op->buffer) : 0;
        if (bytes > MAX_LOCAL_BYTES)
            return diag_error(
                unit->diags, op->span,
                "with its part of '%s', each thread would hold %lld bytes, but it can "
                "have %d; use smaller tiles or more threads",
                op->buffer->name, (long long)bytes, MAX_LOCAL_BYTES);
    }
    return true;
}

bool lower_to_threads(Unit *unit) {
    choose_register_limit(unit);
    report_spills(unit);
    Uniformity uniformity = uniformity_of(unit);
    bool is_by_hand = is_scheduled_by_hand(unit->kernel);
    Accesses accesses = accesses_within(unit->scratch, unit->kernel);
    Rewriter r;
    const Block *body = rewrite_begin(&r, unit, NULL, NULL);
    Lowering l = {.unit = unit,
                  .b = r.b,
                  .uniformity = uniformity,
                  .accesses = accesses,
                  .is_by_hand = is_by_hand,
                  .values = NEW_ARRAY(unit->scratch, Values, unit->program->op_count),
                  .storage = NEW_ARRAY(unit->scratch, Storage, unit->program->buffers.count)};
    begin_threads(&l, build(&l.b, &(Op){.kind = OP_THREAD_ID, .type = DT_I32}),
                  (int)unit->kernel->attr[KERNEL_THREADS]);
    Op *always = build_bool(&l.b, true);
    lower_block(&l, body, &(Lanes){.end = 1, .active = {always}, .is_owner = always});
    return fits_limits(unit);
}
