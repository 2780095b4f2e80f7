/* The connection to a metastore: Thrift's binary protocol, with no frames and no handshake. */
#include "catalog/metastore/client.h"

#include <errno.h>
#include <inttypes.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/number_text.h"
#include "io/remote/hadoop_conf.h"

#define SCHEME "thrift://"
#define DEFAULT_PORT "9083"
#define SEND_ATTEMPTS 3
#define READ_BYTES ((size_t)256 << 10)

#define MILLISECOND INT64_C(1000000)
#define SECOND (1000 * MILLISECOND)
#define CONNECT_LIMIT (10 * SECOND)
#define CANCEL_CHECK_MILLIS 50
#define FINISHING_PATIENCE (5 * SECOND)

/* ---- Addresses ---- */

static bool is_port(const char *text)
{
    Str digits = str_of(text);
    int64_t port;
    return text_take_number(&digits, 1, 5, &port) && digits.size == 0 && port > 0 && port <= 65535;
}

static bool parse_endpoint(Arena *arena, Str text, Endpoint *out)
{
    out->uri = arena_text(arena, text);
    if (!key_starts_with(out->uri, SCHEME))
        return false;
    text_take(&text, strlen(SCHEME));
    text.size -= str_ends_with(text, str_of("/"));
    const char *rest = arena_text(arena, text);
    bool is_bracketed = *rest == '[';
    rest += is_bracketed;
    size_t host_size = strcspn(rest, is_bracketed ? "]" : ":/@ ");
    out->host = arena_text(arena, (Str){rest, host_size});
    rest += host_size;
    if (host_size == 0 || (is_bracketed && *rest != ']'))
        return false;
    rest += is_bracketed;
    out->port = *rest == ':' ? rest + 1 : DEFAULT_PORT;
    return (*rest == ':' || !*rest) && is_port(out->port);
}

Status client_init(Metastore *metastore, const char *uris, atomic_bool *cancelled, Error *err)
{
    Arena *arena = &metastore->arena;
    metastore->socket = -1;
    metastore->cancelled = cancelled;
    const char *user = hadoop_user_name(arena);
    metastore->user = user ? user : "pail";
    pthread_mutex_init(&metastore->lock, NULL);
    for (const char *next = uris;; next++) {
        Str text = {next, strcspn(next, ",")};
        Endpoint endpoint;
        if (!parse_endpoint(arena, text_trim_blanks(text), &endpoint))
            return error_set(err, STATUS_INVALID,
                             "`%.200s` is not a metastore's address; write thrift://HOST:PORT",
                             endpoint.uri);
        LIST_PUSH(arena, &metastore->endpoints, endpoint);
        next += text.size;
        if (!*next)
            return STATUS_OK;
    }
}

static void disconnect(Metastore *metastore)
{
    if (metastore->socket >= 0)
        close(metastore->socket);
    metastore->socket = -1;
}

void client_release(Metastore *metastore)
{
    disconnect(metastore);
    pthread_mutex_destroy(&metastore->lock);
    arena_release(&metastore->arena);
}

/* ---- Replies ---- */

/* Its first line: a stack trace may follow. */
static const char *exception_text(Arena *arena, const Object *exception)
{
    const char *message = field_text(exception, 1);
    if (!message)
        return "it gave no reason";
    return arena_text(arena, (Str){message, MIN(strcspn(message, "\n"), 1000)});
}

Status reply_parse(Arena *arena, Str bytes, ThriftMessage expected, Reply *out, Error *err)
{
    ThriftReader reader = binary_reader(bytes);
    ThriftMessage message = thrift_get_message(&reader);
    Object *body = object_read(arena, &reader, THRIFT_STRUCT);
    if (reader.failed || reader.next != reader.end)
        return error_set(err, STATUS_CORRUPT, "its answer to %.*s is damaged or too large",
                         STR_ARGS(expected.method));
    if (message.kind == MESSAGE_FAULT)
        return error_set(err, STATUS_UNSUPPORTED, "it cannot do %.*s: %s",
                         STR_ARGS(expected.method), exception_text(arena, body));
    if (message.kind != MESSAGE_REPLY || message.sequence != expected.sequence ||
        !str_equal(message.method, expected.method))
        return error_set(err, STATUS_CORRUPT, "it answered another call than %.*s",
                         STR_ARGS(expected.method));
    Object *field = body->items.count ? body->items.items[0] : NULL;
    if (field && field->id != 0)
        *out = (Reply){.thrown = field->id, .cause = exception_text(arena, field)};
    else
        *out = (Reply){field};
    return STATUS_OK;
}

