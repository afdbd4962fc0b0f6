/* The course of a search: limits, resuming, interruption and the result. */
#include "tests/tuner/fixture.h"

#include "runtime/runtime.h"
#include "tuner/setup.h"

static fixture *fixture_of_spec(const char *spec)
{
    const kj_problem *problem;
    assert_ok(kj_problem_parse(arena, spec, &problem));
    return fixture_of(problem);
}

static void assert_binary_loads(const fixture *test)
{
    kj_config config;
    kj_recipe recipe;
    kj_device *device;
    kj_program *program;
    ck_assert_uint_gt(test->tuned.binary.bytes, 0);
    assert_ok(kj_config_parse(&test->space, test->tuned.winner.config, &config));
    assert_ok(kj_generate(arena, test->tuning.problem, &test->facts, &test->space, &config, &recipe));
    assert_ok(kj_device_open(test->facts.device, &device));
    assert_ok(kj_program_load(device, &recipe, test->tuned.binary, &program));
    kj_program_free(program);
    kj_device_close(device);
}

START_TEST(small_space_is_exhausted_and_its_fastest_config_wins)
{
    fixture *test = WITH_MODES(SLOW, FAST, MIDDLING);
    test->tuning.hints = (kj_names){0};
    test->tuning.limit = (kj_effort){.evals = 100, .ms = 3.6e6};
    assert_ok(tune(test));

    const kj_winner *winner = &test->tuned.winner;
    ck_assert_str_eq(winner->config, mode_config(FAST));
    ck_assert(winner->exhaustive && !test->tuned.interrupted);
    ck_assert_int_eq(winner->effort.evals, 3);
    ck_assert_int_eq(test->tuned.measured, 3);
    ck_assert_double_eq(winner->ms, kept_trial(test, FAST)->ms);
    ck_assert_double_eq(winner->default_ms, kept_trial(test, SLOW)->ms);
    ck_assert_int_eq(test->tuned.compiled, 3); /* the default is the reference */
    assert_binary_loads(test);
}
END_TEST

START_TEST(resumed_search_repeats_nothing)
{
    fixture *test = WITH_MODES(SLOW, GETS_ONE_WRONG, FAST, MIDDLING);
    test->tuning.limit.evals = 2;
    assert_ok(tune(test));
    ck_assert_int_eq(test->tuned.measured, 2);
    ck_assert(!test->tuned.winner.exhaustive);
    kj_trial failure = *kept_trial(test, GETS_ONE_WRONG);

    ck_assert(KJ_PUSH(arena, &test->kept, (kj_trial){.config = "GONE=1", .ms = 1e-5, .reason = ""}));
    test->tuning.incumbent = test->tuned.winner.config;
    test->tuning.limit.evals = 3;
    assert_ok(tune(test));
    ck_assert_int_eq(test->tuned.measured, 1);
    ck_assert_int_eq(test->tuned.trials, 3);
    ck_assert_int_eq(test->tuned.failed, 1);
    ck_assert_ptr_eq(kept_trial(test, GETS_ONE_WRONG)->reason, failure.reason);
    ck_assert_str_eq(test->tuned.winner.config, mode_config(FAST));

    test->tuning.incumbent = test->tuned.winner.config;
    assert_ok(tune(test));
    ck_assert_int_eq(test->tuned.measured, 0);
    ck_assert_str_eq(test->tuned.winner.config, mode_config(FAST));
    assert_binary_loads(test);
}
END_TEST

START_TEST(finals_correct_a_lucky_time)
{
    fixture *test = WITH_MODES(MIDDLING, SLOW);
    kj_trial lucky = {.config = mode_config(SLOW), .ms = 1e-4, .reason = ""};
    ck_assert(KJ_PUSH(arena, &test->kept, lucky));
    test->tuning.incumbent = lucky.config;
    assert_ok(tune(test));
    ck_assert_str_eq(test->tuned.winner.config, mode_config(MIDDLING));
    ck_assert_double_ne(kept_trial(test, SLOW)->ms, lucky.ms);
}
END_TEST

