/* The names and contents of the files under _pail/. An entry is one line of JSON. A journal may
 * name a million files, so it is plain records, each ended by a NUL, which no path holds:
 *
 *     + NUMBER SIZE TIME PATH      - NUMBER SIZE TIME PATH      end
 */
#include "table/log.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/sort.h"
#include "io/path.h"
#include "io/unique.h"
#include "vector/json_tree.h"

#define VERSION_DIGITS 20
#define CHANGE_DIGITS 16
#define FIRST_CHANGE_ID (UINT64_C(1) << 61)

static const char *const kind_names[] = {"append", "rewrite", "drop"};

const char *log_path(Arena *arena, TableRoot root, const char *name)
{
    return path_join(arena, path_join(arena, root.path, OWN_DIRECTORY), name);
}

const char *log_entry_path(Arena *arena, TableRoot root, uint64_t version)
{
    return arena_printf(arena, "%s/" OWN_DIRECTORY "/log/%020" PRIu64, root.path, version);
}

#define CHANGE_PATH "%s/" OWN_DIRECTORY "/changes/%016" PRIx64

const char *log_change_path(Arena *arena, TableRoot root, uint64_t change, const char *name)
{
    return arena_printf(arena, CHANGE_PATH "%s%s", root.path, change, *name ? "/" : "", name);
}

const char *log_staged_path(Arena *arena, TableRoot root, uint64_t change, uint64_t number)
{
    return arena_printf(arena, CHANGE_PATH "/" STAGED_PREFIX "%" PRIu64, root.path, change, number);
}

const char *log_retired_path(Arena *arena, TableRoot root, uint64_t change, uint64_t number)
{
    return arena_printf(arena, CHANGE_PATH "/old-%" PRIu64, root.path, change, number);
}

static NumberList numbers_of(Arena *arena, StoreEntries entries, int base, size_t digit_count)
{
    NumberList numbers = {0};
    for (size_t index = 0; index < entries.count; index++) {
        const char *name = entries.items[index].name;
        const char *digits = base == 10 ? "0123456789" : "0123456789abcdef";
        if (strspn(name, digits) != digit_count || name[digit_count])
            continue;
        uint64_t number = strtoull(name, NULL, base);
        if (number > 0 && number < 2 * FIRST_CHANGE_ID)
            LIST_PUSH(arena, &numbers, number);
    }
    sort_u64(numbers.items, numbers.count);
    return numbers;
}

Status log_versions(Arena *arena, TableRoot root, NumberList *out, Error *err)
{
    StoreEntries entries;
    TRY(root.store->list(root.store, arena, log_path(arena, root, "log"), &entries, err));
    *out = numbers_of(arena, entries, 10, VERSION_DIGITS);
    return STATUS_OK;
}

Status log_changes(Arena *arena, TableRoot root, NumberList *out, Error *err)
{
    StoreEntries entries;
    TRY(root.store->list(root.store, arena, log_path(arena, root, "changes"), &entries, err));
    *out = numbers_of(arena, entries, 16, CHANGE_DIGITS);
    return STATUS_OK;
}

Status log_survey(Arena *arena, TableRoot root, NumberList *versions, NumberList *changes,
                  Error *err)
{
    const char *directories[] = {log_path(arena, root, "log"), log_path(arena, root, "changes")};
    StoreEntries entries[COUNT_OF(directories)];
    TRY(store_list_all(root.store, arena, &(NameList){directories, COUNT_OF(directories)}, entries,
                       err));
    *versions = numbers_of(arena, entries[0], 10, VERSION_DIGITS);
    *changes = numbers_of(arena, entries[1], 16, CHANGE_DIGITS);
    return STATUS_OK;
}

void log_format_entry(Buffer *out, const Commit *commit)
{
    buffer_printf(out, "{\"format_version\":%d,\"change\":\"%016" PRIx64 "\",\"kind\":\"%s\"",
                  LOG_FORMAT_VERSION, commit->change, kind_names[commit->kind]);
    if (commit->description) {
        buffer_append_text(out, ",\"table\":");
        description_to_json(out, commit->description);
    }
    buffer_append_text(out, "}\n");
}

