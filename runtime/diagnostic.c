/* Compilers spell an error in three ways:
 *
 *     error: FILE:LINE:COLUMN: message     PoCL
 *     FILE:LINE:COLUMN: error: message     other OpenCL drivers, gcc and clang
 *     FILE(LINE): error: message           NVRTC */
#include "runtime/diagnostic.h"

#include <ctype.h>

typedef struct diagnostic {
    const char *file, *line, *message;
    int file_length, line_length;
} diagnostic;

/* The length of `text` without the white space at its end. */
static int trimmed_length(const char *text)
{
    size_t length = strnlen(text, KJ_ERROR_BYTES);
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    return (int)length;
}

/* What follows the next ": " before `end`, or null. */
static const char *next_field(const char *at, const char *end)
{
    const char *separator = memmem(at, (size_t)(end - at), ": ", 2);
    return separator ? separator + 2 : NULL;
}

static bool parse_place(const char *start, const char *end, diagnostic *out)
{
    for (const char *at = start; at < end; at++) {
        size_t digits = strspn(at + 1, "0123456789");
        const char *after = at + 1 + digits;
        if (digits && ((*at == ':' && *after == ':') || (*at == '(' && kj_starts_with(after, "):")))) {
            *out = (diagnostic){start, at + 1, next_field(after, end), (int)(at - start), (int)digits};
            return out->message != NULL;
        }
    }
    return false;
}

static bool parse_error(const char *start, const char *end, diagnostic *out)
{
    if (kj_starts_with(start, "error: "))
        return parse_place(next_field(start, end), end, out);
    if (!parse_place(start, end, out))
        return false;

    const char *severity = out->message; /* "warning", "error", "fatal error", "error #20-D" and the like */
    out->message = next_field(severity, end);
    return out->message && memmem(severity, (size_t)(out->message - severity), "error", strlen("error"));
}

void kj_set_compile_error(const kj_recipe *recipe, const char *log)
{
    for (const char *start = log; *start;) {
        const char *end = strchrnul(start, '\n');
        diagnostic first;
        if (parse_error(start, end, &first)) {
            kj_set_error("%.*s:%.*s: %.*s", first.file_length, first.file, first.line_length, first.line,
                         trimmed_length(first.message), first.message);
            return;
        }
        start = *end ? end + 1 : end;
    }
    kj_set_error("%s: the compiler refused the source: %.*s",
                 recipe->steps.count ? recipe->steps.items[0].where : "kernel", trimmed_length(log), log);
}
