// Decodes the instructions that reach beyond a lane's own registers: memory, synchronisation,
// asynchronous copies and tensor cores.
#include "runtime/sim/decode.h"
#include "runtime/sim/product.h"

#include <stdio.h>

enum { MEMORY_COST = 64, MMA_COST = 32, BARRIER_COST = 16 };

static const char atomic_names[] = "add min max and or xor inc dec exch cas";

static void take_space(Statement *s) {
    static const Space spaces[] = {SPACE_GENERIC, SPACE_GLOBAL, SPACE_SHARED,
                                   SPACE_SHARED,  SPACE_LOCAL,  SPACE_CONSTANT,
                                   SPACE_PARAM,   SPACE_PARAM,  SPACE_PARAM};
    s->in.space = spaces[1 + sim_take_one_of(s, "global shared shared::cta local const param "
                                                "param::entry param::func")];
    if (sim_take(s, "shared::cluster")) {
        s->in.space = SPACE_SHARED;
        s->in.flags |= FLAG_PEERS;
    }
    if (s->in.space == SPACE_PARAM && s->names_local)
        s->in.space = SPACE_LOCAL;
    s->in.cost = MEMORY_COST;
}

static void take_ordering(Statement *s) {
    static const unsigned orders[] = {0,
                                      0,
                                      FLAG_STRONG,
                                      FLAG_STRONG,
                                      FLAG_STRONG | FLAG_ACQUIRE,
                                      FLAG_STRONG | FLAG_RELEASE,
                                      FLAG_STRONG | FLAG_ACQUIRE | FLAG_RELEASE,
                                      FLAG_STRONG | FLAG_ACQUIRE | FLAG_RELEASE};
    s->in.flags |=
        orders[1 + sim_take_one_of(s, "weak volatile relaxed acquire release acq_rel sc")];
    if (sim_take_one_of(s, "cta cluster gpu sys") == 0)
        s->in.flags |= FLAG_BLOCK_SCOPE;
}

static void drop_last_operand(Statement *s) {
    if (s->group_count)
        s->operand_count -= s->groups[--s->group_count].size;
}

static void take_cache_hints(Statement *s) {
    while (sim_take_one_of(
               s, "nc ca cg cs lu cv wb wt L1::evict_normal L1::evict_unchanged L1::evict_first "
                  "L1::evict_last L1::no_allocate L2::evict_normal L2::evict_first "
                  "L2::evict_last L2::64B L2::128B L2::256B") >= 0)
        continue;
    if (sim_take(s, "L2::cache_hint"))
        drop_last_operand(s);
}

static bool take_access(Statement *s) {
    take_space(s);
    take_ordering(s);
    take_cache_hints(s);
    s->in.count = 1 << (1 + sim_take_one_of(s, "v2 v4 v8"));
    s->in.type = s->in.source = sim_take_type(s);
    return s->in.type && s->in.type->kind != KIND_PREDICATE &&
           s->in.count * type_bytes(s->in.type) <= MAX_ACCESS_BYTES;
}

// Gives the operand if it is a literal up to the limit, else -1.
static int literal(const Statement *s, int operand, int limit) {
    return operand < s->operand_count && s->is_literal[operand] &&
                   s->literals[operand] <= (uint64_t)limit
               ? (int)s->literals[operand]
               : -1;
}

static bool decode_load(Statement *s) {
    if (!take_access(s) || !sim_has_shape(s, "%d [1]", s->in.count))
        return false;
    s->in.variant = s->in.space == SPACE_PARAM && s->in.count == 1 && !s->is_writable[1] &&
                    s->operands[1].slot >= FIXED_SLOTS;
    if (s->in.variant)
        s->in.cost = 2;
    return sim_finish(s, sim_load, s->in.count);
}

static bool decode_store(Statement *s) {
    return take_access(s) && sim_has_shape(s, "[1] %d", s->in.count) && sim_finish(s, sim_store, 0);
}

static bool decode_atomic(Statement *s) {
    Instruction *in = &s->in;
    sim_take(s, "noftz");
    in->flags |= FLAG_STRONG;
    in->variant = sim_take_one_of(s, atomic_names);
    if (in->variant < 0 || !take_access(s))
        return false;
    if (strcmp(s->opcode, "red") == 0)
        return in->variant < ATOMIC_EXCHANGE && sim_has_shape(s, "[1] %d", in->count) &&
               sim_finish(s, sim_atomic, 0);
    return (in->variant == ATOMIC_COMPARE ? in->count == 1 && sim_has_shape(s, "1 [1] 1 1")
                                          : sim_has_shape(s, "%d [1] %d", in->count, in->count)) &&
           sim_finish(s, sim_atomic, in->count);
}

