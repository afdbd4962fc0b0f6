/* Runs each problem through its typed function, and checks the results against the answers that tuning recorded.
 * Exits with 1 if any is wrong or the device has no kernel at all, and with 77 if there were no answers to check. */
#pragma once

#include "standalone/exam.h"

/* The arguments of one call. */
typedef struct kj_attempt {
    exported_context *ctx;
    void *stream;
    const uint64_t *inputs; /* each size that the op declares, and then its scalars */
    void *arrays[KJ_MAX_BUFFERS], *workspace;
    exported_constants *constants;
    const exported_kernel *kernel;
} kj_attempt;

/* The forms of one function. */
typedef struct kj_forms {
    exported_status (*load)(kj_attempt *it), (*run)(kj_attempt *it);
    exported_status (*constants)(kj_attempt *it); /* null if it has none */
} kj_forms;

typedef struct kj_case {
    const uint64_t *inputs;
    const kj_exam_array *arrays; /* null if no answers were recorded */
    size_t array_count;
} kj_case;

typedef struct kj_exam {
    const char *problem;
    const kj_forms *forms;
    const kj_case *cases;
    size_t case_count;
} kj_exam;

extern const kj_exam *const kj_exams[]; /* ended by null */

/* ---- From the backend. `place` is the device's, among its backend's. ---- */

static kjit_status kj_open_test(int place, kj_attempt *out);
static void kj_close_test(kj_attempt *attempt);
static kjit_status kj_upload(const char *data, size_t bytes, void **out);
static kjit_status kj_download(const kj_attempt *attempt, void *memory, size_t bytes, char *data);
static void kj_discard(void *memory);

static inline kjit_status kj_from_export(exported_status status)
{
    return status == EXPORTED_OK ? KJIT_OK : KJ_FAIL(status, "%s", exported_error());
}

/* ---- One case ---- */

static kjit_status kj_stage_array(const kj_exam_array *array, void **out)
{
    char *data;
    KJ_NEED(data = calloc(array->bytes + 1, 1));
    kj_make_input(array, data);
    kjit_status status = kj_upload(data, array->bytes + 1, out);
    free(data);
    return status;
}

static kjit_status kj_judge_array(const kj_attempt *attempt, const kj_exam_array *array, void *memory)
{
    char *data;
    KJ_NEED(data = malloc(array->bytes));
    kjit_status status = kj_download(attempt, memory, array->bytes, data);
    if (status == KJIT_OK)
        status = kj_check_results(array, data);
    free(data);
    return status;
}

static kjit_status kj_sit(const kj_forms *forms, const kj_case *question, kj_attempt *attempt)
{
    KJ_TRY(kj_from_export(forms->load(attempt)));
    if (!question->arrays)
        return KJIT_OK;
    for (size_t i = 0; i < question->array_count; i++)
        KJ_TRY(kj_stage_array(&question->arrays[i], &attempt->arrays[i]));
    KJ_TRY(kj_stage_array(&(kj_exam_array){.dtype = KJ_U8, .bytes = attempt->kernel->workspace_bytes},
                          &attempt->workspace));
    if (forms->constants)
        KJ_TRY(kj_from_export(forms->constants(attempt)));
    KJ_TRY(kj_from_export(forms->run(attempt)));
    for (size_t i = 0; i < question->array_count; i++)
        if (question->arrays[i].sample_count)
            KJ_TRY(kj_judge_array(attempt, &question->arrays[i], attempt->arrays[i]));
    return KJIT_OK;
}

static kjit_status kj_try_case(const kj_forms *forms, const kj_case *question, kj_attempt attempt)
{
    attempt.inputs = question->inputs;
    kjit_status status = kj_sit(forms, question, &attempt);
    exported_free_constants(attempt.constants);
    for (size_t i = 0; i < question->array_count; i++)
        if (attempt.arrays[i])
            kj_discard(attempt.arrays[i]);
    if (attempt.workspace)
        kj_discard(attempt.workspace);
    return status;
}

/* ---- All of them ---- */

typedef enum kj_verdict { KJ_PASSED, KJ_FAILED, KJ_UNCHECKED, KJ_UNCOVERED, KJ_VERDICT_COUNT } kj_verdict;

static kj_verdict kj_examine(const kj_exam *exam, kj_attempt attempt)
{
    for (size_t i = 0; i < exam->case_count; i++) {
        kjit_status status = kj_try_case(exam->forms, &exam->cases[i], attempt);
        if (status == KJIT_OK)
            continue;
        printf("%s %s: %s\n", status == EXPORTED_ERROR_UNCOVERED ? "uncovered" : "FAILED   ", exam->problem,
               kj_last_error);
        return status == EXPORTED_ERROR_UNCOVERED ? KJ_UNCOVERED : KJ_FAILED;
    }
    bool has_answers = exam->cases[0].arrays != NULL;
    printf(has_answers ? "passed    %s\n" : "unchecked %s: it loads, but no answers were recorded\n", exam->problem);
    return has_answers ? KJ_PASSED : KJ_UNCHECKED;
}

int main(int argc, char **argv)
{
    enum { SKIPPED = 77 };
    kj_attempt attempt = {0};
    if (kj_open_test(argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0, &attempt) != KJIT_OK) {
        fprintf(stderr, "%s\n", kj_last_error);
        return EXIT_FAILURE;
    }
    size_t counts[KJ_VERDICT_COUNT] = {0};
    for (const kj_exam *const *exam = kj_exams; *exam; exam++)
        counts[kj_examine(*exam, attempt)]++;
    exported_close(attempt.ctx);
    kj_close_test(&attempt);

    printf("%zu passed, %zu failed, %zu unchecked, %zu not for this device\n", counts[KJ_PASSED], counts[KJ_FAILED],
           counts[KJ_UNCHECKED], counts[KJ_UNCOVERED]);
    if (counts[KJ_FAILED] || !(counts[KJ_PASSED] + counts[KJ_UNCHECKED]))
        return EXIT_FAILURE;
    return counts[KJ_PASSED] ? EXIT_SUCCESS : SKIPPED;
}
