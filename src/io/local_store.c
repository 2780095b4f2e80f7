/* The store of local paths.
 *
 * A hold is a shared lock on one byte, of the kind that belongs to an open file and not to a
 * process, so two sessions in one program see each other's. Nobody takes the exclusive kind:
 * is_held only asks whether it could be had. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "io/descriptor.h"
#include "io/path.h"
#include "io/store.h"

/* The disk starts on a growing file each time it has gained this much. */
#define WRITEBACK_BYTES (8 * MIB)
/* A long listing's time goes to asking each file for its size. */
#define ENTRIES_PER_TASK 128
#define ENTRIES_PER_THREAD 1024
#define MAX_LISTING_THREADS 4

static bool means_missing(int code)
{
    return code == ENOENT || code == ENOTDIR;
}

static Status local_resolve(Store *store, Arena *arena, const char *path, const char **out,
                            Error *err)
{
    char resolved[PATH_MAX];
    if (realpath(*path ? path : ".", resolved)) {
        *out = arena_text(arena, str_of(resolved));
        return STATUS_OK;
    }
    if (errno != ENOENT || !*path)
        return error_errno(err, errno, "cannot reach %s", path);
    const char *parent = "";
    TRY(local_resolve(store, arena, path_parent(arena, path), &parent, err));
    const char *name = path_name(path);
    if (strcmp(name, "..") == 0)
        *out = path_parent(arena, parent);
    else
        *out = strcmp(name, ".") == 0 ? parent : path_join(arena, parent, name);
    return STATUS_OK;
}

/* Returns 0 or an errno. */
static int stat_entry(int directory, const char *path, StoreEntry *out)
{
    struct stat facts;
    *out = (StoreEntry){.kind = ENTRY_MISSING};
    if (fstatat(directory, path, &facts, 0) != 0)
        return means_missing(errno) ? 0 : errno;
    if (S_ISREG(facts.st_mode)) {
        out->kind = ENTRY_FILE;
        out->size_bytes = (uint64_t)facts.st_size;
        /* Unsigned, because a time past the year 2262 wraps. */
        out->modified_nanos =
            (int64_t)((uint64_t)facts.st_mtim.tv_sec * 1000000000 + facts.st_mtim.tv_nsec);
    } else {
        out->kind = S_ISDIR(facts.st_mode) ? ENTRY_DIRECTORY : ENTRY_STREAM;
    }
    return 0;
}

static Status local_stat(Store *store, const char *path, StoreEntry *out, Error *err)
{
    (void)store;
    int code = stat_entry(AT_FDCWD, path, out);
    return code ? error_errno(err, code, "cannot reach %s", path) : STATUS_OK;
}

DEFINE_OWNED(DIR, closedir)

typedef struct Listing {
    const char *directory;
    int fd;
    StoreEntries entries;
} Listing;

static Status stat_share(void *state, size_t task, size_t worker, Error *err)
{
    (void)worker;
    const Listing *listing = state;
    size_t end = MIN((task + 1) * ENTRIES_PER_TASK, listing->entries.count);
    for (size_t index = task * ENTRIES_PER_TASK; index < end; index++) {
        StoreEntry *entry = &listing->entries.items[index], named = *entry;
        bool is_link = named.kind == ENTRY_MISSING;
        int code = named.kind == ENTRY_DIRECTORY ? 0 : stat_entry(listing->fd, named.name, entry);
        if (code && !is_link)
            return error_errno(err, code, "cannot reach %s/%s", listing->directory, named.name);
        bool was_removed = entry->kind == ENTRY_MISSING && !is_link;
        entry->name = was_removed ? NULL : named.name;
    }
    return STATUS_OK;
}

/* A link is given as missing, and whatever else is not a directory as a file. */
static Status read_names(DIR *stream, Arena *arena, Listing *listing, Error *err)
{
    for (;;) {
        errno = 0;
        const struct dirent *found = readdir(stream);
        if (!found)
            return errno ? error_errno(err, errno, "cannot list %s", listing->directory)
                         : STATUS_OK;
        EntryKind kind = found->d_type == DT_DIR   ? ENTRY_DIRECTORY
                         : found->d_type == DT_LNK ? ENTRY_MISSING
                                                   : ENTRY_FILE;
        if (strcmp(found->d_name, ".") != 0 && strcmp(found->d_name, "..") != 0)
            LIST_PUSH(arena, &listing->entries,
                      (StoreEntry){arena_text(arena, str_of(found->d_name)), kind});
    }
}

