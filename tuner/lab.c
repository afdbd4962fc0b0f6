#include "tuner/lab.h"

#include "base/exam.h"
#include "tuner/fitness.h"
#include "tuner/setup.h"

#include <math.h>
#include <sys/resource.h>

enum {
    COMPILE_DEADLINE_MS = 60000,
    GENEROUS_DEADLINE_MS = 120000, /* for a run, when there is nothing to compare it with */
    FIRST_LAUNCH_MS = 10000,       /* some drivers finish compiling then */
    SLOWEST_RATIO = 20,            /* of a run that is waited for, to a usual one */
    RUNS_PAST_BUDGET = 3,          /* the most that kj_measure makes */
    SLOWEST_BYTES_PER_MS = 10000,  /* at which arrays are filled, copied and compared */
    MOST_REDRAWS = 12,
};

/* ---- Orders ---- */

/* For all but running kernels: a compile, or a pass over every array. */
static double chore_deadline_ms(const kj_lab *lab, kj_order_kind kind)
{
    double bytes = 0;
    for (size_t i = 0; kind != KJ_ORDER_AWAIT && i < lab->setup.array_count; i++)
        bytes += (double)lab->setup.arrays[i].bytes;
    return COMPILE_DEADLINE_MS + bytes / SLOWEST_BYTES_PER_MS;
}

/* A null candidate is the reference. */
static double run_deadline_ms(const kj_lab *lab, const kj_candidate *candidate)
{
    if (lab->tuning->deadline_ms > 0)
        return lab->tuning->deadline_ms;
    if (!candidate || lab->usual_ms == 0)
        return GENEROUS_DEADLINE_MS;
    return FIRST_LAUNCH_MS + SLOWEST_RATIO * fmax(lab->usual_ms, candidate->trial.ms);
}

bool kj_lab_would_wait_longer(const kj_lab *lab, const kj_trial *trial)
{
    double least_ms = lab->tuning->deadline_ms > 0 ? lab->tuning->deadline_ms : FIRST_LAUNCH_MS;
    return trial->outcome == KJ_HUNG && trial->spent_ms < least_ms;
}

/* Only the numbers of the reply outlive the call. */
static kjit_status ask(kj_lab *lab, kj_order order, double deadline_ms, kj_reply *out)
{
    KJ_SCRATCH(scratch);
    return kj_worker_ask(&lab->worker, &order, deadline_ms, &scratch, out);
}

static kjit_status do_chore(kj_lab *lab, kj_order order)
{
    return ask(lab, order, chore_deadline_ms(lab, order.kind), &(kj_reply){0});
}

static kjit_status do_chore_with(kj_lab *lab, kj_order order, const kj_text *payload)
{
    KJ_NEED(!payload->failed);
    order.payload = (kj_blob){payload->data, payload->length};
    return do_chore(lab, order);
}

static kjit_status start_build(kj_lab *lab, const kj_recipe *recipe, int64_t twin, int64_t *program)
{
    KJ_SCRATCH(scratch);
    kj_text wire = {.arena = &scratch};
    kj_recipe_write(&wire, recipe);
    kj_order order = {.kind = KJ_ORDER_BUILD, .program = ++lab->last_program, .twin = twin};
    KJ_TRY(do_chore_with(lab, order, &wire));
    lab->compiled += twin == 0;
    *program = order.program;
    return KJIT_OK;
}

static kjit_status run_case(kj_lab *lab, int64_t program, size_t index, double deadline_ms)
{
    KJ_TRY(do_chore(lab, (kj_order){.kind = KJ_ORDER_STAGE, .program = program, .index = index}));
    return ask(lab, (kj_order){.kind = KJ_ORDER_RUN, .program = program}, deadline_ms, &(kj_reply){0});
}

/* ---- Starting a worker ---- */

static kjit_status send_problem(kj_lab *lab)
{
    KJ_SCRATCH(scratch);
    kj_text wire = {.arena = &scratch};
    kj_setup_write(&wire, &lab->setup);
    KJ_TRY(do_chore_with(lab, (kj_order){.kind = KJ_ORDER_OPEN}, &wire));

    const kj_blob *inputs = lab->tuning->inputs;
    for (size_t i = 0; inputs && i < lab->setup.array_count; i++)
        if (inputs[i].data)
            KJ_TRY(do_chore(lab, (kj_order){.kind = KJ_ORDER_INPUT, .index = i, .payload = inputs[i]}));
    return KJIT_OK;
}

