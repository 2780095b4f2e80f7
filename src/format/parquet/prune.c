/* Rules out rows in three steps, each dearer than the last: the footer's statistics, bloom filters,
 * and the statistics of pages. Columns break into pages at different rows, so the predicate is put
 * to each stretch in which none of its columns starts a page:
 *
 *     a  |--------|--------|--------|
 *     b  |-----|-----------|--------|
 *        |  1  |2 |   3    |   4    |     */
#include "format/parquet/prune.h"

#include "format/parquet/bounds.h"
#include "format/parquet/page_index.h"
#include "format/parquet/read_column.h"
#include "format/schema_merge.h"

/* For each value, what levels and headers may add to its dictionary code. */
#define SPARE_BITS 3

/* One column of the predicate, in this row group. */
typedef struct Probe {
    size_t column;
    const Type *type;
    const Leaf *leaf; /* NULL if its statistics cannot be used */
    ChunkMetadata chunk;
    ColumnRange range; /* of the chunk, and then of the page in hand */
    bool wants_pages;
    PageIndex index;
    size_t next_page;
} Probe;

typedef struct Pruner {
    LazyFile *file;
    const Footer *footer;
    const Type *schema;
    size_t group;
    Probe *probes;
    size_t probe_count;
} Pruner;

static void pruner_release(Pruner *pruner)
{
    for (size_t i = 0; i < pruner->probe_count; i++)
        page_index_release(&pruner->probes[i].index);
    memory_free(pruner->probes);
}
DEFINE_SCOPED(Pruner, pruner_release)

/* `node` is NULL if the file lacks the column. */
static Status probe_node(const Footer *footer, const SchemaNode *node, size_t group, Probe *probe,
                         Error *err)
{
    probe->range.all_nulls = !node || node->type->kind == TYPE_VOID;
    if (probe->range.all_nulls || !type_widens_to(node->type, probe->type))
        return STATUS_OK;
    probe->leaf = &footer->schema->leaves[node->first_leaf];
    TRY(footer_chunk(footer, group, node->first_leaf, &probe->chunk, err));
    probe->range = bounds_to_range(probe->leaf, probe->type, &probe->chunk.statistics,
                                   footer_group_rows(footer, group));
    return STATUS_OK;
}

static Status probe_chunk(const Footer *footer, const Type *schema, size_t group, Probe *probe,
                          Error *err)
{
    probe->type = schema->fields[probe->column].type;
    return probe_node(footer, column_find(&footer->schema->root, schema, probe->column), group,
                      probe, err);
}

static Probe *find_probe(const Pruner *pruner, size_t column)
{
    for (size_t i = 0; i < pruner->probe_count; i++)
        if (pruner->probes[i].column == column)
            return &pruner->probes[i];
    return NULL;
}

static ColumnRange range_of(void *state, size_t column)
{
    const Probe *probe = find_probe(state, column);
    return probe ? probe->range : (ColumnRange){0};
}

static bool is_connective(const Predicate *predicate)
{
    return predicate->kind == PREDICATE_AND || predicate->kind == PREDICATE_OR;
}

static Status add_probes(Pruner *pruner, const Predicate *predicate, Error *err)
{
    if (is_connective(predicate)) {
        TRY(add_probes(pruner, predicate->left, err));
        return add_probes(pruner, predicate->right, err);
    }
    Probe *probe = find_probe(pruner, predicate->column);
    if (!probe) {
        TRY(RESERVE(pruner->probes, pruner->probe_count + 1, err));
        probe = &pruner->probes[pruner->probe_count++];
        *probe = (Probe){.column = predicate->column};
        TRY(probe_chunk(pruner->footer, pruner->schema, pruner->group, probe, err));
    }
    /* Joins add this test to every key, and without NULLs no page fails it. */
    probe->wants_pages |= predicate->kind != PREDICATE_IS_NOT_NULL || !probe->range.no_nulls;
    return STATUS_OK;
}

static Status bloom_holds_any(const Pruner *pruner, const Probe *probe, const Predicate *predicate,
                              bool *out, Error *err)
{
    SCOPED(BloomReader) bloom = {0};
    TRY(bloom_reader_open(&bloom, pruner->file, pruner->footer, &probe->chunk,
                          predicate->value_count, err));
    *out = bloom.size_bytes == 0;
    for (size_t i = 0; i < predicate->value_count && !*out; i++) {
        uint64_t hash;
        *out = !bounds_bloom_hash(probe->leaf, probe->type, predicate->values[i], &hash);
        if (!*out)
            TRY(bloom_reader_may_contain(&bloom, hash, out, err));
    }
    return STATUS_OK;
}

