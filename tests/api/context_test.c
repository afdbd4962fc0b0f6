/* Contexts and buffers, and how handles live and die. */
#include "tests/api/saxpy.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

START_TEST(context_describes_itself)
{
    CALLER(user, "");
    ck_assert_str_eq(context_text(&user, "device"), "opencl:0");
    ck_assert_str_eq(context_text(&user, "backend"), "opencl");
    ck_assert_str_ne(context_text(&user, "model"), "");
    ck_assert_str_eq(context_text(&user, "store"), kj_format(arena, "%s/kjit/store.db", getenv("XDG_CACHE_HOME")));
    ck_assert_int_eq(compiled(&user), 0);
    ck_assert_str_eq(kjit_version(), KJIT_VERSION);
    assert_fails(kjit_context_text(user.ctx, "modle", &(const char *){0}), KJIT_ERROR_INPUT, "did you mean 'model'");
    assert_fails(kjit_context_number(user.ctx, "model", &(double){0}), KJIT_ERROR_INPUT, "compiled");
}
END_TEST

START_TEST(option_beats_the_environment)
{
    setenv("KJIT_DEVICE", "tpu", 1);
    setenv("KJIT_STORE", "env.db", 1);
    assert_fails(kjit_open(NULL, &(kjit_context *){0}), KJIT_ERROR_INPUT, "'tpu'");
    CALLER(by_environment, "");
    CALLER(by_option, "store='my store.db'");
    assert_contains(context_text(&by_environment, "store"), "env.db");
    assert_contains(context_text(&by_option, "store"), "my store.db");
}
END_TEST

static const struct {
    const char *options;
    kjit_status status;
    const char *cause;
} BAD_OPTIONS[] = {
    {"devise=auto", KJIT_ERROR_INPUT, "did you mean 'device'"},  {"opencl", KJIT_ERROR_INPUT, "'opencl'"},
    {"device=auto device=opencl", KJIT_ERROR_INPUT, "'device'"}, {"store='open", KJIT_ERROR_INPUT, "quote"},
    {"device=auto", KJIT_ERROR_UNAVAILABLE, "pocl-opencl-icd"},
};

START_TEST(failed_open_names_the_cause_and_gives_no_context)
{
    hide_devices();
    kjit_context *ctx = (kjit_context *)&ctx;
    assert_fails(kjit_open(BAD_OPTIONS[_i].options, &ctx), BAD_OPTIONS[_i].status, BAD_OPTIONS[_i].cause);
    ck_assert_ptr_null(ctx);
}
END_TEST

START_TEST(null_is_refused_by_name_or_released_quietly)
{
    CALLER(user, "");
    kjit_plan *made;
    assert_fails(kjit_open(NULL, NULL), KJIT_ERROR_INPUT, "out");
    assert_fails(kjit_wait(NULL, NULL), KJIT_ERROR_INPUT, "ctx");
    assert_fails(kjit_context_text(user.ctx, NULL, &(const char *){0}), KJIT_ERROR_INPUT, "key");
    assert_fails(kjit_context_number(user.ctx, "compiled", NULL), KJIT_ERROR_INPUT, "out");
    assert_fails(kjit_buffer_create(NULL, 1, &(kjit_buffer *){0}), KJIT_ERROR_INPUT, "ctx");
    assert_fails(kjit_buffer_write(NULL, 0, "", 1), KJIT_ERROR_INPUT, "buffer");
    assert_fails(kjit_buffer_read(user.x, 0, NULL, 1), KJIT_ERROR_INPUT, "null");
    assert_fails(kjit_plan_create(NULL, SPEC, NULL, NULL, 0, &made), KJIT_ERROR_INPUT, "ctx");
    assert_fails(kjit_plan_create(user.ctx, NULL, NULL, NULL, 0, &made), KJIT_ERROR_INPUT, "spec");
    assert_fails(kjit_plan_number(NULL, "flops", &(double){0}), KJIT_ERROR_INPUT, "plan");
    assert_fails(kjit_run(NULL, NULL, 0, NULL), KJIT_ERROR_INPUT, "plan");
    leave(&(caller){0});
}
END_TEST

/* ---- Buffers ---- */

