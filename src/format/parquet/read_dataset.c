/* Many Parquet files under one schema. A footer is read once and kept, for as long as the kept ones
 * stay within a share of the memory limit; past that only its facts are, and each reader reads the
 * footer again. Files that describe their columns alike share one parsed schema. */
#include <pthread.h>
#include <xxhash.h>

#include "base/parallel.h"
#include "format/parquet/file_schema.h"
#include "format/parquet/parquet.h"
#include "format/parquet/prune.h"
#include "format/parquet/read_file.h"
#include "format/parquet/read_options.h"
#include "format/schema_merge.h"

#define FOOTER_SHARE_OF_MEMORY 8
/* Fewer footers than this are read sooner than a thread starts. */
#define FILES_PER_TASK 8

typedef struct FileEntry {
    const FileSchema *schema; /* NULL until the footer has been read */
    FileFacts facts;
    Footer *footer;
    char *tail; /* of a remote file, as in LazyFile */
    size_t tail_bytes;
} FileEntry;

typedef struct KnownSchema {
    XXH128_hash_t fingerprint;
    const FileSchema *schema;
    bool is_merged;
} KnownSchema;

typedef struct ParquetDataset {
    Dataset base;
    const Context *ctx;
    const FileInfo *files;
    size_t file_count;
    ReadOptions options;

    pthread_mutex_t lock; /* guards the rest */
    Arena arena;
    FileEntry *entries;
    LIST(KnownSchema) schemas;
    size_t footer_bytes, tail_bytes;
} ParquetDataset;

static void release_dataset(void *state)
{
    ParquetDataset *dataset = state;
    for (size_t i = 0; i < dataset->file_count; i++) {
        memory_free(dataset->entries[i].footer);
        memory_free(dataset->entries[i].tail);
    }
    arena_release(&dataset->arena);
    pthread_mutex_destroy(&dataset->lock);
}

static XXH128_hash_t fingerprint_of(const SchemaSource *source)
{
    Str parts[sizeof *source / sizeof(Str)];
    XXH128_hash_t hashes[COUNT_OF(parts)] = {0};
    memcpy(parts, source, sizeof parts);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].data)
            hashes[i] = XXH3_128bits(parts[i].data, parts[i].size);
    return XXH3_128bits(hashes, sizeof hashes);
}

static Status find_schema(ParquetDataset *dataset, const SchemaSource *source,
                          XXH128_hash_t fingerprint, const FileSchema **out, Error *err)
{
    for (size_t i = dataset->schemas.count; i--;)
        if (XXH128_isEqual(dataset->schemas.items[i].fingerprint, fingerprint)) {
            *out = dataset->schemas.items[i].schema;
            return STATUS_OK;
        }
    TRY(file_schema_build(&dataset->arena, source, &dataset->options, out, err));
    LIST_PUSH(&dataset->arena, &dataset->schemas, (KnownSchema){fingerprint, *out});
    return STATUS_OK;
}

/* A query that reads no column still trusts the row counts, so each is held against a chunk's. */
static Status check_footer(const Footer *footer, Error *err)
{
    if (footer->group_count && footer->leaf_count != footer->schema->root.leaf_count)
        return error_set(err, STATUS_CORRUPT,
                         "the schema has %zu columns, but the row groups have %zu",
                         footer->schema->root.leaf_count, footer->leaf_count);
    for (size_t group = 0; group < footer->group_count && footer->leaf_count; group++) {
        ChunkMetadata chunk;
        TRY(footer_chunk(footer, group, 0, &chunk, err));
        if (!footer->schema->leaves[0].max_repetition &&
            (uint64_t)chunk.value_count != footer_group_rows(footer, group))
            return error_set(err, STATUS_CORRUPT, "row group %zu has two row counts", group);
    }
    return STATUS_OK;
}

/* Under the lock. Another thread may have done the same meanwhile. */
static void remember_footer(ParquetDataset *dataset, FileEntry *entry, OpenFile *open)
{
    const Footer *footer = open->footer;
    if (entry->schema)
        return;
    entry->schema = footer->schema;
    entry->facts = (FileFacts){footer->first_rows[footer->group_count], footer->group_count};
    if (footer->layout_stamp.data)
        entry->facts.layout_stamp = arena_text(&dataset->arena, footer->layout_stamp);
    size_t limit_bytes = (size_t)dataset->ctx->settings.memory_limit_bytes / FOOTER_SHARE_OF_MEMORY;
    dataset->footer_bytes += memory_capacity(footer);
    if (dataset->footer_bytes > limit_bytes)
        return;
    entry->footer = TAKE(open->own_footer);
    dataset->tail_bytes += open->file.tail.size;
    if (dataset->tail_bytes <= limit_bytes / 2) {
        entry->tail = TAKE(open->file.own_tail);
        entry->tail_bytes = open->file.tail.size;
    }
}

static Status load_footer(ParquetDataset *dataset, size_t file, OpenFile *open, Error *err)
{
    SCOPED(ReadBuffer) tail = {0};
    SchemaSource source;
    TRY(footer_read(&open->file, &tail, &source, &open->own_footer, err));
    open->footer = open->own_footer;
    XXH128_hash_t fingerprint = fingerprint_of(&source);
    pthread_mutex_lock(&dataset->lock);
    Status status = find_schema(dataset, &source, fingerprint, &open->own_footer->schema, err);
    pthread_mutex_unlock(&dataset->lock);
    TRY(status);
    TRY(check_footer(open->footer, err));
    pthread_mutex_lock(&dataset->lock);
    remember_footer(dataset, &dataset->entries[file], open);
    pthread_mutex_unlock(&dataset->lock);
    return STATUS_OK;
}

