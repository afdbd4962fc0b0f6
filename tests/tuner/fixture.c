#include "tests/tuner/fixture.h"

#include "base/file.h"
#include "runtime/runtime.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* A work-item makes one row. The faulty modes are as fast as FAST, so only verification keeps them from winning. */
static const char KERNEL[] =
    "#pragma kjit op faulty\n"
    "#pragma kjit in x: f32[4, 256]\n"
    "#pragma kjit out y: f32[4, 250] strides(256, 1)\n"
    "#pragma kjit scalar alpha: f32 = 1.0 also 3.0\n"
    "#pragma kjit tune MODE = [%s]\n"
    "#pragma kjit workspace w: f32[4, 256]\n"
    "#pragma kjit launch faulty(x, y, w, alpha) grid(4) block(1)\n"
    "enum { SLOW, FAST, MIDDLING, CRASHES, HANGS, WRITES_BEFORE_START, WRITES_PAST_END, UPDATES_PAST_END,\n"
    "       OVERRUNS_WORKSPACE, WRITES_INPUT, WRITES_PADDING, WRITES_NOTHING, READS_STALE_WORKSPACE,\n"
    "       GETS_ONE_WRONG, IGNORES_ALPHA, DOES_NOT_COMPILE, WRITES_ZEROS };\n"
    "typedef char compiles[MODE == DOES_NOT_COMPILE ? -1 : 1];\n"
    "__kernel void faulty(volatile __global float *x, volatile __global float *y, __global float *w, float alpha)\n"
    "{\n"
    "    int first = get_global_id(0) * 256, end = first + 250;\n"
    "    int repeats = MODE == SLOW ? 40000 : MODE == MIDDLING ? 4000 : MODE == WRITES_NOTHING ? 0 : 1;\n"
    "    for (int i = first; i < end && MODE != READS_STALE_WORKSPACE; i++)\n"
    "        w[i] = MODE == IGNORES_ALPHA ? x[i] : alpha * x[i];\n"
    "    for (int repeat = 0; repeat < repeats; repeat++)\n"
    "        for (int i = first; i < end; i++)\n"
    "            y[i] = MODE == WRITES_ZEROS ? 0 : w[i] + 1;\n"
    "    if (get_global_id(0) < 3)\n"
    "        return;\n"
    "    if (MODE == CRASHES) y[1L << 60] = 1;\n"
    "    while (MODE == HANGS && x[0] < 10) {}\n"
    "    if (MODE == WRITES_BEFORE_START) y[-2] = 1;\n"
    "    if (MODE == WRITES_PAST_END) y[end] = 1;\n"
    "    if (MODE == UPDATES_PAST_END) y[end] += x[1024];\n"
    "    if (MODE == OVERRUNS_WORKSPACE) w[1030] = 1;\n"
    "    if (MODE == WRITES_INPUT) x[1023] = 7;\n"
    "    if (MODE == WRITES_PADDING) y[251] = 0;\n"
    "    if (MODE == GETS_ONE_WRONG) y[end - 1] = 42;\n"
    "}\n";

static kjit_status read_facts(kj_facts *out)
{
    kj_device *device;
    KJ_TRY(kj_device_open("opencl", &device));
    *out = *kj_device_facts(device);
    kj_device_close(device);
    return KJIT_OK;
}

/* A driver's threads would not survive the fork that starts each test, so a child does the looking. */
bool has_opencl_device(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(read_facts(&(kj_facts){0}));
    int status = -1;
    waitpid(child, &status, 0);
    if (status != 0)
        skip_tests("tuning on a device", "there is no OpenCL device");
    return status == 0;
}

static kjit_status keep(void *user, const kj_trial *trial)
{
    fixture *test = user;
    kj_trial copy = *trial;
    KJ_NEED(copy.config = kj_copy_text(arena, trial->config));
    KJ_NEED(copy.reason = kj_copy_text(arena, trial->reason));
    KJ_EACH (earlier, test->kept) {
        if (kj_same(earlier->config, copy.config)) {
            *earlier = copy;
            return KJIT_OK;
        }
    }
    KJ_NEED(KJ_PUSH(arena, &test->kept, copy));
    return KJIT_OK;
}

fixture *fixture_of(const kj_problem *problem)
{
    fixture *test = KJ_NEW(arena, fixture, 1);
    assert_ok(read_facts(&test->facts));
    assert_ok(kj_problem_space(arena, problem, &test->facts, &test->space));
    test->tuning = (kj_tuning){
        .problem = problem, .facts = &test->facts, .space = &test->space, .seed = 1, .keep = keep, .user = test};
    return test;
}

fixture *fixture_of_modes(const int *modes, size_t count)
{
    kj_text values = {.arena = arena};
    kj_names hints = {0};
    for (size_t i = 0; i < count; i++) {
        kj_text_add(&values, "%s%d", i ? ", " : "", modes[i]);
        ck_assert(KJ_PUSH(arena, &hints, mode_config(modes[i])));
    }
    const kj_op *op;
    const kj_problem *problem;
    assert_ok(kj_op_parse(arena, "faulty.cl", kj_format(arena, KERNEL, kj_text_string(&values)), &op));
    assert_ok(kj_problem_of(arena, op, (kj_words){0}, (kj_sightings){0}, &problem));

    fixture *test = fixture_of(problem);
    test->tuning.hints = hints;
    return test;
}

const char *mode_config(int mode)
{
    return kj_format(arena, "MODE=%d", mode);
}

kjit_status tune(fixture *test)
{
    test->tuning.history = (kj_trials){0};
    KJ_EACH (trial, test->kept)
        ck_assert(KJ_PUSH(arena, &test->tuning.history, *trial));
    return kj_tune(arena, &test->tuning, &test->tuned);
}

const kj_trial *kept_trial(const fixture *test, int mode)
{
    KJ_EACH (trial, test->kept)
        if (kj_same(trial->config, mode_config(mode)))
            return trial;
    ck_abort_msg("no trial of MODE=%d was kept", mode);
}

void use_worker_script(const char *commands)
{
    write_text("worker.sh", kj_format(arena, "#!/bin/sh\n%s\n", commands));
    ck_assert_int_eq(chmod("worker.sh", 0700), 0);
    setenv("KJIT_WORKER", "./worker.sh", 1);
}

void count_workers(void)
{
    write_text("workers", "");
    use_worker_script("echo $$ >> workers; exec '" BUILD_DIR "/kjit-worker'");
}

int started_workers(int *latest_pid)
{
    kj_blob file;
    assert_ok(kj_file_read(arena, "workers", 4096, &file));
    int count = 0;
    for (const char *line = file.data; *line; line = strchr(line, '\n') + 1, count++)
        if (latest_pid)
            *latest_pid = (int)strtol(line, NULL, 10);
    return count;
}
