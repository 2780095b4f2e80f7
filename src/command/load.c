/* Saves a query, or SELECT * FROM some files. With files the options come in one list. Those about
 * how the table is written go to it, and the rest to the source, which refuses any that it lacks.
 */
#include "base/settings_text.h"
#include "command/delta_write.h"
#include "command/lossless.h"
#include "command/names.h"
#include "command/write.h"
#include "io/store.h"
#include "sql/parse.h"
#include "table/delta/delta.h"

static bool is_table_option(const char *key, const FileFormat *format)
{
    static const char *const keys[] = {"compression", "maxRecordsPerFile",
                                       "partitionOverwriteMode"};
    if (NAME_IN(key, keys) || str_starts_with(str_of(key), str_of("parquet.")))
        return true;
    return format_is_delta(format) &&
           (is_option_of_delta_write(key) || str_starts_with(str_of(key), str_of("delta.")));
}

static FALLIBLE place_option(Arena *arena, Option option, PathRequest *source, Save *save,
                             Error *err)
{
    if (name_equal(option.key, "format"))
        return format_find(option.value, &source->format, err);
    if (name_equal(option.key, "path"))
        return error_set(err, STATUS_INVALID, "`path` is not an option of a write");
    if (name_equal(option.key, "schema")) {
        if (sql_parse_schema(arena, option.value, &source->schema, err) != STATUS_OK)
            return error_prefix(err, "option `schema`: ");
        return STATUS_OK;
    }
    bool is_for_table = is_table_option(option.key, save->format);
    if (is_for_table)
        options_set(arena, &save->options, option.key, option.value);
    if (!is_for_table || name_equal(option.key, "mergeSchema"))
        options_set(arena, &source->options, option.key, option.value);
    return STATUS_OK;
}

static FALLIBLE name_target(Command *command, const Load *load, CatalogEntry *out, Error *err)
{
    *out = (CatalogEntry){.kind = load->path ? RELATION_EXTERNAL : RELATION_MANAGED,
                          .location = load->path};
    if (load->path ? !load->path[0] : !load->table)
        return error_set(err, STATUS_INVALID, "a write needs a table name or a path");
    if (!load->table)
        return STATUS_OK;
    AstName name;
    if (sql_parse_name(&command->arena, load->table, &name, err) != STATUS_OK)
        return error_set(err, STATUS_INVALID,
                         "'%s' is not a table name, which is written NAME or DATABASE.NAME, in "
                         "letters, digits and _, with backticks around a reserved word",
                         load->table);
    return resolve_table_name(command, &name, &out->name, err);
}

static FALLIBLE check_can_reopen(const PathRequest *source, const char *column, Error *err)
{
    for (size_t index = 0; index < source->paths.count; index++) {
        Store *store;
        StoreEntry entry;
        const char *path;
        if (location_is_remote(source->paths.items[index]))
            continue;
        TRY(store_find(NULL, NULL, source->paths.items[index], &store, &path, err));
        TRY(store->stat(store, path, &entry, err));
        if (entry.kind == ENTRY_STREAM || strcmp(source->paths.items[index], "-") == 0)
            return error_set(err, STATUS_INVALID,
                             "the piped column `%s` looks like another type than the table's; give "
                             "the types with the option `schema`",
                             column);
    }
    return STATUS_OK;
}

/* A text file's types are guesses, and the table knows better which columns are text: 1.5 must not
 * reach a STRING as 1.50, and a column that is all empty is no STRING. */
