/* The cores of a context's latest plans, so that asking again is quick. */
#pragma once

#include "codegen/problem.h"

#include <pthread.h>

enum { KJ_MAX_RECENT = 128 };

typedef struct kj_core kj_core;

typedef struct kj_memo {
    kj_hash key;
    kj_hash files; /* the state of a user's template */
    kj_core *core;
} kj_memo;

typedef struct kj_recent {
    pthread_mutex_t lock;
    size_t count;
    kj_memo memos[KJ_MAX_RECENT]; /* the latest used first */
} kj_recent;

/* Of a spec and options as they are spelt, and the environment that they are read in. */
kj_hash kj_recent_key(const char *spec, const char *options);

/* The core under this key, held, unless its template has been edited since; or null. */
kj_core *kj_recent_find(kj_recent *recent, kj_hash key);

/* Holds the core, and forgets the one that was used longest ago if there is no room. `read_at_ns` is the time of day
 * before its template was read. */
void kj_recent_add(kj_recent *recent, kj_hash key, kj_core *core, int64_t read_at_ns);

/* Forgets the cores that a new winner in this family might improve. */
void kj_recent_forget(kj_recent *recent, const char *family);

/* After every plan has gone. */
void kj_recent_close(kj_recent *recent);

int64_t kj_time_of_day_ns(void);
