/* Works out a table from its files: the format from their names, the partition columns from their
 * directories, and the other columns from their contents. */
#include "table/infer.h"

#include <fnmatch.h>

#include "io/path.h"
#include "layout/partition.h"
#include "table/projection.h"

static bool is_candidate(const FoundFile *file)
{
    return !file->folder || file->info.size_bytes > 0;
}

static Status format_by_names(const FoundFiles *files, const FileFormat **out, Error *err)
{
    const char *example = NULL;
    for (size_t index = 0; index < files->count; index++) {
        const FoundFile *file = &files->items[index];
        const char *path = file->info.path;
        const FileFormat *named = format_for_name(path);
        if (!named || !is_candidate(file))
            continue;
        if (example && named != *out)
            return error_set(
                err, STATUS_INVALID,
                "%s is %s but %s is %s; pick one kind with a glob or the option format", example,
                (*out)->name, path, named->name);
        example = path;
        *out = named;
    }
    return STATUS_OK;
}

static Status format_by_contents(const FoundFiles *files, const FileFormat **out, Error *err)
{
    const FileInfo *first = NULL;
    for (size_t index = 0; index < files->count; index++) {
        const FileInfo *file = &files->items[index].info;
        bool is_parquet;
        TRY(file_is_parquet(file, &is_parquet, err));
        if (is_parquet)
            return format_find("parquet", out, err);
        if (!first && is_candidate(&files->items[index]))
            first = file;
    }
    if (!first)
        return STATUS_OK;
    return error_set(err, STATUS_INVALID,
                     "cannot tell the format of %s from its name; give the option format=csv, "
                     "format=json or format=parquet",
                     first->path);
}

static void keep_matching(FoundFiles *files, const char *pattern)
{
    size_t kept = 0;
    for (size_t index = 0; index < files->count; index++) {
        FoundFile file = files->items[index];
        if (fnmatch(pattern, path_name(file.info.path), 0) == 0)
            files->items[kept++] = file;
    }
    files->count = kept;
}

Status infer_files(Inference *inference, Walk *walk, Error *err)
{
    FoundFiles *files = &walk->files;
    const char *pattern = options_get(&inference->options, "pathGlobFilter");
    if (pattern)
        keep_matching(files, pattern);
    if (!inference->format)
        TRY(format_by_names(files, &inference->format, err));
    if (!inference->format)
        TRY(format_by_contents(files, &inference->format, err));

    if (inference->format)
        TRY(found_files_set_roles(files, 0, inference->format, err));
    bool has_plain_data = false;
    for (size_t index = 0; index < files->count; index++) {
        FoundFile *file = &files->items[index];
        if (!is_candidate(file))
            file->role = FILE_DOCUMENT;
        has_plain_data |= file->folder && file->role == FILE_DATA;
    }
    /* Beside a.csv, notes.txt is a note; among other .txt files it is data. */
    size_t kept = 0;
    for (size_t index = 0; index < files->count; index++) {
        FoundFile file = files->items[index];
        if (file.role == FILE_DATA || (file.role == FILE_DOUBTFUL &&
                                       (!has_plain_data || format_is_parquet(inference->format))))
            files->items[kept++] = file;
        else if (file.role != FILE_DOCUMENT)
            skipped_add(&walk->skipped, SKIP_UNRELATED, file.info.path);
    }
    files->count = kept;
    return STATUS_OK;
}

typedef LIST(PartitionName) PartitionNames;

/* The column=value directories that one or more files lie in. */
typedef struct Place {
    const char *example; /* a file there */
    PartitionNames names;
    Value *values;
} Place;

typedef LIST(Place) Places;

