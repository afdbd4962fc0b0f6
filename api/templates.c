#include "api/templates.h"

#include "api/context.h"

#include <stdlib.h>

static const kj_template_text *find(const kj_templates *templates, const char *name)
{
    const kj_template_text *each = *templates;
    while (each && !kj_same(each->name, name))
        each = each->older;
    return each;
}

kjit_status kj_templates_find(const kj_templates *templates, const char *spec, const kj_template_text **out)
{
    KJ_SCRATCH(scratch);
    kj_words words = {0};
    if (*templates)
        KJ_TRY(kj_words_split(&scratch, spec, &words));
    *out = words.count && !words.items[0].key ? find(templates, words.items[0].value) : NULL;
    return KJIT_OK;
}

static kjit_status add(kj_templates *templates, const char *name, const char *text)
{
    size_t name_bytes = strlen(name) + 1, text_bytes = strlen(text) + 1;
    kj_template_text *added;
    KJ_NEED(added = malloc(sizeof *added + name_bytes + text_bytes));
    added->name = memcpy(added->storage, name, name_bytes);
    added->text = memcpy(added->storage + name_bytes, text, text_bytes);
    added->hash = kj_hash_bytes(text, text_bytes);
    added->older = *templates;
    while (!atomic_compare_exchange_weak(templates, &added->older, added))
        continue;
    return KJIT_OK;
}

kjit_status kjit_template_define(kjit_context *ctx, const char *name, const char *text)
{
    KJ_TRY(kj_context_check(ctx));
    KJ_REQUIRE(name);
    KJ_REQUIRE(text);
    const kj_template_text *present = find(&ctx->templates, name);
    if (present && kj_same(present->text, text))
        return KJIT_OK;

    KJ_SCRATCH(scratch); /* each plan reads it again, as the files that it includes may change */
    KJ_TRY(kj_op_parse(&scratch, name, text, &(const kj_op *){0}));
    return add(&ctx->templates, name, text);
}

void kj_templates_close(kj_templates *templates)
{
    for (kj_template_text *each = *templates, *older; each; each = older) {
        older = each->older;
        free(each);
    }
}
