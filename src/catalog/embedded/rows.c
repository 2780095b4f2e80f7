/* The catalog inside a warehouse: two SQLite tables, with what is not searched for kept as JSON. */
#include <inttypes.h>
#include <stdlib.h>

#include "catalog/embedded/records.h"
#include "catalog/embedded/sqlite_file.h"
#include "io/path.h"
#include "io/store.h"
#include "table/json_lists.h"
#include "vector/json_tree.h"
#include "vector/type_json.h"

typedef struct Embedded {
    Catalog catalog;
    Arena arena;
    SqliteFile file;
} Embedded;

static const char *const kind_names[] = {"managed", "external", "view"};
static const char *const state_names[] = {"ready", "creating", "dropping"};

static SqliteFile *file_of(Catalog *catalog)
{
    return &((Embedded *)catalog)->file;
}

static const char *usual_location(Catalog *catalog, Arena *arena, const char *name)
{
    bool is_default = strcmp(name, "default") == 0;
    return path_join(arena, file_of(catalog)->warehouse,
                     is_default ? "" : arena_printf(arena, "%s.db", name));
}

static Status get_database(Catalog *catalog, Arena *arena, const char *name, Database *out,
                           bool *found, Error *err)
{
    SqliteRows rows = {0};
    SqliteCall call = {"SELECT location, comment FROM databases WHERE name = ?", {name}};
    *found = strcmp(name, "default") == 0;
    if (!*found)
        TRY(sqlite_file_query(file_of(catalog), arena, &call, &rows, err));
    *found |= rows.count > 0;
    *out = rows.count ? (Database){name, rows.items[0][0], rows.items[0][1]} : (Database){name};
    if (!out->location)
        out->location = usual_location(catalog, arena, name);
    return STATUS_OK;
}

static Status list_databases(Catalog *catalog, Arena *arena, NameList *out, Error *err)
{
    SqliteRows rows;
    TRY(sqlite_file_query(file_of(catalog), arena, &(SqliteCall){"SELECT name FROM databases"},
                          &rows, err));
    *out = (NameList){0};
    LIST_PUSH(arena, out, "default");
    for (size_t index = 0; index < rows.count; index++)
        LIST_PUSH(arena, out, rows.items[index][0]);
    paths_sort_unique(out);
    return STATUS_OK;
}

static Status add_database(Catalog *catalog, const Database *database, bool *done, Error *err)
{
    SqliteCall call = {"INSERT OR IGNORE INTO databases VALUES (?, ?, ?)",
                       {database->name, database->location, database->comment}};
    return sqlite_file_update(file_of(catalog), &call, 1, done, err);
}

static Status remove_database(Catalog *catalog, const char *name, bool *done, Error *err)
{
    SqliteCall call = {"DELETE FROM databases WHERE name = ?1"
                       " AND NOT EXISTS (SELECT 1 FROM relations WHERE database = ?1)",
                       {name}};
    return sqlite_file_update(file_of(catalog), &call, 1, done, err);
}

static int find_name(const char *const *names, size_t count, const char *name)
{
    for (size_t index = 0; name && index < count; index++)
        if (strcmp(names[index], name) == 0)
            return (int)index;
    return -1;
}

/* From the columns name, kind, state and token. */
static Status read_summary(const char *database, const char **row, CatalogRecord *out, Error *err)
{
    int kind = find_name(kind_names, COUNT_OF(kind_names), row[1]);
    int state = find_name(state_names, COUNT_OF(state_names), row[2]);
    if (!row[0] || kind < 0 || state < 0 || !row[3])
        return error_set(err, STATUS_CORRUPT, "the catalog has a damaged record in %s", database);
    *out = (CatalogRecord){
        {{database, row[0]}, (RelationKind)kind}, (RecordState)state, strtoull(row[3], NULL, 16)};
    return STATUS_OK;
}

static Status read_details(Arena *arena, const char *text, CatalogEntry *out, Error *err)
{
    OWNED(JsonTree) json = NULL;
    TRY(json_tree_parse(str_of(text ? text : ""), &json, err));
    out->location = json_tree_text(arena, json_tree_member(json, "location"));
    out->view_sql = json_tree_text(arena, json_tree_member(json, "view_sql"));
    out->view_database = json_tree_text(arena, json_tree_member(json, "view_database"));
    out->comment = json_tree_text(arena, json_tree_member(json, "comment"));
    out->properties = options_from_json(arena, json_tree_member(json, "properties"));
    out->created_micros = json_object_get_int64(json_tree_member(json, "created_micros"));
    if (out->kind == RELATION_VIEW ? !out->view_sql
                                   : !out->location != (out->kind == RELATION_MANAGED))
        return error_set(err, STATUS_CORRUPT, "it is damaged");
    if (out->kind != RELATION_VIEW)
        return description_from_json(arena, json_tree_member(json, "table"), &out->description,
                                     err);
    JsonTree *schema = json_tree_member(json, "view_schema");
    return schema ? type_from_json_tree(arena, schema, &out->description.schema, err) : STATUS_OK;
}

static void write_text(Buffer *out, const char *key, const char *text)
{
    if (!text)
        return;
    buffer_printf(out, ",\"%s\":", key);
    json_tree_quote(out, text);
}

