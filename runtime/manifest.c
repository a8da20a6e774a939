#include "runtime/manifest.h"

#include "runtime/error.h"
#include "runtime/expression.h"

#include <jansson.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_MANIFEST_BYTES = 16 << 20, MAX_SHARED_BYTES = 1 << 20, MAX_BOX_SIDE = 256 };

typedef struct ManifestBlock {
    struct ManifestBlock *next;
    max_align_t data[];
} ManifestBlock;

typedef struct Reader {
    Manifest *manifest;
    TlcError *error;
} Reader;

static bool refuse(Reader *reader, const char *why) {
    return error_set(reader->error, "the manifest is damaged: %s", why);
}

static void *allocate(Reader *reader, size_t count, size_t bytes) {
    ManifestBlock *block = calloc(1, sizeof *block + count * bytes);
    if (!block) {
        error_set(reader->error, "out of memory for the manifest");
        return NULL;
    }
    block->next = reader->manifest->memory;
    reader->manifest->memory = block;
    return block->data;
}

static bool unpack(Reader *reader, json_t *json, const char *format, ...) {
    json_error_t problem;
    va_list args;
    va_start(args, format);
    int status = json_vunpack_ex(json, &problem, 0, format, args);
    va_end(args);
    return status == 0 || refuse(reader, problem.text);
}

// Replaces a string that the JSON owns by one that the manifest owns.
static bool keep(Reader *reader, const char **text) {
    size_t bytes = strlen(*text) + 1;
    char *copy = allocate(reader, 1, bytes);
    return copy && (*text = memcpy(copy, *text, bytes));
}

static bool read_int(Reader *reader, json_t *json, int least, int most, const char *what, int *to) {
    json_int_t value = json_integer_value(json);
    if (!json_is_integer(json) || value < least || value > most)
        return error_set(reader->error, "the manifest is damaged: %s must be from %d to %d", what,
                         least, most);
    *to = (int)value;
    return true;
}

static bool read_field(Reader *reader, json_t *object, const char *key, int least, int most,
                       int *to) {
    return read_int(reader, json_object_get(object, key), least, most, key, to);
}

static bool read_dtype(Reader *reader, const char *name, TlcDType *dtype) {
    return (name && tlc_dtype_find(name, dtype)) || refuse(reader, "a dtype is unknown");
}

static bool read_scalar_dtype(Reader *reader, const char *name, TlcDType *dtype) {
    return read_dtype(reader, name, dtype) &&
           (number_holds(*dtype) || refuse(reader, "a dtype is only for parameters' tensors"));
}

typedef bool ReadItem(Reader *reader, json_t *json, void *item);

static bool read_items(Reader *reader, json_t *list, void *items, size_t bytes, ReadItem *read) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!read(reader, json_array_get(list, i), (char *)items + i * bytes))
            return false;
    return true;
}

// Reads a list of exactly `count` items into an array.
static bool read_array(Reader *reader, json_t *list, int count, void *items, size_t bytes,
                       ReadItem *read) {
    if (!json_is_array(list) || json_array_size(list) != (size_t)count)
        return refuse(reader, "a list is missing or has the wrong length");
    return read_items(reader, list, items, bytes, read);
}

#define READ_ARRAY(reader, list, count, items, read)                                               \
    read_array(reader, list, count, (void *)(items), sizeof *(items), read)

// Reads a list of any length into new memory.
#define READ_LIST(reader, list, count, items, read)                                                \
    (((items) = allocate(reader, json_array_size(list), sizeof *(items))) &&                       \
     READ_ARRAY(reader, list, (count) = (int)json_array_size(list), items, read))

static bool read_rank(Reader *reader, json_t *list, int least, int most, int *rank) {
    *rank = (int)json_array_size(list);
    return (*rank >= least && *rank <= most) || refuse(reader, "a rank is out of range");
}

