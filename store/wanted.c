#include "store/connection.h"
#include "store/key.h"

static kjit_status count_request(kj_db *db, const kj_store_key *key)
{
    kj_key_ids ids;
    KJ_TRY(kj_key_add(db, key, &ids));
    KJ_QUERY(query, db,
             "INSERT INTO wanted (problem, model, stamp, count, asked_us) VALUES (:problem, :model, :stamp, 1, :now)"
             " ON CONFLICT (problem, model, stamp) DO UPDATE SET count = count + 1, asked_us = :now");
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

/* The count may lie in a system store, which learns of the answer when this one is merged into it. */
static kjit_status leave_answer(kj_db *db, const kj_store_key *key)
{
    kj_key_ids ids;
    KJ_TRY(clear_count(db, key));
    KJ_TRY(kj_key_add(db, key, &ids));
    KJ_QUERY(query, db,
             "INSERT INTO wanted (problem, model, stamp, count, asked_us, answered_us)"
             " VALUES (:problem, :model, :stamp, 0, 0, :now)");
    kj_bind_key(&query, ids);
    kj_bind_now(&query, ":now");
    return kj_query_run(&query);
}

void kj_store_clear_wanted(kj_store *store, const kj_store_key *key)
{
    if (kj_store_begin(store, KJ_JOTTING) == KJIT_OK)
        kj_store_end(store, (store->beneath ? leave_answer : clear_count)(&store->db, key));
}
