/* Sends a change's files to where their partitions lie.
 *
 * A journal never reaches outside its table's root, since a directory may come from anywhere. So a
 * partition that lies outside is a small table of its own, with its own change. Those are committed
 * once the table's is ready to be, and just before it. */
#include "table/routes.h"

#include "io/path.h"
#include "table/tracked.h"

/* Each takes a few descriptors until the statement ends. */
#define MAX_OUTSIDE_CHANGES 200

/* The way to a partition that is not in its usual directory. */
typedef struct Detour {
    const char *usual; /* NULL if no file is added */
    Place place;
    /* These are for a place outside the root. */
    Change *change;
    NameList removed;
} Detour;

typedef struct Routes {
    DirectoryChange *change;
    TrackedPartitions *tracked;
    CatalogTerms terms;                 /* the catalog's own */
    TableDescription *bare_description; /* without the partition columns */
    MovedFiles added;
    bool has_added;

    pthread_mutex_t lock; /* guards the rest */
    Arena arena;
    LIST(Detour *) inside, outside;
} Routes;

static Routes *routes_of(const DirectoryChange *change)
{
    return change->description.tracked ? change->description.tracked->routes : NULL;
}

DirectoryChange *routes_change(const Routes *routes)
{
    return routes->change;
}

static Status begin_outside(Routes *routes, Detour *detour, Error *err)
{
    const DirectoryChange *parent = routes->change;
    if (routes->outside.count == MAX_OUTSIDE_CHANGES)
        return error_set(err, STATUS_LIMIT,
                         "one statement can change up to %d partitions that lie outside the "
                         "table's directory, %s",
                         MAX_OUTSIDE_CHANGES, parent->root.path);
    ChangeRequest request = {.kind = CHANGE_APPEND,
                             .description = routes->bare_description,
                             .terms.previous = routes->bare_description};
    if (parent->request.kind != CHANGE_APPEND) {
        request.kind = CHANGE_TRUNCATE;
        request.terms.drops_only = &detour->removed;
    }
    TRY(directory_change_begin(parent->ctx, &routes->arena, detour->place.outside, &request,
                               &detour->change, err));
    LIST_PUSH(&routes->arena, &routes->outside, detour);
    return STATUS_OK;
}

static Status find_outside(Routes *routes, const char *location, Detour **out, Error *err)
{
    for (size_t index = 0; index < routes->outside.count; index++) {
        *out = routes->outside.items[index];
        if (strcmp((*out)->place.outside, location) == 0)
            return STATUS_OK;
    }
    *out = ARENA_NEW(&routes->arena, Detour,
                     .place.outside = arena_text(&routes->arena, str_of(location)));
    return begin_outside(routes, *out, err);
}

static Detour *find_inside(const Routes *routes, Str directory)
{
    for (size_t index = routes->inside.count; index-- > 0;)
        if (str_equal(str_of(routes->inside.items[index]->place.inside), directory))
            return routes->inside.items[index];
    return NULL;
}

/* Under the lock. */
static Status take_detour(Routes *routes, const char *usual, Place place, Detour **out, Error *err)
{
    Arena *arena = &routes->arena;
    *out = place.inside ? find_inside(routes, str_of(place.inside)) : NULL;
    if (!place.inside) {
        TRY(find_outside(routes, place.outside, out, err));
    } else if (!*out) {
        *out = ARENA_NEW(arena, Detour, .place.inside = arena_text(arena, str_of(place.inside)));
        LIST_PUSH(arena, &routes->inside, *out);
    }
    if ((*out)->usual && strcmp((*out)->usual, usual) != 0)
        return error_set(err, STATUS_INVALID, "the partitions %s and %s have the same location",
                         (*out)->usual, usual);
    (*out)->usual = usual;
    return STATUS_OK;
}

