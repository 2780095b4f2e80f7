/* Walks a file's row groups, and within each the rows that the predicate leaves. Moving to a window
 * reads nothing: a column catches up only when it is asked for.
 *
 * The request's buffer is shared among the chunks by their sizes. Those that fit their share are
 * read whole, together with neighbours that also do; the others stream page by page. */
#include "format/parquet/read_file.h"

#include <inttypes.h>

#include "format/parquet/read_ahead.h"

#define DEFAULT_BUFFER_BYTES MIB
#define MIN_READ_BYTES (8 * KIB)
/* Reading this much between two chunks costs less than another read. */
#define MAX_GAP_BYTES (4 * KIB)
/* Windows get fewer rows when those are large. */
#define WINDOW_BYTES (4 * MIB)
/* Decoding about this many rows costs as much as skipping to another run of them. */
#define ROWS_PER_SKIP 48

typedef struct Column {
    ColumnPlan plan;
    const char *name;
    size_t first_leaf, end_leaf;
} Column;

typedef struct Chunk {
    ChunkMetadata metadata;
    FileRange pages;
    ReadBuffer buffer;
} Chunk;

typedef struct ParquetReader {
    FileReader base;
    const Context *ctx;
    const Type *schema;
    ReadRequest request;
    OpenFile open;
    Arena arena;
    Column *columns;
    LeafList leaves;
    LeafReader *readers; /* one for each of `leaves`, like `chunks` */
    Chunk *chunks;
    GroupsAhead *ahead; /* for a remote file */

    size_t group, next_group, end_group;
    RowRanges ranges;
    size_t next_range;
    size_t max_window_rows;
    uint64_t window_start, window_end, range_end; /* in the row group */
} ParquetReader;

void open_file_release(OpenFile *open)
{
    lazy_file_close(&open->file);
    memory_free(open->own_footer);
    *open = (OpenFile){0};
}

static void close_reader(ParquetReader *reader)
{
    for (size_t i = 0; reader->readers && i < reader->leaves.count; i++) {
        leaf_reader_release(&reader->readers[i]);
        read_buffer_release(&reader->chunks[i].buffer);
    }
    groups_ahead_close(reader->ahead);
    memory_free(reader->ranges.items);
    open_file_release(&reader->open);
    arena_release(&reader->arena);
    memory_free(reader);
}
DEFINE_OWNED(ParquetReader, close_reader)

static void reader_close(FileReader *base)
{
    close_reader((ParquetReader *)base);
}

static Status load_chunk(ParquetReader *reader, size_t index, Error *err)
{
    const Footer *footer = reader->open.footer;
    const Leaf *leaf = reader->leaves.items[index];
    Chunk *chunk = &reader->chunks[index];
    TRY(footer_chunk(footer, reader->group, (size_t)(leaf - footer->schema->leaves),
                     &chunk->metadata, err));
    uint64_t row_count = footer_group_rows(footer, reader->group);
    if (!leaf->max_repetition && (uint64_t)chunk->metadata.value_count != row_count)
        return error_set(err, STATUS_CORRUPT,
                         "column `%s` has %" PRId64 " values in row group %zu, of %" PRIu64 " rows",
                         leaf->path, chunk->metadata.value_count, reader->group, row_count);
    chunk->pages = padded_pages(footer, &chunk->metadata);
    return STATUS_OK;
}

static void assign_buffers(ParquetReader *reader, double total_bytes)
{
    size_t budget =
        reader->request.buffer_bytes ? reader->request.buffer_bytes : DEFAULT_BUFFER_BYTES;
    double share = MIN((double)budget / total_bytes, 1);
    ReadBuffer *shared = NULL;
    for (size_t i = 0; i < reader->leaves.count; i++) {
        Chunk *chunk = &reader->chunks[i];
        uint64_t begin = (uint64_t)chunk->pages.offset, size = (uint64_t)chunk->pages.size_bytes;
        size_t read_bytes = MAX((size_t)((double)size * share), MIN_READ_BYTES);
        bool is_whole = size <= read_bytes;
        ReadBuffer *source = &chunk->buffer;
        if (is_whole && shared && begin >= shared->begin && begin <= shared->end + MAX_GAP_BYTES) {
            source = shared;
            source->end = MAX(source->end, begin + size);
        } else {
            read_buffer_aim(source, &reader->open.file, begin, begin + size,
                            is_whole ? SIZE_MAX : read_bytes);
            shared = is_whole ? source : shared;
        }
        leaf_reader_start_chunk(&reader->readers[i], source, &chunk->metadata, chunk->pages);
    }
}

