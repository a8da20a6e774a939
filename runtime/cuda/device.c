// The GPU behind the device interface. Each operation makes the GPU's primary context current and
// then restores the caller's, so that any thread may call, whatever else it does with CUDA.
//
// A green context shares the primary one's memory and modules, but has streams of its own and only
// some of the SMs. A stream's handle says which context it is in, except that a default stream is
// that of whichever context is current. So work on a default stream leaves a green context current.
#include "runtime/device.h"

#include "runtime/arch.h"
#include "runtime/cuda/api.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct Gpu {
    TlcDevice device;
    CudaApi api;
    int id;
    CuHandle context;
} Gpu;

#define CALL(gpu, error, ...) CUDA_CALL(&(gpu)->api, error, __VA_ARGS__)

static bool enter(Gpu *gpu, TlcError *error) {
    return CALL(gpu, error, cuCtxPushCurrent, gpu->context);
}

static bool leave(Gpu *gpu, bool ok, TlcError *error) {
    CuHandle popped;
    CuResult result = gpu->api.cuCtxPopCurrent(&popped);
    return ok && cuda_check(&gpu->api, result, "cuCtxPopCurrent", error);
}

#define IN_CONTEXT(gpu, error, work) (enter(gpu, error) && leave(gpu, work, error))
#define CALL_IN_CONTEXT(device, error, ...)                                                        \
    IN_CONTEXT((Gpu *)(device), error, CALL((Gpu *)(device), error, __VA_ARGS__))

// NULL unless the stream is in a green context of this GPU. The query fails for a default stream
// where no context is current, and otherwise only where using the stream will fail too.
static CuHandle green_context_of(const Gpu *gpu, TlcStream stream) {
    CuHandle primary = NULL, green = NULL;
    bool is_known =
        gpu->api.cuStreamGetCtx && gpu->api.cuStreamGetCtx(stream, &primary, &green) == 0;
    return is_known && primary == gpu->context ? green : NULL;
}

static bool current_context_serves(const Gpu *gpu, TlcStream stream) {
    CuHandle current = NULL;
    if (gpu->api.cuCtxGetCurrent(&current) != 0 || !current)
        return false;
    return current == gpu->context ||
           ((uintptr_t)stream <= CU_STREAM_PER_THREAD && green_context_of(gpu, stream));
}

#define ON_STREAM(gpu, stream, error, work)                                                        \
    (current_context_serves(gpu, stream) ? (work) : IN_CONTEXT(gpu, error, work))
#define CALL_ON_STREAM(device, stream, error, ...)                                                 \
    ON_STREAM((Gpu *)(device), stream, error, CALL((Gpu *)(device), error, __VA_ARGS__))

static bool gpu_count_sms(TlcDevice *device, TlcStream stream, int *count, TlcError *error) {
    Gpu *gpu = (Gpu *)device;
    CuHandle green = green_context_of(gpu, stream);
    CuResource sms = {.sm_count = (unsigned)device->info.sm_count};
    bool ok = !green || CALL(gpu, error, cuGreenCtxGetDevResource, green, &sms, CU_RESOURCE_SMS);
    *count = (int)sms.sm_count;
    return ok;
}

// Closing and unloading fail only once the context is lost, which an earlier call has reported.
static void gpu_close(TlcDevice *device) {
    Gpu *gpu = (Gpu *)device;
    gpu->api.cuDevicePrimaryCtxRelease(gpu->id);
    free(gpu);
}

static void gpu_unload(TlcDevice *device, void *module) {
    TlcError ignored;
    (void)CALL_IN_CONTEXT(device, &ignored, cuModuleUnload, module);
}

static bool gpu_allocate(TlcDevice *device, size_t bytes, uint64_t *address, TlcError *error) {
    return CALL_IN_CONTEXT(device, error, cuMemAlloc, address, bytes);
}

static bool gpu_free(TlcDevice *device, uint64_t address, TlcError *error) {
    return CALL_IN_CONTEXT(device, error, cuMemFree, address);
}

static bool gpu_wait(TlcDevice *device, TlcStream stream, TlcError *error) {
    return CALL_ON_STREAM(device, stream, error, cuStreamSynchronize, stream);
}

