#include "api/context.h"

#include <stdlib.h>

struct kjit_pinned {
    kjit_context *ctx;
    kj_pinned memory;
};

kjit_status kjit_pinned_create(kjit_context *ctx, size_t bytes, kjit_pinned **out)
{
    KJ_REQUIRE(out);
    *out = NULL;
    KJ_TRY(kj_context_check(ctx));

    kjit_pinned *pinned;
    KJ_NEED(pinned = malloc(sizeof *pinned));
    pinned->ctx = kj_context_hold(ctx);
    kjit_status status = kj_device_pin(ctx->device, bytes, &pinned->memory);
    if (status == KJIT_OK)
        *out = pinned;
    else
        kjit_pinned_destroy(pinned);
    return status;
}

void *kjit_pinned_data(const kjit_pinned *pinned)
{
    return pinned ? pinned->memory.data : NULL;
}

void kjit_pinned_destroy(kjit_pinned *pinned)
{
    if (!pinned || !kj_context_is_ours(pinned->ctx))
        return;
    kj_device_unpin(pinned->ctx->device, pinned->memory);
    kj_context_release(pinned->ctx);
    free(pinned);
}
