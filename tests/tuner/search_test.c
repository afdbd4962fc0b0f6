/* The search alone, on costs that are made up. */
#include "tests/support/test.h"
#include "tuner/search.h"

#include <math.h>

static const char *const NAMES[] = {"A", "B", "C", "D", "E", "F", "G", "H", "I", "J", "K", "L"};

/* Adds a variant whose parameters each take 0 to `values` - 1, under a constraint. */
static void add_variant(kj_space *space, size_t parameters, size_t values, const char *constraint)
{
    kj_value *items = KJ_NEW(arena, kj_value, values);
    for (size_t i = 0; i < values; i++)
        items[i] = kj_int((int64_t)i);

    kj_subspace subspace = {.variant = kj_format(arena, "v%zu", space->count)};
    const kj_scope *scope = NULL;
    for (size_t i = 0; i < parameters; i++) {
        ck_assert(KJ_PUSH(arena, &subspace.parameters, (kj_parameter){NAMES[i], kj_list(items, values), 1}));
        assert_ok(kj_scope_slot(arena, &scope, NAMES[i], i));
    }
    if (constraint) {
        const kj_expr *test;
        assert_ok(kj_expr_parse(arena, constraint, &test));
        assert_ok(kj_expr_bind(arena, test, scope, &test));
        ck_assert(KJ_PUSH(arena, &subspace.constraints,
                          (kj_constraint){test, 63 - (size_t)__builtin_clzll(test->slots), "test:1", constraint}));
    }
    ck_assert(KJ_PUSH(arena, space, subspace));
}

static kj_space large_space(void)
{
    kj_space space = {0};
    for (int i = 0; i < 3; i++)
        add_variant(&space, 6, 6, "A + B <= 7");
    return space;
}

/* A bowl with a ripple, two parameters that interact and a region that fails. Variant 1 is the best, and its optimum
 * costs 1; variant 2 is far behind. */
static double cost_of(const kj_config *config)
{
    static const double OPTIMUM[] = {3, 4, 2, 0, 4, 3}, VARIANT_COSTS[] = {1.6, 1, 10};
    const uint16_t *choices = config->choices;
    if (choices[2] == 5 && choices[3] >= 3)
        return INFINITY;
    double log_cost = 0.05 * fabs((double)choices[0] + choices[1] - 7) + 0.05 * (choices[4] % 2);
    for (size_t i = 0; i < KJ_COUNT(OPTIMUM); i++)
        log_cost += 0.1 * fabs(choices[i] - OPTIMUM[i]);
    return VARIANT_COSTS[config->subspace] * exp(log_cost);
}

/* Asks up to `evals` times, and tells each cost `lag` asks later. */
static kj_configs drive(kj_search *search, size_t evals, size_t lag)
{
    kj_configs asked = {0};
    for (bool found = true; found && asked.count < evals;) {
        kj_config config;
        assert_ok(kj_search_ask(search, &config, &found));
        if (found)
            ck_assert(KJ_PUSH(arena, &asked, config));
        if (found && asked.count > lag) {
            const kj_config *due = &asked.items[asked.count - 1 - lag];
            assert_ok(kj_search_tell(search, due, cost_of(due)));
        }
    }
    return asked;
}

static kj_search *new_search_by(kj_strategy strategy, const kj_space *space, uint64_t seed)
{
    kj_search *search;
    assert_ok(kj_search_create(arena, space, strategy, seed, &search));
    return search;
}

static kj_search *new_search(const kj_space *space, uint64_t seed)
{
    return new_search_by(KJ_GENETIC, space, seed);
}

static void assert_valid_and_distinct(const kj_space *space, kj_configs asked)
{
    size_t invalid = 0, repeated = 0;
    KJ_EACH (config, asked) {
        invalid += !kj_config_is_valid(space, config);
        for (const kj_config *earlier = asked.items; earlier < config; earlier++)
            repeated += memcmp(earlier, config, sizeof *config) == 0;
    }
    ck_assert_uint_eq(invalid, 0);
    ck_assert_uint_eq(repeated, 0);
}

static const size_t LAGS[] = {0, 15, 1000};

