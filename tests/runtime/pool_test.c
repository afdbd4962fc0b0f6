/* The cpu backend's threads, and how many of them it starts. */
#include "runtime/cpu/machine.h"
#include "runtime/cpu/pool.h"
#include "tests/runtime/recipes.h"

#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static kj_pool *start_pool(int64_t threads)
{
    kj_pool *pool;
    assert_ok(kj_pool_create(threads, &pool));
    kj_pool_start(pool);
    return pool;
}

/* The kernel has no history, so its blocks are shared. Its one argument is `data`. */
static kjit_status share(kj_pool *pool, kj_cpu_entry *entry, void *data, int64_t blocks)
{
    return kj_pool_run(pool, &(kj_pool_kernel){.entry = entry}, &(kj_cpu_word){(uintptr_t)data}, blocks);
}

static void run_callers(size_t count, void *(*call)(void *), void *user)
{
    pthread_t *callers = KJ_NEW(arena, pthread_t, count);
    for (size_t i = 0; i < count; i++)
        ck_assert_int_eq(pthread_create(&callers[i], NULL, call, user), 0);
    for (size_t i = 0; i < count; i++) {
        void *fault;
        pthread_join(callers[i], &fault);
        ck_assert_msg(!fault, "%s", (const char *)fault);
    }
}

/* ---- Sharing ---- */

static void count_visits(const kj_cpu_word *args, int64_t first, int64_t end)
{
    while (first < end)
        ((int *)args[0])[first++]++;
}

static void *run_many_grids(void *pool)
{
    enum { MOST = 600 };
    for (int blocks = 1; blocks < MOST; blocks++) {
        int visits[MOST] = {0};
        if (share(pool, count_visits, visits, blocks) != KJIT_OK)
            return "a run failed";
        for (int i = 0; i < MOST; i++)
            if (visits[i] != (i < blocks))
                return "a block was not run just once";
        if (blocks % 50 == 0)
            usleep(1000); /* the helpers fall asleep */
    }
    return NULL;
}

START_TEST(each_block_runs_once_whatever_the_threads_and_callers)
{
    static const int64_t threads[] = {1, 2, 3, 20};
    kj_pool *pool = start_pool(threads[_i]);
    run_callers(1, run_many_grids, pool);
    run_callers(8, run_many_grids, pool);
    kj_pool_free(pool);
}
END_TEST

/* Its blocks end only when all have begun, so they can't be run in turn. */
typedef struct meeting {
    kj_pool *pool;
    pthread_barrier_t all_here;
    atomic_int rounding_down, deaf_to_signals;
} meeting;

static void meet(const kj_cpu_word *args, int64_t first, int64_t end)
{
    (void)first, (void)end;
    meeting *place = (meeting *)args[0];
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    place->deaf_to_signals += sigismember(&blocked, SIGINT);
    place->rounding_down += fegetround() == FE_DOWNWARD;
    pthread_barrier_wait(&place->all_here);
}

START_TEST(every_helper_wakes_in_the_callers_rounding_and_takes_no_signal)
{
    enum { THREADS = 20 };
    meeting place = {.pool = start_pool(THREADS)};
    pthread_barrier_init(&place.all_here, NULL, THREADS);
    usleep(20000);
    fesetround(FE_DOWNWARD);
    assert_ok(share(place.pool, meet, &place, THREADS));
    fesetround(FE_TONEAREST);
    assert_ok(share(place.pool, meet, &place, THREADS));
    ck_assert_int_eq(place.rounding_down, THREADS);
    ck_assert_int_eq(place.deaf_to_signals, THREADS - 1 + THREADS - 1);
    kj_pool_free(place.pool);
}
END_TEST

static void *call_meeting(void *user)
{
    meeting *place = user;
    return share(place->pool, meet, place, 1) == KJIT_OK ? NULL : "a run failed";
}

START_TEST(any_number_of_callers_run_at_once)
{
    enum { CALLERS = 70 }; /* more than the stacks that are kept */
    meeting place = {.pool = start_pool(2)};
    pthread_barrier_init(&place.all_here, NULL, CALLERS);
    run_callers(CALLERS, call_meeting, &place);
    kj_pool_free(place.pool);
}
END_TEST

static void note_call(const kj_cpu_word *args, int64_t first, int64_t end)
{
    if (first == 0 && end == 4)
        *(pthread_t *)args[0] = pthread_self();
}

START_TEST(blocks_that_are_soon_over_stay_with_the_caller)
{
    kj_pool *pool = start_pool(4);
    kj_pool_kernel kernel = {.entry = note_call};
    pthread_t ran_all = 0;
    for (int run = 0; run < 100000 && !ran_all; run++)
        ck_assert(kj_pool_run(pool, &kernel, &(kj_cpu_word){(uintptr_t)&ran_all}, 4) == KJIT_OK);
    ck_assert(pthread_equal(ran_all, pthread_self()));
    kj_pool_free(pool);
}
END_TEST

