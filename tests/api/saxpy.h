/* A caller of kjit.h that computes y += alpha * x with the template of the examples. */
#pragma once

#include "tests/support/surroundings.h"
#include "tests/support/test.h"

#include <kjit.h>

enum { N = 100, ARRAY_BYTES = N * sizeof(float) };

#define SPEC "saxpy.cl n=100 "

/* Copies the template into the test's folder, with `more` after it. */
void write_saxpy(const char *more);

/* An OpenCL context with x[i] = i and y[i] = 1, and as yet no plan. */
typedef struct caller {
    kjit_context *ctx;
    kjit_buffer *x, *y;
    kjit_plan *plan;
} caller;

#define CALLER(name, options) __attribute__((cleanup(leave))) caller name = arrive(options)
caller arrive(const char *options);

/* Releases all that the caller holds. It may be called again. */
void leave(caller *user);

/* Replaces the caller's plan. */
kjit_status plan(caller *user, const char *spec, const char *options);

#define RUN(user, ...) kjit_run((user).plan, (kjit_arg[]){__VA_ARGS__}, KJ_COUNT(((kjit_arg[]){__VA_ARGS__})), NULL)
#define ARRAYS(user) kjit_buf("x", (user).x), kjit_buf("y", (user).y)

/* Every y[i] is `1 + slope * i`. */
void assert_slope(const caller *user, float slope);

/* Plans SPEC, runs it once, and checks the result. */
void plan_and_run(caller *user, const char *options);

const char *plan_text(const caller *user, const char *key);
double plan_number(const caller *user, const char *key);
const char *context_text(const caller *user, const char *key);
int compiled(const caller *user);
