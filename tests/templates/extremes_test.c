/* gemm with sizes and arguments that the conformance harness does not draw. */
#include "tests/support/emulated.h"
#include "tests/support/test.h"

#include <math.h>

static kjit_arg filled(kjit_context *ctx, kjit_plan *plan, const char *name, float value)
{
    double bytes;
    kjit_buffer *buffer;
    assert_ok(kjit_plan_number(plan, kj_format(arena, "bytes.%s", name), &bytes));
    float *values = kj_alloc(arena, (size_t)bytes, 1);
    for (size_t i = 0; i < (size_t)bytes / sizeof value; i++)
        values[i] = value;
    assert_ok(kjit_buffer_create(ctx, (size_t)bytes, &buffer));
    assert_ok(kjit_buffer_write(buffer, 0, values, (size_t)bytes));
    return kjit_buf(name, buffer);
}

/* One running sum of these would be 1% off. */
START_TEST(long_sum_does_not_stall)
{
    static const char *const keys[] = {"", "variant=packed", "variant=skinny", "variant=skinny tb=1"};
    enum { TERMS = 1000003 };
    kjit_context *ctx;
    kjit_plan *plan;
    float result;
    assert_ok(kjit_open("device=cpu", &ctx));
    assert_ok(kjit_plan_create(ctx, kj_format(arena, "gemm m=2 n=8 k=%d %s", TERMS, keys[_i]), NULL, NULL, 0, &plan));
    kjit_arg args[] = {filled(ctx, plan, "c", NAN), filled(ctx, plan, "a", 0.1F), filled(ctx, plan, "b", 1)};
    assert_ok(kjit_run(plan, args, KJ_COUNT(args), NULL));
    assert_ok(kjit_buffer_read(args[0].memory, 0, &result, sizeof result));
    ck_assert_double_eq_tol(result, 0.1 * TERMS, 1e-4 * 0.1 * TERMS);

    for (size_t i = 0; i < KJ_COUNT(args); i++)
        kjit_buffer_destroy(args[i].memory);
    kjit_plan_destroy(plan);
    kjit_close(ctx);
}
END_TEST

START_TEST(only_an_epilogue_works_in_place)
{
    kjit_context *ctx;
    kjit_plan *plan;
    float results[4];
    assert_ok(kjit_open("device=cpu", &ctx));
    assert_ok(kjit_plan_create(ctx, "gemm m=2 n=2 k=2 epilogue=acc+old", NULL, NULL, 0, &plan));
    kjit_arg a = filled(ctx, plan, "a", 2), c = filled(ctx, plan, "c", 1), old = kjit_buf("old", c.memory);
    assert_fails(kjit_run(plan, (kjit_arg[]){a, kjit_buf("b", c.memory), c, old}, 4, NULL), KJIT_ERROR_INPUT,
                 "'c' and 'b' are the same memory");
    assert_ok(kjit_run(plan, (kjit_arg[]){a, kjit_buf("b", a.memory), c, old}, 4, NULL));
    assert_ok(kjit_buffer_read(c.memory, 0, results, sizeof results));
    for (size_t i = 0; i < KJ_COUNT(results); i++)
        ck_assert_float_eq(results[i], 9);

    kjit_buffer_destroy(a.memory);
    kjit_buffer_destroy(c.memory);
    kjit_plan_destroy(plan);
    kjit_close(ctx);
}
END_TEST

START_TEST(an_operand_works_in_place_only_element_for_element)
{
    static const char *const specs[] = {"map expr=x shape=4,4 x_strides=1,4", "map expr=x shape=4,4 x_shape=4",
                                        "map expr=x shape=4,4 x_dtype=f16", "reduce fn=sum shape=4,4 axis=0"};
    static _Alignas(16) float both[16];
    kjit_context *ctx;
    assert_ok(kjit_open("device=cpu", &ctx));
    for (size_t i = 0; i < KJ_COUNT(specs); i++) {
        kjit_plan *plan;
        assert_ok(kjit_plan_create(ctx, specs[i], NULL, NULL, 0, &plan));
        assert_fails(kjit_run(plan, (kjit_arg[]){kjit_ptr("x", both), kjit_ptr("out", both)}, 2, NULL),
                     KJIT_ERROR_INPUT, "the same memory");
        kjit_plan_destroy(plan);
    }
    kjit_close(ctx);
}
END_TEST

/* Pointers in the declared order take a shorter way through kjit_run. */
START_TEST(plain_pointers_are_checked_like_any_arguments)
{
    static _Alignas(16) float a[] = {1, 2, 3, 4, 0}, b[] = {5, 6, 7, 8}, c[4];
    kjit_context *ctx;
    kjit_plan *plan;
    assert_ok(kjit_open("device=cpu", &ctx));
    assert_ok(kjit_plan_create(ctx, "gemm m=2 n=2 k=2 alpha=2", NULL, NULL, 0, &plan));
#define RUN(first, name, last)                                                                                         \
    kjit_run(plan, (kjit_arg[]){kjit_ptr("a", first), kjit_ptr("b", b), kjit_ptr(name, last)}, 3, NULL)
    assert_ok(RUN(a, "c", c));
    ck_assert(c[0] == 38 && c[1] == 44 && c[2] == 86 && c[3] == 100);
    assert_fails(RUN(a + 1, "c", c), KJIT_ERROR_INPUT, "align=4");
    assert_fails(RUN(a, "d", c), KJIT_ERROR_INPUT, "unknown argument 'd'");
    assert_fails(RUN(a, "c", a), KJIT_ERROR_INPUT, "the same memory");
    assert_fails(RUN(a, "c", NULL), KJIT_ERROR_INPUT, "null");
    kjit_plan_destroy(plan);
    kjit_close(ctx);
}
END_TEST

/* Tuning fails unless the pinned variant agrees with the reference. */
START_TEST(gpu_variant_is_right_with_64_bit_indices)
{
    static const char *const variants[] = {"tiled", "mma", "wgmma"};
    kjit_context *ctx;
    kjit_plan *plan;
    const char *source;
    use_emulated_cuda(90);
    assert_ok(kjit_open("device=cuda", &ctx));
    const char *spec = kj_format(arena, "gemm m=2 n=72 k=136 lda=2097152 dtype=f16 variant=%s", variants[_i]);
    assert_ok(kjit_plan_create(ctx, spec, "effort=tune evals=1", NULL, 0, &plan));
    assert_ok(kjit_plan_text(plan, "source", &source));
    assert_contains(source, "typedef i64 isize;");
    kjit_plan_destroy(plan);
    kjit_close(ctx);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, long_sum_does_not_stall, 0, 4);
    tcase_add_test(tests, only_an_epilogue_works_in_place);
    tcase_add_test(tests, an_operand_works_in_place_only_element_for_element);
    tcase_add_test(tests, plain_pointers_are_checked_like_any_arguments);
    if (can_emulate_cuda("64-bit indices on CUDA"))
        tcase_add_loop_test(tests, gpu_variant_is_right_with_64_bit_indices, 0, 3);
}
