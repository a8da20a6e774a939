// Lowering to the code of one thread.
//
// A parallel loop becomes the thread's own iterations, a batch at a time. The iterations of a batch
// are *lanes* that go through the body in lockstep: each op of the body is emitted once per lane
// before the next op. So all the loads of a batch are in flight together, and accesses to
// neighbouring elements stand side by side for the vectoriser. Where lanes disagree at a branch
// they run under predicates; where that cannot work they run one after the other. Code outside
// parallel loops is a batch of one lane.
#pragma once

#include "analysis/access.h"
#include "analysis/uniformity.h"
#include "ir/fold.h"
#include "passes/passes.h"
#include "target/thresholds.h"

enum { MAX_LANES = 64 };

// Where a local buffer or fragment went. One declared in a parallel loop has a part for each lane.
typedef struct Storage {
    Buffer *buffer;
    int64_t lane_bytes;
} Storage;

// A gemm that ends a loop's iterations leaves its last step along K for the next iteration to
// multiply, so the tensor cores have work while that iteration's first operands come out of shared
// memory. The first iteration finds zeros.
typedef struct Lag {
    const Op *gemm;
    Buffer *carrier;
} Lag;

typedef struct Lowering {
    Lag lag;
    Unit *unit;
    Builder b;
    Op *thread; // Its number among the threads that run this code.
    Op *warp;   // See uniform_warp.
    int thread_count;
    struct Values *values; // By old op.
    Storage *storage;      // By old buffer.
    int batch;             // Numbers the batches of parallel loops.
    int undefined_count;   // Numbers the buffers that start undefined.
    Uniformity uniformity; // Of the old kernel.
    Accesses accesses;     // Likewise.
    bool is_by_hand;
} Lowering;

typedef struct Lanes {
    const Op *loop; // The parallel loop, or NULL.
    int first, end;
    Op *active[MAX_LANES];
    Op *is_owner; // Whether this thread is the one replica that writes to memory.
    int batch;
} Lanes;

// lower.c: values and control.
Op *lowered(const Lowering *l, Op *old, int lane);
void bind_lowered(Lowering *l, const Op *old, int lane, Op *value);
bool all_lanes_active(const Lanes *lanes);
void lower_block(Lowering *l, const Block *block, const Lanes *lanes);
// A tile op with its operands lowered; it stands in no block.
Op *lowered_tile(Lowering *l, const Op *tile);

// slots.c: layouts as arithmetic.
// Adds what `number` contributes to each coordinate.
void add_digits(Builder *b, const Digits *digits, Op *number, Op **coordinates);
void thread_coordinates(Lowering *l, const Layout *layout, int rank, Op **coordinates);
// If there are more than `limit` slots, moves into a loop over groups of them. Returns the first
// slot of the group, whose size is `*count`.
Op *open_slots(Lowering *l, const Layout *layout, int64_t limit, int64_t *count);
void lower_parallel(Lowering *l, Op *loop, const Lanes *outer);

// folds.c
void lower_fold(Lowering *l, const Op *op);

// memory.c: elements as bytes.
typedef struct Place {
    Buffer *buffer;
    Op *offset, *in_range;
} Place;

// Finds many elements of one buffer.
typedef struct Locator {
    Buffer *buffer;
    Op *thread_part[MAX_RANK]; // Of a fragment: this thread's first coordinates.
    bool is_inside_rows;       // Of a tensor: the last subscript needs no guard.
} Locator;

Locator locator_for(Lowering *l, Buffer *buffer);
Place locate(Lowering *l, const Locator *locator, Op *const *subscripts, int lane);
Op *build_read(Lowering *l, Place place, DType type, int lanes);
Op *build_write(Lowering *l, Place place, Op *value);
Op *build_address(Lowering *l, Place place);
// A fragment's slot.
Place slot_place(Lowering *l, const Buffer *fragment, Op *slot);
void lower_alloc(Lowering *l, Op *alloc, const Lanes *lanes);
void lower_element_address(Lowering *l, const Op *op, const Lanes *lanes);
void lower_access(Lowering *l, const Op *op, const Lanes *lanes);

// matrices.c. False if the access has to go element by element.
bool lower_load_by_matrices(Lowering *l, const Op *load, const Lanes *lanes);
bool lower_store_by_matrices(Lowering *l, const Op *store, const Lanes *lanes);

// quotients.c. False if plain divisions are as good.
bool lower_quotients(Lowering *l, const Op *op, const Lanes *lanes);

// tensor_cores.c
void lower_gemm(Lowering *l, const Op *op);
// Ahead of a loop: sets l->lag if its gemm can lag.
void begin_lag(Lowering *l, Op *loop);
void finish_lagging_step(Lowering *l);
void lower_gemm_wait(Lowering *l, const Op *op);
// The number of this thread's warp, as a value that ptxas knows to be the same across the warp.
Op *uniform_warp(Lowering *l);

// transfers.c
void lower_write_out(Lowering *l, const Op *op);
void lower_tma_copy(Lowering *l, const Op *op);
void lower_release(Lowering *l, const Op *op);
