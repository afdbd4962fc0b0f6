/* All that the store knows of each problem, a few problems at a time, so that neither the memory used nor the time that
 * a lock is held grows with the store. */
#pragma once

#include "store/store.h"

typedef struct kj_dated_trial {
    kj_trial trial;
    int64_t tried_us;
} kj_dated_trial;

/* The trials under one stamp, oldest first. */
typedef struct kj_series {
    kj_hash template_hash;
    const char *compiler, *driver;
    KJ_LIST(kj_dated_trial) trials;
} kj_series;

typedef struct kj_figure {
    const char *name;
    double value;
} kj_figure;

/* One problem that has trials or a winner on one device model. Results that are busy have a history of their own, with
 * `winner.is_busy` set. */
typedef struct kj_history {
    const char *problem, *backend, *model;
    const char *file;           /* where a user's template was last found; empty if nowhere */
    double flops, bytes;        /* 0 if unknown */
    kj_winner winner;           /* its config is null if there is none */
    kj_blob recipe;             /* the winner's, encoded; empty if the cache has none that is sound */
    KJ_LIST(kj_series) series;  /* the winner's first, and then from the latest back; none is empty */
    KJ_LIST(kj_figure) figures; /* of the model */
} kj_history;

/* Visits each history, ordered by problem and model. With a `model`, only those of that name: it is bad input if the
 * store knows none such. A history is valid only during its visit, which holds no lock. */
typedef kjit_status kj_history_visitor(void *user, const kj_history *history);
kjit_status kj_store_histories(kj_store *store, const char *model, kj_history_visitor *visit, void *user);
