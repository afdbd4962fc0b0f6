/* The tuner, its worker and the store, unchanged, on the emulated driver. */
#include "tests/cuda/fixture.h"

#include <stdio.h>
#include <stdlib.h>

static const char *plan_text(const session *own, const char *key)
{
    const char *text;
    assert_ok(kjit_plan_text(own->plan, key, &text));
    return text;
}

/* Gives all that the command prints. */
static const char *run_cli(const char *arguments)
{
    FILE *output = popen(kj_format(arena, "'%s/kjit' --device cuda %s 2>&1", BUILD_DIR, arguments), "r");
    ck_assert_ptr_nonnull(output);
    kj_text text = {.arena = arena};
    for (char line[1024]; fgets(line, sizeof line, output);)
        kj_text_add(&text, "%s", line);
    ck_assert_msg(pclose(output) == 0, "kjit %s: %.1500s", arguments, kj_text_string(&text));
    return kj_text_string(&text);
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

void add_tests(TCase *tests)
{
    if (!can_emulate_cuda("tuning on CUDA"))
        return;
    tcase_add_test(tests, winner_serves_another_process_without_a_compile);
    tcase_add_loop_test(tests, faulty_candidate_costs_one_trial_and_never_wins, 0, KJ_COUNT(FAULTS));
}
