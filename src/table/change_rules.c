/* What a change may do: which directories it accepts, which files it removes, and which commits of
 * other writers it can follow. When in doubt it refuses, and it never deletes a file on a guess. */

#include "base/parallel.h"
#include "io/path.h"
#include "layout/partition.h"
#include "table/routes.h"

static bool replaces_all(const DirectoryChange *change)
{
    return change->request.kind == CHANGE_REPLACE || change->request.kind == CHANGE_DROP ||
           change->request.kind == CHANGE_CREATE;
}

static bool overwrites(const DirectoryChange *change)
{
    return change->request.kind == CHANGE_OVERWRITE || change->request.kind == CHANGE_TRUNCATE;
}

static bool overwrites_in_mode(const DirectoryChange *change, OverwriteMode mode)
{
    return change->request.kind == CHANGE_OVERWRITE &&
           change->description.layout.partition_count > 0 &&
           change->ctx->settings.overwrite_mode == mode;
}

static bool names_a_partition(const DirectoryChange *change)
{
    const Value *const *values = change->request.partition;
    for (size_t level = 0; values && level < change->description.layout.partition_count; level++)
        if (values[level])
            return true;
    return false;
}

static const char *relative_path(const DirectoryChange *change, const FoundFile *file)
{
    return snapshot_relative(change->snapshot, file->info.path);
}

/* Not one of another table that lies inside this one. A partition may lie outside the root. */
static bool is_own_file(const DirectoryChange *change, const FileInfo *file)
{
    return file->store == &change->snapshot->store ||
           (change->description.tracked && !path_is_within(file->path, change->root.path));
}

static bool is_hand_named(const DirectoryChange *change, const FoundFile *file)
{
    const char *path = relative_path(change, file);
    return !strchr(path, '/') && !file_name_is_machine_made(path);
}

/* pail never names a file customers.csv, so in a table that it made, somebody else saved that. */
static bool is_saved_by_hand(const DirectoryChange *change, const TableDescription *table,
                             const FoundFile *file)
{
    return table->definition != 0 && !format_is_parquet(table->format) &&
           is_hand_named(change, file);
}

/* ---- Whole directories ---- */

/* Everything visible in the directory, against the table that was there. */
typedef struct Survey {
    FoundFiles data;        /* the old table's, and safe to delete */
    const char *unrelated;  /* an example of anything else */
    const char *in_the_way; /* one of those that the new table would read or trip over */
    bool has_rows, has_generated_name;
} Survey;

static const TableDescription *old_description(const DirectoryChange *change)
{
    const TableDescription *own = change->snapshot->base.description;
    if (own || change->request.terms.previous)
        return own ? own : change->request.terms.previous;
    return change->request.kind == CHANGE_DROP ? &change->description : NULL;
}

/* With no description, data lies in partition directories if any does. */
static bool is_in_place(DirectoryChange *change, const TableDescription *old, bool is_partitioned,
                        const FoundFile *file)
{
    Str directory = path_directory(relative_path(change, file));
    if (!old)
        return is_partitioned == (directory.size > 0);
    size_t count = old->layout.partition_count;
    return partition_parse_path(&change->arena, directory, description_partitions(old), count,
                                change->staging.base.zone,
                                ARENA_ARRAY(&change->arena, Value, count));
}

static Status survey_other(DirectoryChange *change, const FoundFile *file, Survey *out, Error *err)
{
    const TableDescription *description = &change->description;
    FileRole role;
    TRY(file_role(&file->info, description->format, &role, err));
    bool is_read =
        role == FILE_DATA || (role == FILE_DOUBTFUL && format_is_parquet(description->format));
    bool is_beside_partitions =
        description->layout.partition_count > 0 && !strchr(relative_path(change, file), '/');
    out->unrelated = file->info.path;
    if (is_read && !is_beside_partitions && file->info.size_bytes > 0)
        out->in_the_way = file->info.path;
    return STATUS_OK;
}

