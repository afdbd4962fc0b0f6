/* The Matrix Market reader, and published matrices where KJIT_DATA has them. */
#include "base/random.h"
#include "cli/mtx.h"
#include "cli/mtx/source.h"
#include "tests/cli/user.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define SPARSE(kind) "%%MatrixMarket matrix coordinate " kind "\n"
#define ARRAY(kind) "%%MatrixMarket matrix array " kind "\n"
#define GENERAL SPARSE("real general")

static kj_mtx read_path(const char *path)
{
    kj_mtx mtx;
    assert_ok(kj_mtx_read(arena, path, &mtx));
    return mtx;
}

static kj_mtx read_text(const char *text)
{
    write_text("x.mtx", text);
    return read_path("x.mtx");
}

static kj_csr to_csr(kj_mtx mtx, bool is_halved)
{
    kj_csr csr;
    assert_ok(kj_mtx_to_csr(arena, &mtx, is_halved, &csr));
    ck_assert(csr.offsets[0] == 0 && csr.offsets[mtx.rows] == csr.count);
    return csr;
}

/* As "[0:1.5 2:3][]": each row's columns and values. */
static const char *spell_csr(kj_mtx mtx, bool is_halved)
{
    kj_csr csr = to_csr(mtx, is_halved);
    kj_text text = {.arena = arena};
    for (int64_t row = 0; row < mtx.rows; row++) {
        kj_text_add(&text, "[");
        for (int64_t i = csr.offsets[row]; i < csr.offsets[row + 1]; i++)
            kj_text_add(&text, "%s%lld:%g", i > csr.offsets[row] ? " " : "", (long long)csr.columns[i], csr.values[i]);
        kj_text_add(&text, "]");
    }
    return kj_text_string(&text);
}

static void assert_dense_equals_csr(kj_mtx mtx)
{
    const double *dense;
    assert_ok(kj_mtx_to_dense(arena, &mtx, &dense));
    kj_csr csr = to_csr(mtx, false);
    int64_t i = 0, differences = 0;
    for (int64_t row = 0; row < mtx.rows; row++) {
        for (int64_t column = 0; column < mtx.columns; column++) {
            bool is_stored = i < csr.offsets[row + 1] && csr.columns[i] == column;
            differences += *dense++ != (is_stored ? csr.values[i++] : 0);
        }
    }
    ck_assert_int_eq(differences, 0);
    ck_assert_int_eq(i, csr.count);
}

/* Gives the line that the error names. */
static long refused_line(const char *path, const char *cause)
{
    kj_mtx mtx;
    assert_fails(kj_mtx_read(arena, path, &mtx), KJIT_ERROR_INPUT, cause);
    ck_assert_msg(kj_starts_with(kjit_error(), kj_format(arena, "%s:", path)), "no path in: %s", kjit_error());
    char *end;
    long line = strtol(kjit_error() + strlen(path) + 1, &end, 10);
    ck_assert_msg(line > 0 && kj_starts_with(end, ": "), "no line in: %s", kjit_error());
    return line;
}

/* Mode "a" adds a member to the file, and level 0 leaves the text as it is inside. */
static void write_gzip(const char *path, const char *mode, const char *text, size_t bytes)
{
    gzFile file = gzopen(path, mode);
    ck_assert_ptr_nonnull(file);
    ck_assert_int_eq(gzwrite(file, text, (unsigned)bytes), (int)bytes);
    ck_assert_int_eq(gzclose(file), Z_OK);
}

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
    kj_mtx mtx = read_text(KINDS[_i].text);
    ck_assert_str_eq(spell_csr(mtx, false), KINDS[_i].csr);
    ck_assert_uint_eq(mtx.warnings.count, 0);
    assert_dense_equals_csr(mtx);
}
END_TEST

START_TEST(entries_are_sorted_and_duplicates_summed)
{
    kj_mtx mtx = read_text(GENERAL "2 3 5\n2 3 1\n1 3 2\n2 1 4\n2 3 8\n1 2 16\n");
    ck_assert_str_eq(spell_csr(mtx, false), "[1:16 2:2][0:4 2:9]");
    assert_dense_equals_csr(mtx);
    ck_assert_str_eq(spell_csr(read_text(SPARSE("pattern general") "1 1 2\n1 1\n1 1\n"), false), "[0:2]");
}
END_TEST

