/* Walking, repairing and sampling spaces, and configs as text. */
#include "base/space.h"
#include "tests/support/test.h"

static kj_subspace subspace;
static const kj_space space = {&subspace, 1, 1};
static const kj_scope *scope;

static void tune(const char *name, const char *values)
{
    kj_parameter parameter = {.name = name};
    const kj_expr *list;
    assert_ok(kj_expr_parse(arena, values, &list));
    assert_ok(kj_expr_value(arena, list, NULL, &parameter.values));
    assert_ok(kj_scope_slot(arena, &scope, name, subspace.parameters.count));
    ck_assert(KJ_PUSH(arena, &subspace.parameters, parameter));
}

/* Adds parameters P0, P1 and so on, until there are `count`. */
static void tune_many(size_t count, const char *values)
{
    while (subspace.parameters.count < count)
        tune(kj_format(arena, "P%zu", subspace.parameters.count), values);
}

static void require(const char *test)
{
    kj_constraint constraint = {.where = kj_format(arena, "t.cl:%zu", subspace.constraints.count + 1), .text = test};
    assert_ok(kj_expr_parse(arena, test, &constraint.test));
    assert_ok(kj_expr_bind(arena, constraint.test, scope, &constraint.test));
    constraint.last = 63 - (size_t)__builtin_clzll(constraint.test->slots);
    ck_assert(KJ_PUSH(arena, &subspace.constraints, constraint));
}

static const char *repaired(kj_config config)
{
    assert_ok(kj_config_repair(&space, &config));
    return kj_config_text(arena, &space, &config);
}

static bool note(void *text, const kj_config *config)
{
    kj_text_add(text, "%s;", kj_config_text(arena, &space, config));
    return true;
}

static bool stop_at_second(void *count, const kj_config *config)
{
    (void)config;
    return ++*(int *)count < 2;
}

static const char *walked(void)
{
    kj_text text = {.arena = arena};
    ck_assert_int_eq(kj_space_walk(&space, (kj_config){0}, SIZE_MAX, note, &text), KJ_WALK_COMPLETE);
    return kj_text_string(&text);
}

START_TEST(walk_visits_the_valid_configs_in_order_until_told_to_stop)
{
    int count = 0;
    tune("A", "[0, 1, 2]");
    tune("B", "[2, 3]");
    require("B % A == 0"); /* which can't be evaluated for A=0 */
    ck_assert_str_eq(walked(), "A=1 B=2;A=1 B=3;A=2 B=2;");
    ck_assert(kj_space_combinations(&space, 0) == 6);
    ck_assert_int_eq(kj_space_walk(&space, (kj_config){0}, SIZE_MAX, stop_at_second, &count), KJ_WALK_STOPPED);
    ck_assert_int_eq(count, 2);
}

START_TEST(walk_agrees_with_testing_every_combination)
{
    kj_random random = {(uint64_t)_i};
    kj_text valid = {.arena = arena};
    tune_many(5, "range(3)");
    for (int i = 0; i < 4; i++) {
        size_t a = kj_random_below(&random, 5), b = kj_random_below(&random, 5);
        require(kj_format(arena, "P%zu + 2 * P%zu %s 3", a, b, i % 2 ? "<=" : ">="));
    }
    for (int number = 0; number < 243; number++) {
        kj_config config = {0};
        for (int i = 4, rest = number; i >= 0; i--, rest /= 3)
            config.choices[i] = (uint16_t)(rest % 3);
        if (kj_config_is_valid(&space, &config))
            note(&valid, &config);
    }
    ck_assert_str_eq(walked(), kj_text_string(&valid));
}

START_TEST(a_space_with_no_parameters_has_one_config)
{
    kj_config config;
    ck_assert_str_eq(walked(), ";");
    assert_ok(kj_space_default(&space, 0, &config));
    assert_ok(kj_config_parse(&space, "", &config));
}

