/* Converting elements, and laying out arrays. */
#include "base/array.h"
#include "base/value.h"
#include "tests/support/test.h"

#include <math.h>
#include <stdlib.h>

static uint16_t narrow(kj_dtype dtype, double value)
{
    uint16_t bits;
    kj_dtype_narrow(dtype, &value, 1, &bits);
    return bits;
}

static double widen(kj_dtype dtype, unsigned bits)
{
    double value;
    kj_dtype_widen(dtype, &(uint16_t){(uint16_t)bits}, 1, &value);
    return value;
}

START_TEST(halves_have_their_standard_bits)
{
    static const struct {
        kj_dtype dtype;
        uint16_t bits;
        double value;
    } known[] = {
        {KJ_F16, 0x3c00, 1},         {KJ_F16, 0xc000, -2},          {KJ_F16, 0x7bff, 65504},
        {KJ_F16, 0x0400, 0x1p-14},   {KJ_F16, 0x0001, 0x1p-24},     {KJ_F16, 0x8000, -0.0},
        {KJ_F16, 0xfc00, -INFINITY}, {KJ_BF16, 0x3f80, 1},          {KJ_BF16, 0x4049, 3.140625},
        {KJ_BF16, 0x0001, 0x1p-133}, {KJ_BF16, 0x7f7f, 0x1.fep127}, {KJ_BF16, 0x7f80, INFINITY},
    };
    for (size_t i = 0; i < KJ_COUNT(known); i++) {
        ck_assert_uint_eq(narrow(known[i].dtype, known[i].value), known[i].bits);
        ck_assert(widen(known[i].dtype, known[i].bits) == known[i].value);
    }
}

START_TEST(every_half_is_rounded_to_nearest_and_ties_to_even)
{
    kj_dtype dtype = (kj_dtype)_i;
    unsigned infinity = narrow(dtype, INFINITY), wrong = 0;
    for (unsigned bits = 0; bits < infinity; bits++) {
        double low = widen(dtype, bits);
        double gap = bits + 1 < infinity ? widen(dtype, bits + 1) - low : low - widen(dtype, bits - 1);
        double tie = low + gap / 2;
        wrong += narrow(dtype, low) != bits || narrow(dtype, -low) != (bits | 0x8000);
        wrong += narrow(dtype, nextafter(tie, 0)) != bits || narrow(dtype, nextafter(tie, INFINITY)) != bits + 1;
        wrong += narrow(dtype, tie) != bits + bits % 2;
    }
    ck_assert_uint_eq(wrong, 0);
    ck_assert_uint_eq(narrow(dtype, 1e300), infinity);
    ck_assert_uint_eq(narrow(dtype, 5e-324), 0);
    ck_assert(isnan(widen(dtype, narrow(dtype, NAN))) && isnan(widen(dtype, infinity + 1)));
}

START_TEST(every_dtype_is_found_by_name_and_converts_runs)
{
    kj_dtype dtype;
    const double values[] = {0, 1, 127};
    double elements[3], again[3];
    ck_assert(kj_dtype_find(kj_dtype_name((kj_dtype)_i), &dtype) && dtype == (kj_dtype)_i);
    ck_assert_uint_eq(8 * kj_dtype_bytes(dtype), strtoul(strpbrk(kj_dtype_name(dtype), "1368"), NULL, 10));
    kj_dtype_narrow(dtype, values, 3, elements);
    kj_dtype_widen(dtype, elements, 3, again);
    ck_assert(again[0] == 0 && again[1] == 1 && again[2] == 127);
}