Status reply_check(const Reply *reply, const char *method, Error *err)
{
    if (!reply->thrown)
        return STATUS_OK;
    return error_set(err, STATUS_INVALID, "the metastore refused %s: %s", method, reply->cause);
}

/* A server that wants a handshake takes our call for a bad one, and says so in its own way. */
static Status check_first_byte(uint8_t first, Error *err)
{
    enum { SASL_BAD = 3, SASL_ERROR = 4, TLS_ALERT = 21, THRIFT_STRICT = 0x80 };
    switch (first) {
    case THRIFT_STRICT: return STATUS_OK;
    case SASL_BAD:
    case SASL_ERROR:
        return error_set(err, STATUS_UNSUPPORTED,
                         "it requires Kerberos or another SASL login, which is not supported");
    case TLS_ALERT:
        return error_set(err, STATUS_UNSUPPORTED, "it requires TLS, which is not supported");
    default:
        return error_set(err, STATUS_UNSUPPORTED,
                         "it does not answer in Thrift's binary protocol; is that the right port?");
    }
}

/* ---- One exchange ---- */

typedef struct Exchange {
    Metastore *metastore;
    const char *task; /* for messages: "get_table_req" */
    int64_t start_nanos, limit_nanos;
    bool was_cut; /* the connection broke, so another may work */
} Exchange;

static int64_t answer_limit(const Metastore *metastore)
{
    const Settings *settings = metastore->catalog.settings;
    return SECOND * (settings ? settings->metastore_timeout_seconds
                              : settings_default().metastore_timeout_seconds);
}

static bool is_ready(const Exchange *exchange, short events, int64_t wait_millis)
{
    struct pollfd watched = {exchange->metastore->socket, events};
    return poll(&watched, 1, (int)wait_millis) > 0;
}

static Status check_patience(const Exchange *exchange, Error *err)
{
    Metastore *metastore = exchange->metastore;
    int64_t waited = clock_nanos() - exchange->start_nanos;
    if (waited > exchange->limit_nanos)
        return error_set(err, STATUS_IO,
                         "no answer to %s within %" PRId64 " s (see pail.metastore.timeout)",
                         exchange->task, exchange->limit_nanos / SECOND);
    bool may_cancel = atomic_load(&metastore->finishing_count) == 0 || waited > FINISHING_PATIENCE;
    return may_cancel ? context_check(&(Context){.cancelled = metastore->cancelled}, err)
                      : STATUS_OK;
}

static Status await(const Exchange *exchange, short events, Error *err)
{
    do
        TRY(check_patience(exchange, err));
    while (!is_ready(exchange, events, CANCEL_CHECK_MILLIS));
    return STATUS_OK;
}

/* `moved` is what send or recv returned. */
static Status check_moved(Exchange *exchange, ssize_t moved, Error *err)
{
    if (moved > 0 || (moved < 0 && (errno == EAGAIN || errno == EINTR)))
        return STATUS_OK;
    exchange->was_cut = true;
    return error_set(err, STATUS_IO, "the connection was lost during %s", exchange->task);
}

static Status send_all(Exchange *exchange, Str bytes, Error *err)
{
    while (bytes.size > 0) {
        TRY(await(exchange, POLLOUT, err));
        ssize_t sent = send(exchange->metastore->socket, bytes.data, bytes.size, MSG_NOSIGNAL);
        TRY(check_moved(exchange, sent, err));
        text_take(&bytes, (size_t)MAX(sent, 0));
    }
    return STATUS_OK;
}

