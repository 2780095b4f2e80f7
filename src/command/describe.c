/* The DESCRIBE statements, in Spark's shapes. */
#include "command/names.h"
#include "command/rows.h"
#include "command/statements.h"
#include "expr/registry.h"

typedef struct Report {
    Rows rows;
    Buffer text; /* for the cell that is being made */
} Report;

static void report_release(Report *report)
{
    buffer_release(&report->text);
}
DEFINE_SCOPED(Report, report_release)

static const char *report_take(Report *report)
{
    return take_text(&report->rows.command->arena, &report->text);
}

static FALLIBLE report_finish(Report *report, Error *err)
{
    TRY(buffer_check(&report->text, err));
    return return_rows(&report->rows, err);
}

static const char *column_type(Report *report, const Field *field)
{
    const char *string_type =
        field_metadata(&report->rows.command->arena, field, FIELD_STRING_TYPE);
    if (string_type)
        return string_type;
    type_print_simple(&report->text, field->type);
    return report_take(report);
}

static void add_columns(Report *report, const Type *schema, size_t first)
{
    for (const Field *field = schema->fields + first; field < schema->fields + schema->field_count;
         field++) {
        const char *type = column_type(report, field);
        const char *comment = field_metadata(&report->rows.command->arena, field, FIELD_COMMENT);
        ADD_ROW(&report->rows, field->name, type, comment);
    }
}

static void add_detail(Report *report, const char *name, const char *value)
{
    if (value)
        ADD_ROW(&report->rows, name, value, "");
}

static void add_names(Report *report, const char *label, NameList names)
{
    buffer_append_byte(&report->text, '[');
    for (size_t index = 0; index < names.count; index++)
        buffer_printf(&report->text, "%s`%s`", index ? ", " : "", names.items[index]);
    buffer_append_byte(&report->text, ']');
    add_detail(report, label, report_take(report));
}

static void add_options(Report *report, const char *label, const Options *options)
{
    for (size_t index = 0; index < options->count; index++)
        if (strcmp(options->items[index].key, VIEW_NAMES_COLUMNS) != 0)
            buffer_printf(&report->text, "%s%s=%s", report->text.size ? ", " : "[",
                          options->items[index].key, options->items[index].value);
    if (report->text.size) {
        buffer_append_byte(&report->text, ']');
        add_detail(report, label, report_take(report));
    }
}

/* Another engine may cluster by a type that pail does not. */
static void add_clustering(Report *report, const TableDescription *table)
{
    Arena *arena = &report->rows.command->arena;
    const NameList *names = &table->layout.cluster_by;
    const ClusterColumn *columns;
    Error unusual;
    if (layout_cluster_columns(arena, "clustering", names, table->schema, 0, &columns, &unusual) !=
        STATUS_OK)
        return;
    add_detail(report, "# Clustering Information", "");
    ADD_ROW(&report->rows, "# col_name", "data_type", "comment");
    for (size_t index = 0; index < names->count; index++) {
        const char *type = column_type(report, &(Field){.type = columns[index].type});
        ADD_ROW(&report->rows, columns[index].name, type, NULL);
    }
}

static void add_identity(Report *report, const CatalogEntry *entry)
{
    static const char *const kinds[] = {
        [RELATION_MANAGED] = "MANAGED", [RELATION_EXTERNAL] = "EXTERNAL", [RELATION_VIEW] = "VIEW"};
    add_detail(report, "Catalog", CATALOG_NAME);
    add_detail(report, "Database", entry->name.database);
    add_detail(report, "Table", entry->name.name);
    Value created = {.integer = entry->created_micros / 1000000 * 1000000};
    value_print(&report->text, type_of(TYPE_TIMESTAMP), created, report->rows.command->ctx.zone);
    add_detail(report, "Created Time", report_take(report));
    add_detail(report, "Type", kinds[entry->kind]);
}

