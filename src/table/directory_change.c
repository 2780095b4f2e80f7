/* The steps of a change to a directory table:
 *
 *     claim    hold a slot, then make _pail/changes/<id>, so that it is never seen without its hold
 *     stage    the table writer fills that directory
 *     prepare  write the journal and the log entry there, and sync everything
 *     commit   put the entry at the log's next number; if that is taken, look at who took it
 *     apply    move the files (apply.c)
 *
 * Undoing is deleting the directory. */
#include <inttypes.h>

#include "io/path.h"
#include "io/unique.h"
#include "table/change_state.h"
#include "table/recovery.h"
#include "table/table_state.h"
#include "table/vouch.h"

/* Whoever clears up an empty _pail/ can take a directory away as it is being made. */
#define CLAIM_ATTEMPTS 100

static Status check_location(DirectoryChange *change, Error *err)
{
    TableRoot root = change->root, enclosing;
    StoreEntry entry;
    TRY(root.store->stat(root.store, root.path, &entry, err));
    if (entry.kind == ENTRY_FILE || entry.kind == ENTRY_STREAM)
        return error_set(err,
                         change->request.kind == CHANGE_CREATE ? STATUS_EXISTS : STATUS_INVALID,
                         "%s already exists and is not a directory", root.path);
    bool has_log = false;
    if (strchr(path_name(root.path), '='))
        TRY(snapshot_find_root(&change->arena, root, &enclosing, &has_log, err));
    if (has_log && strcmp(enclosing.path, root.path) != 0)
        return error_set(err, STATUS_INVALID,
                         "%s is a partition of the table at %s; write to that table, with a "
                         "PARTITION clause or with partitionOverwriteMode=dynamic",
                         root.path, enclosing.path);
    return STATUS_OK;
}

typedef LIST(Snapshot *) SnapshotList;

/* The statement's snapshots of the target. An append removes nothing, and so needs none. */
static SnapshotList find_opened(DirectoryChange *change)
{
    SnapshotList found = {0};
    const TableList *tables = &change->request.opened;
    for (size_t table = 0; change->request.kind != CHANGE_APPEND && table < tables->count;
         table++) {
        if (!tables->items[table]->state)
            continue;
        const SnapshotSet *set = &tables->items[table]->state->set;
        for (size_t index = 0; index < set->opened.count; index++) {
            Snapshot *snapshot = set->opened.items[index];
            if (strcmp(snapshot->root.path, change->root.path) == 0 && !snapshot->is_absent)
                LIST_PUSH(&change->arena, &found, snapshot);
        }
    }
    return found;
}

static Status changed_between_reads(const DirectoryChange *change, Error *err)
{
    return error_set(err, STATUS_CONFLICT,
                     "another writer changed the table at %s between this statement's two reads of "
                     "it; this statement changed nothing",
                     change->root.path);
}

/* Removing less than the query read would repeat rows, and removing more would lose them. Only once
 * it has run is it known which of the statement's snapshots it read. */
static Status start_from_version_read(DirectoryChange *change, Error *err)
{
    SnapshotList opened = find_opened(change);
    Snapshot *read = NULL;
    for (size_t index = 0; index < opened.count; index++) {
        Snapshot *snapshot = opened.items[index];
        if (!snapshot->set->was_read)
            continue;
        if (read && read->base.version != snapshot->base.version)
            return changed_between_reads(change, err);
        read = snapshot;
    }
    if (!read || read == change->snapshot)
        return STATUS_OK;
    const TableDescription *checked = change->snapshot->base.description;
    const TableDescription *found = read->base.description;
    if (checked && found ? !description_equal(checked, found) : checked != found)
        return changed_between_reads(change, err);
    change->snapshot = read;
    return snapshot_ensure_held(read, err);
}

static bool owns_snapshot(const DirectoryChange *change)
{
    return change->snapshot && change->snapshot->set == &change->set;
}

static Status take_snapshot(DirectoryChange *change, Error *err)
{
    if (owns_snapshot(change))
        snapshot_release(change->snapshot);
    change->set.opened.count = 0;
    SnapshotList opened = find_opened(change);
    change->snapshot = opened.count ? opened.items[0] : NULL;
    if (!change->snapshot)
        TRY(snapshot_open(&change->set, change->root, &change->snapshot, err));
    change->defines = false;
    return change_check_target(change, err);
}

