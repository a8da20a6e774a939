#include "model/statements.h"

#include "analysis/access.h"
#include "analysis/coalescing.h"
#include "analysis/region.h"
#include "base/integer.h"
#include "ir/cluster.h"
#include "layout/swizzle.h"
#include "model/rates.h"
#include "model/tiles.h"
#include "target/matrix_unit.h"
#include "tlc/profile.h"

#include <math.h>

enum { CACHED_TENSOR_BYTES = 64 << 10 };

static bool is_linear(const Op *op) {
    return dtype_is_integer(op->type) &&
           (op->kind == OP_ADD || op->kind == OP_SUB || op->kind == OP_MUL || op->kind == OP_CAST);
}

Survey survey_open(const Unit *unit, const Card *card, const int64_t *values) {
    Arena *arena = unit->scratch;
    int op_count = unit->program->op_count, buffer_count = unit->program->buffers.count;
    Survey survey = {.unit = unit,
                     .card = card,
                     .sample = sample_open(unit, values),
                     .allocs = NEW_ARRAY(arena, const Op *, buffer_count),
                     .requests = NEW_ARRAY(arena, Request, op_count),
                     .traffic = NEW_ARRAY(arena, Traffic, buffer_count)};
    FOR_EACH_NESTED (op, unit->kernel)
        if (op->kind == OP_ALLOC)
            survey.allocs[op->buffer->id] = op;
    return survey;
}

// Warps that have no iteration of a parallel loop skip it.
static double warps_at(const Op *op) {
    const Op *loop = ir_enclosing(op, OP_PARALLEL);
    int64_t threads = loop ? digits_product(&loop->layout->thread) : INT64_MAX;
    return (double)ceil_div(min_i64(threads, ir_thread_count(op)), WARP_THREADS);
}

// How often a thread computes the op: once for all its slots that give the same operands.
static double instances_of(const Survey *survey, const Op *op) {
    const Op *loop = ir_enclosing(op, OP_PARALLEL);
    Causes causes = causes_of(&survey->sample, op) >> FIRST_PARALLEL_CAUSE;
    double count = 1;
    for (int i = 0; loop && i < loop->layout->slot.count; i++) {
        Digit digit = loop->layout->slot.at[i];
        if (op->kind == OP_ATOMIC || (digit.axis != NO_AXIS && causes >> digit.axis & 1))
            count *= (double)digit.extent;
    }
    return count;
}

// Arithmetic.

typedef struct Price {
    double instructions, special_functions;
} Price;

static Price price_of_function(const Op *op, bool is_fast) {
    switch (op->kind) {
    case OP_FLOOR:
    case OP_CEIL:
    case OP_TRUNC:
    case OP_COPYSIGN:
    case OP_IEEE_FMA: return (Price){1, 0};
    case OP_EXP2:
    case OP_RSQRT: return (Price){FAST_FUNCTION_INSTRUCTIONS, 1};
    case OP_EXP:
    case OP_LOG:
    case OP_LOG2:
    case OP_SQRT:
    case OP_TANH:
    case OP_SIN:
    case OP_COS:
        return (Price){is_fast ? FAST_FUNCTION_INSTRUCTIONS + 1 : FUNCTION_INSTRUCTIONS, 1};
    default: return (Price){2 * FUNCTION_INSTRUCTIONS, 1};
    }
}

static bool fuses_with_product(const Survey *survey, const Op *op) {
    for (int i = 0; (op->kind == OP_ADD || op->kind == OP_SUB) && i < op->arg_count; i++)
        if (op->args[i]->kind == OP_MUL &&
            instances_of(survey, op->args[i]) == instances_of(survey, op))
            return true;
    return false;
}

static Price price_of(const Survey *survey, const Op *op) {
    bool is_fast = survey->unit->program->fast_math, is_float = dtype_is_float(op->type);
    bool divides = op->kind == OP_DIV || may_divide_by_zero(op);
    if (op_info(op->kind)->class == CLASS_MATH)
        return price_of_function(op, is_fast);
    if (divides && op->args[1]->kind != OP_CONST) {
        double reciprocals = instances_of(survey, op->args[1]) / instances_of(survey, op);
        return is_fast && is_float ? (Price){2, reciprocals} : (Price){FUNCTION_INSTRUCTIONS, 1};
    }
    // The slots' integers differ by constants, which go into addresses and comparisons.
    if (is_linear(op) && ir_enclosing(op, OP_PARALLEL))
        return (Price){1 / instances_of(survey, op), 0};
    if (op->kind == OP_BITCAST || fuses_with_product(survey, op))
        return (Price){0, 0};
    bool goes_in_pairs = is_float && dtype_bits(op->type) <= 16;
    return (Price){goes_in_pairs ? 0.5 : 1, 0};
}

