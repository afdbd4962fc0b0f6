#include "runtime/library.h"

#include <dlfcn.h>
#include <stdio.h>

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
    if (!once->is_done) {
        once->status = load();
        snprintf(once->error, sizeof once->error, "%s", kjit_error());
        once->is_done = true;
    }
    pthread_mutex_unlock(&once->lock);
    return once->status == KJIT_OK ? KJIT_OK : KJ_FAIL(once->status, "%s", once->error);
}
