/* Session's methods. Each reads its arguments into C, and then has session_run do the work. */
#include <unistd.h>

#include "call.h"
#include "sql/parse.h"

static Status set_metastore(PailSession *session, void *uris, Error *err)
{
    return session_set(&session->session, PAIL_METASTORE, uris, err);
}

static PyObject *session_new(PyTypeObject *class, PyObject *args, PyObject *keywords)
{
    const char *warehouse = NULL, *metastore = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|zz:Session",
                                     KEYWORDS("warehouse", "metastore"), &warehouse, &metastore))
        return NULL;
    OWNED(PyObject) self = instance_new((PyObject *)class);
    SessionObject *session = (SessionObject *)self;
    if (!self || !(session->dropped = PyList_New(0)))
        return NULL;
    session->process = getpid();
    session->turn = PyThread_allocate_lock();
    if (!session->turn)
        return PyErr_NoMemory();
    PailError error;
    if (!check((Status)pail_open(warehouse, &session->handle, &error), inner_error(&error)) ||
        (metastore && !session_run(session, set_metastore, (void *)metastore)))
        return NULL;
    return TAKE(self);
}

static int session_traverse(SessionObject *self, visitproc visit, void *arg)
{
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->note);
    Py_VISIT(self->progress);
    return 0;
}

static int session_clear(SessionObject *self)
{
    Py_CLEAR(self->note);
    Py_CLEAR(self->progress);
    return 0;
}

static void session_free(SessionObject *self)
{
    PyObject_GC_UnTrack(self);
    session_close(self); /* nothing else refers to it, so its turn is free */
    session_clear(self);
    Py_XDECREF(self->dropped);
    if (self->turn && self->process == getpid())
        PyThread_free_lock(self->turn);
    instance_free((PyObject *)self);
}

static PyObject *none_if(bool has_succeeded)
{
    return has_succeeded ? Py_NewRef(Py_None) : NULL;
}

static PyObject *close_method(PyObject *self, PyObject *unused)
{
    (void)unused;
    return none_if(session_close((SessionObject *)self));
}

static PyObject *cancel(PyObject *self, PyObject *unused)
{
    (void)unused;
    ((SessionObject *)self)->cancel_count++;
    Py_RETURN_NONE;
}

static PyObject *listen_method(SessionObject *self, PyObject *args, PyObject *keywords)
{
    PyObject *note = Py_None, *progress = Py_None;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|OO:listen", KEYWORDS("note", "progress"),
                                     &note, &progress))
        return NULL;
    OWNED(PyObject) old_note = self->note;
    OWNED(PyObject) old_progress = self->progress;
    self->note = note == Py_None ? NULL : Py_NewRef(note);
    self->progress = progress == Py_None ? NULL : Py_NewRef(progress);
    Py_RETURN_NONE;
}

/* ---- Settings ---- */

typedef struct Setting {
    Arena *arena;
    const char *key, *value;
} Setting;

static Status do_set(PailSession *session, void *state, Error *err)
{
    const Setting *setting = state;
    return session_set(&session->session, setting->key, setting->value, err);
}

static PyObject *set(SessionObject *self, PyObject *args, PyObject *keywords)
{
    Setting setting = {0};
    return none_if(PyArg_ParseTupleAndKeywords(args, keywords, "ss:set", KEYWORDS("key", "value"),
                                               &setting.key, &setting.value) &&
                   session_run(self, do_set, &setting));
}

static Status do_get(PailSession *session, void *state, Error *err)
{
    (void)err;
    Setting *setting = state;
    const char *value = pail_get(session, setting->key);
    setting->value = arena_keep(setting->arena, value);
    return STATUS_OK;
}

static PyObject *get(SessionObject *self, PyObject *args, PyObject *keywords)
{
    SCOPED(Arena) arena = {0};
    Setting setting = {&arena};
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "s:get", KEYWORDS("key"), &setting.key) ||
        !session_run(self, do_get, &setting))
        return NULL;
    return setting.value ? text_to_python(str_of(setting.value)) : Py_NewRef(Py_None);
}

static Status do_reset(PailSession *session, void *key, Error *err)
{
    return session_reset(&session->session, key, err);
}

static PyObject *reset(SessionObject *self, PyObject *args, PyObject *keywords)
{
    const char *key = NULL;
    return none_if(PyArg_ParseTupleAndKeywords(args, keywords, "|z:reset", KEYWORDS("key"), &key) &&
                   session_run(self, do_reset, (void *)key));
}

/* ---- Statements ---- */

typedef struct Asked {
    Arena arena;
    Request request;
    const char *name;
    PailResult *result;
    const Type *schema;
} Asked;

