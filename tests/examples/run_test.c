/* Runs the programs that the build makes of examples/. */
#include "base/file.h"
#include "runtime/runtime.h"
#include "tests/support/emulated.h"
#include "tests/support/test.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *read_text(const char *path)
{
    kj_blob text;
    assert_ok(kj_file_read(arena, path, 1 << 20, &text));
    return text.data;
}

/* Runs a command line whose program is in the build folder, and gives all that it printed. */
static const char *run(const char *command, int exit_status)
{
    setenv("BUILD", BUILD_DIR, 1);
    int status = system(kj_format(arena, "\"$BUILD\"/%s >output 2>&1", command));
    const char *output = read_text("output");
    ck_assert_msg(WIFEXITED(status) && WEXITSTATUS(status) == exit_status, "%s ended with wait status %d: %.1500s",
                  command, status, output);
    return output;
}

START_TEST(first_call_runs_the_default_until_its_problem_is_tuned)
{
    const char *before = run("example-first_call", EXIT_SUCCESS);
    assert_contains(before, "origin: default\n");
    assert_contains(before, "wrong: 0 of 60000\n");

    run("kjit tune gemm m=200 n=300 k=100 --evals 2", EXIT_SUCCESS);
    const char *after = run("example-first_call", EXIT_SUCCESS);
    assert_contains(after, "origin: winner\n");
    assert_contains(after, "wrong: 0 of 60000\n");
}
END_TEST

START_TEST(own_kernel_tunes_a_template_whose_path_has_spaces)
{
    write_text("my saxpy.cl", read_text(SOURCE_DIR "/examples/saxpy.cl"));
    const char *output = run("example-own_kernel 'my saxpy.cl'", EXIT_SUCCESS);
    assert_contains(output, "origin: winner\n");
    assert_contains(output, "PER_THREAD=");
    assert_contains(output, "wrong: 0 of 100003\n");
}
END_TEST

START_TEST(own_kernel_names_a_template_that_is_missing)
{
    assert_contains(run("example-own_kernel absent.cl", EXIT_FAILURE), "absent.cl");
}
END_TEST

START_TEST(from_string_gets_its_winner_in_the_background_and_then_from_the_store)
{
    const char *output = run("example-from_string", EXIT_SUCCESS);
    assert_contains(output, "first: default (BLOCK=16)\nlast: winner");
    assert_contains(output, "wrong: 0 of 65536\n");
    assert_contains(run("example-from_string", EXIT_SUCCESS), "first: winner");
}
END_TEST

START_TEST(inside_cpu_runs_between_the_programs_loops)
{
    assert_contains(run("example-inside_cpu", EXIT_SUCCESS), "wrong: 0 of 1024\n");
}
END_TEST

START_TEST(inside_opencl_runs_between_the_programs_kernels)
{
    assert_contains(run("example-inside_opencl", EXIT_SUCCESS), "wrong: 0 of 1024\n");
}
END_TEST

START_TEST(inside_cuda_runs_in_the_programs_graph)
{
    kj_recipe own = {.source = read_text(SOURCE_DIR "/examples/inside_cuda.cu"), .language = KJ_CUDA};
    kj_facts facts;
    kj_blob cubin;
    ck_assert(use_emulated_cuda(80));
    assert_ok(kj_arch_facts("sm_80", &facts));
    assert_ok(kj_cuda_compile(arena, &own, &facts, KJ_CUBIN, &cubin));
    write_file("own.cubin", cubin.data, cubin.bytes);
    assert_contains(run("example-inside_cuda own.cubin", EXIT_SUCCESS), "wrong: 0 of 1024\n");
}
END_TEST

START_TEST(conjugate_gradients_solves_the_plate)
{
    setenv("KJIT_DEVICE", _i ? "opencl" : "cpu", 1);
    assert_contains(run("example-conjugate_gradients", EXIT_SUCCESS), "which is below 1e-09");
}
END_TEST

START_TEST(conjugate_gradients_solves_public_systems)
{
    assert_contains(run("example-conjugate_gradients \"$KJIT_DATA/mtx/ani4.mtx\"", EXIT_SUCCESS), "unknowns: 3081\n");
    assert_contains(run("example-conjugate_gradients \"$KJIT_DATA/mtx/bcsstk13.mtx\"", EXIT_SUCCESS),
                    "unknowns: 2003\n");
}
END_TEST

START_TEST(conjugate_gradients_notices_a_system_that_it_cannot_solve)
{
    write_text("singular.mtx", "%%MatrixMarket matrix coordinate real symmetric\n2 2 3\n1 1 1\n2 1 1\n2 2 1\n");
    assert_contains(run("example-conjugate_gradients singular.mtx", EXIT_FAILURE), "NOT below");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, conjugate_gradients_solves_the_plate, 0, 2);
    tcase_add_test(tests, conjugate_gradients_notices_a_system_that_it_cannot_solve);
    if (getenv("KJIT_DATA"))
        tcase_add_test(tests, conjugate_gradients_solves_public_systems);
    tcase_add_test(tests, inside_cpu_runs_between_the_programs_loops);
    if (access(BUILD_DIR "/example-inside_opencl", X_OK) == 0)
        tcase_add_test(tests, inside_opencl_runs_between_the_programs_kernels);
    else
        skip_tests("the OpenCL example", "there was no OpenCL loader to link it with");
    if (can_emulate_cuda("the CUDA example"))
        tcase_add_test(tests, inside_cuda_runs_in_the_programs_graph);
    tcase_add_test(tests, first_call_runs_the_default_until_its_problem_is_tuned);
    tcase_add_test(tests, own_kernel_tunes_a_template_whose_path_has_spaces);
    tcase_add_test(tests, from_string_gets_its_winner_in_the_background_and_then_from_the_store);
    tcase_add_test(tests, own_kernel_names_a_template_that_is_missing);
}
