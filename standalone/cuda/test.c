#include "standalone/test.h"
#include "standalone/cuda/driver.h"
#include "standalone/cuda/interface.h"

static CUdevice kj_gpu;

static kjit_status kj_open_test(int place, kj_attempt *out)
{
    void *context;
    KJ_TRY(kj_start_driver());
    KJ_TRY(KJ_CU(cuDeviceGet, &kj_gpu, place));
    KJ_TRY(KJ_CU(cuDevicePrimaryCtxRetain, &context, kj_gpu));
    KJ_TRY(KJ_CU(cuCtxPushCurrent, context));
    return kj_from_export(exported_open(context, &out->ctx));
}

static void kj_close_test(kj_attempt *attempt)
{
    (void)attempt;
    kj_cu.cuCtxPopCurrent(&(void *){0});
    kj_cu.cuDevicePrimaryCtxRelease(kj_gpu);
}

static kjit_status kj_upload(const char *data, size_t bytes, void **out)
{
    CUdeviceptr memory;
    KJ_TRY(KJ_CU(cuMemAlloc, &memory, bytes));
    *out = (void *)(uintptr_t)memory;
    KJ_TRY(KJ_CU(cuMemcpyHtoDAsync, memory, data, bytes, NULL));
    return KJ_CU(cuStreamSynchronize, NULL);
}

static kjit_status kj_download(const kj_attempt *attempt, void *memory, size_t bytes, char *data)
{
    KJ_TRY(KJ_CU(cuMemcpyDtoHAsync, data, (uintptr_t)memory, bytes, attempt->stream));
    return KJ_CU(cuStreamSynchronize, attempt->stream);
}

static void kj_discard(void *memory)
{
    kj_cu.cuMemFree((uintptr_t)memory);
}