static void add_details(Report *report, const Found *found)
{
    Arena *arena = &report->rows.command->arena;
    const Table *table = found->relation.table;
    add_detail(report, "", "");
    add_detail(report, "# Detailed Table Information", "");
    if (found->origin == ORIGIN_CATALOG)
        add_identity(report, &found->entry);
    if (table) {
        LayoutNames layout =
            layout_names(arena, table->description.schema, &table->description.layout);
        add_detail(report, "Provider", table->description.format->name);
        if (layout.has_bucket_count) {
            add_detail(report, "Num Buckets", arena_printf(arena, "%d", (int)layout.bucket_count));
            add_names(report, "Bucket Columns", layout.bucket_by);
        }
        if (layout.has_bucket_count || layout.sort_by.count)
            add_names(report, "Sort Columns", layout.sort_by);
    }
    add_detail(report, "Comment", found->entry.comment);
    add_detail(report, "View Text", found->entry.view_sql);
    add_options(report, "Table Properties", &found->entry.properties);
    if (table) {
        add_detail(report, "Location", table->location);
        add_options(report, "Storage Properties", &table->description.options);
    }
}

static FALLIBLE describe_column(Command *command, const Type *schema, Error *err)
{
    ptrdiff_t index = type_find_field(schema, command->statement->key);
    if (index < 0)
        return error_set(err, STATUS_INVALID, "there is no column `%s`", command->statement->key);
    const Field *field = &schema->fields[index];
    const char *comment = field_metadata(&command->arena, field, FIELD_COMMENT);
    SCOPED(Report) report = {ROWS_OF(command, "info_name", "info_value")};
    const char *type = column_type(&report, field);
    ADD_ROW(&report.rows, "col_name", field->name);
    ADD_ROW(&report.rows, "data_type", type);
    ADD_ROW(&report.rows, "comment", comment ? comment : "NULL");
    return report_finish(&report, err);
}

Status run_describe_table(Command *command, Error *err)
{
    const Statement *statement = command->statement;
    Found found;
    const Type *schema;
    TRY(find_relation(command, &statement->name, &found, err));
    TRY(found_schema(command, &statement->name, &found, &schema, err));
    if (statement->key)
        return describe_column(command, schema, err);

    SCOPED(Report) report = {ROWS_OF(command, "col_name", "data_type", "comment")};
    add_columns(&report, schema, 0);
    const Table *table = found.relation.table;
    if (table && table->description.layout.partition_count) {
        add_detail(&report, "# Partition Information", "");
        ADD_ROW(&report.rows, "# col_name", "data_type", "comment");
        add_columns(&report, table->description.schema,
                    schema->field_count - table->description.layout.partition_count);
    }
    if (table && table->description.layout.cluster_by.count)
        add_clustering(&report, &table->description);
    if (statement->extended)
        add_details(&report, &found);
    return report_finish(&report, err);
}

Status run_describe_query(Command *command, Error *err)
{
    Query *query;
    TRY(bind_statement_query(command, &query, err));
    SCOPED(Report) report = {ROWS_OF(command, "col_name", "data_type", "comment")};
    add_columns(&report, query_schema(query), 0);
    return report_finish(&report, err);
}

Status run_describe_database(Command *command, Error *err)
{
    const char *name;
    Database database;
    TRY(resolve_database_name(command, &command->statement->name, &name, err));
    TRY(catalog_get_database(&command->arena, command->session->catalog, name, &database, err));
    Rows rows = ROWS_OF(command, "info_name", "info_value");
    ADD_ROW(&rows, "Catalog Name", CATALOG_NAME);
    ADD_ROW(&rows, "Namespace Name", database.name);
    ADD_ROW(&rows, "Comment", database.comment ? database.comment : "");
    ADD_ROW(&rows, "Location", database.location);
    return return_rows(&rows, err);
}

Status run_describe_function(Command *command, Error *err)
{
    const char *name = command->statement->key;
    const FunctionDoc *doc = function_describe(name);
    if (!doc || !doc->description)
        return error_set(err, STATUS_NOT_FOUND, "there is no function `%s`", name);
    const char *title = arena_printf(&command->arena, "Function: %s", doc->name);
    const char *usage = arena_printf(&command->arena, "Usage: %s(%s) - %s", doc->name,
                                     doc->arguments ? doc->arguments : "", doc->description);
    Rows rows = ROWS_OF(command, "function_desc");
    ADD_ROW(&rows, title);
    ADD_ROW(&rows, usage);
    return return_rows(&rows, err);
}
