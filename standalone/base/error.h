/* Failures, in the manner of kjit's own code, some of which an export carries. */
#pragma once

#include "standalone/interface.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

typedef exported_status kjit_status;
#define KJIT_OK EXPORTED_OK
#define KJIT_ERROR_MEMORY EXPORTED_ERROR_MEMORY

#define KJ_COUNT(array) (sizeof(array) / sizeof *(array))
#define KJ_OPTIONAL __attribute__((unused)) /* not every export calls it */

#define KJ_TRY(call)                                                                                                   \
    do {                                                                                                               \
        kjit_status kj_tried = (call);                                                                                 \
        if (kj_tried != KJIT_OK)                                                                                       \
            return kj_tried;                                                                                           \
    } while (0)

#define KJ_NEED(allocation)                                                                                            \
    do {                                                                                                               \
        if (!(allocation))                                                                                             \
            return KJ_FAIL(KJIT_ERROR_MEMORY, "out of memory");                                                        \
    } while (0)

#define KJ_FAIL(status, ...) (kj_set_error(__VA_ARGS__), (status))
#define KJ_BAD_INPUT(...) KJ_FAIL(EXPORTED_ERROR_INPUT, __VA_ARGS__)
#define kj_log(...) ((void)0)

enum { KJ_ERROR_BYTES = 512 };
static _Thread_local char kj_last_error[KJ_ERROR_BYTES];

/* An argument may be the last error itself. */
__attribute__((format(printf, 1, 2))) static inline void kj_set_error(const char *format, ...)
{
    char message[KJ_ERROR_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    memcpy(kj_last_error, message, strlen(message) + 1);
}
