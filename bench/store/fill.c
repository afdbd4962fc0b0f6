/* Fills a store as a long sweep on the cpu would.
 *
 *     store-fill FILE PROBLEMS TRIALS
 *
 * Tuning so many would take days. The problems are gemms of nearly one size. Each has made-up times for the same
 * configs, and a winner as like the first of them as is valid, with its own recipe but the first problem's binary. */
#include "api/module.h"
#include "api/request.h"
#include "codegen/outline.h"
#include "store/connection.h"
#include "store/key.h"

#include <stdio.h>

/* What the problems share. */
typedef struct pattern {
    kj_device *device;
    const kj_problem *problem;
    kj_space space;
    kj_blob binary;
    kj_names configs; /* the winner's first */
} pattern;

static kjit_status make_pattern(kj_arena *arena, size_t trials, pattern *out)
{
    kj_recipe recipe;
    kj_program *program;
    kj_config config;
    KJ_TRY(kj_device_open("cpu", &out->device));
    const kj_facts *facts = kj_device_facts(out->device);
    KJ_TRY(kj_problem_parse(arena, "gemm m=256 n=256 k=256", &out->problem));
    KJ_TRY(kj_problem_space(arena, out->problem, facts, &out->space));
    KJ_TRY(kj_space_default(&out->space, 0, &config));
    KJ_TRY(kj_generate(arena, out->problem, facts, &out->space, &config, &recipe));
    KJ_TRY(kj_program_build(out->device, &recipe, &program));
    KJ_TRY(kj_program_binary(program, arena, &out->binary));

    kj_random random = {0};
    for (size_t draws = 0; out->configs.count < trials; draws++) {
        if (draws > 100 * trials)
            return KJ_BAD_INPUT("the space has too few configs for %zu trials", trials);
        const char *text;
        KJ_NEED(text = kj_config_text(arena, &out->space, &config));
        if (kj_find_name(out->configs, text) < 0)
            KJ_NEED(KJ_PUSH(arena, &out->configs, text));
        KJ_TRY(kj_space_sample(&out->space, 0, &random, &config));
    }
    return KJIT_OK;
}

/* One in ten fails. They share a transaction, which is many times quicker than keeping each. */
static kjit_status insert_trials(kj_db *db, const kj_store_key *key, kj_names configs, double best_ms)
{
    kj_key_ids ids;
    KJ_TRY(kj_key_add(db, key, &ids));
    kj_random random = {(uint64_t)ids.problem};
    KJ_QUERY(
        query, db,
        "INSERT INTO trials (problem, model, stamp, busy, config, outcome, ms, spent_ms, tried_us, kept_us, reason)"
        " VALUES (:problem, :model, :stamp, :busy, :config, CASE WHEN :fails THEN 'rejected' ELSE 'passed' END,"
        " CASE WHEN NOT :fails THEN :ms END, 300, :now, :now, CASE WHEN :fails THEN 'too large' ELSE '' END)");
    for (size_t i = 0; i < configs.count; i++) {
        sqlite3_reset(query.statement);
        kj_bind_key(&query, ids);
        kj_bind_text(&query, ":config", configs.items[i]);
        kj_bind_int(&query, ":fails", i % 10 == 9);
        kj_bind_real(&query, ":ms", i ? best_ms / (1 - 0.9 * kj_random_unit(&random)) : best_ms);
        kj_bind_now(&query, ":now");
        KJ_TRY(kj_query_run(&query));
    }
    return KJIT_OK;
}

static kjit_status add_problem(kj_store *store, const pattern *shared, int serial)
{
    KJ_SCRATCH(scratch);
    const kj_facts *facts = kj_device_facts(shared->device);
    const kj_problem *problem;
    kj_words sizes = {0};
    const char *text =
        kj_format(&scratch, "m=%d n=%d k=%d", 256 - serial % 25, 256 - serial / 25 % 25, 256 + serial / 625);
    KJ_NEED(text);
    KJ_TRY(kj_words_split(&scratch, text, &sizes));
    KJ_TRY(kj_problem_with(&scratch, shared->problem, sizes, &problem));
    kj_store_key key = kj_problem_key(problem, facts, &(kj_request){0});
    double ms = problem->flops / 1e8;
    kj_winner winner = {shared->configs.items[0], ms, ms, .effort = {(int64_t)shared->configs.count, 3e4}};
    KJ_TRY(kj_store_begin(store, KJ_WRITING));
    KJ_TRY(kj_store_end(store, insert_trials(&store->db, &key, shared->configs, winner.ms)));

    kj_space space;
    kj_config config;
    kj_choice choice = {.origin = "winner"};
    kj_stored_recipe recipe;
    KJ_TRY(kj_problem_space(&scratch, problem, facts, &space));
    KJ_TRY(kj_config_adapt(&space, winner.config, &config));
    KJ_NEED(choice.config = winner.config = kj_config_text(&scratch, &space, &config));
    KJ_TRY(kj_generate(&scratch, problem, facts, &space, &config, &choice.recipe));
    KJ_TRY(kj_choice_to_store(&scratch, &choice, facts, &recipe));
    kj_store_keep_binary(store, recipe.binary, shared->binary);
    kj_store_keep_recipe(store, &key, &recipe);

    kj_outline outline;
    kj_text wire = {.arena = &scratch};
    KJ_TRY(kj_problem_outline(&scratch, problem, facts, &outline));
    kj_outline_write(&wire, &outline);
    KJ_NEED(!wire.failed);
    winner.outline = (kj_blob){wire.data, wire.length};
    return kj_store_keep_winner(store, &key, &winner, NULL);
}

static kjit_status fill(int argc, char **argv)
{
    int64_t problems, trials;
    if (argc != 4 || !kj_parse_int(argv[2], &problems) || !kj_parse_int(argv[3], &trials) || trials < 1)
        return KJ_BAD_INPUT("usage: store-fill FILE PROBLEMS TRIALS");

    KJ_SCRATCH(arena);
    KJ_OWN_STORE(store);
    pattern shared = {0};
    KJ_TRY(make_pattern(&arena, (size_t)trials, &shared));
    KJ_TRY(kj_store_open(argv[1], KJ_STORE_DURABLE, &store));
    kj_store_limit_cache(store, INT64_MAX);
    KJ_TRY(kj_db_run(&store->db, "PRAGMA synchronous = OFF; PRAGMA cache_size = -100000"));
    for (int i = 0; i < problems; i++)
        KJ_TRY(add_problem(store, &shared, i));
    return KJIT_OK;
}

int main(int argc, char **argv)
{
    kjit_status status = fill(argc, argv);
    if (status != KJIT_OK)
        fprintf(stderr, "%s\n", kjit_error());
    return status != KJIT_OK;
}
