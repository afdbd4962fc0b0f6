#include "api/recent.h"

#include "api/core.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

/* ---- Noticing edits ---- */

static const int64_t SECOND_NS = 1000000000, TICK_NS = 20000000;

static int64_t to_ns(struct timespec time)
{
    return time.tv_sec * SECOND_NS + time.tv_nsec;
}

int64_t kj_time_of_day_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return to_ns(now);
}

/* Changes whenever one of the op's files does, provided that happens after `*settled_ns`: a file's times advance in
 * ticks, or on some file systems in seconds. */
static kj_hash fingerprint(const kj_op *op, int64_t *settled_ns)
{
    struct {
        kj_hash before;
        int64_t facts[4];
    } link = {0};
    for (size_t i = 0; !op->is_builtin && i < op->files.count; i++) {
        struct stat file;
        if (stat(op->files.items[i], &file) != 0)
            file = (struct stat){0};
        int64_t changed_ns = to_ns(file.st_ctim),
                safe_ns = changed_ns + (file.st_ctim.tv_nsec ? TICK_NS : 2 * SECOND_NS);
        *settled_ns = safe_ns > *settled_ns ? safe_ns : *settled_ns;
        memcpy(link.facts, (int64_t[]){changed_ns, file.st_size, (int64_t)file.st_ino, (int64_t)file.st_dev},
               sizeof link.facts);
        link.before = kj_hash_bytes(&link, sizeof link);
    }
    return link.before;
}

/* ---- Cores ---- */

kj_hash kj_recent_key(const char *spec, const char *options)
{
    const char *effort = getenv("KJIT_EFFORT");
    return kj_hash_then(kj_hash_then(kj_hash_bytes(spec, strlen(spec)), options ? options : ""), effort ? effort : "");
}

/* The place of the key, or the count. */
static size_t place_of(const kj_recent *recent, kj_hash key)
{
    size_t at = 0;
    while (at < recent->count && memcmp(&recent->memos[at].key, &key, sizeof key) != 0)
        at++;
    return at;
}

static void put_first(kj_recent *recent, size_t vacated, kj_memo memo)
{
    memmove(recent->memos + 1, recent->memos, vacated * sizeof memo);
    recent->memos[0] = memo;
}

kj_core *kj_recent_find(kj_recent *recent, kj_hash key)
{
    kj_memo memo = {0};
    pthread_mutex_lock(&recent->lock);
    size_t at = place_of(recent, key);
    if (at < recent->count) {
        memo = recent->memos[at];
        put_first(recent, at, memo);
        kj_core_hold(memo.core);
    }
    pthread_mutex_unlock(&recent->lock);

    if (!memo.core || kj_hash_equal(memo.files, fingerprint(memo.core->problem->op, &(int64_t){0})))
        return memo.core;
    kj_log("plan: %s: its template has changed", memo.core->problem->text);
    kj_core_release(memo.core);
    return NULL;
}

void kj_recent_add(kj_recent *recent, kj_hash key, kj_core *core, int64_t read_at_ns)
{
    int64_t settled_ns = 0;
    kj_memo memo = {key, fingerprint(core->problem->op, &settled_ns), kj_core_hold(core)};
    if (settled_ns > read_at_ns) /* an edit could go unseen, so it is never found; but its programs stay loaded */
        memo.files = (kj_hash){0};

    pthread_mutex_lock(&recent->lock);
    size_t at = place_of(recent, key);
    at -= at == KJ_MAX_RECENT;
    kj_core *dropped = at < recent->count ? recent->memos[at].core : NULL;
    recent->count += !dropped;
    put_first(recent, at, memo);
    pthread_mutex_unlock(&recent->lock);
    kj_core_release(dropped);
}

/* One that is tuning will get its own winner, and a deterministic one must keep to what it has. */
static bool may_improve(const kj_core *core, const char *family)
{
    return kj_same(core->problem->family, family) && !core->is_tuning && !core->request.is_deterministic;
}

void kj_recent_forget(kj_recent *recent, const char *family)
{
    pthread_mutex_lock(&recent->lock);
    for (kj_memo *memo = recent->memos; memo < recent->memos + recent->count; memo++)
        if (may_improve(memo->core, family))
            memo->key = (kj_hash){0}; /* its programs stay loaded until it ages out */
    pthread_mutex_unlock(&recent->lock);
}

void kj_recent_close(kj_recent *recent)
{
    for (size_t i = 0; i < recent->count; i++)
        kj_core_release(recent->memos[i].core);
}
