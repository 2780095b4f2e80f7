/* A Delta table's Parquet files as its rows: under their logical names, and without the deleted
 * ones. A window of this reader is one of the file's, less those rows.
 *
 * The log knows how many rows a file has, so a small file counts as one piece and is not opened
 * until it is read, and a query that reads no column opens no file. */
#include "format/parquet/parquet.h"
#include "table/delta/deletion_vector.h"
#include "table/delta/table_state.h"

#define ONE_PIECE_BYTES (4 * MIB)
#define NO_COLUMN SIZE_MAX

typedef struct DeltaDataset {
    Dataset base;
    Dataset *parquet;
    const DeltaLog *log;
    const TableFile *files;
    size_t row_id_column; /* the row's commit version comes next */
} DeltaDataset;

typedef struct DeltaReader {
    FileReader base;
    const DeltaDataset *dataset;
    const TableFile *file;
    ReadRequest request;
    FileReader *parquet;   /* NULL if the rows are only counted */
    uint64_t rows_left;    /* in that case */
    uint64_t *deleted;     /* NULL if no row is */
    uint32_t *kept, *rows; /* of the file's window: all that are left, and those asked for */
    size_t kept_count, window_rows;
} DeltaReader;

static bool is_one_piece(const TableFile *file)
{
    return file->info.size_bytes <= ONE_PIECE_BYTES && file->logged->deleted_rows >= 0 &&
           file->logged->row_count >= file->logged->deleted_rows;
}

static Status explain_loss(Status status, Error *err)
{
    if (status != STATUS_NOT_FOUND)
        return status;
    return error_prefix(err,
                        "a file of this version of the Delta table is gone, perhaps by VACUUM: ");
}

static Status describe(Dataset *base, size_t index, FileFacts *out, Error *err)
{
    DeltaDataset *dataset = (DeltaDataset *)base;
    const TableFile *file = &dataset->files[index];
    if (is_one_piece(file))
        *out = (FileFacts){(uint64_t)file->logged->row_count, 1};
    else
        TRY(explain_loss(dataset->parquet->describe(dataset->parquet, index, out, err), err));
    out->row_count -= MIN(out->row_count, (uint64_t)file->logged->deleted_rows);
    return STATUS_OK;
}

static Status describe_column(Dataset *base, FactsRequest request, ColumnFacts *out, Error *err)
{
    Dataset *parquet = ((DeltaDataset *)base)->parquet;
    return parquet->describe_column(parquet, request, out, err);
}

static Status advance_counting(FileReader *base, size_t *row_count, Error *err)
{
    (void)err;
    DeltaReader *reader = (DeltaReader *)base;
    *row_count = MIN(reader->rows_left, (uint64_t)reader->dataset->log->ctx->settings.batch_rows);
    reader->rows_left -= *row_count;
    return STATUS_OK;
}

static KERNEL size_t keep_rows(const uint64_t *deleted, uint64_t first_row, size_t row_count,
                               uint32_t *restrict kept)
{
    size_t count = 0;
    for (size_t row = 0; row < row_count; row++) {
        kept[count] = (uint32_t)row;
        count += !row_is_deleted(deleted, first_row + row);
    }
    return count;
}

static Status advance(FileReader *base, size_t *row_count, Error *err)
{
    DeltaReader *reader = (DeltaReader *)base;
    FileReader *parquet = reader->parquet;
    do {
        TRY(parquet->advance(parquet, &reader->window_rows, err));
        reader->kept_count = reader->window_rows;
        if (reader->deleted)
            reader->kept_count =
                keep_rows(reader->deleted, parquet->first_row, reader->window_rows, reader->kept);
    } while (reader->kept_count == 0 && reader->window_rows > 0);
    *row_count = reader->kept_count;
    base->first_row = parquet->first_row;
    base->pieces_read = parquet->pieces_read;
    return STATUS_OK;
}

/* A row that has no id or version stored has the one that follows from its file. */
static Status fill_row_ids(const DeltaReader *reader, bool is_id, const Vector *stored,
                           const uint32_t *rows, Vector **out, Error *err)
{
    const FileAction *add = delta_file_of(reader->file)->action;
    int64_t start = is_id ? add->base_row_id : add->row_version;
    if (start == ABSENT) {
        *out = vector_retain(stored);
        return STATUS_OK;
    }
    TRY(vector_new(stored->type, stored->length, out, err));
    for (size_t index = 0; index < stored->length; index++) {
        uint64_t position = is_id ? reader->base.first_row + (rows ? rows[index] : index) : 0;
        (*out)->i64[index] = vector_is_valid(stored, index) ? stored->i64[index]
                                                            : (int64_t)((uint64_t)start + position);
    }
    return STATUS_OK;
}

