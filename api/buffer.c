#include "api/context.h"

#include <stdlib.h>

kjit_status kjit_buffer_create(kjit_context *ctx, size_t bytes, kjit_buffer **out)
{
    KJ_REQUIRE(out);
    *out = NULL;
    KJ_TRY(kj_context_check(ctx));

    kjit_buffer *buffer;
    KJ_NEED(buffer = malloc(sizeof *buffer));
    *buffer = (kjit_buffer){.ctx = kj_context_hold(ctx), .bytes = bytes};
    kjit_status status = kj_device_alloc(ctx->device, bytes, &buffer->memory);
    if (status == KJIT_OK)
        *out = buffer;
    else
        kjit_buffer_destroy(buffer);
    return status;
}

void kjit_buffer_destroy(kjit_buffer *buffer)
{
    if (!buffer || !kj_context_is_ours(buffer->ctx))
        return;
    if (buffer->is_lent) /* the caller's own work on it is unknown here, so only the driver may reuse it */
        kj_device_release(buffer->ctx->device, buffer->memory);
    else
        kj_device_free(buffer->ctx->device, buffer->memory);
    kj_context_release(buffer->ctx);
    free(buffer);
}

kjit_status kj_buffer_range(const kjit_buffer *buffer, size_t offset_bytes, size_t bytes, kj_ptr *out)
{
    KJ_REQUIRE(buffer);
    if (offset_bytes > buffer->bytes || bytes > buffer->bytes - offset_bytes)
        return KJ_BAD_INPUT("%zu bytes at offset %zu do not fit in a buffer of %zu bytes", bytes, offset_bytes,
                            buffer->bytes);
    *out = kj_ptr_add(buffer->memory, offset_bytes);
    return KJIT_OK;
}

static kjit_status check_copy(const kjit_buffer *buffer, size_t offset_bytes, const void *host, size_t bytes,
                              kj_ptr *out)
{
    KJ_TRY(kj_buffer_range(buffer, offset_bytes, bytes, out));
    if (bytes && !host)
        return KJ_BAD_INPUT("the host memory for a copy of %zu bytes is null", bytes);
    return kj_context_check(buffer->ctx);
}

kjit_status kjit_buffer_write(kjit_buffer *buffer, size_t offset_bytes, const void *from, size_t bytes)
{
    kj_ptr to;
    KJ_TRY(check_copy(buffer, offset_bytes, from, bytes, &to));
    return kj_device_write(buffer->ctx->device, to, from, bytes);
}

kjit_status kjit_buffer_read(kjit_buffer *buffer, size_t offset_bytes, void *to, size_t bytes)
{
    kj_ptr from;
    KJ_TRY(check_copy(buffer, offset_bytes, to, bytes, &from));
    return kj_device_read(buffer->ctx->device, to, from, bytes);
}

kjit_status kjit_buffer_upload(kjit_buffer *buffer, size_t offset_bytes, const void *from, size_t bytes, void *stream)
{
    kj_ptr to;
    KJ_TRY(check_copy(buffer, offset_bytes, from, bytes, &to));
    return kj_device_upload(buffer->ctx->device, stream, to, from, bytes);
}

kjit_status kjit_buffer_download(kjit_buffer *buffer, size_t offset_bytes, void *to, size_t bytes, void *stream)
{
    kj_ptr from;
    KJ_TRY(check_copy(buffer, offset_bytes, to, bytes, &from));
    return kj_device_download(buffer->ctx->device, stream, to, from, bytes);
}

void *kjit_buffer_native(kjit_buffer *buffer)
{
    if (!buffer)
        return NULL;
    buffer->is_lent = true;
    return buffer->memory.base;
}

kjit_status kjit_trim(kjit_context *ctx)
{
    KJ_TRY(kj_context_check(ctx));
    kj_device_trim(ctx->device);
    return KJIT_OK;
}
