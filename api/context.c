#include "api/context.h"

#include "api/query.h"
#include "base/words.h"

#include <stdlib.h>
#include <unistd.h>

const char *kjit_version(void)
{
    return KJIT_VERSION;
}

/* A user with no home folder has no default store, which must not fail a launch. */
static kjit_status open_store(kjit_context *ctx, const char *path)
{
    if (path)
        KJ_NEED(ctx->store_path = kj_copy_text(&ctx->arena, path));
    else if (kj_store_default_path(&ctx->arena, &ctx->store_path) != KJIT_OK)
        kj_log("store: %s", kjit_error());
    return kj_store_open(ctx->store_path, KJ_STORE_BEST_EFFORT, &ctx->store);
}

static kjit_status open_context(kjit_context *ctx, const char *options)
{
    static const char *const keys[] = {"device", "store"};
    KJ_SCRATCH(scratch);
    kj_words words = {0};
    KJ_TRY(kj_words_split(&scratch, options, &words));
    KJ_TRY(kj_words_check(words, "option", KJ_NAMES(keys)));

    KJ_TRY(kj_device_open(kj_setting(words, "device", "KJIT_DEVICE", "auto"), &ctx->device));
    ctx->facts = kj_device_facts(ctx->device);
    kj_log("device: %s (%s)", ctx->facts->device, ctx->facts->model);
    return open_store(ctx, kj_words_find(words, "store"));
}

kjit_status kjit_open(const char *options, kjit_context **out)
{
    KJ_REQUIRE(out);
    *out = NULL;
    kjit_context *ctx;
    KJ_NEED(ctx = malloc(sizeof *ctx));
    *ctx = (kjit_context){.pid = getpid(), .holders = 1};
    kjit_status status = open_context(ctx, options);
    if (status == KJIT_OK)
        *out = ctx;
    else
        kjit_close(ctx);
    return status;
}

bool kj_context_is_ours(const kjit_context *ctx)
{
    return ctx->pid == getpid();
}

kjit_status kj_context_check(const kjit_context *ctx)
{
    KJ_REQUIRE(ctx);
    if (!kj_context_is_ours(ctx))
        return KJ_BAD_INPUT("this context was opened before a fork, and drivers do not survive one: fork first, and "
                            "call kjit_open in the child");
    return KJIT_OK;
}

kjit_context *kj_context_hold(kjit_context *ctx)
{
    ctx->holders++;
    return ctx;
}

void kjit_close(kjit_context *ctx)
{
    if (!ctx || !kj_context_is_ours(ctx) || --ctx->holders > 0)
        return;
    kj_store_close(ctx->store);
    kj_device_close(ctx->device);
    kj_arena_free(&ctx->arena);
    free(ctx);
}

kjit_status kjit_wait(kjit_context *ctx, void *stream)
{
    KJ_TRY(kj_context_check(ctx));
    return kj_device_wait(ctx->device, stream);
}

kjit_status kjit_context_text(kjit_context *ctx, const char *key, const char **out)
{
    KJ_TRY(kj_context_check(ctx));
    const kj_reading readings[] = {
        {"device", .text = ctx->facts->device},
        {"backend", .text = ctx->facts->backend},
        {"model", .text = ctx->facts->model},
        {"store", .text = ctx->store_path ? ctx->store_path : ""},
    };
    return kj_query_text(readings, KJ_COUNT(readings), key, out);
}

kjit_status kjit_context_number(kjit_context *ctx, const char *key, double *out)
{
    KJ_TRY(kj_context_check(ctx));
    const kj_reading readings[] = {{"compiled", .number = (double)ctx->compiled}};
    return kj_query_number(readings, KJ_COUNT(readings), key, out);
}
