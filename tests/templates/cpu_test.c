/* gemm on the cpu backend, through the public API and on the host's own arrays. */
#include "base/dtype.h"
#include "tests/support/test.h"

#include <glob.h>
#include <math.h>
#include <stdlib.h>

static kjit_context *open_cpu(const char *options)
{
    kjit_context *ctx;
    assert_ok(kjit_open(kj_format(arena, "device=cpu %s", options), &ctx));
    return ctx;
}

/* Multiplies 1 by a row of values, which converts them. */
static void *convert(kj_dtype from, const void *values, size_t count, kj_dtype to)
{
    kjit_context *ctx = open_cpu("");
    kjit_plan *plan;
    const char *spec = kj_format(arena, "gemm m=1 n=%zu k=1 dtype=%s out_dtype=%s variant=direct", count,
                                 kj_dtype_name(from), kj_dtype_name(to));
    void *one = KJ_NEW(arena, double, 1), *results = kj_alloc(arena, count, kj_dtype_bytes(to));
    kj_dtype_narrow(from, &(double){1}, 1, one);
    assert_ok(kjit_plan_create(ctx, spec, NULL, NULL, 0, &plan));
    kjit_arg args[] = {kjit_ptr("a", one), kjit_ptr("b", (void *)values), kjit_ptr("c", results)};
    assert_ok(kjit_run(plan, args, KJ_COUNT(args), NULL));
    kjit_plan_destroy(plan);
    kjit_close(ctx);
    return results;
}

static double value_at(kj_dtype dtype, const void *values, size_t index)
{
    double value;
    kj_dtype_widen(dtype, (const char *)values + index * kj_dtype_bytes(dtype), 1, &value);
    return value;
}

static void assert_converts(kj_dtype from, const void *values, size_t count, kj_dtype to)
{
    const void *results = convert(from, values, count, to);
    for (size_t i = 0; i < count; i++) {
        double given = value_at(from, values, i), got = value_at(to, results, i), element;
        kj_dtype_narrow(to, &given, 1, &element);
        double want = value_at(to, &element, 0);
        if (got != want && !(isnan(got) && isnan(want)))
            ck_abort_msg("%a became %a in %s, not %a", given, got, kj_dtype_name(to), want);
    }
}

/* The dialect does this in software where the processor can't, so x86-64 is held to its oldest instructions. */
START_TEST(every_f16_widens_exactly_and_every_tie_rounds_to_even)
{
    enum { HALVES = 1 << 16, NEAR_TIES = 3 << 20 };
#ifdef __x86_64__
    setenv("KJIT_CPU_TARGET", "x86-64", 1);
#endif
    uint16_t *halves = KJ_NEW(arena, uint16_t, HALVES);
    for (uint32_t i = 0; i < HALVES; i++)
        halves[i] = (uint16_t)i;
    assert_converts(KJ_F16, halves, HALVES, KJ_F32);

    uint32_t *near_ties = KJ_NEW(arena, uint32_t, NEAR_TIES);
    for (uint32_t i = 0; i < NEAR_TIES; i++)
        near_ties[i] = (i / 3 << 12) + i % 3 - 1;
    assert_converts(KJ_F32, near_ties, NEAR_TIES, KJ_F16);
}
END_TEST

static size_t count_threads(void)
{
    glob_t tasks;
    ck_assert_int_eq(glob("/proc/self/task/*", 0, NULL, &tasks), 0);
    size_t count = tasks.gl_pathc;
    globfree(&tasks);
    return count;
}

START_TEST(threads_start_only_for_a_problem_that_can_use_them)
{
    setenv("KJIT_THREADS", "9", 1);
    assert_fails(kjit_open("device=cpu threads=-1", &(kjit_context *){0}), KJIT_ERROR_INPUT, "threads must be");
    kjit_context *ctx = open_cpu("threads=6");
    kjit_plan *small, *large;
    size_t before = count_threads();
    assert_ok(kjit_plan_create(ctx, "gemm m=16 n=16 k=16", NULL, NULL, 0, &small));
    ck_assert_uint_eq(count_threads(), before);
    assert_ok(kjit_plan_create(ctx, "gemm m=192 n=192 k=192", NULL, NULL, 0, &large));
    ck_assert_uint_ge(count_threads(), before + 5); /* a sanitizer may add one of its own */
    ck_assert_uint_lt(count_threads(), before + 8);
    kjit_plan_destroy(small);
    kjit_plan_destroy(large);
    kjit_close(ctx);
}
END_TEST

static const char *origin_with(const char *context_options, const char *plan_options)
{
    kjit_context *ctx = open_cpu(context_options);
    kjit_plan *plan;
    const char *origin;
    assert_ok(kjit_plan_create(ctx, "gemm m=96 n=64 k=64", plan_options, NULL, 0, &plan));
    assert_ok(kjit_plan_text(plan, "origin", &origin));
    origin = kj_copy_text(arena, origin);
    kjit_plan_destroy(plan);
    kjit_close(ctx);
    return origin;
}

START_TEST(winner_is_for_its_number_of_threads_and_needs_no_compiler)
{
    setenv("KJIT_THREADS", "many", 1); /* which a worker would refuse, unless it is told the number */
    ck_assert_str_eq(origin_with("threads=3", "effort=tune evals=2"), "winner");
    ck_assert_str_eq(origin_with("threads=3", NULL), "winner");
    ck_assert_str_eq(origin_with("threads=1", NULL), "default");
    setenv("KJIT_CC", "absent", 1);
    ck_assert_str_eq(origin_with("threads=3", "effort=stored"), "winner");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, every_f16_widens_exactly_and_every_tie_rounds_to_even);
    tcase_add_test(tests, threads_start_only_for_a_problem_that_can_use_them);
    tcase_add_test(tests, winner_is_for_its_number_of_threads_and_needs_no_compiler);
}
