/* A table's past, and the statements that report on it. A commit's time is the one that it records,
 * where the table has in-commit timestamps, and otherwise that of its file, raised if need be so
 * that times ascend. */
#include <inttypes.h>

#include "base/calendar.h"
#include "table/delta/properties.h"
#include "table/delta/table_state.h"
#include "vector/cast.h"

typedef struct Timeline {
    const DeltaLog *log;
    int64_t *file_times;     /* for each listed commit */
    int64_t first_recording; /* the version from which commits record their times */
} Timeline;

static Timeline timeline_of(Arena *arena, const DeltaSnapshot *snapshot)
{
    const DeltaLog *log = snapshot->log;
    Timeline timeline = {log, ARENA_ARRAY(arena, int64_t, log->commits.count), INT64_MAX};
    for (size_t index = 0; index < log->commits.count; index++) {
        int64_t time = entry_millis(log->commits.items[index].entry);
        timeline.file_times[index] = index ? MAX(time, timeline.file_times[index - 1] + 1) : time;
    }
    if (delta_flag(snapshot->metadata, PROPERTY_COMMIT_TIMES))
        timeline.first_recording =
            delta_integer(snapshot->metadata, PROPERTY_COMMIT_TIMES_VERSION, 0);
    return timeline;
}

static int64_t time_given(const Timeline *timeline, size_t index, const CommitInfo *info)
{
    bool records = timeline->log->commits.items[index].version >= timeline->first_recording;
    return records && info->in_commit_time != ABSENT ? info->in_commit_time
                                                     : timeline->file_times[index];
}

static Status time_of(const Timeline *timeline, size_t index, int64_t *out, Error *err)
{
    int64_t version = timeline->log->commits.items[index].version;
    *out = timeline->file_times[index];
    if (version < timeline->first_recording)
        return STATUS_OK;
    SCOPED(Arena) arena = {0};
    CommitInfo *info;
    TRY(delta_read_commit_info(&arena, timeline->log, version, &info, err));
    *out = time_given(timeline, index, info);
    return STATUS_OK;
}

/* The position of the first listed commit whose version is not below `version`. */
static size_t first_commit_from(const DeltaLog *log, int64_t version)
{
    size_t index = log->commits.count;
    while (index > 0 && log->commits.items[index - 1].version >= version)
        index--;
    return index;
}

/* ---- Time travel ---- */

Status delta_at_version(Table *base, int64_t version, Table **out, Error *err)
{
    DeltaTable *table = delta_table_of(base), *past;
    const DeltaLog *log = table->snapshot.log;
    int64_t oldest = delta_oldest_version(log);
    if (version < oldest || version > log->newest.version)
        return error_set(err, STATUS_INVALID,
                         "the Delta table at %s has no version %" PRId64 "; it has %" PRId64
                         " to %" PRId64,
                         log->root, version, oldest, log->newest.version);
    DeltaSnapshot snapshot;
    TRY(delta_snapshot_load(table->arena, log, version, &snapshot, err));
    TRY(delta_table_new(table->arena, base->location, &snapshot, &past, err));
    past->is_past = true;
    *out = &past->base;
    return STATUS_OK;
}

static Status refuse_time(const DeltaLog *log, int64_t micros, bool is_early, int64_t limit_millis,
                          Error *err)
{
    SCOPED(Buffer) asked = {0};
    SCOPED(Buffer) limit = {0};
    const Type *type = type_of(TYPE_TIMESTAMP);
    value_print(&asked, type, (Value){.integer = micros}, log->ctx->zone);
    value_print(&limit, type, (Value){.integer = (Int128)limit_millis * 1000}, log->ctx->zone);
    return error_set(err, STATUS_INVALID,
                     "%s is %s version of the Delta table at %s, which is of %s",
                     buffer_text(&asked), is_early ? "before the oldest" : "after the newest",
                     log->root, buffer_text(&limit));
}

/* The times of files need not fit with the recorded ones that follow, so only one kind is tried. */
static Status narrow_to_one_kind(const Timeline *timeline, int64_t millis, size_t *first,
                                 size_t *end, Error *err)
{
    size_t border = first_commit_from(timeline->log, timeline->first_recording);
    if (border <= *first || border >= *end)
        return STATUS_OK;
    int64_t time;
    TRY(time_of(timeline, border, &time, err));
    *(millis >= time ? first : end) = border;
    return STATUS_OK;
}

/* As in Spark, a time after the newest commit is refused: its answer could still change. */
Status delta_at_time(Table *base, int64_t micros, Table **out, Error *err)
{
    DeltaTable *table = delta_table_of(base);
    const DeltaLog *log = table->snapshot.log;
    Timeline timeline = timeline_of(table->arena, &table->snapshot);
    size_t first = first_commit_from(log, delta_oldest_version(log)), end = log->commits.count;
    if (first == end)
        return error_set(err, STATUS_INVALID, "the log of the Delta table at %s has no commits",
                         log->root);
    int64_t millis = floor_div(micros, 1000), time;
    TRY(time_of(&timeline, end - 1, &time, err));
    if (millis > time)
        return refuse_time(log, micros, false, time, err);
    TRY(narrow_to_one_kind(&timeline, millis, &first, &end, err));
    TRY(time_of(&timeline, first, &time, err));
    if (millis < time)
        return refuse_time(log, micros, true, time, err);
    while (end - first > 1) {
        size_t middle = first + (end - first) / 2;
        TRY(time_of(&timeline, middle, &time, err));
        *(time <= millis ? &first : &end) = middle;
    }
    return delta_at_version(base, log->commits.items[first].version, out, err);
}

