#include "standalone/test.h"
#include "standalone/opencl/driver.h"
#include "standalone/opencl/interface.h"

static void *kj_context;

/* GPUs come first, as in kjit. A simulator is of every kind. */
static kjit_status kj_find_device(int place, void **out)
{
    enum { MOST = 64 };
    static const uint64_t kinds[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ACCELERATOR, CL_DEVICE_TYPE_CPU};
    void *platforms[MOST], *devices[MOST];
    unsigned platform_count = 0, count, left = (unsigned)place;
    kj_cl.clGetPlatformIDs(MOST, platforms, &platform_count);
    for (size_t kind = 0; kind < KJ_COUNT(kinds); kind++) {
        for (unsigned i = 0; i < platform_count && i < MOST; i++) {
            if (kj_cl.clGetDeviceIDs(platforms[i], kinds[kind], MOST, devices, &count) != 0)
                continue;
            if (left < count && left < MOST) {
                *out = devices[left];
                return KJIT_OK;
            }
            left -= count;
        }
    }
    return KJ_FAIL(EXPORTED_ERROR_DEVICE, "there is no OpenCL device %d", place);
}

static kjit_status kj_open_test(int place, kj_attempt *out)
{
    void *device;
    KJ_TRY(kj_start_driver());
    KJ_TRY(kj_find_device(place, &device));
    KJ_CL_TRY_MAKE(&kj_context, clCreateContext, NULL, 1, &device, NULL, NULL);
    KJ_CL_TRY_MAKE(&out->stream, clCreateCommandQueue, kj_context, device, 0);
    return kj_from_export(exported_open(kj_context, device, &out->ctx));
}

static void kj_close_test(kj_attempt *attempt)
{
    kj_cl.clFinish(attempt->stream);
    kj_cl.clReleaseCommandQueue(attempt->stream);
    kj_cl.clReleaseContext(kj_context);
}

static kjit_status kj_upload(const char *data, size_t bytes, void **out)
{
    KJ_CL_TRY_MAKE(out, clCreateBuffer, kj_context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, bytes, data);
    return KJIT_OK;
}

static kjit_status kj_download(const kj_attempt *attempt, void *memory, size_t bytes, char *data)
{
    return KJ_CL(clEnqueueReadBuffer, attempt->stream, memory, true, 0, bytes, data, 0, NULL, NULL);
}

static void kj_discard(void *memory)
{
    kj_cl.clReleaseMemObject(memory);
}
