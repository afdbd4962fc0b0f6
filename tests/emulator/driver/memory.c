/* Allocating, copying and filling. All host memory counts as pageable: a copy from it takes the bytes at once, and a
 * copy to it returns when it is done. */
#include "tests/emulator/driver/driver.h"

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_VALID(bytesize, "an allocation cannot be empty");
    void *memory = emu_allocate(bytesize);
    EMU_REQUIRE(memory, CUDA_ERROR_OUT_OF_MEMORY, "there is no room for %zu bytes", bytesize);
    *dptr = (uintptr_t)memory;
    return CUDA_SUCCESS;
}

/* The real one need not wait for queued work, so this one doesn't. */
CUresult cuMemFree(CUdeviceptr dptr)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_VALID(!dptr || emu_release((void *)dptr), "%#llx is not the start of an allocation", dptr);
    return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t *free, size_t *total)
{
    EMU_ENTER(EMU_CONTEXT);
    *total = EMU_MEMORY_BYTES;
    *free = *total - emu_allocated_bytes();
    return CUDA_SUCCESS;
}

typedef enum direction { TO_DEVICE, TO_HOST, WITHIN_DEVICE, FILL } direction;

typedef struct transfer {
    direction direction;
    void *to;
    const void *from;
    size_t bytes;
    int filler;
} transfer;

static bool is_in_bounds(const transfer *asked)
{
    bool reads_device = asked->direction == TO_HOST || asked->direction == WITHIN_DEVICE;
    return (!reads_device || emu_is_global(asked->from, asked->bytes)) &&
           (asked->direction == TO_HOST || emu_is_global(asked->to, asked->bytes));
}

static CUresult carry_out(void *data)
{
    const transfer *queued = data;
    if (!is_in_bounds(queued))
        return emu_set_sticky(CUDA_ERROR_ILLEGAL_ADDRESS, "memory was freed before a queued copy or fill reached it");
    if (queued->direction == FILL)
        memset(queued->to, queued->filler, queued->bytes);
    else
        memmove(queued->to, queued->from, queued->bytes);
    return CUDA_SUCCESS;
}

static CUresult enqueue(CUstream stream, transfer asked)
{
    EMU_ENTER(EMU_CONTEXT);
    if (!asked.bytes)
        return CUDA_SUCCESS;
    EMU_VALID(is_in_bounds(&asked), "a copy or fill of %zu bytes does not lie within one allocation", asked.bytes);

    size_t staged_bytes = asked.direction == TO_DEVICE ? asked.bytes : 0;
    transfer *queued;
    EMU_TRY(emu_enqueue(stream, carry_out, sizeof *queued + staged_bytes, (void **)&queued));
    *queued = asked;
    if (staged_bytes)
        queued->from = memcpy(queued + 1, asked.from, staged_bytes);
    return asked.direction == TO_HOST ? emu_finish_stream(stream) : CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount, CUstream hStream)
{
    return enqueue(hStream, (transfer){TO_DEVICE, (void *)dstDevice, srcHost, ByteCount, 0});
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream)
{
    emu_trace("read %zu\n", ByteCount);
    return enqueue(hStream, (transfer){TO_HOST, dstHost, (void *)srcDevice, ByteCount, 0});
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream)
{
    return enqueue(hStream, (transfer){WITHIN_DEVICE, (void *)dstDevice, (void *)srcDevice, ByteCount, 0});
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream)
{
    return enqueue(hStream, (transfer){FILL, (void *)dstDevice, NULL, N, uc});
}

/* With pageable memory, these two promise no more than the others do. */

CUresult cuMemcpyHtoD(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount)
{
    return cuMemcpyHtoDAsync(dstDevice, srcHost, ByteCount, NULL);
}

CUresult cuMemcpyDtoH(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount)
{
    return cuMemcpyDtoHAsync(dstHost, srcDevice, ByteCount, NULL);
}
