/* Partitions that are too many for the data, or too large. */
#include "advice/doctor_exam.h"
#include "advice/rules.h"
#include "base/size_text.h"
#include "layout/partition.h"

/* The more partitions there are, the larger each has to be. */
static const struct {
    size_t count;
    uint64_t average_bytes;
} TOO_MANY[] = {
    {100, 64 * KIB},
    {1000, PARTITION_AIM_LOW_BYTES / 8},
    {MAX_ADVISED_PARTITIONS + 1, PARTITION_AIM_LOW_BYTES},
};

/* Tiny files are mostly footer, so they shrink when they are merged. */
#define MERGED_MARGIN 16
/* A further partition column may have this many values. */
#define MAX_FURTHER_VALUES 100

static bool are_too_many(size_t count, uint64_t size_bytes)
{
    for (size_t i = 0; i < COUNT_OF(TOO_MANY); i++)
        if (count >= TOO_MANY[i].count && size_bytes / count < TOO_MANY[i].average_bytes)
            return true;
    return false;
}

static size_t first_partition_field(const Exam *exam)
{
    return description_data_count(&exam->table->description);
}

static IndexList fields_at(const Exam *exam, const IndexList *levels)
{
    IndexList fields = {0};
    for (size_t i = 0; i < levels->count; i++)
        LIST_PUSH(exam->arena, &fields, first_partition_field(exam) + levels->items[i]);
    return fields;
}

/* Takes columns one by one, outermost first, for as long as the partitions stay few enough. Those
 * that queries filter on go before the rest. */
static IndexList choose_levels(const Exam *exam, const bool *is_filtered)
{
    size_t level_count = exam_layout(exam)->partition_count;
    bool *is_kept = ARENA_ARRAY(exam->arena, bool, level_count);
    IndexList levels = {0};
    size_t turn_count = exam->has_unused_partitions ? level_count : 2 * level_count;
    for (size_t turn = 0; turn < turn_count; turn++) {
        size_t level = turn % level_count;
        if (is_filtered[first_partition_field(exam) + level] != (turn < level_count))
            continue;
        LIST_PUSH(exam->arena, &levels, level);
        is_kept[level] =
            !are_too_many(exam_count_partitions(exam, &levels), exam->size_bytes / MERGED_MARGIN);
        levels.count -= !is_kept[level];
    }
    levels.count = 0;
    for (size_t level = 0; level < level_count; level++)
        if (is_kept[level])
            LIST_PUSH(exam->arena, &levels, level);
    return levels;
}

static void report_too_many(Exam *exam, const bool *is_filtered)
{
    IndexList every = numbers_below(exam->arena, exam_layout(exam)->partition_count);
    IndexList levels = choose_levels(exam, is_filtered);
    IndexList now = fields_at(exam, &every), kept = fields_at(exam, &levels);
    const char *outcome = "No one of its columns has few enough values";
    if (kept.count)
        outcome = arena_printf(exam->arena, "(%s) alone makes %s", spell_fields(exam, &kept),
                               COUNT_TEXT(exam_count_partitions(exam, &levels)));
    exam_find(exam, SEVERITY_WARNING, "too-many-partitions", fix_repartition(exam, &kept),
              "Partitioning by (%s) makes %s of %s on average, where the aim is %s to %s; listing "
              "them costs more than reading them. %s. `pail advise` can suggest buckets or a "
              "coarser column, such as a month.",
              spell_fields(exam, &now), counted(exam->arena, exam->partitions.count, "partition"),
              SIZE_TEXT(exam->size_bytes / exam->partitions.count),
              SIZE_TEXT(PARTITION_AIM_LOW_BYTES), SIZE_TEXT(PARTITION_AIM_HIGH_BYTES), outcome);
}

/* ---- Oversized ---- */

static bool can_split_by(const Exam *exam, size_t field)
{
    return type_suits_key(exam->table->description.schema->fields[field].type);
}

/* About how many values each data column has among the partition's first rows; 0 for those that
 * cannot split it. */
static Status count_values(Exam *exam, const Partition *partition, const int64_t **out, Error *err)
{
    size_t count = first_partition_field(exam);
    SCOPED(Buffer) sql = {0};
    for (size_t field = 0; field < count; field++)
        buffer_printf(&sql, "%s approx_count_distinct(%s)", field ? "," : "SELECT",
                      can_split_by(exam, field) ? spell_field(exam, field) : "CAST(NULL AS INT)");
    buffer_append_text(&sql, " FROM (SELECT * FROM t LIMIT 1000000)");
    const char *text = buffer_text(&sql);
    TRY(buffer_check(&sql, err));
    OWNED(Batch) row = NULL;
    TRY(exam_query(exam, &partition->files, text, &row, err));
    int64_t *values = ARENA_ARRAY(exam->arena, int64_t, count);
    for (size_t field = 0; row && field < count; field++)
        values[field] = row->columns[field]->i64[0];
    *out = values;
    return STATUS_OK;
}

