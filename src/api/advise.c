/* The results of advise and doctor: rows like a query's, with a report beside them. */
#include "api/handles.h"

#define DEFAULT_WIDTH 100

typedef Status (*AdviceFn)(Command *command, const AdviceRequest *request, Advice *out, Error *err);

static FALLIBLE run_advice(PailSession *session, const PailAdvice *asked, AdviceFn run,
                           PailResult **out, Error *err)
{
    *out = NULL;
    if (!asked->tables.count)
        return error_set(err, STATUS_INVALID, "no table was named");
    OWNED(PailResult) result = NULL;
    TRY(result_new(session, &result, err));
    TRY(session_begin(session, &result->command, err));

    /* The report points into the request, and is printed later. */
    Arena *arena = &result->command.arena;
    AdviceRequest *request =
        ARENA_NEW(arena, AdviceRequest, .workload = arena_keep(arena, asked->workload),
                  .workload_name = arena_keep(arena, asked->workload_name),
                  .scale_to = arena_keep(arena, asked->scale_to));
    for (size_t index = 0; index < asked->tables.count; index++)
        LIST_PUSH(arena, &request->targets, arena_keep(arena, asked->tables.items[index]));
    Advice *advice = ARENA_ARRAY(arena, Advice, 1);
    TRY(run(&result->command, request, advice, err));
    result->advice = advice;
    result->report_width = asked->width ? asked->width : DEFAULT_WIDTH;
    TRY(result_finish(result, err));
    *out = TAKE(result);
    return STATUS_OK;
}

PailStatus pail_advise(PailSession *session, const PailAdvice *advice, PailResult **out,
                       PailError *error)
{
    return (PailStatus)run_advice(session, advice, advice_advise, out, inner_error(error));
}

PailStatus pail_doctor(PailSession *session, const PailAdvice *advice, PailResult **out,
                       PailError *error)
{
    return (PailStatus)run_advice(session, advice, advice_doctor, out, inner_error(error));
}

bool pail_result_has_errors(const PailResult *result)
{
    return result->advice && result->advice->results_can_be_wrong;
}
