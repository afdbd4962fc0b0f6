#include "tuner/rotation.h"

enum {
    CACHE_FILLS = 3, /* a GPU's cache does not simply evict its oldest line, so filling it once leaves much there */
    MEMORY_SHARE = 8,
    ALIGN_BYTES = 512, /* enough for an OpenCL sub-buffer */
};

/* Gives the bytes that a run touches: padding takes no room in the cache. */
static size_t lay_out(kj_rotation *rotation, const kj_array *arrays, const kj_bindings *bindings)
{
    size_t touched_bytes = 0;
    for (size_t i = 0; i < rotation->array_count; i++) {
        size_t bytes = arrays[i].bytes, offset_bytes = bindings->buffers[i].offset_bytes % ALIGN_BYTES;
        size_t element_bytes = (size_t)kj_shape_count(&arrays[i].shape) * kj_dtype_bytes(arrays[i].dtype);
        rotation->arrays[i].offset_bytes = rotation->copy_bytes + offset_bytes;
        rotation->arrays[i].bytes = bytes;
        rotation->copy_bytes += (offset_bytes + bytes + ALIGN_BYTES - 1) / ALIGN_BYTES * ALIGN_BYTES;
        touched_bytes += element_bytes < bytes ? element_bytes : bytes;
    }
    return touched_bytes;
}

size_t kj_rotated_arrays(const kj_array *arrays, size_t count, const kj_recipe *recipe, const kj_bindings *bindings,
                         kj_array out[KJ_MAX_BUFFERS])
{
    memmove(out, arrays, count * sizeof *arrays);
    for (size_t i = count; i < recipe->buffers.count; i++) {
        size_t bytes = recipe->buffers.items[i].role == KJ_PREPARED ? kj_bound_bytes(recipe, bindings, i) : 0;
        out[i] = (kj_array){.dtype = KJ_U8, .shape = {1, {(int64_t)bytes}}, .bytes = bytes};
        count = bytes ? i + 1 : count;
    }
    return count;
}

kjit_status kj_rotation_open(kj_device *device, const kj_array *arrays, size_t array_count, const kj_bindings *bindings,
                             kj_rotation *out)
{
    const kj_facts *facts = kj_device_facts(device);
    *out = (kj_rotation){.device = device, .array_count = array_count};
    size_t touched_bytes = lay_out(out, arrays, bindings);
    if (facts->is_cpu || touched_bytes == 0)
        return KJIT_OK;

    size_t wanted = (CACHE_FILLS * (size_t)facts->cache_bytes + touched_bytes - 1) / touched_bytes;
    size_t affordable = (size_t)facts->memory_bytes / MEMORY_SHARE / out->copy_bytes;
    size_t copies = wanted < affordable ? wanted : affordable;
    if (copies < 2)
        return KJIT_OK;

    kjit_status status = kj_device_alloc(device, copies * out->copy_bytes, &out->memory);
    if (status != KJIT_OK)
        return KJ_FAIL(status,
                       "%s; timing with a cold cache needs that for copies of the arrays, and cache=warm does not",
                       kjit_error());
    out->copies = copies;
    return KJIT_OK;
}

void kj_rotation_close(kj_rotation *rotation)
{
    kj_device_free(rotation->device, rotation->memory);
    *rotation = (kj_rotation){0};
}

static kj_ptr copy_at(const kj_rotation *rotation, size_t index)
{
    return kj_ptr_add(rotation->memory, index * rotation->copy_bytes);
}

kjit_status kj_rotation_fill(kj_rotation *rotation, const kj_bindings *bindings)
{
    if (!rotation->copies)
        return KJIT_OK;
    kj_device *device = rotation->device;
    for (size_t i = 0; i < rotation->array_count; i++)
        KJ_TRY(kj_device_copy(device, kj_ptr_add(rotation->memory, rotation->arrays[i].offset_bytes),
                              bindings->buffers[i], rotation->arrays[i].bytes));

    /* There may be thousands, so they double. Reading the latest ones leaves the first the coldest. */
    for (size_t filled = 1, more; filled < rotation->copies; filled += more) {
        more = filled < rotation->copies - filled ? filled : rotation->copies - filled;
        KJ_TRY(kj_device_copy(device, copy_at(rotation, filled), copy_at(rotation, filled - more),
                              more * rotation->copy_bytes));
    }
    rotation->next = 0;
    return kj_device_wait(device, NULL);
}

void kj_rotation_turn(kj_rotation *rotation, kj_bindings *bindings)
{
    if (!rotation->copies)
        return;
    for (size_t i = 0; i < rotation->array_count; i++)
        if (rotation->arrays[i].bytes)
            bindings->buffers[i] = kj_ptr_add(copy_at(rotation, rotation->next), rotation->arrays[i].offset_bytes);
    rotation->next = (rotation->next + 1) % rotation->copies;
}
