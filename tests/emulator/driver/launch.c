/* Checking and queueing launches. */
#include "tests/emulator/driver/driver.h"

enum { PARAMETER_ALIGNMENT_BYTES = 128 };

typedef struct queued_launch {
    CUfunction function;
    emu_launch launch;
    void *args[EMU_MAX_PARAMETERS];
    _Alignas(PARAMETER_ALIGNMENT_BYTES) char values[];
} queued_launch;

CUresult emu_choose_cluster(CUfunction function, const CUlaunchConfig *config, unsigned out[3])
{
    bool is_fixed = function->cluster[0];
    for (int i = 0; i < 3; i++)
        out[i] = is_fixed ? function->cluster[i] : 1;

    for (unsigned i = 0; i < config->numAttrs; i++) {
        const CUlaunchAttribute *attribute = &config->attrs[i];
        EMU_MODELLED(attribute->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, "that attribute of a launch");
        unsigned asked[3] = {attribute->value.clusterDim.x, attribute->value.clusterDim.y,
                             attribute->value.clusterDim.z};
        EMU_REQUIRE(emu_played->arch >= 90, CUDA_ERROR_NOT_SUPPORTED, "sm_%d has no clusters", emu_played->arch);
        EMU_REQUIRE(!is_fixed || memcmp(asked, out, sizeof asked) == 0, CUDA_ERROR_INVALID_CLUSTER_SIZE,
                    "'%s' was compiled for another size of cluster", function->name);
        memcpy(out, asked, sizeof asked);
    }
    EMU_REQUIRE(emu_volume(out) >= 1 && emu_volume(out) <= EMU_MAX_CLUSTER, CUDA_ERROR_INVALID_CLUSTER_SIZE,
                "a cluster has 1 to %d blocks, not %zu", EMU_MAX_CLUSTER, emu_volume(out));
    return CUDA_SUCCESS;
}

static CUresult check_limits(CUfunction function, const emu_launch *launch)
{
    for (int i = 0; i < 3; i++) {
        char axis = (char)('x' + i);
        EMU_VALID(launch->grid[i] >= 1 && launch->grid[i] <= emu_max_grid[i], "grid %c is %u", axis, launch->grid[i]);
        EMU_VALID(launch->block[i] >= 1 && launch->block[i] <= emu_max_block[i], "block %c is %u", axis,
                  launch->block[i]);
        EMU_REQUIRE(launch->grid[i] % launch->cluster[i] == 0, CUDA_ERROR_INVALID_CLUSTER_SIZE,
                    "grid %c is %u, which is not whole clusters of %u", axis, launch->grid[i], launch->cluster[i]);
    }
    size_t threads = emu_volume(launch->block);
    EMU_VALID(threads <= (size_t)function->launch_bound, "'%s' allows a block %d threads, not %zu", function->name,
              function->launch_bound, threads);
    EMU_REQUIRE(threads <= (size_t)emu_threads_that_fit(function), CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
                "%zu threads of %d registers do not fit", threads, function->registers);
    EMU_VALID(launch->dynamic_shared_bytes <= (unsigned)function->max_dynamic_shared_bytes,
              "'%s' has opted into %d bytes of dynamic shared memory, not %u", function->name,
              function->max_dynamic_shared_bytes, launch->dynamic_shared_bytes);
    return CUDA_SUCCESS;
}

static CUresult run(void *data)
{
    const queued_launch *queued = data;
    if (!emu_exists(queued->function, EMU_FUNCTION))
        return emu_set_sticky(CUDA_ERROR_LAUNCH_FAILED, "a module was unloaded while its kernel was queued");
    char reason[EMU_REASON_BYTES];
    CUresult result = emu_run_grid(&queued->launch, reason);
    return result == CUDA_SUCCESS ? result : emu_set_sticky(result, reason);
}

static size_t slot_bytes(CUfunction function, size_t parameter)
{
    return emu_round_up(function->parameters[parameter].bytes, PARAMETER_ALIGNMENT_BYTES);
}

static CUresult enqueue(CUstream stream, CUfunction function, const emu_launch *launch, void *const *parameters)
{
    size_t bytes = sizeof(queued_launch);
    for (size_t i = 0; i < function->parameter_count; i++)
        bytes += slot_bytes(function, i);
    queued_launch *queued;
    EMU_TRY(emu_enqueue(stream, run, bytes, (void **)&queued));

    queued->function = function;
    queued->launch = *launch;
    queued->launch.args = queued->args;
    char *slot = queued->values;
    for (size_t i = 0; i < function->parameter_count; slot += slot_bytes(function, i++))
        queued->args[i] = memcpy(slot, parameters[i], function->parameters[i].bytes);

    bool starts_with_pointer = function->parameter_count && function->parameters[0].bytes == sizeof(CUdeviceptr);
    emu_trace("launch %s %llx\n", function->name, starts_with_pointer ? *(CUdeviceptr *)queued->values : 0);
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **kernelParams, void **extra)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_HANDLE(f, EMU_FUNCTION);
    EMU_REQUIRE(f->object.context == emu_context, CUDA_ERROR_INVALID_HANDLE, "'%s' is of another context", f->name);
    EMU_MODELLED(!extra, "a launch's `extra`");
    EMU_VALID(kernelParams || !f->parameter_count, "'%s' is given no arguments", f->name);

    emu_launch launch = {
        .name = f->name,
        .image = &((CUmodule)f->object.owner)->image,
        .entry = f->entry,
        .grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
        .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
        .registers = (unsigned)emu_round_up((size_t)f->registers, 8),
        .dynamic_shared_bytes = config->sharedMemBytes,
        .dynamic_shared_offset_bytes = (unsigned)f->static_shared_bytes,
        .has_async_proxy = emu_played->arch >= 90,
    };
    EMU_TRY(emu_choose_cluster(f, config, launch.cluster));
    EMU_TRY(check_limits(f, &launch));
    return enqueue(config->hStream, f, &launch, kernelParams);
}

CUresult cuLaunchKernel(CUfunction f, unsigned int gridDimX, unsigned int gridDimY, unsigned int gridDimZ,
                        unsigned int blockDimX, unsigned int blockDimY, unsigned int blockDimZ,
                        unsigned int sharedMemBytes, CUstream hStream, void **kernelParams, void **extra)
{
    CUlaunchConfig config = {gridDimX,  gridDimY,       gridDimZ, blockDimX, blockDimY,
                             blockDimZ, sharedMemBytes, hStream,  NULL,      0};
    return cuLaunchKernelEx(&config, f, kernelParams, extra);
}
