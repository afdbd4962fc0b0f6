/* The `key=value` words in which specs, options and configs are written. */
#pragma once

#include "base/text.h"

typedef struct kj_word {
    const char *key; /* null for a word that is only a value */
    const char *value;
} kj_word;

typedef KJ_LIST(kj_word) kj_words;

/* Splits `text` (null is empty) at white space, and appends to `words`. Single or double quotes keep spaces and `=`
 * in a word. A key that comes twice is an error. */
kjit_status kj_words_split(kj_arena *arena, const char *text, kj_words *words);

/* Appends one word that a shell has already split and unquoted. */
kjit_status kj_words_add(kj_arena *arena, const char *word, kj_words *words);

/* The value of `key`, or null. */
const char *kj_words_find(kj_words words, const char *key);

/* The value of `key`, or else of an environment variable that is not empty, or else `fallback`. */
const char *kj_setting(kj_words words, const char *key, const char *variable, const char *fallback);

/* Fails unless every word has one of the `known` keys; `what` is what the error calls a key. */
kjit_status kj_words_check(kj_words words, const char *what, kj_names known);

/* Appends `key=value` (the value alone for a null key), after a space unless `text` is empty, quoted if need be. */
void kj_text_add_word(kj_text *text, const char *key, const char *value);
