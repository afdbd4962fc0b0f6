/* Several processes and threads on one file: races, locks, kills and forks. */
#include "tests/store/fixture.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WRITERS = 8, ROUNDS = 10, HOLD_US = 400000 /* far more than a best-effort store waits */ };

/* Runs `job` in a child, which exits with its status. */
static pid_t spawn(kjit_status (*job)(int), int argument)
{
    pid_t child = fork();
    ck_assert_int_ge(child, 0);
    if (child)
        return child;
    kjit_status status = job(argument);
    if (status != KJIT_OK)
        fprintf(stderr, "%s\n", kjit_error());
    _exit(status);
}

static int wait_for(pid_t child)
{
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    return status;
}

/* Writer 0's first config is the fastest of all. */
static kjit_status write_rounds(kj_store *store, int writer)
{
    KJ_SCRATCH(scratch);
    for (int round = 0; round < ROUNDS; round++) {
        int serial = writer * ROUNDS + round;
        const char *config = kj_format(&scratch, "serial=%d", serial);
        KJ_TRY(kj_store_keep_trial(store, &KEY, &(kj_trial){config, KJ_PASSED, 1 + serial, "", 1}));
        KJ_TRY(kj_store_keep_winner(store, &KEY, &(kj_winner){config, 1 + serial, 99, .effort = {serial, 1}}, NULL));
        kj_store_keep_binary(store, kj_hash_bytes(&serial, sizeof serial), BINARY);
    }
    return KJIT_OK;
}

static void assert_nothing_lost(void)
{
    enum { SERIALS = WRITERS * ROUNDS };
    kj_store *store = open_store(KJ_STORE_INSPECT);
    kj_store_report report = assert_sound(store);
    ck_assert(report.problems == 1 && report.trials == SERIALS && report.binaries == SERIALS);
    kj_winner winner = winner_of(store, &KEY, KJ_FRESH);
    ck_assert_str_eq(winner.config, "serial=0");
    ck_assert_int_eq(winner.effort.evals, SERIALS - 1);
    kj_store_close(store);
}

static int gate[2]; /* a pipe: its readers all go on when the last writer has closed it */

static void await_gate(void)
{
    char byte;
    close(gate[1]);
    ck_assert_int_eq(read(gate[0], &byte, 1), 0);
}

static kjit_status open_and_write(int writer)
{
    kj_store *store;
    await_gate();
    KJ_TRY(kj_store_open(PATH, KJ_STORE_DURABLE, &store));
    return write_rounds(store, writer);
}

START_TEST(eight_processes_racing_on_a_new_file_lose_nothing)
{
    ck_assert_int_eq(pipe(gate), 0);
    pid_t children[WRITERS];
    for (int i = 0; i < WRITERS; i++)
        children[i] = spawn(open_and_write, i);
    close(gate[1]);
    for (int i = 0; i < WRITERS; i++)
        ck_assert_int_eq(wait_for(children[i]), 0);
    assert_nothing_lost();
}

static kj_store *shared[2];

static void *write_shared(void *writer)
{
    return (void *)(intptr_t)write_rounds(shared[(intptr_t)writer % 2], (int)(intptr_t)writer);
}

START_TEST(eight_threads_on_two_connections_lose_nothing)
{
    shared[0] = open_store(KJ_STORE_DURABLE);
    shared[1] = open_store(KJ_STORE_DURABLE);
    pthread_t threads[WRITERS];
    for (intptr_t i = 0; i < WRITERS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, write_shared, (void *)i), 0);
    for (int i = 0; i < WRITERS; i++) {
        void *failure;
        ck_assert_int_eq(pthread_join(threads[i], &failure), 0);
        ck_assert_ptr_null(failure);
    }
    kj_store_close(shared[0]);
    kj_store_close(shared[1]);
    assert_nothing_lost();
}

static int writes_left;

static int die_when_due(void)
{
    return writes_left-- > 0 ? 0 : raise(SIGKILL);
}

static kjit_status keep_trial_until_killed(int writes)
{
    kj_store *store;
    writes_left = writes;
    hook_writes(die_when_due);
    KJ_TRY(kj_store_open(PATH, KJ_STORE_DURABLE, &store));
    return kj_store_keep_trial(store, &(kj_store_key){"other", &FACTS, .template_hash = {{2}}}, &TRIAL);
}

