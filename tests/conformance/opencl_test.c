#include "tests/conformance/variants.h"

START_TEST(variant_agrees_with_plain_c)
{
    assert_conforms(_i, "", is_long_run() ? "device=opencl cases=200 most=400" : "device=opencl cases=14", "opencl");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, variant_agrees_with_plain_c, 0, count_variants());
}
