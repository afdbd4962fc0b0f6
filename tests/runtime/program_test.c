/* Building and running recipes on OpenCL. */
#include "runtime/backend.h"
#include "runtime/opencl/driver.h"
#include "tests/runtime/recipes.h"

#include <dlfcn.h>
#include <stdlib.h>

/* One source for most tests, so that the driver's cache spares them a compile. */
static const char KERNELS[] =
    "__kernel void add(__global const int *x, __global int *y, int n)\n"
    "{ y[get_global_id(0)] = x[get_global_id(0)] + n; }\n"
    "__kernel void move(__global const int *x, long x_at, __global int *y, long y_at)\n"
    "{ y[y_at + get_global_id(0)] = x[x_at + get_global_id(0)]; }\n"
    "__kernel void append(__global int *y, int digit) { *y = *y * 10 + digit; }\n"
    "__kernel void number(__global int *y)\n"
    "{ int i = (get_global_id(2) * 4 + get_global_id(1)) * 6 + get_global_id(0); y[i] = i; }\n"
    "__kernel __attribute__((__reqd_work_group_size__(8, 1, 1)))\n"
    "void reverse(__global const int *x, __global int *y, __local int *tile)\n"
    "{ int i = get_local_id(0); tile[i] = x[i]; barrier(CLK_LOCAL_MEM_FENCE); y[i] = tile[7 - i]; }\n";

static kj_recipe *kernels(void)
{
    return new_recipe(KJ_OPENCL, KERNELS);
}

/* y = x + n, over `grid` blocks of four. */
static kj_recipe *adding(const char *grid)
{
    kj_recipe *recipe = kernels();
    ADD_LAUNCH(recipe, "add", grid, 4, array(X, "0"), array(Y, "0"), scalar(KJ_I32, "n"));
    return recipe;
}

/* ---- Launches ---- */

START_TEST(grid_and_scalars_are_worked_out_at_each_run)
{
    TESTBED(bed);
    assert_ok(build(&bed, adding("cdiv(n, 4)")));
    assert_ok(run(&bed, 0));
    assert_y(&bed, 0, 0, 0, 0);
    assert_ok(run(&bed, 5));
    assert_y(&bed, 0, 8, 5, 1);
    assert_ok(run(&bed, COUNT));
    assert_y(&bed, 0, COUNT, COUNT, 1);
}
END_TEST

START_TEST(grid_counts_blocks_on_each_axis)
{
    TESTBED(bed);
    kj_recipe *recipe = kernels();
    kj_step *step = ADD_LAUNCH(recipe, "number", "2", 3, array(Y, "0"));
    step->grid[1] = step->grid[2] = expression("2");
    step->block[1] = 2;
    assert_ok(build(&bed, recipe));
    assert_ok(run(&bed, 0));
    assert_y(&bed, 0, 6 * 4 * 2, 0, 1);
}
END_TEST

START_TEST(steps_run_in_order_and_each_keeps_its_own_arguments)
{
    TESTBED(bed);
    kj_recipe *recipe = kernels();
    recipe->buffers.items[Y].bytes = sizeof(int32_t);
    add_zero(recipe, Y);
    ADD_LAUNCH(recipe, "append", "1", 1, array(Y, "0"), scalar(KJ_I32, "1"));
    ADD_LAUNCH(recipe, "append", "0", 1, array(Y, "0"), scalar(KJ_I32, "9"));
    ADD_LAUNCH(recipe, "append", "1", 1, array(Y, "0"), scalar(KJ_I32, "n"));
    ADD_LAUNCH(recipe, "append", "1", 1, array(Y, "0"), scalar(KJ_I32, "3"));
    assert_ok(build(&bed, recipe));
    assert_ok(run(&bed, 2));
    assert_y(&bed, 0, 1, 123, 0);
    assert_ok(run(&bed, 7));
    assert_y(&bed, 0, 1, 173, 0);
}
END_TEST

