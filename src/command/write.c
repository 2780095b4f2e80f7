/* Every write passes through write_rows. save_query turns the four save modes into its terms. */
#include "command/write.h"

#include <inttypes.h>

#include "base/settings_text.h"
#include "base/size_text.h"
#include "command/checks_ahead.h"
#include "command/delta_write.h"
#include "command/names.h"
#include "command/optimize.h"
#include "command/statements.h"
#include "exec/execute.h"
#include "sql/logical_build.h"
#include "sql/row_rules.h"

const char *target_label(Command *command, const CatalogEntry *target)
{
    return target->name.name ? table_label(&command->arena, target->name) : target->location;
}

const char *spilled_text(Arena *arena, uint64_t spilled_bytes)
{
    return spilled_bytes ? arena_printf(arena, ", spilled %s", SIZE_TEXT(spilled_bytes)) : "";
}

void note_summary(Command *command, const Write *write, const WriteSummary *summary)
{
    Arena *arena = &command->arena;
    int64_t millis = (clock_nanos() - command->started_nanos) / 1000000;
    context_note(&command->ctx, "wrote %s to %s: %s, %s%s, %" PRId64 ".%03" PRId64 " s",
                 counted(arena, summary->row_count, "row"), target_label(command, &write->target),
                 counted(arena, summary->file_count, "file"), SIZE_TEXT(summary->size_bytes),
                 spilled_text(arena, summary->spilled_bytes), millis / 1000, millis % 1000);
}

static FALLIBLE explain_write(Command *command, Query *query, const Write *write, Error *err)
{
    const TableDescription *description = write->change.description;
    SCOPED(Buffer) plan = {0};
    buffer_printf(&plan, "Write %s %s, ", description->format->name,
                  target_label(command, &write->target));
    LayoutNames layout = layout_names(&command->arena, description->schema, &description->layout);
    layout_names_print(&plan, &layout);
    if (command->statement->explain == EXPLAIN_ANALYZE)
        buffer_append_text(&plan, " (only the query was run)");
    buffer_append_byte(&plan, '\n');
    return explain_query(command, query, &plan, err);
}

static FALLIBLE obey_overwrite_option(Command *command, const Options *options, Error *err)
{
    const char *mode = options_get(options, "partitionOverwriteMode");
    return mode ? settings_apply(&command->ctx.settings, SETTING_OVERWRITE_MODE, mode, err)
                : STATUS_OK;
}

Status write_begin(Command *command, const Write *write, Change **out, Error *err)
{
    ChangeRequest request = write->change;
    request.opened = command->opened;
    if (!write->target.name.name)
        return change_begin(&command->ctx, &command->arena, write->target.location, &request, out,
                            err);
    return catalog_begin_change(&command->ctx, &command->arena, command->session->catalog,
                                &write->target, &request, out, err);
}

Status write_rows(Command *command, Query *query, const Write *write, Error *err)
{
    if (command->statement && command->statement->explain)
        return explain_write(command, query, write, err);

    Arena *arena = &command->arena;
    Options options = {0};
    options_set_all(arena, &options, &write->change.description->options);
    options_set_all(arena, &options, &write->options);
    TRY(obey_overwrite_option(command, &options, err));

    if (query)
        fetch_checks_ahead(command, query, &write->change.description->layout);
    OWNED(Change) change = NULL;
    TRY(write_begin(command, write, &change, err));

    TableDescription *files = arena_copy(arena, change_files(change), sizeof *files);
    files->options = options;
    WriteSummary summary = {0};
    if (query)
        TRY(execute_write(query, files, change_staging(change), &summary, err));
    if (write->kept_rows)
        TRY(execute_write(write->kept_rows, files, change_staging(change), &(WriteSummary){0},
                          err));
    TRY(context_check(&command->ctx, err));
    TRY(label_clustered_write(command, write, &summary, change, err));
    TRY(change_commit(change, err));
    if (query)
        note_summary(command, write, &summary);
    gather_small_writes(command, write);
    return STATUS_OK;
}

