/* As in Spark, an append conflicts with nothing but a change of the rules that its rows were held
 * to, and a change that removes files also with any commit that names one of them. What a commit
 * says of versions, times and row ids is worked out anew for each attempt. */
#include "table/delta/transaction.h"

#include <inttypes.h>

#include "io/path.h"
#include "table/delta/checkpoint.h"
#include "table/delta/properties.h"
#include "table/delta/statistics.h"
#include "table/json_lists.h"
#include "vector/type_json.h"

#define ROW_TRACKING_DOMAIN "delta.rowTracking"
#define HIGH_WATER_MARK "rowIdHighWaterMark"

Status transaction_init(Transaction *transaction, Arena *arena, const DeltaSnapshot *base,
                        Error *err)
{
    *transaction = (Transaction){arena, delta_snapshot_copy(arena, base)};
    return base->protocol ? delta_check_writable(base->protocol, base->log->root, err) : STATUS_OK;
}

DeltaSnapshot transaction_outcome(const Transaction *transaction)
{
    DeltaSnapshot after = delta_snapshot_copy(transaction->arena, &transaction->base);
    delta_snapshot_apply(transaction->arena, &after, &transaction->definition);
    return after;
}

Status transaction_check_removal(const Transaction *transaction, Error *err)
{
    const DeltaMetadata *metadata = transaction->base.metadata;
    const char *root = transaction->base.log->root;
    if (metadata && delta_flag(metadata, PROPERTY_APPEND_ONLY))
        return error_set(err, STATUS_INVALID,
                         "the Delta table at %s only takes appends (" PROPERTY_APPEND_ONLY ")",
                         root);
    if (metadata && transaction->terms.copies_rows && delta_flag(metadata, PROPERTY_CHANGE_FEED))
        return error_set(err, STATUS_UNSUPPORTED,
                         "the Delta table at %s has a change data feed (" PROPERTY_CHANGE_FEED
                         "), so replaceWhere may name only its partition columns",
                         root);
    return STATUS_OK;
}

Status transaction_minds_all(void *state, const FileAction *add, bool *out, Error *err)
{
    (void)state, (void)add, (void)err;
    *out = true;
    return STATUS_OK;
}

Status operation_set_names(Arena *arena, Operation *operation, const char *key,
                           const NameList *names, Error *err)
{
    SCOPED(Buffer) json = {0};
    names_to_json(&json, names);
    options_set(arena, &operation->parameters, key, arena_text(arena, buffer_str(&json)));
    return buffer_check(&json, err);
}

/* ---- Other writers ---- */

static bool has_constraints_of(const Options *properties, const Options *other)
{
    for (size_t index = 0; index < other->count; index++) {
        const char *own = options_get(properties, other->items[index].key);
        if (delta_constraint_name(other->items[index].key) &&
            (!own || strcmp(own, other->items[index].value) != 0))
            return false;
    }
    return true;
}

Status delta_check_same_rules(const DeltaLog *log, const TableDescription *a,
                              const TableDescription *b, Error *err)
{
    SCOPED(Buffer) a_json = {0};
    SCOPED(Buffer) b_json = {0};
    type_to_json(&a_json, a->schema);
    type_to_json(&b_json, b->schema);
    TRY(buffer_check(&a_json, err));
    TRY(buffer_check(&b_json, err));
    bool are_same = str_equal(buffer_str(&a_json), buffer_str(&b_json)) &&
                    a->layout.partition_count == b->layout.partition_count &&
                    has_constraints_of(&a->properties, &b->properties) &&
                    has_constraints_of(&b->properties, &a->properties);
    return are_same ? STATUS_OK : delta_conflict(log, "changed the definition of", err);
}

Status delta_conflict(const DeltaLog *log, const char *what, Error *err)
{
    return error_set(err, STATUS_CONFLICT,
                     "another writer %s the Delta table at %s while this statement ran; this "
                     "statement changed nothing",
                     what, log->root);
}

