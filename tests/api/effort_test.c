/* What each effort compiles, searches and takes from the store. */
#include "tests/api/gemm.h"
#include "tests/api/saxpy.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Where a plan came from, and what it cost. */
typedef struct visit {
    const char *origin, *config;
    int compiled;
} visit;

/* Opens a context, plans, runs and leaves, as a program would. */
static visit call(const char *context_options, const char *plan_options)
{
    CALLER(user, context_options);
    plan_and_run(&user, plan_options);
    return (visit){plan_text(&user, "origin"), plan_text(&user, "config"), compiled(&user)};
}

#define assert_visit(made, wanted_origin, wanted_compiled)                                                             \
    do {                                                                                                               \
        visit checked = (made);                                                                                        \
        ck_assert_str_eq(checked.origin, wanted_origin);                                                               \
        ck_assert_int_eq(checked.compiled, wanted_compiled);                                                           \
    } while (0)

/* From now on, a plan that tries to search fails. */
static void forbid_searching(void)
{
    setenv("KJIT_WORKER", "./absent", 1);
}

START_TEST(instant_compiles_once_for_each_store_and_template)
{
    write_saxpy("");
    forbid_searching();
    assert_visit(call("", NULL), "default", 1);
    assert_visit(call("", "effort=instant"), "default", 0);
    assert_visit(call("store=other.db", NULL), "default", 1);
    write_saxpy("void edited(void) {}\n");
    assert_visit(call("", NULL), "default", 1);
}
END_TEST

START_TEST(winner_serves_later_contexts_without_a_compile)
{
    write_saxpy("");
    capture_stderr();
    visit tuned = call("", "effort=tune evals=2");
    ck_assert_str_eq(captured_stderr(), "");
    assert_visit(tuned, "winner", 2);

    forbid_searching();
    visit later = call("", NULL);
    assert_visit(later, "winner", 0);
    ck_assert_str_eq(later.config, tuned.config);

    write_saxpy("void edited(void) {}\n");
    later = call("", NULL);
    assert_visit(later, "nearest", 1);
    ck_assert_str_eq(later.config, tuned.config);
}
END_TEST

START_TEST(system_store_alone_serves_every_effort)
{
    write_saxpy("");
    call("store=site.db", "effort=tune evals=2");
    forbid_searching();
    assert_visit(call("store=/dev/null/none.db system_store=site.db", "effort=stored"), "winner", 0);
    setenv("KJIT_SYSTEM_STORE", "absent.db:site.db", 1);
    assert_visit(call("", "effort=instant"), "winner", 0);
    assert_visit(call("", "effort=tune evals=2"), "winner", 0);
    assert_visit(call("system_store=''", NULL), "default", 1);
}
END_TEST

START_TEST(tune_searches_only_for_the_effort_that_the_store_lacks)
{
    write_saxpy("");
    call("", "effort=tune evals=1");
    assert_visit(call("", "effort=tune evals=3"), "winner", 3); /* two new configs, and the default as the reference */

    forbid_searching();
    assert_visit(call("", "effort=tune evals=3"), "winner", 0);
    assert_visit(call("", "effort=tune evals=2"), "winner", 0);
    assert_visit(call("", "effort=tune budget=1ms"), "winner", 0);
    CALLER(user, "");
    assert_fails(plan(&user, SPEC, "effort=tune evals=4"), KJIT_ERROR_UNAVAILABLE, "./absent");
    assert_fails(plan(&user, SPEC, "effort=tune budget=10h"), KJIT_ERROR_UNAVAILABLE, "./absent");
}
END_TEST

START_TEST(budget_that_has_been_spent_is_not_spent_again)
{
    write_saxpy("#pragma kjit tune SPARE = range(1000)\n");
    ck_assert_str_eq(call("", "effort=tune budget=1500ms").origin, "winner");
    forbid_searching();
    assert_visit(call("", "effort=tune budget=1500ms"), "winner", 0);
}
END_TEST

START_TEST(exhausted_space_meets_any_effort)
{
    write_saxpy("#pragma kjit require BLOCK == 256 and PER_THREAD == 1\n");
    call("", "effort=tune evals=2");
    forbid_searching();
    assert_visit(call("", "effort=tune budget=10h"), "winner", 0);
}
END_TEST

START_TEST(effort_option_beats_the_environment)
{
    write_saxpy("");
    forbid_searching();
    setenv("KJIT_EFFORT", "tune", 1);
    CALLER(user, "");
    assert_fails(plan(&user, SPEC, NULL), KJIT_ERROR_UNAVAILABLE, "./absent");
    setenv("KJIT_EFFORT", "utmost", 1);
    assert_fails(plan(&user, SPEC, NULL), KJIT_ERROR_INPUT, "KJIT_EFFORT 'utmost'");
    plan_and_run(&user, "effort=instant");
}
END_TEST

