#include "tests/cli/stock.h"

#include "base/recipe.h"
#include "base/words.h"
#include "store/store.h"

#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

const char GEMM_SOURCE[] = "#define TILE 4\n\n/* twice */\n\n/* twice */\n\nvoid secret_kernel(void) {}\n";

static const kj_facts ALPHA = {.backend = "cpu", .model = "Alpha", .compiler = "cc 1", .driver = "libc 2"};
static const kj_facts BETA = {.backend = "cuda", .model = "Beta", .compiler = "nvrtc 3", .driver = "580"};

static kj_store *open_stock(void)
{
    kj_store *store;
    setenv("KJIT_STORE", "store.db", 1);
    assert_ok(kj_store_open("store.db", KJ_STORE_DURABLE, &store));
    return store;
}

static void keep(kj_store *store, const kj_store_key *key, const char *config, double ms)
{
    assert_ok(kj_store_keep_trial(store, key, &(kj_trial){config, KJ_PASSED, ms, "", 10}));
}

static void keep_failure(kj_store *store, const kj_store_key *key, const char *config, kj_outcome outcome,
                         const char *reason)
{
    assert_ok(kj_store_keep_trial(store, key, &(kj_trial){config, outcome, 0, reason, 10}));
}

static void crown(kj_store *store, const kj_store_key *key, const char *config, double ms, double default_ms)
{
    keep(store, key, config, ms);
    assert_ok(kj_store_keep_winner(store, key, &(kj_winner){config, ms, default_ms, .effort = {2, 1000}}, NULL));
}

static void keep_source(kj_store *store, const kj_store_key *key, const char *config, const char *source)
{
    kj_text wire = {.arena = arena};
    kj_recipe_write(&wire, &(kj_recipe){.source = source, .language = KJ_C});
    kj_stored_recipe recipe = {config, "winner", .binary = kj_hash_bytes(source, strlen(source)),
                               .wire = {wire.data, wire.length}};
    kj_store_keep_binary(store, recipe.binary, (kj_blob){"code", 4});
    kj_store_keep_recipe(store, key, &recipe);
}

static void stock_long_search(kj_store *store, const kj_store_key *key)
{
    for (int pad = 0; pad < 3; pad++) {
        for (int tile = 1; tile <= 4; tile *= 2)
            keep(store, key, kj_format(arena, "PAD=%d TILE=%d", pad, tile), 8.0 / tile);
    }
    keep_failure(store, key, "PAD=0 TILE=8", KJ_REJECTED, "In function f:\nf.c:3: error: secret_log\n  f(8);");
    keep_failure(store, key, "PAD=1 TILE=8", KJ_WRONG, "c[0] is 1.5, but should be 2");
    keep_failure(store, key, "PAD=2 TILE=8", KJ_WRONG, "c[17] is -3e-05, but should be 40");
    crown(store, key, "PAD=0 TILE=4", 2, 8);
    keep_source(store, key, "PAD=0 TILE=4", GEMM_SOURCE);
}

void stock_gemms(void)
{
    kj_store *store = open_stock();
    kj_store_key key = {"gemm m=16", &ALPHA, .flops = 1e8, .bytes = 1 << 20};
    kj_store_keep_figure(store, &ALPHA, "fma f32", 100e6);
    kj_store_keep_figure(store, &ALPHA, "fma f64", 50e6);
    kj_store_keep_figure(store, &ALPHA, "stream 1048576", 10e6);
    kj_store_keep_figure(store, &ALPHA, "stream 268435456", 3e6);
    stock_long_search(store, &key);

    key.facts = &BETA;
    keep(store, &key, "TILE=1", 1);
    crown(store, &key, "TILE=2", 0.5, 1);

    key = (kj_store_key){"gemm m=2", &ALPHA, .flops = 1e3, .bytes = 1e3};
    keep(store, &key, "TILE=1", 0.003);
    crown(store, &key, "TILE=2", 0.002, 0.003);

    key.problem = "gemm m=128";
    keep_failure(store, &key, "TILE=1", KJ_CRASHED, "SIGSEGV");
    kj_store_close(store);
}

void stock_hostile(const char *text)
{
    kj_facts facts = ALPHA;
    snprintf(facts.model, sizeof facts.model, "%s", text);
    snprintf(facts.compiler, sizeof facts.compiler, "%s", text);
    kj_text spec = {.arena = arena}, config = {.arena = arena};
    kj_text_add_word(&spec, NULL, text);
    kj_text_add_word(&config, "variant", text);
    kj_store_key key = {spec.data, &facts, .flops = 1, .bytes = 1, .file = text};

    kj_store *store = open_stock();
    keep_failure(store, &key, text, KJ_REJECTED, text);
    keep(store, &key, "variant=plain", 2);
    crown(store, &key, config.data, 1, 2);
    keep_source(store, &key, config.data, text);
    kj_store_close(store);
}

void run_sql_in(const char *path, const char *sql)
{
    sqlite3 *db;
    ck_assert_int_eq(sqlite3_open(path, &db), SQLITE_OK);
    ck_assert_msg(sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK, "%s", sqlite3_errmsg(db));
    sqlite3_close(db);
}

void run_sql(const char *sql)
{
    run_sql_in("store.db", sql);
}

/* The store's own calls would take a transaction for each row, so they make only the first winner. */
void stock_many(int problems, int trials)
{
    kj_store *store = open_stock();
    kj_winner winner = {kj_format(arena, "T=%d", trials), .ms = 1};
    assert_ok(kj_store_keep_winner(store, &(kj_store_key){"gemm m=1", &ALPHA, .flops = 1}, &winner, NULL));
    kj_store_close(store);
    run_sql(kj_format(
        arena,
        "BEGIN; WITH RECURSIVE up(m) AS (SELECT 1 UNION ALL SELECT m + 1 FROM up WHERE m < %d)"
        " REPLACE INTO problems (id, spec, op, sizes, scale) SELECT m, 'gemm m=' || m, 'gemm', x'', 0 FROM up;"
        "WITH RECURSIVE down(t, is_last) AS (SELECT %d, 1 UNION ALL SELECT t - 1, 0 FROM down WHERE t > 1)"
        " INSERT INTO trials (problem, model, stamp, busy, config, outcome, ms, spent_ms, tried_us, kept_us, reason)"
        " SELECT id, 1, 1, 0, 'T=' || t, 'passed', 1 + id * (1 - is_last), 1, t, t, '' FROM problems, down;"
        "CREATE TEMP TABLE copies AS SELECT winners.* FROM winners, problems;"
        "UPDATE copies SET problem = rowid, default_ms = rowid + 1; REPLACE INTO winners SELECT * FROM copies; COMMIT",
        problems, trials));
}
