/* Python's signal handlers run only on its main thread, and only when that holds the GIL. So that
 * thread never does the work: it wakes a few times a second to run them. */
#include "call.h"

#include <time.h>
#include <unistd.h>

#include "base/parallel.h"

#define TICK_MICROS 50000
#define PHASE_BYTES 64
#define LONG_STATEMENT_NANOS 250000000

typedef struct Progress {
    char phase[PHASE_BYTES];
    uint64_t done_rows, total_rows;
} Progress;

struct Channel {
    SessionObject *session;
    pid_t process;
    int64_t opened_nanos;
    atomic_bool cancelled;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    Buffer notes; /* each ends with a NUL */
    Progress progress;
};

typedef struct Job {
    Channel *channel;
    WorkFn work;
    void *state;
    Error *err;
    atomic_bool *also_cancelled; /* may be NULL */
    unsigned long cancel_count;  /* the session's, at the start */
    PyObject *raised[3];         /* the exception that stopped it, as PyErr_Fetch gives it */
    Status status;
    bool is_done;
} Job;

void without_gil(void (*release)(void *), void *resource)
{
    /* What is released may call Python, which must not find an exception pending. */
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyThreadState *thread = PyEval_SaveThread();
    release(resource);
    PyEval_RestoreThread(thread);
    PyErr_Restore(type, value, traceback);
}

Channel *channel_open(SessionObject *session)
{
    Channel *channel;
    Error err;
    if (!check(CREATE(channel, &err), &err))
        return NULL;
    *channel = (Channel){session, getpid(), clock_nanos(), .lock = PTHREAD_MUTEX_INITIALIZER,
                         .changed = PTHREAD_COND_INITIALIZER};
    Py_INCREF((PyObject *)session);
    return channel;
}

bool channel_is_own(const Channel *channel)
{
    return channel->process == getpid();
}

void channel_close(Channel *channel)
{
    Py_DECREF((PyObject *)channel->session);
    if (!channel_is_own(channel))
        return;
    /* An idle notebook should not sit on the memory of its largest statement. */
    if (clock_nanos() - channel->opened_nanos > LONG_STATEMENT_NANOS)
        memory_trim();
    buffer_release(&channel->notes);
    pthread_cond_destroy(&channel->changed);
    pthread_mutex_destroy(&channel->lock);
    memory_free(channel);
}

/* ---- The engine's side ---- */

static void take_note(void *user, const char *message)
{
    Channel *channel = user;
    pthread_mutex_lock(&channel->lock);
    buffer_append(&channel->notes, message, strlen(message) + 1);
    pthread_mutex_unlock(&channel->lock);
}

static void take_progress(void *user, const char *phase, uint64_t done_rows, uint64_t total_rows)
{
    Channel *channel = user;
    pthread_mutex_lock(&channel->lock);
    channel->progress = (Progress){"", done_rows, total_rows};
    snprintf(channel->progress.phase, PHASE_BYTES, "%s", phase);
    pthread_mutex_unlock(&channel->lock);
}

static void *do_job(void *state)
{
    Job *job = state;
    Channel *channel = job->channel;
    job->status = job->work(job->state, job->err);
    pthread_mutex_lock(&channel->lock);
    job->is_done = true;
    pthread_cond_broadcast(&channel->changed);
    pthread_mutex_unlock(&channel->lock);
    return NULL;
}

/* ---- Python's side ---- */

static bool deliver_notes(const SessionObject *session, const Buffer *notes)
{
    for (size_t at = 0; session->note && at < notes->size; at += strlen(notes->data + at) + 1) {
        OWNED(PyObject) listener = Py_NewRef(session->note);
        OWNED(PyObject) answer =
            PyObject_CallFunction(listener, "N", text_to_python(str_of(notes->data + at)));
        if (!answer)
            return false;
    }
    return true;
}

static bool deliver_progress(const SessionObject *session, const Progress *progress)
{
    if (!session->progress || !progress->phase[0])
        return true;
    OWNED(PyObject) listener = Py_NewRef(session->progress);
    OWNED(PyObject) answer = PyObject_CallFunction(listener, "sKK", progress->phase,
                                                   (unsigned long long)progress->done_rows,
                                                   (unsigned long long)progress->total_rows);
    return answer != NULL;
}

static bool deliver_news(Channel *channel)
{
    pthread_mutex_lock(&channel->lock);
    SCOPED(Buffer) notes = channel->notes;
    Progress progress = channel->progress;
    channel->notes = (Buffer){0};
    channel->progress = (Progress){0};
    pthread_mutex_unlock(&channel->lock);
    return deliver_progress(channel->session, &progress) && deliver_notes(channel->session, &notes);
}

/* Until the job is done or a tick has passed. Returns whether it is done. */
static bool wait_a_tick(Job *job)
{
    Channel *channel = job->channel;
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    long nanos = until.tv_nsec + TICK_MICROS * 1000L;
    until = (struct timespec){until.tv_sec + nanos / 1000000000, nanos % 1000000000};
    PyThreadState *thread = PyEval_SaveThread();
    pthread_mutex_lock(&channel->lock);
    if (!job->is_done)
        pthread_cond_timedwait(&channel->changed, &channel->lock, &until);
    bool is_done = job->is_done;
    pthread_mutex_unlock(&channel->lock);
    PyEval_RestoreThread(thread);
    return is_done;
}

/* A cancel is repeated at every tick, because a statement that starts forgets the session's. */
static void attend(Job *job, bool is_done)
{
    Channel *channel = job->channel;
    bool is_stopping = job->raised[0] != NULL;
    if (!is_stopping && ((!is_done && PyErr_CheckSignals() < 0) || !deliver_news(channel)))
        PyErr_Fetch(&job->raised[0], &job->raised[1], &job->raised[2]);
    if (!job->raised[0] && job->cancel_count == channel->session->cancel_count)
        return;
    channel->cancelled = true;
    if (job->also_cancelled)
        *job->also_cancelled = true;
}

