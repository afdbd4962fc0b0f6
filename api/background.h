/* A context's one thread, for all that a caller should not wait for: tuning live plans, and storing the binaries that
 * are finished only by a run. It is started when it is first needed. */
#pragma once

#include "api/recent.h"
#include "codegen/problem.h"

#include <stdatomic.h>

typedef struct kj_background {
    double share;        /* of the time, for searching */
    size_t memory_bytes; /* that a search may take */

    pthread_mutex_t lock; /* guards the rest, and is never held for long */
    pthread_cond_t changed;
    pthread_t thread;
    bool is_started, is_running, is_stopping;
    bool is_searching, is_keeping, has_binaries_due;
    int pauses;
    kj_core *line; /* each is held, and has one bucket tuned when its turn comes */
    atomic_int cores;
} kj_background;

/* Reads the context's options that limit it. */
kjit_status kj_background_open(kjit_context *ctx, kj_words options);

/* If the thread can't be had, that is logged, and plans stay as they are. */
void kj_background_start(kjit_context *ctx);

/* Tunes the core, and swaps its winners in, for as long as anything else holds it. */
void kj_background_add(kj_core *core);

/* The first tells the thread that a binary is due, and the second waits until it has stored those that are. */
void kj_background_nudge(kjit_context *ctx);
void kj_background_settle(kjit_context *ctx);

/* Pauses nest. When a pause returns, no worker is running; the trials so far are kept. Resuming gives false if nothing
 * was paused. */
void kj_background_pause(kjit_context *ctx);
bool kj_background_resume(kjit_context *ctx);

/* For good. Returns when the thread has gone. */
void kj_background_stop(kjit_context *ctx);

/* Fails unless `background_memory` allows a search for the bucket. Gives the workspace to expect of its winner: enough
 * to repack every array twice, or `most_bytes` if that is less. */
kjit_status kj_background_affords(const kjit_context *ctx, const kj_problem *bucket, size_t most_bytes,
                                  size_t *workspace_bytes);
