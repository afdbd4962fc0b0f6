/* Capturing one stream into a graph, and launching that. cuda.h does not list the calls that are "potentially unsafe"
 * during a capture, so here they are all that allocate, free, load, unload, wait or ask whether work is done. */
#include "tests/emulator/driver/driver.h"

#include <pthread.h>
#include <stdio.h>

typedef struct node {
    emu_action *action;
    void *data;
} node;

/* An executable graph is the same list, which stays alive for as long as anything refers to it. */
struct emu_capture {
    kj_arena arena;
    KJ_LIST(node) nodes;
    unsigned holders;

    CUstreamCaptureMode mode;
    pthread_t thread;
    char spoiled_by[96]; /* empty while the capture is valid */
};

struct CUgraph_st {
    emu_object object;
    emu_capture *work;
};

struct CUgraphExec_st {
    emu_object object;
    emu_capture *work;
};

static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

static emu_capture *hold(emu_capture *work)
{
    work->holders++;
    return work;
}

static void drop(emu_capture *work)
{
    if (--work->holders)
        return;
    kj_arena_free(&work->arena);
    free(work);
}

/* ---- What a capture forbids ---- */

static CUresult spoil(emu_capture *capture, CUresult result, const char *call)
{
    if (!*capture->spoiled_by)
        snprintf(capture->spoiled_by, sizeof capture->spoiled_by, "%s", call);
    emu_explain(result, "%s is not permitted during a capture", call);
    return result;
}

CUresult emu_refuse_capturing(CUstream stream, const char *call)
{
    return stream->capture ? spoil(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, call) : CUDA_SUCCESS;
}

typedef bool conflict(CUstream capturing);

static CUresult spoil_each(conflict *conflicts, CUresult refusal, const char *call)
{
    CUresult result = CUDA_SUCCESS;
    EMU_EACH(CUstream, stream, EMU_STREAM)
    if (stream->capture && conflicts(stream))
        result = spoil(stream->capture, refusal, call);
    return result;
}

static bool is_of_this_context(CUstream stream)
{
    return stream->object.context == emu_context;
}

static bool blocks_default_stream(CUstream stream)
{
    return is_of_this_context(stream) && stream->is_blocking;
}

static bool binds_this_thread(CUstream stream)
{
    const emu_capture *capture = stream->capture;
    if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED || capture->mode == CU_STREAM_CAPTURE_MODE_RELAXED)
        return false;
    return pthread_equal(capture->thread, pthread_self()) ||
           (thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL && capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL);
}

CUresult emu_refuse_any_capture(const char *call)
{
    return spoil_each(is_of_this_context, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, call);
}

CUresult emu_refuse_implicit(CUstream stream)
{
    if (stream != emu_context->default_stream)
        return CUDA_SUCCESS;
    return spoil_each(blocks_default_stream, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "using the default stream");
}

CUresult emu_refuse_unsafe(const char *call)
{
    return spoil_each(binds_this_thread, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, call);
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    EMU_ENTER(EMU_INIT);
    EMU_VALID(*mode <= CU_STREAM_CAPTURE_MODE_RELAXED, "%d is not a mode", *mode);
    CUstreamCaptureMode previous = thread_mode;
    thread_mode = *mode;
    *mode = previous;
    return CUDA_SUCCESS;
}

/* ---- Capturing ---- */

static CUresult check_valid(const emu_capture *capture)
{
    EMU_REQUIRE(!*capture->spoiled_by, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "%s invalidated the capture",
                capture->spoiled_by);
    return CUDA_SUCCESS;
}

CUresult emu_capture_work(CUstream stream, emu_action *action, size_t bytes, void **data)
{
    emu_capture *capture = stream->capture;
    EMU_TRY(check_valid(capture));
    void *room = kj_alloc(&capture->arena, 1, bytes + EMU_DATA_ALIGNMENT_BYTES);
    *data = (void *)emu_round_up((uintptr_t)room, EMU_DATA_ALIGNMENT_BYTES);
    EMU_NEED(room && KJ_PUSH(&capture->arena, &capture->nodes, (node){action, *data}));
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_VALID(mode <= CU_STREAM_CAPTURE_MODE_RELAXED, "%d is not a mode", mode);
    EMU_TRY(emu_resolve_stream(&hStream));
    EMU_REQUIRE(hStream != emu_context->default_stream, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                "the default stream cannot be captured");
    EMU_REQUIRE(!hStream->capture, CUDA_ERROR_ILLEGAL_STATE, "the stream is capturing already");
    EMU_NEED(hStream->capture = malloc(sizeof *hStream->capture));
    *hStream->capture = (emu_capture){.holders = 1, .mode = mode, .thread = pthread_self()};
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus *captureStatus)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_TRY(emu_resolve_stream(&hStream));
    EMU_EACH(CUstream, other, EMU_STREAM)
    EMU_REQUIRE(hStream != emu_context->default_stream || !other->capture || !blocks_default_stream(other),
                CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "a blocking stream is capturing");
    *captureStatus = !hStream->capture               ? CU_STREAM_CAPTURE_STATUS_NONE
                     : *hStream->capture->spoiled_by ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                                     : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_TRY(emu_resolve_stream(&hStream));
    emu_capture *capture = hStream->capture;
    *phGraph = NULL;
    EMU_REQUIRE(capture, CUDA_ERROR_ILLEGAL_STATE, "the stream is not capturing");
    EMU_REQUIRE(capture->mode == CU_STREAM_CAPTURE_MODE_RELAXED || pthread_equal(capture->thread, pthread_self()),
                CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "another thread began the capture");
    CUresult result = check_valid(capture);
    if (result == CUDA_SUCCESS) {
        *phGraph = emu_create(EMU_GRAPH, sizeof **phGraph);
        (*phGraph)->work = hold(capture);
    }
    hStream->capture = NULL;
    drop(capture);
    return result;
}

/* ---- Graphs ---- */

CUresult cuGraphGetNodes(CUgraph hGraph, CUgraphNode *nodes, size_t *numNodes)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_HANDLE(hGraph, EMU_GRAPH);
    EMU_MODELLED(!nodes, "a node's handle");
    *numNodes = hGraph->work->nodes.count;
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiate(CUgraphExec *phGraphExec, CUgraph hGraph, unsigned long long flags)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_HANDLE(hGraph, EMU_GRAPH);
    EMU_MODELLED(flags == 0, "a graph's flags");
    *phGraphExec = emu_create(EMU_GRAPH_EXEC, sizeof **phGraphExec);
    (*phGraphExec)->work = hold(hGraph->work);
    return CUDA_SUCCESS;
}

static CUresult replay(void *data)
{
    emu_capture *work = *(emu_capture **)data;
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; i < work->nodes.count && result == CUDA_SUCCESS; i++)
        result = work->nodes.items[i].action(work->nodes.items[i].data);
    drop(work);
    return result;
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_HANDLE(hGraphExec, EMU_GRAPH_EXEC);
    EMU_TRY(emu_resolve_stream(&hStream));
    EMU_TRY(emu_refuse_capturing(hStream, __func__));
    emu_capture **queued;
    EMU_TRY(emu_enqueue(hStream, replay, sizeof(emu_capture *), (void **)&queued));
    *queued = hold(hGraphExec->work);
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph hGraph)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_HANDLE(hGraph, EMU_GRAPH);
    drop(hGraph->work);
    emu_destroy(&hGraph->object);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_HANDLE(hGraphExec, EMU_GRAPH_EXEC);
    drop(hGraphExec->work);
    emu_destroy(&hGraphExec->object);
    return CUDA_SUCCESS;
}
