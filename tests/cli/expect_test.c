/* --expect: the right answer from a file. */
#include "tests/cli/user.h"

#define TUNE "kjit tune scale.cl --in x=x.npy "
#define RUN "kjit run scale.cl --in x=x.npy "

/* y = alpha * x and z = -x. BUG=1 is wrong in y[1], BUG=2 in z, and BUG=3 unless alpha is 2. BUG=4 kills its worker. */
static void write_scale(const char *bugs, const char *y_clause)
{
    write_text("scale.cl",
               kj_format(arena,
                         "#pragma kjit op scale\n"
                         "#pragma kjit size n\n"
                         "#pragma kjit scalar alpha: f32 = 2 also 3\n"
                         "#pragma kjit in x: f32[n]\n"
                         "#pragma kjit out y: f32[n] %s\n"
                         "#pragma kjit out z: f32[n]\n"
                         "#pragma kjit tune BUG = [%s]\n"
                         "#pragma kjit launch scale(x, y, z, alpha) grid(n) block(1)\n"
                         "__kernel void scale(__global const float *x, __global float *y, __global float *z, float a)\n"
                         "{\n"
                         "    int i = get_global_id(0);\n"
                         "    y[i] = (BUG == 3 ? 2 : a) * x[i] + (BUG == 1 && i == 1);\n"
                         "    if (BUG == 4)\n"
                         "        __builtin_trap();\n"
                         "    z[i] = BUG == 2 ? x[i] : -x[i];\n"
                         "}\n",
                         y_clause, bugs));
    WRITE_FLOATS("x.npy", "(3,)", 1, 2, 3);
    WRITE_FLOATS("right.npy", "(3,)", 2, 4, 6);
    WRITE_FLOATS("wrong.npy", "(3,)", 2, 4, 7);
}

static const char *reason_for(const json_t *tuned, const char *config)
{
    const json_t *failures = list(tuned, "failures");
    for (size_t i = 0; i < json_array_size(failures); i++)
        if (kj_same(string(json_array_get(failures, i), "config"), config))
            return string(json_array_get(failures, i), "reason");
    return "it passed";
}

START_TEST(default_may_be_wrong_and_the_first_match_gives_what_the_file_lacks)
{
    write_scale("1, 0, 4, 2, 3", "");
    json_t *tuned = ask(TUNE "--expect y=right.npy --strategy exhaustive");
    ck_assert_str_eq(string(tuned, "config"), "BUG=0");
    ck_assert(json_is_null(json_object_get(tuned, "default_ms")));
    ck_assert_str_eq(reason_for(tuned, "BUG=1"), "y[1] is 5, but should be 4");
    assert_contains(reason_for(tuned, "BUG=4"), "worker");
    ck_assert_str_eq(reason_for(tuned, "BUG=2"), "z[0] is 1, but should be -1");
    ck_assert_str_eq(reason_for(tuned, "BUG=3"), "y[0] is 2, but should be 3, with alpha=3.0");

    json_t *ran = ask(RUN "--out y=y.npy");
    ASSERT_FLOATS("y.npy", "(3,)", 2, 4, 6);
    ck_assert(kj_same(string(ran, "origin"), "winner") && number(ran, "compiled") == 0);
    ck_assert(number(ask(TUNE "--expect y=right.npy"), "measured") == 0);
    ck_assert(number(ask(RUN "--expect y=right.npy --effort tune"), "compiled") == 0);
}
END_TEST

START_TEST(reference_kernel_gives_what_the_file_lacks)
{
    write_scale("2, 3, 0", "");
    write_text("scale.cl", kj_format(arena,
                                     "%s#pragma kjit reference\n"
                                     "#pragma kjit launch plain(x, y, z, alpha) grid(n) block(1)\n"
                                     "#pragma kjit end\n"
                                     "__kernel void plain(__global float *x, __global float *y, __global float *z,\n"
                                     "                    float a)\n"
                                     "{ int i = get_global_id(0); y[i] = a * x[i]; z[i] = -x[i]; }\n",
                                     (const char *)contents("scale.cl").data));
    json_t *tuned = ask(TUNE "--expect y=right.npy");
    ck_assert_str_eq(string(tuned, "config"), "BUG=0");
    ck_assert(number(tuned, "failed") == 2);
}
END_TEST

START_TEST(stored_winner_must_match_the_file_too)
{
    write_scale("1, 0", "");
    ck_assert_str_eq(string(ask(TUNE), "config"), "BUG=1");
    json_t *ran = ask(RUN "--expect y=right.npy --effort tune");
    ck_assert_str_eq(string(ran, "config"), "BUG=0");
    ck_assert_str_eq(json_string_value(json_array_get(list(ran, "matched"), 0)), "y");
}
END_TEST

