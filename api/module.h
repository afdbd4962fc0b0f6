/* Modules: the programs of a context, each loaded or compiled once however many plans and threads ask for it, and put
 * in the store as soon as its binary is worth keeping. */
#pragma once

#include "api/choice.h"
#include "runtime/runtime.h"

#include <stdatomic.h>

typedef enum kj_keeping {
    KJ_KEPT,
    KJ_AWAITS_RUN, /* the driver finishes compiling at the first run */
    KJ_DUE,
} kj_keeping;

typedef struct kj_module {
    kj_arena arena;
    kj_store_key key;
    kj_stored_recipe stored;
    kj_recipe recipe;
    kj_program *program;
    double compile_ms; /* 0 if it came from the store */
    _Atomic(kj_keeping) keeping;

    /* Guarded by the lock of its list. */
    struct kj_module *next;
    kj_hash id;
    size_t holders;
    bool is_ready;
} kj_module;

typedef struct kj_modules {
    pthread_mutex_t lock;
    pthread_cond_t settled; /* some module is now ready, or has failed */
    kj_module *first;
} kj_modules;

/* A choice, as the store and kj_module_get take it. */
kjit_status kj_choice_to_store(kj_arena *arena, const kj_choice *choice, const kj_facts *facts, kj_stored_recipe *out);

/* Takes the program from memory, the store or the compiler. Gives null if it would have to compile, and may not. */
kjit_status kj_module_get(kjit_context *ctx, const kj_store_key *key, const kj_stored_recipe *recipe, bool may_compile,
                          kj_module **out);
void kj_module_release(kjit_context *ctx, kj_module *module);

/* After a run is queued. True, once, if the module's binary has thereby become due. */
static inline bool kj_module_note_run(kj_module *module)
{
    kj_keeping awaited = KJ_AWAITS_RUN;
    return module->keeping == awaited && atomic_compare_exchange_strong(&module->keeping, &awaited, KJ_DUE);
}

/* Puts the binaries that are due in the store, which waits for their first runs. */
void kj_modules_keep(kjit_context *ctx);