static bool decode_fence(Statement *s) {
    Execute *execute = sim_fence;
    sim_take(s, "gl");
    sim_take_flag(s, "cluster", FLAG_PEERS);
    take_ordering(s);
    if (sim_take(s, "proxy")) {
        take_space(s);
        execute = sim_take(s, "async") ? sim_proxy_fence : NULL;
    } else if (sim_take(s, "mbarrier_init")) {
        execute = sim_nothing;
    } else if (!(s->in.flags & FLAG_STRONG)) {
        s->in.flags |= FLAG_ACQUIRE | FLAG_RELEASE;
    }
    s->in.cost = BARRIER_COST;
    return execute && !s->operand_count && sim_finish(s, execute, 0);
}

// An arrival releases unless it is relaxed, and a wait always acquires.
static bool decode_cluster_barrier(Statement *s) {
    s->in.meeting = sim_take(s, "aligned") ? MEET_WARP : MEET_NOBODY;
    if (sim_take(s, "wait")) {
        sim_take(s, "acquire");
        return !s->operand_count && sim_finish(s, sim_cluster_wait, 0);
    }
    if (sim_take_one_of(s, "relaxed release") != 0)
        s->in.flags |= FLAG_RELEASE;
    return sim_take(s, "arrive") && !s->operand_count && sim_finish(s, sim_cluster_arrive, 0);
}

static bool decode_address_map(Statement *s) {
    return sim_take(s, "shared::cluster") && sim_take(s, "u32") && sim_has_shape(s, "1 1 1") &&
           sim_finish(s, sim_map_address, 1);
}

static bool decode_barrier(Statement *s) {
    s->in.cost = BARRIER_COST;
    if (sim_take(s, "cluster"))
        return decode_cluster_barrier(s);
    if (sim_take(s, "warp")) {
        s->in.meeting = MEET_MEMBERS;
        return sim_take(s, "sync") && sim_has_shape(s, "1") && sim_finish(s, sim_warp_barrier, 0);
    }
    sim_take(s, "cta");
    sim_take(s, "aligned");
    s->in.meeting = MEET_WARP;
    if (sim_take(s, "arrive"))
        return sim_has_shape(s, "1 1") && sim_finish(s, sim_barrier_arrive, 0);
    return sim_take(s, "sync") && (sim_has_shape(s, "1") || sim_has_shape(s, "1 1")) &&
           sim_finish(s, sim_barrier_sync, 0);
}

static bool take_collective(Statement *s, const char *modes) {
    s->in.meeting = MEET_MEMBERS;
    s->in.cost = BARRIER_COST;
    s->in.variant = sim_take_one_of(s, modes);
    s->in.type = sim_take_type(s);
    return sim_take(s, "sync") && s->in.variant >= 0 && s->in.type;
}

static bool decode_shuffle(Statement *s) {
    return take_collective(s, "up down bfly idx") &&
           (sim_has_shape(s, "1 1 1 1 1") || sim_has_shape(s, "2 1 1 1 1")) &&
           sim_finish(s, sim_shuffle, s->groups[0].size);
}

static bool decode_vote(Statement *s) {
    return take_collective(s, "all any uni ballot") && sim_has_shape(s, "1 1 1") &&
           sim_finish(s, sim_vote, 1);
}

static bool decode_match(Statement *s) {
    return take_collective(s, "any") && sim_has_shape(s, "1 1 1") && sim_finish(s, sim_match, 1);
}

static bool decode_reduction(Statement *s) {
    return take_collective(s, "add min max and or xor") && sim_has_shape(s, "1 1 1") &&
           sim_finish(s, sim_reduce, 1);
}

static bool decode_election(Statement *s) {
    s->in.meeting = MEET_MEMBERS;
    return sim_take(s, "sync") && sim_has_shape(s, "2 1") && sim_finish(s, sim_elect, 2);
}

static bool decode_active_mask(Statement *s) {
    return sim_take(s, "b32") && sim_has_shape(s, "1") && sim_finish(s, sim_active_mask, 1);
}