START_TEST(explicit_and_cancelled_zeros_are_kept)
{
    ck_assert_str_eq(spell_csr(read_text(GENERAL "2 2 3\n1 1 0\n2 2 3\n2 2 -3\n"), false), "[0:0][1:0]");
}
END_TEST

START_TEST(only_a_symmetric_matrix_is_halved)
{
    kj_mtx symmetric = read_text(SPARSE("real symmetric") "3 3 3\n1 1 1\n1 3 2\n2 3 3\n");
    ck_assert_int_eq(symmetric.symmetry, KJ_SYMMETRIC);
    ck_assert_str_eq(spell_csr(symmetric, true), "[0:1][][0:2 1:3]");
    ck_assert_str_eq(spell_csr(read_text(ARRAY("real symmetric") "2 2\n1\n2\n3\n"), true), "[0:1][0:2 1:3]");
    ck_assert_str_eq(spell_csr(read_text(SPARSE("real skew-symmetric") "2 2 1\n2 1 4\n"), true), "[1:-4][0:4]");
    ck_assert_str_eq(spell_csr(read_text(GENERAL "2 2 1\n1 2 4\n"), true), "[1:4][]");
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
    kj_mtx mtx = read_text(HOLLOW[_i].text);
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
    kj_mtx mtx = read_text(SPELLINGS[_i]);
    ck_assert_str_eq(spell_csr(mtx, false), "[1:1500][0:-0.25]");
    ck_assert_uint_eq(mtx.warnings.count, 0);
    write_gzip("x.mtx.gz", "w", SPELLINGS[_i], strlen(SPELLINGS[_i]));
    ck_assert_str_eq(spell_csr(read_path("x.mtx.gz"), false), "[1:1500][0:-0.25]");
}
END_TEST

START_TEST(columns_beyond_32_bits_are_kept)
{
    ck_assert_str_eq(spell_csr(read_text(GENERAL "1 4294967295 1\n1 4294967295 1\n"), false), "[4294967294:1]");
    kj_mtx widest = read_text(GENERAL "2 9223372036854775807 2\n2 9223372036854775807 1\n2 4294967297 2\n");
    ck_assert_str_eq(spell_csr(widest, false), "[][4294967296:2 9223372036854775806:1]");
}
END_TEST

START_TEST(doubtful_files_are_read_with_a_warning)
{
    kj_mtx doubled = read_text(SPARSE("real symmetric") "2 2 3\n2 1 3\n1 1 1\n1 2 3\n");
    ck_assert_str_eq(spell_csr(doubled, false), "[0:1 1:6][0:6]");
    ck_assert_uint_eq(doubled.warnings.count, 1);
    assert_contains(doubled.warnings.items[0], "x.mtx:5: there are entries on both sides of the diagonal");

    kj_mtx unfinished = read_text(GENERAL "1 1 1\n1 1 2.5");
    ck_assert_str_eq(spell_csr(unfinished, false), "[0:2.5]");
    ck_assert_uint_eq(unfinished.warnings.count, 1);
    assert_contains(unfinished.warnings.items[0], "x.mtx:3: the last line has no newline");

    ck_assert_uint_eq(read_text(GENERAL "1 1 1\n1 1 2.5\n% end").warnings.count, 0);
    ck_assert_uint_eq(read_text(GENERAL "1 1 1\n1 1 2.5\n  ").warnings.count, 0);
}
END_TEST

START_TEST(paths_are_recognised_in_any_case)
{
    ck_assert(kj_is_mtx_path("a.mtx") && kj_is_mtx_path("b/A.MTX") && kj_is_mtx_path("a.Mtx.GZ"));
    ck_assert(!kj_is_mtx_path("mtx") && !kj_is_mtx_path("a.gz") && !kj_is_mtx_path("a.mtx.npy") && !kj_is_mtx_path(""));
}
END_TEST

/* ---- Faults ---- */

