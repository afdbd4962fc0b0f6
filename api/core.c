/* The first call: what each effort does to fill a plan's table. */
#include "api/core.h"

#include "api/process.h"
#include "api/tuning.h"
#include "codegen/features.h"

#include <stdlib.h>

static kjit_status survey(kj_core *core)
{
    const kj_problem *problem = core->problem;
    KJ_EACH (argument, problem->arguments)
        KJ_NEED(KJ_PUSH(&core->arena, &core->parameters, argument->array.name));
    KJ_EACH (scalar, problem->scalars) {
        KJ_NEED(KJ_PUSH(&core->arena, &core->parameters, scalar->name));
        if (scalar->is_range)
            core->ranges[core->range_count++] = (size_t)(scalar - problem->scalars.items);
    }
    KJ_NEED(KJ_PUSH(&core->arena, &core->parameters, "workspace"));

    KJ_TRY(kj_problem_buckets(&core->arena, problem, &core->buckets));
    if (core->buckets.count == 1)
        core->buckets.items[0] = problem;
    return KJIT_OK;
}

static kjit_status tune(kj_core *core)
{
    KJ_SCRATCH(scratch);
    kj_request request;
    KJ_TRY(kj_core_search_request(core, &scratch, &request));
    kj_findings findings;
    KJ_TRY(kj_tune_buckets(core->ctx, core->problem, &request, true, &scratch, &findings));
    return kj_check_uninterrupted(findings);
}

/* A bucket has a row of its own only for its winner; and only a plan that has waited for a search compiles that. */
static kjit_status row_for_bucket(kj_core *core, const kj_problem *bucket, kj_row **out)
{
    if (core->request.level == KJ_STORED)
        return kj_row_from_store(core, bucket, out);

    KJ_SCRATCH(scratch);
    kj_chooser chooser = kj_core_chooser(core, &scratch, bucket);
    kj_choice choice;
    *out = NULL;
    KJ_TRY(kj_choose_winner(&chooser, &choice));
    return choice.config ? kj_row_of_choice(core, bucket, &choice, core->request.level == KJ_TUNE, out) : KJIT_OK;
}

static kjit_status row_for_whole(kj_core *core, kj_row **out)
{
    kjit_context *ctx = core->ctx;
    const kj_problem *problem = core->problem;
    if (core->request.level == KJ_STORED) {
        KJ_TRY(kj_row_from_store(core, problem, out));
        if (*out)
            return KJIT_OK;
        return KJ_FAIL(KJIT_ERROR_STORE,
                       "%s: the store %s has no binary for it that %s can run, and effort=stored never compiles; "
                       "tune it, or run it once with effort=instant",
                       problem->text, ctx->store_path ? ctx->store_path : "in memory", ctx->facts->device);
    }

    KJ_SCRATCH(scratch);
    kj_chooser chooser = kj_core_chooser(core, &scratch, problem);
    kj_choice choice;
    KJ_TRY(kj_choose(&chooser, &choice));
    KJ_TRY(kj_row_of_choice(core, problem, &choice, true, out));
    /* A sweep could not tune a problem with features, since the store lacks the data that they describe. */
    if (!kj_same(choice.origin, "winner") && !kj_unfounded_feature(problem, (kj_blob[KJ_MAX_BUFFERS]){0})) {
        kj_store_key key = kj_problem_key(problem, ctx->facts, &core->request);
        kj_store_note_wanted(ctx->store, &key);
    }
    return KJIT_OK;
}

static kjit_status fill_table(kj_core *core)
{
    kj_table *table;
    KJ_NEED(table = KJ_NEW(&core->arena, kj_table, 1));
    core->table = table;
    for (size_t i = 0; core->buckets.count > 1 && i < core->buckets.count; i++) {
        KJ_TRY(row_for_bucket(core, core->buckets.items[i], &table->rows[table->count]));
        table->count += table->rows[table->count] != NULL;
    }
    return table->count < core->buckets.count ? row_for_whole(core, &table->rows[table->count++]) : KJIT_OK;
}

/* A plan that may swap must have room for a winner that is yet unknown. */
static void reserve_workspace(kj_core *core)
{
    kj_request *request = &core->request;
    for (const kj_row *row = core->newest_row; row; row = row->older)
        core->workspace_bytes =
            row->workspace_bytes > core->workspace_bytes ? row->workspace_bytes : core->workspace_bytes;
    if (request->level != KJ_BACKGROUND || request->is_deterministic)
        return;

    if (request->room_bytes == SIZE_MAX) {
        request->room_bytes = core->workspace_bytes;
        KJ_EACH (bucket, core->buckets) {
            size_t bytes;
            if (kj_background_affords(core->ctx, *bucket, SIZE_MAX, &bytes) == KJIT_OK && bytes > request->room_bytes)
                request->room_bytes = bytes;
        }
    }
    core->workspace_bytes = request->room_bytes;
}

static kjit_status open_core(kj_core *core, const kjit_arg *constants, size_t constant_count)
{
    KJ_TRY(kj_process_watch());
    KJ_TRY(survey(core));
    KJ_TRY(kj_core_copy_constants(core, constants, constant_count));
    if (core->request.level == KJ_TUNE)
        KJ_TRY(tune(core));
    KJ_TRY(fill_table(core));
    reserve_workspace(core);
    if (core->request.level == KJ_BACKGROUND)
        kj_background_add(core);
    return KJIT_OK;
}

static void destroy(kj_core *core)
{
    for (kj_row *row = core->newest_row; row; row = row->older) {
        kj_prepared_close(&row->prepared, row->module->program);
        kj_module_release(core->ctx, row->module);
    }
    for (size_t i = 0; i < core->problem->arguments.count; i++)
        kj_device_free(core->ctx->device, core->constants[i]);
    kj_arena_free(&core->arena);
    free(core);
}

kjit_status kj_core_open(kjit_context *ctx, kj_arena *arena, const kj_problem *problem, const kj_request *request,
                         const kjit_arg *constants, size_t constant_count, kj_core **out)
{
    kj_core *core;
    KJ_NEED(core = malloc(sizeof *core));
    *core = (kj_core){.arena = *arena, .ctx = ctx, .holders = 1, .problem = problem, .request = *request};
    *arena = (kj_arena){0};
    kjit_status status = open_core(core, constants, constant_count);
    if (status == KJIT_OK)
        *out = core;
    else
        destroy(core);
    return status;
}

kj_core *kj_core_hold(kj_core *core)
{
    core->holders++;
    return core;
}

void kj_core_release(kj_core *core)
{
    if (core && --core->holders == 0)
        destroy(core);
}
