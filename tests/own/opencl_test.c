/* OpenCL files as people write them, on PoCL. */
#include "tests/own/fixture.h"

/* Scales by STEP, which it has a value of its own for. */
static void write_library(void)
{
    shell(0, "mkdir -p 'mes noyaux/en-têtes'");
    write_text("mes noyaux/en-têtes/step.h", "\xef\xbb\xbf#define STEP 100\r\n");
    write_text("mes noyaux/index.h", "#pragma once\n#define INDEX get_global_id(0)\n");
    write_text("mes noyaux/scale.cl", "#include \"index.h\"\n"
                                      "#include <step.h>\n"
                                      "#ifndef kernel_tuner\n#error not tuned\n#endif\n"
                                      "__kernel void scale(__constant float *x, __global float *y)\n"
                                      "{\n"
                                      "    y[INDEX] = 0;\n"
                                      "#pragma unroll UNROLL\n"
                                      "    for (int i = 0; i < STEP; i++)\n"
                                      "        y[INDEX] += x[INDEX];\n"
                                      "}\n");
}

START_TEST(an_untouched_kernel_file_is_included_with_its_headers)
{
    SESSION(own, "opencl");
    write_library();
    assert_ok(plan_text(&own,
                        HEAD "#pragma kjit tune STEP = [2, 3]\n"
                             "#pragma kjit tune UNROLL = [0, 2]\n"
                             "#pragma kjit flag '-I mes noyaux/en-têtes'\n"
                             "#pragma kjit launch scale(x, y) grid(n) block(1)\n"
                             "#define kernel_tuner 1\n"
                             "#pragma kjit include 'mes noyaux/scale.cl'\n",
                        "STEP=3"));
    assert_each(results(&own), 3 * i);

    write_text("mes noyaux/en-têtes/step.h", "#define STEP 100\n\nint i = oops;\n");
    assert_fails(plan_spec(&own, "own.cl STEP=3", NULL), KJIT_ERROR_COMPILE, "mes noyaux/en-têtes/step.h:3: ");
}

START_TEST(a_reference_kernel_overrules_a_wrong_default)
{
    write_text("own.cl", HEAD "#pragma kjit tune FACTOR = [1, 2, 3]\n"
                              "#pragma kjit launch fast(x, y) grid(n) block(1)\n"
                              "__kernel void fast(__global const float *x, __global float *y)\n"
                              "{ y[get_global_id(0)] = FACTOR * x[get_global_id(0)]; }\n"
                              "#pragma kjit reference\n"
                              "#pragma kjit launch plain(x, y, i32(n)) grid(1) block(1)\n"
                              "__kernel void plain(__global const float *x, __global float *y, int n)\n"
                              "{ while (n--) y[n] = x[n] + x[n]; }\n"
                              "#pragma kjit end\n");
    const char *report = shell(0, "kjit --device opencl --json tune own.cl | tr -d ' \\n'");
    assert_contains(report, "\"config\":\"FACTOR=2\"");
    assert_contains(report, "\"failed\":2,");
}

START_TEST(an_image_is_tuned_and_then_loaded_from_the_store)
{
    write_text("own.cl", HEAD "#pragma kjit tune BLOCK = [2, 4]\n"
                              "#pragma kjit launch k(texture(x), sampler(), y) grid(n // BLOCK) block(BLOCK)\n"
                              "__kernel void k(__read_only image1d_t x, sampler_t s, __global float *y)\n"
                              "{ y[get_global_id(0)] = read_imagef(x, s, (int)get_global_id(0) + 1).x; }\n");
    assert_contains(shell(0, "kjit --device opencl --json tune own.cl | tr -d ' \\n'"), "\"failed\":0,");
    assert_contains(shell(0, "kjit --device opencl --json bench --effort stored own.cl"), "winner");
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, an_untouched_kernel_file_is_included_with_its_headers);
    tcase_add_test(tests, a_reference_kernel_overrules_a_wrong_default);
    tcase_add_test(tests, an_image_is_tuned_and_then_loaded_from_the_store);
}
