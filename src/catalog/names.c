/* The rules for names, and the words for a name that is missing or taken. */
#include "catalog/backend.h"
#include "io/path.h"

#define MAX_NAME_BYTES 128

TableName name_fold(Arena *arena, TableName name)
{
    return (TableName){arena_lower(arena, str_of(name.database ? name.database : "default")),
                       arena_lower(arena, str_of(name.name ? name.name : ""))};
}

Status name_check(const char *what, const char *name, Error *err)
{
    size_t size = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_");
    if (size == 0 || name[size] || size > MAX_NAME_BYTES)
        return error_set(err, STATUS_INVALID,
                         "`%.200s` cannot name a %s: use up to %d letters a to z, digits and "
                         "underscores",
                         name, what, MAX_NAME_BYTES);
    return STATUS_OK;
}

Status name_managed_location(Arena *arena, Catalog *catalog, TableName name, const char **out,
                             Error *err)
{
    TRY(name_check("database", name.database, err));
    TRY(name_check("table", name.name, err));
    Database database;
    bool found;
    TRY(catalog->kind->get_database(catalog, arena, name.database, &database, &found, err));
    if (!found && !catalog->kind->usual_location)
        return error_set(err, STATUS_NOT_FOUND,
                         "the database %s does not exist; CREATE DATABASE %s makes it",
                         name.database, name.database);
    const char *parent =
        found ? database.location : catalog->kind->usual_location(catalog, arena, name.database);
    *out = path_join(arena, parent, name.name);
    return STATUS_OK;
}

Status name_missing(Arena *arena, Catalog *catalog, TableName name, Error *err)
{
    Database database;
    bool found;
    TRY(catalog->kind->get_database(catalog, arena, name.database, &database, &found, err));
    if (found)
        return error_set(err, STATUS_NOT_FOUND, "the table or view %s.%s does not exist",
                         name.database, name.name);
    return error_set(err, STATUS_NOT_FOUND,
                     "the table or view %s.%s does not exist: there is no database %s",
                     name.database, name.name, name.database);
}

Status name_taken(const CatalogEntry *entry, Error *err)
{
    return error_set(err, STATUS_EXISTS, "the %s %s.%s already exists",
                     entry->kind == RELATION_VIEW ? "view" : "table", entry->name.database,
                     entry->name.name);
}

Status name_check_drop(const CatalogEntry *entry, bool view, Error *err)
{
    if ((entry->kind == RELATION_VIEW) == view)
        return STATUS_OK;
    return error_set(err, STATUS_INVALID, "%s.%s is a %s; use DROP %s", entry->name.database,
                     entry->name.name, view ? "table" : "view", view ? "TABLE" : "VIEW");
}