/* ---- Limits ---- */

static kj_facts facts_with(int64_t threads)
{
    kj_device *device;
    assert_ok(kj_device_open_threads("cpu", threads, &device));
    kj_facts facts = *kj_device_facts(device);
    kj_device_close(device);
    return facts;
}

START_TEST(threads_come_from_the_option_then_the_environment_then_the_affinity)
{
    cpu_set_t one = {0};
    CPU_SET(sched_getcpu(), &one);
    ck_assert_int_eq(sched_setaffinity(0, sizeof one, &one), 0);
    ck_assert_int_eq(facts_with(0).units, 1);
    setenv("KJIT_THREADS", "5", 1);
    ck_assert_int_eq(facts_with(0).units, 5);
    ck_assert_int_eq(facts_with(3).units, 3);
    ck_assert_str_ne(facts_with(3).model, facts_with(4).model);

    setenv("KJIT_THREADS", "0", 1);
    assert_fails(kj_device_open("cpu", &(kj_device *){0}), KJIT_ERROR_INPUT,
                 "KJIT_THREADS must be a whole number from 1");
}
END_TEST

#define V1_MOUNTS                                                                                                      \
    "30 20 0:1 / /set rw - cgroup cgroup rw,cpuset\n"                                                                  \
    "31 20 0:2 /pod /v1 rw shared:9 - cgroup cgroup rw,cpu,cpuacct\n"
#define V2_MOUNT "32 20 0:3 / /v2 rw - cgroup2 cgroup2 rw\n"

static const struct {
    const char *groups, *mounts;
    double quota;
} CONTAINERS[] = {
    {"0::/\n", V2_MOUNT, 8},
    {"0::/outer/inner\n", V2_MOUNT, 2.5}, /* the group above it is the tighter */
    {"0::/free\n", V2_MOUNT, 8},
    {"0::/outer\n4:cpu,cpuacct:/pod/box\n3:cpuset:/\n", V1_MOUNTS V2_MOUNT, 1.5},
    {"4:cpu,cpuacct:/pod\n", V1_MOUNTS, INFINITY},
    {"4:cpu,cpuacct:/elsewhere/box\n", V1_MOUNTS, INFINITY},
    {"0::/outer\n", "", INFINITY},
    {"nonsense\n:\n", "1 - cgroup2 \n", INFINITY},
};

START_TEST(quota_is_the_tightest_above_the_process)
{
    ck_assert_int_eq(system("mkdir -p proc/self v1/box v2/outer/inner v2/free"), 0);
    write_text("v2/cpu.max", "800000 100000\n");
    write_text("v2/outer/cpu.max", "125000 50000\n");
    write_text("v2/outer/inner/cpu.max", "400000 100000\n");
    write_text("v2/free/cpu.max", "max 100000\n");
    write_text("v1/cpu.cfs_quota_us", "-1\n");
    write_text("v1/cpu.cfs_period_us", "100000\n");
    write_text("v1/box/cpu.cfs_quota_us", "150000\n");
    write_text("v1/box/cpu.cfs_period_us", "100000\n");
    write_text("proc/self/cgroup", CONTAINERS[_i].groups);
    write_text("proc/self/mountinfo", CONTAINERS[_i].mounts);
    ck_assert_double_eq(kj_cpu_quota("."), CONTAINERS[_i].quota);
}
END_TEST

START_TEST(memory_limit_is_the_tightest_above_the_process)
{
    ck_assert_int_eq(system("mkdir -p proc/self v2/outer/inner"), 0);
    write_text("v2/outer/memory.max", "4096\n");
    write_text("v2/outer/inner/memory.max", "max\n");
    write_text("proc/self/cgroup", "0::/outer/inner\n");
    write_text("proc/self/mountinfo", V2_MOUNT);
    ck_assert_double_eq(kj_cpu_memory_bytes("."), 4096);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_block_runs_once_whatever_the_threads_and_callers, 0, 4);
    tcase_add_test(tests, every_helper_wakes_in_the_callers_rounding_and_takes_no_signal);
    tcase_add_test(tests, any_number_of_callers_run_at_once);
    tcase_add_test(tests, blocks_that_are_soon_over_stay_with_the_caller);
    tcase_add_test(tests, threads_come_from_the_option_then_the_environment_then_the_affinity);
    tcase_add_loop_test(tests, quota_is_the_tightest_above_the_process, 0, KJ_COUNT(CONTAINERS));
    tcase_add_test(tests, memory_limit_is_the_tightest_above_the_process);
}
