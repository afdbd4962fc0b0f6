#include "tuner/worker/rig.h"

#include "tuner/fill.h"
#include "tuner/worker/answer.h"
#include "tuner/worker/guarded.h"
#include "tuner/worker/sampling.h"
#include "tuner/worker/sieve.h"

enum {
    CHUNK_BYTES = 1 << 20,        /* read back at a time, and compared while it is still in the cache */
    MIN_SIFTED_BYTES = 256 << 10, /* the host checks a smaller array about as fast */
};

typedef struct rigged_array {
    uint8_t *pristine; /* null if no case reads it */
    bool is_given;     /* that is the user's data */
    kj_ptr spare;      /* the same on the device, if that is quicker to restore from; else a null `base` */
    kj_answer answers[KJ_MAX_CASES];
    uint8_t *judged[KJ_MAX_CASES]; /* while an answer is a sample: the results that were last compared with it */

    /* If it is sifted: its answers' `want` and `is_element` on the device. Else null `base`s. */
    kj_ptr wants[KJ_MAX_CASES], is_element[KJ_MAX_CASES];
} rigged_array;

struct kj_rig {
    kj_arena *arena;
    kj_device *device;
    const kj_setup *setup;
    rigged_array arrays[KJ_MAX_BUFFERS];
    kj_guarded buffers[KJ_MAX_BUFFERS]; /* the arrays, and then the workspace */
    kj_sieve *sieve;                    /* null if no array is sifted */
    uint8_t chunk[CHUNK_BYTES];

    const kj_recipe *staged_recipe;
    size_t staged_case;
};

/* ---- Opening ---- */

/* Whether the arrays take less than one `part` of a GPU's memory. On a CPU, copies of them would save nothing. */
static bool fits_in(const kj_rig *rig, size_t part)
{
    size_t bytes = 0;
    for (size_t i = 0; i < rig->setup->array_count; i++)
        bytes += rig->setup->arrays[i].bytes;
    return !rig->setup->is_cpu && bytes < (size_t)kj_device_facts(rig->device)->memory_bytes / part;
}

static bool affords_spares(const kj_rig *rig)
{
    return fits_in(rig, 4);
}

static bool is_sifted(const kj_rig *rig, size_t index)
{
    bool is_cuda = kj_device_facts(rig->device)->language == KJ_CUDA;
    return is_cuda && rig->setup->arrays[index].bytes >= MIN_SIFTED_BYTES && fits_in(rig, 8);
}

static kjit_status prepare_sifting(kj_rig *rig, size_t index)
{
    const kj_array *array = &rig->setup->arrays[index];
    rigged_array *rigged = &rig->arrays[index];
    if (!rig->sieve)
        KJ_TRY(kj_sieve_open(rig->arena, rig->device, &rig->sieve));
    size_t span = array->bytes / kj_dtype_bytes(array->dtype);
    for (size_t i = 0; array->role != KJ_IN && i < rig->setup->case_count; i++) {
        KJ_TRY(kj_device_alloc(rig->device, array->bytes, &rigged->wants[i]));
        if (!rigged->answers[i].is_element)
            continue;
        KJ_TRY(kj_device_alloc(rig->device, span, &rigged->is_element[i]));
        KJ_TRY(kj_device_write(rig->device, rigged->is_element[i], rigged->answers[i].is_element, span));
    }
    return KJIT_OK;
}

static kjit_status settle_data(kj_rig *rig, size_t index)
{
    const rigged_array *rigged = &rig->arrays[index];
    if (rigged->pristine)
        kj_round_for_tuning(&rig->setup->arrays[index], rigged->pristine);
    if (!rigged->spare.base)
        return KJIT_OK;
    return kj_device_write(rig->device, rigged->spare, rigged->pristine, rig->buffers[index].bytes);
}

static kjit_status make_data(kj_rig *rig, size_t index)
{
    const kj_array *array = &rig->setup->arrays[index];
    rigged_array *rigged = &rig->arrays[index];
    KJ_NEED(rigged->pristine = kj_alloc(rig->arena, array->bytes, 1));
    if (!rig->setup->is_given[index])
        KJ_TRY(kj_fill_array(array, rig->setup->fills[index], rig->setup->seed, rigged->pristine));
    if (affords_spares(rig))
        KJ_TRY(kj_device_alloc(rig->device, array->bytes, &rigged->spare));
    return settle_data(rig, index);
}