/* The Parquet writer passes over an unknown option, but every later read would refuse it. */
static FALLIBLE check_readable(Command *command, const TableDescription *table, Error *err)
{
    if (!format_is_parquet(table->format))
        return STATUS_OK;
    Arena *arena = &command->arena;
    Options *options = ARENA_ARRAY(arena, Options, 1);
    *options = table_format_options(arena, &table->options);
    DatasetRequest *request =
        ARENA_NEW(arena, DatasetRequest, .options = options, .schema = table->schema);
    Dataset *empty;
    return table->format->open_dataset(&command->ctx, arena, request, &empty, err);
}

Status describe_new_table(Command *command, const Save *save, const Type *columns,
                          TableDescription *out, Error *err)
{
    *out = (TableDescription){.format = save->format, .options = save->options};
    TRY(check_layout_suits_format(&save->layout, save->format, err));
    TRY(layout_resolve(&command->arena, &save->layout, columns, &out->schema, &out->layout, err));
    TRY(generations_validate(&(ExprMaker){&command->arena, &command->ctx}, out->schema, err));
    return description_is_delta(out) ? describe_new_delta(command, save, columns, out, err)
                                     : check_readable(command, out, err);
}

Status check_writable(Command *command, const TableDescription *table, Error *err)
{
    WriteRequest request = {description_data_schema(&command->arena, table), &table->options,
                            table->layout.sort_by};
    const FileEncoder *encoder;
    return table->format->open_encoder(&command->ctx, &command->arena, &request, &encoder, err);
}

/* `*out` is NULL if there is no table yet. */
static FALLIBLE find_target(Command *command, const Save *save, Table **out, Error *err)
{
    const CatalogEntry *target = &save->target;
    if (!target->name.name) {
        TRY(table_find(&command->ctx, &command->arena, target->location, save->format, out, err));
        if (*out)
            LIST_PUSH(&command->arena, &command->opened, *out);
        return STATUS_OK;
    }
    Found found;
    Status status = open_stored(command, target->name, &found, err);
    *out = status == STATUS_OK ? found.relation.table : NULL;
    if (status == STATUS_OK && !*out)
        return error_set(err, STATUS_INVALID, "cannot write to %s, which is a view",
                         target_label(command, target));
    return tolerate(status, STATUS_NOT_FOUND, true);
}

InsertTarget write_target(Command *command, const Write *write)
{
    const TableDescription *table = write->change.description;
    InsertTarget target = {target_label(command, &write->target), table->schema,
                           .column_order = table->column_order, .time_zone = table->time_zone};
    if (description_is_delta(table))
        add_delta_rules(&command->arena, write, &target);
    return target;
}

/* As in Spark, a save into a Delta table may leave columns out. */
Status write_by_name(Command *command, Query *query, const Write *write, Error *err)
{
    InsertTarget target = write_target(command, write);
    const TableDescription *table = write->change.description;
    target.by_name = true;
    target.need_all |= !description_is_delta(table) || table->definition == 0;
    TRY(query_fit_to_table(query, &target, err));
    return write_rows(command, query, write, err);
}

static FALLIBLE save_into(Command *command, Query *query, const Save *save, Table *table,
                          Error *err)
{
    const char *label = target_label(command, &save->target);
    if (table->description.format != save->format)
        return error_set(err, STATUS_INVALID, "%s holds %s files, so %s cannot be added to it",
                         label, table->description.format->name, save->format->name);
    TRY(check_layout_suits_format(&save->layout, save->format, err));
    TRY(description_check_stated(&table->description, &save->layout, label, err));
    ChangeKind kind = save->mode == SAVE_APPEND ? CHANGE_APPEND : CHANGE_OVERWRITE;
    Write write = {save->target, {kind, &table->description}, save->options};
    return table_is_delta(table) ? save_delta(command, query, table, &write, err)
                                 : write_by_name(command, query, &write, err);
}