Status delta_log_stands(const DeltaLog *log, bool *out, Error *err)
{
    *out = true;
    if (log->newest.version < 0)
        return STATUS_OK;
    SCOPED(Arena) arena = {0};
    FileInfo seen = delta_log_file(&arena, log, &log->newest);
    StoreEntry now;
    TRY(log->store->stat(log->store, seen.path, &now, err));
    *out = now.kind == ENTRY_FILE && now.size_bytes == seen.size_bytes &&
           (now.tag && seen.tag ? now.tag == seen.tag : now.modified_nanos == seen.modified_nanos);
    return STATUS_OK;
}

/* The paths that no other commit may name, sorted. A file that is added again is among them. */
static NameList touched_paths(const Transaction *transaction)
{
    Arena *arena = transaction->arena;
    NameList paths = {0};
    for (size_t index = 0; index < transaction->removed.count; index++)
        LIST_PUSH(arena, &paths, transaction->removed.items[index].path);
    for (size_t index = 0; index < transaction->adds.count; index++)
        LIST_PUSH(
            arena, &paths,
            delta_plain_path(arena, transaction->base.log, transaction->adds.items[index]->path));
    paths_sort_unique(&paths);
    return paths;
}

static Status check_file(const Transaction *transaction, const NameList *touched, Action other,
                         Error *err)
{
    const DeltaLog *log = transaction->base.log;
    if (paths_contain(touched, delta_plain_path(transaction->arena, log, other.file->path)))
        return delta_conflict(log, "removed or changed files of", err);
    bool minds = false;
    if (other.kind == ACTION_ADD && other.file->changes_data && transaction->minds)
        TRY(transaction->minds(transaction->state, other.file, &minds, err));
    return minds ? delta_conflict(log, "added rows to", err) : STATUS_OK;
}

/* `expected` is the table that the transaction meant to leave. */
static Status check_definition(Transaction *transaction, const DeltaSnapshot *expected, Error *err)
{
    const DeltaSnapshot *now = &transaction->base;
    const DeltaLog *log = now->log;
    if (expected->version < 0 && !transaction->may_join)
        return error_set(err, STATUS_EXISTS, "%s already exists: another writer has just made it",
                         log->root);
    if (!now->protocol || !now->metadata)
        return delta_conflict(log, "began", err);
    if (expected->version < 0)
        transaction->definition.count = 0;
    TRY(delta_check_writable(now->protocol, log->root, err));
    DeltaSchema wanted, found;
    TRY(delta_schema_read(transaction->arena, expected, &wanted, err));
    TRY(delta_schema_read(transaction->arena, now, &found, err));
    if (transaction->definition.count > 0)
        return delta_conflict(log, "changed the definition of", err);
    return delta_check_same_rules(log, &wanted.description, &found.description, err);
}

static Status follow(Transaction *transaction, const NameList *touched, const ActionList *other,
                     Error *err)
{
    DeltaSnapshot expected = transaction_outcome(transaction);
    delta_snapshot_apply(transaction->arena, &transaction->base, other);
    transaction->base.version++;
    bool redefines = expected.version < 0;
    for (const Action *action = other->items; action < other->items + other->count; action++)
        redefines |=
            action->kind == ACTION_METADATA || action->kind == ACTION_PROTOCOL ||
            (action->kind == ACTION_DOMAIN && strcmp(action->domain->name, CLUSTERING_DOMAIN) == 0);
    if (redefines)
        TRY(check_definition(transaction, &expected, err));
    const char *application = transaction->terms.application;
    for (const Action *action = other->items; action < other->items + other->count; action++) {
        if (action->kind == ACTION_ADD || action->kind == ACTION_REMOVE)
            TRY(check_file(transaction, touched, *action, err));
        if (action->kind == ACTION_PROGRESS && application &&
            strcmp(action->progress->application, application) == 0)
            return delta_conflict(expected.log, "with the same txnAppId wrote to", err);
    }
    return STATUS_OK;
}

