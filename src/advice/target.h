/* The tables that a user names to advise or doctor. */
#pragma once

#include "command/names.h"

typedef struct Target {
    const char *name;   /* for reports: the TABLE or PATH as it was typed, or the NAME */
    const char *alias;  /* what a workload may call it: NAME, or the last part of TABLE or PATH */
    const char *source; /* what SQL calls it, quoted: bank.txns or parquet.`data/txns` */
    Found found;        /* its origin is ORIGIN_PATH for files */
    Table *table;
    bool is_named_path; /* NAME=PATH; found.entry.name is the NAME */
} Target;

typedef LIST(Target) TargetList;

/* Each of `names` is a TABLE, a PATH or NAME=PATH. Views and repeats are refused. */
FALLIBLE targets_open(Command *command, const NameList *names, TargetList *out, Error *err);

/* The nearest name that every catalog takes, with room for an ending. It may be empty. */
const char *plain_name(Arena *arena, const char *name);

/* The size of all its data files. */
FALLIBLE table_stored_bytes(Table *table, uint64_t *out, Error *err);

/* CSV or JSON, which have no statistics. */
static inline bool is_stored_as_text(const Table *table)
{
    const char *format = table->description.format->name;
    return strcmp(format, "csv") == 0 || strcmp(format, "json") == 0;
}
