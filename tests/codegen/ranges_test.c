/* Sizes that are ranges, and arguments that are constant. */
#include "tests/codegen/fixture.h"

#define ARRAYS                                                                                                         \
    HEAD "#pragma kjit in x: f32[n]\n#pragma kjit in w: f32[4]\n#pragma kjit out y: f32[n, 2] strides(3, 1)\n"

static const kj_problem *parse(const char *spec)
{
    const kj_problem *problem;
    assert_ok(kj_problem_parse(arena, spec, &problem));
    return problem;
}

static int64_t value_at(const kj_expr *bound, int64_t size)
{
    kj_value value;
    assert_ok(kj_expr_eval(arena, bound, (kj_value[]){kj_int(size)}, &value));
    return value.integer;
}

static const struct {
    const char *expression, *value;
} OVER_RANGES[] = {
    {"most(n * 2)", "20"},
    {"least(n * 2)", "8"},
    {"most([i for i in range(20) if i > n + 7])", "18, 19"},
    {"[always(n >= 4), always(n > 4), always(n < 10), always(n % 2 == 0)]", "1, 0, 0, 0"},
    {"[divisor(n), divisor(n * 24 + 8), divisor(12)]", "1, 8, 12"},
    {"[divisor(n // 2 * 3 - 6), divisor((n + 2) // 4 + 1 if n < 6 else n - 6), divisor(n * (9 // 2))]", "1, 1, 4"},
    {"least(most(n) - n)", "6"},
};

START_TEST(functions_of_a_range_are_constants)
{
    const char *text = kj_format(arena, HEAD LAUNCH "${%s}\n", OVER_RANGES[_i].expression);
    built it = build_text(text, "n=4..10");
    ck_assert_str_eq(code_text(&it.recipe), kj_format(arena, "%s\n", OVER_RANGES[_i].value));
}

START_TEST(range_reaches_a_launch_and_the_sizes_of_arrays)
{
    built it = build_text(ARRAYS "#pragma kjit workspace t: f32[2 * n]\n"
                                 "#pragma kjit zero y\n"
                                 "#pragma kjit launch k(x, i32(n)) grid(cdiv(n, 4)) block(4)\n",
                          "n=0..10");
    ck_assert_str_eq(it.problem->text, "t.cl n=0..10");
    assert_contains(steps_text(&it.recipe), "i32(n)) grid(cdiv(n, 4), 1, 1)");
    ck_assert_uint_eq(it.recipe.buffers.items[3].bytes, 80);

    const kj_expr *zeroed = it.recipe.steps.items[0].bytes;
    ck_assert_int_eq(value_at(it.problem->arguments.items[0].bytes, 3), 12);
    ck_assert_int_eq(value_at(zeroed, 3), 32);
    ck_assert_int_eq(value_at(zeroed, 0), 0);
}

START_TEST(constraint_holds_over_the_whole_range)
{
#define REQUIRE HEAD LAUNCH "#pragma kjit tune B = [1, 2, 4, 8, 16]\n#pragma kjit require "
    built it = build_text(REQUIRE "B <= n\n", "n=4..16");
    ck_assert_uint_eq(count_valid(&it.space, 0), 3);
    it = build_text(REQUIRE "n % B == 0\n", "n=4..16");
    ck_assert_uint_eq(count_valid(&it.space, 0), 1);
}

static const struct {
    const char *spec, *buckets;
} BUCKETS[] = {
    {"m=1..8 n=5 k=5", "m=1 n=5 k=5; m=2 n=5 k=5; m=3..4 n=5 k=5; m=5..8 n=5 k=5; "},
    {"m=0..2 n=5 k=5", "m=0..1 n=5 k=5; m=2 n=5 k=5; "},
    {"m=7 n=100..129 k=5 tb=1", "m=7 n=100..128 k=5 tb=1; m=7 n=129 k=5 tb=1; "},
    {"m=2..3 n=4..5 k=5", "m=2 n=4 k=5; m=2 n=5 k=5; m=3 n=4 k=5; m=3 n=5 k=5; "},
    {"m=3..3 n=5 k=5", "m=3 n=5 k=5; "},
};

START_TEST(ranges_are_cut_at_powers_of_two)
{
    kj_problems buckets;
    kj_text all = {.arena = arena};
    assert_ok(kj_problem_buckets(arena, parse(kj_format(arena, "gemm %s", BUCKETS[_i].spec)), &buckets));
    KJ_EACH (bucket, buckets)
        kj_text_add(&all, "%s; ", (*bucket)->text + strlen("gemm "));
    ck_assert_str_eq(kj_text_string(&all), BUCKETS[_i].buckets);
}

