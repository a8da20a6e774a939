#include "passes/thread/ahead.h"

#include "analysis/coalescing.h"
#include "base/integer.h"
#include "target/target.h"

// A divisor may be 0 on an iteration that never runs, and a buffer may be declared in the loop.
bool can_run_early(const Op *op) {
    return op_is_pure(op) && !op->buffer && !may_divide_by_zero(op);
}

int64_t value_registers(const Op *value) {
    return ceil_div((int64_t)dtype_bytes(value->type) * value->lanes, REGISTER_BYTES);
}

Buffer *alloc_ahead(Builder *b, const Op *read) {
    return build_alloc(b, "ahead", SCOPE_LOCAL, read->type, 1, (int64_t[]){read->lanes});
}

// Local memory is accessed a register at a time.
static int lanes_per_access(const Op *read) {
    return (int)min_i64(read->lanes, max_i64(REGISTER_BYTES / dtype_bytes(read->type), 1));
}

void put_ahead(Builder *b, Buffer *ahead, Op *value) {
    int lanes = lanes_per_access(value);
    for (int lane = 0; lane < value->lanes; lane += lanes) {
        Op *offset = build_i32(b, (int64_t)lane * dtype_bytes(value->type));
        Op *part = fold_extract(b, value, lane, lanes);
        build(b, &(Op){.kind = OP_WRITE, .buffer = ahead, ARGS(offset, build_bool(b, true), part)});
    }
}

Buffer *alloc_cleared_ahead(Builder *b, const Op *read) {
    Op *zeros[VECTOR_BYTES];
    for (int lane = 0; lane < read->lanes; lane++)
        zeros[lane] = ir_constant(b->program, read->type, (Scalar){0});
    Buffer *ahead = alloc_ahead(b, read);
    put_ahead(b, ahead, fold_pack(b, zeros, read->lanes));
    return ahead;
}

Op *take_ahead(Builder *b, Buffer *ahead, const Op *read) {
    Op *parts[4];
    int lanes = lanes_per_access(read);
    for (int i = 0; i < read->lanes / lanes; i++) {
        Op *offset = build_i32(b, (int64_t)i * lanes * dtype_bytes(read->type));
        parts[i] = build(b, &(Op){.kind = OP_READ,
                                  .type = read->type,
                                  .lanes = lanes,
                                  .buffer = ahead,
                                  ARGS(offset, build_bool(b, true))});
    }
    return fold_pack(b, parts, read->lanes / lanes);
}
