/* The emulated driver refuses what the real one refuses, and promises no more than it does. */
#include "tests/emulator/fixture.h"
#include "tests/support/emulated.h"

START_TEST(calls_need_init_and_a_current_context)
{
    CUcontext context;
    CUdeviceptr memory;
    ck_assert(use_emulated_cuda(80));
    assert_refused(cuDevicePrimaryCtxRetain(&context, 0), CUDA_ERROR_NOT_INITIALIZED, "cuInit");
    assert_cuda(cuInit(0));
    assert_refused(cuDevicePrimaryCtxRetain(&context, 1), CUDA_ERROR_INVALID_DEVICE, "no device 1");
    assert_cuda(cuDevicePrimaryCtxRetain(&context, 0));
    assert_refused(cuMemAlloc(&memory, 4), CUDA_ERROR_INVALID_CONTEXT, "no context is current");
    assert_cuda(cuCtxSetCurrent(context));
    assert_cuda(cuMemAlloc(&memory, 4));
    assert_cuda(cuDevicePrimaryCtxRelease(0));
    assert_refused(cuMemFree(memory), CUDA_ERROR_CONTEXT_IS_DESTROYED, "released");
}
END_TEST

START_TEST(unknown_architecture_is_no_device)
{
    ck_assert(use_emulated_cuda(61));
    assert_refused(cuInit(0), CUDA_ERROR_NO_DEVICE, "'61'");
}
END_TEST

START_TEST(memory_is_bounded_and_finite)
{
    open_gpu(80);
    char host[101] = {0};
    size_t free_bytes, total_bytes;
    CUdeviceptr memory = upload(NULL, 100), more;
    ck_assert_uint_eq(memory % 512, 256);
    assert_refused(cuMemcpyHtoD(memory, host, 101), CUDA_ERROR_INVALID_VALUE, "101 bytes");
    assert_refused(cuMemcpyDtoH(host, memory - 1, 1), CUDA_ERROR_INVALID_VALUE, "one allocation");
    assert_refused(cuMemsetD8Async(memory + 100, 0, 1, NULL), CUDA_ERROR_INVALID_VALUE, "one allocation");
    assert_refused(cuMemFree(memory + 1), CUDA_ERROR_INVALID_VALUE, "not the start");
    assert_refused(cuMemAlloc(&more, 0), CUDA_ERROR_INVALID_VALUE, "empty");

    assert_cuda(cuMemGetInfo(&free_bytes, &total_bytes));
    ck_assert_uint_eq(total_bytes - free_bytes, 100);
    assert_refused(cuMemAlloc(&more, free_bytes + 1), CUDA_ERROR_OUT_OF_MEMORY, "no room");
    assert_cuda(cuMemsetD8Async(memory, 0, 100, NULL));
    assert_cuda(cuMemFree(memory));
    assert_refused(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS, "freed before");
}
END_TEST

static int byte_seen_by(CUstream stream, CUdeviceptr memory)
{
    unsigned char byte;
    assert_cuda(cuMemcpyDtoHAsync(&byte, memory, 1, stream));
    return byte;
}

START_TEST(streams_are_ordered_only_by_events_and_the_default_stream)
{
    open_gpu(80);
    CUstream writer, reader, blocking;
    CUevent written;
    assert_cuda(cuStreamCreate(&writer, CU_STREAM_NON_BLOCKING));
    assert_cuda(cuStreamCreate(&reader, CU_STREAM_NON_BLOCKING));
    assert_cuda(cuStreamCreate(&blocking, CU_STREAM_DEFAULT));
    assert_cuda(cuEventCreate(&written, CU_EVENT_DISABLE_TIMING));
    CUdeviceptr memory = upload("\1", 1);
    ck_assert_int_eq(byte_seen_by(reader, memory), 0xff);
    ck_assert_int_eq(byte_seen_by(blocking, memory), 1);

    assert_cuda(cuMemsetD8Async(memory, 2, 1, writer));
    assert_cuda(cuEventRecord(written, writer));
    assert_cuda(cuMemsetD8Async(memory, 3, 1, writer));
    ck_assert_int_eq(byte_seen_by(NULL, memory), 1);
    assert_cuda(cuStreamWaitEvent(reader, written, 0));
    ck_assert_int_eq(byte_seen_by(reader, memory), 2);

    assert_cuda(cuStreamDestroy(writer));
    assert_refused(cuStreamSynchronize(writer), CUDA_ERROR_INVALID_HANDLE, "not a live handle");
    assert_cuda(cuMemsetD8Async(memory, 4, 1, blocking));
    ck_assert_int_eq(byte_seen_by(NULL, memory), 4);
}
END_TEST

