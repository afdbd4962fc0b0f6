/* Plain CUDA on the emulated GPU, and the mistakes that it catches. */
#include "tests/emulator/fixture.h"
#include "tests/emulator/samples/mistakes.h"
#include "tests/support/surroundings.h"

static CUfunction sample(const char *name)
{
    open_gpu(75);
    return kernel_of(load_sample("threads.cu", ""), name);
}

START_TEST(every_thread_of_a_3d_grid_runs_with_its_arguments)
{
    enum { COUNT = 2 * 3 * 2 * 5 * 3 * 3 };
    CUfunction kernel = sample("locate");
    CUdeviceptr out = upload(NULL, sizeof(int[COUNT]));
    void *args[] = {&out, &(char){3}, &(double){7}};
    assert_cuda(cuLaunchKernel(kernel, 2, 3, 2, 5, 3, 3, 0, NULL, args, NULL));
    const int *got = download(out, sizeof(int[COUNT]));
    for (int i = 0; i < COUNT; i++)
        ck_assert_int_eq(got[i], i * 3 + 7);
}
END_TEST

START_TEST(shared_memory_starts_poisoned_in_each_block)
{
    CUfunction kernel = sample("use_shared");
    CUdeviceptr out = upload(NULL, sizeof(int[8]));
    assert_cuda(RUN(kernel, GRID(2, .block = 1, .shared_bytes = 4), &out));
    const int wanted[] = {-1, 1, 2, 3, -1, 1, 2, 3};
    ck_assert_mem_eq(download(out, sizeof wanted), wanted, sizeof wanted);
}
END_TEST

START_TEST(shuffles_and_votes_follow_their_widths_and_masks)
{
    CUfunction kernel = sample("exchange");
    CUdeviceptr out = upload(NULL, sizeof(int[6][64]));
    assert_cuda(RUN(kernel, GRID(1, .block = 64), &out));
    int(*got)[64] = download(out, sizeof(int[6][64]));
    for (int t = 0; t < 64; t++) {
        ck_assert_int_eq(got[0][t], (t & ~7) + 3);
        ck_assert_int_eq(got[1][t], (t & 15) < 2 ? t : t - 2);
        ck_assert_int_eq(got[2][t], (t & 31) > 26 ? t : t + 5);
        ck_assert_int_eq(got[3][t], t ^ 9);
        ck_assert_int_eq(got[4][t], t & 1 ? 0xaa : t < 32);
        ck_assert_int_eq(got[5][t], 22);
    }
}
END_TEST

START_TEST(warps_hand_over_through_named_barriers_and_flags)
{
    CUfunction kernel = sample("hand_over");
    CUdeviceptr total = upload(&(int){0}, sizeof(int));
    assert_cuda(RUN(kernel, GRID(3, .block = 96), &total));
    ck_assert_int_eq(*(int *)download(total, sizeof(int)), 768); /* 3 blocks of 32 lanes, each adding 8 */
}
END_TEST

static int count_wrong_swaps(CUfunction kernel, int mistake)
{
    CUdeviceptr out = upload(NULL, sizeof(int[128]));
    assert_cuda(RUN(kernel, GRID(1, .block = 64), &out, &mistake));
    const int *got = download(out, sizeof(int[128]));
    int wrong = 0;
    for (int i = 0; i < 128; i++)
        wrong += got[i] != (i ^ 32);
    return wrong;
}

START_TEST(dropped_barrier_gives_the_same_wrong_result_every_time)
{
    CUfunction kernel = sample("swap_warps");
    ck_assert_int_eq(count_wrong_swaps(kernel, NO_MISTAKE), 0);
    for (int mistake = DROPS_BARRIER; mistake <= DROPS_SECOND_BARRIER; mistake++) {
        int wrong = count_wrong_swaps(kernel, mistake);
        ck_assert_int_ge(wrong, 32);
        ck_assert_int_eq(count_wrong_swaps(kernel, mistake), wrong);
    }
}
END_TEST

static const fault FAULTS[] = {
    {READS_PAST_END, CUDA_ERROR_ILLEGAL_ADDRESS, "misbehave, block (0, 0, 0), thread 63: 4 bytes at"},
    {WRITES_BEFORE_START, CUDA_ERROR_ILLEGAL_ADDRESS, "outside every allocation"},
    {OVERRUNS_SHARED, CUDA_ERROR_ILLEGAL_ADDRESS, "outside shared memory"},
    {MISALIGNS_VECTOR, CUDA_ERROR_MISALIGNED_ADDRESS, "not aligned to 16 bytes"},
    {MISALIGNS_SHARED_VECTOR, CUDA_ERROR_MISALIGNED_ADDRESS, "not aligned to 8 bytes"},
    {SPLITS_BARRIER, CUDA_ERROR_LAUNCH_TIMEOUT, "deadlock: it waits for a named barrier"},
    {SPINS_FOR_NOTHING, CUDA_ERROR_LAUNCH_TIMEOUT, "deadlock: it waits for a change in memory"},
    {TRAPS, CUDA_ERROR_LAUNCH_FAILED, "trapped"},
};

START_TEST(fault_is_reported_at_the_wait_and_then_sticks)
{
    CUfunction kernel = sample("misbehave");
    CUdeviceptr data = upload(NULL, sizeof(float[400]));
    geometry shape = {.grid = 1, .block = 64, .shared_bytes = sizeof(float[64])};
    assert_cuda(RUN(kernel, shape, &data, &(int){NO_MISTAKE}));

    capture_stderr();
    assert_cuda(launch(kernel, shape, NULL, (void *[]){&data, &(int){FAULTS[_i].mistake}}));
    assert_refused(cuCtxSynchronize(), FAULTS[_i].result, FAULTS[_i].reason);
    assert_contains(captured_stderr(), FAULTS[_i].reason);

    assert_refused(cuMemAlloc(&data, 4), FAULTS[_i].result, FAULTS[_i].reason);
    assert_cuda(cuDevicePrimaryCtxRelease(0));
    assert_refused(cuDevicePrimaryCtxRetain(&(CUcontext){0}, 0), FAULTS[_i].result, FAULTS[_i].reason);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, every_thread_of_a_3d_grid_runs_with_its_arguments);
    tcase_add_test(tests, shared_memory_starts_poisoned_in_each_block);
    tcase_add_test(tests, shuffles_and_votes_follow_their_widths_and_masks);
    tcase_add_test(tests, warps_hand_over_through_named_barriers_and_flags);
    tcase_add_test(tests, dropped_barrier_gives_the_same_wrong_result_every_time);
    tcase_add_loop_test(tests, fault_is_reported_at_the_wait_and_then_sticks, 0, KJ_COUNT(FAULTS));
}
