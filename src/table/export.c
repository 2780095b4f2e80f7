#include "table/export.h"

#include "io/local_file.h"
#include "table/delta/delta.h"
#include "table/named_files.h"
#include "table/table_state.h"
#include "vector/type_wire.h"

const char *table_export_obstacle(const Table *table, const FileSet *set)
{
    if (table->kind->export_files)
        return NULL;
    if (table_has_file_names(table))
        return "the query calls input_file_name()";
    if (table->kind != &DIRECTORY_TABLE)
        return "its rows are in the driver's memory";
    if (!table_is_settled(table))
        return "its last commit is still being applied";
    if (table->description.inferred && !format_is_parquet(table->description.format))
        return "its text files are not a declared table (CREATE TABLE ... USING ... LOCATION)";
    for (size_t index = 0; index < set->file_count; index++)
        if (file_is_spooled(&set->files[index].info))
            return "it comes from a pipe";
    return NULL;
}

Status table_export(Arena *arena, const Table *table, const TableFile *const *files, size_t count,
                    ExportedFiles *out, Error *err)
{
    if (table->kind->export_files) {
        SCOPED(Buffer) text = {0};
        TRY(table->kind->export_files(table, files, count, &text, err));
        *out = (ExportedFiles){.logged = {arena_text(arena, buffer_str(&text)), text.size}};
        return buffer_check(&text, err);
    }
    const TableDescription *description = &table->description;
    *out = (ExportedFiles){description->format, description_data_schema(arena, description),
                           table_format_options(arena, &description->options)};
    for (size_t index = 0; index < count; index++)
        LIST_PUSH(arena, &out->files, files[index]->info);
    return STATUS_OK;
}

void wire_exported_files(Wire *wire, const ExportedFiles *exported)
{
    wire_static(wire, (const void *)&exported->format);
    wire_type(wire, &exported->schema);
    wire_options(wire, &exported->options);
    for (size_t index = 0, count = WIRE_LIST(wire, exported->files); index < count; index++)
        wire_text(wire, &exported->files.items[index].path);
    wire_str(wire, &exported->logged);
}

Table *table_stand_in(Arena *arena, size_t partition_count)
{
    static const TableKind knows_nothing = {0};
    return ARENA_NEW(arena, Table, .description.layout.partition_count = partition_count,
                     .kind = &knows_nothing);
}

Status table_import(const Context *ctx, Arena *arena, ExportedFiles *exported, Dataset **out,
                    Error *err)
{
    if (exported->logged.data)
        return delta_import_files(ctx, arena, exported->logged, out, err);
    /* The sender's pointers only show which files share a store. */
    Store *theirs = NULL, *ours = NULL;
    for (size_t index = 0; index < exported->files.count; index++) {
        FileInfo *file = &exported->files.items[index];
        const char *same_path;
        if (file->store != theirs)
            TRY(store_find(ctx, arena, file->path, &ours, &same_path, err));
        theirs = file->store;
        file->store = ours;
    }
    DatasetRequest *request =
        ARENA_NEW(arena, DatasetRequest, exported->files.items, exported->files.count,
                  &exported->options, exported->schema);
    return exported->format->open_dataset(ctx, arena, request, out, err);
}
