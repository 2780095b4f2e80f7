/* The catalog in a Hive Metastore, which Spark and Hive read and change too. */
#include "catalog/metastore/transition.h"
#include "io/path.h"
#include "table/log.h"

static Site site_of(const Context *ctx, Arena *arena, Catalog *catalog, TableName name)
{
    return (Site){ctx, arena, (Metastore *)catalog, name};
}

static Status get(const Context *ctx, Arena *arena, Catalog *catalog, TableName name,
                  CatalogEntry *out, Table **table, Error *err)
{
    Site site = site_of(ctx, arena, catalog, name);
    Stored stored;
    for (*table = NULL; !*table;) {
        TRY(site_find_stored(&site, TO_READ, &stored, err));
        if (stored.entry.kind == RELATION_VIEW)
            break;
        TRY(site_open(&site, &stored, table, err));
    }
    *out = stored.entry;
    if (*table && !location_is_remote(out->location)) /* elsewhere a look costs round trips */
        directory_clear_successor(&site, out);
    if (stored.is_hive_bucketed)
        context_note(ctx, "%s.%s is read as unbucketed: its buckets are Hive's, not Spark's",
                     name.database, name.name);
    return STATUS_OK;
}

static Status list(const Context *ctx, Arena *arena, Catalog *catalog, const char *database,
                   Purpose purpose, CatalogEntries *out, Error *err)
{
    (void)purpose;
    TRY(context_check(ctx, err));
    NameList names, views;
    TRY(hive_list_tables((Metastore *)catalog, arena, database, &names, &views, err));
    *out = (CatalogEntries){0};
    for (size_t index = 0; index < names.count; index++) {
        const char *name = names.items[index];
        RelationKind kind = paths_contain(&views, name) ? RELATION_VIEW : RELATION_MANAGED;
        LIST_PUSH(arena, out, (CatalogEntry){{database, name}, kind});
    }
    return STATUS_OK;
}

static Status check_free(const Context *ctx, Catalog *catalog, TableName name, Error *err)
{
    SCOPED(Arena) arena = {0};
    Site site = site_of(ctx, &arena, catalog, name);
    Object *table;
    TRY(site_find(&site, TO_WRITE, &table, err));
    return table ? name_taken(&(CatalogEntry){name, stored_kind(table)}, err) : STATUS_OK;
}

static Status edit_view(const void *state, Arena *arena, Object *table, bool *is_wanted, Error *err)
{
    const CatalogEntry *view = state;
    if (stored_kind(table) != RELATION_VIEW)
        return name_taken(&(CatalogEntry){view->name}, err);
    *is_wanted = true;
    TRY(stored_annotate(arena, table, view, err));
    return stored_define_view(arena, table, view, err);
}

static Status add_view(const Site *site, const CatalogEntry *view, bool replace, Error *err)
{
    Object *table = NULL;
    if (replace)
        TRY(hive_edit_table(site->metastore, site->arena, site->name, edit_view, view, &table,
                            err));
    if (table)
        return STATUS_OK;
    Database database;
    TRY(catalog_get_database(site->arena, &site->metastore->catalog, site->name.database, &database,
                             err));
    TRY(check_free(site->ctx, &site->metastore->catalog, site->name, err));
    TRY(stored_new(site->arena, view, site->metastore->user, &table, err));
    TRY(stored_define_view(site->arena, table, view, err));
    return hive_create_table(site->metastore, site->name, table, err);
}