static Status catch_up(Transaction *transaction, const NameList *touched, Error *err)
{
    for (;;) {
        int64_t next = transaction->base.version + 1;
        ActionList other = {0};
        Status status =
            delta_read_actions(transaction->arena, transaction->base.log, next, next, &other, err);
        if (status == STATUS_NOT_FOUND)
            return STATUS_OK;
        TRY(status);
        TRY(follow(transaction, touched, &other, err));
    }
}

/* ---- The actions of one attempt ---- */

typedef struct Attempt {
    const Transaction *transaction;
    Arena *arena;
    DeltaSnapshot after;
    int64_t version, now;
    CommitInfo *info;
    ActionList actions;
} Attempt;

static void add_action(Attempt *attempt, ActionKind kind, const void *record)
{
    LIST_PUSH(attempt->arena, &attempt->actions, (Action){kind, {record}});
}

static void add_count(Attempt *attempt, const char *name, int64_t count)
{
    LIST_PUSH(attempt->arena, &attempt->info->metrics,
              (Option){name, arena_printf(attempt->arena, "%" PRId64, count)});
}

static void count_files(Attempt *attempt)
{
    const Transaction *transaction = attempt->transaction;
    int64_t rows = 0, added_bytes = 0, removed_bytes = 0;
    for (size_t index = 0; index < transaction->adds.count; index++) {
        rows += MAX(statistics_row_count(transaction->adds.items[index]), 0);
        added_bytes += transaction->adds.items[index]->size_bytes;
    }
    for (size_t index = 0; index < transaction->removed.count; index++)
        removed_bytes += transaction->removed.items[index].action->size_bytes;
    if (transaction->changes_data) {
        add_count(attempt, "numFiles", (int64_t)transaction->adds.count);
        add_count(attempt, "numOutputRows", rows);
        add_count(attempt, "numOutputBytes", added_bytes);
    } else if (transaction->adds.count > 0) {
        add_count(attempt, "numAddedFiles", (int64_t)transaction->adds.count);
        add_count(attempt, "numAddedBytes", added_bytes);
    }
    if (transaction->removed.count > 0) {
        add_count(attempt, "numRemovedFiles", (int64_t)transaction->removed.count);
        add_count(attempt, "numRemovedBytes", removed_bytes);
    }
}

static Status add_info(Attempt *attempt, Error *err)
{
    const Transaction *transaction = attempt->transaction;
    CommitInfo *info = attempt->info =
        record_new(attempt->arena, action_record(ACTION_COMMIT_INFO));
    info->time = attempt->now;
    info->operation = transaction->operation.name;
    info->parameters = transaction->operation.parameters;
    info->read_version = attempt->version > 0 ? attempt->version - 1 : ABSENT;
    bool only_moves_rows = !transaction->changes_data && transaction->definition.count == 0;
    info->isolation_level = only_moves_rows ? "SnapshotIsolation" : "Serializable";
    info->is_blind_append =
        transaction->removed.count == 0 && !transaction->has_read && !transaction->minds;
    info->user_metadata = transaction->terms.user_metadata;
    info->engine = "pail/" PAIL_VERSION;
    if (delta_flag(attempt->after.metadata, PROPERTY_ROW_TRACKING))
        LIST_PUSH(attempt->arena, &info->tags,
                  (Option){"delta.rowTracking.preserved",
                           transaction->terms.copies_rows ? "false" : "true"});
    count_files(attempt);
    add_action(attempt, ACTION_COMMIT_INFO, info);
    return uuid_random(attempt->arena, &info->id, err);
}

