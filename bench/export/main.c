/* One round of an exported f32 gemm beside kjit's own run of it, in one process and on the same arrays.
 *
 *     export-speed DEVICE LIBRARY M N K
 *
 * LIBRARY is an export named `timed`, built as a shared library. Prints `key=value` lines. */
#include "base/clock.h"
#include "base/random.h"
#include "base/text.h"
#include "tuner/measure.h"

#include <CL/cl.h>
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { A, B, C, WORKSPACE, ARRAY_COUNT };
enum { TURNS = 101, PAUSE_US = 1000, WORKSPACE_BYTES = 64 << 20 };

static const double TURN_MS = 5;

typedef int gemm_on_cpu(void *, int64_t, int64_t, int64_t, void *, void *, void *, float, float, void *, size_t);
typedef int gemm_on_opencl(void *, int64_t, int64_t, int64_t, void *, void *, void *, float, float, void *, size_t,
                           void *);

typedef struct race {
    int64_t m, n, k;
    cl_context context;
    cl_command_queue queue; /* null on `cpu` */
    void *host[ARRAY_COUNT], *arrays[ARRAY_COUNT];
    void *library, *exported, *gemm;
    kjit_plan *plan;
} race;

static kjit_status from_export(const race *self, int status)
{
    return status ? KJ_FAIL(KJIT_ERROR_DEVICE, "%s", ((const char *(*)(void))dlsym(self->library, "timed_error"))())
                  : KJIT_OK;
}

static kjit_status finish(const race *self)
{
    return self->queue && clFinish(self->queue) != CL_SUCCESS ? KJ_FAIL(KJIT_ERROR_DEVICE, "clFinish failed") : KJIT_OK;
}

static kjit_status run_export(const race *self)
{
    void *const *on = self->arrays;
    KJ_TRY(from_export(
        self, self->queue ? ((gemm_on_opencl *)self->gemm)(self->exported, self->m, self->n, self->k, on[A], on[B],
                                                           on[C], 1, 0, on[WORKSPACE], WORKSPACE_BYTES, self->queue)
                          : ((gemm_on_cpu *)self->gemm)(self->exported, self->m, self->n, self->k, on[A], on[B], on[C],
                                                        1, 0, on[WORKSPACE], WORKSPACE_BYTES)));
    return finish(self);
}

static kjit_status run_kjit(const race *self)
{
    kjit_arg args[] = {kjit_ptr("a", self->arrays[A]), kjit_ptr("b", self->arrays[B]), kjit_ptr("c", self->arrays[C])};
    KJ_TRY(kjit_run(self->plan, args, KJ_COUNT(args), self->queue));
    return finish(self);
}

/* ---- Setting up ---- */

static kjit_status open_queue(race *self)
{
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) ||
        !(self->context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL)) ||
        !(self->queue = clCreateCommandQueue(self->context, device, 0, NULL)))
        return KJ_FAIL(KJIT_ERROR_DEVICE, "cannot open the first OpenCL device");
    return KJIT_OK;
}

static kjit_status make_arrays(race *self)
{
    const int64_t counts[] = {self->m * self->k, self->k * self->n, self->m * self->n, WORKSPACE_BYTES / sizeof(float)};
    kj_random random = {0};
    for (size_t i = 0; i < ARRAY_COUNT; i++) {
        size_t bytes = (size_t)counts[i] * sizeof(float);
        KJ_NEED(posix_memalign(&self->host[i], 4096, bytes) == 0);
        for (int64_t at = 0; i < C && at < counts[i]; at++)
            ((float *)self->host[i])[at] = (float)(2 * kj_random_unit(&random) - 1);
        KJ_NEED(self->arrays[i] = self->queue
                                      ? clCreateBuffer(self->context, CL_MEM_USE_HOST_PTR, bytes, self->host[i], NULL)
                                      : self->host[i]);
    }
    return KJIT_OK;
}

/* From nothing to a kernel that is ready to call. */
static kjit_status open_export(race *self, const char *path)
{
    if (!(self->library = dlopen(path, RTLD_NOW)) || !(self->gemm = dlsym(self->library, "timed_gemm")))
        return KJ_BAD_INPUT("%s", dlerror());
    void *open = dlsym(self->library, "timed_open"), *load = dlsym(self->library, "timed_gemm_load");
    if (self->queue) {
        KJ_TRY(from_export(self, ((int (*)(void *, void *, void **))open)(self->context, NULL, &self->exported)));
        return from_export(self, ((int (*)(void *, int64_t, int64_t, int64_t, void *, void *))load)(
                                     self->exported, self->m, self->n, self->k, self->queue, NULL));
    }
    KJ_TRY(from_export(self, ((int (*)(int, void **))open)(0, &self->exported)));
    return from_export(self, ((int (*)(void *, int64_t, int64_t, int64_t, void *))load)(self->exported, self->m,
                                                                                        self->n, self->k, NULL));
}

