/* Records a table or a view as Spark would. Whatever else the object holds is left as it is. */
#include <inttypes.h>

#include "catalog/metastore/columns.h"
#include "catalog/metastore/spark.h"
#include "vector/type_json.h"

/* The longest parameter that every metastore's database can hold. */
#define MAX_PARAMETER_BYTES 4000

#define HIVE_PARQUET "org.apache.hadoop.hive.ql.io.parquet."

Status stored_set_properties(Arena *arena, Object *table, const Options *properties, Error *err)
{
    Object *parameters = field_map(arena, table, TABLE_PARAMETERS);
    for (size_t index = 0; index < properties->count; index++) {
        Option property = properties->items[index];
        if (key_is_reserved(property.key) && strcmp(property.key, "comment") != 0)
            return error_set(err, STATUS_INVALID,
                             "the property %s is the metastore's or Spark's own, and cannot be set",
                             property.key);
        /* The view's other parameters say it, and they stay true when Spark alters the view. */
        if (strcmp(property.key, VIEW_NAMES_COLUMNS) != 0)
            map_set(arena, parameters, property.key, property.value);
    }
    return STATUS_OK;
}

Status stored_annotate(Arena *arena, Object *table, const CatalogEntry *entry, Error *err)
{
    map_set(arena, field_map(arena, table, TABLE_PARAMETERS), "comment", entry->comment);
    return stored_set_properties(arena, table, &entry->properties, err);
}

Status stored_new(Arena *arena, const CatalogEntry *entry, const char *owner, Object **out,
                  Error *err)
{
    static const char *const types[] = {[RELATION_MANAGED] = "MANAGED_TABLE",
                                        [RELATION_EXTERNAL] = "EXTERNAL_TABLE",
                                        [RELATION_VIEW] = "VIRTUAL_VIEW"};
    *out = STRUCT_NEW(arena, text_new(arena, entry->name.name),
                      text_new(arena, entry->name.database), text_new(arena, owner),
                      number_new(arena, THRIFT_I32, entry->created_micros / 1000000));
    field_set(arena, *out, TABLE_TYPE, text_new(arena, types[entry->kind]));
    if (entry->kind == RELATION_EXTERNAL)
        map_set(arena, field_map(arena, *out, TABLE_PARAMETERS), "EXTERNAL", "TRUE");
    return stored_annotate(arena, *out, entry, err);
}

/* The reverse of read_numbered. */
static void set_numbered(Arena *arena, Object *parameters, const char *count_key,
                         const char *prefix, NameList values)
{
    if (values.count > 0)
        map_set(arena, parameters, count_key, arena_printf(arena, "%zu", values.count));
    for (size_t index = 0; index < values.count; index++)
        map_set(arena, parameters, arena_printf(arena, "%s%zu", prefix, index),
                values.items[index]);
}

static Status set_schema(Arena *arena, Object *parameters, const Type *schema, Error *err)
{
    SCOPED(Buffer) json = {0};
    type_to_json(&json, schema);
    TRY(buffer_check(&json, err));
    NameList parts = {0};
    for (size_t start = 0; start < json.size;) {
        Str part = str_head((Str){json.data + start, json.size - start}, MAX_PARAMETER_BYTES);
        LIST_PUSH(arena, &parts, arena_text(arena, part));
        start += part.size;
    }
    map_remove_all(parameters, KEY_SCHEMA);
    if (parts.count == 1)
        map_set(arena, parameters, KEY_SCHEMA, parts.items[0]);
    else
        set_numbered(arena, parameters, KEY_SCHEMA ".numParts", KEY_SCHEMA ".part.", parts);
    return STATUS_OK;
}

/* Hive's buckets use another hash, so to Hive the table has none. */
static Object *reset_storage(Arena *arena, Object *table, Object *columns, Object *keys)
{
    Object *storage = field_struct(arena, table, TABLE_STORAGE);
    field_set(arena, table, TABLE_PARTITION_KEYS, keys);
    field_set(arena, storage, SD_COLUMNS, columns ? columns : columns_placeholder(arena));
    field_set(arena, storage, SD_BUCKET_COUNT, number_new(arena, THRIFT_I32, -1));
    field_set(arena, storage, SD_BUCKET_COLUMNS, texts_new(arena, (NameList){0}));
    field_set(arena, storage, SD_SORT_COLUMNS, list_new(arena, THRIFT_STRUCT, (ObjectList){0}));
    field_map(arena, storage, SD_PARAMETERS);
    field_map(arena, field_struct(arena, storage, SD_SERDE), SERDE_PARAMETERS);
    return storage;
}

