/* CLBlast with the parameters that it ships with, on the OpenCL device that kjit uses. Its scratch buffer is allocated
 * once, as a plan's workspace is. */
#include "bench/gemm/gemm.h"
#include "runtime/runtime.h"

#include <clblast_c.h>
#include <stdio.h>
#include <stdlib.h>

/* CLBlast's status codes extend OpenCL's. */
#define CL_TRY(call)                                                                                                   \
    do {                                                                                                               \
        int tried = (call);                                                                                            \
        if (tried != CL_SUCCESS)                                                                                       \
            return KJ_FAIL(KJIT_ERROR_DEVICE, "%s: status %d", #call, tried);                                          \
    } while (0)

enum { A, B, C, ARRAYS, MOST_LISTED = 16 };

struct bench_contender {
    const bench_workload *workload;
    kj_facts facts;
    cl_command_queue queue;
    CLBlastTranspose ta, tb;
    cl_mem arrays[ARRAYS], scratch;
};

static kjit_status find_device(const char *name, cl_device_id *out)
{
    cl_platform_id platforms[MOST_LISTED] = {0};
    CL_TRY(clGetPlatformIDs(MOST_LISTED, platforms, NULL));
    for (size_t p = 0; p < MOST_LISTED && platforms[p]; p++) {
        cl_device_id devices[MOST_LISTED] = {0};
        clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MOST_LISTED, devices, NULL); /* fails if there are none */
        for (size_t d = 0; d < MOST_LISTED && devices[d]; d++) {
            char found[1024];
            CL_TRY(clGetDeviceInfo(devices[d], CL_DEVICE_NAME, sizeof found, found, NULL));
            *out = devices[d];
            if (strstr(found, name))
                return KJIT_OK;
        }
    }
    return KJ_FAIL(KJIT_ERROR_UNAVAILABLE, "kjit's device '%s' is not an OpenCL device", name);
}

static kjit_status open_queue(bench_contender *self, cl_context *context)
{
    const char *name = getenv("KJIT_DEVICE");
    kj_device *kjits;
    KJ_TRY(kj_device_open(name ? name : "auto", &kjits));
    self->facts = *kj_device_facts(kjits);
    kj_device_close(kjits);

    cl_device_id device;
    KJ_TRY(find_device(self->facts.target, &device));
    cl_int status;
    *context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    CL_TRY(status);
    self->queue = clCreateCommandQueue(*context, device, 0, &status);
    CL_TRY(status);
    return KJIT_OK;
}

kjit_status bench_prepare(kj_arena *arena, const bench_workload *workload, bench_contender **out)
{
    const bench_gemm *g = workload->problem;
    bench_contender *self = *out = KJ_NEW(arena, bench_contender, 1);
    KJ_NEED(self);
    self->workload = workload;
    self->ta = g->ta ? CLBlastTransposeYes : CLBlastTransposeNo;
    self->tb = g->tb ? CLBlastTransposeYes : CLBlastTransposeNo;
    cl_context context;
    KJ_TRY(open_queue(self, &context));

    cl_int status;
    for (size_t i = 0; i < ARRAYS; i++) {
        bench_array array = workload->arrays.items[i];
        self->arrays[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, array.bytes, array.data, &status);
        CL_TRY(status);
    }
    size_t scratch_bytes;
    CL_TRY(CLBlastSGemmTempBufferSize(CLBlastLayoutRowMajor, self->ta, self->tb, g->m, g->n, g->k, 0, g->lda, 0, g->ldb,
                                      0, g->n, &self->queue, &scratch_bytes));
    if (scratch_bytes)
        self->scratch = clCreateBuffer(context, CL_MEM_READ_WRITE, scratch_bytes, NULL, &status);
    CL_TRY(status);
    return KJIT_OK;
}

kjit_status bench_run(bench_contender *self)
{
    const bench_gemm *g = self->workload->problem;
    CL_TRY(CLBlastSgemmWithTempBuffer(CLBlastLayoutRowMajor, self->ta, self->tb, g->m, g->n, g->k, 1, self->arrays[A],
                                      0, g->lda, self->arrays[B], 0, g->ldb, 0, self->arrays[C], 0, g->n, &self->queue,
                                      NULL, self->scratch));
    CL_TRY(clFinish(self->queue));
    return KJIT_OK;
}

kjit_status bench_finish(bench_contender *self)
{
    bench_array c = self->workload->arrays.items[C];
    CL_TRY(clEnqueueReadBuffer(self->queue, self->arrays[C], CL_TRUE, 0, c.bytes, c.data, 0, NULL, NULL));
    printf("version=%s, not tuned, on %s (driver: %s)\n", CLBLAST_VERSION, self->facts.target, self->facts.driver);
    return KJIT_OK;
}
