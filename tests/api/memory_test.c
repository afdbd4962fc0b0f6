/* Host memory: running out of it, and not using more as time goes on. The linker sends kjit's allocations here. */
#include "tests/api/gemm.h"

#include <search.h>
#include <sqlite3.h>
#include <stdlib.h>

static struct {
    void *live; /* a search tree: kjit also frees what the C library has allocated */
    size_t live_count;
    long made, doomed; /* the allocation of that number fails */
} heap;

static bool may_allocate(void)
{
    return ++heap.made != heap.doomed;
}

static int by_address(const void *a, const void *b)
{
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static void *note(void *memory)
{
    heap.live_count += memory && tsearch(memory, &heap.live, by_address);
    return memory;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
__typeof__(malloc) __real_malloc, __wrap_malloc;
__typeof__(calloc) __real_calloc, __wrap_calloc;
__typeof__(aligned_alloc) __real_aligned_alloc, __wrap_aligned_alloc;
__typeof__(free) __real_free, __wrap_free;

void *__wrap_malloc(size_t bytes)
{
    return may_allocate() ? note(__real_malloc(bytes)) : NULL;
}

void *__wrap_calloc(size_t count, size_t bytes)
{
    return may_allocate() ? note(__real_calloc(count, bytes)) : NULL;
}

void *__wrap_aligned_alloc(size_t alignment, size_t bytes)
{
    return may_allocate() ? note(__real_aligned_alloc(alignment, bytes)) : NULL;
}

void __wrap_free(void *memory)
{
    heap.live_count -= tdelete(memory, &heap.live, by_address) != NULL;
    __real_free(memory);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* All that a program does, from opening to closing. */
static kjit_status live_a_life(const char *spec, const char *options, size_t constant_count)
{
    static matrices all;
    fill_matrices(&all, 0);
    __attribute__((cleanup(close_context))) kjit_context *ctx = NULL;
    __attribute__((cleanup(destroy_plan))) kjit_plan *plan = NULL;
    KJ_TRY(kjit_open("device=cpu profile=1 store=" STORE, &ctx));
    KJ_TRY(kjit_plan_create(ctx, spec, options, (kjit_arg[]){kjit_ptr("b", all.b)}, constant_count, &plan));
    if (!multiplies(plan, &all, 32, NULL))
        return KJ_FAIL(KJIT_ERROR_DEVICE, "no product: %s", kjit_error());
    return kjit_plan_number(plan, "device_ms", &(double){0});
}

static const struct {
    const char *spec, *options;
    size_t constant_count;
} LIVES[] = {
    {GEMM(32), NULL, 0},
    {RANGE(16, 32), "effort=stored", 1},
    {GEMM(32) " variant=packed", NULL, 1},
};

/* The last goes by way of the template's variants, and takes many more allocations. */
enum { QUICK_LIVES = 2 };

/* Under AddressSanitizer each item of an arena is an allocation, which makes thousands. */
#ifdef __SANITIZE_ADDRESS__
enum { STRIDE = 23 };
#else
enum { STRIDE = 1 };
#endif

START_TEST(failing_each_allocation_in_turn_gives_an_error_or_a_right_answer_and_no_leak)
{
    assert_ok(live_a_life(LIVES[_i].spec, NULL, LIVES[_i].constant_count));
    size_t live_before = heap.live_count;
    int64_t sqlite_before = sqlite3_memory_used();
    int errors = 0;
    bool was_doomed = true;
    for (long doomed = 1; was_doomed; doomed += is_long_run() ? 1 : STRIDE) {
        heap.made = 0;
        heap.doomed = doomed;
        kjit_status status = live_a_life(LIVES[_i].spec, LIVES[_i].options, LIVES[_i].constant_count);
        was_doomed = heap.made >= doomed;
        heap.doomed = 0;
        size_t live = heap.live_count;
        bool is_miss = status == KJIT_ERROR_STORE && LIVES[_i].options; /* a binary that can't be read or loaded */
        ck_assert_msg(status == KJIT_OK || status == KJIT_ERROR_MEMORY || is_miss, "allocation %ld: %s", doomed,
                      kjit_error());
        ck_assert_msg(live == live_before && sqlite3_memory_used() == sqlite_before, "allocation %ld: a leak", doomed);
        errors += status != KJIT_OK;
    }
    ck_assert_int_gt(errors, 10);
}

START_TEST(million_runs_allocate_nothing)
{
    CPU(ctx, "");
    PLAN(plan, ctx, "gemm m=1..2 n=2 k=2 variant=packed", NULL);
    matrices all = {0};
    kjit_arg args[] = {kjit_ptr("a", all.a), kjit_ptr("b", all.b), kjit_ptr("c", all.c), kjit_int("m", 1)};
    long made_before = heap.made;
    int failures = 0;
    for (int i = 0; i < 1000000; i++) {
        args[3].integer = 1 + i % 2;
        failures += kjit_run(plan, args, 4, NULL) != KJIT_OK;
    }
    long made = heap.made - made_before;
    ck_assert(failures == 0 && made == 0 && number_of(plan, "runs") == 1000000);
}

/* Most are found in memory, and one in ten is new to it. */
static int make_and_destroy(kjit_context *ctx, int first, int count)
{
    int failures = 0;
    for (int i = first; i < first + count; i++) {
        KJ_SCRATCH(scratch);
        kjit_plan *plan;
        failures += kjit_plan_create(ctx, GEMM(32), kj_format(&scratch, "seed=%d", i / 10), NULL, 0, &plan) != KJIT_OK;
        kjit_plan_destroy(plan);
    }
    return failures;
}

START_TEST(memory_stays_flat_over_ten_thousand_plans)
{
    enum { SETTLING = 10 * KJ_MAX_RECENT };
    CPU(ctx, "");
    plant_winner(ctx, GEMM(32), KJ_FRESH);
    int failures = make_and_destroy(ctx, 0, 2 * SETTLING);
    size_t live_before = heap.live_count;
    int64_t sqlite_before = sqlite3_memory_used();
    failures += make_and_destroy(ctx, 2 * SETTLING, 10000);
    size_t live = heap.live_count;
    ck_assert(failures == 0 && count_of(ctx, "compiled") == 1 && count_of(ctx, "used_memory_bytes") == 0);
    ck_assert_uint_eq(live, live_before);
    ck_assert_int_eq(sqlite3_memory_used(), sqlite_before);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, failing_each_allocation_in_turn_gives_an_error_or_a_right_answer_and_no_leak, 0,
                        is_long_run() ? (int)KJ_COUNT(LIVES) : QUICK_LIVES);
    tcase_add_test(tests, million_runs_allocate_nothing);
    tcase_add_test(tests, memory_stays_flat_over_ten_thousand_plans);
}
