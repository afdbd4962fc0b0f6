/* Fused expressions as kernels compute them. With a and b all zeros, an epilogue is a map over its operands. */
#include "base/expr.h"
#include "tests/support/emulated.h"
#include "tests/support/test.h"

#include <math.h>
#include <stdlib.h>

static kjit_arg upload(kjit_context *ctx, const char *name, kj_dtype dtype, const double *values, size_t count)
{
    kjit_buffer *buffer;
    void *host = kj_alloc(arena, count, kj_dtype_bytes(dtype));
    kj_dtype_narrow(dtype, values, count, host);
    assert_ok(kjit_buffer_create(ctx, count * kj_dtype_bytes(dtype), &buffer));
    assert_ok(kjit_buffer_write(buffer, 0, host, count * kj_dtype_bytes(dtype)));
    return kjit_buf(name, buffer);
}

/* Gives a row for each expression of `x`, with its value at each point. One kernel does all, as compiling is slow. */
static double *tabulate(kj_dtype dtype, const char *const *expressions, size_t rows, const double *points, size_t count)
{
    kj_dtype item = dtype == KJ_I32 ? KJ_I8 : dtype;
    kj_text spec = {.arena = arena};
    kj_text_add(&spec, "gemm m=%zu n=%zu k=1 dtype=%s x_shape=n row_shape=m,1 epilogue='", rows, count,
                kj_dtype_name(item));
    for (size_t i = 0; i < rows; i++)
        kj_text_add(&spec, "(%s) if row == %zu else ", expressions[i], i);
    kj_text_add(&spec, "acc'");
    const char *device = getenv("KJIT_DEVICE");
    if (device && kj_same(device, "cuda")) /* the others would compile all that for each of a thread's results */
        kj_text_add(&spec, " variant=reference");

    kjit_context *ctx;
    kjit_plan *plan;
    assert_ok(kjit_open(NULL, &ctx));
    assert_ok(kjit_plan_create(ctx, kj_text_string(&spec), NULL, NULL, 0, &plan));
    double *table = KJ_NEW(arena, double, rows *count), *numbers = KJ_NEW(arena, double, rows);
    for (size_t i = 0; i < rows; i++)
        numbers[i] = (double)i;
    kjit_arg args[] = {upload(ctx, "c", dtype, table, rows * count), upload(ctx, "a", item, table, rows),
                       upload(ctx, "b", item, table, count), upload(ctx, "x", dtype, points, count),
                       upload(ctx, "row", dtype, numbers, rows)};
    assert_ok(kjit_run(plan, args, KJ_COUNT(args), NULL));

    void *results = kj_alloc(arena, rows * count, kj_dtype_bytes(dtype));
    assert_ok(kjit_buffer_read(args[0].memory, 0, results, rows * count * kj_dtype_bytes(dtype)));
    kj_dtype_widen(dtype, results, rows * count, table);
    for (size_t i = 0; i < KJ_COUNT(args); i++)
        kjit_buffer_destroy(args[i].memory);
    kjit_plan_destroy(plan);
    kjit_close(ctx);
    return table;
}

static double rounded(kj_dtype dtype, double value)
{
    double element;
    kj_dtype_narrow(dtype, &value, 1, &element);
    kj_dtype_widen(dtype, &element, 1, &value);
    return value;
}

static void assert_agreement(kj_dtype dtype, const char *const *expressions, size_t rows, const double *points,
                             size_t count)
{
    const double *table = tabulate(dtype, expressions, rows, points, count);
    for (size_t at = 0; at < rows * count; at++) {
        const kj_expr *tree;
        const kj_scope *scope = NULL;
        kj_value value;
        double x = rounded(dtype, points[at % count]), got = table[at];
        assert_ok(kj_expr_parse(arena, expressions[at / count], &tree));
        assert_ok(kj_scope_constant(arena, &scope, "x", dtype == KJ_I32 ? kj_int((int64_t)x) : kj_real(x)));
        assert_ok(kj_expr_value(arena, tree, scope, &value));

        double want = rounded(dtype, kj_value_real(value));
        double slack = isfinite(want) ? 8 * kj_dtype_epsilon(dtype) * (fabs(want) + fmin(fabs(x), 1)) : 0;
        ck_assert_msg(got == want || (isnan(got) && isnan(want)) || fabs(got - want) <= slack,
                      "%s at %g is %.9g, not %.9g", expressions[at / count], x, got, want);
    }
}

