/* Reads what Spark or Hive recorded of a table or a view. */
#include <strings.h>

#include "catalog/metastore/columns.h"
#include "catalog/metastore/spark.h"
#include "vector/type_json.h"

static bool is_text(const char *text, const char *word)
{
    return text && strcasecmp(text, word) == 0;
}

static bool is_set(const Object *table, const char *key)
{
    return is_text(table_parameter(table, key), "true");
}

/* A pattern that ends in a dot stands for the keys that begin with it. */
static bool is_among(const char *key, const char *const *patterns, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        size_t size = strlen(patterns[index]);
        if (strncasecmp(key, patterns[index], size + (patterns[index][size - 1] != '.')) == 0)
            return true;
    }
    return false;
}

bool key_is_reserved(const char *key)
{
    static const char *const patterns[] = {
        "spark.sql.",    "view.",      "pail.change.", KEY_TIME_ZONE,
        KEY_DDL_TIME,    "EXTERNAL",   "comment",      "COLUMN_STATS_ACCURATE",
        "numFiles",      "totalSize",  "numRows",      "numFilesErasureCoded",
        "transactional", "rawDataSize"};
    return is_among(key, patterns, COUNT_OF(patterns));
}

/* Spark records whatever options a write was given, and its Parquet reader ignores the rest. */
bool key_is_option(const char *key, const FileFormat *format)
{
    static const char *const never[] = {"path", "serialization.format"};
    static const char *const of_parquet[] = {
        "parquet.",       "compression",         "maxRecordsPerFile",  "partitionOverwriteMode",
        "mergeSchema",    "truncateNanos",       "datetimeRebaseMode", "int96RebaseMode",
        "pathGlobFilter", "recursiveFileLookup", "basePath",           "modifiedBefore",
        "modifiedAfter"};
    if (format_is_parquet(format))
        return is_among(key, of_parquet, COUNT_OF(of_parquet));
    return !format_is_delta(format) && !is_among(key, never, COUNT_OF(never));
}

/* Hive 4 stores a managed table that is not transactional as an external one to be purged. */
RelationKind stored_kind(const Object *table)
{
    if (is_text(field_text(table, TABLE_TYPE), "VIRTUAL_VIEW"))
        return RELATION_VIEW;
    bool is_external =
        is_set(table, "EXTERNAL") || is_text(field_text(table, TABLE_TYPE), "EXTERNAL_TABLE");
    return is_external && !is_set(table, "external.table.purge") ? RELATION_EXTERNAL
                                                                 : RELATION_MANAGED;
}

static const Object *serde_of(const Object *table)
{
    return field_get(field_get(table, TABLE_STORAGE), SD_SERDE);
}

static bool is_hive_format(const Object *table)
{
    const char *provider = table_parameter(table, KEY_PROVIDER);
    return !provider || is_text(provider, "hive");
}

const char *stored_location(const Object *table)
{
    const char *location = field_text(field_get(table, TABLE_STORAGE), SD_LOCATION);
    const Object *parameters = field_get(serde_of(table), SERDE_PARAMETERS);
    for (size_t index = 0; !is_hive_format(table) && index < map_count(parameters); index++)
        if (is_text(map_key(parameters, index), "path"))
            location = map_value(parameters, index);
    return location && *location ? location_from_hive(location) : NULL;
}

/* The values of `prefix`0, `prefix`1 and so on, as many as `count_key` says. */
static Status read_numbered(Arena *arena, const Object *table, const char *count_key,
                            const char *prefix, NameList *out, Error *err)
{
    const char *stated = table_parameter(table, count_key);
    int64_t count = 0;
    if (stated)
        TRY(option_parse_int(count_key, stated, &count, err));
    *out = (NameList){0};
    for (int64_t index = 0; index < count; index++) {
        const char *key = arena_printf(arena, "%s%zu", prefix, out->count);
        const char *value = table_parameter(table, key);
        if (!value)
            return error_set(err, STATUS_CORRUPT, "it lacks the parameter %s", key);
        LIST_PUSH(arena, out, value);
    }
    return STATUS_OK;
}

/* `*out` is NULL if Spark has recorded none. */
static Status read_spark_schema(Arena *arena, const Object *table, const Type **out, Error *err)
{
    NameList parts = {0};
    if (table_parameter(table, KEY_SCHEMA))
        LIST_PUSH(arena, &parts, table_parameter(table, KEY_SCHEMA));
    else
        TRY(read_numbered(arena, table, KEY_SCHEMA ".numParts", KEY_SCHEMA ".part.", &parts, err));
    *out = NULL;
    if (parts.count == 0)
        return STATUS_OK;
    SCOPED(Buffer) json = {0};
    for (size_t index = 0; index < parts.count; index++)
        buffer_append_text(&json, parts.items[index]);
    TRY(buffer_check(&json, err));
    TRY(type_from_json(arena, buffer_str(&json), out, err));
    return (*out)->kind == TYPE_STRUCT ? STATUS_OK
                                       : error_set(err, STATUS_CORRUPT, "its schema is no struct");
}

