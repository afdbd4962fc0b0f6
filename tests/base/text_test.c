/* Words, numbers as text, and suggestions. */
#include "base/file.h"
#include "base/random.h"
#include "base/words.h"
#include "tests/support/test.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

static kj_words split(const char *text)
{
    kj_words words = {0};
    assert_ok(kj_words_split(arena, text, &words));
    return words;
}

static const char *spelt(double value)
{
    kj_text text = {.arena = arena};
    kj_text_add_real(&text, value);
    return kj_text_string(&text);
}

START_TEST(words_split_at_white_space_outside_quotes)
{
    kj_words words = split(" runs/n=4/a.cl\tm=1\r\nf='g(x) = 1' q=\"it's\"' so' empty= 'k=v' ");
    ck_assert_uint_eq(words.count, 6);
    ck_assert_ptr_null(words.items[0].key);
    ck_assert_str_eq(words.items[0].value, "runs/n=4/a.cl");
    ck_assert_str_eq(kj_words_find(words, "m"), "1");
    ck_assert_str_eq(kj_words_find(words, "f"), "g(x) = 1");
    ck_assert_str_eq(kj_words_find(words, "q"), "it's so");
    ck_assert_str_eq(kj_words_find(words, "empty"), "");
    ck_assert_ptr_null(kj_words_find(words, "k"));
    ck_assert_uint_eq(split(NULL).count, 0);
}

START_TEST(any_value_survives_quoting)
{
    static const char *const values[] = {"plain", "", "two words", "a=b", "it's", "\"'\"", "tab\t", "back\\", "é"};
    for (size_t i = 0; i < KJ_COUNT(values); i++) {
        kj_text text = {.arena = arena};
        kj_text_add_word(&text, NULL, values[i]);
        kj_text_add_word(&text, "key", values[i]);
        kj_words words = split(text.data);
        ck_assert_uint_eq(words.count, 2);
        ck_assert_ptr_null(words.items[0].key);
        ck_assert_str_eq(words.items[0].value, values[i]);
        ck_assert_str_eq(kj_words_find(words, "key"), values[i]);
    }
}

START_TEST(a_word_from_the_shell_is_not_unquoted_again)
{
    kj_words words = {0};
    assert_ok(kj_words_add(arena, "f='a b", &words));
    ck_assert_str_eq(kj_words_find(words, "f"), "'a b");
    assert_fails(kj_words_add(arena, "f=2", &words), KJIT_ERROR_INPUT, "'f' is given twice");
}

START_TEST(bad_words_are_quoted_in_the_error)
{
    static const char *const keys[] = {"m", "dtype"};
    kj_words words = {0};
    assert_fails(kj_words_split(arena, "f='open", &words), KJIT_ERROR_INPUT, "the quote in 'open is never closed");
    assert_fails(kj_words_check(split("m = 1"), "key", KJ_NAMES(keys)), KJIT_ERROR_INPUT, "key=value, not 'm'");
    assert_fails(kj_words_check(split("dtpye=f32"), "key", KJ_NAMES(keys)), KJIT_ERROR_INPUT,
                 "unknown key 'dtpye' (did you mean 'dtype'?)");
    assert_fails(kj_words_check(split("M=1"), "key", KJ_NAMES(keys)), KJIT_ERROR_INPUT, "(did you mean 'm'?)");
    assert_fails(kj_words_check(split("q=1"), "key", KJ_NAMES(keys)), KJIT_ERROR_INPUT, "'q' (known: m, dtype)");
}

START_TEST(numbers_are_read_whole_or_not_at_all)
{
    static const char *const not_numbers[] = {"", " 1", "1 ", "1,5", "1x", "--1", "1e999"};
    int64_t integer;
    double real;
    for (size_t i = 0; i < KJ_COUNT(not_numbers); i++)
        ck_assert_msg(!kj_parse_int(not_numbers[i], &integer) && !kj_parse_real(not_numbers[i], &real), "'%s'",
                      not_numbers[i]);
    ck_assert(kj_parse_int("-9223372036854775808", &integer) && integer == INT64_MIN);
    ck_assert(!kj_parse_int("9223372036854775808", &integer) && !kj_parse_int("1.0", &integer));
    ck_assert(kj_parse_real("5e-324", &real) && real == 0x1p-1074);
}