static bool decode_mbarrier(Statement *s) {
    take_space(s);
    take_ordering(s);
    s->in.flags &= FLAG_PEERS;
    if (!sim_take(s, "b64"))
        return false;
    if (sim_take(s, "init"))
        return sim_has_shape(s, "[1] 1") && sim_finish(s, sim_mbarrier_init, 0);
    if (sim_take(s, "inval"))
        return sim_has_shape(s, "[1]") && sim_finish(s, sim_nothing, 0);
    s->in.variant = sim_take_one_of(s, "test_wait try_wait");
    if (s->in.variant >= 0) {
        sim_take(s, "parity");
        return (sim_has_shape(s, "1 [1] 1") || sim_has_shape(s, "1 [1] 1 1")) &&
               sim_finish(s, sim_mbarrier_wait, 1);
    }
    if (sim_take(s, "complete_tx")) {
        s->in.variant = MBARRIER_COMPLETES;
        return sim_has_shape(s, "[1] 1") && sim_finish(s, sim_mbarrier_arrive, 0);
    }
    s->in.variant = (sim_take(s, "arrive") ? MBARRIER_ARRIVES : 0) |
                    (sim_take(s, "expect_tx") ? MBARRIER_EXPECTS : 0);
    if (s->in.variant == MBARRIER_EXPECTS)
        return sim_has_shape(s, "[1] 1") && sim_finish(s, sim_mbarrier_arrive, 0);
    return s->in.variant &&
           (sim_has_shape(s, "1 [1] 1") ||
            (s->in.variant == MBARRIER_ARRIVES && sim_has_shape(s, "1 [1]"))) &&
           sim_finish(s, sim_mbarrier_arrive, 1);
}

static bool decode_wait(Statement *s, Execute *execute) {
    s->in.count = literal(s, 0, MAX_PENDING_GROUPS - 1);
    return s->in.count >= 0 && sim_has_shape(s, "1") && sim_finish(s, execute, 0);
}

static bool decode_tensor_copy(Statement *s) {
    Instruction *in = &s->in;
    in->variant = sim_take(s, "reduce");
    in->count = 1 + sim_take_one_of(s, "1d 2d 3d 4d 5d");
    sim_take(s, "tile");
    if (!in->count || !sim_take(s, "tensor") || !sim_take(s, "global"))
        return false;
    if (sim_take(s, "prefetch"))
        return !in->variant && sim_take(s, "L2") && sim_has_shape(s, "[%d]", in->count + 1) &&
               sim_finish(s, sim_nothing, 0);
    if (sim_take_one_of(s, "shared::cta shared::cluster") < 0 ||
        (in->variant && !sim_take(s, "add")))
        return false;
    if (sim_take(s, "bulk_group"))
        return sim_has_shape(s, "[%d] [1]", in->count + 1) && sim_finish(s, sim_tma_store, 0);
    sim_take_flag(s, "multicast::cluster", FLAG_MULTICAST | FLAG_PEERS);
    return !in->variant && sim_take(s, "mbarrier::complete_tx::bytes") &&
           (in->flags & FLAG_MULTICAST ? sim_has_shape(s, "[1] [%d] [1] 1", in->count + 1)
                                       : sim_has_shape(s, "[1] [%d] [1]", in->count + 1)) &&
           sim_finish(s, sim_tma_load, 0);
}

static bool decode_copy(Statement *s) {
    Instruction *in = &s->in;
    bool is_bulk = sim_take(s, "bulk"), bypasses_l1 = sim_take(s, "cg");
    if (!sim_take(s, "async"))
        return false;
    if (sim_take(s, "mbarrier")) {
        take_space(s);
        in->variant = MBARRIER_ARRIVES;
        return sim_take(s, "arrive") && sim_take(s, "noinc") && sim_take(s, "b64") &&
               sim_has_shape(s, "[1]") && sim_finish(s, sim_copy_arrive, 0);
    }
    if (sim_take(s, "commit_group"))
        return !s->operand_count && sim_finish(s, is_bulk ? sim_tma_commit : sim_copy_commit, 0);
    if (sim_take(s, "wait_group")) {
        in->variant = is_bulk && sim_take(s, "read");
        return decode_wait(s, is_bulk ? sim_tma_wait : sim_copy_wait);
    }
    if (!is_bulk && sim_take(s, "wait_all"))
        return !s->operand_count && sim_finish(s, sim_copy_wait, 0);
    take_cache_hints(s);
    in->cost = 2 * MEMORY_COST;
    if (is_bulk)
        return decode_tensor_copy(s);
    in->count = literal(s, 2, 16);
    return sim_take(s, "global") && sim_take_one_of(s, "shared shared::cta") >= 0 &&
           (in->count == 16 || (!bypasses_l1 && (in->count == 4 || in->count == 8))) &&
           (sim_has_shape(s, "[1] [1] 1") || sim_has_shape(s, "[1] [1] 1 1")) &&
           sim_finish(s, sim_copy, 0);
}