static kjit_status run_reference(kj_lab *lab, const kj_recipe *recipe, bool *is_telling)
{
    KJ_TRY(start_build(lab, recipe, 0, &lab->reference_program));
    KJ_TRY(do_chore(lab, (kj_order){.kind = KJ_ORDER_AWAIT, .program = lab->reference_program}));
    for (size_t i = 0; i < lab->setup.case_count; i++) {
        kj_reply reply;
        kj_order learn = {.kind = KJ_ORDER_LEARN, .is_sample = lab->lacks_baseline};
        KJ_TRY(run_case(lab, lab->reference_program, i, run_deadline_ms(lab, NULL)));
        KJ_TRY(ask(lab, learn, chore_deadline_ms(lab, learn.kind), &reply));

        /* A case that also reads an old output has results from that alone, whatever the inputs are. */
        const kj_case *cases = lab->setup.cases;
        *is_telling |= reply.is_telling && memcmp(cases[i].is_read, cases[0].is_read, sizeof cases->is_read) == 0;
    }
    return KJIT_OK;
}

static kjit_status learn_from_reference(kj_lab *lab, const kj_recipe *reference, bool *is_telling)
{
    lab->reference_key = kj_recipe_key(reference, lab->tuning->facts);
    kjit_status status = run_reference(lab, reference, is_telling);

    /* The messages of other failures start with the place in the template, and stay as they are. */
    if (status == KJIT_ERROR_TUNING)
        return KJ_FAIL(status, "%s: the reference, which gives the right answers, failed: %s%s",
                       lab->tuning->problem->text, kjit_error(),
                       lab->worker.fault == KJ_HUNG ? "; if it is only slow, raise the deadline" : "");
    return status;
}

static kjit_status forgo_reference(kj_lab *lab)
{
    lab->reference_program = lab->last_program;
    lab->lacks_baseline = true;
    return do_chore(lab, (kj_order){.kind = KJ_ORDER_FORGO});
}

static kjit_status send_expected(kj_lab *lab, bool *is_telling)
{
    for (size_t i = 0; i < lab->setup.array_count; i++) {
        if (!kj_tuning_expects(lab->tuning, i))
            continue;
        kj_order order = {.kind = KJ_ORDER_EXPECT, .index = i, .payload = lab->tuning->expected[i]};
        kj_reply reply;
        KJ_TRY(ask(lab, order, chore_deadline_ms(lab, order.kind), &reply));
        *is_telling |= reply.is_telling;
    }
    return KJIT_OK;
}

/* Expected results overrule a reference. Beside them, a default config is no authority at all: it may be wrong.
 * Leaves the lab down if other random inputs are worth a try. */
static kjit_status learn_answers(kj_lab *lab, const kj_recipe *reference)
{
    const kj_problem *problem = lab->tuning->problem;
    bool expects = kj_tuning_expects_any(lab->tuning), is_telling = false;
    KJ_TRY(expects && !kj_op_has_reference(problem->op) ? forgo_reference(lab)
                                                        : learn_from_reference(lab, reference, &is_telling));
    KJ_TRY(send_expected(lab, &is_telling));
    lab->is_trivial = !is_telling && kj_problem_may_be_trivial(problem);
    if (is_telling || lab->is_trivial)
        return KJIT_OK;
    if (!expects && lab->redraws < MOST_REDRAWS && kj_problem_has_few_results(problem)) {
        lab->redraws++;
        kj_worker_stop(&lab->worker);
        return KJIT_OK;
    }
    if (expects)
        return KJ_FAIL(KJIT_ERROR_TUNING,
                       "%s: the expected results are all zero, NaN, infinite or what the arrays held before, so "
                       "matching them proves nothing; give inputs that lead to other results",
                       problem->text);
    return KJ_FAIL(KJIT_ERROR_TUNING,
                   "%s: the reference's results are all zero, NaN, infinite or unwritten, so matching them proves "
                   "nothing; give inputs that lead to other results, and declare an output that is read as inout",
                   problem->text);
}

static kjit_status start_worker(kj_lab *lab)
{
    KJ_SCRATCH(scratch);
    const kj_tuning *tuning = lab->tuning;
    kj_recipe reference;
    int64_t stride = kj_reference_stride(tuning->problem, tuning->facts);
    KJ_TRY(kj_generate_reference(&scratch, tuning->problem, tuning->facts, stride, &reference, &lab->lacks_baseline));
    KJ_TRY(kj_setup_make(&scratch, tuning, &reference, &lab->setup));
    lab->setup.seed += (uint64_t)lab->redraws;

    KJ_TRY(kj_worker_start(&lab->worker));
    if (tuning->rest) /* before it opens the device, so that the driver's threads inherit this */
        setpriority(PRIO_PGRP, (id_t)lab->worker.pid, PRIO_MAX);
    KJ_TRY(send_problem(lab));
    return learn_answers(lab, &reference);
}