// A copy from pageable memory may return before it lands, and other streams would not wait for it.
static bool gpu_upload(TlcDevice *device, uint64_t to, const void *from, size_t bytes,
                       TlcError *error) {
    return CALL_ON_STREAM(device, NULL, error, cuMemcpyHtoD, to, from, bytes) &&
           gpu_wait(device, NULL, error);
}

static bool gpu_download(TlcDevice *device, void *to, uint64_t from, size_t bytes,
                         TlcError *error) {
    return CALL_ON_STREAM(device, NULL, error, cuMemcpyDtoH, to, from, bytes);
}

static bool check_arch(const TlcDeviceInfo *info, const char *arch, TlcError *error) {
    if (arch_runs_ptx(arch_parse(arch), info->capability))
        return true;
    return error_set(error, "the kernel was compiled for %s, which this GPU (%s, sm_%d) cannot run",
                     arch, info->name, info->capability);
}

static bool gpu_load(TlcDevice *device, const char *ptx, const Manifest *manifest, void **module,
                     TlcError *error) {
    if (!check_arch(&device->info, manifest->arch, error))
        return false;
    char log[2048] = "";
    int options[] = {CU_JIT_ERROR_LOG, CU_JIT_ERROR_LOG_BYTES};
    void *values[] = {log, (void *)(sizeof log - 1)};
    if (CALL_IN_CONTEXT(device, error, cuModuleLoadDataEx, module, ptx, 2, options, values))
        return true;
    return *log ? error_append(error, "\n%s", log) : false;
}

// The linker owns what it makes, so that is copied.
static bool link_alone(Gpu *gpu, const char *ptx, void **cubin, size_t *bytes, TlcError *error) {
    char log[2048] = "";
    int options[] = {CU_JIT_ERROR_LOG, CU_JIT_ERROR_LOG_BYTES};
    void *values[] = {log, (void *)(sizeof log - 1)}, *made = NULL;
    CuHandle linker;
    if (!CALL(gpu, error, cuLinkCreate, 2, options, values, &linker))
        return false;
    bool ok = CALL(gpu, error, cuLinkAddData, linker, CU_JIT_INPUT_PTX, (void *)ptx,
                   strlen(ptx) + 1, "kernel.ptx", 0, NULL, NULL) &&
              CALL(gpu, error, cuLinkComplete, linker, &made, bytes);
    if (ok && (*cubin = malloc(*bytes)))
        memcpy(*cubin, made, *bytes);
    else if (ok)
        ok = error_set(error, "out of memory for a cubin");
    else if (*log)
        error_append(error, "\n%s", log);
    gpu->api.cuLinkDestroy(linker);
    return ok;
}

static void *gpu_assemble(TlcDevice *device, const char *ptx, size_t *bytes, TlcError *error) {
    Gpu *gpu = (Gpu *)device;
    void *cubin = NULL;
    if (IN_CONTEXT(gpu, error, link_alone(gpu, ptx, &cubin, bytes, error)))
        return cubin;
    free(cubin);
    return NULL;
}

static bool prepare_kernel(Gpu *gpu, void *module, const ManifestLaunch *entry,
                           DeviceKernel *kernel, TlcError *error) {
    if (!CALL(gpu, error, cuModuleGetFunction, &kernel->handle, module, entry->entry))
        return error_append(error, " (the entry is %s)", entry->entry);
    CuHandle function = kernel->handle;
    enum { MOST_PORTABLE_CLUSTER_BLOCKS = 8 };
    if (manifest_cluster_size(entry) > MOST_PORTABLE_CLUSTER_BLOCKS &&
        !CALL(gpu, error, cuFuncSetAttribute, function, CU_FUNCTION_ALLOWS_LARGE_CLUSTERS, 1))
        return false;
    // Only persistent and cooperative launches need the true count. The compiler pairs persistent
    // blocks only if each has an SM to itself.
    kernel->resident_blocks = 1;
    return CALL(gpu, error, cuFuncSetAttribute, function, CU_FUNCTION_MAX_SHARED_BYTES,
                entry->shared_bytes) &&
           CALL(gpu, error, cuFuncGetAttribute, &kernel->registers, CU_FUNCTION_REGISTERS,
                function) &&
           CALL(gpu, error, cuFuncGetAttribute, &kernel->local_bytes, CU_FUNCTION_LOCAL_BYTES,
                function) &&
           (manifest_cluster_size(entry) > 1 ||
            CALL(gpu, error, cuOccupancyMaxActiveBlocksPerMultiprocessor, &kernel->resident_blocks,
                 function, entry->threads, (size_t)entry->shared_bytes));
}

