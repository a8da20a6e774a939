// Elements become bytes: an offset into a buffer, and a predicate.
#include "passes/lower/lower.h"

#include "base/integer.h"
#include "ir/loops.h"
#include "layout/swizzle.h"
#include "target/gemm.h"

// Smaller tensors have 32-bit offsets, with room left to take a constant out of one.
enum { SMALL_TENSOR_BYTES = 1 << 30 };

static Op *row_major_bytes(Builder *b, const Buffer *buffer, Op *const *subscripts, int rank,
                           int64_t bytes) {
    Op *offset = build_i32(b, 0);
    for (int dim = rank - 1; dim >= 0; bytes *= buffer_extent(buffer, dim--))
        offset = fold_add_scaled(b, offset, subscripts[dim], bytes);
    return offset;
}

// As swizzle_offset, spelt so that the folder can see which parts are constant.
static Op *shared_offset(Builder *b, Buffer *buffer, Op *const *subscripts) {
    const Buffer *root = buffer_root(buffer);
    int64_t width = root->swizzle_bytes, bytes = dtype_bytes(buffer->dtype),
            row_bytes = buffer_row_bytes(root);
    int last = buffer->rank - 1;
    if (!width)
        return row_major_bytes(b, buffer, subscripts, buffer->rank, bytes);
    Op *row = row_major_bytes(b, buffer, subscripts, last, 1);
    Op *column = fold_add_scaled(b, build_i32(b, 0), subscripts[last], bytes);
    if (buffer_row_bytes(buffer) != row_bytes) {
        Op *linear = fold_add_scaled(b, column, row, buffer_row_bytes(buffer));
        row = fold_by(b, OP_FLOORDIV, linear, row_bytes);
        column = fold_by(b, OP_FLOORMOD, linear, row_bytes);
    }
    Op *chunk = fold_binary(b, OP_XOR, fold_digit(b, column, CHUNK_BYTES, width / CHUNK_BYTES),
                            fold_digit(b, row, BANK_ROW_BYTES / width, width / CHUNK_BYTES));
    Op *offset =
        fold_add_scaled(b, fold_by(b, OP_FLOORMOD, column, CHUNK_BYTES), chunk, CHUNK_BYTES);
    offset = fold_add_scaled(b, offset, row, width);
    return width == row_bytes ? offset
                              : fold_add_scaled(b, offset, fold_by(b, OP_FLOORDIV, column, width),
                                                buffer_rows(root) * width);
}

static bool is_small(const Buffer *tensor) {
    double dense = dtype_bytes(tensor->dtype), reach = 0;
    for (int dim = tensor->rank - 1; dim >= 0; dim--) {
        const Op *stride = tensor->strides[dim];
        if (stride && stride->facts.min < 0)
            return false;
        double stride_bytes =
            stride ? (double)stride->facts.max * dtype_bytes(tensor->dtype) : dense;
        reach += stride_bytes * ((double)tensor->shape[dim]->facts.max - 1);
        dense *= (double)tensor->shape[dim]->facts.max;
    }
    return reach < SMALL_TENSOR_BYTES;
}

// Where the guard holds, x + k is not negative, so with k >= 0 no wrap lies between it and x.
static Op *widen_subscript(Builder *b, Op *subscript, DType type) {
    int64_t constant = affine_of(subscript).constant;
    if (subscript->type == type || constant <= 0 || subscript->kind == OP_CONST)
        return fold_cast(b, type, subscript);
    return fold_by(b, OP_ADD, fold_cast(b, type, fold_by(b, OP_SUB, subscript, constant)),
                   constant);
}

static Place global_place(Builder *b, const Locator *locator, Op *const *subscripts, DType type) {
    Buffer *tensor = locator->buffer;
    Place place = {buffer_root(tensor), ir_int(b->program, type, 0), build_bool(b, true)};
    Op *dense = ir_int(b->program, type, 1);
    bool needs_last_guard = !locator->is_inside_rows && tensor->role != ROLE_MEMORY;
    for (int dim = tensor->rank - 1; dim >= 0; dim--) {
        Op *stride = tensor->strides[dim] ? fold_cast(b, type, tensor->strides[dim]) : dense;
        Op *elements = fold_binary(b, OP_MUL, widen_subscript(b, subscripts[dim], type), stride);
        place.offset = fold_add_scaled(b, place.offset, elements, dtype_bytes(tensor->dtype));
        if (dim < tensor->rank - 1 || needs_last_guard)
            place.in_range = fold_binary(b, OP_AND, place.in_range,
                                         fold_in_range(b, subscripts[dim], tensor->shape[dim]));
        dense = dim ? fold_binary(b, OP_MUL, dense, fold_cast(b, type, tensor->shape[dim])) : NULL;
    }
    return place;
}

