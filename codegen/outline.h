#pragma once

#include "base/outline.h"
#include "codegen/problem.h"

/* The outline points into the problem. */
kjit_status kj_problem_outline(kj_arena *arena, const kj_problem *problem, const kj_facts *facts, kj_outline *out);