START_TEST(zero_step_starts_at_the_arrays_offset_and_may_be_empty)
{
    TESTBED(bed);
    kj_recipe *recipe = kernels();
    recipe->buffers.items[X].bytes = 0;
    recipe->buffers.items[Y].bytes = 9 * sizeof(int32_t);
    add_zero(recipe, X);
    add_zero(recipe, Y);
    kj_bindings bindings = {.buffers = {bed.y, kj_ptr_add(bed.y, 3 * sizeof(int32_t))}};
    assert_ok(build(&bed, recipe));
    assert_ok(kj_program_run(bed.program, &bindings, NULL));
    assert_y(&bed, 3, 9, 0, 0);
}
END_TEST

START_TEST(local_memory_is_shared_by_a_block_and_limited)
{
    TESTBED(bed);
    kj_recipe *recipe = kernels();
    ADD_LAUNCH(recipe, "reverse", "1", 8, array(X, "0"), array(Y, "0"), local("n"));
    assert_ok(build(&bed, recipe));
    assert_ok(run(&bed, 8 * sizeof(int32_t)));
    assert_y(&bed, 0, 8, 7, -1);
    assert_fails(run(&bed, 1 << 30), KJIT_ERROR_INPUT, "'reverse' needs 1073741824 bytes of shared memory");
}
END_TEST

START_TEST(kernel_that_takes_offsets_may_start_at_any_element)
{
    TESTBED(bed);
    kj_recipe *recipe = kernels();
    recipe->takes_offsets = true;
    ADD_LAUNCH(recipe, "move", "1", 4, array(X, "n"), array(Y, "1"));
    kj_bindings bindings = bindings_of(&bed, 11);
    bindings.buffers[Y].offset_bytes = 2 * sizeof(int32_t);
    assert_ok(build(&bed, recipe));
    assert_ok(kj_program_run(bed.program, &bindings, NULL));
    assert_y(&bed, 3, 4, 11, 1);

    bindings.buffers[Y].offset_bytes = 2;
    assert_fails(kj_program_run(bed.program, &bindings, NULL), KJIT_ERROR_INPUT, "not a whole number of i32 elements");
}
END_TEST

START_TEST(other_kernel_gets_a_sub_buffer_where_the_device_allows)
{
    TESTBED(bed);
    kj_recipe *recipe = kernels();
    ADD_LAUNCH(recipe, "add", "1", 4, array(X, "32"), array(Y, "n"), scalar(KJ_I32, "100"));
    assert_ok(build(&bed, recipe));
    assert_ok(run(&bed, 32));
    assert_fails(run(&bed, 1), KJIT_ERROR_INPUT, "'y' starts 4 bytes into its buffer, and this device needs");
    assert_y(&bed, 32, 4, 132, 1);
}
END_TEST

static const struct {
    const char *grid, *offset, *value, *cause;
} BAD_VALUES[] = {
    {"-n", "0", "0", "the grid's size is negative (-2)"},
    {"n / 2", "0", "0", "the grid's size must be an integer"},
    {"n ** 40", "0", "0", "the grid's x is 1099511627776 blocks"},
    {"1", "-n", "0", "argument 1 of 'append': the offset is negative"},
    {"1", "63 + n", "0", "the offset is 65, and 'y' has 64 elements"},
    {"1", "0", "n ** 31", "2147483648"},
    {"1", "0", "1 // (n - 2)", "zero"},
};

START_TEST(bad_value_in_any_step_queues_nothing)
{
    TESTBED(bed);
    kj_recipe *recipe = kernels();
    add_zero(recipe, Y);
    ADD_LAUNCH(recipe, "append", BAD_VALUES[_i].grid, 1, array(Y, BAD_VALUES[_i].offset),
               scalar(KJ_I32, BAD_VALUES[_i].value));
    assert_ok(build(&bed, recipe));
    assert_fails(run(&bed, 2), KJIT_ERROR_INPUT, BAD_VALUES[_i].cause);
    ck_assert(kj_starts_with(kjit_error(), "test.cl:2: "));
    assert_y(&bed, 0, 0, 0, 0);
}
END_TEST

