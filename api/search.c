/* kjit_tune and kjit_watch: a search on the caller's own arrays, and a view of its progress. */
#include "api/lineup.h"
#include "api/reply.h"
#include "api/tuning.h"
#include "codegen/features.h"

typedef struct search {
    kjit_context *ctx;
    kj_lineup lineup;
    kj_request request;
    kj_blob inputs[KJ_MAX_BUFFERS], expected[KJ_MAX_BUFFERS];
} search;

/* Copies all that lies between the view's lowest element and its highest to the host. */
static kjit_status fetch(search *self, size_t item_bytes, kj_view *view)
{
    if (self->ctx->facts->language == KJ_OPENCL)
        return KJ_BAD_INPUT("on OpenCL, an array must be in host memory");
    int64_t lowest = 0, highest = 0;
    for (size_t i = 0; i < view->shape.rank; i++)
        *(view->strides[i] < 0 ? &lowest : &highest) += (view->shape.dims[i] - 1) * view->strides[i];

    size_t before_bytes = (size_t)-lowest * item_bytes, bytes = (size_t)(highest - lowest + 1) * item_bytes;
    char *copy;
    KJ_NEED(copy = kj_alloc(self->lineup.fit.arena, bytes, 1));
    KJ_TRY(kj_device_read(self->ctx->device, copy, (kj_ptr){(char *)view->data - before_bytes, 0}, bytes));
    view->data = copy + before_bytes;
    return KJIT_OK;
}

static kjit_status take_entrant(search *self, const kj_entrant *entrant)
{
    const kj_array *array = &self->lineup.actual->arguments.items[entrant->argument].array;
    kj_blob *contents = &(entrant->is_expected ? self->expected : self->inputs)[entrant->argument];
    kj_view view = entrant->view;
    if (entrant->is_expected)
        self->request.expected = self->expected;
    if (!array->bytes) {
        *contents = (kj_blob){"", 0};
        return KJIT_OK;
    }
    if (!view.data)
        return KJ_BAD_INPUT("the data of the array '%s' is null", entrant->name);
    if (entrant->is_on_device)
        KJ_TRY(fetch(self, kj_dtype_bytes(array->dtype), &view));
    return kj_view_to_buffer(self->lineup.fit.arena, array, &view, contents);
}

/* Expected results are those of certain inputs, at one size. */
static kjit_status check_expectation(const search *self)
{
    const kj_problem *problem = self->lineup.actual;
    if (self->lineup.fit.size_count)
        return KJ_BAD_INPUT("expected results are of one size, so they can't verify a search over the range of '%s'",
                            self->lineup.fit.sizes[0].name);
    KJ_EACH (argument, problem->arguments)
        if (!self->inputs[argument - problem->arguments.items].data && kj_problem_needs(problem, argument))
            return KJ_BAD_INPUT("%s reads the array '%s', so the expected results need it too", problem->op->name,
                                argument->array.name);
    return KJIT_OK;
}

static kjit_status take_arrays(search *self, const kj_problem **out)
{
    self->request.inputs = self->inputs;
    KJ_EACH (entrant, self->lineup.entrants)
        KJ_TRY(take_entrant(self, entrant));
    if (self->request.expected)
        KJ_TRY(check_expectation(self));

    *out = self->lineup.fit.planned;
    KJ_TRY(kj_problem_with_features(self->lineup.fit.arena, self->inputs, out));
    const kj_decl *claim = kj_unfounded_feature(*out, self->inputs);
    if (claim)
        return KJ_BAD_INPUT("%s: %s describes the contents of '%s', so a search needs that array", (*out)->op->name,
                            claim->name, claim->parameter);
    return KJIT_OK;
}

static kjit_status describe(const search *self, const kj_problem *problem, kj_findings findings, kjit_reply *reply)
{
    const kj_winner *winner = &findings.items[findings.count - 1].tuned.winner;
    kj_tuned sum = {0};
    KJ_EACH (finding, findings) {
        sum.trials += finding->tuned.trials;
        sum.failed += finding->tuned.failed;
        sum.measured += finding->tuned.measured;
    }
    const kj_reading texts[] = {
        {"spec", .text = kj_lineup_spec(&self->lineup, self->lineup.plain)},
        {"problem", .text = problem->text},
        {"config", .text = winner->config},
    };
    const kj_reading numbers[] = {
        KJ_NUMBER("best_ms", winner->ms),    KJ_NUMBER("default_ms", winner->default_ms),
        KJ_NUMBER("trials", sum.trials),     KJ_NUMBER("failed", sum.failed),
        KJ_NUMBER("measured", sum.measured), KJ_NUMBER("exhaustive", winner->exhaustive),
    };
    return kj_reply_add(reply, NULL, KJ_READINGS(texts), KJ_READINGS(numbers));
}

static kjit_status read_request(kj_arena *arena, const char *options, kj_request *out)
{
    kj_words words = {0};
    KJ_TRY(kj_words_split(arena, options, &words));
    const char *effort = kj_words_find(words, "effort");
    if (effort && !kj_same(effort, "tune"))
        return KJ_BAD_INPUT("effort=%.100s is for a plan, and this is a search", effort);
    KJ_NEED(effort || KJ_PUSH(arena, &words, (kj_word){"effort", "tune"}));
    return kj_request_parse(words, out);
}

static kjit_status tune(search *self, const char *spec, const char *options, kjit_reply *reply)
{
    kj_arena *arena = self->lineup.fit.arena;
    const kj_problem *problem;
    kj_findings findings;
    KJ_TRY(read_request(arena, options, &self->request));
    KJ_TRY(kj_lineup_for_spec(&self->lineup, self->ctx, spec));
    KJ_TRY(take_arrays(self, &problem));
    KJ_TRY(kj_tune_buckets(self->ctx, problem, &self->request, false, arena, &findings));
    KJ_TRY(kj_check_uninterrupted(findings));
    return describe(self, problem, findings, reply);
}

kjit_status kjit_tune(kjit_context *ctx, const char *spec, const char *options, const kjit_array *inputs,
                      size_t input_count, const kjit_array *expected, size_t expected_count, kjit_reply **out)
{
    KJ_REQUIRE(out);
    *out = NULL;
    KJ_SCRATCH(scratch);
    KJ_LINEUP(lineup, &scratch);
    KJ_TRY(kj_context_check(ctx));
    KJ_TRY(kj_lineup_add(&lineup, inputs, input_count, false));
    KJ_TRY(kj_lineup_add(&lineup, expected, expected_count, true));
    KJ_TRY(kj_reply_create(out));
    return kj_reply_finish(tune(&(search){ctx, lineup, .request = {0}}, spec, options, *out), out);
}

kjit_status kjit_watch(kjit_context *ctx, kjit_watcher *watcher, void *user)
{
    KJ_TRY(kj_context_check(ctx));
    pthread_mutex_lock(&ctx->search_lock);
    ctx->watcher = watcher;
    ctx->watcher_user = user;
    pthread_mutex_unlock(&ctx->search_lock);
    return KJIT_OK;
}