static const struct {
    const char *text;
    int line;
    const char *cause;
} FAULTS[] = {
    {"", 1, "the file is empty"},
    {"2 2 1\n1 1 1\n", 1, "not a Matrix Market file"},
    {"%%MatrixMarket matrix coordinate real general\r1 1 0\r", 1, "not in CR alone"},
    {"%%MatrixMarket vector coordinate real general\n", 1, "expected the word matrix, not 'vector'"},
    {"%%MatrixMarket matrix sparse real general\n", 1, "expected coordinate or array, not 'sparse'"},
    {SPARSE("complex hermitian") "1 1 1\n1 1 1 0\n", 1, "'complex' matrices are not supported"},
    {SPARSE("real"), 1, "expected general, symmetric or skew-symmetric, but the line ends"},
    {SPARSE("real general 0-based"), 1, "not '0-based'"},
    {ARRAY("pattern general"), 1, "expected real or integer for an array"},
    {GENERAL "% a\n", 2, "the file ends before the matrix's sizes"},
    {GENERAL "% a\n2 2\n", 3, "expected the number of entries"},
    {GENERAL "2 -2 1\n", 2, "expected the number of columns, not '-2'"},
    {GENERAL "9223372036854775808 1 0\n", 2, "beyond 2^63 - 1"},
    {ARRAY("real general") "2 2 4\n", 2, "only rows and columns"},
    {ARRAY("real general") "4294967296 4294967296\n", 2, "no file can hold"},
    {SPARSE("real symmetric") "2 3 0\n", 2, "must be square, not 2 x 3"},
    {GENERAL "2 3 2\n1 1 1\n\n3 1 1\n", 5, "row '3' is out of range: the matrix has 2 rows"},
    {GENERAL "2 3 1\r\n% a\r\n1 4 1\r\n", 4, "column '4' is out of range: the matrix has 3 columns"},
    {GENERAL "2 3 1\n0 1 1\n", 3, "row '0' is out of range: the matrix has 2 rows, counted from 1"},
    {GENERAL "2 3 1\n1 -1 1\n", 3, "column '-1' is out of range"},
    {GENERAL "2 3 1\n18446744073709551617 1 1\n", 3, "row '18446744073709551617' is out of range"},
    {GENERAL "2 3 1\n1.0 1 1\n", 3, "expected a row index, not '1.0'"},
    {GENERAL "2 3 1\n1 1\n", 3, "expected a number for the value, but the line ends"},
    {GENERAL "2 3 1\n1 1 1,5\n", 3, "not '1,5'"},
    {GENERAL "2 3 1\n1 1 1.5-2\n", 3, "not '1.5-2'"},
    {GENERAL "2 3 1\n1 1 0x10\n", 3, "not '0x10'"},
    {GENERAL "2 3 1\n1 1 1e999\n", 3, "'1e999' is too large for a double"},
    {GENERAL "2 3 1\n1 1 1 0\n", 3, "the end of the line after row, column and value"},
    {SPARSE("integer general") "1 1 1\n1 1 1.5\n", 3, "expected an integer"},
    {SPARSE("pattern general") "1 1 1\n1 1 2\n", 3, "a pattern has no values"},
    {SPARSE("real skew-symmetric") "2 2 1\n2 2 7\n", 3, "zeros on its diagonal, not '7'"},
    {ARRAY("real general") "1 2\n1 2\n", 3, "one value on each line"},
    {GENERAL "2 3 3\n1 1 1\n2 2 2\n", 4, "the file ends after 2 of the 3 entries that line 2 declares"},
    {ARRAY("real symmetric") "2 2\n1\n2\n", 4, "ends after 2 of the 3 entries"},
    {GENERAL "2 3 1\n1 1 1\n2 2 2\n9 9 9\n", 4, "an entry beyond the 1 that line 2 declares"},
    {ARRAY("real symmetric") "2 2\n1\n2\n2\n3\n", 6, "an entry beyond the 3"},
};

START_TEST(fault_is_refused_with_its_line)
{
    write_text("x.mtx", FAULTS[_i].text);
    ck_assert_int_eq(refused_line("x.mtx", FAULTS[_i].cause), FAULTS[_i].line);
}
END_TEST

START_TEST(what_is_not_text_is_refused_by_name)
{
    static const char utf16[] = "\xff\xfe%\0%\0M\0", holed[] = GENERAL "1 1 2\n1 1 1\n1 1 1\0\0\0\n";
    write_file("utf16.mtx", utf16, sizeof utf16 - 1);
    ck_assert_int_eq(refused_line("utf16.mtx", "UTF-16"), 1);
    write_file("holed.mtx", holed, sizeof holed - 1);
    ck_assert_int_eq(refused_line("holed.mtx", "a NUL byte"), 4);

    kj_mtx mtx;
    assert_fails(kj_mtx_read(arena, "absent.mtx", &mtx), KJIT_ERROR_INPUT, "absent.mtx: No such file");
    assert_fails(kj_mtx_read(arena, ".", &mtx), KJIT_ERROR_INPUT, "Is a directory");
}
END_TEST

