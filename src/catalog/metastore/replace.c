/* The writer's side of a transition: creating a table, or giving it a new definition. */
#include <time.h>

#include "catalog/metastore/transition.h"
#include "io/path.h"
#include "io/store.h"

/* Lives in the statement's arena, from the start of a change to its commit. */
typedef struct Transition {
    Site site;
    CatalogEntry stated;
    TableDescription description; /* the new one */
    Mark mark;                    /* its phase is PHASE_NONE until others may have seen it */
    Error outcome;

    Object *created; /* a new table */
    Stored old;      /* or the one that is replaced */
    Table *read;     /* that one, if the statement has opened it */
} Transition;

static void adopt_description(Transition *transition, const TableDescription *description)
{
    transition->description = *description;
    transition->mark.definition = description->definition;
    transition->mark.is_delta = description_is_delta(description);
}

/* The table is whole for every reader by now. */
static void finish(const Site *site, const Mark *mark)
{
    Error err;
    if (transition_finish(site, mark, &err) != STATUS_OK)
        context_note(site->ctx,
                     "the change is committed. Its partitions and sizes are recorded, and any old "
                     "files deleted, when pail next uses the table: %s",
                     err.message);
}

/* With the writer's hold gone, a look at the name does what anyone else's would. */
static void settle(const Site *site)
{
    Object *table;
    Error unused;
    Status ignored = site_find(site, TO_READ, &table, &unused);
    (void)ignored;
}

/* ---- A new table ---- */

/* An external table's database may have no directory that can be written, and its files can be
 * adopted where the user put them. */
static bool keeps_intent(const Transition *transition)
{
    return transition->stated.kind == RELATION_MANAGED;
}

static Status before_creating(void *state, const TableDescription *description, Error *err)
{
    Transition *transition = state;
    const Site *site = &transition->site;
    adopt_description(transition, description);
    TRY(stored_define_table(site->arena, transition->created, transition->mark.to, description,
                            err));
    mark_put(site->arena, transition->created, &transition->mark, PHASE_SWITCHED);
    for (Status status = STATUS_EXISTS; status == STATUS_EXISTS;) {
        Object *other;
        TRY(site_find(site, TO_WRITE, &other, err));
        if (other)
            return name_taken(&(CatalogEntry){site->name, stored_kind(other)}, err);
        transition->mark.phase = PHASE_SWITCHED;
        status =
            keeps_intent(transition) ? intent_write(site, transition->created, err) : STATUS_OK;
        TRY(status == STATUS_EXISTS ? STATUS_OK : status);
    }
    return STATUS_OK;
}

static bool is_refusal(Status status)
{
    return status == STATUS_EXISTS || status == STATUS_INVALID || status == STATUS_CONFLICT;
}

static Status create(const Site *site, Transition *transition, Error *err)
{
    const Mark *mark = &transition->mark;
    Status status = hive_create_table(site->metastore, site->name, transition->created, err);
    if (status == STATUS_OK) {
        finish(site, mark);
        return STATUS_OK;
    }
    if (!keeps_intent(transition))
        return error_prefix(err,
                            "the files are in %s, but the table may not be recorded; CREATE TABLE "
                            "... LOCATION adopts them: ",
                            mark->to);
    if (!is_refusal(status))
        return error_prefix(err,
                            "the files are committed, and the table %s.%s will be there once "
                            "pail next uses that name: ",
                            site->name.database, site->name.name);
    Error unused;
    if (intent_remove(site, &unused) == STATUS_OK && status != STATUS_EXISTS) {
        Status ignored = transition_discard(site, mark, &unused);
        (void)ignored;
    }
    return status;
}

/* ---- A new definition ---- */

static Status list_now(const Site *site, const Stored *old, bool tracked, FileSet *out, Error *err)
{
    Context *quiet = arena_copy(site->arena, site->ctx, sizeof *site->ctx);
    quiet->listener = (Listener){0};
    Table *table;
    TRY(table_open(quiet, site->arena, old->entry.location, &old->entry.description, &table, err));
    if (tracked)
        TRY(partitions_open(site, old, &table->description.tracked, err));
    Status status = table_files(table, NULL, out, err);
    if (status == STATUS_NOT_FOUND) /* a table whose directory is gone can be made anew */
        *out = (FileSet){0};
    return status == STATUS_NOT_FOUND ? STATUS_OK : status;
}

