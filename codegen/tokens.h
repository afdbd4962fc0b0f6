/* The tokens of C source, before preprocessing: enough to tell a name in code from one in a comment or a string. */
#pragma once

#include "base/scan.h"

/* A word or number, a literal, `==`, `::`, the newline that ends a line, or any other single character. It is empty at
 * the end of the source. */
typedef struct kj_token {
    const char *start, *end;
} kj_token;

/* The first token at or after `at`. */
kj_token kj_token_at(const char *at);

static inline kj_token kj_token_after(kj_token token)
{
    return kj_token_at(token.end);
}

static inline bool kj_token_is(kj_token token, const char *text)
{
    size_t length = (size_t)(token.end - token.start);
    return strncmp(token.start, text, length) == 0 && !text[length];
}

/* Whether it is one of the words of `list`, which has a space between each two. */
bool kj_token_is_among(kj_token token, const char *list);

static inline bool kj_token_is_word(kj_token token)
{
    return token.start < token.end && kj_is_name_char(*token.start);
}
