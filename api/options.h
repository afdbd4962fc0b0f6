/* Reading the values of options. Each leaves `out` as it is if the option is absent. */
#pragma once

#include "base/words.h"

kjit_status kj_option_duration(kj_words options, const char *key, double *out_ms);
kjit_status kj_option_count(kj_words options, const char *key, int least, int64_t *out);
kjit_status kj_option_flag(kj_words options, const char *key, bool *out);

/* A number above 0 and up to 1. */
kjit_status kj_option_share(kj_words options, const char *key, double *out);

/* A whole number, and perhaps K, M or G for a power of 1024. The environment's `variable`, unless that is null, stands
 * in for the option. */
kjit_status kj_option_bytes(kj_words options, const char *key, const char *variable, size_t *out);
