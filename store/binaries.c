#include "store/binaries.h"

#include "store/connection.h"

/* Covers the key too, so that a sound binary in the wrong row is as much a miss as a damaged one. */
static kj_hash checksum_of(kj_hash key, kj_blob binary)
{
    kj_hash parts[] = {key, kj_hash_bytes(binary.data, binary.bytes)};
    return kj_hash_bytes(parts, sizeof parts);
}

kjit_status kj_column_binary(kj_query *query, kj_blob *out)
{
    kj_hash key = kj_column_hash(query, 0), checksum = kj_column_hash(query, 1);
    *out = kj_column_blob(query, 2);
    KJ_TRY(query->status);
    if (!kj_hash_equal(checksum, checksum_of(key, *out)))
        return KJ_FAIL(KJIT_ERROR_STORE, "binary %s does not match its checksum", kj_hash_to_hex(key).text);
    return KJIT_OK;
}

/* Leaves `out` as it is unless it finds a sound one. */
static kjit_status find_binary(kj_db *db, kj_hash key, kj_arena *arena, kj_blob *out)
{
    KJ_QUERY(query, db, "SELECT " KJ_BINARY_COLUMNS " FROM binaries WHERE key = :key");
    kj_bind_hash(&query, ":key", &key);
    if (!kj_query_next(&query))
        return query.status;

    kj_blob binary;
    KJ_TRY(kj_column_binary(&query, &binary));
    KJ_NEED(binary.data = kj_copy(arena, binary.data, binary.bytes));
    *out = binary;
    return KJIT_OK;
}

bool kj_store_find_binary(kj_store *store, kj_hash key, kj_arena *arena, kj_blob *out)
{
    *out = (kj_blob){0};
    if (kj_store_begin(store, KJ_READING) == KJIT_OK)
        kj_store_end(store, find_binary(&store->db, key, arena, out));
    return out->data != NULL;
}

static kjit_status keep_binary(kj_db *db, kj_hash key, kj_blob binary)
{
    kj_hash checksum = checksum_of(key, binary);
    KJ_QUERY(query, db,
             "REPLACE INTO binaries (key, checksum, bytes, kept_us, data)"
             " VALUES (:key, :checksum, length(:data), :now, :data)");
    kj_bind_hash(&query, ":key", &key);
    kj_bind_hash(&query, ":checksum", &checksum);
    kj_bind_blob(&query, ":data", binary);
    kj_bind_now(&query, ":now");
    return kj_query_run(&query);
}

void kj_store_keep_binary(kj_store *store, kj_hash key, kj_blob binary)
{
    if (kj_store_begin(store, KJ_WRITING) == KJIT_OK)
        kj_store_end(store, keep_binary(&store->db, key, binary));
}
