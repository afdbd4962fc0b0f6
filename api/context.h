/* The inside of a context, for the rest of api/ and for the CLI. */
#pragma once

#include "runtime/runtime.h"
#include "store/store.h"

#include <stdatomic.h>
#include <sys/types.h>

struct kjit_context {
    kj_arena arena;
    kj_device *device;
    const kj_facts *facts;
    const char *store_path; /* null if none was given and there is no default */
    kj_store *store;        /* best effort; tuning opens a durable one of its own */
    pid_t pid;
    atomic_int holders; /* the caller, and each plan and buffer */
    atomic_llong compiled;
};

struct kjit_buffer {
    kjit_context *ctx;
    kj_ptr memory;
    size_t bytes;
};

/* Whether this process opened the context. A forked child must neither use nor release its parent's handles. */
bool kj_context_is_ours(const kjit_context *ctx);

/* Fails for a context that is null, or not ours. */
kjit_status kj_context_check(const kjit_context *ctx);

/* Keeps the context alive until one more kjit_close. */
kjit_context *kj_context_hold(kjit_context *ctx);

/* Where a range of the buffer starts. Fails unless all of it lies inside. */
kjit_status kj_buffer_range(const kjit_buffer *buffer, size_t offset_bytes, size_t bytes, kj_ptr *out);
