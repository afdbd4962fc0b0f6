/* Shared libraries that are opened at run time. None is ever closed: drivers leave threads and exit handlers. */
#pragma once

#include "base/hash.h"
#include "base/text.h"

#include <pthread.h>
#include <sys/types.h>

/* A function of a library, and where its address goes. */
typedef struct kj_symbol {
    const char *name;
    void *slot;
} kj_symbol;

/* Fills in every slot, or names the first function that `library` lacks. `title` is what the error calls it. */
kjit_status kj_library_bind(void *library, const char *title, const kj_symbol *symbols, size_t count);

/* Tells apart builds of the library that defines `symbol`, even those that report one version. */
kj_hash_hex kj_library_build(void *library, const char *symbol);

/* The outcome of loading a library: `static kj_once once = {.lock = PTHREAD_MUTEX_INITIALIZER};` */
typedef struct kj_once {
    pthread_mutex_t lock;
    pid_t loaded_by; /* 0 until then */
    kjit_status status;
    char error[1024];
} kj_once;

/* Calls `load` the first time. Every call, on any thread, gives the status and the error that it gave. */
kjit_status kj_load_once(kj_once *once, kjit_status (*load)(void));

/* The same for a driver. Its threads stay with the process that loaded it, so this fails in a child forked since. */
kjit_status kj_load_driver_once(kj_once *once, kjit_status (*load)(void));
