/* The names in a log, each after a version of 20 digits:
 *
 *     .json                                     a commit
 *     .checkpoint.parquet                       a checkpoint
 *     .checkpoint.0000000002.0000000003.parquet the second part of three
 *     .checkpoint.<uuid>.json, or .parquet      one that may have sidecars
 *
 * _last_checkpoint only serves stores that list from a name onwards, and is not read. */
#include "table/delta/log.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/number_text.h"
#include "io/path.h"

#define VERSION_DIGITS 20
#define PART_DIGITS 10
#define UUID_BYTES 36
#define CHECKPOINT_MARK ".checkpoint."

int64_t delta_now_millis(void)
{
    return clock_wall_micros() / 1000;
}

Status delta_log_locate(const Context *ctx, Arena *arena, const char *location, DeltaLog **out,
                        Error *err)
{
    DeltaLog *log = *out = ARENA_NEW(arena, DeltaLog, ctx, .newest.version = -1);
    TRY(store_resolve(ctx, arena, location, &log->store, &log->root, err));
    log->directory = path_join(arena, log->root, DELTA_LOG_NAME);
    return STATUS_OK;
}

static bool read_version(const StoreEntry *entry, int64_t *out)
{
    Str name = str_of(entry->name);
    return entry->kind == ENTRY_FILE && text_take_byte(&name, '0') && text_take_byte(&name, '0') &&
           text_take_number(&name, VERSION_DIGITS - 2, VERSION_DIGITS - 2, out) &&
           text_take_byte(&name, '.');
}

typedef struct Part {
    int64_t number, count; /* both 0 if the file is no checkpoint */
} Part;

/* An empty one is still being written, by a program that does so in place. */
static Part read_part(const LogFile *file)
{
    Str rest = str_of(file->entry->name + VERSION_DIGITS);
    if (!str_starts_with(rest, str_of(CHECKPOINT_MARK)) || file->entry->size_bytes == 0)
        return (Part){0};
    text_take(&rest, strlen(CHECKPOINT_MARK));
    const char *after_uuid = rest.size > UUID_BYTES ? rest.data + UUID_BYTES : "";
    if (strcmp(rest.data, "parquet") == 0 || strcmp(after_uuid, ".parquet") == 0 ||
        strcmp(after_uuid, ".json") == 0)
        return (Part){1, 1};
    Part part;
    bool is_part = text_take_number(&rest, PART_DIGITS, PART_DIGITS, &part.number) &&
                   text_take_byte(&rest, '.') &&
                   text_take_number(&rest, PART_DIGITS, PART_DIGITS, &part.count) &&
                   strcmp(rest.data, ".parquet") == 0;
    return is_part && part.number >= 1 && part.number <= part.count ? part : (Part){0};
}

/* The parts of one checkpoint end up together, and in order. */
static int compare_files(const void *a, const void *b)
{
    const LogFile *x = a, *y = b;
    if (x->version != y->version)
        return x->version < y->version ? -1 : 1;
    int64_t x_count = read_part(x).count, y_count = read_part(y).count;
    if (x_count != y_count)
        return x_count < y_count ? -1 : 1;
    return strcmp(x->entry->name, y->entry->name);
}

static bool ends_checkpoint(const LogFiles *files, size_t index, Part part)
{
    if (part.count == 0 || part.number != part.count || (int64_t)index + 1 < part.count)
        return false;
    const LogFile *first = &files->items[index + 1 - (size_t)part.count];
    return first->version == files->items[index].version && read_part(first).count == part.count;
}

static void sort_out(Arena *arena, DeltaLog *log)
{
    LogFiles *files = &log->versioned;
    if (files->count > 1)
        qsort(files->items, files->count, sizeof *files->items, compare_files);
    for (size_t index = 0; index < files->count; index++) {
        const LogFile *file = &files->items[index];
        Part part = read_part(file);
        if (strcmp(file->entry->name + VERSION_DIGITS, ".json") == 0)
            LIST_PUSH(arena, &log->commits, *file);
        else if (ends_checkpoint(files, index, part))
            LIST_PUSH(arena, &log->checkpoints,
                      (Checkpoint){file->version, file + 1 - part.count, (size_t)part.count});
        else
            continue;
        if (file->version > log->newest.version)
            log->newest = *file;
    }
}

Status delta_log_list(const Context *ctx, Arena *arena, const char *location, DeltaLog **out,
                      Error *err)
{
    TRY(delta_log_locate(ctx, arena, location, out, err));
    DeltaLog *log = *out;
    TRY(log->store->list(log->store, arena, log->directory, &log->entries, err));
    for (size_t index = 0; index < log->entries.count; index++) {
        LogFile file = {.entry = &log->entries.items[index]};
        if (read_version(file.entry, &file.version))
            LIST_PUSH(arena, &log->versioned, file);
    }
    sort_out(arena, log);
    return STATUS_OK;
}

const char *delta_commit_path(Arena *arena, const DeltaLog *log, int64_t version)
{
    return arena_printf(arena, "%s/%020" PRId64 ".json", log->directory, version);
}

FileInfo delta_log_file(Arena *arena, const DeltaLog *log, const LogFile *file)
{
    const StoreEntry *entry = file->entry;
    return (FileInfo){log->store, path_join(arena, log->directory, entry->name), entry->size_bytes,
                      entry->modified_nanos, entry->tag};
}

