/* Keeps the metastore's partitions in step with a table's files. */
#include <inttypes.h>
#include <stdlib.h>

#include "catalog/metastore/site.h"
#include "io/path.h"
#include "io/store.h"
#include "io/unique.h"

/* Each partition repeats the table's columns, so a call has fewer of a wide table's. */
static size_t batch_size(const Stored *stored)
{
    return 500 / (1 + stored->entry.description.schema->field_count / 100) + 1;
}

static NameList batch_of(const Stored *stored, NameList all, size_t first)
{
    return (NameList){all.items + first, MIN(all.count - first, batch_size(stored))};
}

static const char *location_of(const Object *partition)
{
    const char *location = field_text(field_get(partition, PARTITION_STORAGE), SD_LOCATION);
    return location && *location ? location_from_hive(location) : NULL;
}

/* ---- Reading ---- */

typedef struct Locator {
    Site site;
    Stored stored;
} Locator;

/* Once a table has moved, its partitions soon say nothing of where this statement's files lie. */
static Status check_not_moved(const Locator *locator, NameList found, Error *err)
{
    SCOPED(Arena) arena = {0};
    const Site *site = &locator->site;
    const char *root = locator->stored.entry.location;
    bool is_doubtful = false;
    for (size_t index = 0; index < found.count; index++)
        is_doubtful |= !found.items[index] || !path_is_within(found.items[index], root);
    if (!is_doubtful)
        return STATUS_OK;
    Object *now;
    TRY(hive_get_table(site->metastore, &arena, site->name, &now, err));
    if (is_same_table(locator->stored.table, now))
        return STATUS_OK;
    const char *moved_to = stored_location(now);
    for (size_t index = 0; index < found.count; index++)
        if (!moved_to || !found.items[index] || path_is_within(found.items[index], moved_to))
            return site_conflict(site, "replaced", err);
    return STATUS_OK;
}

static Status locate(void *state, Arena *arena, NameList names, const char **out, Error *err)
{
    const Locator *locator = state;
    for (size_t first = 0; first < names.count; first += batch_size(&locator->stored)) {
        SCOPED(Arena) scratch = {0};
        NameList batch = batch_of(&locator->stored, names, first);
        Object **partitions;
        TRY(hive_get_partitions(locator->site.metastore, &scratch, locator->site.name, batch,
                                &partitions, err));
        for (size_t index = 0; index < batch.count; index++) {
            const char *location = location_of(partitions[index]);
            out[first + index] = arena_keep(arena, location);
        }
    }
    return check_not_moved(locator, (NameList){out, names.count}, err);
}

static Status open_list(const Site *site, const Stored *stored, TrackedPartitions **out, Error *err)
{
    PartitionSource source = {locate, ARENA_NEW(site->arena, Locator, *site, *stored),
                              stored->entry.location};
    TRY(hive_partition_names(site->metastore, site->arena, site->name, &source.names, err));
    return tracked_open(site->ctx, site->arena, &stored->entry.description, &source, out, err);
}

Status partitions_open(const Site *site, const Stored *stored, TrackedPartitions **out, Error *err)
{
    *out = NULL;
    return stored->tracks_partitions ? open_list(site, stored, out, err) : STATUS_OK;
}

static Status measure(const Context *ctx, const char *location, Sizes *out, Error *err)
{
    SCOPED(Arena) arena = {0};
    Store *store;
    const char *path;
    StoreEntries entries;
    TRY(store_find(ctx, &arena, location, &store, &path, err));
    TRY(store->list(store, &arena, path, &entries, err));
    for (size_t index = 0; index < entries.count; index++) {
        const StoreEntry *entry = &entries.items[index];
        if (entry->kind == ENTRY_FILE && !file_name_is_hidden(entry->name, false)) {
            out->file_count++;
            out->size_bytes += entry->size_bytes;
        }
    }
    return STATUS_OK;
}

typedef struct Measuring {
    const Context *ctx;
    NameList locations;
    Sizes *sizes;
} Measuring;

