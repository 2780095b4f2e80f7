/* Values are checked by a query that looks for one that would change. */
#include "command/lossless.h"

#include "base/parallel.h"
#include "command/rows.h"
#include "io/path.h"
#include "io/prefetch.h"
#include "layout/partition.h"
#include "sql/parse.h"
#include "vector/cast.h"

/* Some value of the column, which `condition` calls v, that meets it; or NULL. */
static FALLIBLE find_value(Command *command, Table *table, const char *column,
                           const char *condition, const char **out, Error *err)
{
    SCOPED(Buffer) text = {0};
    buffer_append_text(&text, "SELECT v FROM (SELECT t.");
    sql_print_name(&text, column);
    buffer_printf(&text, " AS v FROM t) WHERE %s LIMIT 1", condition);
    TRY(buffer_check(&text, err));

    OWNED(Batch) found = NULL;
    TRY(first_rows_of(&command->ctx, &command->arena, table, take_text(&command->arena, &text),
                      &found, err));
    if (found)
        vector_print(&text, found->columns[0], 0, command->ctx.zone);
    *out = found ? take_text(&command->arena, &text) : NULL;
    return buffer_check(&text, err);
}

/* Whether a cast that INSERT allows may succeed with another value. */
static bool may_round(const Type *from, const Type *to)
{
    if (type_equal(from, to) || from->kind == TYPE_VOID || to->kind == TYPE_STRING ||
        !cast_assignable(from, to))
        return false;
    if (type_is_numeric(from) && !type_is_float(from) && !type_is_float(to))
        return from->scale > to->scale;
    return !type_is_nested(from);
}

Status check_casts_keep_values(Command *command, Table *source, const Type *schema, Error *err)
{
    const Type *columns = source->description.schema;
    for (const Field *from = columns->fields; from < columns->fields + columns->field_count;
         from++) {
        ptrdiff_t index = type_find_field(schema, from->name);
        if (index < 0 || !may_round(from->type, schema->fields[index].type))
            continue;
        TypeName to = type_name(schema->fields[index].type);
        const char *changes =
            arena_printf(&command->arena, "NOT TRY_CAST(TRY_CAST(v AS %s) AS %s) <=> v", to.text,
                         TYPE_NAME(from->type));
        const char *value;
        TRY(find_value(command, source, from->name, changes, &value, err));
        if (value)
            return error_set(err, STATUS_DATA,
                             "column `%s` of the table is %s, which cannot hold %s exactly; to "
                             "round it, use INSERT ... SELECT",
                             from->name, to.text, value);
    }
    return STATUS_OK;
}

Status check_partition_keeps_values(Command *command, Table *source, const Field *column,
                                    Error *err)
{
    const char *value = NULL;
    if (column->type->storage == STORAGE_BYTES)
        TRY(find_value(command, source, column->name,
                       "CAST(v AS STRING) IN ('', '" NULL_PARTITION "')", &value, err));
    if (value)
        return error_set(err, STATUS_DATA,
                         "column `%s` holds '%s', which would become NULL in a partition column",
                         column->name, value);
    return STATUS_OK;
}

/* A struct that has gained a field since the file was written loses nothing. */
static bool holds_all_fields(const Type *declared, const Type *stored)
{
    for (size_t index = 0; index < stored->field_count; index++) {
        ptrdiff_t found = type_find_field(declared, stored->fields[index].name);
        if (found < 0 ||
            !holds_all_fields(declared->fields[found].type, stored->fields[index].type))
            return false;
    }
    return true;
}

typedef struct FileCheck {
    const Context *ctx;
    const TableDescription *table;
    const FileGroup *group;
} FileCheck;

static FALLIBLE check_file(void *state, size_t number, size_t worker, Error *err)
{
    (void)worker;
    const FileCheck *check = state;
    const TableDescription *table = check->table;
    const FileInfo *file = &check->group->files.items[number]->info;
    SCOPED(Arena) arena = {0};
    Dataset *dataset;
    TRY(table->format->open_dataset(check->ctx, &arena, &(DatasetRequest){file, 1, &table->options},
                                    &dataset, err));
    const Type *stored = dataset->schema;
    for (const Field *field = stored->fields; field < stored->fields + stored->field_count;
         field++) {
        ptrdiff_t index = type_find_field(table->schema, field->name);
        if (index < 0 || !holds_all_fields(table->schema->fields[index].type, field->type))
            return error_set(err, STATUS_INVALID,
                             "%s has a column `%s` %s that the table does not declare, and a "
                             "rewrite would lose it",
                             file->path, field->name, TYPE_NAME(field->type));
    }
    /* A folder of sales.parquet and customers.parquet reads as a table with the columns of both. */
    if (table->inferred && !file_name_is_machine_made(path_name(file->path)) &&
        stored->field_count + table->layout.partition_count < table->schema->field_count)
        return error_set(err, STATUS_INVALID,
                         "%s has other columns than the files beside it, so they may not be one "
                         "table; if they are, declare it with CREATE TABLE ... LOCATION",
                         file->path);
    return STATUS_OK;
}

Status check_files_can_be_rewritten(const Context *ctx, const TableDescription *table,
                                    const FileGroup *files, Error *err)
{
    if (table->inferred && !format_is_parquet(table->format))
        return error_set(err, STATUS_INVALID,
                         "the types of these %s files are only guessed, so a rewrite could change "
                         "their text; declare the table with CREATE TABLE ... LOCATION first",
                         table->format->name);
    /* A CSV file need not name its columns, and a row with too many is an error anyway. What a
     * Delta table's files hold beyond its schema has been dropped. */
    if (strcmp(table->format->name, "csv") == 0 || description_is_delta(table))
        return STATUS_OK;
    if (!files->files.count)
        return STATUS_OK;
    Context waiting = context_for_waiting(ctx, &files->files.items[0]->info);
    return parallel_for(&waiting, files->files.count, check_file, &(FileCheck){ctx, table, files},
                        err);
}

Status check_no_hidden_columns(Command *command, Table *table, Error *err)
{
    FileSet files;
    FileGroup all = {0};
    TRY(table_files(table, NULL, &files, err));
    for (size_t index = 0; index < files.file_count; index++)
        file_group_add(&command->arena, &all, &files.files[index]);
    return check_files_can_be_rewritten(&command->ctx, &table->description, &all, err);
}
