/* Finds the files of a directory, by Spark's rules, and keeps track of what those rules leave out,
 * so that the user can be told. Directories are listed a level at a time. */
#include "table/walk.h"

#include <stdlib.h>
#include <strings.h>

#include "base/number_text.h"
#include "io/path.h"
#include "layout/file_name.h"
#include "layout/partition.h"
#include "table/delta/delta.h"

/* Links can make a directory contain itself. */
#define MAX_DIRECTORY_DEPTH 32

static bool is_document(const char *name)
{
    static const char *const extensions[] = {"md",  "rst",  "pdf", "html", "docx",   "png",
                                             "jpg", "py",   "sh",  "sql",  "yml",    "yaml",
                                             "ini", "toml", "crc", "md5",  "sha256", "ipynb"};
    static const char *const stems[] = {"readme", "license", "notice", "makefile", "thumbs"};
    size_t stem_size = strcspn(name, ".");
    for (size_t index = 0; index < COUNT_OF(stems); index++)
        if (strlen(stems[index]) == stem_size && strncasecmp(name, stems[index], stem_size) == 0)
            return true;
    const char *dot = strrchr(name, '.');
    return dot && NAME_IN(dot + 1, extensions);
}

Status file_is_parquet(const FileInfo *file, bool *out, Error *err)
{
    char magic[4] = {0};
    if (file->size_bytes >= sizeof magic) {
        OWNED(InputFile) input = NULL;
        TRY(input_open(file, &input, err));
        TRY(input->read(input, 0, sizeof magic, magic, err));
    }
    *out = memcmp(magic, "PAR1", sizeof magic) == 0;
    return STATUS_OK;
}

/* False if only the contents can tell. */
static bool role_by_name(const FileInfo *file, const FileFormat *format, FileRole *out)
{
    const char *name = path_name(file->path);
    const FileFormat *named = format_for_name(name);
    if (named == format || (!named && file_name_is_generated(name) && !is_document(name)))
        *out = FILE_DATA;
    else if (!named && is_document(name))
        *out = FILE_DOCUMENT;
    else if (!format_is_parquet(format))
        *out = named ? FILE_UNRELATED : FILE_DOUBTFUL;
    else
        return false;
    return true;
}

Status file_role(const FileInfo *file, const FileFormat *format, FileRole *out, Error *err)
{
    if (role_by_name(file, format, out))
        return STATUS_OK;
    bool is_parquet;
    TRY(file_is_parquet(file, &is_parquet, err));
    FileRole if_parquet = strchr(path_name(file->path), '.') ? FILE_DOUBTFUL : FILE_DATA;
    *out = is_parquet ? if_parquet : FILE_UNRELATED;
    return STATUS_OK;
}

typedef struct Unnamed {
    const FileFormat *format;
    LIST(FoundFile *) files;
} Unnamed;

static Status look_inside(void *state, size_t task, size_t worker, Error *err)
{
    (void)worker;
    Unnamed *unnamed = state;
    FoundFile *file = unnamed->files.items[task];
    return file_role(&file->info, unnamed->format, &file->role, err);
}

Status found_files_set_roles(FoundFiles *files, size_t first, const FileFormat *format, Error *err)
{
    SCOPED(Arena) arena = {0};
    Unnamed unnamed = {format};
    for (size_t index = first; index < files->count; index++) {
        FoundFile *file = &files->items[index];
        file->role = FILE_DATA;
        if (file->folder && !role_by_name(&file->info, format, &file->role))
            LIST_PUSH(&arena, &unnamed.files, file);
    }
    if (unnamed.files.count == 0)
        return STATUS_OK;
    return store_for_each(unnamed.files.items[0]->info.store, unnamed.files.count, look_inside,
                          &unnamed, err);
}

static bool description_reads(const TableDescription *description, FileRole role)
{
    /* In a table that pail made, the text files that belong have the format's extension. */
    bool reads_doubtful = format_is_parquet(description->format) || description->definition == 0;
    return role == FILE_DATA || (role == FILE_DOUBTFUL && reads_doubtful);
}

void skipped_add(Skipped *skipped, SkipReason reason, const char *path)
{
    if (skipped->count[reason]++ == 0)
        skipped->first[reason] = path;
}

NameList skipped_explain(Arena *arena, const Skipped *skipped, const FileFormat *format)
{
    const char *reasons[SKIP_REASON_COUNT] = {
        [SKIP_UNRELATED] = arena_printf(arena, "not a %s file", format ? format->name : "data"),
        [SKIP_HIDDEN] = "a name that starts with _ is hidden; give the file's own path to read it",
        [SKIP_EMPTY] = "a Parquet file of 0 bytes is damaged, and any rows that it had are missing",
        [SKIP_DIRECTORY] = "not named column=value; use a glob or the option recursiveFileLookup",
        [SKIP_OUTSIDE_PARTITIONS] = "not inside a partition directory",
        [SKIP_UNREGISTERED] = "the metastore has no such partition; MSCK REPAIR TABLE adds it",
        [SKIP_MISSING_PARTITION] =
            "the metastore has a partition there, but no such directory exists",
    };
    NameList lines = {0};
    for (SkipReason reason = 0; reason < SKIP_REASON_COUNT; reason++) {
        size_t count = skipped->count[reason];
        const char *more = count > 1 ? arena_printf(arena, " and %zu more", count - 1) : "";
        if (count > 0)
            LIST_PUSH(arena, &lines,
                      arena_printf(arena, "skipped %s%s: %s", skipped->first[reason], more,
                                   reasons[reason]));
    }
    return lines;
}

