#include "cli/job.h"

#include "cli/aside.h"
#include "cli/json.h"
#include "cli/layout.h"
#include "cli/search.h"
#include "cli/spec.h"
#include "tuner/fill.h"

void kj_job_close(kj_job *job)
{
    for (size_t i = 0; i < KJ_COUNT(job->args); i++)
        kjit_buffer_destroy(job->args[i].memory);
    kjit_plan_destroy(job->plan);
    kjit_close(job->ctx);
}

/* ---- Reading what is asked ---- */

kjit_status kj_parse_array_file(kj_arena *arena, kj_flag flag, const char *value, kj_word *out)
{
    const char *equals = strchr(value, '=');
    if (!equals || equals == value || !equals[1])
        return KJ_BAD_INPUT("%s takes NAME=FILE, an array's name and its file, but got '%s'", kj_flag_name(flag),
                            value);
    KJ_NEED(out->key = kj_copy(arena, value, (size_t)(equals - value)));
    out->value = equals + 1;
    return KJIT_OK;
}

/* Each of these flags is the plan option of the same name. */
static kjit_status read_request(const kj_call *call, const char *effort, kj_request *out)
{
    static const kj_flag OPTIONS[] = {KJ_FLAG_EFFORT, KJ_FLAG_BUDGET,   KJ_FLAG_EVALS,
                                      KJ_FLAG_SEED,   KJ_FLAG_DEADLINE, KJ_FLAG_CACHE};
    kj_words options = {0};
    const char *search_flag = NULL;
    for (const kj_flag *flag = OPTIONS; flag < OPTIONS + KJ_COUNT(OPTIONS); flag++) {
        const char *name = kj_flag_name(*flag), *value = kj_call_flag(call, *flag);
        if (value && *flag != KJ_FLAG_EFFORT && *flag != KJ_FLAG_SEED && *flag != KJ_FLAG_CACHE)
            search_flag = name;
        if (!value && *flag == KJ_FLAG_EFFORT)
            value = effort;
        if (value)
            KJ_NEED(KJ_PUSH(call->arena, &options, (kj_word){name + strlen("--"), value}));
    }
    KJ_TRY(kj_request_parse(options, out));
    if (search_flag && out->level != KJ_TUNE)
        return KJ_BAD_INPUT("%s is for a search; add --effort tune", search_flag);
    return KJIT_OK;
}

static kjit_status read_files(const kj_call *call, kj_npy *files, kj_sightings *sightings)
{
    KJ_EACH (value, call->flags[KJ_FLAG_IN]) {
        kj_word given;
        KJ_TRY(kj_parse_array_file(call->arena, KJ_FLAG_IN, *value, &given));
        KJ_EACH (other, *sightings) {
            if (kj_same(other->array, given.key))
                return KJ_BAD_INPUT("--in gives '%s' twice: %s and %s", given.key, other->file, given.value);
        }
        kj_npy *file = &files[sightings->count];
        KJ_TRY(kj_npy_read(call->arena, given.value, file));
        KJ_NEED(KJ_PUSH(call->arena, sightings, (kj_sighting){given.key, given.value, file->dtype, file->shape}));
    }
    return KJIT_OK;
}

kjit_status kj_job_read(kj_job *job, const char *effort)
{
    const kj_call *call = job->call;
    kj_words spec;
    kj_sightings sightings = {0};
    kj_npy *files;
    KJ_TRY(kj_call_spec(call, &spec));
    KJ_TRY(read_request(call, effort, &job->request));
    KJ_NEED(files = KJ_NEW(call->arena, kj_npy, call->flags[KJ_FLAG_IN].count));
    KJ_TRY(read_files(call, files, &sightings));
    KJ_TRY(kj_problem_resolve(call->arena, spec, sightings, &job->problem));

    for (size_t i = 0, at; i < sightings.count; i++) {
        KJ_TRY(kj_problem_find_array(job->problem, sightings.items[i].array, &at));
        KJ_TRY(kj_layout_input(call->arena, &job->problem->arguments.items[at].array, &files[i], &job->inputs[at]));
        job->files[at] = &files[i];
    }
    job->request.inputs = job->inputs;
    return KJIT_OK;
}

