#include "passes/schedule/skew.h"

#include "analysis/control.h"
#include "analysis/dependence.h"
#include "analysis/ordering.h"
#include "base/integer.h"
#include "target/gemm.h"
#include "target/matrix_unit.h"
#include "target/resources.h"
#include "target/thresholds.h"

typedef struct Divider {
    const Unit *unit;
    const Supplies *supplies;
    Sections *sections;
} Divider;

static bool is_producers(const Supplies *supplies, const Op *op) {
    const Supply *supply = supply_filled_by(supplies, op);
    return supply && supply->filler == FILLER_PRODUCER;
}

// Pure ops are computed wherever they are needed, and buffers are declared once, ahead of it all.
static bool is_work(const Divider *d, const Op *op) {
    return !op_is_pure(op) && op->kind != OP_ALLOC && op->kind != OP_RING_WAIT &&
           op->kind != OP_RING_RELEASE && !is_producers(d->supplies, op);
}

static bool uses_value(Op *statement, const Op *value) {
    FOR_EACH_NESTED (op, statement)
        for (int i = 0; !op_is_pure(op) && i < op->arg_count; i++)
            if (depends_on(op->args[i], value))
                return true;
    return false;
}

bool wants_skew(const Op *loop) {
    return loop->kind == OP_FOR && loop->args[0]->facts.max > 1 &&
           count_asynchronous_gemms(loop->regions[0]) >= 2;
}

static const char *find_gemms(const Divider *d) {
    Sections *s = d->sections;
    FOR_EACH_NESTED (op, s->loop) {
        const Supply *supply = supply_filled_by(d->supplies, op);
        if (is_producers(d->supplies, op))
            continue;
        if (op->kind == OP_COPY || (supply && supply->filler) || op->kind == OP_RING_ACQUIRE)
            return "the threads fill a shared tile in it themselves";
        if (op->kind == OP_BARRIER || op->kind == OP_GRID_SYNC || op->kind == OP_WRITE_OUT ||
            op_orders(op))
            return "its threads meet, or it has an atomic with a memory order";
        if (op->kind != OP_GEMM)
            continue;
        if (!gemm_is_asynchronous(op) || op->parent->owner != s->loop || s->second)
            return "it has a third gemm";
        *(s->first ? &s->second : &s->first) = op;
    }
    if (!s->second || s->second->args[GEMM_A]->buffer->scope != SCOPE_FRAGMENT)
        return "the second one's A is no fragment";
    return has_jump_out(s->loop) ? "it has a break, a continue or a return" : NULL;
}

// The tail takes along all that shares a loaded value with it. A lone warpgroup's tail also takes
// what touches its accumulator, so that the middle need not wait for it. Where there are several,
// that work would only lengthen each one's turn at the tensor cores.
static void grow_tail(const Divider *d) {
    const Sections *s = d->sections;
    Buffer *accumulator = s->second->args[GEMM_C]->buffer;
    bool is_alone = ir_thread_count(s->loop) == WARPGROUP_THREADS;
    for (Op *op = s->first->next; op != s->second; op = op->next) {
        Accesses accesses = accesses_within(d->unit->scratch, op);
        bool feeds_second = is_work(d, op) && op->type != DT_VOID && uses_value(s->second, op);
        if ((is_alone && any_access(&accesses, accumulator)) || feeds_second)
            s->of[op->id] = SECTION_TAIL;
        FOR_EACH_OP (user, s->loop->regions[0])
            if (feeds_second && uses_value(user, op))
                s->of[user->id] = SECTION_TAIL;
    }
}

// A wait goes with the work that follows it, and a release with the work before it.
static void place_ring_ops(const Divider *d) {
    const Sections *s = d->sections;
    FOR_EACH_OP (op, s->loop->regions[0]) {
        const Op *work = op;
        bool waits = op->kind == OP_RING_WAIT;
        while ((waits || op->kind == OP_RING_RELEASE) && work && !is_work(d, work))
            work = waits ? work->next : work->prev;
        s->of[op->id] = work ? s->of[work->id] : s->of[op->id];
    }
}

