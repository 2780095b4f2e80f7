/* Appends to, overwrites and compacts a table of the metastore. The commit is the directory's: new
 * partitions are registered just before it, and sizes are refreshed after. */
#include "catalog/metastore/site.h"

/* Lives in the statement's arena, from the start of a change to its commit. */
typedef struct StoredChange {
    Site site;
    Stored stored;
    TableDescription description;
    bool drops_empty;
    const CatalogEntry *stated; /* if it replaces the comment and properties */
} StoredChange;

static Status print_definition(Buffer *out, const TableDescription *description, Error *err)
{
    SCOPED(Arena) arena = {0};
    TableDescription plain = {description->format, description->schema, description->layout};
    description_to_json(out, &plain);
    return buffer_check(out, err);
}

static bool has_all(const Options *options, const Options *wanted)
{
    for (size_t index = 0; index < wanted->count; index++) {
        const char *value = options_get(options, wanted->items[index].key);
        if (!value || strcmp(value, wanted->items[index].value) != 0)
            return false;
    }
    return true;
}

/* Whether files of one are read just as those of the other are. */
static Status definitions_equal(const TableDescription *a, const TableDescription *b, bool *out,
                                Error *err)
{
    SCOPED(Buffer) first = {0};
    SCOPED(Buffer) second = {0};
    TRY(print_definition(&first, a, err));
    TRY(print_definition(&second, b, err));
    *out = str_equal(buffer_str(&first), buffer_str(&second)) &&
           has_all(&a->options, &b->options) && has_all(&b->options, &a->options);
    return STATUS_OK;
}

Status site_check_unchanged(const Site *site, const Stored *stored, Error *err)
{
    Object *table;
    TRY(site_find(site, TO_WRITE, &table, err));
    if (!is_same_table(stored->table, table))
        return site_conflict(site, table ? "replaced" : "dropped", err);
    Stored now;
    bool is_same;
    TRY(stored_read(site->arena, site->name, table, &now, err));
    TRY(definitions_equal(&stored->entry.description, &now.entry.description, &is_same, err));
    return is_same && now.tracks_partitions == stored->tracks_partitions
               ? STATUS_OK
               : site_conflict(site, "altered", err);
}

static Status before_commit(void *state, const TableDescription *description, Error *err)
{
    (void)description;
    StoredChange *change = state;
    TRY(site_check_unchanged(&change->site, &change->stored, err));
    const TrackedPartitions *tracked = change->description.tracked;
    return tracked ? partitions_announce(&change->site, &change->stored, tracked, err) : STATUS_OK;
}

typedef struct Refresh {
    const Site *site;
    const StoredChange *change;
} Refresh;

/* The files are counted after the table is read, so the last writer's count is the one that stays.
 */
static Status edit_sizes(const void *state, Arena *arena, Object *table, bool *is_wanted,
                         Error *err)
{
    const Refresh *refresh = state;
    const StoredChange *change = refresh->change;
    *is_wanted = is_same_table(change->stored.table, table);
    if (!*is_wanted)
        return STATUS_OK;
    Sizes *sizes = NULL;
    const char *location = change->stored.entry.location;
    if (change->description.layout.partition_count == 0)
        TRY(locations_measure(refresh->site, (NameList){&location, 1}, &sizes, err));
    *is_wanted = parameters_set_sizes(arena, field_map(arena, table, TABLE_PARAMETERS), sizes) ||
                 change->stated;
    return change->stated ? stored_annotate(arena, table, change->stated, err) : STATUS_OK;
}

static Status refresh(const Site *site, const StoredChange *change, Error *err)
{
    if (change->description.tracked)
        TRY(partitions_refresh(site, &change->stored, change->description.tracked,
                               change->drops_empty, err));
    return hive_edit_table(site->metastore, site->arena, site->name, edit_sizes,
                           &(Refresh){site, change}, NULL, err);
}

static void after_commit(void *state, bool succeeded)
{
    StoredChange *change = state;
    if (!succeeded)
        return;
    Site site = site_start_finishing(&change->site);
    Error err;
    if (refresh(&site, change, &err) != STATUS_OK)
        context_note(site.ctx,
                     "the change is committed, but the sizes in the metastore are out of date "
                     "until the next one: %s",
                     err.message);
    site_stop_finishing(&site);
}

/* As in Spark, TRUNCATE keeps partitions, and so does an overwrite of one that it names. */
static bool drops_empty_partitions(const ChangeRequest *request)
{
    bool names_all = request->partition != NULL;
    for (size_t level = 0; names_all && level < request->description->layout.partition_count;
         level++)
        names_all = request->partition[level] != NULL;
    return request->kind == CHANGE_REPLACE || (request->kind == CHANGE_OVERWRITE && !names_all);
}