static Status measure_one(void *state, size_t index, size_t worker, Error *err)
{
    (void)worker;
    Measuring *measuring = state;
    return measure(measuring->ctx, measuring->locations.items[index], &measuring->sizes[index],
                   err);
}

Status locations_measure(const Site *site, NameList locations, Sizes **out, Error *err)
{
    *out = ARENA_ARRAY(site->arena, Sizes, locations.count);
    if (locations.count == 0)
        return STATUS_OK;
    Store *store;
    const char *path;
    TRY(store_find(site->ctx, site->arena, locations.items[0], &store, &path, err));
    return store_for_each(store, locations.count, measure_one,
                          &(Measuring){site->ctx, locations, *out}, err);
}

/* ---- Writing ---- */

/* A partition's files. */
typedef struct Holding {
    const char *directory; /* the usual one, which tells its values */
    const char *location;
    Sizes sizes;
} Holding;

typedef LIST(Holding) Holdings;

static Object *partition_new(Arena *arena, const Stored *stored, const Holding *holding)
{
    TableName name = stored->entry.name;
    Object *partition =
        STRUCT_NEW(arena, texts_new(arena, hive_partition_values(arena, holding->directory)),
                   text_new(arena, name.database), text_new(arena, name.name));
    Object *storage = object_copy(arena, field_get(stored->table, TABLE_STORAGE));
    field_set(arena, partition, PARTITION_STORAGE, storage);
    storage_set_location(arena, field_struct(arena, partition, PARTITION_STORAGE),
                         holding->location);
    Object *parameters = field_map(arena, partition, PARTITION_PARAMETERS);
    parameters_set_sizes(arena, parameters, &holding->sizes);
    /* Without this, Hive 4 lists the directory and counts again. */
    map_set(arena, parameters, "numFilesErasureCoded", "0");
    return partition;
}

/* So that a writer that has stalled does not go on to change a later table's partitions. */
static Status check_still_there(const Site *site, const Stored *stored, Error *err)
{
    SCOPED(Arena) arena = {0};
    Object *now;
    TRY(hive_get_table(site->metastore, &arena, site->name, &now, err));
    return is_same_table(stored->table, now) ? STATUS_OK : site_conflict(site, "replaced", err);
}

static Status add_all(const Site *site, const Stored *stored, Holdings holdings, Error *err)
{
    for (size_t first = 0; first < holdings.count; first += batch_size(stored)) {
        SCOPED(Arena) arena = {0};
        ObjectList batch = {0};
        for (size_t at = first; at < holdings.count && batch.count < batch_size(stored); at++)
            LIST_PUSH(&arena, &batch, partition_new(&arena, stored, &holdings.items[at]));
        TRY(check_still_there(site, stored, err));
        TRY(hive_add_partitions(site->metastore, site->name, batch, err));
    }
    return STATUS_OK;
}

static Status drop_all(const Site *site, const Stored *stored, NameList names, Error *err)
{
    for (size_t first = 0; first < names.count; first += batch_size(stored)) {
        TRY(check_still_there(site, stored, err));
        TRY(hive_drop_partitions(site->metastore, site->name, batch_of(stored, names, first), err));
    }
    return STATUS_OK;
}

/* Registered partitions, and what each is to hold. */
typedef struct Updates {
    NameList names;
    Holdings holdings;
} Updates;

static void updates_add(Arena *arena, Updates *updates, const char *name, Holding holding)
{
    LIST_PUSH(arena, &updates->names, name);
    LIST_PUSH(arena, &updates->holdings, holding);
}

/* Returns whether it was otherwise. */
static bool partition_update(Arena *arena, Object *partition, const Holding *holding)
{
    const char *location = location_of(partition);
    bool moves = !location || strcmp(location, holding->location) != 0;
    if (moves)
        storage_set_location(arena, field_struct(arena, partition, PARTITION_STORAGE),
                             holding->location);
    Object *parameters = field_map(arena, partition, PARTITION_PARAMETERS);
    bool is_resized = parameters_set_sizes(arena, parameters, &holding->sizes);
    map_set(arena, parameters, KEY_DDL_TIME, NULL);
    return moves || is_resized;
}