static Status survey_directory(DirectoryChange *change, Survey *out, Error *err)
{
    const TableDescription *old = old_description(change);
    const FileFormat *format = old ? old->format : change->description.format;
    Walk walk = {0};
    TRY(walk_all(change->snapshot->top, false, &walk, err));
    bool is_partitioned = false;
    for (size_t index = 0; index < walk.files.count; index++) {
        FoundFile *file = &walk.files.items[index];
        TRY(file_role(&file->info, format, &file->role, err));
        is_partitioned |= file->role == FILE_DATA && strchr(relative_path(change, file), '/');
    }
    *out = (Survey){.unrelated = walk.skipped.first[SKIP_DIRECTORY]};
    for (size_t index = 0; index < walk.files.count; index++) {
        const FoundFile *file = &walk.files.items[index];
        if (file->role != FILE_DATA || file->folder->snapshot != change->snapshot ||
            !is_in_place(change, old, is_partitioned, file) ||
            (old && is_saved_by_hand(change, old, file))) {
            TRY(survey_other(change, file, out, err));
            continue;
        }
        LIST_PUSH(&change->arena, &out->data, *file);
        out->has_rows |= file->info.size_bytes > 0;
        out->has_generated_name |= file_name_is_generated(path_name(file->info.path));
    }
    return STATUS_OK;
}

static Status refuse_in_the_way(const DirectoryChange *change, const char *path, Error *err)
{
    return error_set(err, STATUS_INVALID,
                     "cannot write the table at %s: %s would be read as part of it, but is not "
                     "plainly the table's to delete; move it away first",
                     change->root.path, path);
}

/* Whether the files have only columns of the new table, as an earlier copy of it would. */
static Status have_new_columns(DirectoryChange *change, const FileInfo *files, size_t count,
                               bool *out, Error *err)
{
    SCOPED(Arena) arena = {0};
    const TableDescription *description = &change->description;
    DatasetRequest request = {files, count, &(Options){0}};
    Dataset *dataset;
    Status status = description->format->open_dataset(change->ctx, &arena, &request, &dataset, err);
    if (status == STATUS_IO || status == STATUS_NO_MEMORY || status == STATUS_CANCELLED)
        return status;
    *out = status == STATUS_OK;
    for (size_t column = 0; *out && column < dataset->schema->field_count; column++)
        *out = type_find_field(description->schema, dataset->schema->fields[column].name) >= 0;
    return STATUS_OK;
}

/* A folder of sales.parquet and customers.parquet is somebody's files, unless something shows that
 * it is used as one table. */
static Status check_hand_named(DirectoryChange *change, const FoundFiles *data, Error *err)
{
    LIST(FileInfo) named = {0};
    for (size_t index = 0; index < data->count; index++)
        if (is_hand_named(change, &data->items[index]) && data->items[index].info.size_bytes > 0)
            LIST_PUSH(&change->arena, &named, data->items[index].info);
    bool is_table = named.count == 0 || folder_find(change->snapshot->top, "_SUCCESS");
    if (!is_table && format_is_parquet(change->description.format))
        TRY(have_new_columns(change, named.items, named.count, &is_table, err));
    if (is_table)
        return STATUS_OK;
    return error_set(err, STATUS_INVALID,
                     "overwriting %s would delete %s, which does not look like part of a table. "
                     "Write to a new or empty directory, or delete that file first",
                     change->root.path, named.items[0].path);
}

static Status check_same_format(const DirectoryChange *change, Error *err)
{
    const TableDescription *own = change->snapshot->base.description;
    if (!own || own->format == change->description.format || change->request.terms.previous)
        return STATUS_OK;
    return error_set(err, STATUS_INVALID,
                     "%s holds a %s table; write %s to another directory, or delete this one first",
                     change->root.path, own->format->name, change->description.format->name);
}

