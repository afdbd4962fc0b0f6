/* Candidates and references that misbehave. */
#include "tests/tuner/fixture.h"

#include <signal.h>

static const struct {
    int mode;
    kj_outcome outcome;
    const char *reason;
    int workers;
} FAULTS[] = {
    {CRASHES, KJ_CRASHED, "while running the kernel", 2},
    {WRITES_BEFORE_START, KJ_OVERRAN, "wrote y[-2], before the start", 2},
    {WRITES_PAST_END, KJ_OVERRAN, "wrote y[1018], past the end", 2},
    {UPDATES_PAST_END, KJ_OVERRAN, "wrote y[1018], past the end", 2},
    {OVERRUNS_WORKSPACE, KJ_OVERRAN, "wrote w[1030], past the end", 2},
    {WRITES_INPUT, KJ_OVERRAN, "wrote x[1023], which is an input", 2},
    {WRITES_PADDING, KJ_OVERRAN, "wrote y[251], which is padding", 2},
    {WRITES_NOTHING, KJ_WRONG, "y[0] is unwritten, but should be ", 1},
    {READS_STALE_WORKSPACE, KJ_WRONG, "y[0] is ", 1},
    {GETS_ONE_WRONG, KJ_WRONG, "y[1017] is 42, but should be ", 1},
    {IGNORES_ALPHA, KJ_WRONG, ", with alpha=3.0", 1},
    {DOES_NOT_COMPILE, KJ_REJECTED, "faulty.cl:11:", 1},
};

/* For a search of SLOW, the faulty mode and MIDDLING. */
static void assert_only_failure(const fixture *test, int mode, kj_outcome outcome, const char *reason)
{
    ck_assert_int_eq(test->tuned.trials, 3);
    ck_assert_int_eq(test->tuned.failed, 1);
    ck_assert_uint_eq(test->kept.count, 3);
    assert_contains(kept_trial(test, mode)->reason, reason);
    ck_assert_str_eq(kj_outcome_name(kept_trial(test, mode)->outcome), kj_outcome_name(outcome));
    ck_assert_str_eq(test->tuned.winner.config, mode_config(MIDDLING));
}

START_TEST(faulty_candidate_costs_one_trial_and_never_wins)
{
    fixture *test = WITH_MODES(SLOW, FAULTS[_i].mode, MIDDLING);
    count_workers();
    assert_ok(tune(test));
    assert_only_failure(test, FAULTS[_i].mode, FAULTS[_i].outcome, FAULTS[_i].reason);
    ck_assert_int_eq(started_workers(NULL), FAULTS[_i].workers);
}
END_TEST

START_TEST(hung_candidate_costs_one_trial)
{
    fixture *test = WITH_MODES(SLOW, HANGS, MIDDLING);
    test->tuning.deadline_ms = 6000;
    assert_ok(tune(test));
    assert_only_failure(test, HANGS, KJ_HUNG, "still running the kernel after 6 s");
}
END_TEST

START_TEST(hung_trial_is_repeated_only_under_a_longer_deadline)
{
    fixture *test = WITH_MODES(MIDDLING, FAST);
    kj_trial hasty = {.config = mode_config(FAST), .outcome = KJ_HUNG, .reason = "", .spent_ms = 50000};
    ck_assert(KJ_PUSH(arena, &test->kept, hasty));
    test->tuning.deadline_ms = 50000;
    assert_ok(tune(test));
    ck_assert_int_eq(kept_trial(test, FAST)->outcome, KJ_HUNG);

    test->tuning.deadline_ms = 60000;
    assert_ok(tune(test));
    ck_assert(test->tuned.trials == 2 && test->tuned.failed == 0);
    ck_assert_str_eq(test->tuned.winner.config, mode_config(FAST));
}
END_TEST

START_TEST(crash_costs_one_trial_in_a_host_that_ignores_sigchld)
{
    fixture *test = WITH_MODES(SLOW, CRASHES, MIDDLING);
    signal(SIGCHLD, SIG_IGN);
    assert_ok(tune(test));
    assert_only_failure(test, CRASHES, KJ_CRASHED, "the worker died");
}
END_TEST

