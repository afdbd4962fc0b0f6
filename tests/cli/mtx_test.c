/* What the Matrix Market reader makes of small files, and of published matrices where KJIT_DATA has them. */
#include "tests/cli/mtx_files.h"

#include <stdio.h>
#include <stdlib.h>

/* ---- Small files ---- */

static const struct {
    const char *text, *csr;
} KINDS[] = {
    {GENERAL "2 3 3\n1 1 1.5\n1 3 -2\n2 2 .25\n", "[0:1.5 2:-2][1:0.25]"},
    {SPARSE("integer general") "2 2 2\n1 2 -7\n2 1 3.0\n", "[1:-7][0:3]"},
    {SPARSE("pattern general") "2 2 2\n1 2\n2 2\n", "[1:1][1:1]"},
    {SPARSE("real symmetric") "3 3 3\n1 1 1\n3 1 2\n3 2 3\n", "[0:1 2:2][2:3][0:2 1:3]"},
    {SPARSE("real symmetric") "2 2 1\n1 2 5\n", "[1:5][0:5]"},
    {SPARSE("real hermitian") "2 2 1\n2 1 5\n", "[1:5][0:5]"},
    {SPARSE("pattern symmetric") "2 2 2\n2 1\n2 2\n", "[1:1][0:1 1:1]"},
    {SPARSE("real skew-symmetric") "3 3 3\n2 1 4\n3 2 -5\n3 3 0\n", "[1:-4][0:4 2:5][1:-5 2:0]"},
    {SPARSE("pattern skew-symmetric") "2 2 1\n2 1\n", "[1:-1][0:1]"},
    {ARRAY("real general") "2 3\n1\n2\n3\n0\n5\n6\n", "[0:1 1:3 2:5][0:2 2:6]"},
    {ARRAY("integer general") "1 2\n1\n2\n", "[0:1 1:2]"},
    {ARRAY("real symmetric") "3 3\n1\n2\n3\n4\n5\n6\n", "[0:1 1:2 2:3][0:2 1:4 2:5][0:3 1:5 2:6]"},
    {ARRAY("real skew-symmetric") "3 3\n1\n2\n3\n", "[1:-1 2:-2][0:1 2:-3][0:2 1:3]"},
};

START_TEST(each_format_field_and_symmetry_is_read)
{
    kj_mtx mtx = read_mtx_text(KINDS[_i].text);
    ck_assert_str_eq(spell_csr(mtx, false), KINDS[_i].csr);
    ck_assert_uint_eq(mtx.warnings.count, 0);
    assert_dense_equals_csr(mtx);
}
END_TEST

START_TEST(entries_are_sorted_and_duplicates_summed)
{
    kj_mtx mtx = read_mtx_text(GENERAL "2 3 5\n2 3 1\n1 3 2\n2 1 4\n2 3 8\n1 2 16\n");
    ck_assert_str_eq(spell_csr(mtx, false), "[1:16 2:2][0:4 2:9]");
    assert_dense_equals_csr(mtx);
    ck_assert_str_eq(spell_csr(read_mtx_text(SPARSE("pattern general") "1 1 2\n1 1\n1 1\n"), false), "[0:2]");
}
END_TEST

START_TEST(explicit_and_cancelled_zeros_are_kept)
{
    ck_assert_str_eq(spell_csr(read_mtx_text(GENERAL "2 2 3\n1 1 0\n2 2 3\n2 2 -3\n"), false), "[0:0][1:0]");
}
END_TEST

START_TEST(only_a_symmetric_matrix_is_halved)
{
    kj_mtx symmetric = read_mtx_text(SPARSE("real symmetric") "3 3 3\n1 1 1\n1 3 2\n2 3 3\n");
    ck_assert_int_eq(symmetric.symmetry, KJ_SYMMETRIC);
    ck_assert_str_eq(spell_csr(symmetric, true), "[0:1][][0:2 1:3]");
    ck_assert_str_eq(spell_csr(read_mtx_text(ARRAY("real symmetric") "2 2\n1\n2\n3\n"), true), "[0:1][0:2 1:3]");
    ck_assert_str_eq(spell_csr(read_mtx_text(SPARSE("real skew-symmetric") "2 2 1\n2 1 4\n"), true), "[1:-4][0:4]");
    ck_assert_str_eq(spell_csr(read_mtx_text(GENERAL "2 2 1\n1 2 4\n"), true), "[1:4][]");
}
END_TEST

