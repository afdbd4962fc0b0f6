/* A program that is compiled on a thread of its own, while the worker gets on with other orders. For CUDA that thread
 * never calls the driver: loading a module may stall the whole context, so it is left to the thread that times. */
#pragma once

#include "runtime/runtime.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

typedef struct kj_build {
    int64_t number;
    struct kj_build *next; /* for the owner's list */
    kj_recipe recipe;
    kj_program *program;     /* only to be read once it has been awaited */
    atomic_bool is_compiled; /* or has failed to be */
    bool is_awaited;

    kj_arena arena;
    kj_device *device;
    kj_blob binary;
    pthread_t thread;
    sem_t *bell;
    bool is_under_way;
    kjit_status status;
    char error[KJ_ERROR_BYTES];
} kj_build;

/* `recipe` is as kj_recipe_write leaves it. With a `twin`, which has the same key, nothing is compiled.
 * `bell` is posted once `is_compiled` is set. */
kjit_status kj_build_start(kj_device *device, kj_blob recipe, kj_program *twin, sem_t *bell, kj_build **out);

/* Waits for the build to end, and gives its status. */
kjit_status kj_build_await(kj_build *build);

/* Waits as well. */
void kj_build_free(kj_build *build);
