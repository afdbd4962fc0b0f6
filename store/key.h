/* The rows of problems, models and stamps that a key stands for. */
#pragma once

#include "store/sql.h"
#include "store/store.h"

/* An id is 0, which no row has, where the store lacks that part of the key. */
typedef struct kj_key_ids {
    int64_t problem, model, stamp;
    bool is_busy;
} kj_key_ids;

kjit_status kj_key_find(kj_db *db, const kj_store_key *key, kj_key_ids *out);

/* Adds the rows that are missing. */
kjit_status kj_key_add(kj_db *db, const kj_store_key *key, kj_key_ids *out);

/* Binds those of :problem, :model, :stamp and :busy that the statement has. */
void kj_bind_key(kj_query *query, kj_key_ids ids);

/* Runs a statement that has no other parameters. */
kjit_status kj_key_run(kj_db *db, kj_key_ids ids, const char *sql);

/* A size as distances between problems see it, and the sum of that over a key's sizes. */
double kj_size_scale(int64_t size);
double kj_key_scale(const kj_store_key *key);
