#include "tests/conformance/variants.h"

START_TEST(variant_agrees_with_plain_c)
{
    if (is_long_run())
        assert_conforms(_i, (cases){0, 200, 24}, "", "device=opencl most=400", "opencl");
    else
        assert_conforms(_i, (cases){0, 14, 3}, "", "device=opencl", "opencl");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, variant_agrees_with_plain_c, 0, count_variants());
}
