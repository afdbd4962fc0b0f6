#include "api/module.h"

#include "api/context.h"
#include "base/clock.h"

#include <stdlib.h>

kjit_status kj_choice_to_store(kj_arena *arena, const kj_choice *choice, const kj_facts *facts, kj_stored_recipe *out)
{
    kj_text wire = {.arena = arena};
    kj_recipe_write(&wire, &choice->recipe);
    KJ_NEED(!wire.failed);
    *out = (kj_stored_recipe){
        .config = choice->config,
        .origin = choice->origin,
        .binary = kj_recipe_key(&choice->recipe, facts),
        .wire = {wire.data, wire.length},
        .is_current = choice->is_from_store,
    };
    return KJIT_OK;
}

/* ---- One module ---- */

/* Best effort: a full disk must not fail a launch. */
static void keep(kjit_context *ctx, kj_module *module)
{
    KJ_SCRATCH(scratch);
    kj_blob binary;
    if (kj_program_binary(module->program, &scratch, &binary) != KJIT_OK) {
        kj_log("plan: the binary is not kept: %s", kjit_error());
        return;
    }
    kj_store_keep_binary(ctx->store, module->stored.binary, binary);
    kj_store_keep_recipe(ctx->store, &module->key, &module->stored);
}

static kjit_status copy_identity(kj_module *module, const kj_store_key *key, const kj_stored_recipe *recipe)
{
    kj_arena *arena = &module->arena;
    module->key = *key;
    KJ_NEED(module->key.problem = kj_copy_text(arena, key->problem));
    KJ_NEED(module->key.family = kj_copy_text(arena, key->family));
    if (key->file)
        KJ_NEED(module->key.file = kj_copy_text(arena, key->file));
    KJ_NEED(module->key.sizes = kj_copy(arena, key->sizes, key->size_count * sizeof *key->sizes));
    KJ_NEED(module->stored.config = kj_copy_text(arena, recipe->config));
    KJ_NEED(module->stored.origin = kj_copy_text(arena, recipe->origin));
    KJ_NEED(module->stored.wire.data = kj_copy(arena, recipe->wire.data, recipe->wire.bytes));
    module->stored.wire.bytes = recipe->wire.bytes;
    module->stored.is_current = recipe->is_current;
    return kj_recipe_read(arena, &(kj_reader){.rest = recipe->wire}, &module->recipe);
}

/* Leaves no program if the store has no binary that loads. */
static void load(kjit_context *ctx, kj_module *module)
{
    KJ_SCRATCH(scratch);
    kj_blob binary;
    if (!kj_store_find_binary(ctx->store, module->stored.binary, &scratch, &binary))
        return;
    if (kj_program_load(ctx->device, &module->recipe, binary, &module->program) != KJIT_OK) {
        kj_log("plan: %s: the stored binary does not load: %s", module->key.problem, kjit_error());
        return;
    }
    ctx->tally.store_hits++;
    kj_log("plan: %s: loaded its binary from the store", module->key.problem);
}

static kjit_status compile(kjit_context *ctx, kj_module *module)
{
    double began_ms = kj_now_ms();
    KJ_TRY(kj_program_build(ctx->device, &module->recipe, &module->program));
    module->compile_ms = kj_now_ms() - began_ms;
    ctx->tally.compiled++;
    ctx->tally.compile_us += (long long)(module->compile_ms * 1e3);
    kj_log("plan: %s: compiled in %.0f ms", module->key.problem, module->compile_ms);

    if (ctx->is_debug) /* its source names a file of this process's making */
        return KJIT_OK;
    if (kj_program_is_warm(module->program)) {
        keep(ctx, module);
    } else {
        module->keeping = KJ_AWAITS_RUN;
        kj_background_start(ctx);
    }
    return KJIT_OK;
}

