/* Paths as text, with "/" between their parts. */
#pragma once

#include "base/arena.h"

/* Either may be empty, and `directory` may end in a slash. */
const char *path_join(Arena *arena, const char *directory, const char *name);
/* "/a/b" gives "/a", "/a" gives "/", and "a" gives "". A root, "/" or "s3://b", gives itself. */
const char *path_parent(Arena *arena, const char *path);
/* What follows the last slash. */
const char *path_name(const char *path);
/* What comes before that, with the slash: "a=1/". */
Str path_directory(const char *path);
/* Whether `path` is `directory` or lies below it. Both are resolved. */
bool path_is_within(const char *path, const char *directory);
/* Where Hadoop keeps the checksums of a file. Stale ones make Spark's read of it fail. */
const char *path_checksum(Arena *arena, const char *path);

/* Sorts by bytes and drops repeats. */
void paths_sort_unique(NameList *paths);
/* Whether a list so sorted has `path`. */
bool paths_contain(const NameList *sorted, const char *path);
