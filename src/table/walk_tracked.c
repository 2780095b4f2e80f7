/* Finds the files of a table whose catalog lists its partitions. Those below the root are reached
 * through the snapshot's own folders, a level at a time, so that one statement lists each once. */
#include "io/path.h"
#include "table/routes.h"
#include "table/tracked.h"

/* A partition on the way to its folder. */
typedef struct Descent {
    TrackedPartition *partition;
    Folder *folder;   /* NULL if there is no such directory */
    const char *rest; /* of the way: "b=2/" */
} Descent;

typedef struct TrackedWalk {
    Arena *arena;
    Folder *top;
    TrackedPartitions *tracked;
    TrackedList partitions;
    Descent *descents;
    FolderList passed; /* on the way to partitions */
    Walk *out;
} TrackedWalk;

static void list_directories(Arena *arena, const MovedFiles *files, NameList *out)
{
    for (size_t index = 0; index < files->count; index++) {
        Str directory = path_directory(files->items[index].path);
        if (out->count == 0 || !str_equal(directory, str_of(out->items[out->count - 1])))
            LIST_PUSH(arena, out, arena_text(arena, directory));
    }
}

/* A partition that an overwrite has emptied since the snapshot may be gone from the catalog, and
 * one that this statement overwrites must lose any files that lie in wait there. */
static Status add_unregistered(TrackedWalk *walk, Error *err)
{
    Snapshot *snapshot = walk->top->snapshot;
    NameList directories = {0};
    TRY(snapshot_catch_up(snapshot, err));
    pthread_mutex_lock(&snapshot->lock);
    for (size_t index = 0; index < snapshot->later.count; index++)
        list_directories(walk->arena, &snapshot->later.items[index].removed, &directories);
    pthread_mutex_unlock(&snapshot->lock);
    if (walk->tracked->routes)
        list_directories(walk->arena, routes_added_files(routes_change(walk->tracked->routes)),
                         &directories);
    paths_sort_unique(&directories);
    for (size_t index = 0; index < directories.count; index++) {
        TrackedPartition *partition;
        TRY(tracked_unregistered(walk->arena, walk->tracked, str_of(directories.items[index]),
                                 &partition, err));
        if (partition && strcmp(partition->directory, directories.items[index]) == 0 &&
            !tracked_find(walk->tracked, partition->directory))
            LIST_PUSH(walk->arena, &walk->partitions, partition);
    }
    return STATUS_OK;
}

static Status prune(TrackedWalk *walk, const Pruner *pruner, Error *err)
{
    TrackedList *partitions = &walk->partitions;
    size_t count = partitions->count, kept = 0;
    if (!pruner || count == 0)
        return STATUS_OK;
    const Value **rows = ARENA_ARRAY(walk->arena, const Value *, count);
    for (size_t index = 0; index < count; index++)
        rows[index] = partitions->items[index]->values;
    uint8_t *keep = memset(arena_alloc(walk->arena, count + MEMORY_SLACK), 1, count);
    TRY(pruner->apply(pruner->state, rows, count, walk->tracked->description.layout.partition_count,
                      keep, err));
    for (size_t index = 0; index < count; index++)
        if (keep[index])
            partitions->items[kept++] = partitions->items[index];
    partitions->count = kept;
    walk->out->unlisted_directories = count - kept;
    return STATUS_OK;
}

static Status open_outside(TrackedWalk *walk, TrackedPartition *partition, const char *location,
                           Error *err)
{
    SnapshotSet *set = walk->top->snapshot->set;
    if (partition->outside && partition->outside->snapshot->set == set)
        return STATUS_OK;
    /* A statement that overwrites what it has read must remove no more than it saw. */
    for (size_t index = 0; walk->tracked->routes && index < set->opened.count; index++) {
        partition->outside = set->opened.items[index]->top;
        if (strcmp(partition->outside->path, location) == 0)
            return STATUS_OK;
    }
    TableRoot directory;
    TRY(store_find(set->ctx, set->arena, location, &directory.store, &directory.path, err));
    return snapshot_open_folder(set, directory, &partition->outside, err);
}

