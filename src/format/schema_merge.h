/* One schema for many files. Fields match by name, whatever their order or letter case; a field
 * that some files lack is NULL there; and a type widens only where no value can change:
 *
 *     VOID to anything                     TINYINT to SMALLINT to INT to BIGINT
 *     integers and decimals to a decimal   FLOAT to DOUBLE; integers up to INT to DOUBLE
 *     DATE to TIMESTAMP_NTZ                STRING to BINARY
 *
 * Arrays, maps and structs widen item by item. */
#pragma once

#include "vector/vector.h"

/* For flat types. */
bool type_widens_to(const Type *from, const Type *to);

/* Changes a value that is not NULL in place. False if it does not fit. */
bool value_widen(const Type *from, const Type *to, Value *value);
/* The rows of a flat vector in a type `to` that it widens to. */
FALLIBLE vector_widen(const Vector *vector, const Type *to, Vector **out, Error *err);

/* The field of `stored` that holds a field of `wanted`, or -1. Both are structs. Letter case counts
 * only where it tells two fields apart. */
ptrdiff_t schema_match_field(const Type *stored, const Type *wanted, size_t field);

/* `SchemaMerger merger = {.arena = arena};` The schemas and paths must last as long as `arena`. */
typedef struct SchemaMerger {
    Arena *arena;
    const Type *schema; /* so far; NULL before the first file */
    LIST(struct MergedFile {
        const Type *schema;
        const char *path;
    })
    sources; /* the files that changed `schema` */
} SchemaMerger;

/* A clash is an error that names the column, both types and both files. */
FALLIBLE schema_merger_add(SchemaMerger *merger, const Type *schema, const char *path, Error *err);
