/* Configs as text. */
#include "base/space.h"
#include "base/words.h"

#include <math.h>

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

static bool names_variant(kj_words words, const kj_subspace *subspace)
{
    const char *variant = kj_words_find(words, "variant");
    return variant && subspace->variant ? kj_same(variant, subspace->variant) : variant == subspace->variant;
}

static bool read_choices(const kj_subspace *subspace, kj_words words, kj_config *config)
{
    if (!names_variant(words, subspace))
        return false;
    for (size_t i = 0; i < subspace->parameters.count; i++) {
        const kj_parameter *parameter = &subspace->parameters.items[i];
        const char *word = kj_words_find(words, parameter->name);
        ptrdiff_t choice = word ? kj_value_find_word(parameter->values, word) : -1;
        if (choice < 0)
            return false;
        config->choices[i] = (uint16_t)choice;
    }
    return words.count == subspace->parameters.count + (subspace->variant != NULL);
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

/* The value that `word` spells, or else the closest number, or else the preferred value. */
static size_t closest_choice(const kj_parameter *parameter, const char *word)
{
    ptrdiff_t exact = word ? kj_value_find_word(parameter->values, word) : -1;
    if (exact >= 0)
        return (size_t)exact;

    size_t closest = parameter->preferred;
    double wanted, least_gap = INFINITY;
    for (size_t i = 0; word && kj_parse_real(word, &wanted) && i < parameter->values.list.count; i++) {
        kj_value value = parameter->values.list.items[i];
        double gap = kj_value_is_number(value) ? fabs(kj_value_real(value) - wanted) : INFINITY;
        if (gap < least_gap) {
            least_gap = gap;
            closest = i;
        }
    }
    return closest;
}

kjit_status kj_config_adapt(const kj_space *space, const char *text, kj_config *out)
{
    KJ_SCRATCH(scratch);
    kj_words words = {0};
    KJ_TRY(kj_words_split(&scratch, text, &words));
    KJ_EACH (subspace, *space) {
        if (!names_variant(words, subspace))
            continue;
        *out = (kj_config){.subspace = (uint16_t)(subspace - space->items)};
        for (size_t i = 0; i < subspace->parameters.count; i++) {
            const kj_parameter *parameter = &subspace->parameters.items[i];
            out->choices[i] = (uint16_t)closest_choice(parameter, kj_words_find(words, parameter->name));
        }
        return kj_config_repair(space, out);
    }
    return KJ_BAD_INPUT("'%s' is of no variant here", text);
}
