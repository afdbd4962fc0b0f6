/* What a context remembers, so that asking again is quick: the cores of its latest plans, and the built-in ops. */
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

typedef struct kj_known_op {
    kj_arena arena;
    const kj_op *op;
} kj_known_op;

typedef struct kj_recent {
    pthread_mutex_t lock;
    size_t count;
    kj_memo memos[KJ_MAX_RECENT]; /* the latest used first */

    pthread_mutex_t ops_lock;
    kj_arena ops_arena;
    KJ_LIST(kj_known_op) ops;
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

/* kj_problem_parse, reading each built-in op only once. */
kjit_status kj_recent_parse(kj_recent *recent, kj_arena *arena, const char *spec, const kj_problem **out);

/* After every plan has gone. */
void kj_recent_close(kj_recent *recent);

int64_t kj_time_of_day_ns(void);
