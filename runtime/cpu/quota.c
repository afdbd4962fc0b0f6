/* A container's share of the processors and of memory, from its control group. Whatever can't be read sets no limit. */
#include "base/file.h"
#include "runtime/cpu/machine.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_FILE_BYTES = 1 << 24 };

typedef struct controller {
    const char *name;
    double (*limit_of)(kj_arena *arena, const char *folder, bool is_v1);
} controller;

/* Null if it can't be read. */
static char *read_text(kj_arena *arena, const char *folder, const char *name)
{
    const char *path = kj_format(arena, "%s/%s", folder, name);
    kj_blob text;
    return path && kj_file_read(arena, path, MAX_FILE_BYTES, &text) == KJIT_OK ? (char *)text.data : NULL;
}

/* Whether a list with commas between its items holds `name`. */
static bool lists(char *list, const char *name)
{
    for (const char *item; (item = strsep(&list, ","));)
        if (kj_same(item, name))
            return true;
    return false;
}

/* Each line is ID:CONTROLLERS:PATH. That of v2 lists none, and counts unless v1 has the controller. */
static const char *find_group(char *lines, const char *name, bool *is_v1)
{
    const char *group = NULL;
    for (char *line; !*is_v1 && (line = strsep(&lines, "\n"));) {
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        if (line && (!*controllers || (*is_v1 = lists(controllers, name))))
            group = line;
    }
    return group;
}

static double quota_of(kj_arena *arena, const char *folder, bool is_v1)
{
    char *quota = read_text(arena, folder, is_v1 ? "cpu.cfs_quota_us" : "cpu.max");
    if (!quota)
        return INFINITY;
    const char *period = is_v1 ? read_text(arena, folder, "cpu.cfs_period_us") : strchr(quota, ' ');
    long long quota_us = strtoll(quota, NULL, 10), period_us = period ? strtoll(period, NULL, 10) : 0;
    return quota_us > 0 && period_us > 0 ? (double)quota_us / (double)period_us : INFINITY;
}

static double memory_of(kj_arena *arena, const char *folder, bool is_v1)
{
    const char *text = read_text(arena, folder, is_v1 ? "memory.limit_in_bytes" : "memory.max");
    long long bytes = text ? strtoll(text, NULL, 10) : 0;
    return bytes > 0 ? (double)bytes : INFINITY;
}

/* `line` is ID PARENT DEVICE TOP FOLDER ... - TYPE SOURCE OPTIONS, which shows the groups from TOP down at FOLDER. */
static double limit_under_mount(kj_arena *arena, controller what, const char *root, char *line, const char *group,
                                bool is_v1)
{
    const char *type = is_v1 ? " - cgroup " : " - cgroup2 ";
    if (!strstr(line, type) || (is_v1 && !lists(strrchr(line, ' ') + 1, what.name)))
        return INFINITY;
    for (int i = 0; i < 3; i++)
        strsep(&line, " ");
    const char *top = strsep(&line, " "), *mount = strsep(&line, " ");
    if (!mount || !kj_starts_with(group, top))
        return INFINITY;

    char *folder = (char *)kj_format(arena, "%s%s/%s", root, mount, group + strlen(top));
    double least = INFINITY;
    while (folder && strlen(folder) > strlen(root) + strlen(mount)) {
        least = fmin(least, what.limit_of(arena, folder, is_v1));
        *strrchr(folder, '/') = '\0';
    }
    return folder ? fmin(least, what.limit_of(arena, folder, is_v1)) : least;
}

static double tightest(controller what, const char *root)
{
    KJ_SCRATCH(scratch);
    bool is_v1 = false;
    const char *group = find_group(read_text(&scratch, root, "proc/self/cgroup"), what.name, &is_v1);
    char *mounts = group ? read_text(&scratch, root, "proc/self/mountinfo") : NULL;

    double least = INFINITY;
    for (char *line; group && (line = strsep(&mounts, "\n"));)
        least = fmin(least, limit_under_mount(&scratch, what, root, line, group, is_v1));
    return least;
}

double kj_cpu_quota(const char *root)
{
    return tightest((controller){"cpu", quota_of}, root);
}

double kj_cpu_memory_bytes(const char *root)
{
    double physical_bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    return fmin(physical_bytes, tightest((controller){"memory", memory_of}, root));
}
