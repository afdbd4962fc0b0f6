#include "base/error.h"

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>

static _Thread_local char last_error[KJ_ERROR_BYTES];

const char *kjit_error(void)
{
    return last_error;
}

void kj_set_error(const char *format, ...)
{
    char message[KJ_ERROR_BYTES]; /* an argument may be the last error itself */
    va_list args;
    va_start(args, format);
    kj_vprint(message, sizeof message, format, args);
    va_end(args);
    memcpy(last_error, message, strlen(message) + 1);
}

bool kj_log_enabled(void)
{
    const char *setting = getenv("KJIT_LOG");
    return setting && *setting && !kj_same(setting, "0");
}

void kj_log(const char *format, ...)
{
    if (!kj_log_enabled())
        return;
    char line[KJ_ERROR_BYTES];
    va_list args;
    va_start(args, format);
    kj_vprint(line, sizeof line, format, args);
    va_end(args);
    fprintf(stderr, "kjit: %s\n", line);
}
