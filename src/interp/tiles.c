// Tile operations. Each reads its tiles into row-major arrays, computes on those, and writes the
// result back; so tiles may overlap, and dimensions of extent 1 pair up by themselves.
//
// Sums of floats may be done in any order. These are done in double and rounded once, which is the
// fairest thing to compare another order with.
#include "base/integer.h"
#include "interp/machine.h"
#include "ir/scalar.h"

#include <inttypes.h>

enum { TF32_DROPPED_BITS = 13, PRODUCTS_PER_STEP = 32 };

typedef struct Tile {
    const Memory *memory;
    DType dtype;
    int rank;
    int64_t start[MAX_RANK], extent[MAX_RANK];
    int64_t count;
    Scalar *elements;
} Tile;

// One execution of a tile op.
typedef struct Work {
    Machine *m;
    const Op *op;
    const ThreadSet *team; // Those that share the work. `thread` is the first of them.
    int thread;
    Tile tiles[3];
    int tile_count;
} Work;

static bool add_tile(Work *w, const Op *op) {
    const Buffer *buffer = op->buffer;
    Tile *tile = &w->tiles[w->tile_count++];
    *tile = (Tile){memory_of(w->m, buffer), buffer->dtype, buffer->rank, .count = 1};
    for (int dim = 0; dim < tile->rank; dim++) {
        // The bounds keep sums and products from overflowing, and are past any limit.
        int64_t start = value_of(w->m, tile_start(op, dim), w->thread).i;
        int64_t extent = value_of(w->m, tile_extent(op, dim), w->thread).i;
        tile->start[dim] = min_i64(start, INT64_MAX - INT32_MAX);
        tile->extent[dim] = min_i64(max_i64(extent, 0), INT32_MAX);
        tile->count = min_i64(tile->count * tile->extent[dim], INT32_MAX);
    }
    return tile->memory != NULL;
}

static bool give_room(Work *w) {
    Machine *m = w->m;
    int64_t count = 0;
    for (int i = 0; i < w->tile_count; i++)
        count += w->tiles[i].count;
    if (count >= m->scratch_count) {
        m->scratch_count = max_i64(count + 1, 2 * m->scratch_count);
        if (!machine_has_room(m, w->op->span, m->scratch_count * (int64_t)sizeof(Scalar)))
            return false;
        m->scratch = NEW_ARRAY(m->arena, Scalar, m->scratch_count);
    }
    Scalar *next = m->scratch;
    for (int i = 0; i < w->tile_count; i++) {
        w->tiles[i].elements = next;
        next += w->tiles[i].count;
    }
    return machine_spend(m, w->op->span, count / 2);
}

typedef enum { FROM_MEMORY, TO_MEMORY } Direction;

// The team takes a tensor's elements one each, for as long as they last.
static void note_workers(Work *w, int64_t elements, Direction direction) {
    FOR_EACH_THREAD (thread, w->team)
        if (elements-- > 0)
            set_add(direction == FROM_MEMORY ? &w->m->tensor_readers : &w->m->tensor_writers,
                    thread);
}

static bool transfer(Work *w, Tile *tile, Direction direction) {
    bool may_overhang = w->op->kind == OP_COPY || tile->memory->buffer->scope == SCOPE_GLOBAL;
    bool is_staged = tile->memory->buffer->scope == SCOPE_SHARED;
    int64_t index[MAX_RANK], inside = 0;
    for (int dim = 0; dim < tile->rank; dim++)
        index[dim] = tile->start[dim];
    for (int64_t i = 0; i < tile->count; i++) {
        Cell cell = memory_cell(tile->memory, index, w->thread);
        if (!cell.address && !may_overhang)
            return memory_report_outside(w->m, w->op, tile->memory, index);
        if (cell.address && is_staged && !ring_permits(w->m, w->op, tile->memory, cell.address))
            return false;
        inside += cell.address != NULL;
        if (w->m->observer && direction == TO_MEMORY && cell.address)
            w->m->observer->before_write(w->m->observer, w->m, cell, w->team);
        if (direction == FROM_MEMORY)
            tile->elements[i] = memory_read(tile->memory, cell);
        else if (cell.address)
            memory_write(tile->memory, cell, tile->elements[i]);
        for (int dim = tile->rank - 1;
             dim >= 0 && ++index[dim] == tile->start[dim] + tile->extent[dim]; dim--)
            index[dim] = tile->start[dim];
    }
    if (tile->memory->buffer->scope == SCOPE_GLOBAL)
        note_workers(w, inside, direction);
    return true;
}