/* An overwrite with another schema leaves the rest of a Delta table's definition alone. */
static FALLIBLE keep_definition(Command *command, Save *save, Error *err)
{
    Table *old = NULL;
    if (format_is_delta(save->format) && save->mode == SAVE_OVERWRITE && save->may_be_dynamic)
        TRY(find_target(command, save, &old, err));
    if (!old || !table_is_delta(old))
        return STATUS_OK;
    Options stated = save->target.properties;
    save->target.properties = (Options){0};
    options_set_all(&command->arena, &save->target.properties, &old->description.properties);
    options_set_all(&command->arena, &save->target.properties, &stated);
    if (!save->target.comment)
        save->target.comment = old->description.comment;
    if (layout_names_empty(&save->layout))
        save->layout.cluster_by = old->description.layout.cluster_by;
    return STATUS_OK;
}

static FALLIBLE save_new(Command *command, Query *query, Save save, Error *err)
{
    static const ChangeKind kinds[] = {[SAVE_ERROR] = CHANGE_CREATE,
                                       [SAVE_APPEND] = CHANGE_APPEND,
                                       [SAVE_OVERWRITE] = CHANGE_REPLACE,
                                       [SAVE_IGNORE] = CHANGE_CREATE};
    TRY(keep_definition(command, &save, err));
    TableDescription *description = ARENA_ARRAY(&command->arena, TableDescription, 1);
    TRY(describe_new_table(command, &save, save.columns ? save.columns : query_schema(query),
                           description, err));
    Write write = {save.target, {kinds[save.mode], description}, save.options};
    return description_is_delta(description) ? save_delta(command, query, NULL, &write, err)
                                             : write_by_name(command, query, &write, err);
}

Status save_find_table(Command *command, const Save *save, Table **out, Error *err)
{
    TRY(obey_overwrite_option(command, &save->options, err));
    bool is_partial = save->mode == SAVE_OVERWRITE && save->may_be_dynamic;
    bool is_delta = format_is_delta(save->format), replaces_schema = false;
    if (is_delta)
        TRY(options_get_bool(&save->options, "overwriteSchema", &replaces_schema, err));
    is_partial &=
        is_delta ? !replaces_schema : command->ctx.settings.overwrite_mode == OVERWRITE_DYNAMIC;
    *out = NULL;
    if (save->mode == SAVE_APPEND || is_partial)
        TRY(find_target(command, save, out, err));
    if (*out && is_partial &&
        (is_delta ? !table_is_delta(*out) : !(*out)->description.layout.partition_count))
        *out = NULL;
    return STATUS_OK;
}

Status save_query(Command *command, Query *query, const Save *save, Error *err)
{
    TRY(options_refuse_storage(&save->options, err));
    if (query->root->kind == LOGICAL_SCAN)
        query->root = logical_as_shown(query, query->root);
    if (save->existing)
        return save_into(command, query, save, save->existing, err);

    Status status = save_new(command, query, *save, err);
    if (status != STATUS_EXISTS || save->mode != SAVE_IGNORE)
        return status;
    context_note(&command->ctx, "%s already exists; nothing was written",
                 target_label(command, &save->target));
    return STATUS_OK;
}

Status read_storage_clauses(Command *command, Save *out, Error *err)
{
    const Statement *statement = command->statement;
    TRY(options_refuse_storage(&statement->options, err));
    TRY(options_refuse_storage(&statement->properties, err));
    out->target.location = statement->location;
    for (size_t index = 0; index < statement->options.count; index++) {
        Option option = statement->options.items[index];
        if (!name_equal(option.key, "path"))
            options_set(&command->arena, &out->options, option.key, option.value);
        else if (statement->location)
            return error_set(err, STATUS_INVALID, "give a location or the option `path`, not both");
        else
            out->target.location = option.value;
    }
    if (out->target.location && !out->target.location[0])
        return error_set(err, STATUS_INVALID, "the path is empty");
    if (!statement->provider && out->format)
        return STATUS_OK;
    return format_find(statement->provider ? statement->provider : "parquet", &out->format, err);
}