START_TEST(asks_are_valid_and_never_repeat)
{
    kj_space space = large_space();
    kj_configs asked = drive(new_search(&space, 3), 500, LAGS[_i]);
    ck_assert_uint_eq(asked.count, 500);
    assert_valid_and_distinct(&space, asked);
}
END_TEST

START_TEST(space_is_exhausted_exactly)
{
    kj_space space = {0};
    add_variant(&space, 3, 6, "(A + B) % 3 == 0");
    add_variant(&space, 0, 1, NULL);
    add_variant(&space, 2, 20, "A * B == 36");
    kj_configs asked = drive(new_search_by((kj_strategy)(_i / 3), &space, 5), 1000, LAGS[_i % 3]);
    ck_assert_uint_eq(asked.count, 12 * 6 + 1 + 7);
    assert_valid_and_distinct(&space, asked);
}
END_TEST

START_TEST(seed_decides_the_sequence)
{
    kj_space space = large_space();
    kj_configs first = drive(new_search(&space, 7), 50, 0);
    ck_assert_mem_eq(first.items, drive(new_search(&space, 7), 50, 0).items, 50 * sizeof(kj_config));
    ck_assert_mem_ne(first.items, drive(new_search(&space, 8), 50, 0).items, 50 * sizeof(kj_config));
}
END_TEST

START_TEST(default_comes_first_and_then_suggestions_and_other_defaults)
{
    kj_space space = large_space();
    kj_search *search = new_search(&space, 1);
    kj_config known = {0, {2, 2}}, hint = {2, {0, 5}};
    assert_ok(kj_search_tell(search, &known, 1));
    assert_ok(kj_search_suggest(search, &known));
    assert_ok(kj_search_suggest(search, &hint));

    kj_config expected[] = {{0, {1, 1, 1, 1, 1, 1}}, hint, {1, {1, 1, 1, 1, 1, 1}}, {2, {1, 1, 1, 1, 1, 1}}};
    kj_configs asked = drive(search, KJ_COUNT(expected), 0);
    ck_assert(asked.items && memcmp(asked.items, expected, sizeof expected) == 0);
}
END_TEST

START_TEST(history_is_built_on_and_not_asked_again)
{
    kj_space space = large_space();
    kj_configs past = drive(new_search(&space, 2), 60, 0);
    kj_search *resumed = new_search(&space, 2);
    KJ_EACH (config, past)
        assert_ok(kj_search_tell(resumed, config, cost_of(config)));

    kj_configs fresh = drive(resumed, 20, 0);
    size_t in_best_variant = 0;
    KJ_EACH (config, fresh) {
        ck_assert(KJ_PUSH(arena, &past, *config));
        in_best_variant += config->subspace == 1;
    }
    assert_valid_and_distinct(&space, past);
    ck_assert_uint_gt(in_best_variant, 10);
}
END_TEST

enum { SEEDS = 30, EVALS = 45 };

START_TEST(short_search_clearly_beats_random_sampling)
{
    kj_space space = large_space();
    double searched = 0, sampled = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        double best_asked = INFINITY, best_sampled = INFINITY;
        kj_random random = {seed};
        kj_configs asked = drive(new_search(&space, seed), EVALS, 0);
        KJ_EACH (config, asked) {
            kj_config sample;
            assert_ok(kj_space_sample(&space, kj_random_below(&random, space.count), &random, &sample));
            best_sampled = fmin(best_sampled, cost_of(&sample));
            best_asked = fmin(best_asked, cost_of(config));
        }
        searched += 1 / best_asked / SEEDS;
        sampled += 1 / best_sampled / SEEDS;
    }
    ck_assert_double_gt(searched, 1.25 * sampled);
}
END_TEST

START_TEST(variant_far_behind_gets_a_chance_and_little_more)
{
    kj_space space = large_space();
    size_t total = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        size_t trials = 0;
        kj_configs asked = drive(new_search(&space, seed), EVALS, 0);
        KJ_EACH (config, asked)
            trials += config->subspace == 2;
        ck_assert_uint_ge(trials, 2);
        total += trials;
    }
    ck_assert_uint_lt(total / SEEDS, 3);
}
END_TEST

