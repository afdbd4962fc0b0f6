/* CUDA devices: facts, streams and memory. All work happens in the primary context, which the CUDA runtime API and the
 * frameworks built on it share, so their pointers and streams are valid here. */
#include "runtime/cuda/common.h"
#include "runtime/cuda/nvrtc.h"

#include <stdio.h>

static kjit_status get_attribute(CUdevice id, int attribute, int64_t *out)
{
    int value;
    KJ_TRY(KJ_CU(cuDeviceGetAttribute, &value, attribute, id));
    *out = value;
    return KJIT_OK;
}

static kjit_status describe(size_t index, kj_facts *out)
{
    CUdevice id;
    int64_t major, minor;
    size_t memory_bytes;
    KJ_TRY(KJ_CU(cuDeviceGet, &id, (int)index));
    KJ_TRY(KJ_CU(cuDeviceGetName, out->model, sizeof out->model - 1, id));
    KJ_TRY(KJ_CU(cuDeviceTotalMem, &memory_bytes, id));
    KJ_TRY(get_attribute(id, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major));
    KJ_TRY(get_attribute(id, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor));
    KJ_TRY(get_attribute(id, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &out->units));
    KJ_TRY(get_attribute(id, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &out->max_block));
    KJ_TRY(get_attribute(id, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &out->max_shared_bytes));
    KJ_TRY(get_attribute(id, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, &out->cache_bytes));
    out->memory_bytes = (int64_t)memory_bytes;
    snprintf(out->driver, sizeof out->driver, "%s", kj_cu.stamp);

    bool has_compiler = kj_nvrtc_find() == KJIT_OK;
    if (has_compiler)
        snprintf(out->compiler, sizeof out->compiler, "%s", kj_nvrtc.stamp);
    int64_t arch = 10 * major + minor;
    bool knows_specific = !has_compiler || kj_nvrtc.major >= 12;
    kj_cuda_describe_arch(arch, arch >= KJ_FIRST_SPECIFIC_ARCH && knows_specific, out);
    return KJIT_OK;
}

/* ---- Opening ---- */

static kjit_status open_device(kj_device *device)
{
    CUdevice id;
    KJ_TRY(KJ_CU(cuDeviceGet, &id, (int)device->index));
    for (int i = 0; i < 3; i++) {
        KJ_TRY(get_attribute(id, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + i, &device->max_block[i]));
        KJ_TRY(get_attribute(id, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + i, &device->max_grid[i]));
    }
    KJ_TRY(KJ_CU(cuDevicePrimaryCtxRetain, &device->context, id));
    KJ_CUDA_TRY_ENTER(device);
    return KJ_CU(cuStreamCreate, &device->stream, CU_STREAM_NON_BLOCKING);
}

static void close_device(kj_device *device)
{
    if (device->stream) {
        KJ_CUDA_ENTER(device);
        kj_cu.cuStreamSynchronize(device->stream);
        kj_cu.cuStreamDestroy(device->stream);
    }
    CUdevice id;
    if (device->context && kj_cu.cuDeviceGet(&id, (int)device->index) == CUDA_SUCCESS)
        kj_cu.cuDevicePrimaryCtxRelease(id);
}

/* ---- Streams ---- */

static kjit_status wait_for(kj_device *device, void *stream)
{
    KJ_CUDA_TRY_ENTER(device);
    return KJ_CU(cuStreamSynchronize, stream);
}

/* One event serves for good: a stream waits for what the event held when the wait was queued. */
static kjit_status mark(kj_device *device, void *stream, void **fence)
{
    KJ_CUDA_TRY_ENTER(device);
    if (!*fence)
        KJ_TRY(KJ_CU(cuEventCreate, fence, CU_EVENT_DISABLE_TIMING));
    return KJ_CU(cuEventRecord, *fence, stream);
}

static kjit_status await(kj_device *device, void *stream, void *fence)
{
    KJ_CUDA_TRY_ENTER(device);
    return KJ_CU(cuStreamWaitEvent, stream, fence, 0);
}

/* ---- Memory ---- */

static kjit_status alloc_memory(kj_device *device, size_t bytes, void **out)
{
    KJ_CUDA_TRY_ENTER(device);
    CUdeviceptr memory;
    KJ_TRY(KJ_CU(cuMemAlloc, &memory, bytes));
    *out = (void *)(uintptr_t)memory;
    return KJIT_OK;
}

static void free_memory(kj_device *device, void *base)
{
    KJ_CUDA_ENTER(device);
    kj_cu.cuCtxSynchronize(); /* cuMemFree may wait for queued work, but does not promise to */
    kj_cu.cuMemFree((uintptr_t)base);
}

static kjit_status write_memory(kj_device *device, kj_ptr to, const void *from, size_t bytes)
{
    KJ_CUDA_TRY_ENTER(device);
    KJ_TRY(KJ_CU(cuMemcpyHtoDAsync, kj_cuda_address(to), from, bytes, device->stream));
    return KJ_CU(cuStreamSynchronize, device->stream);
}

static kjit_status read_memory(kj_device *device, void *to, kj_ptr from, size_t bytes)
{
    KJ_CUDA_TRY_ENTER(device);
    KJ_TRY(KJ_CU(cuMemcpyDtoHAsync, to, kj_cuda_address(from), bytes, device->stream));
    return KJ_CU(cuStreamSynchronize, device->stream);
}

static kjit_status fill_memory(kj_device *device, void *stream, kj_ptr to, uint8_t byte, size_t bytes)
{
    KJ_CUDA_TRY_ENTER(device);
    return KJ_CU(cuMemsetD8Async, kj_cuda_address(to), byte, bytes, stream);
}

static kjit_status copy_memory(kj_device *device, kj_ptr to, kj_ptr from, size_t bytes)
{
    KJ_CUDA_TRY_ENTER(device);
    return KJ_CU(cuMemcpyDtoDAsync, kj_cuda_address(to), kj_cuda_address(from), bytes, device->stream);
}

const kj_backend kj_cuda_backend = {
    .name = "cuda",
    .discover = kj_cuda_discover,
    .find_compiler = kj_nvrtc_find,
    .describe = describe,
    .open = open_device,
    .close = close_device,
    .wait = wait_for,
    .time = kj_cuda_time,
    .mark = mark,
    .await = await,
    .alloc = alloc_memory,
    .free = free_memory,
    .write = write_memory,
    .read = read_memory,
    .fill = fill_memory,
    .copy = copy_memory,
    .address = kj_cuda_address,
    .load = kj_cuda_load,
    .find_kernel = kj_cuda_find_kernel,
    .launch = kj_cuda_launch,
    .binary = kj_cuda_binary,
    .unload = kj_cuda_unload,
    .usage = kj_cuda_usage,
};