static void release_holds(DirectoryChange *change)
{
    for (size_t index = 0; index < COUNT_OF(change->holds); index++)
        hold_release(TAKE(change->holds[index]));
}

/* The hold on the root is exact on one machine; the one on the file also reaches across NFS. */
static Status try_claim(DirectoryChange *change, Error *err)
{
    Arena *arena = &change->arena;
    TableRoot root = change->root;
    Store *store = root.store;
    uint64_t id = change->commit.change;
    release_holds(change);
    TRY(store_make_directories(store, arena, log_path(arena, root, "changes"), &change->made, err));
    const char *directory = log_change_path(arena, root, id, "");
    if (store->is_remote) {
        TRY(log_hold(arena, root, id, &change->holds[0], err));
        return store->is_flat ? STATUS_OK : store->make_directory(store, directory, err);
    }
    const char *holds = log_path(arena, root, "holds");
    Status status = store_write(store, holds, str_of(""), err);
    TRY(status == STATUS_EXISTS ? STATUS_OK : status);
    TRY(store->hold(store, root.path, id, &change->holds[0], err));
    TRY(store->hold(store, holds, id, &change->holds[1], err));
    TRY(store->make_directory(store, directory, err));

    bool held;
    TRY(store->is_held(store, root.path, id, &held, err));
    if (held)
        return STATUS_OK;
    TRY(store->remove(store, directory, ENTRY_DIRECTORY, err));
    return error_set(err, STATUS_NOT_FOUND, "%s keeps being removed", root.path);
}

static Status claim(DirectoryChange *change, Error *err)
{
    Status status = STATUS_NOT_FOUND;
    for (int attempt = 0; status == STATUS_NOT_FOUND && attempt < CLAIM_ATTEMPTS; attempt++)
        status = try_claim(change, err);
    return status;
}

static Status start(DirectoryChange *change, const char *location, Error *err)
{
    DirectoryStaging *staging = &change->staging;
    TRY(store_resolve(change->ctx, &change->arena, location, &change->root.store,
                      &change->root.path, err));
    staging->root = change->root;
    staging->base = (Staging){directory_staging_create, change->root.store, change->root.path,
                              change->ctx->zone};
    TRY(check_location(change, err));
    /* A directory with no table may come and go until the claim keeps it in place. So the first
     * look at one serves only to refuse it before anything is made there. */
    Status status = take_snapshot(change, err);
    bool looks_again =
        owns_snapshot(change) && change->snapshot->base.version == 0 &&
        (change->defines || change->snapshot->is_absent || status == STATUS_CONFLICT);
    TRY(status == STATUS_CONFLICT && looks_again ? STATUS_OK : status);
    TRY(log_new_change_id(&change->commit.change, err));
    TRY(claim(change, err));
    if (looks_again)
        TRY(take_snapshot(change, err));
    TRY(snapshot_ensure_held(change->snapshot, err));

    if (change->defines) {
        change->description.definition = change->commit.change;
        change->description.inferred = false;
        description_fix_zone(change->ctx, &change->description);
    }
    staging->change = change->commit.change;
    TRY(unique_number(&staging->job[0], err));
    TRY(unique_number(&staging->job[1], err));
    return description_zone(change->ctx, &change->description, &staging->base.zone, err);
}

static const char *own_path(DirectoryChange *change, const char *name)
{
    return log_change_path(&change->arena, change->root, change->commit.change, name);
}

/* Once the change has committed, a move that cannot be made would hold up every later writer. */
static Status check_moves(DirectoryChange *change, const MovedFiles *files, Error *err)
{
    Store *store = change->root.store;
    const char *own = own_path(change, ""), *checked = NULL;
    for (size_t index = 0; index < files->count; index++) {
        const char *path = files->items[index].path;
        if (index > 0 && strcmp(path, files->items[index - 1].path) == 0)
            return error_set(err, STATUS_INVALID, "two files of this write are named %s", path);
        const char *directory = path_parent(&change->arena, path);
        if (!checked || strcmp(directory, checked) != 0)
            TRY(store->check_move(store, own,
                                  path_join(&change->arena, change->root.path, directory), err));
        checked = directory;
    }
    return STATUS_OK;
}

