/* The inside of a context, for the rest of api/ and for the CLI. */
#pragma once

#include "api/background.h"
#include "api/module.h"
#include "api/templates.h"

/* What a context has done so far. */
typedef struct kj_tally {
    atomic_llong compiled, compile_us;
    atomic_llong memory_hits, store_hits;
    atomic_llong runs;
} kj_tally;

struct kjit_context {
    kj_arena arena;
    kj_device *device;
    const kj_facts *facts;
    const char *store_path; /* null if none was given and there is no default */
    kj_names system_store_paths;
    kj_store *store;    /* best effort; tuning opens a durable one of its own */
    size_t cache_bytes; /* the store's limit */
    bool is_profiled, is_debug;

    unsigned lineage;
    atomic_int holders; /* the caller, and each plan and buffer */
    kjit_context *next_enrolled;

    kj_tally tally;
    kj_modules modules;
    kj_recent recent;
    kj_templates templates;
    pthread_mutex_t search_lock; /* held by a search that a caller waits for */
    kjit_watcher *watcher;       /* of such a search; under that lock */
    void *watcher_user;
    kj_background background;
};

struct kjit_buffer {
    kjit_context *ctx;
    kj_ptr memory;
    size_t bytes;
    atomic_bool is_lent; /* the caller has its native handle */
};

/* Splits the options of kjit_open, and checks their keys. */
kjit_status kj_context_options(kj_arena *arena, const char *options, kj_words *out);

/* Whether this process opened the context. A forked child must neither use nor release its parent's handles. */
bool kj_context_is_ours(const kjit_context *ctx);

/* Fails for a context that is null, or not ours. */
kjit_status kj_context_check(const kjit_context *ctx);

/* A context lives until each hold is released, and it is closed. */
kjit_context *kj_context_hold(kjit_context *ctx);
void kj_context_release(kjit_context *ctx);

/* Where a range of the buffer starts. Fails unless all of it lies inside. */
kjit_status kj_buffer_range(const kjit_buffer *buffer, size_t offset_bytes, size_t bytes, kj_ptr *out);