Locator locator_for(Lowering *l, Buffer *buffer) {
    Locator locator = {.buffer = buffer};
    if (buffer->scope == SCOPE_FRAGMENT)
        thread_coordinates(l, buffer->layout, buffer->rank, locator.thread_part);
    return locator;
}

// The thread is known to hold the element. Mostly it lies at a constant distance from its first.
static Op *slot_of(Builder *b, const Locator *locator, Op *const *subscripts) {
    const Digits *digits = &locator->buffer->layout->slot;
    Op *unknown = build_i32(b, 0);
    int64_t place = 1, known = 0, distance = 0;
    for (int i = 0; i < digits->count; place *= digits->at[i++].extent) {
        Digit digit = digits->at[i];
        Op *subscript = fold_cast(b, DT_I32, subscripts[digit.axis]);
        if (affine_difference(subscript, locator->thread_part[digit.axis], &distance))
            known += floor_mod(floor_div(distance, digit.stride), digit.extent) * place;
        else
            unknown = fold_add_scaled(b, unknown,
                                      fold_digit(b, subscript, digit.stride, digit.extent), place);
    }
    return op_is_int(unknown, 0) ? build_i32(b, known) : fold_by(b, OP_ADD, unknown, known);
}

Place slot_place(Lowering *l, const Buffer *fragment, Op *slot) {
    return (Place){l->storage[fragment->id].buffer,
                   fold_by(&l->b, OP_MUL, slot, dtype_bytes(fragment->dtype)),
                   build_bool(&l->b, true)};
}

Place locate(Lowering *l, const Locator *locator, Op *const *subscripts, int lane) {
    Builder *b = &l->b;
    Buffer *buffer = locator->buffer, *root = buffer_root(buffer);
    if (buffer->scope == SCOPE_GLOBAL)
        return global_place(b, locator, subscripts, is_small(buffer) ? DT_I32 : DT_I64);
    if (buffer->scope == SCOPE_SHARED)
        return (Place){root, shared_offset(b, buffer, subscripts), build_bool(b, true)};
    if (buffer->scope == SCOPE_FRAGMENT)
        return slot_place(l, buffer, slot_of(b, locator, subscripts));
    Storage storage = l->storage[root->id];
    Op *offset = row_major_bytes(b, buffer, subscripts, buffer->rank, dtype_bytes(buffer->dtype));
    return (Place){storage.buffer, fold_by(b, OP_ADD, offset, lane * storage.lane_bytes),
                   build_bool(b, true)};
}

Op *build_read(Lowering *l, Place place, DType type, int lanes) {
    // Bools in memory are read as bytes, which `vectorise` can join. Several stay bytes, since no
    // vector holds bools.
    if (type == DT_BOOL && place.buffer->scope != SCOPE_LOCAL) {
        Op *bytes = build_read(l, place, DT_U8, lanes);
        return lanes > 1 ? bytes : fold_cast(&l->b, DT_BOOL, bytes);
    }
    return build(&l->b, &(Op){.kind = OP_READ,
                              .type = type,
                              .lanes = lanes,
                              .buffer = place.buffer,
                              ARGS(place.offset, place.in_range)});
}

Op *build_write(Lowering *l, Place place, Op *value) {
    return build(
        &l->b,
        &(Op){.kind = OP_WRITE, .buffer = place.buffer, ARGS(place.offset, place.in_range, value)});
}

Op *build_address(Lowering *l, Place place) {
    DType type = place.buffer->scope == SCOPE_SHARED ? DT_U32 : DT_U64;
    return build(
        &l->b, &(Op){.kind = OP_ADDRESS, .type = type, .buffer = place.buffer, ARGS(place.offset)});
}

