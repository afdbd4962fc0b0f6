/* Tuning beside a running program: swaps, limits, and stopping. */
#include "base/file.h"
#include "tests/api/gemm.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define UNTHROTTLED "background_share=1"
#define ENDLESS "effort=background budget=10h"

static int64_t trials(void)
{
    return ask_store("SELECT count(*) FROM trials");
}

/* Each worker from now on leaves its pid in a file. */
static void watch_workers(void)
{
    write_text("worker", "#!/bin/sh\necho $$ > pid.new && mv pid.new pid\nexec '" BUILD_DIR "/kjit-worker'\n");
    ck_assert_int_eq(chmod("worker", S_IRWXU), 0);
    setenv("KJIT_WORKER", "./worker", 1);
}

static pid_t await_worker(void)
{
    kj_blob text;
    await(kj_file_read(arena, "pid", 100, &text) == KJIT_OK);
    ck_assert_int_eq(unlink("pid"), 0);
    return (pid_t)strtol(text.data, NULL, 10);
}

static bool is_gone(pid_t pid)
{
    return kill(pid, 0) != 0 && errno == ESRCH;
}

START_TEST(winner_is_swapped_in_with_its_constant_prepared)
{
    CPU(ctx, UNTHROTTLED);
    const char *borrowed = plant_winner(ctx, GEMM(32) " variant=packed constant=b", KJ_STALE);
    matrices given;
    fill_matrices(&given, 0);
    kjit_plan *plan;
    assert_ok(kjit_pause(ctx));
    assert_ok(kjit_plan_create(ctx, GEMM(32) " variant=packed", "effort=background evals=1",
                               (kjit_arg[]){kjit_ptr("b", given.b)}, 1, &plan));
    memset(&given, 0, sizeof given);
    const char *first_source;
    assert_ok(kjit_plan_text(plan, "source", &first_source));
    int64_t workspace_bytes = number_of(plan, "workspace_bytes");
    ck_assert_str_eq(text_of(plan, "config"), borrowed);
    ck_assert(number_of(plan, "generation") == 0 && number_of(plan, "tuning") == 1 && count_of(ctx, "tuning") == 1);

    assert_ok(kjit_resume(ctx));
    while (number_of(plan, "tuning")) {
        assert_multiplies(plan, 32);
        pause_briefly();
    }
    assert_multiplies(plan, 32);
    ck_assert_str_eq(text_of(plan, "origin"), "winner");
    ck_assert_str_ne(text_of(plan, "config"), borrowed);
    ck_assert(number_of(plan, "generation") == 1 && number_of(plan, "workspace_bytes") == workspace_bytes);
    ck_assert(strstr(first_source, "#define MR") && !kj_same(first_source, text_of(plan, "source")));
    ck_assert_int_gt(number_of(plan, "prepared_bytes"), 0);
    ck_assert(ask_store("SELECT min(busy) FROM trials") == 1 && ask_store("SELECT max(busy) FROM winners") == 1);
    kjit_plan_destroy(plan);
}

START_TEST(offline_winner_is_taken_with_no_search_and_a_busy_one_is_tuned_again)
{
    CPU(ctx, UNTHROTTLED);
    PLAN(busy, ctx, GEMM(32), "effort=background evals=1");
    await(!count_of(ctx, "tuning"));
    ck_assert(kj_same(text_of(busy, "origin"), "winner") && number_of(busy, "generation") == 0);
    PLAN(offline, ctx, GEMM(32), "effort=tune evals=1");
    ck_assert(trials() == 2 && ask_store("SELECT max(busy) FROM winners") == 0);

    setenv("KJIT_WORKER", "./absent", 1);
    assert_ok(kjit_pause(ctx));
    PLAN(live, ctx, GEMM(32), ENDLESS);
    PLAN(steady, ctx, GEMM(32), ENDLESS " deterministic=1");
    ask_store("DELETE FROM winners");
    const char *planted = plant_winner(ctx, GEMM(32), KJ_FRESH);
    assert_ok(kjit_resume(ctx));
    await(!count_of(ctx, "tuning"));
    ck_assert_str_eq(text_of(live, "config"), planted);
    assert_multiplies(live, 32);
    ck_assert(number_of(steady, "generation") == 0 && number_of(steady, "workspace_bytes") == 0);
}

START_TEST(search_that_cannot_run_leaves_the_plan_as_it_is)
{
    if (_i)
        setenv("KJIT_WORKER", "./absent", 1);
    CPU(ctx, _i ? "" : "background_memory=10K");
    PLAN(plan, ctx, GEMM(32), ENDLESS);
    await(!number_of(plan, "tuning"));
    assert_multiplies(plan, 32);
    ck_assert(kj_same(text_of(plan, "origin"), "default") && trials() == 0);
}