static Status find_previous_time(const Attempt *attempt, bool is_recorded, int64_t *out, Error *err)
{
    const DeltaLog *log = attempt->after.log;
    CommitInfo *previous = NULL;
    if (is_recorded)
        TRY(delta_read_commit_info(attempt->arena, log, attempt->version - 1, &previous, err));
    if (previous && previous->in_commit_time != ABSENT) {
        *out = MIN(previous->in_commit_time, INT64_MAX - 1);
        return STATUS_OK;
    }
    StoreEntry entry;
    TRY(log->store->stat(log->store, delta_commit_path(attempt->arena, log, attempt->version - 1),
                         &entry, err));
    *out = entry_millis(&entry);
    return STATUS_OK;
}

/* The commit that switches in-commit timestamps on says so in the table's properties. */
static Status record_time(Attempt *attempt, Error *err)
{
    Arena *arena = attempt->arena;
    if (!delta_flag(attempt->after.metadata, PROPERTY_COMMIT_TIMES))
        return STATUS_OK;
    int64_t previous = 0;
    bool is_first = attempt->version == 0;
    bool was_on =
        !is_first && delta_flag(attempt->transaction->base.metadata, PROPERTY_COMMIT_TIMES);
    if (!is_first)
        TRY(find_previous_time(attempt, was_on, &previous, err));
    int64_t time = attempt->info->time = attempt->info->in_commit_time =
        MAX(attempt->now, previous + 1);
    if (is_first || was_on)
        return STATUS_OK;
    DeltaMetadata *metadata = arena_copy(arena, attempt->after.metadata, sizeof *metadata);
    Options *properties = &metadata->properties;
    *properties =
        (Options){arena_copy(arena, properties->items, properties->count * sizeof(Option)),
                  properties->count};
    options_set(arena, properties, PROPERTY_COMMIT_TIMES_VERSION,
                arena_printf(arena, "%" PRId64, attempt->version));
    options_set(arena, properties, PROPERTY_COMMIT_TIMES_TIME,
                arena_printf(arena, "%" PRId64, time));
    attempt->after.metadata = metadata;
    return STATUS_OK;
}

static void add_removes(Attempt *attempt)
{
    const Transaction *transaction = attempt->transaction;
    for (size_t index = 0; index < transaction->removed.count; index++) {
        FileAction *file =
            arena_copy(attempt->arena, transaction->removed.items[index].action, sizeof *file);
        file->time = attempt->now;
        file->changes_data = transaction->changes_data;
        file->is_extended = true;
        add_action(attempt, ACTION_REMOVE, file);
    }
}

static Status add_files(Attempt *attempt, Error *err)
{
    const Transaction *transaction = attempt->transaction;
    bool numbers_rows = delta_supports(attempt->after.protocol, FEATURE_ROW_TRACKING) &&
                        !delta_flag(attempt->after.metadata, PROPERTY_ROW_TRACKING_SUSPENDED);
    const char *domain = delta_domain(&attempt->after, ROW_TRACKING_DOMAIN);
    int64_t last_id = -1;
    if (numbers_rows && domain && !spelled_integer(str_of(domain), HIGH_WATER_MARK, &last_id))
        return error_set(err, STATUS_CORRUPT, "the Delta table at %s has lost count of its row ids",
                         attempt->after.log->root);
    for (size_t index = 0; index < transaction->adds.count; index++) {
        FileAction *file = arena_copy(attempt->arena, transaction->adds.items[index], sizeof *file);
        file->changes_data = transaction->changes_data;
        add_action(attempt, ACTION_ADD, file);
        if (!numbers_rows)
            continue;
        int64_t row_count = statistics_row_count(file);
        file->base_row_id = (int64_t)((uint64_t)last_id + 1);
        file->row_version = attempt->version;
        if (row_count < 0 || __builtin_add_overflow(last_id, row_count, &last_id))
            return error_set(err, STATUS_UNSUPPORTED,
                             "cannot give ids to the rows of %s: the log does not count them",
                             file->path);
    }
    if (numbers_rows && transaction->adds.count > 0) {
        domain = arena_printf(attempt->arena, "{\"" HIGH_WATER_MARK "\":%" PRId64 "}", last_id);
        add_action(attempt, ACTION_DOMAIN,
                   ARENA_NEW(attempt->arena, DeltaDomain, ROW_TRACKING_DOMAIN, domain));
    }
    return STATUS_OK;
}