static Status update_all(const Site *site, const Stored *stored, const Updates *updates, Error *err)
{
    for (size_t first = 0; first < updates->names.count; first += batch_size(stored)) {
        SCOPED(Arena) arena = {0};
        NameList names = batch_of(stored, updates->names, first);
        Object **found;
        TRY(hive_get_partitions(site->metastore, &arena, site->name, names, &found, err));
        ObjectList changed = {0};
        for (size_t index = 0; index < names.count; index++)
            if (found[index] &&
                partition_update(&arena, found[index], &updates->holdings.items[first + index]))
                LIST_PUSH(&arena, &changed, found[index]);
        if (changed.count > 0)
            TRY(check_still_there(site, stored, err));
        TRY(hive_alter_partitions(site->metastore, site->name, changed, err));
    }
    return STATUS_OK;
}

static const char *usual_location(Arena *arena, const Stored *stored, const char *directory)
{
    return path_join(arena, stored->entry.location, path_parent(arena, directory));
}

/* A server that fails to add a partition, because another writer just has, deletes the directory
 * if it had made it, with any files that the other has committed there. So it must find one. On an
 * object store that takes a file. */
typedef struct Reservation {
    Store *store;
    NameList directories;
    const char *placeholder;
} Reservation;

static Status reserve_one(void *state, size_t index, size_t worker, Error *err)
{
    (void)worker;
    const Reservation *reservation = state;
    SCOPED(Arena) arena = {0};
    Store *store = reservation->store;
    const char *directory = reservation->directories.items[index];
    NameList made = {0};
    if (!store->is_flat)
        return store_make_directories(store, &arena, directory, &made, err);
    return store_write(store, path_join(&arena, directory, reservation->placeholder), str_of(""),
                       err);
}

static Status release_reservation(Arena *arena, const Reservation *reservation, Error *err)
{
    NameList files = {0};
    for (size_t index = 0; reservation->store->is_flat && index < reservation->directories.count;
         index++)
        LIST_PUSH(
            arena, &files,
            path_join(arena, reservation->directories.items[index], reservation->placeholder));
    return store_remove_all(reservation->store, &files, ENTRY_FILE, err);
}

static Status add_unfilled(const Site *site, const Stored *stored, Holdings holdings, Error *err)
{
    Arena *arena = site->arena;
    Reservation reservation = {0};
    const char *root;
    uint64_t number;
    TRY(store_resolve(site->ctx, arena, stored->entry.location, &reservation.store, &root, err));
    TRY(unique_number(&number, err));
    reservation.placeholder = arena_printf(arena, ".pail-%016" PRIx64, number);
    for (size_t index = 0; index < holdings.count; index++)
        LIST_PUSH(arena, &reservation.directories,
                  path_join(arena, root, path_parent(arena, holdings.items[index].directory)));
    TRY(store_for_each(reservation.store, holdings.count, reserve_one, &reservation, err));
    TRY(add_all(site, stored, holdings, err));
    return release_reservation(arena, &reservation, err);
}

/* An empty partition does no harm, while rows in one that is not registered would be missed. */
Status partitions_announce(const Site *site, const Stored *stored, const TrackedPartitions *changed,
                           Error *err)
{
    Holdings added = {0};
    for (size_t index = 0; index < changed->written.count; index++) {
        const TouchedPartition *written = &changed->written.items[index];
        if (!tracked_find(changed, written->directory))
            LIST_PUSH(site->arena, &added,
                      (Holding){written->directory,
                                usual_location(site->arena, stored, written->directory),
                                {written->file_count, written->size_bytes}});
    }
    return added.count ? add_unfilled(site, stored, added, err) : STATUS_OK;
}

static Status holdings_measure(const Site *site, Holdings holdings, Error *err)
{
    NameList locations = {0};
    for (size_t index = 0; index < holdings.count; index++)
        LIST_PUSH(site->arena, &locations, holdings.items[index].location);
    Sizes *sizes;
    TRY(locations_measure(site, locations, &sizes, err));
    for (size_t index = 0; index < holdings.count; index++)
        holdings.items[index].sizes = sizes[index];
    return STATUS_OK;
}