static void convert(Tile *tile, DType dtype) {
    for (int64_t i = 0; dtype != tile->dtype && i < tile->count; i++)
        tile->elements[i] = scalar_cast(dtype, tile->dtype, tile->elements[i]);
    tile->dtype = dtype;
}

// Casts `elements`, which have type `type`, and stores them as the tile `to`.
static bool store_as(Work *w, Tile *to, Scalar *elements, DType type) {
    to->elements = elements;
    to->dtype = type;
    convert(to, to->memory->buffer->dtype);
    return transfer(w, to, TO_MEMORY);
}

static bool check_counts(Work *w, int64_t from, int64_t to) {
    return from == to ||
           diag_error(w->m->diags, w->op->span, "this %s pairs %" PRId64 " elements with %" PRId64,
                      op_info(w->op->kind)->text, from, to);
}

static bool run_copy(Work *w) {
    Tile *from = &w->tiles[0], *to = &w->tiles[1];
    return check_counts(w, from->count, to->count) && transfer(w, from, FROM_MEMORY) &&
           store_as(w, to, from->elements, from->dtype);
}

static bool run_multicast(Work *w) {
    Tile *from = &w->tiles[0], *to = &w->tiles[1];
    int64_t ranks = w->op->attr[MULTICAST_RANKS];
    bool sends = w->m->rank == lowest_rank(ranks);
    if (sends && !(check_counts(w, from->count, to->count) && transfer(w, from, FROM_MEMORY)))
        return false;
    for (int64_t rest = sends ? ranks : 0; rest; rest &= rest - 1) {
        to->memory = memory_of(w->m->cluster->blocks[lowest_rank(rest)], w->op->args[2]->buffer);
        if (!to->memory || !store_as(w, to, from->elements, from->dtype))
            return false;
    }
    return count_multicast(w->m, w->op, w->thread);
}

static bool run_fill(Work *w) {
    Tile *to = &w->tiles[0];
    for (int64_t i = 0; i < to->count; i++)
        to->elements[i] = value_of(w->m, w->op->args[0], w->thread);
    return transfer(w, to, TO_MEMORY);
}

static DType widened(DType type) {
    return dtype_is_float(type) ? DT_F64 : type;
}

// A tile as lines along one axis: element k of line i is at line_start(i) + k * step.
typedef struct Lines {
    int64_t count, length, step;
} Lines;

static Lines lines_along(const Tile *tile, int64_t axis) {
    Lines lines = {1, tile->extent[axis], 1};
    for (int dim = 0; dim < tile->rank; dim++) {
        lines.count = min_i64(lines.count * (dim == axis ? 1 : tile->extent[dim]), INT32_MAX);
        lines.step = min_i64(lines.step * (dim > axis ? tile->extent[dim] : 1), INT32_MAX);
    }
    return lines;
}

static int64_t line_start(Lines lines, int64_t line) {
    return line / lines.step * lines.step * lines.length + line % lines.step;
}

