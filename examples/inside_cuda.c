/* kjit between a program's own CUDA kernels: in its context, on its memory, and captured from its stream into a graph.
 *
 *     nvcc -cubin -arch=native examples/inside_cuda.cu -o own.cubin
 *     build/example-inside_cuda own.cubin */
#include "square.h"

#include <cuda.h>

enum { BLOCK = 128, MAX_CUBIN_BYTES = 1 << 20 };

static CUmodule load(const char *path)
{
    static _Alignas(16) char cubin[MAX_CUBIN_BYTES];
    FILE *file = fopen(path, "rb");
    if (!file || fread(cubin, 1, sizeof cubin, file) == 0) {
        perror(path);
        exit(EXIT_FAILURE);
    }
    fclose(file);
    CUmodule module;
    MUST(cuModuleLoadData(&module, cubin));
    return module;
}

static void launch(CUfunction kernel, CUstream stream, CUdeviceptr x, unsigned count)
{
    MUST(cuLaunchKernel(kernel, count / BLOCK, 1, 1, BLOCK, 1, 1, 0, stream, (void *[]){&x}, NULL));
}

static void multiply(kjit_plan *plan, CUmodule module, float *c)
{
    CUfunction fill, halve;
    CUstream stream;
    MUST(cuModuleGetFunction(&fill, module, "fill"));
    MUST(cuModuleGetFunction(&halve, module, "halve"));
    MUST(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));

    /* A run that is captured brings its own workspace. Here that follows the matrices. */
    const size_t bytes = MATRIX_BYTES;
    double workspace_bytes;
    CUdeviceptr memory;
    kjit_arg args[4];
    check(kjit_plan_number(plan, "workspace_bytes", &workspace_bytes));
    MUST(cuMemAlloc(&memory, 3 * bytes + (size_t)workspace_bytes));
    name_matrices((void *)memory, args);
    args[3] = kjit_offset(kjit_ptr("workspace", (void *)memory), 3 * bytes);

    CUgraph graph;
    MUST(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    launch(fill, stream, memory, 2 * COUNT);
    check(kjit_run(plan, args, 4, stream));
    launch(halve, stream, memory + 2 * bytes, COUNT);
    MUST(cuStreamEndCapture(stream, &graph));

    CUgraphExec ready;
    MUST(cuGraphInstantiate(&ready, graph, 0));
    MUST(cuGraphLaunch(ready, stream));
    MUST(cuMemcpyDtoHAsync(c, memory + 2 * bytes, bytes, stream));
    MUST(cuStreamSynchronize(stream));

    MUST(cuGraphExecDestroy(ready));
    MUST(cuGraphDestroy(graph));
    MUST(cuMemFree(memory));
    MUST(cuStreamDestroy(stream));
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: %s own.cubin\n", argv[0]);
        return EXIT_FAILURE;
    }
    CUdevice device;
    CUcontext context;
    MUST(cuInit(0));
    MUST(cuDeviceGet(&device, 0));
    MUST(cuDevicePrimaryCtxRetain(&context, device));
    MUST(cuCtxSetCurrent(context));
    CUmodule module = load(argv[1]);

    kjit_context *ctx;
    kjit_plan *plan;
    float c[COUNT];
    check(kjit_adopt_cuda(context, NULL, &ctx));
    check(kjit_plan_create(ctx, SPEC, NULL, NULL, 0, &plan));
    multiply(plan, module, c);

    /* The plan outlives the graph, and the CUcontext outlives kjit's handles. */
    kjit_plan_destroy(plan);
    kjit_close(ctx);
    MUST(cuModuleUnload(module));
    MUST(cuDevicePrimaryCtxRelease(device));
    return report(c);
}
