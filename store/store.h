/* The store: trials, winners and binaries in one SQLite file, whose format is in docs/store.md.
 * Any number of threads and processes may use one file. Every write is a transaction of its own.
 * Errors start with the file's path. In a forked child, the parent's store fails each call and is never closed. */
#pragma once

#include "base/error.h"
#include "base/facts.h"
#include "base/hash.h"
#include "base/text.h"
#include "base/trial.h"

typedef struct kj_store kj_store;

typedef enum kj_store_mode {
    /* For a program that wants a kernel now. Hardly waits for a lock. If the file can't be written it is only read,
     * and if it can't be read either (corrupt, foreign, or of a newer format), the store lives in memory; either way
     * the file is left as it is, and one line is logged. A lock or a full disk fails only the call that meets it. */
    KJ_STORE_BEST_EFFORT,
    /* For tuning, which must keep its results. Waits long for a lock, and fails if the file can't be written. */
    KJ_STORE_DURABLE,
    /* For looking. Waits long and creates nothing; a file that does not exist is an empty store. */
    KJ_STORE_INSPECT,
} kj_store_mode;

/* $KJIT_STORE, or else kjit/store.db under $XDG_CACHE_HOME or ~/.cache. */
kjit_status kj_store_default_path(kj_arena *arena, const char **out);

/* Files and folders that this creates are private to the user, since the store holds executable code.
 * A null path gives a store in memory. */
kjit_status kj_store_open(const char *path, kj_store_mode mode, kj_store **out);
void kj_store_close(kj_store *store);

/* Whose results: a problem on a device model. The template's hash, and the compiler and driver among the facts, are
 * the stamp under which they were measured. */
typedef struct kj_store_key {
    const char *problem;
    const kj_facts *facts;
    kj_hash template_hash;
} kj_store_key;

/* A config has one trial under each stamp; keeping it again replaces it, at the same place in the order. */
kjit_status kj_store_keep_trial(kj_store *store, const kj_store_key *key, const kj_trial *trial);

/* The trials under the key's stamp, oldest first. */
kjit_status kj_store_trials(kj_store *store, const kj_store_key *key, kj_arena *arena, kj_trials *out);

typedef enum kj_freshness { KJ_ABSENT, KJ_STALE, KJ_FRESH } kj_freshness;

/* A winner is stale if its stamp is not the key's. A best-effort store that can't be read just now has none. */
kjit_status kj_store_find_winner(kj_store *store, const kj_store_key *key, kj_arena *arena, kj_winner *out,
                                 kj_freshness *freshness);

/* `raced` is the config of the fresh winner that this one was timed against, or null. If another process has put a
 * different fresh winner there in the meantime, the faster of the two stays. Recorded effort never shrinks under one
 * stamp. */
kjit_status kj_store_keep_winner(kj_store *store, const kj_store_key *key, const kj_winner *winner, const char *raced);

/* Binaries are a cache, so these never fail: a binary that is absent, unreadable or damaged is a miss, and one that
 * can't be kept is logged. Keeping a key again replaces it. */
bool kj_store_find_binary(kj_store *store, kj_hash key, kj_arena *arena, kj_blob *out);
void kj_store_keep_binary(kj_store *store, kj_hash key, kj_blob binary);

/* One problem on one device model. */
typedef struct kj_store_entry {
    const char *problem, *backend, *model;
    int64_t trials, failed; /* under the winner's stamp, or without a winner, under the latest trial's */
    kj_winner winner;       /* its config is null if there is none */
} kj_store_entry;

/* Visits each entry, ordered by problem and model. An entry is valid only during its visit, which holds no lock. */
typedef kjit_status kj_store_visitor(void *user, const kj_store_entry *entry);
kjit_status kj_store_list(kj_store *store, kj_store_visitor *visit, void *user);

typedef struct kj_store_report {
    int64_t format, problems, trials, winners, binaries, binary_bytes;
    kj_names faults; /* empty if the store is sound */
} kj_store_report;

/* Checks the file's structure, the references between rows, and every binary's checksum. */
kjit_status kj_store_check(kj_store *store, kj_arena *arena, kj_store_report *out);