START_TEST(events_give_a_time_only_once_waited_for)
{
    open_gpu(80);
    CUevent start, end, untimed;
    float ms = -1;
    assert_cuda(cuEventCreate(&start, CU_EVENT_DEFAULT));
    assert_cuda(cuEventCreate(&end, CU_EVENT_DEFAULT));
    assert_cuda(cuEventCreate(&untimed, CU_EVENT_DISABLE_TIMING));
    assert_refused(cuEventElapsedTime(&ms, start, end), CUDA_ERROR_INVALID_HANDLE, "no time");
    assert_cuda(cuEventRecord(start, NULL));
    assert_cuda(cuEventRecord(untimed, NULL));
    assert_cuda(cuEventRecord(end, NULL));
    assert_refused(cuEventElapsedTime(&ms, start, end), CUDA_ERROR_NOT_READY, "waited");
    assert_cuda(cuEventSynchronize(end));
    assert_refused(cuEventElapsedTime(&ms, start, untimed), CUDA_ERROR_INVALID_HANDLE, "no time");
    assert_cuda(cuEventElapsedTime(&ms, start, end));
    ck_assert(ms >= 0);
}
END_TEST

START_TEST(only_a_cubin_of_the_architecture_loads)
{
    open_gpu(86);
    CUmodule module;
    assert_refused(cuModuleLoadData(&module, ".version 8.0"), CUDA_ERROR_INVALID_IMAGE, "not a cubin");
    assert_refused(cuModuleLoadData(&module, compile_sample("mistakes.h", "sm_75", "").data),
                   CUDA_ERROR_NO_BINARY_FOR_GPU, "sm_75 does not run on sm_86");
    assert_refused(cuModuleLoadData(&module, compile_sample("mistakes.h", "sm_89", "").data),
                   CUDA_ERROR_NO_BINARY_FOR_GPU, "sm_89 does not run on sm_86");
    assert_cuda(cuModuleLoadData(&module, compile_sample("mistakes.h", "sm_80", "").data));
    assert_refused(cuModuleGetFunction(&(CUfunction){0}, module, "absent"), CUDA_ERROR_NOT_FOUND, "'absent'");
}
END_TEST

static int attribute(CUmodule module, const char *kernel, CUfunction_attribute which)
{
    int value;
    assert_cuda(cuFuncGetAttribute(&value, which, kernel_of(module, kernel)));
    return value;
}

static int occupancy(CUmodule module, const char *kernel, int threads, size_t shared_bytes)
{
    int blocks;
    assert_cuda(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel_of(module, kernel), threads, shared_bytes));
    return blocks;
}

static const struct {
    int arch, blocks_of_512_threads, blocks_of_32_kib, max_shared_bytes;
} GPUS[] = {{75, 2, 2, 65536}, {80, 4, 4, 166912}, {90, 4, 6, 232448}, {120, 3, 3, 101376}};

START_TEST(attributes_come_from_the_cubin)
{
    open_gpu(GPUS[_i].arch);
    CUmodule module = load_sample("threads.cu", "");
    ck_assert_int_eq(attribute(module, "swap_warps", CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES), 256);
    ck_assert_int_eq(attribute(module, "locate", CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES), 0);
    ck_assert_int_eq(attribute(module, "locate", CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES), 0);
    ck_assert_int_eq(attribute(module, "index_locally", CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES), 400);
    ck_assert_int_gt(attribute(module, "hoard_registers", CU_FUNC_ATTRIBUTE_NUM_REGS), 100);
    ck_assert_int_eq(attribute(module, "hoard_registers", CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK), 512);
    ck_assert_int_eq(attribute(module, "hand_over", CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK), 96);

    ck_assert_int_eq(occupancy(module, "hoard_registers", 256, 0), 2);
    ck_assert_int_eq(occupancy(module, "locate", 512, 0), GPUS[_i].blocks_of_512_threads);
    ck_assert_int_eq(occupancy(module, "locate", 32, 32 << 10), GPUS[_i].blocks_of_32_kib);

    size_t offset_bytes, bytes;
    CUfunction locate = kernel_of(module, "locate");
    assert_cuda(cuFuncGetParamInfo(locate, 2, &offset_bytes, &bytes));
    ck_assert(offset_bytes == 16 && bytes == 8);
    assert_refused(cuFuncGetParamInfo(locate, 3, &offset_bytes, &bytes), CUDA_ERROR_INVALID_VALUE, "3 parameters");

    const CUfunction_attribute opt_in = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    assert_cuda(cuFuncSetAttribute(locate, opt_in, GPUS[_i].max_shared_bytes));
    assert_refused(cuFuncSetAttribute(kernel_of(module, "swap_warps"), opt_in, GPUS[_i].max_shared_bytes - 255),
                   CUDA_ERROR_INVALID_VALUE, "256 static");
}
END_TEST