/* A fill depends on the sizes, as an index into another array does, so each smaller case has data of its own. */
static kjit_status find_data(kj_rig *rig, size_t index, const kj_case *values, const uint8_t **out)
{
    rigged_array *rigged = &rig->arrays[index];
    if (!values->is_smaller || !values->fills[index].formula) {
        if (!rigged->pristine)
            KJ_TRY(make_data(rig, index));
        *out = rigged->pristine;
        return KJIT_OK;
    }
    const kj_array *array = &values->arrays[index];
    uint8_t *data;
    KJ_NEED(*out = data = kj_alloc(rig->arena, array->bytes, 1));
    KJ_TRY(kj_fill_array(array, values->fills[index], rig->setup->seed, data));
    kj_round_for_tuning(array, data);
    return KJIT_OK;
}

static kjit_status open_array(kj_rig *rig, size_t index)
{
    const kj_setup *setup = rig->setup;
    const kj_array *array = &setup->arrays[index];
    size_t item_bytes = kj_dtype_bytes(array->dtype);
    size_t skew_bytes = setup->skew_bytes > 0 && setup->skew_bytes < item_bytes ? item_bytes : setup->skew_bytes;
    kj_buffer buffer = {array->name, array->role, array->dtype, .bytes = array->bytes};
    KJ_TRY(kj_guarded_alloc(rig->device, &buffer, index, skew_bytes, &rig->buffers[index]));

    rigged_array *rigged = &rig->arrays[index];
    for (size_t i = 0; i < setup->case_count; i++) {
        kj_answer answer = {.array = setup->cases[i].is_smaller ? &setup->cases[i].arrays[index] : array};
        answer.tolerance = setup->tolerance;
        answer.margin = setup->margins[index];
        if (setup->cases[i].is_read[index])
            KJ_TRY(find_data(rig, index, &setup->cases[i], &answer.before));
        if (array->role != KJ_IN) {
            KJ_TRY(kj_mark_elements(rig->arena, answer.array, &answer.is_element));
            KJ_NEED(answer.want = kj_alloc(rig->arena, array->bytes, 1));
        }
        rigged->answers[i] = answer;
    }
    return is_sifted(rig, index) ? prepare_sifting(rig, index) : KJIT_OK;
}

kjit_status kj_rig_open(kj_arena *arena, kj_device *device, const kj_setup *setup, kj_rig **out)
{
    kj_rig *rig;
    KJ_NEED(rig = KJ_NEW(arena, kj_rig, 1));
    rig->arena = arena;
    rig->device = device;
    rig->setup = setup;
    for (size_t i = 0; i < setup->array_count; i++)
        KJ_TRY(open_array(rig, i));
    *out = rig;
    return KJIT_OK;
}

static kjit_status check_size(const kj_array *wanted, kj_blob data)
{
    if (data.bytes != wanted->bytes)
        return KJ_BAD_INPUT("the data for '%s' has %zu bytes, but the array has %zu", wanted->name, data.bytes,
                            wanted->bytes);
    return KJIT_OK;
}

kjit_status kj_rig_set_input(kj_rig *rig, size_t array, kj_blob data)
{
    KJ_TRY(check_size(&rig->setup->arrays[array], data));
    if (rig->arrays[array].pristine)
        memcpy(rig->arrays[array].pristine, data.data, data.bytes);
    rig->arrays[array].is_given = rig->arrays[array].pristine != NULL;
    return settle_data(rig, array);
}

kjit_status kj_rig_refill(kj_rig *rig)
{
    for (size_t i = 0; i < rig->setup->array_count; i++) {
        if (!rig->arrays[i].is_given)
            continue;
        rig->arrays[i].is_given = false;
        KJ_TRY(kj_fill_array(&rig->setup->arrays[i], rig->setup->fills[i], rig->setup->seed, rig->arrays[i].pristine));
        KJ_TRY(settle_data(rig, i));
    }
    return KJIT_OK;
}

/* ---- Before a run ---- */

