/* The string-keyed queries on contexts and plans: each lists its readings, and one is picked by its key. */
#include "api/plan.h"

typedef struct reading {
    const char *key;
    const char *text;
    double number;
} reading;

/* An unknown key is an error that names the known ones. */
static kjit_status find(const reading *readings, size_t count, const char *key, const reading **out)
{
    KJ_REQUIRE(key);
    KJ_SCRATCH(scratch);
    kj_names keys = {0};
    for (*out = readings; *out < readings + count; ++*out) {
        if (kj_same((*out)->key, key))
            return KJIT_OK;
        KJ_NEED(KJ_PUSH(&scratch, &keys, (*out)->key));
    }
    return KJ_UNKNOWN("key", key, keys);
}

static kjit_status pick_text(const reading *readings, size_t count, const char *key, const char **out)
{
    const reading *found;
    KJ_REQUIRE(out);
    KJ_TRY(find(readings, count, key, &found));
    *out = found->text;
    return KJIT_OK;
}

static kjit_status pick_number(const reading *readings, size_t count, const char *key, double *out)
{
    const reading *found;
    KJ_REQUIRE(out);
    KJ_TRY(find(readings, count, key, &found));
    *out = found->number;
    return KJIT_OK;
}

#define NUMBER(key, value) ((reading){key, .number = (double)(value)})

/* ---- Contexts ---- */

kjit_status kjit_context_text(kjit_context *ctx, const char *key, const char **out)
{
    KJ_TRY(kj_context_check(ctx));
    const kj_facts *facts = ctx->facts;
    const reading readings[] = {
        {"device", .text = facts->device},
        {"backend", .text = facts->backend},
        {"model", .text = facts->model},
        {"compiler", .text = facts->compiler},
        {"driver", .text = facts->driver},
        {"target", .text = facts->target},
        {"store", .text = ctx->store_path ? ctx->store_path : ""},
    };
    return pick_text(readings, KJ_COUNT(readings), key, out);
}

kjit_status kjit_context_number(kjit_context *ctx, const char *key, double *out)
{
    KJ_TRY(kj_context_check(ctx));
    const kj_facts *facts = ctx->facts;
    const kj_tally *tally = &ctx->tally;
    kj_memory_use memory = kj_device_memory_use(ctx->device);
    const reading readings[] = {
        NUMBER("is_cpu", facts->is_cpu),
        NUMBER("has_f64", facts->has_f64),
        NUMBER("arch", facts->arch),
        NUMBER("units", facts->units),
        NUMBER("max_block", facts->max_block),
        NUMBER("max_shared_bytes", facts->max_shared_bytes),
        NUMBER("vector_bytes", facts->vector_bytes),
        NUMBER("cache_bytes", facts->cache_bytes),
        NUMBER("memory_bytes", facts->memory_bytes),
        NUMBER("compiled", tally->compiled),
        NUMBER("compile_ms", (double)tally->compile_us * 1e-3),
        NUMBER("cache_hits", tally->memory_hits + tally->store_hits),
        NUMBER("memory_hits", tally->memory_hits),
        NUMBER("store_hits", tally->store_hits),
        NUMBER("runs", tally->runs),
        NUMBER("used_memory_bytes", memory.used_bytes),
        NUMBER("peak_memory_bytes", memory.peak_bytes),
        NUMBER("pooled_bytes", memory.pooled_bytes),
        NUMBER("pool_hits", memory.pool_hits),
        NUMBER("uploaded_bytes", kj_device_traffic(ctx->device).uploaded_bytes),
        NUMBER("downloaded_bytes", kj_device_traffic(ctx->device).downloaded_bytes),
        NUMBER("tuning", ctx->background.cores),
    };
    return pick_number(readings, KJ_COUNT(readings), key, out);
}

/* ---- Plans ---- */