/* Spark takes no part in pail's commits, so what it has added shows only in a listing. */
static Status check_same_files(const Site *site, const Transition *transition, FileSet *now,
                               Error *err)
{
    TRY(list_now(site, &transition->old, true, now, err));
    if (!transition->read)
        return STATUS_OK;
    FileSet read;
    TRY(table_files(transition->read, NULL, &read, err));
    return file_sets_equal(&read, now) ? STATUS_OK : site_conflict(site, "wrote to", err);
}

/* Replacing the directory's files would delete these, and the statement has not read them. */
static Status check_all_registered(const Site *site, const Transition *transition,
                                   const FileSet *registered, Error *err)
{
    if (!transition->read || !transition->old.tracks_partitions)
        return STATUS_OK;
    FileSet all;
    TRY(list_now(site, &transition->old, false, &all, err));
    NameList known = {0};
    for (size_t index = 0; index < registered->file_count; index++)
        LIST_PUSH(site->arena, &known, registered->files[index].info.path);
    paths_sort_unique(&known);
    for (size_t index = 0; index < all.file_count; index++)
        if (!paths_contain(&known, all.files[index].info.path))
            return error_set(err, STATUS_INVALID,
                             "%s is not a partition of %s.%s, and would be deleted; add it with "
                             "MSCK REPAIR TABLE, or move it away",
                             path_parent(site->arena, all.files[index].info.path),
                             site->name.database, site->name.name);
    return STATUS_OK;
}

static Status edit_claim(const void *state, Arena *arena, Object *table, bool *is_wanted,
                         Error *err)
{
    const Transition *transition = state;
    const Mark *mark = &transition->mark;
    Mark found;
    TRY(mark_read(table, &found, err));
    *is_wanted = found.phase == PHASE_NONE && is_same_table(transition->old.table, table);
    if (*is_wanted)
        mark_put(arena, table, mark, mark->phase);
    if (*is_wanted && mark->phase == PHASE_REWRITING)
        mark_withdraw_buckets(arena, table);
    return STATUS_OK;
}

static Status before_replacing(void *state, const TableDescription *description, Error *err)
{
    Transition *transition = state;
    SCOPED(Arena) arena = {0};
    Site site = transition->site;
    site.arena = &arena;
    Mark *mark = &transition->mark;
    adopt_description(transition, description);
    FileSet files;
    TRY(site_check_unchanged(&site, &transition->old, err));
    TRY(check_same_files(&site, transition, &files, err));
    if (!mark->from)
        TRY(check_all_registered(&site, transition, &files, err));

    Object *table;
    mark->phase = mark->from ? PHASE_MOVING : PHASE_REWRITING;
    TRY(hive_edit_table(site.metastore, &arena, site.name, edit_claim, transition, &table, err));
    if (!mark_is_on(table, mark, mark->phase))
        return site_conflict(&site, "replaced", err);
    return mark->from ? directory_fence(&site, mark->from, err) : STATUS_OK;
}

/* Spark reads the table, and only then its partitions and files. */
static void let_planners_finish(const Transition *transition)
{
    const Context *ctx = transition->site.ctx;
    int64_t end = clock_nanos() + ctx->settings.metastore_switch_seconds * 1000000000;
    Error unused;
    while (clock_nanos() < end && context_check(ctx, &unused) == STATUS_OK)
        nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
}

static Status prepare_to_leave(const Site *site, const Transition *transition, Error *err)
{
    SCOPED(Arena) arena = {0};
    Site brief = {site->ctx, &arena, site->metastore, site->name};
    FileSet files;
    TRY(check_same_files(&brief, transition, &files, err));
    return directory_list_superseded(&brief, transition->mark.from, &files, err);
}

/* A commit counts as made although its files could not all be moved into place. */
static Status check_in_place(const Site *site, const Transition *transition, Error *err)
{
    SCOPED(Arena) arena = {0};
    Table *table;
    TRY(table_open(site->ctx, &arena, transition->mark.to, &transition->description, &table, err));
    return table_is_settled(table)
               ? STATUS_OK
               : error_set(err, STATUS_IO, "not all the new files are in %s yet",
                           transition->mark.to);
}