START_TEST(launches_keep_to_the_limits)
{
    open_gpu(75);
    CUmodule module = load_sample("threads.cu", "");
    CUfunction any = kernel_of(module, "locate"), bounded = kernel_of(module, "swap_warps");
    void *args[] = {&(CUdeviceptr){upload(NULL, 512)}, &(int){0}, &(double){0}};
    assert_refused(cuLaunchKernel(any, 1, 65536, 1, 1, 1, 1, 0, NULL, args, NULL), CUDA_ERROR_INVALID_VALUE, "grid y");
    assert_refused(cuLaunchKernel(any, 1, 1, 1, 1, 1, 65, 0, NULL, args, NULL), CUDA_ERROR_INVALID_VALUE, "block z");
    assert_refused(cuLaunchKernel(any, 1, 1, 1, 33, 32, 1, 0, NULL, args, NULL), CUDA_ERROR_INVALID_VALUE, "not 1056");
    assert_refused(run(any, GRID(0, .block = 1), args), CUDA_ERROR_INVALID_VALUE, "grid x is 0");
    assert_refused(run(any, GRID(2, .block = 1, .cluster = 2), args), CUDA_ERROR_NOT_SUPPORTED, "no clusters");
    assert_refused(run(bounded, GRID(1, .block = 65), args), CUDA_ERROR_INVALID_VALUE, "64 threads, not 65");
    assert_refused(run(kernel_of(module, "hoard_registers"), GRID(1, .block = 1024), args),
                   CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, "do not fit");

    geometry large = {.grid = 1, .block = 64, .shared_bytes = 48 << 10};
    assert_refused(run(bounded, large, args), CUDA_ERROR_INVALID_VALUE, "opted into 48896 bytes");
    assert_cuda(cuFuncSetAttribute(bounded, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 48 << 10));
    assert_cuda(run(bounded, large, args));

    assert_cuda(launch(bounded, large, NULL, args));
    assert_cuda(cuModuleUnload(module));
    assert_refused(launch(bounded, large, NULL, args), CUDA_ERROR_INVALID_HANDLE, "not a live handle");
    assert_refused(cuCtxSynchronize(), CUDA_ERROR_LAUNCH_FAILED, "unloaded");
}
END_TEST

static const struct {
    size_t map_offset_bytes, base_offset_bytes;
    cuuint64_t size, stride_bytes;
    cuuint32_t box[2];
    const char *reason;
} BAD_MAPS[] = {
    {32, 0, 64, 128, {64, 8}, "aligned to 64"},   {0, 8, 64, 128, {64, 8}, "aligned to 16"},
    {0, 0, 0, 128, {64, 8}, "the size 0"},        {0, 0, 64, 136, {64, 8}, "stride of 136"},
    {0, 0, 64, 128, {64, 257}, "box of 257"},     {0, 0, 64, 128, {12, 8}, "rows have 24 bytes"},
    {0, 0, 64, 128, {128, 8}, "its swizzle 128"},
};

START_TEST(tensor_maps_keep_to_the_rules)
{
    open_gpu(90);
    CUtensorMap room[2];
    CUdeviceptr memory = upload(NULL, 1024);
    for (size_t i = 0; i < KJ_COUNT(BAD_MAPS); i++)
        assert_refused(
            cuTensorMapEncodeTiled((CUtensorMap *)((uintptr_t)room + BAD_MAPS[i].map_offset_bytes),
                                   CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 2, (void *)(memory + BAD_MAPS[i].base_offset_bytes),
                                   (cuuint64_t[]){BAD_MAPS[i].size, 8}, &BAD_MAPS[i].stride_bytes, BAD_MAPS[i].box,
                                   (cuuint32_t[]){1, 1}, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                                   CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
            CUDA_ERROR_INVALID_VALUE, BAD_MAPS[i].reason);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, calls_need_init_and_a_current_context);
    tcase_add_test(tests, unknown_architecture_is_no_device);
    tcase_add_test(tests, memory_is_bounded_and_finite);
    tcase_add_test(tests, streams_are_ordered_only_by_events_and_the_default_stream);
    tcase_add_test(tests, events_give_a_time_only_once_waited_for);
    tcase_add_test(tests, only_a_cubin_of_the_architecture_loads);
    tcase_add_loop_test(tests, attributes_come_from_the_cubin, 0, KJ_COUNT(GPUS));
    tcase_add_test(tests, launches_keep_to_the_limits);
    tcase_add_test(tests, tensor_maps_keep_to_the_rules);
}
