/* Recipes written by hand, since the runtime is tested without codegen, and a device to run them on. */
#pragma once

#include "runtime/runtime.h"
#include "tests/support/surroundings.h"
#include "tests/support/test.h"

/* Every recipe starts with two arrays of COUNT i32, `x` and `y`, and the variable `n`. */
enum { X, Y, COUNT = 64, ARRAY_BYTES = COUNT * sizeof(int32_t) };

kj_recipe *new_recipe(kj_language language, const char *source);

/* Arguments of a launch. Each takes the text of an expression, which may use `n`. */
kj_launch_arg array(size_t buffer, const char *offset);
kj_launch_arg scalar(kj_dtype dtype, const char *value);
kj_launch_arg local(const char *bytes);

/* Each adds a step, whose place is test.cl:1 if it is the first, test.cl:2 if the second, and so on. */
kj_step *add_zero(kj_recipe *recipe, size_t buffer);
kj_step *add_launch(kj_recipe *recipe, const char *kernel, const char *grid, int64_t block, const kj_launch_arg *args,
                    size_t count);
#define ADD_LAUNCH(recipe, kernel, grid, block, ...)                                                                   \
    add_launch(recipe, kernel, grid, block, (kj_launch_arg[]){__VA_ARGS__}, KJ_COUNT(((kj_launch_arg[]){__VA_ARGS__})))

const kj_expr *expression(const char *text);

/* A device, by default the first of OpenCL, with x[i] = i and y[i] = -1 on it. */
typedef struct testbed {
    kj_device *device;
    kj_ptr x, y;
    kj_program *program;
} testbed;

#define TESTBED(name) __attribute__((cleanup(close_testbed))) testbed name = open_testbed_on("opencl")
testbed open_testbed_on(const char *device);
void close_testbed(testbed *bed);

/* Replaces the testbed's program. */
kjit_status build(testbed *bed, const kj_recipe *recipe);

kj_bindings bindings_of(const testbed *bed, int64_t n);
kjit_status run(const testbed *bed, int64_t n);

/* y[first + i] is `start + i * step` for each i below `count`, and the rest of y is still -1. */
void assert_y(const testbed *bed, int first, int count, int start, int step);