static Status receive_some(Exchange *exchange, Buffer *reply, Error *err)
{
    if (reply->size > MAX_REPLY_BYTES)
        return error_set(err, STATUS_LIMIT, "its answer to %s is longer than %zu MB",
                         exchange->task, MAX_REPLY_BYTES >> 20);
    TRY(await(exchange, POLLIN, err));
    char *end = buffer_reserve(reply, READ_BYTES);
    if (!end)
        return error_no_memory(err);
    ssize_t received = recv(exchange->metastore->socket, end, READ_BYTES, 0);
    TRY(check_moved(exchange, received, err));
    reply->size += (size_t)MAX(received, 0);
    return reply->size ? check_first_byte((uint8_t)reply->data[0], err) : STATUS_OK;
}

static bool wants_more(Str bytes)
{
    ThriftReader reader = binary_reader(bytes);
    thrift_get_message(&reader);
    thrift_skip(&reader, THRIFT_STRUCT);
    return reader.ran_out;
}

/* Only parsing finds a message's end. So that a long one is not parsed over and over, each try
 * waits for a pause as long as the last try took. */
static Status receive_message(Exchange *exchange, Buffer *reply, Error *err)
{
    for (int64_t parse_millis = 0;;) {
        TRY(receive_some(exchange, reply, err));
        char next;
        if (is_ready(exchange, POLLIN, parse_millis) &&
            recv(exchange->metastore->socket, &next, 1, MSG_PEEK) > 0)
            continue;
        int64_t start = clock_nanos();
        if (!wants_more(buffer_str(reply)))
            return STATUS_OK;
        parse_millis = (clock_nanos() - start) / MILLISECOND;
    }
}

static Status exchange_call(Exchange *exchange, Arena *arena, const Object *arguments, Reply *out,
                            Error *err)
{
    Metastore *metastore = exchange->metastore;
    metastore->sequence = metastore->sequence % INT32_MAX + 1;
    ThriftMessage message = {MESSAGE_CALL, str_of(exchange->task), metastore->sequence};
    SCOPED(Buffer) bytes = {0};
    ThriftWriter writer = {.out = &bytes, .protocol = PROTOCOL_BINARY};
    thrift_put_message(&writer, message);
    object_write(&writer, THRIFT_ITEM, arguments);
    TRY(buffer_check(&bytes, err));
    TRY(send_all(exchange, buffer_str(&bytes), err));
    bytes.size = 0;
    TRY(receive_message(exchange, &bytes, err));
    return reply_parse(arena, buffer_str(&bytes), message, out, err);
}

/* ---- Connecting ---- */

static Status connect_address(Metastore *metastore, const struct addrinfo *address, Error *err)
{
    disconnect(metastore);
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    metastore->socket = fd;
    int fault = fd < 0 || connect(fd, address->ai_addr, address->ai_addrlen) != 0 ? errno : 0;
    if (fault == EINPROGRESS) {
        int64_t limit = MIN(CONNECT_LIMIT, answer_limit(metastore));
        TRY(await(&(Exchange){metastore, "connecting", clock_nanos(), limit}, POLLOUT, err));
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &fault, &(socklen_t){sizeof fault});
    }
    if (fault) {
        error_write_errno(err, fault, "cannot connect");
        return err->status = STATUS_IO;
    }
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return STATUS_OK;
}

static Status connect_endpoint(Metastore *metastore, const Endpoint *endpoint, Error *err)
{
    struct addrinfo *addresses, wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int fault = getaddrinfo(endpoint->host, endpoint->port, &wanted, &addresses);
    if (fault)
        return error_set(err, STATUS_IO, "cannot find the host: %s", gai_strerror(fault));
    Status status = STATUS_IO;
    for (struct addrinfo *next = addresses; next && status == STATUS_IO; next = next->ai_next)
        status = connect_address(metastore, next, err);
    freeaddrinfo(addresses);
    return status;
}

/* A server that wants SASL may hang up on a call without a word, but it does answer the start of a
 * login by a mechanism that it lacks. If it does, that becomes the error. */