static int compare_found(const void *a, const void *b)
{
    return strcmp(((const FoundFile *)a)->info.path, ((const FoundFile *)b)->info.path);
}

void found_files_sort(FoundFile *files, size_t count)
{
    if (count > 1)
        qsort(files, count, sizeof *files, compare_found);
}

static Arena *arena_of(const Folder *folder)
{
    return folder->snapshot->set->arena;
}

void walk_add_file(Walk *walk, Folder *folder, const StoreEntry *entry)
{
    FoundFile file = {folder_file(folder, entry), folder};
    LIST_PUSH(arena_of(folder), &walk->files, file);
    const FileFormat *named = entry->size_bytes == 0 ? format_for_name(entry->name) : NULL;
    if (named && format_is_parquet(named))
        skipped_add(&walk->skipped, SKIP_EMPTY, file.info.path);
}

/* An empty log is what a killed conversion leaves. */
static Status check_not_delta(Folder *folder, Error *err)
{
    const StoreEntry *entry = folder_find(folder, DELTA_LOG_NAME);
    if (!entry || entry->kind != ENTRY_DIRECTORY)
        return STATUS_OK;
    Folder *log = folder_child(folder, entry);
    TRY(folders_list(&log, 1, err));
    for (size_t index = 0; index < log->entries.count; index++) {
        const char *name = log->entries.items[index].name;
        if (is_digit(name[0]) || str_starts_with(str_of(name), str_of(BIRTH_MARKER)))
            return error_set(err, STATUS_INVALID,
                             "%s is a Delta table, and only its log says which of its files count; "
                             "read it as delta.`%s`",
                             folder->path, folder->path);
    }
    return STATUS_OK;
}

/* Adds the folder's visible files to `out`, and its subdirectories to `below`. */
static Status read_folder(Folder *folder, bool recursive, Walk *out, FolderList *below, Error *err)
{
    Arena *arena = arena_of(folder);
    TRY(check_not_delta(folder, err));
    for (size_t index = 0; index < folder->entries.count; index++) {
        const StoreEntry *entry = &folder->entries.items[index];
        const char *name = entry->name;
        if (file_name_is_hidden(name, entry->kind == ENTRY_DIRECTORY)) {
            if (name[0] == '_' && entry->size_bytes > 0 && format_for_name(name))
                skipped_add(&out->skipped, SKIP_HIDDEN, path_join(arena, folder->path, name));
        } else if (entry->kind == ENTRY_FILE) {
            walk_add_file(out, folder, entry);
        } else if (entry->kind == ENTRY_DIRECTORY) {
            if (recursive || (strchr(name, '=') && name[0] != '='))
                LIST_PUSH(arena, below, folder_child(folder, entry));
            else
                skipped_add(&out->skipped, SKIP_DIRECTORY, path_join(arena, folder->path, name));
        } else if (entry->kind == ENTRY_MISSING && (format_for_name(name) || strchr(name, '='))) {
            return error_set(err, STATUS_IO, "%s/%s is a link to something that is not there",
                             folder->path, name);
        } else {
            skipped_add(&out->skipped, SKIP_UNRELATED, path_join(arena, folder->path, name));
        }
    }
    return STATUS_OK;
}

Status walk_all(Folder *top, bool recursive, Walk *out, Error *err)
{
    size_t first = out->files.count;
    FolderList level = {0};
    LIST_PUSH(arena_of(top), &level, top);
    for (int depth = 0; level.count > 0; depth++) {
        if (depth > MAX_DIRECTORY_DEPTH)
            return error_set(err, STATUS_LIMIT, "%s has directories more than %d deep", top->path,
                             MAX_DIRECTORY_DEPTH);
        FolderList below = {0};
        TRY(folders_list(level.items, level.count, err));
        for (size_t index = 0; index < level.count; index++)
            TRY(read_folder(level.items[index], recursive, out, &below, err));
        level = below;
    }
    if (out->files.count > first)
        found_files_sort(out->files.items + first, out->files.count - first);
    return STATUS_OK;
}

/* Directories at one depth, each with the partition values that lead to it. */
typedef struct Level {
    FolderList folders;
    LIST(const Value *) values;
} Level;

typedef struct PartitionWalk {
    Arena *arena;
    const TableDescription *description;
    const TimeZone *zone;
    Walk *out;
} PartitionWalk;

