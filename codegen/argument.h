/* From an array's declaration to a problem's argument. */
#pragma once

#include "codegen/problem.h"

/* `scope` is the problem's so far. Errors are blamed on the declaration's line. */
kjit_status kj_eval_argument(kj_arena *arena, const kj_decl *decl, const kj_scope *scope, kj_argument *out);
