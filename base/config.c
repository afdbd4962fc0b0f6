/* Configs as text. */
#include "base/space.h"
#include "base/words.h"

const char *kj_config_text(kj_arena *arena, const kj_space *space, const kj_config *config)
{
    const kj_subspace *subspace = &space->items[config->subspace];
    kj_text text = {.arena = arena};
    if (subspace->variant)
        kj_text_add_word(&text, "variant", subspace->variant);
    for (size_t i = 0; i < subspace->parameters.count; i++) {
        const kj_parameter *parameter = &subspace->parameters.items[i];
        kj_text value = {.arena = arena};
        kj_text_add_value(&value, parameter->values.list.items[config->choices[i]]);
        if (value.failed)
            return NULL;
        kj_text_add_word(&text, parameter->name, kj_text_string(&value));
    }
    return kj_text_string(&text);
}

static bool read_choices(const kj_subspace *subspace, kj_words words, kj_config *config)
{
    const char *variant = kj_words_find(words, "variant");
    if (variant && subspace->variant ? !kj_same(variant, subspace->variant) : variant != subspace->variant)
        return false;
    for (size_t i = 0; i < subspace->parameters.count; i++) {
        const kj_parameter *parameter = &subspace->parameters.items[i];
        const char *word = kj_words_find(words, parameter->name);
        ptrdiff_t choice = word ? kj_value_find_word(parameter->values, word) : -1;
        if (choice < 0)
            return false;
        config->choices[i] = (uint16_t)choice;
    }
    return words.count == subspace->parameters.count + (variant != NULL);
}

kjit_status kj_config_parse(const kj_space *space, const char *text, kj_config *out)
{
    KJ_SCRATCH(scratch);
    kj_words words = {0};
    KJ_TRY(kj_words_split(&scratch, text, &words));
    for (size_t i = 0; i < space->count; i++) {
        *out = (kj_config){.subspace = (uint16_t)i};
        if (read_choices(&space->items[i], words, out) && kj_config_is_valid(space, out))
            return KJIT_OK;
    }
    return KJ_BAD_INPUT("'%s' is not a valid config here", text);
}
