#include "table/cubes.h"

#include <inttypes.h>
#include <stdlib.h>

#include "io/unique.h"
#include "table/json_lists.h"
#include "vector/json_tree.h"

#define PROVIDER "liquid"
#define TAG_CUBE "ZCUBE_ID"
#define TAG_COLUMNS "ZCUBE_ZORDER_BY"
#define TAG_FILE_SIZE "OPTIMIZE_TARGET_SIZE"

void file_group_add(Arena *arena, FileGroup *group, const TableFile *file)
{
    LIST_PUSH(arena, &group->files, file);
    group->size_bytes += file->info.size_bytes;
}

void file_group_add_all(Arena *arena, FileGroup *group, const FileGroup *more)
{
    for (size_t index = 0; index < more->files.count; index++)
        file_group_add(arena, group, more->files.items[index]);
}

/* Backticks tell a column with a dot in its name from a field of a struct. */
static const char *spell_column(Arena *arena, const Type *schema, const char *name)
{
    bool needs_quotes = strchr(name, '.') && type_find_field(schema, name) >= 0;
    return needs_quotes ? arena_printf(arena, "`%s`", name) : name;
}

Status cube_columns_json(Arena *arena, const Type *schema, const NameList *columns,
                         const char **out, Error *err)
{
    NameList spelled = {0};
    for (size_t index = 0; index < columns->count; index++)
        LIST_PUSH(arena, &spelled, spell_column(arena, schema, columns->items[index]));
    SCOPED(Buffer) json = {0};
    names_to_json(&json, &spelled);
    *out = arena_text(arena, buffer_str(&json));
    return buffer_check(&json, err);
}

Status cube_label(Arena *arena, const TableDescription *table, uint64_t file_bytes, FileLabel *out,
                  Error *err)
{
    uint64_t id[2];
    const char *columns;
    TRY(unique_number(&id[0], err));
    TRY(unique_number(&id[1], err));
    TRY(cube_columns_json(arena, table->schema, &table->layout.cluster_by, &columns, err));
    *out = (FileLabel){.clustering_provider = PROVIDER};
    options_set(arena, &out->tags, TAG_CUBE, uuid_text(arena, id));
    options_set(arena, &out->tags, TAG_COLUMNS, columns);
    options_set(arena, &out->tags, TAG_FILE_SIZE, arena_printf(arena, "%" PRIu64, file_bytes));
    return STATUS_OK;
}

static const char *tag_of(const TableFile *file, const char *key)
{
    return options_get(&file->logged->tags, key);
}

bool cube_is_oversized(const FileGroup *cube, uint64_t file_bytes)
{
    const char *cut_for = tag_of(cube->files.items[0], TAG_FILE_SIZE);
    if (cut_for && strtoull(cut_for, NULL, 10) <= file_bytes)
        return false;
    return cube->size_bytes / cube->files.count / 2 > file_bytes;
}

static Status has_table_columns(const TableDescription *table, const TableFile *file, bool *out,
                                Error *err)
{
    SCOPED(Arena) arena = {0};
    OWNED(JsonTree) names = NULL;
    const NameList *wanted = &table->layout.cluster_by;
    Status status = json_tree_parse(str_of(tag_of(file, TAG_COLUMNS)), &names, err);
    if (status == STATUS_NO_MEMORY)
        return status;
    *out = status == STATUS_OK && json_tree_count(names) == wanted->count;
    for (size_t index = 0; *out && index < wanted->count; index++) {
        const char *name = json_tree_text(&arena, json_tree_item(names, index));
        *out = name && name_equal(name, spell_column(&arena, table->schema, wanted->items[index]));
    }
    return STATUS_OK;
}

static int by_cube(const void *a, const void *b)
{
    const TableFile *x = *(const TableFile *const *)a, *y = *(const TableFile *const *)b;
    int order = strcmp(tag_of(x, TAG_CUBE), tag_of(y, TAG_CUBE));
    return order ? order : (x > y) - (x < y);
}

Status cubes_find(Arena *arena, const Table *table, const FileSet *files, Cubes *out, Error *err)
{
    FileGroup tagged = {0};
    *out = (Cubes){0};
    for (const TableFile *file = files->files; file < files->files + files->file_count; file++) {
        const char *provider = file->logged->clustering_provider;
        bool is_current = false;
        if (provider && strcmp(provider, PROVIDER) != 0) {
            file_group_add(arena, &out->other, file);
        } else if (!provider || !tag_of(file, TAG_CUBE) || !tag_of(file, TAG_COLUMNS)) {
            file_group_add(arena, &out->unclustered, file);
        } else {
            TRY(has_table_columns(&table->description, file, &is_current, err));
            file_group_add(arena, is_current ? &tagged : &out->other, file);
        }
    }
    const TableFile **sorted = tagged.files.items;
    if (sorted)
        qsort((void *)sorted, tagged.files.count, sizeof *sorted, by_cube);
    for (size_t index = 0; sorted && index < tagged.files.count; index++) {
        if (index == 0 ||
            strcmp(tag_of(sorted[index - 1], TAG_CUBE), tag_of(sorted[index], TAG_CUBE)) != 0)
            LIST_PUSH(arena, &out->current, (FileGroup){0});
        file_group_add(arena, &out->current.items[out->current.count - 1], sorted[index]);
    }
    return STATUS_OK;
}
