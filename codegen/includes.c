/* Bringing other files into a template. Their text goes into the source, so that it is hashed with the rest and the
 * compiler needs no search path. */
#include "base/file.h"
#include "codegen/embedded.h"
#include "codegen/evaluate.h"
#include "codegen/reader.h"

#include <unistd.h>

enum { MAX_FILES = 256 };

/* A user's file is named from the folder of the one that includes it. Null if memory ran out. */
static const char *path_of(kj_template_reader *r, const char *name)
{
    const char *slash = *name == '/' ? NULL : strrchr(r->place.file, '/');
    return kj_format(r->arena, "%.*s%s", slash ? (int)(slash + 1 - r->place.file) : 0, r->place.file, name);
}

static kjit_status load(kj_template_reader *r, const char *path, kj_blob *out)
{
    if (++r->file_count > MAX_FILES)
        return KJ_BAD_INPUT("more than %d files are included", MAX_FILES);
    return r->op->is_builtin ? kj_embedded_find(path, out) : kj_file_read(r->arena, path, KJ_MAX_TEMPLATE_BYTES, out);
}

kjit_status kj_find_fragment(kj_template_reader *r, const char **path, kj_blob *text)
{
    const kj_expr *name;
    KJ_TRY(kj_expr_parse(r->arena, r->at, &name));
    if (name->kind != KJ_EXPR_CONSTANT || name->value.kind != KJ_STRING)
        return KJ_EXPECTED("a file's name in quotes", r->at);
    KJ_NEED(*path = r->op->is_builtin ? name->value.string : path_of(r, name->value.string));
    return load(r, *path, text);
}

static kjit_status add_line(kj_template_reader *r, kj_place place, const char *line)
{
    KJ_NEED(line && KJ_PUSH(r->arena, r->body, (kj_node){.kind = KJ_NODE_TEXT, .place = place, .text = line}));
    return KJIT_OK;
}

/* `#pragma once` means nothing to a compiler that sees one file, so a guard stands in for it. */
static kjit_status read_guarded(kj_template_reader *r, const char *path, kj_blob text, kj_hash hash)
{
    const char *heading;
    kj_place place = r->place;
    bool is_once = strstr(text.data, "pragma once");
    if (is_once) {
        KJ_TRY(add_line(r, place, kj_format(r->arena, "#ifndef KJ_ONCE_%s\n", kj_hash_to_hex(hash).text)));
        KJ_TRY(add_line(r, place, kj_format(r->arena, "#define KJ_ONCE_%s\n", kj_hash_to_hex(hash).text)));
    }
    KJ_TRY(kj_read_template(r, path, text, &heading));
    return is_once ? add_line(r, place, "#endif\n") : KJIT_OK;
}

kjit_status kj_read_header(kj_template_reader *r, const char *name, bool *is_found)
{
    const char *path;
    kj_blob text;
    KJ_NEED(path = path_of(r, name));
    *is_found = !r->op->is_builtin && access(path, F_OK) == 0;
    if (!*is_found)
        return KJIT_OK;
    KJ_TRY_AT(r->place, load(r, path, &text));

    /* Headers that include each other rely on their guards to skip the one that is open already. */
    kj_hash hash = kj_hash_bytes(text.data, text.bytes);
    KJ_EACH (open, r->open_headers)
        if (kj_hash_equal(*open, hash))
            return KJIT_OK;
    KJ_NEED(KJ_PUSH(r->arena, &r->open_headers, hash));
    KJ_TRY(read_guarded(r, path, text, hash));
    r->open_headers.count--;
    return KJIT_OK;
}
