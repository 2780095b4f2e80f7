/* What a table claims to be: the same record is kept in the catalog and in the table's directory.
 */
#pragma once

#include "format/format.h"
#include "layout/layout.h"

typedef struct TableDescription {
    const FileFormat *format;
    const Type *schema; /* partition columns last */
    Layout layout;
    Options options;
    /* Delta tables keep these in their log. */
    Options properties;
    const char *comment;    /* may be NULL */
    IndexList column_order; /* the schema's fields as SELECT * shows them; empty: as they stand */
    /* The rest is filled in when a table is created or opened; leave it zeroed. */
    const char *time_zone; /* of TIMESTAMP partition directories; NULL: the session's */
    uint64_t definition;   /* the change that created or last replaced the table; 0 if unknown */
    bool inferred;         /* worked out from the files, and so never recorded */
    /* From a catalog that other programs change too. These are never recorded. */
    bool outranks_directory;           /* it holds whatever the directory's own description says */
    struct TrackedPartitions *tracked; /* the only partitions that count; NULL: every directory */
} TableDescription;

static inline bool description_is_delta(const TableDescription *description)
{
    return format_is_delta(description->format);
}

/* The field of the schema that SELECT * and INSERT have at `position`. */
static inline size_t description_shown_field(const TableDescription *description, size_t position)
{
    return description->column_order.count ? description->column_order.items[position] : position;
}

/* Its columns as SELECT * shows them. */
const Type *description_shown_schema(Arena *arena, const TableDescription *description);

/* Refuses an append that states another layout than the table's. Stating none is fine. */
FALLIBLE description_check_stated(const TableDescription *description, const LayoutNames *stated,
                                  const char *table_name, Error *err);

/* Whether files written for one are right for the other. */
bool description_equal(const TableDescription *a, const TableDescription *b);
/* For messages: "parquet STRUCT<k: INT> with no layout". */
const char *description_summary(Arena *arena, const TableDescription *description);

static inline const Field *description_partitions(const TableDescription *description)
{
    return layout_partition_fields(description->schema, &description->layout);
}

/* The columns that are in the files: all but the partition columns. */
static inline size_t description_data_count(const TableDescription *description)
{
    return description->schema->field_count - description->layout.partition_count;
}

const Type *description_data_schema(Arena *arena, const TableDescription *description);
/* What one partition is, as a table. */
TableDescription *description_of_partition(Arena *arena, const TableDescription *description);

FALLIBLE description_zone(const Context *ctx, const TableDescription *description,
                          const TimeZone **out, Error *err);
/* Fixes the zone of a new table's TIMESTAMP partitions and generated columns, so that other
 * sessions read the same. */
void description_fix_zone(const Context *ctx, TableDescription *description);

struct json_object;
void description_to_json(Buffer *out, const TableDescription *description);
FALLIBLE description_from_json(Arena *arena, struct json_object *json, TableDescription *out,
                               Error *err);
