/* Timing by events. A launch takes the host longer than a short kernel takes the GPU, so a stream that ran its work as
 * it came would show the host's pace. The stream is therefore held at a gate until all of the work is queued. */
#include "runtime/cuda/common.h"

#include <errno.h>
#include <semaphore.h>
#include <time.h>

/* The host may come to wait for the stream that it holds: if the queue fills, if a launch needs the context idle to
 * grow its local memory, or under a tool that makes launches synchronous. So a gate also opens by itself, after several
 * times as long as it takes to queue KJ_MAX_TIMED_STEPS. */
static const long MAX_HOLD_NS = 20000000, SECOND_NS = 1000000000;

/* Runs on a thread of the driver, and the stream goes on when it returns. */
static void wait_at_gate(void *gate)
{
    struct timespec due;
    clock_gettime(CLOCK_REALTIME, &due);
    due.tv_nsec += MAX_HOLD_NS;
    due.tv_sec += due.tv_nsec / SECOND_NS;
    due.tv_nsec %= SECOND_NS;
    while (sem_timedwait(gate, &due) != 0 && errno == EINTR)
        continue;
}

static kjit_status queue_between(kj_device *device, void *start, void *end, kj_enqueuer *enqueue, void *user)
{
    KJ_TRY(KJ_CU(cuEventRecord, start, device->stream));
    KJ_TRY(enqueue(user));
    return KJ_CU(cuEventRecord, end, device->stream);
}

static kjit_status run_behind_gate(kj_device *device, void *start, void *end, kj_enqueuer *enqueue, void *user)
{
    sem_t gate;
    sem_init(&gate, 0, 0);
    kjit_status status = KJ_CU(cuLaunchHostFunc, device->stream, wait_at_gate, &gate);
    if (status == KJIT_OK)
        status = queue_between(device, start, end, enqueue, user);
    sem_post(&gate);

    /* Even after a failure, the stream must be past the gate before that goes. */
    CUresult finished = kj_cu.cuStreamSynchronize(device->stream);
    sem_destroy(&gate);
    return status == KJIT_OK ? kj_cuda_check("cuStreamSynchronize", finished) : status;
}

static void destroy_event(void **event)
{
    if (*event)
        kj_cu.cuEventDestroy(*event);
}

kjit_status kj_cuda_time(kj_device *device, kj_enqueuer *enqueue, void *user, double *out_ms)
{
    KJ_CUDA_TRY_ENTER(device);
    __attribute__((cleanup(destroy_event))) void *start = NULL, *end = NULL;
    KJ_TRY(KJ_CU(cuEventCreate, &start, CU_EVENT_DEFAULT));
    KJ_TRY(KJ_CU(cuEventCreate, &end, CU_EVENT_DEFAULT));
    KJ_TRY(run_behind_gate(device, start, end, enqueue, user));

    float ms;
    KJ_TRY(KJ_CU(cuEventElapsedTime, &ms, start, end));
    *out_ms = ms;
    return KJIT_OK;
}
