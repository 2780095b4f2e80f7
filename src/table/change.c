/* Hands a change to the kind of table that it is for. */
#include "io/path.h"
#include "io/store.h"
#include "table/delta/delta.h"
#include "table/kinds.h"

/* Other changes start from an opened table, which showed its kind. */
static Status is_for_delta(const Context *ctx, const char *location, const ChangeRequest *request,
                           bool *out, Error *err)
{
    ChangeKind kind = request->kind;
    *out = description_is_delta(request->description);
    if (*out || (kind != CHANGE_CREATE && kind != CHANGE_REPLACE && kind != CHANGE_DROP))
        return STATUS_OK;
    TRY(delta_log_exists(ctx, location, out, err));
    if (!*out || kind == CHANGE_DROP)
        return STATUS_OK;
    return error_set(err, kind == CHANGE_CREATE ? STATUS_EXISTS : STATUS_INVALID,
                     "%s already exists and is a Delta table, which cannot become a %s one; write "
                     "with USING delta, or to another place",
                     location, request->description->format->name);
}

Status change_begin(const Context *ctx, Arena *arena, const char *location,
                    const ChangeRequest *request, Change **out, Error *err)
{
    bool is_delta;
    TRY(is_for_delta(ctx, location, request, &is_delta, err));
    TRY((is_delta ? delta_change_begin : directory_change_begin)(ctx, arena, location, request, out,
                                                                 err));
    (*out)->outcome = request->terms.outcome;
    return STATUS_OK;
}

Staging *change_staging(Change *change)
{
    return change->staging;
}

const TableDescription *change_files(const Change *change)
{
    return change->files;
}

void change_label_files(Change *change, FileLabel label)
{
    change->label = label;
}

Status change_commit(Change *change, Error *err)
{
    TRY(change->commit(change, err));
    if (!change->outcome || change->outcome->status == STATUS_OK)
        return STATUS_OK;
    *err = *change->outcome;
    return error_status(err);
}

/* The catalog hears of a success while the writer still counts as alive, so that nobody else takes
 * over its last steps. It hears of a failure afterwards, so that it can clear up as anyone would.
 */
Status change_conclude(Change *change, const CatalogTerms *terms,
                       const TableDescription *description,
                       Status (*commit)(Change *change, Error *err), void (*finish)(Change *change),
                       Error *err)
{
    Status status = STATUS_OK;
    if (terms->before_commit)
        status = terms->before_commit(terms->state, description, err);
    if (status == STATUS_OK)
        status = commit(change, err);
    if (terms->after_commit && status == STATUS_OK)
        terms->after_commit(terms->state, true);
    finish(change);
    if (terms->after_commit && status != STATUS_OK)
        terms->after_commit(terms->state, false);
    return status;
}

void change_close(Change *change)
{
    if (change)
        change->close(change);
}

Status change_refuse_lost_partitions(NameList *lost, Error *err)
{
    paths_sort_unique(lost);
    if (lost->count == 0)
        return STATUS_OK;
    return error_set(err, STATUS_INVALID,
                     "INSERT OVERWRITE would remove %zu partition%s that get%s no new rows, such "
                     "as %.*s. SET spark.sql.sources.partitionOverwriteMode=dynamic to keep such "
                     "partitions, or =static to remove them",
                     lost->count, lost->count == 1 ? "" : "s", lost->count == 1 ? "s" : "",
                     (int)strlen(lost->items[0]) - 1, lost->items[0]);
}

Status staging_create(Staging *staging, const StagedName *name, OutputFile **out, Error *err)
{
    return staging->create(staging, name, out, err);
}

Status staging_has_directory(Staging *staging, const char *directory, bool *out, Error *err)
{
    SCOPED(Arena) arena = {0};
    return store_exists(staging->store, path_join(&arena, staging->root, directory), out, err);
}

const TimeZone *staging_zone(const Staging *staging)
{
    return staging->zone;
}
