/* Spells definitions as SHOW CREATE TABLE does in Spark, a clause to a line. */
#include "command/ddl_text.h"

#include "sql/parse.h"

void print_names(Buffer *out, NameList names)
{
    for (size_t index = 0; index < names.count; index++) {
        buffer_append_text(out, index ? ", " : "");
        sql_print_name(out, names.items[index]);
    }
}

void print_table_name(Buffer *out, TableName name)
{
    sql_print_name(out, name.database);
    buffer_append_byte(out, '.');
    sql_print_name(out, name.name);
}

static void print_string_clause(Buffer *out, const char *words, const char *text)
{
    if (!text)
        return;
    buffer_printf(out, "%s'", words);
    for (; *text; text++) {
        if ((unsigned char)*text < ' ' || *text == 0x7F)
            buffer_printf(out, "\\u%04X", *text);
        else
            buffer_printf(out, "%s%c", *text == '\'' || *text == '\\' ? "\\" : "", *text);
    }
    buffer_append_byte(out, '\'');
}

static void print_names_clause(Buffer *out, const char *words, NameList names)
{
    if (!names.count)
        return;
    buffer_printf(out, "\n%s (", words);
    print_names(out, names);
    buffer_append_byte(out, ')');
}

static void print_layout(Buffer *out, const TableDescription *description)
{
    SCOPED(Arena) arena = {0};
    LayoutNames names = layout_names(&arena, description->schema, &description->layout);
    print_names_clause(out, "PARTITIONED BY", names.partition_by);
    print_names_clause(out, "CLUSTERED BY", names.bucket_by);
    print_names_clause(out, "SORTED BY", names.sort_by);
    if (names.has_bucket_count)
        buffer_printf(out, "\nINTO %u BUCKETS", description->layout.bucket_count);
    if (names.cluster_by.count) {
        buffer_append_byte(out, '\n');
        layout_names_print(out, &(LayoutNames){.cluster_by = names.cluster_by});
    }
}

static void print_options_clause(Buffer *out, const char *word, const Options *options)
{
    size_t printed = 0;
    for (size_t index = 0; index < options->count; index++) {
        if (strcmp(options->items[index].key, VIEW_NAMES_COLUMNS) == 0)
            continue;
        if (printed++)
            buffer_append_byte(out, ',');
        else
            buffer_printf(out, "\n%s (", word);
        print_string_clause(out, "\n  ", options->items[index].key);
        print_string_clause(out, " = ", options->items[index].value);
    }
    if (printed)
        buffer_append_byte(out, ')');
}

static void print_columns(Buffer *out, const Type *schema, bool with_types)
{
    SCOPED(Arena) arena = {0};
    for (size_t index = 0; index < schema->field_count; index++) {
        const Field *field = &schema->fields[index];
        buffer_append_text(out, index ? ",\n  " : " (\n  ");
        sql_print_name(out, field->name);
        if (with_types) {
            const char *string_type = field_metadata(&arena, field, FIELD_STRING_TYPE);
            buffer_append_byte(out, ' ');
            if (string_type)
                buffer_append_text(out, string_type);
            else
                type_print(out, field->type);
            buffer_append_text(out, field->required ? " NOT NULL" : "");
            const char *generation = field_metadata(&arena, field, FIELD_GENERATION);
            if (generation)
                buffer_printf(out, " GENERATED ALWAYS AS (%s)", generation);
        }
        print_string_clause(out, " COMMENT ", field_metadata(&arena, field, FIELD_COMMENT));
    }
    buffer_append_byte(out, ')');
}

void print_definition(Buffer *out, const CatalogEntry *entry, const TableDescription *description)
{
    bool is_view = entry->kind == RELATION_VIEW;
    buffer_append_text(out, is_view ? "CREATE VIEW " : "CREATE TABLE ");
    print_table_name(out, entry->name);
    SCOPED(Arena) arena = {0};
    print_columns(out, description_shown_schema(&arena, description), !is_view);
    if (!is_view) {
        buffer_printf(out, "\nUSING %s", description->format->name);
        print_options_clause(out, "OPTIONS", &description->options);
        print_layout(out, description);
    }
    print_string_clause(out, "\nCOMMENT ", entry->comment);
    if (entry->kind == RELATION_EXTERNAL)
        print_string_clause(out, "\nLOCATION ", entry->location);
    print_options_clause(out, "TBLPROPERTIES", &entry->properties);
    if (is_view)
        buffer_printf(out, "\nAS %s", entry->view_sql);
    buffer_append_byte(out, '\n');
}
