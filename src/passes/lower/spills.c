// Tells the author where fragments cannot all stay in registers.
#include "passes/lower/spills.h"

#include "target/pressure.h"
#include "target/resources.h"

#include <inttypes.h>

// The statement ahead of which the live fragments pass the limit by most.
typedef struct Excess {
    const Unit *unit;
    const Op *statement; // NULL while there is none.
    int64_t needed, limit;
    const char *names;
} Excess;

static void note_excess(void *state, const Op *statement, const Pressure *ahead) {
    Excess *worst = state;
    const Unit *unit = worst->unit;
    int64_t limit = registers_at(unit, statement);
    if (ahead->registers - limit <= worst->needed - worst->limit)
        return;
    Text names = {.arena = unit->scratch};
    VEC_EACH (buffer, &unit->program->buffers)
        if (ahead->is_live[(*buffer)->id] && fragment_registers(*buffer))
            text_printf(&names, "%s'%s'", names.length ? ", " : "", (*buffer)->name);
    *worst = (Excess){unit, statement, ahead->registers, limit, names.chars};
}

void report_spills(const Unit *unit) {
    if (!unit->diags->wants_remarks)
        return;
    Excess worst = {.unit = unit};
    walk_pressure(unit, note_excess, &worst);
    if (worst.statement)
        diag_remark(unit->diags, worst.statement->span,
                    "registers spill to local memory here: each thread has %" PRId64
                    ", and needs %" PRId64 " for %s",
                    worst.limit, worst.needed, worst.names);
}
