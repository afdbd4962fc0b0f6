#include "tuner/worker/guarded.h"

enum { GUARD_BYTES = 64 << 10 };

/* The commonest overrun updates an element past the end from others past the end, and arithmetic hands a quiet NaN on
 * unchanged. So floats get a signalling NaN, which arithmetic alters; and the salt makes a plain copy show as well. */
static uint64_t guard_bits(kj_dtype dtype, uint8_t salt)
{
    switch (dtype) {
    case KJ_F16:
        return 0x7d00U | salt;
    case KJ_BF16:
        return 0x7fa0U | salt;
    case KJ_F32:
        return 0x7fa00000U | salt;
    case KJ_F64:
        return 0x7ff4000000000000U | salt;
    default:
        return 0xa5a5a5a5a5a5a5a0U ^ salt;
    }
}

static void make_zone(const kj_guarded *memory, uint8_t zone[GUARD_BYTES])
{
    uint64_t bits = guard_bits(memory->dtype, memory->salt);
    size_t item_bytes = kj_dtype_bytes(memory->dtype);
    for (size_t i = 0; i < item_bytes; i++)
        zone[i] = (uint8_t)(bits >> 8 * i);
    for (size_t filled = item_bytes; filled < GUARD_BYTES; filled *= 2)
        memcpy(zone + filled, zone, filled);
}

static kj_ptr zone_before(const kj_guarded *memory)
{
    return (kj_ptr){memory->data.base, memory->data.offset_bytes - GUARD_BYTES};
}

static kj_ptr zone_after(const kj_guarded *memory)
{
    return kj_ptr_add(memory->data, memory->bytes);
}

kjit_status kj_guarded_alloc(kj_device *device, const kj_buffer *buffer, size_t index, size_t skew_bytes,
                             kj_guarded *out)
{
    kj_ptr allocation;
    KJ_TRY(kj_device_alloc(device, GUARD_BYTES + skew_bytes + buffer->bytes + GUARD_BYTES, &allocation));
    *out = (kj_guarded){
        .data = kj_ptr_add(allocation, GUARD_BYTES + skew_bytes),
        .bytes = buffer->bytes,
        .dtype = buffer->dtype,
        .salt = (uint8_t)index,
        .allocation = allocation,
    };
    return KJIT_OK;
}

void kj_guarded_free(kj_device *device, kj_guarded *memory)
{
    if (memory->data.base)
        kj_device_free(device, memory->allocation);
    *memory = (kj_guarded){0};
}

kjit_status kj_guarded_arm(kj_device *device, const kj_guarded *memory)
{
    uint8_t zone[GUARD_BYTES];
    make_zone(memory, zone);
    KJ_TRY(kj_device_write(device, zone_before(memory), zone, GUARD_BYTES));
    return kj_device_write(device, zone_after(memory), zone, GUARD_BYTES);
}

/* The zone lies at `at`, which is `from_data_bytes` on from the start of the data. */
static kjit_status check_zone(kj_device *device, const kj_guarded *memory, const char *name, kj_ptr at,
                              int64_t from_data_bytes)
{
    uint8_t want[GUARD_BYTES], got[GUARD_BYTES];
    make_zone(memory, want);
    KJ_TRY(kj_device_read(device, got, at, GUARD_BYTES));
    if (memcmp(got, want, GUARD_BYTES) == 0)
        return KJIT_OK;

    int64_t first = 0, item_bytes = (int64_t)kj_dtype_bytes(memory->dtype);
    while (got[first] == want[first])
        first++;
    int64_t index = from_data_bytes / item_bytes + first / item_bytes;
    return KJ_FAIL(KJIT_ERROR_TUNING, "wrote %s[%lld], %s", name, (long long)index,
                   index < 0 ? "before the start" : "past the end");
}

kjit_status kj_guarded_check(kj_device *device, const kj_guarded *memory, const char *name)
{
    KJ_TRY(check_zone(device, memory, name, zone_before(memory), -GUARD_BYTES));
    return check_zone(device, memory, name, zone_after(memory), (int64_t)memory->bytes);
}
