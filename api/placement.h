/* What `device=auto` means for data that starts and ends in host memory. */
#pragma once

#include "codegen/problem.h"

/* Gives the name of the device to open with `options`, which are those of kjit_open, and logs why. */
kjit_status kj_choose_device(kj_arena *arena, const kj_problem *problem, kj_words options, const char **out);
