/* The rules by which data is made, and results and times are judged. None of this needs a device. */
#include "tests/support/test.h"
#include "tuner/fill.h"
#include "tuner/finals.h"
#include "tuner/worker/answer.h"

#include <math.h>

static kj_array *vector_of(kj_dtype dtype, size_t count)
{
    kj_array array = {"v", KJ_OUT, dtype, {1, {(int64_t)count}}, {1}, count * kj_dtype_bytes(dtype), 0};
    return kj_copy(arena, &array, sizeof array);
}

static kj_answer answer_of(kj_dtype dtype, void *want, size_t count, bool is_sample)
{
    kj_answer answer = {.array = vector_of(dtype, count), .want = want, .is_sample = is_sample, .tolerance = 0.01};
    kj_answer_study(&answer);
    return answer;
}

static kjit_status check(kj_answer answer, const void *got)
{
    return kj_check_results(&answer, 0, (size_t)answer.array->shape.dims[0], got);
}

static float poison(void)
{
    float value;
    memset(&value, KJ_POISON, sizeof value);
    return value;
}

START_TEST(tolerance_grows_with_the_value_and_the_rms)
{
    kj_answer answer = answer_of(KJ_F32, (float[]){0, 0, 0, 200, INFINITY}, 5, false);
    ck_assert_double_eq_tol(answer.rms, 100, 1e-9);
    assert_ok(check(answer, (float[]){0.99F, 0, -0.99F, 202.9F, INFINITY}));
    assert_fails(check(answer, (float[]){0, 1.25F, 0, 200, INFINITY}), KJIT_ERROR_TUNING,
                 "v[1] is 1.25, but should be 0");
    assert_fails(check(answer, (float[]){0, 0, 0, 203.5F, INFINITY}), KJIT_ERROR_TUNING, "v[3] is 203.5");
}
END_TEST

START_TEST(huge_values_do_not_make_the_tolerance_infinite)
{
    kj_answer answer = answer_of(KJ_F64, (double[]){1e300, -1e300}, 2, false);
    assert_ok(check(answer, (double[]){1.01e300, -1e300}));
    assert_fails(check(answer, (double[]){1e300, 1}), KJIT_ERROR_TUNING, "v[1] is 1,");
}
END_TEST

START_TEST(nan_matches_nan_and_infinities_match_exactly)
{
    kj_answer answer = answer_of(KJ_F32, (float[]){1, NAN, INFINITY}, 3, false);
    assert_ok(check(answer, (float[]){1, -NAN, INFINITY}));
    assert_fails(check(answer, (float[]){NAN, NAN, INFINITY}), KJIT_ERROR_TUNING, "v[0] is nan");
    assert_fails(check(answer, (float[]){1, 1, INFINITY}), KJIT_ERROR_TUNING, "v[1] is 1, but should be nan");
    assert_fails(check(answer, (float[]){1, poison(), INFINITY}), KJIT_ERROR_TUNING, "v[1] is unwritten");
    assert_fails(check(answer, (float[]){1, NAN, -INFINITY}), KJIT_ERROR_TUNING, "v[2] is -inf");
    assert_fails(check(answer, (float[]){1, NAN, 3e38F}), KJIT_ERROR_TUNING, "but should be inf");
}
END_TEST

START_TEST(integers_must_be_equal_however_large)
{
    kj_answer answer = answer_of(KJ_I64, (int64_t[]){INT64_MAX - 1}, 1, false);
    assert_fails(check(answer, (int64_t[]){INT64_MAX}), KJIT_ERROR_TUNING,
                 "is 9223372036854775807, but should be 9223372036854775806");
}
END_TEST

START_TEST(sample_is_matched_where_it_has_results_and_filled_elsewhere)
{
    kj_answer answer = answer_of(KJ_F32, (float[]){3, poison(), poison()}, 3, true);
    assert_ok(check(answer, (float[]){3, 100, -7}));
    assert_fails(check(answer, (float[]){4, 100, -7}), KJIT_ERROR_TUNING, "v[0] is 4, but should be 3");
    assert_fails(check(answer, answer.want), KJIT_ERROR_TUNING, "v[1] is unwritten");
}
END_TEST

START_TEST(sample_of_an_updated_array_says_nothing_where_it_is_unchanged)
{
    float before[] = {1, 1000};
    kj_answer answer = answer_of(KJ_F32, (float[]){3, 1000}, 2, true);
    answer.before = (const uint8_t *)before;
    ck_assert(kj_answer_study(&answer));
    ck_assert_double_eq_tol(answer.rms, 3, 1e-9);
    assert_ok(check(answer, (float[]){3, 5}));

    memcpy(answer.want, before, sizeof before);
    ck_assert(!kj_answer_study(&answer));
}
END_TEST

