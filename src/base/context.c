#include "base/context.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

static pthread_mutex_t listener_lock = PTHREAD_MUTEX_INITIALIZER;

static void renew_lock(void)
{
    listener_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

/* A forked child has none of the threads that may have held the lock. */
static __attribute__((constructor)) void watch_for_fork(void)
{
    pthread_atfork(NULL, NULL, renew_lock);
}

void context_note(const Context *ctx, const char *format, ...)
{
    if (!ctx->listener.note)
        return;
    char message[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    pthread_mutex_lock(&listener_lock);
    ctx->listener.note(ctx->listener.user, message);
    pthread_mutex_unlock(&listener_lock);
}

void context_progress(const Context *ctx, const char *phase, uint64_t done_rows,
                      uint64_t total_rows)
{
    /* A newer figure will follow, so no thread waits to report one. */
    if (!ctx->listener.progress || pthread_mutex_trylock(&listener_lock) != 0)
        return;
    ctx->listener.progress(ctx->listener.user, phase, done_rows, total_rows);
    pthread_mutex_unlock(&listener_lock);
}

int64_t clock_nanos(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

int64_t clock_wall_micros(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}