START_TEST(edited_template_or_header_is_a_miss_in_memory_too)
{
    write_saxpy("#include \"extra.h\"\n");
    write_text("extra.h", "void one(void) {}\n");
    CALLER(user, "");
    assert_ok(plan(&user, SPEC, NULL));
    /* Just after an edit, a template is read for each plan; later, its times are trusted. */
    for (const kj_core *last = NULL; _i && user.plan->core != last; pause_briefly()) {
        last = user.plan->core;
        assert_ok(plan(&user, SPEC, NULL));
    }
    write_text("extra.h", "void two(void) {}\n");
    assert_ok(plan(&user, SPEC, NULL));
    assert_contains(plan_text(&user, "source"), "void two");
    ck_assert_int_eq(compiled(&user), 2);
}
END_TEST

START_TEST(stored_takes_the_binary_of_an_edited_template_if_its_arguments_are_the_same)
{
    write_saxpy("");
    call("", NULL);
    write_saxpy("void edited(void) {}\n");
    assert_visit(call("", "effort=stored"), "nearest", 0);
    write_text("saxpy.cl", "#pragma kjit op saxpy\n#pragma kjit size n\n#pragma kjit out y: f32[n]\n"
                           "#pragma kjit launch saxpy(y) grid(1) block(1)\n");
    CALLER(user, "");
    assert_fails(plan(&user, SPEC, "effort=stored"), KJIT_ERROR_STORE, "has no binary");
}
END_TEST

START_TEST(binary_that_a_run_finishes_reaches_the_store_while_its_plan_lives)
{
    write_saxpy("");
    CALLER(user, "store=" STORE);
    plan_and_run(&user, NULL);
    await(ask_store("SELECT count(*) FROM recipes") == 1);
    assert_visit(call("store=" STORE, NULL), "default", 0);
}
END_TEST

static void *run_and_release_nothing(void *user)
{
    *(caller *)user = arrive("store=" STORE);
    plan_and_run(user, NULL);
    return NULL;
}

START_TEST(binary_reaches_the_store_if_the_program_leaves_at_once_and_releases_nothing)
{
    write_saxpy("");
    pid_t child = fork();
    if (child == 0) {
        static caller user;
        setenv("POCL_CACHE_DIR", "pocl", 1); /* so that the driver has real work to do as the process ends */
        pthread_t thread;
        if (_i == 0)
            run_and_release_nothing(&user);
        else if (pthread_create(&thread, NULL, run_and_release_nothing, &user) == 0)
            pthread_join(thread, NULL);
        exit(user.plan ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
    ck_assert_int_eq(ask_store("SELECT count(*) FROM binaries"), 1);
}
END_TEST

static const char *const UNUSABLE_STORES[] = {"letter", "folder", "letter/store.db"};

START_TEST(unusable_store_fails_tuning_but_never_a_launch)
{
    write_saxpy("");
    write_text("letter", "Dear reader, this file is anything but a database.");
    ck_assert_int_eq(mkdir("folder", S_IRWXU), 0);
    capture_stderr();
    CALLER(user, kj_format(arena, "store=%s", UNUSABLE_STORES[_i]));
    assert_fails(plan(&user, SPEC, "effort=tune evals=1"), KJIT_ERROR_STORE, UNUSABLE_STORES[_i]);
    plan_and_run(&user, NULL);
    ck_assert_str_eq(captured_stderr(), "");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, instant_compiles_once_for_each_store_and_template);
    tcase_add_test(tests, winner_serves_later_contexts_without_a_compile);
    tcase_add_test(tests, system_store_alone_serves_every_effort);
    tcase_add_test(tests, tune_searches_only_for_the_effort_that_the_store_lacks);
    tcase_add_test(tests, budget_that_has_been_spent_is_not_spent_again);
    tcase_add_test(tests, exhausted_space_meets_any_effort);
    tcase_add_test(tests, effort_option_beats_the_environment);
    tcase_add_loop_test(tests, edited_template_or_header_is_a_miss_in_memory_too, 0, 2);
    tcase_add_test(tests, stored_takes_the_binary_of_an_edited_template_if_its_arguments_are_the_same);
    tcase_add_test(tests, binary_that_a_run_finishes_reaches_the_store_while_its_plan_lives);
    tcase_add_loop_test(tests, binary_reaches_the_store_if_the_program_leaves_at_once_and_releases_nothing, 0, 2);
    tcase_add_loop_test(tests, unusable_store_fails_tuning_but_never_a_launch, 0, KJ_COUNT(UNUSABLE_STORES));
}
