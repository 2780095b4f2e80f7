/* With no declared schema, opening surveys every file, so the schema holds for every row. With one,
 * a file is surveyed when it is first needed. Readers then parse only their own pieces.
 *
 * The survey keeps no values: it does not know which columns will be wanted, and filling fresh
 * memory with all of them costs about as much as parsing again. */
#include "format/text/dataset.h"

#include "format/text/survey.h"

typedef struct LateSurvey {
    pthread_mutex_t lock;
    bool done;
} LateSurvey;

typedef struct TextDataset {
    Dataset base;
    TextSet set;
    TextFile *files;
    size_t file_count;
    LateSurvey *late; /* for each file, if the schema was declared */
} TextDataset;

static void reset_file(TextFile *file)
{
    text_source_release(&file->source);
    arena_release(&file->arena);
    *file = (TextFile){.set = file->set, .source = file->source};
}

static void release_dataset(void *resource)
{
    TextDataset *dataset = resource;
    for (size_t file = 0; file < dataset->file_count; file++)
        reset_file(&dataset->files[file]);
    spool_release(&dataset->set.spool);
}

static Status survey_afresh(TextFile *files, size_t file_count, bool is_second_try, Arena *arena,
                            Error *err)
{
    for (size_t file = 0; file < file_count; file++) {
        reset_file(&files[file]);
        files[file].is_second_try = is_second_try;
    }
    Shape *shape = ARENA_ARRAY(arena, Shape, 1);
    TRY(text_survey(files, file_count, arena, shape, err));
    shape_settle(shape, &files->set->options);
    for (size_t file = 0; file < file_count; file++)
        files[file].shape = shape;
    return STATUS_OK;
}

/* Files that are read together were most likely written together, so all get the second try. If
 * that fails too, the first error stands. */
static Status survey_files(TextFile *files, size_t file_count, Arena *arena, Error *err)
{
    const TextSet *set = files->set;
    Status status = survey_afresh(files, file_count, false, arena, err);
    if (status != STATUS_CORRUPT || !set->syntax->has_second_try ||
        !set->syntax->has_second_try(&set->options))
        return status;
    Error second;
    Status second_status = survey_afresh(files, file_count, true, arena, &second);
    if (second_status == STATUS_NO_MEMORY || second_status == STATUS_CANCELLED)
        *err = second;
    return second_status == STATUS_OK ? STATUS_OK : error_status(err);
}

static Status surveyed_file(Dataset *base, size_t index, TextFile **out, Error *err)
{
    TextDataset *dataset = (TextDataset *)base;
    *out = &dataset->files[index];
    if (!dataset->late)
        return STATUS_OK;
    LateSurvey *late = &dataset->late[index];
    pthread_mutex_lock(&late->lock);
    Status status = late->done ? STATUS_OK : survey_files(*out, 1, &(*out)->arena, err);
    late->done = status == STATUS_OK;
    pthread_mutex_unlock(&late->lock);
    return status;
}

static Status describe(Dataset *dataset, size_t index, FileFacts *out, Error *err)
{
    TextFile *file;
    TRY(surveyed_file(dataset, index, &file, err));
    *out = (FileFacts){.row_count = file->row_count, .piece_count = file->pieces.count};
    return STATUS_OK;
}

static Status describe_column(Dataset *dataset, FactsRequest request, ColumnFacts *out, Error *err)
{
    TextFile *file;
    TRY(surveyed_file(dataset, request.file, &file, err));
    uint64_t text_bytes = file->pieces.count ? file->pieces.items[file->pieces.count - 1].end : 0;
    *out = (ColumnFacts){.size_bytes = text_bytes / dataset->schema->field_count};
    return STATUS_OK;
}

typedef struct TextReader {
    FileReader base;
    TextFile *file;
    TextCursor cursor;
    RowParser *parser; /* NULL if no column is wanted, when the survey's counts are enough */
    size_t next_piece, end_piece;
    uint64_t next_row, end_row; /* of the piece being read */
    size_t buffer_bytes;
    bool release_descriptor;
} TextReader;

/* Each read holds a little under a full window, so that few windows are small remainders. */
static void start_piece(TextReader *reader)
{
    const TextPiece *piece = &reader->file->pieces.items[reader->next_piece++];
    size_t chunk_bytes = reader->file->set->chunk_bytes;
    uint64_t window_bytes = (piece->end - piece->start) * (BATCH_ROWS * 31 / 32) / piece->row_count;
    size_t most_bytes = 4 * chunk_bytes;
    if (reader->buffer_bytes)
        most_bytes = MIN(most_bytes, MAX(reader->buffer_bytes, chunk_bytes / 16));
    reader->cursor.read_bytes = MAX(MIN(window_bytes, most_bytes), 1);
    cursor_seek(&reader->cursor, piece->start, piece->end, piece->end);
    reader->next_row = piece->first_row;
    reader->end_row = piece->first_row + piece->row_count;
    reader->base.pieces_read++;
}

