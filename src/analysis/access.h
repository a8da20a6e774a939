// Who reads and writes which buffers, from the op table's effects.
#pragma once

#include "ir/unit.h"

typedef struct Access {
    Op *op;         // The load, store, copy, gemm...
    Op *place;      // What holds the subscripts: that op, one of its tiles, or its tensor map.
    Buffer *buffer; // Never a view.
    bool reads, writes;
} Access;

typedef VEC(Access) Accesses;

// Those of `root` and of all within it, in program order.
Accesses accesses_within(Arena *arena, Op *root);
Accesses accesses_to(Arena *arena, const Accesses *all, const Buffer *buffer);

bool any_access(const Accesses *accesses, const Buffer *buffer);
bool any_read(const Accesses *accesses, const Buffer *buffer);
bool any_write(const Accesses *accesses, const Buffer *buffer);
// Whether the op adds atomically, with no result and no ordering: any two such commute.
bool only_adds(const Op *op);

// Whether one of the accesses can change the buffer, under its own name or as a tensor over it.
bool may_write(const Program *program, const Accesses *accesses, Buffer *buffer);
// Whether nothing among a kernel's accesses can change this global tensor.
bool is_read_only(const Program *program, const Accesses *kernel, Buffer *tensor);
