#include "tests/cli/mtx_files.h"

#include <stdlib.h>
#include <sys/resource.h>

kj_mtx read_mtx(const char *path)
{
    kj_mtx mtx;
    assert_ok(kj_mtx_read(arena, path, &mtx));
    return mtx;
}

kj_mtx read_mtx_text(const char *text)
{
    write_text("x.mtx", text);
    return read_mtx("x.mtx");
}

kj_csr to_csr(kj_mtx mtx, bool is_halved)
{
    kj_csr csr;
    assert_ok(kj_mtx_to_csr(arena, &mtx, is_halved, &csr));
    ck_assert(csr.offsets[0] == 0 && csr.offsets[mtx.rows] == csr.count);
    return csr;
}

const char *spell_csr(kj_mtx mtx, bool is_halved)
{
    kj_csr csr = to_csr(mtx, is_halved);
    kj_text text = {.arena = arena};
    for (int64_t row = 0; row < mtx.rows; row++) {
        kj_text_add(&text, "[");
        for (int64_t i = csr.offsets[row]; i < csr.offsets[row + 1]; i++)
            kj_text_add(&text, "%s%lld:%g", i > csr.offsets[row] ? " " : "", (long long)csr.columns[i], csr.values[i]);
        kj_text_add(&text, "]");
    }
    return kj_text_string(&text);
}

void assert_dense_equals_csr(kj_mtx mtx)
{
    const double *dense;
    assert_ok(kj_mtx_to_dense(arena, &mtx, &dense));
    kj_csr csr = to_csr(mtx, false);
    int64_t i = 0, differences = 0;
    for (int64_t row = 0; row < mtx.rows; row++) {
        for (int64_t column = 0; column < mtx.columns; column++) {
            bool is_stored = i < csr.offsets[row + 1] && csr.columns[i] == column;
            differences += *dense++ != (is_stored ? csr.values[i++] : 0);
        }
    }
    ck_assert_int_eq(differences, 0);
    ck_assert_int_eq(i, csr.count);
}

long refused_line(const char *path, const char *cause)
{
    kj_mtx mtx;
    assert_fails(kj_mtx_read(arena, path, &mtx), KJIT_ERROR_INPUT, cause);
    ck_assert_msg(kj_starts_with(kjit_error(), kj_format(arena, "%s:", path)), "no path in: %s", kjit_error());
    char *end;
    long line = strtol(kjit_error() + strlen(path) + 1, &end, 10);
    ck_assert_msg(line > 0 && kj_starts_with(end, ": "), "no line in: %s", kjit_error());
    return line;
}

void write_gzip(const char *path, const char *mode, const char *text, size_t bytes)
{
    gzFile file = gzopen(path, mode);
    ck_assert_ptr_nonnull(file);
    ck_assert_int_eq(gzwrite(file, text, (unsigned)bytes), (int)bytes);
    ck_assert_int_eq(gzclose(file), Z_OK);
}

long peak_bytes(void)
{
    struct rusage usage;
    ck_assert_int_eq(getrusage(RUSAGE_SELF, &usage), 0);
    return usage.ru_maxrss * 1024;
}
