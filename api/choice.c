#include "api/choice.h"

enum { SAMPLES_PER_VARIANT = 32 }; /* drawn in search of a config that needs less workspace than the defaults */

kjit_status kj_chooser_find_space(kj_chooser *chooser)
{
    if (chooser->space.count)
        return KJIT_OK;
    KJ_TRY(kj_problem_complete(chooser->arena, &chooser->problem));
    return kj_problem_space(chooser->arena, chooser->problem, chooser->facts, &chooser->space);
}

static size_t workspace_bytes(const kj_choice *choice)
{
    return kj_recipe_lay_out(&choice->recipe, KJ_WORKSPACE, (size_t[KJ_MAX_BUFFERS]){0});
}

/* ---- One config ----
 * Each leaves `out` with no config if there is none, or it needs too much workspace. */

static kjit_status generate(kj_chooser *self, const kj_config *config, const char *origin, kj_choice *out)
{
    *out = (kj_choice){.origin = origin};
    KJ_TRY(kj_generate(self->arena, self->problem, self->facts, &self->space, config, &out->recipe));
    if (workspace_bytes(out) <= self->request->room_bytes)
        KJ_NEED(out->config = kj_config_text(self->arena, &self->space, config));
    return KJIT_OK;
}

/* A null config stands for the default. A failure here only means the long way round. */
static void recall(kj_chooser *self, const char *config, const char *origin, kj_choice *out)
{
    kj_store_key key = kj_problem_key(self->problem, self->facts, self->request);
    if (!self->has_recipes && kj_store_recipes(self->store, &key, self->arena, &self->recipes) != KJIT_OK)
        self->recipes.count = 0;
    self->has_recipes = true;

    *out = (kj_choice){.origin = origin, .is_from_store = true};
    KJ_EACH (stored, self->recipes) {
        if (!stored->is_current || !(config ? kj_same(stored->config, config) : kj_same(stored->origin, "default")))
            continue;
        if (kj_recipe_read(self->arena, &(kj_reader){.rest = stored->wire}, &out->recipe) == KJIT_OK &&
            workspace_bytes(out) <= self->request->room_bytes)
            out->config = stored->config;
        return;
    }
}

kjit_status kj_choose_named(kj_chooser *chooser, const char *text, const char *origin, kj_choice *out)
{
    recall(chooser, text, origin, out);
    if (out->config)
        return KJIT_OK;

    kj_config config;
    KJ_TRY(kj_chooser_find_space(chooser));
    kjit_status status = kj_config_parse(&chooser->space, text, &config);
    if (status == KJIT_OK)
        status = generate(chooser, &config, origin, out);
    if (status == KJIT_ERROR_MEMORY)
        return status;
    if (!out->config)
        kj_log("plan: %s: passing over %s: %s", chooser->problem->text, text,
               status == KJIT_OK ? "it needs too much workspace" : kjit_error());
    return KJIT_OK;
}

/* ---- The order of preference ---- */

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
    KJ_TRY(kj_store_nearest(self->store, &key, KJ_THIS_MODEL, self->arena, &configs));
    for (size_t i = 0; i < configs.count && !out->config; i++)
        KJ_TRY(kj_choose_named(self, configs.items[i], "nearest", out));
    return KJIT_OK;
}

/* If the default needs too much workspace, the nearest thing is another variant's, or else some config that is drawn
 * the same way every time. */
static kjit_status choose_default(kj_chooser *self, kj_choice *out)
{
    recall(self, NULL, "default", out);
    if (out->config)
        return KJIT_OK;

    KJ_TRY(kj_chooser_find_space(self));
    kj_random random = {0};
    size_t variants = self->space.count, least_bytes = SIZE_MAX;
    for (size_t i = 0; i < variants * (1 + SAMPLES_PER_VARIANT); i++) {
        kj_config config;
        KJ_TRY(i < variants ? kj_space_default(&self->space, i, &config)
                            : kj_space_sample(&self->space, i % variants, &random, &config));
        KJ_TRY(generate(self, &config, i == 0 ? "default" : "nearest", out));
        if (out->config)
            return KJIT_OK;
        least_bytes = workspace_bytes(out) < least_bytes ? workspace_bytes(out) : least_bytes;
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
