/* A table whose files are what its directory holds. */

#include "io/path.h"
#include "table/table_state.h"
#include "table/tracked.h"

static const char *const listing_options[] = {"basePath", "recursiveFileLookup", "pathGlobFilter"};
static const char *const table_options[] = {"path", "format", "maxRecordsPerFile",
                                            "partitionOverwriteMode", "mergeSchema"};

Options table_format_options(Arena *arena, const Options *options)
{
    Options kept = {0};
    for (size_t index = 0; index < options->count; index++) {
        const char *key = options->items[index].key;
        if (!NAME_IN(key, listing_options) && !NAME_IN(key, table_options))
            LIST_PUSH(arena, &kept, options->items[index]);
    }
    return kept;
}

const char *table_listing_option(const Options *options)
{
    for (size_t index = 0; index < COUNT_OF(listing_options); index++)
        if (options_get(options, listing_options[index]))
            return listing_options[index];
    return NULL;
}

Table *table_new(const Context *ctx, Arena *arena, const char *location)
{
    TableState *state = ARENA_NEW(arena, TableState, .set = {ctx, arena}, .zone = ctx->zone,
                                  .checked_lock = PTHREAD_MUTEX_INITIALIZER);
    arena_defer(arena, table_forget_checked, state);
    return ARENA_NEW(arena, Table, .location = location, .kind = &DIRECTORY_TABLE, .state = state);
}

Status table_declare(Table *table, Folder *top, const TableDescription *description, Error *err)
{
    table->description = *description;
    table->state->top = top;
    return description_zone(table->state->set.ctx, description, &table->state->zone, err);
}

/* As in Spark, a table may be declared over one file. It cannot be written to. */
static Status open_single_file(const Context *ctx, Arena *arena, const char *location,
                               const TableDescription *description, Table **out, Error *err)
{
    LayoutNames layout = layout_names(arena, description->schema, &description->layout);
    if (!layout_names_empty(&layout))
        return error_set(err, STATUS_INVALID,
                         "%s is one file, so a table over it can have no partitions or buckets",
                         location);
    PathRequest request = {.format = description->format,
                           .schema = description->schema,
                           .options = description->options};
    LIST_PUSH(arena, &request.paths, location);
    TRY(table_open_paths(ctx, arena, &request, out, err));
    (*out)->description = *description;
    return STATUS_OK;
}

Status directory_table_open(const Context *ctx, Arena *arena, const char *location,
                            const TableDescription *description, Table **out, Error *err)
{
    const char *option = table_listing_option(&description->options);
    if (option)
        return error_set(err, STATUS_UNSUPPORTED,
                         "the option %s is for files read by path or through a temporary view",
                         option);
    Table *table = table_new(ctx, arena, location);
    TableRoot directory;
    Folder *top;
    TRY(store_resolve(ctx, arena, location, &directory.store, &directory.path, err));
    StoreEntry entry;
    TRY(directory.store->stat(directory.store, directory.path, &entry, err));
    if (entry.kind == ENTRY_FILE)
        return open_single_file(ctx, arena, location, description, out, err);
    TRY(snapshot_open_folder(&table->state->set, directory, &top, err));

    const Commit *latest = &top->snapshot->base;
    if (latest->kind == COMMIT_DROP && description->definition != 0)
        return error_set(err, STATUS_NOT_FOUND, "the table at %s has been dropped", location);
    const TableDescription *own = top == top->snapshot->top ? latest->description : NULL;
    bool was_replaced = own && !description->outranks_directory && own->definition != 0 &&
                        own->definition != description->definition;
    *out = table;
    return table_declare(table, top, was_replaced ? own : description, err);
}

static uint64_t version_of(const Table *table)
{
    return table->state->top ? table->state->top->snapshot->base.version : 0;
}

bool table_is_settled(const Table *table)
{
    return !table->state || !table->state->top || !table->state->top->snapshot->unapplied;
}

TableFile table_file_of(const FoundFile *found, size_t index)
{
    return (TableFile){found->info, index, found->partition,
                       file_name_bucket(path_name(found->info.path))};
}

void table_note_skipped(const Table *table, const Skipped *skipped)
{
    TableState *state = table->state;
    if (state->has_noted)
        return;
    NameList lines = skipped_explain(state->set.arena, skipped, table->description.format);
    for (size_t index = 0; index < lines.count; index++)
        context_note(state->set.ctx, "%s", lines.items[index]);
    state->has_noted = lines.count > 0;
}