static void write_details(Buffer *out, const CatalogEntry *entry)
{
    buffer_printf(out, "{\"created_micros\":%" PRId64 ",\"properties\":", entry->created_micros);
    options_to_json(out, &entry->properties);
    write_text(out, "location", entry->kind == RELATION_EXTERNAL ? entry->location : NULL);
    write_text(out, "view_sql", entry->view_sql);
    write_text(out, "view_database", entry->view_database);
    write_text(out, "comment", entry->comment);
    if (entry->kind != RELATION_VIEW) {
        buffer_append_text(out, ",\"table\":");
        description_to_json(out, &entry->description);
    } else if (entry->description.schema) {
        buffer_append_text(out, ",\"view_schema\":");
        type_to_json(out, entry->description.schema);
    }
    buffer_append_byte(out, '}');
}

Status record_get(Catalog *catalog, Arena *arena, TableName name, CatalogRecord *out, bool *found,
                  Error *err)
{
    SqliteRows rows;
    SqliteCall call = {
        "SELECT name, kind, state, token, details FROM relations WHERE database = ? AND name = ?",
        {name.database, name.name}};
    TRY(sqlite_file_query(file_of(catalog), arena, &call, &rows, err));
    *found = rows.count > 0;
    if (!*found)
        return STATUS_OK;
    TRY(read_summary(name.database, rows.items[0], out, err));
    if (read_details(arena, rows.items[0][4], &out->entry, err) != STATUS_OK)
        return error_prefix(err, "cannot use the catalog's record of %s.%s: ", name.database,
                            name.name);
    return STATUS_OK;
}

Status records_list(Catalog *catalog, Arena *arena, const char *database, CatalogRecords *out,
                    Error *err)
{
    SqliteRows rows;
    SqliteCall call = {
        "SELECT name, kind, state, token FROM relations WHERE database = ? ORDER BY name",
        {database}};
    TRY(sqlite_file_query(file_of(catalog), arena, &call, &rows, err));
    *out = (CatalogRecords){ARENA_ARRAY(arena, CatalogRecord, rows.count), rows.count, rows.count};
    for (size_t index = 0; index < rows.count; index++)
        TRY(read_summary(database, rows.items[index], &out->items[index], err));
    return STATUS_OK;
}

Status record_swap(Catalog *catalog, const CatalogRecord *old, const CatalogRecord *replacement,
                   bool *done, Error *err)
{
    SCOPED(Arena) arena = {0};
    SCOPED(Buffer) details = {0};
    TableName name = (old ? old : replacement)->entry.name;
    SqliteCall calls[] = {
        {"INSERT OR IGNORE INTO databases SELECT ?1, NULL, NULL WHERE ?1 <> 'default'",
         {name.database}},
        {"DELETE FROM relations WHERE database = ?1 AND name = ?2 AND state = ?7 AND token = ?8",
         {name.database, name.name}},
    };
    SqliteCall *swap = &calls[1];
    if (old) {
        swap->arguments[6] = state_names[old->state];
        swap->arguments[7] = arena_printf(&arena, "%016" PRIx64, old->token);
    }
    if (replacement) {
        write_details(&details, &replacement->entry);
        swap->sql = old ? "UPDATE relations SET kind = ?3, state = ?4, token = ?5, details = ?6"
                          " WHERE database = ?1 AND name = ?2 AND state = ?7 AND token = ?8"
                        : "INSERT OR IGNORE INTO relations VALUES (?1, ?2, ?3, ?4, ?5, ?6)";
        swap->arguments[2] = kind_names[replacement->entry.kind];
        swap->arguments[3] = state_names[replacement->state];
        swap->arguments[4] = arena_printf(&arena, "%016" PRIx64, replacement->token);
        swap->arguments[5] = buffer_text(&details);
        TRY(buffer_check(&details, err));
    }
    return sqlite_file_update(file_of(catalog), calls, COUNT_OF(calls), done, err);
}

static void close_embedded(Catalog *catalog)
{
    sqlite_file_close(file_of(catalog));
    arena_release(&((Embedded *)catalog)->arena);
    memory_free(catalog);
}

static const CatalogKind EMBEDDED = {
    .get_database = get_database,
    .list_databases = list_databases,
    .usual_location = usual_location,
    .add_database = add_database,
    .remove_database = remove_database,
    .get = embedded_get,
    .list = embedded_list,
    .check_free = embedded_check_free,
    .add = embedded_add,
    .begin_change = embedded_begin_change,
    .drop = embedded_drop,
    .alter_properties = embedded_alter_properties,
    .close = close_embedded,
};

Status catalog_open_embedded(const char *warehouse, Catalog **out, Error *err)
{
    if (location_is_remote(warehouse))
        return error_set(err, STATUS_UNSUPPORTED,
                         "the warehouse %s holds a SQLite catalog, so it must be a local "
                         "directory; keep tables on remote storage with CREATE DATABASE ... "
                         "LOCATION, a table's LOCATION, or --metastore",
                         warehouse);
    Embedded *embedded;
    TRY(CREATE(embedded, err));
    embedded->catalog.kind = &EMBEDDED;
    OWNED(Catalog) catalog = &embedded->catalog;
    Arena *arena = &embedded->arena;
    Store *store;
    const char *path;
    TRY(store_find(NULL, arena, warehouse, &store, &path, err));
    /* One that cannot be reached is an error only for statements that need it. */
    SqliteFile *file = &embedded->file;
    if (store_local()->resolve(store_local(), arena, path, &file->warehouse, err) != STATUS_OK)
        file->warehouse = arena_text(arena, str_of(path));
    file->path = path_join(arena, file->warehouse, CATALOG_FILE_NAME);
    *out = TAKE(catalog);
    return STATUS_OK;
}