START_TEST(compiling_ahead_blames_only_the_guilty)
{
    const int modes[] = {SLOW, CRASHES, DOES_NOT_COMPILE, WRITES_INPUT, FAST, GETS_ONE_WRONG, MIDDLING};
    fixture *test = fixture_of_modes(modes, KJ_COUNT(modes));
    test->facts.is_cpu = false;
    test->tuning.limit.evals = 6;
    count_workers();
    assert_ok(tune(test));

    const kj_outcome outcomes[] = {KJ_PASSED, KJ_CRASHED, KJ_REJECTED, KJ_OVERRAN, KJ_PASSED, KJ_WRONG};
    ck_assert_uint_eq(test->kept.count, KJ_COUNT(outcomes));
    for (size_t i = 0; i < KJ_COUNT(outcomes); i++)
        ck_assert_int_eq(kept_trial(test, modes[i])->outcome, outcomes[i]);
    ck_assert_str_eq(test->tuned.winner.config, mode_config(FAST));

    /* The overrun and the crash alone each ended one; so did the crash in company, unless it was the last to compile.
     */
    int workers = started_workers(NULL);
    ck_assert(workers == 3 || workers == 4);
}
END_TEST

START_TEST(finalist_from_the_history_is_verified_again)
{
    fixture *test = WITH_MODES(SLOW, GETS_ONE_WRONG, MIDDLING);
    kj_trial lie = {.config = mode_config(GETS_ONE_WRONG), .ms = 1e-4, .reason = ""};
    ck_assert(KJ_PUSH(arena, &test->kept, lie));
    test->tuning.incumbent = lie.config;
    assert_ok(tune(test));
    assert_only_failure(test, GETS_ONE_WRONG, KJ_WRONG, "y[1017] is 42");
}
END_TEST

static const struct {
    int mode;
    const char *error;
} BAD_REFERENCES[] = {
    {WRITES_ZEROS, "proves nothing"},
    {WRITES_NOTHING, "failed: it left y[0] unwritten"},
    {CRASHES, "the reference, which gives the right answers, failed: the worker"},
    {WRITES_PAST_END, "failed: wrote y[1018], past the end"},
};

START_TEST(bad_reference_stops_the_search)
{
    fixture *test = WITH_MODES(BAD_REFERENCES[_i].mode, FAST);
    assert_fails(tune(test), KJIT_ERROR_TUNING, BAD_REFERENCES[_i].error);
    ck_assert_uint_eq(test->kept.count, 0);
}
END_TEST

START_TEST(compile_error_in_the_reference_keeps_its_status_and_place)
{
    ck_assert_int_eq(tune(WITH_MODES(DOES_NOT_COMPILE, FAST)), KJIT_ERROR_COMPILE);
    ck_assert_msg(kj_starts_with(kjit_error(), "faulty.cl:11:"), "%s", kjit_error());
}
END_TEST

START_TEST(search_in_which_nothing_passes_gives_the_defaults_reason)
{
    fixture *test = WITH_MODES(SLOW, GETS_ONE_WRONG);
    kj_trial failure = {.config = mode_config(SLOW), .outcome = KJ_HUNG, .reason = "it took too long", .spent_ms = 1e6};
    ck_assert(KJ_PUSH(arena, &test->kept, failure));
    assert_fails(tune(test), KJIT_ERROR_TUNING, "the default, MODE=0, hung: it took too long");
}
END_TEST

void add_tests(TCase *tests)
{
    if (!has_opencl_device())
        return;
    tcase_add_loop_test(tests, faulty_candidate_costs_one_trial_and_never_wins, 0, KJ_COUNT(FAULTS));
    tcase_add_test(tests, hung_candidate_costs_one_trial);
    tcase_add_test(tests, hung_trial_is_repeated_only_under_a_longer_deadline);
    tcase_add_test(tests, crash_costs_one_trial_in_a_host_that_ignores_sigchld);
    tcase_add_test(tests, compiling_ahead_blames_only_the_guilty);
    tcase_add_test(tests, finalist_from_the_history_is_verified_again);
    tcase_add_loop_test(tests, bad_reference_stops_the_search, 0, KJ_COUNT(BAD_REFERENCES));
    tcase_add_test(tests, compile_error_in_the_reference_keeps_its_status_and_place);
    tcase_add_test(tests, search_in_which_nothing_passes_gives_the_defaults_reason);
}
