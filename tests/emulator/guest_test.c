/* kjit inside a program that calls the CUDA driver itself. */
#include "tests/emulator/fixture.h"
#include "tests/support/emulated.h"

#include <kjit.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { COUNT = 32, BYTES = COUNT * sizeof(float), MIB = 1 << 20 };

/* y += x, by way of a workspace if the spec says so. */
static const char ADD[] = "#pragma kjit op add\n"
                          "#pragma kjit option staged = [0, 1]\n"
                          "#pragma kjit in x: f32[32]\n"
                          "#pragma kjit inout y: f32[32]\n"
                          "#pragma kjit tune BLOCK = [32, 16]\n"
                          "#pragma kjit if staged\n"
                          "#pragma kjit workspace w: f32[32]\n"
                          "#pragma kjit zero w\n"
                          "#pragma kjit launch add(x, w) grid(32 // BLOCK) block(BLOCK)\n"
                          "#pragma kjit launch add(w, y) grid(32 // BLOCK) block(BLOCK)\n"
                          "#pragma kjit else\n"
                          "#pragma kjit launch add(x, y) grid(32 // BLOCK) block(BLOCK)\n"
                          "#pragma kjit end\n"
                          "extern \"C\" __global__ void add(const float *x, float *y)\n"
                          "{ y[blockIdx.x * BLOCK + threadIdx.x] += x[blockIdx.x * BLOCK + threadIdx.x]; }\n";

/* Its context is one of its own making, on the second of two GPUs. x and y start as ones. */
typedef struct program {
    CUcontext context;
    CUstream stream;
    CUdeviceptr x, y;
    kjit_context *ctx;
    kjit_plan *plan;
} program;

static const float *filled(float value)
{
    float *values = KJ_NEW(arena, float, COUNT);
    for (int i = 0; i < COUNT; i++)
        values[i] = value;
    return values;
}

static program start(const char *context_options, const char *spec, const char *plan_options)
{
    program self;
    setenv("KJIT_EMULATED_DEVICES", "2", 1);
    ck_assert(use_emulated_cuda(80));
    write_text("add.cu", ADD);
    assert_cuda(cuInit(0));
#if CUDA_VERSION >= 13000
    assert_cuda(cuCtxCreate(&self.context, NULL, 0, 1));
#else
    assert_cuda(cuCtxCreate(&self.context, 0, 1));
#endif
    assert_cuda(cuStreamCreate(&self.stream, CU_STREAM_DEFAULT));
    self.x = upload(filled(1), BYTES);
    self.y = upload(filled(1), BYTES);
    assert_ok(kjit_adopt_cuda(NULL, context_options, &self.ctx));
    assert_ok(kjit_plan_create(self.ctx, spec, plan_options, NULL, 0, &self.plan));
    return self;
}

static void stop(program *self)
{
    CUcontext current;
    kjit_plan_destroy(self->plan);
    kjit_close(self->ctx);
    assert_cuda(cuCtxGetCurrent(&current));
    ck_assert_ptr_eq(current, self->context);
    assert_cuda(cuCtxSynchronize());
    assert_cuda(cuCtxDestroy(self->context));
}

#define PROGRAM(name, ...) __attribute__((cleanup(stop))) program name = start(__VA_ARGS__)

static kjit_status add(const program *self, kjit_arg x, CUdeviceptr workspace, CUstream stream)
{
    kjit_arg args[] = {x, kjit_ptr("y", (void *)self->y), kjit_ptr("workspace", (void *)workspace)};
    return kjit_run(self->plan, args, workspace ? 3 : 2, stream);
}

#define OWN_X(self) kjit_ptr("x", (void *)(self).x)

static void assert_y(const program *self, float value)
{
    assert_cuda(cuCtxSynchronize());
    ck_assert_mem_eq(download(self->y, BYTES), filled(value), BYTES);
}

static kjit_buffer *buffer_of(kjit_context *ctx, float value)
{
    kjit_buffer *buffer;
    assert_ok(kjit_buffer_create(ctx, BYTES, &buffer));
    assert_ok(kjit_buffer_write(buffer, 0, filled(value), BYTES));
    return buffer;
}

