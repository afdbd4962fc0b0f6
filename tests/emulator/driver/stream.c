/* Streams and events. Work runs as late as it may, so that a missing wait or dependency gives a wrong result. */
#include "base/clock.h"
#include "tests/emulator/driver/driver.h"

enum { MAX_QUEUED = 1024 };

typedef struct emu_work {
    struct emu_work *next;
    uint64_t number; /* in the order of queueing, over all streams */
    emu_action *action;
    _Alignas(EMU_DATA_ALIGNMENT_BYTES) char data[];
} work;

/* A place in a stream, which may since have been destroyed. */
typedef struct point {
    CUstream stream;
    uint64_t number;
} point;

struct CUevent_st {
    emu_object object;
    point recorded;
    bool has_timing, is_pending, is_captured;
    double time_ms;
};

static uint64_t latest_number;
static CUresult fault; /* after which work is dropped */

/* Those of the current context. */
#define EACH_STREAM(stream) EMU_EACH(CUstream, stream, EMU_STREAM) if ((stream)->object.context == emu_context)

static CUstream create_stream(bool is_blocking)
{
    CUstream stream = emu_create(EMU_STREAM, sizeof *stream);
    stream->id = ++latest_number;
    stream->is_blocking = is_blocking;
    return stream;
}

CUresult emu_resolve_stream(CUstream *stream)
{
    EMU_MODELLED(*stream != CU_STREAM_PER_THREAD, "a thread's own default stream");
    if (!emu_context->default_stream)
        emu_context->default_stream = create_stream(false);
    if (!*stream || *stream == CU_STREAM_LEGACY)
        *stream = emu_context->default_stream;
    EMU_HANDLE(*stream, EMU_STREAM);
    EMU_REQUIRE((*stream)->object.context == emu_context, CUDA_ERROR_INVALID_HANDLE,
                "the stream is of another context");
    return CUDA_SUCCESS;
}

/* ---- Running work ---- */

static CUresult reach(point target)
{
    CUstream stream = target.stream;
    if (!emu_exists(stream, EMU_STREAM))
        return fault;
    const emu_address_space *outer = emu_space;
    emu_space = &stream->object.context->space;
    while (stream->first && stream->first->number <= target.number) {
        work *next = stream->first;
        stream->first = next->next;
        stream->queued--;
        if (!fault)
            fault = next->action(next->data);
        free(next);
    }
    emu_space = outer;
    return fault;
}

static CUresult reach_point(void *data)
{
    return reach(*(point *)data);
}

CUresult emu_finish_stream(CUstream stream)
{
    EMU_TRY(emu_resolve_stream(&stream));
    EACH_STREAM(other)
    if (stream == emu_context->default_stream && other->is_blocking)
        reach((point){other, latest_number});
    return reach((point){stream, latest_number});
}

CUresult emu_finish_all(void)
{
    EACH_STREAM(stream)
    reach((point){stream, latest_number});
    return fault;
}

/* ---- Queueing work ---- */

static void *append(CUstream stream, emu_action *action, size_t bytes)
{
    work *added = aligned_alloc(EMU_DATA_ALIGNMENT_BYTES, emu_round_up(sizeof(work) + bytes, EMU_DATA_ALIGNMENT_BYTES));
    EMU_NEED(added);
    *added = (work){.number = ++latest_number, .action = action};
    *(stream->first ? &stream->last->next : &stream->first) = added;
    stream->last = added;
    stream->queued++;
    return memset(added->data, 0, bytes);
}

static void follow(CUstream stream, point other)
{
    *(point *)append(stream, reach_point, sizeof other) = other;
}

CUresult emu_enqueue(CUstream stream, emu_action *action, size_t bytes, void **data)
{
    EMU_TRY(emu_resolve_stream(&stream));
    if (stream->capture)
        return emu_capture_work(stream, action, bytes, data);
    EMU_TRY(emu_refuse_implicit(stream));

    CUstream default_stream = emu_context->default_stream;
    if (stream->queued >= MAX_QUEUED)
        EMU_TRY(reach((point){stream, latest_number}));
    if (stream->is_blocking && default_stream->first)
        follow(stream, (point){default_stream, latest_number});
    EACH_STREAM(other)
    if (stream == default_stream && other->is_blocking && other->first)
        follow(stream, (point){other, latest_number});
    *data = append(stream, action, bytes);
    return CUDA_SUCCESS;
}

/* ---- Streams ---- */

