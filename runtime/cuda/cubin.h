#pragma once

#include "base/text.h"

/* Fails unless `blob` is a cubin that has not been cut short. The driver takes no length, and would read on. */
kjit_status kj_cubin_check(kj_blob blob);

/* A cubin knows its kernels and variables by lowered names, which only the compiler can derive from the source's. So a
 * table follows it, which the driver and NVIDIA's tools ignore. `pairs` has each name in the source, and then its
 * lowered one; if there are none, nothing is added. */
kjit_status kj_cubin_add_names(kj_arena *arena, kj_blob *cubin, kj_names pairs);

/* Of a cubin that has been checked. Gives `name` itself if the table lacks it. */
const char *kj_cubin_lowered_name(kj_blob cubin, const char *name);