static FileEntry entry_of(ParquetDataset *dataset, size_t file)
{
    assert(file < dataset->file_count);
    pthread_mutex_lock(&dataset->lock);
    FileEntry entry = dataset->entries[file];
    pthread_mutex_unlock(&dataset->lock);
    return entry;
}

static Status open_file(ParquetDataset *dataset, size_t file, OpenFile *out, Error *err)
{
    FileEntry entry = entry_of(dataset, file);
    *out =
        (OpenFile){{&dataset->files[file], .tail = {entry.tail, entry.tail_bytes}}, entry.footer};
    return out->footer ? STATUS_OK
                       : lazy_file_blame(&out->file, load_footer(dataset, file, out, err), err);
}

static Status describe_file(Dataset *base, size_t file, FileFacts *out, Error *err)
{
    ParquetDataset *dataset = (ParquetDataset *)base;
    SCOPED(OpenFile) open = {0};
    if (!entry_of(dataset, file).schema)
        TRY(open_file(dataset, file, &open, err));
    *out = entry_of(dataset, file).facts;
    return STATUS_OK;
}

static void keep_bounds(Arena *arena, const Type *type, ColumnRange *range)
{
    if (range->has_min)
        range->min = value_copy(arena, type, range->min);
    if (range->has_max)
        range->max = value_copy(arena, type, range->max);
}

Status parquet_describe_leaves(Arena *arena, Dataset *dataset, size_t file, const IndexList *paths,
                               size_t count, LeafFacts *out, Error *err)
{
    SCOPED(OpenFile) open = {0};
    TRY(open_file((ParquetDataset *)dataset, file, &open, err));
    for (size_t i = 0; i < count; i++) {
        TRY(lazy_file_blame(
            &open.file, footer_leaf_facts(open.footer, dataset->schema, &paths[i], &out[i], err),
            err));
        keep_bounds(arena, type_at_path(dataset->schema, &paths[i]), &out[i].range);
    }
    return STATUS_OK;
}

static Status describe_column(Dataset *base, FactsRequest request, ColumnFacts *out, Error *err)
{
    ParquetDataset *dataset = (ParquetDataset *)base;
    SCOPED(OpenFile) open = {0};
    TRY(open_file(dataset, request.file, &open, err));
    TRY(lazy_file_blame(
        &open.file, footer_column_facts(&open.file, open.footer, base->schema, request, out, err),
        err));
    if (open.own_footer) {
        pthread_mutex_lock(&dataset->lock);
        keep_bounds(&dataset->arena, base->schema->fields[request.column].type, &out->range);
        pthread_mutex_unlock(&dataset->lock);
    }
    return STATUS_OK;
}

static Status read_file(Dataset *base, const ReadRequest *request, FileReader **out, Error *err)
{
    ParquetDataset *dataset = (ParquetDataset *)base;
    SCOPED(OpenFile) open = {0};
    TRY(open_file(dataset, request->file, &open, err));
    return parquet_reader_open(dataset->ctx, base->schema, &open, request, out, err);
}

static size_t files_per_task(const ParquetDataset *dataset)
{
    return file_is_remote(dataset->files) ? 1 : FILES_PER_TASK;
}

static Status describe_some(void *state, size_t task, size_t worker, Error *err)
{
    (void)worker;
    ParquetDataset *dataset = state;
    size_t step = files_per_task(dataset), end = MIN((task + 1) * step, dataset->file_count);
    FileFacts facts;
    for (size_t file = task * step; file < end; file++)
        TRY(describe_file(&dataset->base, file, &facts, err));
    return STATUS_OK;
}

/* True only the first time. */
static bool mark_merged(ParquetDataset *dataset, const FileSchema *schema)
{
    KnownSchema *known = dataset->schemas.items;
    while (known->schema != schema)
        known++;
    bool is_new = !known->is_merged;
    known->is_merged = true;
    return is_new;
}

static Status infer_schema(ParquetDataset *dataset, Arena *arena, Error *err)
{
    if (dataset->file_count == 0)
        return error_set(err, STATUS_NOT_FOUND, "there is no Parquet file to take a schema from");
    Context waiting = context_for_waiting(dataset->ctx, dataset->files);
    TRY(parallel_for(&waiting, CEIL_DIV(dataset->file_count, files_per_task(dataset)),
                     describe_some, dataset, err));
    SchemaMerger merger = {.arena = arena};
    for (size_t file = 0; file < dataset->file_count; file++) {
        const FileSchema *schema = dataset->entries[file].schema;
        if (mark_merged(dataset, schema))
            TRY(schema_merger_add(&merger, schema->root.type, dataset->files[file].path, err));
    }
    dataset->base.schema = type_copy(arena, merger.schema);
    return STATUS_OK;
}

Status parquet_open_dataset(const Context *ctx, Arena *arena, const DatasetRequest *request,
                            Dataset **out, Error *err)
{
    ReadOptions options;
    TRY(read_options_parse(ctx, request->options, &options, err));
    FileInfo *files = ARENA_ARRAY(arena, FileInfo, request->file_count);
    for (size_t i = 0; i < request->file_count; i++)
        files[i] = request->files[i];
    ParquetDataset *dataset = ARENA_NEW(
        arena, ParquetDataset, .base = {request->schema, describe_file, describe_column, read_file},
        .ctx = ctx, .files = files, .file_count = request->file_count, .options = options,
        .entries = ARENA_ARRAY(arena, FileEntry, request->file_count));
    pthread_mutex_init(&dataset->lock, NULL);
    arena_defer(arena, release_dataset, dataset);
    if (!request->schema)
        TRY(infer_schema(dataset, arena, err));
    *out = &dataset->base;
    return STATUS_OK;
}
