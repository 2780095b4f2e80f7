/* Takes an exam's figures from its files, and runs queries over some of them. */
#include "advice/doctor_exam.h"

#include <stdarg.h>
#include <stdlib.h>

#include "command/rows.h"
#include "io/path.h"
#include "plan/file_rows.h"

void exam_find(Exam *exam, Severity severity, const char *code, const char *fix, const char *format,
               ...)
{
    va_list args;
    va_start(args, format);
    const char *message = arena_vprintf(exam->arena, format, args);
    va_end(args);
    if (strstr(fix, FIX_CONSENT))
        message = arena_printf(exam->arena,
                               "%s The fix rewrites an external directory: any other catalog that "
                               "has it must then declare it again, or Spark will miss rows.",
                               message);
    LIST_PUSH(exam->arena, &exam->findings, (Finding){severity, code, message, fix});
}

const char *exam_file_name(const Exam *exam, size_t file)
{
    const char *path = exam->files.files[file].info.path;
    size_t root_size = strlen(exam->entry.location);
    bool is_inside = path_is_within(path, exam->entry.location) && path[root_size] == '/';
    return is_inside ? path + root_size + 1 : path;
}

/* ---- Figures ---- */

static Status count_rows(void *state, size_t task, size_t worker, Error *err)
{
    (void)worker;
    Exam *exam = state;
    return file_set_count_rows(&exam->files, &exam->files.files[task], &exam->file_rows[task], err);
}

typedef struct PartitionOrder {
    const Exam *exam;
    const IndexList *levels;
} PartitionOrder;

static int compare_partitions(const void *a, const void *b, void *state)
{
    const PartitionOrder *by = state;
    const Field *fields = description_partitions(&by->exam->table->description);
    const Value *x = by->exam->files.files[*(const size_t *)a].partition;
    const Value *y = by->exam->files.files[*(const size_t *)b].partition;
    int order = 0;
    for (size_t i = 0; !order && x != y && i < by->levels->count; i++) {
        size_t level = by->levels->items[i];
        order = value_compare(fields[level].type, x[level], y[level]);
    }
    return order;
}

static void sort_files(PartitionOrder *by, IndexList *files)
{
    if (files->count > 1)
        qsort_r(files->items, files->count, sizeof(size_t), compare_partitions, by);
}

static bool starts_partition(PartitionOrder *by, const IndexList *sorted, size_t at)
{
    return !at || compare_partitions(&sorted->items[at - 1], &sorted->items[at], by) != 0;
}

size_t exam_count_partitions(const Exam *exam, const IndexList *levels)
{
    SCOPED(Arena) scratch = {0};
    PartitionOrder by = {exam, levels};
    IndexList examples = {0};
    for (size_t i = 0; i < exam->partitions.count; i++)
        LIST_PUSH(&scratch, &examples, exam->partitions.items[i].files.items[0]);
    sort_files(&by, &examples);
    size_t count = 0;
    for (size_t i = 0; i < examples.count; i++)
        count += starts_partition(&by, &examples, i);
    return count;
}

static Status start_partition(Exam *exam, size_t *first_file, const TimeZone *zone, Error *err)
{
    const TableDescription *table = &exam->table->description;
    const Value *values = exam->files.files[*first_file].partition;
    SCOPED(Buffer) path = {0};
    TRY(layout_partition_path(&path, table->schema, &table->layout, values, zone, err));
    path.size -= path.size > 0;
    LIST_PUSH(exam->arena, &exam->partitions,
              (Partition){take_text(exam->arena, &path), values, {first_file}});
    return buffer_check(&path, err);
}

IndexList numbers_below(Arena *arena, size_t count)
{
    IndexList numbers = {ARENA_ARRAY(arena, size_t, count), count};
    for (size_t i = 0; i < count; i++)
        numbers.items[i] = i;
    return numbers;
}

static Status group_by_partition(Exam *exam, Error *err)
{
    const TimeZone *zone;
    TRY(description_zone(&exam->command->ctx, &exam->table->description, &zone, err));
    IndexList levels = numbers_below(exam->arena, exam_layout(exam)->partition_count);
    IndexList files = numbers_below(exam->arena, exam->files.file_count);
    PartitionOrder by = {exam, &levels};
    sort_files(&by, &files);
    for (size_t i = 0; i < files.count; i++) {
        if (starts_partition(&by, &files, i))
            TRY(start_partition(exam, &files.items[i], zone, err));
        Partition *partition = &exam->partitions.items[exam->partitions.count - 1];
        partition->files.count++;
        partition->size_bytes += exam->files.files[files.items[i]].info.size_bytes;
    }
    return STATUS_OK;
}

void exam_count_buckets(Exam *exam)
{
    uint32_t count = exam_layout(exam)->bucket_count;
    exam->bucket_rows = ARENA_ARRAY(exam->arena, uint64_t, count);
    exam->bucket_bytes = ARENA_ARRAY(exam->arena, uint64_t, count);
    for (size_t i = 0; i < exam->files.file_count; i++) {
        const TableFile *file = &exam->files.files[i];
        if (file->bucket < count) {
            exam->bucket_rows[file->bucket] += exam->file_rows[i];
            exam->bucket_bytes[file->bucket] += file->info.size_bytes;
        }
    }
}

Status exam_survey(Exam *exam, Error *err)
{
    TRY(table_files(exam->table, NULL, &exam->files, err));
    exam->file_rows = ARENA_ARRAY(exam->arena, uint64_t, exam->files.file_count);
    TRY(for_each_file(&exam->command->ctx, &exam->files, exam->files.file_count, count_rows, exam,
                      err));
    for (size_t i = 0; i < exam->files.file_count; i++)
        exam->row_count += exam->file_rows[i];
    exam->size_bytes = file_set_bytes(&exam->files);
    exam_count_buckets(exam);
    return group_by_partition(exam, err);
}

/* ---- Queries ---- */

Status exam_query(Exam *exam, const IndexList *files, const char *sql, Batch **out, Error *err)
{
    if (strstr(sql, FIX_LOST))
        return error_no_memory(err);
    const TableFile **chosen = ARENA_ARRAY(exam->arena, const TableFile *, files->count);
    for (size_t i = 0; i < files->count; i++)
        chosen[i] = &exam->files.files[files->items[i]];
    Table *subset;
    TRY(table_subset(exam->arena, exam->table, chosen, files->count, &subset, err));

    /* The files are read for their rows alone, whatever their names claim. */
    Context *ctx = arena_copy(exam->arena, &exam->command->ctx, sizeof *ctx);
    ctx->settings.bucketing = false;
    return first_rows_of(ctx, exam->arena, subset, sql, out, err);
}