static Status passes_blooms(Pruner *pruner, const Predicate *predicate, bool *out, Error *err)
{
    if (is_connective(predicate)) {
        TRY(passes_blooms(pruner, predicate->left, out, err));
        bool is_settled = *out == (predicate->kind == PREDICATE_OR);
        return is_settled ? STATUS_OK : passes_blooms(pruner, predicate->right, out, err);
    }
    const Probe *probe = find_probe(pruner, predicate->column);
    *out = predicate_may_match(predicate, range_of, pruner);
    if (*out && predicate->kind == PREDICATE_IN && probe && probe->leaf)
        return bloom_holds_any(pruner, probe, predicate, out, err);
    return STATUS_OK;
}

/* Gives each probe the range of its page at `row`. Returns where the first of those pages ends. */
static uint64_t move_to_row(Pruner *pruner, uint64_t row, uint64_t row_count)
{
    uint64_t end = row_count;
    for (size_t i = 0; i < pruner->probe_count; i++) {
        Probe *probe = &pruner->probes[i];
        if (probe->index.page_count == 0)
            continue;
        const IndexedPage *page = &probe->index.pages[probe->next_page];
        if (probe->next_page < probe->index.page_count && page->first_row == row) {
            probe->range = bounds_to_range(probe->leaf, probe->type, &page->statistics,
                                           page->end_row - page->first_row);
            probe->range.nan_beyond_max &= probe->chunk.statistics.nan_count != 0;
            probe->next_page++;
        }
        end = MIN(end, probe->index.pages[probe->next_page - 1].end_row);
    }
    return end;
}

static Status add_range(RowRanges *ranges, uint64_t first, uint64_t end, Error *err)
{
    if (ranges->count && ranges->items[ranges->count - 1].end == first) {
        ranges->items[ranges->count - 1].end = end;
        return STATUS_OK;
    }
    TRY(RESERVE(ranges->items, ranges->count + 1, err));
    ranges->items[ranges->count++] = (RowRange){first, end};
    return STATUS_OK;
}

Status prune_row_group(LazyFile *file, const Footer *footer, const Type *schema, size_t group,
                       const Predicate *predicate, RowRanges *out, Error *err)
{
    uint64_t row_count = footer_group_rows(footer, group);
    SCOPED(Pruner) pruner = {file, footer, schema, group};
    out->count = 0;
    bool may_match = row_count > 0;
    if (predicate && may_match) {
        TRY(add_probes(&pruner, predicate, err));
        may_match = predicate_may_match(predicate, range_of, &pruner);
        if (may_match)
            TRY(passes_blooms(&pruner, predicate, &may_match, err));
    }
    if (!may_match)
        return STATUS_OK;
    for (size_t i = 0; i < pruner.probe_count; i++) {
        Probe *probe = &pruner.probes[i];
        if (probe->leaf && probe->wants_pages)
            TRY(page_index_read(file, footer, &probe->chunk, row_count, &probe->index, err));
    }
    for (uint64_t row = 0, end; row < row_count; row = end) {
        end = move_to_row(&pruner, row, row_count);
        if (predicate_may_match(predicate, range_of, &pruner))
            TRY(add_range(out, row, end, err));
    }
    return STATUS_OK;
}

static ColumnRange range_union(const Type *type, ColumnRange a, ColumnRange b)
{
    ColumnRange both = a.all_nulls ? b : a;
    if (!a.all_nulls && !b.all_nulls) {
        both.has_min &= b.has_min;
        both.has_max &= b.has_max;
        both.nan_beyond_max |= b.nan_beyond_max;
        if (both.has_min && value_compare(type, b.min, a.min) < 0)
            both.min = b.min;
        if (both.has_max && value_compare(type, b.max, a.max) > 0)
            both.max = b.max;
    }
    both.no_nulls = a.no_nulls && b.no_nulls;
    return both;
}