/* A key such as "config m=100": what is asked, and the run that it is asked of. */
typedef struct question {
    const char *key;
    kj_value scalars[KJ_MAX_VARIABLES];
    const kj_table *table;
    const kj_row *row;
} question;

static kjit_status read_sizes(const kj_core *core, kj_words sizes, kj_value *scalars)
{
    const char *names[KJ_MAX_RANGES];
    for (size_t i = 0; i < core->range_count; i++) {
        const kj_scalar *range = &core->problem->scalars.items[core->ranges[i]];
        const char *word = kj_words_find(sizes, names[i] = range->name);
        int64_t *size = &scalars[core->ranges[i]].integer;
        if (word && !kj_parse_int(word, size))
            return KJ_BAD_INPUT("%s=%.100s must be a whole number", range->name, word);
        KJ_TRY(kj_range_check(range, *size));
    }
    return kj_words_check(sizes, "range", (kj_names){names, core->range_count, 0});
}

static kjit_status read_question(const kjit_plan *plan, const char *key, kj_arena *arena, question *out)
{
    KJ_REQUIRE(plan);
    KJ_REQUIRE(key);
    KJ_TRY(kj_context_check(plan->ctx));
    const kj_core *core = plan->core;
    size_t length = strcspn(key, " ");
    kj_words sizes = {0};
    KJ_NEED(out->key = kj_copy(arena, key, length));
    KJ_TRY(kj_words_split(arena, key + length, &sizes));
    for (size_t i = 0; i < core->problem->scalars.count; i++)
        out->scalars[i] = core->problem->scalars.items[i].value;
    KJ_TRY(read_sizes(core, sizes, out->scalars));
    out->table = core->table;
    out->row = kj_table_find(core, out->table, out->scalars);
    return KJIT_OK;
}

kjit_status kjit_plan_text(kjit_plan *plan, const char *key, const char **out)
{
    KJ_SCRATCH(scratch);
    question asked;
    KJ_TRY(read_question(plan, key, &scratch, &asked));
    const reading readings[] = {
        {"problem", .text = plan->core->problem->text},
        {"bucket", .text = asked.row->problem->text},
        {"origin", .text = asked.row->origin},
        {"config", .text = asked.row->module->stored.config},
        {"source", .text = asked.row->module->recipe.source},
    };
    return pick_text(readings, KJ_COUNT(readings), asked.key, out);
}

kjit_status kjit_plan_number(kjit_plan *plan, const char *key, double *out)
{
    KJ_SCRATCH(scratch);
    question asked;
    KJ_TRY(read_question(plan, key, &scratch, &asked));
    const kj_core *core = plan->core;
    kj_laps laps = plan->stopwatch ? kj_stopwatch_read(plan->stopwatch) : (kj_laps){0};
    const reading fixed[] = {
        NUMBER("flops", core->problem->flops),
        NUMBER("bytes", core->problem->bytes),
        NUMBER("workspace_bytes", core->workspace_bytes),
        NUMBER("prepared_bytes", asked.row->prepared.bytes),
        NUMBER("prepare_ms", asked.row->prepared.ms),
        NUMBER("compile_ms", asked.row->module->compile_ms),
        NUMBER("rows", asked.table->count),
        NUMBER("generation", asked.table->generation),
        NUMBER("tuning", core->is_tuning),
        NUMBER("runs", plan->runs),
        NUMBER("timed_runs", laps.count),
        NUMBER("device_ms", laps.ms),
    };
    KJ_LIST(reading) readings = {(reading *)fixed, KJ_COUNT(fixed), 0}; /* the first push moves it */
    KJ_EACH (argument, core->problem->arguments) {
        const char *name = kj_format(&scratch, "bytes.%s", argument->array.name);
        KJ_NEED(name && KJ_PUSH(&scratch, &readings, NUMBER(name, kj_argument_bytes(argument, asked.scalars))));
    }
    return pick_number(readings.items, readings.count, asked.key, out);
}