START_TEST(line_may_be_as_long_as_the_limit_and_no_longer)
{
    const int limit = KJ_MTX_BLOCK_BYTES - 1;
    const char *longest = kj_format(arena, "%*s\n", limit, "1 1 2");
    const char *text = kj_format(arena, "%s%s1 1 1\n%s", GENERAL, longest, longest);
    ck_assert_str_eq(spell_csr(read_text(text), false), "[0:3]");
    write_text("x.mtx", kj_format(arena, "%s %s", GENERAL, longest));
    ck_assert_int_eq(refused_line("x.mtx", "longer than the limit"), 2);
    write_text("x.mtx", kj_format(arena, "%s1 1 2\n1 1 1\n %s", GENERAL, longest));
    ck_assert_int_eq(refused_line("x.mtx", "longer than the limit"), 4);
}
END_TEST

START_TEST(file_cut_at_any_byte_names_its_last_line)
{
    const char *text = GENERAL "% a\n12 12 3\n1 10 1.5e-3\n11 2 -4\n12 12 7\n";
    for (size_t bytes = 1, line = 1; bytes < strlen(text) - 1; line += text[bytes++ - 1] == '\n') {
        write_file("cut.mtx", text, bytes);
        ck_assert_int_eq(refused_line("cut.mtx", "cut.mtx"), line);
    }
    write_gzip("whole.mtx.gz", "w", text, strlen(text));
    kj_blob whole = contents("whole.mtx.gz");
    for (size_t bytes = 2; bytes < whole.bytes; bytes++) {
        write_file("cut.mtx.gz", whole.data, bytes);
        refused_line("cut.mtx.gz", "the gzip stream is truncated");
    }
}
END_TEST

static long peak_bytes(void)
{
    struct rusage usage;
    ck_assert_int_eq(getrusage(RUSAGE_SELF, &usage), 0);
    return usage.ru_maxrss * 1024;
}

START_TEST(boastful_header_is_refused_without_taking_memory)
{
    long before = peak_bytes();
    write_text("x.mtx", GENERAL "50000000 50000000 50000000\n1 1 1\n");
    ck_assert_int_eq(refused_line("x.mtx", "after 1 of the 50000000 entries"), 3);
    write_text("x.mtx", GENERAL "1000000000000 1000000000000 9223372036854775807\n1 1 1\n");
    ck_assert_int_eq(refused_line("x.mtx", "after 1 of the 9223372036854775807 entries"), 3);
    write_text("x.mtx", ARRAY("real general") "1000000000 1000000000\n1\n");
    ck_assert_int_eq(refused_line("x.mtx", "after 1 of the 1000000000000000000 entries"), 3);
    ck_assert_int_lt(peak_bytes() - before, 32 << 20);
}
END_TEST

START_TEST(result_too_large_for_memory_is_bad_input)
{
    kj_mtx mtx = read_text(GENERAL "9223372036854775807 4294967296 1\n1 1 1\n");
    kj_csr csr;
    const double *dense;
    assert_fails(kj_mtx_to_csr(arena, &mtx, false, &csr), KJIT_ERROR_INPUT, "x.mtx:2: a matrix of");
    assert_fails(kj_mtx_to_dense(arena, &mtx, &dense), KJIT_ERROR_INPUT, "more than memory can hold");
}
END_TEST

/* ---- Files of many blocks ---- */

enum { SIDE = 1000, COUNT = 120000, LINE_BYTES = 20, BLOCK_LINES = KJ_MTX_BLOCK_BYTES / LINE_BYTES, FIRST_LINE = 3 };

static const char *const THREADS[] = {"1", "2", "7"};

/* Unsorted, with duplicates whose sum depends on their order, and with every other entry in one row. Each entry's line
 * has LINE_BYTES, and its value is added to `sums` unless that is null. */
