/* How rows are spread over buckets: empty ones, skewed ones, and too many or too few for the data.
 *
 * Bucket b of a count that divides the table's holds the table's buckets b, b + count, and so on.
 * So what any such count would give is known exactly, without reading a row. */
#include <math.h>

#include "advice/doctor_exam.h"
#include "advice/rules.h"
#include "base/size_text.h"
#include "base/sort.h"
#include "command/rows.h"

/* Beyond what chance leaves empty. */
#define EMPTY_SHARE 0.25
#define MIN_JUDGED_ROWS 100
#define SKEW_TIMES_MEDIAN 2.5
#define MIN_SKEWED_ROWS 1000
/* Fewer buckets than this would hide a hot key, not cure it. */
#define MIN_BUCKETS_FOR_SKEW 8
#define MANY_BUCKET_FILES 512
#define TINY_FILE_BYTES MIB
/* Tiny files are mostly footer, so they shrink when they are merged. */
#define MERGED_MARGIN 4
#define OVERSIZED_FILE_BYTES (2 * BUCKET_AIM_HIGH_BYTES)

typedef struct Spread {
    uint32_t count, empty_count, largest;
    uint64_t largest_rows, median_rows;
    size_t cell_count; /* the buckets of all partitions that have files */
    uint64_t largest_cell_bytes;
} Spread;

static void measure_cells(const Exam *exam, uint64_t *cell_bytes, Spread *spread)
{
    for (size_t i = 0; i < exam->partitions.count; i++) {
        const IndexList *files = &exam->partitions.items[i].files;
        for (size_t at = 0; at < files->count; at++) {
            const TableFile *file = &exam->files.files[files->items[at]];
            uint64_t *cell = &cell_bytes[file->bucket % spread->count];
            spread->cell_count += !*cell;
            *cell += file->info.size_bytes;
            spread->largest_cell_bytes = MAX(spread->largest_cell_bytes, *cell);
        }
        for (size_t at = 0; at < files->count; at++)
            cell_bytes[exam->files.files[files->items[at]].bucket % spread->count] = 0;
    }
}

static Spread spread_over(const Exam *exam, uint32_t count)
{
    SCOPED(Arena) scratch = {0};
    uint64_t *rows = ARENA_ARRAY(&scratch, uint64_t, count);
    for (uint32_t bucket = 0; bucket < exam_layout(exam)->bucket_count; bucket++)
        rows[bucket % count] += exam->bucket_rows[bucket];
    Spread spread = {count};
    for (uint32_t bucket = 0; bucket < count; bucket++) {
        spread.empty_count += !rows[bucket];
        spread.largest = rows[bucket] > rows[spread.largest] ? bucket : spread.largest;
    }
    sort_u64(rows, count);
    spread.largest_rows = rows[count - 1];
    spread.median_rows = rows[count - 1 - (count - spread.empty_count) / 2];
    measure_cells(exam, ARENA_ARRAY(&scratch, uint64_t, count), &spread);
    return spread;
}

static bool is_too_empty(const Exam *exam, const Spread *spread)
{
    double by_chance = exp(-(double)exam->row_count / spread->count);
    return exam->row_count >= MAX(MIN_JUDGED_ROWS, 2 * (uint64_t)spread->count) &&
           spread->empty_count > (by_chance + EMPTY_SHARE) * spread->count;
}

static bool is_skewed(const Spread *spread)
{
    return spread->largest_rows >= MIN_SKEWED_ROWS &&
           (double)spread->largest_rows > SKEW_TIMES_MEDIAN * (double)spread->median_rows;
}

/* Partitions that are too many by themselves are another finding. */
static bool has_tiny_files(const Exam *exam, const Spread *spread, uint64_t margin)
{
    return spread->cell_count >= MAX(MANY_BUCKET_FILES, 2 * exam->partitions.count) &&
           exam->size_bytes / spread->cell_count < margin * TINY_FILE_BYTES;
}

/* The most buckets, of counts that divide the table's, that have no fault; 1 if there is none. */
static uint32_t find_sound_count(const Exam *exam, uint32_t lowest)
{
    uint32_t declared = exam_layout(exam)->bucket_count;
    for (uint32_t count = declared / 2; count >= lowest; count--) {
        if (declared % count)
            continue;
        Spread spread = spread_over(exam, count);
        if (spread.largest_cell_bytes > OVERSIZED_FILE_BYTES)
            break;
        if (!is_too_empty(exam, &spread) && !is_skewed(&spread) &&
            !has_tiny_files(exam, &spread, MERGED_MARGIN))
            return count;
    }
    return 1;
}

static const char *explain_count(const Exam *exam, uint32_t count)
{
    if (exam->join_fix)
        return "The key that the workload joins on would serve better.";
    if (exam->has_unused_buckets)
        return "No query uses them, so the fix drops the buckets.";
    if (count == 1)
        return "No smaller count cures that, so the fix drops the buckets; `pail advise` can "
               "choose a better key.";
    return arena_printf(exam->arena,
                        "%u buckets cure that, and still pair up in pail's joins with tables that "
                        "have %u.",
                        count, exam_layout(exam)->bucket_count);
}

