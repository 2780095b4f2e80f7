/* The inside of a Delta table, for this folder only. */
#pragma once

#include "table/delta/delta.h"
#include "table/delta/schema.h"
#include "table/kinds.h"

/* What TableFile.logged points to. */
typedef struct LiveFile {
    LoggedFile logged;
    DeltaFile file;
} LiveFile;

static inline const DeltaFile *delta_file_of(const TableFile *file)
{
    return &((const LiveFile *)file->logged)->file;
}

typedef struct DeltaTable {
    Table base;
    Arena *arena;
    DeltaSnapshot snapshot;
    DeltaSchema schema;
    bool is_past;     /* it was opened by time travel */
    bool was_read;    /* its files have been asked for */
    bool has_row_ids; /* as two more data columns */
    FileSet all;      /* its dataset is NULL until the files are first needed */
} DeltaTable;

static inline DeltaTable *delta_table_of(const Table *table)
{
    assert(table_is_delta(table));
    return (DeltaTable *)table;
}

/* `location` is for plans and messages. */
FALLIBLE delta_table_new(Arena *arena, const char *location, const DeltaSnapshot *snapshot,
                         DeltaTable **out, Error *err);
/* Makes `table->all` ready. */
FALLIBLE delta_table_list(DeltaTable *table, Error *err);

/* Reads `files`, whose indexes count from 0, as the table's data columns. */
FALLIBLE delta_open_dataset(Arena *arena, const DeltaTable *table, const TableFile *files,
                            size_t count, Dataset **out, Error *err);

/* A whole table as text, but for its files, so that another process can act on it. */
void delta_print_head(Buffer *out, const DeltaSnapshot *snapshot, bool has_row_ids);
/* File actions may follow the head, and are then all the files of `*out`. */
FALLIBLE delta_parse_head(const Context *ctx, Arena *arena, Str text, DeltaTable **out, Error *err);