/* `*out` is NULL if the partition lies in its usual directory, or is new. */
static Status find_detour(Routes *routes, const char *usual, Detour **out, Error *err)
{
    *out = NULL;
    TrackedPartition *partition = tracked_find(routes->tracked, usual);
    if (!partition)
        return STATUS_OK;
    SCOPED(Arena) scratch = {0};
    Place place;
    TRY(tracked_place(routes->change->ctx, &scratch, routes->tracked, routes->change->root.path,
                      partition, &place, err));
    if (place.inside && strcmp(place.inside, usual) == 0)
        return STATUS_OK;
    pthread_mutex_lock(&routes->lock);
    Status status = take_detour(routes, partition->directory, place, out, err);
    pthread_mutex_unlock(&routes->lock);
    return status;
}

static Status create_routed(Staging *staging, const StagedName *name, OutputFile **out, Error *err)
{
    Detour *detour;
    DirectoryChange *change =
        (DirectoryChange *)((char *)staging - offsetof(DirectoryChange, staging));
    TRY(find_detour(routes_of(change), name->directory, &detour, err));
    if (!detour)
        return directory_staging_create(staging, name, out, err);
    StagedName routed = *name;
    routed.directory = detour->change ? "" : detour->place.inside;
    return detour->change ? staging_create(change_staging(detour->change), &routed, out, err)
                          : directory_staging_create(staging, &routed, out, err);
}

static void add_as_usual(Routes *routes, MovedFile file, const Detour *detour)
{
    if (detour)
        file.path = path_join(&routes->arena, detour->usual, path_name(file.path));
    LIST_PUSH(&routes->arena, &routes->added, file);
}

const MovedFiles *routes_added_files(DirectoryChange *change)
{
    Routes *routes = routes_of(change);
    const MovedFiles *own = &change->commit.added;
    if (!routes || routes->has_added)
        return routes ? &routes->added : own;
    for (size_t index = 0; index < own->count; index++)
        add_as_usual(routes, own->items[index],
                     find_inside(routes, path_directory(own->items[index].path)));
    for (size_t place = 0; place < routes->outside.count; place++) {
        const Detour *detour = routes->outside.items[place];
        const MovedFiles *files = &((DirectoryChange *)detour->change)->staging.finished;
        for (size_t index = 0; index < files->count; index++)
            add_as_usual(routes, files->items[index], detour);
    }
    moved_files_sort(&routes->added);
    routes->has_added = true;
    return &routes->added;
}

/* Files that other processes staged have not come by create_routed. */
static Status check_all_routed(Routes *routes, Error *err)
{
    const MovedFiles *added = &routes->change->commit.added;
    for (size_t index = 0; index < added->count; index++) {
        Str directory = path_directory(added->items[index].path);
        bool is_repeat =
            index && str_equal(directory, path_directory(added->items[index - 1].path));
        Detour *detour = NULL;
        if (!is_repeat && !find_inside(routes, directory))
            TRY(find_detour(routes, arena_text(&routes->arena, directory), &detour, err));
        if (detour)
            return error_set(err, STATUS_UNSUPPORTED,
                             "the partition %s has a location of its own, so it cannot be written "
                             "on a cluster",
                             detour->usual);
    }
    return STATUS_OK;
}

static void list_written(Routes *routes)
{
    const MovedFiles *added = routes_added_files(routes->change);
    TouchedPartitions *written = &routes->tracked->written;
    for (size_t index = 0; index < added->count; index++) {
        Str directory = path_directory(added->items[index].path);
        if (!index || !str_equal(directory, path_directory(added->items[index - 1].path)))
            LIST_PUSH(&routes->arena, written,
                      (TouchedPartition){arena_text(&routes->arena, directory)});
        written->items[written->count - 1].file_count++;
        written->items[written->count - 1].size_bytes += added->items[index].size_bytes;
    }
}