START_TEST(incumbent_defends_its_place_even_past_the_limit)
{
    fixture *test = WITH_MODES(SLOW, FAST);
    test->tuning.incumbent = mode_config(FAST);
    test->tuning.limit.evals = 1;
    assert_ok(tune(test));
    ck_assert_str_eq(test->tuned.winner.config, mode_config(FAST));
    ck_assert_uint_eq(test->kept.count, 1);
}
END_TEST

START_TEST(default_is_tried_whatever_the_budget)
{
    fixture *test = WITH_MODES(SLOW, FAST);
    test->tuning.limit.ms = 0.001;
    assert_ok(tune(test));
    ck_assert_int_eq(test->tuned.trials, 1);
    ck_assert_str_eq(test->tuned.winner.config, mode_config(SLOW));
}
END_TEST

START_TEST(candidate_that_outlasts_the_budget_is_abandoned_unrecorded)
{
    fixture *test = WITH_MODES(SLOW, HANGS);
    test->tuning.limit.ms = 3000;
    test->tuning.deadline_ms = 3.6e6;
    assert_ok(tune(test));
    ck_assert_uint_eq(test->kept.count, 1);
    ck_assert(!test->tuned.winner.exhaustive);
    ck_assert_double_ge(test->tuned.winner.effort.ms, test->tuning.limit.ms);
    assert_binary_loads(test);
}
END_TEST

/* Goes on being called while the third candidate hangs, and interrupts only then. */
static bool interrupt_third_trial(void *user, const kj_progress *progress)
{
    static int calls;
    ck_assert_uint_eq(progress->trials, ((fixture *)user)->kept.count);
    return progress->trials < 2 || ++calls < 20;
}

START_TEST(interrupted_search_gives_the_best_so_far)
{
    fixture *test = WITH_MODES(SLOW, FAST, HANGS);
    test->tuning.watch = interrupt_third_trial;
    test->tuning.deadline_ms = 3.6e6;
    assert_ok(tune(test));
    ck_assert(test->tuned.interrupted && !test->tuned.winner.exhaustive);
    ck_assert_uint_eq(test->kept.count, 2);
    ck_assert_str_eq(test->tuned.winner.config, mode_config(FAST));
    ck_assert_uint_eq(test->tuned.binary.bytes, 0);
}
END_TEST

static bool interrupt_at_once(void *user, const kj_progress *progress)
{
    (void)user, (void)progress;
    return false;
}

START_TEST(search_interrupted_before_any_trial_has_no_winner)
{
    fixture *test = WITH_MODES(SLOW, FAST);
    test->tuning.watch = interrupt_at_once;
    assert_ok(tune(test));
    ck_assert(test->tuned.interrupted);
    ck_assert_ptr_null(test->tuned.winner.config);
}
END_TEST

static kjit_status refuse_trial(void *user, const kj_trial *trial)
{
    (void)user, (void)trial;
    return KJ_FAIL(KJIT_ERROR_STORE, "the disk is full");
}

START_TEST(failure_to_keep_a_trial_ends_the_search)
{
    fixture *test = WITH_MODES(SLOW, FAST);
    test->tuning.keep = refuse_trial;
    assert_fails(tune(test), KJIT_ERROR_STORE, "the disk is full");
}
END_TEST

START_TEST(given_inputs_replace_the_random_ones)
{
    fixture *test = WITH_MODES(SLOW, GETS_ONE_WRONG);
    float x[1024] = {[1017] = 4.5F};
    kj_blob inputs[2] = {{x, sizeof x}};
    test->tuning.inputs = inputs;
    assert_ok(tune(test));
    ck_assert_str_eq(kept_trial(test, GETS_ONE_WRONG)->reason, "y[1017] is 42, but should be 5.5");

    inputs[0].bytes = 100;
    assert_fails(tune(test), KJIT_ERROR_INPUT, "the data for 'x' has 100 bytes, but the array has 4096");
}
END_TEST

static const char *const TRIVIAL_SPECS[] = {"gemm m=8 n=8 k=0", "gemm m=0 n=8 k=8"};

START_TEST(problem_with_nothing_to_compute_takes_one_trial)
{
    fixture *test = fixture_of_spec(TRIVIAL_SPECS[_i]);
    assert_ok(tune(test));
    ck_assert_int_eq(test->tuned.trials, 1);
    ck_assert_str_eq(test->tuned.winner.config, test->kept.items[0].config);
    ck_assert(test->tuned.winner.exhaustive);
}
END_TEST