static void print_key(Buffer *out, const Exam *exam, const Batch *row)
{
    const IndexList *key = &exam_layout(exam)->bucket_by;
    for (size_t i = 0; i < key->count; i++) {
        const Vector *value = row->columns[i];
        const char *quote = value->type->kind == TYPE_STRING ? "'" : "";
        SCOPED(Buffer) text = {0};
        buffer_printf(out, "%s%s", i ? ", " : "", spell_field(exam, key->items[i]));
        if (!vector_is_valid(value, 0)) {
            buffer_append_text(out, " IS NULL");
            continue;
        }
        vector_print(&text, value, 0, exam->command->ctx.zone);
        buffer_printf(out, " = %s%.*s%s", quote, STR_ARGS(text_for_message(buffer_str(&text))),
                      quote);
        out->failed |= text.failed;
    }
}

static Status describe_commonest_key(Exam *exam, uint32_t bucket, const char **out, Error *err)
{
    IndexList files = {0};
    for (size_t i = 0; i < exam->files.file_count; i++)
        if (exam->files.files[i].bucket == bucket)
            LIST_PUSH(exam->arena, &files, i);
    const IndexList *key = &exam_layout(exam)->bucket_by;
    const char *names = spell_fields(exam, key);
    OWNED(Batch) row = NULL;
    TRY(exam_query(
        exam, &files,
        arena_printf(exam->arena,
                     "SELECT %s, count(*) FROM t GROUP BY ALL ORDER BY %zu DESC, 1 LIMIT 1", names,
                     key->count + 1),
        &row, err));
    SCOPED(Buffer) text = {0};
    if (row) {
        buffer_append_text(&text, " Its commonest key is ");
        print_key(&text, exam, row);
        buffer_printf(&text, ", with %s.",
                      counted(exam->arena, (uint64_t)row->columns[key->count]->i64[0], "row"));
    }
    *out = take_text(exam->arena, &text);
    return buffer_check(&text, err);
}

static Status report_skewed(Exam *exam, const Spread *spread, uint32_t count, Error *err)
{
    const char *commonest = NULL;
    TRY(describe_commonest_key(exam, spread->largest, &commonest, err));
    exam_find(exam, SEVERITY_WARNING, "skewed-buckets", fix_recount(exam, count),
              "Bucket %u of %u has %s (%s of the table), %.0f times the median bucket's %s, so one "
              "task holds up every join.%s %s",
              spread->largest, spread->count, counted(exam->arena, spread->largest_rows, "row"),
              SHARE_TEXT((double)spread->largest_rows / (double)exam->row_count),
              (double)spread->largest_rows / (double)spread->median_rows,
              COUNT_TEXT(spread->median_rows), commonest, explain_count(exam, count));
    return STATUS_OK;
}

static void report_tiny(Exam *exam, const Spread *spread, uint32_t count)
{
    const char *times = "";
    if (exam_layout(exam)->partition_count)
        times = arena_printf(exam->arena, " in each of %s",
                             counted(exam->arena, exam->partitions.count, "partition"));
    exam_find(exam, SEVERITY_WARNING, "small-files", fix_recount(exam, count),
              "%s%s need %s, of %s on average, and opening one costs more than reading it. %s",
              counted(exam->arena, spread->count, "bucket"), times,
              counted(exam->arena, spread->cell_count, "file"),
              SIZE_TEXT(exam->size_bytes / spread->cell_count), explain_count(exam, count));
}

static void report_oversized(Exam *exam, const Spread *spread)
{
    uint32_t count = spread->count;
    while (spread->largest_cell_bytes / (count / spread->count) > BUCKET_AIM_HIGH_BYTES &&
           2 * count <= MAX_BUCKET_COUNT)
        count *= 2;
    if (count == spread->count)
        return;
    bool is_partitioned = exam_layout(exam)->partition_count;
    exam_find(exam, SEVERITY_WARNING, is_partitioned ? "oversized-partitions" : "oversized-buckets",
              fix_recount(exam, count),
              "With %s, the largest%s is %s, and a bucket is one task's work; the aim is %s to %s.",
              counted(exam->arena, spread->count, "bucket"),
              is_partitioned ? " in any partition" : "", SIZE_TEXT(spread->largest_cell_bytes),
              SIZE_TEXT(BUCKET_AIM_LOW_BYTES), SIZE_TEXT(BUCKET_AIM_HIGH_BYTES));
}

Status check_bucket_spread(Exam *exam, Error *err)
{
    const Layout *layout = exam_layout(exam);
    if (!layout->bucket_count || !exam->row_count || exam->has_false_buckets)
        return STATUS_OK;
    Spread spread = spread_over(exam, layout->bucket_count);
    bool too_empty = is_too_empty(exam, &spread), skewed = is_skewed(&spread);
    bool tiny = has_tiny_files(exam, &spread, 1);
    if (!too_empty && !skewed && !tiny) {
        if (spread.largest_cell_bytes > OVERSIZED_FILE_BYTES)
            report_oversized(exam, &spread);
        return STATUS_OK;
    }
    uint32_t lowest = skewed && !too_empty ? MIN_BUCKETS_FOR_SKEW : 2;
    uint32_t count = exam->has_unused_buckets ? 1 : find_sound_count(exam, lowest);
    if (too_empty)
        exam_find(exam, SEVERITY_WARNING, "empty-buckets", fix_recount(exam, count),
                  "%s of %s are empty although there are %s: (%s) has too few values, and Spark "
                  "runs a task for each bucket all the same. %s",
                  COUNT_TEXT(spread.empty_count), counted(exam->arena, spread.count, "bucket"),
                  counted(exam->arena, exam->row_count, "row"),
                  spell_fields(exam, &layout->bucket_by), explain_count(exam, count));
    if (skewed)
        TRY(report_skewed(exam, &spread, count, err));
    if (tiny)
        report_tiny(exam, &spread, count);
    return STATUS_OK;
}
