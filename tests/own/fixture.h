/* A program that runs kernels of its own through the public API. Each takes the floats `x` and writes the floats `y`.
 */
#pragma once

#include "tests/support/emulated.h"
#include "tests/support/test.h"

enum { COUNT = 24 };

/* The start of a template whose arrays are flat. What follows it is line 5. */
#define HEAD                                                                                                           \
    "#pragma kjit op own\n"                                                                                            \
    "#pragma kjit size n = 24\n"                                                                                       \
    "#pragma kjit in x: f32[n]\n"                                                                                      \
    "#pragma kjit out y: f32[n]\n"

typedef struct session {
    kjit_context *ctx;
    kjit_buffer *x, *y; /* x[i] is i */
    kjit_plan *plan;
    const char *file; /* own.cu or own.cl */
} session;

/* `device` is "opencl", or "cuda" for the emulated driver. */
#define SESSION(name, device) __attribute__((cleanup(close_session))) session name = open_session(device)
session open_session(const char *device);
void close_session(session *own);

/* COUNT floats, `step` apart from 0. */
kjit_buffer *ramp(const session *own, float step);

/* Replace the session's plan: by one for a spec, or for `text` saved as the session's file. */
kjit_status plan_spec(session *own, const char *spec, const char *options);
kjit_status plan_text(session *own, const char *text, const char *keys);

/* Waits for the device's own stream, and gives a copy of the buffer. */
const float *contents(kjit_buffer *buffer);

/* Runs the session's plan, and gives `y`. */
const float *results(const session *own);

/* `wanted` is an expression of the index `i`. */
#define assert_each(values, wanted)                                                                                    \
    do {                                                                                                               \
        const float *got = (values);                                                                                   \
        for (int i = 0; i < COUNT; i++)                                                                                \
            ck_assert_msg(got[i] == (float)(wanted), "y[%d] is %g, not %g", i, got[i], (double)(wanted));              \
    } while (0)

/* Runs a shell command, in which `kjit` is the one that was built, and gives all that it prints. */
const char *shell(int wanted_status, const char *command);
