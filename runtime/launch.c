// From a call's arguments to a device's launches.
#include "runtime/bind.h"
#include "runtime/expression.h"
#include "runtime/module.h"

#include <inttypes.h>
#include <time.h>

// A call whose arguments have been checked.
typedef struct Call {
    const TlcModule *module;
    TlcArg *args;
    const ManifestVariant *variant;
    const DeviceKernel *kernels;
    bool owns_scratch[TLC_MAX_PARAMS];
    int repeats;
    bool has_host_addresses;
    TlcProfileSink *profile_sink;
    void *profile_context;
} Call;

// Leaves grid[0] at 0 if there is nothing to launch.
static bool size_grid(const Call *call, DeviceLaunch *launch, TlcError *error) {
    static const int64_t limits[3] = {INT32_MAX, 65535, 65535};
    int64_t grid[3];
    for (int axis = 0; axis < 3; axis++)
        if ((grid[axis] = expression_value(launch->entry->grid[axis], call->args)) < 1)
            return true;
    launch->tiles = (int64_t)((uint64_t)grid[0] * (uint64_t)grid[1] * (uint64_t)grid[2]);
    if (launch->entry->persistent) {
        TlcDevice *device = call->module->device;
        int sms = device->info.sm_count;
        if (device->ops->count_sms && !device->ops->count_sms(device, launch->stream, &sms, error))
            return false;
        int cluster = launch->entry->cluster[0];
        int64_t clusters = (int64_t)sms * launch->kernel->resident_blocks / cluster;
        int64_t room = (clusters > 1 ? clusters : 1) * cluster;
        grid[0] = grid[0] < room ? grid[0] : room;
    }
    for (int axis = 0; axis < 3; axis++) {
        if (grid[axis] > limits[axis])
            return error_set(error,
                             "the grid of %s has %" PRId64 " blocks along %c, but a GPU launches "
                             "at most %" PRId64,
                             call->module->manifest.name, grid[axis], "xyz"[axis], limits[axis]);
        if (grid[axis] % launch->entry->cluster[axis])
            return error_set(error,
                             "the grid of %s has %" PRId64 " blocks along %c, which do not make "
                             "whole clusters of %d",
                             call->module->manifest.name, grid[axis], "xyz"[axis],
                             launch->entry->cluster[axis]);
        launch->grid[axis] = (uint32_t)grid[axis];
    }
    return true;
}

static bool encode_tensor_map(const Call *call, const ManifestTensorMap *map, TensorMap *encoded,
                              TlcError *error) {
    const char *name = call->module->manifest.params[map->param].info.name;
    TensorMapShape shape = {.address = call->args[map->param].address,
                            .dtype = map->dtype,
                            .rank = map->rank,
                            .swizzle_bytes = map->swizzle_bytes};
    for (int d = 0; d < map->rank; d++) {
        int outer = map->rank - 1 - d;
        uint64_t stride = (uint64_t)expression_value(map->strides[outer], call->args);
        shape.dims[d] = (uint64_t)expression_value(map->dims[outer], call->args);
        shape.box[d] = (uint32_t)map->box[outer];
        if (d > 0)
            shape.strides_bytes[d - 1] = stride * (uint64_t)tlc_dtype_bytes(map->dtype);
        else if (stride != 1)
            return error_set(error, "the tensor map of %s needs a last stride of 1", name);
    }
    return map_cache_encode(call->module->maps, call->module->device, &shape, encoded, error) ||
           error_append(error, " (the tensor is %s)", name);
}

// Hosts and GPUs are little-endian, so a narrower value is at the start of its word.
static uint64_t argument_word(const TlcParam *info, const TlcArg *arg) {
    if (info->role < TLC_SCALAR)
        return arg->address;
    if (number_is_real(info->dtype))
        return number_bits(info->dtype, number_narrow(info->dtype, (Number){.real = arg->real}));
    return (uint64_t)arg->integer;
}

static bool launch_kernel(const Call *call, int index, TlcStream stream, TlcError *error) {
    const Manifest *manifest = &call->module->manifest;
    const ManifestLaunch *entry = &call->variant->launches[index];
    uint64_t words[TLC_MAX_PARAMS];
    TensorMap maps[MAX_TENSOR_MAPS];
    void *values[TLC_MAX_PARAMS + MAX_TENSOR_MAPS];
    DeviceLaunch launch = {.kernel = &call->kernels[index],
                           .entry = entry,
                           .values = values,
                           .manifest = manifest,
                           .args = call->args,
                           .has_host_addresses = call->has_host_addresses,
                           .stream = stream,
                           .profile_sink = call->profile_sink,
                           .profile_context = call->profile_context};
    if (!size_grid(call, &launch, error))
        return false;
    if (!launch.grid[0])
        return true;

    for (int i = 0; i < manifest->param_count; i++) {
        words[i] = argument_word(&manifest->params[i].info, &call->args[i]);
        values[launch.value_count++] = &words[i];
    }
    for (int i = 0; i < entry->tensor_map_count; i++) {
        if (!encode_tensor_map(call, &entry->tensor_maps[i], &maps[i], error))
            return false;
        values[launch.value_count++] = &maps[i];
    }
    TlcDevice *device = call->module->device;
    return device->ops->launch(device, &launch, error);
}

