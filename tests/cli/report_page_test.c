/* The report's page, in headless Chromium. */
#include "tests/cli/browser.h"
#include "tests/cli/stock.h"

#define PROBLEMS ".row .problem code"
#define GAINS ".row .gain b"

enum { WIDE = 1280, NARROW = 380 };

static void show_report(int width)
{
    ask("kjit report -o r.html");
    browse("r.html", width);
}

static void choose(const char *name, const char *option)
{
    evaluate("(e => (e.value = '%s', e.dispatchEvent(new Event('input', {bubbles: true}))))($('[name=%s]'))", option,
             name);
}

START_TEST(problems_sort_and_filter)
{
    stock_gemms();
    show_report(WIDE);
    ck_assert_str_eq(texts(GAINS), "4.00×|2.00×|1.50×");
    ck_assert_str_eq(texts("#summary b"), "4|2.29×|17|3.01 s");

    click("th.gain button");
    ck_assert_str_eq(texts(PROBLEMS), "gemm m=2|gemm m=16|gemm m=16|gemm m=128");
    ck_assert_str_eq(texts(GAINS), "1.50×|2.00×|4.00×");
    click("th.best button");
    ck_assert_str_eq(texts(".row .best"), "2 ms|500 µs|2 µs|");
    click("th.problem button");
    ck_assert_str_eq(texts(PROBLEMS), "gemm m=2|gemm m=16|gemm m=16|gemm m=128");

    choose("kind", "With failed trials");
    ck_assert_str_eq(texts(PROBLEMS), "gemm m=16|gemm m=128");
    choose("kind", "All problems");
    type_into("[name=words]", "GEM m=16");
    ck_assert_str_eq(texts(GAINS), "4.00×|2.00×");
    choose("device", "cuda: Beta");
    ck_assert_str_eq(texts(GAINS), "2.00×");
    type_into("[name=words]", "m=1");
    ck_assert_str_eq(texts("#nothing:not([hidden])"), "No problem matches.");
    close_browser();
}
END_TEST

START_TEST(open_problem_shows_its_search_and_fits_the_window)
{
    stock_gemms();
    show_report(_i ? NARROW : WIDE);
    ck_assert_str_eq(evaluate("$$('svg, pre').length"), "0");
    click(".row");
    assert_contains(texts(".convergence .dot"), "trial 3: 2 ms\nPAD=0 TILE=4|trial 4: 8 ms");
    assert_contains(texts(".convergence .cross"), "trial 10: rejected");
    assert_contains(texts(".convergence .note"), "by trial 3 of 12");
    assert_contains(texts(".spread .note"), "The median took 2.00× as long as the fastest, and the slowest 4.00×");
    ck_assert_str_eq(evaluate("$$('.spread rect').map(bar => parseInt(bar.textContent))"), "3,3,3");
    ck_assert_str_eq(texts(".parameters > code, .parameters .share"), "TILE|100%|PAD|0%");
    ck_assert_str_eq(texts(".failure summary b"), "2 wrong|1 rejected");
    ck_assert_str_eq(texts(".roofline .label"), "100 GFLOP/s|10 GB/s|default 12.5|winner 50");
    assert_contains(texts(".roofline .note"), "50% of the ceiling for fma f32, and 5% of the bandwidth over 1 MiB");
    ck_assert_str_eq(texts(".source pre"), GEMM_SOURCE);
    ck_assert_str_eq(evaluate("(e => e.scrollWidth > e.clientWidth)($('html'))"), "false");

    click(".row");
    ck_assert_str_eq(evaluate("$$('svg, pre').length"), "0");
    close_browser();
}
END_TEST

START_TEST(what_the_store_lacks_is_explained)
{
    stock_gemms();
    run_sql("DELETE FROM trials WHERE problem = (SELECT id FROM problems WHERE spec = 'gemm m=2')");
    show_report(WIDE);
    type_into("[name=words]", "Beta");
    click(".row");
    ck_assert_str_eq(texts(".roofline .label"), "default 100|winner 200");
    assert_contains(texts(".roofline .note"), "run kjit bench gemm m=16 --device cuda");
    assert_contains(texts(".source .note"), "kjit show gemm m=16");
    assert_contains(texts(".parameters .share"), "too few trials");

    type_into("[name=words]", "m=128");
    click(".row");
    ck_assert_str_eq(texts(".convergence .blank, .failure summary"), "No trial has passed.|1 crashed SIGSEGV");

    type_into("[name=words]", "m=2");
    click(".row");
    assert_contains(texts(".facts dd"), "its trials are not in this store");
    close_browser();
}
END_TEST

START_TEST(hostile_text_stays_text)
{
    static const char MARKUP[] = "</script><!--<img src=x onerror=alert(1)>&amp;\"${1}";
    static const char *const PLACES[] = {PROBLEMS,       "#about",           ".facts dd",
                                         ".legend",      ".values",          ".convergence .dot",
                                         ".failure pre", ".failure summary", ".source pre"};
    stock_hostile(MARKUP);
    show_report(WIDE);
    for (size_t i = 0; i < KJ_COUNT(PLACES); i++)
        assert_contains(texts(PLACES[i]), MARKUP);
    ck_assert_str_eq(evaluate("$$('img').length"), "0");
    close_browser();
}
END_TEST

START_TEST(thousand_problems_are_shown_a_page_at_a_time)
{
    stock_many(1000, 10);
    show_report(WIDE);
    ck_assert_str_eq(evaluate("[$$('.row').length, $$('*').length < 2500]"), "100,true");
    click("#next");
    ck_assert_str_eq(texts("#range"), "101 to 200 of 1,000");
    ck_assert_str_eq(texts(".row:first-child code"), "gemm m=900");

    type_into("[name=words]", "m=777");
    click(".row");
    assert_contains(texts(".convergence .dot"), "trial 9: 778 ms\nT=9|trial 10: 1 ms");
    close_browser();
}
END_TEST

START_TEST(empty_store_says_so)
{
    show_report(WIDE);
    assert_contains(texts("#nothing:not([hidden])"), "holds no tuned problems");
    ck_assert_str_eq(texts("#summary b"), "0|–|0|–");
    close_browser();
}
END_TEST

void add_tests(TCase *tests)
{
    if (!has_browser()) {
        skip_tests("the report's page", "there is no chromium on the PATH");
        return;
    }
    tcase_add_test(tests, problems_sort_and_filter);
    tcase_add_loop_test(tests, open_problem_shows_its_search_and_fits_the_window, 0, 2);
    tcase_add_test(tests, what_the_store_lacks_is_explained);
    tcase_add_test(tests, hostile_text_stays_text);
    tcase_add_test(tests, thousand_problems_are_shown_a_page_at_a_time);
    tcase_add_test(tests, empty_store_says_so);
}
