#include "target/resources.h"

#include "base/integer.h"
#include "ir/roles.h"
#include "layout/swizzle.h"

#include <stdlib.h>

// Tiles that share bytes need a barrier between them, which costs more than a small tile's bytes.
enum { SMALL_TILE_BYTES = 512, SMALL_TILES_APART = 8 };

typedef struct Tile {
    Buffer *buffer;  // NULL for a claim of new bytes.
    const Op *alloc; // Likewise.
    int order;       // Among tiles of one size. It follows the allocs, as ids may not.
    int first, last; // Positions in the kernel between which it is live.
    int64_t offset, bytes;
    bool is_ring;      // It is about to become one, and to be declared outside its loop.
    ThreadRange users; // Tiles of different threads may be live together, wherever they stand.
} Tile;

typedef VEC(Tile) Tiles;

typedef struct Positions {
    int *start, *end; // By op.
    int next;
} Positions;

static void number(Positions *positions, const Op *op) {
    positions->start[op->id] = positions->next++;
    for (int i = 0; i < op_info(op->kind)->region_count; i++)
        FOR_EACH_OP (inner, op->regions[i])
            number(positions, inner);
    positions->end[op->id] = positions->next;
}

// The TMA, the mbarriers and peers go on by themselves, until a wait that names no tile.
static bool outlasts_its_statement(const Op *use) {
    return use->kind == OP_BULK_LOAD || use->kind == OP_BULK_STORE || use->kind == OP_TMA_COPY ||
           use->kind == OP_TMA_COPY_OUT || use->kind == OP_PEER_STORE ||
           use->kind == OP_MBARRIER_INIT;
}

// A use keeps its tile alive through each loop that carries the tile from one iteration to the
// next, and through code that threads run out of step.
static void add_use(Tile *tile, const Positions *positions, const Op *use, const Op *kernel) {
    const Op *span = use;
    for (const Op *outer = use; outer != kernel; outer = outer->parent->owner) {
        bool is_declared_outside = !ir_is_within(tile->alloc, outer);
        bool is_ring = outer->kind == OP_FOR && tile->is_ring;
        if ((outer->kind == OP_THREADS && is_declared_outside) ||
            tile->alloc->attr[ALLOC_ROTATES] || outlasts_its_statement(use))
            span = kernel;
        else if (outer->regions[0] && (is_declared_outside || is_ring) && span != kernel)
            span = outer->kind == OP_IF && (ir_effects((Op *)outer) & FX_COLLECTIVE) ? span : outer;
    }
    tile->first = (int)min_i64(tile->first, positions->start[span->id]);
    tile->last = (int)max_i64(tile->last, positions->end[span->id]);
}

static int larger_first(const void *a, const void *b) {
    const Tile *x = a, *y = b;
    if (x->bytes != y->bytes)
        return x->bytes > y->bytes ? -1 : 1;
    return x->order - y->order;
}

static int64_t alignment_of(const Tile *tile) {
    if (!tile->buffer)
        return (int64_t)SWIZZLE_ROWS * BANK_ROW_BYTES;
    if (tile->buffer->swizzle_bytes)
        return (int64_t)SWIZZLE_ROWS * tile->buffer->swizzle_bytes;
    return tile->bytes % BANK_ROW_BYTES ? CHUNK_BYTES : BANK_ROW_BYTES;
}

// The lowest offset that is clear of the tiles placed so far.
static void place(Tile *tiles, int index, bool parts_small_tiles) {
    Tile *tile = &tiles[index];
    for (int i = 0; i < index; i++) {
        const Tile *other = &tiles[i];
        bool stay_apart = (tile->first < other->last && other->first < tile->last) ||
                          !ranges_overlap(tile->users, other->users) ||
                          (parts_small_tiles && other->bytes <= SMALL_TILE_BYTES &&
                           index - i < SMALL_TILES_APART);
        if (stay_apart && tile->offset < other->offset + other->bytes &&
            other->offset < tile->offset + tile->bytes) {
            tile->offset = align_up(other->offset + other->bytes, alignment_of(tile));
            i = -1;
        }
    }
}

static void apply_claim(Tile *tile, const Positions *positions, const Claim *claim) {
    tile->bytes = claim->bytes;
    tile->is_ring = !claim->during;
    if (claim->during) {
        tile->first = positions->start[claim->during->id];
        tile->last = positions->end[claim->during->id];
    }
}

