/* The members of each action, under the names that the Delta protocol gives them. */
#include "table/delta/actions.h"

#include <stdio.h>

#include "io/remote/url.h"
#include "io/unique.h"
#include "layout/file_name.h"
#include "layout/partition.h"

#define AT(type, member) offsetof(type, member)

static const Member protocol_members[] = {
    {"minReaderVersion", MEMBER_INT, AT(DeltaProtocol, reader_version), NEEDED},
    {"minWriterVersion", MEMBER_INT, AT(DeltaProtocol, writer_version), NEEDED},
    {"readerFeatures", MEMBER_LIST, AT(DeltaProtocol, reader_features)},
    {"writerFeatures", MEMBER_LIST, AT(DeltaProtocol, writer_features)},
};

static const Member format_members[] = {
    {"provider", MEMBER_TEXT, AT(DeltaFormat, provider)},
    {"options", MEMBER_MAP, AT(DeltaFormat, options), ALWAYS_WRITTEN},
};
static const Record FORMAT = RECORD_OF(DeltaFormat, format_members);

static const Member metadata_members[] = {
    {"id", MEMBER_TEXT, AT(DeltaMetadata, id), NEEDED},
    {"name", MEMBER_TEXT, AT(DeltaMetadata, name)},
    {"description", MEMBER_TEXT, AT(DeltaMetadata, comment)},
    {"format", MEMBER_RECORD, AT(DeltaMetadata, format), MAY_LACK, &FORMAT},
    {"schemaString", MEMBER_TEXT, AT(DeltaMetadata, schema)},
    {"partitionColumns", MEMBER_LIST, AT(DeltaMetadata, partition_columns), ALWAYS_WRITTEN},
    {"configuration", MEMBER_MAP, AT(DeltaMetadata, properties), ALWAYS_WRITTEN},
    {"createdTime", MEMBER_LONG, AT(DeltaMetadata, created_time)},
};

static const Member progress_members[] = {
    {"appId", MEMBER_TEXT, AT(AppProgress, application), NEEDED},
    {"version", MEMBER_LONG, AT(AppProgress, version), NEEDED},
    {"lastUpdated", MEMBER_LONG, AT(AppProgress, updated_time)},
};

static const Member domain_members[] = {
    {"domain", MEMBER_TEXT, AT(DeltaDomain, name), NEEDED},
    {"configuration", MEMBER_TEXT, AT(DeltaDomain, configuration)},
    {"removed", MEMBER_BOOL, AT(DeltaDomain, is_removed)},
};

static const Member vector_members[] = {
    {"storageType", MEMBER_TEXT, AT(DeletionVector, storage), NEEDED},
    {"pathOrInlineDv", MEMBER_TEXT, AT(DeletionVector, place), NEEDED},
    {"offset", MEMBER_INT, AT(DeletionVector, offset)},
    {"sizeInBytes", MEMBER_INT, AT(DeletionVector, size_bytes), NEEDED},
    {"cardinality", MEMBER_LONG, AT(DeletionVector, row_count), NEEDED},
};
static const Record VECTOR = RECORD_OF(DeletionVector, vector_members);

static const Member add_members[] = {
    {"path", MEMBER_TEXT, AT(FileAction, path), NEEDED},
    {"partitionValues", MEMBER_MAP, AT(FileAction, partition_values), ALWAYS_WRITTEN},
    {"size", MEMBER_LONG, AT(FileAction, size_bytes), NEEDED},
    {"modificationTime", MEMBER_LONG, AT(FileAction, time)},
    {"dataChange", MEMBER_BOOL, AT(FileAction, changes_data)},
    {"stats", MEMBER_TEXT, AT(FileAction, statistics)},
    {"tags", MEMBER_MAP, AT(FileAction, tags)},
    {"deletionVector", MEMBER_RECORD, AT(FileAction, deletion_vector), MAY_LACK, &VECTOR},
    {"baseRowId", MEMBER_LONG, AT(FileAction, base_row_id)},
    {"defaultRowCommitVersion", MEMBER_LONG, AT(FileAction, row_version)},
    {"clusteringProvider", MEMBER_TEXT, AT(FileAction, clustering_provider)},
};

