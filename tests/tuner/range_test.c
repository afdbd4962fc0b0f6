/* Tuning a problem whose size is a range, and one that prepares. */
#include "tests/tuner/fixture.h"

/* MODE 0 is right, and the others are wrong at one kind of size. */
static const char TEMPLATE[] =
    "#pragma kjit op scale\n"
    "#pragma kjit size n\n"
    "#pragma kjit in w: f32[]\n"
    "#pragma kjit in x: f32[n]\n"
    "#pragma kjit out y: f32[n]\n"
    "#pragma kjit tune MODE = [0, 1, 2, 3]\n"
    "#pragma kjit prepare\n"
    "#pragma kjit workspace twice: f32[]\n"
    "#pragma kjit launch double_it(w, twice) grid(1) block(1)\n"
    "#pragma kjit end\n"
    "#pragma kjit launch scale(twice, x, y, i32(n)) grid(1) block(1)\n"
    "__kernel void double_it(__global const float *w, __global float *twice) { *twice = 2 * *w; }\n"
    "__kernel void scale(__global const float *twice, __global const float *x, __global float *y, int n) {\n"
    "    int end = MODE == 1 ? n / 2 * 2 : MODE == 2 ? max(n, 17) : MODE == 3 ? min(n, 31) : n;\n"
    "    for (int i = 0; i < end; i++) y[i] = *twice * x[i];\n"
    "}\n";

START_TEST(range_is_verified_at_both_ends_and_an_odd_size)
{
    const kj_problem *problem;
    write_text("scale.cl", TEMPLATE);
    assert_ok(kj_problem_parse(arena, "scale.cl n=16..32 constant=w", &problem));
    fixture *test = fixture_of(problem);
    assert_ok(tune(test));
    ck_assert_str_eq(test->tuned.winner.config, mode_config(0));
    assert_contains(kept_trial(test, 1)->reason, "y[24] is unwritten");
    assert_contains(kept_trial(test, 1)->reason, "with n=25");
    assert_contains(kept_trial(test, 2)->reason, "wrote y[16], which is padding, with n=16");
    assert_contains(kept_trial(test, 3)->reason, "y[31] is unwritten");
}
END_TEST

void add_tests(TCase *tests)
{
    if (has_opencl_device())
        tcase_add_test(tests, range_is_verified_at_both_ends_and_an_odd_size);
}