static bool has_same_names(const Type *schema, const FieldList *fields)
{
    bool is_same = schema->field_count == fields->count;
    for (size_t index = 0; is_same && index < fields->count; index++)
        is_same = name_equal(schema->fields[index].name, fields->items[index].name);
    return is_same;
}

/* Hive does not update Spark's schema when it alters columns, and then its own list is right. */
static Status read_hive_schema(Arena *arena, const Object *table, const Type **out, Error *err)
{
    FieldList fields = {0};
    TRY(read_spark_schema(arena, table, out, err));
    const Object *columns = field_get(field_get(table, TABLE_STORAGE), SD_COLUMNS);
    TRY(columns_from_hive(arena, columns, &fields, err));
    TRY(columns_from_hive(arena, field_get(table, TABLE_PARTITION_KEYS), &fields, err));
    const Type *own = type_struct(arena, fields.items, fields.count);
    if (!*out || !has_same_names(*out, &fields) || !type_equal(*out, own))
        *out = own;
    return STATUS_OK;
}

/* ---- Views ---- */

static Status read_view(Arena *arena, const Object *table, CatalogEntry *out, Error *err)
{
    if (is_set(table, "presto_view"))
        return error_set(err, STATUS_UNSUPPORTED, "Trino's views are not supported");
    const Type **schema = &out->description.schema;
    TRY(read_spark_schema(arena, table, schema, err));
    /* Only the text that Hive has expanded says which database its tables are in. */
    bool is_hives = !*schema;
    out->view_sql = field_text(table, is_hives ? TABLE_EXPANDED_TEXT : TABLE_ORIGINAL_TEXT);
    if (!out->view_sql)
        out->view_sql = field_text(table, TABLE_EXPANDED_TEXT);
    if (!out->view_sql)
        return error_set(err, STATUS_CORRUPT, "it has no query");
    if (is_hives)
        TRY(read_hive_schema(arena, table, schema, err));

    out->view_database = table_parameter(table, KEY_VIEW_NAMESPACE ".part.1");
    if (!out->view_database)
        out->view_database = table_parameter(table, "view.default.database");
    if (!out->view_database)
        out->view_database = out->name.database;
    NameList outputs;
    TRY(read_numbered(arena, table, KEY_VIEW_OUTPUT ".numCols", KEY_VIEW_OUTPUT ".col.", &outputs,
                      err));
    bool names_columns = outputs.count != (*schema)->field_count;
    for (size_t index = 0; !names_columns && index < outputs.count; index++)
        names_columns = strcmp(outputs.items[index], (*schema)->fields[index].name) != 0;
    if (names_columns)
        options_set(arena, &out->properties, VIEW_NAMES_COLUMNS, "true");
    return STATUS_OK;
}

/* ---- Tables ---- */

/* NULL if it is none of the kinds that keep their own account of their files. */
static const char *foreign_kind(const Object *table)
{
    const char *input = field_text(field_get(table, TABLE_STORAGE), SD_INPUT_FORMAT);
    const char *type = field_text(table, TABLE_TYPE);
    if (is_set(table, "transactional"))
        return "transactional (ACID)";
    if (is_text(table_parameter(table, "table_type"), "iceberg"))
        return "Iceberg";
    if (input && strcasestr(input, "hudi"))
        return "Hudi";
    if (type && !is_text(type, "MANAGED_TABLE") && !is_text(type, "EXTERNAL_TABLE"))
        return type;
    if (is_text(table_parameter(table, KEY_PROVIDER), "delta"))
        return NULL;
    if (input && strstr(input, "Symlink"))
        return "symlink manifest";
    return table_parameter(table, "storage_handler");
}

static const char *hive_format_name(const char *serde)
{
    static const struct {
        const char *serde, *name;
    } known[] = {{"ParquetHiveSerDe", "parquet"},
                 {"OrcSerde", "ORC"},
                 {"AvroSerDe", "Avro"},
                 {"LazySimpleSerDe", "Hive text"}};
    for (size_t index = 0; serde && index < COUNT_OF(known); index++)
        if (str_ends_with(str_of(serde), str_of(known[index].serde)))
            return known[index].name;
    return serde ? serde : "unknown";
}

static Status read_format(const Object *table, const FileFormat **out, Error *err)
{
    const char *kind = foreign_kind(table);
    if (kind)
        return error_set(err, STATUS_UNSUPPORTED, "%.200s tables are not supported", kind);
    if (is_hive_format(table))
        return format_find(hive_format_name(field_text(serde_of(table), SERDE_LIBRARY)), out, err);
    const char *provider = table_parameter(table, KEY_PROVIDER);
    return format_find(is_text(provider, "org.apache.spark.sql.parquet") ? "parquet" : provider,
                       out, err);
}