START_TEST(no_workspace_is_reserved_for_buckets_too_large_to_tune)
{
    CPU(ctx, "background_memory=16M");
    assert_ok(kjit_pause(ctx));
    PLAN(instant, ctx, RANGE(1, 10000000), NULL);
    PLAN(live, ctx, RANGE(1, 10000000), ENDLESS);
    ck_assert_int_le(number_of(live, "workspace_bytes"), number_of(instant, "workspace_bytes") + (16 << 20));
}

START_TEST(store_that_cannot_be_written_still_gets_a_winner)
{
    write_text(STORE, "This is anything but a database.");
    CPU(ctx, UNTHROTTLED);
    PLAN(plan, ctx, GEMM(32), "effort=background evals=1");
    await(!number_of(plan, "tuning"));
    ck_assert_str_eq(text_of(plan, "origin"), "winner");
}

START_TEST(worker_has_the_lowest_priority_and_ends_at_a_pause_or_a_close)
{
    watch_workers();
    CPU(ctx, UNTHROTTLED);
    PLAN(plan, ctx, GEMM(32), ENDLESS);
    pid_t worker = await_worker();
    await(getpriority(PRIO_PROCESS, (id_t)worker) == 19);
    assert_ok(kjit_pause(ctx));
    assert_ok(kjit_pause(ctx));
    ck_assert(is_gone(worker));

    assert_ok(kjit_resume(ctx));
    ck_assert(!ctx->background.is_searching && number_of(plan, "tuning") == 1);
    assert_ok(kjit_resume(ctx));
    assert_fails(kjit_resume(ctx), KJIT_ERROR_INPUT, "no kjit_pause");
    worker = await_worker();
    close_context(&ctx);
    ck_assert(is_gone(worker));
    assert_multiplies(plan, 32);
    ck_assert_int_eq(number_of(plan, "tuning"), 0);
}

/* The first step of a search earns a rest of days, which closing must cut short. */
START_TEST(search_rests_for_all_but_its_share_of_the_time)
{
    CPU(ctx, "background_share=1e-9");
    PLAN(plan, ctx, GEMM(32), ENDLESS);
    CPU(unthrottled, UNTHROTTLED);
    PLAN(pacer, unthrottled, GEMM(31), "effort=background evals=1");
    await(!number_of(pacer, "tuning"));
    ck_assert(trials() == 1 && number_of(plan, "tuning") == 1);
    assert_fails(kjit_open("background_share=0", &(kjit_context *){0}), KJIT_ERROR_INPUT, "background_share '0'");
}

START_TEST(search_ends_with_the_last_plan_that_it_could_serve)
{
    watch_workers();
    CPU(ctx, UNTHROTTLED);
    matrices all;
    fill_matrices(&all, 0);
    kjit_plan *plan;
    assert_ok(kjit_plan_create(ctx, GEMM(32), ENDLESS, (kjit_arg[]){kjit_ptr("b", all.b)}, 1, &plan));
    pid_t worker = await_worker();
    kjit_plan_destroy(plan);
    await(!count_of(ctx, "tuning") && !count_of(ctx, "used_memory_bytes"));
    ck_assert(is_gone(worker));
}

START_TEST(leaving_the_process_ends_the_search_with_plans_alive)
{
    watch_workers();
    pid_t child = fork();
    if (child == 0) {
        static kjit_plan *plan;
        plan = make_plan(open_cpu(UNTHROTTLED), GEMM(32), ENDLESS);
        await(access("pid", F_OK) == 0);
        exit(number_of(plan, "tuning") ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
    ck_assert(is_gone(await_worker()));
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, winner_is_swapped_in_with_its_constant_prepared);
    tcase_add_test(tests, offline_winner_is_taken_with_no_search_and_a_busy_one_is_tuned_again);
    tcase_add_loop_test(tests, search_that_cannot_run_leaves_the_plan_as_it_is, 0, 2);
    tcase_add_test(tests, no_workspace_is_reserved_for_buckets_too_large_to_tune);
    tcase_add_test(tests, store_that_cannot_be_written_still_gets_a_winner);
    tcase_add_test(tests, worker_has_the_lowest_priority_and_ends_at_a_pause_or_a_close);
    tcase_add_test(tests, search_rests_for_all_but_its_share_of_the_time);
    tcase_add_test(tests, search_ends_with_the_last_plan_that_it_could_serve);
    tcase_add_test(tests, leaving_the_process_ends_the_search_with_plans_alive);
}
