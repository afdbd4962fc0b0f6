/* A problem's sizes: each a constant, or where the spec gives a range, a number that comes with each run. */
#include "base/recipe.h"
#include "codegen/evaluate.h"
#include "codegen/resolver.h"

#include <inttypes.h>

static kjit_status parse_bounds(kj_arena *arena, const char *name, const char *word, int64_t *least, int64_t *most)
{
    const char *dots = strstr(word, ".."), *first = word;
    if (dots)
        KJ_NEED(first = kj_copy(arena, word, (size_t)(dots - word)));
    if (!kj_parse_int(first, least) || !kj_parse_int(dots ? dots + 2 : word, most) || *least < 0)
        return KJ_BAD_INPUT("%s=%.100s must be a whole number from 0 to 2^63 - 1, or a range such as 1..4096", name,
                            word);
    return *least <= *most ? KJIT_OK : KJ_BAD_INPUT("the range %s=%s is empty", name, word);
}

static kjit_status add_range(kj_resolver *r, const char *name, int64_t least, int64_t most)
{
    kj_problem *problem = r->problem;
    kj_scalar range = {name, KJ_I64, kj_int(most), kj_int(most), KJ_RANGES, true, least};
    size_t count = 0;
    KJ_EACH (scalar, problem->scalars)
        count += scalar->is_range;
    if (count == KJ_MAX_RANGES)
        return KJ_BAD_INPUT("at most %d sizes may be ranges, and %s is one more", KJ_MAX_RANGES, name);
    KJ_TRY(kj_scope_range(r->arena, &problem->scope, name, problem->scalars.count, least, most));
    KJ_NEED(KJ_PUSH(r->arena, &problem->scalars, range));
    kj_text_add(&r->canonical, " %s=%" PRId64 "..%" PRId64, name, least, most);
    return KJIT_OK;
}

/* A default that follows from a range is an expression of it. */
static kjit_status bind_default(kj_resolver *r, const kj_decl *decl, const kj_expr **out, int64_t *most)
{
    kjit_status status = kj_expr_bind(r->arena, decl->value, r->problem->scope, out);
    if (status == KJIT_OK)
        status = kj_eval_most(r->arena, *out, NULL, "a size", most);
    return status == KJIT_OK ? status : KJ_FAIL(status, "in the default of %s, %s", decl->name, kjit_error());
}

kjit_status kj_resolve_size(kj_resolver *r, const kj_decl *decl)
{
    const char *word = kj_words_find(r->keys, decl->name);
    const kj_expr *fallback = NULL;
    int64_t least = 0, most = 0, fallback_most = 0;
    if (word)
        KJ_TRY(parse_bounds(r->arena, decl->name, word, &least, &most));
    else if (!decl->value)
        return KJ_BAD_INPUT("the size '%s' is missing: give %s=N", decl->name, decl->name);
    if (decl->value)
        KJ_TRY_AT(decl->place, bind_default(r, decl, &fallback, &fallback_most));
    KJ_NEED(KJ_PUSH(r->arena, &r->problem->sizes, word ? most : fallback_most));

    if (least < most)
        return add_range(r, decl->name, least, most);
    if (!word || (fallback && !fallback->slots && most == fallback_most))
        return kj_scope_define(r->arena, &r->problem->scope, decl->name, fallback);
    kj_text_add(&r->canonical, " %s=%" PRId64, decl->name, most);
    return kj_scope_constant(r->arena, &r->problem->scope, decl->name, kj_int(most));
}

kjit_status kj_define_ranges(kj_resolver *r)
{
    KJ_LIST(kj_value) names = {0};
    KJ_EACH (scalar, r->problem->scalars)
        if (scalar->is_range)
            KJ_NEED(KJ_PUSH(r->arena, &names, kj_string(scalar->name)));
    if (r->problem->scalars.count > KJ_MAX_VARIABLES)
        return KJ_BAD_INPUT("a problem may have at most %d scalars and ranges", KJ_MAX_VARIABLES);
    return r->problem->op->is_builtin
               ? kj_scope_constant(r->arena, &r->problem->scope, KJ_RANGES, kj_list(names.items, names.count))
               : KJIT_OK;
}
