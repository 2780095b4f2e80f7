/* Walks and removes. Whatever is removed was found by a listing below the table's root, and never
 * taken from the log, which may name any path at all. */
#include "table/delta/directory.h"

#include "io/path.h"
#include "layout/file_name.h"

#define MAX_DEPTH 64

static bool is_other_table(const StoreEntries *entries)
{
    for (size_t index = 0; index < entries->count; index++)
        if (strcmp(entries->items[index].name, DELTA_LOG_NAME) == 0 ||
            strcmp(entries->items[index].name, OWN_DIRECTORY) == 0)
            return true;
    return false;
}

typedef struct Walker {
    Arena *arena;
    Store *store;
    const char *top;
    bool with_hidden;
    DirectoryTree *tree;
    NameList next; /* the directories of the next level, by their whole paths */
} Walker;

static Status take_entry(Walker *walker, const char *directory, StoreEntry entry, Error *err)
{
    bool is_directory = entry.kind == ENTRY_DIRECTORY;
    if (!walker->with_hidden && file_name_is_hidden(entry.name, is_directory) &&
        strcmp(entry.name, "_change_data") != 0)
        return STATUS_OK;
    const char *path = path_join(walker->arena, directory, entry.name), *resolved = path;
    entry.name = path + strlen(walker->top);
    entry.name += *entry.name == '/';
    if (entry.kind == ENTRY_FILE)
        LIST_PUSH(walker->arena, &walker->tree->files, entry);
    if (is_directory && !walker->store->is_remote)
        TRY(walker->store->resolve(walker->store, walker->arena, path, &resolved, err));
    if (is_directory && strcmp(path, resolved) == 0) {
        LIST_PUSH(walker->arena, &walker->tree->directories, entry.name);
        LIST_PUSH(walker->arena, &walker->next, path);
    }
    return STATUS_OK;
}

Status delta_walk(Arena *arena, const DeltaLog *log, const char *directory, bool with_hidden,
                  DirectoryTree *out, Error *err)
{
    *out = (DirectoryTree){0};
    Walker walker = {arena, log->store, directory, with_hidden, out};
    LIST_PUSH(arena, &walker.next, directory);
    for (int depth = 0; walker.next.count > 0 && depth < MAX_DEPTH; depth++) {
        NameList level = walker.next;
        walker.next = (NameList){0};
        StoreEntries *listings = ARENA_ARRAY(arena, StoreEntries, level.count);
        TRY(store_list_all(log->store, arena, &level, listings, err));
        for (size_t index = 0; index < level.count; index++) {
            const StoreEntries *entries = &listings[index];
            if (depth > 0 && is_other_table(entries))
                continue;
            for (size_t entry = 0; entry < entries->count; entry++)
                TRY(take_entry(&walker, level.items[index], entries->items[entry], err));
        }
    }
    return STATUS_OK;
}

Status delta_remove_files(Arena *arena, const DeltaLog *log, const char *directory,
                          const NameList *names, Error *err)
{
    NameList paths = {0};
    for (size_t index = 0; index < names->count; index++) {
        const char *path = path_join(arena, directory, names->items[index]);
        if (!log->store->is_remote)
            LIST_PUSH(arena, &paths, path_checksum(arena, path));
        LIST_PUSH(arena, &paths, path);
    }
    return paths.count ? store_remove_all(log->store, &paths, ENTRY_FILE, err) : STATUS_OK;
}

Status delta_remove_directories(Arena *arena, const DeltaLog *log, const char *directory,
                                const DirectoryTree *tree, Error *err)
{
    for (size_t index = tree->directories.count; !log->store->is_flat && index-- > 0;)
        TRY(log->store->remove(log->store,
                               path_join(arena, directory, tree->directories.items[index]),
                               ENTRY_DIRECTORY, err));
    return STATUS_OK;
}

Status delta_remove_hidden(Arena *arena, const DeltaLog *log, const char *name, Error *err)
{
    const char *directory = path_join(arena, log->root, name);
    DirectoryTree tree;
    TRY(delta_walk(arena, log, directory, true, &tree, err));
    NameList paths = {0};
    for (size_t index = 0; index < tree.files.count; index++)
        LIST_PUSH(arena, &paths, path_join(arena, directory, tree.files.items[index].name));
    paths_sort_unique(&paths);
    if (paths.count > 0)
        TRY(store_remove_all(log->store, &paths, ENTRY_FILE, err));
    TRY(delta_remove_directories(arena, log, directory, &tree, err));
    return log->store->remove(log->store, directory, ENTRY_DIRECTORY, err);
}

bool delta_may_own(const char *path)
{
    Str name = str_of(path_name(path));
    return str_ends_with(name, str_of(".parquet")) ||
           (strstr(name.data, "deletion_vector_") && str_ends_with(name, str_of(".bin")));
}
