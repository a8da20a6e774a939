#include "target/tma.h"

#include "analysis/coalescing.h"
#include "base/integer.h"
#include "layout/swizzle.h"
#include "runtime/manifest.h"
#include "target/gemm.h"

const char *why_no_tensor_map(const Unit *unit, const Op *tile) {
    const Buffer *tensor = tile->buffer;
    int chunk_bits = trailing_zeros(CHUNK_BYTES);
    if (!unit->target->has_tma)
        return "the target has none";
    if (tensor->role == ROLE_MEMORY)
        return "its tensor's address is not known before the launch";
    if (tensor->rank > TMA_MAX_RANK)
        return "its tensor has more than 5 dimensions";
    if (row_alignment_bits(unit->program, tensor) < chunk_bits)
        return "its tensor's rows may not start on 16 bytes";
    for (int dim = 0; dim < tensor->rank; dim++) {
        Facts extent = tensor->shape[dim]->facts, start = tile_start(tile, dim)->facts;
        if (extent.min < 1 || (tensor->strides[dim] && tensor->strides[dim]->facts.min < 1))
            return "an extent or stride of its tensor may be 0";
        if (extent.max > INT32_MAX || start.min < INT32_MIN || start.max > INT32_MAX)
            return "its position or an extent may not fit int32";
    }
    int start_bits = tile_start(tile, tensor->rank - 1)->facts.zero_bits;
    return start_bits + trailing_zeros(dtype_bytes(tensor->dtype)) < chunk_bits
               ? "its first column may not lie on 16 bytes"
               : NULL;
}

const char *why_no_tma_store(const Op *tile) {
    const Buffer *tensor = tile->buffer;
    // The TMA stores whole chunks, so it would overwrite what follows a row that ends within one.
    if (tensor->shape[tensor->rank - 1]->facts.zero_bits +
            trailing_zeros(dtype_bytes(tensor->dtype)) <
        trailing_zeros(CHUNK_BYTES))
        return "its tensor's rows may not end on 16 bytes";
    for (int dim = 0; dim < tensor->rank; dim++)
        if (tile_start(tile, dim)->facts.min < 0)
            return "its position may be negative";
    return NULL;
}

static int64_t box_alignment(const Buffer *shared) {
    return max_i64(TMA_ALIGNMENT, (int64_t)SWIZZLE_ROWS * shared->swizzle_bytes);
}

// Boxes are cut along the first paired dimension, and into panels along the last.
static const char *cut_into_boxes(const Unit *unit, const Op *from, const Buffer *shared,
                                  int64_t columns, int64_t *box) {
    const Buffer *tensor = from->buffer;
    int dims[MAX_RANK], count = tile_paired_dims(from, dims), last = tensor->rank - 1;
    if (tensor->dtype != shared->dtype)
        return "it converts its elements";
    if (count == 0 || dims[count - 1] != last || !op_is_int(tile_extent(from, last), columns))
        return "its tile's rows do not run along its tensor's last dimension";
    const char *obstacle = why_no_tensor_map(unit, from);
    if (obstacle)
        return obstacle;
    int bytes = dtype_bytes(tensor->dtype);
    int64_t box_bytes = bytes;
    for (int dim = 0; dim <= last; dim++) {
        box[dim] = tile_extent(from, dim)->constant.i;
        if (dim == last && shared->swizzle_bytes)
            box[dim] = shared->swizzle_bytes / bytes;
        while (dim == dims[0] && box[dim] > TMA_MAX_BOX && box[dim] % 2 == 0)
            box[dim] /= 2;
        if (box[dim] > TMA_MAX_BOX)
            return "an extent of its tile is over 256";
        box_bytes *= box[dim];
    }
    if (box[last] * bytes % CHUNK_BYTES)
        return "its tile's rows are no multiple of 16 bytes";
    return box_bytes % box_alignment(shared) ? "its tile does not divide into aligned boxes" : NULL;
}

const char *tma_load_box(const Unit *unit, const Op *from, const Buffer *shared, int64_t *box) {
    return cut_into_boxes(unit, from, shared, buffer_extent(shared, shared->rank - 1), box);
}

bool tma_boxes_can_be_halved(const Unit *unit, const Op *from, const Buffer *shared) {
    int dims[MAX_RANK];
    int64_t box[MAX_RANK];
    if (tile_paired_dims(from, dims) != 2 || tma_load_box(unit, from, shared, box))
        return false;
    int64_t rows = box[dims[0]], row_bytes = box[dims[1]] * dtype_bytes(shared->dtype);
    return rows % 2 == 0 && rows / 2 * row_bytes % box_alignment(shared) == 0;
}

// A box lands as consecutive rows of one panel, from an aligned one on.
const char *tma_box(const Unit *unit, const Op *global, const Op *shared, int64_t *box) {
    const Buffer *buffer = shared->buffer, *root = buffer_root(shared->buffer);
    int last = buffer->rank - 1, bytes = dtype_bytes(buffer->dtype);
    int64_t panel_bytes = root->swizzle_bytes ? root->swizzle_bytes : buffer_row_bytes(buffer);
    if (root->swizzle_bytes &&
        (buffer_row_bytes(buffer) != buffer_row_bytes(root) || buffer->dtype != root->dtype))
        return "its shared tile is a view with other rows";
    bool is_whole_so_far = true;
    for (int64_t dim = last, step = bytes; dim >= 0; dim--) {
        const Op *extent = tile_extent(shared, (int)dim), *start = tile_start(shared, (int)dim);
        if (extent->kind != OP_CONST)
            return "its extents are only known at run time";
        bool is_panels = dim == last && root->swizzle_bytes;
        int64_t unit_bytes = is_panels ? panel_bytes : box_alignment(root);
        if ((!op_is_int(start, 0) &&
             start->facts.zero_bits + trailing_zeros(step) < trailing_zeros(unit_bytes)) ||
            (is_panels && extent->constant.i * bytes % panel_bytes) ||
            buffer_bytes(root) % TMA_ALIGNMENT)
            return "its part of the shared tile may not be aligned";
        if (extent->constant.i > 1 && !is_whole_so_far)
            return "its part of the shared tile has gaps";
        is_whole_so_far &= is_panels || extent->constant.i == buffer_extent(buffer, (int)dim);
        step = dim == last ? panel_bytes : step * buffer_extent(buffer, (int)dim);
    }
    Buffer shape = *root;
    shape.dtype = buffer->dtype;
    return cut_into_boxes(unit, global, &shape, tile_extent(shared, last)->constant.i, box);
}

// Maps are arguments, and every driver takes 4 KiB of those. One map's room is left for alignment
// and for what the runtime adds.
int max_tensor_maps(const Program *program) {
    enum { ARGUMENT_BYTES = 4096, WIDEST_PARAM_BYTES = 8, MAP_BYTES = 128 };
    int spare_bytes = ARGUMENT_BYTES - WIDEST_PARAM_BYTES * program->params.count - MAP_BYTES;
    return (int)min_i64(spare_bytes / MAP_BYTES, MAX_TENSOR_MAPS);
}

Op *build_tensor_map(Builder *b, Buffer *tensor, const int64_t *box, int swizzle_bytes) {
    Op *extents[MAX_RANK];
    for (int dim = 0; dim < tensor->rank; dim++)
        extents[dim] = build_i32(b, box[dim]);
    return build(b, &(Op){.kind = OP_TENSOR_MAP,
                          .type = DT_U64,
                          .buffer = tensor,
                          .args = extents,
                          .arg_count = tensor->rank,
                          .attr = {swizzle_bytes}});
}
