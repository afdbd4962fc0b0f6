#include "api/process.h"

#include "api/context.h"

#include <stdlib.h>

static struct {
    pthread_once_t once;
    bool is_watched;
    unsigned forks;
    pthread_mutex_t lock;
    kjit_context *enrolled;
} process = {PTHREAD_ONCE_INIT, .lock = PTHREAD_MUTEX_INITIALIZER};

/* The child has none of the parent's threads, one of which may have held the lock. */
static void note_fork(void)
{
    process.forks++;
    process.enrolled = NULL;
    pthread_mutex_init(&process.lock, NULL);
}

static void watch_forks(void)
{
    process.is_watched = pthread_atfork(NULL, NULL, note_fork) == 0;
}

kjit_status kj_process_watch(void)
{
    pthread_once(&process.once, watch_forks);
    KJ_NEED(process.is_watched);
    return KJIT_OK;
}

unsigned kj_process_lineage(void)
{
    return process.forks;
}

static void stop_threads(void)
{
    pthread_mutex_lock(&process.lock);
    for (kjit_context *ctx = process.enrolled; ctx; ctx = ctx->next_enrolled)
        kj_background_stop(ctx);
    pthread_mutex_unlock(&process.lock);
}

/* Handlers run last in, first out, and the thread must stop before the drivers that it calls do. So each context adds
 * one, after its driver has been at work. */
void kj_process_enrol(kjit_context *ctx)
{
    pthread_mutex_lock(&process.lock);
    ctx->next_enrolled = process.enrolled;
    process.enrolled = ctx;
    pthread_mutex_unlock(&process.lock);
    if (atexit(stop_threads) != 0)
        kj_log("background: the thread will not be stopped at exit");
}

void kj_process_withdraw(kjit_context *ctx)
{
    pthread_mutex_lock(&process.lock);
    kjit_context **link = &process.enrolled;
    while (*link && *link != ctx)
        link = &(*link)->next_enrolled;
    if (*link)
        *link = ctx->next_enrolled;
    pthread_mutex_unlock(&process.lock);
}
