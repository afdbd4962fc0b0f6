/* Allocating, copying and filling. A copy from pageable memory takes the bytes at once, and a copy to it returns when
 * it is done. A copy of pinned memory is queued like other work. */
#include "tests/emulator/driver/driver.h"

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_VALID(bytesize, "an allocation cannot be empty");
    EMU_UNSAFE();
    void *memory = emu_allocate(bytesize);
    EMU_REQUIRE(memory, CUDA_ERROR_OUT_OF_MEMORY, "there is no room for %zu bytes", bytesize);
    *dptr = (uintptr_t)memory;
    return CUDA_SUCCESS;
}

/* The real one need not wait for queued work, so this one doesn't. */
CUresult cuMemFree(CUdeviceptr dptr)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_UNSAFE();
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

typedef struct pinned {
    emu_object object;
    char *start;
    size_t bytes;
} pinned;

static pinned *find_pinned(const void *address)
{
    EMU_EACH(pinned *, each, EMU_PINNED)
    if ((uintptr_t)address - (uintptr_t)each->start < each->bytes)
        return each;
    return NULL;
}

CUresult cuMemHostAlloc(void **pp, size_t bytesize, unsigned int Flags)
{
    enum { ALIGNMENT_BYTES = 256 };
    EMU_ENTER(EMU_CONTEXT);
    EMU_MODELLED(Flags <= CU_MEMHOSTALLOC_PORTABLE, "mapped or write-combined memory");
    EMU_VALID(bytesize, "an allocation cannot be empty");
    EMU_UNSAFE();
    EMU_REQUIRE(bytesize <= EMU_MEMORY_BYTES, CUDA_ERROR_OUT_OF_MEMORY, "%zu bytes cannot be pinned", bytesize);
    pinned *made = emu_create(EMU_PINNED, sizeof *made + ALIGNMENT_BYTES + bytesize);
    made->start = (char *)emu_round_up((uintptr_t)(made + 1), ALIGNMENT_BYTES);
    made->bytes = bytesize;
    *pp = memset(made->start, EMU_POISON, bytesize);
    return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *p)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_UNSAFE();
    pinned *found = find_pinned(p);
    EMU_VALID(found && found->start == p, "%p is not the start of pinned memory", p);
    emu_destroy(&found->object);
    return CUDA_SUCCESS;
}

typedef enum direction { TO_DEVICE, TO_HOST, WITHIN_DEVICE, FILL } direction;

typedef struct transfer {
    direction direction;
    void *to;
    const void *from;
    size_t bytes;
    int filler;
    bool is_pinned;
} transfer;

static const char *host_end(const transfer *asked)
{
    return asked->direction == TO_DEVICE ? asked->from : asked->direction == TO_HOST ? asked->to : NULL;
}

static bool is_in_bounds(const transfer *asked)
{
    const pinned *host = find_pinned(host_end(asked));
    if (asked->is_pinned && (!host || asked->bytes > host->bytes - (size_t)(host_end(asked) - host->start)))
        return false;
    bool reads_device = asked->direction == TO_HOST || asked->direction == WITHIN_DEVICE;
    return (!reads_device || emu_is_device_memory(asked->from, asked->bytes)) &&
           (asked->direction == TO_HOST || emu_is_device_memory(asked->to, asked->bytes));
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
    asked.is_pinned = find_pinned(host_end(&asked));
    EMU_VALID(is_in_bounds(&asked), "a copy or fill of %zu bytes does not lie within one allocation", asked.bytes);

    bool is_pageable = host_end(&asked) && !asked.is_pinned;
    EMU_TRY(emu_resolve_stream(&stream));
    EMU_MODELLED(!is_pageable || !stream->capture, "capturing a copy of pageable memory");

    size_t staged_bytes = is_pageable && asked.direction == TO_DEVICE ? asked.bytes : 0;
    transfer *queued;
    EMU_TRY(emu_enqueue(stream, carry_out, sizeof *queued + staged_bytes, (void **)&queued));
    *queued = asked;
    if (staged_bytes)
        queued->from = memcpy(queued + 1, asked.from, staged_bytes);
    return is_pageable && asked.direction == TO_HOST ? emu_finish_stream(stream) : CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount, CUstream hStream)
{
    return enqueue(hStream, (transfer){TO_DEVICE, (void *)dstDevice, srcHost, ByteCount, 0, false});
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream)
{
    emu_trace("read %zu\n", ByteCount);
    return enqueue(hStream, (transfer){TO_HOST, dstHost, (void *)srcDevice, ByteCount, 0, false});
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream)
{
    emu_trace("copy %zu\n", ByteCount);
    return enqueue(hStream, (transfer){WITHIN_DEVICE, (void *)dstDevice, (void *)srcDevice, ByteCount, 0, false});
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream)
{
    return enqueue(hStream, (transfer){FILL, (void *)dstDevice, NULL, N, uc, false});
}

/* With pageable memory, these two promise no more than the others do. With pinned memory, they wait. */

static CUresult finish_if_pinned(const void *host)
{
    EMU_ENTER(EMU_CONTEXT);
    return find_pinned(host) ? emu_finish_stream(NULL) : CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount)
{
    EMU_TRY(cuMemcpyHtoDAsync(dstDevice, srcHost, ByteCount, NULL));
    return finish_if_pinned(srcHost);
}

CUresult cuMemcpyDtoH(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount)
{
    EMU_TRY(cuMemcpyDtoHAsync(dstHost, srcDevice, ByteCount, NULL));
    return finish_if_pinned(dstHost);
}
