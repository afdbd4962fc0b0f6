/* What becomes of source that was not written as a template. */
#include "tests/codegen/fixture.h"

#include <sys/stat.h>

#define ENDED "#undef N\n"
#define RESUMED "#define N 8\n"
#define REFUSED "#error \"N is tuned, and here it names a variable; make that const, or rename it\"\n"

/* Null stands for no change. */
static const struct {
    const char *written, *compiled;
} EDITS[] = {
    {"#define N 16\n", "#define N 8\n"},
    {"#ifndef N\n  #  define N (4 * \\\n 4) // why\n#endif\n", "#ifndef N\n  #  define N 8\n // why\n#endif\n"},
    {"#define N 16 /* two\nlines */\n", "#define N 8 /* two\nlines */\n"},
    {"#define N\n", "#define N 8\n"},
    {"#define NN 16\n#define M N\n/* #define N 1 */ // int N = 1;\nputs(\"int N = 1\");\n", NULL},
    {"if (a == N || N == b) f<N, 2>(N);\n", NULL},
    {"static const int M = 1'0, N = f(1, 2), K = 3;\n", ENDED "static const int M = 1'0, N = 8, K = 3;\n"},
    {"enum { N = 16 };\n", ENDED "enum { N = 8 };\n"},
    {"template <class T,\n int N\n> void f();\n", "template <class T,\n" ENDED " int N\n> void f();\n" RESUMED},
    {"template <int N> int f() {\n{}\nreturn N; }\ng(N);\n",
     ENDED "template <int N> int f() {\n{}\nreturn N; }\n" RESUMED "g(N);\n"},
    {"void f() {\nconst int N = g(1);\n}\ng(N);\n", "void f() {\n" ENDED "const int N = 8;\n}\n" RESUMED "g(N);\n"},
    {"struct S { static constexpr int N{16}; };\ng(S::N);\n",
     ENDED "struct S { static constexpr int N{ 8}; };\ng(S::N);\n"},
    {"float f(const int i) { float N = i; }\n", REFUSED "float f(const int i) { float N = i; }\n"},
    {"const int M = 1;\nint N = 0;\n", "const int M = 1;\n" REFUSED "int N = 0;\n"},
    {"template <int N = 16> void f();\n", ENDED "template <int N = 8> void f();\n" RESUMED},
    {"template <class T = g<N>> void f(); template void f<N>();\n", NULL},
    {"#include <a>\n#define N 16\n#include <b>\n",
     "#pragma push_macro(\"N\")\n#undef N\n#include <a>\n#pragma pop_macro(\"N\")\n#define N 8\n#include <b>\n"},
    {"#pragma unroll N\n#pragma unroll ZERO + 1\n", NULL},
    {"#pragma unroll ZERO\nfor\n", "for\n"},
};

START_TEST(a_tuned_value_overrides_the_files_own)
{
    const char *tuned = "#pragma kjit tune N = [8]\n#pragma kjit tune ZERO = [0]\n";
    built t = build_text(kj_format(arena, "%s" HEAD LAUNCH "%s", EDITS[_i].written, tuned), "n=1");
    const char *wanted = EDITS[_i].compiled ? EDITS[_i].compiled : EDITS[_i].written;
    ck_assert_str_eq(code_text(&t.recipe), kj_format(arena, "#define N 8\n#define ZERO 0\n%s", wanted));
}

START_TEST(host_code_is_left_out_but_not_its_pragmas)
{
    write_text("big.h", "never read\n");
    built t = build_text(HEAD "#pragma kjit host // main\n#include \"big.h\"\n${oops\n" LAUNCH
                              "/*\n#pragma kjit end\n*/\n#pragma kjit end\nkept\n",
                         "n=1");
    ck_assert_str_eq(t.recipe.source, "#line 11 \"t.cl\"\nkept\n");
    ck_assert_uint_eq(t.recipe.steps.count, 1);
}