/* Registers those that have files. */
static Status add_filled(const Site *site, const Stored *stored, Holdings holdings, Error *err)
{
    TRY(holdings_measure(site, holdings, err));
    Holdings filled = {0};
    for (size_t index = 0; index < holdings.count; index++)
        if (holdings.items[index].sizes.file_count > 0)
            LIST_PUSH(site->arena, &filled, holdings.items[index]);
    return add_all(site, stored, filled, err);
}

/* Splits `directories` into the partitions that are registered now, and the rest. */
static Status find_registered(const Site *site, const Stored *stored, NameList directories,
                              Updates *registered, Holdings *missing, Error *err)
{
    Arena *arena = site->arena;
    TrackedPartitions *now;
    TRY(open_list(site, stored, &now, err));
    TrackedList found = {0};
    for (size_t index = 0; index < directories.count; index++) {
        const char *directory = directories.items[index];
        TrackedPartition *partition = tracked_find(now, directory);
        if (partition)
            LIST_PUSH(arena, &found, partition);
        else
            LIST_PUSH(arena, missing,
                      (Holding){directory, usual_location(arena, stored, directory)});
    }
    TRY(tracked_locate(now, found, err));
    for (size_t index = 0; index < found.count; index++)
        updates_add(arena, registered, found.items[index]->name,
                    (Holding){found.items[index]->directory, found.items[index]->location});
    return STATUS_OK;
}

/* One writer may drop a partition as empty while another fills it. Each looks at what the other
 * changes after making its own change, so one of them registers it again. */
Status partitions_refresh(const Site *site, const Stored *stored, const TrackedPartitions *changed,
                          bool drops_empty, Error *err)
{
    Arena *arena = site->arena;
    NameList touched = {0}, emptied = {0};
    for (size_t index = 0; index < changed->written.count; index++)
        LIST_PUSH(arena, &touched, changed->written.items[index].directory);
    for (size_t index = 0; index < changed->overwritten.count; index++)
        LIST_PUSH(arena, &touched, changed->overwritten.items[index]);
    paths_sort_unique(&touched);
    Updates registered = {0}, kept = {0};
    Holdings missing = {0};
    TRY(find_registered(site, stored, touched, &registered, &missing, err));
    TRY(holdings_measure(site, registered.holdings, err));
    for (size_t index = 0; index < registered.names.count; index++) {
        Holding holding = registered.holdings.items[index];
        if (holding.sizes.file_count > 0 || !drops_empty) {
            updates_add(arena, &kept, registered.names.items[index], holding);
            continue;
        }
        LIST_PUSH(arena, &emptied, registered.names.items[index]);
        LIST_PUSH(arena, &missing, holding);
    }
    TRY(drop_all(site, stored, emptied, err));
    TRY(add_filled(site, stored, missing, err));
    return update_all(site, stored, &kept, err);
}

/* ---- Whole tables ---- */

static int compare_holdings(const void *a, const void *b)
{
    return strcmp(((const Holding *)a)->directory, ((const Holding *)b)->directory);
}

