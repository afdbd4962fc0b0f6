#include "tuner/worker/build.h"

#include <stdio.h>
#include <stdlib.h>

static void *make_program(void *user)
{
    kj_build *build = user;
    if (build->binary.data)
        build->status = kj_program_load(build->device, &build->recipe, build->binary, &build->program);
    else
        build->status = kj_program_build(build->device, &build->recipe, &build->program);
    snprintf(build->error, sizeof build->error, "%s", kjit_error()); /* the last error is this thread's own */
    return NULL;
}

static kjit_status start_thread(kj_build *build, kj_blob recipe, kj_program *twin)
{
    KJ_TRY(kj_recipe_read(&build->arena, &(kj_reader){.rest = recipe}, &build->recipe));
    if (twin)
        KJ_TRY(kj_program_binary(twin, &build->arena, &build->binary));

    int error = pthread_create(&build->thread, NULL, make_program, build);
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

kjit_status kj_build_start(kj_device *device, kj_blob recipe, kj_program *twin, kj_build **out)
{
    kj_build *build;
    KJ_NEED(build = calloc(1, sizeof *build));
    build->device = device;
    kjit_status status = start_thread(build, recipe, twin);
    if (status == KJIT_OK)
        *out = build;
    else
        kj_build_free(build);
    return status;
}

kjit_status kj_build_await(kj_build *build)
{
    join_thread(build);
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
