/* The clause `fill`, as run, tune and bench meet it. */
#include "tests/cli/user.h"
#include "tests/support/emulated.h"

/* y[i] = x[from[i]], with these clauses for `x` and `from`. */
static void write_gather(const char *x, const char *from)
{
    write_text("gather.cl",
               kj_format(arena,
                         "#pragma kjit op gather\n"
                         "#pragma kjit size n\n"
                         "#pragma kjit scalar unused: f32 = 1\n"
                         "#pragma kjit in x: f32[n] %s\n"
                         "#pragma kjit in from: i32[n] %s\n"
                         "#pragma kjit out y: f32[n]\n"
                         "#pragma kjit tune SPARE = [0, 1]\n"
                         "#pragma kjit launch gather(x, from, y, i32(n)) grid(n) block(1)\n"
                         "__kernel void gather(__global const float *x, __global const int *from, __global float *y,\n"
                         "                     int n)\n"
                         "{\n"
                         "    int i = get_global_id(0);\n"
                         "    y[from[i] < n ? i : n] = x[from[i] < n ? from[i] : 0]; /* overruns at a bad index */\n"
                         "}\n",
                         x, from));
}

START_TEST(run_needs_no_file_for_an_array_with_a_fill_but_prefers_one)
{
    write_gather("fill(10 * i + 0.5)", "fill(n - 1 - i)");
    ask("kjit run gather.cl n=3 --out y=y.npy");
    ASSERT_FLOATS("y.npy", "(3,)", 20.5F, 10.5F, 0.5F);
    WRITE_FLOATS("x.npy", "(2,)", 7, 8);
    ask("kjit run gather.cl --in x=x.npy --out y=y.npy");
    ASSERT_FLOATS("y.npy", "(2,)", 8, 7);
    ck_assert_str_eq(string(named(list(ask("kjit ops gather.cl"), "arguments"), "from"), "fill"), "n - 1 - i");
}
END_TEST

START_TEST(random_follows_the_seed_and_is_the_same_in_a_search)
{
    enum { COUNT = 1000 };
    write_gather("fill(5 + 2 * random)", "fill(i)");
    ask("kjit run gather.cl n=%d --seed 3 --out y=y.npy", COUNT);
    kj_blob file = contents("y.npy");
    float values[COUNT], sum = 0;
    memcpy(values, (const char *)file.data + file.bytes - sizeof values, sizeof values);
    for (size_t i = 0; i < COUNT; i++) {
        ck_assert(values[i] >= 5 && values[i] <= 7);
        sum += values[i];
    }
    ck_assert_float_eq_tol(sum / COUNT, 6, 0.1);
    assert_status(shell("kjit tune gather.cl --seed 4 --expect y=y.npy"), 1);
    ck_assert(number(ask("kjit tune gather.cl --seed 3 --expect y=y.npy"), "failed") == 0);
}
END_TEST

START_TEST(each_size_that_verifies_a_range_has_its_own_fill)
{
    write_gather("", "");
    assert_contains(shell("kjit tune gather.cl n=5..8").err, "the reference");
    write_gather("", "fill(n - 1 - i)");
    ck_assert(number(ask("kjit tune gather.cl n=5..8"), "failed") == 0);
    ck_assert(number(ask("kjit bench gather.cl n=5..8"), "median_ms") > 0);
}
END_TEST

START_TEST(fill_counts_elements_and_skips_padding)
{
    write_text("copy.cl", "#pragma kjit op copy\n"
                          "#pragma kjit inout y: f32[2, 2] fill([1, 2, 3, 4][i]) strides(5, 1)\n"
                          "#pragma kjit launch copy(y) grid(1) block(1)\n"
                          "__kernel void copy(__global float *y) { y[0] = 10 * y[5]; }\n");
    ask("kjit run copy.cl --out y=y.npy");
    ASSERT_FLOATS("y.npy", "(2, 2)", 30, 2, 3, 4);
}
END_TEST

START_TEST(smaller_sizes_have_their_own_fill_on_a_gpu_too)
{
    ck_assert(use_emulated_cuda(80));
    write_text("flip.cu", "#pragma kjit op flip\n"
                          "#pragma kjit size n\n"
                          "#pragma kjit in from: i32[n] fill(n - 1 - i)\n"
                          "#pragma kjit out y: i32[n]\n"
                          "#pragma kjit launch flip(from, y, i32(n)) grid(1) block(1)\n"
                          "extern \"C\" __global__ void flip(const int *from, int *y, int n)\n"
                          "{ for (int i = 0; i < n; i++) y[from[i]] = i; }\n");
    ck_assert(number(ask("kjit tune flip.cu n=65537..65600 --cache warm"), "failed") == 0);
}
END_TEST

static const struct {
    const char *from, *message;
} BAD_FILLS[] = {
    {"fill(i / 2)", "gather.cl:5: the fill of 'from', at i=1: 0.5 does not fit in i32"},
    {"fill(1 // (2 - i))", "gather.cl:5: the fill of 'from', at i=2: "},
    {"fill('a')", "i32 needs a number, not a string"},
    {"fill(j)", "gather.cl:5: unknown name 'j'"},
    {"fill(unused)", "gather.cl:5: a fill can't use a scalar"},
    {"fill(max_block)", "can't depend on the device"},
    {"fill(i) fill(i)", "fill is given twice"},
    {"fil(i)", "did you mean 'fill'"},
};

START_TEST(bad_fill_is_refused_on_its_line)
{
    write_gather("fill(1)", BAD_FILLS[_i].from);
    assert_refused("kjit run gather.cl n=3", BAD_FILLS[_i].message);
    assert_refused("kjit tune gather.cl n=3", BAD_FILLS[_i].message);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, run_needs_no_file_for_an_array_with_a_fill_but_prefers_one);
    tcase_add_test(tests, random_follows_the_seed_and_is_the_same_in_a_search);
    tcase_add_test(tests, each_size_that_verifies_a_range_has_its_own_fill);
    tcase_add_test(tests, fill_counts_elements_and_skips_padding);
    tcase_add_loop_test(tests, bad_fill_is_refused_on_its_line, 0, KJ_COUNT(BAD_FILLS));
    if (can_emulate_cuda("fills on CUDA"))
        tcase_add_test(tests, smaller_sizes_have_their_own_fill_on_a_gpu_too);
}
