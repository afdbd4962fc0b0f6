/* The emulator's own rules for graphs, pinned memory and several contexts. */
#include "tests/emulator/fixture.h"

#include <pthread.h>
#include <stdlib.h>

static CUstream capturing(CUstreamCaptureMode mode)
{
    CUstream stream;
    assert_cuda(cuStreamCreate(&stream, CU_STREAM_DEFAULT));
    assert_cuda(cuStreamBeginCapture(stream, mode));
    return stream;
}

static CUresult end_capture(CUstream stream)
{
    CUgraph graph;
    CUresult result = cuStreamEndCapture(stream, &graph);
    return graph ? cuGraphDestroy(graph) : result;
}

START_TEST(captured_work_runs_only_when_its_graph_is_launched)
{
    open_gpu(80);
    CUdeviceptr memory = upload("a", 1);
    CUstream stream = capturing(CU_STREAM_CAPTURE_MODE_GLOBAL);
    CUgraph graph;
    CUgraphExec ready;
    assert_cuda(cuMemsetD8Async(memory, 'b', 1, stream));
    assert_cuda(cuStreamEndCapture(stream, &graph));
    ck_assert_int_eq(*(char *)download(memory, 1), 'a');

    assert_cuda(cuGraphInstantiate(&ready, graph, 0));
    assert_cuda(cuGraphDestroy(graph));
    assert_cuda(cuGraphLaunch(ready, stream));
    assert_cuda(cuGraphExecDestroy(ready));
    ck_assert_int_eq(*(char *)download(memory, 1), 'b');
}
END_TEST

typedef struct allocator {
    CUstreamCaptureMode capture_mode, thread_mode;
    bool is_other_thread, is_allowed;
    CUcontext context;
} allocator;

static const allocator ALLOCATORS[] = {
    {CU_STREAM_CAPTURE_MODE_GLOBAL, CU_STREAM_CAPTURE_MODE_GLOBAL, true, false, NULL},
    {CU_STREAM_CAPTURE_MODE_GLOBAL, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, true, true, NULL},
    {CU_STREAM_CAPTURE_MODE_GLOBAL, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, false, false, NULL},
    {CU_STREAM_CAPTURE_MODE_GLOBAL, CU_STREAM_CAPTURE_MODE_RELAXED, false, true, NULL},
    {CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, CU_STREAM_CAPTURE_MODE_GLOBAL, true, true, NULL},
    {CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, CU_STREAM_CAPTURE_MODE_GLOBAL, false, false, NULL},
    {CU_STREAM_CAPTURE_MODE_RELAXED, CU_STREAM_CAPTURE_MODE_GLOBAL, false, true, NULL},
};

static void *allocate(void *user)
{
    allocator *self = user;
    assert_cuda(cuCtxSetCurrent(self->context));
    assert_cuda(cuThreadExchangeStreamCaptureMode(&self->thread_mode));
    ck_assert_int_eq(cuMemAlloc(&(CUdeviceptr){0}, 1),
                     self->is_allowed ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return NULL;
}

START_TEST(the_two_modes_decide_whether_an_unsafe_call_spoils_a_capture)
{
    allocator self = ALLOCATORS[_i];
    pthread_t thread;
    open_gpu(80);
    assert_cuda(cuCtxGetCurrent(&self.context));
    CUstream stream = capturing(self.capture_mode);
    if (self.is_other_thread)
        ck_assert(pthread_create(&thread, NULL, allocate, &self) == 0 && pthread_join(thread, NULL) == 0);
    else
        allocate(&self);
    ck_assert_int_eq(end_capture(stream), self.is_allowed ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}
END_TEST

START_TEST(some_calls_spoil_a_capture_in_any_mode)
{
    CUevent earlier;
    open_gpu(80);
    assert_cuda(cuEventCreate(&earlier, CU_EVENT_DEFAULT));
    assert_cuda(cuEventRecord(earlier, NULL));
    CUstream stream = capturing(CU_STREAM_CAPTURE_MODE_RELAXED);
    if (_i == 0)
        assert_refused(cuCtxSynchronize(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "during a capture");
    else if (_i == 1)
        assert_refused(cuStreamSynchronize(stream), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "during a capture");
    else if (_i == 2)
        assert_refused(cuEventRecord(earlier, NULL), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "default stream");
    else
        ck_assert_int_eq(cuStreamWaitEvent(stream, earlier, 0), CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
    assert_refused(end_capture(stream), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "invalidated");
}
END_TEST

START_TEST(a_copy_of_pinned_memory_happens_when_the_stream_gets_there)
{
    char *pinned;
    open_gpu(80);
    CUdeviceptr memory = upload(NULL, 1);
    assert_cuda(cuMemHostAlloc((void **)&pinned, 2, 0));
    pinned[0] = pinned[1] = 'a';
    assert_cuda(cuMemcpyHtoDAsync(memory, pinned, 1, NULL));
    assert_cuda(cuMemcpyDtoHAsync(pinned + 1, memory, 1, NULL));
    pinned[0] = 'b';
    assert_cuda(cuStreamSynchronize(NULL));
    ck_assert_int_eq(pinned[1], 'b');

    assert_cuda(cuMemcpyHtoDAsync(memory, pinned, 1, NULL));
    assert_cuda(cuMemFreeHost(pinned));
    assert_refused(cuStreamSynchronize(NULL), CUDA_ERROR_ILLEGAL_ADDRESS, "freed before");
}
END_TEST

START_TEST(memory_and_streams_belong_to_their_device)
{
    CUstream stream;
    CUcontext second;
    setenv("KJIT_EMULATED_DEVICES", "2", 1);
    open_gpu(80);
    CUdeviceptr memory = upload(NULL, 1);
    assert_cuda(cuStreamCreate(&stream, CU_STREAM_DEFAULT));
    assert_cuda(cuDevicePrimaryCtxRetain(&second, 1));
    assert_cuda(cuCtxSetCurrent(second));
    assert_refused(cuMemsetD8Async(memory, 0, 1, NULL), CUDA_ERROR_INVALID_VALUE, "allocation");
    assert_refused(cuMemsetD8Async(upload(NULL, 1), 0, 1, stream), CUDA_ERROR_INVALID_HANDLE, "another context");
    assert_refused(cuDevicePrimaryCtxRetain(&second, 2), CUDA_ERROR_INVALID_DEVICE, "no device 2");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, captured_work_runs_only_when_its_graph_is_launched);
    tcase_add_loop_test(tests, the_two_modes_decide_whether_an_unsafe_call_spoils_a_capture, 0, KJ_COUNT(ALLOCATORS));
    tcase_add_loop_test(tests, some_calls_spoil_a_capture_in_any_mode, 0, 4);
    tcase_add_test(tests, a_copy_of_pinned_memory_happens_when_the_stream_gets_there);
    tcase_add_test(tests, memory_and_streams_belong_to_their_device);
}