CUresult cuStreamCreate(CUstream *phStream, unsigned int Flags)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_VALID(Flags <= CU_STREAM_NON_BLOCKING, "%#x is not a stream's flags", Flags);
    *phStream = create_stream(Flags != CU_STREAM_NON_BLOCKING);
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream hStream)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_HANDLE(hStream, EMU_STREAM);
    EMU_MODELLED(!hStream->capture, "destroying a stream that is capturing");
    CUresult result = reach((point){hStream, latest_number});
    emu_destroy(&hStream->object);
    return result;
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_TRY(emu_resolve_stream(&hStream));
    EMU_TRY(emu_refuse_capturing(hStream, __func__));
    EMU_TRY(emu_refuse_implicit(hStream));
    EMU_UNSAFE();
    return emu_finish_stream(hStream);
}

CUresult cuStreamGetId(CUstream hStream, unsigned long long *streamId)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_TRY(emu_resolve_stream(&hStream));
    EMU_TRY(emu_refuse_capturing(hStream, __func__));
    *streamId = hStream->id;
    return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned int Flags)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_HANDLE(hEvent, EMU_EVENT);
    EMU_MODELLED(Flags == 0, "an external wait");
    EMU_TRY(emu_resolve_stream(&hStream));
    EMU_MODELLED(!hEvent->is_captured, "a capture that forks");
    if (hEvent->recorded.number && emu_refuse_capturing(hStream, "waiting for work outside the graph") != CUDA_SUCCESS)
        return CUDA_ERROR_STREAM_CAPTURE_ISOLATION;
    point *awaited;
    EMU_TRY(emu_enqueue(hStream, reach_point, sizeof *awaited, (void **)&awaited));
    *awaited = hEvent->recorded;
    return CUDA_SUCCESS;
}

/* ---- Events ---- */

CUresult cuEventCreate(CUevent *phEvent, unsigned int Flags)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_VALID(Flags <= (CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING), "%#x is not an event's flags", Flags);
    *phEvent = emu_create(EMU_EVENT, sizeof(struct CUevent_st));
    (*phEvent)->has_timing = !(Flags & CU_EVENT_DISABLE_TIMING);
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent hEvent)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_HANDLE(hEvent, EMU_EVENT);
    emu_destroy(&hEvent->object);
    return CUDA_SUCCESS;
}

typedef struct recording {
    CUevent event;
    uint64_t number;
} recording;

/* By now the event may have been destroyed, or recorded again. */
static CUresult stamp(void *data)
{
    const recording *made = data;
    if (emu_exists(made->event, EMU_EVENT) && made->event->recorded.number == made->number) {
        made->event->is_pending = false;
        made->event->time_ms = kj_now_ms();
    }
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_HANDLE(hEvent, EMU_EVENT);
    EMU_REQUIRE(hEvent->object.context == emu_context, CUDA_ERROR_INVALID_HANDLE, "the event is of another context");
    EMU_TRY(emu_resolve_stream(&hStream));
    hEvent->is_captured = hStream->capture;
    if (hEvent->is_captured)
        return CUDA_SUCCESS;

    recording *made;
    EMU_TRY(emu_enqueue(hStream, stamp, sizeof *made, (void **)&made));
    *made = (recording){hEvent, latest_number};
    hEvent->recorded = (point){hStream, latest_number};
    hEvent->is_pending = true;
    emu_trace("event\n");
    return CUDA_SUCCESS;
}

static CUresult check_observable(CUevent event, const char *call)
{
    EMU_HANDLE(event, EMU_EVENT);
    EMU_REQUIRE(!event->is_captured, CUDA_ERROR_CAPTURED_EVENT, "the event was last recorded in a capture");
    return emu_refuse_unsafe(call);
}

CUresult cuEventSynchronize(CUevent hEvent)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_TRY(check_observable(hEvent, __func__));
    return reach(hEvent->recorded);
}

CUresult cuEventQuery(CUevent hEvent)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_TRY(check_observable(hEvent, __func__));
    EMU_REQUIRE(!hEvent->is_pending, CUDA_ERROR_NOT_READY, "nothing has waited for the event");
    return CUDA_SUCCESS;
}

static CUresult check_timed(CUevent event)
{
    EMU_TRY(check_observable(event, "cuEventElapsedTime"));
    EMU_REQUIRE(event->has_timing && event->recorded.number, CUDA_ERROR_INVALID_HANDLE, "an event has no time");
    EMU_REQUIRE(!event->is_pending, CUDA_ERROR_NOT_READY, "nothing has waited for the event");
    return CUDA_SUCCESS;
}

CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_TRY(check_timed(hStart));
    EMU_TRY(check_timed(hEnd));
    *pMilliseconds = (float)(hEnd->time_ms - hStart->time_ms);
    return CUDA_SUCCESS;
}

/* From CUDA 12.8 on, cuda.h renames that function, and the driver has it under both names. */
#ifdef cuEventElapsedTime
#undef cuEventElapsedTime
__typeof__(cuEventElapsedTime_v2) cuEventElapsedTime __attribute__((alias("cuEventElapsedTime_v2")));
#endif