bool kj_job_reads(const kj_job *job, size_t argument)
{
    kj_value scalars[KJ_MAX_VARIABLES];
    for (size_t i = 0; i < job->problem->scalars.count; i++)
        scalars[i] = job->problem->scalars.items[i].value;
    return kj_argument_is_read(&job->problem->arguments.items[argument], scalars);
}

/* ---- On the device ---- */

kjit_status kj_job_open(kj_job *job)
{
    const char *device, *store = kj_call_flag(job->call, KJ_FLAG_STORE);
    KJ_TRY(kj_call_device(job->call, job->problem->op, &device));

    kj_text options = {.arena = job->call->arena};
    kj_text_add_word(&options, "device", device);
    if (store)
        kj_text_add_word(&options, "store", store);
    KJ_NEED(kj_text_string(&options));
    return kjit_open(options.data, &job->ctx);
}

kjit_status kj_job_plan(kj_job *job)
{
    KJ_TRY(kj_job_open(job));
    kj_request request = job->request;
    if (request.level == KJ_TUNE) {
        /* Not left to the plan, which would go on to compile after an interrupt, and can't tell what was kept. */
        kj_tuned tuned;
        KJ_TRY(kj_search_watched(job, true, &tuned));
        if (tuned.interrupted)
            return kj_search_describe(job, &tuned);
        request.level = KJ_INSTANT;
    }
    return kj_plan_create(job->ctx, job->problem, &request, &job->plan);
}

static kjit_status fill_buffer(const kj_job *job, size_t argument, kjit_buffer *buffer)
{
    const kj_array *array = &job->problem->arguments.items[argument].array;
    if (job->files[argument])
        return kjit_buffer_write(buffer, 0, job->inputs[argument].data, array->bytes);
    if (!kj_job_reads(job, argument))
        return kj_device_fill(job->ctx->device, buffer->memory, 0, array->bytes);

    KJ_SCRATCH(scratch);
    void *values;
    KJ_NEED(values = kj_alloc(&scratch, array->bytes, 1));
    kj_fill_random(array, job->request.seed, values);
    return kjit_buffer_write(buffer, 0, values, array->bytes);
}

kjit_status kj_job_run(kj_job *job)
{
    KJ_ASIDE();
    for (size_t i = 0; i < job->problem->arguments.count; i++) {
        const kj_array *array = &job->problem->arguments.items[i].array;
        kjit_buffer *buffer;
        KJ_TRY(kjit_buffer_create(job->ctx, array->bytes, &buffer));
        job->args[i] = kjit_buf(array->name, buffer);
        KJ_TRY(fill_buffer(job, i, buffer));
    }
    KJ_TRY(kjit_run(job->plan, job->args, job->problem->arguments.count, NULL));
    return kjit_wait(job->ctx, NULL);
}

/* ---- The answer ---- */

kjit_status kj_job_describe(const kj_job *job, const char *config, long long compiled)
{
    const kj_facts *facts = job->ctx->facts;
    kj_text_add(&job->call->text, "problem   %s\ndevice    %s (%s)\nconfig    %s\ncompiled  %lld\n", job->problem->text,
                facts->device, facts->model, config ? config : "none passed yet", compiled);
    return kj_call_answer(job->call,
                          KJ_JSON_OBJECT({"problem", kj_json_text(job->problem->text)},
                                         {"device", json_string(facts->device)}, {"model", kj_json_text(facts->model)},
                                         {"config", kj_json_text(config)}, {"compiled", json_integer(compiled)}));
}

kjit_status kj_job_describe_plan(const kj_job *job)
{
    KJ_TRY(kj_job_describe(job, job->plan->config, job->ctx->compiled));
    kj_text_add(&job->call->text, "origin    %s\n", job->plan->origin);
    return kj_call_answer(job->call, KJ_JSON_OBJECT({"origin", json_string(job->plan->origin)}));
}

double kj_giga_per_second(double amount, double ms)
{
    return amount > 0 && ms > 0 ? amount / ms * 1e-6 : 0;
}

void kj_text_add_speed(kj_text *text, const kj_problem *problem, double ms)
{
    kj_text_add(text, "%.4g ms", ms);
    if (problem->flops > 0)
        kj_text_add(text, ", %.1f GFLOP/s", kj_giga_per_second(problem->flops, ms));
    if (problem->bytes > 0)
        kj_text_add(text, ", %.1f GB/s", kj_giga_per_second(problem->bytes, ms));
}
