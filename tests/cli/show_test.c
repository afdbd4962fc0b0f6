/* The commands that only look: devices, ops and show. */
#include "tests/cli/user.h"
#include "tests/runtime/has_nvrtc.h"

#include <unistd.h>

#define SHOW_GEMM "kjit show gemm m=128 n=128 k=128 --arch sm_90a "

START_TEST(each_listed_device_opens_by_its_name)
{
    json_t *devices = list(ask("kjit devices"), "devices");
    ck_assert_uint_gt(json_array_size(devices), 0);
    for (size_t i = 0; i < json_array_size(devices); i++) {
        json_t *device = json_array_get(devices, i);
        json_t *shown = ask("kjit show gemm m=1 n=1 k=1 --device %s", string(device, "device"));
        ck_assert_str_eq(string(shown, "target"), string(device, "target"));
        assert_contains(shell("kjit devices").out, string(device, "model"));
    }
}
END_TEST

START_TEST(ops_describes_a_builtin_op)
{
    assert_contains(shell("kjit ops").out, string(named(list(ask("kjit ops"), "ops"), "gemm"), "doc"));
    json_t *gemm = ask("kjit ops gemm");
    ck_assert_str_eq(string(named(list(gemm, "keys"), "batch"), "default"), "1");
    ck_assert_str_eq(string(named(list(gemm, "arguments"), "a"), "role"), "in");
    ck_assert_str_eq(string(named(list(gemm, "lets"), "a_rows"), "value"), "k if ta else m");
    ck_assert_str_ne(string(named(list(gemm, "variants"), "reference"), "doc"), "");
}
END_TEST

START_TEST(ops_describes_a_template_by_path)
{
    write_saxpy("saxpy.cl");
    const char *text = shell("kjit ops saxpy.cl").out;
    assert_contains(text, "  inout y: f32[n]\n");
    assert_contains(text, "  alpha: f32 = 2.0\n");
    assert_contains(text, "  BLOCK in [64, 128, 256, 512], default 256\n");
}
END_TEST

START_TEST(space_counts_the_valid_configs)
{
    write_saxpy("saxpy.cl");
    json_t *space = ask("kjit show saxpy.cl n=1000 --emit space");
    json_t *variant = json_array_get(list(space, "variants"), 0);
    ck_assert_double_eq(number(space, "valid"), 15);
    ck_assert_double_eq(number(variant, "combinations"), 16);
    ck_assert_uint_eq(json_array_size(list(named(list(variant, "parameters"), "PER_THREAD"), "values")), 4);
    assert_contains(shell("kjit show saxpy.cl n=1000 BLOCK=512 --emit space").out, "\n3 valid configs\n");
}
END_TEST

START_TEST(source_is_shown_raw_and_no_store_is_made)
{
    write_saxpy("saxpy.cl");
    const char *show = "kjit show saxpy.cl n=1000 --store s.db", *source = shell("%s", show).out;
    assert_contains(source, "#define BLOCK 256\n");
    assert_contains(source, "y[i] += alpha * x[i];");
    ck_assert_str_eq(string(ask("%s", show), "source"), source);
    ck_assert_int_ne(access("s.db", F_OK), 0);
    assert_refused("kjit show saxpy.cl n=1000 --emit ptx", "--arch sm_90a");
}
END_TEST

static const struct {
    const char *edit, *place, *cause;
} BAD_TEMPLATES[] = {
    {"s/kjit size/kjit sise/", "saxpy.cl:2:", "'sise'"},
    {"s/<= 2048/<= LIMIT/", "saxpy.cl:8:", "'LIMIT'"},
    {"s/<= 2048/<= 2/", "saxpy.cl:8:", "BLOCK * PER_THREAD <= 2"},
};

START_TEST(bad_template_exits_2_starting_with_its_line)
{
    write_saxpy("saxpy.cl");
    result ended = shell("sed -i '%s' saxpy.cl && kjit show saxpy.cl n=8", BAD_TEMPLATES[_i].edit);
    assert_status(ended, 2);
    ck_assert_msg(kj_starts_with(ended.err, BAD_TEMPLATES[_i].place), "%s", ended.err);
    assert_contains(ended.err, BAD_TEMPLATES[_i].cause);
}
END_TEST

START_TEST(cuda_template_asks_for_cuda_whatever_else_there_is)
{
    write_saxpy("saxpy.cu");
    result ended = shell("CUDA_VISIBLE_DEVICES= kjit show saxpy.cu n=8");
    assert_status(ended, 1);
    assert_contains(ended.err, "CUDA");
}
END_TEST

START_TEST(named_architecture_needs_no_device)
{
    hide_devices();
    assert_contains(shell(SHOW_GEMM).out, "__global__");
    ck_assert_double_gt(number(ask(SHOW_GEMM "--emit space"), "valid"), 1);
}
END_TEST

START_TEST(cubin_is_an_elf_file_and_ptx_names_its_target)
{
    hide_devices();
    result cubin = shell(SHOW_GEMM "--emit cubin");
    assert_status(cubin, 0);
    ck_assert(kj_starts_with(cubin.out, "\177ELF"));
    write_file("gemm.cubin", cubin.out, cubin.out_bytes);
    ck_assert_str_eq(string(ask(SHOW_GEMM "--emit cubin"), "cubin"), shell("base64 -w0 gemm.cubin").out);

    result ptx = shell(SHOW_GEMM "--emit ptx");
    assert_contains(ptx.out, ".target sm_90a");
    ck_assert_uint_eq(strlen(ptx.out), ptx.out_bytes);
}
END_TEST