static Status split_directories(Arena *arena, const char *base, const char *path,
                                PartitionNames *out, Error *err)
{
    const char *directory = path_parent(arena, path);
    if (!path_is_within(directory, base))
        return error_set(err, STATUS_INVALID, "%s is not inside the basePath %s", path, base);
    for (const char *at = directory + (base[1] ? strlen(base) : 0); *at == '/';) {
        Str part = {at + 1, strcspn(at + 1, "/")};
        PartitionName name;
        if (partition_split(arena, part, &name))
            LIST_PUSH(arena, out, name);
        at = part.data + part.size;
    }
    return STATUS_OK;
}

static bool same_columns(const PartitionNames *a, const PartitionNames *b)
{
    bool same = a->count == b->count;
    for (size_t index = 0; same && index < a->count; index++)
        same = name_equal(a->items[index].column, b->items[index].column);
    return same;
}

/* Gives every file a `partition`, which is yet to be filled in. Only partitions join `out`. */
static Status find_places(Arena *arena, const char *base, FoundFiles *files, Places *out,
                          Error *err)
{
    Place place = {0};
    for (size_t index = 0; index < files->count; index++) {
        FoundFile *file = &files->items[index];
        if (!place.example ||
            !str_equal(path_directory(place.example), path_directory(file->info.path))) {
            place = (Place){file->info.path};
            TRY(split_directories(arena, base, place.example, &place.names, err));
            if (place.names.count > 0) {
                place.values = ARENA_ARRAY(arena, Value, place.names.count);
                LIST_PUSH(arena, out, place);
            }
        }
        file->partition = place.values;
    }
    return STATUS_OK;
}

static Status conflicting_places(const char *a, const char *b, Error *err)
{
    return error_set(err, STATUS_INVALID,
                     "%s and %s are not partitioned by the same columns; read them apart, or "
                     "without partitions with the option recursiveFileLookup",
                     a, b);
}

static Status check_places(const Places *places, Walk *walk, Error *err)
{
    const Place *first = &places->items[0];
    for (size_t index = 1; index < places->count; index++)
        if (!same_columns(&first->names, &places->items[index].names))
            return conflicting_places(first->example, places->items[index].example, err);
    size_t kept = 0;
    for (size_t index = 0; index < walk->files.count; index++) {
        FoundFile file = walk->files.items[index];
        if (file.partition)
            walk->files.items[kept++] = file;
        else if (file.folder)
            skipped_add(&walk->skipped, SKIP_OUTSIDE_PARTITIONS, file.info.path);
        else
            return conflicting_places(first->example, file.info.path, err);
    }
    walk->files.count = kept;
    return STATUS_OK;
}

static const Field *field_in(const Type *schema, const char *name)
{
    ptrdiff_t position = schema ? type_find_field(schema, name) : -1;
    return position < 0 ? NULL : &schema->fields[position];
}

static bool is_partition_column(const Places *places, const char *name)
{
    for (size_t level = 0; places->count > 0 && level < places->items[0].names.count; level++)
        if (name_equal(places->items[0].names.items[level].column, name))
            return true;
    return false;
}

static IndexList data_columns(Arena *arena, const Type *schema, const Places *places)
{
    IndexList columns = {0};
    for (size_t column = 0; column < schema->field_count; column++)
        if (!is_partition_column(places, schema->fields[column].name))
            LIST_PUSH(arena, &columns, column);
    return columns;
}

static Status open_files(Table *table, const Inference *inference, const FoundFiles *files,
                         const Places *places, Error *err)
{
    TableState *state = table->state;
    Arena *arena = state->set.arena;
    FileInfo *infos = ARENA_ARRAY(arena, FileInfo, files->count);
    TableFile *table_files = ARENA_ARRAY(arena, TableFile, files->count);
    for (size_t index = 0; index < files->count; index++) {
        infos[index] = files->items[index].info;
        table_files[index] = table_file_of(&files->items[index], index);
    }
    Options *options = ARENA_ARRAY(arena, Options, 1);
    *options = table_format_options(arena, &inference->options);
    DatasetRequest *request = ARENA_NEW(arena, DatasetRequest, infos, files->count, options);
    if (inference->schema) {
        IndexList columns = data_columns(arena, inference->schema, places);
        request->schema = type_select(arena, inference->schema, &columns);
    }
    state->all = (FileSet){NULL, table_files, files->count};
    return inference->format->open_dataset(state->set.ctx, arena, request, &state->all.dataset,
                                           err);
}

