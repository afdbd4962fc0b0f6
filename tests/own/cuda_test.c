/* CUDA files as people write them, compiled by NVRTC and run on the emulated driver. */
#include "tests/own/fixture.h"

#include <stdlib.h>

#define SMOOTH "'" SOURCE_DIR "/tests/own/samples/smooth.cu'"
#define SMOOTHED (i + 2 * (i < COUNT - 1 ? i + 1 : i))
#define ONE_BLOCK " grid(1) block(n)\n"

START_TEST(a_whole_program_runs_with_its_pragmas_alone)
{
    SESSION(own, "cuda");
    assert_ok(plan_spec(&own, SMOOTH, NULL));
    assert_each(results(&own), SMOOTHED);
}

START_TEST(every_config_of_a_whole_program_is_right)
{
    ck_assert(use_emulated_cuda(80));
    const char *report = shell(0, "kjit --device cuda --json tune " SMOOTH " UNROLL=3 | tr -d ' \\n'");
    assert_contains(report, "\"trials\":4,");
    assert_contains(report, "\"failed\":0,");
}

START_TEST(nvcc_still_builds_it)
{
    ck_assert_str_eq(shell(0, "nvcc -c -I'" SOURCE_DIR "/tests/own/samples/include' " SMOOTH), "");
}

START_TEST(cxx_names_are_found_in_a_stored_binary_with_no_compiler)
{
    ck_assert(use_emulated_cuda(80));
    shell(0, "kjit --device cuda bench " SMOOTH);
    shell(0, "KJIT_NVRTC=absent.so kjit --device cuda bench --effort stored " SMOOTH);
}

START_TEST(the_named_instance_is_in_the_ptx_and_the_cubin)
{
    const char *show = "kjit show " SMOOTH " BLOCK_SIZE=4 --arch sm_80 --emit";
    assert_contains(shell(0, kj_format(arena, "%s ptx", show)), ".entry _ZN7filters6smoothIfLi4EEE");
    shell(0, kj_format(arena, "%s cubin | grep -q .text._ZN7filters6smoothIfLi4EEE", show));
}

START_TEST(a_name_may_be_worked_out)
{
    SESSION(own, "cuda");
    assert_ok(plan_text(&own,
                        HEAD "#pragma kjit tune T = ['int', 'float']\n"
                             "#pragma kjit launch ('k<T, ' + str(n) + '>')(x, y)" ONE_BLOCK
                             "template <class T, int N> __global__ void k(const float *x, float *y)\n"
                             "{ y[threadIdx.x] = T(x[threadIdx.x] / 2) + N; }\n",
                        "T=int"));
    assert_each(results(&own), (i >> 1) + COUNT);
}

static const struct {
    const char *text, *cause;
} MISTAKES[] = {
    {"#pragma kjit launch k<1>(y)" ONE_BLOCK, "own.cu:5: a C++ name goes in quotes"},
    {"#pragma kjit launch ''(y)" ONE_BLOCK, "own.cu:5: expected a name"},
    {"#pragma kjit launch k(y)" ONE_BLOCK "#pragma kjit launch 'kk<1, 2>'(y)" ONE_BLOCK
     "__global__ void k(float *) {} template <int> __global__ void kk(float *) {}\n",
     "own.cu:6: unknown kernel 'kk<1, 2>': cannot determine"},
    {"#pragma kjit launch k(y)" ONE_BLOCK "__global__ void k(float *) {} __global__ void k(int *) {}\n",
     "own.cu:5: unknown kernel 'k': cannot determine which instance of overloaded function"},
    {"#pragma kjit launch k()" ONE_BLOCK "__global__ void k() {}\nint main() { k<<<1, 1>>>(); }\n",
     "put host code between '#pragma kjit host' and"},
    {"#pragma kjit launch k()" ONE_BLOCK "#include <mine.h>\n",
     "own.cu:6: cannot open source file \"mine.h\"; name its folder"},
    {"#pragma kjit launch k()" ONE_BLOCK "#pragma kjit tune N = [1]\n#pragma kjit host\nint main();\n#pragma kjit end\n"
     "#define N \\\n 2\ntemplate <int N> __device__ int f(); const int i = oops;\n",
     "own.cu:12: identifier \"oops\" is undefined"},
};

START_TEST(a_mistake_is_named_with_its_line)
{
    SESSION(own, "cuda");
    for (size_t i = 0; i < KJ_COUNT(MISTAKES); i++) {
        ck_assert_int_ne(plan_text(&own, kj_format(arena, HEAD "%s", MISTAKES[i].text), ""), KJIT_OK);
        assert_contains(kjit_error(), MISTAKES[i].cause);
    }
}