/* Only one workspace exists at a time, however many programs are kept. */
static kjit_status fit_workspace(kj_rig *rig, const kj_recipe *recipe)
{
    for (size_t i = rig->setup->array_count; i < KJ_MAX_BUFFERS; i++) {
        kj_guarded *memory = &rig->buffers[i];
        const kj_buffer *wanted = i < recipe->buffers.count ? &recipe->buffers.items[i] : NULL;
        if (!wanted || wanted->bytes != memory->bytes || wanted->dtype != memory->dtype)
            kj_guarded_free(rig->device, memory);
    }
    for (size_t i = rig->setup->array_count; i < recipe->buffers.count; i++)
        if (!rig->buffers[i].data.base)
            KJ_TRY(kj_guarded_alloc(rig->device, &recipe->buffers.items[i], i, 0, &rig->buffers[i]));
    return KJIT_OK;
}

/* What the array holds before a run of the staged case, if the device has a copy of that; else a null `base`. */
static kj_ptr staged_spare(const kj_rig *rig, const rigged_array *rigged)
{
    return rigged->answers[rig->staged_case].before == rigged->pristine ? rigged->spare : (kj_ptr){0};
}

static kjit_status reset_contents(kj_rig *rig, size_t index)
{
    const kj_guarded *memory = &rig->buffers[index];
    const rigged_array *rigged = &rig->arrays[index];
    const uint8_t *before = rigged->answers[rig->staged_case].before;
    if (!before)
        return kj_device_fill(rig->device, memory->data, KJ_POISON, memory->bytes);
    if (staged_spare(rig, rigged).base)
        return kj_device_copy(rig->device, memory->data, rigged->spare, memory->bytes);
    return kj_device_write(rig->device, memory->data, before, memory->bytes);
}

kjit_status kj_rig_stage(kj_rig *rig, const kj_recipe *recipe, size_t case_index, kj_bindings *out)
{
    rig->staged_recipe = recipe;
    rig->staged_case = case_index;
    KJ_TRY(fit_workspace(rig, recipe));
    for (size_t i = 0; i < recipe->buffers.count; i++) {
        KJ_TRY(reset_contents(rig, i));
        KJ_TRY(kj_guarded_arm(rig->device, &rig->buffers[i]));
        out->buffers[i] = rig->buffers[i].data;
    }
    memcpy(out->variables, rig->setup->cases[case_index].scalars, sizeof out->variables);
    return kj_device_wait(rig->device, NULL);
}

kjit_status kj_rig_provide(void *user, size_t buffer, size_t bytes, kj_ptr *out)
{
    kj_rig *rig = user;
    kj_guarded *memory = &rig->buffers[buffer];
    kj_buffer sized = rig->staged_recipe->buffers.items[buffer];
    sized.bytes = bytes;
    kj_guarded_free(rig->device, memory);
    KJ_TRY(kj_guarded_alloc(rig->device, &sized, buffer, 0, memory));
    *out = memory->data;
    KJ_TRY(reset_contents(rig, buffer));
    return kj_guarded_arm(rig->device, memory);
}

/* ---- After a run ---- */

/* Passes a check's status on, and if the run was at fault, notes how. */
static kjit_status blame(kjit_status status, kj_outcome fault, kj_outcome *outcome)
{
    if (status == KJIT_ERROR_TUNING)
        *outcome = fault;
    return status;
}

/* Gives how many bytes at the start of an array the device finds to be right. */
static kjit_status sift(kj_rig *rig, size_t index, size_t *right_bytes)
{
    const rigged_array *rigged = &rig->arrays[index];
    const kj_answer *answer = &rigged->answers[rig->staged_case];
    kj_ptr want = answer->want ? rigged->wants[rig->staged_case] : staged_spare(rig, rigged);
    size_t count = 0;
    if (is_sifted(rig, index) && want.base)
        KJ_TRY(kj_sieve_sift(rig->sieve, answer,
                             (kj_sifting){rig->buffers[index].data, want, rigged->is_element[rig->staged_case]},
                             &count));
    *right_bytes = count * kj_dtype_bytes(answer->array->dtype);
    return KJIT_OK;
}

/* Reads an array back and checks it, keeping the whole of it at `copy`. If that is null, what the device finds to be
 * right stays there. */
