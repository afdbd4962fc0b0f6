/* What a user does: types shell commands with kjit on the PATH, and makes and reads files. */
#pragma once

#include "tests/support/surroundings.h"
#include "tests/support/test.h"

#include <jansson.h>
#include <sys/types.h>

typedef struct process {
    pid_t pid; /* also its process group's */
    const char *command, *out_path, *err_path;
} process;

typedef struct result {
    const char *command;
    int status; /* the exit status, or minus the signal that ended it */
    const char *out, *err;
    size_t out_bytes;
} result;

/* Starts one program, which replaces the shell, so that signals reach it. */
KJ_PRINTF(1) process start(const char *format, ...);
bool has_ended(process running);
result finish(process running);

/* Runs a shell command to its end. */
KJ_PRINTF(1) result shell(const char *format, ...);

/* Runs a command that must succeed, with --json added, and gives its document. */
KJ_PRINTF(1) json_t *ask(const char *format, ...);

/* Standard output, which must be exactly one JSON document. It and its parts live as long as the test. */
json_t *document(result ended);

/* Each fails the test unless `key` is there and of that type. */
double number(const json_t *object, const char *key);
const char *string(const json_t *object, const char *key);
json_t *list(const json_t *object, const char *key);

/* The item of an array that has this "name". */
json_t *named(const json_t *array, const char *name);

#define assert_status(ended, wanted)                                                                                   \
    do {                                                                                                               \
        result checked = (ended);                                                                                      \
        ck_assert_msg(checked.status == (wanted), "`%s` gave %d: %.1500s", checked.command, checked.status,            \
                      checked.err);                                                                                    \
    } while (0)

/* The command exits 2, prints nothing on standard output, and its message holds `cause`. */
void assert_refused(const char *command, const char *cause);

/* Polls; the test's own time limit ends a wait that never does. */
#define wait_until(condition)                                                                                          \
    while (!(condition))                                                                                               \
    pause_briefly()
void pause_briefly(void);

/* A pseudo-terminal that a command can be redirected to. */
typedef struct terminal {
    int master;
    const char *path;
} terminal;

terminal open_terminal(unsigned short columns);

/* Appends what has been written to it since the last call, and gives all of `drawn`. Never waits. */
const char *read_terminal(terminal screen, kj_text *drawn);

kj_blob contents(const char *path);

/* A .npy file with this version, header and data. */
void write_npy(const char *path, int version, const char *header, const void *data, size_t bytes);

/* A row-major f32 file. `shape` is as Python writes it: "(2, 3)". */
void write_floats(const char *path, const char *shape, const float *values, size_t count);
#define WRITE_FLOATS(path, shape, ...)                                                                                 \
    write_floats(path, shape, (const float[]){__VA_ARGS__}, KJ_COUNT(((const float[]){__VA_ARGS__})))

/* The file holds exactly these f32 values, in this shape. */
void assert_floats(const char *path, const char *shape, const float *values, size_t count);
#define ASSERT_FLOATS(path, shape, ...)                                                                                \
    assert_floats(path, shape, (const float[]){__VA_ARGS__}, KJ_COUNT(((const float[]){__VA_ARGS__})))

/* A template with 15 valid configs of 16, for y += alpha * x. */
void write_saxpy(const char *path);