// A fold leaves several partial results along the axis, which may share the line out in any way.
// Here the first takes all of it.
static bool run_reduce(Work *w) {
    Tile *from = &w->tiles[0], *to = &w->tiles[1];
    Combine combine = (Combine)w->op->attr[REDUCE_COMBINE];
    bool accumulates = w->op->attr[REDUCE_ACCUMULATE];
    Lines lines = lines_along(from, w->op->attr[REDUCE_AXIS]), results = {to->count, 1, 1};
    if (w->op->kind == OP_FOLD && to->rank == from->rank && to->count)
        results = lines_along(to, w->op->attr[REDUCE_AXIS]);
    if (!check_counts(w, lines.count, results.count) || !transfer(w, from, FROM_MEMORY) ||
        (accumulates && !transfer(w, to, FROM_MEMORY)))
        return false;
    convert(from, to->dtype);
    Op exponent = {.type = DT_F32}, power = {.kind = OP_EXP2, .type = DT_F32, ARGS(&exponent)};
    for (int64_t i = 0; w->op->kind == OP_FOLD && w->op->attr[FOLD_POWERS] && i < from->count; i++)
        from->elements[i] = scalar_apply(&power, &from->elements[i]);
    DType type = widened(to->dtype);
    for (int64_t i = 0; !accumulates && i < to->count; i++)
        to->elements[i] = scalar_identity(combine, to->dtype);
    for (int64_t line = 0; line < lines.count; line++) {
        const Scalar *first = from->elements + line_start(lines, line);
        Scalar total = scalar_identity(combine, to->dtype);
        for (int64_t k = 0; k < lines.length; k++)
            total = scalar_combine(combine, type, total, first[k * lines.step]);
        Scalar *result = &to->elements[line_start(results, line)];
        *result = accumulates ? scalar_combine(combine, type, *result, total) : total;
    }
    return store_as(w, to, to->elements, type);
}

static bool run_scan(Work *w) {
    Tile *from = &w->tiles[0], *to = &w->tiles[1];
    Combine combine = (Combine)w->op->attr[SCAN_COMBINE];
    Lines lines = lines_along(from, w->op->attr[SCAN_AXIS]);
    if (!check_counts(w, from->count, to->count) || !transfer(w, from, FROM_MEMORY))
        return false;
    convert(from, to->dtype);
    DType type = widened(to->dtype);
    for (int64_t line = 0; lines.length > 0 && line < lines.count; line++) {
        Scalar *first = from->elements + line_start(lines, line);
        Scalar total = {0};
        for (int64_t k = 0; k < lines.length; k++) {
            Scalar *element =
                &first[(w->op->attr[SCAN_REVERSE] ? lines.length - 1 - k : k) * lines.step];
            *element = total = k ? scalar_combine(combine, type, total, *element) : *element;
        }
    }
    return store_as(w, to, from->elements, type);
}

// Tensor cores ignore the low bits of a float32 operand.
static void cut_to_tf32(Tile *tile) {
    for (int64_t i = 0; tile->dtype == DT_F32 && i < tile->count; i++) {
        uint64_t bits = scalar_to_bits(DT_F32, tile->elements[i]);
        tile->elements[i] =
            scalar_from_bits(DT_F32, bits >> TF32_DROPPED_BITS << TF32_DROPPED_BITS);
    }
}

// row += factor * (every `step`th of `other`)
static void add_multiple(Scalar *restrict row, int64_t length, Scalar factor, const Scalar *other,
                         int64_t step, bool is_float) {
    if (is_float) {
        for (int64_t j = 0; j < length; j++)
            row[j].f += factor.f * other[j * step].f;
    } else {
        for (int64_t j = 0; j < length; j++)
            row[j].i =
                (int64_t)((uint64_t)row[j].i + (uint64_t)factor.i * (uint64_t)other[j * step].i);
    }
}

