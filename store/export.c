#include "store/export.h"

#include "store/cache.h"
#include "store/outlines.h"
#include "store/winners.h"

/* ---- Reading ---- */

static kjit_status read_problems(kj_db *db, const char *op, kj_arena *arena, kj_listed_problems *out)
{
    KJ_QUERY(query, db,
             "SELECT spec, file FROM problems WHERE op = ifnull(:op, op)"
             " AND id IN (SELECT problem FROM winners UNION SELECT problem FROM wanted WHERE count) ORDER BY spec");
    kj_bind_text(&query, ":op", op);
    while (kj_query_next(&query))
        KJ_NEED(KJ_PUSH(arena, out,
                        (kj_listed_problem){kj_column_text(&query, 0, arena), kj_column_text(&query, 1, arena)}));
    return query.status;
}

kjit_status kj_store_problems(kj_store *store, const char *op, kj_arena *arena, kj_listed_problems *out)
{
    *out = (kj_listed_problems){0};
    KJ_TRY(kj_store_begin(store, KJ_READING));
    return kj_store_end(store, read_problems(&store->db, op, arena, out));
}

#define WINNERS_WHERE(condition)                                                                                       \
    "SELECT " KJ_WINNER_COLUMNS ", spec, file, backend, name, template, kept_us, outline, problem, model, stamp"       \
    " FROM problems CROSS JOIN winners ON problem = problems.id LEFT JOIN outlines USING (problem, model, stamp)"      \
    " JOIN models ON models.id = model JOIN stamps ON stamps.id = stamp"                                               \
    " WHERE " condition " ORDER BY spec, backend, name, busy"

enum { SPEC = KJ_AFTER_WINNER, TEMPLATE_FILE, BACKEND, MODEL, TEMPLATE, KEPT_US, OUTLINE, IDS };

static kjit_status copy_blob(kj_arena *arena, kj_blob blob, kj_blob *out)
{
    *out = (kj_blob){kj_copy(arena, blob.bytes ? blob.data : "", blob.bytes), blob.bytes};
    KJ_NEED(out->data);
    return KJIT_OK;
}

static kjit_status read_winners(kj_db *db, const char *op, const char *spec, kj_arena *arena, kj_listed_winners *out)
{
    KJ_QUERY(query, db,
             spec ? WINNERS_WHERE("spec = :it OR spec BETWEEN :it || ' max_workspace=0' AND :it || ' max_workspace=:'")
                  : WINNERS_WHERE("op = ifnull(:it, op)"));
    kj_bind_text(&query, ":it", spec ? spec : op);
    while (kj_query_next(&query)) {
        kj_listed_winner listed = {
            .problem = {kj_column_text(&query, SPEC, arena), kj_column_text(&query, TEMPLATE_FILE, arena)},
            .backend = kj_column_text(&query, BACKEND, arena),
            .model = kj_column_text(&query, MODEL, arena),
            .template_hash = kj_column_hash(&query, TEMPLATE),
            .winner = kj_column_winner(&query, arena),
            .kept_us = kj_column_int(&query, KEPT_US),
            .ids = {kj_column_int(&query, IDS), kj_column_int(&query, IDS + 1), kj_column_int(&query, IDS + 2)},
        };
        KJ_TRY(copy_blob(arena, kj_column_blob(&query, OUTLINE), &listed.winner.outline));
        KJ_NEED(KJ_PUSH(arena, out, listed));
    }
    return query.status;
}

kjit_status kj_store_winners(kj_store *store, const char *op, const char *spec, kj_arena *arena, kj_listed_winners *out)
{
    KJ_TRY(kj_store_begin(store, KJ_READING));
    return kj_store_end(store, read_winners(&store->db, op, spec, arena, out));
}

static kj_key_ids ids_of(const kj_listed_winner *listed)
{
    return (kj_key_ids){listed->ids[0], listed->ids[1], listed->ids[2], listed->winner.is_busy};
}

/* The same config of another version of the template has won nothing. Leaves no wire if there is no sound recipe. */
static kjit_status read_recipe(kj_db *db, const kj_listed_winner *listed, const char *spec, kj_arena *arena,
                               kj_stored_recipe *out)
{
    KJ_QUERY(query, db,
             "SELECT " KJ_CACHED_COLUMNS " FROM recipes JOIN stamps ON stamps.id = stamp"
             " WHERE problem = (SELECT id FROM problems WHERE spec = :spec) AND model = :model AND config = :config"
             " AND template = :template");
    kj_bind_key(&query, ids_of(listed));
    kj_bind_text(&query, ":spec", spec);
    kj_bind_text(&query, ":config", listed->winner.config);
    kj_bind_hash(&query, ":template", &listed->template_hash);
    kj_blob wire;
    if (!kj_query_next(&query) || kj_column_cached(&query, "a recipe of", &wire) != KJIT_OK)
        return query.status;
    out->binary = kj_column_hash(&query, 0);
    return copy_blob(arena, wire, &out->wire);
}

kjit_status kj_store_winner_code(kj_store *store, const kj_listed_winner *listed, const char *spec, kj_arena *arena,
                                 kj_stored_recipe *recipe, kj_blob *binary)
{
    *recipe = (kj_stored_recipe){.config = listed->winner.config, .origin = "winner"};
    *binary = (kj_blob){0};
    KJ_TRY(kj_store_begin(store, KJ_READING));
    KJ_TRY(kj_store_end(store, read_recipe(&store->db, listed, spec, arena, recipe)));
    if (recipe->wire.bytes)
        kj_store_find_binary(store, recipe->binary, arena, binary);
    return KJIT_OK;
}

