/* What a file's statistics and indexes say about its rows. `schema` is the dataset's. */
#pragma once

#include "format/parquet/footer.h"
#include "format/parquet/parquet.h"

typedef struct RowRange {
    uint64_t first, end;
} RowRange;

typedef struct RowRanges {
    RowRange *items; /* a block from memory.h */
    size_t count;
} RowRanges;

/* Replaces `out` with the rows of the group that may pass `predicate`, which may be NULL. */
FALLIBLE prune_row_group(LazyFile *file, const Footer *footer, const Type *schema, size_t group,
                         const Predicate *predicate, RowRanges *out, Error *err);

/* Text in the range points into the footer. */
FALLIBLE footer_column_facts(LazyFile *file, const Footer *footer, const Type *schema,
                             FactsRequest request, ColumnFacts *out, Error *err);
/* Likewise. `path` is as in parquet_describe_leaves. */
FALLIBLE footer_leaf_facts(const Footer *footer, const Type *schema, const IndexList *path,
                           LeafFacts *out, Error *err);
