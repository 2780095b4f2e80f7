#include "table/vouch.h"

#include "io/path.h"
#include "table/checked.h"
#include "table/table_state.h"

/* The record keeps files that are long gone, and lookups and joins fetch all of it. */
static Status forget_earlier_files(Arena *arena, TableRoot root, Error *err)
{
    const char *directory = log_path(arena, root, "checked");
    StoreEntries entries;
    NameList paths = {0};
    TRY(root.store->list(root.store, arena, directory, &entries, err));
    for (size_t index = 0; index < entries.count; index++)
        LIST_PUSH(arena, &paths, path_join(arena, directory, entries.items[index].name));
    return store_remove_all(root.store, &paths, ENTRY_FILE, err);
}

static bool replaced_every_file(const DirectoryChange *change)
{
    ChangeKind kind = change->request.kind;
    bool overwrote = kind == CHANGE_OVERWRITE || kind == CHANGE_TRUNCATE;
    return kind == CHANGE_REPLACE || (overwrote && change->description.layout.partition_count == 0);
}

static Status vouch(const DirectoryChange *change, Error *err)
{
    SCOPED(Arena) arena = {0};
    TableRoot root = change->root;
    MovedFiles written;
    if (replaced_every_file(change))
        TRY(forget_earlier_files(&arena, root, err));
    TRY(moved_files_look_up(&arena, root, &change->commit.added, &written, err));
    const TableFile **files = ARENA_ARRAY(&arena, const TableFile *, written.count);
    for (size_t index = 0; index < written.count; index++) {
        const MovedFile *file = &written.items[index];
        FoundFile found = {{root.store, path_join(&arena, root.path, file->path), file->size_bytes,
                            file->modified_nanos, file->tag}};
        TableFile *copy = ARENA_ARRAY(&arena, TableFile, 1);
        *copy = table_file_of(&found, index);
        files[index] = copy;
    }
    Table *table = table_new(change->ctx, &arena, root.path);
    TRY(table_declare(table, change->snapshot->top, &change->description, err));
    checked_remember(table, NULL, files, written.count);
    return STATUS_OK;
}

void change_vouch_for_files(const DirectoryChange *change)
{
    if (change->description.layout.bucket_count == 0 || change->commit.added.count == 0)
        return;
    Error unused;
    Status ignored = vouch(change, &unused);
    (void)ignored;
}
