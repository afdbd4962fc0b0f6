/* What the driver is asked to do when kernels are timed. The times themselves mean nothing here. */
#include "api/plan.h"
#include "tests/cuda/fixture.h"
#include "tuner/measure.h"

enum { CACHE_BYTES = 256 << 10, COPY_BYTES = 2 * sizeof(float[COUNT]) };
enum { COPIES = (3 * CACHE_BYTES + COPY_BYTES - 1) / COPY_BYTES };

static void write_saxpy(void)
{
    write_template(saxpy_after("", "grid(5) block(64)"));
}

typedef struct runs {
    const session *own;
    int count;
} runs;

static kjit_status enqueue_runs(void *user)
{
    const runs *work = user;
    for (int i = 0; i < work->count; i++)
        KJ_TRY(run(work->own, 1, NULL));
    return KJIT_OK;
}

static kjit_status fail_after_runs(void *user)
{
    KJ_TRY(enqueue_runs(user));
    return KJ_BAD_INPUT("no more");
}

START_TEST(stream_is_held_from_before_the_first_event_until_after_the_last)
{
    SESSION(own, 90);
    write_saxpy();
    assert_ok(plan(&own, NULL));
    start_trace();
    assert_ok(kj_device_time(own.ctx->device, enqueue_runs, &(runs){&own, 2}, &(double){0}));

    static const char *const EXPECTED[] = {"hold", "event", "launch saxpy", "launch saxpy", "event", "call"};
    kj_names calls = traced("");
    ck_assert_uint_eq(calls.count, KJ_COUNT(EXPECTED));
    for (size_t i = 0; i < calls.count; i++)
        assert_contains(calls.items[i], EXPECTED[i]);
}
END_TEST

START_TEST(held_stream_survives_a_full_queue_and_a_failure)
{
    SESSION(own, 90);
    write_saxpy();
    assert_ok(plan(&own, NULL));
    assert_ok(kj_device_time(own.ctx->device, enqueue_runs, &(runs){&own, 1100}, &(double){0}));

    start_trace();
    assert_fails(kj_device_time(own.ctx->device, fail_after_runs, &(runs){&own, 1}, &(double){0}), KJIT_ERROR_INPUT,
                 "no more");
    ck_assert_uint_eq(traced("call").count, 1);
    assert_y(&own, 1101);
}
END_TEST

/* A run is so short that its batch would grow to thousands of steps. */
START_TEST(batch_of_short_runs_fits_the_queue)
{
    enum { CLEARS = 100 };
    kj_text steps = {.arena = arena};
    for (int i = 0; i < CLEARS; i++)
        kj_text_add(&steps, "#pragma kjit zero w\n");
    write_template(kj_format(arena, "#pragma kjit workspace w: f32[1]\n%s%s", kj_text_string(&steps),
                             saxpy_after("", "grid(1) block(1)")));
    SESSION(own, 90);
    assert_ok(plan(&own, NULL));
    kj_run run = {0};
    assert_ok(kj_plan_bind(own.plan, (kjit_arg[]){kjit_buf("x", own.x), kjit_buf("y", own.y)}, 2, &run));
    start_trace();
    assert_ok(
        kj_measure(own.ctx->device, run.row->module->program, &run.bindings, &(kj_rotation){0}, 5, 0, &(kj_timing){0}));

    int batch_runs = 0;
    kj_names calls = traced("");
    KJ_EACH (call, calls) {
        batch_runs = kj_same(*call, "hold") ? 0 : batch_runs + kj_starts_with(*call, "launch");
        ck_assert_int_le((int64_t)batch_runs * (CLEARS + 1), KJ_MAX_TIMED_STEPS);
    }
    ck_assert_int_gt(batch_runs, 0);
}
END_TEST

