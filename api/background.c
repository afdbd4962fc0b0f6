#include "api/background.h"

#include "api/core.h"
#include "api/options.h"
#include "api/process.h"
#include "api/tuning.h"
#include "base/clock.h"

#include <math.h>
#include <signal.h>

static const double DEFAULT_SHARE = 0.25;

enum {
    DEFAULT_MEMORY_DIVISOR = 4, /* of the device's */
    COPIES_IN_SEARCH = 3,       /* of each array: its first contents, the one that is run on, and the right answer */
    LOOK_EVERY_MS = 50,         /* while resting, at whether the core is still wanted */
};

kjit_status kj_background_open(kjit_context *ctx, kj_words options)
{
    kj_background *self = &ctx->background;
    self->share = DEFAULT_SHARE;
    self->memory_bytes = (size_t)ctx->facts->memory_bytes / DEFAULT_MEMORY_DIVISOR;
    KJ_TRY(kj_option_share(options, "background_share", &self->share));
    return kj_option_bytes(options, "background_memory", NULL, &self->memory_bytes);
}

/* ---- One search ---- */

/* What only the thread sees. */
typedef struct shift {
    kjit_context *ctx;
    kj_core *core;
    double working_since_ms;
    double owed_ms; /* of rest, for the work before that */
} shift;

static bool is_abandoned(const kj_core *core)
{
    return core->holders == 1;
}

/* Each of these two is called with the lock held. */
static bool may_go_on(const shift *now)
{
    const kj_background *self = &now->ctx->background;
    return !self->is_stopping && !self->pauses && !is_abandoned(now->core);
}

static void keep_due_binaries(kjit_context *ctx)
{
    kj_background *self = &ctx->background;
    while (self->has_binaries_due) {
        self->has_binaries_due = false;
        self->is_keeping = true;
        pthread_mutex_unlock(&self->lock);
        kj_modules_keep(ctx);
        pthread_mutex_lock(&self->lock);
        self->is_keeping = false;
        pthread_cond_broadcast(&self->changed);
    }
}

static bool watch(void *user, const kj_problem *bucket, const kj_progress *progress)
{
    (void)bucket, (void)progress;
    shift *now = user;
    pthread_mutex_lock(&now->ctx->background.lock);
    keep_due_binaries(now->ctx);
    bool goes_on = may_go_on(now);
    pthread_mutex_unlock(&now->ctx->background.lock);
    return goes_on;
}

static void run_up_rest(shift *now)
{
    now->owed_ms += (kj_now_ms() - now->working_since_ms) * (1 / now->ctx->background.share - 1);
}

static void wait_until(kj_background *self, double due_ms)
{
    struct timespec due = {(time_t)(due_ms / 1e3), (long)(fmod(due_ms, 1e3) * 1e6)};
    pthread_cond_clockwait(&self->changed, &self->lock, CLOCK_MONOTONIC, &due);
}

static void rest(void *user)
{
    shift *now = user;
    kj_background *self = &now->ctx->background;
    run_up_rest(now);
    double due_ms = kj_now_ms() + now->owed_ms;
    pthread_mutex_lock(&self->lock);
    for (keep_due_binaries(now->ctx); may_go_on(now) && kj_now_ms() < due_ms; keep_due_binaries(now->ctx))
        wait_until(self, fmin(due_ms, kj_now_ms() + LOOK_EVERY_MS));
    pthread_mutex_unlock(&self->lock);
    now->working_since_ms = kj_now_ms();
    now->owed_ms = 0;
}

kjit_status kj_background_affords(const kjit_context *ctx, const kj_problem *bucket, size_t most_bytes,
                                  size_t *workspace_bytes)
{
    enum { SLACK_BYTES = 1 << 20 }; /* for the padding of small arrays */
    size_t array_bytes = 0;
    KJ_EACH (argument, bucket->arguments)
        array_bytes += argument->array.bytes;
    *workspace_bytes = 2 * array_bytes + SLACK_BYTES < most_bytes ? 2 * array_bytes + SLACK_BYTES : most_bytes;

    size_t bytes = COPIES_IN_SEARCH * array_bytes + *workspace_bytes, limit_bytes = ctx->background.memory_bytes;
    if (bytes > limit_bytes)
        return KJ_FAIL(KJIT_ERROR_MEMORY, "a search would take about %zu bytes, and background_memory is %zu", bytes,
                       limit_bytes);
    return KJIT_OK;
}

static kjit_status improve(shift *now, bool *is_interrupted)
{
    KJ_SCRATCH(scratch);
    kj_core *core = now->core;
    const kj_problem *bucket = core->buckets.items[core->next_bucket];
    kj_request request;
    kj_finding found;
    KJ_TRY(kj_background_affords(core->ctx, bucket, core->workspace_bytes, &(size_t){0}));
    KJ_TRY(kj_core_search_request(core, &scratch, &request));
    request.watch = watch;
    request.rest = rest;
    request.user = now;
    KJ_TRY(kj_tune_bucket(now->ctx, core->buckets, core->next_bucket, &request, true, &scratch, &found));

    *is_interrupted = found.tuned.interrupted;
    if (*is_interrupted || core->request.is_deterministic)
        return KJIT_OK;
    return kj_core_swap(core, bucket, found.tuned.winner.config);
}