static Status parse_entry(Arena *arena, Str text, Commit *out, Error *err)
{
    OWNED(JsonTree) json = NULL;
    TRY(json_tree_parse(text, &json, err));
    int64_t format_version = json_object_get_int64(json_tree_member(json, "format_version"));
    if (format_version > LOG_FORMAT_VERSION)
        return error_set(err, STATUS_UNSUPPORTED,
                         "it has format version %" PRId64 ", and this release reads up to %d; use "
                         "a newer pail",
                         format_version, LOG_FORMAT_VERSION);
    const char *change = json_tree_text(arena, json_tree_member(json, "change"));
    const char *kind = json_tree_text(arena, json_tree_member(json, "kind"));
    while (kind && out->kind < COUNT_OF(kind_names) && strcmp(kind, kind_names[out->kind]) != 0)
        out->kind++;
    if (format_version < 1 || !change || !kind || out->kind == COUNT_OF(kind_names))
        return error_set(err, STATUS_CORRUPT, "the JSON is not an entry of the log");
    out->change = strtoull(change, NULL, 16);

    JsonTree *table = json_tree_member(json, "table");
    if (!table)
        return STATUS_OK;
    TableDescription *description = ARENA_ARRAY(arena, TableDescription, 1);
    out->description = description;
    return description_from_json(arena, table, description, err);
}

Status log_read_entry(Arena *arena, TableRoot root, uint64_t version, Commit *out, Error *err)
{
    const char *path = log_entry_path(arena, root, version);
    SCOPED(Buffer) text = {0};
    TRY(store_read(root.store, path, &text, err));
    *out = (Commit){.version = version};
    if (parse_entry(arena, buffer_str(&text), out, err) != STATUS_OK)
        return error_prefix(err, "cannot use the table's record %s: ", path);
    return STATUS_OK;
}

static void format_files(Buffer *out, char sign, const MovedFiles *files)
{
    for (size_t index = 0; index < files->count; index++) {
        const MovedFile *file = &files->items[index];
        buffer_printf(out, "%c %" PRIu64 " %" PRIu64 " %" PRId64 " %s", sign, file->number,
                      file->size_bytes, file->modified_nanos, file->path);
        buffer_append_byte(out, '\0');
    }
}

void log_format_journal(Buffer *out, const Commit *commit)
{
    format_files(out, '+', &commit->added);
    format_files(out, '-', &commit->removed);
    buffer_append(out, "end", sizeof "end");
}

/* A directory may come from anywhere, and its journal must not move files outside it. No part of a
 * data file's path starts with a dot. */
static bool is_data_path(const char *path)
{
    return *path && *path != '/' && *path != '.' && !strstr(path, "/.") && !strstr(path, "//") &&
           path[strlen(path) - 1] != '/';
}

static bool parse_record(Arena *arena, const char *record, Commit *commit)
{
    if (record[0] != '+' && record[0] != '-')
        return false;
    char *end;
    MovedFile file = {.number = strtoull(record + 1, &end, 10)};
    file.size_bytes = strtoull(end, &end, 10);
    file.modified_nanos = strtoll(end, &end, 10);
    if (*end != ' ' || !is_data_path(end + 1))
        return false;
    file.path = arena_text(arena, str_of(end + 1));
    LIST_PUSH(arena, record[0] == '+' ? &commit->added : &commit->removed, file);
    return true;
}

Status log_read_journal(Arena *arena, TableRoot root, Commit *commit, Error *err)
{
    const char *path = log_change_path(arena, root, commit->change, "journal");
    SCOPED(Buffer) text = {0};
    TRY(store_read(root.store, path, &text, err));
    buffer_append_byte(&text, '\0');
    TRY(buffer_check(&text, err));
    for (size_t at = 0; at < text.size; at += strlen(text.data + at) + 1) {
        if (strcmp(text.data + at, "end") == 0) {
            moved_files_sort(&commit->added);
            moved_files_sort(&commit->removed);
            return STATUS_OK;
        }
        if (!parse_record(arena, text.data + at, commit))
            break;
    }
    return error_set(err, STATUS_CORRUPT, "the journal %s is damaged", path);
}

Status log_read_unapplied(Arena *arena, TableRoot root, Commit *commit, bool *unapplied, Error *err)
{
    bool applied;
    *unapplied = false;
    TRY(store_exists(root.store, log_change_path(arena, root, commit->change, "applied"), &applied,
                     err));
    /* The mark is deleted after the journal, so a commit with neither was applied too. */
    Status status = applied ? STATUS_NOT_FOUND : log_read_journal(arena, root, commit, err);
    *unapplied = status == STATUS_OK;
    return status == STATUS_NOT_FOUND ? STATUS_OK : status;
}