static Status plan_attempt(Attempt *attempt, Error *err)
{
    const Transaction *transaction = attempt->transaction;
    const DeltaTerms *terms = &transaction->terms;
    if (transaction->changes_data && transaction->removed.count > 0)
        TRY(transaction_check_removal(transaction, err));
    TRY(add_info(attempt, err));
    TRY(record_time(attempt, err));
    for (size_t index = 0; index < transaction->definition.count; index++) {
        Action action = transaction->definition.items[index];
        add_action(attempt, action.kind,
                   action.kind == ACTION_METADATA ? attempt->after.metadata : action.record);
    }
    if (terms->application)
        add_action(attempt, ACTION_PROGRESS,
                   ARENA_NEW(attempt->arena, AppProgress, terms->application,
                             terms->application_version, attempt->now));
    add_removes(attempt);
    return add_files(attempt, err);
}

/* ---- Committing ---- */

/* A store may fail after the file is in place. The text has a random id, so it tells who won. */
static Status publish(Transaction *transaction, const char *path, Str text, Error *err)
{
    Store *store = transaction->base.log->store;
    Status status = store_publish(store, path, text, err);
    transaction->may_have_landed = status == STATUS_OK;
    if (status == STATUS_OK)
        return STATUS_OK;
    SCOPED(Buffer) found = {0};
    Error unread;
    Status read = store_read(store, path, &found, &unread);
    if (read == STATUS_OK) {
        transaction->may_have_landed = str_equal(buffer_str(&found), text);
        return transaction->may_have_landed ? STATUS_OK
                                            : error_set(err, STATUS_EXISTS, "%s is taken", path);
    }
    if (status == STATUS_EXISTS)
        return error_set(err, read == STATUS_NOT_FOUND ? STATUS_IO : read, "%s", unread.message);
    /* A remote store whose request may yet arrive refuses removals by itself. */
    transaction->may_have_landed = read != STATUS_NOT_FOUND;
    if (transaction->may_have_landed)
        return error_prefix(err,
                            "the change may or may not have been made; see DESCRIBE HISTORY: ");
    return status;
}

static Status try_next_version(Transaction *transaction, Error *err)
{
    SCOPED(Arena) arena = {0};
    const DeltaLog *log = transaction->base.log;
    Attempt attempt = {transaction, &arena, transaction_outcome(transaction),
                       transaction->base.version + 1, delta_now_millis()};
    TRY(plan_attempt(&attempt, err));
    SCOPED(Buffer) text = {0};
    actions_print(&text, &attempt.actions);
    TRY(buffer_check(&text, err));
    TRY(context_check(log->ctx, err));
    TRY(publish(transaction, delta_commit_path(&arena, log, attempt.version), buffer_str(&text),
                err));
    if (log->store->sync(log->store, log->directory, err) != STATUS_OK)
        return error_prefix(err, "the change was made, but may not survive a power failure: ");
    delta_snapshot_apply(&arena, &attempt.after, &attempt.actions);
    attempt.after.version = attempt.version;
    checkpoint_if_due(&attempt.after);
    return STATUS_OK;
}

Status transaction_commit(Transaction *transaction, Error *err)
{
    const DeltaLog *log = transaction->base.log;
    NameList touched = touched_paths(transaction);
    for (;;) {
        bool stands;
        TRY(delta_log_stands(log, &stands, err));
        if (!stands)
            return delta_conflict(log, "dropped", err);
        TRY(catch_up(transaction, &touched, err));
        Status status = try_next_version(transaction, err);
        if (status != STATUS_EXISTS)
            return status;
    }
}
