/* A table as one statement sees it: a fixed set of files, which stay readable until the arena that
 * it was opened in is released, whatever other writers do meanwhile. */
#pragma once

#include "layout/file_name.h"
#include "table/description.h"

typedef struct Table {
    const char *location; /* for plans and messages */
    TableDescription description;
    const struct TableKind *kind;
    struct TableState *state; /* a directory table's */
} Table;

typedef LIST(Table *) TableList;

/* A catalog's table. Nothing is listed until its files are asked for. If the directory was replaced
 * after `description` was recorded, the table has the directory's newer one. */
FALLIBLE table_open(const Context *ctx, Arena *arena, const char *location,
                    const TableDescription *description, Table **out, Error *err);

typedef struct PathRequest {
    NameList paths;           /* files, directories or globs; "-" is standard input */
    const FileFormat *format; /* NULL: as the directory describes itself, or by the files' names */
    const Type *schema;       /* NULL: as the directory describes itself, or from the files */
    Options options;
} PathRequest;

/* Refuses Hadoop's keys, which would be ignored, and which may be secrets that a table would store.
 */
FALLIBLE options_refuse_storage(const Options *options, Error *err);

/* Files read by path. One directory that describes itself keeps its layout. */
FALLIBLE table_open_paths(const Context *ctx, Arena *arena, const PathRequest *request, Table **out,
                          Error *err);

/* The table that a write to the directory `location` would meet, or NULL if there is none yet.
 * `format` is that of the write, for a directory that does not describe itself. */
FALLIBLE table_find(const Context *ctx, Arena *arena, const char *location,
                    const FileFormat *format, Table **out, Error *err);

/* The options less those that are about tables and mean nothing to a file format. */
Options table_format_options(Arena *arena, const Options *options);

static inline bool table_is_delta(const Table *table)
{
    return description_is_delta(&table->description);
}

/* How many changes pail has committed in its directory, as far as the directory remembers. For a
 * Delta table, the number of the commit that it was opened at. */
uint64_t table_version(const Table *table);
/* Whether that version was durable, with its files in place, when the table was opened. */
bool table_is_settled(const Table *table);

/* What a Delta log says of a file. */
typedef struct LoggedFile {
    int64_t row_count;               /* with the deleted rows; negative if unknown */
    int64_t deleted_rows;            /* by its deletion vector */
    Options tags;                    /* ZCUBE_ID and the like */
    const char *clustering_provider; /* or NULL */
} LoggedFile;

typedef struct TableFile {
    FileInfo info;
    size_t index;             /* in the FileSet's dataset */
    const Value *partition;   /* one for each partition column */
    uint32_t bucket;          /* as its name claims, or BUCKET_NONE */
    const LoggedFile *logged; /* NULL unless the table is a Delta table */
} TableFile;

static inline bool table_file_has_deletions(const TableFile *file)
{
    return file->logged && file->logged->deleted_rows;
}

typedef struct FileSet {
    Dataset *dataset; /* its schema begins with the table's data columns */
    const TableFile *files;
    size_t file_count;
    size_t unlisted_directories; /* ruled out without being opened */
} FileSet;

uint64_t file_set_bytes(const FileSet *set);
/* Whether they have the same paths, in the same order. */
bool file_sets_equal(const FileSet *a, const FileSet *b);
/* The rows of one of its files, less any deleted ones. It may read the footer. */
FALLIBLE file_set_count_rows(const FileSet *set, const TableFile *file, uint64_t *out, Error *err);

/* Asked about sibling directories before they are opened. `values` has a row for each, and a column
 * for each partition column down to their level. It clears keep[row] to rule one out. */
typedef struct PartitionFilter {
    Status (*apply)(void *state, const Batch *values, uint8_t *keep, Error *err);
    void *state;
} PartitionFilter;

/* The files of the partitions that pass `filter`, which may be NULL, in path order. Every call on
 * one Table sees the same version of it. */
FALLIBLE table_files(Table *table, const PartitionFilter *filter, FileSet *out, Error *err);

/* The same version of the table, with only some of the files that table_files gave. It lives
 * in `arena`, which must not outlast the table. Threads may make and use one each at once. */
FALLIBLE table_subset(Arena *arena, const Table *table, const TableFile *const *files, size_t count,
                      Table **out, Error *err);
/* The same, to be the input of a CHANGE_REWRITE. Its description may have more data columns, after
 * the table's own, which must travel with the rows: Delta's row ids. */
FALLIBLE table_subset_to_rewrite(Arena *arena, const Table *table, const TableFile *const *files,
                                 size_t count, Table **out, Error *err);

/* What is known of a flat column in `file` without opening it, which is nothing unless the table is
 * a Delta table. `path` is a field of the schema, then one of that struct, and so on. Text in the
 * answer lives in `arena`. */
ColumnRange table_file_range(Arena *arena, const Table *table, const TableFile *file,
                             const IndexList *path);

/* False only if what table_file_range knows shows that no row of the file can pass. */
bool table_file_may_match(const Table *table, const TableFile *file, const Predicate *predicate);

/* The partitions that have files, as SHOW PARTITIONS prints them ("a=1/b=x%2Fy"), in order. */
FALLIBLE table_partitions(Table *table, NameList *out, Error *err);
