#include "store/connection.h"
#include "store/key.h"

static kjit_status count_request(kj_db *db, const kj_store_key *key)
{
    kj_key_ids ids;
    KJ_TRY(kj_key_add(db, key, &ids));
    KJ_QUERY(query, db,
             "INSERT INTO wanted (problem, model, count, asked_us) VALUES (:problem, :model, 1, :now)"
             " ON CONFLICT (problem, model) DO UPDATE SET count = count + 1, asked_us = :now");
    kj_bind_key(&query, ids);
    kj_bind_now(&query, ":now");
    return kj_query_run(&query);
}

void kj_store_note_wanted(kj_store *store, const kj_store_key *key)
{
    if (kj_store_begin(store, KJ_JOTTING) == KJIT_OK)
        kj_store_end(store, count_request(&store->db, key));
}

static kjit_status clear_count(kj_db *db, const kj_store_key *key)
{
    kj_key_ids ids;
    KJ_TRY(kj_key_find(db, key, &ids));
    return kj_key_run(db, ids, "DELETE FROM wanted WHERE problem = :problem AND model = :model");
}

void kj_store_clear_wanted(kj_store *store, const kj_store_key *key)
{
    if (kj_store_begin(store, KJ_JOTTING) == KJIT_OK)
        kj_store_end(store, clear_count(&store->db, key));
}
