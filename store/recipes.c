#include "store/cache.h"
#include "store/key.h"

static kj_hash maker_of(const kj_store_key *key)
{
    kj_facts facts;
    memcpy(&facts, key->facts, sizeof facts);
    memset(facts.device, 0, sizeof facts.device); /* a name, on which no recipe depends */
    return kj_hash_then(kj_hash_then(kj_hash_bytes(&facts, sizeof facts), kj_hash_to_hex(key->template_hash).text),
                        KJIT_VERSION);
}

/* Whether the store has the recipe's binary, and not yet the recipe, undamaged. */
static kjit_status is_due(kj_db *db, const kj_store_key *key, const kj_stored_recipe *recipe, bool *out)
{
    kj_key_ids ids;
    KJ_TRY(kj_key_find(db, key, &ids));
    kj_hash maker = maker_of(key), checksum = kj_cache_checksum(recipe->binary, recipe->wire);
    KJ_QUERY(query, db,
             "SELECT 1 FROM binaries WHERE key = :key AND NOT EXISTS (SELECT 1 FROM recipes"
             " WHERE (problem, model, config, maker, checksum, data)"
             " = (:problem, :model, :config, :maker, :checksum, :data))");
    kj_bind_key(&query, ids);
    kj_bind_hash(&query, ":maker", &maker);
    kj_bind_text(&query, ":config", recipe->config);
    kj_bind_hash(&query, ":key", &recipe->binary);
    kj_bind_hash(&query, ":checksum", &checksum);
    kj_bind_blob(&query, ":data", recipe->wire);
    *out = kj_query_next(&query);
    return query.status;
}

static kjit_status keep_recipe(kj_store *store, const kj_store_key *key, const kj_stored_recipe *recipe)
{
    kj_key_ids ids;
    KJ_TRY(kj_key_add(&store->db, key, &ids));
    kj_hash maker = maker_of(key), checksum = kj_cache_checksum(recipe->binary, recipe->wire);
    KJ_QUERY(query, &store->db,
             "REPLACE INTO recipes (problem, model, stamp, maker, config, origin, target, key, checksum, bytes, data)"
             " VALUES (:problem, :model, :stamp, :maker, :config, :origin, :target, :key, :checksum,"
             " length(:data), :data)");
    kj_bind_key(&query, ids);
    kj_bind_hash(&query, ":maker", &maker);
    kj_bind_text(&query, ":config", recipe->config);
    kj_bind_text(&query, ":origin", recipe->origin);
    kj_bind_text(&query, ":target", key->facts->target);
    kj_bind_hash(&query, ":key", &recipe->binary);
    kj_bind_hash(&query, ":checksum", &checksum);
    kj_bind_blob(&query, ":data", recipe->wire);
    KJ_TRY(kj_query_run(&query));
    return kj_cache_trim(store);
}

void kj_store_keep_recipe(kj_store *store, const kj_store_key *key, const kj_stored_recipe *recipe)
{
    bool is_new = false;
    if (kj_store_begin(store, KJ_READING) == KJIT_OK)
        kj_store_end(store, is_due(&store->db, key, recipe, &is_new));
    if (is_new && kj_store_begin(store, KJ_WRITING) == KJIT_OK)
        kj_store_end(store, keep_recipe(store, key, recipe));
}

/* `busy` is null unless the recipe is a winner's. Another template's comes last, as it may compute something else. */
static const char RECIPES[] =
    "SELECT " KJ_CACHED_COLUMNS ", config, target, maker = :maker,"
    "       CASE WHEN model <> :model OR template <> :template THEN 'nearest' WHEN busy IS NOT NULL THEN 'winner'"
    "            ELSE replace(origin, 'winner', 'nearest') END"
    " FROM recipes LEFT JOIN winners USING (problem, model, config)"
    " JOIN models ON models.id = model JOIN stamps ON stamps.id = recipes.stamp"
    " WHERE problem = :problem AND backend = :backend"
    " ORDER BY template <> :template, model <> :model, busy IS NULL, busy, recipes.rowid DESC";

enum { CONFIG = KJ_AFTER_CACHED, TARGET, IS_CURRENT, ORIGIN };

static kjit_status read_recipes(kj_db *db, const kj_store_key *key, kj_arena *arena, kj_stored_recipes *out)
{
    kj_key_ids ids;
    KJ_TRY(kj_key_find(db, key, &ids));
    kj_hash maker = maker_of(key);
    KJ_QUERY(query, db, RECIPES);
    kj_bind_hash(&query, ":maker", &maker);
    kj_bind_key(&query, ids);
    kj_bind_text(&query, ":backend", key->facts->backend);
    kj_bind_hash(&query, ":template", &key->template_hash);
    while (kj_query_next(&query)) {
        kj_stored_recipe recipe = {
            .config = kj_column_text(&query, CONFIG, arena),
            .origin = kj_column_text(&query, ORIGIN, arena),
            .target = kj_column_text(&query, TARGET, arena),
            .binary = kj_column_hash(&query, 0),
            .is_current = kj_column_int(&query, IS_CURRENT),
        };
        if (kj_column_cached(&query, "a recipe of", &recipe.wire) != KJIT_OK)
            continue;
        KJ_NEED(recipe.wire.data = kj_copy(arena, recipe.wire.data, recipe.wire.bytes));
        KJ_NEED(KJ_PUSH(arena, out, recipe));
    }
    return query.status;
}

kjit_status kj_store_recipes(kj_store *store, const kj_store_key *key, kj_arena *arena, kj_stored_recipes *out)
{
    *out = (kj_stored_recipes){0};
    KJ_TRY(kj_store_begin(store, KJ_READING));
    return kj_store_end(store, read_recipes(&store->db, key, arena, out));
}