/* ---- DESCRIBE HISTORY ---- */

typedef struct History {
    Arena *arena;
    Timeline timeline;
    const void **rows; /* newest first */
} History;

static Status add_to_history(void *state, int64_t version, Str text, Error *err)
{
    (void)err;
    History *history = state;
    const DeltaLog *log = history->timeline.log;
    size_t index = (size_t)(delta_find_commit(log, version) - log->commits.items);
    CommitInfo *info = commit_info_parse(history->arena, text);
    info->version = version;
    info->time = time_given(&history->timeline, index, info);
    history->rows[log->commits.count - 1 - index] = info;
    return STATUS_OK;
}

Status delta_history(Table *base, int64_t limit, Vector **out, Error *err)
{
    DeltaTable *table = delta_table_of(base);
    const DeltaLog *log = table->snapshot.log;
    const LogFile *commits = log->commits.items;
    size_t end = log->commits.count, count = limit < 0 ? end : MIN((size_t)limit, end);
    History history = {table->arena, timeline_of(table->arena, &table->snapshot),
                       ARENA_ARRAY(table->arena, const void *, count)};
    for (size_t first = end - count, last; first < end; first = last + 1) {
        for (last = first;
             last + 1 < end && commits[last + 1].version == commits[last].version + 1;)
            last++;
        TRY(delta_read_commits(log, commits[first].version, commits[last].version, add_to_history,
                               &history, err));
    }
    return records_to_vector(&HISTORY_RECORD, record_type(table->arena, &HISTORY_RECORD),
                             history.rows, count, out, err);
}

/* ---- DESCRIBE DETAIL ---- */

typedef struct Detail {
    const char *format, *location;
    DeltaMetadata metadata;
    DeltaProtocol protocol;
    int64_t changed_time, file_count, size_bytes;
    NameList cluster_by, features;
} Detail;

static const Member detail_members[] = {
    {"format", MEMBER_TEXT, offsetof(Detail, format)},
    {"id", MEMBER_TEXT, offsetof(Detail, metadata.id)},
    {"name", MEMBER_TEXT, offsetof(Detail, metadata.name)},
    {"description", MEMBER_TEXT, offsetof(Detail, metadata.comment)},
    {"location", MEMBER_TEXT, offsetof(Detail, location)},
    {"createdAt", MEMBER_MILLIS, offsetof(Detail, metadata.created_time)},
    {"lastModified", MEMBER_MILLIS, offsetof(Detail, changed_time)},
    {"partitionColumns", MEMBER_LIST, offsetof(Detail, metadata.partition_columns), ALWAYS_WRITTEN},
    {"clusteringColumns", MEMBER_LIST, offsetof(Detail, cluster_by), ALWAYS_WRITTEN},
    {"numFiles", MEMBER_LONG, offsetof(Detail, file_count)},
    {"sizeInBytes", MEMBER_LONG, offsetof(Detail, size_bytes)},
    {"properties", MEMBER_MAP, offsetof(Detail, metadata.properties), ALWAYS_WRITTEN},
    {"minReaderVersion", MEMBER_INT, offsetof(Detail, protocol.reader_version)},
    {"minWriterVersion", MEMBER_INT, offsetof(Detail, protocol.writer_version)},
    {"tableFeatures", MEMBER_LIST, offsetof(Detail, features), ALWAYS_WRITTEN},
};
static const Record DETAIL = RECORD_OF(Detail, detail_members);

Status delta_detail(Table *base, const char *name, Vector **out, Error *err)
{
    DeltaTable *table = delta_table_of(base);
    const DeltaSnapshot *snapshot = &table->snapshot;
    const DeltaLog *log = snapshot->log;
    TRY(delta_table_list(table, err));
    Detail detail = {"delta",
                     log->root,
                     *snapshot->metadata,
                     *snapshot->protocol,
                     .changed_time = entry_millis(log->newest.entry),
                     .file_count = (int64_t)table->all.file_count,
                     .size_bytes = (int64_t)file_set_bytes(&table->all),
                     .cluster_by = base->description.layout.cluster_by,
                     .features = delta_feature_names(table->arena, snapshot->protocol)};
    if (name)
        detail.metadata.name = name;
    Timeline timeline = timeline_of(table->arena, snapshot);
    if (log->commits.count > 0)
        TRY(time_of(&timeline, log->commits.count - 1, &detail.changed_time, err));
    return records_to_vector(&DETAIL, record_type(table->arena, &DETAIL), &(const void *){&detail},
                             1, out, err);
}
