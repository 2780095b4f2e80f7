/* Tells TABLE, PATH and NAME=PATH apart. A path may have "=" in it too (sales/year=2025), and a
 * name may look like a file (bank.txns), so what exists decides: the catalog first, then the disk.
 */
#include "advice/target.h"

#include <ctype.h>

#include "command/ddl_text.h"
#include "command/rows.h"
#include "io/path.h"
#include "io/store.h"
#include "sql/parse.h"

#define MAX_NAME_BYTES 100

static bool parse_name(Command *command, const char *text, AstName *out)
{
    Error ignored;
    return sql_parse_name(&command->arena, text, out, &ignored) == STATUS_OK;
}

/* Words that SQL reserves need no backticks on a command line. */
static bool read_name(Command *command, const char *text, AstName *out)
{
    if (parse_name(command, text, out))
        return true;
    for (const char *at = text; *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '_')
            return false;
    return parse_name(command, arena_printf(&command->arena, "`%s`", text), out);
}

static bool path_exists(Command *command, const char *location)
{
    Error ignored;
    Store *store;
    const char *path;
    bool exists = false;
    return store_find(&command->ctx, &command->arena, location, &store, &path, &ignored) ==
               STATUS_OK &&
           store_exists(store, path, &exists, &ignored) == STATUS_OK && exists;
}

/* data/txns/, data/txns.csv.gz and data/txns/2025-*.csv are all "txns". */
static const char *alias_of_path(Arena *arena, const char *path)
{
    const char *name = path_name(path);
    while (strchr(path, '/') && (!*name || strpbrk(name, "*?[{")) && strcmp(path, "/") != 0) {
        path = path_parent(arena, path);
        name = path_name(path);
    }
    return arena_text(arena, (Str){name, strcspn(name, ".")});
}

static FALLIBLE spell_source(Arena *arena, Target *target, Error *err)
{
    SCOPED(Buffer) text = {0};
    const CatalogEntry *entry = &target->found.entry;
    if (target->found.origin == ORIGIN_PATH) {
        buffer_printf(&text, "%s.", target->table->description.format->name);
        bool is_plain = !strpbrk(entry->location, "/.*");
        name_print(&text,
                   is_plain ? arena_printf(arena, "./%s", entry->location) : entry->location);
    } else {
        print_table_name(&text, entry->name);
    }
    target->source = take_text(arena, &text);
    return buffer_check(&text, err);
}

static FALLIBLE open_by_path(Command *command, const char *path, Target *target, Error *err)
{
    if (!*path || strcmp(path, "-") == 0)
        return error_set(err, STATUS_INVALID,
                         "'%s' names no files; standard input will not do, since the advice is SQL "
                         "that reads them again",
                         target->name);
    PathRequest *request = ARENA_NEW(&command->arena, PathRequest, 0);
    LIST_PUSH(&command->arena, &request->paths, path);
    target->found = (Found){ORIGIN_PATH, .entry = {.kind = RELATION_EXTERNAL, .location = path}};
    target->alias = alias_of_path(&command->arena, path);
    return open_files(command, request, &target->found.relation.table, err);
}

static FALLIBLE open_named_path(Command *command, const AstName *name, const char *path,
                                Target *target, Error *err)
{
    TRY(open_by_path(command, path, target, err));
    TRY(resolve_table_name(command, name, &target->found.entry.name, err));
    target->alias = target->found.entry.name.name;
    target->is_named_path = true;
    return STATUS_OK;
}

static FALLIBLE open_by_name(Command *command, const AstName *name, Target *target, Error *err)
{
    Found *found = &target->found;
    TRY(find_relation(command, name, found, err));
    if (found->entry.kind == RELATION_VIEW)
        return error_set(err, STATUS_INVALID,
                         "`%s` is a view, which has no layout; name the tables or files behind it",
                         target->name);
    target->alias = found->origin == ORIGIN_PATH
                        ? alias_of_path(&command->arena, found->entry.location)
                        : found->entry.name.name;
    return STATUS_OK;
}

static FALLIBLE open_target(Command *command, const char *text, Target *target, Error *err)
{
    AstName name;
    target->name = text;
    if (read_name(command, text, &name)) {
        Status status = open_by_name(command, &name, target, err);
        if (status == STATUS_OK || status == STATUS_NO_MEMORY || status == STATUS_CANCELLED)
            return status;
        if (path_exists(command, text))
            return open_by_path(command, text, target, err);
        bool may_be_file = status == STATUS_NOT_FOUND && !strchr(text, '`');
        return may_be_file ? error_prefix(err, "there is no file or folder '%s', and ", text)
                           : status;
    }
    const char *equals = strchr(text, '=');
    if (!equals)
        return open_by_path(command, text, target, err);
    const char *before = arena_text(&command->arena, (Str){text, (size_t)(equals - text)});
    if (!read_name(command, before, &name) || path_exists(command, text))
        return open_by_path(command, text, target, err);
    target->name = before;
    return open_named_path(command, &name, equals + 1, target, err);
}

static bool is_same_target(const Target *a, const Target *b)
{
    return a->table == b->table || strcmp(a->name, b->name) == 0 ||
           (a->is_named_path && b->is_named_path && name_equal(a->name, b->name));
}

Status targets_open(Command *command, const NameList *names, TargetList *out, Error *err)
{
    if (!names->count)
        return error_set(err, STATUS_INVALID, "name at least one table or path");
    for (size_t index = 0; index < names->count; index++) {
        Target target = {0};
        TRY(open_target(command, names->items[index], &target, err));
        target.table = target.found.relation.table;
        TRY(spell_source(&command->arena, &target, err));
        for (size_t earlier = 0; earlier < out->count; earlier++)
            if (is_same_target(&out->items[earlier], &target))
                return error_set(err, STATUS_INVALID, "`%s` is given twice", target.name);
        LIST_PUSH(&command->arena, out, target);
    }
    return STATUS_OK;
}

const char *plain_name(Arena *arena, const char *name)
{
    char *plain = arena_lower(arena, (Str){name, strnlen(name, MAX_NAME_BYTES)});
    for (char *at = plain; *at; at++)
        if ((*at < 'a' || *at > 'z') && (*at < '0' || *at > '9'))
            *at = '_';
    return plain;
}

Status table_stored_bytes(Table *table, uint64_t *out, Error *err)
{
    FileSet files;
    TRY(table_files(table, NULL, &files, err));
    *out = file_set_bytes(&files);
    return STATUS_OK;
}