static Status give_up(const Site *site, const Transition *transition, bool may_have_switched,
                      Error *err)
{
    TableName name = site->name;
    if (!transition->mark.from)
        return error_prefix(err,
                            "the files of %s.%s are replaced, and the metastore will follow when "
                            "pail next uses the table: ",
                            name.database, name.name);
    if (may_have_switched)
        return error_prefix(
            err, "%s.%s is whole, in either its old form or the new: ", name.database, name.name);
    Error unused;
    Status ignored = transition_abandon(site, &transition->mark, &unused);
    (void)ignored;
    return error_status(err);
}

static Status replace(const Site *site, Transition *transition, Error *err)
{
    const Mark *mark = &transition->mark;
    if (check_in_place(site, transition, err) != STATUS_OK ||
        (mark->from && prepare_to_leave(site, transition, err) != STATUS_OK))
        return give_up(site, transition, false, err);
    if (transition_switch(site, mark, &transition->description, &transition->stated, err) !=
        STATUS_OK)
        return give_up(site, transition, true, err);
    if (transition->old.entry.description.layout.bucket_count > 0)
        context_note(site->ctx,
                     "a Spark session that has used %s.%s remembers its old buckets, and misses "
                     "rows until it runs REFRESH TABLE",
                     site->name.database, site->name.name);
    if (mark->from) {
        context_note(site->ctx,
                     "%s.%s now lies in %s; if Spark renames it, SET LOCATION to that afterwards",
                     site->name.database, site->name.name, mark->to);
        let_planners_finish(transition);
    }
    finish(site, mark);
    return STATUS_OK;
}

static void after_commit(void *state, bool succeeded)
{
    Transition *transition = state;
    if (transition->mark.phase == PHASE_NONE)
        return;
    SCOPED(Arena) arena = {0};
    Site site = transition->site;
    site.arena = &arena;
    site = site_start_finishing(&site);
    Error err;
    if (!succeeded)
        settle(&site);
    else if ((transition->created ? create : replace)(&site, transition, &err) != STATUS_OK)
        transition->outcome = err;
    site_stop_finishing(&site);
}

static Status begin_new(Transition *transition, ChangeRequest *request, Change **out, Error *err)
{
    const Site *site = &transition->site;
    CatalogEntry entry = transition->stated;
    if (!entry_terms_of_new(&entry, request))
        return name_missing(site->arena, &site->metastore->catalog, site->name, err);
    if (description_is_delta(request->description)) /* its log has them */
        entry.properties = (Options){0};
    TRY(stored_new(site->arena, &entry, site->metastore->user, &transition->created, err));
    transition->mark.to = entry.location;
    request->terms.before_commit = before_creating;
    Status status = change_begin(site->ctx, site->arena, entry.location, request, out, err);
    if (status != STATUS_EXISTS)
        return status;
    /* Whatever the directory showed may be a table that has just been given this name. */
    Object *other;
    TRY(site_find(site, TO_WRITE, &other, err));
    return other ? STATUS_OK : entry_location_taken(&entry, err);
}

static Status begin_again(Transition *transition, ChangeRequest *request, Change **out, Error *err)
{
    const Site *site = &transition->site;
    const CatalogEntry *old = &transition->old.entry;
    for (size_t index = 0; index < request->opened.count; index++) {
        Table *table = request->opened.items[index];
        if (table->description.outranks_directory && strcmp(table->location, old->location) == 0)
            transition->read = table;
    }
    request->terms.before_commit = before_replacing;
    request->terms.owns_directory = true;
    transition->mark.to = old->location;
    if (old->kind == RELATION_MANAGED) {
        transition->mark.from = old->location;
        TRY(directory_choose_next(site, old->location, &transition->mark.to, err));
        request->terms.is_new_name = true;
    } else {
        request->terms.previous = &old->description;
    }
    return change_begin(site->ctx, site->arena, transition->mark.to, request, out, err);
}

Status site_begin_transition(const Site *site, const Stored *old, const CatalogEntry *entry,
                             const ChangeRequest *request, Change **out, Error *err)
{
    Transition *transition = ARENA_NEW(site->arena, Transition, *site, *entry);
    ChangeRequest own = *request;
    own.terms = (CatalogTerms){
        .after_commit = after_commit, .state = transition, .outcome = &transition->outcome};
    if (!old)
        return begin_new(transition, &own, out, err);
    transition->old = *old;
    return begin_again(transition, &own, out, err);
}