/* A loop takes so many turns on OpenCL, then on the cpu backend, and then on the emulated GPU. */
static void choose_device(int turn, int turns)
{
    setenv("KJIT_DEVICE", turn < turns ? "opencl" : turn >= 2 * turns && use_emulated_cuda(90) ? "cuda" : "cpu", 1);
}

START_TEST(kernel_and_evaluator_agree_on_reals)
{
    static const char *const expressions[] = {
        "relu(x)",     "sigmoid(x)", "tanh(x)",       "gelu(x)",        "swish(x)",       "exp(x)",
        "erf(x)",      "log(x)",     "log2(x)",       "log1p(x)",       "expm1(x)",       "sqrt(x)",
        "rsqrt(x)",    "sin(x)",     "cos(x)",        "tan(x)",         "abs(x)",         "floor(x)",
        "ceil(x)",     "round(x)",   "pow(x, 3)",     "min(x, 1, 2.5)", "max(0, x)",      "x // 0.75",
        "x % -1.5",    "x**3",       "2**x",          "-1 < x <= 2",    "x and 7 or 3.0", "x if x > 1 else -inf",
        "(not x) - x", "x / 0",      "float(x != x)", "x + nan",
    };
    static const double points[] = {0,  1e-30, 0.3, -0.3, 1,    -1,    2.5,      -2.5,      7,  -7,
                                    60, -60,   1e4, -1e4, 1e30, -1e30, INFINITY, -INFINITY, NAN};
    choose_device(_i, 2);
    assert_agreement(_i % 2 ? KJ_F64 : KJ_F32, expressions, KJ_COUNT(expressions), points, KJ_COUNT(points));
}
END_TEST

START_TEST(kernel_and_evaluator_agree_on_integers)
{
    static const char *const expressions[] = {
        "x // 7",      "x // -7",           "x % 7",  "x % -7",          "x // -1", "relu(x)",
        "abs(x) - 1",  "min(x, 5)",         "x >> 3", "(x << 20) >> 21", "x >> 70", "(x & 255) | 3 ^ ~x",
        "x**2 % 1001", "int(x % 100 / -8)", "x or 4", "floor(x) + 1",
    };
    static const double points[] = {0, 1, -1, 6, -6, 7, -7, 8, -8, 16777217, -16777217, 2147483646, -2147483646};
    choose_device(_i, 1);
    assert_agreement(KJ_I32, expressions, KJ_COUNT(expressions), points, KJ_COUNT(points));
}
END_TEST

START_TEST(integer_results_saturate_and_nothing_traps)
{
    static const char *const expressions[] = {"x * 1000000", "x // 0", "x % 0", "int(x * inf)"};
    static const double points[] = {5000, -5000, 0};
    static const double wanted[] = {INT32_MAX, INT32_MIN, 0, 0, 0, 0, 0, 0, 0, INT32_MAX, INT32_MIN, 0};
    choose_device(0, 1);
    ck_assert_mem_eq(tabulate(KJ_I32, expressions, KJ_COUNT(expressions), points, 3), wanted, sizeof wanted);
}
END_TEST

/* Any difference in how a sum is rounded could turn a result from 0 to 1. */
START_TEST(epilogue_with_a_step_can_be_tuned)
{
    kjit_context *ctx;
    kjit_plan *plan;
    const char *origin;
    assert_ok(kjit_open("device=opencl", &ctx));
    assert_ok(kjit_plan_create(ctx, "gemm m=64 n=64 k=4096 epilogue='acc * 100 % 1 > 0.5'", "effort=tune evals=2", NULL,
                               0, &plan));
    assert_ok(kjit_plan_text(plan, "origin", &origin));
    ck_assert_str_eq(origin, "winner");
    kjit_plan_destroy(plan);
    kjit_close(ctx);
}
END_TEST

void add_tests(TCase *tests)
{
    int devices = can_emulate_cuda("epilogues on CUDA") ? 3 : 2;
    tcase_add_loop_test(tests, kernel_and_evaluator_agree_on_reals, 0, 2 * devices);
    tcase_add_loop_test(tests, kernel_and_evaluator_agree_on_integers, 0, devices);
    tcase_add_test(tests, integer_results_saturate_and_nothing_traps);
    tcase_add_test(tests, epilogue_with_a_step_can_be_tuned);
}
