#include "tests/cli/user.h"

#include <errno.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define TUNE_SAXPY "kjit tune saxpy.cl n=3 "
#define RUN_SAXPY "kjit run saxpy.cl --in x=x.npy --in y=y.npy --out y=y.npy "

/* With `is_endless`, a space that no test has the time to exhaust. */
static void write_inputs(bool is_endless)
{
    write_saxpy("saxpy.cl");
    if (is_endless)
        assert_status(shell("sed -i '/kjit require/i #pragma kjit tune SPARE = range(1000)' saxpy.cl"), 0);
    WRITE_FLOATS("x.npy", "(3,)", 1, 2, 3);
    WRITE_FLOATS("y.npy", "(3,)", 10, 20, 30);
}

static int stored_trials(void)
{
    return (int)number(ask("kjit store check"), "trials");
}

static void wait_for_trials(process tuning, int count)
{
    wait_until(has_ended(tuning) || stored_trials() >= count);
}

START_TEST(after_tuning_a_run_takes_the_winner_without_compiling)
{
    json_t *tuned = ask("kjit tune gemm m=2 n=2 k=3 --evals 3 --seed 1");
    ck_assert(number(tuned, "trials") == 3 && number(tuned, "measured") == 3 && number(tuned, "failed") == 0);
    ck_assert_double_eq_tol(number(tuned, "best_gflops") * number(tuned, "best_ms") * 1e6, 24, 1e-6);
    ck_assert_double_eq_tol(number(tuned, "default_gflops") * number(tuned, "default_ms") * 1e6, 24, 1e-6);
    ck_assert(json_is_false(json_object_get(tuned, "interrupted")));

    WRITE_FLOATS("a.npy", "(2, 3)", 1, 2, 3, 4, 5, 6);
    WRITE_FLOATS("b.npy", "(3, 2)", 7, 8, 9, 10, 11, 12);
    json_t *ran = ask("kjit run gemm --in a=a.npy --in b=b.npy --out c=c.npy");
    ASSERT_FLOATS("c.npy", "(2, 2)", 58, 64, 139, 154);
    ck_assert_str_eq(string(ran, "origin"), "winner");
    ck_assert_double_eq(number(ran, "compiled"), 0);

    const char *config = string(tuned, "config");
    ck_assert_str_eq(string(ran, "config"), config);
    ck_assert_str_eq(string(ask("kjit show gemm m=2 n=2 k=3"), "config"), config);
    ck_assert_str_eq(string(json_array_get(list(ask("kjit store list"), "entries"), 0), "config"), config);
}
END_TEST

START_TEST(run_with_effort_tune_searches_once_and_on_copies)
{
    write_inputs(false);
    json_t *first = ask(RUN_SAXPY "--effort tune --evals 2");
    ASSERT_FLOATS("y.npy", "(3,)", 12, 24, 36);
    ck_assert_str_eq(string(first, "origin"), "winner");
    ck_assert_double_ge(number(first, "compiled"), 2);

    ck_assert_double_eq(number(ask("KJIT_EFFORT=tune " RUN_SAXPY "--evals 2"), "compiled"), 0);
    ck_assert_int_eq(stored_trials(), 2);
}
END_TEST

START_TEST(tuning_uses_the_files_that_it_is_given)
{
    write_inputs(false);
    WRITE_FLOATS("zeros.npy", "(3,)", 0, 0, 0);
    result ended = shell(TUNE_SAXPY "--evals 1 --in x=zeros.npy --in y=zeros.npy");
    ck_assert_int_gt(ended.status, 0);
    assert_contains(ended.err, "zero");
}
END_TEST

START_TEST(failed_trials_are_listed_with_their_reasons)
{
    write_inputs(false);
    result text =
        shell("printf '#if PER_THREAD > 1\\n#error too many\\n#endif\\n' >> saxpy.cl; " TUNE_SAXPY "--evals 15");
    assert_status(text, 0);
    assert_contains(text.out, "(15 new, 11 failed)");
    assert_contains(text.out, "\nrejected  BLOCK=");
    assert_contains(text.out, " and 6 more");

    json_t *failures = list(ask(TUNE_SAXPY), "failures");
    ck_assert_uint_eq(json_array_size(failures), 11);
    ck_assert_str_eq(string(json_array_get(failures, 10), "outcome"), "rejected");
    assert_contains(string(json_array_get(failures, 10), "reason"), "saxpy.cl:16: too many");
}
END_TEST

static const struct {
    const char *command;
    int signal;
} INTERRUPTS[] = {{TUNE_SAXPY, SIGINT}, {RUN_SAXPY "--effort tune", SIGTERM}};

START_TEST(interrupt_keeps_the_trials_and_the_next_search_goes_on)
{
    write_inputs(true);
    process tuning = start("%s --budget 1h --json", INTERRUPTS[_i].command);
    wait_for_trials(tuning, 2);
    kill(-tuning.pid, INTERRUPTS[_i].signal); /* to the whole group, as a terminal sends it */
    result ended = finish(tuning);
    assert_status(ended, -INTERRUPTS[_i].signal);
    ASSERT_FLOATS("y.npy", "(3,)", 10, 20, 30);

    json_t *kept = document(ended);
    int trials = stored_trials();
    ck_assert(json_is_true(json_object_get(kept, "interrupted")));
    ck_assert(number(kept, "trials") == trials && number(kept, "failed") == 0);

    json_t *resumed = ask(TUNE_SAXPY "--evals %d", trials + 1);
    ck_assert_double_eq(number(resumed, "measured"), 1);
    ck_assert_int_eq(stored_trials(), trials + 1);
}
END_TEST

