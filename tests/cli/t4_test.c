/* `tune --t4`, and the Auto-Tuning Association's own files where KJIT_DATA has them. */
#include "tests/cli/user.h"

#include <stdio.h>
#include <stdlib.h>

/* One config for each outcome but a hang, which would take long. */
static void write_faults(void)
{
    write_text("faults.cl", "#pragma kjit op faults\n"
                            "#pragma kjit size n = 1\n"
                            "#pragma kjit out y: f32[1]\n"
                            "#pragma kjit tune AT = ['0', 'nothing', '1']\n"
                            "#pragma kjit tune VALUE = [1, 2.5]\n"
                            "#pragma kjit require AT == '0' or VALUE == 1\n"
                            "#pragma kjit launch fill(y) grid(1) block(1)\n"
                            "__kernel void fill(__global float *y) { y[AT] = VALUE; }\n");
}

static json_t *read_results(const char *path)
{
    return list(document(shell("cat %s", path)), "results");
}

START_TEST(each_trial_is_written_with_its_outcome_even_by_a_later_search)
{
    static const char *const invalidities[] = {"correct", "correctness", "compile", "runtime"};
    write_faults();
    ask("kjit tune faults.cl --strategy exhaustive");
    json_t *tuned = ask("kjit tune faults.cl --t4 out.json");
    const json_t *results = read_results("out.json");
    ck_assert_uint_eq(json_array_size(results), KJ_COUNT(invalidities));
    for (size_t i = 0; i < KJ_COUNT(invalidities); i++) {
        ck_assert_str_eq(string(json_array_get(results, i), "invalidity"), invalidities[i]);
        ck_assert(number(json_array_get(results, i), "correctness") == (i == 0));
    }
    const json_t *best = json_array_get(results, 0), *config = json_object_get(best, "configuration");
    ck_assert(kj_same(string(config, "AT"), "0") && number(config, "VALUE") == 1);
    ck_assert(number(named(list(best, "measurements"), "time"), "value") == number(tuned, "best_ms"));
    ck_assert(number(ask("kjit replay out.json --evals 4 --repeats 1"), "score") == 1);
}
END_TEST

START_TEST(each_bucket_of_a_range_is_named)
{
    write_faults();
    ask("kjit tune faults.cl n=2..4 --evals 2 --t4 out.json");
    const json_t *results = read_results("out.json");
    ck_assert_str_eq(string(json_array_get(results, 0), "problem"), "faults.cl n=2");
    ck_assert_str_eq(string(json_array_get(results, 1), "problem"), "faults.cl n=3..4");
}
END_TEST

START_TEST(path_that_cannot_be_written_is_refused_before_the_search)
{
    write_faults();
    assert_refused("kjit tune faults.cl --t4 absent/out.json", "absent/out.json");
    assert_refused("kjit tune faults.cl --t4 ./faults.cl", "would overwrite");
    ck_assert(number(ask("kjit store check"), "trials") == 0);
}
END_TEST

/* The first of these that has the module. Debian's package serves only its own Python. */
static result validate(const char *path)
{
    return shell("for python in python3 /usr/bin/python3; do $python -c 'import jsonschema' && break; done;"
                 "$python -c 'import json, jsonschema, sys; jsonschema.validate(*(json.load(open(f)) for f in "
                 "sys.argv[1:]))' %s \"$KJIT_DATA/t4/schema.json\"",
                 path);
}

START_TEST(results_pass_the_schema)
{
    write_faults();
    ask("kjit tune faults.cl --t4 own.json");
    assert_status(validate("own.json"), 0);
    ask("kjit tune gemm m=1..2 n=8 k=8 --device cpu --evals 2 --t4 gemm.json");
    assert_status(validate("gemm.json"), 0);
    string(json_object_get(json_array_get(read_results("gemm.json"), 0), "configuration"), "variant");

    assert_status(shell("sed -i 's/\"compile\"/\"rejected\"/' own.json"), 0);
    assert_contains(validate("own.json").err, "'rejected' is not one of");
}
END_TEST

static const struct {
    const char *name;
    int combinations, valid;
    const char *lack; /* why it can't be tuned as it stands */
} PUBLISHED[] = {
    {"convolution_milo", 10240, 4362, "convolution_milo.cu: No such file"},
    {"dedispersion_milo", 22272, 11130, "dedispersion.cu.hip: No such file"},
    {"gemm_milo", 663552, 116928, "LocalSize.X: unknown name 'block_size_x'"},
    {"hotspot_milo", 4440000, 82984, "hotspot_milo.cu: No such file"},
    {"ktt_coulomb3d", 672, 210, "CoulombSum3d.cu: No such file"},
    {"ktt_vector_add", 4, 4, "CudaKernel.cu: No such file"},
};

START_TEST(published_problems_have_their_published_spaces)
{
    const char *path = kj_format(arena, "\"$KJIT_DATA/t1/%s.json\"", PUBLISHED[_i].name);
    json_t *shown = ask("kjit show %s --emit space", path);
    ck_assert_double_eq(number(shown, "valid"), PUBLISHED[_i].valid);
    ck_assert_double_eq(number(json_array_get(list(shown, "variants"), 0), "combinations"), PUBLISHED[_i].combinations);
    assert_refused(kj_format(arena, "kjit tune %s", path), PUBLISHED[_i].lack);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, each_trial_is_written_with_its_outcome_even_by_a_later_search);
    tcase_add_test(tests, each_bucket_of_a_range_is_named);
    tcase_add_test(tests, path_that_cannot_be_written_is_refused_before_the_search);
    if (!getenv("KJIT_DATA")) { /* no failure even in a strict run, since the data is no part of the project */
        puts("SKIPPED: the published T1 files and the T4 schema: KJIT_DATA is not set");
        fflush(stdout);
        return;
    }
    tcase_add_test(tests, results_pass_the_schema);
    tcase_add_loop_test(tests, published_problems_have_their_published_spaces, 0, KJ_COUNT(PUBLISHED));
}
