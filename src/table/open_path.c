/* Opens tables by path. One directory that describes itself, or a partition of one, is that table;
 * anything else is worked out from the files. */

#include "io/path.h"
#include "table/delta/delta.h"
#include "table/infer.h"
#include "table/source.h"

/* As in Spark, the partition columns that lead to a subdirectory are not part of it. */
static bool describe_folder(Arena *arena, const Folder *folder, TableDescription *out)
{
    const TableDescription *own = folder->snapshot->base.description;
    if (!own)
        return false;
    size_t depth = 0;
    for (const char *at = folder->prefix; *at; at++)
        depth += *at == '/';
    if (depth > own->layout.partition_count)
        return false;
    size_t first_partition = description_data_count(own);
    FieldList fields = {0};
    for (size_t column = 0; column < own->schema->field_count; column++)
        if (column < first_partition || column >= first_partition + depth)
            LIST_PUSH(arena, &fields, own->schema->fields[column]);
    *out = *own;
    out->schema = type_struct(arena, fields.items, fields.count);
    out->layout.partition_count -= depth;
    return true;
}

static Options overlay(Arena *arena, const Options *under, const Options *over)
{
    Options merged = {0};
    options_set_all(arena, &merged, under);
    options_set_all(arena, &merged, over);
    return merged;
}

/* The deepest directory that holds all the sources, or NULL if one is a pipe. */
static const char *common_base(Arena *arena, const Source *sources, size_t count)
{
    const char *base = sources[0].base;
    for (size_t index = 1; base && index < count; index++) {
        const char *other = sources[index].base;
        if (!other)
            return NULL;
        while (!path_is_within(other, base))
            base = path_parent(arena, base);
    }
    return base;
}

static Status no_files(const Table *table, const Inference *inference, const Walk *walk, Error *err)
{
    NameList reasons = skipped_explain(table->state->set.arena, &walk->skipped, inference->format);
    return error_set(err, STATUS_NOT_FOUND, "%s has no %s files%s%s", table->location,
                     inference->format ? inference->format->name : "data",
                     reasons.count ? "; " : "", reasons.count ? reasons.items[0] : "");
}

static Status open_inferred(Table *table, const Source *sources, size_t count, Inference *inference,
                            Error *err)
{
    SnapshotSet *set = &table->state->set;
    bool recursive = false;
    TRY(options_get_bool(&inference->options, "recursiveFileLookup", &recursive, err));
    const char *base = options_get(&inference->options, "basePath");
    Store *store;
    if (base && !recursive)
        TRY(store_resolve(set->ctx, set->arena, base, &store, &inference->base, err));
    else if (!recursive)
        inference->base = common_base(set->arena, sources, count);

    Walk walk = {0};
    for (size_t index = 0; index < count; index++)
        TRY(source_walk(set, &sources[index], recursive, &walk, err));
    TRY(infer_files(inference, &walk, err));
    if (walk.files.count == 0 && !(inference->schema && inference->format))
        return no_files(table, inference, &walk, err);
    inference->hint = set->opened.count ? set->opened.items[0]->base.description : NULL;
    return infer_table(table, inference, &walk, err);
}

static const char *name_paths(Arena *arena, const NameList *paths)
{
    const char *first = strcmp(paths->items[0], "-") == 0 ? "standard input" : paths->items[0];
    return paths->count > 1 ? arena_printf(arena, "%s and %zu more", first, paths->count - 1)
                            : first;
}

Status options_refuse_storage(const Options *options, Error *err)
{
    static const char *const prefixes[] = {"fs.", "dfs.", "spark.hadoop."};
    for (size_t index = 0; index < options->count; index++)
        for (size_t prefix = 0; prefix < COUNT_OF(prefixes); prefix++)
            if (key_starts_with(options->items[index].key, prefixes[prefix]))
                return error_set(
                    err, STATUS_INVALID,
                    "%s: storage settings and credentials are not options or properties "
                    "of a table; use SET spark.hadoop.KEY",
                    options->items[index].key);
    return STATUS_OK;
}

Status table_open_paths(const Context *ctx, Arena *arena, const PathRequest *request, Table **out,
                        Error *err)
{
    size_t count = request->paths.count;
    if (count == 0)
        return error_set(err, STATUS_INVALID, "no path was given");
    TRY(options_refuse_storage(&request->options, err));
    Inference inference = {request->format, request->schema, request->options};
    const char *format = options_get(&request->options, "format");
    if (format && !inference.format)
        TRY(format_find(format, &inference.format, err));
    if (format_is_delta(inference.format))
        return delta_open_paths(ctx, arena, request, out, err);
    bool merges = false;
    TRY(options_get_bool(&request->options, "mergeSchema", &merges, err));

    Table *table = *out = table_new(ctx, arena, name_paths(arena, &request->paths));
    Source *sources = ARENA_ARRAY(arena, Source, count);
    for (size_t index = 0; index < count; index++)
        TRY(source_open(&table->state->set, request->paths.items[index], &sources[index], err));

    bool is_delta = false;
    if (count == 1 && sources->folder && !sources->is_glob && !inference.format)
        TRY(delta_log_exists(ctx, request->paths.items[0], &is_delta, err));
    if (is_delta)
        return delta_open_paths(ctx, arena, request, out, err);
    TableDescription own;
    if (count == 1 && sources->folder && !sources->is_glob &&
        describe_folder(arena, sources->folder, &own) &&
        (!inference.format || inference.format == own.format)) {
        inference.format = own.format;
        inference.options = own.options = overlay(arena, &own.options, &request->options);
        if (!merges && !table_listing_option(&own.options) &&
            (!request->schema || type_equal(request->schema, own.schema)))
            return table_declare(table, sources->folder, &own, err);
    }
    return open_inferred(table, sources, count, &inference, err);
}

Status table_find(const Context *ctx, Arena *arena, const char *location, const FileFormat *format,
                  Table **out, Error *err)
{
    TRY(delta_find(ctx, arena, location, out, err));
    if (*out || format_is_delta(format))
        return STATUS_OK;
    Table *table = table_new(ctx, arena, location);
    TableRoot directory;
    Folder *top;
    TRY(store_resolve(ctx, arena, location, &directory.store, &directory.path, err));
    TRY(snapshot_open_folder(&table->state->set, directory, &top, err));
    TableDescription own;
    if (describe_folder(arena, top, &own)) {
        *out = table;
        return table_declare(table, top, &own, err);
    }
    Inference inference = {.format = format, .base = directory.path};
    Walk walk = {0};
    TRY(walk_all(top, false, &walk, err));
    TRY(infer_files(&inference, &walk, err));
    if (walk.files.count == 0) {
        snapshot_release(top->snapshot);
        return STATUS_OK;
    }
    *out = table;
    return infer_table(table, &inference, &walk, err);
}