static double reading(kjit_context *ctx, const char *key)
{
    double value;
    assert_ok(kjit_context_number(ctx, key, &value));
    return value;
}

/* Ends the capture, and launches its graph twice. */
static void replay(const program *self, size_t nodes)
{
    CUgraph graph;
    CUgraphExec ready;
    size_t count;
    assert_cuda(cuStreamEndCapture(self->stream, &graph));
    assert_cuda(cuGraphGetNodes(graph, NULL, &count));
    ck_assert_uint_eq(count, nodes);
    assert_cuda(cuGraphInstantiate(&ready, graph, 0));
    for (int i = 0; i < 2; i++)
        assert_cuda(cuGraphLaunch(ready, self->stream));
    assert_cuda(cuGraphExecDestroy(ready));
    assert_cuda(cuGraphDestroy(graph));
}

START_TEST(an_adopted_context_is_tuned_and_runs_on_the_callers_memory)
{
    const char *text;
    PROGRAM(self, NULL, "add.cu", "effort=tune evals=2 cache=warm");
    assert_ok(kjit_context_text(self.ctx, "device", &text));
    ck_assert_str_eq(text, "cuda:1");
    assert_ok(kjit_plan_text(self.plan, "origin", &text));
    ck_assert_str_eq(text, "winner");
    assert_ok(add(&self, OWN_X(self), 0, self.stream));
    assert_y(&self, 2);
}
END_TEST

START_TEST(adopting_needs_a_context_and_takes_no_device)
{
    kjit_context *ctx;
    ck_assert(use_emulated_cuda(80));
    assert_fails(kjit_adopt_cuda(NULL, NULL, &ctx), KJIT_ERROR_INPUT, "none is current");
    assert_fails(kjit_adopt_cuda(&ctx, NULL, &ctx), KJIT_ERROR_DEVICE, "INVALID_CONTEXT");
    assert_fails(kjit_adopt_cuda(NULL, "device=cuda", &ctx), KJIT_ERROR_INPUT, "device=cuda");
}
END_TEST

START_TEST(two_devices_work_side_by_side)
{
    PROGRAM(self, NULL, "add.cu", NULL);
    kjit_context *first;
    kjit_plan *plan;
    float y[COUNT];
    assert_ok(kjit_open("device=cuda:0", &first));
    assert_ok(kjit_plan_create(first, "add.cu", NULL, NULL, 0, &plan));
    kjit_arg args[] = {kjit_buf("x", buffer_of(first, 5)), kjit_buf("y", buffer_of(first, 6))};
    assert_ok(add(&self, OWN_X(self), 0, self.stream));
    assert_ok(kjit_run(plan, args, 2, NULL));
    assert_fails(kjit_run(plan, args, 2, self.stream), KJIT_ERROR_DEVICE, "another context");
    assert_ok(kjit_buffer_read(args[1].memory, 0, y, BYTES));
    ck_assert_mem_eq(y, filled(11), BYTES);

    kjit_buffer_destroy(args[0].memory);
    kjit_buffer_destroy(args[1].memory);
    kjit_plan_destroy(plan);
    kjit_close(first);
    assert_y(&self, 2);
}
END_TEST

