// A wgmma holds the registers of its sums from the moment that it starts, and ptxas moves no work
// across it. If the live fragments would then spill, and the loops that follow are the last to read
// some of them, the gemm starts after those loops:
//
//     gemm @q, @h, true, @o                    parallel { @tile[i, j] = @p[i, j] * @g[i, j] }
//     parallel { @tile[i, j] = @p[i, j] ...    gemm @q, @h, true, @o
#include "analysis/dependence.h"
#include "analysis/ordering.h"
#include "passes/list.h"
#include "passes/sync/authors_waits.h"
#include "target/gemm.h"
#include "target/matrix_unit.h"
#include "target/pressure.h"
#include "target/resources.h"
#include "target/thresholds.h"

static void note_registers(void *state, const Op *statement, const Pressure *ahead) {
    int64_t *registers = state;
    registers[statement->id] = ahead->registers;
}

static bool may_pass(const Unit *unit, const Accesses *gemm, Op *statement) {
    if (statement->kind != OP_PARALLEL || (ir_effects(statement) & FX_SYNC))
        return op_is_pure(statement) || statement->kind == OP_ALLOC;
    Accesses accesses = accesses_within(unit->scratch, statement);
    return !first_ordering(statement) && !accesses_conflict(unit->program, &accesses, gemm);
}

// The statement ahead of which the gemm's sums first fit. NULL if they fit where the gemm is, and
// if it cannot get that far.
static Op *first_with_room(const Unit *unit, const int64_t *registers, Op *gemm) {
    Accesses accesses = accesses_within(unit->scratch, gemm);
    int64_t room = registers_at(unit, gemm) - FEWEST_SPARE_REGISTERS;
    bool is_crowded = false;
    for (Op *op = gemm->next; op; op = op->next) {
        if (registers[op->id] > 0 && registers[op->id] <= room)
            return is_crowded ? op : NULL;
        is_crowded |= registers[op->id] > room;
        if (!may_pass(unit, &accesses, op))
            break;
    }
    return NULL;
}

bool delay_gemms(Unit *unit) {
    OpVec gemms = {0};
    FOR_EACH_NESTED (op, unit->kernel)
        if (gemm_is_asynchronous(op) && op_is_int(op->args[GEMM_CLEAR], 1))
            VEC_PUSH(unit->scratch, &gemms, op);
    if (!gemms.count || has_unawaited_gemm(unit->kernel)) // An author's waits count the gemms.
        return true;
    int64_t *registers = NEW_ARRAY(unit->scratch, int64_t, unit->program->op_count);
    walk_pressure(unit, note_registers, registers);
    VEC_EACH (gemm, &gemms) {
        Op *place = first_with_room(unit, registers, *gemm);
        if (place) {
            ir_remove(*gemm);
            ir_insert(place->parent, place, *gemm);
        }
    }
    return true;
}