/* Files that Hive cannot read are given a format that no such file has, so that it fails. */
static void set_formats(Arena *arena, Object *storage, bool is_readable)
{
    static const char *const parquet[] = {HIVE_PARQUET "MapredParquetInputFormat",
                                          HIVE_PARQUET "MapredParquetOutputFormat",
                                          HIVE_PARQUET "serde.ParquetHiveSerDe"};
    static const char *const other[] = {"org.apache.hadoop.mapred.SequenceFileInputFormat",
                                        "org.apache.hadoop.hive.ql.io.HiveSequenceFileOutputFormat",
                                        "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"};
    const char *const *classes = is_readable ? parquet : other;
    field_set(arena, storage, SD_INPUT_FORMAT, text_new(arena, classes[0]));
    field_set(arena, storage, SD_OUTPUT_FORMAT, text_new(arena, classes[1]));
    field_set(arena, field_get(storage, SD_SERDE), SERDE_LIBRARY, text_new(arena, classes[2]));
}

static Object *serde_parameters(Arena *arena, Object *storage)
{
    return field_map(arena, field_struct(arena, storage, SD_SERDE), SERDE_PARAMETERS);
}

void storage_set_location(Arena *arena, Object *storage, const char *location)
{
    field_set(arena, storage, SD_LOCATION, text_new(arena, location_to_hive(arena, location)));
}

Options options_for_spark(Arena *arena, const TableDescription *description)
{
    static const Option of_csv[] = {{"header", "true"}, {"escape", "\""}, {"multiLine", "true"}};
    bool is_csv = strcmp(description->format->name, "csv") == 0;
    Options options = {0};
    for (size_t index = 0; is_csv && index < COUNT_OF(of_csv); index++)
        LIST_PUSH(arena, &options, of_csv[index]);
    if (is_csv && !options_get(&description->options, "delimiter"))
        options_set(arena, &options, "sep", ",");
    if (is_csv && options_get(&description->options, "quote"))
        options_set(arena, &options, "escape", options_get(&description->options, "quote"));
    for (size_t index = 0; index < description->options.count; index++) {
        Option option = description->options.items[index];
        if (key_is_option(option.key, description->format))
            options_set(arena, &options, option.key, option.value);
    }
    return options;
}

static void set_options(Arena *arena, Object *parameters, const char *location,
                        const TableDescription *description)
{
    for (size_t index = map_count(parameters); index-- > 0;) {
        const char *key = map_key(parameters, index);
        if (key_is_option(key, description->format) || name_equal(key, "path"))
            map_set(arena, parameters, key, NULL);
    }
    Options options = options_for_spark(arena, description);
    for (size_t index = 0; index < options.count; index++)
        map_set(arena, parameters, options.items[index].key, options.items[index].value);
    map_set(arena, parameters, "serialization.format", "1");
    map_set(arena, parameters, "path", location_to_hive(arena, location));
}

Status stored_define_converted(Arena *arena, Object *table, const char *location,
                               const TableDescription *description, Error *err)
{
    Object *storage = field_struct(arena, table, TABLE_STORAGE);
    set_options(arena, serde_parameters(arena, storage), location, description);
    Object *parameters = field_map(arena, table, TABLE_PARAMETERS);
    bool is_delta = description_is_delta(description);
    map_set(arena, parameters, KEY_PROVIDER, description->format->name);
    map_set(arena, parameters, KEY_PARTITION_PROVIDER, is_delta ? "catalog" : NULL);
    map_set(arena, parameters, KEY_TIME_ZONE, is_delta ? NULL : description->time_zone);
    parameters_set_sizes(arena, parameters, NULL);
    if (is_delta) /* its log has the schema and the layout */
        return set_schema(arena, parameters, type_struct(arena, NULL, 0), err);

    TRY(set_schema(arena, parameters, description->schema, err));
    LayoutNames layout = layout_names(arena, description->schema, &description->layout);
    set_numbered(arena, parameters, KEY_SCHEMA ".numPartCols", KEY_SCHEMA ".partCol.",
                 layout.partition_by);
    if (layout.bucket_count == 0)
        return STATUS_OK;
    map_set(arena, parameters, KEY_BUCKET_COUNT,
            arena_printf(arena, "%" PRId64, layout.bucket_count));
    set_numbered(arena, parameters, KEY_SCHEMA ".numBucketCols", KEY_SCHEMA ".bucketCol.",
                 layout.bucket_by);
    set_numbered(arena, parameters, KEY_SCHEMA ".numSortCols", KEY_SCHEMA ".sortCol.",
                 layout.sort_by);
    return STATUS_OK;
}