// Whether the first thing that happens to the buffer gives all of it a value.
static bool starts_defined(const Op *alloc) {
    const Buffer *buffer = alloc->buffer;
    for (Op *statement = alloc->next; statement; statement = statement->next) {
        FOR_EACH_NESTED (op, statement) {
            if (op->kind == OP_GEMM && op->args[GEMM_C]->buffer == buffer)
                return op_is_int(op->args[GEMM_CLEAR], 1) && op == statement;
            if (op->kind == OP_FOLD && op->args[1]->buffer == buffer)
                return !op->attr[REDUCE_ACCUMULATE] && op == statement;
            if (!op->buffer || buffer_root(op->buffer) != buffer || op->kind == OP_TILE)
                continue;
            if (op->kind != OP_STORE || op == statement)
                return op->kind == OP_STORE && buffer_elements(buffer) == 1;
            return statement->kind == OP_PARALLEL && op->parent->owner == statement &&
                   covers_buffer(statement, op);
        }
    }
    return true;
}

// LLVM would fold a read of an undefined register away, where the simulator should report it.
// Each buffer has its own: ptxas serialises every wgmma if two accumulators share a register.
static void mark_undefined(Lowering *l, Buffer *storage, int64_t first, int64_t end) {
    Op *undefined = build(
        &l->b, &(Op){.kind = OP_UNDEFINED, .type = storage->dtype, .attr = {++l->undefined_count}});
    for (int64_t i = first; i < end; i++)
        build_write(l,
                    (Place){storage, build_i32(&l->b, i * dtype_bytes(storage->dtype)),
                            build_bool(&l->b, true)},
                    undefined);
}

void lower_alloc(Lowering *l, Op *alloc, const Lanes *lanes) {
    Buffer *buffer = alloc->buffer;
    if (buffer->scope == SCOPE_SHARED) {
        build(&l->b, alloc);
        return;
    }
    int64_t each = buffer->layout ? digits_product(&buffer->layout->slot) : buffer_elements(buffer);
    Buffer *storage = build_alloc(&l->b, buffer->name, SCOPE_LOCAL, buffer->dtype, 1,
                                  (int64_t[]){each * lanes->end});
    l->storage[buffer->id] =
        (Storage){storage, lanes->loop ? each * dtype_bytes(buffer->dtype) : 0};
    if (each <= MAX_UNROLLED_SLOTS && !starts_defined(alloc))
        mark_undefined(l, storage, each * lanes->first, each * lanes->end);
}

static void check_subscripts(Lowering *l, Buffer *buffer, Op *const *subscripts, Op *active) {
    for (int dim = 0; buffer->scope != SCOPE_GLOBAL && dim < buffer->rank; dim++) {
        Op *subscript = subscripts[dim];
        if (subscript->facts.min >= 0 && subscript->facts.max < buffer_extent(buffer, dim))
            continue;
        Op *check = build(&l->b, &(Op){.kind = OP_CHECK_INDEX,
                                       ARGS(fold_cast(&l->b, DT_I64, subscript), active),
                                       .attr = {dim, buffer_extent(buffer, dim)}});
        check->text = buffer->name;
    }
}

// Lanes that load the same element share the load.
static Op *read_once(Lowering *l, const Op *load, Place place, const Lanes *lanes, int lane) {
    for (int earlier = lanes->first; earlier < lane; earlier++) {
        Op *read = lowered(l, (Op *)load, earlier);
        if (read->kind == OP_READ && read->args[0] == place.offset &&
            read->args[1] == place.in_range)
            return read;
    }
    return build_read(l, place, load->type, 1);
}

static bool is_register(Place place, int bytes) {
    return place.buffer->scope == SCOPE_LOCAL && place.offset->kind == OP_CONST &&
           place.offset->constant.i >= 0 &&
           place.offset->constant.i + bytes <= buffer_bytes(place.buffer);
}

static void lower_store(Lowering *l, const Op *op, Place place, const Lanes *lanes, int lane) {
    Op *value = lowered(l, op_last_arg(op), lane);
    if (is_register(place, dtype_bytes(value->type)) && !op_is_int(place.in_range, 1)) {
        Op *active = place.in_range;
        place.in_range = build_bool(&l->b, true);
        value = fold_select(&l->b, active, value, build_read(l, place, value->type, 1));
    }
    Op *write = build_write(l, place, value);
    write->attr[WRITE_ASYNC] =
        op->attr[STORE_ASYNC] || (lanes->loop && lanes->loop->attr[PARALLEL_ASYNC]);
    write->attr[WRITE_BATCH] = lanes->batch;
    write->attr[WRITE_ITERATION] = lane;
}

