/* Resolving a spec's words to a problem: what the parts of that share. */
#pragma once

#include "codegen/problem.h"

typedef struct kj_resolver {
    kj_arena *arena;
    kj_problem *problem;
    kj_words keys, sources;
    kj_sightings sightings;         /* of the arrays that the template declares */
    kj_sightings operand_sightings; /* of those that a fused expression brings */
    kj_value constants;
    kj_text canonical;
} kj_resolver;

/* problem.c: gives a scalar the value that `word` spells. */
kjit_status kj_scalar_from_word(const char *word, kj_scalar *scalar);

/* sizes.c. The survey comes before any key is checked: it appends the keys that give one size of a list to `known`. */
kjit_status kj_resolve_size(kj_resolver *r, const kj_decl *decl);
kjit_status kj_survey_sizes(kj_resolver *r, const kj_decl *decl, kj_names *known);
kjit_status kj_resolve_sizes(kj_resolver *r, const kj_decl *decl);

/* In the canonical value of a list of sizes. */
size_t kj_count_sizes(const char *word);

/* run_names.c: after the whole signature. */
kjit_status kj_define_run_names(kj_resolver *r);

/* Keeps a spec's names clear of the source's, and of C's. */
#define KJ_OPERAND_PREFIX "arg_"

/* fused.c. The first comes before any key is checked: it appends the keys of the expression's operands to `known`, sets
 * their sightings apart, and infers keys from them. */
kjit_status kj_survey_fused(kj_resolver *r, const kj_decl *decl, kj_names *known);
kjit_status kj_resolve_fused(kj_resolver *r, const kj_decl *decl);
