/* The SQL that builds the advised table. A managed table is changed where it is, so that its
 * queries gain as they stand. Files, external tables and whatever must change its format are copied
 * to a new table, and stay as they are. */
#include <inttypes.h>

#include "advice/study.h"
#include "command/ddl_text.h"
#include "command/lossless.h"
#include "sql/parse.h"
#include "sql/row_rules.h"

typedef struct Script {
    const Advisor *advisor;
    Study *study;
    LayoutNames layout;
    bool is_delta;
    Buffer *out;
} Script;

static NameList names_of(Arena *arena, const Study *study, const IndexList *columns)
{
    NameList names = {0};
    for (size_t index = 0; index < columns->count; index++)
        LIST_PUSH(arena, &names, study_field(study, columns->items[index])->name);
    return names;
}

LayoutNames choice_names(Arena *arena, const Study *study)
{
    const Choice *choice = &study->choice;
    LayoutNames names = {.bucket_by = names_of(arena, study, &choice->bucket_by),
                         .sort_by = names_of(arena, study, &choice->sort_by),
                         .has_bucket_count = choice->bucket_count != 0,
                         .bucket_count = choice->bucket_count,
                         .cluster_by = names_of(arena, study, &choice->cluster_by)};
    for (size_t key = 0; key < choice->partition_count; key++)
        LIST_PUSH(arena, &names.partition_by, choice->partition_by[key].name);
    return names;
}

static void print_list(Buffer *out, const char *before, NameList names, const char *after)
{
    if (!names.count)
        return;
    buffer_append_text(out, before);
    print_names(out, names);
    buffer_append_text(out, after);
}

/* CREATE TABLE has no SORTED BY without buckets, so there the query sorts. */
static void print_clauses(const Script *script, bool is_alter)
{
    const LayoutNames *layout = &script->layout;
    print_list(script->out, "\nPARTITIONED BY (", layout->partition_by, ")");
    print_list(script->out, "\nCLUSTER BY (", layout->cluster_by, ")");
    print_list(script->out, "\nCLUSTERED BY (", layout->bucket_by, ")");
    if (layout->has_bucket_count || is_alter)
        print_list(script->out, layout->has_bucket_count ? " SORTED BY (" : "\nSORTED BY (",
                   layout->sort_by, ")");
    if (layout->has_bucket_count)
        buffer_printf(script->out, " INTO %" PRId64 " BUCKETS", layout->bucket_count);
}

static bool derives_a_column(const Choice *choice)
{
    for (size_t key = 0; key < choice->partition_count; key++)
        if (choice->partition_by[key].generation)
            return true;
    return false;
}

static bool is_reserved(const Script *script, TableName name)
{
    const Advisor *advisor = script->advisor;
    for (const Study *other = advisor->studies; other < advisor->studies + advisor->study_count;
         other++) {
        bool is_named = other != script->study && other->target->is_named_path;
        TableName held =
            is_named && !other->built.name ? other->target->found.entry.name : other->built;
        if (held.name && name_equal(held.name, name.name) &&
            name_equal(held.database, name.database))
            return true;
    }
    return false;
}

static FALLIBLE check_taken(const Script *script, TableName name, bool *out, Error *err)
{
    Command *command = script->advisor->command;
    CatalogEntry entry;
    Status status = catalog_get(&command->ctx, &command->arena, command->session->catalog, name,
                                &entry, NULL, err);
    *out = status != STATUS_NOT_FOUND || is_reserved(script, name);
    /* A metastore may hold a table of a kind that pail does not read. */
    return status == STATUS_NOT_FOUND || status == STATUS_UNSUPPORTED ? STATUS_OK : status;
}

static FALLIBLE choose_new_name(const Script *script, TableName *out, Error *err)
{
    Arena *arena = script->advisor->arena;
    const Target *target = script->study->target;
    const char *database = target->found.entry.name.database;
    const char *stem = plain_name(arena, *target->alias ? target->alias : "data");
    TableName name = {
        plain_name(arena, database ? database : script->advisor->command->session->database), stem};
    for (int number = 1;; number++) {
        bool is_taken;
        TRY(check_taken(script, name, &is_taken, err));
        if (!is_taken)
            break;
        name.name = number == 1 ? arena_printf(arena, "%s_advised", stem)
                                : arena_printf(arena, "%s_advised_%d", stem, number);
    }
    *out = name;
    return STATUS_OK;
}

static void print_new_name(const Script *script, const char *before, TableName name)
{
    buffer_append_text(script->out, before);
    if (script->study->target->found.origin == ORIGIN_CATALOG ||
        !name_equal(name.database, script->advisor->command->session->database))
        print_table_name(script->out, name);
    else
        sql_print_name(script->out, name.name);
}

/* With every column spelled out, which generated columns need. */
static FALLIBLE print_whole_definition(const Script *script, CatalogEntry entry, Options options,
                                       Error *err)
{
    Arena *arena = script->advisor->arena;
    const Study *study = script->study;
    FieldList fields = {0};
    for (size_t column = 0; column < study_width(study); column++)
        LIST_PUSH(arena, &fields, *study_field(study, column));
    for (size_t key = 0; key < study->choice.partition_count; key++) {
        const PartitionKey *derived = &study->choice.partition_by[key];
        if (!derived->generation)
            continue;
        Field field = {derived->name, derived->type};
        TRY(field_metadata_of(arena, FIELD_GENERATION, derived->generation, &field.metadata, err));
        LIST_PUSH(arena, &fields, field);
    }
    LayoutNames layout = script->layout;
    layout.sort_by.count *= layout.has_bucket_count;
    TableDescription description = {.options = options};
    TRY(format_find(script->is_delta ? "delta" : "parquet", &description.format, err));
    TRY(layout_resolve(arena, &layout, type_struct(arena, fields.items, fields.count),
                       &description.schema, &description.layout, err));
    SCOPED(Buffer) text = {0};
    print_definition(&text, &entry, &description);
    TRY(buffer_check(&text, err));
    size_t verb = strlen("CREATE");
    buffer_printf(script->out, "CREATE%s%.*s", study->built.name ? "" : " OR REPLACE",
                  (int)(text.size - verb - 1), text.data + verb);
    return STATUS_OK;
}