static Status check_new_table(DirectoryChange *change, Error *err)
{
    const CatalogTerms *terms = &change->request.terms;
    Survey survey;
    TRY(survey_directory(change, &survey, err));
    bool is_described = old_description(change) != NULL;
    bool is_foreign =
        survey.unrelated && !is_described && !survey.has_generated_name && !terms->owns_directory;
    bool is_taken = terms->is_new_name ? survey.has_rows && !terms->may_replace_data
                                       : change->request.kind == CHANGE_CREATE &&
                                             (is_described || survey.has_rows || is_foreign);
    if (is_taken)
        return error_set(err, STATUS_EXISTS, "%s already exists and is not empty",
                         change->root.path);
    if (is_foreign)
        return error_set(err, STATUS_INVALID,
                         "%s is not a directory of %s data: it holds %s. Write to a new or empty "
                         "directory",
                         change->root.path, change->description.format->name, survey.unrelated);
    if (!is_described)
        TRY(check_hand_named(change, &survey.data, err));
    if (survey.has_rows)
        TRY(check_same_format(change, err));
    change->defines = true;
    return survey.in_the_way ? refuse_in_the_way(change, survey.in_the_way, err) : STATUS_OK;
}

/* One file with no bucket in its name makes Spark's joins of the whole table fail. */
static Status check_not_bucketed(DirectoryChange *change, Error *err)
{
    Walk walk = {0};
    TRY(walk_all(change->snapshot->top, false, &walk, err));
    for (size_t index = 0; index < walk.files.count; index++)
        if (file_name_is_bucketed(path_name(walk.files.items[index].info.path)))
            return error_set(err, STATUS_INVALID,
                             "the files in %s are bucketed, but the directory does not say how; "
                             "declare it with CREATE TABLE ... CLUSTERED BY ... LOCATION and write "
                             "to that table",
                             change->root.path);
    return STATUS_OK;
}

static Status check_undescribed(DirectoryChange *change, Error *err)
{
    if (change->description.inferred)
        return check_not_bucketed(change, err);
    if (change->request.kind != CHANGE_APPEND || change->request.terms.previous)
        return STATUS_OK;
    Survey survey;
    TRY(survey_directory(change, &survey, err));
    if (survey.has_rows)
        return error_set(err, STATUS_CONFLICT,
                         "another program has just written to %s; run the statement again",
                         change->root.path);
    return check_new_table(change, err);
}

Status change_check_target(DirectoryChange *change, Error *err)
{
    const TableDescription *own = change->snapshot->base.description;
    if (change->request.kind == CHANGE_DROP)
        return STATUS_OK;
    if (replaces_all(change) || change->request.terms.is_new_name)
        return check_new_table(change, err);
    if (!own)
        return check_undescribed(change, err);
    if (change->description.outranks_directory) {
        change->defines = !description_equal(own, &change->description);
        return STATUS_OK;
    }
    if (description_equal(own, &change->description)) {
        change->description.time_zone = own->time_zone;
        return STATUS_OK;
    }
    if (overwrites(change) && !names_a_partition(change) &&
        !overwrites_in_mode(change, OVERWRITE_DYNAMIC) &&
        !overwrites_in_mode(change, OVERWRITE_UNSET)) {
        change->request.kind = CHANGE_REPLACE;
        return check_new_table(change, err);
    }
    return error_set(err, STATUS_CONFLICT, "cannot write %s into %s, which holds %s",
                     description_summary(&change->arena, &change->description), change->root.path,
                     description_summary(&change->arena, own));
}

/* ---- Partitions ---- */

/* By value and not by name, since other writers spell 1 as 01. */
static Status spell_partition(DirectoryChange *change, const Value *values, size_t first,
                              size_t count, const char **out, Error *err)
{
    SCOPED(Buffer) path = {0};
    TRY(partition_path(&path, description_partitions(&change->description) + first, values, count,
                       change->staging.base.zone, err));
    *out = arena_text(&change->arena, buffer_str(&path));
    return STATUS_OK;
}