START_TEST(headers_are_looked_for_as_a_compiler_would_and_are_hashed)
{
    ck_assert(mkdir("src", 0700) == 0 && mkdir("one", 0700) == 0 && mkdir("src/two", 0700) == 0);
    write_text("src/t.cl",
               HEAD LAUNCH "#pragma kjit path '../one'\n#pragma kjit flag '-Itwo'\n#pragma kjit flag '-Iabsent'\n"
                           "#include \"a.h\"\n#include <a.h>\n#include \"b.h\"\n");
    write_text("src/a.h", "sibling\n");
    write_text("one/a.h", "first\n");
    write_text("src/two/a.h", "second\n");
    write_text("src/two/b.h", "b\n");
    built t = build("src/t.cl n=1", &opencl_gpu);
    ck_assert_str_eq(code_text(&t.recipe), "sibling\nfirst\nb\n");
    ck_assert_uint_eq(t.recipe.options.count, 0);

    write_text("one/a.h", "edited\n");
    ck_assert(!kj_hash_equal(build("src/t.cl n=1", &opencl_gpu).problem->op->hash, t.problem->op->hash));
}

/* Read at every #include, the last of these would bring in 2^19 files. */
START_TEST(a_guarded_header_is_read_once)
{
    const char *includes = "";
    for (int i = 0; i < 20; i++) {
        const char *text = i % 2 ? kj_format(arena, "#pragma once\n%sbody%d;\n", includes, i)
                                 : kj_format(arena, "// why\r\n#ifndef H%d\r\n#define H%d\r\n%sbody%d;\n#endif\r\n", i,
                                             i, includes, i);
        write_text(kj_format(arena, "%d.h", i), text);
        includes = kj_format(arena, "%s#include \"%d.h\"\n", includes, i);
    }
    const char *source = build_text(HEAD LAUNCH "#include \"19.h\"\n", "n=1").recipe.source;
    for (int i = 0; i < 20; i++) {
        const char *body = kj_format(arena, "body%d;", i);
        assert_contains(source, body);
        ck_assert_ptr_null(strstr(strstr(source, body) + 1, body));
    }
}

static const struct {
    const char *header, *before, *after;
} DOUBTS[] = {
    {"#pragma once\nbody\n", "#if 0\n", "#endif\n"},
    {"#ifndef H\n#define H\nbody\n#endif\n", "#ifdef A\n", "#else\n"},
    {"#pragma once\nbody\n", "#pragma kjit if n\n", "#pragma kjit end\n"},
    {"#ifndef H\n#define H\n#endif\nbody\n", "", ""},
    {"#ifndef H\n#define H\n#else\nbody\n#endif\n", "", ""},
};

START_TEST(a_header_that_may_have_more_to_give_is_read_again)
{
    write_text("h.h", DOUBTS[_i].header);
    const char *text = kj_format(arena, HEAD LAUNCH "%s#include \"h.h\"\n%sthen\n#include \"h.h\"\n", DOUBTS[_i].before,
                                 DOUBTS[_i].after);
    assert_contains(strstr(build_text(text, "n=1").recipe.source, "then"), "body");
}

START_TEST(has_include_finds_a_sibling)
{
    write_text("h.h", "");
    built t = build_text(HEAD LAUNCH "#if __has_include(\"h.h\") && __has_include(<h.h>)\n", "n=1");
    ck_assert_str_eq(code_text(&t.recipe), "#if 1                    && __has_include(<h.h>)\n");
}

START_TEST(a_typedef_for_another_compiler_does_not_displace_ours)
{
    write_text("t.cu", HEAD LAUNCH "#ifdef _MSC_VER\ntypedef unsigned __int32 uint32_t;\n#endif\n");
    assert_contains(build("t.cu n=1", &cuda_gpu).recipe.source, "typedef unsigned uint32_t;");
}