START_TEST(integers_are_stored_exactly_up_to_their_ends)
{
    static const struct {
        kj_dtype dtype;
        int64_t least, most;
    } ranges[] = {{KJ_I8, -128, 127}, {KJ_I16, INT16_MIN, INT16_MAX}, {KJ_I32, INT32_MIN, INT32_MAX},
                  {KJ_U8, 0, 255},    {KJ_U16, 0, UINT16_MAX},        {KJ_U32, 0, UINT32_MAX}};
    int64_t element;
    for (size_t i = 0; i < KJ_COUNT(ranges); i++) {
        for (int64_t outwards = -1; outwards <= 1; outwards += 2) {
            int64_t end = outwards < 0 ? ranges[i].least : ranges[i].most;
            double stored;
            assert_ok(kj_value_store(kj_int(end), ranges[i].dtype, &element));
            kj_dtype_widen(ranges[i].dtype, &element, 1, &stored);
            ck_assert(stored == (double)end);
            assert_fails(kj_value_store(kj_int(end + outwards), ranges[i].dtype, &element), KJIT_ERROR_INPUT,
                         "does not fit");
        }
    }
    assert_ok(kj_value_store(kj_int(INT64_MAX), KJ_I64, &element));
    ck_assert_int_eq(element, INT64_MAX);
}

START_TEST(a_value_that_a_dtype_cannot_hold_is_refused)
{
    int64_t element;
    assert_fails(kj_value_store(kj_int(-1), KJ_U64, &element), KJIT_ERROR_INPUT, "-1 does not fit in u64");
    assert_fails(kj_value_store(kj_real(2.5), KJ_I32, &element), KJIT_ERROR_INPUT, "2.5 does not fit in i32");
    assert_fails(kj_value_store(kj_real(NAN), KJ_I64, &element), KJIT_ERROR_INPUT, "does not fit in i64");
    assert_fails(kj_value_store(kj_real(1e39), KJ_F32, &element), KJIT_ERROR_INPUT, "1e+39 does not fit in f32");
    assert_fails(kj_value_store(kj_int(70000), KJ_F16, &element), KJIT_ERROR_INPUT, "70000 does not fit in f16");
    assert_fails(kj_value_store(kj_string("x"), KJ_F32, &element), KJIT_ERROR_INPUT, "f32 needs a number");
    assert_ok(kj_value_store(kj_real(-INFINITY), KJ_F32, &element));
    assert_ok(kj_value_store(kj_real(1e-45), KJ_F32, &element));
}

START_TEST(counting_elements_notices_overflow_unless_there_are_none)
{
    int64_t huge = (int64_t)1 << 40;
    ck_assert_int_eq(kj_shape_count(&(kj_shape){0, {0}}), 1);
    ck_assert_int_eq(kj_shape_count(&(kj_shape){3, {2, 3, 4}}), 24);
    ck_assert_int_eq(kj_shape_count(&(kj_shape){2, {huge, huge}}), -1);
    ck_assert_int_eq(kj_shape_count(&(kj_shape){3, {huge, huge, 0}}), 0);
}

START_TEST(strided_copy_transposes_repeats_and_keeps_padding)
{
    const kj_shape shape = {2, {2, 3}};
    const int16_t from[] = {1, 2, 3, 4, 5, 6};
    int16_t to[] = {0, 0, 0, 9, 0, 0, 0};
    kj_strided_copy(&shape, sizeof *to, to, (int64_t[]){4, 1}, from, (int64_t[]){1, 2});
    ck_assert_mem_eq(to, ((int16_t[]){1, 3, 5, 9, 2, 4, 6}), sizeof to);
    kj_strided_copy(&shape, sizeof *to, to, (int64_t[]){4, 1}, from, (int64_t[]){0, 1});
    ck_assert_mem_eq(to, ((int16_t[]){1, 2, 3, 9, 1, 2, 3}), sizeof to);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, halves_have_their_standard_bits);
    tcase_add_loop_test(tests, every_half_is_rounded_to_nearest_and_ties_to_even, KJ_F16, KJ_BF16 + 1);
    tcase_add_loop_test(tests, every_dtype_is_found_by_name_and_converts_runs, 0, KJ_DTYPE_COUNT);
    tcase_add_test(tests, integers_are_stored_exactly_up_to_their_ends);
    tcase_add_test(tests, a_value_that_a_dtype_cannot_hold_is_refused);
    tcase_add_test(tests, counting_elements_notices_overflow_unless_there_are_none);
    tcase_add_test(tests, strided_copy_transposes_repeats_and_keeps_padding);
}