Status stored_define_table(Arena *arena, Object *table, const char *location,
                           const TableDescription *description, Error *err)
{
    Object *columns = NULL, *keys = partition_keys_to_hive(arena, NULL, 0);
    size_t key_count = description->layout.partition_count;
    if (!description_is_delta(description))
        keys = partition_keys_to_hive(arena, description_partitions(description), key_count);
    if (format_is_parquet(description->format))
        columns = columns_to_hive(arena, description->schema->fields,
                                  description->schema->field_count - key_count);
    Object *storage = reset_storage(arena, table, columns, keys);
    set_formats(arena, storage, columns != NULL);
    storage_set_location(arena, storage, location);
    return stored_define_converted(arena, table, location, description, err);
}

/* Spark finds a view's columns by the names that its query gives them, and it names `a + 1` in its
 * own way. So the text that it runs names them by position. */
static Status text_for_spark(Arena *arena, const CatalogEntry *view, const char **out, Error *err)
{
    SCOPED(Buffer) text = {0};
    const Type *schema = view->description.schema;
    buffer_printf(&text, "SELECT * FROM (\n%s\n) AS `%s`(", view->view_sql, view->name.name);
    for (size_t index = 0; index < schema->field_count; index++) {
        buffer_append_text(&text, index ? ", `" : "`");
        for (const char *at = schema->fields[index].name; *at; at++)
            buffer_append(&text, *at == '`' ? "``" : at, *at == '`' ? 2 : 1);
        buffer_append_byte(&text, '`');
    }
    buffer_append_byte(&text, ')');
    *out = arena_text(arena, buffer_str(&text));
    return buffer_check(&text, err);
}

Status stored_define_view(Arena *arena, Object *table, const CatalogEntry *view, Error *err)
{
    const Type *schema = view->description.schema;
    reset_storage(arena, table, columns_to_hive(arena, schema->fields, schema->field_count),
                  partition_keys_to_hive(arena, NULL, 0));
    const char *expanded;
    TRY(text_for_spark(arena, view, &expanded, err));
    field_set(arena, table, TABLE_ORIGINAL_TEXT, text_new(arena, view->view_sql));
    field_set(arena, table, TABLE_EXPANDED_TEXT, text_new(arena, expanded));

    Object *parameters = field_map(arena, table, TABLE_PARAMETERS);
    map_remove_all(parameters, "view.");
    NameList namespace = {0}, outputs = {0};
    LIST_PUSH(arena, &namespace, "spark_catalog");
    LIST_PUSH(arena, &namespace, view->view_database);
    set_numbered(arena, parameters, KEY_VIEW_NAMESPACE ".numParts", KEY_VIEW_NAMESPACE ".part.",
                 namespace);
    /* With no outputs recorded, the schema names the columns. */
    for (size_t index = 0; index < schema->field_count; index++)
        if (!options_get(&view->properties, VIEW_NAMES_COLUMNS))
            LIST_PUSH(arena, &outputs, schema->fields[index].name);
    set_numbered(arena, parameters, KEY_VIEW_OUTPUT ".numCols", KEY_VIEW_OUTPUT ".col.", outputs);
    return set_schema(arena, parameters, schema, err);
}

/* Returns whether it was something else. */
static bool set_count(Arena *arena, Object *parameters, const char *key, const uint64_t *count)
{
    const char *old = map_get(parameters, key);
    const char *new = count ? arena_printf(arena, "%" PRIu64, *count) : NULL;
    map_set(arena, parameters, key, new);
    return old && new ? strcmp(old, new) != 0 : old != new;
}

bool parameters_set_sizes(Arena *arena, Object *parameters, const Sizes *sizes)
{
    bool is_changed = map_remove_all(parameters, "spark.sql.statistics.") > 0;
    is_changed |= set_count(arena, parameters, "COLUMN_STATS_ACCURATE", NULL);
    is_changed |= set_count(arena, parameters, "numRows", NULL);
    is_changed |= set_count(arena, parameters, "rawDataSize", NULL);
    is_changed |= set_count(arena, parameters, "numFiles", sizes ? &sizes->file_count : NULL);
    is_changed |= set_count(arena, parameters, "totalSize", sizes ? &sizes->size_bytes : NULL);
    return is_changed;
}