START_TEST(kill_at_any_write_loses_only_the_trial_in_flight)
{
    bool is_new = _i;
    for (int writes = 0;; writes++) {
        unlink(PATH);
        unlink(PATH "-journal");
        if (!is_new)
            make_store();
        int status = wait_for(spawn(keep_trial_until_killed, writes));
        bool is_killed = WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
        ck_assert(is_killed || (status == 0 && writes > 1));

        kj_store *store = open_store(KJ_STORE_INSPECT);
        kj_store_report report = assert_sound(store);
        kj_store_close(store);
        ck_assert_int_eq(report.trials, !is_new + !is_killed);
        ck_assert_int_eq(report.problems, report.trials);
        if (!is_killed)
            break;
        ck_assert_int_eq(wait_for(spawn(keep_trial_until_killed, INT32_MAX)), 0);
    }
}

START_TEST(best_effort_store_misses_while_locked_and_then_recovers)
{
    bool is_new = _i;
    if (!is_new)
        make_store();
    sqlite3 *lock = sql_open("BEGIN EXCLUSIVE");
    kj_store *store = open_store(KJ_STORE_BEST_EFFORT);
    winner_of(store, &KEY, KJ_ABSENT);
    ck_assert(!has_binary(store, BINARY_KEY));
    assert_fails(kj_store_keep_trial(store, &KEY, &TRIAL), KJIT_ERROR_STORE, PATH ": the store is locked");
    sqlite3_close(lock);

    winner_of(store, &KEY, is_new ? KJ_ABSENT : KJ_FRESH);
    keep_passed(store, &KEY, "later=1", 1);
    assert_contains(sql_text("SELECT config FROM trials"), "later=1");
    kj_store_close(store);
}

START_TEST(commit_that_a_reader_blocks_leaves_no_lock_behind)
{
    make_store();
    kj_store *store = open_store(KJ_STORE_BEST_EFFORT);
    sqlite3 *reader = sql_open("BEGIN; SELECT * FROM trials");
    kj_store_keep_binary(store, (kj_hash){{2}}, BINARY);
    sqlite3_close(reader);
    sql_run("BEGIN EXCLUSIVE");
    ck_assert(!has_binary(store, (kj_hash){{2}}));
    kj_store_close(store);
}

static kjit_status hold_lock(int duration_us)
{
    sqlite3 *lock = sql_open("BEGIN EXCLUSIVE");
    close(gate[1]);
    usleep(duration_us);
    sqlite3_close(lock);
    return KJIT_OK;
}

START_TEST(other_modes_wait_for_a_lock)
{
    make_store();
    ck_assert_int_eq(pipe(gate), 0);
    pid_t holder = spawn(hold_lock, HOLD_US);
    await_gate();
    kj_store *store = open_store(_i);
    assert_filled(store);
    kj_store_close(store);
    ck_assert_int_eq(wait_for(holder), 0);
}

static kjit_status use_and_close_shared(int unused)
{
    (void)unused;
    assert_fails(kj_store_keep_trial(shared[0], &KEY, &TRIAL), KJIT_ERROR_STORE, "opened before a fork");
    ck_assert(!has_binary(shared[0], BINARY_KEY));
    kj_store_close(shared[0]);
    return KJIT_OK;
}

static int fork_before_writing(void)
{
    ck_assert_int_eq(wait_for(spawn(use_and_close_shared, 0)), 0);
    ck_assert(exists(PATH "-journal"));
    return 0;
}

START_TEST(child_forked_during_a_write_neither_uses_nor_closes_the_store)
{
    make_store();
    shared[0] = open_store(KJ_STORE_DURABLE);
    hook_writes(fork_before_writing);
    keep_passed(shared[0], &KEY, "parent=1", 1);
    hook_writes(NULL);
    ck_assert_int_eq(assert_sound(shared[0]).trials, 2);
    kj_store_close(shared[0]);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, eight_processes_racing_on_a_new_file_lose_nothing);
    tcase_add_test(tests, eight_threads_on_two_connections_lose_nothing);
    tcase_add_loop_test(tests, kill_at_any_write_loses_only_the_trial_in_flight, 0, 2);
    tcase_add_loop_test(tests, best_effort_store_misses_while_locked_and_then_recovers, 0, 2);
    tcase_add_test(tests, commit_that_a_reader_blocks_leaves_no_lock_behind);
    tcase_add_loop_test(tests, other_modes_wait_for_a_lock, KJ_STORE_DURABLE, KJ_STORE_INSPECT + 1);
    tcase_add_test(tests, child_forked_during_a_write_neither_uses_nor_closes_the_store);
}
