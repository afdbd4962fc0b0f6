/* Many threads on one context. CI also runs this under ThreadSanitizer. */
#include "tests/api/gemm.h"

#include <pthread.h>

enum { THREADS = 8, ROUNDS_AFTER = 20 };

typedef struct crew {
    kjit_context *ctx;
    const char *const *specs;
    size_t spec_count;
    const char *options;
    atomic_int arrivals, started, faults;
    atomic_bool may_stop;
} crew;

static int rows_in(const kjit_plan *plan, int round)
{
    int64_t least, most;
    kj_problem_size_bounds(plan->core->problem, "m", &least, &most);
    return (int)(least + round % (most - least + 1));
}

/* Runs one plan that it keeps and one that it makes anew, in each round. Check's assertions are for one thread only. */
static void *work(void *argument)
{
    crew *all = argument;
    int self = all->arrivals++;
    const char *spec = all->specs[(size_t)self % all->spec_count];
    matrices data;
    fill_matrices(&data, self);
    kjit_plan *kept = NULL, *fresh;
    bool is_right = kjit_plan_create(all->ctx, spec, all->options, NULL, 0, &kept) == KJIT_OK;
    all->started++;
    for (int round = 0, left = ROUNDS_AFTER; is_right && left; round++, left -= all->may_stop) {
        int m = rows_in(kept, round);
        is_right = kjit_plan_create(all->ctx, spec, all->options, NULL, 0, &fresh) == KJIT_OK &&
                   multiplies(kept, &data, m, NULL) && multiplies(fresh, &data, m, NULL) &&
                   kjit_plan_text(kept, "config", &(const char *){0}) == KJIT_OK;
        kjit_plan_destroy(fresh);
        if (round % 16 == 0)
            pause_briefly(); /* or the compiler would starve */
    }
    kjit_plan_destroy(kept);
    all->faults += !is_right;
    return NULL;
}

static void start(pthread_t *threads, crew *all)
{
    for (int i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, work, all), 0);
}

static void finish(const pthread_t *threads)
{
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static const char *const SPECS[] = {RANGE(9, 32), GEMM(24), GEMM(40)};
static const char *const BUCKETS[] = {RANGE(9, 16), RANGE(17, 32), GEMM(24), GEMM(40)};

START_TEST(every_result_is_right_across_swaps_and_each_key_compiles_once)
{
    CPU(ctx, "background_share=1");
    crew all = {ctx, SPECS, _i ? KJ_COUNT(SPECS) : 1, .options = "effort=background"};
    pthread_t threads[THREADS];
    assert_ok(kjit_pause(ctx));
    start(threads, &all);
    await(all.started == THREADS);
    ck_assert_int_eq(count_of(ctx, "compiled"), all.spec_count);

    for (size_t i = 0; i <= all.spec_count; i++)
        plant_winner(ctx, BUCKETS[i], KJ_FRESH);
    assert_ok(kjit_resume(ctx));
    await(!count_of(ctx, "tuning"));
    PLAN(range, ctx, SPECS[0], all.options);
    all.may_stop = true;
    finish(threads);
    ck_assert_int_eq(all.faults, 0);
    ck_assert_int_ge(count_of(ctx, "compiled"), 2 * all.spec_count);
    ck_assert_int_eq(count_of(ctx, "compiled"), ask_store("SELECT count(*) FROM binaries"));
    ck_assert_int_eq(number_of(range, "generation"), 2);
}

START_TEST(threads_that_ask_to_tune_one_problem_share_one_search)
{
    CPU(ctx, "");
    crew all = {ctx, SPECS + 1, 1, "effort=tune evals=1", .may_stop = true};
    pthread_t threads[THREADS];
    start(threads, &all);
    finish(threads);
    ck_assert_int_eq(all.faults, 0);
    ck_assert_int_eq(count_of(ctx, "compiled"), 2); /* the reference and the default */
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_result_is_right_across_swaps_and_each_key_compiles_once, 0, 2);
    tcase_add_test(tests, threads_that_ask_to_tune_one_problem_share_one_search);
}
