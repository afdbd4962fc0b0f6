#include "store/cache.h"

/* Eviction needs only a rough order, and a write for every lookup would cost more than the lookup. */
static const int64_t USE_GRAIN_US = 3600000000;

/* Leaves its results as they are unless it finds a sound one. */
static kjit_status find_binary(kj_db *db, kj_hash key, kj_arena *arena, kj_blob *out, int64_t *unused_us)
{
    KJ_QUERY(query, db, "SELECT " KJ_CACHED_COLUMNS ", :now - used_us FROM binaries WHERE key = :key");
    kj_bind_hash(&query, ":key", &key);
    kj_bind_now(&query, ":now");
    if (!kj_query_next(&query))
        return query.status;

    kj_blob binary;
    KJ_TRY(kj_column_cached(&query, "binary", &binary));
    KJ_NEED(binary.data = kj_copy(arena, binary.data, binary.bytes));
    *out = binary;
    *unused_us = kj_column_int(&query, KJ_AFTER_CACHED);
    return KJIT_OK;
}

static kjit_status note_use(kj_db *db, kj_hash key)
{
    KJ_QUERY(query, db, "UPDATE binaries SET used_us = :now WHERE key = :key");
    kj_bind_hash(&query, ":key", &key);
    kj_bind_now(&query, ":now");
    return kj_query_run(&query);
}

bool kj_store_find_binary(kj_store *store, kj_hash key, kj_arena *arena, kj_blob *out)
{
    int64_t unused_us = 0;
    *out = (kj_blob){0};
    if (kj_store_begin(store, KJ_READING) == KJIT_OK)
        kj_store_end(store, find_binary(&store->db, key, arena, out, &unused_us));
    if (unused_us > USE_GRAIN_US && !store->is_system && kj_store_begin(store, KJ_JOTTING) == KJIT_OK)
        kj_store_end(store, note_use(&store->db, key));
    return out->data || (store->beneath && kj_store_find_binary(store->beneath, key, arena, out));
}

/* REPLACE would take the old row's recipes with it. */
static kjit_status keep_binary(kj_store *store, kj_hash key, kj_blob binary)
{
    kj_hash checksum = kj_cache_checksum(key, binary);
    KJ_QUERY(query, &store->db,
             "INSERT INTO binaries (key, checksum, bytes, used_us, data)"
             " VALUES (:key, :checksum, length(:data), :now, :data) ON CONFLICT (key) DO UPDATE"
             " SET checksum = :checksum, bytes = length(:data), used_us = :now, data = :data");
    kj_bind_hash(&query, ":key", &key);
    kj_bind_hash(&query, ":checksum", &checksum);
    kj_bind_blob(&query, ":data", binary);
    kj_bind_now(&query, ":now");
    KJ_TRY(kj_query_run(&query));
    return kj_cache_trim(store);
}

void kj_store_keep_binary(kj_store *store, kj_hash key, kj_blob binary)
{
    if ((int64_t)binary.bytes > store->cache_bytes)
        kj_log("%s: a binary of %zu bytes is above the cache's limit, and is not kept", store->path, binary.bytes);
    else if (kj_store_begin(store, KJ_WRITING) == KJIT_OK)
        kj_store_end(store, keep_binary(store, key, binary));
}
