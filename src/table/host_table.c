/* Presents ranges of rows as files and pieces, so that scans deal them out to threads as usual.
 *
 * Rows of a known number are one file. A stream that has not ended is a fixed number of files that
 * grow longer and longer: those past its end prove empty, and the rows keep their order. */
#include "table/host_table.h"

#include "io/store.h"
#include "table/host_data.h"
#include "table/kinds.h"

#define PIECE_ROWS 16384
#define STREAM_FILES 96
#define FIRST_FILE_ROWS 65536
#define FILES_PER_DOUBLING 6
/* What a stream's file is taken to hold: enough for a task of its own, and never to be broadcast.
 */
#define GUESSED_FILE_BYTES (64 * MIB)
#define GUESSED_FILE_ROWS 524288

typedef struct HostDataset {
    Dataset dataset;
    const Context *ctx;
    Arena *arena;
    HostData *data;
    HostExtent extent;
} HostDataset;

typedef struct HostTable {
    Table table;
    HostDataset *rows;
    FileSet files; /* zeroed until they are asked for */
} HostTable;

typedef struct HostReader {
    FileReader reader;
    HostCursor cursor;
    const size_t *columns;
    uint64_t file_start;
} HostReader;

static const FileFormat host_format = {"arrow"};
/* Scans ask a file's store how far away it is. Nothing is ever opened in this one. */
static const Store host_store;

static Status reader_advance(FileReader *base, size_t *row_count, Error *err)
{
    HostReader *reader = (HostReader *)base;
    TRY(host_cursor_advance(&reader->cursor, err));
    *row_count = reader->cursor.row_count;
    base->first_row = reader->cursor.row - reader->file_start;
    base->pieces_read |= *row_count > 0;
    return STATUS_OK;
}

static Status reader_column(FileReader *base, size_t index, const uint32_t *rows, size_t count,
                            Vector **out, Error *err)
{
    HostReader *reader = (HostReader *)base;
    if (!rows)
        return host_cursor_column(&reader->cursor, reader->columns[index], out, err);
    OWNED(Vector) whole = NULL;
    TRY(host_cursor_column(&reader->cursor, reader->columns[index], &whole, err));
    return vector_gather(whole, rows, count, out, err);
}

static void reader_close(FileReader *base)
{
    host_cursor_release(&((HostReader *)base)->cursor);
    memory_free(base);
}

static uint64_t stream_file_start(size_t file)
{
    if (file == STREAM_FILES)
        return UINT64_MAX;
    uint64_t growth = (uint64_t)1 << file / FILES_PER_DOUBLING;
    return FIRST_FILE_ROWS *
           ((growth - 1) * FILES_PER_DOUBLING + file % FILES_PER_DOUBLING * growth);
}

static Status dataset_read(Dataset *base, const ReadRequest *request, FileReader **out, Error *err)
{
    HostDataset *dataset = (HostDataset *)base;
    HostReader *reader;
    TRY(CREATE(reader, err));
    *reader = (HostReader){{reader_advance, reader_column, reader_close},
                           {dataset->ctx, dataset->data},
                           request->columns};
    HostCursor *cursor = &reader->cursor;
    if (dataset->extent.is_known) {
        cursor->row = (uint64_t)request->first_piece * PIECE_ROWS;
        cursor->end_row = cursor->row + (uint64_t)request->piece_count * PIECE_ROWS;
    } else if (request->piece_count) {
        cursor->row = reader->file_start = stream_file_start(request->file);
        cursor->end_row = stream_file_start(request->file + 1);
    }
    *out = &reader->reader;
    return STATUS_OK;
}

static Status dataset_describe(Dataset *base, size_t file, FileFacts *out, Error *err)
{
    (void)file, (void)err;
    const HostExtent *extent = &((HostDataset *)base)->extent;
    *out = extent->is_known
               ? (FileFacts){extent->row_count, CEIL_DIV(extent->row_count, PIECE_ROWS)}
               : (FileFacts){GUESSED_FILE_ROWS, 1};
    return STATUS_OK;
}

static Status dataset_describe_column(Dataset *base, FactsRequest request, ColumnFacts *out,
                                      Error *err)
{
    (void)err;
    const HostExtent *extent = &((HostDataset *)base)->extent;
    *out = (ColumnFacts){.size_bytes = extent->is_known ? extent->column_bytes[request.column] : 0};
    return STATUS_OK;
}

static Status list_files(HostTable *table, Error *err)
{
    HostDataset *rows = table->rows;
    TRY(host_data_measure(rows->ctx, rows->data, &rows->extent, err));
    const HostExtent *extent = &rows->extent;
    size_t count = extent->is_known ? extent->row_count > 0 : STREAM_FILES;
    TableFile *files = ARENA_ARRAY(rows->arena, TableFile, count);
    for (size_t index = 0; index < count; index++) {
        FileInfo info = {.store = (Store *)&host_store,
                         .path = table->table.location,
                         .size_bytes =
                             extent->is_known ? extent->size_bytes + 1 : GUESSED_FILE_BYTES};
        files[index] = (TableFile){info, index, .bucket = BUCKET_NONE};
    }
    table->files = (FileSet){&rows->dataset, files, count};
    return STATUS_OK;
}

static Status host_files(Table *base, const PartitionFilter *filter, FileSet *out, Error *err)
{
    (void)filter;
    HostTable *table = (HostTable *)base;
    if (!table->files.dataset)
        TRY(list_files(table, err));
    *out = table->files;
    return STATUS_OK;
}

static uint64_t host_version(const Table *table)
{
    (void)table;
    return 0;
}

static Status host_partitions(Table *table, NameList *out, Error *err)
{
    (void)table, (void)err;
    *out = (NameList){0};
    return STATUS_OK;
}

static Status host_subset(Arena *arena, const Table *base, const TableFile *const *files,
                          size_t count, bool to_rewrite, Table **out, Error *err)
{
    (void)to_rewrite, (void)err;
    HostTable *subset = arena_copy(arena, base, sizeof *subset);
    TableFile *chosen = ARENA_ARRAY(arena, TableFile, count);
    for (size_t index = 0; index < count; index++)
        chosen[index] = *files[index];
    subset->files = (FileSet){&subset->rows->dataset, chosen, count};
    *out = &subset->table;
    return STATUS_OK;
}

static const TableKind host_kind = {.version = host_version,
                                    .files = host_files,
                                    .partitions = host_partitions,
                                    .subset = host_subset};

Table *host_table_open(const Context *ctx, Arena *arena, HostData *data, const char *name)
{
    const Type *schema = host_data_schema(data);
    Dataset dataset = {schema, dataset_describe, dataset_describe_column, dataset_read};
    Table table = {name, {&host_format, schema, .inferred = true}, &host_kind};
    HostDataset *rows = ARENA_NEW(arena, HostDataset, dataset, ctx, arena, data);
    return &ARENA_NEW(arena, HostTable, table, rows)->table;
}

const Type *host_table_declared(const Table *table)
{
    return table->kind == &host_kind ? host_data_declared(((const HostTable *)table)->rows->data)
                                     : NULL;
}
