// A plan in words, for `tlc --emit plan`.
#include "passes/schedule/deals.h"
#include "passes/schedule/plan.h"
#include "target/gemm.h"
#include "target/matrix_unit.h"
#include "target/resources.h"

static void begin_line(Text *text, const char *topic, Span span) {
    text_printf(text, "  %-10s ", topic);
    if (span.line)
        text_printf(text, "line %d: ", span.line);
}

static void print_role(Text *text, const char *name, int first, int count, int registers) {
    begin_line(text, "role", (Span){0});
    text_printf(text, "%s: threads %d to %d, with up to %d registers each\n", name, first,
                first + count - 1, registers);
}

static void print_roles(Text *text, const Unit *unit, Roles roles) {
    if (!roles.producer_threads) {
        print_role(text, "the block", 0, (int)unit->kernel->attr[KERNEL_THREADS],
                   thread_registers(unit));
        return;
    }
    int share = launch_registers(roles.consumer_threads + roles.producer_threads);
    print_role(text, "consumers", 0, roles.consumer_threads, roles.consumer_registers ?: share);
    print_role(text, "producer", roles.consumer_threads, roles.producer_threads,
               roles.producer_registers ?: share);
}

static void print_blocks(Text *text, const Plan *plan) {
    static const char *const deals[] = {
        [DEAL_NONE] = "one for each tile",
        [DEAL_IN_ORDER] = "persistent, dealt tiles in waves",
        [DEAL_ZIGZAG] = "persistent, dealt tiles in waves that go back and forth",
        [DEAL_RISING] = "persistent, dealt tiles in sweeps, since their work rises",
        [DEAL_FALLING] = "persistent, dealt tiles in sweeps, since their work falls"};
    begin_line(text, "blocks", (Span){0});
    text_printf(text, "%s", deals[plan->deal]);
    if (plan->axes != AXES_XYZ)
        text_printf(text, "; along %c first, then %c", 'x' + axis_in_order(plan->axes, 0),
                    'x' + axis_in_order(plan->axes, 1));
    if (plan->strip_rows)
        text_printf(text, "; down strips of %lld rows", (long long)plan->strip_rows);
    if (plan->pairs)
        text_printf(text, "; in pairs along %c", plan->pairs == PAIRS_ALONG_X ? 'x' : 'y');
    text_printf(text, "\n");
}

static void print_supply(Text *text, const Supply *supply) {
    static const char *const fillers[] = {[FILLER_NONE] = "filled just before its use",
                                          [FILLER_PRODUCER] = "loaded by the producer and the TMA",
                                          [FILLER_AHEAD] = "loaded ahead with cp.async",
                                          [FILLER_COMPUTED] = "computed under the gemm before it"};
    int stages = supply->filler ? supply->stages : 1;
    begin_line(text, "tile", supply->fills.at[0]->span);
    bool is_gathered = supply->filler == FILLER_PRODUCER && supply->kind == SUPPLY_GATHER;
    text_printf(text, "%s is %s; ", supply->tile->name,
                is_gathered ? "gathered by the producer with cp.async" : fillers[supply->filler]);
    if (supply->is_multicast)
        text_printf(text, "each block of a pair loads half of it for both; ");
    if (supply->leader)
        text_printf(text, "it goes on through the stages of line %d\n",
                    supply->leader->fills.at[0]->span.line);
    else
        text_printf(text, "%d stage%s of %lld bytes\n", stages, stages == 1 ? "" : "s",
                    (long long)buffer_bytes(supply->tile));
}

static void print_output(Text *text, const Plan *plan, const Output *output) {
    begin_line(text, "epilogue", output->store->span);
    text_printf(text, "%s is stored by ", output->store->buffer->name);
    const Output *lender = output->slabs ? output_lender(&plan->outputs, output) : NULL;
    if (!output->slabs)
        text_printf(text, "each thread from its registers\n");
    else
        text_printf(text, "%s%s, through ", output->by_tma ? "the TMA" : "each warp in whole rows",
                    output->is_transposed ? ", transposed" : "");
    if (lender)
        text_printf(text, "the slabs of line %d\n", lender->store->span.line);
    else if (output->slabs)
        text_printf(text, "%d slab%s of %lld bytes\n", output->slabs, output->slabs == 1 ? "" : "s",
                    (long long)output_slab_bytes(output));
}

static void print_gemms(Text *text, const Unit *unit, const Plan *plan) {
    FOR_EACH_NESTED (op, unit->kernel) {
        if (op->kind != OP_GEMM)
            continue;
        Gemm gemm = gemm_of(op);
        begin_line(text, "gemm", op->span);
        text_printf(text, "%lld by %lld by %lld on %s, with %d by %d warps\n", (long long)gemm.m,
                    (long long)gemm.n, (long long)gemm.k, matrix_unit_of(op)->name, gemm.warps.rows,
                    gemm.warps.columns);
    }
    VEC_EACH (skewed, &plan->skewed) {
        begin_line(text, "overlap", skewed->loop->span);
        text_printf(text, "the second gemm runs an iteration late%s\n",
                    skewed->skew == SKEW_IN_TURNS ? ", and the warpgroups take turns" : "");
    }
}

void plan_print(Text *text, const Unit *unit, const Plan *plan) {
    text_printf(text, "%s, line %d, for %s\n", unit->program->name, unit->kernel->span.line,
                unit->target->name);
    print_roles(text, unit, plan->roles);
    print_blocks(text, plan);
    VEC_EACH (supply, &plan->supplies)
        print_supply(text, supply);
    print_gemms(text, unit, plan);
    VEC_EACH (output, &plan->outputs)
        print_output(text, plan, output);
    begin_line(text, "shared", (Span){0});
    text_printf(text, "about %lld of %d bytes\n", (long long)plan->shared_bytes,
                unit->target->shared_bytes);
    begin_line(text, "registers", (Span){0});
    text_printf(text, "%lld of each thread's hold the gemms' fragments\n",
                (long long)plan->fragment_registers);
    VEC_EACH (declined, &plan->declined) {
        begin_line(text, "declined", declined->span);
        text_printf(text, "%s: %s\n", declined->what, declined->why);
    }
}