/* A replacement that keeps the definition is an overwrite of every partition. */
static Status begin_in_place(const Site *site, const Stored *stored, const CatalogEntry *entry,
                             const ChangeRequest *request, Change **out, Error *err)
{
    StoredChange *change = ARENA_NEW(site->arena, StoredChange, *site, *stored,
                                     stored->entry.description, drops_empty_partitions(request));
    ChangeRequest own = *request;
    own.description = &change->description;
    own.terms = (CatalogTerms){.owns_directory = stored->entry.kind == RELATION_MANAGED,
                               .previous = &change->stored.entry.description,
                               .before_commit = before_commit,
                               .after_commit = after_commit,
                               .state = change};
    if (request->kind == CHANGE_REPLACE) {
        own.kind = CHANGE_TRUNCATE;
        change->stated = arena_copy(site->arena, entry, sizeof *entry);
    }
    TRY(partitions_open(site, stored, &change->description.tracked, err));
    const char *location = stored->entry.location;
    return change->description.tracked
               ? tracked_change_begin(site->ctx, site->arena, location, &own, out, err)
               : change_begin(site->ctx, site->arena, location, &own, out, err);
}

/* Its log is all that Delta readers go by. */
static Status begin_delta(const Site *site, const Stored *stored, const ChangeRequest *request,
                          Change **out, Error *err)
{
    if (!description_is_delta(request->description))
        return error_set(err, STATUS_INVALID,
                         "%s.%s is a Delta table; drop it first to make it a %s one",
                         site->name.database, site->name.name, request->description->format->name);
    ChangeRequest own = *request;
    own.terms = (CatalogTerms){.owns_directory = stored->entry.kind == RELATION_MANAGED,
                               .previous = request->description};
    return change_begin(site->ctx, site->arena, stored->entry.location, &own, out, err);
}

static Status begin_replacing(const Site *site, const Stored *stored, const CatalogEntry *entry,
                              const ChangeRequest *request, Change **out, Error *err)
{
    SCOPED(Arena) scratch = {0};
    Table *table;
    const CatalogEntry *old = &stored->entry;
    TRY(table_open(site->ctx, &scratch, old->location, &old->description, &table, err));
    if (table_is_delta(table))
        return begin_delta(site, stored, request, out, err);
    /* Stated properties are tried now, rather than after the commit. */
    TRY(stored_annotate(&scratch, object_copy(&scratch, stored->table), entry, err));
    TableDescription *wanted = arena_copy(site->arena, request->description, sizeof *wanted);
    wanted->tracked = NULL;
    TableDescription recorded = *wanted;
    recorded.options = options_for_spark(&scratch, wanted);
    bool is_same;
    TRY(definitions_equal(&old->description, &recorded, &is_same, err));
    /* An option that is not recorded still has to reach the writer, which may refuse it. */
    is_same &= has_all(&recorded.options, &wanted->options);
    ChangeRequest own = *request;
    own.description = wanted;
    return is_same ? begin_in_place(site, stored, entry, &own, out, err)
                   : site_begin_transition(site, stored, entry, &own, out, err);
}

static Status check_hive_buckets(const Site *site, const Stored *stored, ChangeKind kind,
                                 Error *err)
{
    if (!stored->is_hive_bucketed || kind == CHANGE_TRUNCATE)
        return STATUS_OK;
    return error_set(err, STATUS_UNSUPPORTED,
                     "%s.%s is bucketed by Hive, whose hash and file names differ from Spark's, so "
                     "writing to it would break its buckets; copy it with CREATE TABLE ... "
                     "CLUSTERED BY ... AS SELECT",
                     site->name.database, site->name.name);
}

Status site_begin_change(const Site *site, const CatalogEntry *entry, const ChangeRequest *request,
                         Change **out, Error *err)
{
    Object *table;
    TRY(site_find(site, TO_WRITE, &table, err));
    if (!table)
        return site_begin_transition(site, NULL, entry, request, out, err);
    if (request->kind == CHANGE_CREATE)
        return name_taken(&(CatalogEntry){site->name, stored_kind(table)}, err);
    Stored stored;
    TRY(stored_read(site->arena, site->name, table, &stored, err));
    TRY(entry_check_change(site->ctx, &stored.entry, entry, request->kind, err));
    TRY(check_hive_buckets(site, &stored, request->kind, err));
    directory_clear_successor(site, &stored.entry);
    if (request->kind == CHANGE_REPLACE)
        return begin_replacing(site, &stored, entry, request, out, err);
    if (description_is_delta(request->description))
        return begin_delta(site, &stored, request, out, err);
    if (!description_equal(request->description, &stored.entry.description))
        return site_conflict(site, "altered", err);
    return begin_in_place(site, &stored, entry, request, out, err);
}
