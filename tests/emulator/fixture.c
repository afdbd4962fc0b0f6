#include "tests/emulator/fixture.h"

#include "base/hash.h"
#include "codegen/generate.h"
#include "runtime/runtime.h"
#include "tests/support/emulated.h"

static int played;

const char *name_of(CUresult result)
{
    const char *name;
    ck_assert_int_eq(cuGetErrorName(result, &name), CUDA_SUCCESS);
    return name;
}

const char *reason_for(CUresult result)
{
    const char *reason;
    ck_assert_int_eq(cuGetErrorString(result, &reason), CUDA_SUCCESS);
    return reason;
}

void open_gpu(int arch)
{
    CUcontext context;
    ck_assert(use_emulated_cuda(played = arch));
    assert_cuda(cuInit(0));
    assert_cuda(cuDevicePrimaryCtxRetain(&context, 0));
    assert_cuda(cuCtxPushCurrent(context));
}

kj_blob compile_sample(const char *file, const char *target, const char *lets)
{
    static const char TEMPLATE[] = "#pragma kjit op sample\n"
                                   "#pragma kjit out unused: f32[1]\n"
                                   "#pragma kjit launch unused(unused) grid(1) block(1)\n"
                                   "%s\n"
                                   "#pragma kjit include \"../../../templates/dialect/cuda.kjh\"\n"
                                   "#pragma kjit include \"%s\"\n";
    const kj_op *op;
    const kj_problem *problem;
    kj_facts facts;
    kj_space space;
    kj_config config;
    kj_recipe recipe;
    kj_blob cubin;
    assert_ok(
        kj_op_parse(arena, SOURCE_DIR "/tests/emulator/samples/main.cu", kj_format(arena, TEMPLATE, lets, file), &op));
    assert_ok(kj_problem_of(arena, op, (kj_words){0}, (kj_sightings){0}, &problem));
    assert_ok(kj_arch_facts(target, &facts));
    assert_ok(kj_problem_space(arena, problem, &facts, &space));
    assert_ok(kj_space_default(&space, 0, &config));
    assert_ok(kj_generate(arena, problem, &facts, &space, &config, &recipe));
    recipe.steps.count = 0; /* there is no such kernel */
    assert_ok(kj_cuda_compile(arena, &recipe, &facts, KJ_CUBIN, &cubin));
    return cubin;
}

CUmodule load_sample(const char *file, const char *lets)
{
    CUmodule module;
    const char *target = kj_format(arena, "sm_%d%s", played, played >= 90 ? "a" : "");
    assert_cuda(cuModuleLoadData(&module, compile_sample(file, target, lets).data));
    return module;
}

CUfunction kernel_of(CUmodule module, const char *name)
{
    CUfunction kernel;
    assert_cuda(cuModuleGetFunction(&kernel, module, name));
    return kernel;
}

CUdeviceptr upload(const void *data, size_t bytes)
{
    CUdeviceptr memory;
    assert_cuda(cuMemAlloc(&memory, bytes));
    if (data)
        assert_cuda(cuMemcpyHtoD(memory, data, bytes));
    return memory;
}

void *download(CUdeviceptr memory, size_t bytes)
{
    void *copy = kj_alloc(arena, bytes, 1);
    assert_cuda(cuMemcpyDtoH(copy, memory, bytes));
    return copy;
}

CUresult launch(CUfunction kernel, geometry shape, CUstream stream, void **args)
{
    CUlaunchAttribute cluster = {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                 .value.clusterDim = {shape.cluster, 1, 1}};
    CUlaunchConfig config = {shape.grid,         1,      1,        shape.block,      1, 1,
                             shape.shared_bytes, stream, &cluster, shape.cluster > 0};
    return cuLaunchKernelEx(&config, kernel, args, NULL);
}

CUresult run(CUfunction kernel, geometry shape, void **args)
{
    CUresult result = launch(kernel, shape, NULL, args);
    return result == CUDA_SUCCESS ? cuCtxSynchronize() : result;
}

int entry(unsigned matrix, unsigned row, unsigned column)
{
    const unsigned place[] = {matrix, row, column};
    return kj_hash_bytes(place, sizeof place).bytes[0] % 5 - 2;
}