/* Whether `field`, as one more partition column, would leave none too large nor make too many. */
static Status splits_well(Exam *exam, const IndexList *fields, size_t field, bool *out, Error *err)
{
    const char *sql = arena_printf(
        exam->arena,
        "SELECT count(*), max(n), count_if(v IN ('', '" NULL_PARTITION "')) FROM (SELECT "
        "count(*) AS n, CAST(max(t.%s) AS STRING) AS v FROM t GROUP BY %s)",
        spell_field(exam, field), spell_fields(exam, fields));
    IndexList files = numbers_below(exam->arena, exam->files.file_count);
    OWNED(Batch) row = NULL;
    TRY(exam_query(exam, &files, sql, &row, err));
    *out = false;
    if (!row || row->columns[2]->i64[0])
        return STATUS_OK;
    double row_bytes = (double)exam->size_bytes / (double)exam->row_count;
    *out = (double)row->columns[1]->i64[0] * row_bytes < 0.8 * PARTITION_AIM_HIGH_BYTES &&
           exam->size_bytes / (uint64_t)row->columns[0]->i64[0] >= PARTITION_AIM_LOW_BYTES / 2;
    return STATUS_OK;
}

/* `*out` stays NULL if no column that queries filter on will do. */
static Status fix_by_partitioning(Exam *exam, const bool *is_filtered, const int64_t *values,
                                  const char **out, Error *err)
{
    IndexList every = numbers_below(exam->arena, exam_layout(exam)->partition_count);
    for (size_t field = 0; !*out && field < first_partition_field(exam); field++) {
        if (!is_filtered[field] || values[field] < 2 || values[field] > MAX_FURTHER_VALUES ||
            indexes_have(&exam_layout(exam)->sort_by, field))
            continue;
        IndexList fields = fields_at(exam, &every);
        LIST_PUSH(exam->arena, &fields, field);
        bool is_good = false;
        TRY(splits_well(exam, &fields, field, &is_good, err));
        *out = is_good ? fix_repartition(exam, &fields) : NULL;
    }
    return STATUS_OK;
}

/* On the column with the most values, though one that queries use needs only enough of them. */
static const char *fix_by_bucketing(const Exam *exam, const Partition *largest,
                                    const bool *is_filtered, const int64_t *values)
{
    Layout layout = *exam_layout(exam);
    for (layout.bucket_count = 2;
         layout.bucket_count * BUCKET_AIM_HIGH_BYTES < largest->size_bytes &&
         2 * layout.bucket_count <= MAX_BUCKET_COUNT;)
        layout.bucket_count *= 2;
    int64_t enough = 16 * (int64_t)layout.bucket_count, best_merit = 0;
    size_t key = 0;
    for (size_t field = 0; field < first_partition_field(exam); field++) {
        int64_t merit =
            values[field] < enough ? 0 : values[field] + (is_filtered[field] ? INT32_MAX : 0);
        key = merit > best_merit ? field : key;
        best_merit = MAX(merit, best_merit);
    }
    layout.bucket_by = (IndexList){&key, 1};
    return best_merit ? fix_rebucket(exam, &layout) : NULL;
}

static Status check_oversized(Exam *exam, const bool *is_filtered, Error *err)
{
    const Partition *largest = exam->partitions.items;
    size_t count = 0;
    for (size_t i = 0; i < exam->partitions.count; i++) {
        const Partition *partition = &exam->partitions.items[i];
        count += partition->size_bytes > PARTITION_AIM_HIGH_BYTES;
        largest = partition->size_bytes > largest->size_bytes ? partition : largest;
    }
    if (!count)
        return STATUS_OK;
    const int64_t *values = NULL;
    const char *fix = exam->join_fix;
    TRY(count_values(exam, largest, &values, err));
    if (!fix)
        TRY(fix_by_partitioning(exam, is_filtered, values, &fix, err));
    if (!fix)
        fix = fix_by_bucketing(exam, largest, is_filtered, values);
    const char *words = arena_printf(
        exam->arena,
        "%s of %s %s over %s; the largest, %s, is %s. A query that wants a part of one must read "
        "it all. `pail advise` can suggest a finer column, such as a month.",
        COUNT_TEXT(count), counted(exam->arena, exam->partitions.count, "partition"),
        count == 1 ? "is" : "are", SIZE_TEXT(PARTITION_AIM_HIGH_BYTES), largest->name,
        SIZE_TEXT(largest->size_bytes));
    if (fix)
        exam_find(exam, SEVERITY_WARNING, "oversized-partitions", fix, "%s", words);
    else
        LIST_PUSH(exam->arena, &exam->remarks, words);
    return STATUS_OK;
}

Status check_partitions(Exam *exam, const Workload *workload, Error *err)
{
    const Layout *layout = exam_layout(exam);
    if (!layout->partition_count || !exam->row_count || exam->has_undeclared_buckets)
        return STATUS_OK;
    const bool *is_filtered = filtered_fields(exam, workload);
    if (are_too_many(exam->partitions.count, exam->size_bytes))
        report_too_many(exam, is_filtered);
    /* Buckets already cut a partition up, and so do the statistics of Delta's files. */
    else if (!layout->bucket_count && !table_is_delta(exam->table) && !exam->has_unused_partitions)
        return check_oversized(exam, is_filtered, err);
    return STATUS_OK;
}