/* An unmounted disk must not pass for an empty table. */
static Status check_directory(const Table *table, Error *err)
{
    const Folder *top = table->state->top;
    Store *store = top->snapshot->root.store;
    StoreEntry entry;
    TRY(store->stat(store, top->path, &entry, err));
    if (entry.kind != ENTRY_DIRECTORY || top->snapshot->is_absent)
        return error_set(err, STATUS_NOT_FOUND, "the table's directory %s does not exist",
                         top->path);
    return STATUS_OK;
}

static Status list_declared(Table *table, const Pruner *pruner, FileSet *out, Error *err)
{
    TableState *state = table->state;
    Walk walk;
    TRY(walk_partitions(state->top, &table->description, state->zone, pruner, &walk, err));
    if (state->top->entries.count == 0)
        TRY(check_directory(table, err));
    table_note_skipped(table, &walk.skipped);
    TableFile *files = ARENA_ARRAY(state->set.arena, TableFile, walk.files.count);
    size_t count = 0;
    for (size_t index = 0; index < walk.files.count; index++) {
        files[count] = table_file_of(&walk.files.items[index], count);
        count += files[count].info.size_bytes > 0;
    }
    *out = (FileSet){NULL, files, count, walk.unlisted_directories};
    return STATUS_OK;
}

static Status open_dataset(Table *table, FileSet *set, Error *err)
{
    TableState *state = table->state;
    Arena *arena = state->set.arena;
    for (size_t index = 0; index < state->given.count; index++) {
        if (file_sets_equal(&state->given.items[index], set)) {
            set->dataset = state->given.items[index].dataset;
            return STATUS_OK;
        }
    }
    const TableDescription *description = &table->description;
    FileInfo *infos = ARENA_ARRAY(arena, FileInfo, set->file_count);
    for (size_t index = 0; index < set->file_count; index++)
        infos[index] = set->files[index].info;
    Options *options = ARENA_ARRAY(arena, Options, 1);
    *options = table_format_options(arena, &description->options);
    DatasetRequest *request = ARENA_NEW(arena, DatasetRequest, infos, set->file_count, options,
                                        description_data_schema(arena, description));
    TRY(description->format->open_dataset(state->set.ctx, arena, request, &set->dataset, err));
    LIST_PUSH(arena, &state->given, *set);
    return STATUS_OK;
}

static Status list_files(Table *table, const PartitionFilter *filter, FileSet *out, Error *err)
{
    TableState *state = table->state;
    state->set.was_read = true;
    if (!state->top || state->all.dataset) {
        *out = state->all;
        return file_set_filter(state->set.arena, &table->description, filter, out, err);
    }
    Filtering filtering = {description_partitions(&table->description), filter};
    TRY(list_declared(table, filter ? &(Pruner){filtering_apply, &filtering} : NULL, out, err));
    TRY(open_dataset(table, out, err));
    if (!filter)
        state->all = *out;
    return STATUS_OK;
}

static Status list_partitions(Table *table, NameList *out, Error *err)
{
    TableState *state = table->state;
    if (table->description.tracked && state->top) {
        *out = tracked_directories(state->set.arena, table->description.tracked);
        return STATUS_OK;
    }
    FileSet set = state->all;
    if (state->top)
        TRY(list_declared(table, NULL, &set, err));
    return file_set_partitions(state->set.arena, &table->description, &set, state->zone, out, err);
}

/* It is like an inferred table, whose files are all known. Its parent keeps them readable. */
static Status make_subset(Arena *arena, const Table *table, const TableFile *const *files,
                          size_t count, bool to_rewrite, Table **out, Error *err)
{
    (void)to_rewrite;
    const TableState *state = table->state;
    TableFile *chosen = ARENA_ARRAY(arena, TableFile, count);
    for (size_t index = 0; index < count; index++) {
        chosen[index] = *files[index];
        if (state->top)
            chosen[index].index = index;
    }
    Table *subset = *out = table_new(state->set.ctx, arena, table->location);
    subset->description = table->description;
    subset->state->zone = state->zone;
    subset->state->all = (FileSet){state->all.dataset, chosen, count};
    return state->top ? open_dataset(subset, &subset->state->all, err) : STATUS_OK;
}

const TableKind DIRECTORY_TABLE = {version_of, list_files, list_partitions, make_subset};
