/* Making plans: choosing a config, and getting its program from the store or the compiler. */
#include "api/plan.h"

#include "api/query.h"
#include "api/tuning.h"
#include "base/clock.h"

#include <stdlib.h>

kjit_status kj_choose_config(kj_store *store, const kj_problem *problem, const kj_facts *facts, const kj_space *space,
                             kj_config *out, const char **origin)
{
    KJ_SCRATCH(scratch);
    kj_store_key key = {problem->text, facts, problem->op->hash};
    kj_winner winner;
    kj_freshness freshness;
    KJ_TRY(kj_store_find_winner(store, &key, &scratch, &winner, &freshness));
    if (freshness != KJ_ABSENT && kj_config_parse(space, winner.config, out) == KJIT_OK) {
        *origin = freshness == KJ_FRESH ? "winner" : "nearest";
        return KJIT_OK;
    }
    *origin = "default";
    return kj_space_default(space, 0, out);
}

/* Best effort: a full disk must not fail a launch. */
static void keep_binary(kjit_plan *plan)
{
    if (plan->is_binary_kept || !kj_program_is_warm(plan->program))
        return;
    KJ_SCRATCH(scratch);
    kj_blob binary;
    if (kj_program_binary(plan->program, &scratch, &binary) == KJIT_OK)
        kj_store_keep_binary(plan->ctx->store, kj_recipe_key(&plan->recipe, plan->ctx->facts), binary);
    else
        kj_log("plan: the binary is not kept: %s", kjit_error());
    plan->is_binary_kept = true;
}

static kjit_status load_or_compile(kjit_plan *plan)
{
    KJ_SCRATCH(scratch);
    kjit_context *ctx = plan->ctx;
    kj_blob binary;
    if (kj_store_find_binary(ctx->store, kj_recipe_key(&plan->recipe, ctx->facts), &scratch, &binary)) {
        plan->is_binary_kept = kj_program_load(ctx->device, &plan->recipe, binary, &plan->program) == KJIT_OK;
        if (plan->is_binary_kept)
            return KJIT_OK;
        kj_log("plan: the stored binary does not load: %s", kjit_error());
    }

    double began_ms = kj_now_ms();
    KJ_TRY(kj_program_build(ctx->device, &plan->recipe, &plan->program));
    ctx->compiled++;
    kj_log("plan: compiled in %.0f ms", kj_now_ms() - began_ms);
    keep_binary(plan);
    return KJIT_OK;
}

static kjit_status bind_defaults(kjit_plan *plan)
{
    const kj_problem *problem = plan->problem;
    for (size_t i = 0; i < problem->scalars.count; i++)
        plan->defaults.variables[i] = problem->scalars.items[i].value;

    size_t offsets_bytes[KJ_MAX_BUFFERS];
    plan->workspace_bytes = kj_recipe_workspace_bytes(&plan->recipe, offsets_bytes);
    if (plan->recipe.buffers.count > problem->arguments.count)
        KJ_TRY(kj_device_alloc(plan->ctx->device, plan->workspace_bytes, &plan->workspace));
    for (size_t i = problem->arguments.count; i < plan->recipe.buffers.count; i++)
        plan->defaults.buffers[i] = kj_ptr_add(plan->workspace, offsets_bytes[i]);
    return KJIT_OK;
}

static kjit_status prepare(kjit_plan *plan, const kj_request *request)
{
    KJ_SCRATCH(scratch);
    kjit_context *ctx = plan->ctx;
    const kj_problem *problem = plan->problem;
    if (request->level == KJ_TUNE)
        KJ_TRY(kj_context_tune(ctx, problem, request, true, &scratch, &(kj_tuned){0}));

    kj_space space;
    kj_config config;
    KJ_TRY(kj_problem_space(&plan->arena, problem, ctx->facts, &space));
    KJ_TRY(kj_choose_config(ctx->store, problem, ctx->facts, &space, &config, &plan->origin));
    KJ_NEED(plan->config = kj_config_text(&plan->arena, &space, &config));
    kj_log("plan: %s: %s: %s", problem->text, plan->origin, plan->config);

    KJ_TRY(kj_generate(&plan->arena, problem, ctx->facts, &space, &config, &plan->recipe));
    KJ_TRY(load_or_compile(plan));
    return bind_defaults(plan);
}