START_TEST(the_toolkits_folder_is_left_to_the_compiler)
{
    ck_assert_int_eq(mkdir("toolkit", 0700), 0);
    write_text("toolkit/cuda_fp16.h", "not joined\n");
    write_text("toolkit/cuda_fp16.hpp", "");
    write_text("t.cu", HEAD LAUNCH "#pragma kjit flag '-Itoolkit'\n#include <cuda_fp16.h>\n#include <stdio.h>\n");
    built t = build("t.cu n=1", &cuda_gpu);
    ck_assert_str_eq(code_text(&t.recipe), "#include <cuda_fp16.h>\n");
    ck_assert_str_eq(t.recipe.options.items[0], "--include-path=toolkit");
}

START_TEST(the_reference_has_its_own_steps_and_source)
{
    built t = build_text(
        HEAD "#pragma kjit out y: f32[n]\n#pragma kjit zero y\nboth\n" LAUNCH
             "#pragma kjit reference\n#pragma kjit launch plain(y) grid(2) block(1)\nslow\n#pragma kjit end\n",
        "n=1");
    ck_assert_str_eq(code_text(&t.recipe), "both\n");
    assert_starts(steps_text(&t.recipe), "zero y; k() ");
    ck_assert_uint_eq(t.recipe.steps.count, 2);

    kj_recipe reference;
    assert_ok(kj_generate_reference(arena, t.problem, &opencl_gpu, 1, &reference, &(bool){0}));
    ck_assert_str_eq(code_text(&reference), "both\nslow\n");
    ck_assert_str_eq(steps_text(&reference), "plain(y + 0) grid(2, 1, 1) block(1, 1, 1) shared(0)");
}

static const struct {
    const char *text, *cause;
} MISTAKES[] = {
    {LAUNCH "#pragma kjit host\nint main;\n", "t.cl:4: this 'host' has no 'end'"},
    {LAUNCH "#pragma kjit host code\n", "t.cl:4: expected nothing more"},
    {LAUNCH "#pragma kjit path 'absent'\n", "t.cl:4: there is no folder 'absent'"},
    {LAUNCH "#pragma kjit path n\n", "t.cl:4: expected a folder's name in quotes"},
    {LAUNCH "#pragma kjit reference\n#pragma kjit end\n", "t.cl:4: this 'reference' has no 'launch'"},
    {LAUNCH "#pragma kjit if n\n#pragma kjit reference\n", "t.cl:5: 'reference' can't stand inside"},
    {"#pragma kjit reference\n" LAUNCH "#pragma kjit end\n", "a template needs a '#pragma kjit launch'"},
    {"#pragma kjit in x: f32[n]\n#pragma kjit symbol s = x\n" LAUNCH, "t.cl:4: only CUDA has symbols"},
};

START_TEST(a_mistake_is_named_with_its_line)
{
    built t;
    assert_fails(try_build_text(kj_format(arena, HEAD "%s", MISTAKES[_i].text), "n=1", &t), KJIT_ERROR_INPUT,
                 MISTAKES[_i].cause);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_tuned_value_overrides_the_files_own, 0, KJ_COUNT(EDITS));
    tcase_add_test(tests, host_code_is_left_out_but_not_its_pragmas);
    tcase_add_test(tests, headers_are_looked_for_as_a_compiler_would_and_are_hashed);
    tcase_add_test(tests, a_guarded_header_is_read_once);
    tcase_add_loop_test(tests, a_header_that_may_have_more_to_give_is_read_again, 0, KJ_COUNT(DOUBTS));
    tcase_add_test(tests, has_include_finds_a_sibling);
    tcase_add_test(tests, a_typedef_for_another_compiler_does_not_displace_ours);
    tcase_add_test(tests, the_toolkits_folder_is_left_to_the_compiler);
    tcase_add_test(tests, the_reference_has_its_own_steps_and_source);
    tcase_add_loop_test(tests, a_mistake_is_named_with_its_line, 0, KJ_COUNT(MISTAKES));
}
