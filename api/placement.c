#include "api/placement.h"

#include "api/ceilings.h"
#include "api/context.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* The processor, and the device that `auto` would take otherwise. */
typedef struct contest {
    const kj_problem *problem;
    kj_store *store;
    kj_meter host, other;
} contest;

static void close_contest(contest *self)
{
    kj_device_close(self->host.device);
    kj_device_close(self->other.device);
    kj_store_close(self->store);
}

/* ---- Costs ---- */

/* A winner's time, even a stale one's, says more than the ceilings do. 0 if nothing is known. */
static kjit_status estimate_run(kj_meter *meter, const kj_problem *problem, double *out_ms, const char **basis)
{
    KJ_SCRATCH(scratch);
    kj_store_key key = {.problem = problem->text, .facts = meter->facts, .template_hash = problem->op->hash};
    kj_winner winner;
    kj_freshness freshness;
    KJ_TRY(kj_store_find_winner(meter->store, &key, &scratch, &winner, &freshness));
    *basis = freshness == KJ_ABSENT ? "its ceilings" : "its winner";
    if (freshness != KJ_ABSENT) {
        *out_ms = winner.ms;
        return KJIT_OK;
    }
    kj_ceilings ceilings;
    KJ_TRY(kj_find_ceilings(meter, problem, meter->facts->is_cpu, &ceilings));
    *out_ms =
        ceilings.launch_ms + fmax(kj_compute_floor_ms(&ceilings, problem), kj_memory_floor_ms(&ceilings, problem));
    return KJIT_OK;
}

static kjit_status estimate_copies(kj_meter *meter, const kj_problem *problem, bool is_upload, double *out_ms)
{
    size_t arrays = 0;
    double bytes = 0;
    KJ_EACH (argument, problem->arguments) {
        bool moves = is_upload ? kj_problem_reads(problem, argument) : argument->array.role != KJ_IN;
        arrays += moves;
        bytes += moves ? (double)argument->array.bytes : 0;
    }
    return kj_estimate_transfer(meter, is_upload, arrays, bytes, out_ms);
}

static kjit_status compare_costs(contest *self, bool *stays)
{
    const char *host = self->host.facts->device, *other = self->other.facts->device, *host_basis, *other_basis;
    double host_ms, other_ms, up_ms, down_ms;
    KJ_TRY(estimate_run(&self->host, self->problem, &host_ms, &host_basis));
    if (host_ms == 0 && self->problem->flops < 0 && self->problem->bytes < 0)
        return KJ_BAD_INPUT("%s has no winner on %s, and states neither flops nor bytes", self->problem->op->name,
                            host);
    KJ_TRY(estimate_copies(&self->other, self->problem, true, &up_ms));
    KJ_TRY(estimate_copies(&self->other, self->problem, false, &down_ms));
    *stays = host_ms <= up_ms + down_ms;
    if (*stays) {
        kj_log("auto: %s, which needs %.3g ms by %s: the copies to and from %s alone take %.3g ms", host, host_ms,
               host_basis, other, up_ms + down_ms);
        return KJIT_OK;
    }
    KJ_TRY(estimate_run(&self->other, self->problem, &other_ms, &other_basis));
    *stays = host_ms <= up_ms + other_ms + down_ms;
    kj_log("auto: %s, as %s needs %.3g ms by %s, and %s needs %.3g ms by %s and %.3g ms for copies",
           *stays ? host : other, host, host_ms, host_basis, other, other_ms, other_basis, up_ms + down_ms);
    return KJIT_OK;
}

/* ---- Choosing ---- */

static bool is_too_small(const kj_facts *facts, const kj_problem *problem, const kj_facts *host)
{
    double bytes = 0;
    KJ_EACH (argument, problem->arguments)
        bytes += (double)argument->array.bytes;
    if (bytes > (double)facts->memory_bytes)
        kj_log("auto: %s, as the arrays take %.0f bytes and %s has %" PRId64, host->device, bytes, facts->device,
               facts->memory_bytes);
    return bytes > (double)facts->memory_bytes;
}

