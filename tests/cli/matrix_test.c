/* The commands, given Matrix Market files. */
#include "tests/cli/shipping.h"

#define BANNER "%%MatrixMarket matrix coordinate real "

/* Each row has its pivot, and up to `width` entries before it. */
static void write_band(const char *path, int rows, int width, int value)
{
    kj_text entries = {.arena = arena};
    int count = 0;
    for (int row = 1; row <= rows; row++)
        for (int column = row > width ? row - width : 1; column <= row; column++, count++)
            kj_text_add(&entries, "%d %d %d\n", row, column, column == row ? 4 * width * value : value);
    write_text(path, kj_format(arena, "%s\n%d %d %d\n%s", BANNER "general", rows, rows, count, entries.data));
}

START_TEST(file_gives_the_sizes_and_the_vector_the_dtype)
{
    use_device(CPU);
    write_text("a.mtx", BANNER "general\n2 3 3\n2 3 5\n1 1 2\n2 1 -1\n");
    WRITE_FLOATS("x.npy", "(3,)", 1, 2, 3);
    WRITE_FLOATS("u.npy", "(2,)", 1, 2);
    json_t *ran = ask("kjit run spmv --in matrix=a.mtx --in x=x.npy --out y=y.npy");
    assert_contains(string(ran, "problem"), "spmv m=2 n=3 nnz=3 usual_row=1 ");
    ASSERT_FLOATS("y.npy", "(2,)", 2, 14);
    ask("kjit run spmv trans=1 index=i64 --in matrix=a.mtx --in x=u.npy --out y=y.npy");
    ASSERT_FLOATS("y.npy", "(3,)", 0, 0, 10);
    ask("kjit run gemv --in a=a.mtx --in x=x.npy --out y=y.npy");
    ASSERT_FLOATS("y.npy", "(2,)", 2, 14);

    assert_refused("kjit run spmv --in matrix=a.mtx --in x=u.npy --out y=y.npy", "'u.npy'");
    assert_refused("kjit run spmv --in matrix=x.npy --in x=x.npy --out y=y.npy", "takes a .mtx or .mtx.gz file");
    assert_refused("kjit run spmv m=2 n=3 nnz=3 --in x=x.npy --out y=y.npy", "add --in matrix=FILE");
    assert_refused("kjit run trsv --in matrix=a.mtx --in b=u.npy --out x=y.npy", "must be square");
    assert_refused("kjit bench spmv m=1..9 n=3 nnz=3", "can't be ranges");
    assert_refused("kjit run spmv --in matrix=a.mtx --in x=x.npy --out y=y.mtx", "written as .npy files");
    assert_refused("cat a.mtx | kjit bench spmv --in matrix=/dev/stdin", "does not end in .mtx");
}
END_TEST

START_TEST(symmetric_file_gives_the_same_whole_or_as_a_triangle)
{
    use_device(CPU);
    write_text("a.mtx", BANNER "symmetric\n2 2 2\n1 1 2\n2 1 3\n");
    write_text("x.mtx", "%%MatrixMarket matrix array real general\n2 1\n1\n10\n");
    for (int is_halved = 0; is_halved < 2; is_halved++) {
        json_t *ran =
            ask("kjit run spmv dtype=f32 symmetric=%d --in matrix=a.mtx --in x=x.mtx --out y=y.npy", is_halved);
        assert_contains(string(ran, "problem"), is_halved ? " nnz=2 " : " nnz=3 ");
        ASSERT_FLOATS("y.npy", "(2,)", 32, 3);
    }
    write_text("skew.mtx", BANNER "skew-symmetric\n2 2 1\n2 1 3\n");
    assert_refused("kjit bench spmv symmetric=1 --in matrix=skew.mtx", "'skew.mtx' is skew-symmetric");
}
END_TEST

