/* The tuner, its worker and the store, unchanged, on the emulated driver. */
#include "api/plan.h"
#include "tests/cuda/fixture.h"
#include "tuner/fitness.h"

#include <stdlib.h>

static const char *plan_text(const session *own, const char *key)
{
    const char *text;
    assert_ok(kjit_plan_text(own->plan, key, &text));
    return text;
}

START_TEST(winner_serves_another_process_without_a_compile)
{
    ck_assert(use_emulated_cuda(90));
    write_template(kj_format(arena, "#pragma kjit tune BLOCK = [32, 64, 512]\n%s",
                             saxpy_after("", "grid(cdiv(n, BLOCK)) block(BLOCK)")));
    const char *tuned = run_cli("tune saxpy.cu --evals 3");
    assert_contains(tuned, "3 (3 new, 0 failed)");

    SESSION(own, 90);
    double compiled;
    assert_ok(plan(&own, NULL));
    ck_assert_str_eq(plan_text(&own, "origin"), "winner");
    assert_contains(tuned, plan_text(&own, "config"));
    assert_ok(kjit_context_number(own.ctx, "compiled", &compiled));
    ck_assert_double_eq(compiled, 0);
    assert_ok(run(&own, 2, NULL));
    assert_y(&own, 2);
}
END_TEST

static const struct {
    const char *mistake, *reason;
} FAULTS[] = {
    {"y[i + 100000] = 0;", "CUDA_ERROR_ILLEGAL_ADDRESS"},
    {"*(float2 *)(y + 1) = make_float2(0, 0);", "CUDA_ERROR_MISALIGNED_ADDRESS"},
    {"while (*(volatile const float *)x != 12345) {}", "deadlock"},
    {"y[n] = 0;", "past the end"},
    {"__shared__ float s[64]; s[threadIdx.x] = alpha; alpha = s[63 - threadIdx.x];", "should be"},
};

START_TEST(faulty_candidate_costs_one_trial_and_never_wins)
{
    ck_assert(use_emulated_cuda(80));
    setenv("KJIT_LOG", "1", 1);
    const char *first = kj_format(arena, "if (MODE == 1) { %s }", FAULTS[_i].mistake);
    write_template(kj_format(arena, "#pragma kjit tune MODE = [0, 1, 2]\n%s", saxpy_after(first, "grid(5) block(64)")));

    const char *tuned = run_cli("tune saxpy.cu --evals 3"), *trial = strstr(tuned, "tune: MODE=1");
    assert_contains(tuned, "3 (3 new, 1 failed)");
    ck_assert_ptr_nonnull(trial);
    assert_contains(kj_copy(arena, trial, strcspn(trial, "\n")), FAULTS[_i].reason);

    unsetenv("KJIT_LOG");
    SESSION(own, 80);
    assert_ok(plan(&own, NULL));
    ck_assert_str_eq(plan_text(&own, "origin"), "winner");
    ck_assert_str_ne(plan_text(&own, "config"), "MODE=1");
}
END_TEST

/* A thread keeps LOCAL floats in local memory. */
static void write_with_local_memory(const char *values)
{
    static const char DETOUR[] = "if (LOCAL) { volatile float own[LOCAL + !LOCAL]; own[i % (LOCAL + !LOCAL)] = alpha;"
                                 " alpha = own[i % (LOCAL + !LOCAL)]; }";
    write_template(kj_format(arena, "#pragma kjit tune LOCAL = %s\n%s", values,
                             saxpy_after(DETOUR, "grid(5) block(64) shared(40960)")));
}