static Status is_in_scope(DirectoryChange *change, const Value *values, size_t level_count,
                          bool *out, Error *err)
{
    const char *found, *wanted;
    *out = true;
    if (overwrites_in_mode(change, OVERWRITE_DYNAMIC)) {
        TRY(spell_partition(change, values, 0, level_count, &found, err));
        *out = paths_contain(&change->replaced, found);
    }
    for (size_t level = 0; *out && change->request.partition && level < level_count; level++) {
        if (!change->request.partition[level])
            continue;
        TRY(spell_partition(change, &values[level], level, 1, &found, err));
        TRY(spell_partition(change, change->request.partition[level], level, 1, &wanted, err));
        *out = strcmp(found, wanted) == 0;
    }
    return STATUS_OK;
}

static Status keep_in_scope(void *state, const Value *const *rows, size_t row_count,
                            size_t level_count, uint8_t *keep, Error *err)
{
    for (size_t row = 0; row < row_count; row++) {
        bool in_scope;
        TRY(is_in_scope(state, rows[row], level_count, &in_scope, err));
        keep[row] = in_scope;
    }
    return STATUS_OK;
}

static void list_written_directories(DirectoryChange *change)
{
    const MovedFiles *added = routes_added_files(change);
    for (size_t index = 0; index < added->count; index++) {
        const char *path = added->items[index].path;
        if (index > 0 &&
            str_equal(path_directory(path), path_directory(added->items[index - 1].path)))
            continue;
        for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
            LIST_PUSH(&change->arena, &change->replaced,
                      arena_text(&change->arena, (Str){path, (size_t)(slash + 1 - path)}));
    }
    paths_sort_unique(&change->replaced);
}

static Status guard_other_partitions(DirectoryChange *change, const FoundFiles *files, Error *err)
{
    NameList lost = {0};
    for (size_t index = 0; index < files->count; index++) {
        const char *directory;
        TRY(spell_partition(change, files->items[index].partition, 0,
                            change->description.layout.partition_count, &directory, err));
        if (files->items[index].info.size_bytes > 0 && !paths_contain(&change->replaced, directory))
            LIST_PUSH(&change->arena, &lost, directory);
    }
    return change_refuse_lost_partitions(&lost, err);
}

static Status find_overwritten(DirectoryChange *change, FoundFiles *out, Error *err)
{
    list_written_directories(change);
    Walk walk;
    TRY(walk_partitions(change->snapshot->top, &change->description, change->staging.base.zone,
                        &(Pruner){keep_in_scope, change}, &walk, err));
    *out = walk.files;
    for (size_t index = 0; index < out->count; index++) {
        const FoundFile *file = &out->items[index];
        if (file->role != FILE_DATA || !is_own_file(change, &file->info) ||
            is_saved_by_hand(change, &change->description, file))
            return refuse_in_the_way(change, file->info.path, err);
    }
    if (overwrites_in_mode(change, OVERWRITE_UNSET) && !names_a_partition(change))
        return guard_other_partitions(change, out, err);
    return STATUS_OK;
}

/* ---- Some files ---- */

/* Other programs leave no commit to look at, and rows that they have deleted must not come back. */
static Status check_unchanged(void *state, size_t number, size_t worker, Error *err)
{
    (void)worker;
    const DirectoryChange *change = state;
    const MovedFile *file = &change->commit.removed.items[number];
    if (change->snapshot->unapplied && moved_files_find(&change->snapshot->base.added, file->path))
        return STATUS_OK;
    SCOPED(Arena) arena = {0};
    Store *store = change->root.store;
    const char *path = path_join(&arena, change->root.path, file->path);
    StoreEntry entry;
    TRY(store->stat(store, path, &entry, err));
    /* A remote store may give a file's time more exactly in one call than in another. */
    if (entry.kind == ENTRY_FILE && entry.size_bytes == file->size_bytes &&
        (store->is_remote || entry.modified_nanos == file->modified_nanos))
        return STATUS_OK;
    return error_set(err, STATUS_CONFLICT,
                     "another writer removed or changed %s while this statement ran; this "
                     "statement changed nothing",
                     path);
}