static Status type_level(Table *table, const Inference *inference, const Places *places,
                         size_t level, Field *out, Error *err)
{
    TableState *state = table->state;
    const char *column = places->items[0].names.items[level].column;
    const Field *declared = field_in(inference->schema, column);
    if (declared) {
        *out = *declared;
        return STATUS_OK;
    }
    const Field *known = field_in(inference->hint ? inference->hint->schema : NULL, column);
    if (!known)
        known = field_in(state->all.dataset->schema, column);
    PartitionName *names = ARENA_ARRAY(state->set.arena, PartitionName, places->count);
    for (size_t index = 0; index < places->count; index++)
        names[index] = places->items[index].names.items[level];
    *out = (Field){.name = column};
    return partition_infer_type(names, places->count, known ? known->type : NULL, state->zone,
                                &out->type, err);
}

static Status add_level(Table *table, const Inference *inference, const Places *places,
                        size_t level, FieldList *fields, Error *err)
{
    Field field;
    TRY(type_level(table, inference, places, level, &field, err));
    for (size_t index = 0; index < fields->count; index++)
        if (name_equal(fields->items[index].name, field.name))
            return error_set(err, STATUS_INVALID, "the path %s has the partition column `%s` twice",
                             places->items[0].example, field.name);
    for (size_t index = 0; index < places->count; index++) {
        const Place *place = &places->items[index];
        const PartitionName *name = &place->names.items[level];
        if (type_is_nested(field.type) ||
            !partition_parse(name, field.type, table->state->zone, &place->values[level]))
            return error_set(err, STATUS_INVALID,
                             "%s: '%.*s' is not a value of the partition column `%s`, of type %s",
                             place->example, STR_ARGS(name->text), field.name,
                             TYPE_NAME(field.type));
    }
    if (field_in(table->state->all.dataset->schema, field.name))
        context_note(table->state->set.ctx,
                     "`%s` is both in the files and in their directories' names; the directories' "
                     "values are used",
                     field.name);
    LIST_PUSH(table->state->set.arena, fields, field);
    return STATUS_OK;
}

Status infer_table(Table *table, const Inference *inference, Walk *walk, Error *err)
{
    TableState *state = table->state;
    Arena *arena = state->set.arena;
    if (inference->hint)
        TRY(description_zone(state->set.ctx, inference->hint, &state->zone, err));
    Places places = {0};
    if (inference->base)
        TRY(find_places(arena, inference->base, &walk->files, &places, err));
    if (places.count > 0)
        TRY(check_places(&places, walk, err));
    TRY(open_files(table, inference, &walk->files, &places, err));

    /* Where the files have a partition column too, the directory wins. */
    Dataset *dataset = state->all.dataset;
    IndexList columns = data_columns(arena, dataset->schema, &places);
    FieldList fields = {0};
    for (size_t index = 0; index < columns.count; index++)
        LIST_PUSH(arena, &fields, dataset->schema->fields[columns.items[index]]);
    size_t level_count = places.count ? places.items[0].names.count : 0;
    for (size_t level = 0; level < level_count; level++)
        TRY(add_level(table, inference, &places, level, &fields, err));
    if (columns.count < dataset->schema->field_count)
        state->all.dataset = dataset_project(arena, dataset, columns);

    table->description = (TableDescription){
        .format = inference->format,
        .schema = type_struct(arena, fields.items, fields.count),
        .layout.partition_count = level_count,
        .options = inference->options,
        .inferred = true,
    };
    table_note_skipped(table, &walk->skipped);
    return STATUS_OK;
}
