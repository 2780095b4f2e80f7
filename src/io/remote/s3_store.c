/* A bucket as a Store: reading, small writes and removal. */
#include <inttypes.h>
#include <search.h>
#include <xxhash.h>

#include "io/remote/s3.h"
#include "io/remote/s3_sign.h"
#include "io/unique.h"

#define KEYS_PER_DELETE 1000

/* Each answer says which version of the object it is from, so no read mixes two. */
static Status read_range(RemoteFile *file, uint64_t offset, size_t size, void *out, Error *err)
{
    SCOPED(S3Request) request = {
        {.method = "GET", .into = out, .into_size = size, .is_bulk = true}, "read", file->path};
    HttpCall *call = &request.call;
    const char *range =
        arena_printf(&call->arena, "%" PRIu64 "-%" PRIu64, offset, offset + size - 1);
    s3_add_header(&request, "range", arena_printf(&call->arena, "bytes=%s", range));
    Status status = s3_perform((S3 *)file->remote, &request, err);
    if (call->code == 416)
        return remote_replaced(file, err);
    TRY(status);

    unsigned long long expected = 0, tag = s3_tag(http_header(call, "ETag"));
    bool is_other = !atomic_compare_exchange_strong(&file->tag, &expected, tag) && tag != expected;
    const char *wanted = arena_printf(&call->arena, "bytes %s/%" PRIu64, range, file->size_bytes);
    bool is_as_asked = call->code == 206 ? strcmp(http_header(call, "Content-Range"), wanted) == 0
                                         : size == file->size_bytes;
    if ((is_other && tag) || !is_as_asked || call->received_bytes != size)
        return remote_replaced(file, err);
    return STATUS_OK;
}

static Status read_whole(Store *store, const char *path, Buffer *out, Error *err)
{
    S3 *s3 = (S3 *)store;
    SCOPED(S3Request) request = {{.method = "GET"}, "read", path};
    uploads_wait(&s3->remote.uploads, path);
    TRY(s3_perform(s3, &request, err));
    buffer_append_str(out, buffer_str(&request.call.answer));
    return buffer_check(out, err);
}

static Status touch(Remote *remote, const char *path, Error *err)
{
    S3 *s3 = (S3 *)remote;
    SCOPED(S3Request) request = {{.method = "PUT"}, "write", path};
    s3_mark_new(s3, &request, 0);
    return s3_perform(s3, &request, err);
}

/* The latest endpoint that was found to honour If-None-Match. */
static atomic_ullong trusted_endpoint;

static uint64_t endpoint_id(const S3 *s3)
{
    return XXH3_64bits(s3->config.endpoint, strlen(s3->config.endpoint));
}

static Status probe(void *state, Error *err)
{
    S3 *s3 = state;
    SCOPED(S3Request) again = {{.method = "PUT"}, "write", s3->probe_path};
    s3_mark_new(s3, &again, 0);
    s3_add_header(&again, "if-none-match", "*");
    TRY(touch(&s3->remote, s3->probe_path, err));
    Status status = s3_perform(s3, &again, err);
    Error unused;
    Status ignored = s3_delete(s3, s3->probe_path, &unused);
    (void)ignored;
    if (status == STATUS_OK || again.call.code == 501)
        return error_set(err, STATUS_UNSUPPORTED,
                         "cannot write to %s: it does not honour If-None-Match, so one writer "
                         "could silently undo another's commit",
                         s3->config.endpoint);
    if (status != STATUS_EXISTS)
        return status;
    trusted_endpoint = endpoint_id(s3);
    return STATUS_OK;
}

Status s3_start_probe(S3 *s3, const char *beside, Error *err)
{
    if (!s3->config.endpoint || trusted_endpoint == endpoint_id(s3))
        return STATUS_OK;
    pthread_mutex_lock(&s3->remote.lock);
    bool is_first = !s3->probe_path;
    Status status =
        is_first ? store_hidden_path(&s3->remote.arena, beside, &s3->probe_path, err) : STATUS_OK;
    pthread_mutex_unlock(&s3->remote.lock);
    if (is_first && status == STATUS_OK)
        uploads_start(&s3->remote.uploads, (UploadJob){s3->probe_path, 0, probe, s3});
    return status;
}

static Status put_small(S3 *s3, const char *path, Str contents, bool is_commit, Error *err)
{
    SCOPED(S3Request) request = {.path = path, .is_commit = is_commit};
    uint64_t writer;
    bool is_known;
    TRY(unique_number(&writer, err));
    Status status = s3_put_new(s3, &request, writer, contents, &is_known, err);
    return is_commit ? remote_after_commit(&s3->remote, status, is_known, err) : status;
}

static Status write_whole(Store *store, const char *path, Str contents, Error *err)
{
    return put_small((S3 *)store, path, contents, false, err);
}

static Status publish(Store *store, const char *path, Str contents, Error *err)
{
    S3 *s3 = (S3 *)store;
    TRY(s3_start_probe(s3, path, err));
    TRY(remote_before_commit(&s3->remote, err));
    return put_small(s3, path, contents, true, err);
}

