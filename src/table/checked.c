/* The record of files that were found to honour a claim: _pail/checked/v1-<random> holds
 * 16-byte fingerprints, newest first, each of a file's path, size and time and of the claim.
 *
 * It is only a cache. It is never synced, and a torn or lost file costs another check. */
#include "table/checked.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

#include "io/background.h"
#include "io/path.h"
#include "io/unique.h"
#include "table/table_state.h"

#define RECORD_PREFIX "v1-"
#define MAX_FINGERPRINTS ((size_t)1 << 20)

typedef XXH128_hash_t Fingerprint;

typedef struct CheckedFiles {
    Arena arena;
    NameList records; /* the files that `known` came from */
    Buffer known;     /* as recorded */
    Buffer sorted;
} CheckedFiles;

static void checked_free(CheckedFiles *checked)
{
    arena_release(&checked->arena);
    buffer_release(&checked->known);
    buffer_release(&checked->sorted);
    memory_free(checked);
}
DEFINE_OWNED(CheckedFiles, checked_free)

void table_forget_checked(void *state)
{
    CheckedFiles *checked = TAKE(((TableState *)state)->checked);
    if (checked)
        checked_free(checked);
}

static Status fingerprint(const Table *table, const char *claim, const TableFile *file,
                          Fingerprint *out, Error *err)
{
    SCOPED(Buffer) text = {0};
    if (claim)
        buffer_append_text(&text, claim);
    else
        layout_stamp(&text, table->description.schema, &table->description.layout, file->bucket);
    buffer_printf(&text, "\n%" PRIu64 " %" PRId64 " %s", file->info.size_bytes,
                  file->info.modified_nanos,
                  snapshot_relative(table->state->top->snapshot, file->info.path));
    if (file->info.tag)
        buffer_printf(&text, "\n%" PRIx64, file->info.tag);
    TRY(buffer_check(&text, err));
    *out = XXH3_128bits(text.data, text.size);
    return STATUS_OK;
}

static void read_records(TableRoot root, CheckedFiles *checked)
{
    const char *directory = log_path(&checked->arena, root, "checked");
    StoreEntries entries;
    Error unused;
    if (root.store->list(root.store, &checked->arena, directory, &entries, &unused) != STATUS_OK)
        return;
    for (size_t index = 0; index < entries.count; index++) {
        const StoreEntry *entry = &entries.items[index];
        const char *path = path_join(&checked->arena, directory, entry->name);
        if (str_starts_with(str_of(entry->name), str_of(RECORD_PREFIX)) &&
            entry->size_bytes <= MAX_FINGERPRINTS * sizeof(Fingerprint) &&
            store_read(root.store, path, &checked->known, &unused) == STATUS_OK)
            LIST_PUSH(&checked->arena, &checked->records, path);
        checked->known.size -= checked->known.size % sizeof(Fingerprint);
    }
}

static Status load(TableState *state, Error *err)
{
    if (state->checked)
        return STATUS_OK;
    OWNED(CheckedFiles) checked = NULL;
    TRY(CREATE(checked, err));
    read_records(state->top->snapshot->root, checked);
    buffer_append_str(&checked->sorted, buffer_str(&checked->known));
    TRY(buffer_check(&checked->sorted, err));
    if (checked->sorted.size > 0)
        qsort(checked->sorted.data, checked->sorted.size / sizeof(Fingerprint), sizeof(Fingerprint),
              XXH128_cmp);
    state->checked = TAKE(checked);
    return STATUS_OK;
}

static Status load_ahead(void *argument, Error *err)
{
    TableState *state = argument;
    pthread_mutex_lock(&state->checked_lock);
    Status status = load(state, err);
    pthread_mutex_unlock(&state->checked_lock);
    return status;
}

static void await_load(void *work)
{
    background_join(work);
}

static bool has_record(const Table *table)
{
    return table->state && table->state->top;
}

void checked_fetch_ahead(Table *table)
{
    TableState *state = table->state;
    if (!has_record(table) || state->is_fetched_ahead ||
        !state->top->snapshot->root.store->is_remote)
        return;
    state->is_fetched_ahead = true;
    Background *work = ARENA_NEW(state->set.arena, Background, 0);
    background_start(work, load_ahead, state);
    arena_defer(state->set.arena, await_load, work);
}

static bool is_known(const CheckedFiles *checked, Fingerprint print)
{
    size_t count = checked->sorted.size / sizeof print;
    return count > 0 && bsearch(&print, checked->sorted.data, count, sizeof print, XXH128_cmp);
}

Status checked_find(Table *table, const char *claim, const TableFile *file, bool *out, Error *err)
{
    TableState *state = table->state;
    *out = false;
    if (!has_record(table))
        return STATUS_OK;
    Fingerprint print;
    TRY(fingerprint(table, claim, file, &print, err));
    pthread_mutex_lock(&state->checked_lock);
    Status status = load(state, err);
    *out = status == STATUS_OK && is_known(state->checked, print);
    pthread_mutex_unlock(&state->checked_lock);
    return status;
}

static Status write_record(TableRoot root, Str contents, const NameList *replaced, Error *err)
{
    SCOPED(Arena) arena = {0};
    /* Not the root itself, which would bring back the directory of a dropped table. */
    const char *directories[] = {log_path(&arena, root, ""), log_path(&arena, root, "checked")};
    for (size_t index = 0; index < COUNT_OF(directories); index++) {
        Status status = root.store->make_directory(root.store, directories[index], err);
        TRY(status == STATUS_EXISTS ? STATUS_OK : status);
    }
    uint64_t id;
    TRY(unique_number(&id, err));
    const char *path = arena_printf(&arena, "%s/" RECORD_PREFIX "%016" PRIx64, directories[1], id);
    TRY(store_write(root.store, path, contents, err));
    return store_remove_all(root.store, replaced, ENTRY_FILE, err);
}

static Status remember(Table *table, const char *claim, const TableFile *const *files, size_t count,
                       Error *err)
{
    TableState *state = table->state;
    TRY(load(state, err));
    SCOPED(Buffer) record = {0};
    for (size_t index = 0; index < count; index++) {
        Fingerprint print;
        TRY(fingerprint(table, claim, files[index], &print, err));
        if (!is_known(state->checked, print))
            buffer_append(&record, &print, sizeof print);
    }
    if (record.size == 0)
        return STATUS_OK;
    buffer_append_str(&record, buffer_str(&state->checked->known));
    TRY(buffer_check(&record, err));
    record.size = MIN(record.size, MAX_FINGERPRINTS * sizeof(Fingerprint));
    Status status = write_record(state->top->snapshot->root, buffer_str(&record),
                                 &state->checked->records, err);
    table_forget_checked(state);
    return status;
}

void checked_remember(Table *table, const char *claim, const TableFile *const *files, size_t count)
{
    if (!count || !has_record(table))
        return;
    Error unused;
    pthread_mutex_lock(&table->state->checked_lock);
    Status ignored = remember(table, claim, files, count, &unused);
    (void)ignored;
    pthread_mutex_unlock(&table->state->checked_lock);
}
