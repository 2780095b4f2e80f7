/* The directories of a managed table: the one that it moves to, and the one that it leaves. */

#include "base/number_text.h"
#include "catalog/metastore/site.h"
#include "io/path.h"
#include "table/recovery.h"

#define DROP_ATTEMPTS 100
#define MAX_SUCCESSORS 1000
#define MAX_PRUNE_DEPTH 32

/* After txns come txns-2, txns-3..., which no table can be named. */
static const char *directory_successor(const Site *site, const char *location, int nth)
{
    Str name = str_of(path_name(location));
    int64_t number;
    bool has_number = str_starts_with(name, str_of(site->name.name));
    if (has_number)
        text_take(&name, strlen(site->name.name));
    if (!has_number || !text_take_byte(&name, '-') || !text_take_number(&name, 1, 9, &number))
        number = 1;
    return path_join(site->arena, path_parent(site->arena, location),
                     arena_printf(site->arena, "%s-%d", site->name.name, (int)number + nth));
}

void directory_clear_successor(const Site *site, const CatalogEntry *entry)
{
    if (entry->kind == RELATION_MANAGED)
        location_clear_unowned(site->ctx, directory_successor(site, entry->location, 1));
}

Status directory_choose_next(const Site *site, const char *location, const char **out, Error *err)
{
    TableRoot root;
    TRY(store_resolve(site->ctx, site->arena, location, &root.store, &root.path, err));
    for (int nth = 1; nth <= MAX_SUCCESSORS; nth++) {
        bool exists;
        *out = directory_successor(site, root.path, nth);
        location_clear_unowned(site->ctx, *out);
        TRY(store_exists(root.store, *out, &exists, err));
        if (!exists)
            return STATUS_OK;
    }
    return error_set(err, STATUS_LIMIT, "every directory up to %s exists already", *out);
}

/* The metastore makes a directory for each partition, whether or not it gets files. */
static Status remove_empty(Store *store, const char *directory, int depth, Error *err)
{
    SCOPED(Arena) arena = {0};
    StoreEntries entries;
    TRY(store->list(store, &arena, directory, &entries, err));
    for (size_t index = 0; depth < MAX_PRUNE_DEPTH && index < entries.count; index++) {
        const StoreEntry *entry = &entries.items[index];
        if (entry->kind == ENTRY_DIRECTORY && strchr(entry->name, '='))
            TRY(remove_empty(store, path_join(&arena, directory, entry->name), depth + 1, err));
    }
    return store->remove(store, directory, ENTRY_DIRECTORY, err);
}

static void clear_away(const Site *site, const char *location)
{
    TableRoot root;
    Error unused;
    location_clear_unowned(site->ctx, location);
    if (store_resolve(site->ctx, site->arena, location, &root.store, &root.path, &unused) ==
            STATUS_OK &&
        !root.store->is_flat) {
        Status ignored = remove_empty(root.store, root.path, 0, &unused);
        (void)ignored;
    }
}

static Status commit_once(const Site *site, const char *location, const ChangeRequest *request,
                          Error *err)
{
    SCOPED(Arena) arena = {0};
    OWNED(Change) change = NULL;
    TRY(change_begin(site->ctx, &arena, location, request, &change, err));
    return change_commit(change, err);
}

static Status commit_drop(const Site *site, const char *location,
                          const TableDescription *description, CatalogTerms terms, Error *err)
{
    ChangeRequest request = {CHANGE_DROP, description, .terms = terms};
    Status status = STATUS_CONFLICT;
    for (int tries = 0; status == STATUS_CONFLICT && tries < DROP_ATTEMPTS; tries++)
        status = commit_once(site, location, &request, err);
    return status;
}

Status directory_drop(const Site *site, const char *location, const TableDescription *description,
                      CatalogTerms terms, Error *err)
{
    TRY(commit_drop(site, location, description, terms, err));
    clear_away(site, location);
    return STATUS_OK;
}

