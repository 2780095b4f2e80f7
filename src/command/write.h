/* The one write path: a query, the table writer, one commit. */
#pragma once

#include "command/command.h"
#include "exec/execute.h"
#include "sql/bind.h"

typedef struct Write {
    CatalogEntry target; /* with no name, the directory at its location */
    ChangeRequest change;
    Options options;  /* for this write only, over the table's own */
    Query *kept_rows; /* of replaced files, to be written as well; may be NULL */
} Write;

/* What the write's rows must fit, and the rules that they must meet. */
InsertTarget write_target(Command *command, const Write *write);

/* `query` fits the description, or is NULL for no rows. Under EXPLAIN nothing is written. */
FALLIBLE write_rows(Command *command, Query *query, const Write *write, Error *err);
/* The same, after matching the query's columns to the description's by name. */
FALLIBLE write_by_name(Command *command, Query *query, const Write *write, Error *err);

/* Begins the write's change, in the catalog or by path. */
FALLIBLE write_begin(Command *command, const Write *write, Change **out, Error *err);

/* For messages: "db.table" or the path; ", spilled 2.0 GB" or nothing; "wrote 5 rows to ...". */
const char *target_label(Command *command, const CatalogEntry *target);
const char *spilled_text(Arena *arena, uint64_t spilled_bytes);
void note_summary(Command *command, const Write *write, const WriteSummary *summary);

/* A write to a table that may not exist yet, as DataFrameWriter's. */
typedef struct Save {
    CatalogEntry target;
    SaveMode mode;
    bool may_be_dynamic; /* an overwrite obeys partitionOverwriteMode=dynamic */
    const FileFormat *format;
    LayoutNames layout;
    Options options;
    Table *existing;     /* from save_find_table; without it, the write defines the table */
    const Type *columns; /* of a table that it defines; NULL: the query's */
} Save;

/* The table whose columns and layout an append or a dynamic overwrite must keep, or NULL. */
FALLIBLE save_find_table(Command *command, const Save *save, Table **out, Error *err);
FALLIBLE save_query(Command *command, Query *query, const Save *save, Error *err);

/* What the table would be, with these columns. */
FALLIBLE describe_new_table(Command *command, const Save *save, const Type *columns,
                            TableDescription *out, Error *err);

/* Refuses now the types and options that would fail every INSERT. */
FALLIBLE check_writable(Command *command, const TableDescription *table, Error *err);

/* A statement's USING, OPTIONS and LOCATION; the option `path` is the location too. */
FALLIBLE read_storage_clauses(Command *command, Save *out, Error *err);
