/* How a table's rows are placed in files. Pure functions: no I/O. */
#pragma once

#include "base/context.h"
#include "vector/value.h"

#define MAX_BUCKET_COUNT 100000
#define MAX_CLUSTER_COLUMNS 4 /* that CLUSTER BY may state, as in Delta Spark */

/* Columns are positions in the table's schema, which lists partition columns last. */
typedef struct Layout {
    size_t partition_count; /* how many of the last columns */
    IndexList bucket_by;
    uint32_t bucket_count; /* 0: not bucketed */
    IndexList sort_by;     /* within each file: ascending, NULLs first */
    NameList cluster_by;   /* Delta only. By name, since "s.b" may be a field of a struct */
} Layout;

/* A layout as a user states it. */
typedef struct LayoutNames {
    NameList partition_by, bucket_by, sort_by;
    bool has_bucket_count;
    int64_t bucket_count;
    NameList cluster_by;
} LayoutNames;

/* Checks `names` against `columns`. `*schema` is `columns` with the partition columns moved last.
 */
FALLIBLE layout_resolve(Arena *arena, const LayoutNames *names, const Type *columns,
                        const Type **schema, Layout *out, Error *err);

/* A column to cluster or Z-order by. */
typedef struct ClusterColumn {
    const char *name; /* as the schema spells it: "s.b" */
    IndexList path;   /* its position in the schema, and then in each struct */
    const Type *type;
} ClusterColumn;

/* `*out` has an entry for each of `names`. Refuses partition columns, and types for which Delta
 * keeps no bounds. `role` is for messages: "clustering" or "ZORDER". */
FALLIBLE layout_cluster_columns(Arena *arena, const char *role, const NameList *names,
                                const Type *schema, size_t partition_count,
                                const ClusterColumn **out, Error *err);

/* Appends "a=1/b=x%2Fy/" for one value of each partition column. Different values may share a
 * directory: NULL and the empty string do. */
FALLIBLE layout_partition_path(Buffer *out, const Type *schema, const Layout *layout,
                               const Value *values, const TimeZone *zone, Error *err);

/* Appends what a file of this layout records about itself: the bucket key with its types, the
 * count, `bucket`, and the sort order. */
void layout_stamp(Buffer *out, const Type *schema, const Layout *layout, uint32_t bucket);

/* The reverse of layout_resolve. */
LayoutNames layout_names(Arena *arena, const Type *schema, const Layout *layout);
bool layout_names_equal(const LayoutNames *a, const LayoutNames *b);
bool layout_names_empty(const LayoutNames *names);
/* Appends "PARTITIONED BY (p) CLUSTERED BY (k) SORTED BY (k) INTO 8 BUCKETS", or "no layout". */
void layout_names_print(Buffer *out, const LayoutNames *names);
/* The same, for a message. */
const char *layout_names_text(Arena *arena, const LayoutNames *names);

/* The last layout->partition_count fields of `schema`. */
static inline const Field *layout_partition_fields(const Type *schema, const Layout *layout)
{
    return schema->fields + (schema->field_count - layout->partition_count);
}
