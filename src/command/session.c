/* A session's settings and temporary views. */
#include "command/session.h"

#include "base/settings_text.h"
#include "io/store.h"
#include "table/host_data.h"

static bool is_metastore_key(const char *key)
{
    return name_equal(key, "spark.hadoop.hive.metastore.uris") ||
           name_equal(key, "spark.hive.metastore.uris") || name_equal(key, "hive.metastore.uris");
}

static FALLIBLE open_catalog(Session *session, const char *metastore, Catalog **out, Error *err)
{
    TRY(metastore ? catalog_open_metastore(metastore, &session->cancelled, out, err)
                  : catalog_open_embedded(session->warehouse, out, err));
    catalog_follow_settings(*out, &session->settings);
    return STATUS_OK;
}

/* Empty `uris` stand for the embedded catalog. They are not copied. */
static FALLIBLE switch_catalog(Session *session, const char *uris, Error *err)
{
    if (strcmp(uris, session->metastore ? session->metastore : "") == 0)
        return STATUS_OK;
    const char *metastore = *uris ? uris : NULL;
    Catalog *catalog;
    TRY(open_catalog(session, metastore, &catalog, err));
    catalog_close(session->catalog);
    session->catalog = catalog;
    session->metastore = metastore;
    session->database = "default";
    return STATUS_OK;
}

Status session_reconnect(Session *session, Error *err)
{
    Catalog *catalog;
    TRY(open_catalog(session, session->metastore, &catalog, err));
    session->catalog = catalog;
    return STATUS_OK;
}

Status session_init(Session *session, const char *warehouse, Error *err)
{
    session->database = "default";
    session->settings = settings_default();
    /* Resolved now, since the host may change its directory before the catalog is opened again. */
    Store *store;
    if (store_resolve(NULL, &session->arena, warehouse, &store, &session->warehouse, err) !=
        STATUS_OK)
        session->warehouse = arena_keep(&session->arena, warehouse);
    return session_reconnect(session, err);
}

void session_disconnect(Session *session)
{
    while (session->views)
        session_drop_view(session, session->views->name);
    catalog_close(TAKE(session->catalog));
}

void session_release(Session *session)
{
    session_disconnect(session);
    arena_release(&session->arena);
}

Status session_set(Session *session, const char *key, const char *value, Error *err)
{
    const char *before = options_get(&session->stated, key);
    if (before && strcmp(before, value) == 0)
        return is_metastore_key(key) ? switch_catalog(session, before, err) : STATUS_OK;
    value = arena_keep(&session->arena, value);
    if (is_metastore_key(key))
        TRY(switch_catalog(session, value, err));
    TRY(settings_apply(&session->settings, key, value, err));
    options_set(&session->arena, &session->stated, arena_keep(&session->arena, key), value);
    return STATUS_OK;
}

Status session_reset(Session *session, const char *key, Error *err)
{
    SCOPED(Arena) arena = {0};
    if (key && !session_get(session, &arena, key) && str_starts_with(str_of(key), str_of("pail.")))
        return settings_apply(&session->settings, key, "", err); /* for its message */

    if (key && is_metastore_key(key))
        TRY(switch_catalog(session, "", err));

    Options before = session->stated;
    session->stated.count = 0;
    session->settings = settings_default();
    for (size_t index = 0; index < before.count; index++) {
        Option option = before.items[index];
        bool is_kept = is_metastore_key(option.key) ? session->metastore != NULL
                                                    : key && !name_equal(option.key, key);
        if (!is_kept)
            continue;
        session->stated.items[session->stated.count++] = option;
        TRY(settings_apply(&session->settings, option.key, option.value, err));
    }
    return STATUS_OK;
}

const char *session_get(const Session *session, Arena *arena, const char *key)
{
    const char *stated = options_get(&session->stated, key);
    return stated ? stated : settings_describe(arena, &session->settings, key);
}

bool temp_view_is_hidden(const TempView *view)
{
    return str_starts_with(str_of(view->name), str_of("__pail"));
}

const TempView *session_find_view(const Session *session, const char *name)
{
    const TempView *view = session->views;
    while (view && !name_equal(view->name, name))
        view = view->next;
    return view;
}

static NameList copy_names(Arena *arena, NameList names)
{
    NameList copy = {0};
    for (size_t index = 0; index < names.count; index++)
        LIST_PUSH(arena, &copy, arena_keep(arena, names.items[index]));
    return copy;
}

void temp_view_copy(Arena *arena, const TempView *view, TempView *out)
{
    *out = (TempView){.name = arena_keep(arena, view->name),
                      .sql = arena_keep(arena, view->sql),
                      .database = arena_keep(arena, view->database),
                      .columns = copy_names(arena, view->columns),
                      .parameters = parameters_copy(arena, view->parameters),
                      .files = {copy_names(arena, view->files.paths), view->files.format},
                      .data = view->data};
    if (view->data)
        host_data_keep_for(view->data, arena);
    if (view->files.schema)
        out->files.schema = type_copy(arena, view->files.schema);
    for (size_t index = 0; index < view->files.options.count; index++) {
        Option option = view->files.options.items[index];
        options_set(arena, &out->files.options, arena_keep(arena, option.key),
                    arena_keep(arena, option.value));
    }
}

void session_add_view(Session *session, const TempView *view)
{
    Arena arena = {0};
    TempView *copy = ARENA_ARRAY(&arena, TempView, 1);
    temp_view_copy(&arena, view, copy);
    session_drop_view(session, copy->name);
    copy->arena = arena;
    copy->next = session->views;
    session->views = copy;
}

bool session_drop_view(Session *session, const char *name)
{
    for (TempView **link = &session->views; *link; link = &(*link)->next) {
        if (name_equal((*link)->name, name)) {
            Arena arena = (*link)->arena;
            *link = (*link)->next;
            arena_release(&arena);
            return true;
        }
    }
    return false;
}