static const struct {
    const char *text, *csr;
} HOLLOW[] = {
    {GENERAL "5 2 2\n2 1 1\n4 2 2\n", "[][0:1][][1:2][]"},
    {GENERAL "2 3 0\n", "[][]"},
    {GENERAL "2 0 0", "[][]"},
    {GENERAL "0 0 0\n", ""},
    {SPARSE("pattern symmetric") "1 1 0\n\n% nothing\n", "[]"},
    {ARRAY("real general") "0 3\n", ""},
    {ARRAY("real skew-symmetric") "1 1\n", "[]"},
};

START_TEST(empty_rows_and_empty_matrices_are_read)
{
    kj_mtx mtx = read_mtx_text(HOLLOW[_i].text);
    ck_assert_str_eq(spell_csr(mtx, false), HOLLOW[_i].csr);
    assert_dense_equals_csr(mtx);
}
END_TEST

static const char *const SPELLINGS[] = {
    "%%MATRIXMARKET MATRIX Coordinate REAL General\n2 2 2\n1 2 1.5E3\n2 1 -0.25\n",
    "%%matrixmarket matrix coordinate double general\n2 2 2\n1 2 1500.\n2 1 -.25\n",
    "%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 1500\n2 1 -0.25\n",
    "%%MatrixMarket matrix coordinate real general\r\n%\r\n\r\n2 2 2\r\n1 2 1500\r\n\r\n2 1 -0.25\r\n",
    "\xef\xbb\xbf" GENERAL "% caf\xc3\xa9, caf\xe9\n2 2 2\n1 2 1500\n2 1 -0.25\n",
    "\n" GENERAL "\n \n% a\n\n2 2 2\n\n1 2 1500\n\t\n2 1 -0.25\n\n\n",
    GENERAL "  2\t2   2 \n\t1\t2\t1500\t\n   2    1   -0.25  \n",
    GENERAL "2 2 2 % sizes\n1 2 1500% first\n% between\n2 1 -0.25\n% after\n",
    GENERAL "2 2 2\n+1 002 +1500\n2 1 -0.25\n",
    GENERAL "2 2 2\n1 2 0.15D+04\n2 1 -2.5d-1\n",
    GENERAL "2 2 2\n1 2 0.15+004\n2 1 -2.5Q-01\n",
};

START_TEST(every_spelling_gives_the_same_matrix)
{
    kj_mtx mtx = read_mtx_text(SPELLINGS[_i]);
    ck_assert_str_eq(spell_csr(mtx, false), "[1:1500][0:-0.25]");
    ck_assert_uint_eq(mtx.warnings.count, 0);
    write_gzip("x.mtx.gz", "w", SPELLINGS[_i], strlen(SPELLINGS[_i]));
    ck_assert_str_eq(spell_csr(read_mtx("x.mtx.gz"), false), "[1:1500][0:-0.25]");
}
END_TEST

START_TEST(columns_beyond_32_bits_are_kept)
{
    ck_assert_str_eq(spell_csr(read_mtx_text(GENERAL "1 4294967295 1\n1 4294967295 1\n"), false), "[4294967294:1]");
    kj_mtx widest = read_mtx_text(GENERAL "2 9223372036854775807 2\n2 9223372036854775807 1\n2 4294967297 2\n");
    ck_assert_str_eq(spell_csr(widest, false), "[][4294967296:2 9223372036854775806:1]");
}
END_TEST

START_TEST(doubtful_files_are_read_with_a_warning)
{
    kj_mtx doubled = read_mtx_text(SPARSE("real symmetric") "2 2 3\n2 1 3\n1 1 1\n1 2 3\n");
    ck_assert_str_eq(spell_csr(doubled, false), "[0:1 1:6][0:6]");
    ck_assert_uint_eq(doubled.warnings.count, 1);
    assert_contains(doubled.warnings.items[0], "x.mtx:5: there are entries on both sides of the diagonal");

    kj_mtx unfinished = read_mtx_text(GENERAL "1 1 1\n1 1 2.5");
    ck_assert_str_eq(spell_csr(unfinished, false), "[0:2.5]");
    ck_assert_uint_eq(unfinished.warnings.count, 1);
    assert_contains(unfinished.warnings.items[0], "x.mtx:3: the last line has no newline");

    ck_assert_uint_eq(read_mtx_text(GENERAL "1 1 1\n1 1 2.5\n% end").warnings.count, 0);
    ck_assert_uint_eq(read_mtx_text(GENERAL "1 1 1\n1 1 2.5\n  ").warnings.count, 0);
}
END_TEST