static bool take_aligned(Statement *s) {
    s->in.meeting = MEET_WARP;
    return sim_take(s, "sync") && sim_take(s, "aligned");
}

static bool decode_matrix_access(Statement *s) {
    int size = sim_take_one_of(s, "x1 x2 x4");
    take_space(s);
    sim_take_flag(s, "trans", FLAG_TRANSPOSE);
    if (size < 0 || !take_aligned(s) || !sim_take(s, "m8n8") || !sim_take(s, "b16"))
        return false;
    int count = s->in.count = 1 << size;
    if (strcmp(s->opcode, "ldmatrix") == 0)
        return sim_has_shape(s, "%d [1]", count) && sim_finish(s, sim_load_matrix, count);
    return sim_has_shape(s, "[1] %d", count) && sim_finish(s, sim_store_matrix, 0);
}

// Takes the types of D, A and B, if tensor cores can multiply them.
static bool take_product_types(Statement *s) {
    const Type *d = s->in.type = sim_take_type(s);
    const Type *a = s->in.source = sim_take_type(s), *b = s->in.source_b = sim_take_type(s);
    if (!d || !a || !b || a->count != 1 || b->count != 1 ||
        (a != b && (a->bits != 8 || b->bits != 8)))
        return false;
    if (a->kind != KIND_FLOAT || b->kind != KIND_FLOAT) {
        sim_take_flag(s, "satfinite", FLAG_FINITE);
        return type_is(d, "s32") && a->bits == 8 &&
               !((a->kind | b->kind) & (KIND_FLOAT | KIND_BITS));
    }
    if (type_is(d, "f16"))
        return a->exponent_bits <= 5;
    return a->bits == 64 ? d == a : type_is(d, "f32") && !type_is(a, "f32");
}

static bool take_shape(Statement *s, int m, int n, int words) {
    char shape[32];
    (void)snprintf(shape, sizeof shape, "m%dn%dk%d", m, n, words * 32 / s->in.source->bits);
    return sim_take(s, shape);
}

static bool decode_mma(Statement *s) {
    Instruction *in = &s->in;
    in->cost = MMA_COST;
    if (!take_aligned(s) || !sim_take(s, "row") || !sim_take(s, "col") || !take_product_types(s) ||
        sim_take_type(s) != in->type)
        return false;
    if (in->type->bits == 64)
        return sim_take(s, "m8n8k4") && sim_has_shape(s, "2 1 1 2") &&
               sim_finish(s, sim_mma_f64, 2);
    if (in->type->kind != KIND_FLOAT && sim_take(s, "m8n8k16")) {
        in->count = LINE_WORDS / 2;
        return sim_has_shape(s, "2 1 1 2") && sim_finish(s, sim_mma, 2);
    }
    int results = in->type->bits / 8;
    in->count = take_shape(s, WARP_ROWS, LINE_GROUP, LINE_WORDS / 2) ? LINE_WORDS / 2 : LINE_WORDS;
    return (in->count < LINE_WORDS || take_shape(s, WARP_ROWS, LINE_GROUP, LINE_WORDS)) &&
           sim_has_shape(s, "%d %d %d %d", results, in->count / 2, in->count / 4, results) &&
           sim_finish(s, sim_mma, results);
}

// Takes the last operand, which must be the literal `off` or `on`, and toggles the flag if `on`.
static bool take_switch(Statement *s, uint64_t off, uint64_t on, unsigned flag) {
    int last = s->operand_count - 1;
    if (last < 0 || !s->is_literal[last] || (s->literals[last] != off && s->literals[last] != on))
        return false;
    s->in.flags ^= s->literals[last] == on ? flag : 0;
    drop_last_operand(s);
    return true;
}

