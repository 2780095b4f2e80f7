/* Runs the engine without the GIL. The work goes to a thread of its own, while the Python thread
 * that asked for it waits, runs signal handlers and delivers notes and progress. */
#pragma once

#include "native.h"

typedef struct SessionObject {
    PyObject_HEAD PailSession *handle; /* NULL once it is closed */
    pid_t process;                     /* that `handle` and `turn` belong to */
    PyThread_type_lock turn;
    struct Channel *holder; /* of `turn` */
    unsigned long holder_thread;
    PyObject *note, *progress; /* may be NULL */
    PyObject *dropped;         /* names of views to drop when the turn is next taken */
    atomic_ulong cancel_count;
} SessionObject;

/* One statement's line to Python. It lasts as long as the statement's result. */
typedef struct Channel Channel;

Channel *channel_open(SessionObject *session);
void channel_close(Channel *channel);
DEFINE_OWNED(Channel, channel_close)

/* False in a forked child, which must leave the statement alone. It does not raise. */
bool channel_is_own(const Channel *channel);

typedef Status (*WorkFn)(void *state, Error *err);

/* Work on the channel's result, which needs no turn. Its failure is returned, not raised. An
 * exception of a signal handler or a listener cancels the work, and is set on return. */
FALLIBLE channel_work(Channel *channel, WorkFn work, void *state, Error *err);
/* The same, raising either kind of failure. */
bool channel_run(Channel *channel, WorkFn work, void *state);

/* As channel_run for work that uses the session, which it waits for. A statement that it starts
 * reports to the channel. */
typedef Status (*SessionFn)(PailSession *session, void *state, Error *err);
bool channel_run_session(Channel *channel, SessionFn work, void *state);
/* The same with a channel of its own, for work that leaves no result. */
bool session_run(SessionObject *session, SessionFn work, void *state);

/* Waits for its turn. */
bool session_close(SessionObject *session);
/* Drops the views that wait for it, unless the session is in use. */
void session_drop_if_idle(SessionObject *session);

/* Threads of the engine may be waiting for the GIL, so whatever joins them must let it go. */
void without_gil(void (*release)(void *), void *resource);

/* session.c */

extern PyType_Spec session_spec;

/* result.c */

extern PyType_Spec result_spec;

/* Takes both over, even if it fails. */
PyObject *result_to_python(Channel *channel, PailResult *result);
/* NULL is fine. */
void result_discard(PailResult *result);

/* arrow_stream.c */

/* Takes both over, even if it fails. */
PyObject *stream_capsule(Channel *channel, PailResult *result);
/* Runs the query to its end now, where a failure or Ctrl-C can be raised as itself. */
bool stream_compute(PyObject *capsule);
PyObject *schema_capsule(const Type *schema);

/* report.c */

typedef struct ReportObject ReportObject;
extern PyType_Spec report_spec;

/* Prints the result in every format, into a new Report. It needs no GIL. */
FALLIBLE report_fill(ReportObject *report, PailResult *result, Error *err);
