/* Functions of the host that a stream calls. Like all work they run late, on the thread that waits for them. */
#include "tests/emulator/driver/driver.h"

typedef struct host_call {
    CUhostFn function;
    void *user;
} host_call;

static CUresult make_call(void *data)
{
    const host_call *call = data;
    emu_trace("call\n");
    call->function(call->user);
    return CUDA_SUCCESS;
}

CUresult cuLaunchHostFunc(CUstream hStream, CUhostFn fn, void *userData)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_VALID(fn, "the function is null");
    host_call *call;
    EMU_TRY(emu_enqueue(hStream, make_call, sizeof *call, (void **)&call));
    *call = (host_call){fn, userData};
    emu_trace("hold\n");
    return CUDA_SUCCESS;
}
