/* What the examples do about a failure. */
#pragma once

#include <kjit.h>
#include <stdio.h>
#include <stdlib.h>

static inline void check(kjit_status status)
{
    if (status != KJIT_OK) {
        fprintf(stderr, "%s\n", kjit_error());
        exit(EXIT_FAILURE);
    }
}

/* For a driver's call, which gives 0 if it succeeds. */
#define MUST(call)                                                                                                     \
    do {                                                                                                               \
        int code = (call);                                                                                             \
        if (code != 0) {                                                                                               \
            fprintf(stderr, "%s:%d: the driver gave %d\n", __FILE__, __LINE__, code);                                  \
            exit(EXIT_FAILURE);                                                                                        \
        }                                                                                                              \
    } while (0)
