/* The Matrix Market reader, on files of many blocks, which threads share. */
#include "tests/cli/mtx_files.h"

#include "base/random.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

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
    assert_sums(read_mtx_text(long_text(COUNT, sums)), sums);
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
    assert_sums(read_mtx("fifo"), sums);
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
    assert_sums(read_mtx_text(kj_text_string(&text)), wanted);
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
    read_mtx("x.mtx");
    ck_assert_int_lt(peak_bytes() - before, 112L * ENTRIES);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, row_with_half_the_entries_is_summed_in_file_order, 0, KJ_COUNT(THREADS));
    tcase_add_test(tests, gzip_of_several_members_is_read_through_a_pipe);
    tcase_add_loop_test(tests, array_keeps_its_place_across_blocks, 0, KJ_COUNT(THREADS));
    tcase_add_loop_test(tests, first_fault_is_named_whichever_block_has_it, 0, KJ_COUNT(THREADS));
    tcase_add_loop_test(tests, wrong_count_is_found_in_a_later_block, 0, KJ_COUNT(THREADS));
    tcase_add_loop_test(tests, damaged_gzip_is_blamed_in_a_later_block, 0, KJ_COUNT(THREADS));
    tcase_add_test(tests, memory_follows_the_entries_and_not_the_text);
}
