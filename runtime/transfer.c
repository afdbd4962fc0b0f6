/* Moving bytes to, from and within a device, and pinned memory for the host's end. */
#include "runtime/backend.h"

static kjit_status check_stream(const kj_device *device, void *stream)
{
    return stream && device->backend->check_stream ? device->backend->check_stream(stream) : KJIT_OK;
}

kjit_status kj_device_upload(kj_device *device, void *stream, kj_ptr to, const void *from, size_t bytes)
{
    KJ_TRY(check_stream(device, stream));
    if (!bytes)
        return KJIT_OK;
    KJ_TRY(device->backend->write(device, kj_stream_or_own(device, stream), to, from, bytes));
    device->uploaded_bytes += bytes;
    return kj_backlog_add(device, stream, KJIT_OK);
}

kjit_status kj_device_download(kj_device *device, void *stream, void *to, kj_ptr from, size_t bytes)
{
    KJ_TRY(check_stream(device, stream));
    if (!bytes)
        return KJIT_OK;
    KJ_TRY(device->backend->read(device, kj_stream_or_own(device, stream), to, from, bytes));
    device->downloaded_bytes += bytes;
    return kj_backlog_add(device, stream, KJIT_OK);
}

kjit_status kj_device_write(kj_device *device, kj_ptr to, const void *from, size_t bytes)
{
    KJ_TRY(kj_device_upload(device, NULL, to, from, bytes));
    return bytes ? kj_device_wait(device, NULL) : KJIT_OK;
}

kjit_status kj_device_read(kj_device *device, void *to, kj_ptr from, size_t bytes)
{
    KJ_TRY(kj_device_download(device, NULL, to, from, bytes));
    return bytes ? kj_device_wait(device, NULL) : KJIT_OK;
}

kjit_status kj_device_fill(kj_device *device, kj_ptr to, uint8_t byte, size_t bytes)
{
    return bytes ? kj_backlog_add(device, NULL, device->backend->fill(device, device->stream, to, byte, bytes))
                 : KJIT_OK;
}

kjit_status kj_device_copy(kj_device *device, kj_ptr to, kj_ptr from, size_t bytes)
{
    return bytes ? kj_backlog_add(device, NULL, device->backend->copy(device, to, from, bytes)) : KJIT_OK;
}

kj_traffic kj_device_traffic(const kj_device *device)
{
    return (kj_traffic){device->uploaded_bytes, device->downloaded_bytes};
}

static kjit_status pin(kj_device *device, size_t bytes, kj_pinned *out)
{
    if (!device->backend->pin)
        return device->backend->alloc(device, bytes, &out->data);
    return device->backend->pin(device, bytes, out);
}

kjit_status kj_device_pin(kj_device *device, size_t bytes, kj_pinned *out)
{
    *out = (kj_pinned){0};
    kjit_status status = pin(device, bytes ? bytes : 1, out);
    if (status == KJIT_ERROR_MEMORY && kj_device_trim(device)) /* the two may be one memory */
        status = pin(device, bytes ? bytes : 1, out);
    if (status != KJIT_OK)
        return KJ_FAIL(status, "cannot pin %zu bytes for %s: %s", bytes, device->facts.device, kjit_error());
    return KJIT_OK;
}

void kj_device_unpin(kj_device *device, kj_pinned memory)
{
    if (!memory.data)
        return;
    kj_backlog_wait_for_all(device);
    if (device->backend->unpin)
        device->backend->unpin(device, memory);
    else
        device->backend->free(device, memory.data);
}