/* Files may be put anywhere, so every directory is as good as there. */
static Status make_directory(Store *store, const char *path, Error *err)
{
    (void)store;
    return error_set(err, STATUS_EXISTS, "%s already exists", path);
}

static Status remove_marker(S3 *s3, const char *directory, Error *err)
{
    SCOPED(S3Request) request = {{.method = "DELETE"}, "remove", directory};
    bool is_empty, has_marker;
    TRY(s3_is_empty(s3, directory, &is_empty, &has_marker, err));
    /* Some servers have real directories, and list an empty one until it is deleted like this. */
    if (!is_empty || (!has_marker && !s3->config.endpoint))
        return STATUS_OK;
    TRY(remote_key(&s3->remote, &request.call.arena, directory, &request.key, err));
    request.key = arena_printf(&request.call.arena, "%s/", request.key);
    return s3_perform(s3, &request, err);
}

static Status remove_path(Store *store, const char *path, EntryKind kind, Error *err)
{
    S3 *s3 = (S3 *)store;
    TRY(remote_before_removal(&s3->remote, path, err));
    return kind == ENTRY_DIRECTORY ? remove_marker(s3, path, err) : s3_delete(s3, path, err);
}

/* `*done` is false if any key is left: the server may fail some of them, or lack the request. */
static Status delete_together(S3 *s3, const char *const *paths, size_t count, bool *done,
                              Error *err)
{
    SCOPED(S3Request) request = {{.method = "POST"}, "remove", paths[0], "", .expects_xml = true};
    SCOPED(Buffer) keys = {0};
    Arena *arena = &request.call.arena;
    buffer_append_text(&keys, "<Delete><Quiet>true</Quiet>");
    for (size_t index = 0; index < count; index++) {
        const char *key;
        TRY(remote_before_removal(&s3->remote, paths[index], err));
        TRY(remote_key(&s3->remote, arena, paths[index], &key, err));
        buffer_append_text(&keys, "<Object>");
        xml_append(&keys, "Key", key);
        buffer_append_text(&keys, "</Object>");
    }
    buffer_append_text(&keys, "</Delete>");
    TRY(buffer_check(&keys, err));
    const char *checksum;
    TRY(md5_base64(arena, buffer_str(&keys), &checksum, err));
    s3_add_header(&request, "content-md5", checksum);
    s3_add_query(&request, "delete", "");
    request.call.body = (HttpBody){keys.data, .size = keys.size};
    Status status = s3_perform(s3, &request, err);
    *done = status == STATUS_OK && !*xml_find(&request.xml, "Code");
    return request.call.code == 400 || request.call.code == 501 ? STATUS_OK : status;
}

typedef struct Removal {
    S3 *s3;
    const char *const *paths;
    size_t count;
} Removal;

static Status remove_one(void *state, size_t task, size_t worker, Error *err)
{
    (void)worker;
    Removal *removal = state;
    return remove_path(&removal->s3->remote.store, removal->paths[task], ENTRY_FILE, err);
}

static Status remove_batch(void *state, size_t task, size_t worker, Error *err)
{
    (void)worker;
    const Removal *all = state;
    size_t first = task * KEYS_PER_DELETE;
    Removal batch = {all->s3, all->paths + first, MIN(all->count - first, KEYS_PER_DELETE)};
    bool done = false;
    if (batch.count > 1)
        TRY(delete_together(batch.s3, batch.paths, batch.count, &done, err));
    return store_for_each(&batch.s3->remote.store, done ? 0 : batch.count, remove_one, &batch, err);
}

static Status remove_files(Store *store, const NameList *paths, Error *err)
{
    Removal all = {(S3 *)store, paths->items, paths->count};
    return store_for_each(store, CEIL_DIV(all.count, KEYS_PER_DELETE), remove_batch, &all, err);
}

static void keep_upload(void *upload)
{
    (void)upload; /* it lives in the store's arena */
}

static void forget_staged(void *s3)
{
    tdestroy(((S3 *)s3)->staged, keep_upload);
}

Status s3_open(const Context *ctx, Arena *arena, const HadoopConf *conf, Url url, Remote **out,
               Error *err)
{
    S3 *s3;
    TRY(remote_new(ctx, arena, sizeof *s3, &s3, err));
    arena_defer(arena, forget_staged, s3);
    Remote *remote = *out = &s3->remote;
    TRY(s3_config_load(ctx, arena, conf, url.authority, &s3->config, &remote->http, err));
    s3->region = s3->config.region;
    remote->scheme = arena_text(arena, str_of(url.scheme));
    remote->authority = s3->config.bucket;
    remote->read_range = read_range;
    remote->touch = touch;

    Store *store = &remote->store;
    store->is_flat = true;
    store->stat = s3_stat;
    store->list = s3_list;
    store->create = s3_create;
    store->move = s3_move;
    store->make_directory = make_directory;
    store->remove = remove_path;
    store->read_whole = read_whole;
    store->write_whole = write_whole;
    store->publish = publish;
    store->remove_files = remove_files;
    store->copy = s3_copy;
    store->abandon = s3_abandon;
    return STATUS_OK;
}