static char *long_text(int declared_count, double *sums)
{
    kj_random random = {1};
    kj_text text = {.arena = arena};
    kj_text_add(&text, "%s%d %d %d\n", GENERAL, SIDE, SIDE, declared_count);
    for (int i = 0; i < COUNT; i++) {
        size_t row = i % 2 ? 7 : kj_random_below(&random, SIDE), column = kj_random_below(&random, SIDE);
        double value = (double)kj_random_below(&random, 1000000) / 1000;
        kj_text_add(&text, "%4zu %4zu %9.3f\n", row + 1, column + 1, value);
        if (sums)
            sums[row * SIDE + column] += value;
    }
    return (char *)kj_text_string(&text);
}

static void replace_entry(char *text, int index, const char *line)
{
    char *at = text + strlen(text) - (size_t)(COUNT - index) * LINE_BYTES;
    memcpy(at, kj_format(arena, "%*s\n", LINE_BYTES - 1, line), LINE_BYTES);
}

static void assert_sums(kj_mtx mtx, const double *sums)
{
    const double *dense;
    assert_ok(kj_mtx_to_dense(arena, &mtx, &dense));
    ck_assert_mem_eq(dense, sums, sizeof *sums * SIDE * SIDE);
    assert_dense_equals_csr(mtx);
}

START_TEST(row_with_half_the_entries_is_summed_in_file_order)
{
    setenv("KJIT_THREADS", THREADS[_i], 1);
    double *sums = KJ_NEW(arena, double, (size_t)SIDE *SIDE);
    assert_sums(read_text(long_text(COUNT, sums)), sums);
}
END_TEST

START_TEST(gzip_of_several_members_is_read_through_a_pipe)
{
    double *sums = KJ_NEW(arena, double, (size_t)SIDE *SIDE);
    const char *text = long_text(COUNT, sums);
    size_t first_bytes = strlen(text) / 3;
    write_gzip("x.mtx.gz", "w1", text, first_bytes);
    write_gzip("x.mtx.gz", "a1", text + first_bytes, strlen(text) - first_bytes);
    ck_assert_int_eq(mkfifo("fifo", S_IRWXU), 0);
    process writer = start("cat x.mtx.gz > fifo");
    assert_sums(read_path("fifo"), sums);
    finish(writer);
}
END_TEST

START_TEST(array_keeps_its_place_across_blocks)
{
    setenv("KJIT_THREADS", THREADS[_i], 1);
    double *wanted = KJ_NEW(arena, double, (size_t)SIDE *SIDE);
    kj_text text = {.arena = arena};
    kj_text_add(&text, "%s%d %d\n", ARRAY("integer skew-symmetric"), SIDE, SIDE);
    for (int column = 0; column < SIDE; column++) {
        for (int row = column + 1; row < SIDE; row++) {
            int digit = 1 + (row * 7 + column) % 9; /* the shortest lines make the fullest blocks */
            kj_text_add(&text, "%d\n", digit);
            wanted[row * SIDE + column] = digit;
            wanted[column * SIDE + row] = -digit;
        }
    }
    assert_sums(read_text(kj_text_string(&text)), wanted);
}
END_TEST

/* Each fault stays in the file as an earlier one is added. */
START_TEST(first_fault_is_named_whichever_block_has_it)
{
    setenv("KJIT_THREADS", THREADS[_i], 1);
    char *text = long_text(COUNT, NULL);
    const int indices[] = {COUNT - 1, 5 * BLOCK_LINES + 9, 3 * BLOCK_LINES, 3 * BLOCK_LINES - 1, BLOCK_LINES, 0};
    for (size_t i = 0; i < KJ_COUNT(indices); i++) {
        replace_entry(text, indices[i], kj_format(arena, "1 %zu 1", 2000 + i));
        write_text("x.mtx", text);
        const char *cause = kj_format(arena, "column '%zu' is out of range", 2000 + i);
        ck_assert_int_eq(refused_line("x.mtx", cause), FIRST_LINE + indices[i]);
    }
}
END_TEST

START_TEST(wrong_count_is_found_in_a_later_block)
{
    setenv("KJIT_THREADS", THREADS[_i], 1);
    const int counts[] = {2 * BLOCK_LINES, 4 * BLOCK_LINES + 9, COUNT - 1};
    for (size_t i = 0; i < KJ_COUNT(counts); i++) {
        write_text("x.mtx", long_text(counts[i], NULL));
        ck_assert_int_eq(refused_line("x.mtx", "an entry beyond"), FIRST_LINE + counts[i]);
    }
    char *text = long_text(COUNT, NULL);
    for (int i = BLOCK_LINES; i < 2 * BLOCK_LINES; i++) /* a block without entries */
        replace_entry(text, i, i % 2 ? "" : "% gone");
    write_text("x.mtx", text);
    const char *cause = kj_format(arena, "ends after %d of the %d", COUNT - BLOCK_LINES, COUNT);
    ck_assert_int_eq(refused_line("x.mtx", cause), FIRST_LINE + COUNT - 1);
}
END_TEST