static int compare_version(const void *version, const void *file)
{
    int64_t wanted = *(const int64_t *)version, found = ((const LogFile *)file)->version;
    return (wanted > found) - (wanted < found);
}

const LogFile *delta_find_commit(const DeltaLog *log, int64_t version)
{
    if (log->commits.count == 0)
        return NULL;
    return bsearch(&version, log->commits.items, log->commits.count, sizeof(LogFile),
                   compare_version);
}

/* ---- Reading commits ---- */

typedef struct Round {
    const DeltaLog *log;
    int64_t first;
    Buffer texts[STORE_MAX_CALLS];
} Round;

static void round_release(Round *round)
{
    for (size_t index = 0; index < COUNT_OF(round->texts); index++)
        buffer_release(&round->texts[index]);
}
DEFINE_SCOPED(Round, round_release)

static Status read_one(void *state, size_t task, size_t worker, Error *err)
{
    (void)worker;
    Round *round = state;
    SCOPED(Arena) arena = {0};
    const char *path = delta_commit_path(&arena, round->log, round->first + (int64_t)task);
    round->texts[task].size = 0;
    return store_read(round->log->store, path, &round->texts[task], err);
}

Status delta_read_commits(const DeltaLog *log, int64_t first, int64_t last, CommitFn visit,
                          void *state, Error *err)
{
    SCOPED(Round) round = {log, first};
    while (round.first <= last) {
        int64_t count = MIN(last - round.first + 1, log->store->is_remote ? STORE_MAX_CALLS : 1);
        TRY(context_check(log->ctx, err));
        TRY(store_for_each(log->store, (size_t)count, read_one, &round, err));
        for (int64_t index = 0; index < count; index++)
            TRY(visit(state, round.first + index, buffer_str(&round.texts[index]), err));
        round.first += count;
    }
    return STATUS_OK;
}

typedef struct Parsing {
    Arena *arena;
    const DeltaLog *log;
    ActionList *actions;
    CommitInfo *info;
} Parsing;

static Status parse_actions(void *state, int64_t version, Str text, Error *err)
{
    Parsing *parsing = state;
    if (text.size == 0)
        return error_set(err, STATUS_CORRUPT, "the commit %s is empty",
                         delta_commit_path(parsing->arena, parsing->log, version));
    if (actions_parse(parsing->arena, text, parsing->actions, err) != STATUS_OK)
        return error_prefix(err, "%s, ", delta_commit_path(parsing->arena, parsing->log, version));
    return STATUS_OK;
}

Status delta_read_actions(Arena *arena, const DeltaLog *log, int64_t first, int64_t last,
                          ActionList *out, Error *err)
{
    return delta_read_commits(log, first, last, parse_actions, &(Parsing){arena, log, out}, err);
}

static Status parse_info(void *state, int64_t version, Str text, Error *err)
{
    (void)version, (void)err;
    Parsing *parsing = state;
    parsing->info = commit_info_parse(parsing->arena, text);
    return STATUS_OK;
}

Status delta_read_commit_info(Arena *arena, const DeltaLog *log, int64_t version, CommitInfo **out,
                              Error *err)
{
    Parsing parsing = {arena, log};
    TRY(delta_read_commits(log, version, version, parse_info, &parsing, err));
    *out = parsing.info;
    return STATUS_OK;
}

/* ---- The paths of actions ---- */

static size_t scheme_size(const char *path)
{
    size_t size = strspn(path, "abcdefghijklmnopqrstuvwxyz0123456789");
    return path[size] == ':' && path[size + 1] == '/' ? size + 1 : 0;
}

bool delta_path_is_absolute(const char *plain_path)
{
    return plain_path[0] == '/' || scheme_size(plain_path) > 0;
}

/* How much of a URL comes before its path: "s3://bucket". */
static size_t authority_size(const char *url)
{
    size_t size = scheme_size(url);
    if (size > 0 && url[size + 1] == '/')
        size += 2 + strcspn(url + size + 2, "/");
    return size;
}

const char *delta_plain_path(Arena *arena, const DeltaLog *log, const char *uri)
{
    const char *path = uri_decode(arena, uri);
    if (!delta_path_is_absolute(path))
        return path;
    if (path[0] == '/')
        path = arena_printf(arena, "%.*s%s", (int)authority_size(log->root), log->root, path);
    else if (!location_is_remote(path))
        path += authority_size(path);
    size_t size = strlen(log->root);
    return strncmp(path, log->root, size) == 0 && path[size] == '/' ? path + size + 1 : path;
}

Status delta_find_file(Arena *arena, const DeltaLog *log, const char *plain_path, FileInfo *out,
                       Error *err)
{
    out->store = log->store;
    if (!delta_path_is_absolute(plain_path)) {
        out->path = path_join(arena, log->root, plain_path);
        return STATUS_OK;
    }
    size_t size = authority_size(log->root);
    out->path = plain_path;
    if (authority_size(plain_path) == size && strncmp(plain_path, log->root, size) == 0)
        return STATUS_OK;
    return store_find(log->ctx, arena, plain_path, &out->store, &out->path, err);
}