static bool read_param_index(Reader *reader, json_t *json, bool scalar, int *index) {
    const Manifest *manifest = reader->manifest;
    if (!read_int(reader, json, 0, manifest->param_count - 1, "a parameter's number", index))
        return false;
    return (manifest->params[*index].info.role >= TLC_SCALAR) == scalar ||
           refuse(reader, "a tensor and a scalar are confused");
}

// JSON's own limit on nesting bounds the recursion.
static bool read_expression(Reader *reader, json_t *json, const Expression **result) {
    Expression *node = allocate(reader, 1, sizeof *node);
    if (!(*result = node))
        return false;
    node->param = -1;
    if (json_is_integer(json)) {
        node->dtype = TLC_INT64;
        node->constant.integer = json_integer_value(json);
        return true;
    }
    if (json_is_real(json)) {
        node->dtype = TLC_FLOAT64;
        node->constant.real = json_real_value(json);
        return true;
    }

    const char *name = json_string_value(json_array_get(json, 0));
    if (name && strcmp(name, "param") == 0) {
        if (!read_param_index(reader, json_array_get(json, 1), true, &node->param))
            return false;
        node->dtype = reader->manifest->params[node->param].info.dtype;
        return true;
    }
    node->op = name ? operator_find(name) : NULL;
    if (!node->op || json_array_size(json) != 2 + (size_t)operator_arity(node->op))
        return refuse(reader, "an expression is malformed");
    for (int i = 0; i < operator_arity(node->op); i++)
        if (!read_expression(reader, json_array_get(json, 2 + (size_t)i), &node->operands[i]))
            return false;
    return read_scalar_dtype(reader, json_string_value(json_array_get(json, 1)), &node->dtype) &&
           (expression_is_well_typed(node) || refuse(reader, "an expression mixes dtypes"));
}

static bool read_size(Reader *reader, json_t *json, void *item) {
    const Expression **size = item;
    return read_expression(reader, json, size) &&
           (!number_is_real((*size)->dtype) || refuse(reader, "a size is not an integer"));
}

static bool read_role(Reader *reader, const char *name, TlcRole *role) {
    static const char *const names[] = {"input", "output", "scratch", "scalar", "extent"};
    for (int i = 0; i <= TLC_EXTENT; i++)
        if (strcmp(name, names[i]) == 0) {
            *role = (TlcRole)i;
            return true;
        }
    return refuse(reader, "a role is unknown");
}

static bool read_param(Reader *reader, json_t *json, void *item) {
    TlcParam *info = &((ManifestParam *)item)->info;
    const char *role, *dtype;
    int written = false, pointer = false;
    if (!unpack(reader, json, "{s:s, s:s, s:s, s?b, s?b}", "name", &info->name, "role", &role,
                "dtype", &dtype, "written", &written, "pointer", &pointer))
        return false;
    info->written = written;
    info->pointer = pointer;
    return keep(reader, &info->name) && read_role(reader, role, &info->role) &&
           (info->role < TLC_SCALAR ? read_dtype : read_scalar_dtype)(reader, dtype,
                                                                      &info->dtype) &&
           (info->role != TLC_EXTENT || !number_is_real(info->dtype) ||
            refuse(reader, "an extent is not an integer"));
}

// A second pass, since a shape may name a later parameter.
static bool read_param_shape(Reader *reader, json_t *json, void *item) {
    ManifestParam *param = item;
    TlcParam *info = &param->info;
    if (info->role >= TLC_SCALAR)
        return true;
    json_t *shape = json_object_get(json, "shape"), *strides = json_object_get(json, "strides");
    info->strided = strides != NULL;
    int least = info->pointer || tlc_dtype_is_packed(info->dtype);
    return read_rank(reader, shape, least, info->pointer ? 1 : TLC_MAX_RANK, &info->rank) &&
           READ_ARRAY(reader, shape, info->rank, param->shape, read_size) &&
           (!strides || READ_ARRAY(reader, strides, info->rank, param->strides, read_size));
}

