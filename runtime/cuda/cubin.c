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
