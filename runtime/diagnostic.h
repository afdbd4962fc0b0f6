#pragma once

#include "base/recipe.h"

/* Sets the last error from a compiler's log: "FILE:LINE: " and the first error, then what the log says after it. If no
 * error has a place, as when linking fails, the recipe's first step stands in. */
void kj_set_compile_error(const kj_recipe *recipe, const char *log);