static void asked_release(Asked *asked)
{
    arena_release(&asked->arena);
}
DEFINE_SCOPED(Asked, asked_release)

static bool read_statement(PyObject *args, PyObject *keywords, const char *format, Asked *out)
{
    PyObject *values = NULL;
    return PyArg_ParseTupleAndKeywords(args, keywords, format, KEYWORDS("sql", "args"),
                                       &out->request.statement.sql, &values) &&
           parameters_from_python(&out->arena, values, &out->request.bound);
}

static Status do_execute(PailSession *session, void *state, Error *err)
{
    Asked *asked = state;
    return request_execute(session, &asked->request, &asked->result, err);
}

static PyObject *execute(SessionObject *self, PyObject *args, PyObject *keywords)
{
    SCOPED(Asked) asked = {0};
    if (!read_statement(args, keywords, "s|O:execute", &asked))
        return NULL;
    OWNED(Channel) channel = channel_open(self);
    if (channel && channel_run_session(channel, do_execute, &asked))
        return result_to_python(TAKE(channel), asked.result);
    result_discard(asked.result);
    return NULL;
}

static Status do_describe(PailSession *session, void *state, Error *err)
{
    Asked *asked = state;
    SCOPED(Command) command = {0};
    const Type *schema;
    TRY(request_describe(session, &asked->request, &command, &schema, err));
    asked->schema = schema ? type_copy(&asked->arena, schema) : NULL;
    return STATUS_OK;
}

static PyObject *schema(SessionObject *self, PyObject *args, PyObject *keywords)
{
    SCOPED(Asked) asked = {0};
    if (!read_statement(args, keywords, "s|O:schema", &asked) ||
        !session_run(self, do_describe, &asked))
        return NULL;
    return asked.schema ? schema_to_python(asked.schema) : Py_NewRef(Py_None);
}

typedef struct Saving {
    PailSave save;
    ParameterList parameters;
} Saving;

static Status do_save(PailSession *session, void *state, Error *err)
{
    const Saving *saving = state;
    return session_save(session, &saving->save, saving->parameters, err);
}

/* The position of `word` among the `count` choices. */
static bool read_choice(const char *word, const char *const *choices, size_t count,
                        const char *what, size_t *out)
{
    for (*out = 0; *out < count; ++*out)
        if (strcmp(word, choices[*out]) == 0)
            return true;
    return PyErr_Format(PyExc_ValueError, "there is no %s '%s'", what, word);
}

static bool read_write_options(Arena *arena, PyObject *mapping, PailStrings *out)
{
    Options options = {0};
    if (!options_from_python(arena, mapping, &options))
        return false;
    const char **pairs = ARENA_ARRAY(arena, const char *, options.count);
    for (size_t index = 0; index < options.count; index++) {
        Option option = options.items[index];
        if (strchr(option.key, '='))
            return PyErr_Format(PyExc_ValueError, "there is no option '%s'", option.key);
        pairs[index] = arena_printf(arena, "%s=%s", option.key, option.value);
    }
    *out = (PailStrings){pairs, options.count};
    return true;
}

static bool read_mode_and_buckets(const char *mode, PyObject *buckets, PailWrite *out)
{
    static const char *const modes[] = {"error", "append", "overwrite", "ignore"};
    size_t choice;
    if (!read_choice(mode, modes, COUNT_OF(modes), "save mode", &choice))
        return false;
    out->mode = (PailMode)choice;
    out->has_buckets = buckets != Py_None;
    out->buckets = out->has_buckets ? PyLong_AsLongLong(buckets) : 0;
    return !PyErr_Occurred();
}

static PyObject *save(SessionObject *self, PyObject *args, PyObject *keywords)
{
    SCOPED(Arena) arena = {0};
    Saving saving = {0};
    PailWrite *write = &saving.save.write;
    const char *mode = "error";
    PyObject *values = NULL, *buckets = Py_None, *options = NULL;
    PyObject *partition_by = NULL, *bucket_by = NULL, *sort_by = NULL, *cluster_by = NULL;
    return none_if(
        PyArg_ParseTupleAndKeywords(
            args, keywords, "s|O$zzzsOOOOOO:save",
            KEYWORDS("sql", "args", "table", "path", "format", "mode", "partition_by", "bucket_by",
                     "buckets", "sort_by", "cluster_by", "options"),
            &saving.save.query.sql, &values, &write->table, &write->path, &write->format, &mode,
            &partition_by, &bucket_by, &buckets, &sort_by, &cluster_by, &options) &&
        parameters_from_python(&arena, values, &saving.parameters) &&
        read_mode_and_buckets(mode, buckets, write) &&
        strings_from_python(&arena, partition_by, "partition_by", &write->partition_by) &&
        strings_from_python(&arena, bucket_by, "bucket_by", &write->bucket_by) &&
        strings_from_python(&arena, sort_by, "sort_by", &write->sort_by) &&
        strings_from_python(&arena, cluster_by, "cluster_by", &saving.save.cluster_by) &&
        read_write_options(&arena, options, &write->options) &&
        session_run(self, do_save, &saving));
}