kjit_status kj_lab_start(kj_lab *lab)
{
    while (!kj_lab_is_up(lab)) {
        KJ_TRY(start_worker(lab));
        if (!lab->lacks_baseline || !lab->baseline)
            continue;

        kjit_status status = kj_lab_verify(lab, lab->baseline);
        if (status == KJIT_OK || lab->worker.fault == KJ_PASSED)
            return status;
        kj_log("tune: %s no longer matches the reference: %s", lab->baseline->trial.config, kjit_error());
        lab->baseline = NULL;
    }
    return KJIT_OK;
}

/* ---- Candidates ---- */

static kjit_status submit(kj_lab *lab, kj_candidate *candidate)
{
    lab->worker.fault = KJ_PASSED;
    lab->worker.was_lost = false;
    if (kj_lab_holds(lab, candidate))
        return KJIT_OK;

    KJ_SCRATCH(scratch);
    const kj_tuning *tuning = lab->tuning;
    kj_recipe recipe;
    kjit_status status =
        kj_generate(&scratch, tuning->problem, tuning->facts, tuning->space, &candidate->config, &recipe);
    if (status != KJIT_OK) {
        lab->worker.fault = status == KJIT_ERROR_MEMORY ? KJ_PASSED : KJ_REJECTED;
        return status;
    }
    size_t workspace_bytes = kj_recipe_lay_out(&recipe, KJ_WORKSPACE, (size_t[KJ_MAX_BUFFERS]){0});
    candidate->is_oversize = tuning->max_workspace_bytes && workspace_bytes > *tuning->max_workspace_bytes;
    if (candidate->is_oversize) {
        lab->worker.fault = KJ_REJECTED;
        return KJ_BAD_INPUT("it needs %zu bytes of workspace, and the limit is %zu", workspace_bytes,
                            *tuning->max_workspace_bytes);
    }
    bool is_reference = kj_hash_equal(kj_recipe_key(&recipe, tuning->facts), lab->reference_key);
    candidate->is_verified = false;
    return start_build(lab, &recipe, is_reference ? lab->reference_program : 0, &candidate->program);
}

kjit_status kj_lab_compile_ahead(kj_lab *lab, kj_candidate *candidate)
{
    kjit_status status = submit(lab, candidate);
    return lab->worker.fault == KJ_REJECTED && kj_lab_is_up(lab) ? KJIT_OK : status;
}

kjit_status kj_lab_pick(kj_lab *lab, kj_candidate *const *candidates, size_t count, size_t *place)
{
    for (*place = 0; *place < count; ++*place)
        if (!kj_lab_holds(lab, candidates[*place])) /* its rejection is all there is to wait for */
            return KJIT_OK;

    kj_reply reply;
    KJ_TRY(ask(lab, (kj_order){.kind = KJ_ORDER_PICK}, COMPILE_DEADLINE_MS, &reply));
    for (*place = count - 1; *place > 0 && candidates[*place]->program != reply.program;)
        --*place;
    return KJIT_OK;
}

static kjit_status await_if_fit(kj_lab *lab, const kj_candidate *candidate, bool *is_lean)
{
    KJ_SCRATCH(scratch);
    kj_order order = {.kind = KJ_ORDER_AWAIT, .program = candidate->program};
    kj_reply reply;
    KJ_TRY(kj_worker_ask(&lab->worker, &order, COMPILE_DEADLINE_MS, &scratch, &reply));
    *is_lean = kj_is_lean(reply.kernels);
    if (candidate->is_exempt || candidate->is_tried)
        return KJIT_OK;

    kjit_status status = kj_check_fitness(reply.kernels, lab->knows_lean);
    if (status != KJIT_OK)
        lab->worker.fault = KJ_REJECTED;
    return status;
}

/* Adds to a failure which values of the scalars brought it about. */
static kjit_status name_other_case(const kj_lab *lab, size_t index, kjit_status status)
{
    KJ_SCRATCH(scratch);
    kj_text values = {.arena = &scratch};
    KJ_EACH (scalar, lab->tuning->problem->scalars) {
        kj_text_add(&values, " %s=", scalar->name);
        kj_text_add_value(&values, lab->setup.cases[index].scalars[scalar - lab->tuning->problem->scalars.items]);
    }
    const char *text = kj_text_string(&values);
    return text ? KJ_FAIL(status, "%s, with%s", kjit_error(), text) : status;
}

