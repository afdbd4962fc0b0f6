/* The emulated CUDA driver, for tests: see docs/emulator.md. */
#pragma once

#include <stdbool.h>

/* For `add_tests`: whether the emulator was built. If not, this has called skip_tests for `which`. */
bool can_emulate_cuda(const char *which);

/* For a test, before its first use of CUDA: makes the device `cuda` an emulated GPU of an architecture (75, 80, 86, 89,
 * 90, 100 or 120), in this process and all that it starts. False if the emulator was not built. */
bool use_emulated_cuda(int arch);