START_TEST(paths_are_recognised_in_any_case)
{
    ck_assert(kj_is_mtx_path("a.mtx") && kj_is_mtx_path("b/A.MTX") && kj_is_mtx_path("a.Mtx.GZ"));
    ck_assert(!kj_is_mtx_path("mtx") && !kj_is_mtx_path("a.gz") && !kj_is_mtx_path("a.mtx.npy") && !kj_is_mtx_path(""));
}
END_TEST

/* ---- Published matrices ---- */

/* From scipy.io.mmread(path).tocsr() in SciPy 1.17: the hash mixes each entry's row, column and bits in order. */
static const struct {
    const char *name;
    int64_t rows, columns, count;
    uint64_t hash;
} PUBLISHED[] = {
    {"7pt_10x10x10", 1000, 1000, 6400, 0xb25c8a3deda253d8},
    {"Erdos971", 472, 472, 2628, 0x8ba86403abf6db3b},
    {"Franz6_id1959_aug", 10592, 3016, 48472, 0x23783cc119ae65b6},
    {"ani4", 3081, 3081, 20971, 0x489eabd7160d30e8},
    {"ani4_amd_chol", 3081, 3081, 70217, 0xdff8413b2712d715},
    {"bcsstk13", 2003, 2003, 83883, 0xef18e6b23e66c267},
    {"ca-GrQc", 5242, 5242, 28980, 0x519b0e676d3a5677},
    {"cryg2500", 2500, 2500, 12349, 0x151c46cbd715417b},
    {"plskz362", 362, 362, 1760, 0xa9b2431835845082},
    {"rajat01", 6833, 6833, 43250, 0xc95ba329600eaaa6},
    {"west0479", 479, 479, 1910, 0x44e7f01a1d7c1abe},
};

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

static const char *published_path(const char *name)
{
    return kj_format(arena, "%s/mtx/%s.mtx", getenv("KJIT_DATA"), name);
}

START_TEST(published_matrix_is_scipys)
{
    kj_mtx mtx = read_mtx(published_path(PUBLISHED[_i].name));
    ck_assert(mtx.rows == PUBLISHED[_i].rows && mtx.columns == PUBLISHED[_i].columns);
    ck_assert_uint_eq(mtx.warnings.count, 0);
    kj_csr csr = to_csr(mtx, false);
    ck_assert_int_eq(csr.count, PUBLISHED[_i].count);
    uint64_t hash = 0, bits;
    for (int64_t row = 0; row < mtx.rows; row++) {
        for (int64_t i = csr.offsets[row]; i < csr.offsets[row + 1]; i++) {
            memcpy(&bits, &csr.values[i], sizeof bits);
            hash = mix(mix(mix(hash, (uint64_t)row), (uint64_t)csr.columns[i]), bits);
        }
    }
    ck_assert_uint_eq(hash, PUBLISHED[_i].hash);
}
END_TEST

START_TEST(published_complex_matrix_is_refused)
{
    ck_assert_int_eq(refused_line(published_path("young1c"), "'complex' matrices are not supported"), 1);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_format_field_and_symmetry_is_read, 0, KJ_COUNT(KINDS));
    tcase_add_test(tests, entries_are_sorted_and_duplicates_summed);
    tcase_add_test(tests, explicit_and_cancelled_zeros_are_kept);
    tcase_add_test(tests, only_a_symmetric_matrix_is_halved);
    tcase_add_loop_test(tests, empty_rows_and_empty_matrices_are_read, 0, KJ_COUNT(HOLLOW));
    tcase_add_loop_test(tests, every_spelling_gives_the_same_matrix, 0, KJ_COUNT(SPELLINGS));
    tcase_add_test(tests, columns_beyond_32_bits_are_kept);
    tcase_add_test(tests, doubtful_files_are_read_with_a_warning);
    tcase_add_test(tests, paths_are_recognised_in_any_case);
    if (!getenv("KJIT_DATA")) { /* no failure even in a strict run, since the data is no part of the project */
        puts("SKIPPED: the published matrices: KJIT_DATA is not set");
        return;
    }
    tcase_add_loop_test(tests, published_matrix_is_scipys, 0, KJ_COUNT(PUBLISHED));
    tcase_add_test(tests, published_complex_matrix_is_refused);
}