/* pail would work these out from the files, where Spark takes them as given. */
static void add_spark_defaults(Arena *arena, TableDescription *description)
{
    static const Option of_csv[] = {{"header", "false"}, {"escape", "\\"}};
    Options *options = &description->options;
    if (strcmp(description->format->name, "csv") != 0)
        return;
    for (size_t index = 0; index < COUNT_OF(of_csv); index++)
        if (!options_get(options, of_csv[index].key))
            LIST_PUSH(arena, options, of_csv[index]);
    if (!options_get(options, "sep") && !options_get(options, "delimiter"))
        options_set(arena, options, "sep", ",");
}

static Status read_spark_layout(Arena *arena, const Object *table, LayoutNames *out, Error *err)
{
    TRY(read_numbered(arena, table, KEY_SCHEMA ".numPartCols", KEY_SCHEMA ".partCol.",
                      &out->partition_by, err));
    const char *count = table_parameter(table, KEY_BUCKET_COUNT);
    if (!count)
        return STATUS_OK;
    out->has_bucket_count = true;
    TRY(option_parse_int(KEY_BUCKET_COUNT, count, &out->bucket_count, err));
    TRY(read_numbered(arena, table, KEY_SCHEMA ".numBucketCols", KEY_SCHEMA ".bucketCol.",
                      &out->bucket_by, err));
    return read_numbered(arena, table, KEY_SCHEMA ".numSortCols", KEY_SCHEMA ".sortCol.",
                         &out->sort_by, err);
}

static Status read_spark_table(Arena *arena, Stored *stored, const Type **schema,
                               LayoutNames *layout, Error *err)
{
    TableDescription *description = &stored->entry.description;
    const Object *options = field_get(serde_of(stored->table), SERDE_PARAMETERS);
    for (size_t index = 0; index < map_count(options); index++)
        if (key_is_option(map_key(options, index), description->format))
            options_set(arena, &description->options, map_key(options, index),
                        map_value(options, index));
    add_spark_defaults(arena, description);
    TRY(read_spark_schema(arena, stored->table, schema, err));
    if (!*schema)
        return error_set(err, STATUS_UNSUPPORTED, "Spark has recorded no schema for it");
    TRY(read_spark_layout(arena, stored->table, layout, err));
    stored->tracks_partitions =
        layout->partition_by.count > 0 &&
        is_text(table_parameter(stored->table, KEY_PARTITION_PROVIDER), "catalog");
    return STATUS_OK;
}

static Status read_hive_table(Arena *arena, Stored *stored, const Type **schema,
                              LayoutNames *layout, Error *err)
{
    TRY(read_hive_schema(arena, stored->table, schema, err));
    size_t key_count = object_items(field_get(stored->table, TABLE_PARTITION_KEYS)).count;
    for (size_t index = (*schema)->field_count - key_count; index < (*schema)->field_count; index++)
        LIST_PUSH(arena, &layout->partition_by, (*schema)->fields[index].name);
    stored->tracks_partitions = key_count > 0;
    stored->is_hive_bucketed =
        field_number(field_get(stored->table, TABLE_STORAGE), SD_BUCKET_COUNT) > 0 ||
        table_parameter(stored->table, KEY_BUCKET_COUNT);
    return STATUS_OK;
}

static Status read_table(Arena *arena, Stored *stored, Error *err)
{
    TableDescription *description = &stored->entry.description;
    TRY(read_format(stored->table, &description->format, err));
    stored->entry.location = stored_location(stored->table);
    if (!stored->entry.location)
        return error_set(err, STATUS_CORRUPT, "it has no location");
    description->outranks_directory = true;
    description->time_zone = table_parameter(stored->table, KEY_TIME_ZONE);
    description->schema = type_struct(arena, NULL, 0);
    if (description_is_delta(description))
        return STATUS_OK;
    const Type *schema;
    LayoutNames layout = {0};
    TRY(is_hive_format(stored->table) ? read_hive_table(arena, stored, &schema, &layout, err)
                                      : read_spark_table(arena, stored, &schema, &layout, err));
    return layout_resolve(arena, &layout, schema, &description->schema, &description->layout, err);
}

Status stored_read(Arena *arena, TableName name, Object *table, Stored *out, Error *err)
{
    *out =
        (Stored){{name, stored_kind(table), .comment = table_parameter(table, "comment")}, table};
    CatalogEntry *entry = &out->entry;
    entry->created_micros = (int32_t)field_number(table, TABLE_CREATE_TIME) * INT64_C(1000000);
    const Object *parameters = field_get(table, TABLE_PARAMETERS);
    for (size_t index = 0; index < map_count(parameters); index++)
        if (!key_is_reserved(map_key(parameters, index)))
            LIST_PUSH(arena, &entry->properties,
                      (Option){map_key(parameters, index), map_value(parameters, index)});
    bool is_view = entry->kind == RELATION_VIEW;
    if ((is_view ? read_view(arena, table, entry, err) : read_table(arena, out, err)) == STATUS_OK)
        return STATUS_OK;
    return error_prefix(err, "cannot use the %s %s.%s: ", is_view ? "view" : "table", name.database,
                        name.name);
}
