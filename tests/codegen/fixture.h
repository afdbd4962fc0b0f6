/* Made-up devices, and short ways from a template's text to its recipe. */
#pragma once

#include "codegen/generate.h"
#include "tests/support/test.h"

/* Two lines that name an op and its size, and one that launches: the least that a template needs. */
#define HEAD "#pragma kjit op t\n#pragma kjit size n\n"
#define LAUNCH "#pragma kjit launch k() grid(1) block(1)\n"

#define assert_starts(text, start)                                                                                     \
    ck_assert_msg(kj_starts_with(text, start), "expected \"%s\" to start: %.1500s", start, text)

extern const kj_facts opencl_gpu, opencl_cpu, cuda_gpu;

/* A problem's space on a device, and the recipe of its default config. */
typedef struct built {
    const kj_problem *problem;
    kj_space space;
    const char *config;
    kj_recipe recipe;
} built;

kjit_status try_build(const char *spec, const kj_facts *facts, built *out);
built build(const char *spec, const kj_facts *facts);

/* The same for `text` saved as t.cl, on `opencl_gpu`. */
kjit_status try_build_text(const char *text, const char *keys, built *out);
built build_text(const char *text, const char *keys);

/* Copies the example to saxpy.cl, and gives its text. */
const char *copy_saxpy(void);

size_t count_valid(const kj_space *space, size_t subspace);

/* The steps as text: "zero w; k(x + 0, f32(alpha), local(8)) grid(2, 1, 1) block(64, 1, 1) shared(0)". */
const char *steps_text(const kj_recipe *recipe);

/* A recipe's source less its #line directives and blank lines. */
const char *code_text(const kj_recipe *recipe);
