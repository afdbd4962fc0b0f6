/* profile=1 on each backend. */
#include "tests/api/gemm.h"
#include "tests/support/emulated.h"

static const char *const DEVICES[] = {"cpu", "opencl", "cuda"};

START_TEST(device_time_is_added_up_for_each_plan_once_its_runs_are_done)
{
    if (kj_same(DEVICES[_i], "cuda"))
        ck_assert(use_emulated_cuda(80));
    __attribute__((cleanup(close_context))) kjit_context *ctx;
    assert_ok(kjit_open(kj_format(arena, "device=%s profile=1", DEVICES[_i]), &ctx));
    PLAN(plan, ctx, GEMM(32) " variant=reference", NULL);
    PLAN(idle, ctx, GEMM(32) " variant=reference", NULL);
    static const matrices zeros;
    kjit_buffer *memory;
    assert_ok(kjit_buffer_create(ctx, sizeof zeros, &memory));
    assert_ok(kjit_buffer_write(memory, 0, &zeros, sizeof zeros));
    kjit_arg args[] = {kjit_buf("a", memory), kjit_buf("b", memory),
                       kjit_offset(kjit_buf("c", memory), offsetof(matrices, c))};

    double last_ms = 0, ms;
    for (int runs = 2; runs <= 4; runs += 2, last_ms = ms) {
        assert_ok(kjit_run(plan, args, 3, NULL));
        assert_ok(kjit_run(plan, args, 3, NULL));
        ck_assert_int_le(number_of(plan, "timed_runs"), runs);
        assert_fails(kjit_run(plan, args, 2, NULL), KJIT_ERROR_INPUT, "missing");
        assert_ok(kjit_wait(ctx, NULL));
        assert_ok(kjit_plan_number(plan, "device_ms", &ms));
        ck_assert_int_eq(number_of(plan, "timed_runs"), runs);
        ck_assert_double_gt(ms, last_ms);
    }
    ck_assert_int_eq(number_of(idle, "timed_runs"), 0);
    kjit_buffer_destroy(memory);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, device_time_is_added_up_for_each_plan_once_its_runs_are_done, 0,
                        can_emulate_cuda("profiling on CUDA") ? 3 : 2);
}