START_TEST(damaged_gzip_is_blamed_in_a_later_block)
{
    setenv("KJIT_THREADS", THREADS[_i], 1);
    char *text = long_text(COUNT, NULL);
    const int index = 4 * BLOCK_LINES + 9;
    replace_entry(text, index, "1 1 123456789");
    write_gzip("whole.mtx.gz", "w0", text, strlen(text));
    kj_blob whole = contents("whole.mtx.gz");
    char *value = memmem(whole.data, whole.bytes, "123456789", 9);
    ck_assert_ptr_nonnull(value);

    write_file("x.mtx.gz", whole.data, (size_t)(value - (const char *)whole.data));
    ck_assert_int_eq(refused_line("x.mtx.gz", "the gzip stream is truncated"), FIRST_LINE + index);
    *value = 'x';
    write_file("x.mtx.gz", whole.data, whole.bytes);
    ck_assert_int_eq(refused_line("x.mtx.gz", "the gzip stream is corrupt"), FIRST_LINE + index);
    *value = '9';
    write_file("x.mtx.gz", whole.data, whole.bytes);
    refused_line("x.mtx.gz", "the gzip stream is corrupt");
}
END_TEST

/* An entry takes 16 bytes and its line 124. The bound lies between, with room for a sanitizer's shadow. */
START_TEST(memory_follows_the_entries_and_not_the_text)
{
    enum { ENTRIES = 500000 };
    setenv("KJIT_THREADS", "1", 1);
    FILE *file = fopen("x.mtx", "w");
    ck_assert_ptr_nonnull(file);
    fprintf(file, "%s1000000000 1000000000 %d\n", GENERAL, ENTRIES);
    for (int i = 1; i <= ENTRIES; i++)
        fprintf(file, "%60d %60d 1\n", i, i);
    ck_assert_int_eq(fclose(file), 0);
    long before = peak_bytes();
    read_path("x.mtx");
    ck_assert_int_lt(peak_bytes() - before, 112L * ENTRIES);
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
    kj_mtx mtx = read_path(published_path(PUBLISHED[_i].name));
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
    tcase_add_loop_test(tests, fault_is_refused_with_its_line, 0, KJ_COUNT(FAULTS));
    tcase_add_test(tests, what_is_not_text_is_refused_by_name);
    tcase_add_test(tests, line_may_be_as_long_as_the_limit_and_no_longer);
    tcase_add_test(tests, file_cut_at_any_byte_names_its_last_line);
    tcase_add_test(tests, boastful_header_is_refused_without_taking_memory);
    tcase_add_test(tests, result_too_large_for_memory_is_bad_input);
    tcase_add_loop_test(tests, row_with_half_the_entries_is_summed_in_file_order, 0, KJ_COUNT(THREADS));
    tcase_add_test(tests, gzip_of_several_members_is_read_through_a_pipe);
    tcase_add_loop_test(tests, array_keeps_its_place_across_blocks, 0, KJ_COUNT(THREADS));
    tcase_add_loop_test(tests, first_fault_is_named_whichever_block_has_it, 0, KJ_COUNT(THREADS));
    tcase_add_loop_test(tests, wrong_count_is_found_in_a_later_block, 0, KJ_COUNT(THREADS));
    tcase_add_loop_test(tests, damaged_gzip_is_blamed_in_a_later_block, 0, KJ_COUNT(THREADS));
    tcase_add_test(tests, memory_follows_the_entries_and_not_the_text);
    if (!getenv("KJIT_DATA")) { /* no failure even in a strict run, since the data is no part of the project */
        puts("SKIPPED: the published matrices: KJIT_DATA is not set");
        return;
    }
    tcase_add_loop_test(tests, published_matrix_is_scipys, 0, KJ_COUNT(PUBLISHED));
    tcase_add_test(tests, published_complex_matrix_is_refused);
}
