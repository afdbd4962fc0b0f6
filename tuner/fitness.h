/* Judging a compiled candidate by what its kernels take of a GPU, before any time is spent on running it. */
#pragma once

#include "runtime/runtime.h"

/* Whether none of the kernels keeps more in local memory than a call of a math function does. */
bool kj_is_lean(kj_usages kernels);

/* Gives KJIT_ERROR_TUNING, with the figures, if a kernel cannot be resident; or if one spills heavily, and
 * `has_lean_rival` shows that the problem can be solved without. */
kjit_status kj_check_fitness(kj_usages kernels, bool has_lean_rival);
