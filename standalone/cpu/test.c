#include "standalone/test.h"
#include "standalone/cpu/interface.h"

static kjit_status kj_open_test(int place, kj_attempt *out)
{
    return place ? KJ_BAD_INPUT("the only device is 0") : kj_from_export(exported_open(0, &out->ctx));
}

static void kj_close_test(kj_attempt *attempt)
{
    (void)attempt;
}

static kjit_status kj_upload(const char *data, size_t bytes, void **out)
{
    KJ_NEED(posix_memalign(out, 256, bytes) == 0);
    memcpy(*out, data, bytes);
    return KJIT_OK;
}

static kjit_status kj_download(const kj_attempt *attempt, void *memory, size_t bytes, char *data)
{
    (void)attempt;
    memcpy(data, memory, bytes);
    return KJIT_OK;
}

static void kj_discard(void *memory)
{
    free(memory);
}