static Status local_list(Store *store, Arena *arena, const char *directory, StoreEntries *out,
                         Error *err)
{
    (void)store;
    *out = (StoreEntries){0};
    OWNED(DIR) stream = opendir(directory);
    if (!stream)
        return means_missing(errno) ? STATUS_OK
                                    : error_errno(err, errno, "cannot list %s", directory);
    Listing listing = {directory, dirfd(stream)};
    TRY(read_names(stream, arena, &listing, err));
    size_t count = listing.entries.count;
    TRY(store_run_on_threads(MIN(count / ENTRIES_PER_THREAD + 1, MAX_LISTING_THREADS),
                             CEIL_DIV(count, ENTRIES_PER_TASK), stat_share, &listing, err));
    *out = listing.entries;
    out->count = 0;
    for (size_t index = 0; index < count; index++)
        if (out->items[index].name)
            out->items[out->count++] = out->items[index];
    return STATUS_OK;
}

typedef struct LocalFile {
    union {
        InputFile input;
        OutputFile output;
        Hold hold;
    };
    int fd;
    bool finished;
    uint64_t size_bytes, started_bytes; /* written, and handed to the disk */
    char path[];
} LocalFile;

static void file_close(LocalFile *file)
{
    descriptor_close(&file->fd);
    memory_free(file);
}
DEFINE_OWNED(LocalFile, file_close)

static Status file_open(const char *path, int flags, LocalFile **out, Error *err)
{
    size_t path_size = strlen(path) + 1;
    OWNED(LocalFile) file = memory_zalloc(sizeof *file + path_size);
    if (!file)
        return error_no_memory(err);
    memcpy(file->path, path, path_size);
    file->fd = open(path, flags | O_CLOEXEC, 0666);
    if (file->fd < 0)
        return error_errno(err, errno, "cannot %s %s", flags & O_CREAT ? "create" : "open", path);
    *out = TAKE(file);
    return STATUS_OK;
}

static Status input_read(InputFile *input, uint64_t offset, size_t size, void *out, Error *err)
{
    LocalFile *file = (LocalFile *)input;
    return descriptor_read(file->fd, file->path, offset, size, out, err);
}

static void input_end(InputFile *input)
{
    file_close((LocalFile *)input);
}

static Status local_open(Store *store, const FileInfo *info, InputFile **out, Error *err)
{
    (void)store;
    LocalFile *file;
    TRY(file_open(info->path, O_RDONLY, &file, err));
    file->input = (InputFile){input_read, input_end};
    *out = &file->input;
    return STATUS_OK;
}

/* Only a head start: the sync before the commit reports any failure. */
static void start_writeback(LocalFile *file)
{
    sync_file_range(file->fd, (off_t)file->started_bytes, 0, SYNC_FILE_RANGE_WRITE);
    file->started_bytes = file->size_bytes;
}

static Status output_write(OutputFile *output, const void *bytes, size_t size, Error *err)
{
    LocalFile *file = (LocalFile *)output;
    TRY(descriptor_write(file->fd, file->path, file->size_bytes, bytes, size, err));
    file->size_bytes += size;
    if (file->size_bytes - file->started_bytes >= WRITEBACK_BYTES)
        start_writeback(file);
    return STATUS_OK;
}

static Status output_finish(OutputFile *output, Error *err)
{
    LocalFile *file = (LocalFile *)output;
    start_writeback(file);
    int result = close(file->fd);
    file->fd = -1;
    if (result != 0 && errno != EINTR)
        return error_errno(err, errno, "cannot write %s", file->path);
    file->finished = true;
    return STATUS_OK;
}

static void output_end(OutputFile *output)
{
    LocalFile *file = (LocalFile *)output;
    if (!file->finished)
        unlink(file->path);
    file_close(file);
}

static Status local_create(Store *store, const char *path, const char *destination,
                           OutputFile **out, Error *err)
{
    (void)store, (void)destination;
    LocalFile *file;
    TRY(file_open(path, O_WRONLY | O_CREAT | O_EXCL, &file, err));
    file->output = (OutputFile){output_write, output_finish, output_end};
    *out = &file->output;
    return STATUS_OK;
}

/* For NFS, whose rename always replaces. A move that died halfway has left both names. */
static int move_by_link(const char *from, const char *to)
{
    if (link(from, to) != 0) {
        struct stat source, target;
        if (errno != EEXIST || lstat(from, &source) != 0 || lstat(to, &target) != 0)
            return errno;
        if (source.st_ino != target.st_ino)
            return EEXIST;
    }
    return unlink(from) == 0 || errno == ENOENT ? 0 : errno;
}