START_TEST(problem_that_only_moves_data_is_searched)
{
    fixture *test = fixture_of_spec("transpose m=40 n=50");
    test->tuning.limit.evals = 3;
    assert_ok(tune(test));
    ck_assert_int_eq(test->tuned.trials, 3);
    ck_assert(!test->tuned.winner.exhaustive);
}
END_TEST

START_TEST(zeros_from_the_caller_leave_the_search_open)
{
    static const float zeros[40 * 50];
    fixture *test = fixture_of_spec("transpose m=40 n=50");
    test->tuning.inputs = (kj_blob[2]){{zeros, sizeof zeros}};
    assert_ok(tune(test));
    ck_assert_int_eq(test->tuned.trials, 1);
    ck_assert(!test->tuned.winner.exhaustive);
}
END_TEST

START_TEST(large_problem_is_verified_from_a_sample_across_searches)
{
    fixture *test = fixture_of_spec("gemm m=500 n=510 k=600 align=4");
    ck_assert_int_gt(kj_reference_stride(test->tuning.problem, &(kj_facts){.is_cpu = true}), 1);
    for (int64_t evals = 1; evals <= 2; evals++) {
        test->tuning.limit.evals = evals;
        assert_ok(tune(test));
        ck_assert_int_eq(test->tuned.trials, evals);
        ck_assert_int_eq(test->tuned.failed, 0);
    }
}
END_TEST

/* A past in which the default was the best of 70. The space must be larger than that for any width of vector. */
static fixture *fixture_with_no_gains(void)
{
    fixture *test = fixture_of_spec("gemm m=96 n=96 k=96");
    kj_search *search;
    assert_ok(kj_search_create(arena, &test->space, KJ_RANDOM, 0, &search));
    for (int i = 0; i < 70; i++) {
        kj_config config;
        assert_ok(kj_search_ask(search, &config, &(bool){0}));
        kj_trial trial = {kj_config_text(arena, &test->space, &config), .ms = i ? 1 : 1e-9, .reason = ""};
        ck_assert(KJ_PUSH(arena, &test->kept, trial));
    }
    test->tuning.hints = (kj_names){0};
    return test;
}

START_TEST(search_stops_when_gains_have_dried_up_unless_told_to_go_on)
{
    fixture *test = fixture_with_no_gains();
    test->tuning.limit = (kj_effort){.evals = 73, .ms = 3.6e6};
    test->tuning.stops_early = _i;
    assert_ok(tune(test));
    ck_assert_int_eq(test->tuned.stopped_early, _i);
    ck_assert_int_eq(test->tuned.measured, _i ? 1 : 3);
    ck_assert_int_eq(test->tuned.winner.effort.ms >= 3.6e6 - 1, _i);
}
END_TEST

void add_tests(TCase *tests)
{
    if (!has_opencl_device())
        return;
    tcase_add_test(tests, small_space_is_exhausted_and_its_fastest_config_wins);
    tcase_add_test(tests, resumed_search_repeats_nothing);
    tcase_add_test(tests, finals_correct_a_lucky_time);
    tcase_add_test(tests, incumbent_defends_its_place_even_past_the_limit);
    tcase_add_test(tests, default_is_tried_whatever_the_budget);
    tcase_add_test(tests, candidate_that_outlasts_the_budget_is_abandoned_unrecorded);
    tcase_add_test(tests, interrupted_search_gives_the_best_so_far);
    tcase_add_test(tests, search_interrupted_before_any_trial_has_no_winner);
    tcase_add_test(tests, failure_to_keep_a_trial_ends_the_search);
    tcase_add_test(tests, given_inputs_replace_the_random_ones);
    tcase_add_loop_test(tests, problem_with_nothing_to_compute_takes_one_trial, 0, KJ_COUNT(TRIVIAL_SPECS));
    tcase_add_test(tests, problem_that_only_moves_data_is_searched);
    tcase_add_test(tests, zeros_from_the_caller_leave_the_search_open);
    tcase_add_test(tests, large_problem_is_verified_from_a_sample_across_searches);
    tcase_add_loop_test(tests, search_stops_when_gains_have_dried_up_unless_told_to_go_on, 0, 2);
}