static Tiles find_tiles(const Unit *unit, const Claims *claims) {
    Arena *scratch = unit->scratch;
    int buffer_count = unit->program->buffers.count;
    Positions positions = {NEW_ARRAY(scratch, int, unit->program->op_count),
                           NEW_ARRAY(scratch, int, unit->program->op_count), 0};
    number(&positions, unit->kernel);
    Tiles tiles = {0};
    int *place_of = NEW_ARRAY(scratch, int, buffer_count);
    FOR_EACH_NESTED (op, unit->kernel) {
        if (op->kind == OP_ALLOC && op->buffer->scope == SCOPE_SHARED) {
            Tile tile = {op->buffer,
                         op,
                         tiles.count,
                         INT32_MAX,
                         .bytes = buffer_bytes(op->buffer),
                         .users = threads_at(op)};
            VEC_EACH (claim, claims)
                if (claim->tile == op->buffer)
                    apply_claim(&tile, &positions, claim);
            place_of[op->buffer->id] = tiles.count;
            VEC_PUSH(scratch, &tiles, tile);
            continue;
        }
        for (int i = -1; i < op->arg_count && !op_is_pure(op); i++) {
            const Op *place = i < 0 ? op : op->args[i];
            if (place->buffer && place->buffer->scope == SCOPE_SHARED &&
                (i < 0 || place->kind == OP_TILE))
                add_use(&tiles.at[place_of[buffer_root(place->buffer)->id]], &positions, op,
                        unit->kernel);
        }
    }
    VEC_EACH (claim, claims) {
        if (claim->tile)
            continue;
        const Op *role = claim->during ? ir_enclosing(claim->during, OP_THREADS) : NULL;
        Tile tile = {.order = tiles.count, .users = threads_within(role ? role : unit->kernel)};
        apply_claim(&tile, &positions, claim);
        VEC_PUSH(scratch, &tiles, tile);
    }
    if (tiles.count)
        qsort(tiles.at, (size_t)tiles.count, sizeof *tiles.at, larger_first);
    return tiles;
}

static int64_t place_all(const Tiles *tiles, bool parts_small_tiles) {
    int64_t total = 0;
    for (int i = 0; i < tiles->count; i++) {
        tiles->at[i].offset = 0;
        place(tiles->at, i, parts_small_tiles);
        total = max_i64(total, tiles->at[i].offset + tiles->at[i].bytes);
    }
    return total;
}

int64_t shared_bytes_with(const Unit *unit, const Claims *claims) {
    Tiles tiles = find_tiles(unit, claims);
    return place_all(&tiles, false);
}

int64_t shared_bytes_to_spare(const Unit *unit) {
    return unit->target->shared_bytes / 2 - shared_bytes_with(unit, &(Claims){0});
}

int64_t place_shared_tiles(const Unit *unit) {
    Tiles tiles = find_tiles(unit, &(Claims){0});
    int64_t bytes = place_all(&tiles, true);
    if (bytes > unit->target->shared_bytes)
        bytes = place_all(&tiles, false);
    VEC_EACH (tile, &tiles)
        tile->buffer->offset_bytes = (int)min_i64(tile->offset, INT32_MAX);
    return bytes;
}

int launch_registers(int threads) {
    return (int)min_i64(SM_REGISTERS / align_up(threads, WARPGROUP_THREADS) / 8 * 8,
                        MAX_THREAD_REGISTERS);
}

int thread_registers(const Unit *unit) {
    return launch_registers((int)unit->kernel->attr[KERNEL_THREADS]);
}

int registers_at(const Unit *unit, const Op *op) {
    for (const Op *role = op; (role = ir_enclosing(role, OP_THREADS));)
        if (role->attr[THREADS_REGISTERS])
            return (int)role->attr[THREADS_REGISTERS];
    for (; op->kind != OP_KERNEL; op = op->prev ?: op->parent->owner)
        if (op->kind == OP_SET_REGISTERS)
            return (int)op->attr[REGISTERS_COUNT];
    return thread_registers(unit);
}

// Counts a thread's part of each fragment or local array once.
typedef struct Tally {
    bool *is_counted; // By buffer.
    int64_t bytes;
} Tally;

static void count_once(Tally *tally, const Buffer *buffer) {
    if (tally->is_counted[buffer->id])
        return;
    tally->is_counted[buffer->id] = true;
    int64_t elements =
        buffer->layout ? digits_product(&buffer->layout->slot) : buffer_elements(buffer);
    tally->bytes += elements * dtype_bytes(buffer->dtype);
}

int64_t gemm_registers(const Unit *unit, Op *root) {
    Tally tally = {.is_counted = NEW_ARRAY(unit->scratch, bool, unit->program->buffers.count)};
    FOR_EACH_NESTED (op, root)
        for (int i = 0; op->kind == OP_GEMM && i < op->arg_count; i++)
            if (op->args[i]->kind == OP_TILE && op->args[i]->buffer->layout)
                count_once(&tally, op->args[i]->buffer);
    return ceil_div(tally.bytes, REGISTER_BYTES);
}

int64_t array_registers(const Unit *unit, Op *root) {
    Tally tally = {.is_counted = NEW_ARRAY(unit->scratch, bool, unit->program->buffers.count)};
    FOR_EACH_NESTED (op, root)
        if (op->buffer && op->buffer->scope == SCOPE_LOCAL)
            count_once(&tally, op->buffer);
    return ceil_div(tally.bytes, REGISTER_BYTES);
}

int64_t accumulator_words(const Unit *unit) {
    bool *is_counted = NEW_ARRAY(unit->scratch, bool, unit->program->buffers.count);
    int64_t words = 0;
    FOR_EACH_NESTED (op, unit->kernel) {
        const Buffer *sums = op->kind == OP_GEMM ? buffer_root(op_last_arg(op)->buffer) : NULL;
        if (sums && !is_counted[sums->id]) {
            words += buffer_bytes(sums) / REGISTER_BYTES;
            is_counted[sums->id] = true;
        }
    }
    return words;
}
