#include "codegen/embedded.h"

#include "base/text.h"

kjit_status kj_embedded_find(const char *path, kj_blob *out)
{
    for (const kj_embedded_file *file = kj_embedded_files; file->path; file++) {
        if (kj_same(file->path, path)) {
            *out = (kj_blob){file->text, strlen(file->text)};
            return KJIT_OK;
        }
    }
    return KJ_BAD_INPUT("there is no built-in template '%s'", path);
}
