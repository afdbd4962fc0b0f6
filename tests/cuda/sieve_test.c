/* Checking large arrays on the device, with the host playing the part of a kernel. */
#include "tests/cuda/fixture.h"
#include "tuner/worker/rig.h"

#include <math.h>

/* The input x and the output y, which has two rows with one element of padding between. */
enum { X, Y };
enum { BYTES = 256 << 10, GUARD_BYTES = 64 << 10, AT = 1001 };

static kj_device *device;
static kj_setup setup;
static kj_arena of_rig; /* never freed, as in a worker, whose rig lasts until it exits */
static kj_rig *rig;
static kj_bindings staged;
static size_t item_bytes, padding_at;

static void put(size_t array, size_t index, double value)
{
    uint64_t bits;
    kj_dtype_narrow(setup.arrays[array].dtype, &value, 1, &bits);
    assert_ok(kj_device_write(device, kj_ptr_add(staged.buffers[array], index * item_bytes), &bits, item_bytes));
}

/* Leaves every element 8, as it was given, but for one result that is `odd`. */
static void pretend_run(double odd)
{
    static kj_buffer buffers[] = {{"x", KJ_IN, KJ_U8, .bytes = 0}, {"y", KJ_INOUT, KJ_U8, .bytes = 0}};
    static const kj_recipe recipe = {.buffers = {buffers, 2, 2}};
    assert_ok(kj_rig_stage(rig, &recipe, 0, &staged));
    put(Y, AT, odd);
}

static void learn(double odd, bool is_sample)
{
    pretend_run(odd);
    assert_ok(kj_rig_learn(rig, is_sample, &(bool){0}, &(kj_outcome){0}));
}

static void open_rig(kj_dtype dtype)
{
    item_bytes = kj_dtype_bytes(dtype);
    padding_at = BYTES / item_bytes / 2;
    int64_t row = (int64_t)padding_at;
    kj_array y = {"y", KJ_INOUT, dtype, {2, {2, row}}, {row + 1, 1}, BYTES + item_bytes, 0};
    kj_array x = {"x", KJ_IN, dtype, {1, {2 * row + 1}}, {1}, y.bytes, 0};
    setup = (kj_setup){.tolerance = 0.0625, .skew_bytes = 1, .array_count = 2, .case_count = 1, .arrays = {x, y}};
    setup.cases[0].is_read[X] = setup.cases[0].is_read[Y] = true;

    ck_assert(use_emulated_cuda(90));
    assert_ok(kj_device_open("cuda", &device));
    assert_ok(kj_rig_open(&of_rig, device, &setup, &rig));
    char *eights = kj_alloc(arena, y.bytes, 1);
    for (size_t at = 0; at < y.bytes; at += item_bytes)
        kj_dtype_narrow(dtype, &(double){8}, 1, eights + at);
    for (size_t i = 0; i < 2; i++)
        assert_ok(kj_rig_set_input(rig, i, (kj_blob){eights, y.bytes}));
}

static void assert_passes_on_the_device(void)
{
    start_trace();
    assert_ok(kj_rig_judge(rig, &(kj_outcome){0}));
    ck_assert_uint_eq(traced("launch sieve").count, 2);
    kj_names reads = traced("read ");
    KJ_EACH (line, reads)
        ck_assert_msg(kj_same(*line, "read 8") || kj_same(*line, kj_format(arena, "read %d", GUARD_BYTES)), "%s",
                      *line);
}

static void assert_judged(kj_outcome expected, const char *reason)
{
    kj_outcome outcome = KJ_PASSED;
    assert_fails(kj_rig_judge(rig, &outcome), KJIT_ERROR_TUNING, reason);
    ck_assert_int_eq(outcome, expected);
}

static const kj_dtype FLOATS[] = {KJ_F16, KJ_BF16, KJ_F32, KJ_F64};

/* About -16, the tolerance allows an error of a little over 1.5. */
START_TEST(device_passes_close_floats_and_no_others)
{
    open_rig(FLOATS[_i]);
    learn(-16, false);
    pretend_run(-17.5);
    assert_passes_on_the_device();

    static const double WRONG[] = {-17.625, 16, NAN, -INFINITY};
    for (size_t i = 0; i < KJ_COUNT(WRONG); i++) {
        pretend_run(WRONG[i]);
        assert_judged(KJ_WRONG, "y[1001] is ");
    }
}
END_TEST

START_TEST(special_values_are_judged_as_on_the_host)
{
    open_rig(KJ_F16);
    learn(INFINITY, false);
    pretend_run(65504);
    assert_judged(KJ_WRONG, "y[1001] is 65504, but should be inf");

    learn(NAN, false);
    pretend_run(-NAN);
    assert_ok(kj_rig_judge(rig, &(kj_outcome){0}));
    put(Y, 2 * padding_at, 0);
    assert_judged(KJ_WRONG, "y[131072] is 0, but should be 8");
}
END_TEST

START_TEST(inputs_and_padding_have_no_tolerance)
{
    open_rig(KJ_F32);
    learn(1, false);
    pretend_run(1);
    put(X, 2 * padding_at, 8.001);
    assert_judged(KJ_OVERRAN, "wrote x[65536], which is an input");
    pretend_run(1);
    put(Y, padding_at, 8.001);
    assert_judged(KJ_OVERRAN, "wrote y[32768], which is padding");
}
END_TEST

START_TEST(integers_must_equal_the_baseline_that_was_adopted)
{
    open_rig(KJ_I8);
    learn(100, true);
    pretend_run(100);
    put(Y, 5, 50);
    assert_ok(kj_rig_judge(rig, &(kj_outcome){0}));
    assert_ok(kj_rig_adopt(rig));
    assert_passes_on_the_device();
    put(Y, 5, 51);
    assert_judged(KJ_WRONG, "y[5] is 51, but should be 50");
}
END_TEST

void add_tests(TCase *tests)
{
    if (!can_emulate_cuda("checking on a CUDA device"))
        return;
    tcase_add_loop_test(tests, device_passes_close_floats_and_no_others, 0, KJ_COUNT(FLOATS));
    tcase_add_test(tests, special_values_are_judged_as_on_the_host);
    tcase_add_test(tests, inputs_and_padding_have_no_tolerance);
    tcase_add_test(tests, integers_must_equal_the_baseline_that_was_adopted);
}