START_TEST(cubin_is_not_written_to_a_terminal)
{
    assert_refused(kj_format(arena, SHOW_GEMM "--emit cubin > %s", open_terminal(80).path), "terminal");
}
END_TEST

START_TEST(defines_are_the_winners_or_say_that_they_are_not)
{
    write_text("fill.cl", "#pragma kjit op fill\n"
                          "#pragma kjit out y: f32[1]\n"
                          "#pragma kjit tune VALUE = [-1, 2.5]\n"
                          "#pragma kjit tune TYPE = ['float', 'unsigned int']\n"
                          "#pragma kjit flag '-DOWN=1'\n"
                          "#pragma kjit flag '-cl-mad-enable'\n"
                          "#pragma kjit launch fill(y) grid(1) block(1)\n"
                          "__kernel void fill(__global float *y) { *y = (TYPE)VALUE * OWN; }\n");
    result before = shell("kjit show fill.cl --emit defines");
    ck_assert_str_eq(before.out, "-DVALUE=-1 -DTYPE=float -DOWN=1\n");
    assert_contains(before.err, "only the default");

    WRITE_FLOATS("y.npy", "(1,)", 2.5F);
    ask("kjit tune fill.cl --expect y=y.npy");
    result after = shell("echo VALUE TYPE OWN | cc -E -P $(kjit show fill.cl --emit defines) -");
    ck_assert_str_eq(after.out, "2.5 float 1\n");
    ck_assert_str_eq(after.err, "");

    assert_refused("kjit show fill.cl TYPE='unsigned int' --emit defines", "--json");
    json_t *defines = list(ask("kjit show fill.cl TYPE='unsigned int' --emit defines"), "defines");
    ck_assert_str_eq(json_string_value(json_array_get(defines, 1)), "-DTYPE=unsigned int");
}
END_TEST

START_TEST(defines_name_each_macro_that_the_file_would_override)
{
    write_text("own.cl", "#pragma kjit op own\n"
                         "#pragma kjit out y: f32[1]\n"
                         "#pragma kjit tune BARE = [1]\n"
                         "#pragma kjit tune CONSTANT = [1]\n"
                         "#pragma kjit tune GUARDED = [1]\n"
                         "#pragma kjit launch own(y) grid(1) block(1)\n"
                         "#define BARE 2\n"
                         "#if !defined(GUARDED)\n#define GUARDED 2\n#endif\n"
                         "constant int CONSTANT = 2;\n");
    const char *warnings = shell("kjit show own.cl --emit defines").err;
    assert_contains(warnings, "'#ifndef BARE'");
    assert_contains(warnings, "'#ifndef CONSTANT'");
    ck_assert_ptr_null(strstr(warnings, "#ifndef GUARDED"));
}
END_TEST

START_TEST(a_vast_space_is_estimated_but_an_and_prunes_early)
{
    const char *head = "#pragma kjit op vast\n"
                       "#pragma kjit out y: f32[1]\n"
                       "#pragma kjit tune A = range(1000)\n#pragma kjit tune B = range(1000)\n"
                       "#pragma kjit tune C = range(1000)\n#pragma kjit tune D = range(1000)\n"
                       "#pragma kjit launch vast(y) grid(1) block(1)\n";
    write_text("vast.cl", kj_format(arena, "%s#pragma kjit require A %% 4 == 0\n", head));
    json_t *vast = ask("kjit show vast.cl --emit space");
    ck_assert(json_is_true(json_object_get(vast, "estimated")));
    ck_assert_double_eq_tol(json_number_value(json_object_get(vast, "valid")), 2.5e11, 5e9);

    write_text("few.cl", kj_format(arena, "%s#pragma kjit require A < 2 and B < 3 and C < 4 and D < 5\n", head));
    assert_contains(shell("kjit show few.cl --emit space").out, "\n120 valid configs\n");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, defines_name_each_macro_that_the_file_would_override);
    tcase_add_test(tests, a_vast_space_is_estimated_but_an_and_prunes_early);
    tcase_add_test(tests, defines_are_the_winners_or_say_that_they_are_not);
    tcase_add_test(tests, each_listed_device_opens_by_its_name);
    tcase_add_test(tests, ops_describes_a_builtin_op);
    tcase_add_test(tests, ops_describes_a_template_by_path);
    tcase_add_test(tests, space_counts_the_valid_configs);
    tcase_add_test(tests, source_is_shown_raw_and_no_store_is_made);
    tcase_add_loop_test(tests, bad_template_exits_2_starting_with_its_line, 0, KJ_COUNT(BAD_TEMPLATES));
    tcase_add_test(tests, cuda_template_asks_for_cuda_whatever_else_there_is);
    tcase_add_test(tests, named_architecture_needs_no_device);
    tcase_add_test(tests, cubin_is_not_written_to_a_terminal);
    if (has_nvrtc("show --emit ptx and cubin"))
        tcase_add_test(tests, cubin_is_an_elf_file_and_ptx_names_its_target);
}