/* Empty ones are harmless, and a later commit may have made them. */
static Status refuse_stray(PartitionWalk *walk, Folder *folder, const char *expected, Error *err)
{
    Walk inside = {0};
    TRY(walk_all(folder, false, &inside, err));
    for (size_t index = 0; index < inside.files.count; index++) {
        const FileInfo *file = &inside.files.items[index].info;
        FileRole role;
        TRY(file_role(file, walk->description->format, &role, err));
        if (file->size_bytes > 0 && description_reads(walk->description, role))
            return error_set(err, STATUS_INVALID, "the directory %s does not fit the table: %s",
                             folder->path, expected);
    }
    return STATUS_OK;
}

static Status add_partition(PartitionWalk *walk, Folder *folder, const Value *parent, size_t depth,
                            Level *next, Error *err)
{
    Arena *arena = walk->arena;
    if (depth == walk->description->layout.partition_count)
        return refuse_stray(walk, folder,
                            depth ? "it has no more partition columns"
                                  : "it has no partition columns (PARTITIONED BY declares them)",
                            err);
    const Field *field = &description_partitions(walk->description)[depth];
    Value *values = ARENA_ARRAY(arena, Value, depth + 1);
    PartitionName name;
    if (!partition_split(arena, str_of(path_name(folder->path)), &name) ||
        !name_equal(name.column, field->name) ||
        !partition_parse(&name, field->type, walk->zone, &values[depth]))
        return refuse_stray(walk, folder,
                            arena_printf(arena, "the partition column here is `%s`, of type %s",
                                         field->name, TYPE_NAME(field->type)),
                            err);
    for (size_t level = 0; level < depth; level++)
        values[level] = parent[level];
    LIST_PUSH(arena, &next->folders, folder);
    LIST_PUSH(arena, &next->values, values);
    return STATUS_OK;
}

/* Keeps those of the files from `first` on that the table reads. */
static Status sift_files(PartitionWalk *walk, size_t first, const Value *values, bool is_leaf,
                         Error *err)
{
    FoundFiles *files = &walk->out->files;
    TRY(found_files_set_roles(files, first, walk->description->format, err));
    size_t kept = first;
    for (size_t index = first; index < files->count; index++) {
        FoundFile file = files->items[index];
        file.partition = values;
        bool is_read = description_reads(walk->description, file.role);
        if (is_read && is_leaf)
            files->items[kept++] = file;
        else if (file.role != FILE_DOCUMENT && file.info.size_bytes > 0)
            skipped_add(&walk->out->skipped, is_read ? SKIP_OUTSIDE_PARTITIONS : SKIP_UNRELATED,
                        file.info.path);
    }
    files->count = kept;
    return STATUS_OK;
}

static Status prune(PartitionWalk *walk, const Pruner *pruner, size_t level_count, Level *level,
                    Error *err)
{
    size_t count = level->folders.count, kept = 0;
    if (!pruner || count == 0)
        return STATUS_OK;
    uint8_t *keep = memset(arena_alloc(walk->arena, count + MEMORY_SLACK), 1, count);
    TRY(pruner->apply(pruner->state, level->values.items, count, level_count, keep, err));
    for (size_t index = 0; index < count; index++) {
        level->folders.items[kept] = level->folders.items[index];
        level->values.items[kept] = level->values.items[index];
        kept += keep[index] != 0;
    }
    level->folders.count = level->values.count = kept;
    walk->out->unlisted_directories += count - kept;
    return STATUS_OK;
}

Status walk_one_partition(Folder *folder, const TableDescription *description, const Value *values,
                          Walk *out, Error *err)
{
    size_t first = out->files.count;
    FolderList below = {0};
    TRY(read_folder(folder, false, out, &below, err));
    for (size_t index = 0; index < below.count; index++)
        skipped_add(&out->skipped, SKIP_OUTSIDE_PARTITIONS, below.items[index]->path);
    return sift_files(&(PartitionWalk){arena_of(folder), description, NULL, out}, first, values,
                      true, err);
}

Status walk_partitions(Folder *top, const TableDescription *description, const TimeZone *zone,
                       const Pruner *pruner, Walk *out, Error *err)
{
    *out = (Walk){0};
    if (description->tracked)
        return walk_tracked(top, description, pruner, out, err);
    PartitionWalk walk = {arena_of(top), description, zone, out};
    Level level = {0};
    LIST_PUSH(walk.arena, &level.folders, top);
    LIST_PUSH(walk.arena, &level.values, ARENA_ARRAY(walk.arena, Value, 1));
    for (size_t depth = 0; level.folders.count > 0; depth++) {
        Level next = {0};
        TRY(folders_list(level.folders.items, level.folders.count, err));
        for (size_t index = 0; index < level.folders.count; index++) {
            const Value *values = level.values.items[index];
            size_t first = out->files.count;
            FolderList below = {0};
            TRY(read_folder(level.folders.items[index], false, out, &below, err));
            TRY(sift_files(&walk, first, values, depth == description->layout.partition_count,
                           err));
            for (size_t child = 0; child < below.count; child++)
                TRY(add_partition(&walk, below.items[child], values, depth, &next, err));
        }
        TRY(prune(&walk, pruner, depth + 1, &next, err));
        level = next;
    }
    found_files_sort(out->files.items, out->files.count);
    return STATUS_OK;
}
