/* Recipes as C, in the terms of standalone/tables.h. */
#pragma once

#include "base/outline.h"
#include "base/recipe.h"

/* A call's inputs are each of the problem's sizes, and then its scalars that are no ranges. */
size_t kj_input_count(const kj_outline *outline);
size_t kj_input_of_scalar(const kj_outline *outline, size_t scalar);

typedef struct kj_printed_recipe {
    const char *derive; /* the definition of the function `derive_name`; empty if none is needed */
    const char *fields; /* those of a kj_kernel that follow from the recipe */
} kj_printed_recipe;

/* `symbols` has, for each step, its name in the binary. The recipe's variables must be the outline's scalars. */
kjit_status kj_print_recipe(kj_arena *arena, const kj_outline *outline, const kj_recipe *recipe,
                            const char *const *symbols, const char *derive_name, kj_printed_recipe *out);
