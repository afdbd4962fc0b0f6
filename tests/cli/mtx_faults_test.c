/* The Matrix Market reader, on files that it must refuse. */
#include "tests/cli/mtx_files.h"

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
    ck_assert_str_eq(spell_csr(read_mtx_text(text), false), "[0:3]");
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
    kj_mtx mtx = read_mtx_text(GENERAL "9223372036854775807 4294967296 1\n1 1 1\n");
    kj_csr csr;
    const double *dense;
    assert_fails(kj_mtx_to_csr(arena, &mtx, false, &csr), KJIT_ERROR_INPUT, "x.mtx:2: a matrix of");
    assert_fails(kj_mtx_to_dense(arena, &mtx, &dense), KJIT_ERROR_INPUT, "more than memory can hold");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, fault_is_refused_with_its_line, 0, KJ_COUNT(FAULTS));
    tcase_add_test(tests, what_is_not_text_is_refused_by_name);
    tcase_add_test(tests, line_may_be_as_long_as_the_limit_and_no_longer);
    tcase_add_test(tests, file_cut_at_any_byte_names_its_last_line);
    tcase_add_test(tests, boastful_header_is_refused_without_taking_memory);
    tcase_add_test(tests, result_too_large_for_memory_is_bad_input);
}