static Status write_own(DirectoryChange *change, const char *name, Buffer *text, Error *err)
{
    TRY(buffer_check(text, err));
    return store_write(change->root.store, own_path(change, name), buffer_str(text), err);
}

/* A description that merely restores a deleted _pail/ must not outrank any catalog's. */
static const TableDescription *description_to_record(DirectoryChange *change,
                                                     const Commit *previous)
{
    bool lost_creation =
        change->request.kind == CHANGE_APPEND && previous != &change->snapshot->base;
    if (change->request.kind == CHANGE_DROP)
        return NULL;
    if (change->defines && !(lost_creation && previous->description))
        return &change->description;
    if (previous->description || change->description.inferred)
        return previous->description;
    TableDescription *restored =
        arena_copy(&change->arena, &change->description, sizeof change->description);
    restored->definition = 0;
    return restored;
}

static Status sync_staged(DirectoryChange *change, Error *err)
{
    Arena *arena = &change->arena;
    TableRoot root = change->root;
    NameList paths = {0};
    for (size_t index = 0; index < change->commit.added.count; index++)
        LIST_PUSH(arena, &paths,
                  log_staged_path(arena, root, change->commit.change,
                                  change->commit.added.items[index].number));
    const char *own[] = {own_path(change, "journal"), own_path(change, "entry"),
                         own_path(change, ""),        log_path(arena, root, "changes"),
                         log_path(arena, root, ""),   root.path};
    for (size_t index = 0; index < COUNT_OF(own); index++)
        LIST_PUSH(arena, &paths, own[index]);
    for (size_t index = 0; index < change->made.count; index++)
        if (path_is_within(root.path, change->made.items[index]))
            LIST_PUSH(arena, &paths, path_parent(arena, change->made.items[index]));
    return store_sync_all(root.store, &paths, err);
}

static Status was_cleared(const DirectoryChange *change, Error *err)
{
    return error_set(err, STATUS_CONFLICT,
                     "another program removed this statement's files from %s/" OWN_DIRECTORY
                     "; this statement changed nothing",
                     change->root.path);
}

static Status check_lease(void *state, Error *err)
{
    const DirectoryChange *change = state;
    SCOPED(Arena) arena = {0};
    bool is_held;
    TRY(log_is_held(&arena, change->root, change->commit.change, &is_held, err));
    return is_held ? STATUS_OK : was_cleared(change, err);
}

static Status check_staged(void *state, Error *err)
{
    DirectoryChange *change = state;
    Arena *arena = &change->arena;
    StoreEntries entries;
    NameList names = {0};
    TRY(change->root.store->list(change->root.store, arena, own_path(change, ""), &entries, err));
    for (size_t index = 0; index < entries.count; index++)
        LIST_PUSH(arena, &names, entries.items[index].name);
    paths_sort_unique(&names);
    for (size_t index = 0; index < change->commit.added.count; index++) {
        const char *staged = log_staged_path(arena, change->root, change->commit.change,
                                             change->commit.added.items[index].number);
        if (!paths_contain(&names, path_name(staged)))
            return was_cleared(change, err);
    }
    return STATUS_OK;
}

static Status prepare(DirectoryChange *change, Error *err)
{
    static const CommitKind kinds[] = {
        [CHANGE_CREATE] = COMMIT_REWRITE,    [CHANGE_APPEND] = COMMIT_APPEND,
        [CHANGE_OVERWRITE] = COMMIT_REWRITE, [CHANGE_TRUNCATE] = COMMIT_REWRITE,
        [CHANGE_REPLACE] = COMMIT_REWRITE,   [CHANGE_DROP] = COMMIT_DROP,
        [CHANGE_REWRITE] = COMMIT_REWRITE,
    };
    Commit *commit = &change->commit;
    Store *store = change->root.store;
    /* Once there is a journal, what a dead writer leaves on a remote store must stay for a while.
     */
    if (store->is_remote)
        TRY(store->sync(store, change->root.path, err));
    commit->kind = kinds[change->request.kind];
    commit->description = description_to_record(change, &change->snapshot->base);
    commit->added = change->staging.finished;
    moved_files_sort(&commit->added);
    TRY(change_pick_removed(change, err));
    moved_files_sort(&commit->removed);
    TRY(store->check_move(store, own_path(change, ""), change->root.path, err));
    TRY(check_moves(change, &commit->added, err));
    TRY(check_moves(change, &commit->removed, err));

    SCOPED(Buffer) journal = {0};
    log_format_journal(&journal, commit);
    TRY(write_own(change, "journal", &journal, err));
    log_format_entry(&change->entry, commit);
    if (!store->is_remote)
        TRY(write_own(change, "entry", &change->entry, err));
    TRY(store_make_directories(store, &change->arena, log_path(&change->arena, change->root, "log"),
                               &change->made, err));
    if (!store->is_remote)
        return sync_staged(change, err);
    /* Writing to a remote directory that was deleted, as by Spark's overwrite, just makes it anew.
     */
    return store_do_both(store, check_lease, check_staged, change, err);
}

