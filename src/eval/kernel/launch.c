// `with T.Kernel`, and what can be settled only when its whole body is known.
#include "eval/kernel/kernel.h"

enum { MAX_GRID_YZ = 65535 };

static void drop_after_jumps(Op *kernel) {
    FOR_EACH_NESTED (op, kernel)
        while ((op_info(op->kind)->effects & FX_JUMP) && op->next)
            discard(op->next);
}

// A load from a tensor at a run-time address stands alone in a branch, which is its guard.
static bool is_guarded_load(const Op *op) {
    const Op *load = op->kind == OP_IF ? op->regions[0]->first : NULL;
    return load && load->kind == OP_LOAD && load->buffer->role == ROLE_MEMORY && load->next &&
           load->next->kind == OP_YIELD && op->regions[1]->first->kind == OP_YIELD;
}

// The loads of corners and of places; see region.c. Their indices may be loads too, which stay.
// So does a load that a debugger may be asked for by name.
static void drop_unused_loads(const Eval *ev, Arena *scratch, Op *kernel) {
    bool *is_used = NEW_ARRAY(scratch, bool, ev->b.program->op_count - kernel->id);
    OpVec loads = {0};
    FOR_EACH_NESTED (op, kernel) {
        for (int i = 0; i < op->arg_count; i++)
            if (op->args[i]->id > kernel->id)
                is_used[op->args[i]->id - kernel->id] = true;
        if ((op->kind == OP_LOAD || is_guarded_load(op)) && !(op->name && ev->options->outline))
            VEC_PUSH(scratch, &loads, op);
    }
    VEC_EACH (load, &loads)
        if (!is_used[(*load)->id - kernel->id])
            discard(*load);
}

static void settle(Eval *ev, Launch *launch, int first_buffer) {
    Op *kernel = launch->kernel;
    Arena scratch = {0};
    move_last(kernel);
    drop_after_jumps(kernel);
    drop_unused_loads(ev, &scratch, kernel);
    settle_overruns(ev, &scratch, kernel);
    localise_fragments(ev, &scratch, kernel, first_buffer);
    bool has_roles = find_roles(ev, kernel);
    follow_fixed_layouts(ev, &scratch, launch);
    if (has_roles && !ev->failed)
        house_fragments(ev->b.program, &scratch, kernel);
    if (!ev->failed)
        settle_waits(ev, &scratch, kernel);
    arena_free(&scratch);
}

static Op *insert_first(Eval *ev, const Op *shape) {
    Block *body = ev->launch->kernel->regions[0];
    Op *op = ir_new_op(ev->b.program, shape);
    op->span = ev->b.span;
    ir_insert(body, body->first, op);
    return op;
}

Block *launch_prologue(Eval *ev) {
    Launch *launch = ev->launch;
    if (!launch->prologue) {
        Op *thread = ir_new_op(ev->b.program, &(Op){.kind = OP_THREAD_ID, .type = DT_I32});
        insert_first(ev, &(Op){.kind = OP_BARRIER});
        Op *is_first = insert_first(
            ev, &(Op){.kind = OP_EQ, .type = DT_BOOL, ARGS(thread, emit_int(ev, DT_I32, 0))});
        ir_insert(is_first->parent, is_first, thread);
        launch->prologue =
            ir_new_op(ev->b.program, &(Op){.kind = OP_IF, .span = ev->b.span, ARGS(is_first)});
        ir_insert(is_first->parent, is_first->next, launch->prologue);
    }
    return launch->prologue->regions[0];
}

static Op *kernel_new(Eval *ev, const Context *context) {
    Op *grid[3];
    for (int axis = 0; axis < 3; axis++) {
        Op *extent = axis < context->grid.rank ? context->grid.at[axis] : emit_int(ev, DT_I32, 1);
        int most = axis ? MAX_GRID_YZ : INT32_MAX;
        if (extent->kind == OP_CONST && extent->constant.i > most)
            fail(ev, "the grid has %s blocks along %c, but a GPU allows %d",
                 describe_op(ev, extent), "xyz"[axis], most);
        grid[axis] = emit_cast(ev, DT_I32, extent);
    }
    Op shape = {.kind = OP_KERNEL, .args = grid, .arg_count = 3};
    shape.attr[KERNEL_THREADS] = context->threads[0] * context->threads[1] * context->threads[2];
    for (int axis = 0; axis < 3; axis++)
        shape.attr[KERNEL_CLUSTER_X + axis] = context->cluster[axis];
    return emit(ev, &shape);
}

// One thread of the first block speaks for the launch.
static void check_assertions(Eval *ev, const Op *kernel) {
    if (!ev->assertions.count)
        return;
    Block *outer = ev->b.block;
    Op *const *block = kernel->regions[0]->vars;
    Op *any = emit_binary(ev, OP_OR, emit_binary(ev, OP_OR, block[0], block[1]), block[2]);
    if_begin(ev, apply_unary(ev, TOKEN_NOT, scalar_value(any)));
    sweep_begin(ev, &(Shape){0}, false);
    VEC_EACH (assertion, &ev->assertions) {
        ev->b.span = assertion->span;
        emit_assertion(ev, assertion->condition, assertion->message);
    }
    ev->assertions.count = 0;
    ev->b.block = outer;
}

Flow exec_launch(Eval *ev, const Node *node, const Node *item, const Context *context) {
    if (ev->launch)
        fail(ev, "a T.Kernel cannot be inside another");
    else if (!ev->signature)
        fail(ev, "T.Kernel belongs in a function marked @tilelang.jit or @T.prim_func");
    if (ev->failed || ev->is_survey)
        return ev->failed ? FLOW_STOP : FLOW_NEXT;
    Launch *launch = NEW(ev->arena, Launch);
    int first_buffer = ev->b.program->buffers.count;
    launch->kernel = kernel_new(ev, context);
    if (!launch->kernel)
        return FLOW_STOP;
    Block *host = ev->b.block;
    Value blocks[3];
    for (int axis = 0; axis < 3; axis++) {
        launch->threads[axis] = context->threads[axis];
        blocks[axis] = scalar_value(launch->kernel->regions[0]->vars[axis]);
    }
    launch->grid_rank = context->grid.rank;
    ev->launch = launch;
    ev->signature->launch_count++;
    enter_region(ev, launch->kernel, 0);
    check_assertions(ev, launch->kernel);
    if (item->target)
        bind_target(ev, item->target,
                    context->grid.rank > 1 ? tuple_of(ev, blocks, context->grid.rank) : blocks[0]);
    Flow flow = exec_with(ev, node, item->next);
    ev->b.block = host;
    ev->launch = NULL;
    if (!ev->failed)
        settle(ev, launch, first_buffer);
    return flow;
}
