#include "api/fit.h"

#include "api/plan.h"
#include "codegen/sightings.h"

/* Each size that the sightings give must be one that the plan is for. */
static kjit_status add_ranges(kj_fit *fit)
{
    const kj_problem *ran = fit->ran, *planned = fit->planned;
    KJ_EACH (range, planned->scalars) {
        int64_t size;
        if (!range->is_range || !kj_problem_size_bounds(ran, range->name, &size, &size))
            continue;
        if (kj_range_check(range, size) != KJIT_OK)
            return KJ_BAD_INPUT("%s: the %s give %s, and %s", ran->op->name, fit->givers, range->name, kjit_error());
        fit->sizes[fit->size_count++] = kjit_int(range->name, size);
    }
    bool is_covered = ran->sizes.count == planned->sizes.count;
    for (size_t i = 0; is_covered && i < ran->sizes.count; i++) {
        const kj_outline_size *bounds = &planned->size_bounds.items[i];
        is_covered = !bounds->is_spelt || (bounds->least <= ran->sizes.items[i] && ran->sizes.items[i] <= bounds->most);
    }
    return is_covered ? KJIT_OK
                      : KJ_BAD_INPUT("the %s give '%s', which is outside '%s'", fit->givers, ran->text, planned->text);
}

/* The same sizes, without the bottom of any range. */
static const char *top_of(kj_arena *arena, const char *sizes)
{
    kj_text top = {.arena = arena};
    for (const char *dots; (dots = strstr(sizes, "..")); sizes = dots + strlen("..")) {
        const char *comma = memrchr(sizes, ',', (size_t)(dots - sizes));
        kj_text_append(&top, sizes, comma ? (size_t)(comma + 1 - sizes) : 0);
    }
    kj_text_add(&top, "%s", sizes);
    return kj_text_string(&top);
}

static kjit_status infer_keys(const kj_fit *fit, const kj_op *op, kj_words *keys)
{
    kj_arena *arena = fit->arena;
    kj_sightings declared = {0}, operands = {0};
    KJ_EACH (seen, fit->sightings) {
        kj_sightings *list = &operands;
        KJ_EACH (decl, op->signature)
            list = decl->kind == KJ_DECL_ARRAY && kj_same(decl->name, seen->array) ? &declared : list;
        KJ_NEED(KJ_PUSH(arena, list, *seen));
    }
    KJ_TRY(kj_infer_keys(arena, op, declared, keys, &(kj_words){0}));
    KJ_EACH (decl, op->signature)
        if (decl->kind == KJ_DECL_FUSED)
            KJ_TRY(kj_infer_fused_keys(arena, op, decl, operands, keys, &(kj_words){0}));
    return KJIT_OK;
}

/* `keys` have one size for each range, or leave it to the sightings. */
static kjit_status find_ran(kj_fit *fit, const kj_op *op, kj_words keys)
{
    return kj_problem_of(fit->arena, op, keys, fit->sightings, &fit->ran);
}

static kjit_status find_planned(kj_fit *fit, kj_words all_keys)
{
    fit->size_count = 0;
    KJ_TRY(kj_problem_with(fit->arena, fit->ran, all_keys, &fit->planned));
    return add_ranges(fit);
}

/* A range that the sightings say nothing of is at its top; unless it is a dim that they may leave out, and do. So is
 * every range if they only seem to give it, as operands do that are all broadcast along it. */
static kjit_status resolve_ranged(kj_fit *fit, const kj_op *op, kj_words keys, kj_words ranges, kj_words all_keys)
{
    kj_words inferred = {keys.items, keys.count, 0}, topped = inferred, all_topped = inferred;
    KJ_TRY(infer_keys(fit, op, &inferred));
    KJ_EACH (range, ranges) {
        kj_word top = {range->key, top_of(fit->arena, range->value)};
        KJ_NEED(top.value && KJ_PUSH(fit->arena, &all_topped, top));
        KJ_NEED(kj_words_find(inferred, top.key) || KJ_PUSH(fit->arena, &topped, top));
    }
    bool is_found = find_ran(fit, op, topped) == KJIT_OK || find_ran(fit, op, keys) == KJIT_OK;
    const kj_problem *likeliest = fit->ran;
    if ((is_found && find_planned(fit, all_keys) == KJIT_OK) ||
        (find_ran(fit, op, all_topped) == KJIT_OK && find_planned(fit, all_keys) == KJIT_OK))
        return KJIT_OK;
    fit->ran = likeliest;
    return is_found ? find_planned(fit, all_keys) : find_ran(fit, op, topped); /* for its error */
}

kjit_status kj_fit_resolve(kj_fit *fit, const kj_op *op, kj_words all_keys)
{
    kj_words keys = {0}, ranges = {0};
    KJ_EACH (word, all_keys) {
        kj_words *list = word->key && strstr(word->value, "..") ? &ranges : &keys;
        KJ_NEED(KJ_PUSH(fit->arena, list, *word));
    }
    if (!ranges.count) {
        KJ_TRY(find_ran(fit, op, keys));
        fit->planned = fit->ran;
        return KJIT_OK;
    }

    if (!fit->sightings.count) /* a malformed range is better told as one */
        KJ_TRY(kj_problem_of(fit->arena, op, all_keys, fit->sightings, &fit->planned));
    return resolve_ranged(fit, op, keys, ranges, all_keys);
}