/* Queries that have begun go on reading the files, as through any drop. */
static Status drop_only(const Site *site, const char *location, const NameList *files, Error *err)
{
    TableDescription any = {.schema = type_struct(site->arena, NULL, 0)};
    TRY(format_find("parquet", &any.format, err));
    return commit_drop(site, location, &any, (CatalogTerms){.drops_only = files}, err);
}

Status directory_fence(const Site *site, const char *location, Error *err)
{
    return drop_only(site, location, &(NameList){0}, err);
}

void directory_unfence(const Site *site, const CatalogEntry *entry)
{
    ChangeRequest nothing = {CHANGE_APPEND, &entry->description,
                             .terms.previous = &entry->description};
    Error unused;
    Status ignored = commit_once(site, entry->location, &nothing, &unused);
    (void)ignored;
}

static Status find_list(const Site *site, const char *location, TableRoot *root, const char **path,
                        Error *err)
{
    TRY(store_resolve(site->ctx, site->arena, location, &root->store, &root->path, err));
    *path = log_path(site->arena, *root, "superseded");
    return STATUS_OK;
}

/* The list has paths from the root, each ended by a NUL. */
Status directory_list_superseded(const Site *site, const char *location, const FileSet *files,
                                 Error *err)
{
    TableRoot root;
    const char *path;
    TRY(find_list(site, location, &root, &path, err));
    SCOPED(Buffer) list = {0};
    const char *outside = NULL;
    for (size_t index = 0; index < files->file_count; index++) {
        const char *file = files->files[index].info.path;
        if (path_is_within(file, root.path))
            buffer_append(&list, file + strlen(root.path) + 1, strlen(file) - strlen(root.path));
        else
            outside = path_parent(site->arena, file);
    }
    if (outside)
        context_note(
            site->ctx,
            "the files of partitions outside the table's directory, such as %s, stay where "
            "they are, and will no longer be part of it",
            outside);
    TRY(buffer_check(&list, err));
    NameList made = {0};
    TRY(root.store->remove(root.store, path, ENTRY_FILE, err));
    TRY(store_make_directories(root.store, site->arena, path_parent(site->arena, path), &made,
                               err));
    return store_publish(root.store, path, buffer_str(&list), err);
}

Status directory_keep_superseded(const Site *site, const char *location, Error *err)
{
    TableRoot root;
    const char *path;
    TRY(find_list(site, location, &root, &path, err));
    TRY(root.store->remove(root.store, path, ENTRY_FILE, err));
    table_tidy(root, 0);
    return STATUS_OK;
}

/* A directory that only a query still keeps is no news. */
static Status note_leftovers(const Site *site, TableRoot root, Error *err)
{
    StoreEntries entries;
    TRY(root.store->list(root.store, site->arena, root.path, &entries, err));
    for (size_t index = 0; index < entries.count; index++) {
        const StoreEntry *entry = &entries.items[index];
        if (file_name_is_hidden(entry->name, entry->kind == ENTRY_DIRECTORY))
            continue;
        context_note(site->ctx,
                     "%s.%s has moved out of %s. What was not part of it, such as %s, stays there",
                     site->name.database, site->name.name, root.path, entry->name);
        break;
    }
    return STATUS_OK;
}

Status directory_delete_superseded(const Site *site, const char *location, Error *err)
{
    TableRoot root;
    const char *path;
    TRY(find_list(site, location, &root, &path, err));
    SCOPED(Buffer) list = {0};
    Status status = store_read(root.store, path, &list, err);
    if (status != STATUS_NOT_FOUND) {
        TRY(status);
        NameList files = {0};
        const char *text = buffer_text(&list);
        TRY(buffer_check(&list, err));
        for (size_t at = 0; at < list.size; at += strlen(text + at) + 1)
            LIST_PUSH(site->arena, &files, text + at);
        paths_sort_unique(&files);
        TRY(drop_only(site, location, &files, err));
        TRY(root.store->remove(root.store, path, ENTRY_FILE, err));
    }
    clear_away(site, location);
    return note_leftovers(site, root, err);
}