/* The entry repeats the description before it, which another commit may have changed. */
static Status refresh_entry(DirectoryChange *change, const Commit *previous, Error *err)
{
    Store *store = change->root.store;
    Buffer *entry = &change->entry;
    SCOPED(Buffer) wanted = {0};
    change->commit.description = description_to_record(change, previous);
    log_format_entry(&wanted, &change->commit);
    TRY(buffer_check(&wanted, err));
    if (str_equal(buffer_str(&wanted), buffer_str(entry)))
        return STATUS_OK;
    entry->size = 0;
    buffer_append_str(entry, buffer_str(&wanted));
    if (store->is_remote)
        return STATUS_OK;
    TRY(store->remove(store, own_path(change, "entry"), ENTRY_FILE, err));
    TRY(write_own(change, "entry", entry, err));
    return store->sync(store, own_path(change, "entry"), err);
}

/* Rather than wait for a writer that may be dead, this one does its moves too. */
static Status finish_previous(DirectoryChange *change, const Commit *previous, Error *err)
{
    Commit commit = {previous->version, previous->change, previous->kind};
    SCOPED(Arena) arena = {0};
    bool unapplied = previous != &change->snapshot->base || change->snapshot->unapplied;
    if (unapplied)
        TRY(log_read_unapplied(&arena, change->root, &commit, &unapplied, err));
    return unapplied ? commit_finish(change->ctx, change->root, &commit, err) : STATUS_OK;
}

static Status place_entry(DirectoryChange *change, Error *err)
{
    Store *store = change->root.store;
    const char *path = log_entry_path(&change->arena, change->root, change->commit.version);
    if (store->is_remote) {
        TRY(buffer_check(&change->entry, err));
        return store_publish(store, path, buffer_str(&change->entry), err);
    }
    Status status = store->move(store, own_path(change, "entry"), path, err);
    if (status == STATUS_OK)
        return STATUS_OK;
    /* The answer of a file server may have been lost after it did the move. */
    Commit found;
    Error unread;
    bool is_read = log_read_entry(&change->arena, change->root, change->commit.version, &found,
                                  &unread) == STATUS_OK;
    return is_read && found.change == change->commit.change ? STATUS_OK : status;
}

static Status take_next_version(DirectoryChange *change, Error *err)
{
    Snapshot *snapshot = change->snapshot;
    size_t checked_count = 0;
    for (int attempt = 0; attempt < CLAIM_ATTEMPTS; attempt++) {
        TRY(snapshot_catch_up(snapshot, err));
        /* Only a number that is taken by nothing readable uses up an attempt. */
        attempt = checked_count < snapshot->later.count ? 0 : attempt;
        for (; checked_count < snapshot->later.count; checked_count++)
            TRY(change_check_conflict(change, &snapshot->later.items[checked_count], err));
        const Commit *previous =
            checked_count ? &snapshot->later.items[checked_count - 1] : &snapshot->base;
        TRY(finish_previous(change, previous, err));
        TRY(refresh_entry(change, previous, err));
        TRY(context_check(change->ctx, err));

        change->commit.version = previous->version + 1;
        Status status = place_entry(change, err);
        if (status != STATUS_EXISTS)
            return status;
    }
    return err->status;
}

static Status clear_up(void *state, Error *err)
{
    DirectoryChange *change = state;
    Store *store = change->root.store;
    if (store->is_remote) {
        /* Uploads that are still on their way would be missed. */
        Status ignored = store->sync(store, change->root.path, err);
        (void)ignored;
        release_holds(change);
    }
    table_tidy(change->root, change->commit.change);
    release_holds(change);
    if (!store->is_remote)
        table_tidy(change->root, 0);
    return STATUS_OK;
}