static int compare_files(const void *a, const void *b)
{
    return strcmp(((const MovedFile *)a)->path, ((const MovedFile *)b)->path);
}

void moved_files_sort(MovedFiles *files)
{
    if (files->count > 1)
        qsort(files->items, files->count, sizeof *files->items, compare_files);
}

size_t moved_files_seek(const MovedFiles *files, const char *path)
{
    size_t low = 0, high = files->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(files->items[middle].path, path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const MovedFile *moved_files_find(const MovedFiles *files, const char *path)
{
    size_t index = moved_files_seek(files, path);
    bool found = index < files->count && strcmp(files->items[index].path, path) == 0;
    return found ? &files->items[index] : NULL;
}

Status moved_files_look_up(Arena *arena, TableRoot root, const MovedFiles *files, MovedFiles *out,
                           Error *err)
{
    NameList relative = {0}, absolute = {0};
    for (size_t index = 0; index < files->count; index++)
        LIST_PUSH(arena, &relative, path_parent(arena, files->items[index].path));
    paths_sort_unique(&relative);
    for (size_t index = 0; index < relative.count; index++)
        LIST_PUSH(arena, &absolute, path_join(arena, root.path, relative.items[index]));
    StoreEntries *listings = ARENA_ARRAY(arena, StoreEntries, absolute.count);
    TRY(store_list_all(root.store, arena, &absolute, listings, err));

    *out = (MovedFiles){0};
    for (size_t directory = 0; directory < relative.count; directory++) {
        for (size_t index = 0; index < listings[directory].count; index++) {
            const StoreEntry *entry = &listings[directory].items[index];
            const MovedFile *file =
                moved_files_find(files, path_join(arena, relative.items[directory], entry->name));
            if (file && entry->kind == ENTRY_FILE && entry->size_bytes == file->size_bytes)
                LIST_PUSH(arena, out,
                          (MovedFile){file->path, file->number, file->size_bytes,
                                      entry->modified_nanos, entry->tag});
        }
    }
    return STATUS_OK;
}

Status log_new_change_id(uint64_t *out, Error *err)
{
    TRY(unique_number(out, err));
    *out = FIRST_CHANGE_ID + *out % FIRST_CHANGE_ID;
    return STATUS_OK;
}

/* NFS shares locks on files but not on directories, so the root serves only until there is a file.
 */
Status log_hold(Arena *arena, TableRoot root, uint64_t slot, Hold **out, Error *err)
{
    if (root.store->is_remote)
        return root.store->hold(root.store, log_path(arena, root, "leases"), slot, out, err);
    Status status = STATUS_NOT_FOUND;
    if (slot > 0)
        status = root.store->hold(root.store, log_path(arena, root, "holds"), slot, out, err);
    if (status != STATUS_NOT_FOUND)
        return status;
    return root.store->hold(root.store, root.path, slot, out, err);
}

Status log_is_held(Arena *arena, TableRoot root, uint64_t slot, bool *out, Error *err)
{
    return holders_have(arena, &(Holders){root}, slot, out, err);
}

static Status list_holders(Arena *arena, Holders *holders, Error *err)
{
    TableRoot root = holders->root;
    if (!holders->is_listed)
        TRY(root.store->list_held(root.store, arena, log_path(arena, root, "leases"),
                                  &holders->slots, err));
    holders->is_listed = true;
    return STATUS_OK;
}

Status log_has_earlier_reader(TableRoot root, uint64_t version, bool *out, Error *err)
{
    SCOPED(Arena) arena = {0};
    Holders holders = {root};
    TRY(list_holders(&arena, &holders, err));
    *out = false;
    for (size_t index = 0; index < holders.slots.count; index++)
        *out |= holders.slots.items[index] < version;
    return STATUS_OK;
}

Status holders_have(Arena *arena, Holders *holders, uint64_t slot, bool *out, Error *err)
{
    TableRoot root = holders->root;
    if (root.store->is_remote) {
        TRY(list_holders(arena, holders, err));
        *out = slots_contain(&holders->slots, slot);
        return STATUS_OK;
    }
    TRY(root.store->is_held(root.store, root.path, slot, out, err));
    if (*out)
        return STATUS_OK;
    return root.store->is_held(root.store, log_path(arena, root, "holds"), slot, out, err);
}