START_TEST(repair_moves_as_little_as_it_can_and_later_parameters_first)
{
    tune("A", "[1, 2, 4, 8, 16]");
    tune("B", "[1, 2, 4, 8, 16]");
    require("2 <= A * B <= 8");
    ck_assert_str_eq(repaired((kj_config){.choices = {1, 2}}), "A=2 B=4");
    ck_assert_str_eq(repaired((kj_config){.choices = {1, 4}}), "A=2 B=4");
    ck_assert_str_eq(repaired((kj_config){.choices = {0, 0}}), "A=1 B=2");
    ck_assert_str_eq(repaired((kj_config){.choices = {4, 3}}), "A=8 B=1");

    kj_config config;
    subspace.parameters.items[0].preferred = 2;
    subspace.parameters.items[1].preferred = 2;
    assert_ok(kj_space_default(&space, 0, &config));
    ck_assert_str_eq(kj_config_text(arena, &space, &config), "A=4 B=2");
}

START_TEST(a_clash_between_the_first_and_last_of_many_parameters_is_repaired)
{
    kj_config config;
    tune_many(KJ_MAX_PARAMETERS, "range(4)");
    require("P0 + P63 == 6");
    assert_ok(kj_space_default(&space, 0, &config));
    ck_assert(config.choices[0] == 3 && config.choices[30] == 0 && config.choices[63] == 3);

    require("P1 > P62 + 3");
    assert_fails(kj_space_default(&space, 0, &config), KJIT_ERROR_INPUT, "t.cl:2: the space is empty: P62");
}

START_TEST(an_empty_space_blames_the_constraint_that_nothing_gets_past)
{
    kj_config config;
    tune("A", "[1, 2, 3]");
    tune("B", "[1, 2, 3]");
    require("A > 1");
    require("B > 1");
    require("A * B < 4");
    require("B < 9");
    assert_fails(kj_space_default(&space, 0, &config), KJIT_ERROR_INPUT,
                 "t.cl:3: the space is empty: B has no value that meets A * B < 4");
}

START_TEST(a_search_too_long_to_finish_gives_up_and_says_so)
{
    kj_config config;
    tune_many(3, "range(1000)");
    require("P0 + P1 < -P2");
    assert_fails(kj_space_default(&space, 0, &config), KJIT_ERROR_INPUT, "t.cl:1: in 20000000 steps, no value of P2");
}

START_TEST(samples_are_valid_and_even)
{
    kj_random random = {7};
    int hits[3][3] = {{0}};
    tune_many(2, "range(3)");
    require("P1 <= P0");
    for (int i = 0; i < 6000; i++) {
        kj_config config;
        assert_ok(kj_space_sample(&space, 0, &random, &config));
        hits[config.choices[0]][config.choices[1]]++;
    }
    for (int a = 0; a < 3; a++)
        for (int b = 0; b < 3; b++)
            ck_assert(b <= a ? 850 < hits[a][b] && hits[a][b] < 1150 : hits[a][b] == 0); /* five deviations */
}

START_TEST(a_sparse_space_is_still_sampled)
{
    kj_random random = {7};
    kj_config config;
    tune_many(3, "range(1000)");
    require("P0 == P1");
    require("P1 == P2");
    assert_ok(kj_space_sample(&space, 0, &random, &config));
    ck_assert(config.choices[0] == config.choices[1] && config.choices[1] == config.choices[2]);
}

START_TEST(config_text_names_exactly_one_valid_config)
{
    static const char *const bad[] = {"variant=v A=1",       "A=1 T=f32",           "variant=w A=1 T=f32",
                                      "variant=v A=3 T=f32", "variant=v A=2 T=f32", "variant=v A=1 T=f32 B=1"};
    kj_config config = {.choices = {2, 1}}, again;
    subspace.variant = "v";
    tune("A", "[1, 2, -0.5]");
    tune("T", "[f32, 'unsigned int']");
    require("A != 2");
    ck_assert_str_eq(kj_config_text(arena, &space, &config), "variant=v A=-0.5 T='unsigned int'");
    assert_ok(kj_config_parse(&space, "T='unsigned int' A=-0.5 variant=v", &again));
    ck_assert_int_eq(memcmp(&again, &config, sizeof config), 0);
    for (size_t i = 0; i < KJ_COUNT(bad); i++)
        assert_fails(kj_config_parse(&space, bad[i], &again), KJIT_ERROR_INPUT, "is not a valid config");
}