static Status local_move(Store *store, const char *from, const char *to, Error *err)
{
    (void)store;
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
        return STATUS_OK;
    int code = errno == EINVAL || errno == ENOSYS ? move_by_link(from, to) : errno;
    return code ? error_errno(err, code, "cannot move %s to %s", from, to) : STATUS_OK;
}

static Status local_check_move(Store *store, const char *directory, const char *other, Error *err)
{
    struct stat here, there;
    if (stat(other, &there) != 0) {
        if (errno != ENOENT || lstat(other, &there) == 0)
            return error_errno(err, errno, "cannot write in %s", other);
        SCOPED(Arena) arena = {0};
        return local_check_move(store, directory, path_parent(&arena, other), err);
    }
    if (!S_ISDIR(there.st_mode))
        return error_errno(err, ENOTDIR, "cannot write in %s", other);
    if (faccessat(AT_FDCWD, other, W_OK | X_OK, AT_EACCESS) != 0)
        return error_errno(err, errno, "cannot write in %s", other);
    if (stat(directory, &here) != 0)
        return error_errno(err, errno, "cannot reach %s", directory);
    if (here.st_dev != there.st_dev)
        return error_set(err, STATUS_UNSUPPORTED,
                         "cannot write in %s: it is on another file system than its table", other);
    return STATUS_OK;
}

static Status local_make_directory(Store *store, const char *path, Error *err)
{
    (void)store;
    if (mkdir(path, 0777) != 0)
        return error_errno(err, errno, "cannot create the directory %s", path);
    return STATUS_OK;
}

static Status local_remove(Store *store, const char *path, EntryKind kind, Error *err)
{
    (void)store;
    /* While it is open, a directory's blocks are freed at the close and not under its parent's
     * lock, so removals overlap. unlink does that by itself. */
    SCOPED(Descriptor) fd = kind == ENTRY_DIRECTORY ? open(path, O_PATH | O_CLOEXEC) : -1;
    int result = kind == ENTRY_DIRECTORY ? rmdir(path) : unlink(path);
    if (result == 0 || means_missing(errno) || errno == ENOTEMPTY || errno == EEXIST)
        return STATUS_OK;
    return error_errno(err, errno, "cannot remove %s", path);
}

static Status local_sync(Store *store, const char *path, Error *err)
{
    (void)store;
    SCOPED(Descriptor) fd = open(path, O_RDONLY | O_CLOEXEC);
    /* EINVAL comes from file systems that have nothing to do for a directory. */
    if (fd < 0 || (fsync(fd) != 0 && errno != EINVAL))
        return error_errno(err, errno, "cannot sync %s", path);
    return STATUS_OK;
}

static struct flock slot_lock(short type, uint64_t slot)
{
    return (struct flock){.l_type = type, .l_whence = SEEK_SET, .l_start = (off_t)slot, .l_len = 1};
}

static void hold_end(Hold *hold)
{
    file_close((LocalFile *)hold);
}

static Status local_hold(Store *store, const char *path, uint64_t slot, Hold **out, Error *err)
{
    (void)store;
    OWNED(LocalFile) file = NULL;
    TRY(file_open(path, O_RDONLY, &file, err));
    struct flock lock = slot_lock(F_RDLCK, slot);
    if (fcntl(file->fd, F_OFD_SETLK, &lock) != 0)
        return error_errno(err, errno, "cannot lock %s", path);
    file->hold.release = hold_end;
    *out = &TAKE(file)->hold;
    return STATUS_OK;
}

static Status local_is_held(Store *store, const char *path, uint64_t slot, bool *out, Error *err)
{
    (void)store;
    *out = false;
    SCOPED(Descriptor) fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && means_missing(errno))
        return STATUS_OK;
    struct flock lock = slot_lock(F_WRLCK, slot);
    if (fd < 0 || fcntl(fd, F_OFD_GETLK, &lock) != 0)
        return error_errno(err, errno, "cannot test the locks on %s", path);
    *out = lock.l_type != F_UNLCK;
    return STATUS_OK;
}

Store *store_local(void)
{
    static Store local = {
        .resolve = local_resolve,
        .stat = local_stat,
        .list = local_list,
        .open = local_open,
        .create = local_create,
        .move = local_move,
        .check_move = local_check_move,
        .make_directory = local_make_directory,
        .remove = local_remove,
        .sync = local_sync,
        .hold = local_hold,
        .is_held = local_is_held,
    };
    return &local;
}