static Status run_job(Job *job)
{
    if (!channel_is_own(job->channel))
        return error_set(job->err, STATUS_INVALID,
                         "the result belongs to the process that this one was forked from");
    pthread_t thread;
    job->cancel_count = job->channel->session->cancel_count;
    if (!thread_start(&thread, do_job, job))
        return error_set(job->err, STATUS_NO_MEMORY, "the system refused to start a thread");
    for (bool is_done = false; !is_done;) {
        is_done = wait_a_tick(job);
        attend(job, is_done);
    }
    pthread_join(thread, NULL);
    PyErr_Restore(job->raised[0], job->raised[1], job->raised[2]);
    return job->status;
}

Status channel_work(Channel *channel, WorkFn work, void *state, Error *err)
{
    return run_job(&(Job){channel, work, state, err});
}

bool channel_run(Channel *channel, WorkFn work, void *state)
{
    Error err;
    Status status = channel_work(channel, work, state, &err);
    return !PyErr_Occurred() && check(status, &err);
}

/* ---- Taking turns ---- */

static bool follow_fork(SessionObject *session)
{
    if (session->process == getpid() || !session->handle)
        return true;
    Error err;
    PyThread_type_lock turn = PyThread_allocate_lock();
    if (!turn)
        return PyErr_NoMemory();
    if (!check(session_reconnect(&session->handle->session, &err), &err)) {
        PyThread_free_lock(turn);
        return false;
    }
    session->turn = turn;
    session->holder = NULL;
    session->process = getpid();
    return true;
}

/* Whether the statement that has the turn is itself waiting for this thread. */
static bool would_deadlock(const SessionObject *session)
{
    const Context *feeding = host_data_calling_statement();
    return session->holder && (session->holder_thread == PyThread_get_thread_ident() ||
                               (feeding && feeding->listener.user == session->holder));
}

static bool take_turn(SessionObject *session)
{
    if (would_deadlock(session)) {
        PyErr_SetString(PyExc_RuntimeError,
                        "the session is in use by the statement that called this code; a listener "
                        "or an Arrow stream that runs statements needs a session of its own");
        return false;
    }
    while (!PyThread_acquire_lock(session->turn, NOWAIT_LOCK)) {
        PyThreadState *thread = PyEval_SaveThread();
        PyLockStatus status = PyThread_acquire_lock_timed(session->turn, TICK_MICROS, 0);
        PyEval_RestoreThread(thread);
        if (status == PY_LOCK_ACQUIRED)
            break;
        if (PyErr_CheckSignals() < 0)
            return false;
    }
    return true;
}

typedef struct Drop {
    Session *session;
    const char *name;
} Drop;

static void drop_view(void *state)
{
    const Drop *drop = state;
    session_drop_view(drop->session, drop->name);
}

/* Finalizers may add names meanwhile. Each name was checked when it was added. */
static void drop_waiting_views(SessionObject *session)
{
    for (Py_ssize_t count; session->handle && (count = PyList_Size(session->dropped)) > 0;) {
        OWNED(PyObject) name = Py_NewRef(PyList_GetItem(session->dropped, count - 1));
        PyList_SetSlice(session->dropped, count - 1, count, NULL);
        without_gil(drop_view, &(Drop){&session->handle->session, PyBytes_AsString(name)});
    }
}

void session_drop_if_idle(SessionObject *session)
{
    if (session->process != getpid() || !PyThread_acquire_lock(session->turn, NOWAIT_LOCK))
        return;
    drop_waiting_views(session);
    PyThread_release_lock(session->turn);
}

typedef struct SessionWork {
    PailSession *session;
    SessionFn work;
    void *state;
} SessionWork;

static Status work_on_session(void *state, Error *err)
{
    const SessionWork *work = state;
    return work->work(work->session, work->state, err);
}

static Status run_in_turn(Channel *channel, SessionFn work, void *state, Error *err)
{
    SessionObject *session = channel->session;
    drop_waiting_views(session);
    if (!session->handle)
        return error_set(err, STATUS_INVALID, "the session is closed");
    PailSession *handle = session->handle;
    session->holder = channel;
    session->holder_thread = PyThread_get_thread_ident();
    handle->next_cancelled = &channel->cancelled;
    pail_listen(handle, (PailListener){take_note, take_progress, channel});
    Status status = run_job(&(Job){channel, work_on_session, &(SessionWork){handle, work, state},
                                   err, &handle->session.cancelled});
    session->holder = NULL;
    return status;
}

bool channel_run_session(Channel *channel, SessionFn work, void *state)
{
    SessionObject *session = channel->session;
    Error err;
    if (!follow_fork(session))
        return false;
    if (!session->handle)
        return check(error_set(&err, STATUS_INVALID, "the session is closed"), &err);
    if (!take_turn(session))
        return false;
    Status status = run_in_turn(channel, work, state, &err);
    PyThread_release_lock(session->turn);
    return !PyErr_Occurred() && check(status, &err);
}

bool session_run(SessionObject *session, SessionFn work, void *state)
{
    OWNED(Channel) channel = channel_open(session);
    return channel && channel_run_session(channel, work, state);
}

static void close_handle(void *handle)
{
    pail_close(handle);
}

bool session_close(SessionObject *session)
{
    /* A forked child that has not used the session has only the parent's connections. */
    if (!session->handle || session->process != getpid()) {
        session->handle = NULL;
        return true;
    }
    if (!take_turn(session))
        return false;
    without_gil(close_handle, TAKE(session->handle));
    PyThread_release_lock(session->turn);
    return true;
}