static kjit_status decide(contest self, kj_words options, bool *stays)
{
    __attribute__((cleanup(close_contest))) contest own = self;
    KJ_SCRATCH(scratch);
    const char *path = kj_words_find(options, "store"), *threads_text = kj_words_find(options, "threads");
    if (!path && kj_store_default_path(&scratch, &path) != KJIT_OK)
        path = NULL;
    kj_names system_paths;
    KJ_TRY(kj_store_system_paths(&scratch, kj_words_find(options, "system_store"), &system_paths));
    KJ_TRY(kj_store_open(path, KJ_STORE_BEST_EFFORT, &own.store));
    KJ_TRY(kj_store_lay_over(own.store, system_paths));
    own.host.store = own.other.store = own.store;

    if (threads_text) { /* which are part of the model */
        int64_t threads;
        KJ_TRY(kj_parse_threads("threads", threads_text, &threads));
        KJ_TRY(kj_device_open_threads(own.host.facts->device, threads, &own.host.device));
        own.host.facts = kj_device_facts(own.host.device);
    }
    kjit_status status = compare_costs(&own, stays);
    if (status != KJIT_OK) { /* a device that is too full to measure is too full to use */
        *stays = status == KJIT_ERROR_MEMORY;
        kj_log("auto: %s, with no costs to compare: %s", (*stays ? own.host : own.other).facts->device, kjit_error());
    }
    return KJIT_OK;
}

static const kj_facts *first_that_suits(const kj_inventory *inventory, const kj_op *op, bool is_cpu)
{
    KJ_EACH (facts, inventory->devices)
        if (facts->is_cpu == is_cpu && (op->is_builtin || op->language == facts->language))
            return facts;
    return NULL;
}

kjit_status kj_choose_device(kj_arena *arena, const kj_problem *problem, kj_words options, const char **out)
{
    *out = kj_setting(options, "device", "KJIT_DEVICE", "auto");
    if (!kj_same(*out, "auto"))
        return KJIT_OK;

    kj_inventory inventory;
    KJ_TRY(kj_take_inventory(arena, &inventory));
    const kj_facts *host = first_that_suits(&inventory, problem->op, true);
    const kj_facts *other = first_that_suits(&inventory, problem->op, false);
    if (!host && !other) {
        kj_set_error("no device was found that can run %s:", problem->op->name);
        KJ_EACH (lack, inventory.lacks)
            kj_set_error("%s\n  %s: %s", kjit_error(), lack->backend, lack->message);
        return KJIT_ERROR_UNAVAILABLE;
    }
    bool stays = !other;
    if (!host || !other)
        kj_log("auto: %s, as no %s can run %s", (stays ? host : other)->device, stays ? "GPU" : "CPU",
               problem->op->name);
    else if (!(stays = is_too_small(other, problem, host)))
        KJ_TRY(decide((contest){problem, .host.facts = host, .other.facts = other}, options, &stays));
    *out = (stays ? host : other)->device;
    return KJIT_OK;
}

kjit_status kjit_choose_device(const char *spec, const char *options, char *name, size_t name_bytes)
{
    KJ_REQUIRE(spec);
    KJ_REQUIRE(name);
    KJ_SCRATCH(scratch);
    kj_words words;
    const kj_problem *problem;
    const char *chosen;
    KJ_TRY(kj_context_options(&scratch, options, &words));
    KJ_TRY(kj_problem_parse(&scratch, spec, &problem));
    KJ_TRY(kj_choose_device(&scratch, problem, words, &chosen));
    if ((size_t)snprintf(name, name_bytes, "%s", chosen) >= name_bytes)
        return KJ_BAD_INPUT("the name '%s' does not fit in %zu bytes", chosen, name_bytes);
    return KJIT_OK;
}