static bool read_view(Reader *reader, json_t *json, void *item) {
    ManifestView *view = item;
    TlcParam *info = &view->tensor.info;
    const char *dtype;
    json_t *param;
    return unpack(reader, json, "{s:s, s:o, s:s}", "name", &info->name, "param", &param, "dtype",
                  &dtype) &&
           keep(reader, &info->name) && read_param_index(reader, param, false, &view->param) &&
           read_dtype(reader, dtype, &info->dtype) && read_param_shape(reader, json, &view->tensor);
}

static bool read_swizzle(Reader *reader, json_t *object, int *bytes) {
    return read_field(reader, object, "swizzle", 0, 128, bytes) &&
           (*bytes == 0 || *bytes == 32 || *bytes == 64 || *bytes == 128 ||
            refuse(reader, "swizzle must be 0, 32, 64 or 128"));
}

static bool read_line(Reader *reader, json_t *json, void *item) {
    return read_int(reader, json, 0, INT_MAX, "a line", item);
}

static bool read_tile_extent(Reader *reader, json_t *json, void *item) {
    int extent = 0;
    bool ok = read_int(reader, json, 0, MAX_SHARED_BYTES, "a tile's extent", &extent);
    *(int64_t *)item = extent;
    return ok;
}

static bool read_tile(Reader *reader, json_t *json, void *item) {
    ManifestTile *tile = item;
    const char *dtype;
    json_t *shape, *lines;
    return unpack(reader, json, "{s:s, s:s, s:o, s:o}", "name", &tile->name, "dtype", &dtype,
                  "shape", &shape, "lines", &lines) &&
           keep(reader, &tile->name) && read_scalar_dtype(reader, dtype, &tile->dtype) &&
           read_rank(reader, shape, 0, MAX_TILE_RANK, &tile->rank) &&
           READ_ARRAY(reader, shape, tile->rank, tile->shape, read_tile_extent) &&
           read_field(reader, json, "offset", 0, MAX_SHARED_BYTES, &tile->offset_bytes) &&
           read_field(reader, json, "bytes", 0, MAX_SHARED_BYTES, &tile->bytes) &&
           read_swizzle(reader, json, &tile->swizzle_bytes) &&
           READ_LIST(reader, lines, tile->line_count, tile->lines, read_line);
}

static bool read_box_side(Reader *reader, json_t *json, void *item) {
    return read_int(reader, json, 1, MAX_BOX_SIDE, "a side of a tensor map's box", item);
}

static bool read_tensor_map(Reader *reader, json_t *json, void *item) {
    ManifestTensorMap *map = item;
    const char *dtype;
    json_t *param, *dims, *strides, *box;
    return unpack(reader, json, "{s:o, s:s, s:o, s:o, s:o}", "param", &param, "dtype", &dtype,
                  "dims", &dims, "strides", &strides, "box", &box) &&
           read_param_index(reader, param, false, &map->param) &&
           read_scalar_dtype(reader, dtype, &map->dtype) &&
           read_rank(reader, dims, 1, MAX_TENSOR_MAP_RANK, &map->rank) &&
           READ_ARRAY(reader, dims, map->rank, map->dims, read_size) &&
           READ_ARRAY(reader, strides, map->rank, map->strides, read_size) &&
           READ_ARRAY(reader, box, map->rank, map->box, read_box_side) &&
           read_swizzle(reader, json, &map->swizzle_bytes);
}

static bool read_cluster_side(Reader *reader, json_t *json, void *item) {
    return read_int(reader, json, 1, MAX_CLUSTER_BLOCKS, "a side of a cluster", item);
}