static Status start_chunks(ParquetReader *reader, Error *err)
{
    double stored_bytes = 1, decoded_bytes = 1;
    for (size_t i = 0; i < reader->leaves.count; i++) {
        TRY(load_chunk(reader, i, err));
        const Chunk *chunk = &reader->chunks[i];
        stored_bytes += (double)chunk->pages.size_bytes;
        decoded_bytes += MAX((double)chunk->metadata.uncompressed_bytes,
                             (double)chunk->metadata.value_count * sizeof(int64_t));
    }
    assign_buffers(reader, stored_bytes);
    const Settings *settings = &reader->ctx->settings;
    double window_bytes = (double)MIN(WINDOW_BYTES, (size_t)settings->memory_limit_bytes / 64);
    double rows = (double)footer_group_rows(reader->open.footer, reader->group);
    double most = MIN((double)settings->batch_rows, rows * window_bytes / decoded_bytes + 1);
    reader->max_window_rows = reader->request.only_counts ? INT32_MAX : (size_t)most;
    return STATUS_OK;
}

static Status start_group(ParquetReader *reader, Error *err)
{
    OpenFile *open = &reader->open;
    reader->group = reader->next_group++;
    reader->next_range = 0;
    TRY(context_check(reader->ctx, err));
    if (reader->ahead)
        TRY(groups_ahead_next(reader->ahead, &reader->ranges, err));
    else
        TRY(prune_row_group(&open->file, open->footer, reader->schema, reader->group,
                            reader->request.predicate, &reader->ranges, err));
    if (reader->ranges.count == 0)
        return STATUS_OK;
    reader->base.pieces_read++;
    return start_chunks(reader, err);
}

static Status next_window(ParquetReader *reader, size_t *row_count, Error *err)
{
    *row_count = 0;
    if (reader->window_end == reader->range_end) {
        while (reader->next_range == reader->ranges.count) {
            if (reader->next_group == reader->end_group)
                return STATUS_OK;
            TRY(start_group(reader, err));
        }
        RowRange range = reader->ranges.items[reader->next_range++];
        reader->window_end = range.first;
        reader->range_end = range.end;
    }
    *row_count = MIN(reader->range_end - reader->window_end, reader->max_window_rows);
    reader->window_start = reader->window_end;
    reader->window_end += *row_count;
    reader->base.first_row = reader->open.footer->first_rows[reader->group] + reader->window_start;
    return STATUS_OK;
}

/* Every call ends here. */
static Status leave(ParquetReader *reader, Status status, Error *err)
{
    if (reader->request.release_descriptor)
        lazy_file_rest(&reader->open.file);
    return lazy_file_blame(&reader->open.file, status, err);
}

static Status reader_advance(FileReader *base, size_t *row_count, Error *err)
{
    ParquetReader *reader = (ParquetReader *)base;
    return leave(reader, next_window(reader, row_count, err), err);
}

static size_t run_length(const uint32_t *rows, size_t count)
{
    size_t length = 1;
    while (length < count && rows[length] == rows[0] + length)
        length++;
    return length;
}

/* `count` ascending `rows` of the window, or if that is NULL, `count` rows from `first`. */
typedef struct Selection {
    const uint32_t *rows;
    size_t first, count;
} Selection;

static Status read_leaf(LeafReader *leaf, uint64_t window_start, Selection wanted, Error *err)
{
    leaf_reader_start_batch(leaf, wanted.count);
    if (!wanted.rows)
        return leaf_reader_read(leaf, window_start + wanted.first, wanted.count, err);
    for (size_t done = 0, length; done < wanted.count; done += length) {
        length = run_length(wanted.rows + done, wanted.count - done);
        TRY(leaf_reader_read(leaf, window_start + wanted.rows[done], length, err));
    }
    return STATUS_OK;
}