static const Member remove_members[] = {
    {"path", MEMBER_TEXT, AT(FileAction, path), NEEDED},
    {"deletionTimestamp", MEMBER_LONG, AT(FileAction, time)},
    {"dataChange", MEMBER_BOOL, AT(FileAction, changes_data)},
    {"extendedFileMetadata", MEMBER_BOOL, AT(FileAction, is_extended)},
    {"partitionValues", MEMBER_MAP, AT(FileAction, partition_values), ALWAYS_WRITTEN},
    {"size", MEMBER_LONG, AT(FileAction, size_bytes)},
    {"tags", MEMBER_MAP, AT(FileAction, tags)},
    {"deletionVector", MEMBER_RECORD, AT(FileAction, deletion_vector), MAY_LACK, &VECTOR},
    {"baseRowId", MEMBER_LONG, AT(FileAction, base_row_id)},
    {"defaultRowCommitVersion", MEMBER_LONG, AT(FileAction, row_version)},
};

static const Member sidecar_members[] = {
    {"path", MEMBER_TEXT, AT(Sidecar, path), NEEDED},
    {"sizeInBytes", MEMBER_LONG, AT(Sidecar, size_bytes), NEEDED},
};

typedef struct Job {
    const char *texts[6];
} Job;

static const Member job_members[] = {
    {"jobId", MEMBER_TEXT, AT(Job, texts[0])},      {"jobName", MEMBER_TEXT, AT(Job, texts[1])},
    {"jobRunId", MEMBER_TEXT, AT(Job, texts[2])},   {"runId", MEMBER_TEXT, AT(Job, texts[3])},
    {"jobOwnerId", MEMBER_TEXT, AT(Job, texts[4])}, {"triggerType", MEMBER_TEXT, AT(Job, texts[5])},
};
static const Record JOB = RECORD_OF(Job, job_members);

static const Member notebook_members[] = {{"notebookId", MEMBER_TEXT}};
static const Record NOTEBOOK = RECORD_OF(const char *, notebook_members);

/* DESCRIBE HISTORY shows all but the last three. */
static const Member info_members[] = {
    {"version", MEMBER_LONG, AT(CommitInfo, version)},
    {"timestamp", MEMBER_MILLIS, AT(CommitInfo, time)},
    {"userId", MEMBER_TEXT, AT(CommitInfo, user_id)},
    {"userName", MEMBER_TEXT, AT(CommitInfo, user_name)},
    {"operation", MEMBER_TEXT, AT(CommitInfo, operation)},
    {"operationParameters", MEMBER_MAP, AT(CommitInfo, parameters), ALWAYS_WRITTEN},
    {"job", MEMBER_RECORD, AT(CommitInfo, job), MAY_LACK, &JOB},
    {"notebook", MEMBER_RECORD, AT(CommitInfo, notebook), MAY_LACK, &NOTEBOOK},
    {"clusterId", MEMBER_TEXT, AT(CommitInfo, cluster_id)},
    {"readVersion", MEMBER_LONG, AT(CommitInfo, read_version)},
    {"isolationLevel", MEMBER_TEXT, AT(CommitInfo, isolation_level)},
    {"isBlindAppend", MEMBER_BOOL, AT(CommitInfo, is_blind_append)},
    {"operationMetrics", MEMBER_MAP, AT(CommitInfo, metrics), ALWAYS_WRITTEN},
    {"userMetadata", MEMBER_TEXT, AT(CommitInfo, user_metadata)},
    {"engineInfo", MEMBER_TEXT, AT(CommitInfo, engine)},
    {"inCommitTimestamp", MEMBER_LONG, AT(CommitInfo, in_commit_time)},
    {"tags", MEMBER_MAP, AT(CommitInfo, tags)},
    {"txnId", MEMBER_TEXT, AT(CommitInfo, id)},
};

const Record HISTORY_RECORD = {sizeof(CommitInfo), info_members, COUNT_OF(info_members) - 3};

static const struct {
    const char *name;
    Record record;
} kinds[] = {
    [ACTION_ADD] = {"add", RECORD_OF(FileAction, add_members)},
    [ACTION_REMOVE] = {"remove", RECORD_OF(FileAction, remove_members)},
    [ACTION_PROGRESS] = {"txn", RECORD_OF(AppProgress, progress_members)},
    [ACTION_METADATA] = {"metaData", RECORD_OF(DeltaMetadata, metadata_members)},
    [ACTION_PROTOCOL] = {"protocol", RECORD_OF(DeltaProtocol, protocol_members)},
    [ACTION_DOMAIN] = {"domainMetadata", RECORD_OF(DeltaDomain, domain_members)},
    [ACTION_SIDECAR] = {"sidecar", RECORD_OF(Sidecar, sidecar_members)},
    [ACTION_COMMIT_INFO] = {"commitInfo", RECORD_OF(CommitInfo, info_members)},
};