/* It is recorded as a table that has been switched to its files, and finished as one. */
static Status adopt(const Site *site, const CatalogEntry *stated, Error *err)
{
    CatalogEntry entry = *stated;
    const TableDescription *description = &entry.description;
    if (strcmp(description->format->name, "csv") == 0 &&
        !options_get(&description->options, "header"))
        return error_set(err, STATUS_INVALID,
                         "Spark cannot tell whether the files in %s have a header; say so with "
                         "OPTIONS (header 'true') or 'false'",
                         entry.location);
    Mark mark = {PHASE_SWITCHED, .is_delta = description_is_delta(description),
                 .to = entry.location};
    if (mark.is_delta)
        entry.properties = (Options){0};
    Object *table;
    TRY(check_free(site->ctx, &site->metastore->catalog, site->name, err));
    TRY(stored_new(site->arena, &entry, site->metastore->user, &table, err));
    TRY(stored_define_table(site->arena, table, entry.location, description, err));
    if (description->layout.partition_count == 0 || mark.is_delta)
        return hive_create_table(site->metastore, site->name, table, err);
    TRY(log_new_change_id(&mark.definition, err));
    mark_put(site->arena, table, &mark, PHASE_SWITCHED);
    TRY(hive_create_table(site->metastore, site->name, table, err));
    if (transition_finish(site, &mark, err) == STATUS_OK)
        return STATUS_OK;
    return error_prefix(err, "the table %s.%s is there, but its partitions are not registered: ",
                        site->name.database, site->name.name);
}

static Status add(const Context *ctx, Catalog *catalog, const CatalogEntry *entry, bool replace,
                  Error *err)
{
    SCOPED(Arena) arena = {0};
    Site site = site_of(ctx, &arena, catalog, entry->name);
    return entry->kind == RELATION_VIEW ? add_view(&site, entry, replace, err)
                                        : adopt(&site, entry, err);
}

static Status begin_change(const Context *ctx, Arena *arena, Catalog *catalog,
                           const CatalogEntry *entry, const ChangeRequest *request, Change **out,
                           Error *err)
{
    Site site = site_of(ctx, arena, catalog, entry->name);
    return site_begin_change(&site, entry, request, out, err);
}

typedef struct Drop {
    Site site;
    Stored stored;
    bool is_gone;
} Drop;

/* The record goes first, so that no file is deleted of a table that the server will not drop. This
 * runs once the files are listed, so they are this table's and not a successor's. */
static Status drop_record(void *state, const TableDescription *description, Error *err)
{
    (void)description;
    Drop *drop = state;
    const Site *site = &drop->site;
    Object *now;
    TRY(site_find(site, TO_WRITE, &now, err));
    if (drop->is_gone ? now != NULL : !is_same_table(drop->stored.table, now))
        return error_set(err, STATUS_EXISTS, "another writer has just replaced the table %s.%s",
                         site->name.database, site->name.name);
    if (now && hive_drop_table(site->metastore, site->name, err) != STATUS_OK)
        return error_prefix(err, "the files in %s are kept: ", drop->stored.entry.location);
    drop->is_gone = true;
    return STATUS_OK;
}

static Status drop_managed(Drop *drop, Error *err)
{
    const CatalogEntry *entry = &drop->stored.entry;
    directory_clear_successor(&drop->site, entry);
    CatalogTerms terms = {.before_commit = drop_record, .state = drop};
    Status status = directory_drop(&drop->site, entry->location, &entry->description, terms, err);
    if (status == STATUS_OK || !drop->is_gone)
        return status;
    context_note(drop->site.ctx, "the table is dropped, but its files stay in %s: %s",
                 entry->location, err->message);
    return STATUS_OK;
}

static Status drop(const Context *ctx, Catalog *catalog, TableName name, bool view, Error *err)
{
    SCOPED(Arena) arena = {0};
    Drop drop = {site_of(ctx, &arena, catalog, name)};
    Object *table = NULL;
    Status status = site_find(&drop.site, TO_WRITE, &table, err);
    /* A transition that cannot be finished must not make an external table impossible to drop. */
    if (status == STATUS_INVALID && table && stored_kind(table) == RELATION_EXTERNAL)
        status = STATUS_OK;
    TRY(status);
    if (!table)
        return name_missing(&arena, catalog, name, err);
    TRY(name_check_drop(&(CatalogEntry){name, stored_kind(table)}, view, err));
    if (!view)
        TRY(stored_read(&arena, name, table, &drop.stored, err));
    return stored_kind(table) == RELATION_MANAGED ? drop_managed(&drop, err)
                                                  : hive_drop_table(drop.site.metastore, name, err);
}

