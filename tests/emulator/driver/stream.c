/* Streams and events. Work runs as late as it may, so that a missing wait or dependency gives a wrong result. */
#include "base/clock.h"
#include "tests/emulator/driver/driver.h"

enum { MAX_QUEUED = 1024, DATA_ALIGNMENT_BYTES = 128 };

typedef struct work {
    struct work *next;
    uint64_t number; /* in the order of queueing, over all streams */
    emu_action *action;
    _Alignas(DATA_ALIGNMENT_BYTES) char data[];
} work;

struct CUstream_st {
    emu_object object;
    bool is_blocking; /* takes turns with the default stream */
    work *first, *last;
    size_t queued;
};

/* A place in a stream, which may since have been destroyed. */
typedef struct point {
    CUstream stream;
    uint64_t number;
} point;

struct CUevent_st {
    emu_object object;
    point recorded;
    bool has_timing, is_pending;
    double time_ms;
};

static struct CUstream_st default_stream;
static uint64_t latest_number;
static CUresult fault; /* after which work is dropped */

#define EACH_STREAM(stream) /* NOLINTNEXTLINE(bugprone-macro-parentheses) */                                           \
    for (CUstream stream = (CUstream)emu_objects; stream; (stream) = (CUstream)(stream)->object.next)                  \
        if ((stream)->object.kind == EMU_STREAM)

static CUresult resolve(CUstream *stream)
{
    if (!*stream || *stream == CU_STREAM_LEGACY)
        *stream = &default_stream;
    else
        EMU_HANDLE(*stream, EMU_STREAM);
    return CUDA_SUCCESS;
}

/* ---- Running work ---- */

static CUresult reach(point target)
{
    CUstream stream = target.stream;
    if (stream != &default_stream && !emu_exists(stream, EMU_STREAM))
        return fault;
    while (stream->first && stream->first->number <= target.number) {
        work *next = stream->first;
        stream->first = next->next;
        stream->queued--;
        if (!fault)
            fault = next->action(next->data);
        free(next);
    }
    return fault;
}

static CUresult reach_point(void *data)
{
    return reach(*(point *)data);
}

CUresult emu_finish_stream(CUstream stream)
{
    EMU_TRY(resolve(&stream));
    if (stream == &default_stream)
        EACH_STREAM(other)
    if (other->is_blocking)
        reach((point){other, latest_number});
    return reach((point){stream, latest_number});
}

CUresult emu_finish_all(void)
{
    EACH_STREAM(stream)
    reach((point){stream, latest_number});
    return reach((point){&default_stream, latest_number});
}

/* ---- Queueing work ---- */

static void *append(CUstream stream, emu_action *action, size_t bytes)
{
    work *added = aligned_alloc(DATA_ALIGNMENT_BYTES, emu_round_up(sizeof(work) + bytes, DATA_ALIGNMENT_BYTES));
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
    EMU_TRY(resolve(&stream));
    if (stream->queued >= MAX_QUEUED)
        EMU_TRY(reach((point){stream, latest_number}));
    if (stream->is_blocking && default_stream.first)
        follow(stream, (point){&default_stream, latest_number});
    if (stream == &default_stream)
        EACH_STREAM(other)
    if (other->is_blocking && other->first)
        follow(stream, (point){other, latest_number});
    *data = append(stream, action, bytes);
    return CUDA_SUCCESS;
}

/* ---- Streams ---- */

CUresult cuStreamCreate(CUstream *phStream, unsigned int Flags)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_VALID(Flags <= CU_STREAM_NON_BLOCKING, "%#x is not a stream's flags", Flags);
    *phStream = emu_create(EMU_STREAM, sizeof(struct CUstream_st));
    (*phStream)->is_blocking = Flags != CU_STREAM_NON_BLOCKING;
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream hStream)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_HANDLE(hStream, EMU_STREAM);
    CUresult result = emu_finish_stream(hStream);
    emu_destroy(&hStream->object);
    return result;
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    EMU_ENTER(EMU_CONTEXT);
    return emu_finish_stream(hStream);
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned int Flags)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_HANDLE(hEvent, EMU_EVENT);
    EMU_MODELLED(Flags == 0, "graph capture");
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
    recording *made;
    EMU_TRY(emu_enqueue(hStream, stamp, sizeof *made, (void **)&made));
    EMU_TRY(resolve(&hStream));
    *made = (recording){hEvent, latest_number};
    hEvent->recorded = (point){hStream, latest_number};
    hEvent->is_pending = true;
    emu_trace("event\n");
    return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent hEvent)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_HANDLE(hEvent, EMU_EVENT);
    return reach(hEvent->recorded);
}

static CUresult check_timed(CUevent event)
{
    EMU_HANDLE(event, EMU_EVENT);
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