static kjit_status open_plan(kj_arena *arena, race *self)
{
    kjit_context *ctx;
    const char *spec;
    KJ_TRY(self->queue ? kjit_adopt_opencl(self->context, NULL, NULL, &ctx) : kjit_open("device=cpu", &ctx));
    KJ_NEED(spec = kj_format(arena, "gemm m=%lld n=%lld k=%lld", (long long)self->m, (long long)self->n,
                             (long long)self->k));
    return kjit_plan_create(ctx, spec, "effort=stored", NULL, 0, &self->plan);
}

/* ---- The race ---- */

typedef kjit_status contender(const race *self);

static kjit_status result_of(const race *self, contender *run, kj_arena *arena, void **out)
{
    size_t bytes = (size_t)(self->m * self->n) * sizeof(float);
    memset(self->host[C], 0xff, bytes);
    if (self->queue)
        clEnqueueWriteBuffer(self->queue, self->arrays[C], CL_TRUE, 0, bytes, self->host[C], 0, NULL, NULL);
    KJ_TRY(run(self));
    KJ_NEED(*out = kj_copy(arena, self->host[C], bytes));
    if (self->queue)
        clEnqueueReadBuffer(self->queue, self->arrays[C], CL_TRUE, 0, bytes, *out, 0, NULL, NULL);
    return KJIT_OK;
}

/* The pause lets the other's threads fall asleep, and the first call wakes this one's. */
static kjit_status take_turn(const race *self, contender *run, int calls, double *out_ms)
{
    usleep(PAUSE_US);
    KJ_TRY(run(self));
    double start_ms = kj_now_ms();
    for (int i = 0; i < calls; i++)
        KJ_TRY(run(self));
    *out_ms = (kj_now_ms() - start_ms) / calls;
    return KJIT_OK;
}

static kjit_status run_race(const race *self, kj_arena *arena)
{
    contender *const runs[] = {run_kjit, run_export};
    double ms[2][TURNS], ratios[TURNS];
    void *results[2];
    for (size_t i = 0; i < 2; i++)
        KJ_TRY(result_of(self, runs[i], arena, &results[i]));
    if (memcmp(results[0], results[1], (size_t)(self->m * self->n) * sizeof(float)) != 0)
        return KJ_FAIL(KJIT_ERROR_TUNING, "the export's results differ from kjit's");

    KJ_TRY(take_turn(self, run_kjit, 10, &ms[0][0]));
    int calls = (int)ceil(TURN_MS / ms[0][0]);
    for (size_t turn = 0; turn < TURNS; turn++) {
        for (size_t i = turn; i < turn + 2; i++)
            KJ_TRY(take_turn(self, runs[i % 2], calls, &ms[i % 2][turn]));
        ratios[turn] = ms[0][turn] / ms[1][turn];
    }
    printf("kjit_ms=%g\nexport_ms=%g\nratio=%g\n", kj_median(ms[0], TURNS), kj_median(ms[1], TURNS),
           kj_median(ratios, TURNS));
    return KJIT_OK;
}

static kjit_status measure(char **words)
{
    KJ_SCRATCH(arena);
    static race self;
    if (!kj_parse_int(words[2], &self.m) || !kj_parse_int(words[3], &self.n) || !kj_parse_int(words[4], &self.k))
        return KJ_BAD_INPUT("M, N and K must be whole numbers");
    if (!kj_same(words[0], "cpu"))
        KJ_TRY(open_queue(&self));
    KJ_TRY(make_arrays(&self));

    double start_ms = kj_now_ms();
    KJ_TRY(open_export(&self, words[1]));
    printf("ready_ms=%g\n", kj_now_ms() - start_ms);
    KJ_TRY(open_plan(&arena, &self));
    return run_race(&self, &arena);
}

int main(int argc, char **argv)
{
    kjit_status status = argc == 6 ? measure(argv + 1) : KJ_BAD_INPUT("usage: %s DEVICE LIBRARY M N K", argv[0]);
    if (status != KJIT_OK)
        fprintf(stderr, "%s\n", kjit_error());
    return status != KJIT_OK;
}