static bool read_cluster(Reader *reader, json_t *list, ManifestLaunch *launch) {
    launch->cluster[0] = launch->cluster[1] = launch->cluster[2] = 1;
    if (list && !READ_ARRAY(reader, list, 3, launch->cluster, read_cluster_side))
        return false;
    int size = manifest_cluster_size(launch);
    if (size > 1 && launch->cooperative)
        return refuse(reader, "a launch in clusters is cooperative");
    return size <= MAX_CLUSTER_BLOCKS || refuse(reader, "a cluster has too many blocks");
}

static bool read_launch(Reader *reader, json_t *json, void *item) {
    ManifestLaunch *launch = item;
    json_t *grid, *tiles = NULL, *maps = NULL;
    int persistent = false, cooperative = false, starts_early = false;
    if (!unpack(reader, json, "{s:s, s:o, s?b, s?b, s?b, s?o, s?o}", "entry", &launch->entry,
                "grid", &grid, "persistent", &persistent, "cooperative", &cooperative,
                "starts_early", &starts_early, "tiles", &tiles, "tensor_maps", &maps))
        return false;
    launch->persistent = persistent;
    launch->cooperative = cooperative;
    launch->starts_early = starts_early;
    if (json_array_size(maps) > MAX_TENSOR_MAPS)
        return refuse(reader, "a launch has too many tensor maps");
    return keep(reader, &launch->entry) && READ_ARRAY(reader, grid, 3, launch->grid, read_size) &&
           read_cluster(reader, json_object_get(json, "cluster"), launch) &&
           read_field(reader, json, "threads", 1, 1024, &launch->threads) &&
           read_field(reader, json, "shared_bytes", 0, MAX_SHARED_BYTES, &launch->shared_bytes) &&
           (!tiles || READ_LIST(reader, tiles, launch->tile_count, launch->tiles, read_tile)) &&
           (!maps || READ_LIST(reader, maps, launch->tensor_map_count, launch->tensor_maps,
                               read_tensor_map));
}

static bool read_requirement(Reader *reader, json_t *json, void *item) {
    ManifestRequirement *requirement = item;
    json_t *condition = json_object_get(json, "condition");
    if (condition)
        return read_size(reader, condition, (void *)&requirement->condition);
    return read_param_index(reader, json_object_get(json, "param"), true, &requirement->param) &&
           read_field(reader, json, "divisor", 1, INT_MAX, &requirement->divisor);
}

static bool read_variant(Reader *reader, json_t *json, void *item) {
    ManifestVariant *variant = item;
    json_t *requirements, *launches;
    return unpack(reader, json, "{s:o, s:o}", "requires", &requirements, "launches", &launches) &&
           READ_LIST(reader, requirements, variant->requirement_count, variant->requirements,
                     read_requirement) &&
           READ_LIST(reader, launches, variant->launch_count, variant->launches, read_launch);
}

static bool read_return(Reader *reader, json_t *json, void *item) {
    return read_param_index(reader, json, false, item);
}

// With no list, outputs are returned in the parameters' order.
static bool read_returns(Reader *reader, json_t *list) {
    Manifest *manifest = reader->manifest;
    if (!(manifest->returns = allocate(reader, (size_t)manifest->param_count, sizeof(int))))
        return false;
    bool is_awaited[TLC_MAX_PARAMS];
    for (int i = 0; i < manifest->param_count; i++)
        if ((is_awaited[i] = manifest->params[i].info.role == TLC_OUTPUT))
            manifest->returns[manifest->return_count++] = i;
    if (list && !READ_ARRAY(reader, list, manifest->return_count, manifest->returns, read_return))
        return false;
    for (int i = 0; i < manifest->return_count; i++) {
        if (!is_awaited[manifest->returns[i]])
            return refuse(reader, "returns must list each output once");
        is_awaited[manifest->returns[i]] = false;
    }
    return true;
}

