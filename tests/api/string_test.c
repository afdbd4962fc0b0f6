/* Templates that are given as strings. */
#include "tests/api/saxpy.h"

#include <sys/stat.h>

/* The template adds `slope` times x. There is no file of its name. */
static void define(const caller *user, const char *name, const char *lead, const char *slope)
{
    const char *text = kj_format(arena,
                                 "%s"
                                 "#pragma kjit op saxpy\n"
                                 "#pragma kjit size n\n"
                                 "#pragma kjit in x: f32[n]\n"
                                 "#pragma kjit inout y: f32[n]\n"
                                 "#pragma kjit tune BLOCK = [4, 20]\n"
                                 "#pragma kjit launch add(x, y) grid(n // BLOCK) block(BLOCK)\n"
                                 "__kernel void add(__global const float *x, __global float *y)\n"
                                 "{ y[get_global_id(0)] += %s * x[get_global_id(0)]; }\n",
                                 lead, slope);
    assert_ok(kjit_template_define(user->ctx, name, text));
    memset((char *)text, '?', strlen(text)); /* it must have been copied */
}

static void run_once(caller *user, const char *spec, const char *options)
{
    assert_ok(plan(user, spec, options));
    assert_ok(RUN(*user, ARRAYS(*user)));
}

START_TEST(winner_of_a_string_is_stored_for_later_contexts)
{
    CALLER(first, "");
    define(&first, "saxpy.cl", "", "5");
    assert_fails(plan(&first, SPEC, "effort=stored"), KJIT_ERROR_STORE, "no binary");
    run_once(&first, SPEC, "effort=tune");
    assert_slope(&first, 5);

    CALLER(later, "");
    assert_fails(plan(&later, SPEC, "effort=stored"), KJIT_ERROR_INPUT, "saxpy.cl");
    define(&later, "saxpy.cl", "", "5");
    run_once(&later, SPEC, "effort=stored");
    assert_slope(&later, 5);
    ck_assert_str_eq(plan_text(&later, "origin"), "winner");
    ck_assert_str_eq(plan_text(&later, "config"), plan_text(&first, "config"));
    ck_assert_int_eq(compiled(&later), 0);
}
END_TEST

START_TEST(new_text_serves_later_plans_and_leaves_earlier_ones)
{
    write_saxpy("");
    CALLER(user, "");
    define(&user, "saxpy.cl", "", "5");
    kjit_plan *earlier;
    assert_ok(kjit_plan_create(user.ctx, SPEC, NULL, NULL, 0, &earlier));
    define(&user, "saxpy.cl", "", "30");
    run_once(&user, SPEC, NULL);
    assert_ok(kjit_run(earlier, (kjit_arg[]){ARRAYS(user)}, 2, NULL));
    assert_slope(&user, 35);
    kjit_plan_destroy(earlier);
}
END_TEST

START_TEST(same_text_again_finds_its_plan_in_memory)
{
    CALLER(user, "");
    double hits;
    for (int i = 0; i < 2; i++) {
        define(&user, "saxpy.cl", "", "5");
        assert_ok(plan(&user, SPEC, NULL));
    }
    assert_ok(kjit_context_number(user.ctx, "memory_hits", &hits));
    ck_assert(hits == 1 && compiled(&user) == 1);
}
END_TEST

START_TEST(includes_start_from_the_folder_of_the_name)
{
    ck_assert_int_eq(mkdir("my kernels", 0700), 0);
    write_text("my kernels/slope.h", "#define SLOPE 7\n");
    CALLER(user, "");
    define(&user, "my kernels/saxpy.cl", "#include \"slope.h\"\n", "SLOPE");
    run_once(&user, "'my kernels/saxpy.cl' n=100", NULL);
    assert_slope(&user, 7);
}
END_TEST

START_TEST(errors_quote_the_name_and_line)
{
    CALLER(user, "");
    assert_fails(kjit_template_define(user.ctx, "a.cl", "\n#pragma kjit tume B = [1]\n"), KJIT_ERROR_INPUT,
                 "a.cl:2: unknown pragma 'tume'");
    assert_fails(kjit_template_define(user.ctx, "gemm", ""), KJIT_ERROR_INPUT, "must end in .cl or .cu");
    assert_fails(kjit_template_define(user.ctx, "a.cl", NULL), KJIT_ERROR_INPUT, "'text' is null");
    define(&user, "saxpy.cl", "", "undeclared");
    assert_fails(plan(&user, SPEC, NULL), KJIT_ERROR_COMPILE, "saxpy.cl:8:");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, winner_of_a_string_is_stored_for_later_contexts);
    tcase_add_test(tests, new_text_serves_later_plans_and_leaves_earlier_ones);
    tcase_add_test(tests, same_text_again_finds_its_plan_in_memory);
    tcase_add_test(tests, includes_start_from_the_folder_of_the_name);
    tcase_add_test(tests, errors_quote_the_name_and_line);
}
