/* Failures and the log. A function that fails returns a status and leaves its cause in the thread's last error. */
#pragma once

#include <kjit.h>
#include <stdbool.h>

#define KJ_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define KJ_COUNT(array) (sizeof(array) / sizeof *(array))

enum { KJ_ERROR_BYTES = 4096 };

/* Passes a failure up to the caller. */
#define KJ_TRY(call)                                                                                                   \
    do {                                                                                                               \
        kjit_status kj_tried = (call);                                                                                 \
        if (kj_tried != KJIT_OK)                                                                                       \
            return kj_tried;                                                                                           \
    } while (0)

/* Fails the caller if an allocation gave null: `KJ_NEED(name = kj_copy_text(arena, word));` */
#define KJ_NEED(allocation)                                                                                            \
    do {                                                                                                               \
        if (!(allocation))                                                                                             \
            return KJ_FAIL(KJIT_ERROR_MEMORY, "out of memory");                                                        \
    } while (0)

/* Fails a public function whose caller gave null for a parameter. */
#define KJ_REQUIRE(parameter)                                                                                          \
    do {                                                                                                               \
        if (!(parameter))                                                                                              \
            return KJ_BAD_INPUT("'%s' is null", #parameter);                                                           \
    } while (0)

/* Sets the last error and yields `status`. The arguments may include kjit_error(), to add context to a failure.
 * These are macros so that static analysis sees which status comes out. */
#define KJ_FAIL(status, ...) (kj_set_error(__VA_ARGS__), (status))
#define KJ_BAD_INPUT(...) KJ_FAIL(KJIT_ERROR_INPUT, __VA_ARGS__)

KJ_PRINTF(1) void kj_set_error(const char *format, ...);

/* Writes one line to stderr if KJIT_LOG is set to anything but 0. */
KJ_PRINTF(1) void kj_log(const char *format, ...);
bool kj_log_enabled(void);
