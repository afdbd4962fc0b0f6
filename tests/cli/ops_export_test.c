/* Each built-in op as a caller meets it outside the CLI: exported as C, and for map, run in place. */
#include "tests/cli/shipping.h"

/* Several have a workspace, more than one launch, a prepared constant or an array that is both read and written. */
static const struct {
    const char *spec;
    int problems;
} SPECS[] = {
    {"map shape=5,3..8 expr='a * x + gelu(y)' a=2 y_shape=shape[1]", 2},
    {"map shape=1..2 expr='relu(x) * relu(-y)'", 2}, /* whose few results are all zero for most inputs */
    {"softmax shape=3,1..2 log=1", 2},
    {"reduce shape=3,40000 fn=norm expr='x - y'", 1},
    {"gemv m=33 n=700 ta=1 dtype=bf16 beta=2", 1},
    {"softmax shape=3,129..256 dtype=f16", 1},
    {"layernorm shape=7,131", 1},
    {"batchnorm shape=4,5,33 mode=training", 1},
    {"metrics shape=3,515 dtype=f64", 1},
    {"conv2d shape=1,5,9,11 filter_shape=7,5,3,3 pad=1 epilogue='relu(acc + bias)' constant=filter", 1},
    {"pool2d shape=1..2,9,11,5 layout=nhwc window=3 stride=2 pad=1", 2},
    {"spmv m=300 n=200 nnz=2000 trans=1 beta=2 constant=matrix_values", 1},
    {"spmv m=300 n=300 nnz=2000 symmetric=1 dtype=f64 index=i64", 1},
    {"trsv n=300 nnz=2000 uplo=upper constant=matrix_values", 1},
    {"trsv n=40 nnz=100 variant=levels", 1},
};

START_TEST(every_op_exports_and_passes_its_own_test)
{
    int problems = 0;
    use_device(_i);
    for (size_t i = 0; i < KJ_COUNT(SPECS); i++) {
        tune(SPECS[i].spec);
        problems += SPECS[i].problems;
    }
    ck_assert_uint_eq(json_array_size(list(ask("kjit export --name ops -o ops"), "functions")), KJ_COUNT(SPECS));
    build_export_test("ops");
    result ended = run_export_test("ops", ALONE);
    ck_assert_msg(ended.status == 0, "%.2000s%.1000s", ended.out, ended.err);
    assert_contains(ended.out, kj_format(arena, "%d passed, 0 failed, 0 unchecked", problems));
}
END_TEST

/* The size is odd, so that a last vector which overlapped the one before would apply the expression twice. */
START_TEST(map_runs_in_place)
{
    enum { COUNT = 3 * 10007 };
    kjit_context *ctx;
    kjit_plan *plan;
    kjit_buffer *x, *y;
    float *values = KJ_NEW(arena, float, COUNT), steps[] = {1, 2, 3};
    for (int i = 0; i < COUNT; i++)
        values[i] = (float)i;
    use_device(_i);
    assert_ok(kjit_open(NULL, &ctx));
    assert_ok(kjit_plan_create(ctx, "map shape=3,10007 expr='2 * x + y' y_shape=3,1", NULL, NULL, 0, &plan));
    assert_ok(kjit_buffer_create(ctx, COUNT * sizeof *values, &x));
    assert_ok(kjit_buffer_create(ctx, sizeof steps, &y));
    assert_ok(kjit_buffer_write(x, 0, values, COUNT * sizeof *values));
    assert_ok(kjit_buffer_write(y, 0, steps, sizeof steps));

    kjit_arg args[] = {kjit_buf("x", x), kjit_buf("y", y), kjit_buf("out", x)};
    assert_ok(kjit_run(plan, args, KJ_COUNT(args), NULL));
    assert_ok(kjit_buffer_read(x, 0, values, COUNT * sizeof *values));
    for (int i = 0; i < COUNT; i++)
        if (values[i] != (float)(2 * i) + steps[i / (COUNT / 3)])
            ck_abort_msg("element %d is %g", i, values[i]);
    kjit_buffer_destroy(x);
    kjit_buffer_destroy(y);
    kjit_plan_destroy(plan);
    kjit_close(ctx);
}
END_TEST

void add_tests(TCase *tests)
{
    int devices = count_devices("the ops' exports for CUDA");
    tcase_add_loop_test(tests, every_op_exports_and_passes_its_own_test, 0, devices);
    tcase_add_loop_test(tests, map_runs_in_place, 0, devices);
}