const char *action_name(ActionKind kind)
{
    return kinds[kind].name;
}

const Record *action_record(ActionKind kind)
{
    return &kinds[kind].record;
}

Status action_check(Action action, Error *err)
{
    const char *lacking = record_lacks(action_record(action.kind), action.record);
    if (lacking)
        return error_set(err, STATUS_CORRUPT, "an action `%s` has no `%s`",
                         action_name(action.kind), lacking);
    if (action.kind == ACTION_ADD && action.file->size_bytes < 0)
        return error_set(err, STATUS_CORRUPT, "the size of %s is negative", action.file->path);
    return STATUS_OK;
}

static Status parse_line(Arena *arena, JsonCursor *cursor, ActionList *out, Error *err)
{
    cursor_enter(cursor, '{');
    for (Str key; cursor_next_member(cursor, &key);) {
        if (cursor_take_null(cursor))
            continue;
        ActionKind kind = 0;
        while (kind < ACTION_COMMIT_INFO && !spelled_equals(key, action_name(kind)))
            kind++;
        if (kind == ACTION_COMMIT_INFO) {
            cursor_take(cursor);
            continue;
        }
        Action action = {kind, {record_from_json(arena, action_record(kind), cursor)}};
        if (cursor->failed)
            break;
        TRY(action_check(action, err));
        LIST_PUSH(arena, out, action);
    }
    return cursor->failed ? error_set(err, STATUS_CORRUPT, "it is not the JSON of an action")
                          : STATUS_OK;
}

Status actions_parse(Arena *arena, Str text, ActionList *out, Error *err)
{
    JsonCursor cursor = json_cursor(text);
    while (cursor_peek(&cursor) || cursor.at < cursor.end) {
        const char *start = cursor.at;
        if (parse_line(arena, &cursor, out, err) == STATUS_OK)
            continue;
        size_t line = 1;
        for (const char *at = text.data; at < start; at++)
            line += *at == '\n';
        return error_prefix(err, "line %zu: ", line);
    }
    return STATUS_OK;
}

CommitInfo *commit_info_parse(Arena *arena, Str text)
{
    const Record *record = action_record(ACTION_COMMIT_INFO);
    for (JsonCursor lines = json_cursor(text); cursor_peek(&lines);) {
        Str spelled = spelled_member(cursor_take(&lines), action_name(ACTION_COMMIT_INFO));
        if (spelled.size == 0)
            continue;
        JsonCursor cursor = json_cursor(spelled);
        CommitInfo *info = record_from_json(arena, record, &cursor);
        if (!cursor.failed)
            return info;
    }
    return record_new(arena, record);
}

void action_print(Buffer *out, Action action)
{
    buffer_printf(out, "{\"%s\":", action_name(action.kind));
    record_to_json(out, action_record(action.kind), action.record);
    buffer_append_text(out, "}\n");
}

void actions_print(Buffer *out, const ActionList *actions)
{
    for (size_t index = 0; index < actions->count; index++)
        action_print(out, actions->items[index]);
}

int deletion_vector_compare(const DeletionVector *a, const DeletionVector *b)
{
    if (!a || !b)
        return (a != NULL) - (b != NULL);
    int order = strcmp(a->storage, b->storage);
    if (order == 0)
        order = strcmp(a->place, b->place);
    return order ? order : (a->offset > b->offset) - (a->offset < b->offset);
}

const char *uri_encode(Arena *arena, const char *path)
{
    return url_escape(arena, path, "/=");
}

const char *uri_decode(Arena *arena, const char *uri)
{
    return strchr(uri, '%') ? partition_unescape(arena, str_of(uri)).data : uri;
}

const char *uuid_from_bytes(Arena *arena, const uint8_t bytes[16])
{
    char *text = arena_alloc(arena, 2 * 16 + 4 + 1), *to = text;
    for (int index = 0; index < 16; index++) {
        bool has_dash = index >= 4 && index <= 10 && index % 2 == 0;
        to += snprintf(to, sizeof "-00", "%s%02x", has_dash ? "-" : "", bytes[index]);
    }
    return text;
}

Status uuid_random(Arena *arena, const char **out, Error *err)
{
    uint64_t words[2];
    TRY(unique_number(&words[0], err));
    TRY(unique_number(&words[1], err));
    *out = uuid_text(arena, words);
    return STATUS_OK;
}