static bool gpu_find_kernel(TlcDevice *device, void *module, const ManifestLaunch *entry,
                            DeviceKernel *kernel, TlcError *error) {
    Gpu *gpu = (Gpu *)device;
    if (entry->shared_bytes > device->shared_bytes)
        return error_set(error,
                         "%s needs %d bytes of shared memory, but a block on this GPU has %d; "
                         "compile it for sm_%d",
                         entry->entry, entry->shared_bytes, device->shared_bytes,
                         device->info.capability);
    if (!IN_CONTEXT(gpu, error, prepare_kernel(gpu, module, entry, kernel, error)))
        return false;
    if (kernel->resident_blocks < 1)
        return error_set(error, "%s does not fit this GPU: %d threads use %d registers each",
                         entry->entry, entry->threads, kernel->registers);
    return true;
}

// A CUtensorMapDataType. Copies care only for the width; reductions, for the rest.
static int tensor_map_dtype(TlcDType dtype) {
    static const int codes[TLC_FLOAT64 + 1] = {
        [TLC_INT16] = 1,   [TLC_UINT16] = 1,   [TLC_UINT32] = 2,  [TLC_INT32] = 3,
        [TLC_UINT64] = 4,  [TLC_INT64] = 5,    [TLC_FLOAT16] = 6, [TLC_FLOAT32] = 7,
        [TLC_FLOAT64] = 8, [TLC_BFLOAT16] = 9,
    };
    return codes[dtype];
}

// On Blackwell, bit 85 of a map must be clear if its tensor spans less than 128 KB. Some drivers
// set the bit for such a tensor if it has gaps or overlaps, and the TMA then faults now and then
// (the known issues in the release notes of NVIDIA's driver 595.71.05). The version that a driver
// reports does not tell whether it is one of those, and clearing the bit is right on any.
static void mend_blackwell_map(int capability, const TensorMapShape *shape, TensorMap *map) {
    enum { FIRST_BLACKWELL = 100, LAST_BLACKWELL = 129, SMALL_BYTES = 128 << 10, BIT = 85 };
    unsigned __int128 span_bytes =
        (unsigned __int128)shape->dims[0] * tlc_dtype_bytes(shape->dtype);
    for (int d = 1; d < shape->rank; d++)
        span_bytes += (unsigned __int128)(shape->dims[d] - 1) * shape->strides_bytes[d - 1];
    if (capability >= FIRST_BLACKWELL && capability <= LAST_BLACKWELL && span_bytes < SMALL_BYTES)
        map->bytes[BIT / 8] &= ~(1U << BIT % 8);
}

static bool gpu_encode_tensor_map(TlcDevice *device, const TensorMapShape *shape, TensorMap *map,
                                  TlcError *error) {
    static const uint32_t unit_steps[MAX_TENSOR_MAP_RANK] = {1, 1, 1, 1, 1};
    enum { NO_INTERLEAVE = 0, FILL_WITH_ZEROS = 0 };
    int swizzle = shape->swizzle_bytes == 128 ? 3 : shape->swizzle_bytes / 32;
    if (!CALL_IN_CONTEXT(device, error, cuTensorMapEncodeTiled, map, tensor_map_dtype(shape->dtype),
                         (uint32_t)shape->rank, shape->address, shape->dims, shape->strides_bytes,
                         shape->box, unit_steps, NO_INTERLEAVE, swizzle, CU_L2_PROMOTION_128B,
                         FILL_WITH_ZEROS))
        return false;
    mend_blackwell_map(device->info.capability, shape, map);
    return true;
}