START_TEST(walk_may_start_anywhere_and_counting_stops_at_its_limit)
{
    kj_text text = {.arena = arena};
    tune_many(3, "range(3)");
    require("P0 + P2 == 2 and P1 > 0");
    ck_assert(kj_space_walk(&space, (kj_config){0}, 3, note, &text) == KJ_WALK_TOO_LONG);
    ck_assert(kj_space_walk(&space, (kj_config){0, {1, 1, 2}}, 99, note, &text) == KJ_WALK_COMPLETE);
    ck_assert_str_eq(kj_text_string(&text), "P0=1 P1=2 P2=1;P0=2 P1=1 P2=0;P0=2 P1=2 P2=0;");
    ck_assert(kj_space_is_within(&space, 6) && !kj_space_is_within(&space, 5.9));
    tune_many(20, "range(10)");
    ck_assert(!kj_space_is_within(&space, 1e9));
    ck_assert_double_eq_tol(kj_space_count(&space, 0).valid, 6e17, 1e16);
}

START_TEST(only_listed_configs_are_valid_where_there_is_a_list)
{
    static kj_config listed[] = {{0, {0, 2}}, {0, {2, 0}}, {0, {2, 1}}};
    tune_many(2, "range(3)");
    subspace.listed = (kj_configs){listed, KJ_COUNT(listed), 0};
    ck_assert_str_eq(walked(), "P0=0 P1=2;P0=2 P1=0;P0=2 P1=1;");
    ck_assert_str_eq(repaired((kj_config){0, {2, 2}}), "P0=2 P1=1");
    ck_assert(kj_config_place(&space, &listed[1]) == 1 && !kj_config_is_valid(&space, &(kj_config){0, {1, 1}}));
}

START_TEST(foreign_config_is_adapted_to_the_closest_valid_values)
{
    kj_config config;
    tune("A", "[16, 32, 64]");
    tune("B", "['x', 'y']");
    tune("C", "[1, 2, 4]");
    require("A * C <= 128");
    assert_ok(kj_config_adapt(&space, "A=128 B=y C=4 GONE=1", &config));
    ck_assert_str_eq(kj_config_text(arena, &space, &config), "A=64 B=y C=2");
    assert_ok(kj_config_adapt(&space, "A=30 B=z", &config));
    ck_assert_str_eq(kj_config_text(arena, &space, &config), "A=32 B=x C=1");
    assert_fails(kj_config_adapt(&space, "variant=other A=16", &config), KJIT_ERROR_INPUT, "no variant here");
}

START_TEST(samples_of_a_sparse_space_favour_no_parameter)
{
    enum { SAMPLES = 300 };
    kj_random random = {0};
    int above_one[6] = {0};
    tune_many(6, "range(1, 101)");
    require("P0 * P1 * P2 * P3 * P4 * P5 <= 1024");
    for (int sample = 0; sample < SAMPLES; sample++) {
        kj_config config;
        assert_ok(kj_space_sample(&space, 0, &random, &config));
        ck_assert(kj_config_is_valid(&space, &config));
        for (size_t i = 0; i < KJ_COUNT(above_one); i++)
            above_one[i] += config.choices[i] > 0;
    }
    for (size_t i = 0; i < KJ_COUNT(above_one); i++)
        ck_assert(above_one[i] > SAMPLES * 0.45 && above_one[i] < SAMPLES * 0.75);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, samples_of_a_sparse_space_favour_no_parameter);
    tcase_add_test(tests, walk_visits_the_valid_configs_in_order_until_told_to_stop);
    tcase_add_loop_test(tests, walk_agrees_with_testing_every_combination, 0, 40);
    tcase_add_test(tests, a_space_with_no_parameters_has_one_config);
    tcase_add_test(tests, repair_moves_as_little_as_it_can_and_later_parameters_first);
    tcase_add_test(tests, a_clash_between_the_first_and_last_of_many_parameters_is_repaired);
    tcase_add_test(tests, an_empty_space_blames_the_constraint_that_nothing_gets_past);
    tcase_add_test(tests, samples_are_valid_and_even);
    tcase_add_test(tests, a_sparse_space_is_still_sampled);
    tcase_add_test(tests, config_text_names_exactly_one_valid_config);
    if (is_long_run())
        tcase_add_test(tests, a_search_too_long_to_finish_gives_up_and_says_so);
    tcase_add_test(tests, walk_may_start_anywhere_and_counting_stops_at_its_limit);
    tcase_add_test(tests, only_listed_configs_are_valid_where_there_is_a_list);
    tcase_add_test(tests, foreign_config_is_adapted_to_the_closest_valid_values);
}
