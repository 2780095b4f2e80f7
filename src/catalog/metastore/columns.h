/* Hive's own list of a table's columns. Spark keeps the true schema in parameters, and fills this
 * list in for other readers where Hive has the types. */
#pragma once

#include "catalog/metastore/object.h"
#include "vector/type.h"

/* NULL if Hive cannot describe one of them. */
Object *columns_to_hive(Arena *arena, const Field *fields, size_t count);
/* Hive needs these, so one of a type that it lacks is a string to it. */
Object *partition_keys_to_hive(Arena *arena, const Field *fields, size_t count);
/* What Spark records in place of columns that Hive cannot describe. */
Object *columns_placeholder(Arena *arena);

/* Adds to `out`. */
FALLIBLE columns_from_hive(Arena *arena, const Object *columns, FieldList *out, Error *err);
/* By name and type. */
bool columns_equal(const Object *a, const Object *b);