static bool read_function(Reader *reader, json_t *json) {
    Manifest *manifest = reader->manifest;
    json_t *params, *variants, *views = json_object_get(json, "views");
    int may_alias;
    if (!unpack(reader, json, "{s:s, s:s, s:b, s:o, s:o}", "name", &manifest->name, "arch",
                &manifest->arch, "may_alias", &may_alias, "params", &params, "variants", &variants))
        return false;
    manifest->may_alias = may_alias;
    manifest->follows_addresses = json_is_true(json_object_get(json, "follows_addresses"));
    if (json_array_size(params) > TLC_MAX_PARAMS)
        return refuse(reader, "there are too many parameters");
    return keep(reader, &manifest->name) && keep(reader, &manifest->arch) &&
           read_field(reader, json, "alignment", 1, 256, &manifest->alignment_bytes) &&
           READ_LIST(reader, params, manifest->param_count, manifest->params, read_param) &&
           READ_ARRAY(reader, params, manifest->param_count, manifest->params, read_param_shape) &&
           read_returns(reader, json_object_get(json, "returns")) &&
           (!views || READ_LIST(reader, views, manifest->view_count, manifest->views, read_view)) &&
           READ_LIST(reader, variants, manifest->variant_count, manifest->variants, read_variant);
}

// Feeds Jansson the comment lines that follow the heading, without their slashes.
typedef struct Comment {
    const char *at;
    bool at_line_start;
    size_t bytes_read;
} Comment;

static size_t read_comment(void *buffer, size_t room, void *context) {
    Comment *comment = context;
    if (comment->at_line_start) {
        if (strncmp(comment->at, "//", 2) != 0)
            return 0;
        comment->at += 2;
    }
    size_t length = strnlen(comment->at, room);
    const char *newline = memchr(comment->at, '\n', length);
    comment->at_line_start = newline != NULL;
    length = newline ? (size_t)(newline + 1 - comment->at) : length;
    memcpy(buffer, comment->at, length);
    comment->at += length;
    comment->bytes_read += length;
    return comment->bytes_read > MAX_MANIFEST_BYTES ? 0 : length;
}

static bool read_version(Reader *reader, json_t *json, int *known) {
    json_int_t version;
    if (!unpack(reader, json, "{s:I}", "version", &version))
        return false;
    if (version < MANIFEST_FIRST_VERSION || version > MANIFEST_LAST_VERSION)
        return error_set(
            reader->error,
            "the manifest has version %lld, but this tlc reads versions %d to %d; compile "
            "the kernel again",
            version, MANIFEST_FIRST_VERSION, MANIFEST_LAST_VERSION);
    *known = (int)version;
    return true;
}

json_t *manifest_parse(const char *ptx, int *version, TlcError *error) {
    if (strncmp(ptx, MANIFEST_HEADING, strlen(MANIFEST_HEADING)) != 0) {
        error_set(error, "the PTX does not start with a manifest, so tlc did not write it");
        return NULL;
    }
    json_error_t problem;
    Comment comment = {.at = ptx + strlen(MANIFEST_HEADING)};
    json_t *json = json_load_callback(read_comment, &comment, JSON_DISABLE_EOF_CHECK, &problem);
    if (!json && comment.bytes_read > MAX_MANIFEST_BYTES)
        error_set(error, "the manifest is over the limit of %d MB", MAX_MANIFEST_BYTES >> 20);
    else if (!json)
        error_set(error, "the manifest is damaged: line %d: %s", problem.line, problem.text);
    else if (read_version(&(Reader){.error = error}, json, version))
        return json;
    json_decref(json);
    return NULL;
}

bool manifest_read(Manifest *manifest, const char *ptx, TlcError *error) {
    *manifest = (Manifest){0};
    json_t *json = manifest_parse(ptx, &(int){0}, error);
    bool ok = json && read_function(&(Reader){manifest, error}, json);
    json_decref(json);
    if (!ok)
        manifest_free(manifest);
    return ok;
}

void manifest_free(Manifest *manifest) {
    for (ManifestBlock *block = manifest->memory, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    *manifest = (Manifest){0};
}