/* ---- Launches that don't fit their kernels ---- */

static void assert_misfit(testbed *bed, kj_recipe *recipe, const char *cause)
{
    assert_fails(build(bed, recipe), KJIT_ERROR_INPUT, kj_format(arena, "test.cl:1: %s", cause));
    ck_assert_ptr_null(bed->program);
    recipe->steps.count = 0;
}

START_TEST(arguments_are_checked_against_the_kernel)
{
    TESTBED(bed);
    kj_recipe *recipe = kernels();
    kj_launch_arg y = array(Y, "0"), one = scalar(KJ_I32, "1");
    ADD_LAUNCH(recipe, "apend", "1", 1, y, one);
    assert_misfit(&bed, recipe, "unknown kernel 'apend' (did you mean 'append'?)");
    ADD_LAUNCH(recipe, "append", "1", 1, y);
    assert_misfit(&bed, recipe, "kernel 'append' takes 2 arguments, and the launch gives 1");
    ADD_LAUNCH(recipe, "append", "1", 1, scalar(KJ_I64, "8"), one);
    assert_misfit(&bed, recipe, "argument 1 of 'append' is an array (int* y), and the launch gives a scalar");
    ADD_LAUNCH(recipe, "append", "1", 1, y, scalar(KJ_F32, "1"));
    assert_misfit(&bed, recipe, "argument 2 of 'append' is a scalar (int digit), and the launch gives f32");
    ADD_LAUNCH(recipe, "append", "1", 1, y, scalar(KJ_I64, "n"));
    assert_misfit(&bed, recipe, "argument 2 of 'append' is a scalar (int digit), and the launch gives i64");
    ADD_LAUNCH(recipe, "reverse", "1", 8, y, y, y);
    assert_misfit(&bed, recipe, "argument 3 of 'reverse' is local memory (int* tile), and the launch gives an array");
}
END_TEST

START_TEST(blocks_are_checked_against_the_kernel_and_the_device)
{
    TESTBED(bed);
    kj_recipe *recipe = kernels();
    kj_launch_arg y = array(Y, "0");
    int64_t most = bed.device->max_block[0];
    ADD_LAUNCH(recipe, "reverse", "1", 4, y, y, local("32"));
    assert_misfit(&bed, recipe, "the block's x is 4, and kernel 'reverse' requires 8");
    ADD_LAUNCH(recipe, "number", "1", most + 1, y);
    assert_misfit(&bed, recipe, kj_format(arena, "the block's x is %lld, and this device", (long long)most + 1));
    ADD_LAUNCH(recipe, "number", "1", most, y)->block[1] = 64;
    assert_misfit(&bed, recipe, kj_format(arena, "the block has %lld threads", (long long)most * 64));
    ADD_LAUNCH(recipe, "number", "1", 1, y)->shared_bytes = 64;
    assert_misfit(&bed, recipe, "OpenCL has no dynamic shared memory");
    ADD_LAUNCH(recipe, "number", "2", 1, y)->cluster[0] = 2;
    assert_misfit(&bed, recipe, "OpenCL has no clusters");
    y.kind = KJ_ARG_TENSOR_MAP;
    y.map = &(kj_tensor_map){.shape = {1, {COUNT}}, .strides = {1}, .box = {4}};
    ADD_LAUNCH(recipe, "number", "1", 1, y);
    assert_misfit(&bed, recipe, "OpenCL has no tensor maps");
}
END_TEST

START_TEST(cuda_recipe_is_refused)
{
    TESTBED(bed);
    assert_fails(build(&bed, new_recipe(KJ_CUDA, "")), KJIT_ERROR_INPUT, "a kernel in CUDA cannot run on opencl:0");
}
END_TEST

/* ---- Compiling ---- */