static bool run_call(void *context, TlcStream stream, TlcError *error) {
    const Call *call = context;
    for (int repeat = 0; repeat < call->repeats; repeat++)
        for (int i = 0; i < call->variant->launch_count; i++)
            if (!launch_kernel(call, i, stream, error))
                return false;
    return true;
}

static bool allocate_scratch(Call *call, TlcError *error) {
    const Manifest *manifest = &call->module->manifest;
    for (int i = 0; i < manifest->param_count; i++) {
        TlcArg *arg = &call->args[i];
        if (manifest->params[i].info.role != TLC_SCRATCH || arg->address)
            continue;
        if (!tlc_device_allocate(call->module->device, (size_t)tensor_span_bytes(arg),
                                 &arg->address, error))
            return false;
        call->owns_scratch[i] = true;
    }
    return true;
}

static bool begin_call(Call *call, TlcError *error) {
    const Manifest *manifest = &call->module->manifest;
    if (!call->module->device)
        return error_set(error, "%s was loaded on no device", manifest->name);
    if (!tlc_module_bind(call->module, call->args, error) || !allocate_scratch(call, error) ||
        !bind_check_addresses(manifest, call->args, error))
        return false;
    int chosen = bind_choose_variant(manifest, call->args);
    if (chosen < 0)
        return error_set(error, "%s was not compiled for these extents", manifest->name);
    call->variant = &manifest->variants[chosen];
    call->kernels = call->module->kernels;
    for (int v = 0; v < chosen; v++)
        call->kernels += manifest->variants[v].launch_count;
    return true;
}

// Frees what the call allocated. The first error is the one that is kept.
static bool end_call(Call *call, bool ok, TlcStream stream, TlcError *error) {
    TlcDevice *device = call->module->device;
    TlcError later;
    for (int i = 0; i < call->module->manifest.param_count; i++) {
        if (!call->owns_scratch[i])
            continue;
        ok &= tlc_device_wait(device, stream, ok ? error : &later);
        ok &= tlc_device_free(device, call->args[i].address, ok ? error : &later);
        call->args[i].address = 0;
    }
    return ok;
}

bool tlc_module_launch(const TlcModule *module, TlcArg *args, TlcStream stream, TlcError *error) {
    Call call = {.module = module, .args = args, .repeats = 1};
    bool ok = begin_call(&call, error) && run_call(&call, stream, error);
    return end_call(&call, ok, stream, error);
}

bool tlc_module_launch_in_place(const TlcModule *module, TlcArg *args, TlcError *error) {
    if (!module->device || module->device->info.kind != TLC_DEVICE_SIM)
        return error_set(error, "only the simulator can run a kernel on the host's memory");
    Call call = {.module = module, .args = args, .repeats = 1, .has_host_addresses = true};
    bool ok = begin_call(&call, error) && run_call(&call, NULL, error);
    return end_call(&call, ok, NULL, error);
}

bool tlc_module_profile(const TlcModule *module, TlcArg *args, TlcProfileSink *sink, void *context,
                        TlcError *error) {
    if (!module->device || module->device->info.kind != TLC_DEVICE_SIM)
        return error_set(error, "only the simulator can profile a kernel");
    Call call = {.module = module,
                 .args = args,
                 .repeats = 1,
                 .profile_sink = sink,
                 .profile_context = context};
    bool ok = begin_call(&call, error) && run_call(&call, NULL, error);
    return end_call(&call, ok, NULL, error);
}

static double host_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static bool time_call(Call *call, double *seconds, TlcError *error) {
    TlcDevice *device = call->module->device;
    if (device->ops->time)
        return device->ops->time(device, run_call, call, seconds, error);
    double start = host_seconds();
    bool ok = run_call(call, NULL, error);
    *seconds = host_seconds() - start;
    return ok;
}

bool tlc_module_time(const TlcModule *module, TlcArg *args, int count, double *seconds,
                     TlcError *error) {
    if (count < 1)
        return error_set(error, "cannot time %d launches", count);
    Call call = {.module = module, .args = args, .repeats = count};
    bool ok = begin_call(&call, error) && time_call(&call, seconds, error);
    if (ok)
        *seconds /= count;
    return end_call(&call, ok, NULL, error);
}