static Status vouch(void *state, Error *err)
{
    (void)err;
    DirectoryChange *change = state;
    if (change->is_committed && change->root.store->is_remote)
        change_vouch_for_files(change);
    return STATUS_OK;
}

/* With the table's own hold gone, so that what it has retired can be deleted. The second round of
 * tidying is for a reader that ended while the first still kept it from clearing up. */
static void finish(Change *base)
{
    DirectoryChange *change = (DirectoryChange *)base;
    if (change->is_over || change->commit.change == 0)
        return;
    change->is_over = true;
    if (owns_snapshot(change))
        hold_release(TAKE(change->snapshot->hold));
    Error unused;
    if (store_do_both(change->root.store, clear_up, vouch, change, &unused) != STATUS_OK)
        release_holds(change);

    for (size_t index = change->made.count; !change->is_committed && index-- > 0;)
        if (path_is_within(change->root.path, change->made.items[index]) &&
            change->root.store->remove(change->root.store, change->made.items[index],
                                       ENTRY_DIRECTORY, &unused) != STATUS_OK)
            break;
}

static void note_new_buckets(const DirectoryChange *change)
{
    const TableDescription *old = change->snapshot->base.description;
    if (!old)
        old = change->request.terms.previous;
    uint32_t count = change->description.layout.bucket_count;
    if (change->request.kind == CHANGE_REPLACE && old && old->layout.bucket_count > 0 &&
        old->layout.bucket_count != count && !change->request.terms.owns_directory)
        context_note(change->ctx,
                     "%s had %" PRIu32 " buckets and now has %" PRIu32 "; if Spark declares this "
                     "directory as a table, declare it again there, or Spark will miss rows",
                     change->root.path, old->layout.bucket_count, count);
}

/* The statement has read all that it will, and must not have the old files copied for it. */
static void stop_reading(DirectoryChange *change)
{
    SnapshotList opened = find_opened(change);
    LIST_PUSH(&change->arena, &opened, change->snapshot);
    for (size_t index = 0; index < opened.count; index++)
        hold_release(TAKE(opened.items[index]->hold));
}

static Status apply(DirectoryChange *change, Error *err)
{
    if (change->root.store->is_flat && change->commit.removed.count > 0)
        stop_reading(change);
    bool durable = false;
    if (commit_apply(change->root, &change->commit, &durable, err) == STATUS_OK)
        return STATUS_OK;
    if (!durable)
        return error_prefix(err, "the change was made, but may not survive a power failure: ");
    context_note(change->ctx,
                 "the change is committed, but other programs may not see all of it until pail "
                 "next uses the table: %s",
                 err->message);
    return STATUS_OK;
}

static Status commit_prepared(Change *base, Error *err)
{
    DirectoryChange *change = (DirectoryChange *)base;
    TRY(take_next_version(change, err));
    change->is_committed = true;
    Status status = apply(change, err);
    note_new_buckets(change);
    return status;
}

static Status commit_change(Change *base, Error *err)
{
    DirectoryChange *change = (DirectoryChange *)base;
    TRY(context_check(change->ctx, err));
    TRY(start_from_version_read(change, err));
    TRY(prepare(change, err));
    return change_conclude(base, &change->request.terms, &change->description, commit_prepared,
                           finish, err);
}

static void close_change(Change *base)
{
    DirectoryChange *change = (DirectoryChange *)base;
    finish(base);
    buffer_release(&change->entry);
    arena_release(&change->arena);
    arena_release(&change->staging.arena);
    pthread_mutex_destroy(&change->staging.lock);
}

Status directory_change_begin(const Context *ctx, Arena *arena, const char *location,
                              const ChangeRequest *request, Change **out, Error *err)
{
    DirectoryChange *change = ARENA_ARRAY(arena, DirectoryChange, 1);
    *change = (DirectoryChange){
        .base = {commit_change, close_change, &change->staging.base, request->description},
        .ctx = ctx,
        .request = *request,
        .description = *request->description,
        .set = {ctx, &change->arena},
        .staging.lock = PTHREAD_MUTEX_INITIALIZER};
    OWNED(Change) owned = &change->base;
    TRY(start(change, location, err));
    *out = TAKE(owned);
    return STATUS_OK;
}
