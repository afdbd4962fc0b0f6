/* A plan's workspace: its limit, its size across swaps, and a caller's own. */
#include "tests/api/gemm.h"
#include "tests/api/saxpy.h"

/* y += alpha * x, by way of the end of a workspace of ROOM KiB. */
static const char DETOUR[] =
    "#pragma kjit op detour\n"
    "#pragma kjit size n\n"
    "#pragma kjit in x: f32[n]\n"
    "#pragma kjit inout y: f32[n]\n"
    "#pragma kjit tune ROOM = [2, 1, 4096]\n"
    "#pragma kjit workspace w: f32[256 * ROOM]\n"
    "#pragma kjit launch first(w, x) grid(n) block(1)\n"
    "#pragma kjit launch second(y, w) grid(n) block(1)\n"
    "#define I get_global_id(0)\n"
    "__kernel void first(__global float *w, __global float *x) { w[256 * ROOM - 1 - I] = x[I]; }\n"
    "__kernel void second(__global float *y, __global float *w) { y[I] += w[256 * ROOM - 1 - I]; }\n";

static void write_detour(void)
{
    write_text("detour.cl", DETOUR);
}

START_TEST(max_workspace_bounds_the_choice_and_the_search)
{
    CALLER(user, "store=" STORE);
    plant_config(user.ctx, "detour.cl n=100", "ROOM=4096", KJ_FRESH);
    assert_fails(plan(&user, "detour.cl n=100", "max_workspace=1023"), KJIT_ERROR_INPUT,
                 "max_workspace is 1023 bytes, and the configs looked at need 1024 or more");
    assert_ok(plan(&user, "detour.cl n=100", "max_workspace=1K"));
    ck_assert_str_eq(plan_text(&user, "config"), "ROOM=1");

    assert_ok(plan(&user, "detour.cl n=100", "effort=tune evals=3 max_workspace=1K"));
    ck_assert(kj_same(plan_text(&user, "origin"), "winner") && plan_number(&user, "workspace_bytes") == 1024);
    ck_assert_int_eq(ask_store("SELECT count(*) FROM trials"), 1);
    ck_assert_int_eq(ask_store("SELECT count(*) FROM winners WHERE config = 'ROOM=4096' OR NOT exhaustive"), 2);
    assert_ok(plan(&user, "detour.cl n=100", "effort=stored max_workspace=1K"));
    assert_fails(plan(&user, "detour.cl n=100", "effort=stored max_workspace=0"), KJIT_ERROR_STORE, "no binary");
}

static kj_run bound(const caller *user, int n)
{
    kj_run run;
    assert_ok(kj_plan_bind(user->plan, (kjit_arg[]){ARRAYS(*user), kjit_int("n", n)}, 3, &run));
    return run;
}

START_TEST(every_row_and_swap_takes_turns_at_one_workspace_and_keeps_within_it)
{
    CALLER(user, "background_share=1");
    assert_ok(kjit_pause(user.ctx));
    assert_ok(plan(&user, "detour.cl n=33..100", "effort=background evals=2"));
    double bytes = plan_number(&user, "workspace_bytes");
    kj_run before = bound(&user, 100);
    plant_config(user.ctx, "detour.cl n=33..64", "ROOM=4096", KJ_FRESH);
    plant_config(user.ctx, "detour.cl n=65..100", "ROOM=1", KJ_FRESH);
    assert_ok(kjit_resume(user.ctx));
    await(plan_number(&user, "tuning") == 0);

    ck_assert_str_eq(plan_text(&user, "config n=100"), "ROOM=1");
    ck_assert_str_eq(plan_text(&user, "config n=64"), "ROOM=2");
    ck_assert_double_eq(plan_number(&user, "workspace_bytes"), bytes);
    kj_run low = bound(&user, 64), high = bound(&user, 100);
    ck_assert(before.row != high.row && low.row != high.row);
    ck_assert(before.turn && low.turn == before.turn && high.turn == before.turn);

    assert_ok(kj_turn_run(before.turn, before.row->module->program, &before.bindings, NULL)); /* as a graph would */
    assert_ok(RUN(user, ARRAYS(user), kjit_int("n", 100)));
    assert_slope(&user, 2);
}

START_TEST(run_may_bring_its_own_workspace)
{
    CALLER(user, "");
    assert_ok(plan(&user, "detour.cl n=100", NULL));
    kjit_buffer *own;
    assert_ok(kjit_buffer_create(user.ctx, 2048 + 128, &own));
    kjit_arg workspace = kjit_buf("workspace", own);
    assert_ok(RUN(user, ARRAYS(user), kjit_offset(workspace, 128)));
    assert_slope(&user, 1);
    float used;
    assert_ok(kjit_buffer_read(own, 128 + 2048 - 8 * sizeof used, &used, sizeof used));
    ck_assert_float_eq(used, 7);

    assert_fails(RUN(user, ARRAYS(user), kjit_offset(workspace, 256)), KJIT_ERROR_INPUT, "2048 bytes at offset 256");
    assert_fails(RUN(user, ARRAYS(user), kjit_offset(workspace, 64)), KJIT_ERROR_INPUT,
                 "'workspace': it is not aligned to 128");
    kjit_buffer_destroy(own);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, write_detour, NULL);
    tcase_add_test(tests, max_workspace_bounds_the_choice_and_the_search);
    tcase_add_test(tests, every_row_and_swap_takes_turns_at_one_workspace_and_keeps_within_it);
    tcase_add_test(tests, run_may_bring_its_own_workspace);
}
