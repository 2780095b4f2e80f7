/* The catalog's SQLite file. It uses a rollback journal and not a write-ahead log, because a reader
 * then creates nothing, and so can read a warehouse that it may not write. */
#include "catalog/embedded/sqlite_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "io/descriptor.h"
#include "io/local_file.h"
#include "io/path.h"
#include "io/store.h"

#define BUSY_TIMEOUT_MILLIS 60000
#define TEXT_OF(number) #number
#define NUMBER_TEXT(macro) TEXT_OF(macro)

static const char schema[] =
    "CREATE TABLE databases (name TEXT PRIMARY KEY, location TEXT, comment TEXT) WITHOUT ROWID;"
    "CREATE TABLE relations (database TEXT, name TEXT, kind TEXT NOT NULL, state TEXT NOT NULL,"
    " token TEXT NOT NULL, details TEXT NOT NULL, PRIMARY KEY (database, name)) WITHOUT ROWID;"
    "PRAGMA user_version = " NUMBER_TEXT(CATALOG_FORMAT_VERSION);

DEFINE_OWNED(sqlite3_stmt, sqlite3_finalize)

static Status failure_of(const SqliteFile *file, Error *err)
{
    int code = sqlite3_errcode(file->connection);
    if (code == SQLITE_NOMEM)
        return error_no_memory(err);
    Status status = code == SQLITE_CORRUPT || code == SQLITE_NOTADB ? STATUS_CORRUPT : STATUS_IO;
    return error_set(err, status, "cannot use the catalog %s: %s", file->path,
                     sqlite3_errmsg(file->connection));
}

static Status execute(SqliteFile *file, const char *sql, Error *err)
{
    if (sqlite3_exec(file->connection, sql, NULL, NULL, NULL) != SQLITE_OK)
        return failure_of(file, err);
    return STATUS_OK;
}

static Status run(SqliteFile *file, Arena *arena, const SqliteCall *call, SqliteRows *out,
                  Error *err)
{
    OWNED(sqlite3_stmt) statement = NULL;
    int code = sqlite3_prepare_v2(file->connection, call->sql, -1, &statement, NULL);
    for (int index = 0; code == SQLITE_OK && index < sqlite3_bind_parameter_count(statement);
         index++)
        code = sqlite3_bind_text(statement, index + 1, call->arguments[index], -1, SQLITE_STATIC);
    if (code != SQLITE_OK)
        return failure_of(file, err);
    while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
        int count = sqlite3_column_count(statement);
        const char **row = ARENA_ARRAY(arena, const char *, (size_t)count);
        for (int column = 0; column < count; column++) {
            const char *text = (const char *)sqlite3_column_text(statement, column);
            row[column] = arena_keep(arena, text);
        }
        LIST_PUSH(arena, out, row);
    }
    return code == SQLITE_DONE ? STATUS_OK : failure_of(file, err);
}

void sqlite_file_close(SqliteFile *file)
{
    sqlite3_close(TAKE(file->connection));
}

static Status connect_to(SqliteFile *file, const char *path, int flags, Error *err)
{
    flags |= SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(path, &file->connection, flags, NULL) != SQLITE_OK) {
        Status status = failure_of(file, err);
        sqlite_file_close(file);
        return status;
    }
    sqlite3_busy_timeout(file->connection, BUSY_TIMEOUT_MILLIS);
    return STATUS_OK;
}

/* A long-lived session must notice that its warehouse was deleted or swapped for another. */
static void drop_stale_connection(SqliteFile *file)
{
    int has_moved = 0;
    if (file->connection)
        sqlite3_file_control(file->connection, "main", SQLITE_FCNTL_HAS_MOVED, &has_moved);
    if (has_moved)
        sqlite_file_close(file);
}

/* `*exists` is false for a file whose making never finished. */
static Status check_version(SqliteFile *file, bool *exists, Error *err)
{
    SCOPED(Arena) arena = {0};
    SqliteRows rows = {0};
    TRY(run(file, &arena, &(SqliteCall){"PRAGMA user_version"}, &rows, err));
    long version = rows.count && rows.items[0][0] ? strtol(rows.items[0][0], NULL, 10) : 0;
    if (version > CATALOG_FORMAT_VERSION)
        return error_set(err, STATUS_UNSUPPORTED,
                         "the catalog %s has format version %ld, and this release reads up to %d; "
                         "use a newer pail",
                         file->path, version, CATALOG_FORMAT_VERSION);
    *exists = version > 0;
    return STATUS_OK;
}

