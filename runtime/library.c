#include "runtime/library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

kjit_status kj_library_bind(void *library, const char *title, const kj_symbol *symbols, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(library, symbols[i].name);
        if (!address)
            return KJ_FAIL(KJIT_ERROR_UNAVAILABLE, "%s lacks the function %s: install a newer version", title,
                           symbols[i].name);
        memcpy(symbols[i].slot, &address, sizeof address);
    }
    return KJIT_OK;
}

/* A library's first page holds the size of each of its segments, and the linker's build ID. */
kj_hash_hex kj_library_build(void *library, const char *symbol)
{
    enum { PAGE_BYTES = 4096 };
    Dl_info place;
    if (!dladdr(dlsym(library, symbol), &place))
        return (kj_hash_hex){"unknown"};
    return kj_hash_to_hex(kj_hash_bytes(place.dli_fbase, PAGE_BYTES));
}

kjit_status kj_load_once(kj_once *once, kjit_status (*load)(void))
{
    pthread_mutex_lock(&once->lock);
    if (!once->loaded_by) {
        once->status = load();
        snprintf(once->error, sizeof once->error, "%s", kjit_error());
        once->loaded_by = getpid();
    }
    pthread_mutex_unlock(&once->lock);
    return once->status == KJIT_OK ? KJIT_OK : KJ_FAIL(once->status, "%s", once->error);
}

kjit_status kj_load_driver_once(kj_once *once, kjit_status (*load)(void))
{
    KJ_TRY(kj_load_once(once, load));
    if (once->loaded_by != getpid())
        return KJ_FAIL(KJIT_ERROR_UNAVAILABLE,
                       "the driver was started before a fork, and does not survive one: fork before the first "
                       "kjit_open, or have the child run a new program");
    return KJIT_OK;
}
