#include "target/pressure.h"

#include "analysis/access.h"
#include "base/integer.h"
#include "target/target.h"
#include "target/thresholds.h"

typedef struct Walk {
    const Unit *unit;
    NotePressure *note;
    void *state;
} Walk;

int64_t fragment_registers(const Buffer *buffer) {
    int64_t slots = buffer->layout ? digits_product(&buffer->layout->slot) : 0;
    return slots > MAX_UNROLLED_SLOTS
               ? 0
               : ceil_div(slots * dtype_bytes(buffer->dtype), REGISTER_BYTES);
}

static void set_live(Pressure *p, const Buffer *buffer, bool is_live) {
    if (p->is_live[buffer->id] != is_live)
        p->registers += is_live ? fragment_registers(buffer) : -fragment_registers(buffer);
    p->is_live[buffer->id] = is_live;
}

static void walk_block(const Walk *w, Pressure *p, const Block *block);

// Of a branch, only the arm that needs more counts: ptxas may put off what one arm alone reads.
// What a role reads is in its own threads, and costs the others nothing.
static void walk_regions(const Walk *w, Pressure *p, const Op *op) {
    if (!op->regions[1] && op->kind != OP_THREADS) {
        walk_block(w, p, op->regions[0]);
        return;
    }
    size_t bytes = sizeof(bool) * (size_t)w->unit->program->buffers.count;
    Pressure first_arm = {arena_copy(w->unit->scratch, p->is_live, bytes), p->registers};
    walk_block(w, &first_arm, op->regions[0]);
    if (!op->regions[1])
        return;
    walk_block(w, p, op->regions[1]);
    if (first_arm.registers > p->registers)
        *p = first_arm;
}

static void walk_block(const Walk *w, Pressure *p, const Block *block) {
    for (Op *op = block->last; op; op = op->prev) {
        if (op->kind == OP_ALLOC) {
            set_live(p, op->buffer, false);
        } else if (op->regions[0] && op->kind != OP_PARALLEL) {
            walk_regions(w, p, op);
        } else {
            Accesses accesses = accesses_within(w->unit->scratch, op);
            for (int i = accesses.count - 1; i >= 0; i--)
                set_live(p, accesses.at[i].buffer, accesses.at[i].reads);
            if (accesses.count)
                w->note(w->state, op, p);
        }
    }
}

void walk_pressure(const Unit *unit, NotePressure *note, void *state) {
    Pressure p = {.is_live = NEW_ARRAY(unit->scratch, bool, unit->program->buffers.count)};
    walk_block(&(Walk){unit, note, state}, &p, unit->kernel->regions[0]);
}