Status routes_settle(DirectoryChange *change, Error *err)
{
    Routes *routes = routes_of(change);
    if (!routes)
        return STATUS_OK;
    TRY(check_all_routed(routes, err));
    list_written(routes);
    MovedFiles *removed = &change->commit.removed;
    size_t kept = 0;
    for (size_t index = 0; index < removed->count; index++) {
        const char *path = removed->items[index].path;
        if (*path != '/' && !location_is_remote(path)) {
            removed->items[kept++] = removed->items[index];
            continue;
        }
        Detour *detour;
        TRY(find_outside(routes, path_parent(&routes->arena, path), &detour, err));
        LIST_PUSH(&routes->arena, &detour->removed, path_name(path));
    }
    removed->count = kept;
    return STATUS_OK;
}

Status routes_pick_listed(DirectoryChange *change, Error *err)
{
    const NameList *listed = change->request.terms.drops_only;
    bool is_drop = change->request.kind == CHANGE_DROP;
    Walk walk = {0};
    if (listed->count > 0)
        TRY(walk_all(change->snapshot->top, is_drop, &walk, err));
    MovedFiles *removed = &change->commit.removed;
    for (size_t index = 0; index < walk.files.count; index++) {
        const FileInfo *file = &walk.files.items[index].info;
        const char *path = snapshot_relative(change->snapshot, file->path);
        if (paths_contain(listed, path))
            LIST_PUSH(&change->arena, removed,
                      (MovedFile){path, index, file->size_bytes, file->modified_nanos});
    }
    if (is_drop || removed->count == listed->count)
        return STATUS_OK;
    return error_set(err, STATUS_CONFLICT,
                     "another writer changed the partition at %s while this statement ran",
                     change->root.path);
}

static Status commit_outside(void *state, const TableDescription *description, Error *err)
{
    Routes *routes = state;
    TRY(routes->terms.before_commit(routes->terms.state, description, err));
    for (size_t index = 0; index < routes->outside.count; index++) {
        Detour *detour = routes->outside.items[index];
        paths_sort_unique(&detour->removed);
        TRY(change_commit(detour->change, err));
    }
    return STATUS_OK;
}

static void after_commit(void *state, bool succeeded)
{
    Routes *routes = state;
    for (size_t index = 0; !succeeded && index < routes->outside.count; index++) {
        const Detour *detour = routes->outside.items[index];
        if (((DirectoryChange *)detour->change)->is_committed)
            context_note(routes->change->ctx,
                         "the partition at %s, outside the table's directory, has been changed "
                         "although the statement failed",
                         detour->place.outside);
    }
    routes->terms.after_commit(routes->terms.state, succeeded);
}

static void routes_close(void *resource)
{
    Routes *routes = resource;
    for (size_t index = 0; index < routes->outside.count; index++)
        change_close(routes->outside.items[index]->change);
    arena_release(&routes->arena);
    pthread_mutex_destroy(&routes->lock);
}

Status tracked_change_begin(const Context *ctx, Arena *arena, const char *location,
                            const ChangeRequest *request, Change **out, Error *err)
{
    const TableDescription *description = request->description;
    Routes *routes =
        ARENA_NEW(arena, Routes, .tracked = description->tracked, .terms = request->terms,
                  .bare_description = description_of_partition(arena, description),
                  .lock = PTHREAD_MUTEX_INITIALIZER);
    routes->bare_description->tracked = NULL;

    ChangeRequest routed = *request;
    routed.terms.before_commit = commit_outside;
    routed.terms.after_commit = after_commit;
    routed.terms.state = routes;
    TRY(change_begin(ctx, arena, location, &routed, out, err));
    if ((*out)->staging->create != directory_staging_create) {
        change_close(TAKE(*out));
        return error_set(err, STATUS_CONFLICT, "%s has just become another kind of table",
                         location);
    }
    routes->change = (DirectoryChange *)*out;
    routes->tracked->routes = routes;
    (*out)->staging->create = create_routed;
    arena_defer(&routes->change->arena, routes_close, routes);
    return STATUS_OK;
}
