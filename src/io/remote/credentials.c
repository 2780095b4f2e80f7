/* Runs a profile's credential_process, and keeps its answer. */
#include "io/remote/credentials.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "io/remote/times.h"
#include "vector/json_tree.h"

/* Long enough for someone to confirm a login in another window. */
#define MAX_RUN_SECONDS 120
#define POLL_MILLIS 50
#define MAX_ANSWER_BYTES (64 * KIB)
#define EARLY_RENEWAL_SECONDS 300
/* Shorter text is more likely part of a word than a secret. */
#define MIN_HIDDEN_BYTES 6

static struct {
    pthread_mutex_t lock; /* also held while the command runs, so that it runs once for all */
    Arena arena;
    const char *command;
    Credentials credentials;
    int64_t renewal_seconds;
} kept = {PTHREAD_MUTEX_INITIALIZER};

/* It must not eat a script that is piped to pail, and what it complains of may hold secrets. */
static Status spawn(const char *command, int output, pid_t *child, Error *err)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    const char *arguments[] = {"sh", "-c", command, NULL};
    int code = posix_spawn(child, "/bin/sh", &actions, NULL, (char **)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return code ? error_errno(err, code, "cannot be started") : STATUS_OK;
}

static Status read_answer(int input, atomic_bool *cancelled, Buffer *out, Error *err)
{
    for (time_t start = time(NULL); time(NULL) - start < MAX_RUN_SECONDS;) {
        TRY(context_check(&(Context){.cancelled = cancelled}, err));
        if (poll(&(struct pollfd){input, POLLIN}, 1, POLL_MILLIS) <= 0)
            continue;
        char bytes[4 * KIB];
        ssize_t size = read(input, bytes, sizeof bytes);
        if (size <= 0)
            return buffer_check(out, err);
        buffer_append(out, bytes, (size_t)size);
        if (out->size > MAX_ANSWER_BYTES)
            return error_set(err, STATUS_IO, "printed far more than credentials");
    }
    return error_set(err, STATUS_IO, "did not end within %d seconds", MAX_RUN_SECONDS);
}

static Status run_command(const char *command, atomic_bool *cancelled, Buffer *out, Error *err)
{
    int ends[2], outcome = 0;
    pid_t child = 0;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_errno(err, errno, "cannot be started");
    Status status = spawn(command, ends[1], &child, err);
    close(ends[1]);
    if (status == STATUS_OK) {
        status = read_answer(ends[0], cancelled, out, err);
        if (status != STATUS_OK)
            kill(child, SIGKILL);
        while (waitpid(child, &outcome, 0) < 0 && errno == EINTR)
            continue;
    }
    close(ends[0]);
    if (status == STATUS_OK && outcome != 0)
        return error_set(err, STATUS_IO, "failed with status %d; run it by hand to see why",
                         WIFEXITED(outcome) ? WEXITSTATUS(outcome) : 128 + WTERMSIG(outcome));
    return status;
}

static const char *member_text(JsonTree *json, const char *key)
{
    const char *text = json_tree_text(&kept.arena, json_tree_member(json, key));
    return text && *text ? text : NULL;
}

static Status plan_renewal(const char *expiration, Error *err)
{
    kept.renewal_seconds = INT64_MAX;
    if (!expiration)
        return STATUS_OK;
    int64_t end = iso_time_seconds(expiration), left = end - time(NULL);
    if (end < 0)
        return error_set(err, STATUS_IO, "gave an Expiration that is not an ISO 8601 time");
    if (left < 0)
        return error_set(err, STATUS_IO, "gave credentials that have expired");
    kept.renewal_seconds = end - MIN(left / 2, EARLY_RENEWAL_SECONDS);
    return STATUS_OK;
}

static Status refresh(const char *command, atomic_bool *cancelled, Error *err)
{
    kept.command = NULL;
    arena_release(&kept.arena);
    SCOPED(Buffer) answer = {0};
    OWNED(JsonTree) json = NULL;
    TRY(run_command(command, cancelled, &answer, err));
    if (json_tree_parse(buffer_str(&answer), &json, err) != STATUS_OK)
        return error_set(err, STATUS_IO, "did not print JSON");
    kept.credentials =
        (Credentials){member_text(json, "AccessKeyId"), member_text(json, "SecretAccessKey"),
                      member_text(json, "SessionToken")};
    if (json_object_get_int(json_tree_member(json, "Version")) != 1 || !kept.credentials.key_id ||
        !kept.credentials.secret)
        return error_set(err, STATUS_IO, "must print Version 1, AccessKeyId and SecretAccessKey");
    TRY(plan_renewal(member_text(json, "Expiration"), err));
    kept.command = arena_text(&kept.arena, str_of(command));
    return STATUS_OK;
}

static bool is_kept(const CredentialSource *source)
{
    return kept.command && strcmp(kept.command, source->command) == 0;
}

Status credentials_get(const CredentialSource *source, atomic_bool *cancelled, Arena *arena,
                       Credentials *out, Error *err)
{
    *out = source->fixed;
    if (!source->command)
        return STATUS_OK;
    Status status = STATUS_OK;
    pthread_mutex_lock(&kept.lock);
    if (!is_kept(source) || time(NULL) >= kept.renewal_seconds)
        status = refresh(source->command, cancelled, err);
    if (status == STATUS_OK) {
        const Credentials *fresh = &kept.credentials;
        *out = (Credentials){arena_text(arena, str_of(fresh->key_id)),
                             arena_text(arena, str_of(fresh->secret)),
                             arena_keep(arena, fresh->token)};
    }
    pthread_mutex_unlock(&kept.lock);
    if (status == STATUS_OK || status == STATUS_CANCELLED || status == STATUS_NO_MEMORY)
        return status;
    err->status = STATUS_IO;
    return error_prefix(err, "the credential_process of %s ", source->origin);
}

bool credentials_expire(const CredentialSource *source, const Credentials *used)
{
    if (!source->command)
        return false;
    pthread_mutex_lock(&kept.lock);
    if (is_kept(source) && strcmp(kept.credentials.key_id, used->key_id) == 0)
        kept.renewal_seconds = 0;
    pthread_mutex_unlock(&kept.lock);
    return true;
}

void credentials_hide(const Credentials *credentials, char *message)
{
    const char *secrets[] = {credentials->token, credentials->secret, credentials->key_id};
    for (size_t index = 0; index < COUNT_OF(secrets); index++) {
        size_t size = secrets[index] ? strlen(secrets[index]) : 0;
        for (char *at = message; size >= MIN_HIDDEN_BYTES && (at = strstr(at, secrets[index]));) {
            memmove(at + 3, at + size, strlen(at + size) + 1);
            at = (char *)memset(at, '*', 3) + 3;
        }
    }
}