static Effort effort_of_arithmetic(const Survey *survey, const Op *op) {
    Price price = price_of(survey, op);
    double count = instances_of(survey, op) * warps_at(op) * (op->type == DT_F64 ? 2 : 1);
    return (Effort){.work = {.instructions = count * price.instructions,
                             .special_functions = count * price.special_functions}};
}

// Memory.

double tensor_bytes(Survey *survey, const Buffer *tensor) {
    double bytes = dtype_bytes(tensor->dtype);
    for (int dim = 0; dim < tensor->rank; dim++)
        bytes *= (double)sample_value(&survey->sample, tensor->shape[dim]);
    return bytes;
}

static Traffic *traffic_at(Survey *survey, const Op *place) {
    Traffic *traffic = &survey->traffic[buffer_root(place->buffer)->id];
    for (int dim = 0; dim < place->buffer->rank; dim++)
        traffic->causes |= causes_of(&survey->sample, place->args[dim]);
    return traffic;
}

static Filler filler_of(const Survey *survey, Buffer *tile) {
    const Op *alloc = survey->allocs[buffer_root(tile)->id];
    return alloc ? (Filler)alloc->attr[ALLOC_FILLER] : FILLER_NONE;
}

// The stages of the ring through which the tile is loaded ahead of its use, or 0.
static int stages_ahead(const Survey *survey, Buffer *tile) {
    Filler filler = filler_of(survey, tile);
    if (filler == FILLER_NONE || filler == FILLER_COMPUTED)
        return 0;
    return (int)survey->allocs[buffer_root(tile)->id]->attr[ALLOC_STAGES];
}

bool is_left_to_producer(const Survey *survey, Op *loop) {
    FOR_EACH_NESTED (op, loop)
        if (op->kind == OP_STORE && filler_of(survey, op->buffer) == FILLER_PRODUCER)
            return true;
    return false;
}

// The tile of a ring that the load's parallel loop fills with it, or NULL.
static Buffer *ring_filled_by(const Survey *survey, const Op *load) {
    Op *loop = ir_enclosing(load, OP_PARALLEL);
    FOR_EACH_NESTED (op, loop)
        if (op->kind == OP_STORE && op->buffer->scope == SCOPE_SHARED &&
            stages_ahead(survey, op->buffer) && is_fetched(op_last_arg(op)) &&
            op->buffer->dtype == load->type)
            return op->buffer;
    return NULL;
}

static void load_from_tensor(Survey *survey, const Op *load, double bytes, Effort *effort) {
    traffic_at(survey, load)->loaded_bytes += survey->repeats * bytes;
    Buffer *ring = ring_filled_by(survey, load);
    if (ring) {
        effort->ahead_bytes = effort->work.loaded_bytes = bytes;
        effort->ahead_stages = stages_ahead(survey, ring);
        return;
    }
    double instances = instances_of(survey, load);
    int elements = survey->requests[load->id].elements;
    effort->loads.registers =
        instances / elements *
        (double)ceil_div((int64_t)elements * dtype_bytes(load->type), REGISTER_BYTES);
    // All blocks of an SM read such a tensor, so they find it in the L1 cache.
    if (tensor_bytes(survey, load->buffer) <= CACHED_TENSOR_BYTES &&
        !(causes_of(&survey->sample, load) & CAUSE_GRID))
        return;
    effort->work.loaded_bytes = bytes;
    effort->loads.trips = ceil(instances / BATCH_SLOTS);
}

// Of threads that move whole rows between a tensor and shared memory, as wide as the rows allow.
static Work work_of_moving_rows(const Survey *survey, const Buffer *tensor, double bytes) {
    int width_bytes = 1 << row_alignment_bits(survey->unit->program, tensor);
    double requests = bytes / width_bytes / WARP_THREADS;
    return (Work){.instructions = requests * COPY_INSTRUCTIONS,
                  .wavefronts = width_bytes < SMALLEST_CP_ASYNC_BYTES ? 2 * requests
                                                                      : bytes / BANK_ROW_BYTES};
}

// A store through slabs goes to shared memory first, and leaves in whole rows.
static void store_to_tensor(Survey *survey, const Op *op, double bytes, Effort *effort) {
    bool is_atomic = op->kind == OP_ATOMIC;
    if (op->attr[is_atomic ? ATOMIC_SLABS : STORE_SLABS]) {
        bytes =
            warps_at(op) * WARP_THREADS * instances_of(survey, op) * dtype_bytes(op->buffer->dtype);
        effort->work = work_of_moving_rows(survey, op->buffer, bytes);
        effort->work.wavefronts += bytes / BANK_ROW_BYTES;
        effort->behind_bytes = is_atomic || op->attr[STORE_BY_TMA] ? bytes : 0;
    }
    effort->work.stored_bytes = bytes;
    Traffic *traffic = traffic_at(survey, op);
    traffic->stored_bytes += survey->repeats * bytes;
    traffic->atomic_bytes += is_atomic ? survey->repeats * bytes : 0;
}