/* ---- Temporary views ---- */

static Status do_view_query(PailSession *session, void *state, Error *err)
{
    const Asked *asked = state;
    SCOPED(Command) command = {0};
    const AstQuery *query;
    TRY(request_prepare_query(session, &asked->request, &command, &query, err));
    /* The parser finds where a view's query ends, before any semicolon. */
    const char *sql = asked->request.statement.sql;
    Str definition = str_of(arena_printf(&command.arena, "CREATE VIEW v AS %s", sql));
    const Statement *view;
    TRY(sql_parse_statement(&command.arena, &definition, &(size_t){0}, &view, err));
    session_add_view(&session->session, &(TempView){.name = asked->name,
                                                    .sql = view->query_text,
                                                    .database = session->session.database,
                                                    .parameters = command.parameters});
    return STATUS_OK;
}

static PyObject *view_query(SessionObject *self, PyObject *args, PyObject *keywords)
{
    SCOPED(Asked) asked = {0};
    PyObject *values = NULL;
    return none_if(PyArg_ParseTupleAndKeywords(args, keywords, "ss|O:view_query",
                                               KEYWORDS("name", "sql", "args"), &asked.name,
                                               &asked.request.statement.sql, &values) &&
                   parameters_from_python(&asked.arena, values, &asked.request.bound) &&
                   session_run(self, do_view_query, &asked));
}

static Status do_add_view(PailSession *session, void *view, Error *err)
{
    (void)err;
    session_add_view(&session->session, view);
    return STATUS_OK;
}

static bool read_columns(Arena *arena, const char *text, const Type **out)
{
    if (!schema_from_text(arena, text, out))
        return false;
    return (*out)->kind == TYPE_STRUCT ||
           PyErr_Format(PyExc_ValueError, "the schema '%s' has no columns", text);
}

static PyObject *view_files(SessionObject *self, PyObject *args, PyObject *keywords)
{
    SCOPED(Arena) arena = {0};
    TempView view = {0};
    const char *format = NULL, *columns = NULL;
    PyObject *given_paths, *options = NULL;
    PailStrings paths;
    Error err;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "sO|zzO:view_files",
                                     KEYWORDS("name", "paths", "format", "schema", "options"),
                                     &view.name, &given_paths, &format, &columns, &options) ||
        !strings_from_python(&arena, given_paths, "paths", &paths))
        return NULL;
    if (!paths.count)
        return PyErr_Format(PyExc_ValueError, "a view of files needs a path");
    view.files.paths = name_list(paths);
    return none_if((!format || check(format_find(format, &view.files.format, &err), &err)) &&
                   (!columns || read_columns(&arena, columns, &view.files.schema)) &&
                   options_from_python(&arena, options, &view.files.options) &&
                   session_run(self, do_add_view, &view));
}

static PyObject *view_rows(SessionObject *self, PyObject *args, PyObject *keywords)
{
    SCOPED(Arena) arena = {0};
    OWNED(HostData) data = NULL;
    const char *name, *text;
    const Type *columns;
    PyObject *rows;
    return none_if(PyArg_ParseTupleAndKeywords(args, keywords, "ssO:view_rows",
                                               KEYWORDS("name", "schema", "rows"), &name, &text,
                                               &rows) &&
                   read_columns(&arena, text, &columns) && rows_from_python(columns, rows, &data) &&
                   session_run(self, do_add_view, &(TempView){.name = name, .data = data}));
}

typedef struct Importing {
    const char *name;
    struct ArrowArrayStream *stream;
    size_t kind;
} Importing;

static Status do_view_arrow(PailSession *session, void *state, Error *err)
{
    const Importing *asked = state;
    return (Status)pail_view_arrow(session, asked->name, asked->stream, (PailArrowKind)asked->kind,
                                   (PailError *)err);
}

static PyObject *view_arrow(SessionObject *self, PyObject *args, PyObject *keywords)
{
    static const char *const kinds[] = {"stream", "table", "snapshot", "once"};
    Importing asked = {0};
    PyObject *data;
    const char *kind = kinds[0];
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "sO|s:view_arrow",
                                     KEYWORDS("name", "data", "kind"), &asked.name, &data, &kind) ||
        !read_choice(kind, kinds, COUNT_OF(kinds), "kind of Arrow data", &asked.kind))
        return NULL;
    if (!PyObject_HasAttrString(data, "__arrow_c_stream__"))
        return PyErr_Format(PyExc_TypeError, "%R has no __arrow_c_stream__ method", Py_TYPE(data));
    OWNED(PyObject) capsule = PyObject_CallMethod(data, "__arrow_c_stream__", NULL);
    asked.stream = capsule ? PyCapsule_GetPointer(capsule, "arrow_array_stream") : NULL;
    return none_if(asked.stream && session_run(self, do_view_arrow, &asked));
}

