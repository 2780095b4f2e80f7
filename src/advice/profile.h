/* What one pass over a table finds. It lasts as long as the command's arena. */
#pragma once

#include "advice/distinct.h"
#include "advice/target.h"

typedef struct ColumnProfile {
    Distinct values;
    uint64_t distinct_count, null_count;
    uint64_t size_bytes; /* as Parquet */
    /* From the sample. NULL counts as a value. */
    const char *commonest; /* NULL if no value stands out */
    double commonest_share;
} ColumnProfile;

typedef struct Profile {
    const Type *schema;
    ColumnList columns; /* for expressions over the sample */
    uint64_t row_count, file_count, stored_bytes;
    uint64_t parquet_bytes; /* as stored, or for text files, what they would take */
    ColumnProfile *facts;   /* for each column */
    Batch *sample;
} Profile;

/* `budget_bytes` is about how much memory the result may hold. `out` lies in the arena. */
FALLIBLE profile_table(Command *command, Table *table, size_t budget_bytes, Profile *out,
                       Error *err);

/* A scan of all the fields, in the order of the schema. */
Query *profile_query(Command *command, Table *table);

typedef struct EncodedSize {
    uint64_t row_bytes, file_bytes; /* of the rows alone, and with the footer */
} EncodedSize;

/* Writes `rows`, which has some, as a Parquet file that is only measured. */
FALLIBLE measure_as_parquet(const Context *ctx, const Type *schema, const Batch *rows,
                            const IndexList *sorted_by, EncodedSize *out, Error *err);
