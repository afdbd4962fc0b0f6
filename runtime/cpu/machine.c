#include "runtime/cpu/machine.h"

#include "base/file.h"
#include "runtime/cpu/levels.h"
#include "runtime/runtime.h"

#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* ---- Targets. One for each of KJ_CPU_LEVELS, and each covers those before it. ---- */

#if defined(__x86_64__)
/* Spelt out, since older compilers lack the levels' names; and never `native`, which no key could describe. */
#define V2 "-march=x86-64 -mtune=generic -msse4.2 -mpopcnt"
#define V3 V2 " -mavx2 -mfma -mf16c -mbmi -mbmi2"
#define V4 V3 " -mavx512f -mavx512vl -mavx512bw -mavx512dq -mprefer-vector-width=512"
static const kj_cpu_target TARGETS[] = {
    {"x86-64", "-march=x86-64 -mtune=generic", 16},
    {"x86-64-v2", V2, 16},
    {"x86-64-v3", V3, 32},
    {"x86-64-v4", V4, 64},
};
#else
static const kj_cpu_target TARGETS[] = {{"aarch64", "-march=armv8-a", 16}};
#endif

kjit_status kj_cpu_find_target(const kj_cpu_target **out)
{
    const char *names[KJ_COUNT(TARGETS)], *wanted = getenv("KJIT_CPU_TARGET");
    kj_names usable = {names, kj_count_cpu_levels(), 0};
    if (!usable.count)
        return KJ_FAIL(KJIT_ERROR_UNAVAILABLE, "it needs an x86-64 or AArch64 processor: use 'opencl'");
    for (size_t i = 0; i < usable.count; i++)
        names[i] = TARGETS[i].name;

    ptrdiff_t found = wanted && *wanted ? kj_find_name(usable, wanted) : (ptrdiff_t)usable.count - 1;
    if (found < 0)
        return KJ_BAD_INPUT("KJIT_CPU_TARGET is '%s', and this processor runs %s up to %s", wanted, TARGETS[0].name,
                            TARGETS[usable.count - 1].name);
    *out = &TARGETS[found];
    return KJIT_OK;
}

bool kj_cpu_target_covers(const kj_cpu_target *target, const char *name)
{
    for (const kj_cpu_target *each = TARGETS; each <= target; each++)
        if (kj_same(each->name, name))
            return true;
    return false;
}

/* ---- The model ---- */

void kj_cpu_add_model(kj_text *text)
{
    static const char *const keys[] = {"model name", "cpu family", "model", "CPU implementer", "CPU part"};
    char values[KJ_COUNT(keys)][64] = {"processor"}, line[256], key[32];

    /* Only the first processor's paragraph is read: the whole file takes milliseconds on a large machine. */
    FILE *file = fopen("/proc/cpuinfo", "re");
    while (file && fgets(line, sizeof line, file) && !kj_starts_with(line, "flags") && *line != '\n') {
        ptrdiff_t found = sscanf(line, "%31[^\t:]", key) == 1 ? kj_find_name(KJ_NAMES(keys), key) : -1;
        if (found >= 0)
            (void)sscanf(line, "%*[^:]: %63[^\n]", values[found]);
    }
    if (file)
        fclose(file);

    kj_text_add(text, "%s", values[0]);
    for (size_t i = 1; i < KJ_COUNT(keys); i += 2)
        if (*values[i])
            kj_text_add(text, " (%s/%s)", values[i], values[i + 1]);
}

int64_t kj_cpu_cache_bytes(void)
{
    KJ_SCRATCH(scratch);
    for (int index = 3; index >= 0; index--) {
        const char *path = kj_format(&scratch, "/sys/devices/system/cpu/cpu0/cache/index%d/size", index);
        kj_blob kibibytes;
        if (path && kj_file_read(&scratch, path, 64, &kibibytes) == KJIT_OK)
            return strtoll(kibibytes.data, NULL, 10) * 1024;
    }
    return 0;
}

/* ---- Threads ---- */

kjit_status kj_parse_threads(const char *what, const char *text, int64_t *out)
{
    if (!kj_parse_int(text, out) || *out < 1 || *out > KJ_MAX_THREADS)
        return KJ_BAD_INPUT("%s must be a whole number from 1 to %d, not '%s'", what, KJ_MAX_THREADS, text);
    return KJIT_OK;
}

kjit_status kj_cpu_default_threads(int64_t *out)
{
    const char *wanted = getenv("KJIT_THREADS");
    if (wanted && *wanted)
        return kj_parse_threads("KJIT_THREADS", wanted, out);

    cpu_set_t allowed;
    bool is_known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    double processors = is_known ? CPU_COUNT(&allowed) : (double)sysconf(_SC_NPROCESSORS_ONLN);

    /* Rounded down: a group that overspends is stopped for the rest of its period, every thread of it. */
    *out = (int64_t)fmax(1, fmin(fmin(processors, KJ_MAX_THREADS), kj_cpu_quota("")));
    return KJIT_OK;
}