static kjit_status read_back(kj_rig *rig, size_t index, uint8_t *copy, bool compares, kj_outcome *outcome)
{
    const kj_guarded *memory = &rig->buffers[index];
    const kj_answer *answer = &rig->arrays[index].answers[rig->staged_case];
    size_t item_bytes = kj_dtype_bytes(memory->dtype), right_bytes = 0;
    if (!copy)
        KJ_TRY(sift(rig, index, &right_bytes));
    for (size_t at = right_bytes; at < memory->bytes; at += CHUNK_BYTES) {
        size_t bytes = memory->bytes - at < CHUNK_BYTES ? memory->bytes - at : CHUNK_BYTES;
        uint8_t *got = copy ? copy + at : rig->chunk;
        KJ_TRY(kj_device_read(rig->device, got, kj_ptr_add(memory->data, at), bytes));
        KJ_TRY(blame(kj_check_untouched(answer, at / item_bytes, bytes / item_bytes, got), KJ_OVERRAN, outcome));
        if (compares)
            KJ_TRY(blame(kj_check_results(answer, at / item_bytes, bytes / item_bytes, got), KJ_WRONG, outcome));
    }
    return KJIT_OK;
}

static kjit_status check_guards_and_inputs(kj_rig *rig, kj_outcome *outcome)
{
    const kj_recipe *recipe = rig->staged_recipe;
    for (size_t i = 0; i < recipe->buffers.count; i++) {
        const kj_buffer *buffer = &recipe->buffers.items[i];
        KJ_TRY(blame(kj_guarded_check(rig->device, &rig->buffers[i], buffer->name), KJ_OVERRAN, outcome));
        if (buffer->role == KJ_IN)
            KJ_TRY(read_back(rig, i, NULL, false, outcome));
    }
    return KJIT_OK;
}

/* Lets the sieve know an answer that is whole. */
static kjit_status share_answer(kj_rig *rig, const rigged_array *rigged, size_t case_index)
{
    const kj_answer *answer = &rigged->answers[case_index];
    if (answer->is_sample || !rigged->wants[case_index].base)
        return KJIT_OK;
    return kj_device_write(rig->device, rigged->wants[case_index], answer->want, answer->array->bytes);
}

/* Arithmetic hands such a NaN on to the results, which then look unwritten. */
static bool is_given_poison(const kj_rig *rig)
{
    for (size_t i = 0; i < rig->setup->array_count; i++)
        if (rig->arrays[i].is_given && kj_holds_poison(&rig->setup->arrays[i], rig->arrays[i].pristine))
            return true;
    return false;
}

kjit_status kj_rig_learn(kj_rig *rig, bool is_sample, bool *is_telling, kj_outcome *outcome)
{
    KJ_TRY(check_guards_and_inputs(rig, outcome));
    *is_telling = false;
    for (size_t i = 0; i < rig->setup->array_count; i++) {
        kj_answer *answer = &rig->arrays[i].answers[rig->staged_case];
        if (!answer->want)
            continue;
        KJ_TRY(read_back(rig, i, answer->want, false, outcome));
        if (is_sample)
            KJ_NEED(rig->arrays[i].judged[rig->staged_case] = kj_alloc(rig->arena, answer->array->bytes, 1));
        answer->is_sample = is_sample;
        *is_telling |= kj_answer_study(answer);
        KJ_TRY(share_answer(rig, &rig->arrays[i], rig->staged_case));
    }

    bool can_tell_unwritten = !is_given_poison(rig);
    *outcome = KJ_WRONG;
    for (size_t i = 0; can_tell_unwritten && i < rig->setup->array_count; i++)
        if (rig->arrays[i].answers[rig->staged_case].want)
            KJ_TRY(kj_check_written(&rig->arrays[i].answers[rig->staged_case]));
    *outcome = KJ_PASSED;
    return KJIT_OK;
}

kjit_status kj_rig_forgo(kj_rig *rig)
{
    for (rigged_array *rigged = rig->arrays; rigged < rig->arrays + rig->setup->array_count; rigged++) {
        for (size_t i = 0; i < rig->setup->case_count && rigged->answers[i].want; i++) {
            kj_answer_forgo(&rigged->answers[i]);
            KJ_NEED(rigged->judged[i] = kj_alloc(rig->arena, rigged->answers[i].array->bytes, 1));
        }
    }
    return KJIT_OK;
}

