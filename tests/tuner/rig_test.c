/* The worker's buffers, with the host playing the part of a kernel. */
#include "tests/tuner/fixture.h"

#include "tuner/rotation.h"
#include "tuner/worker/rig.h"

enum { COUNT = 300000 }; /* more than is read back at a time */

static kj_device *device;
static kj_setup setup;
static kj_rig *rig;
static kj_bindings staged;

static void open_rig(size_t skew_bytes)
{
    kj_array y = {"y", KJ_OUT, KJ_F32, {1, {COUNT}}, {1}, COUNT * sizeof(float), 0};
    setup = (kj_setup){.is_cpu = true, .skew_bytes = skew_bytes, .array_count = 1, .case_count = 1, .arrays = {y}};
    assert_ok(kj_device_open("opencl", &device));
    assert_ok(kj_rig_open(arena, device, &setup, &rig));
}

static void close_rig(void)
{
    kj_device_free(device, (kj_ptr){.base = staged.buffers[0].base});
    kj_device_close(device);
}

/* A run that writes the first `count` results. */
static void pretend_run(const float *results, size_t count)
{
    static kj_buffer buffer = {"y", KJ_OUT, KJ_F32, .bytes = COUNT * sizeof(float)};
    static const kj_recipe recipe = {.buffers = {&buffer, 1, 1}};
    assert_ok(kj_rig_stage(rig, &recipe, 0, &staged));
    assert_ok(kj_device_write(device, staged.buffers[0], results, count * sizeof(float)));
}

START_TEST(first_match_of_a_sample_becomes_the_baseline)
{
    float *results = KJ_NEW(arena, float, COUNT);
    results[0] = 1;
    bool is_telling;
    kj_outcome outcome = KJ_PASSED;
    open_rig(0);
    pretend_run(results, 10);
    assert_ok(kj_rig_learn(rig, true, &is_telling, &outcome));
    ck_assert(is_telling);

    pretend_run(results, COUNT - 1);
    assert_fails(kj_rig_judge(rig, &outcome), KJIT_ERROR_TUNING, "y[299999] is unwritten");
    ck_assert_int_eq(outcome, KJ_WRONG);

    pretend_run(results, COUNT);
    assert_ok(kj_rig_judge(rig, &outcome));
    assert_ok(kj_rig_adopt(rig));

    results[COUNT - 1] = 2;
    pretend_run(results, COUNT);
    assert_fails(kj_rig_judge(rig, &outcome), KJIT_ERROR_TUNING, "y[299999] is 2, but should be 0");
    close_rig();
}
END_TEST

static const size_t SKEWS[][2] = {{8, 8}, {4, 4}, {1, sizeof(float)}};

START_TEST(array_has_the_alignment_promised_and_no_more)
{
    open_rig(SKEWS[_i][0]);
    pretend_run(&(float){1}, 1);
    ck_assert(kj_device_is_aligned(device, staged.buffers[0], SKEWS[_i][1]));
    ck_assert(!kj_device_is_aligned(device, staged.buffers[0], 2 * SKEWS[_i][1]));
    close_rig();
}
END_TEST

START_TEST(timed_runs_on_a_cpu_keep_their_arrays)
{
    open_rig(0);
    pretend_run(&(float){1}, 1);
    kj_rotation rotation;
    kj_bindings turned = staged;
    assert_ok(kj_rotation_open(device, setup.arrays, 1, &staged, &rotation));
    kj_rotation_turn(&rotation, &turned);
    ck_assert_int_eq(turned.buffers[0].base == staged.buffers[0].base, kj_device_facts(device)->is_cpu);
    kj_rotation_close(&rotation);
    close_rig();
}
END_TEST

void add_tests(TCase *tests)
{
    if (!has_opencl_device())
        return;
    tcase_add_test(tests, first_match_of_a_sample_becomes_the_baseline);
    tcase_add_loop_test(tests, array_has_the_alignment_promised_and_no_more, 0, KJ_COUNT(SKEWS));
    tcase_add_test(tests, timed_runs_on_a_cpu_keep_their_arrays);
}
