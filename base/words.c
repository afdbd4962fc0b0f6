#include "base/words.h"

#include <stdlib.h>

enum { MAX_WORDS = 1000 };

static const char SPACE[] = " \t\r\n";

/* A key is a name, so that a path such as `runs/n=4/blur.cl` is a plain word. Gives 0 if `word` starts with no key. */
static size_t key_length(const char *word)
{
    size_t length = strspn(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    return word[length] == '=' ? length : 0;
}

static kjit_status add(kj_arena *arena, const char *key, size_t length, const char *value, kj_words *words)
{
    kj_word word = {.value = value};
    if (length) {
        KJ_NEED(word.key = kj_copy(arena, key, length));
        if (kj_words_find(*words, word.key))
            return KJ_BAD_INPUT("'%s' is given twice", word.key);
    }
    if (words->count == MAX_WORDS)
        return KJ_BAD_INPUT("more than %d words", MAX_WORDS);
    KJ_NEED(KJ_PUSH(arena, words, word));
    return KJIT_OK;
}

/* Reads up to the next space outside quotes, and drops the quotes. */
static kjit_status read_value(kj_arena *arena, const char **cursor, const char **out)
{
    kj_text value = {.arena = arena};
    const char *at = *cursor;
    while (*at && !strchr(SPACE, *at)) {
        bool is_quote = *at == '\'' || *at == '"';
        const char *end = is_quote ? strchr(at + 1, *at) : at + 1;
        if (!end)
            return KJ_BAD_INPUT("the quote in %.200s is never closed", *cursor);
        kj_text_append(&value, at + is_quote, (size_t)(end - at) - is_quote);
        at = end + is_quote;
    }
    *cursor = at;
    KJ_NEED(*out = kj_text_string(&value));
    return KJIT_OK;
}

kjit_status kj_words_split(kj_arena *arena, const char *text, kj_words *words)
{
    while (text && *(text += strspn(text, SPACE))) {
        const char *key = text, *value;
        size_t length = key_length(key);
        text += length ? length + 1 : 0;
        KJ_TRY(read_value(arena, &text, &value));
        KJ_TRY(add(arena, key, length, value, words));
    }
    return KJIT_OK;
}

kjit_status kj_words_add(kj_arena *arena, const char *word, kj_words *words)
{
    size_t length = key_length(word);
    const char *value;
    KJ_NEED(value = kj_copy_text(arena, word + (length ? length + 1 : 0)));
    return add(arena, word, length, value, words);
}

const char *kj_words_find(kj_words words, const char *key)
{
    KJ_EACH (word, words)
        if (word->key && kj_same(word->key, key))
            return word->value;
    return NULL;
}

const char *kj_setting(kj_words words, const char *key, const char *variable, const char *fallback)
{
    const char *given = kj_words_find(words, key), *inherited = getenv(variable);
    return given ? given : inherited && *inherited ? inherited : fallback;
}

kjit_status kj_words_check(kj_words words, const char *what, kj_names known)
{
    KJ_EACH (word, words) {
        if (!word->key)
            return KJ_BAD_INPUT("expected key=value, not '%.200s'", word->value);
        if (kj_find_name(known, word->key) < 0)
            return KJ_UNKNOWN(what, word->key, known);
    }
    return KJIT_OK;
}

void kj_text_add_word(kj_text *text, const char *key, const char *value)
{
    kj_text_add(text, "%s%s%s", text->length ? " " : "", key ? key : "", key ? "=" : "");
    if (*value && !strpbrk(value, " \t\r\n'\"=()*")) {
        kj_text_add(text, "%s", value);
        return;
    }
    kj_text_add(text, "'");
    for (; *value; value++) {
        if (*value == '\'')
            kj_text_add(text, "'\"'\"'");
        else
            kj_text_append(text, value, 1);
    }
    kj_text_add(text, "'");
}