START_TEST(wrong_file_spoils_no_later_search)
{
    write_scale("0", "");
    result ended = shell(TUNE "--expect y=wrong.npy");
    assert_status(ended, 1);
    assert_contains(ended.err, "BUG=0, wrong: y[2] is 6, but should be 7");
    assert_status(shell(TUNE "alpha=5 --expect y=right.npy"), 1);
    assert_status(shell("kjit tune scale.cl --in x=wrong.npy --expect y=right.npy"), 1);
    ck_assert(number(ask(TUNE "--expect y=right.npy"), "failed") == 0);
    ck_assert(number(ask(TUNE), "failed") == 0);
    assert_status(shell(TUNE "--expect y=wrong.npy"), 1);
    ck_assert_str_eq(string(ask(RUN), "origin"), "winner");
}
END_TEST

START_TEST(run_names_the_config_and_the_first_bad_element_and_writes_nothing)
{
    write_scale("1, 0", "");
    result ended = shell(RUN "--expect y=right.npy --out y=y.npy");
    assert_status(ended, 1);
    assert_contains(ended.err, "the config 'BUG=1' is wrong: y[1] is 5, but should be 4");
    assert_status(shell("test -e y.npy"), 1);
    assert_contains(shell(RUN "BUG=0 n=1..8 --expect y=right.npy").out, "matched   y\n");
}
END_TEST

static const struct {
    const char *clause;
    int status;
} MARGINS[] = {{"within(1)", 0}, {"within(0.9)", 1}, {"within(0.5, 0.08)", 0}, {"within(0, 0.14)", 1}};

START_TEST(within_states_an_arrays_own_margin)
{
    write_scale("0", MARGINS[_i].clause);
    assert_status(shell(RUN "--expect y=wrong.npy"), MARGINS[_i].status);
    assert_status(shell(TUNE "--expect y=wrong.npy"), MARGINS[_i].status);
}
END_TEST

START_TEST(file_overrules_a_built_in_reference_and_rows_may_be_padded)
{
    WRITE_FLOATS("a.npy", "(2, 2)", 1, 2, 3, 4);
    WRITE_FLOATS("right.npy", "(2, 2)", 7, 10, 15, 22);
    WRITE_FLOATS("wrong.npy", "(2, 2)", 7, 10, 15, 23);
    const char *problem = "gemm ldc=3 --device cpu --in a=a.npy --in b=a.npy";
    ck_assert(number(ask("kjit tune %s --evals 1 --expect c=right.npy", problem), "failed") == 0);
    ask("kjit run %s --expect c=right.npy", problem);
    assert_contains(shell("kjit tune %s --evals 1 --expect c=wrong.npy", problem).err, "c[4] is 22, but should be 23");
}
END_TEST

START_TEST(file_of_zeros_proves_nothing)
{
    write_scale("0", "");
    WRITE_FLOATS("zeros.npy", "(3,)", 0, 0, 0);
    result ended = shell("kjit tune scale.cl --in x=zeros.npy --expect y=zeros.npy");
    assert_status(ended, 1);
    assert_contains(ended.err, "proves nothing");
}
END_TEST

START_TEST(file_that_cannot_be_the_result_is_refused)
{
    write_scale("0", "");
    WRITE_FLOATS("long.npy", "(4,)", 1, 2, 3, 4);
    write_npy("double.npy", 1, "{'descr': '<f8', 'fortran_order': False, 'shape': (3,), }", (double[3]){0}, 24);
    assert_refused(TUNE "--expect y=long.npy", "'long.npy' holds f32[4], but y must be f32[3]");
    assert_refused(TUNE "--expect y=double.npy", "'double.npy' holds f64[3], but y must be f32[3]");
    assert_refused(TUNE "--expect x=right.npy", "only reads the array 'x'");
    assert_refused(TUNE "--expect w=right.npy", "unknown array 'w'");
    assert_refused(TUNE "--expect y=right.npy --expect y=wrong.npy", "--expect gives 'y' twice");
    assert_refused(TUNE "n=1..8 --expect y=right.npy", "the range of 'n'");
    assert_refused("kjit tune scale.cl --expect y=right.npy", "add --in x=FILE");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, default_may_be_wrong_and_the_first_match_gives_what_the_file_lacks);
    tcase_add_test(tests, reference_kernel_gives_what_the_file_lacks);
    tcase_add_test(tests, stored_winner_must_match_the_file_too);
    tcase_add_test(tests, wrong_file_spoils_no_later_search);
    tcase_add_test(tests, run_names_the_config_and_the_first_bad_element_and_writes_nothing);
    tcase_add_loop_test(tests, within_states_an_arrays_own_margin, 0, KJ_COUNT(MARGINS));
    tcase_add_test(tests, file_overrules_a_built_in_reference_and_rows_may_be_padded);
    tcase_add_test(tests, file_of_zeros_proves_nothing);
    tcase_add_test(tests, file_that_cannot_be_the_result_is_refused);
}
