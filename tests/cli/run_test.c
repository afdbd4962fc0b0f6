#include "tests/cli/user.h"

#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#define RUN_GEMM "kjit run gemm --in a=a.npy --in b=b.npy --out c=c.npy "
#define RUN_SAXPY "kjit run saxpy.cl --in x=x.npy --in y=y.npy "

static void write_gemm_inputs(void)
{
    WRITE_FLOATS("a.npy", "(2, 3)", 1, 2, 3, 4, 5, 6);
    WRITE_FLOATS("b.npy", "(3, 2)", 7, 8, 9, 10, 11, 12);
}

static void write_saxpy_inputs(void)
{
    write_saxpy("saxpy.cl");
    WRITE_FLOATS("x.npy", "(3,)", 1, 2, 3);
    WRITE_FLOATS("y.npy", "(3,)", 10, 20, 30);
}

/* ---- Results ---- */

START_TEST(gemm_takes_its_sizes_from_files_and_compiles_once)
{
    write_gemm_inputs();
    json_t *first = ask(RUN_GEMM);
    ASSERT_FLOATS("c.npy", "(2, 2)", 58, 64, 139, 154);
    assert_contains(string(first, "problem"), "k=3");
    ck_assert_str_eq(string(first, "origin"), "default");
    ck_assert_double_eq(number(first, "compiled"), 1);

    ck_assert_double_eq(number(ask(RUN_GEMM "alpha=2"), "compiled"), 0);
    ASSERT_FLOATS("c.npy", "(2, 2)", 116, 128, 278, 308);
}
END_TEST

START_TEST(range_runs_at_the_size_of_its_files_with_one_binary)
{
    write_gemm_inputs();
    json_t *first = ask(RUN_GEMM "m=1..8 constant=b --device cpu");
    ASSERT_FLOATS("c.npy", "(2, 2)", 58, 64, 139, 154);
    ck_assert_str_eq(string(first, "problem"), "gemm m=1..8 n=2 k=3 constant=b");
    ck_assert_str_eq(string(first, "ran"), "gemm m=2 n=2 k=3 constant=b");

    WRITE_FLOATS("a.npy", "(1, 3)", 4, 5, 6);
    ask(RUN_GEMM "m=1..8 constant=b --device cpu --effort stored");
    ASSERT_FLOATS("c.npy", "(1, 2)", 139, 154);
    ck_assert_str_eq(string(ask(RUN_GEMM "k=1..4 batch=1..2 --device cpu"), "ran"), "gemm m=1 n=2 k=3");
    ASSERT_FLOATS("c.npy", "(1, 2)", 139, 154);
    assert_refused(RUN_GEMM "m=2..8", "the files give m, and 1 is outside the plan's range, m=2..8");
    assert_refused(RUN_GEMM "m=8..2", "the range m=8..2 is empty");
    ck_assert_double_eq(number(json_array_get(list(ask("kjit store list"), "entries"), 0), "wanted"), 1);
}
END_TEST

START_TEST(range_is_tuned_in_buckets_whose_winners_then_run)
{
    write_gemm_inputs();
    json_t *tuned = ask("kjit tune gemm m=2..4 k=3 constant=b --in b=b.npy --evals 2 --device cpu");
    ck_assert(json_array_size(list(tuned, "buckets")) == 2 && number(tuned, "trials") == 2);
    ck_assert_str_eq(string(json_array_get(list(tuned, "buckets"), 1), "problem"), "gemm m=3..4 n=2 k=3 constant=b");

    json_t *ran = ask(RUN_GEMM "m=2..4 constant=b --device cpu");
    ASSERT_FLOATS("c.npy", "(2, 2)", 58, 64, 139, 154);
    ck_assert(kj_same(string(ran, "origin"), "winner") && number(ran, "compiled") == 0);
    ck_assert_str_eq(string(ran, "bucket"), "gemm m=2 n=2 k=3 constant=b");
}
END_TEST

START_TEST(fortran_order_and_big_endian_give_the_same_result)
{
    const float columns[] = {1, 4, 2, 5, 3, 6};
    write_npy("a.npy", 2, "{'descr': '<f4', 'fortran_order': True, 'shape': (2, 3), }", columns, sizeof columns);
    const uint8_t big[][4] = {{0x40, 0xe0}, {0x41, 0x00}, {0x41, 0x10}, {0x41, 0x20}, {0x41, 0x30}, {0x41, 0x40}};
    write_npy("b.npy", 3, "{'descr': '>f4', 'fortran_order': False, 'shape': (3, 2), }", big, sizeof big);
    ask(RUN_GEMM);
    ASSERT_FLOATS("c.npy", "(2, 2)", 58, 64, 139, 154);
}
END_TEST

