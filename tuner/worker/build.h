/* A program that is made on a thread of its own, while the worker gets on with other orders. */
#pragma once

#include "runtime/runtime.h"

#include <pthread.h>

typedef struct kj_build {
    int64_t number;
    struct kj_build *next; /* for the owner's list */
    kj_recipe recipe;
    kj_program *program; /* only to be read once it has been awaited */

    kj_arena arena;
    kj_device *device;
    kj_blob binary;
    pthread_t thread;
    bool is_under_way;
    kjit_status status;
    char error[KJ_ERROR_BYTES];
} kj_build;

/* `recipe` is as kj_recipe_write leaves it. With a `twin`, which has the same key, nothing is compiled. */
kjit_status kj_build_start(kj_device *device, kj_blob recipe, kj_program *twin, kj_build **out);

/* Waits for the build to end, and gives its status. */
kjit_status kj_build_await(kj_build *build);

/* Waits as well. */
void kj_build_free(kj_build *build);