static bool decode_wgmma_product(Statement *s) {
    Instruction *in = &s->in;
    if (!take_product_types(s) || in->type->bits == 64 || s->group_count < 2)
        return false;
    int results = s->groups[0].size, a_size = s->groups[1].size;
    bool is_float = in->type->kind == KIND_FLOAT;
    in->count = results * 64 / in->type->bits;
    in->cost = in->count * MMA_COST / 16;
    in->flags |= FLAG_TEMPORARIES_STAY;
    s->reader->entry->uses_wgmma = true;
    if (in->count > MAX_LINES || in->count % (is_float || in->count <= 24 ? 8 : 16) ||
        !take_shape(s, GROUP_WARPS * WARP_ROWS, in->count, LINE_WORDS))
        return false;
    if (in->source->bits == 16 && !(take_switch(s, 0, 1, FLAG_TRANSPOSE) &&
                                    (a_size == 4 || take_switch(s, 0, 1, FLAG_TRANSPOSE_A))))
        return false;
    for (int scale = 0; is_float && scale < 2; scale++)
        if (!take_switch(s, 1, UINT64_MAX, FLAG_NEGATE))
            return false;
    return sim_has_shape(s, "%d %d 1 1", results, a_size == 4 ? 4 : 1) &&
           sim_finish(s, sim_wgmma, results);
}

static bool decode_wgmma(Statement *s) {
    if (!take_aligned(s))
        return false;
    switch (sim_take_one_of(s, "fence commit_group wait_group mma_async")) {
    case 0: return !s->operand_count && sim_finish(s, sim_wgmma_fence, 0);
    case 1: return !s->operand_count && sim_finish(s, sim_wgmma_commit, 0);
    case 2: return decode_wait(s, sim_wgmma_wait);
    case 3: return decode_wgmma_product(s);
    default: return false;
    }
}

static bool decode_register_budget(Statement *s) {
    int count = literal(s, 0, 256);
    return take_aligned(s) && sim_take_one_of(s, "inc dec") >= 0 && sim_take(s, "u32") &&
           count >= 24 && count % 8 == 0 && sim_finish(s, sim_nothing, 0);
}

static bool decode_prefetch(Statement *s) {
    take_space(s);
    sim_take_one_of(s, "L1 L2 tensormap");
    take_cache_hints(s);
    return sim_has_shape(s, "[1]") && sim_finish(s, sim_nothing, 0);
}

// Only a cache hint can use a policy, and hints are dropped.
static bool decode_cache_policy(Statement *s) {
    take_cache_hints(s);
    return sim_take(s, "fractional") && sim_take(s, "b64") && sim_finish(s, sim_nothing, 1);
}

// Launches run one after another here, so there is never an earlier grid to wait for.
static bool decode_grid_dependency(Statement *s) {
    return sim_take_one_of(s, "wait launch_dependents") >= 0 && sim_finish(s, sim_nothing, 0);
}

static bool decode_sleep(Statement *s) {
    return sim_take(s, "u32") && sim_finish(s, sim_sleep, 0);
}

static bool decode_trap(Statement *s) {
    return sim_finish(s, sim_trap, 0);
}

static bool decode_exit(Statement *s) {
    s->in.control = CONTROL_EXIT;
    return sim_finish(s, NULL, 0);
}

static bool decode_return(Statement *s) {
    sim_take(s, "uni");
    s->in.control = CONTROL_RETURN;
    return sim_finish(s, NULL, 0);
}

Decoder *sim_machine_decoder(const char *opcode) {
    static const struct {
        const char *opcode;
        Decoder *decode;
    } decoders[] = {
        {"ld", decode_load},
        {"ldu", decode_load},
        {"st", decode_store},
        {"atom", decode_atomic},
        {"red", decode_atomic},
        {"fence", decode_fence},
        {"membar", decode_fence},
        {"bar", decode_barrier},
        {"barrier", decode_barrier},
        {"mapa", decode_address_map},
        {"shfl", decode_shuffle},
        {"vote", decode_vote},
        {"match", decode_match},
        {"redux", decode_reduction},
        {"elect", decode_election},
        {"activemask", decode_active_mask},
        {"mbarrier", decode_mbarrier},
        {"cp", decode_copy},
        {"ldmatrix", decode_matrix_access},
        {"stmatrix", decode_matrix_access},
        {"mma", decode_mma},
        {"wgmma", decode_wgmma},
        {"setmaxnreg", decode_register_budget},
        {"prefetch", decode_prefetch},
        {"createpolicy", decode_cache_policy},
        {"griddepcontrol", decode_grid_dependency},
        {"nanosleep", decode_sleep},
        {"trap", decode_trap},
        {"ret", decode_return},
        {"exit", decode_exit},
    };
    for (int i = 0; i < LENGTH(decoders); i++)
        if (strcmp(opcode, decoders[i].opcode) == 0)
            return decoders[i].decode;
    return NULL;
}