START_TEST(many_ranges_get_wider_buckets_that_keep_the_other_keys)
{
    kj_problems buckets;
    const kj_problem *problem = parse("gemm m=1..4096 n=1..4096 k=1..4096 alpha=3 epilogue=acc+x x_shape=m,1");
    assert_ok(kj_problem_buckets(arena, problem, &buckets));
    ck_assert_uint_le(buckets.count, KJ_MAX_BUCKETS);

    const kj_problem *last = buckets.items[buckets.count - 1];
    ck_assert_str_eq(last->text, "gemm m=257..4096 n=257..4096 k=257..4096 epilogue='acc + x' x_shape=m,1");
    ck_assert_str_eq(last->family, "gemm epilogue='acc + x' x_shape=m,1");
    ck_assert_double_eq(last->scalars.items[3].value.real, 3);
}

START_TEST(preparation_is_set_apart_only_for_a_constant)
{
    static const char text[] = ARRAYS "#pragma kjit prepare if 'w' in constant\n"
                                      "#pragma kjit workspace t: f32[4]\n"
                                      "#pragma kjit launch p(w, t) grid(1) block(1)\n"
                                      "#pragma kjit end\n"
                                      "#pragma kjit launch k(x, t, y) grid(1) block(1)\n";
    built it = build_text(text, _i ? "n=3 constant=w,x" : "n=3");
    ck_assert_str_eq(it.problem->text, _i ? "t.cl n=3 constant=x,w" : "t.cl n=3");
    ck_assert_int_eq(it.recipe.buffers.items[3].role, _i ? KJ_PREPARED : KJ_WORKSPACE);
    ck_assert_int_eq(it.recipe.steps.items[0].is_preparation, _i);
    ck_assert(!it.recipe.steps.items[1].is_preparation);
}

#define PREPARE(step) LAUNCH "#pragma kjit prepare\n#pragma kjit " step "\n#pragma kjit end\n"

static const struct {
    const char *lines, *keys, *error;
} REFUSED[] = {
    {LAUNCH, "n=5..4", "the range n=5..4 is empty"},
    {LAUNCH, "n=1..", "n=1.. must be a whole number"},
    {LAUNCH "#pragma kjit require n % 2 == 0\n", "n=2..8", "t.cl:7: the problem does not meet 'n % 2 == 0'"},
    {LAUNCH "${n}\n", "n=1..4", "t.cl:7: 'n' is a range"},
    {"#pragma kjit launch k() grid(1) block(n)\n", "n=1..4", "t.cl:6: 'n' is a range"},
    {LAUNCH, "n=1..4 constant=x", "'x' can't be constant, since its size depends on a range"},
    {LAUNCH, "n=4 constant=y", "'y' can't be constant, since it is written"},
    {LAUNCH, "n=4 constant=W", "unknown array 'W' (did you mean 'w'?)"},
    {PREPARE("launch p(w) grid(1) block(1)"), "n=4",
     "t.cl:8: a step that prepares reads 'w', so the spec needs constant=w"},
    {PREPARE("zero y"), "n=4", "t.cl:8: a step that prepares can't use 'y'"},
    {PREPARE("launch p(w) grid(n) block(1)"), "n=1..4 constant=w", "t.cl:8: a step that prepares can't use 'n'"},
    {LAUNCH "#pragma kjit prepare\n", "n=4", "t.cl:7: this 'prepare' has no 'end'"},
};

START_TEST(misuse_is_refused_with_its_cause)
{
    built it;
    assert_fails(try_build_text(kj_format(arena, ARRAYS "%s", REFUSED[_i].lines), REFUSED[_i].keys, &it),
                 KJIT_ERROR_INPUT, REFUSED[_i].error);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, functions_of_a_range_are_constants, 0, KJ_COUNT(OVER_RANGES));
    tcase_add_test(tests, range_reaches_a_launch_and_the_sizes_of_arrays);
    tcase_add_test(tests, constraint_holds_over_the_whole_range);
    tcase_add_loop_test(tests, ranges_are_cut_at_powers_of_two, 0, KJ_COUNT(BUCKETS));
    tcase_add_test(tests, many_ranges_get_wider_buckets_that_keep_the_other_keys);
    tcase_add_loop_test(tests, preparation_is_set_apart_only_for_a_constant, 0, 2);
    tcase_add_loop_test(tests, misuse_is_refused_with_its_cause, 0, KJ_COUNT(REFUSED));
}
