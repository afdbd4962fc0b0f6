/* What the tests of exports share: tuning a little, and building and running programs that know nothing of kjit. */
#pragma once

#include "tests/cli/user.h"
#include "tests/support/emulated.h"

#define SAMPLES SOURCE_DIR "/tests/cli/export"

/* In front of a command: no program can be found, and nothing that PoCL has compiled before. */
#define ALONE "env PATH=/nonexistent KJIT_CC=absent KJIT_NVRTC=absent.so POCL_CACHE_DIR=\"$(mktemp -d -p .)\" "

enum { CPU, OPENCL, CUDA };

/* Makes it the default device of every command; CUDA is emulated, as an sm_80. Gives its name. */
const char *use_device(int device);

/* How many of those three there are. */
int count_devices(const char *which);

/* A winner from one trial, which is the default config unless the spec pins another. */
void tune(const char *spec);

/* NAME.npy, of f32 values in [-1, 1) that depend on the name. */
void write_matrix(const char *name, int rows, int columns);

/* Builds and runs the test in an export's folder, with warnings as errors. `wrapper` goes in front of it. */
void build_export_test(const char *folder);
result run_export_test(const char *folder, const char *wrapper);

/* Builds `./caller` from `body`, which is that of a function in export/caller.h, and the exports in `folders`. */
void build_caller(const char *device, const char *folders, bool is_cxx, const char *body);

/* The caller has saved the same bytes as a .npy file holds. */
void assert_same_bits(const char *saved, const char *npy);