/* The partition directories that have files, by their usual names. */
static Status survey(const Site *site, const Stored *stored, const TrackedPartitions *list,
                     Holdings *out, Error *err)
{
    Arena *arena = site->arena;
    const TableDescription *description = &stored->entry.description;
    Table *table;
    FileSet files;
    Store *store;
    const char *root;
    TRY(store_resolve(site->ctx, arena, stored->entry.location, &store, &root, err));
    TRY(table_open(site->ctx, arena, root, description, &table, err));
    TRY(table_files(table, NULL, &files, err));
    *out = (Holdings){0};
    for (size_t index = 0; index < files.file_count; index++) {
        const TableFile *file = &files.files[index];
        if (index == 0 || file->partition != files.files[index - 1].partition) {
            SCOPED(Buffer) usual = {0};
            TRY(layout_partition_path(&usual, description->schema, &description->layout,
                                      file->partition, list->zone, err));
            const char *way = path_parent(arena, file->info.path) + strlen(root) + 1;
            LIST_PUSH(arena, out,
                      (Holding){arena_text(arena, buffer_str(&usual)),
                                path_join(arena, stored->entry.location, way)});
        }
        out->items[out->count - 1].sizes.file_count++;
        out->items[out->count - 1].sizes.size_bytes += file->info.size_bytes;
    }
    if (out->count > 1)
        qsort(out->items, out->count, sizeof *out->items, compare_holdings);
    for (size_t index = 1; index < out->count; index++)
        if (compare_holdings(&out->items[index - 1], &out->items[index]) == 0)
            return error_set(err, STATUS_INVALID,
                             "%s and %s are the same partition, and the metastore can hold only "
                             "one location for it; move their files into one directory",
                             out->items[index - 1].location, out->items[index].location);
    return STATUS_OK;
}

Status partitions_mirror(const Site *site, const Stored *stored, Error *err)
{
    Arena *arena = site->arena;
    TrackedPartitions *list;
    Holdings found, added = {0};
    TRY(open_list(site, stored, &list, err));
    TRY(survey(site, stored, list, &found, err));
    Updates kept = {0};
    for (size_t index = 0; index < found.count; index++) {
        const TrackedPartition *partition = tracked_find(list, found.items[index].directory);
        if (partition)
            updates_add(arena, &kept, partition->name, found.items[index]);
        else
            LIST_PUSH(arena, &added, found.items[index]);
    }
    TRY(update_all(site, stored, &kept, err));
    TRY(add_all(site, stored, added, err));
    paths_sort_unique(&kept.names);
    NameList others = {0};
    for (size_t index = 0; index < list->all.count; index++)
        if (!paths_contain(&kept.names, list->all.items[index]->name))
            LIST_PUSH(arena, &others, list->all.items[index]->name);
    return drop_all(site, stored, others, err);
}

static Status list_vanished(const Site *site, const TrackedPartitions *list, NameList *out,
                            Error *err)
{
    for (size_t index = 0; index < list->all.count; index++) {
        Store *store;
        const char *path;
        bool exists;
        TRY(context_check(site->ctx, err));
        TRY(store_find(site->ctx, site->arena, list->all.items[index]->location, &store, &path,
                       err));
        TRY(store_exists(store, path, &exists, err));
        if (!exists)
            LIST_PUSH(site->arena, out, list->all.items[index]->name);
    }
    return STATUS_OK;
}

/* A directory that is another partition's location, as after a rename, would be read twice. */
static Status list_unregistered(const Site *site, const Stored *stored,
                                const TrackedPartitions *list, Holdings *out, Error *err)
{
    NameList taken = {0};
    for (size_t index = 0; index < list->all.count; index++)
        LIST_PUSH(site->arena, &taken, list->all.items[index]->location);
    paths_sort_unique(&taken);
    Holdings found;
    TRY(survey(site, stored, list, &found, err));
    for (size_t index = 0; index < found.count; index++)
        if (!tracked_find(list, found.items[index].directory) &&
            !paths_contain(&taken, found.items[index].location))
            LIST_PUSH(site->arena, out, found.items[index]);
    return STATUS_OK;
}

Status partitions_repair(const Site *site, const Stored *stored, bool adds, bool drops, Error *err)
{
    TrackedPartitions *list;
    NameList vanished = {0};
    Holdings added = {0};
    TRY(open_list(site, stored, &list, err));
    TRY(tracked_locate(list, list->all, err));
    if (drops)
        TRY(list_vanished(site, list, &vanished, err));
    if (adds)
        TRY(list_unregistered(site, stored, list, &added, err));
    TRY(drop_all(site, stored, vanished, err));
    TRY(add_all(site, stored, added, err));
    if (added.count || vanished.count)
        context_note(site->ctx, "%s.%s: added %zu partition%s and dropped %zu", site->name.database,
                     site->name.name, added.count, added.count == 1 ? "" : "s", vanished.count);
    return STATUS_OK;
}