static Status query_connected(SqliteFile *file, Arena *arena, const SqliteCall *call,
                              SqliteRows *out, Error *err)
{
    bool exists;
    TRY(check_version(file, &exists, err));
    return exists ? run(file, arena, call, out, err) : STATUS_OK;
}

static Status copy_file(const char *from, const char *to, Error *err)
{
    SCOPED(Buffer) bytes = {0};
    TRY(store_read(store_local(), from, &bytes, err));
    return store_write(store_local(), to, buffer_str(&bytes), err);
}

/* A writer died in a transaction, and this process may not roll it back in place. */
static Status query_copy(const SqliteFile *file, Arena *arena, const SqliteCall *call,
                         SqliteRows *out, Error *err)
{
    char *directory = arena_printf(arena, "%s/pail-XXXXXX", temp_directory(NULL));
    if (!mkdtemp(directory))
        return error_errno(err, errno, "cannot create %s", directory);
    const char *path = path_join(arena, directory, "catalog");
    const char *journal = arena_printf(arena, "%s-journal", path);
    SqliteFile copy = {.path = file->path};
    Status status = copy_file(file->path, path, err);
    if (status == STATUS_OK)
        status = copy_file(arena_printf(arena, "%s-journal", file->path), journal, err);
    if (status == STATUS_OK)
        status = connect_to(&copy, path, 0, err);
    if (status == STATUS_OK)
        status = query_connected(&copy, arena, call, out, err);
    sqlite_file_close(&copy);
    unlink(journal);
    unlink(path);
    rmdir(directory);
    return status;
}

Status sqlite_file_query(SqliteFile *file, Arena *arena, const SqliteCall *call, SqliteRows *out,
                         Error *err)
{
    *out = (SqliteRows){0};
    drop_stale_connection(file);
    if (!file->connection) {
        bool exists;
        TRY(store_exists(store_local(), file->path, &exists, err));
        if (!exists)
            return STATUS_OK;
        TRY(connect_to(file, file->path, 0, err));
    }
    Status status = query_connected(file, arena, call, out, err);
    if (status == STATUS_OK ||
        sqlite3_extended_errcode(file->connection) != SQLITE_READONLY_ROLLBACK)
        return status;
    sqlite_file_close(file);
    status = query_copy(file, arena, call, out, err);
    /* The journal is gone if a writer has just rolled it back. */
    return status == STATUS_NOT_FOUND && access(file->path, F_OK) == 0 &&
                   connect_to(file, file->path, 0, err) == STATUS_OK
               ? query_connected(file, arena, call, out, err)
               : status;
}

static Status connect_to_write(SqliteFile *file, Error *err)
{
    drop_stale_connection(file);
    if (file->connection)
        return STATUS_OK;
    SCOPED(Arena) arena = {0};
    Store *store;
    const char *path;
    NameList made = {0};
    TRY(store_find(NULL, &arena, file->warehouse, &store, &path, err));
    TRY(store_make_directories(store, &arena, path, &made, err));
    for (size_t index = 0; index < made.count; index++)
        TRY(store->sync(store, path_parent(&arena, made.items[index]), err));
    return connect_to(file, file->path, SQLITE_OPEN_CREATE, err);
}

static Status transact(SqliteFile *file, const SqliteCall *calls, size_t count, bool *done,
                       Error *err)
{
    /* EXTRA also syncs the deletion of the journal, which is what commits. */
    TRY(execute(file, "PRAGMA synchronous = EXTRA; BEGIN IMMEDIATE", err));
    bool exists;
    TRY(check_version(file, &exists, err));
    if (!exists)
        TRY(execute(file, schema, err));
    SCOPED(Arena) arena = {0};
    for (size_t index = 0; index < count; index++)
        TRY(run(file, &arena, &calls[index], &(SqliteRows){0}, err));
    *done = sqlite3_changes(file->connection) > 0;
    return *done ? execute(file, "COMMIT", err) : STATUS_OK;
}

Status sqlite_file_update(SqliteFile *file, const SqliteCall *calls, size_t count, bool *done,
                          Error *err)
{
    TRY(connect_to_write(file, err));
    Status status = transact(file, calls, count, done, err);
    if (!sqlite3_get_autocommit(file->connection))
        sqlite3_exec(file->connection, "ROLLBACK", NULL, NULL, NULL);
    return status;
}