static kjit_status check_case(kj_lab *lab, const kj_candidate *candidate, size_t index)
{
    kjit_status status = run_case(lab, candidate->program, index, run_deadline_ms(lab, candidate));
    if (status == KJIT_OK)
        status = do_chore(lab, (kj_order){.kind = KJ_ORDER_JUDGE});
    return status != KJIT_OK && index > 0 ? name_other_case(lab, index, status) : status;
}

kjit_status kj_lab_verify(kj_lab *lab, kj_candidate *candidate)
{
    KJ_TRY(submit(lab, candidate));
    if (candidate->is_verified)
        return KJIT_OK;

    bool is_lean;
    KJ_TRY(await_if_fit(lab, candidate, &is_lean));
    for (size_t i = 0; i < lab->setup.case_count; i++)
        KJ_TRY(check_case(lab, candidate, i));
    if (lab->lacks_baseline) {
        KJ_TRY(do_chore(lab, (kj_order){.kind = KJ_ORDER_ADOPT}));
        lab->baseline = candidate;
        lab->lacks_baseline = false;
    }
    candidate->is_verified = true;
    lab->knows_lean |= is_lean;
    return KJIT_OK;
}

kjit_status kj_lab_time(kj_lab *lab, const kj_candidate *candidate, double budget_ms, double limit_ms, double *out_ms)
{
    kj_order order = {
        .kind = budget_ms > 0 ? KJ_ORDER_TIME : KJ_ORDER_RUN,
        .program = candidate->program,
        .budget_ms = budget_ms,
        .limit_ms = limit_ms,
    };
    kj_reply reply;
    KJ_TRY(do_chore(lab, (kj_order){.kind = KJ_ORDER_STAGE, .program = candidate->program}));
    KJ_TRY(ask(lab, order, budget_ms + RUNS_PAST_BUDGET * run_deadline_ms(lab, candidate), &reply));
    *out_ms = fmax(reply.ms, 1e-6); /* a time of 0 would mean an unknown one */
    return KJIT_OK;
}

kjit_status kj_lab_binary(kj_lab *lab, const kj_candidate *candidate, kj_arena *arena, kj_blob *out)
{
    kj_order order = {.kind = KJ_ORDER_BINARY, .program = candidate->program};
    kj_reply reply;
    KJ_TRY(kj_worker_ask(&lab->worker, &order, COMPILE_DEADLINE_MS, arena, &reply));
    *out = reply.binary;
    return KJIT_OK;
}

/* A user's kernel may need its inputs to make sense. A built-in op takes its fills; but formulas are slow, and
 * inputs too large for an exam stay out of the store anyway. */
static bool may_replace_inputs(const kj_tuning *tuning)
{
    const kj_problem *problem = tuning->problem;
    bool has_formula = false;
    size_t bytes = 0;
    for (size_t i = 0; tuning->inputs && i < problem->arguments.count; i++) {
        has_formula |= tuning->inputs[i].data && problem->arguments.items[i].fill.formula;
        bytes += tuning->inputs[i].bytes;
    }
    return problem->op->is_builtin && bytes && (!has_formula || bytes <= KJ_MAX_EXAM_BYTES);
}

kjit_status kj_lab_exam(kj_lab *lab, const kj_candidate *winner, kj_arena *arena, kj_blob *out)
{
    if (may_replace_inputs(lab->tuning)) { /* so that a user's weights stay out of the store */
        KJ_TRY(do_chore(lab, (kj_order){.kind = KJ_ORDER_REFILL}));
        for (size_t i = 0; i < lab->setup.case_count; i++) {
            KJ_TRY(run_case(lab, winner->program, i, run_deadline_ms(lab, winner)));
            KJ_TRY(do_chore(lab, (kj_order){.kind = KJ_ORDER_LEARN}));
        }
    }
    kj_reply reply;
    KJ_TRY(kj_worker_ask(&lab->worker, &(kj_order){.kind = KJ_ORDER_EXAM}, COMPILE_DEADLINE_MS, arena, &reply));
    *out = reply.binary;
    return KJIT_OK;
}

void kj_lab_drop(kj_lab *lab, kj_candidate *candidate)
{
    /* A worker that fails at this is gone, and the program with it. */
    if (kj_lab_holds(lab, candidate))
        do_chore(lab, (kj_order){.kind = KJ_ORDER_DROP, .program = candidate->program});
    candidate->program = 0;
}
