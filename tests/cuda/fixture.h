/* A program that uses kjit on an emulated GPU, with kernels of its own. */
#pragma once

#include "tests/support/emulated.h"
#include "tests/support/test.h"

enum { COUNT = 300 };

/* x[i] is i, and y[i] is 1. */
typedef struct session {
    kjit_context *ctx;
    kjit_buffer *x, *y;
    kjit_plan *plan;
} session;

#define SESSION(name, arch) __attribute__((cleanup(close_session))) session name = open_session(arch)
session open_session(int arch);
void close_session(session *own);

/* Writes saxpy.cu: the signature of y += alpha * x over COUNT floats, and then `rest`. */
void write_template(const char *rest);

/* The launch and the source of a kernel that does just that, after the statements of `first`. They may use `i`. */
const char *saxpy_after(const char *first, const char *clauses);

/* Replaces the session's plan by one for saxpy.cu. */
kjit_status plan(session *own, const char *options);
kjit_status run(const session *own, double alpha, void *stream);

/* y[i] is 1 + factor * i. */
void assert_y(const session *own, double factor);

/* Runs kjit on the device, and gives all that it prints. */
const char *run_cli(const char *arguments);

/* The driver's trace, in this process and those that it starts: begins it anew, and gives the lines with a prefix. */
void start_trace(void);
kj_names traced(const char *prefix);