static Status add_sizes(const Footer *footer, const SchemaNode *node, size_t group,
                        const Probe *probe, uint64_t *size_bytes, Error *err)
{
    for (size_t i = 0; node && i < node->leaf_count; i++) {
        ChunkMetadata chunk = probe->chunk;
        if (i > 0 || !probe->leaf)
            TRY(footer_chunk(footer, group, node->first_leaf + i, &chunk, err));
        *size_bytes += (uint64_t)chunk.compressed_bytes;
    }
    return STATUS_OK;
}

/* Few writers record a distinct count. A dictionary's size is one, if the chunk's other pages are
 * too small to hold anything but its codes. */
static Status count_dictionary(LazyFile *file, ChunkMetadata *chunk, Error *err)
{
    if (chunk->statistics.distinct_count > 0 || chunk->dictionary_page_offset <= 0)
        return STATUS_OK;
    FileRange range = chunk_pages(chunk);
    SCOPED(ReadBuffer) buffer = {0};
    PageReader pages = {0};
    read_buffer_aim(&buffer, file, (uint64_t)range.offset,
                    (uint64_t)(range.offset + range.size_bytes), 0);
    page_reader_start(&pages, &buffer, chunk->codec, range);
    TRY(page_read_header(&pages, err));
    const PageHeader *header = &pages.header;
    int code_bits = 32 - __builtin_clz((uint32_t)header->value_count | 1);
    double coded_bytes = (double)chunk->value_count * (code_bits + SPARE_BITS) / 8 + KIB;
    if (header->type == PAGE_DICTIONARY &&
        (double)(chunk->uncompressed_bytes - header->uncompressed_bytes) <= coded_bytes)
        chunk->statistics.distinct_count = header->value_count;
    return STATUS_OK;
}

Status footer_column_facts(LazyFile *file, const Footer *footer, const Type *schema,
                           FactsRequest request, ColumnFacts *out, Error *err)
{
    const SchemaNode *node = column_find(&footer->schema->root, schema, request.column);
    size_t end = MIN(request.first_piece + request.piece_count, footer->group_count);
    *out = (ColumnFacts){.range = {.no_nulls = true, .all_nulls = true}};
    for (size_t group = request.first_piece; group < end; group++) {
        if (footer_group_rows(footer, group) == 0)
            continue;
        Probe probe = {.type = schema->fields[request.column].type};
        TRY(probe_node(footer, node, group, &probe, err));
        if (request.counts_distinct && probe.leaf && footer->first_rows[group] == 0)
            TRY(count_dictionary(file, &probe.chunk, err));
        TRY(add_sizes(footer, node, group, &probe, &out->size_bytes, err));
        out->range = range_union(probe.type, out->range, probe.range);
        int64_t distinct_count =
            MIN(probe.chunk.statistics.distinct_count, probe.chunk.value_count);
        out->distinct_count = (uint64_t)MAX((int64_t)out->distinct_count, distinct_count);
    }
    return STATUS_OK;
}

static int64_t probe_null_count(const Probe *probe, uint64_t row_count)
{
    if (probe->range.all_nulls)
        return (int64_t)row_count;
    if (probe->range.no_nulls)
        return 0;
    return probe->leaf ? probe->chunk.statistics.null_count : -1;
}

Status footer_leaf_facts(const Footer *footer, const Type *schema, const IndexList *path,
                         LeafFacts *out, Error *err)
{
    const SchemaNode *node = &footer->schema->root;
    const Type *type = schema;
    for (size_t depth = 0; depth < path->count; depth++) {
        bool is_struct = node && node->type->kind == TYPE_STRUCT;
        node = is_struct ? column_find(node, type, path->items[depth]) : NULL;
        type = type->fields[path->items[depth]].type;
    }
    *out = (LeafFacts){.range = {.no_nulls = true, .all_nulls = true}};
    for (size_t group = 0; group < footer->group_count; group++) {
        uint64_t row_count = footer_group_rows(footer, group);
        if (row_count == 0)
            continue;
        Probe probe = {.type = type};
        TRY(probe_node(footer, node, group, &probe, err));
        out->range = range_union(type, out->range, probe.range);
        int64_t null_count = probe_null_count(&probe, row_count);
        bool is_known = (uint64_t)null_count <= row_count && out->null_count >= 0;
        out->null_count = is_known ? out->null_count + null_count : -1;
    }
    return STATUS_OK;
}