START_TEST(second_interrupt_kills_a_search_that_cannot_stop)
{
    write_inputs(true);
    process tuning = start(TUNE_SAXPY "--budget 1h");
    wait_for_trials(tuning, 1);

    /* While this lock is held, the search can't keep its winner. */
    sqlite3 *store;
    ck_assert_int_eq(sqlite3_open("kjit/store.db", &store), SQLITE_OK);
    wait_until(sqlite3_exec(store, "BEGIN EXCLUSIVE", NULL, NULL, NULL) == SQLITE_OK);
    wait_until(kill(tuning.pid, SIGINT) == 0 && has_ended(tuning));
    sqlite3_close(store);

    result ended = finish(tuning);
    assert_status(ended, -SIGINT);
    ck_assert(!*ended.out && !*ended.err);
}
END_TEST

START_TEST(kill_9_keeps_finished_trials_and_leaves_no_worker)
{
    ck_assert_int_eq(prctl(PR_SET_CHILD_SUBREAPER, 1), 0); /* orphans become this test's children */
    write_inputs(true);
    process tuning = start(TUNE_SAXPY "--budget 1h");
    wait_for_trials(tuning, 2);
    kill(tuning.pid, SIGKILL);
    assert_status(finish(tuning), -SIGKILL);

    int orphans = 0;
    while (wait(NULL) > 0) /* a worker that lived on would hold this until the test's time ran out */
        orphans++;
    ck_assert_int_eq(errno, ECHILD);
    ck_assert_int_ge(orphans, 1);
    ck_assert_int_ge(stored_trials(), 2);
}
END_TEST

START_TEST(several_searches_share_one_store)
{
    write_inputs(false);
    const int sizes[] = {3, 3, 4};
    process tunings[KJ_COUNT(sizes)];
    for (size_t i = 0; i < KJ_COUNT(sizes); i++)
        tunings[i] = start("kjit tune saxpy.cl n=%d --evals 2", sizes[i]);
    for (size_t i = 0; i < KJ_COUNT(sizes); i++)
        assert_status(finish(tunings[i]), 0);

    json_t *report = ask("kjit store check");
    ck_assert(number(report, "problems") == 2 && number(report, "winners") == 2 && number(report, "trials") >= 4);
}
END_TEST

START_TEST(progress_is_drawn_only_on_a_terminal_and_fits_it)
{
    enum { COLUMNS = 34 };
    write_inputs(true);
    terminal screen = open_terminal(COLUMNS);
    process tuning = start(TUNE_SAXPY "--budget 1h 2> %s", screen.path);
    kj_text drawn = {.arena = arena};
    wait_until(strstr(read_terminal(screen, &drawn), "2 trials") || has_ended(tuning));
    kill(tuning.pid, SIGINT);
    assert_contains(finish(tuning).out, "Interrupted");

    const char *text = read_terminal(screen, &drawn);
    assert_contains(text, " left | best ");
    ck_assert(kj_ends_with(text, "\r\033[K"));
    for (const char *line = text; (line = strchr(line, '\r')); line++)
        ck_assert_uint_lt(strcspn(line + 1, "\033"), COLUMNS);

    result quiet = shell(TUNE_SAXPY "--evals %d", stored_trials() + 1);
    assert_contains(quiet.out, "(1 new, 0 failed)");
    ck_assert_str_eq(quiet.err, "");
}
END_TEST

START_TEST(damaged_store_fails_check_and_tune_but_not_run)
{
    write_inputs(false);
    write_text("foreign.db", "This is somebody's letter, and not a database of any kind.");
    assert_status(shell("kjit store check --store foreign.db"), 1);
    assert_status(shell(TUNE_SAXPY "--evals 1 --store foreign.db"), 1);
    ask(RUN_SAXPY "--store foreign.db");
    ASSERT_FLOATS("y.npy", "(3,)", 12, 24, 36);
}
END_TEST

START_TEST(check_reports_a_damaged_binary)
{
    write_inputs(false);
    ask(RUN_SAXPY "--store s.db");
    kj_blob store = contents("s.db");
    char *kernel = memmem(store.data, store.bytes, "\177ELF", 4);
    ck_assert_ptr_nonnull(kernel);
    *kernel = 0;
    write_file("s.db", store.data, store.bytes);

    result ended = shell("kjit store check --store s.db --json");
    assert_status(ended, 1);
    ck_assert_uint_eq(json_array_size(list(document(ended), "faults")), 1);
    assert_contains(string(document(ended), "error"), "s.db is damaged");
}
END_TEST

START_TEST(absent_store_is_empty_and_needs_no_device)
{
    hide_devices();
    ck_assert_uint_eq(json_array_size(list(ask("kjit store list"), "entries")), 0);
    ck_assert_int_eq(stored_trials(), 0);
    ck_assert_int_ne(access("kjit", F_OK), 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, after_tuning_a_run_takes_the_winner_without_compiling);
    tcase_add_test(tests, run_with_effort_tune_searches_once_and_on_copies);
    tcase_add_test(tests, tuning_uses_the_files_that_it_is_given);
    tcase_add_test(tests, failed_trials_are_listed_with_their_reasons);
    tcase_add_loop_test(tests, interrupt_keeps_the_trials_and_the_next_search_goes_on, 0, KJ_COUNT(INTERRUPTS));
    tcase_add_test(tests, second_interrupt_kills_a_search_that_cannot_stop);
    tcase_add_test(tests, kill_9_keeps_finished_trials_and_leaves_no_worker);
    tcase_add_test(tests, several_searches_share_one_store);
    tcase_add_test(tests, progress_is_drawn_only_on_a_terminal_and_fits_it);
    tcase_add_test(tests, damaged_store_fails_check_and_tune_but_not_run);
    tcase_add_test(tests, check_reports_a_damaged_binary);
    tcase_add_test(tests, absent_store_is_empty_and_needs_no_device);
}
