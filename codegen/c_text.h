/* Values as C source. */
#pragma once

#include "base/expr.h"

/* A number as a literal that is safe beside any operator, a string as it is, and a list with commas between. */
void kj_text_add_c_value(kj_text *text, kj_value value);
