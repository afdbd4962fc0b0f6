/* Finding things in a whole 64-bit ELF file that is in memory, and aligned. */
#pragma once

#include "base/text.h"

#include <elf.h>

typedef struct emu_symbols {
    const Elf64_Sym *items;
    size_t count;
    const char *names;
} emu_symbols;

static inline const Elf64_Shdr *emu_elf_sections(const Elf64_Ehdr *file)
{
    return (const Elf64_Shdr *)((const char *)file + file->e_shoff);
}

/* The section named `prefix` and then `name`. It is empty if there is none; one that takes no room has only a size. */
static inline kj_blob emu_elf_section(const Elf64_Ehdr *file, const char *prefix, const char *name)
{
    const Elf64_Shdr *sections = emu_elf_sections(file);
    for (size_t i = 0; i < file->e_shnum; i++) {
        const char *whole = (const char *)file + sections[file->e_shstrndx].sh_offset + sections[i].sh_name;
        if (kj_starts_with(whole, prefix) && kj_same(whole + strlen(prefix), name))
            return (kj_blob){(const char *)file + sections[i].sh_offset, sections[i].sh_size};
    }
    return (kj_blob){"", 0};
}

static inline emu_symbols emu_elf_symbols(const Elf64_Ehdr *file)
{
    kj_blob table = emu_elf_section(file, ".symtab", "");
    return (emu_symbols){table.data, table.bytes / sizeof(Elf64_Sym), emu_elf_section(file, ".strtab", "").data};
}
