/* Some files of a table, described so that another process can read them with no listing or log. */
#pragma once

#include "base/wire.h"
#include "table/table.h"

typedef struct ExportedFiles {
    const FileFormat *format;
    const Type *schema; /* of the data columns */
    Options options;
    LIST(FileInfo) files;
    Str logged; /* a Delta table has this instead */
} ExportedFiles;

/* Why no other process could read `set`, which is the table's, or else NULL. */
const char *table_export_obstacle(const Table *table, const FileSet *set);
FALLIBLE table_export(Arena *arena, const Table *table, const TableFile *const *files, size_t count,
                      ExportedFiles *out, Error *err);
void wire_exported_files(Wire *wire, const ExportedFiles *exported);
/* Stands in for the table in that process. Its files can be skipped by their footers alone. */
Table *table_stand_in(Arena *arena, size_t partition_count);
/* The dataset has the files in the order that they were given in. */
FALLIBLE table_import(const Context *ctx, Arena *arena, ExportedFiles *exported, Dataset **out,
                      Error *err);