static bool run_gemm(Work *w) {
    Tile *a = &w->tiles[0], *b = &w->tiles[1], *c = &w->tiles[2];
    bool flip_a = w->op->attr[GEMM_TRANSPOSE_A], flip_b = w->op->attr[GEMM_TRANSPOSE_B];
    bool clears = value_of(w->m, w->op->args[2], w->thread).i, is_float = dtype_is_float(c->dtype);
    int64_t rows = c->extent[c->rank - 2], columns = c->extent[c->rank - 1];
    int64_t depth = a->extent[a->rank - 1 - flip_a];
    if (!machine_spend(w->m, w->op->span, c->count * depth / PRODUCTS_PER_STEP) ||
        !transfer(w, a, FROM_MEMORY) || !transfer(w, b, FROM_MEMORY) ||
        !transfer(w, c, FROM_MEMORY))
        return false;
    cut_to_tf32(a);
    cut_to_tf32(b);
    for (int64_t i = 0; clears && i < c->count; i++)
        c->elements[i] = (Scalar){0};
    for (int64_t i = 0; columns > 0 && i < rows; i++)
        for (int64_t k = 0; k < depth; k++)
            add_multiple(c->elements + i * columns, columns,
                         a->elements[flip_a ? k * rows + i : i * depth + k],
                         b->elements + (flip_b ? k : k * columns), flip_b ? depth : 1, is_float);
    return store_as(w, c, c->elements, is_float ? DT_F64 : DT_I64);
}

// The global tile takes as much of the accumulator's first rows and columns as it has room for.
static bool run_write_out(Work *w) {
    Tile *from = &w->tiles[0], *to = &w->tiles[2];
    int dims[MAX_RANK], swaps = w->op->attr[WRITE_OUT_TRANSPOSE] != 0;
    if (from->rank != 2 || tile_paired_dims(op_last_arg(w->op), dims) != 2)
        return diag_error(w->m->diags, w->op->span, "a write_out copies one matrix to another");
    int64_t rows = to->extent[dims[0]] = min_i64(to->extent[dims[0]], from->extent[swaps]);
    int64_t columns = to->extent[dims[1]] = min_i64(to->extent[dims[1]], from->extent[!swaps]);
    to->count = rows * columns;
    if (!give_room(w) || !transfer(w, from, FROM_MEMORY) || !transfer(w, to, FROM_MEMORY))
        return false;
    convert(from, to->dtype);
    for (int64_t i = 0; i < to->count; i++) {
        int64_t at[] = {i / columns, i % columns};
        Scalar value = from->elements[at[swaps] * from->extent[1] + at[!swaps]];
        to->elements[i] = w->op->attr[WRITE_OUT_ADDS]
                              ? scalar_combine(COMBINE_SUM, to->dtype, to->elements[i], value)
                              : value;
    }
    return transfer(w, to, TO_MEMORY);
}

static bool run_once(Machine *m, const Op *op, const ThreadSet *team) {
    Work w = {.m = m, .op = op, .team = team, .thread = set_next(team, 0)};
    for (int i = 0; i < op->arg_count; i++)
        if (op->args[i]->kind == OP_TILE && !add_tile(&w, op->args[i]))
            return false;
    if (op->kind == OP_WRITE_OUT)
        return run_write_out(&w);
    if (!give_room(&w))
        return false;
    switch (op->kind) {
    case OP_BULK_LOAD: return op->attr[MULTICAST_RANKS] ? run_multicast(&w) : run_copy(&w);
    case OP_BULK_STORE:
    case OP_COPY: return run_copy(&w);
    case OP_FILL: return run_fill(&w);
    case OP_FOLD:
    case OP_REDUCE: return run_reduce(&w);
    case OP_SCAN: return run_scan(&w);
    default: return run_gemm(&w);
    }
}

bool run_tile_op(Machine *m, const Op *op, const ThreadSet *active) {
    if (!op_has_local_tile(op))
        return operands_agree(m, op, active) && run_once(m, op, active);
    FOR_EACH_THREAD (thread, active) {
        ThreadSet alone = {0};
        set_add(&alone, thread);
        if (!run_once(m, op, &alone))
            return false;
    }
    return true;
}