static kjit_status read_exam(kj_db *db, kj_key_ids ids, kj_arena *arena, kj_blob *out)
{
    KJ_QUERY(query, db, "SELECT exam FROM outlines WHERE (problem, model, stamp) = (:problem, :model, :stamp)");
    kj_bind_key(&query, ids);
    return kj_query_next(&query) ? copy_blob(arena, kj_column_blob(&query, 0), out) : query.status;
}

kjit_status kj_store_winner_exam(kj_store *store, const kj_listed_winner *listed, kj_arena *arena, kj_blob *out)
{
    *out = (kj_blob){0};
    KJ_TRY(kj_store_begin(store, KJ_READING));
    return kj_store_end(store, read_exam(&store->db, ids_of(listed), arena, out));
}

/* ---- Packing. Nothing takes the time of day. ---- */

static kjit_status pack_binary(kj_db *db, kj_hash key, kj_blob binary)
{
    kj_hash checksum = kj_cache_checksum(key, binary);
    KJ_QUERY(query, db,
             "INSERT OR IGNORE INTO binaries (key, checksum, bytes, used_us, data)"
             " VALUES (:key, :checksum, length(:data), 0, :data)");
    kj_bind_hash(&query, ":key", &key);
    kj_bind_hash(&query, ":checksum", &checksum);
    kj_bind_blob(&query, ":data", binary);
    return kj_query_run(&query);
}

/* It has no maker, so that no plan tries to compile its source, which may have been left out. */
static kjit_status pack_recipe(kj_db *db, const kj_store_key *key, const kj_stored_recipe *recipe)
{
    kj_key_ids ids;
    KJ_TRY(kj_key_add(db, key, &ids));
    kj_hash checksum = kj_cache_checksum(recipe->binary, recipe->wire);
    KJ_QUERY(query, db,
             "INSERT INTO recipes (problem, model, stamp, maker, config, origin, target, key, checksum, bytes, data)"
             " VALUES (:problem, :model, :stamp, zeroblob(16), :config, :origin, :target, :key, :checksum,"
             " length(:data), :data)");
    kj_bind_key(&query, ids);
    kj_bind_text(&query, ":config", recipe->config);
    kj_bind_text(&query, ":origin", recipe->origin);
    kj_bind_text(&query, ":target", key->facts->target);
    kj_bind_hash(&query, ":key", &recipe->binary);
    kj_bind_hash(&query, ":checksum", &checksum);
    kj_bind_blob(&query, ":data", recipe->wire);
    return kj_query_run(&query);
}

static kjit_status pack_winner(kj_db *db, kj_store_key key, const kj_listed_winner *listed)
{
    const kj_winner *winner = &listed->winner;
    kj_key_ids ids;
    key.problem = listed->problem.spec;
    key.is_busy = winner->is_busy;
    KJ_TRY(kj_key_add(db, &key, &ids));
    KJ_TRY(kj_outline_keep(db, ids, winner));
    KJ_QUERY(query, db,
             "INSERT INTO winners (problem, model, stamp, " KJ_WINNER_COLUMNS ", kept_us, record_ms) VALUES"
             " (:problem, :model, :stamp, :config, :ms, nullif(:default_ms, 0), :evals, :spent_ms, :exhaustive,"
             " :busy, :kept_us, :ms)");
    kj_bind_key(&query, ids);
    kj_bind_text(&query, ":config", winner->config);
    kj_bind_real(&query, ":ms", winner->ms);
    kj_bind_real(&query, ":default_ms", winner->default_ms);
    kj_bind_int(&query, ":evals", winner->effort.evals);
    kj_bind_real(&query, ":spent_ms", winner->effort.ms);
    kj_bind_int(&query, ":exhaustive", winner->exhaustive);
    kj_bind_int(&query, ":kept_us", listed->kept_us);
    return kj_query_run(&query);
}

static kjit_status pack_parcel(kj_db *db, const kj_parcel *parcel)
{
    KJ_TRY(pack_binary(db, parcel->recipe.binary, parcel->binary));
    KJ_TRY(pack_recipe(db, &parcel->key, &parcel->recipe));
    return parcel->listed ? pack_winner(db, parcel->key, parcel->listed) : KJIT_OK;
}

/* A failure to make a parcel is not this store's, and keeps its message. */
static kjit_status pack(kj_store *store, size_t count, kj_parcel_maker *make, void *user)
{
    kjit_status made = KJIT_OK, packed = KJIT_OK;
    KJ_TRY(kj_store_begin(store, KJ_WRITING));
    for (size_t i = 0; i < count && made == KJIT_OK && packed == KJIT_OK; i++) {
        KJ_SCRATCH(scratch);
        kj_parcel parcel;
        if ((made = make(user, i, &scratch, &parcel)) == KJIT_OK)
            packed = pack_parcel(&store->db, &parcel);
    }
    KJ_TRY(kj_store_end(store, packed));
    return made;
}

kjit_status kj_store_pack(const char *path, size_t count, kj_parcel_maker *make, void *user)
{
    KJ_OWN_STORE(store);
    KJ_TRY(kj_store_open(path, KJ_STORE_DURABLE, &store));
    return pack(store, count, make, user);
}

kjit_status kj_store_check_is_packed(const char *path)
{
    KJ_OWN_STORE(store);
    int64_t has_trials = 0;
    KJ_TRY(kj_store_open(path, KJ_STORE_INSPECT, &store));
    KJ_TRY(kj_store_begin(store, KJ_READING));
    KJ_TRY(kj_store_end(store, kj_db_int(&store->db, "SELECT 1 FROM trials", &has_trials)));
    return has_trials ? KJ_BAD_INPUT("%s holds trials, so an export will not replace it", path) : KJIT_OK;
}