// The tail moves past the rest of its own iteration, and past the head of the next.
static bool can_reorder(const Divider *d) {
    const Sections *s = d->sections;
    FOR_EACH_OP (a, s->loop->regions[0]) {
        bool is_later = false;
        Accesses moved = accesses_within(d->unit->scratch, a);
        FOR_EACH_OP (b, s->loop->regions[0]) {
            is_later |= a == b;
            Section from = s->of[a->id], to = s->of[b->id];
            if (from == to || op_is_pure(a) || op_is_pure(b))
                continue;
            if (a->type != DT_VOID && uses_value(b, a))
                return false;
            if (from != SECTION_TAIL || (to != SECTION_HEAD && !is_later) || !is_work(d, a) ||
                !is_work(d, b))
                continue;
            Accesses passed = accesses_within(d->unit->scratch, b);
            if (accesses_conflict(d->unit->program, &moved, &passed))
                return false;
        }
    }
    return true;
}

// The producer loads in order, so to reach the next head's tiles it needs a stage beside the one
// that the tail holds.
static const char *why_stages_get_in_the_way(const Divider *d, const Supply *supply) {
    const Sections *s = d->sections;
    const Block *body = s->loop->regions[0];
    Op *fill = supply->fills.at[0];
    if (supply->filler != FILLER_PRODUCER || !ir_is_within(fill, s->loop))
        return NULL;
    Section section = s->of[statement_in(body, supply->first_use)->id];
    FOR_EACH_OP (op, body) {
        Accesses accesses = is_work(d, op) ? accesses_within(d->unit->scratch, op) : (Accesses){0};
        if (any_access(&accesses, supply->tile) && s->of[op->id] != section)
            return "one loaded tile serves more than one of them";
    }
    bool is_stuck = section == SECTION_TAIL && (supply->stages < 2 || fill->parent != body);
    return is_stuck ? "the second one's tiles have no second stage" : NULL;
}

const char *divide_into_sections(const Unit *unit, const Supplies *supplies, Op *loop,
                                 Sections *sections) {
    Divider d = {unit, supplies, sections};
    *sections = (Sections){loop, .of = NEW_ARRAY(unit->scratch, Section, unit->program->op_count)};
    const char *obstacle = find_gemms(&d);
    if (obstacle)
        return obstacle;
    int64_t registers = gemm_registers(unit, loop);
    int64_t warpgroup_pairs = max_i64(ir_thread_count(loop), 2L * WARPGROUP_THREADS);
    if (registers * warpgroup_pairs > MAX_OVERLAPPED_REGISTERS * 2L * WARPGROUP_THREADS)
        return "their fragments take too many registers";
    Section section = SECTION_HEAD;
    bool is_past_first = false;
    FOR_EACH_OP (op, loop->regions[0]) {
        if (is_past_first && section == SECTION_HEAD && is_work(&d, op))
            section = SECTION_MIDDLE;
        section = op == sections->second ? SECTION_TAIL : section;
        is_past_first |= op == sections->first;
        sections->of[op->id] = section;
    }
    grow_tail(&d);
    place_ring_ops(&d);
    VEC_EACH (supply, supplies)
        obstacle = obstacle ? obstacle : why_stages_get_in_the_way(&d, supply);
    return obstacle || can_reorder(&d) ? obstacle
                                       : "the next iteration needs the second one's result";
}

// A barrier for all consumers within a turn would wait for those whose turn it is not.
const char *why_no_turns(const Unit *unit, const Supplies *supplies, const Sections *sections) {
    Accesses all = accesses_within(unit->scratch, sections->loop);
    VEC_EACH (access, &all) {
        const Op *statement = statement_in(sections->loop->regions[0], access->op);
        if (sections->of[statement->id] == SECTION_MIDDLE || is_producers(supplies, access->op) ||
            buffer_is_in_registers(access->buffer))
            continue;
        VEC_EACH (other, &all)
            if (other->buffer == access->buffer && other->writes &&
                !is_producers(supplies, other->op))
                return "the loop writes memory that a turn touches";
    }
    return NULL;
}