static FALLIBLE correct_guesses(Command *command, PathRequest *source, const Type *schema,
                                Table **table, Error *err)
{
    const Type *guessed = (*table)->description.schema;
    const FileFormat *format = (*table)->description.format;
    if (source->schema || format_is_parquet(format) || format_is_delta(format))
        return STATUS_OK;
    Field *fields =
        arena_copy(&command->arena, guessed->fields, guessed->field_count * sizeof *fields);
    const char *corrected = NULL;
    for (Field *field = fields; field < fields + guessed->field_count; field++) {
        ptrdiff_t index = type_find_field(schema, field->name);
        if (index >= 0 && (field->type->kind == TYPE_STRING) !=
                              (schema->fields[index].type->kind == TYPE_STRING)) {
            field->type = schema->fields[index].type;
            corrected = field->name;
        }
    }
    if (!corrected)
        return STATUS_OK;
    TRY(check_can_reopen(source, corrected, err));
    PathRequest *again = arena_copy(&command->arena, source, sizeof *source);
    again->schema = type_struct(&command->arena, fields, guessed->field_count);
    return open_files(command, again, table, err);
}

static FALLIBLE load_files(Command *command, const Load *load, Save *save, Error *err)
{
    PathRequest *source = ARENA_NEW(&command->arena, PathRequest, .paths = load->sources);
    for (size_t index = 0; index < load->options.count; index++)
        TRY(place_option(&command->arena, load->options.items[index], source, save, err));

    Table *table;
    TRY(open_files(command, source, &table, err));
    TRY(save_find_table(command, save, &save->existing, err));
    if (save->existing) {
        TRY(correct_guesses(command, source, save->existing->description.schema, &table, err));
        TRY(check_casts_keep_values(command, table, save->existing->description.schema, err));
    }
    ExprMaker maker = {&command->arena, &command->ctx};
    return save_query(command, query_of_table(&maker, table, NULL), save, err);
}

/* A new table keeps its options, so what is meant for this write alone comes as a setting. */
static FALLIBLE load_query(Command *command, const Load *load, Save *save, Error *err)
{
    if (options_get(&load->options, "path"))
        return error_set(err, STATUS_INVALID, "`path` is not an option of a write");
    for (size_t index = 0; index < load->options.count; index++) {
        Option option = load->options.items[index];
        if (str_starts_with(str_of(option.key), str_of("spark.")))
            TRY(settings_apply(&command->ctx.settings, option.key, option.value, err));
        else
            options_set(&command->arena, &save->options, option.key, option.value);
    }
    BindRequest request = bind_request(command);
    Query *query;
    TRY(bind_query(&request, load->query, &query, err));
    TRY(save_find_table(command, save, &save->existing, err));
    return save_query(command, query, save, err);
}

/* With none stated, a Delta table stays one. What is wrong with the target, the write will say. */
static FALLIBLE choose_format(Command *command, const Load *load, Save *save, Error *err)
{
    TRY(format_find(load->provider ? load->provider : "parquet", &save->format, err));
    if (load->provider || (load->mode != SAVE_APPEND && load->mode != SAVE_OVERWRITE))
        return STATUS_OK;
    CatalogEntry entry;
    if (save->target.name.name) {
        if (peek_entry(command, save->target.name, &entry) && entry.kind != RELATION_VIEW &&
            format_is_delta(entry.description.format))
            save->format = entry.description.format;
        return STATUS_OK;
    }
    bool is_delta;
    if (delta_log_exists(&command->ctx, load->path, &is_delta, err) == STATUS_OK && is_delta)
        return format_find("delta", &save->format, err);
    return STATUS_OK;
}

Status command_load(Command *command, const Load *load, Error *err)
{
    if (!load->sources.count && !load->query)
        return error_set(err, STATUS_INVALID, "a write needs a source");
    if (load->sources.count && load->query)
        return error_set(err, STATUS_INVALID, "a write takes a query or sources, not both");
    Save save = {.mode = load->mode, .layout = load->layout};
    TRY(name_target(command, load, &save.target, err));
    TRY(choose_format(command, load, &save, err));
    /* Spark's saveAsTable replaces the whole table whatever the overwrite mode; Delta's does not.
     */
    save.may_be_dynamic = !load->query || !load->table || format_is_delta(save.format);
    return (load->query ? load_query : load_files)(command, load, &save, err);
}
