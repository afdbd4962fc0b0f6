/* What the store's tests share. */
#pragma once

#include "store/store.h"
#include "tests/support/test.h"

#include <sqlite3.h>

#define PATH "store.db"

extern const kj_facts FACTS;
extern const kj_store_key KEY;
extern const kj_trial TRIAL;
extern const kj_winner WINNER;
extern const kj_hash BINARY_KEY;
extern const kj_blob BINARY;

kj_store *open_store(kj_store_mode mode);
kj_store *open_store_at(const char *path, kj_store_mode mode);

/* Keeps TRIAL, WINNER and BINARY. */
void fill(kj_store *store);
void assert_filled(kj_store *store);

/* Makes a filled store at PATH, and closes it. */
void make_store(void);

void keep_passed(kj_store *store, const kj_store_key *key, const char *config, double ms);
kj_trials trials_of(kj_store *store, const kj_store_key *key);
kj_winner winner_of(kj_store *store, const kj_store_key *key, kj_freshness expected);
bool has_binary(kj_store *store, kj_hash key);

/* The report of a store that must have no faults. */
kj_store_report assert_sound(kj_store *store);

/* PATH as another program sees it. `sql_open` leaves its connection open, and with it any lock that `sql` took. */
sqlite3 *sql_open(const char *sql);
void sql_run(const char *sql);

/* The first column of each row, with a space between them. */
const char *sql_text(const char *sql);
const char *sql_text_at(const char *path, const char *sql);

/* Every column of every row that the schema has, in order, with names in place of ids. */
const char *dump(const char *path);

void copy_file(const char *from, const char *to);
kj_blob contents(const char *path);
void assert_same_bytes(kj_blob a, kj_blob b);
bool exists(const char *path);

/* Overwrites the first page of a table or an index. */
void wreck(const char *name);

/* Catches the log between these two. */
void start_log(void);
const char *end_log(void);

/* Has SQLite call `hook` before each write to a file, which fails with the errno that it gives unless that is 0. */
void hook_writes(int (*hook)(void));