START_TEST(mismatch_deep_in_an_array_is_found)
{
    enum { COUNT = 5000, FIRST = 2000 };
    float *want = KJ_NEW(arena, float, COUNT), *got = KJ_NEW(arena, float, COUNT);
    got[COUNT - 1] = 1;
    kj_answer answer = answer_of(KJ_F32, want, COUNT, false);
    assert_fails(kj_check_results(&answer, FIRST, COUNT - FIRST, (const uint8_t *)(got + FIRST)), KJIT_ERROR_TUNING,
                 "v[4999] is 1");
}
END_TEST

enum { FILLED = 20000 };

static double *filled(kj_dtype dtype, const char *name, uint64_t seed)
{
    kj_array *array = vector_of(dtype, FILLED);
    void *data = kj_alloc(arena, array->bytes, 1);
    double *values = KJ_NEW(arena, double, FILLED);
    array->name = name;
    kj_fill_random(array, seed, data);
    kj_dtype_widen(dtype, data, FILLED, values);
    return values;
}

START_TEST(random_data_covers_its_range_and_no_more)
{
    kj_dtype dtype = _i;
    double from = kj_dtype_is_float(dtype) ? -1 : dtype == KJ_I8 ? -128 : 0;
    double width = kj_dtype_is_float(dtype) ? 2 : kj_dtype_bytes(dtype) == 1 ? 256 : 64;
    double *values = filled(dtype, "a", 1), lowest = INFINITY, highest = -INFINITY;
    for (size_t i = 0; i < FILLED; i++) {
        lowest = fmin(lowest, values[i]);
        highest = fmax(highest, values[i]);
    }
    ck_assert(lowest >= from && highest < from + width);
    ck_assert_double_gt(highest - lowest, 0.98 * width);
}
END_TEST

START_TEST(random_data_depends_on_seed_and_name_alone)
{
    double *values = filled(KJ_F32, "a", 1);
    ck_assert_mem_eq(values, filled(KJ_F32, "a", 1), FILLED * sizeof(double));
    ck_assert_mem_ne(values, filled(KJ_F32, "b", 1), FILLED * sizeof(double));
    ck_assert_mem_ne(values, filled(KJ_F32, "a", 2), FILLED * sizeof(double));
}
END_TEST

/* Their root mean square is 1.57, so two bits give the whole numbers from -4 to 4. */
START_TEST(rounding_for_tuning_keeps_a_few_bits_and_what_is_not_finite)
{
    double values[] = {0.25, -0.75, 1.25, 0, -INFINITY, 2.75};
    const double rounded[] = {0, -1, 1, 0, -INFINITY, 3};
    kj_array *array = vector_of(_i, KJ_COUNT(values));
    void *data = kj_alloc(arena, array->bytes, 1);
    array->tuning_bits = 2;
    kj_dtype_narrow(_i, values, KJ_COUNT(values), data);
    kj_round_for_tuning(array, data);
    kj_dtype_widen(_i, data, KJ_COUNT(values), values);
    ck_assert_mem_eq(values, rounded, sizeof values);
}
END_TEST

START_TEST(gain_must_stand_out_from_the_noise)
{
    const double steady[] = {10, 10, 10, 10, 10};
    ck_assert(kj_is_real_gain(steady, (double[]){9.5, 9.6, 9.5, 9.4, 9.5}, 5));
    ck_assert(!kj_is_real_gain(steady, (double[]){9.5, 11, 8, 10.5, 8.5}, 5));
    ck_assert(!kj_is_real_gain(steady, (double[]){9.95, 9.95, 9.95, 9.95, 9.95}, 5));
}
END_TEST

START_TEST(drift_and_one_disturbed_round_do_not_hide_a_gain)
{
    ck_assert(kj_is_real_gain((double[]){10, 12, 14, 16, 18}, (double[]){9, 10.8, 40, 14.4, 16.2}, 5));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, tolerance_grows_with_the_value_and_the_rms);
    tcase_add_test(tests, huge_values_do_not_make_the_tolerance_infinite);
    tcase_add_test(tests, nan_matches_nan_and_infinities_match_exactly);
    tcase_add_test(tests, integers_must_be_equal_however_large);
    tcase_add_test(tests, sample_is_matched_where_it_has_results_and_filled_elsewhere);
    tcase_add_test(tests, sample_of_an_updated_array_says_nothing_where_it_is_unchanged);
    tcase_add_test(tests, mismatch_deep_in_an_array_is_found);
    tcase_add_loop_test(tests, random_data_covers_its_range_and_no_more, 0, KJ_DTYPE_COUNT);
    tcase_add_test(tests, random_data_depends_on_seed_and_name_alone);
    tcase_add_loop_test(tests, rounding_for_tuning_keeps_a_few_bits_and_what_is_not_finite, KJ_F16, KJ_F64 + 1);
    tcase_add_test(tests, gain_must_stand_out_from_the_noise);
    tcase_add_test(tests, drift_and_one_disturbed_round_do_not_hide_a_gain);
}
