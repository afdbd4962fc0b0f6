/* Where in C or C++ source a token stands, as far as brackets and a few keywords tell. */
#pragma once

#include "codegen/tokens.h"

/* Starts as zeros, but for `last`, which starts as an empty token. */
typedef struct kj_syntax {
    kj_token last;
    int braces, parentheses;
    int angles;       /* in the parameters of a template */
    bool is_constant; /* the statement declares constants */
    bool is_in_function, is_in_template;
    int function_braces, template_braces; /* outside each */
} kj_syntax;

/* Takes each token of the code in turn, without newlines and directives. */
void kj_syntax_follow(kj_syntax *syntax, kj_token token);

/* How far a declared name may be used, shortest first. One in a struct or a namespace can be named from anywhere. */
typedef enum kj_reach { KJ_REACH_FUNCTION, KJ_REACH_TEMPLATE, KJ_REACH_FILE } kj_reach;

/* That of a name that is declared here. */
kj_reach kj_syntax_reach(const kj_syntax *syntax);

bool kj_syntax_is_within(const kj_syntax *syntax, kj_reach reach);