START_TEST(program_tells_what_its_kernels_take)
{
    SESSION(own, 90);
    write_with_local_memory("[128]");
    assert_ok(plan(&own, NULL));
    kj_usages kernels;
    assert_ok(kj_program_usage(own.plan->core->newest_row->module->program, arena, &kernels));
    ck_assert_uint_eq(kernels.count, 1);
    kj_usage *usage = kernels.items;
    ck_assert_int_gt(usage->registers, 0);
    ck_assert_int_eq(usage->local_bytes, 512);
    ck_assert_int_eq(usage->threads, 64);
    ck_assert_int_eq(usage->shared_bytes, 40960);
    ck_assert_int_eq(usage->resident_blocks, 5); /* of 41 KiB each, in 228 */

    assert_ok(kj_check_fitness(kernels, false));
    usage->resident_blocks = 0;
    assert_fails(kj_check_fitness(kernels, false), KJIT_ERROR_TUNING, "kernel 'saxpy' cannot be resident");
}
END_TEST

START_TEST(heavy_spill_is_rejected_beside_a_config_that_has_none)
{
    ck_assert(use_emulated_cuda(90));
    write_with_local_memory("[0, 32, 128]");
    const char *tuned = run_cli("tune saxpy.cu --evals 3");
    assert_contains(tuned, "3 (3 new, 1 failed)");
    assert_contains(tuned, "rejected  LOCAL=128: kernel 'saxpy' spills heavily, and other configs do not: a thread has "
                           "512 bytes of local memory");
    assert_contains(run_cli("tune saxpy.cu LOCAL=128"), "1 (1 new, 0 failed)");
}
END_TEST

static const char *const SPILLING_DEFAULTS[] = {"[128, 0]", "[128, 1024]"};

START_TEST(default_that_spills_and_kernel_that_always_does_are_tuned)
{
    ck_assert(use_emulated_cuda(90));
    write_with_local_memory(SPILLING_DEFAULTS[_i]);
    start_trace();
    assert_contains(run_cli("tune saxpy.cu --evals 2"), "2 (2 new, 0 failed)");
    ck_assert_uint_eq(traced("load main").count, 3);
    ck_assert_uint_eq(traced("load other").count, 0);
}
END_TEST

static kjit_status list_trial(void *configs, const kj_trial *trial)
{
    KJ_NEED(KJ_PUSH(arena, (kj_names *)configs, kj_copy_text(arena, trial->config)));
    return KJIT_OK;
}

static bool wants_two_trials(void *user, const kj_progress *progress)
{
    (void)user;
    return progress->trials < 2;
}

START_TEST(slow_compile_does_not_hold_up_those_behind_it)
{
    setenv("KJIT_EMULATED_STALL", "#define MODE 1\n", true);
    SESSION(own, 90);
    write_template(kj_format(arena, "#pragma kjit tune MODE = [0, 1, 2]\n%s", saxpy_after("", "grid(5) block(64)")));
    kj_names tried = {0};
    kj_space space;
    kj_tuning tuning = {
        .facts = own.ctx->facts, .space = &space, .keep = list_trial, .watch = wants_two_trials, .user = &tried};
    ck_assert(KJ_PUSH(arena, &tuning.hints, "MODE=1"));
    assert_ok(kj_problem_parse(arena, "saxpy.cu", &tuning.problem));
    assert_ok(kj_problem_space(arena, tuning.problem, tuning.facts, &space));
    assert_ok(kj_tune(arena, &tuning, &(kj_tuned){0}));
    ck_assert_uint_eq(tried.count, 2);
    ck_assert_str_eq(tried.items[0], "MODE=0");
    ck_assert_str_eq(tried.items[1], "MODE=2");
}
END_TEST

void add_tests(TCase *tests)
{
    if (!can_emulate_cuda("tuning on CUDA"))
        return;
    tcase_add_test(tests, winner_serves_another_process_without_a_compile);
    tcase_add_loop_test(tests, faulty_candidate_costs_one_trial_and_never_wins, 0, KJ_COUNT(FAULTS));
    tcase_add_test(tests, program_tells_what_its_kernels_take);
    tcase_add_test(tests, heavy_spill_is_rejected_beside_a_config_that_has_none);
    tcase_add_loop_test(tests, default_that_spills_and_kernel_that_always_does_are_tuned, 0,
                        KJ_COUNT(SPILLING_DEFAULTS));
    tcase_add_test(tests, slow_compile_does_not_hold_up_those_behind_it);
}
