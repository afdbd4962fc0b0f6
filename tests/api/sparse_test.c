/* Sparse matrices given as CSR arrays. */
#include "kjit.h"
#include "tests/support/emulated.h"
#include "tests/support/test.h"

#include <math.h>
#include <time.h>

typedef struct csr {
    int offsets[4], columns[5];
    float values[5];
} csr;

/* 2 . .
 * 1 4 .
 * . 3 5, with the last row out of order */
static const csr LOWER = {{0, 1, 3, 5}, {0, 0, 1, 2, 1}, {2, 1, 4, 5, 3}};
#define SPMV "spmv m=3 n=3 nnz=5"
#define TRSV "trsv n=3 nnz=5"

static kjit_context *ctx;
static KJ_LIST(kjit_buffer *) buffers;

static void open_device(int device)
{
    static const char *const names[] = {"device=cpu", "device=opencl", "device=cuda"};
    if (device == 2)
        ck_assert(use_emulated_cuda(80));
    assert_ok(kjit_open(names[device], &ctx));
}

static void close_device(void)
{
    KJ_EACH (buffer, buffers)
        kjit_buffer_destroy(*buffer);
    kjit_close(ctx);
}

static kjit_arg array(const char *name, const void *data, size_t bytes)
{
    kjit_buffer *buffer;
    assert_ok(kjit_buffer_create(ctx, bytes, &buffer));
    assert_ok(kjit_buffer_write(buffer, 0, data, bytes));
    ck_assert(KJ_PUSH(arena, &buffers, buffer));
    return kjit_buf(name, buffer);
}

/* With 2 constants, the values are left to the runs. */
static kjit_status plan_for(const char *spec, const char *options, const csr *a, size_t constant_count, kjit_plan **out)
{
    kjit_arg constants[] = {array("matrix_offsets", a->offsets, sizeof a->offsets),
                            array("matrix_columns", a->columns, sizeof a->columns),
                            array("matrix_values", a->values, sizeof a->values)};
    return kjit_plan_create(ctx, spec, options, constants, constant_count, out);
}

static void assert_gives(kjit_plan *plan, const char *from, const char *to, const float *values, const float given[3],
                         const float wanted[3])
{
    float got[3] = {NAN, NAN, NAN};
    kjit_arg args[] = {array(from, given, sizeof got), array(to, got, sizeof got),
                       array("matrix_values", values ? values : LOWER.values, sizeof LOWER.values)};
    assert_ok(kjit_run(plan, args, values ? 3 : 2, NULL));
    assert_ok(kjit_buffer_read(args[1].memory, 0, got, sizeof got));
    for (int i = 0; i < 3; i++)
        ck_assert_float_eq_tol(got[i], wanted[i], 1e-5);
}

static const struct {
    const char *spec;
    csr matrix;
    const char *error;
} FAULTS[] = {
    {SPMV, {{1, 2, 4, 6}, {1, 1, 2, 3, 2}, {0}}, "spmv: matrix_offsets[0] is 1, and must be 0"},
    {SPMV, {{0, 1, 3, 4}, {0}, {0}}, "matrix_offsets[3] is 4, but the matrix has 5 entries"},
    {SPMV, {{0, 2000000000, 3, 5}, {0}, {0}}, "matrix_offsets[2] is less than the offset before it"},
    {SPMV, {{0, -7, 3, 5}, {0}, {0}}, "matrix_offsets[1] is less than the offset before it"},
    {SPMV, {{0, 1, 3, 5}, {0, 0, 3, 9, 1}, {0}}, "matrix_columns[2] is 3, but the matrix has 3 columns"},
    {SPMV " trans=1", {{0, 1, 3, 5}, {0, 0, 1, 2, -1}, {0}}, "matrix_columns[4] is -1"},
    {SPMV " symmetric=1",
     {{0, 1, 3, 5}, {0, 1, 2, 2, 1}, {0}},
     "row 2 has an entry below the diagonal and row 1 has one above"},
    {TRSV, {{0, 1, 3, 5}, {0, 0, 1, 2, 7}, {0}}, "trsv: matrix_columns[4] is 7"},
    {TRSV, {{0, 1, 3, 5}, {0, 0, 2, 0, 1}, {1, 1, 1, 1, 1}}, "trsv: row 1 has no pivot (row 2, counting from 1)"},
    {TRSV " trans=1",
     {{0, 1, 3, 5}, {0, 0, 1, 2, 1}, {2, 1, 4, 0, 3}},
     "row 2 has a zero pivot (row 3, counting from 1)"},
    {TRSV, {{0, 1, 3, 5}, {0, 1, 1, 2, 1}, {2, -4, 4, 5, 3}}, "row 1 has a zero pivot"},
    {TRSV, {{0, 1, 3, 5}, {0, 0, 1, 0, 1}, {0, 1, 1, 1, 1}}, "row 0 has a zero pivot"},
};

