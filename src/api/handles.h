/* What the public header's opaque types hold, and the calls beneath its functions. The Python
 * extension, which links the engine in, uses these too. */
#pragma once

#include "advice/advice.h"
#include "command/command.h"
#include "pail.h"

struct PailSession {
    Session session;
    atomic_size_t references; /* the caller's, and one for each result */
    Arena answer;             /* of pail_get */
    atomic_bool
        *next_cancelled; /* if set, what statements that start obey instead of pail_cancel */
};

struct PailResult {
    PailSession *session;
    Command command;
    NameList type_names;
    Batch *batch;
    uint64_t row_count;
    bool ended;
    Buffer text;
    Error fault;          /* once reading has failed, it goes on failing */
    const Advice *advice; /* NULL for a statement's result */
    size_t report_width;
};

DEFINE_OWNED(PailSession, pail_close)
DEFINE_OWNED(PailResult, pail_result_close)

/* The two kinds of error are laid out alike. */
static inline Error *inner_error(PailError *error)
{
    static_assert(sizeof(Error) == sizeof(PailError), "PailError mirrors Error");
    static_assert((int)STATUS_CANCELLED == (int)PAIL_CANCELLED, "PailStatus mirrors Status");
    return (Error *)error;
}

static inline NameList name_list(PailStrings strings)
{
    return (NameList){(const char **)strings.items, strings.count};
}

/* pail.c */

PailSession *session_retain(PailSession *session);
void session_let_go(PailSession *session);
/* As command_init. */
FALLIBLE session_begin(PailSession *session, Command *command, Error *err);

/* result.c */

/* With a zeroed command. */
FALLIBLE result_new(PailSession *session, PailResult **out, Error *err);
/* Once its command has run. */
FALLIBLE result_finish(PailResult *result, Error *err);
/* It has no fields if the statement returns no rows. */
const Type *result_schema(const PailResult *result);
/* Replaces result->batch with the next one, or with NULL at the end. */
FALLIBLE result_advance(PailResult *result, Error *err);

/* statement.c */

/* One type in DDL, such as ARRAY<INT>. */
FALLIBLE parse_type(Arena *arena, const char *text, const Type **out, Error *err);

/* A statement, with any parameters that are expressions already. */
typedef struct Request {
    PailStatement statement;
    ParameterList bound;
} Request;

/* Starts a zeroed command, and parses the statement, which must be a query, into its arena. */
FALLIBLE request_prepare_query(PailSession *session, const Request *request, Command *command,
                               const AstQuery **out, Error *err);
FALLIBLE request_execute(PailSession *session, const Request *request, PailResult **out,
                         Error *err);
/* `*out` lives in the command, which is zeroed before. It is NULL unless this is a query. */
FALLIBLE request_describe(PailSession *session, const Request *request, Command *command,
                          const Type **out, Error *err);

/* save.c */

/* `bound` is as in Request, for save->query. */
FALLIBLE session_save(PailSession *session, const PailSave *save, ParameterList bound, Error *err);