START_TEST(bf16_comes_back_as_it_came)
{
    WRITE_FLOATS("a.npy", "(1, 1)", 1.001F);
    WRITE_FLOATS("b.npy", "(1, 2)", 3, 257);
    ask(RUN_GEMM "dtype=bf16");
    ASSERT_FLOATS("c.npy", "(1, 2)", 3, 256);

    const uint16_t two = 0x4000, four = 0x4080;
    const char *header =
        kj_format(arena, "{'descr': '<%s', 'fortran_order': False, 'shape': (1, 1), }", _i ? "V2" : "u2");
    write_npy("a.npy", 1, header, &two, sizeof two);
    write_npy("b.npy", 1, header, &two, sizeof two);
    write_npy("wanted.npy", 1, header, &four, sizeof four);
    ask(RUN_GEMM "%s", _i ? "" : "dtype=bf16");
    assert_status(shell("cmp c.npy wanted.npy"), 0);
}
END_TEST

START_TEST(batch_of_one_is_repeated)
{
    WRITE_FLOATS("a.npy", "(2, 1, 2)", 1, 2, 3, 4);
    WRITE_FLOATS("b.npy", "(1, 2, 1)", 10, 1);
    ask(RUN_GEMM);
    ASSERT_FLOATS("c.npy", "(2, 1, 1)", 12, 34);
}
END_TEST

START_TEST(old_output_is_read_only_when_beta_asks)
{
    write_gemm_inputs();
    WRITE_FLOATS("c.npy", "(2, 2)", NAN, NAN, NAN, NAN);
    ask(RUN_GEMM "--in c=c.npy");
    ASSERT_FLOATS("c.npy", "(2, 2)", 58, 64, 139, 154);
    ask(RUN_GEMM "--in c=c.npy beta=2");
    ASSERT_FLOATS("c.npy", "(2, 2)", 174, 192, 417, 462);
}
END_TEST

START_TEST(file_without_the_batch_is_repeated)
{
    write_gemm_inputs();
    WRITE_FLOATS("a.npy", "(2, 1, 3)", 1, 2, 3, 4, 5, 6);
    ask(RUN_GEMM);
    ASSERT_FLOATS("c.npy", "(2, 1, 2)", 58, 64, 139, 154);
}
END_TEST

START_TEST(rows_may_be_padded_or_not_and_an_output_follows_its_input)
{
    write_gemm_inputs();
    WRITE_FLOATS("a.npy", "(2, 4)", 1, 2, 3, NAN, 4, 5, 6, NAN);
    ask(RUN_GEMM "k=3 n=2 lda=4 ldb=5 ldc=3");
    ASSERT_FLOATS("c.npy", "(2, 2)", 58, 64, 139, 154);

    WRITE_FLOATS("c.npy", "(2, 3)", 1, 1, -7, 1, 1, -8);
    ask(RUN_GEMM "k=3 n=2 lda=4 ldb=5 ldc=3 beta=1 --in c=c.npy");
    ASSERT_FLOATS("c.npy", "(2, 3)", 59, 65, -7, 140, 155, -8);
}
END_TEST

START_TEST(empty_arrays_give_what_numpy_gives)
{
    write_floats("a.npy", "(2, 0)", NULL, 0);
    write_floats("b.npy", "(0, 1)", NULL, 0);
    ask(RUN_GEMM);
    ASSERT_FLOATS("c.npy", "(2, 1)", 0, 0);

    write_floats("a.npy", "(0, 0)", NULL, 0);
    ask(RUN_GEMM);
    assert_floats("c.npy", "(0, 1)", NULL, 0);
}
END_TEST

START_TEST(template_runs_by_path_with_its_spec_split_or_quoted)
{
    write_saxpy_inputs();
    write_saxpy("my saxpy.cl");
    ask("kjit run 'my saxpy.cl' alpha=3 --in x=x.npy --in y=y.npy --out y=y.npy");
    ASSERT_FLOATS("y.npy", "(3,)", 13, 26, 39);
    ask("kjit run 'saxpy.cl n=3 alpha=-1' --in=x=x.npy --in y=y.npy --out y=y.npy");
    ASSERT_FLOATS("y.npy", "(3,)", 12, 24, 36);
}
END_TEST

START_TEST(compiler_error_exits_2_at_the_templates_line)
{
    write_saxpy_inputs();
    result ended = shell("sed -i 's/alpha \\* x/beta * x/' saxpy.cl && " RUN_SAXPY "--out y=y.npy");
    assert_status(ended, 2);
    ck_assert_msg(kj_starts_with(ended.err, "saxpy.cl:13:"), "%s", ended.err);
    ASSERT_FLOATS("y.npy", "(3,)", 10, 20, 30);
}
END_TEST

START_TEST(bench_times_a_plan_and_never_tunes_unasked)
{
    json_t *answer = ask("KJIT_EFFORT=tune kjit bench gemm m=2 n=2 k=3");
    double median_ms = number(answer, "median_ms");
    ck_assert_str_eq(string(answer, "origin"), "default");
    ck_assert(number(answer, "min_ms") > 0 && number(answer, "min_ms") <= median_ms);
    ck_assert_double_eq_tol(number(answer, "gflops") * median_ms * 1e6, 2 * 2 * 2 * 3, 1e-6);
    ck_assert_double_eq_tol(number(answer, "gb_per_s") * median_ms * 1e6, (6 + 6 + 4) * sizeof(float), 1e-6);
}
END_TEST

