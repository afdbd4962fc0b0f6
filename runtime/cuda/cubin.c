#include "runtime/cuda/cubin.h"

#include <elf.h>

static bool holds_table(kj_blob blob, uint64_t offset_bytes, size_t count, size_t entry_bytes)
{
    return offset_bytes <= blob.bytes && count * entry_bytes <= blob.bytes - offset_bytes;
}

kjit_status kj_cubin_check(kj_blob blob)
{
    Elf64_Ehdr header = {0};
    if (blob.bytes >= sizeof header)
        memcpy(&header, blob.data, sizeof header);
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_machine != EM_CUDA)
        return KJ_BAD_INPUT("the binary (%zu bytes) is not a cubin", blob.bytes);

    /* These tables come last in the file. */
    if (!holds_table(blob, header.e_shoff, header.e_shnum, header.e_shentsize) ||
        !holds_table(blob, header.e_phoff, header.e_phnum, header.e_phentsize))
        return KJ_BAD_INPUT("the cubin is cut short, at %zu bytes", blob.bytes);
    return KJIT_OK;
}

/* ---- The table of names: terminated strings, and then this ---- */

typedef struct footer {
    uint64_t table_bytes;
    char magic[8];
} footer;

static const char MAGIC[8] = "kj-name";

kjit_status kj_cubin_add_names(kj_arena *arena, kj_blob *cubin, kj_names pairs)
{
    if (!pairs.count)
        return KJIT_OK;
    kj_text whole = {.arena = arena};
    kj_text_append(&whole, cubin->data, cubin->bytes);
    KJ_EACH (name, pairs)
        kj_text_append(&whole, *name, strlen(*name) + 1);
    footer end = {.table_bytes = whole.length - cubin->bytes};
    memcpy(end.magic, MAGIC, sizeof MAGIC);
    kj_text_append(&whole, &end, sizeof end);
    KJ_NEED(!whole.failed);
    *cubin = (kj_blob){whole.data, whole.length};
    return KJIT_OK;
}

const char *kj_cubin_lowered_name(kj_blob cubin, const char *name)
{
    footer found;
    const char *end = (const char *)cubin.data + cubin.bytes - sizeof found;
    memcpy(&found, end, sizeof found);
    if (memcmp(found.magic, MAGIC, sizeof MAGIC) != 0 || found.table_bytes > cubin.bytes - sizeof found)
        return name;

    /* The magic ends in a zero, so no string runs past the blob. */
    for (const char *at = end - found.table_bytes, *lowered; at < end && (lowered = strchr(at, 0) + 1) < end;
         at = strchr(lowered, 0) + 1)
        if (kj_same(at, name))
            return lowered;
    return name;
}
