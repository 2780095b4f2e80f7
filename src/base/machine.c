/* What this machine, or container, gives the process; and the defaults that follow from it. */
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/settings.h"

/* SIZE_MAX if the file is missing or says "max". */
static size_t read_limit(const char *root, const char *group, const char *name)
{
    char path[2 * PATH_MAX], text[32];
    snprintf(path, sizeof path, "%s%s/%s", root, group, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return SIZE_MAX;
    size_t limit = fgets(text, sizeof text, file) ? strtoull(text, NULL, 10) : 0;
    fclose(file);
    return limit ? limit : SIZE_MAX;
}

/* A group is also bound by each of its ancestors. */
static size_t tightest_limit(const char *root, char *group, const char *name)
{
    size_t tightest = SIZE_MAX;
    for (;;) {
        size_t limit = read_limit(root, group, name);
        tightest = MIN(tightest, limit);
        char *slash = strrchr(group, '/');
        if (!slash)
            return tightest;
        *slash = '\0';
    }
}

/* Physical memory, or the cgroup's limit if that is lower. */
static size_t memory_available(void)
{
    size_t available = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups)
        return available;
    char line[PATH_MAX];
    while (fgets(line, sizeof line, groups)) {
        line[strcspn(line, "\n")] = '\0';
        char *version_1 = strstr(line, ":memory:");
        size_t limit = SIZE_MAX;
        if (version_1)
            limit = tightest_limit("/sys/fs/cgroup/memory", version_1 + strlen(":memory:"),
                                   "memory.limit_in_bytes");
        else if (strncmp(line, "0::", 3) == 0)
            limit = tightest_limit("/sys/fs/cgroup", line + 3, "memory.max");
        available = MIN(available, limit);
    }
    fclose(groups);
    return available;
}

static int64_t core_count(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores)
                                                           : sysconf(_SC_NPROCESSORS_ONLN);
}

Settings settings_default(void)
{
    const char *temporary = getenv("TMPDIR");
    return (Settings){
        .bucketing = true,
        .broadcast_bytes = 10 * MIB,
        .parquet_codec = "snappy",
        .threads = core_count(),
        .memory_limit_bytes = (int64_t)(memory_available() / 10 * 6),
        /* /tmp is often held in memory, where spilling saves none. */
        .spill_directory = temporary && *temporary ? temporary : "/var/tmp",
        .batch_rows = BATCH_ROWS,
        .max_partitions = 20000,
        .optimize_file_bytes = 1024 * MIB,
        .auto_compact = true,
        .auto_compact_files = 10,
        .min_cube_bytes = (int64_t)100 * 1024 * MIB,
        .cluster_min_bytes = 32 * MIB,
        .cluster_task_bytes = 2048 * MIB,
        .metastore_timeout_seconds = 120,
        .metastore_switch_seconds = 2,
        .lease_seconds = 300,
        .check_retention = true,
    };
}