typedef struct Copying {
    const char *name, *existing;
    bool was_found;
} Copying;

static Status do_copy_view(PailSession *session, void *state, Error *err)
{
    (void)err;
    Copying *asked = state;
    const TempView *existing = session_find_view(&session->session, asked->existing);
    asked->was_found = existing != NULL;
    if (existing) {
        TempView copy = *existing;
        copy.name = asked->name;
        session_add_view(&session->session, &copy);
    }
    return STATUS_OK;
}

static PyObject *copy_view(SessionObject *self, PyObject *args, PyObject *keywords)
{
    Copying asked = {0};
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "ss:copy_view", KEYWORDS("name", "existing"),
                                     &asked.name, &asked.existing) ||
        !session_run(self, do_copy_view, &asked))
        return NULL;
    return PyBool_FromLong(asked.was_found);
}

static PyObject *drop_view(SessionObject *self, PyObject *args, PyObject *keywords)
{
    const char *text;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "s:drop_view", KEYWORDS("name"), &text))
        return NULL;
    OWNED(PyObject) name = PyBytes_FromString(text);
    if (!name || PyList_Append(self->dropped, name) < 0)
        return NULL;
    session_drop_if_idle(self);
    Py_RETURN_NONE;
}

/* ---- Advice ---- */

typedef struct Advising {
    PailStatus (*run)(PailSession *session, const PailAdvice *advice, PailResult **out,
                      PailError *error);
    PailAdvice advice;
    ReportObject *report;
} Advising;

static Status do_advise(PailSession *session, void *state, Error *err)
{
    const Advising *asked = state;
    OWNED(PailResult) result = NULL;
    TRY((Status)asked->run(session, &asked->advice, &result, (PailError *)err));
    return report_fill(asked->report, result, err);
}

static PyObject *run_advice(SessionObject *self, PyObject *tables, Advising *asked)
{
    SCOPED(Arena) arena = {0};
    OWNED(PyObject) report = instance_new(classes.report);
    asked->report = (ReportObject *)report;
    if (!report || !strings_from_python(&arena, tables, "tables", &asked->advice.tables) ||
        !session_run(self, do_advise, asked))
        return NULL;
    return TAKE(report);
}

static PyObject *advise(SessionObject *self, PyObject *args, PyObject *keywords)
{
    Advising asked = {pail_advise};
    PyObject *tables;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O|zz:advise",
                                     KEYWORDS("tables", "workload", "scale_to"), &tables,
                                     &asked.advice.workload, &asked.advice.scale_to))
        return NULL;
    return run_advice(self, tables, &asked);
}

static PyObject *doctor(SessionObject *self, PyObject *args, PyObject *keywords)
{
    Advising asked = {pail_doctor};
    PyObject *tables;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O|z:doctor", KEYWORDS("tables", "workload"),
                                     &tables, &asked.advice.workload))
        return NULL;
    return run_advice(self, tables, &asked);
}

static PyMethodDef methods[] = {
    {"close", close_method, METH_NOARGS},
    {"cancel", cancel, METH_NOARGS},
    {"listen", WITH_KEYWORDS(listen_method)},
    {"set", WITH_KEYWORDS(set)},
    {"get", WITH_KEYWORDS(get)},
    {"reset", WITH_KEYWORDS(reset)},
    {"execute", WITH_KEYWORDS(execute)},
    {"schema", WITH_KEYWORDS(schema)},
    {"save", WITH_KEYWORDS(save)},
    {"view_query", WITH_KEYWORDS(view_query)},
    {"view_files", WITH_KEYWORDS(view_files)},
    {"view_rows", WITH_KEYWORDS(view_rows)},
    {"view_arrow", WITH_KEYWORDS(view_arrow)},
    {"copy_view", WITH_KEYWORDS(copy_view)},
    {"drop_view", WITH_KEYWORDS(drop_view)},
    {"advise", WITH_KEYWORDS(advise)},
    {"doctor", WITH_KEYWORDS(doctor)},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, session_new},     {Py_tp_dealloc, session_free}, {Py_tp_traverse, session_traverse},
    {Py_tp_clear, session_clear}, {Py_tp_methods, methods},      {0},
};

PyType_Spec session_spec = {"pail._native.Session", sizeof(SessionObject), 0,
                            Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC, slots};
