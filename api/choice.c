#include "api/choice.h"

enum { SAMPLES_PER_VARIANT = 32 }; /* drawn in search of a config that needs less workspace than the defaults */

static kjit_status know_space(kj_chooser *self)
{
    return self->space.count ? KJIT_OK : kj_problem_space(self->arena, self->problem, self->facts, &self->space);
}

/* Leaves `out` with no config if this one needs too much workspace. */
static kjit_status consider(kj_chooser *self, const kj_config *config, const char *origin, kj_choice *out)
{
    *out = (kj_choice){.origin = origin};
    KJ_TRY(kj_generate(self->arena, self->problem, self->facts, &self->space, config, &out->recipe));
    if (kj_recipe_lay_out(&out->recipe, KJ_WORKSPACE, (size_t[KJ_MAX_BUFFERS]){0}) <= self->request->room_bytes)
        KJ_NEED(out->config = kj_config_text(self->arena, &self->space, config));
    return KJIT_OK;
}

kjit_status kj_choose_named(kj_chooser *chooser, const char *text, const char *origin, kj_choice *out)
{
    kj_config config;
    *out = (kj_choice){0};
    KJ_TRY(know_space(chooser));
    kjit_status status = kj_config_parse(&chooser->space, text, &config);
    if (status == KJIT_OK)
        status = consider(chooser, &config, origin, out);
    if (status == KJIT_ERROR_MEMORY)
        return status;
    if (!out->config)
        kj_log("plan: %s: passing over %s: %s", chooser->problem->text, text,
               status == KJIT_OK ? "it needs too much workspace" : kjit_error());
    return KJIT_OK;
}

static kjit_status take_winner(kj_chooser *self, const kj_store_key *key, kj_choice *out)
{
    kj_winner winner;
    kj_freshness freshness;
    KJ_TRY(kj_store_find_winner(self->store, key, self->arena, &winner, &freshness));
    return freshness == KJ_FRESH ? kj_choose_named(self, winner.config, "winner", out) : KJIT_OK;
}

kjit_status kj_choose_winner(kj_chooser *chooser, kj_choice *out)
{
    kj_store_key own, common = kj_problem_key(chooser->problem, chooser->facts, chooser->request);
    *out = (kj_choice){0};
    KJ_TRY(kj_search_key(chooser->arena, chooser->problem, chooser->facts, chooser->request, &own));
    KJ_TRY(take_winner(chooser, &own, out));
    return out->config || kj_same(own.problem, common.problem) ? KJIT_OK : take_winner(chooser, &common, out);
}

static kjit_status choose_nearest(kj_chooser *self, kj_choice *out)
{
    kj_store_key key = kj_problem_key(self->problem, self->facts, self->request);
    kj_names configs;
    KJ_TRY(kj_store_nearest(self->store, &key, self->arena, &configs));
    for (size_t i = 0; i < configs.count && !out->config; i++)
        KJ_TRY(kj_choose_named(self, configs.items[i], "nearest", out));
    return KJIT_OK;
}

/* Each variant's default in turn, and then its other configs, drawn the same way every time. */
static kjit_status choose_default(kj_chooser *self, kj_choice *out)
{
    KJ_TRY(know_space(self));
    kj_random random = {0};
    size_t variants = self->space.count, least_bytes = SIZE_MAX;
    for (size_t i = 0; i < variants * (1 + SAMPLES_PER_VARIANT); i++) {
        kj_config config;
        KJ_TRY(i < variants ? kj_space_default(&self->space, i, &config)
                            : kj_space_sample(&self->space, i % variants, &random, &config));
        KJ_TRY(consider(self, &config, "default", out));
        if (out->config)
            return KJIT_OK;
        size_t bytes = kj_recipe_lay_out(&out->recipe, KJ_WORKSPACE, (size_t[KJ_MAX_BUFFERS]){0});
        least_bytes = bytes < least_bytes ? bytes : least_bytes;
    }
    return KJ_BAD_INPUT("%s: max_workspace is %zu bytes, and the configs looked at need %zu or more",
                        self->problem->text, self->request->room_bytes, least_bytes);
}

kjit_status kj_choose(kj_chooser *chooser, kj_choice *out)
{
    KJ_TRY(kj_choose_winner(chooser, out));
    if (!out->config)
        KJ_TRY(choose_nearest(chooser, out));
    return out->config ? KJIT_OK : choose_default(chooser, out);
}