static Effort effort_of_access(Survey *survey, const Op *op) {
    double count = instances_of(survey, op) * warps_at(op);
    if (buffer_is_in_registers(op->buffer)) {
        bool sets_constant = op->kind == OP_STORE && op_last_arg(op)->kind == OP_CONST;
        return (Effort){.work.instructions = sets_constant ? count : 0};
    }
    Filler filler = op->kind == OP_STORE ? filler_of(survey, op->buffer) : FILLER_NONE;
    // A cp.async is one instruction, which its load has counted.
    if (filler && stages_ahead(survey, op->buffer))
        return (Effort){.meets = filler == FILLER_AHEAD};
    Request *request = &survey->requests[op->id];
    if (!request->elements)
        *request = request_of(survey->unit, &survey->sample, op);
    double requests = count / request->elements;
    Effort effort = {.work = {.instructions = requests * ACCESS_INSTRUCTIONS,
                              .wavefronts = requests * request->wavefronts},
                     .works_under_gemms = filler == FILLER_COMPUTED};
    if (op->buffer->scope == SCOPE_SHARED)
        effort.meets =
            op->kind != OP_LOAD && !effort.works_under_gemms && ir_enclosing(op, OP_PARALLEL);
    else if (op->kind == OP_LOAD)
        load_from_tensor(survey, op, requests * request->l2_bytes, &effort);
    else
        store_to_tensor(survey, op, requests * request->l2_bytes, &effort);
    return effort;
}

// What the tile takes from its tensor, in whole sectors.
static double tile_bytes(Survey *survey, const Op *tile) {
    double bytes = dtype_bytes(tile->buffer->dtype);
    for (int dim = tile->buffer->rank - 1; dim >= 0; dim--) {
        int64_t extent = sample_value(&survey->sample, tile_extent(tile, dim));
        int64_t whole = sample_value(&survey->sample, tile->buffer->shape[dim]);
        bytes *= (double)(extent > 0 ? min_i64(extent, whole) : 1);
        bytes = ceil(bytes / TLC_SECTOR_BYTES) * TLC_SECTOR_BYTES;
    }
    return bytes;
}

// A pair of blocks shares the requests of a multicast, though each still takes in all the bytes.
static double weight_of_requests(Survey *survey, const Op *copy, const Op *from) {
    const Op *between_rows = row_pitch(from->buffer);
    int64_t pitch = between_rows ? sample_value(&survey->sample, between_rows) : 0;
    double weight =
        request_weight(op_last_arg(copy)->buffer, pitch * dtype_bytes(from->buffer->dtype));
    bool is_multicast = copy->kind == OP_COPY && copy->attr[COPY_MULTICAST];
    return is_multicast ? fmax(weight / PAIR_BLOCKS, 1) : weight;
}

// Only copies from a tensor to a shared tile are left when the plan is made.
static Effort effort_of_load(Survey *survey, const Op *copy) {
    const Op *from = copy->args[copy->arg_count - 2];
    Buffer *tile = op_last_arg(copy)->buffer;
    double bytes = tile_bytes(survey, from);
    traffic_at(survey, from)->loaded_bytes += survey->repeats * bytes;
    Effort effort = {0};
    int stages = copy->kind == OP_BULK_LOAD ? MAX_STAGES : stages_ahead(survey, tile);
    if (copy->kind == OP_COPY && filler_of(survey, tile) != FILLER_PRODUCER) {
        effort = (Effort){.work = work_of_moving_rows(survey, from->buffer, bytes),
                          .meets = true,
                          .loads.trips = !stages};
        int width_bytes = 1 << row_alignment_bits(survey->unit->program, from->buffer);
        // Rows that are too narrow for cp.async pass through registers, a batch at a time.
        if (width_bytes < SMALLEST_CP_ASYNC_BYTES) {
            effort.loads.trips = ceil(bytes / width_bytes / ir_thread_count(copy) / BATCH_SLOTS);
            stages = 0;
        }
    }
    effort.work.loaded_bytes = bytes * weight_of_requests(survey, copy, from);
    if (stages) {
        effort.waiting_clocks = RING_CLOCKS;
        effort.ahead_bytes = effort.work.loaded_bytes;
        effort.ahead_stages = stages;
    }
    return effort;
}

static Effort effort_of_bulk_store(Survey *survey, const Op *store) {
    double bytes = tile_bytes(survey, op_last_arg(store));
    traffic_at(survey, op_last_arg(store))->stored_bytes += survey->repeats * bytes;
    return (Effort){.work.stored_bytes = bytes, .behind_bytes = bytes};
}

