/* Expanding a variant's body for one config: what the parts of that share. */
#pragma once

#include "codegen/body.h"
#include "codegen/macros.h"
#include "codegen/problem.h"

typedef struct kj_expansion {
    kj_arena *arena;
    const kj_problem *problem;
    kj_recipe *recipe;
    kj_macros macros;
    kj_text source;
    kj_place next; /* the line that the compiler takes the next one to be */
    size_t work;
    bool is_preparing;
    bool wants_reference, is_in_reference; /* a step counts only where these agree */
} kj_expansion;

/* expand.c: appends the body's source to the expansion's, and its other nodes to the recipe. */
kjit_status kj_expand(kj_expansion *x, kj_body body, const kj_scope *scope);

/* steps.c */
kjit_status kj_add_buffer(kj_expansion *x, const kj_array *array);
kjit_status kj_add_step(kj_expansion *x, const kj_node *node, const kj_scope *scope);