START_TEST(compile_error_starts_with_its_place_and_nothing_is_printed)
{
    TESTBED(bed);
    capture_stderr();
    const char *source = "#warning this is no error\n"
                         "#line 40 \"my folder/blur.cl\"\n"
                         "__kernel void blur(__global int *y)\n"
                         "{ *y = radius; }\n";
    assert_fails(build(&bed, new_recipe(KJ_OPENCL, source)), KJIT_ERROR_COMPILE, "radius");
    ck_assert_msg(kj_starts_with(kjit_error(), "my folder/blur.cl:41: "), "%s", kjit_error());
    ck_assert_str_eq(captured_stderr(), "");
}
END_TEST

START_TEST(options_reach_the_compiler)
{
    TESTBED(bed);
    kj_recipe *recipe = new_recipe(KJ_OPENCL, "__kernel void set(__global int *y) { *y = VALUE; }");
    ADD_LAUNCH(recipe, "set", "1", 1, array(Y, "0"));
    ck_assert(KJ_PUSH(arena, &recipe->options, "-DVALUE=42"));
    assert_ok(build(&bed, recipe));
    assert_ok(run(&bed, 0));
    assert_y(&bed, 0, 1, 42, 0);

    ck_assert(KJ_PUSH(arena, &recipe->options, "--no-such-option"));
    assert_fails(build(&bed, recipe), KJIT_ERROR_COMPILE, "--no-such-option");
}
END_TEST

START_TEST(binary_runs_on_another_context_without_its_source)
{
    TESTBED(first);
    kj_blob binary;
    kj_recipe *recipe = adding("2");
    assert_ok(build(&first, recipe));
    assert_ok(run(&first, 1));
    ck_assert(kj_program_is_warm(first.program));
    assert_ok(kj_program_binary(first.program, arena, &binary));

    TESTBED(second);
    recipe->source = "#error not this";
    assert_ok(kj_program_load(second.device, recipe, binary, &second.program));
    ck_assert(kj_program_is_warm(second.program));
    assert_ok(run(&second, 30));
    assert_y(&second, 0, 8, 30, 1);
}
END_TEST

START_TEST(binary_may_be_fetched_while_a_kernel_of_required_size_runs)
{
    TESTBED(bed);
    kj_recipe *recipe = new_recipe(KJ_OPENCL, "__kernel __attribute__((reqd_work_group_size(1, 1, 1)))\n"
                                              "void count(volatile __global int *y, int n) { while (n--) y[0]++; }");
    ADD_LAUNCH(recipe, "count", "1", 1, array(Y, "0"), scalar(KJ_I32, "n"));
    assert_ok(build(&bed, recipe));
    assert_ok(kj_device_fill(bed.device, bed.y, 0, sizeof(int32_t)));
    for (int i = 0; i < 400; i++)
        assert_ok(run(&bed, 1000000));
    assert_ok(kj_program_binary(bed.program, arena, &(kj_blob){0}));
    assert_y(&bed, 0, 1, 400000000, 0);
}
END_TEST

START_TEST(foreign_binary_fails_to_load)
{
    TESTBED(bed);
    const char junk[256] = "This is no driver's binary.";
    assert_fails(kj_program_load(bed.device, adding("2"), (kj_blob){junk, sizeof junk}, &bed.program),
                 KJIT_ERROR_DEVICE, "CL_INVALID_BINARY");
}
END_TEST

/* ---- The caller's queues ---- */

static cl_command_queue new_queue(const testbed *bed, cl_command_queue_properties properties)
{
    cl_int code;
    cl_command_queue queue = kj_cl.clCreateCommandQueue(bed->device->context, kj_cl.devices[0].id, properties, &code);
    ck_assert_int_eq(code, CL_SUCCESS);
    return queue;
}

/* A function of the OpenCL loader that kjit has no use for. */
#define LOADER(name) ((__typeof__(name) *)dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #name))

