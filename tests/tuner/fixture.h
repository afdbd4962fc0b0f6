/* Tuning small problems on the first OpenCL device, and recording what the tuner reports. */
#pragma once

#include "tests/support/test.h"
#include "tuner/tuner.h"

/* The values of MODE in the test kernel, which computes y = alpha * x + 1 over 4 rows of 250 with a stride of 256. */
enum {
    SLOW,
    FAST,
    MIDDLING,
    CRASHES,
    HANGS,
    WRITES_BEFORE_START,
    WRITES_PAST_END,
    UPDATES_PAST_END,
    OVERRUNS_WORKSPACE,
    WRITES_INPUT,
    WRITES_PADDING,
    WRITES_NOTHING,
    READS_STALE_WORKSPACE,
    GETS_ONE_WRONG,
    IGNORES_ALPHA,
    DOES_NOT_COMPILE,
    WRITES_ZEROS,
};

typedef struct fixture {
    kj_tuning tuning;
    kj_facts facts;
    kj_space space;
    kj_tuned tuned;
    kj_trials kept; /* as a store would hold them: the latest of each config, in order of the first */
} fixture;

/* Calls skip_tests if there is none. */
bool has_opencl_device(void);

fixture *fixture_of(const kj_problem *problem);

/* The test kernel with these values of MODE, of which the first is the default. They are tried in order. */
fixture *fixture_of_modes(const int *modes, size_t count);
#define WITH_MODES(...) fixture_of_modes((int[]){__VA_ARGS__}, KJ_COUNT(((int[]){__VA_ARGS__})))

const char *mode_config(int mode);

/* Tunes, with what has been kept so far as the history. */
kjit_status tune(fixture *test);

const kj_trial *kept_trial(const fixture *test, int mode);

/* Has KJIT_WORKER name a shell script. */
void use_worker_script(const char *commands);

/* From now on, each worker notes its process number; `started_workers` counts them, and gives the latest. */
void count_workers(void);
int started_workers(int *latest_pid);
