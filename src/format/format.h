/* What every file format offers: a set of files read under one schema, and a file writer.
 *
 * A file is a row of pieces that can be read apart (Parquet's row groups, chunks of a CSV file).
 * A reader steps through windows of rows and decodes only the columns and rows that are asked for,
 * so a filter's columns can be read first and the others only for the rows that pass. */
#pragma once

#include "base/context.h"
#include "base/options.h"
#include "format/predicate.h"
#include "io/file.h"
#include "vector/batch.h"

#define WHOLE_FILE SIZE_MAX /* as a count of pieces */

typedef struct FileFacts {
    uint64_t row_count;
    size_t piece_count;
    const char *layout_stamp; /* what pail recorded when it wrote the file, or NULL */
} FileFacts;

/* For estimates only. */
typedef struct ColumnFacts {
    ColumnRange range;
    uint64_t distinct_count; /* 0 if unknown */
    uint64_t size_bytes;     /* as stored; 0 if unknown */
} ColumnFacts;

typedef struct FactsRequest {
    size_t file, column;
    size_t first_piece, piece_count; /* only Parquet can tell less than of the whole file */
    bool counts_distinct;            /* which may take another read */
} FactsRequest;

typedef struct ReadRequest {
    size_t file;
    size_t first_piece, piece_count;
    const size_t *columns; /* fields of the schema; may be none */
    size_t column_count;
    const Predicate *predicate; /* rows that cannot match may be left out; may be NULL */
    size_t buffer_bytes;        /* about how much of the file to hold at once */
    /* Set when many readers are open together: hold no descriptor between calls. */
    bool release_descriptor;
    bool only_counts; /* no column will be read */
} ReadRequest;

typedef struct FileReader FileReader;
struct FileReader {
    /* Moves to the next window: 0 rows at the end, and at most settings.batch_rows unless the
     * request only counts. */
    Status (*advance)(FileReader *reader, size_t *row_count, Error *err);
    /* Decodes request.columns[index], at most once a window: `count` ascending `rows` of the
     * window, or all of it if `rows` is NULL. The vector has the schema's type, and outlives the
     * reader. */
    Status (*column)(FileReader *reader, size_t index, const uint32_t *rows, size_t count,
                     Vector **out, Error *err);
    void (*close)(FileReader *reader);
    uint64_t first_row; /* of the window, in its file */
    size_t pieces_read; /* so far, not counting those that the predicate ruled out */
};

static inline void file_reader_close(FileReader *reader)
{
    if (reader)
        reader->close(reader);
}
DEFINE_OWNED(FileReader, file_reader_close)

/* Lives in the arena that it was opened in. Threads may call all of it at once. */
typedef struct Dataset Dataset;
struct Dataset {
    const Type *schema;
    /* May read the file's footer, once. */
    Status (*describe)(Dataset *dataset, size_t file, FileFacts *out, Error *err);
    Status (*describe_column)(Dataset *dataset, FactsRequest request, ColumnFacts *out, Error *err);
    /* What `request` points to must outlive the reader. */
    Status (*read)(Dataset *dataset, const ReadRequest *request, FileReader **out, Error *err);
};

typedef struct DatasetRequest {
    const FileInfo *files;
    size_t file_count;
    const Options *options;
    /* The columns to present. If NULL they are worked out from all the files; otherwise a file is
     * not touched until it is described or read. */
    const Type *schema;
} DatasetRequest;

typedef struct WriteRequest {
    const Type *schema;
    const Options *options;
    IndexList sorted_by; /* fields that the rows ascend by, NULLs first */
} WriteRequest;

/* Some rows as bytes, ready for any file of the same FileEncoder. */
typedef struct EncodedRows EncodedRows;
struct EncodedRows {
    void (*free)(EncodedRows *rows);
    size_t size_bytes;
};

typedef struct FileWriter FileWriter;
struct FileWriter {
    Status (*append)(FileWriter *writer, const EncodedRows *rows, Error *err);
    /* Writes what ends the file. The caller then finishes its OutputFile. */
    Status (*finish)(FileWriter *writer, Error *err);
    void (*close)(FileWriter *writer);
};

/* Writes files of one schema. It lives in an arena, and threads may call all of it at once, so the
 * pieces of one file can be encoded in parallel. */
typedef struct FileEncoder FileEncoder;
struct FileEncoder {
    const char *extension; /* as Spark ends the name: ".snappy.parquet", ".csv.gz" */
    /* `rows`, at least one, become one piece. */
    Status (*encode)(const FileEncoder *encoder, const Batch *rows, EncodedRows **out, Error *err);
    /* `layout_stamp` may be NULL, and is kept only if the format has a place for it. */
    Status (*open)(const FileEncoder *encoder, OutputFile *file, const char *layout_stamp,
                   FileWriter **out, Error *err);
};

typedef struct FileFormat {
    const char *name;
    Status (*open_dataset)(const Context *ctx, Arena *arena, const DatasetRequest *request,
                           Dataset **out, Error *err);
    /* Refuses types and options that the format cannot honour, before anything is written. */
    Status (*open_encoder)(const Context *ctx, Arena *arena, const WriteRequest *request,
                           const FileEncoder **out, Error *err);
} FileFormat;

/* By Spark's name for it, in any letter case. Others are refused by name. */
FALLIBLE format_find(const char *name, const FileFormat **out, Error *err);
/* Whether it is "delta": Parquet files, which only a log makes a table of. NULL is not. */
bool format_is_delta(const FileFormat *format);
bool format_is_parquet(const FileFormat *format);
/* Parquet or Delta. */
bool format_is_columnar(const FileFormat *format);
/* The format that a file's name suggests ("a.csv.gz", "b.tsv", "c.jsonl"), or NULL. */
const FileFormat *format_for_name(const char *path);