// Blocks' shared memories start alike on a multiple of 16 bytes, which the vectoriser has to see.
static void lower_peer_store(Lowering *l, const Op *op, Place place, const Lanes *lanes, int lane) {
    Builder *b = &l->b;
    Op *rank = lowered(l, op->args[op->buffer->rank], lane);
    Op *distance = build(b, &(Op){.kind = OP_PEER_DISTANCE, .type = DT_I32, ARGS(rank)});
    place.offset = fold_add_scaled(b, place.offset, fold_by(b, OP_FLOORDIV, distance, CHUNK_BYTES),
                                   CHUNK_BYTES);
    Op *write = build_write(l, place, lowered(l, op_last_arg(op), lane));
    write->attr[WRITE_TO_PEER] = true;
    write->attr[WRITE_BATCH] = lanes->batch;
    write->attr[WRITE_ITERATION] = lane;
}

void lower_element_address(Lowering *l, const Op *op, const Lanes *lanes) {
    // The element may lie outside its tensor, where an offset need not fit 32 bits.
    for (int lane = lanes->first; lane < lanes->end; lane++) {
        Op *subscripts[MAX_RANK];
        for (int dim = 0; dim < op->buffer->rank; dim++)
            subscripts[dim] = lowered(l, op->args[dim], lane);
        Place place = global_place(&l->b, &(Locator){.buffer = op->buffer}, subscripts, DT_I64);
        bind_lowered(l, op, lane, fold_cast(&l->b, DT_I64, build_address(l, place)));
    }
}

void lower_access(Lowering *l, const Op *op, const Lanes *lanes) {
    Locator locator = locator_for(l, op->buffer);
    locator.is_inside_rows = op->kind != OP_ATOMIC && op->attr[ELEMENT_INSIDE];
    Scope scope = op->buffer->scope;
    bool every_replica =
        op->kind == OP_LOAD || scope == SCOPE_FRAGMENT ||
        (scope == SCOPE_LOCAL && l->storage[buffer_root(op->buffer)->id].lane_bytes);
    for (int lane = lanes->first; lane < lanes->end; lane++) {
        Op *subscripts[MAX_RANK], *active = lanes->active[lane];
        bool is_proved = true;
        for (int dim = 0; dim < op->buffer->rank; dim++) {
            subscripts[dim] = lowered(l, op->args[dim], lane);
            is_proved &= op->args[dim]->facts.min >= 0 &&
                         op->args[dim]->facts.max < op->buffer->shape[dim]->facts.min;
        }
        if (!is_proved)
            check_subscripts(l, op->buffer, subscripts, active);
        Place place = locate(l, &locator, subscripts, lane);
        if (!every_replica)
            active = fold_binary(&l->b, OP_AND, active, lanes->is_owner);
        if (op->kind != OP_LOAD || !is_register(place, dtype_bytes(op->type)))
            place.in_range =
                is_proved ? active : fold_binary(&l->b, OP_AND, active, place.in_range);

        if (op->kind == OP_LOAD) {
            bind_lowered(l, op, lane, read_once(l, op, place, lanes, lane));
        } else if (op->kind == OP_STORE) {
            lower_store(l, op, place, lanes, lane);
        } else if (op->kind == OP_PREFETCH) {
            build(&l->b, &(Op){.kind = OP_PREFETCH_LINE,
                               .buffer = place.buffer,
                               ARGS(place.offset, place.in_range)});
        } else if (op->kind == OP_PEER_STORE) {
            lower_peer_store(l, op, place, lanes, lane);
        } else {
            Op update = {.kind = OP_UPDATE,
                         .type = op->type,
                         .buffer = place.buffer,
                         ARGS(place.offset, place.in_range, lowered(l, op_last_arg(op), lane)),
                         .attr = {op->attr[ATOMIC_COMBINE], op->attr[ATOMIC_ORDER]}};
            bind_lowered(l, op, lane, build(&l->b, &update));
        }
    }
}
