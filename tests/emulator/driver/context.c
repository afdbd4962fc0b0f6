/* Initialisation, the primary context, which is the only one, and what each call needs of them. */
#include "tests/emulator/driver/driver.h"

#include <pthread.h>
#include <stdio.h>

enum { MAX_CONTEXT_DEPTH = 32 };

static struct CUctx_st {
    unsigned retains;
} primary;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_forked;
static CUresult sticky;
static char sticky_reason[EMU_REASON_BYTES];

static _Thread_local unsigned depth; /* of this thread's stack of contexts */

CUresult emu_enter(emu_needs needs)
{
    pthread_mutex_lock(&lock);
    EMU_REQUIRE(!is_forked, CUDA_ERROR_NOT_INITIALIZED, "the process has forked since cuInit");
    if (needs >= EMU_INIT)
        EMU_REQUIRE(emu_played, CUDA_ERROR_NOT_INITIALIZED, "cuInit has not been called");
    if (needs < EMU_CONTEXT)
        return CUDA_SUCCESS;
    EMU_REQUIRE(depth, CUDA_ERROR_INVALID_CONTEXT, "no context is current on this thread");
    EMU_REQUIRE(primary.retains, CUDA_ERROR_CONTEXT_IS_DESTROYED, "the current context has been released");
    EMU_REQUIRE(!sticky, sticky, "%s", sticky_reason);
    return CUDA_SUCCESS;
}

void emu_leave(const CUresult *entered)
{
    (void)entered;
    pthread_mutex_unlock(&lock);
}

CUresult emu_set_sticky(CUresult result, const char *reason)
{
    snprintf(sticky_reason, sizeof sticky_reason, "%s", reason);
    emu_explain(result, "%s", reason);
    return sticky = result;
}

static void note_fork(void)
{
    is_forked = true;
    pthread_mutex_init(&lock, NULL);
}

CUresult cuInit(unsigned int Flags)
{
    EMU_ENTER(EMU_NOTHING);
    EMU_VALID(Flags == 0, "cuInit takes no flags");
    if (emu_played)
        return CUDA_SUCCESS;
    EMU_TRY(emu_choose_model());
    EMU_NEED(pthread_atfork(NULL, NULL, note_fork) == 0);
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *driverVersion)
{
    *driverVersion = CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    EMU_ENTER(EMU_INIT);
    EMU_REQUIRE(dev == 0, CUDA_ERROR_INVALID_DEVICE, "there is no device %d", dev);
    EMU_REQUIRE(!sticky, sticky, "%s", sticky_reason);
    primary.retains++;
    *pctx = &primary;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev)
{
    EMU_ENTER(EMU_INIT);
    EMU_REQUIRE(dev == 0, CUDA_ERROR_INVALID_DEVICE, "there is no device %d", dev);
    EMU_REQUIRE(primary.retains, CUDA_ERROR_INVALID_CONTEXT, "the primary context is not retained");
    if (--primary.retains)
        return CUDA_SUCCESS;
    emu_finish_all();
    while (emu_objects)
        emu_destroy(emu_objects);
    emu_release_all();
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext ctx)
{
    EMU_ENTER(EMU_INIT);
    EMU_REQUIRE(ctx == &primary, CUDA_ERROR_INVALID_CONTEXT, "%p is not a context", (void *)ctx);
    EMU_REQUIRE(depth < MAX_CONTEXT_DEPTH, CUDA_ERROR_OUT_OF_MEMORY, "contexts are pushed and never popped");
    depth++;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *pctx)
{
    EMU_ENTER(EMU_INIT);
    EMU_REQUIRE(depth, CUDA_ERROR_INVALID_CONTEXT, "no context is current on this thread");
    depth--;
    if (pctx)
        *pctx = &primary;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext ctx)
{
    if (depth)
        EMU_TRY(cuCtxPopCurrent(NULL));
    return ctx ? cuCtxPushCurrent(ctx) : CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *pctx)
{
    EMU_ENTER(EMU_INIT);
    *pctx = depth ? &primary : NULL;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    EMU_ENTER(EMU_CONTEXT);
    return emu_finish_all();
}