START_TEST(durations_have_units)
{
    static const struct {
        const char *text;
        double ms;
    } durations[] = {{"250ms", 250}, {"1.5s", 1500}, {"2m", 120e3}, {"1h", 3600e3}, {"2d", 172800e3}, {"3", 3000}};
    static const char *const bad[] = {"", "s", "-1s", "5 s", "1w", "inf", "nan", "1e308h"};
    double ms;
    for (size_t i = 0; i < KJ_COUNT(durations); i++)
        ck_assert_msg(kj_parse_duration_ms(durations[i].text, &ms) && ms == durations[i].ms, "%s", durations[i].text);
    for (size_t i = 0; i < KJ_COUNT(bad); i++)
        ck_assert_msg(!kj_parse_duration_ms(bad[i], &ms), "%s", bad[i]);
}

START_TEST(reals_are_spelt_briefly_and_never_as_integers)
{
    static const char *const spellings[] = {"0.1",    "100.0",  "-0.0", "1e+100", "0.30000000000000004",
                                            "5e-324", "1e-310", "inf",  "-inf",   "nan"};
    for (size_t i = 0; i < KJ_COUNT(spellings); i++)
        ck_assert_str_eq(spelt(strtod(spellings[i], NULL)), spellings[i]);
}

START_TEST(every_real_reads_back_exactly)
{
    kj_random random = {1};
    for (int i = 0; i < 4000; i++) {
        uint64_t bits = kj_random_bits(&random) >> (i % 4 ? 0 : 12); /* one in four is subnormal */
        double value, again;
        memcpy(&value, &bits, sizeof value);
        ck_assert(kj_parse_real(spelt(value), &again) && (again == value || isnan(value)));
    }
}

/* Few machines have such a locale installed, so the test compiles one of its own. */
static void use_decimal_comma(void)
{
    write_text("comma.def", "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \"\"\ngrouping -1\nEND LC_NUMERIC\n");
    write_text("comma.map", "<escape_char> /\nCHARMAP\n<U002C> /x2c\nEND CHARMAP\n");
    ck_assert_int_ne(system("localedef -c -i ./comma.def -f ./comma.map ./comma 2> /dev/null"), -1);
    setenv("LOCPATH", ".", 1);
    ck_assert_ptr_nonnull(setlocale(LC_NUMERIC, "comma"));
}

START_TEST(a_decimal_comma_locale_changes_nothing_and_is_left_as_it_was)
{
    double real;
    use_decimal_comma();
    ck_assert_str_eq(spelt(0.1), "0.1");
    ck_assert_str_eq(kj_format(arena, "%.2f", 1.5), "1.50");
    ck_assert(kj_parse_real("2.5", &real) && real == 2.5 && !kj_parse_real("2,5", &real));
    ck_assert(kj_parse_duration_ms("0.5s", &real) && real == 500);
    kj_set_error("%g", 0.25);
    ck_assert_str_eq(kjit_error(), "0.25");
    ck_assert(strtod("2,5", NULL) == 2.5);
}

START_TEST(an_error_may_wrap_the_last_one_and_is_cut_to_fit)
{
    kj_set_error("inner");
    kj_set_error("outer: %s", kjit_error());
    ck_assert_str_eq(kjit_error(), "outer: inner");
    kj_set_error("%*s", 2 * KJ_ERROR_BYTES, "");
    ck_assert_uint_eq(strlen(kjit_error()), KJ_ERROR_BYTES - 1);
}

START_TEST(files_are_read_up_to_a_limit)
{
    kj_blob blob;
    write_text("five", "12345");
    assert_ok(kj_file_read(arena, "five", 5, &blob));
    ck_assert_str_eq(blob.data, "12345");
    assert_fails(kj_file_read(arena, "five", 4, &blob), KJIT_ERROR_INPUT, "five: longer than the limit of 4 bytes");
    assert_fails(kj_file_read(arena, "absent", 5, &blob), KJIT_ERROR_INPUT, "absent: No such file");
    assert_fails(kj_file_read(arena, ".", 5, &blob), KJIT_ERROR_INPUT, ".: Is a directory");
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, words_split_at_white_space_outside_quotes);
    tcase_add_test(tests, any_value_survives_quoting);
    tcase_add_test(tests, a_word_from_the_shell_is_not_unquoted_again);
    tcase_add_test(tests, bad_words_are_quoted_in_the_error);
    tcase_add_test(tests, numbers_are_read_whole_or_not_at_all);
    tcase_add_test(tests, durations_have_units);
    tcase_add_test(tests, reals_are_spelt_briefly_and_never_as_integers);
    tcase_add_test(tests, every_real_reads_back_exactly);
    tcase_add_test(tests, an_error_may_wrap_the_last_one_and_is_cut_to_fit);
    tcase_add_test(tests, files_are_read_up_to_a_limit);
    if (access("/usr/bin/localedef", X_OK) == 0)
        tcase_add_test(tests, a_decimal_comma_locale_changes_nothing_and_is_left_as_it_was);
    else
        skip_tests("the decimal-comma locale", "localedef is not installed");
}
