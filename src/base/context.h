/* What one statement runs under: its settings, its clock and its line to the user. All of the
 * statement's threads share it. */
#pragma once

#include <stdatomic.h>

#include "base/options.h"
#include "base/settings.h"

typedef struct TimeZone TimeZone;

/* Callbacks come from any thread, one at a time. Either may be NULL. */
typedef struct Listener {
    void (*note)(void *user, const char *message);
    void (*progress)(void *user, const char *phase, uint64_t done_rows, uint64_t total_rows);
    void *user;
} Listener;

typedef struct Context {
    Settings settings;
    const TimeZone *zone;   /* settings.time_zone, loaded */
    int64_t now_micros;     /* current_timestamp() */
    atomic_bool *cancelled; /* may be NULL */
    Listener listener;
    const char *database; /* current_database() */
    Options
        stated; /* every key that was SET, for those that have no field, such as spark.hadoop.* */
    const struct Cluster *cluster; /* other machines that run its large stages, or NULL */
} Context;

/* Long loops call this about once a batch. */
static inline FALLIBLE context_check(const Context *ctx, Error *err)
{
    if (ctx->cancelled && atomic_load_explicit(ctx->cancelled, memory_order_relaxed))
        return error_set(err, STATUS_CANCELLED, "cancelled");
    return STATUS_OK;
}

/* One line that the user should see although nothing failed. */
void context_note(const Context *ctx, const char *format, ...) PRINTF_LIKE(2, 3);
/* `total_rows` is 0 if unknown. */
void context_progress(const Context *ctx, const char *phase, uint64_t done_rows,
                      uint64_t total_rows);

/* Nanoseconds on a clock that never steps. */
int64_t clock_nanos(void);
/* Since 1970, by the wall clock. */
int64_t clock_wall_micros(void);
