/* The machine's C compiler, used as a JIT. Its files live only in memory. */
#pragma once

#include "base/recipe.h"

/* A distribution's defaults for hardening would touch each page of a kernel's stack at every call.
 * gcc can give two live arrays one place on the stack (its bug 90348). The last option is how -fstack-reuse=none is
 * said in words that clang accepts too; it brings in no sanitizer. */
#define KJ_CPU_OPTIONS                                                                                                 \
    "-std=gnu11 -O2 -ftree-vectorize -ffp-contract=fast -fno-math-errno -fno-trapping-math -fno-strict-aliasing "      \
    "-fvisibility=hidden -fno-stack-protector -fno-stack-clash-protection -fno-asynchronous-unwind-tables "            \
    "-fsanitize-address-use-after-scope"

typedef struct kj_cpu_compiler {
    kj_names command;  /* its path, and any words that were given with it */
    const char *build; /* its name, and a hash of its program and of KJ_CPU_OPTIONS */
} kj_cpu_compiler;

/* Takes KJIT_CC, or else the first there is of CC, cc, gcc and clang. Starts no process. */
kjit_status kj_cpu_find_compiler(kj_arena *arena, kj_cpu_compiler *out);

/* Compiles `source` to a shared object, with `options` (words between spaces) and then the recipe's own. */
kjit_status kj_cpu_compile(kj_arena *arena, const kj_cpu_compiler *compiler, const char *options,
                           const kj_recipe *recipe, const char *source, kj_blob *out);

/* Whether `object` is an ELF file that has not been cut short. */
bool kj_is_whole_elf(kj_blob object);

/* Makes a file in memory that holds `content`. Its descriptor is above 3, and is not inherited. */
kjit_status kj_memory_file(kj_blob content, int *out);

/* Declares a descriptor that is closed when it goes out of scope. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define KJ_DESCRIPTOR(name) __attribute__((cleanup(kj_close_descriptor))) int name = -1
void kj_close_descriptor(const int *descriptor);

/* Appends the words of `text`, in which quotes mean nothing. */
kjit_status kj_split_at_spaces(kj_arena *arena, const char *text, kj_names *words);