static kjit_status fill(kjit_context *ctx, kj_module *module, bool may_compile)
{
    load(ctx, module);
    if (!may_compile)
        return KJIT_OK;
    if (!module->program)
        return compile(ctx, module);
    if (!module->stored.is_current) /* the binary was compiled for another problem, or with other facts */
        kj_store_keep_recipe(ctx->store, &module->key, &module->stored);
    return KJIT_OK;
}

static void destroy(kjit_context *ctx, kj_module *module)
{
    if (module->keeping == KJ_DUE)
        keep(ctx, module);
    kj_program_free(module->program);
    kj_arena_free(&module->arena);
    free(module);
}

/* ---- The list ---- */

static kj_module *find_locked(kj_modules *all, kj_hash id, kj_hash binary)
{
    for (kj_module *each = all->first; each;) {
        /* Problems may share a binary, which the one that is under way will leave in the store. */
        if (!each->is_ready && kj_hash_equal(each->stored.binary, binary)) {
            pthread_cond_wait(&all->settled, &all->lock);
            each = all->first;
        } else if (each->is_ready && kj_hash_equal(each->id, id)) {
            return each;
        } else {
            each = each->next;
        }
    }
    return NULL;
}

/* Holds the module that is ready under this id, or else a new one that the caller must make ready or release. */
static kj_module *claim(kj_modules *all, kj_hash id, kj_hash binary, bool *is_new)
{
    pthread_mutex_lock(&all->lock);
    kj_module *module = find_locked(all, id, binary);
    *is_new = !module;
    if (*is_new && (module = malloc(sizeof *module))) {
        *module = (kj_module){.id = id, .stored.binary = binary, .next = all->first};
        all->first = module;
    }
    if (module)
        module->holders++;
    pthread_mutex_unlock(&all->lock);
    return module;
}

static void publish(kj_modules *all, kj_module *module)
{
    pthread_mutex_lock(&all->lock);
    module->is_ready = true;
    pthread_cond_broadcast(&all->settled);
    pthread_mutex_unlock(&all->lock);
}

kjit_status kj_module_get(kjit_context *ctx, const kj_store_key *key, const kj_stored_recipe *recipe, bool may_compile,
                          kj_module **out)
{
    kj_hash id = kj_hash_bytes(recipe->wire.data, recipe->wire.bytes);
    id = kj_hash_then(kj_hash_then(id, key->problem), recipe->config);
    bool is_new;
    KJ_NEED(*out = claim(&ctx->modules, id, recipe->binary, &is_new));
    if (!is_new) {
        ctx->tally.memory_hits++;
        kj_log("plan: %s: its program is in memory", key->problem);
        return KJIT_OK;
    }

    kjit_status status = copy_identity(*out, key, recipe);
    if (status == KJIT_OK)
        status = fill(ctx, *out, may_compile);
    if ((*out)->program) {
        publish(&ctx->modules, *out);
    } else {
        kj_module_release(ctx, *out);
        *out = NULL;
    }
    return status;
}

void kj_module_release(kjit_context *ctx, kj_module *module)
{
    kj_modules *all = &ctx->modules;
    pthread_mutex_lock(&all->lock);
    bool is_last = --module->holders == 0;
    if (is_last) {
        kj_module **link = &all->first;
        while (*link != module)
            link = &(*link)->next;
        *link = module->next;
        pthread_cond_broadcast(&all->settled);
    }
    pthread_mutex_unlock(&all->lock);
    if (is_last)
        destroy(ctx, module);
}

static kj_module *hold_next_due(kj_modules *all)
{
    pthread_mutex_lock(&all->lock);
    kj_module *module = all->first;
    while (module && !(module->is_ready && module->keeping == KJ_DUE))
        module = module->next;
    if (module) {
        module->holders++;
        module->keeping = KJ_KEPT;
    }
    pthread_mutex_unlock(&all->lock);
    return module;
}

void kj_modules_keep(kjit_context *ctx)
{
    for (kj_module *module; (module = hold_next_due(&ctx->modules));) {
        keep(ctx, module);
        kj_module_release(ctx, module);
    }
}