/* Gives whether the core needs another turn. A failure leaves the bucket as it is. */
static bool take_turn(shift *now)
{
    kj_core *core = now->core;
    const char *name = core->buckets.items[core->next_bucket]->text;
    bool is_interrupted = false;
    now->working_since_ms = kj_now_ms();
    if (!is_abandoned(core) && improve(now, &is_interrupted) != KJIT_OK)
        kj_log("background: %s: left as it is: %s", name, kjit_error());
    if (is_interrupted)
        kj_log("background: %s: interrupted", name);
    run_up_rest(now);
    core->next_bucket += !is_interrupted;
    return core->next_bucket < core->buckets.count && !is_abandoned(core);
}

/* ---- The thread ---- */

static void join_line(kj_background *self, kj_core *core)
{
    kj_core **link = &self->line;
    while (*link)
        link = &(*link)->next_in_line;
    core->next_in_line = NULL;
    *link = core;
    pthread_cond_broadcast(&self->changed);
}

static void dismiss(kj_background *self, kj_core *core)
{
    core->is_tuning = false;
    self->cores--;
    kj_core_release(core);
}

static void serve_next(kj_background *self, shift *now)
{
    now->core = self->line;
    self->line = now->core->next_in_line;
    self->is_searching = !self->is_stopping;
    bool goes_on = self->is_searching;

    pthread_mutex_unlock(&self->lock);
    goes_on = goes_on && take_turn(now);
    if (!goes_on)
        dismiss(self, now->core);
    pthread_mutex_lock(&self->lock);

    if (goes_on)
        join_line(self, now->core);
    self->is_searching = false;
    pthread_cond_broadcast(&self->changed);
}

static void *serve(void *context)
{
    shift now = {.ctx = context};
    kj_background *self = &now.ctx->background;
    pthread_mutex_lock(&self->lock);
    for (keep_due_binaries(now.ctx); self->line || !self->is_stopping; keep_due_binaries(now.ctx)) {
        if (self->line && (!self->pauses || self->is_stopping))
            serve_next(self, &now);
        else
            pthread_cond_wait(&self->changed, &self->lock);
    }
    self->is_running = false;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

/* The program's signals are for its own threads. */
static bool spawn_deaf(kjit_context *ctx)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&ctx->background.thread, NULL, serve, ctx);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error)
        kj_log("background: cannot start a thread: %s", strerror(error));
    return !error;
}

/* ---- Its controls ---- */

void kj_background_start(kjit_context *ctx)
{
    kj_background *self = &ctx->background;
    pthread_mutex_lock(&self->lock);
    bool is_new = !self->is_started && !self->is_stopping && spawn_deaf(ctx);
    if (is_new)
        self->is_started = self->is_running = true;
    pthread_mutex_unlock(&self->lock);
    if (is_new)
        kj_process_enrol(ctx);
}

void kj_background_add(kj_core *core)
{
    kj_background *self = &core->ctx->background;
    kj_background_start(core->ctx);
    pthread_mutex_lock(&self->lock);
    if (self->is_running) {
        core->is_tuning = true;
        self->cores++;
        join_line(self, kj_core_hold(core));
    }
    pthread_mutex_unlock(&self->lock);
}

void kj_background_nudge(kjit_context *ctx)
{
    kj_background *self = &ctx->background;
    pthread_mutex_lock(&self->lock);
    self->has_binaries_due = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

void kj_background_settle(kjit_context *ctx)
{
    kj_background *self = &ctx->background;
    pthread_mutex_lock(&self->lock);
    while (self->is_running && (self->has_binaries_due || self->is_keeping))
        pthread_cond_wait(&self->changed, &self->lock);
    pthread_mutex_unlock(&self->lock);
}

void kj_background_pause(kjit_context *ctx)
{
    kj_background *self = &ctx->background;
    pthread_mutex_lock(&self->lock);
    self->pauses++;
    pthread_cond_broadcast(&self->changed);
    while (self->is_searching && self->pauses)
        pthread_cond_wait(&self->changed, &self->lock);
    pthread_mutex_unlock(&self->lock);
}

bool kj_background_resume(kjit_context *ctx)
{
    kj_background *self = &ctx->background;
    pthread_mutex_lock(&self->lock);
    bool was_paused = self->pauses > 0;
    self->pauses -= was_paused;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    return was_paused;
}

void kj_background_stop(kjit_context *ctx)
{
    kj_background *self = &ctx->background;
    pthread_mutex_lock(&self->lock);
    bool joins = self->is_started && !self->is_stopping;
    self->is_stopping = true;
    pthread_cond_broadcast(&self->changed);
    while (self->is_running)
        pthread_cond_wait(&self->changed, &self->lock);
    pthread_mutex_unlock(&self->lock);
    if (joins)
        pthread_join(self->thread, NULL);
}