kjit_status kj_rig_expect(kj_rig *rig, size_t array, kj_blob data, bool *is_telling)
{
    rigged_array *rigged = &rig->arrays[array];
    kj_answer *answer = &rigged->answers[0];
    KJ_TRY(check_size(answer->array, data));
    if (!answer->want)
        return KJ_BAD_INPUT("'%s' is only read, so no result can be expected of it", answer->array->name);
    kj_answer_expect(answer, data.data);
    rigged->judged[0] = NULL;
    *is_telling = kj_answer_study(answer);
    return share_answer(rig, rigged, 0);
}

kjit_status kj_rig_judge(kj_rig *rig, kj_outcome *outcome)
{
    KJ_TRY(check_guards_and_inputs(rig, outcome));
    for (size_t i = 0; i < rig->setup->array_count; i++)
        if (rig->setup->arrays[i].role != KJ_IN)
            KJ_TRY(read_back(rig, i, rig->arrays[i].judged[rig->staged_case], true, outcome));
    return KJIT_OK;
}

kjit_status kj_rig_adopt(kj_rig *rig)
{
    for (rigged_array *rigged = rig->arrays; rigged < rig->arrays + rig->setup->array_count; rigged++) {
        for (size_t i = 0; i < rig->setup->case_count; i++) {
            kj_answer *answer = &rigged->answers[i];
            if (!answer->is_sample)
                continue;
            answer->want = rigged->judged[i];
            answer->is_sample = false;
            rigged->judged[i] = NULL;
            kj_answer_study(answer);
            KJ_TRY(share_answer(rig, rigged, i));
        }
    }
    return KJIT_OK;
}

/* ---- The exam ---- */

static kjit_status examine_array(const kj_rig *rig, size_t index, size_t case_index, kj_arena *arena,
                                 kj_exam_array *out)
{
    const rigged_array *rigged = &rig->arrays[index];
    const kj_answer *answer = &rigged->answers[case_index];
    bool is_own = answer->before && answer->before != rigged->pristine; /* see find_data */
    kj_fill fill = is_own ? rig->setup->cases[case_index].fills[index] : rig->setup->fills[index];
    kj_content content = rigged->is_given && !is_own ? KJ_CONTENT_GIVEN : KJ_CONTENT_FILLED;
    *out = (kj_exam_array){
        .array = is_own ? *answer->array : rig->setup->arrays[index],
        .content = answer->before ? content : KJ_CONTENT_POISON,
        .state = kj_fill_stream(answer->array, rig->setup->seed).state,
        .formula = fill.formula && content == KJ_CONTENT_FILLED ? fill.formula : "",
    };
    return answer->want ? kj_answer_sample(arena, answer, out) : KJIT_OK;
}

kjit_status kj_rig_exam(const kj_rig *rig, kj_arena *arena, kj_blob *out)
{
    const kj_setup *setup = rig->setup;
    kj_exam exam = {0};
    size_t given_bytes = 0;
    for (size_t i = 0; i < setup->array_count; i++) {
        exam.given[i] = (kj_blob){rig->arrays[i].pristine, rig->arrays[i].is_given ? setup->arrays[i].bytes : 0};
        given_bytes += exam.given[i].bytes;
    }
    *out = (kj_blob){0};
    if (given_bytes > KJ_MAX_EXAM_BYTES)
        return KJIT_OK;

    for (size_t each = 0; each < setup->case_count; each++) {
        kj_exam_case next = {.scalars = {(kj_value *)setup->cases[each].scalars, setup->scalar_count, 0}};
        KJ_NEED(next.arrays.items = KJ_NEW(arena, kj_exam_array, setup->array_count));
        for (; next.arrays.count < setup->array_count; next.arrays.count++)
            KJ_TRY(examine_array(rig, next.arrays.count, each, arena, &next.arrays.items[next.arrays.count]));
        KJ_NEED(KJ_PUSH(arena, &exam.cases, next));
    }
    kj_text wire = {.arena = arena};
    kj_exam_write(&wire, &exam);
    KJ_NEED(!wire.failed);
    *out = (kj_blob){wire.data, wire.length};
    return KJIT_OK;
}