START_TEST(winner_serves_new_values_and_then_similar_matrices)
{
    use_device(CPU);
    write_band("tuned.mtx", 400, 3, 1);
    write_band("new_values.mtx", 400, 3, 7);
    write_band("similar.mtx", 430, 3, 1);
    const char *config = string(ask("kjit tune trsv --in matrix=tuned.mtx --evals 3"), "config");
    json_t *same = ask("kjit bench trsv --in matrix=new_values.mtx");
    json_t *near = ask("kjit bench trsv --in matrix=similar.mtx");
    ck_assert_str_eq(string(same, "origin"), "winner");
    ck_assert_double_eq(number(same, "compiled"), 0);
    ck_assert_str_eq(string(near, "origin"), "nearest");
    ck_assert_str_eq(string(near, "config"), config);
    write_band("unlike.mtx", 400, 100, 1);
    ck_assert_str_eq(string(ask("kjit bench trsv --in matrix=unlike.mtx"), "origin"), "default");
}
END_TEST

/* A running sum in f32 would be off by 0.3%. The tuner checks the variant against the reference, which sums in f64. */
START_TEST(row_with_half_the_entries_is_solved_accurately)
{
    enum { ROWS = 300000 };
    use_device(CPU);
    kj_text matrix = {.arena = arena}, ones = {.arena = arena};
    kj_text_add(&matrix, "%s\n%d %d %d\n", BANNER "general", ROWS, ROWS, 2 * ROWS - 1);
    kj_text_add(&ones, "%%%%MatrixMarket matrix array real general\n%d 1\n", ROWS);
    for (int row = 1; row <= ROWS; row++) {
        kj_text_add(&matrix, "%d %d 1\n", row, row);
        if (row < ROWS)
            kj_text_add(&matrix, "%d %d 0.1\n", ROWS, row);
        kj_text_add(&ones, "1\n");
    }
    write_text("a.mtx", matrix.data);
    write_text("b.mtx", ones.data);
    json_t *tuned =
        ask("kjit tune trsv dtype=f32 variant=%s --in matrix=a.mtx --in b=b.mtx --evals 1", _i ? "tiles" : "levels");
    ck_assert_double_eq(number(tuned, "failed"), 0);
}
END_TEST

START_TEST(offsets_give_the_number_of_rows)
{
    use_device(CPU);
    write_text("offsets.mtx", "%%MatrixMarket matrix array integer general\n3 1\n0\n1\n3\n");
    write_text("columns.mtx", "%%MatrixMarket matrix array integer general\n3 1\n0\n0\n1\n");
    json_t *tuned =
        ask("kjit tune trsv index=i32 --in matrix_offsets=offsets.mtx --in matrix_columns=columns.mtx --evals 1");
    assert_contains(string(tuned, "problem"), "trsv n=2 nnz=3 ");
}
END_TEST

START_TEST(bench_gives_a_bare_structure_a_dominant_diagonal)
{
    use_device(OPENCL);
    write_text("offsets.mtx", "%%MatrixMarket matrix array integer general\n2 1\n0\n1\n");
    write_text("columns.mtx", "%%MatrixMarket matrix array integer general\n1 1\n0\n");
    write_text("pivot.cl", "#pragma kjit op pivot\n"
                           "#pragma kjit in a_offsets: i32[2]\n"
                           "#pragma kjit in a_columns: i32[1]\n"
                           "#pragma kjit in a_values: f32[1] fill(0) constant_if(True)\n"
                           "#pragma kjit csr a[1, 1]\n"
                           "#pragma kjit out y: i32[1]\n"
                           "#pragma kjit prepare\n"
                           "#pragma kjit temporary found: i32[1]\n"
                           "#pragma kjit launch cut(a_values, found) grid(1) block(1)\n"
                           "#pragma kjit read pivot = found[0]\n"
                           "#pragma kjit check pivot < 1 else 'the pivot is dominant'\n"
                           "#pragma kjit end\n"
                           "#pragma kjit launch cut(a_values, y) grid(1) block(1)\n"
                           "__kernel void cut(__global const float *from, __global int *to) { *to = *from; }\n");
    assert_refused("kjit bench pivot.cl --in a_offsets=offsets.mtx --in a_columns=columns.mtx",
                   "the pivot is dominant");
}
END_TEST