static Status pick_rewritten(DirectoryChange *change, Error *err)
{
    FileSet files;
    TRY(table_files(change->request.rewritten, NULL, &files, err));
    for (size_t index = 0; index < files.file_count; index++) {
        const FileInfo *info = &files.files[index].info;
        if (!is_own_file(change, info))
            return error_set(err, STATUS_INVALID,
                             "cannot rewrite %s, which lies outside the table at %s or belongs to "
                             "another table",
                             info->path, change->root.path);
        LIST_PUSH(&change->arena, &change->commit.removed,
                  (MovedFile){snapshot_relative(change->snapshot, info->path), index,
                              info->size_bytes, info->modified_nanos});
    }
    TRY(routes_settle(change, err));
    return parallel_for(change->ctx, change->commit.removed.count, check_unchanged, change, err);
}

static bool removes_rewritten(const DirectoryChange *change, const Commit *other)
{
    for (size_t index = 0; index < other->removed.count; index++)
        if (moved_files_find(&change->commit.removed, other->removed.items[index].path))
            return true;
    return false;
}

Status change_pick_removed(DirectoryChange *change, Error *err)
{
    if (change->request.kind == CHANGE_REWRITE)
        return pick_rewritten(change, err);
    if (change->request.terms.drops_only)
        return routes_pick_listed(change, err);
    Survey survey = {0};
    if (overwrites(change))
        TRY(find_overwritten(change, &survey.data, err));
    else if (change->request.kind == CHANGE_REPLACE || change->request.kind == CHANGE_DROP)
        TRY(survey_directory(change, &survey, err));
    for (size_t index = 0; index < survey.data.count; index++) {
        const FoundFile *file = &survey.data.items[index];
        LIST_PUSH(&change->arena, &change->commit.removed,
                  (MovedFile){relative_path(change, file), index, file->info.size_bytes,
                              file->info.modified_nanos});
    }
    return routes_settle(change, err);
}

/* ---- Other writers ---- */

static Status touches_scope(DirectoryChange *change, const MovedFiles *files, bool *out, Error *err)
{
    const TableDescription *description = &change->description;
    size_t count = description->layout.partition_count;
    Value *values = ARENA_ARRAY(&change->arena, Value, count);
    for (size_t index = 0; !*out && index < files->count; index++) {
        *out = true;
        if (partition_parse_path(&change->arena, path_directory(files->items[index].path),
                                 description_partitions(description), count,
                                 change->staging.base.zone, values))
            TRY(is_in_scope(change, values, count, out, err));
    }
    return STATUS_OK;
}

static Status conflict(const DirectoryChange *change, const char *what, Error *err)
{
    return error_set(err, STATUS_CONFLICT,
                     "another writer %s the table at %s while this statement ran; this statement "
                     "changed nothing",
                     what, change->root.path);
}

/* An append that a rewrite did not see counts as having come after it, and so stays. */
Status change_check_conflict(DirectoryChange *change, const Commit *other, Error *err)
{
    ChangeKind kind = change->request.kind;
    if (other->kind == COMMIT_DROP)
        return conflict(change, "dropped", err);
    if (kind == CHANGE_CREATE)
        return error_set(err, STATUS_EXISTS, "%s already exists: another writer has just made it",
                         change->root.path);
    if (kind == CHANGE_DROP)
        return conflict(change, "changed", err);
    if (other->description ? !description_equal(other->description, &change->description)
                           : change->defines)
        return conflict(change, other->kind == COMMIT_APPEND ? "appended to" : "replaced", err);
    if (kind == CHANGE_APPEND || other->kind == COMMIT_APPEND)
        return STATUS_OK;
    if (kind == CHANGE_REWRITE)
        return removes_rewritten(change, other) ? conflict(change, "rewrote", err) : STATUS_OK;
    bool overlaps = kind == CHANGE_REPLACE;
    TRY(touches_scope(change, &other->added, &overlaps, err));
    TRY(touches_scope(change, &other->removed, &overlaps, err));
    return overlaps ? conflict(change, "overwrote", err) : STATUS_OK;
}