START_TEST(copies_hold_the_data_keep_its_alignment_and_come_round_again)
{
    SESSION(own, 90);
    kj_device *device = own.ctx->device;
    kj_array array = {.dtype = KJ_F32, .shape = {1, {COUNT - 1}}, .bytes = sizeof(float[COUNT - 1])};
    kj_array arrays[] = {array, array};
    kj_bindings bindings = {.buffers = {kj_ptr_add(own.x->memory, sizeof(float)), own.y->memory}};
    kj_rotation rotation;
    assert_ok(kj_rotation_open(device, arrays, 2, &bindings, &rotation));
    assert_ok(kj_rotation_fill(&rotation, &bindings));
    ck_assert_uint_ge(rotation.copies * 2 * array.bytes, 3 * (size_t)CACHE_BYTES);

    /* Each copy is marked once it has been seen, so two that overlapped would show. */
    for (size_t turn = 0; turn <= rotation.copies; turn++) {
        kj_rotation_turn(&rotation, &bindings);
        ck_assert(!kj_device_is_aligned(device, bindings.buffers[0], 8));
        ck_assert(kj_device_is_aligned(device, bindings.buffers[1], 128));
        float got[2][COUNT - 1], want[2][COUNT - 1] = {0};
        for (int i = 0; turn < rotation.copies && i < COUNT - 1; i++) {
            want[0][i] = (float)i + 1;
            want[1][i] = 1;
        }
        for (size_t i = 0; i < 2; i++) {
            assert_ok(kj_device_read(device, got[i], bindings.buffers[i], array.bytes));
            assert_ok(kj_device_fill(device, bindings.buffers[i], 0, array.bytes));
        }
        ck_assert_mem_eq(got, want, sizeof got);
    }
    kj_rotation_close(&rotation);
}
END_TEST

static const struct {
    int64_t elements, bytes, copies;
} FOOTPRINTS[] = {
    {0, 0, 0},
    {CACHE_BYTES, CACHE_BYTES, 3},
    {3 * (int64_t)CACHE_BYTES, 3 * (int64_t)CACHE_BYTES, 0},
    {CACHE_BYTES, 8 * (int64_t)CACHE_BYTES, 3}, /* mostly padding */
    {16, 32 << 20, 4},                          /* an eighth of the memory */
};

START_TEST(copies_fill_the_cache_three_times_within_a_share_of_memory)
{
    SESSION(own, 90);
    kj_array array = {.dtype = KJ_U8, .shape = {1, {FOOTPRINTS[_i].elements}}, .bytes = (size_t)FOOTPRINTS[_i].bytes};
    kj_rotation rotation;
    assert_ok(kj_rotation_open(own.ctx->device, &array, 1, &(kj_bindings){0}, &rotation));
    ck_assert_int_eq(rotation.copies, FOOTPRINTS[_i].copies);
    kj_rotation_close(&rotation);
}
END_TEST

static bool is_rotated(void)
{
    kj_names launches = traced("launch saxpy");
    ck_assert_uint_ge(launches.count, 3);
    for (size_t i = 1; i < launches.count; i++)
        if (!kj_same(launches.items[i], launches.items[0]))
            return true;
    return false;
}

START_TEST(bench_rotates_unless_the_cache_is_to_be_warm)
{
    ck_assert(use_emulated_cuda(90));
    write_saxpy();
    start_trace();
    assert_contains(run_cli("bench saxpy.cu"), kj_format(arena, "take %d copies", COPIES));
    kj_names launches = traced("launch saxpy");
    for (size_t i = 1; i < launches.count; i++)
        ck_assert(!kj_same(launches.items[i], launches.items[i - 1]));
    ck_assert(is_rotated());

    start_trace();
    assert_contains(run_cli("bench saxpy.cu --cache warm --json"), "\"copies\": 0");
    ck_assert(!is_rotated());
}
END_TEST

START_TEST(warm_and_cold_searches_keep_their_trials_apart)
{
    ck_assert(use_emulated_cuda(90));
    write_saxpy();
    start_trace();
    assert_contains(run_cli("tune saxpy.cu --cache warm"), "(1 new");
    ck_assert(!is_rotated());
    assert_contains(run_cli("tune saxpy.cu"), "(1 new");
    ck_assert(is_rotated());
    assert_contains(run_cli("tune saxpy.cu --cache warm"), "(0 new");

    SESSION(own, 90);
    assert_fails(plan(&own, "cache=hot"), KJIT_ERROR_INPUT, "'hot'");
}
END_TEST

void add_tests(TCase *tests)
{
    if (!can_emulate_cuda("timing on CUDA"))
        return;
    tcase_add_test(tests, stream_is_held_from_before_the_first_event_until_after_the_last);
    tcase_add_test(tests, held_stream_survives_a_full_queue_and_a_failure);
    tcase_add_test(tests, batch_of_short_runs_fits_the_queue);
    tcase_add_test(tests, copies_hold_the_data_keep_its_alignment_and_come_round_again);
    tcase_add_loop_test(tests, copies_fill_the_cache_three_times_within_a_share_of_memory, 0, KJ_COUNT(FOOTPRINTS));
    tcase_add_test(tests, bench_rotates_unless_the_cache_is_to_be_warm);
    tcase_add_test(tests, warm_and_cold_searches_keep_their_trials_apart);
}
