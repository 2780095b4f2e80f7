/* Paths as text, with "/" between their parts. */
#include "io/path.h"

#include <stdlib.h>

const char *path_join(Arena *arena, const char *directory, const char *name)
{
    size_t directory_size = strlen(directory);
    size_t name_size = strlen(name);
    char *joined = arena_alloc(arena, directory_size + name_size + 2);
    char *end = stpcpy(joined, directory);
    if (directory_size > 0 && name_size > 0 && end[-1] != '/')
        *end++ = '/';
    memcpy(end, name, name_size + 1);
    return joined;
}

const char *path_parent(Arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return "";
    if (slash >= path + 3 && strncmp(slash - 2, "://", 3) == 0 && strchr(path, '/') == slash - 1)
        return path;
    return slash == path ? "/" : arena_text(arena, (Str){path, (size_t)(slash - path)});
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

Str path_directory(const char *path)
{
    return (Str){path, (size_t)(path_name(path) - path)};
}

bool path_is_within(const char *path, const char *directory)
{
    size_t size = strcmp(directory, "/") == 0 ? 0 : strlen(directory);
    return strncmp(path, directory, size) == 0 && (path[size] == '/' || path[size] == '\0');
}

const char *path_checksum(Arena *arena, const char *path)
{
    const char *name = path_name(path);
    return arena_printf(arena, "%.*s.%s.crc", (int)(name - path), path, name);
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void paths_sort_unique(NameList *paths)
{
    if (paths->count == 0)
        return;
    qsort(paths->items, paths->count, sizeof *paths->items, compare_paths);
    size_t kept = 1;
    for (size_t index = 1; index < paths->count; index++)
        if (strcmp(paths->items[index], paths->items[kept - 1]) != 0)
            paths->items[kept++] = paths->items[index];
    paths->count = kept;
}

bool paths_contain(const NameList *sorted, const char *path)
{
    return sorted->count > 0 &&
           bsearch(&path, sorted->items, sorted->count, sizeof *sorted->items, compare_paths);
}