static bool has_generated_column(const Script *script)
{
    for (size_t column = 0; column < study_width(script->study); column++)
        if (field_generation(script->advisor->arena, study_field(script->study, column)))
            return true;
    return derives_a_column(&script->study->choice);
}

static FALLIBLE print_create(const Script *script, Error *err)
{
    Arena *arena = script->advisor->arena;
    const Study *study = script->study;
    const Target *target = study->target;
    bool is_copy = study->built.name != NULL;
    const char *rows = NULL;
    Options options = {0};
    if (!is_copy)
        options_set_all(arena, &options, &target->table->description.options);
    if (study->choice.max_file_bytes && !script->is_delta) {
        rows = arena_printf(arena, "%" PRIu64, max_file_rows(study));
        options_set(arena, &options, "maxRecordsPerFile", rows);
    }
    if (has_generated_column(script)) {
        CatalogEntry copy = {study->built, RELATION_MANAGED};
        TRY(print_whole_definition(script, is_copy ? copy : target->found.entry, options, err));
    } else {
        print_new_name(script, "CREATE TABLE ", study->built);
        buffer_append_text(script->out, script->is_delta ? " USING delta" : " USING parquet");
        if (rows)
            buffer_printf(script->out, " OPTIONS (maxRecordsPerFile '%s')", rows);
        print_clauses(script, false);
    }
    buffer_printf(script->out, "\nAS SELECT * FROM %s", target->source);
    if (!script->layout.has_bucket_count)
        print_list(script->out, "\nORDER BY ", script->layout.sort_by, "");
    buffer_append_text(script->out, ";\n");
    return STATUS_OK;
}

static void print_alter(const Script *script)
{
    const Study *study = script->study;
    const Layout *now = &study->target->table->description.layout;
    const LayoutNames *advised = &script->layout;

    buffer_printf(script->out, "ALTER TABLE %s", study->target->source);
    print_clauses(script, true);
    if (now->partition_count && !advised->partition_by.count)
        buffer_append_text(script->out, "\nNOT PARTITIONED");
    if (now->bucket_count && !advised->has_bucket_count)
        buffer_append_text(script->out, "\nNOT CLUSTERED");
    else if (now->sort_by.count && !advised->sort_by.count)
        buffer_append_text(script->out, "\nNOT SORTED");
    buffer_append_text(script->out, ";\n");
    if (script->is_delta)
        buffer_printf(script->out, "OPTIMIZE %s FULL;\n", study->target->source);
}

/* What sets the size of the files, where the table cannot hold that itself; or NULL. */
static const char *find_size_setting(const Script *script, bool is_alter, uint64_t *value)
{
    const Study *study = script->study;
    uint64_t usual = (uint64_t)script->advisor->command->ctx.settings.optimize_file_bytes;
    *value = script->is_delta ? study->choice.max_file_bytes : max_file_rows(study);
    if (script->is_delta)
        return *value && *value != usual ? "spark.databricks.delta.optimize.maxFileSize" : NULL;
    return *value && is_alter ? "spark.sql.files.maxRecordsPerFile" : NULL;
}

static bool is_right_already(const Script *script)
{
    const Target *target = script->study->target;
    const TableDescription *now = &target->table->description;
    LayoutNames names = layout_names(script->advisor->arena, now->schema, &now->layout);
    /* That no query at hand needs a table's layout is no reason to rewrite it. */
    return target->found.origin == ORIGIN_CATALOG && !is_stored_as_text(target->table) &&
           (layout_names_equal(&names, &script->layout) || !script->study->visits.count ||
            (script->is_delta && !script->layout.cluster_by.count));
}

static FALLIBLE can_change_in_place(const Script *script, bool *out, Error *err)
{
    const Target *target = script->study->target;
    *out = target->found.origin == ORIGIN_CATALOG && !is_stored_as_text(target->table) &&
           (script->is_delta ? !target->table->description.layout.partition_count
                             : target->found.entry.kind == RELATION_MANAGED);
    if (!*out || !derives_a_column(&script->study->choice))
        return STATUS_OK;
    Status status = check_no_hidden_columns(script->advisor->command, target->table, err);
    *out = status == STATUS_OK;
    return tolerate(status, STATUS_INVALID, true);
}

Status write_advised_sql(const Advisor *advisor, Study *study, Error *err)
{
    SCOPED(Buffer) text = {0};
    Script script = {advisor, study, choice_names(advisor->arena, study),
                     table_is_delta(study->target->table), &text};
    study->sql = "";
    if (is_right_already(&script))
        return STATUS_OK;
    bool is_in_place;
    TRY(can_change_in_place(&script, &is_in_place, err));
    if (!is_in_place)
        TRY(choose_new_name(&script, &study->built, err));
    bool is_alter = is_in_place && !derives_a_column(&study->choice);
    uint64_t value;
    const char *setting = find_size_setting(&script, is_alter, &value);
    if (setting)
        buffer_printf(&text, "SET %s = %" PRIu64 ";\n", setting, value);
    if (is_alter)
        print_alter(&script);
    else
        TRY(print_create(&script, err));
    if (setting)
        buffer_printf(&text, "RESET %s;\n", setting);
    TRY(buffer_check(&text, err));
    study->sql = arena_text(advisor->arena, (Str){text.data, text.size - 1});
    return STATUS_OK;
}
