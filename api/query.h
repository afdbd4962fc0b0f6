/* The string-keyed queries on contexts and plans: each lists its readings, and one is picked by its key. */
#pragma once

#include "base/text.h"

typedef struct kj_reading {
    const char *key;
    const char *text;
    double number;
} kj_reading;

/* An unknown key is an error that names the known ones. */
kjit_status kj_query_text(const kj_reading *readings, size_t count, const char *key, const char **out);
kjit_status kj_query_number(const kj_reading *readings, size_t count, const char *key, double *out);