static Status start_descents(TrackedWalk *walk, Error *err)
{
    const Context *ctx = walk->top->snapshot->set->ctx;
    TRY(tracked_locate(walk->tracked, walk->partitions, err));
    walk->descents = ARENA_ARRAY(walk->arena, Descent, walk->partitions.count);
    for (size_t index = 0; index < walk->partitions.count; index++) {
        TrackedPartition *partition = walk->partitions.items[index];
        Place place;
        TRY(tracked_place(ctx, walk->arena, walk->tracked, walk->top->path, partition, &place,
                          err));
        if (place.outside)
            TRY(open_outside(walk, partition, place.outside, err));
        walk->descents[index] = place.outside ? (Descent){partition, partition->outside, ""}
                                              : (Descent){partition, walk->top, place.inside};
    }
    return STATUS_OK;
}

static Status step_down(TrackedWalk *walk, Descent *descent, Error *err)
{
    Folder *folder = descent->folder;
    if (walk->passed.count == 0 || walk->passed.items[walk->passed.count - 1] != folder)
        LIST_PUSH(walk->arena, &walk->passed, folder);
    Str name = {descent->rest, strcspn(descent->rest, "/")};
    const StoreEntry *entry = folder_find(folder, arena_text(walk->arena, name));
    if (entry && entry->kind != ENTRY_DIRECTORY)
        return error_set(err, STATUS_IO, "the partition at %s/%s is not a directory", folder->path,
                         entry->name);
    descent->folder = entry ? folder_child(folder, entry) : NULL;
    descent->rest += name.size + 1;
    return STATUS_OK;
}

static Status descend(TrackedWalk *walk, Error *err)
{
    for (bool has_moved = true; has_moved;) {
        FolderList level = {0};
        for (size_t index = 0; index < walk->partitions.count; index++) {
            Folder *folder = walk->descents[index].folder;
            if (folder && !folder->listed &&
                (!level.count || level.items[level.count - 1] != folder))
                LIST_PUSH(walk->arena, &level, folder);
        }
        TRY(folders_list(level.items, level.count, err));
        has_moved = false;
        for (size_t index = 0; index < walk->partitions.count; index++) {
            Descent *descent = &walk->descents[index];
            if (descent->folder && *descent->rest) {
                TRY(step_down(walk, descent, err));
                has_moved = true;
            }
        }
    }
    return STATUS_OK;
}

/* Once every partition has been gone to, a directory that nobody entered is none of them. */
static void note_unregistered(TrackedWalk *walk)
{
    NameList paths = {0};
    if (walk->passed.count == 0)
        LIST_PUSH(walk->arena, &walk->passed, walk->top);
    for (size_t passed = 0; passed < walk->passed.count; passed++) {
        const Folder *folder = walk->passed.items[passed];
        for (size_t index = 0; index < folder->entries.count; index++) {
            const StoreEntry *entry = &folder->entries.items[index];
            const Folder *child = folder->children ? folder->children[index] : NULL;
            if (entry->kind == ENTRY_DIRECTORY && entry->name[0] != '.' &&
                strchr(entry->name, '=') && !(child && child->listed))
                LIST_PUSH(walk->arena, &paths, path_join(walk->arena, folder->path, entry->name));
        }
    }
    paths_sort_unique(&paths);
    for (size_t index = 0; index < paths.count; index++)
        skipped_add(&walk->out->skipped, SKIP_UNREGISTERED, paths.items[index]);
}

Status walk_tracked(Folder *top, const TableDescription *description, const Pruner *pruner,
                    Walk *out, Error *err)
{
    TrackedPartitions *tracked = description->tracked;
    TrackedWalk walk = {top->snapshot->set->arena, top, tracked, .out = out};
    for (size_t index = 0; index < tracked->all.count; index++)
        LIST_PUSH(walk.arena, &walk.partitions, tracked->all.items[index]);
    TRY(folders_list(&top, 1, err));
    TRY(add_unregistered(&walk, err));
    TRY(prune(&walk, pruner, err));
    TRY(start_descents(&walk, err));
    TRY(descend(&walk, err));
    for (size_t index = 0; index < walk.partitions.count; index++) {
        const Descent *descent = &walk.descents[index];
        if (tracked->routes)
            LIST_PUSH(&tracked->arena, &tracked->overwritten,
                      arena_text(&tracked->arena, str_of(descent->partition->directory)));
        if (!descent->folder)
            continue;
        if (descent->folder->snapshot->is_absent)
            skipped_add(&out->skipped, SKIP_MISSING_PARTITION, descent->folder->path);
        TRY(walk_one_partition(descent->folder, description, descent->partition->values, out, err));
    }
    if (out->unlisted_directories == 0)
        note_unregistered(&walk);
    found_files_sort(out->files.items, out->files.count);
    return STATUS_OK;
}