/* The plan takes over what `arena` holds. */
static kjit_status create(kjit_context *ctx, kj_arena *arena, const kj_problem *problem, const kj_request *request,
                          kjit_plan **out)
{
    kjit_plan *plan;
    KJ_NEED(plan = malloc(sizeof *plan));
    *plan = (kjit_plan){.arena = *arena, .ctx = kj_context_hold(ctx), .problem = problem};
    *arena = (kj_arena){0};
    kjit_status status = prepare(plan, request);
    if (status == KJIT_OK)
        *out = plan;
    else
        kjit_plan_destroy(plan);
    return status;
}

kjit_status kj_plan_create(kjit_context *ctx, const kj_problem *problem, const kj_request *request, kjit_plan **out)
{
    return create(ctx, &(kj_arena){0}, problem, request, out);
}

kjit_status kjit_plan_create(kjit_context *ctx, const char *spec, const char *options, const kjit_arg *constants,
                             size_t constant_count, kjit_plan **out)
{
    KJ_REQUIRE(out);
    *out = NULL;
    KJ_TRY(kj_context_check(ctx));
    KJ_REQUIRE(spec);
    if (constant_count)
        return KJ_BAD_INPUT("no op takes constant arguments, and '%s' was given as one",
                            constants && constants->name ? constants->name : "(null)");

    KJ_SCRATCH(arena);
    kj_words words = {0};
    kj_request request;
    const kj_problem *problem;
    KJ_TRY(kj_words_split(&arena, options, &words));
    KJ_TRY(kj_request_parse(words, &request));
    KJ_TRY(kj_problem_parse(&arena, spec, &problem));
    return create(ctx, &arena, problem, &request, out);
}

void kjit_plan_destroy(kjit_plan *plan)
{
    if (!plan || !kj_context_is_ours(plan->ctx))
        return;
    if (plan->program)
        keep_binary(plan);
    kj_program_free(plan->program);
    kj_device_free(plan->ctx->device, plan->workspace);
    kjit_close(plan->ctx);
    kj_arena_free(&plan->arena);
    free(plan);
}

kjit_status kjit_plan_text(kjit_plan *plan, const char *key, const char **out)
{
    KJ_REQUIRE(plan);
    const kj_reading readings[] = {
        {"problem", .text = plan->problem->text},
        {"origin", .text = plan->origin},
        {"config", .text = plan->config},
        {"source", .text = plan->recipe.source},
    };
    return kj_query_text(readings, KJ_COUNT(readings), key, out);
}

kjit_status kjit_plan_number(kjit_plan *plan, const char *key, double *out)
{
    KJ_REQUIRE(plan);
    KJ_SCRATCH(scratch);
    KJ_LIST(kj_reading) readings = {0};
    KJ_NEED(KJ_PUSH(&scratch, &readings, (kj_reading){"flops", .number = plan->problem->flops}));
    KJ_NEED(KJ_PUSH(&scratch, &readings, (kj_reading){"bytes", .number = plan->problem->bytes}));
    KJ_NEED(KJ_PUSH(&scratch, &readings, (kj_reading){"workspace_bytes", .number = (double)plan->workspace_bytes}));
    KJ_EACH (argument, plan->problem->arguments) {
        kj_reading size = {kj_format(&scratch, "bytes.%s", argument->array.name), NULL, (double)argument->array.bytes};
        KJ_NEED(size.key && KJ_PUSH(&scratch, &readings, size));
    }
    return kj_query_number(readings.items, readings.count, key, out);
}