/* Alters a table that pail can use, once no transition is under way. */
static Status edit_settled(const Site *site, TableEdit edit, const void *state, Error *err)
{
    Stored stored;
    TRY(site_find_stored(site, TO_WRITE, &stored, err));
    return hive_edit_table(site->metastore, site->arena, site->name, edit, state, NULL, err);
}

static Status edit_properties(const void *state, Arena *arena, Object *table, bool *is_wanted,
                              Error *err)
{
    *is_wanted = true;
    return stored_set_properties(arena, table, state, err);
}

static Status alter_properties(const Context *ctx, Catalog *catalog, TableName name,
                               const Options *set, const NameList *unset, Error *err)
{
    SCOPED(Arena) arena = {0};
    Options changes = {0};
    for (size_t index = 0; index < unset->count; index++)
        LIST_PUSH(&arena, &changes, (Option){unset->items[index], NULL});
    for (size_t index = 0; index < set->count; index++)
        LIST_PUSH(&arena, &changes, set->items[index]);
    Site site = site_of(ctx, &arena, catalog, name);
    return edit_settled(&site, edit_properties, &changes, err);
}

static Status edit_repaired(const void *state, Arena *arena, Object *table, bool *is_wanted,
                            Error *err)
{
    (void)err;
    const Stored *stored = state;
    Object *parameters = field_map(arena, table, TABLE_PARAMETERS);
    bool has_stale_sizes = parameters_set_sizes(arena, parameters, NULL);
    *is_wanted =
        is_same_table(stored->table, table) && (has_stale_sizes || !stored->tracks_partitions);
    if (!stored->tracks_partitions)
        map_set(arena, parameters, KEY_PARTITION_PROVIDER, "catalog");
    return STATUS_OK;
}

/* As in Spark, a table that did not track its partitions does from then on. */
static Status repair(const Context *ctx, Catalog *catalog, TableName name, bool adds, bool drops,
                     Error *err)
{
    SCOPED(Arena) arena = {0};
    Site site = site_of(ctx, &arena, catalog, name);
    Stored stored;
    TRY(site_find_stored(&site, TO_WRITE, &stored, err));
    if (stored.entry.description.layout.partition_count == 0 ||
        (!adds && !stored.tracks_partitions))
        return STATUS_OK;
    TRY(partitions_repair(&site, &stored, adds, drops, err));
    return hive_edit_table(site.metastore, &arena, name, edit_repaired, &stored, NULL, err);
}

/* Spark needs `path`, which a table in Hive's own format lacks. */
static Status edit_converted(const void *state, Arena *arena, Object *table, bool *is_wanted,
                             Error *err)
{
    const char *location = stored_location(table);
    *is_wanted = location != NULL;
    return *is_wanted ? stored_define_converted(arena, table, location, state, err) : STATUS_OK;
}

static Status record_conversion(const Context *ctx, Catalog *catalog, TableName name, Error *err)
{
    SCOPED(Arena) arena = {0};
    TableDescription delta = {0};
    TRY(format_find("delta", &delta.format, err));
    Site site = site_of(ctx, &arena, catalog, name);
    return edit_settled(&site, edit_converted, &delta, err);
}

static void close_metastore(Catalog *catalog)
{
    client_release((Metastore *)catalog);
    memory_free(catalog);
}

static const CatalogKind METASTORE = {
    .get_database = hive_get_database,
    .list_databases = hive_list_databases,
    .add_database = hive_add_database,
    .remove_database = hive_remove_database,
    .get = get,
    .list = list,
    .check_free = check_free,
    .add = add,
    .begin_change = begin_change,
    .drop = drop,
    .alter_properties = alter_properties,
    .repair = repair,
    .record_conversion = record_conversion,
    .close = close_metastore,
};

Status catalog_open_metastore(const char *uris, atomic_bool *cancelled, Catalog **out, Error *err)
{
    Metastore *metastore;
    TRY(CREATE(metastore, err));
    metastore->catalog.kind = &METASTORE;
    OWNED(Catalog) catalog = &metastore->catalog;
    TRY(client_init(metastore, uris, cancelled, err));
    *out = TAKE(catalog);
    return STATUS_OK;
}