START_TEST(a_captured_run_only_launches)
{
    PROGRAM(self, "profile=1", "add.cu", NULL);
    double timed;
    assert_ok(add(&self, OWN_X(self), 0, self.stream));
    assert_cuda(cuStreamBeginCapture(self.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    assert_ok(add(&self, OWN_X(self), 0, self.stream));
    assert_ok(kjit_plan_number(self.plan, "timed_runs", &timed));
    assert_fails(kjit_wait(self.ctx, self.stream), KJIT_ERROR_INPUT, "capturing");
    replay(&self, 1);
    assert_y(&self, 4);
    assert_ok(kjit_plan_number(self.plan, "timed_runs", &timed));
    ck_assert_double_eq(timed, 1);
}
END_TEST

START_TEST(a_captured_run_must_bring_its_workspace)
{
    PROGRAM(self, NULL, "add.cu staged=1", NULL);
    double bytes;
    assert_ok(kjit_plan_number(self.plan, "workspace_bytes", &bytes));
    CUdeviceptr workspace = upload(NULL, (size_t)bytes);
    assert_ok(add(&self, OWN_X(self), 0, self.stream));
    assert_cuda(cuStreamBeginCapture(self.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    assert_fails(add(&self, OWN_X(self), 0, self.stream), KJIT_ERROR_INPUT, "'workspace'");
    assert_ok(add(&self, OWN_X(self), workspace, self.stream));
    replay(&self, 3);
    assert_y(&self, 4);
}
END_TEST

START_TEST(nothing_else_that_kjit_does_spoils_a_capture)
{
    PROGRAM(self, NULL, "add.cu", NULL);
    assert_ok(add(&self, OWN_X(self), 0, self.stream));
    assert_cuda(cuStreamBeginCapture(self.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    assert_ok(add(&self, OWN_X(self), 0, self.stream));

    kjit_context *other;
    kjit_plan *plan;
    kjit_pinned *pinned;
    assert_ok(kjit_adopt_cuda(self.context, NULL, &other));
    assert_ok(kjit_plan_create(other, "add.cu staged=1", "effort=background evals=2 cache=warm", NULL, 0, &plan));
    while (reading(other, "tuning"))
        usleep(1000);
    assert_ok(kjit_pinned_create(other, BYTES, &pinned));
    kjit_pinned_destroy(pinned);
    kjit_plan_destroy(plan);
    kjit_close(other);
    kjit_buffer_destroy(buffer_of(self.ctx, 7));
    assert_ok(kjit_trim(self.ctx));

    replay(&self, 1);
    assert_y(&self, 4);
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    assert_cuda(cuThreadExchangeStreamCaptureMode(&mode));
    ck_assert_int_eq(mode, CU_STREAM_CAPTURE_MODE_GLOBAL);
}
END_TEST

/* There are more streams than kjit keeps apart, and in all more fences than it holds at once. */
START_TEST(buffers_and_plans_outlive_the_work_queued_on_any_stream)
{
    enum { STREAMS = 40, BUFFERS = 8 };
    PROGRAM(self, _i ? "pool=0" : NULL, "add.cu", NULL);
    CUstream streams[STREAMS];
    for (int i = 0; i < STREAMS; i++)
        assert_cuda(cuStreamCreate(&streams[i], CU_STREAM_NON_BLOCKING));
    assert_cuda(cuCtxSynchronize());

    for (int value = 1; value <= BUFFERS; value++) {
        kjit_buffer *x = buffer_of(self.ctx, (float)value);
        for (int i = 0; i < STREAMS; i++)
            assert_ok(add(&self, kjit_buf("x", x), 0, streams[i]));
        kjit_buffer_destroy(x);
    }
    assert_ok(add(&self, OWN_X(self), 0, streams[0]));
    kjit_plan_destroy(self.plan);
    kjit_close(self.ctx);
    self.plan = NULL;
    self.ctx = NULL;
    assert_y(&self, 2 + STREAMS * BUFFERS * (BUFFERS + 1) / 2.0F);
}
END_TEST

START_TEST(the_pool_gives_memory_out_again_once_its_work_is_done)
{
    PROGRAM(self, NULL, "add.cu", NULL);
    CUstream stream = _i ? self.stream : NULL;
    kjit_buffer *x = buffer_of(self.ctx, 3), *early, *late;
    assert_cuda(cuCtxSynchronize());
    assert_ok(add(&self, kjit_buf("x", x), 0, stream));
    kjit_buffer_destroy(x);
    assert_ok(kjit_buffer_create(self.ctx, BYTES, &early));
    ck_assert_double_eq(reading(self.ctx, "pool_hits"), 0);

    assert_ok(kjit_wait(self.ctx, stream));
    assert_ok(kjit_buffer_create(self.ctx, BYTES, &late));
    ck_assert_double_eq(reading(self.ctx, "pool_hits"), 1);
    kjit_buffer_destroy(early);
    kjit_buffer_destroy(late);
    assert_y(&self, 4);
}
END_TEST

enum { THREADS = 4, ROUNDS = 100 };

static void *add_through_new_buffers(void *user)
{
    const program *self = user;
    CUstream stream;
    float values[COUNT];
    assert_cuda(cuCtxSetCurrent(self->context));
    assert_cuda(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    for (int round = 1; round <= ROUNDS; round++) {
        kjit_buffer *x;
        for (int i = 0; i < COUNT; i++)
            values[i] = (float)round;
        assert_ok(kjit_buffer_create(self->ctx, BYTES, &x));
        assert_ok(kjit_buffer_write(x, 0, values, BYTES));
        assert_ok(add(self, kjit_buf("x", x), 0, stream));
        kjit_buffer_destroy(x);
    }
    return NULL;
}

START_TEST(threads_share_a_small_pool)
{
    PROGRAM(self, "pool=2K", "add.cu", NULL);
    pthread_t threads[THREADS];
    assert_cuda(cuCtxSynchronize());
    for (int i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, add_through_new_buffers, &self), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert_y(&self, 1 + THREADS * ROUNDS * (ROUNDS + 1) / 2.0F);
    ck_assert_double_eq(reading(self.ctx, "used_memory_bytes"), 0);
    ck_assert_double_le(reading(self.ctx, "pooled_bytes"), 2048);
}
END_TEST

START_TEST(the_pool_is_emptied_before_memory_runs_out)
{
    PROGRAM(self, NULL, "add.cu", NULL);
    kjit_buffer *buffer;
    size_t free_bytes, total_bytes;
    assert_ok(kjit_buffer_create(self.ctx, MIB, &buffer));
    kjit_buffer_destroy(buffer);
    assert_cuda(cuMemGetInfo(&free_bytes, &total_bytes));
    upload(NULL, free_bytes - MIB);

    assert_ok(kjit_buffer_create(self.ctx, (size_t)2 * MIB, &buffer));
    ck_assert_double_eq(reading(self.ctx, "pooled_bytes"), 0);
    assert_fails(kjit_buffer_create(self.ctx, 1, &(kjit_buffer *){0}), KJIT_ERROR_MEMORY, "1 bytes on cuda:1");
    kjit_buffer_destroy(buffer);
}
END_TEST

START_TEST(pinned_copies_wait_for_nothing_and_can_be_captured)
{
    PROGRAM(self, NULL, "add.cu", NULL);
    kjit_buffer *x = buffer_of(self.ctx, 0);
    kjit_pinned *pinned;
    assert_ok(kjit_pinned_create(self.ctx, BYTES, &pinned));
    void *host = memcpy(kjit_pinned_data(pinned), filled(5), BYTES);
    assert_cuda(cuStreamBeginCapture(self.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    assert_ok(kjit_buffer_upload(x, 0, host, BYTES, self.stream));
    assert_ok(add(&self, kjit_buf("x", x), 0, self.stream));
    replay(&self, 2);
    assert_y(&self, 11);

    memset(host, 0, BYTES);
    assert_ok(kjit_buffer_download(x, 0, host, BYTES, self.stream));
    ck_assert_mem_eq(host, filled(0), BYTES);
    assert_ok(kjit_wait(self.ctx, self.stream));
    ck_assert_mem_eq(host, filled(5), BYTES);

    assert_ok(kjit_buffer_download(x, 0, host, BYTES, self.stream));
    kjit_pinned_destroy(pinned);
    kjit_buffer_destroy(x);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, an_adopted_context_is_tuned_and_runs_on_the_callers_memory);
    tcase_add_test(tests, adopting_needs_a_context_and_takes_no_device);
    tcase_add_test(tests, two_devices_work_side_by_side);
    tcase_add_test(tests, a_captured_run_only_launches);
    tcase_add_test(tests, a_captured_run_must_bring_its_workspace);
    tcase_add_test(tests, nothing_else_that_kjit_does_spoils_a_capture);
    tcase_add_loop_test(tests, buffers_and_plans_outlive_the_work_queued_on_any_stream, 0, 2);
    tcase_add_loop_test(tests, the_pool_gives_memory_out_again_once_its_work_is_done, 0, 2);
    tcase_add_test(tests, threads_share_a_small_pool);
    tcase_add_test(tests, the_pool_is_emptied_before_memory_runs_out);
    tcase_add_test(tests, pinned_copies_wait_for_nothing_and_can_be_captured);
}