START_TEST(what_a_kernel_prints_stays_out_of_the_answer)
{
    write_text("talk.cl", "#pragma kjit op talk\n"
                          "#pragma kjit out y: f32[1]\n"
                          "#pragma kjit launch talk(y) grid(1) block(1)\n"
                          "__kernel void talk(__global float *y) { *y = 1; printf(\"hello\\n\"); }\n");
    result ended = shell("kjit %s talk.cl --json", _i ? "bench" : "run");
    ck_assert_str_eq(string(document(ended), "problem"), "talk.cl");
    assert_contains(ended.err, "hello\n");
}
END_TEST

/* ---- Output files ---- */

START_TEST(pipes_serve_as_input_and_output)
{
    write_saxpy_inputs();
    assert_status(shell("cat x.npy | kjit run saxpy.cl --in x=/dev/stdin --in y=y.npy --out y=/dev/stdout | cat > o"),
                  0);
    ASSERT_FLOATS("o", "(3,)", 12, 24, 36);
    assert_status(shell(RUN_SAXPY "--out y=/dev/stdout --json"), 2);
}
END_TEST

START_TEST(output_goes_through_a_link_and_keeps_its_mode)
{
    write_saxpy_inputs();
    assert_status(
        shell("mkdir links && ln -s ../real.npy links/y.npy && umask 027 && " RUN_SAXPY "--out y=links/y.npy"), 0);
    ASSERT_FLOATS("real.npy", "(3,)", 12, 24, 36);
    ck_assert_str_eq(shell("stat -c %%a real.npy").out, "640\n");

    ck_assert_int_eq(chmod("real.npy", 0604), 0);
    ask(RUN_SAXPY "alpha=1 --out y=links/y.npy");
    ASSERT_FLOATS("real.npy", "(3,)", 11, 22, 33);
    ck_assert_str_eq(shell("stat -c %%a real.npy").out, "604\n");
}
END_TEST

/* A small output that is all ones, and a large one that is left as it starts. */
static void write_two_outputs(void)
{
    write_text("two.cl", "#pragma kjit op two\n"
                         "#pragma kjit size n\n"
                         "#pragma kjit out small: f32[1]\n"
                         "#pragma kjit out large: f32[n]\n"
                         "#pragma kjit launch two(small, large) grid(1) block(1)\n"
                         "__kernel void two(__global float *small, __global float *large) { *small = 1; }\n");
}

START_TEST(output_that_is_not_read_starts_zeroed)
{
    write_two_outputs();
    ask("kjit run two.cl n=4 --out small=small.npy --out large=large.npy");
    ASSERT_FLOATS("small.npy", "(1,)", 1);
    ASSERT_FLOATS("large.npy", "(4,)", 0, 0, 0, 0);
    assert_refused("kjit run two.cl n=4 --out small=small.npy --out large=./small.npy", "the same file");
}
END_TEST

START_TEST(failed_write_replaces_no_output_and_leaves_nothing_behind)
{
    write_two_outputs();
    assert_status(shell("mkdir out && echo old > out/small.npy"), 0);
    const char *run = "kjit run two.cl n=8000000 --out small=out/small.npy --out large=";
    result ended = _i ? shell("%s/dev/full", run) : shell("ulimit -f 16000; %sout/large.npy", run);
    assert_status(ended, 1);
    assert_contains(ended.err, _i ? "/dev/full: cannot write" : "out/large.npy: cannot write");
    ck_assert_str_eq(shell("ls -A out; cat out/small.npy").out, "small.npy\nold\n");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, gemm_takes_its_sizes_from_files_and_compiles_once);
    tcase_add_test(tests, range_runs_at_the_size_of_its_files_with_one_binary);
    tcase_add_test(tests, range_is_tuned_in_buckets_whose_winners_then_run);
    tcase_add_test(tests, fortran_order_and_big_endian_give_the_same_result);
    tcase_add_loop_test(tests, bf16_comes_back_as_it_came, 0, 2);
    tcase_add_test(tests, batch_of_one_is_repeated);
    tcase_add_test(tests, old_output_is_read_only_when_beta_asks);
    tcase_add_test(tests, file_without_the_batch_is_repeated);
    tcase_add_test(tests, rows_may_be_padded_or_not_and_an_output_follows_its_input);
    tcase_add_test(tests, empty_arrays_give_what_numpy_gives);
    tcase_add_test(tests, template_runs_by_path_with_its_spec_split_or_quoted);
    tcase_add_test(tests, compiler_error_exits_2_at_the_templates_line);
    tcase_add_test(tests, bench_times_a_plan_and_never_tunes_unasked);
    tcase_add_loop_test(tests, what_a_kernel_prints_stays_out_of_the_answer, 0, 2);
    tcase_add_test(tests, pipes_serve_as_input_and_output);
    tcase_add_test(tests, output_goes_through_a_link_and_keeps_its_mode);
    tcase_add_test(tests, output_that_is_not_read_starts_zeroed);
    tcase_add_loop_test(tests, failed_write_replaces_no_output_and_leaves_nothing_behind, 0, 2);
}
