/* Reading partition directories: "city=New Delhi", "at=2024-01-02 03%3A04%3A05". */
#pragma once

#include "layout/layout.h"

/* The value in a directory's name that stands for NULL. */
#define NULL_PARTITION "__HIVE_DEFAULT_PARTITION__"

/* A directory's name, unescaped. */
typedef struct PartitionName {
    const char *column;
    Str text;
    bool is_null;
} PartitionName;

/* Undoes escapes like %2F; a malformed one stays as it is. A NUL follows the result. */
Str partition_unescape(Arena *arena, Str text);
/* False unless `name` is column=value. */
bool partition_split(Arena *arena, Str name, PartitionName *out);
/* False if the text is no value of `type`. */
bool partition_parse(const PartitionName *name, const Type *type, const TimeZone *zone, Value *out);
/* The reverse of layout_partition_path. False unless `directory` has just these columns. */
bool partition_parse_path(Arena *arena, Str directory, const Field *fields, size_t count,
                          const TimeZone *zone, Value *out);
/* As layout_partition_path, for any run of partition columns. */
FALLIBLE partition_path(Buffer *out, const Field *fields, const Value *values, size_t count,
                        const TimeZone *zone, Error *err);

/* A type that spells every one of `names` just as it stands, so that no value changes: "007" and
 * "1e3" stay text. `preferred`, which may be NULL, is tried first. */
FALLIBLE partition_infer_type(const PartitionName *names, size_t count, const Type *preferred,
                              const TimeZone *zone, const Type **out, Error *err);