static void explain_hang_up(Metastore *metastore, const Endpoint *endpoint, Error *err)
{
    static const char start[] = {1, 0, 0, 0, 4, 'N', 'O', 'N', 'E'};
    Exchange exchange = {metastore, "a login", clock_nanos(), CONNECT_LIMIT};
    SCOPED(Buffer) reply = {0};
    Error cause;
    if (connect_endpoint(metastore, endpoint, &cause) == STATUS_OK &&
        send_all(&exchange, (Str){start, sizeof start}, &cause) == STATUS_OK &&
        shutdown(metastore->socket, SHUT_WR) == 0 &&
        receive_some(&exchange, &reply, &cause) == STATUS_UNSUPPORTED)
        *err = cause;
}

/* The server then makes directories as this user. Any answer shows that it is one we can use. */
static Status introduce(Metastore *metastore, const Endpoint *endpoint, bool *was_cut, Error *err)
{
    SCOPED(Arena) arena = {0};
    Exchange exchange = {metastore, "set_ugi", clock_nanos(), answer_limit(metastore)};
    Object *arguments =
        STRUCT_NEW(&arena, text_new(&arena, metastore->user), texts_new(&arena, (NameList){0}));
    Reply unused;
    Status status = exchange_call(&exchange, &arena, arguments, &unused, err);
    if (!exchange.was_cut)
        return status;
    explain_hang_up(metastore, endpoint, err);
    *was_cut |= err->status == STATUS_IO;
    return error_status(err);
}

/* Tries each endpoint once, from the one that last worked. */
static Status connect_any(Metastore *metastore, bool *was_cut, Error *err)
{
    SCOPED(Arena) arena = {0};
    const char *causes = "";
    for (size_t tried = 0; tried < metastore->endpoints.count; tried++) {
        const Endpoint *endpoint = &metastore->endpoints.items[metastore->current];
        Status status = connect_endpoint(metastore, endpoint, err);
        if (status == STATUS_OK)
            status = introduce(metastore, endpoint, was_cut, err);
        if (status == STATUS_OK)
            return STATUS_OK;
        disconnect(metastore);
        if (status == STATUS_CANCELLED || status == STATUS_NO_MEMORY)
            return status;
        causes = arena_printf(&arena, "%s%s%s: %s", causes, tried ? "; " : "", endpoint->uri,
                              err->message);
        metastore->current = (metastore->current + 1) % metastore->endpoints.count;
    }
    return error_set(err, err->status, "the metastore at %s", causes);
}

static Status try_call(Metastore *metastore, Arena *arena, const char *method,
                       const Object *arguments, Reply *out, bool *was_cut, Error *err)
{
    Exchange exchange = {metastore, method, clock_nanos(), answer_limit(metastore)};
    Status status = exchange_call(&exchange, arena, arguments, out, err);
    if (status == STATUS_OK)
        return STATUS_OK;
    /* What is left of this answer must not pass for the next. */
    disconnect(metastore);
    *was_cut = exchange.was_cut;
    if (status == STATUS_CANCELLED || status == STATUS_NO_MEMORY)
        return status;
    return error_prefix(
        err, "the metastore at %s: ", metastore->endpoints.items[metastore->current].uri);
}

static Status call_until_answered(Metastore *metastore, Arena *arena, const char *method,
                                  const Object *arguments, Reply *out, Error *err)
{
    /* Between calls a server has nothing to say but that it has closed an idle connection. */
    if (metastore->socket >= 0 && is_ready(&(Exchange){metastore}, POLLIN, 0))
        disconnect(metastore);
    int sent_count = 0;
    for (int attempt = 1;; attempt++) {
        bool was_cut = false;
        Status status = metastore->socket < 0 ? connect_any(metastore, &was_cut, err) : STATUS_OK;
        if (status == STATUS_OK) {
            status = try_call(metastore, arena, method, arguments, out, &was_cut, err);
            out->was_resent = sent_count++ > 0;
        }
        if (status == STATUS_OK || !was_cut || attempt == SEND_ATTEMPTS)
            return status;
    }
}

Status client_call(Metastore *metastore, Arena *arena, const char *method, const Object *arguments,
                   Reply *out, Error *err)
{
    pthread_mutex_lock(&metastore->lock);
    Status status = call_until_answered(metastore, arena, method, arguments, out, err);
    pthread_mutex_unlock(&metastore->lock);
    return status;
}
