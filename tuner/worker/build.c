#include "tuner/worker/build.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

/* Compiles fill every core, and must not keep the threads that feed the GPU waiting. Linux sets this for one thread. */
static void give_way(void)
{
    enum { NICENESS = 5 };
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS);
}

/* Leaves a binary, or else a program. */
static kjit_status compile(kj_build *build)
{
    const kj_facts *facts = kj_device_facts(build->device);
    if (build->binary.data)
        return KJIT_OK;
    if (facts->language != KJ_CUDA)
        return kj_program_build(build->device, &build->recipe, &build->program);
    give_way();
    return kj_cuda_compile(&build->arena, &build->recipe, facts, KJ_CUBIN, &build->binary);
}

/* The last error is each thread's own. */
static void keep_status(kj_build *build, kjit_status status)
{
    build->status = status;
    snprintf(build->error, sizeof build->error, "%s", kjit_error());
}

static void *compile_and_ring(void *user)
{
    kj_build *build = user;
    keep_status(build, compile(build));
    build->is_compiled = true;
    sem_post(build->bell);
    return NULL;
}

static kjit_status start_thread(kj_build *build, kj_blob recipe, kj_program *twin)
{
    KJ_TRY(kj_recipe_read(&build->arena, &(kj_reader){.rest = recipe}, &build->recipe));
    if (twin)
        KJ_TRY(kj_program_binary(twin, &build->arena, &build->binary));

    int error = pthread_create(&build->thread, NULL, compile_and_ring, build);
    if (error)
        return KJ_FAIL(KJIT_ERROR_SYSTEM, "cannot start a thread to compile on: %s", strerror(error));
    build->is_under_way = true;
    return KJIT_OK;
}

static void join_thread(kj_build *build)
{
    if (build->is_under_way)
        pthread_join(build->thread, NULL);
    build->is_under_way = false;
}

kjit_status kj_build_start(kj_device *device, kj_blob recipe, kj_program *twin, sem_t *bell, kj_build **out)
{
    kj_build *build;
    KJ_NEED(build = calloc(1, sizeof *build));
    build->device = device;
    build->bell = bell;
    kjit_status status = start_thread(build, recipe, twin);
    if (status == KJIT_OK)
        *out = build;
    else
        kj_build_free(build);
    return status;
}

static kjit_status load(kj_build *build)
{
    kjit_status status = kj_program_load(build->device, &build->recipe, build->binary, &build->program);
    if (status == KJIT_ERROR_DEVICE)
        return KJ_FAIL(status, "%s (the compiler is %s)", kjit_error(), kj_device_facts(build->device)->compiler);
    return status;
}

kjit_status kj_build_await(kj_build *build)
{
    join_thread(build);
    build->is_awaited = true;
    if (build->status == KJIT_OK && !build->program)
        keep_status(build, load(build));
    return build->status == KJIT_OK ? KJIT_OK : KJ_FAIL(build->status, "%s", build->error);
}

void kj_build_free(kj_build *build)
{
    join_thread(build);
    if (build->status == KJIT_OK && build->program)
        kj_program_free(build->program);
    kj_arena_free(&build->arena);
    free(build);
}