START_TEST(bad_matrix_is_refused_when_the_plan_is_made)
{
    kjit_plan *plan;
    open_device(_i);
    for (size_t i = 0; i < KJ_COUNT(FAULTS); i++)
        assert_fails(plan_for(FAULTS[i].spec, NULL, &FAULTS[i].matrix, 3, &plan), KJIT_ERROR_INPUT, FAULTS[i].error);
    assert_fails(plan_for(SPMV, "effort=tune evals=2", &FAULTS[4].matrix, 3, &plan), KJIT_ERROR_INPUT, FAULTS[4].error);
    assert_fails(plan_for(SPMV, NULL, &LOWER, 1, &plan), KJIT_ERROR_INPUT, "'matrix_columns': it is constant");
    close_device();
}
END_TEST

START_TEST(runs_bring_new_values_to_one_analysis)
{
    static const float other[] = {1, 2, 2, 4, -1};
    kjit_plan *multiply, *solve;
    open_device(_i);
    assert_ok(plan_for(SPMV " trans=1", NULL, &LOWER, 2, &multiply));
    assert_ok(plan_for(TRSV, NULL, &LOWER, 2, &solve));
    assert_gives(multiply, "x", "y", LOWER.values, (float[]){1, 2, 3}, (float[]){4, 17, 15});
    assert_gives(multiply, "x", "y", other, (float[]){1, 2, 3}, (float[]){5, 1, 12});
    assert_gives(solve, "b", "x", LOWER.values, (float[]){2, 9, 21}, (float[]){1, 2, 3});
    assert_gives(solve, "b", "x", other, (float[]){1, 6, 10}, (float[]){1, 2, 3});
    kjit_plan_destroy(multiply);
    kjit_plan_destroy(solve);
    close_device();
}
END_TEST

START_TEST(plans_of_one_program_keep_their_own_matrices)
{
    static const csr other = {{0, 2, 3, 5}, {0, 2, 1, 0, 2}, {1, 9, 2, 2, 4}};
    kjit_plan *first, *second;
    double compiled, bytes, ms;
    open_device(_i);
    assert_ok(plan_for(TRSV " variant=levels", NULL, &LOWER, 3, &first));
    assert_ok(plan_for(TRSV " variant=levels", NULL, &other, 3, &second));
    assert_ok(kjit_context_number(ctx, "compiled", &compiled));
    ck_assert_double_eq(compiled, 1);
    assert_gives(first, "b", "x", NULL, (float[]){2, 9, 21}, (float[]){1, 2, 3});
    assert_gives(second, "b", "x", NULL, (float[]){1, 4, 14}, (float[]){1, 2, 3});
    assert_ok(kjit_plan_number(first, "prepared_bytes", &bytes));
    assert_ok(kjit_plan_number(first, "prepare_ms", &ms));
    ck_assert(bytes >= sizeof LOWER.values && ms > 0);
    kjit_plan_destroy(first);
    kjit_plan_destroy(second);
    close_device();
}
END_TEST

START_TEST(background_search_swaps_in_a_prepared_winner)
{
    kjit_plan *plan;
    const char *origin;
    open_device(_i);
    assert_ok(plan_for(SPMV " symmetric=1", "effort=background evals=3", &LOWER, 3, &plan));
    for (double is_tuning = 1; is_tuning;) {
        assert_ok(kjit_plan_number(plan, "tuning", &is_tuning));
        assert_gives(plan, "x", "y", NULL, (float[]){1, 2, 3}, (float[]){4, 18, 21});
        nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
    }
    assert_ok(kjit_plan_text(plan, "origin", &origin));
    ck_assert_str_eq(origin, "winner");
    kjit_plan_destroy(plan);
    close_device();
}
END_TEST

void add_tests(TCase *tests)
{
    int devices = can_emulate_cuda("sparse plans on CUDA") ? 3 : 2;
    tcase_add_loop_test(tests, bad_matrix_is_refused_when_the_plan_is_made, 0, devices);
    tcase_add_loop_test(tests, runs_bring_new_values_to_one_analysis, 0, devices);
    tcase_add_loop_test(tests, plans_of_one_program_keep_their_own_matrices, 0, devices);
    tcase_add_test(tests, background_search_swaps_in_a_prepared_winner);
}
