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
    const char *store_path;
    kj_store *store; /* best effort; tuning opens a durable one of its own */
    pid_t pid;
    atomic_int holders; /* the caller, and each plan and buffer */
    atomic_llong compiled;
};

struct kjit_buffer {
    kjit_context *ctx;
    kj_ptr memory;
    size_t bytes;
};

/* Fails for a null context, or one that was opened before a fork. */
kjit_status kj_context_check(const kjit_context *ctx);

/* Keeps the context alive until one more kjit_close. */
kjit_context *kj_context_hold(kjit_context *ctx);
