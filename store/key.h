/* The rows of problems, models and stamps that a key stands for. */
#pragma once

#include "store/sql.h"
#include "store/store.h"

/* An id is 0, which no row has, where the store lacks that part of the key. */
typedef struct kj_key_ids {
    int64_t problem, model, stamp;
} kj_key_ids;

kjit_status kj_key_find(kj_db *db, const kj_store_key *key, kj_key_ids *out);

/* Adds the rows that are missing. */
kjit_status kj_key_add(kj_db *db, const kj_store_key *key, kj_key_ids *out);

/* Binds :problem, :model and :stamp. */
void kj_bind_key(kj_query *query, kj_key_ids ids);