static Status read_column(FileReader *base, size_t index, const uint32_t *rows, size_t count,
                          Vector **out, Error *err)
{
    DeltaReader *reader = (DeltaReader *)base;
    if (reader->kept_count < reader->window_rows) {
        for (size_t row = 0; rows && row < count; row++)
            reader->rows[row] = reader->kept[rows[row]];
        count = rows ? count : reader->kept_count;
        rows = rows ? reader->rows : reader->kept;
    }
    OWNED(Vector) stored = NULL;
    TRY(reader->parquet->column(reader->parquet, index, rows, count, &stored, err));
    size_t field = reader->request.columns[index];
    if (field >= reader->dataset->row_id_column)
        return fill_row_ids(reader, field == reader->dataset->row_id_column, stored, rows, out,
                            err);
    const Type *type = reader->dataset->base.schema->fields[field].type;
    if (type_is_nested(type))
        return vector_retype(stored, type, out, err);
    *out = TAKE(stored);
    return STATUS_OK;
}

static void reader_close(FileReader *base)
{
    DeltaReader *reader = (DeltaReader *)base;
    file_reader_close(reader->parquet);
    memory_free(reader->deleted);
    memory_free(reader->kept);
    memory_free(reader->rows);
    memory_free(reader);
}

/* Looking costs next to nothing on a local disk, and a lost file should not go unnoticed. */
static Status start_counting(DeltaReader *reader, Error *err)
{
    const TableFile *file = reader->file;
    bool exists = true;
    if (!file->info.store->is_remote)
        TRY(store_exists(file->info.store, file->info.path, &exists, err));
    if (!exists)
        return error_set(err, STATUS_NOT_FOUND, "%s does not exist", file->info.path);
    reader->base.advance = advance_counting;
    if (reader->request.piece_count > 0)
        reader->rows_left = (uint64_t)(file->logged->row_count - file->logged->deleted_rows);
    reader->base.pieces_read = reader->rows_left > 0;
    return STATUS_OK;
}

static Status start_reading(DeltaReader *reader, Error *err)
{
    const DeltaDataset *dataset = reader->dataset;
    Dataset *parquet = dataset->parquet;
    const DeletionVector *vector = delta_file_of(reader->file)->action->deletion_vector;
    reader->request.only_counts &= !vector; /* `kept` holds a batch */
    TRY(parquet->read(parquet, &reader->request, &reader->parquet, err));
    if (!vector)
        return STATUS_OK;
    FileFacts facts;
    TRY(parquet->describe(parquet, reader->request.file, &facts, err));
    Status status =
        deletion_vector_load(dataset->log, vector, facts.row_count, &reader->deleted, err);
    if (status != STATUS_OK)
        return status == STATUS_NO_MEMORY ? status
                                          : error_prefix(err, "%s: ", reader->file->info.path);
    size_t batch_rows = (size_t)dataset->log->ctx->settings.batch_rows;
    TRY(RESERVE(reader->kept, batch_rows, err));
    return RESERVE(reader->rows, batch_rows, err);
}

static Status read_file(Dataset *base, const ReadRequest *request, FileReader **out, Error *err)
{
    DeltaDataset *dataset = (DeltaDataset *)base;
    DeltaReader *reader;
    TRY(CREATE(reader, err));
    *reader = (DeltaReader){
        {advance, read_column, reader_close}, dataset, &dataset->files[request->file], *request};
    OWNED(FileReader) owned = &reader->base;
    bool is_whole = is_one_piece(reader->file);
    if (is_whole)
        reader->request.piece_count =
            request->first_piece == 0 && request->piece_count ? SIZE_MAX : 0;
    bool only_counts = is_whole && request->column_count == 0;
    TRY(explain_loss(only_counts ? start_counting(reader, err) : start_reading(reader, err), err));
    *out = TAKE(owned);
    return STATUS_OK;
}

Status delta_open_dataset(Arena *arena, const DeltaTable *table, const TableFile *files,
                          size_t count, Dataset **out, Error *err)
{
    const TableDescription *description = &table->base.description;
    const DeltaSchema *schema = &table->schema;
    size_t field_count = description_data_count(description);
    Field *sought = arena_copy(arena, description->schema->fields, field_count * sizeof *sought);
    memcpy(sought, schema->sought->fields, schema->data_count * sizeof *sought);
    FileInfo *infos = ARENA_ARRAY(arena, FileInfo, count);
    for (size_t index = 0; index < count; index++)
        infos[index] = files[index].info;
    Options *options = ARENA_ARRAY(arena, Options, 1);
    if (schema->mapping == MAPPING_BY_ID)
        options_set(arena, options, PARQUET_BY_FIELD_ID, "true");

    const DeltaLog *log = table->snapshot.log;
    DeltaDataset *dataset = ARENA_NEW(
        arena, DeltaDataset,
        {description_data_schema(arena, description), describe, describe_column, read_file}, NULL,
        log, files, table->has_row_ids ? schema->data_count : NO_COLUMN);
    DatasetRequest request = {infos, count, options, type_struct(arena, sought, field_count)};
    TRY(parquet_open_dataset(log->ctx, arena, &request, &dataset->parquet, err));
    *out = &dataset->base;
    return STATUS_OK;
}