START_TEST(copies_reach_the_end_of_a_buffer_and_no_further)
{
    CALLER(user, "");
    float last[2];
    assert_ok(kjit_buffer_write(user.x, ARRAY_BYTES - sizeof(float), &(float){-5}, sizeof(float)));
    assert_ok(kjit_buffer_read(user.x, ARRAY_BYTES - sizeof last, last, sizeof last));
    ck_assert(last[0] == N - 2 && last[1] == -5);
    assert_ok(kjit_buffer_read(user.x, ARRAY_BYTES, NULL, 0));

    assert_fails(kjit_buffer_write(user.y, ARRAY_BYTES - 7, last, 8), KJIT_ERROR_INPUT,
                 "8 bytes at offset 393 do not fit in a buffer of 400 bytes");
    assert_fails(kjit_buffer_read(user.y, ARRAY_BYTES + 1, last, 0), KJIT_ERROR_INPUT, "do not fit");
    assert_fails(kjit_buffer_write(user.y, SIZE_MAX - 3, last, 8), KJIT_ERROR_INPUT, "do not fit");
    assert_fails(kjit_buffer_write(user.y, 8, last, SIZE_MAX - 3), KJIT_ERROR_INPUT, "do not fit");
    assert_slope(&user, 0);
}
END_TEST

START_TEST(buffer_may_be_empty_but_not_larger_than_the_device)
{
    CALLER(user, "");
    kjit_buffer *buffer;
    assert_ok(kjit_buffer_create(user.ctx, 0, &buffer));
    assert_fails(kjit_buffer_write(buffer, 0, "", 1), KJIT_ERROR_INPUT, "buffer of 0 bytes");
    kjit_buffer_destroy(buffer);
    assert_fails(kjit_buffer_create(user.ctx, SIZE_MAX, &buffer), KJIT_ERROR_MEMORY, "cannot allocate");
    ck_assert_ptr_null(buffer);
}
END_TEST

/* ---- Lifetimes ---- */

static const char *const RELEASE_ORDERS[] = {"cpx", "cxp", "pcx", "pxc", "xcp", "xpc"};

START_TEST(handles_are_released_in_any_order_with_a_run_in_flight)
{
    write_saxpy("");
    CALLER(user, "");
    assert_ok(plan(&user, SPEC, NULL));
    assert_ok(RUN(user, ARRAYS(user)));
    for (const char *next = RELEASE_ORDERS[_i]; *next; next++)
        leave(&(caller){*next == 'c' ? user.ctx : NULL, *next == 'x' ? user.x : NULL, NULL,
                        *next == 'p' ? user.plan : NULL});
    user = (caller){.y = user.y};
    assert_slope(&user, 2);
}
END_TEST

START_TEST(plan_runs_after_its_context_is_closed)
{
    write_saxpy("");
    CALLER(user, "");
    assert_ok(plan(&user, SPEC, NULL));
    kjit_close(user.ctx);
    user.ctx = NULL;
    assert_ok(RUN(user, ARRAYS(user)));
    assert_slope(&user, 2);
}
END_TEST

static bool blames_fork(kjit_status status)
{
    return status != KJIT_OK && strstr(kjit_error(), "fork");
}

/* Gives the number of the first step that went wrong, or 0. */
static int use_in_child(caller *user)
{
    const bool steps[] = {
        blames_fork(RUN(*user, ARRAYS(*user))),
        blames_fork(kjit_wait(user->ctx, NULL)),
        blames_fork(kjit_buffer_read(user->y, 0, &(float){0}, sizeof(float))),
        blames_fork(kjit_buffer_create(user->ctx, 1, &(kjit_buffer *){0})),
        blames_fork(kjit_plan_create(user->ctx, SPEC, NULL, NULL, 0, &(kjit_plan *){0})),
        blames_fork(kjit_open("device=opencl", &(kjit_context *){0})),
    };
    leave(user);
    for (size_t i = 0; i < KJ_COUNT(steps); i++)
        if (!steps[i])
            return (int)i + 1;
    return 0;
}

START_TEST(use_after_fork_is_an_error_that_spares_the_parent)
{
    write_saxpy("");
    CALLER(user, "");
    plan_and_run(&user, NULL);
    pid_t child = fork();
    if (child == 0)
        _exit(use_in_child(&user));

    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_msg(status == 0, "the child ended with signal %d, at step %d", WTERMSIG(status), WEXITSTATUS(status));
    assert_ok(RUN(user, ARRAYS(user)));
    assert_slope(&user, 4);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, context_describes_itself);
    tcase_add_test(tests, option_beats_the_environment);
    tcase_add_loop_test(tests, failed_open_names_the_cause_and_gives_no_context, 0, KJ_COUNT(BAD_OPTIONS));
    tcase_add_test(tests, null_is_refused_by_name_or_released_quietly);
    tcase_add_test(tests, copies_reach_the_end_of_a_buffer_and_no_further);
    tcase_add_test(tests, buffer_may_be_empty_but_not_larger_than_the_device);
    tcase_add_loop_test(tests, handles_are_released_in_any_order_with_a_run_in_flight, 0, KJ_COUNT(RELEASE_ORDERS));
    tcase_add_test(tests, plan_runs_after_its_context_is_closed);
    tcase_add_test(tests, use_after_fork_is_an_error_that_spares_the_parent);
}