static Status read_column(ParquetReader *reader, const Column *column, Selection wanted,
                          Vector **out, Error *err)
{
    for (size_t i = column->first_leaf; i < column->end_leaf && wanted.count; i++) {
        LeafReader *leaf = &reader->readers[i];
        Status status = read_leaf(leaf, reader->window_start, wanted, err);
        if (status == STATUS_NO_MEMORY)
            return status;
        if (status != STATUS_OK)
            return error_prefix(err, "column `%s`, row group %zu, page at byte %" PRIu64 ": ",
                                leaf->leaf->path, reader->group, leaf->pages.page_offset);
    }
    if (column_assemble(&column->plan, reader->readers, wanted.count, out, err) != STATUS_OK)
        return error_prefix(err, "column `%s`, row group %zu: ", column->name, reader->group);
    return STATUS_OK;
}

static KERNEL size_t count_runs(const uint32_t *rows, size_t count)
{
    uint32_t run_count = 1;
    for (size_t i = 1; i < count; i++)
        run_count += rows[i] != rows[i - 1] + 1;
    return run_count;
}

static Status read_rows(ParquetReader *reader, const Column *column, const uint32_t *rows,
                        size_t count, Vector **out, Error *err)
{
    Selection window = {.count = reader->window_end - reader->window_start};
    if (!rows || count == window.count)
        return read_column(reader, column, window, out, err);
    if (count == 0 || !column->plan.node)
        return read_column(reader, column, (Selection){.count = count}, out, err);
    window.count = rows[count - 1] + 1;
    size_t run_count = count_runs(rows, count);
    if (run_count == 1)
        return read_column(reader, column, (Selection){NULL, rows[0], count}, out, err);
    if (run_count * ROWS_PER_SKIP < window.count)
        return read_column(reader, column, (Selection){rows, 0, count}, out, err);
    OWNED(Vector) all = NULL;
    TRY(read_column(reader, column, window, &all, err));
    return vector_gather(all, rows, count, out, err);
}

static Status reader_column(FileReader *base, size_t index, const uint32_t *rows, size_t count,
                            Vector **out, Error *err)
{
    ParquetReader *reader = (ParquetReader *)base;
    return leave(reader, read_rows(reader, &reader->columns[index], rows, count, out, err), err);
}

static Status plan_columns(ParquetReader *reader, Error *err)
{
    const FileSchema *stored = reader->open.footer->schema;
    Arena *arena = &reader->arena;
    reader->columns = ARENA_ARRAY(arena, Column, reader->request.column_count);
    for (size_t i = 0; i < reader->request.column_count; i++) {
        Column *column = &reader->columns[i];
        size_t field = reader->request.columns[i];
        column->name = reader->schema->fields[field].name;
        column->first_leaf = reader->leaves.count;
        if (column_plan(arena, stored, column_find(&stored->root, reader->schema, field),
                        reader->schema->fields[field].type, &reader->leaves, &column->plan,
                        err) != STATUS_OK)
            return error_prefix(err, "column `%s`: ", column->name);
        column->end_leaf = reader->leaves.count;
    }
    reader->chunks = ARENA_ARRAY(arena, Chunk, reader->leaves.count);
    reader->readers = ARENA_ARRAY(arena, LeafReader, reader->leaves.count);
    for (size_t i = 0; i < reader->leaves.count; i++)
        leaf_reader_init(&reader->readers[i], reader->leaves.items[i],
                         (size_t)reader->ctx->settings.memory_limit_bytes);
    return STATUS_OK;
}

Status parquet_reader_open(const Context *ctx, const Type *schema, OpenFile *open,
                           const ReadRequest *request, FileReader **out, Error *err)
{
    OWNED(ParquetReader) reader = NULL;
    TRY(CREATE(reader, err));
    size_t group_count = open->footer->group_count, first = MIN(request->first_piece, group_count);
    *reader = (ParquetReader){
        .base = {.advance = reader_advance, .column = reader_column, .close = reader_close},
        .ctx = ctx,
        .schema = schema,
        .request = *request,
        .open = *open,
        .next_group = first,
        .end_group = first + MIN(request->piece_count, group_count - first),
    };
    *open = (OpenFile){0};
    TRY(leave(reader, plan_columns(reader, err), err));
    GroupsWanted wanted = {ctx,    &reader->open.file, reader->open.footer,
                           schema, &reader->request,   &reader->leaves,
                           first,  reader->end_group};
    if (file_is_remote(reader->open.file.info))
        TRY(groups_ahead_open(&wanted, &reader->ahead, err));
    *out = &TAKE(reader)->base;
    return STATUS_OK;
}