START_TEST(an_error_in_a_header_names_the_header)
{
    SESSION(own, "cuda");
    shell(0, "mkdir 'mes en-têtes'");
    write_text("mes en-têtes/é.h", "\r\n__device__ int f() { return oops; }\r\n");
    assert_fails(plan_text(&own,
                           HEAD "#pragma kjit flag '-Imes en-têtes'\n#include <é.h>\n#pragma kjit launch k()" ONE_BLOCK,
                           ""),
                 KJIT_ERROR_COMPILE, "mes en-têtes/é.h:2: identifier \"oops\"");
}

static const char *compile_to_ptx(const char *text)
{
    write_text("own.cu", kj_format(arena, HEAD "#pragma kjit launch k(y)" ONE_BLOCK "%s", text));
    return shell(0, "kjit show own.cu --arch sm_80 --emit ptx");
}

START_TEST(the_hosts_types_and_constants_are_there_unless_the_file_has_its_own)
{
    const char *ptx =
        compile_to_ptx("#include <cstdint>\n#include \"math.h\"\nusing namespace std;\n"
                       "typedef unsigned long uint64_t;\n#define M_PI 3.0\n"
                       "static_assert(sizeof(std::int16_t) + sizeof(uint64_t) == 10 && M_PI == 3, \"\");\n"
                       "__global__ void k(float *y) { y[0] = -INFINITY; y[1] = FLT_MAX; y[2] = NAN; }\n");
    assert_contains(ptx, "-8388608");
    assert_contains(ptx, "2139095039");
}

START_TEST(the_toolkits_headers_go_with_the_hosts_types)
{
    const char *ptx =
        compile_to_ptx("#include <cuda.h>\n#include <stdint.h>\n#include <limits.h>\n"
                       "#include <cuda_fp16.h>\n#include <cuda/std/cstdint>\n#include <cuda/std/climits>\n"
                       "__global__ void k(__half *y)\n"
                       "{ y[uint64_t(0)] = __hadd(y[int64_t(INT_MAX)], y[intptr_t(1) + uintptr_t(2)]); }\n");
    assert_contains(ptx, "add.f16");
}

START_TEST(a_tuned_name_may_be_one_that_a_library_uses)
{
    const char *ptx = compile_to_ptx(
        "#pragma kjit tune BLOCK_THREADS = [64]\n"
        "#include <cub/block/block_reduce.cuh>\n#include <limits>\n"
        "#ifndef BLOCK_THREADS\n#define BLOCK_THREADS 32\n#endif\n"
        "static_assert(BLOCK_THREADS == 64 && std::is_same<int, int32_t>::value, \"\");\n"
        "__global__ void k(float *y)\n"
        "{ *y = cub::BlockReduce<float, BLOCK_THREADS>().Sum(std::numeric_limits<float>::max() * *y); }\n");
    assert_contains(ptx, "shfl.sync");
}

START_TEST(a_tuned_value_sets_the_unrolling)
{
    const char *text = "__global__ void k(float *y)\n"
                       "{\n#pragma unroll U\nfor (int i = 0; i < 12; i++) asm volatile(\"nanosleep.u32 1;\");\n}\n";
    for (int factor = 1; factor <= 3; factor += 2) {
        int copies = 0;
        for (const char *at = compile_to_ptx(kj_format(arena, "#pragma kjit tune U = [%d]\n%s", factor, text));
             (at = strstr(at, "nanosleep")); at++)
            copies++;
        ck_assert_int_eq(copies, factor);
    }
}

void add_tests(TCase *tests)
{
    if (!can_emulate_cuda("the tests of users' CUDA files"))
        return;
    tcase_add_test(tests, a_whole_program_runs_with_its_pragmas_alone);
    tcase_add_test(tests, every_config_of_a_whole_program_is_right);
    tcase_add_test(tests, cxx_names_are_found_in_a_stored_binary_with_no_compiler);
    tcase_add_test(tests, the_named_instance_is_in_the_ptx_and_the_cubin);
    tcase_add_test(tests, a_name_may_be_worked_out);
    tcase_add_test(tests, a_mistake_is_named_with_its_line);
    tcase_add_test(tests, an_error_in_a_header_names_the_header);
    tcase_add_test(tests, the_hosts_types_and_constants_are_there_unless_the_file_has_its_own);
    tcase_add_test(tests, a_tuned_value_sets_the_unrolling);
    if (system("command -v nvcc >/dev/null") == 0) {
        tcase_add_test(tests, nvcc_still_builds_it);
        tcase_add_test(tests, a_tuned_name_may_be_one_that_a_library_uses);
        tcase_add_test(tests, the_toolkits_headers_go_with_the_hosts_types);
    } else if (is_long_run()) { /* the other tests make do with NVIDIA's wheels */
        skip_tests("the tests of a whole CUDA toolkit", "nvcc is not on the PATH");
    }
}