static Status split_window(TextReader *reader, size_t *row_count, Error *err)
{
    TextCursor *cursor = &reader->cursor;
    cursor->chunk.max_rows = *row_count;
    Status status = text_next_rows(cursor, reader->parser, row_count, err);
    if (reader->release_descriptor)
        text_input_release(&cursor->input);
    if (status != STATUS_OK)
        return chunk_locate_error(&cursor->chunk, err);
    if (!*row_count)
        return error_set(err, STATUS_CORRUPT, "%s changed while it was being read",
                         reader->file->source.info.path);
    return STATUS_OK;
}

static Status advance(FileReader *base, size_t *row_count, Error *err)
{
    TextReader *reader = (TextReader *)base;
    const Context *ctx = reader->file->set->ctx;
    TRY(context_check(ctx, err));
    if (reader->next_row == reader->end_row && reader->next_piece < reader->end_piece)
        start_piece(reader);
    *row_count = MIN(reader->end_row - reader->next_row, (size_t)ctx->settings.batch_rows);
    if (*row_count && reader->parser)
        TRY(split_window(reader, row_count, err));
    base->first_row = reader->next_row;
    reader->next_row += *row_count;
    return STATUS_OK;
}

static Status column(FileReader *base, size_t index, const uint32_t *rows, size_t count,
                     Vector **out, Error *err)
{
    TextReader *reader = (TextReader *)base;
    TextChunk *chunk = &reader->cursor.chunk;
    if (!rows)
        count = reader->next_row - base->first_row;
    if (reader->parser->column(reader->parser, chunk, index, rows, count, out, err) != STATUS_OK)
        return chunk_locate_error(chunk, err);
    return STATUS_OK;
}

static void close_reader(FileReader *base)
{
    TextReader *reader = (TextReader *)base;
    row_parser_close(reader->parser);
    cursor_release(&reader->cursor);
    memory_free(reader);
}

static Status open_reader(Dataset *dataset, const ReadRequest *request, FileReader **out,
                          Error *err)
{
    TextFile *file;
    TRY(surveyed_file(dataset, request->file, &file, err));
    OWNED(RowParser) parser = NULL;
    ColumnRequest columns = {dataset->schema, request->columns, request->column_count};
    if (columns.count)
        TRY(file->set->syntax->open_parser(file, &columns, &parser, err));
    size_t first_piece = MIN(request->first_piece, file->pieces.count);
    TextReader *reader = NULL;
    TRY(CREATE(reader, err));
    *reader = (TextReader){
        .base = {advance, column, close_reader},
        .file = file,
        .cursor = cursor_of(&file->source, 0),
        .parser = TAKE(parser),
        .next_piece = first_piece,
        .end_piece = first_piece + MIN(request->piece_count, file->pieces.count - first_piece),
        .buffer_bytes = request->buffer_bytes,
        .release_descriptor = request->release_descriptor,
    };
    *out = &reader->base;
    return STATUS_OK;
}

static Status work_out_schema(Arena *arena, TextDataset *dataset, Error *err)
{
    TextSet *set = &dataset->set;
    if (!dataset->file_count)
        return error_set(err, STATUS_INVALID, "there are no files to work the columns out from");
    TRY(survey_files(dataset->files, dataset->file_count, arena, err));
    TRY(shape_schema(set->ctx, arena, dataset->files->shape, &set->options, &dataset->base.schema,
                     err));
    if (dataset->base.schema->field_count)
        return STATUS_OK;
    return error_set(err, STATUS_INVALID, "%s is empty, so its columns cannot be worked out",
                     dataset->files->source.info.path);
}

Status text_dataset_open(const Context *ctx, Arena *arena, const TextSyntax *syntax,
                         TextSizes sizes, const DatasetRequest *request, Dataset **out, Error *err)
{
    TextDataset *dataset = ARENA_ARRAY(arena, TextDataset, 1);
    dataset->base = (Dataset){request->schema, describe, describe_column, open_reader};
    TextSet *set = &dataset->set;
    *set = (TextSet){.ctx = ctx,
                     .syntax = syntax,
                     .declared = request->schema,
                     .piece_bytes = sizes.piece_bytes,
                     .chunk_bytes = sizes.chunk_bytes,
                     .spool = spool_of(ctx)};
    TRY(text_options_parse(ctx, arena, syntax->kind, TEXT_READ, request->options, &set->options,
                           err));
    dataset->file_count = request->file_count;
    dataset->files = ARENA_ARRAY(arena, TextFile, request->file_count);
    for (size_t file = 0; file < request->file_count; file++)
        dataset->files[file] = (TextFile){set, text_source_of(&request->files[file])};
    arena_defer(arena, release_dataset, dataset);

    if (request->schema) {
        dataset->late = ARENA_ARRAY(arena, LateSurvey, request->file_count);
        for (size_t file = 0; file < request->file_count; file++)
            pthread_mutex_init(&dataset->late[file].lock, NULL);
    } else {
        TRY(work_out_schema(arena, dataset, err));
    }
    *out = &dataset->base;
    return STATUS_OK;
}