// Blocks that wait for one another would wait for ever if some of them could not start.
static bool check_resident(Gpu *gpu, const DeviceLaunch *launch, TlcError *error) {
    int sms;
    if (!gpu_count_sms(&gpu->device, launch->stream, &sms, error))
        return false;
    int64_t blocks = (int64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
    int64_t room = (int64_t)sms * launch->kernel->resident_blocks;
    return blocks <= room ||
           error_set(error,
                     "%s has a grid barrier, so its %" PRId64 " blocks must all run at once, but "
                     "the %d SMs that its stream has hold %" PRId64,
                     launch->manifest->name, blocks, sms, room);
}

static bool queue_kernel(Gpu *gpu, const DeviceLaunch *launch, TlcError *error) {
    const uint32_t *grid = launch->grid;
    CuHandle function = launch->kernel->handle;
    unsigned threads = (unsigned)launch->entry->threads;
    unsigned shared_bytes = (unsigned)launch->entry->shared_bytes;
    if (launch->entry->cooperative)
        return check_resident(gpu, launch, error) &&
               CALL(gpu, error, cuLaunchCooperativeKernel, function, grid[0], grid[1], grid[2],
                    threads, 1, 1, shared_bytes, launch->stream, launch->values);
    const int *cluster = launch->entry->cluster;
    CuLaunchAttribute attributes[2];
    unsigned count = 0;
    if (manifest_cluster_size(launch->entry) > 1)
        attributes[count++] = (CuLaunchAttribute){
            .id = CU_LAUNCH_CLUSTER_DIMENSION,
            .cluster = {(unsigned)cluster[0], (unsigned)cluster[1], (unsigned)cluster[2]}};
    if (launch->entry->starts_early)
        attributes[count++] =
            (CuLaunchAttribute){.id = CU_LAUNCH_PROGRAMMATIC_SERIALIZATION, .flag = 1};
    if (count) {
        CuLaunchConfig config = {{grid[0], grid[1], grid[2]},
                                 {threads, 1, 1},
                                 shared_bytes,
                                 launch->stream,
                                 attributes,
                                 count};
        return CALL(gpu, error, cuLaunchKernelEx, &config, function, launch->values, NULL);
    }
    return CALL(gpu, error, cuLaunchKernel, function, grid[0], grid[1], grid[2], threads, 1, 1,
                shared_bytes, launch->stream, launch->values, NULL);
}

static bool gpu_launch(TlcDevice *device, const DeviceLaunch *launch, TlcError *error) {
    Gpu *gpu = (Gpu *)device;
    return ON_STREAM(gpu, launch->stream, error, queue_kernel(gpu, launch, error));
}

// Work is recorded as a graph and replayed, which leaves the host's cost out of the time.
typedef struct Timer {
    CuHandle stream, graph, replay, start, stop;
} Timer;

static bool record(Gpu *gpu, Timer *timer, DeviceWork *work, void *context, TlcError *error) {
    if (!CALL(gpu, error, cuStreamCreate, &timer->stream, 0) ||
        !CALL(gpu, error, cuStreamBeginCapture, timer->stream, CU_CAPTURE_THREAD_LOCAL))
        return false;
    bool ok = work(context, timer->stream, error);
    CuResult ended = gpu->api.cuStreamEndCapture(timer->stream, &timer->graph);
    return ok && cuda_check(&gpu->api, ended, "cuStreamEndCapture", error) &&
           CALL(gpu, error, cuGraphInstantiateWithFlags, &timer->replay, timer->graph, 0);
}

// The first replay warms the GPU up, and keeps it busy while the second is being queued.
static bool replay(Gpu *gpu, Timer *timer, float *milliseconds, TlcError *error) {
    return CALL(gpu, error, cuEventCreate, &timer->start, 0) &&
           CALL(gpu, error, cuEventCreate, &timer->stop, 0) &&
           CALL(gpu, error, cuGraphLaunch, timer->replay, timer->stream) &&
           CALL(gpu, error, cuEventRecord, timer->start, timer->stream) &&
           CALL(gpu, error, cuGraphLaunch, timer->replay, timer->stream) &&
           CALL(gpu, error, cuEventRecord, timer->stop, timer->stream) &&
           CALL(gpu, error, cuStreamSynchronize, timer->stream) &&
           CALL(gpu, error, cuEventElapsedTime, milliseconds, timer->start, timer->stop);
}

static bool destroy_timer(Gpu *gpu, const Timer *timer, bool ok, TlcError *error) {
    TlcError later;
    ok &= !timer->start || CALL(gpu, ok ? error : &later, cuEventDestroy, timer->start);
    ok &= !timer->stop || CALL(gpu, ok ? error : &later, cuEventDestroy, timer->stop);
    ok &= !timer->replay || CALL(gpu, ok ? error : &later, cuGraphExecDestroy, timer->replay);
    ok &= !timer->graph || CALL(gpu, ok ? error : &later, cuGraphDestroy, timer->graph);
    ok &= !timer->stream || CALL(gpu, ok ? error : &later, cuStreamDestroy, timer->stream);
    return ok;
}

static bool measure(Gpu *gpu, DeviceWork *work, void *context, double *seconds, TlcError *error) {
    Timer timer = {0};
    float milliseconds = 0;
    bool ok =
        record(gpu, &timer, work, context, error) && replay(gpu, &timer, &milliseconds, error);
    *seconds = milliseconds * 1e-3;
    return destroy_timer(gpu, &timer, ok, error);
}

static bool gpu_time(TlcDevice *device, DeviceWork *work, void *context, double *seconds,
                     TlcError *error) {
    Gpu *gpu = (Gpu *)device;
    return ON_STREAM(gpu, NULL, error, measure(gpu, work, context, seconds, error));
}

static const DeviceOps gpu_ops = {
    .close = gpu_close,
    .allocate = gpu_allocate,
    .free = gpu_free,
    .upload = gpu_upload,
    .download = gpu_download,
    .assemble = gpu_assemble,
    .load = gpu_load,
    .unload = gpu_unload,
    .find_kernel = gpu_find_kernel,
    .encode_tensor_map = gpu_encode_tensor_map,
    .count_sms = gpu_count_sms,
    .launch = gpu_launch,
    .wait = gpu_wait,
    .time = gpu_time,
};

// Learns about a GPU without making a context on it, which is the slow part.
static bool identify(Gpu *gpu, int ordinal, TlcError *error) {
    TlcDeviceInfo *info = &gpu->device.info;
    int major = 0, minor = 0;
    bool ok =
        cuda_api_load(&gpu->api, error) && CALL(gpu, error, cuDeviceGet, &gpu->id, ordinal) &&
        CALL(gpu, error, cuDeviceGetName, info->name, sizeof info->name, gpu->id) &&
        CALL(gpu, error, cuDeviceGetAttribute, &major, CU_ATTRIBUTE_MAJOR, gpu->id) &&
        CALL(gpu, error, cuDeviceGetAttribute, &minor, CU_ATTRIBUTE_MINOR, gpu->id) &&
        CALL(gpu, error, cuDeviceGetAttribute, &info->sm_count, CU_ATTRIBUTE_SM_COUNT, gpu->id) &&
        CALL(gpu, error, cuDeviceGetAttribute, &gpu->device.shared_bytes,
             CU_ATTRIBUTE_SHARED_BYTES_OPT_IN, gpu->id);
    info->kind = TLC_DEVICE_CUDA;
    info->capability = 10 * major + minor;
    return ok;
}

bool tlc_gpu_identify(int ordinal, TlcDeviceInfo *info, TlcError *error) {
    Gpu gpu = {0};
    bool ok = identify(&gpu, ordinal, error);
    *info = gpu.device.info;
    return ok;
}

int tlc_gpu_capability(int ordinal) {
    TlcDeviceInfo info;
    TlcError ignored;
    return tlc_gpu_identify(ordinal, &info, &ignored) ? info.capability : 0;
}

TlcDevice *cuda_device_open(const TlcDeviceOptions *options, TlcError *error) {
    Gpu *gpu = calloc(1, sizeof *gpu);
    if (!gpu) {
        error_set(error, "out of memory for a device");
        return NULL;
    }
    gpu->device.ops = &gpu_ops;
    if (identify(gpu, options->ordinal, error) &&
        CALL(gpu, error, cuDevicePrimaryCtxRetain, &gpu->context, gpu->id))
        return &gpu->device;
    free(gpu);
    return NULL;
}