/* Half of this space fails, along a diagonal. */
static double cost_beside_a_cliff(const kj_config *config)
{
    const uint16_t *x = config->choices;
    return x[0] + x[1] + x[2] > 13 ? INFINITY : 2 + sin(x[3] * 5 + x[4] * 3 + x[5] * x[0]);
}

START_TEST(region_that_fails_is_learnt)
{
    kj_space space = {0};
    add_variant(&space, 6, 10, NULL);
    int late_failures = 0;
    for (uint64_t seed = 0; seed < 5; seed++) {
        kj_search *search = new_search(&space, seed);
        for (int i = 0; i < 70; i++) {
            kj_config config;
            assert_ok(kj_search_ask(search, &config, &(bool){0}));
            assert_ok(kj_search_tell(search, &config, cost_beside_a_cliff(&config)));
            late_failures += i >= 30 && isinf(cost_beside_a_cliff(&config));
        }
    }
    ck_assert_int_lt(late_failures, 5 * 40 / 8);
}
END_TEST

/* Six of the parameters do nothing, so the best so far always has a million ties to waste trials on. */
START_TEST(space_too_large_to_list_is_searched)
{
    kj_space space = {0};
    add_variant(&space, 12, 10, "A + B <= 7");
    double mean_least = 0;
    for (uint64_t seed = 0; seed < 5; seed++) {
        kj_configs asked = drive(new_search(&space, seed), 100, 0);
        assert_valid_and_distinct(&space, asked);
        double least = INFINITY;
        KJ_EACH (config, asked)
            least = fmin(least, cost_of(config));
        mean_least += least / 5;
    }
    ck_assert_double_lt(mean_least, 1.6 * 1.2); /* the optimum is 1.6 */
}
END_TEST

START_TEST(gains_dry_up_after_sixty_trials_without_one)
{
    kj_space space = large_space();
    kj_search *search = new_search_by(KJ_RANDOM, &space, 1);
    int trials = 0;
    for (; trials < 1000 && !kj_search_has_dried_up(search); trials++) {
        kj_config config;
        assert_ok(kj_search_ask(search, &config, &(bool){0}));
        assert_ok(kj_search_tell(search, &config, trials < 99 ? INFINITY : 1 - trials * 1e-5));
    }
    ck_assert_int_eq(trials, 100 + 60 + 100 / 2);
}
END_TEST

START_TEST(valid_configs_are_found_however_rare_they_are)
{
    kj_space space = {0};
    add_variant(&space, 6, 100, "(A + 1) * (B + 1) * (C + 1) * (D + 1) * (E + 1) * (F + 1) <= 1024");
    kj_configs asked = drive(new_search_by(_i ? KJ_RANDOM : KJ_GENETIC, &space, 1), 40, 0);
    ck_assert_uint_eq(asked.count, 40);
    assert_valid_and_distinct(&space, asked);
}
END_TEST

START_TEST(endless_hunt_for_another_config_is_given_up)
{
    kj_space space = {0};
    add_variant(&space, 6, 100, "A * B * C * D * E * F == 1");
    kj_search *search = new_search(&space, 1);
    ck_assert_uint_eq(drive(search, 10, 0).count, 1);
    ck_assert(kj_search_has_given_up(search));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, valid_configs_are_found_however_rare_they_are, 0, 2);
    tcase_add_test(tests, endless_hunt_for_another_config_is_given_up);
    tcase_add_loop_test(tests, asks_are_valid_and_never_repeat, 0, KJ_COUNT(LAGS));
    tcase_add_loop_test(tests, space_is_exhausted_exactly, 0, 3 * KJ_COUNT(LAGS));
    tcase_add_test(tests, seed_decides_the_sequence);
    tcase_add_test(tests, default_comes_first_and_then_suggestions_and_other_defaults);
    tcase_add_test(tests, history_is_built_on_and_not_asked_again);
    tcase_add_test(tests, short_search_clearly_beats_random_sampling);
    tcase_add_test(tests, variant_far_behind_gets_a_chance_and_little_more);
    tcase_add_test(tests, region_that_fails_is_learnt);
    tcase_add_test(tests, space_too_large_to_list_is_searched);
    tcase_add_test(tests, gains_dry_up_after_sixty_trials_without_one);
}