START_TEST(export_finds_winners_by_their_sizes_and_tells_of_a_clash)
{
    use_device(CPU);
    write_text("even.mtx", BANNER "general\n3 3 3\n1 1 1\n2 2 1\n3 3 1\n");
    write_text("ragged.mtx", BANNER "general\n3 3 3\n1 1 1\n1 2 1\n1 3 1\n");
    const char *even = string(ask("kjit tune spmv --in matrix=even.mtx --evals 1"), "problem");
    ask("kjit tune spmv --in matrix=ragged.mtx --evals 1");
    result both = shell("kjit export spmv m=3 n=3 nnz=3 dtype=f64 constant=matrix_values -o both");
    result one = shell("kjit export %s -o one", even);
    ck_assert(both.status == 0 && one.status == 0);
    assert_contains(both.err, "calls can't tell");
    ck_assert(!strstr(one.err, "calls can't tell") && !strstr(one.out, "no recorded answers"));
}
END_TEST

START_TEST(bench_tells_what_preparing_costs_and_when_it_pays)
{
    use_device(CPU);
    write_band("a.mtx", 4000, 6, 1);
    json_t *timed = ask("kjit bench %s --in matrix=a.mtx", _i ? "trsv" : "spmv"),
           *rival = json_object_get(timed, "rival");
    assert_contains(string(rival, "config"), _i ? "variant=reference" : "variant=spans");
    ck_assert(number(timed, "prepare_ms") > 0 && number(timed, "prepared_bytes") > sizeof(double) * 4000 * 6);
    ck_assert_double_ge(number(timed, "workspace_bytes"), 0);

    double gain_ms = number(rival, "median_ms") - number(timed, "median_ms");
    double cost_ms = number(timed, "prepare_ms") - number(rival, "prepare_ms");
    if (gain_ms > 0)
        ck_assert_double_eq_tol(number(timed, "pays_after_runs"), cost_ms > 0 ? cost_ms / gain_ms : 0, 1.001);
    else
        ck_assert(json_is_null(json_object_get(timed, "pays_after_runs")));
}
END_TEST

START_TEST(sweep_takes_a_matrix_on_each_line)
{
    use_device(CPU);
    write_band("a.mtx", 50, 2, 1);
    write_text("list.txt", "spmv --in matrix=a.mtx\ntrsv trans=[0,1] --in matrix=a.mtx\n");
    ck_assert_double_eq(number(ask("kjit sweep list.txt --evals 1"), "tuned"), 3);
    ck_assert_double_eq(number(ask("kjit sweep list.txt --evals 1"), "skipped"), 3);
}
END_TEST

/* The store does not hold the matrix, and a winner found on another would be stored under this one's features. */
START_TEST(sweep_of_the_wanted_passes_over_a_matrix)
{
    use_device(CPU);
    write_band("a.mtx", 2, 1, 1);
    WRITE_FLOATS("x.npy", "(2,)", 1, 2);
    ask("kjit run spmv --in matrix=a.mtx --in x=x.npy --out y=y.npy");
    ask("kjit run map expr=-x --in x=x.npy --out out=y.npy");
    json_t *swept = ask("kjit sweep --wanted --evals 1");
    ck_assert(number(swept, "tuned") == 1 && number(swept, "failed") == 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, file_gives_the_sizes_and_the_vector_the_dtype);
    tcase_add_test(tests, symmetric_file_gives_the_same_whole_or_as_a_triangle);
    tcase_add_test(tests, winner_serves_new_values_and_then_similar_matrices);
    tcase_add_loop_test(tests, row_with_half_the_entries_is_solved_accurately, 0, 2);
    tcase_add_test(tests, offsets_give_the_number_of_rows);
    tcase_add_test(tests, bench_gives_a_bare_structure_a_dominant_diagonal);
    tcase_add_test(tests, export_finds_winners_by_their_sizes_and_tells_of_a_clash);
    tcase_add_loop_test(tests, bench_tells_what_preparing_costs_and_when_it_pays, 0, 2);
    tcase_add_test(tests, sweep_takes_a_matrix_on_each_line);
    tcase_add_test(tests, sweep_of_the_wanted_passes_over_a_matrix);
}