START_TEST(runs_that_share_a_turn_keep_their_order_across_queues)
{
    TESTBED(bed);
    kj_recipe *recipe = kernels();
    ADD_LAUNCH(recipe, "append", "1", 1, array(Y, "0"), scalar(KJ_I32, "n"));
    assert_ok(build(&bed, recipe));
    assert_ok(kj_device_fill(bed.device, bed.y, 0, sizeof(int32_t)));
    assert_ok(run(&bed, 1));
    assert_ok(kj_device_wait(bed.device, NULL));

    /* The first queue is held shut, so any run that did not wait its turn would overtake. */
    cl_command_queue queues[] = {new_queue(&bed, 0), NULL, new_queue(&bed, 0)};
    cl_event gate = LOADER(clCreateUserEvent)(bed.device->context, NULL);
    ck_assert_int_eq(kj_cl.clEnqueueBarrierWithWaitList(queues[0], 1, &gate, NULL), CL_SUCCESS);
    kj_turn turn = {.lock = PTHREAD_MUTEX_INITIALIZER};
    for (int i = 0; i < 3; i++) {
        kj_bindings bindings = bindings_of(&bed, 2 + i);
        assert_ok(kj_turn_run(&turn, bed.program, &bindings, queues[i]));
    }
    kj_turn_close(&turn, bed.device);
    ck_assert_int_eq(LOADER(clSetUserEventStatus)(gate, CL_COMPLETE), CL_SUCCESS);
    assert_ok(kj_device_wait(bed.device, queues[2]));
    assert_y(&bed, 0, 1, 1234, 0);

    kj_cl.clReleaseEvent(gate);
    kj_cl.clReleaseCommandQueue(queues[0]);
    kj_cl.clReleaseCommandQueue(queues[2]);
}
END_TEST

START_TEST(out_of_order_queue_is_refused_before_any_step)
{
    TESTBED(bed);
    kj_recipe *recipe = kernels();
    add_zero(recipe, Y);
    ADD_LAUNCH(recipe, "append", "1", 1, array(Y, "0"), scalar(KJ_I32, "n"));
    assert_ok(build(&bed, recipe));

    cl_command_queue queue = new_queue(&bed, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    kj_bindings bindings = bindings_of(&bed, 1);
    assert_fails(kj_program_run(bed.program, &bindings, queue), KJIT_ERROR_INPUT, "out-of-order");
    assert_ok(kj_device_wait(bed.device, queue));
    assert_y(&bed, 0, 0, 0, 0);
    kj_cl.clReleaseCommandQueue(queue);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, grid_and_scalars_are_worked_out_at_each_run);
    tcase_add_test(tests, grid_counts_blocks_on_each_axis);
    tcase_add_test(tests, steps_run_in_order_and_each_keeps_its_own_arguments);
    tcase_add_test(tests, zero_step_starts_at_the_arrays_offset_and_may_be_empty);
    tcase_add_test(tests, local_memory_is_shared_by_a_block_and_limited);
    tcase_add_test(tests, kernel_that_takes_offsets_may_start_at_any_element);
    tcase_add_test(tests, other_kernel_gets_a_sub_buffer_where_the_device_allows);
    tcase_add_loop_test(tests, bad_value_in_any_step_queues_nothing, 0, KJ_COUNT(BAD_VALUES));
    tcase_add_test(tests, arguments_are_checked_against_the_kernel);
    tcase_add_test(tests, blocks_are_checked_against_the_kernel_and_the_device);
    tcase_add_test(tests, cuda_recipe_is_refused);
    tcase_add_test(tests, compile_error_starts_with_its_place_and_nothing_is_printed);
    tcase_add_test(tests, options_reach_the_compiler);
    tcase_add_test(tests, binary_runs_on_another_context_without_its_source);
    tcase_add_test(tests, binary_may_be_fetched_while_a_kernel_of_required_size_runs);
    tcase_add_test(tests, foreign_binary_fails_to_load);
    tcase_add_test(tests, runs_that_share_a_turn_keep_their_order_across_queues);
    tcase_add_test(tests, out_of_order_queue_is_refused_before_any_step);
}
