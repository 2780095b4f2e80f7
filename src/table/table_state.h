/* The inside of a directory table, for this folder only. */
#pragma once

#include "table/kinds.h"
#include "table/walk.h"

typedef struct TableState {
    SnapshotSet set;
    const TimeZone *zone;

    /* A declared table is listed on demand from `top`. */
    Folder *top;
    LIST(FileSet) given; /* earlier answers, whose datasets have footers cached */
    bool has_noted;

    /* An inferred one has no `top`: all its files were found when it was opened. A declared one
     * keeps them here once they have all been asked for. */
    FileSet all;

    bool is_fetched_ahead;
    pthread_mutex_t checked_lock;
    struct CheckedFiles *checked; /* NULL until it is needed */
} TableState;

extern const TableKind DIRECTORY_TABLE;

/* As table_open. */
FALLIBLE directory_table_open(const Context *ctx, Arena *arena, const char *location,
                              const TableDescription *description, Table **out, Error *err);
/* With no description yet. */
Table *table_new(const Context *ctx, Arena *arena, const char *location);
/* Makes it the table of `description` in `top`. */
FALLIBLE table_declare(Table *table, Folder *top, const TableDescription *description, Error *err);

TableFile table_file_of(const FoundFile *found, size_t index);
/* The first option that picks files in a way that only a read by path can, or NULL. */
const char *table_listing_option(const Options *options);
void table_note_skipped(const Table *table, const Skipped *skipped);
void table_forget_checked(void *state);