// Tile operations.

// Whether the threads need its sums before the loop around it goes on.
static bool is_awaited(const Op *gemm) {
    const Buffer *sums = gemm->args[GEMM_C]->buffer;
    for (Op *later = gemm->next; later; later = later->next)
        FOR_EACH_NESTED (op, later)
            if (op->buffer == sums && op->kind != OP_TILE)
                return true;
    return false;
}

// Each warp that has no part of the accumulator to itself repeats another's.
static Effort effort_of_gemm(const Survey *survey, const Op *op) {
    Gemm gemm = gemm_of(op);
    const MatrixUnit *unit = matrix_unit_of(op);
    double warps = warps_at(op), k_bytes = (double)gemm.k * dtype_bytes(gemm.dtype);
    double rows = (double)align_up(ceil_div(gemm.m, max_i64(gemm.warps.rows, 1)), MMA_ROWS);
    double columns =
        (double)align_up(ceil_div(gemm.n, max_i64(gemm.warps.columns, 1)), MMA_COLUMNS);
    // The four warps of a wgmma share one reading of B.
    double b_readers = unit->reads_shared_memory ? warps * WARP_THREADS / WARPGROUP_THREADS : warps;
    double a_bytes = gemm.a.tile->buffer->scope == SCOPE_SHARED ? warps * rows * k_bytes : 0;
    double b_bytes = gemm.b.tile->buffer->scope == SCOPE_SHARED ? b_readers * columns * k_bytes : 0;
    double steps = warps * rows / MMA_ROWS * k_bytes / MMA_DEPTH_BYTES;
    Effort effort = {.work = {.tensor_ops = 2 * warps * rows * columns * (double)gemm.k *
                                            tensor_op_weight(survey->card, dtype_bits(gemm.dtype)),
                              .wavefronts = (a_bytes + b_bytes) / BANK_ROW_BYTES,
                              .instructions = steps},
                     .waiting_clocks = is_awaited(op) ? GEMM_CLOCKS : 0};
    if (unit->is_asynchronous)
        return effort;
    effort.work.instructions =
        steps * columns / MMA_COLUMNS + (a_bytes + b_bytes) / (WARP_THREADS * VECTOR_BYTES);
    if (survey->card->capability == 90)
        effort.work.tensor_ops /= MMA_SYNC_EFFICIENCY;
    return effort;
}

// Each thread combines its own slots, and then lanes exchange the results by shuffles.
static Effort effort_of_fold(const Op *op) {
    const Layout *from = op->args[0]->buffer->layout, *to = op->args[1]->buffer->layout;
    double results = (double)digits_product(&to->slot), rounds = 0;
    int64_t lanes = 1;
    for (const Digit *d = from->thread.at;
         d < from->thread.at + from->thread.count && lanes < WARP_THREADS; lanes *= d++->extent)
        if (d->axis == op->attr[REDUCE_AXIS])
            rounds += log2((double)min_i64(d->extent, WARP_THREADS / lanes));
    double warps = warps_at(op), shuffles = warps * results * rounds;
    return (Effort){
        .work = {.instructions = warps * (double)digits_product(&from->slot) + 2 * shuffles,
                 .wavefronts = shuffles},
        .waiting_clocks = rounds * NEAR_TRIP_CLOCKS};
}

Effort effort_of_op(Survey *survey, const Op *op) {
    switch (op->kind) {
    case OP_GEMM: return effort_of_gemm(survey, op);
    case OP_COPY:
    case OP_BULK_LOAD: return effort_of_load(survey, op);
    case OP_BULK_STORE: return effort_of_bulk_store(survey, op);
    case OP_FOLD: return effort_of_fold(op);
    case OP_LOAD:
    case OP_STORE:
    case OP_ATOMIC: return effort_of_access(survey, op);
    case OP_SHUFFLE:
        return (Effort){.work = {.instructions = warps_at(op), .wavefronts = warps_at(op)},
                        .waiting_clocks = NEAR_TRIP_CLOCKS};
    case OP_BARRIER: return (Effort){.meets = true};
    case OP_ALLOC:
    case OP_TILE:
    case OP_YIELD: return (Effort){0};
    default: return effort_of_arithmetic(survey, op);
    }
}

Effort effort_of_spills(const Survey *survey, int threads) {
    double requests =
        survey->spilled_registers * SPILL_REPEATS * (double)ceil_div(threads, WARP_THREADS);
    return (Effort){.work = {.instructions = 2 * requests,
                             .wavefronts = 2 * requests,
                             .stored_bytes = requests * BANK_ROW_BYTES},
                    .meets = requests > 0};
}
