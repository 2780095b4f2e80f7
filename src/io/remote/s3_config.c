#include "io/remote/s3_config.h"

#include <stdlib.h>

#include "io/remote/aws_profile.h"
#include "io/remote/url.h"

#define DEFAULT_REGION "us-east-1"
#define HOST_LABEL "abcdefghijklmnopqrstuvwxyz0123456789-"
#define MIN_PART_BYTES (5 * MIB)
#define MAX_PART_BYTES (5 * GIB)
#define DEFAULT_COPY_BYTES GIB

typedef struct Sources {
    Arena *arena;
    const HadoopConf *conf;
    const char *bucket;
    AwsProfile profile;
} Sources;

static const char *from_hadoop(const Sources *sources, const char *key)
{
    const char *value = hadoop_get(sources->conf, "fs.s3a.bucket.%s.%s", sources->bucket, key);
    if (!value)
        value = hadoop_get(sources->conf, "fs.s3a.%s", key);
    return arena_keep(sources->arena, value);
}

static const char *from_variable(const Sources *sources, const char *name)
{
    return environment_get(sources->arena, name);
}

static const char *from_profile(const Sources *sources, const char *key)
{
    const char *value = options_get(&sources->profile.values, key);
    return arena_keep(sources->arena, value);
}

static const char *first_of(const char *const *values, size_t count)
{
    for (size_t index = 0; index < count; index++)
        if (values[index])
            return values[index];
    return NULL;
}
#define FIRST_OF(...)                                                                              \
    first_of((const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__})))

static Status refuse(const char *what, const char *origin, Error *err)
{
    return error_set(err, STATUS_UNSUPPORTED,
                     "%s in %s is not supported; give keys, or a profile with credential_process = "
                     "aws configure export-credentials --profile OTHER --format process",
                     what, origin);
}

static Status profile_credentials(const Sources *sources, CredentialSource *out, Error *err)
{
    *out = (CredentialSource){
        {from_profile(sources, "aws_access_key_id"), from_profile(sources, "aws_secret_access_key"),
         from_profile(sources, "aws_session_token")},
        .origin = arena_printf(sources->arena, "the profile `%s`", sources->profile.name)};
    /* Signing as the keys beside a role would be signing as someone else. */
    static const char *const unsupported[] = {"role_arn", "sso_account_id"};
    for (size_t index = 0; index < COUNT_OF(unsupported); index++)
        if (from_profile(sources, unsupported[index]))
            return refuse(unsupported[index], out->origin, err);
    if (!out->fixed.key_id)
        out->command = from_profile(sources, "credential_process");
    return STATUS_OK;
}

static Status find_credentials(const Sources *sources, CredentialSource *out, Error *err)
{
    const char *provider = from_hadoop(sources, "aws.credentials.provider");
    if (provider && strstr(provider, "Anonymous") && !strchr(provider, ','))
        return STATUS_OK;
    if (from_hadoop(sources, "assumed.role.arn"))
        return refuse("fs.s3a.assumed.role.arn", "the settings", err);
    *out =
        (CredentialSource){{from_hadoop(sources, "access.key"), from_hadoop(sources, "secret.key"),
                            from_hadoop(sources, "session.token")},
                           .origin = "fs.s3a.access.key and fs.s3a.secret.key"};
    if (!out->fixed.key_id && !out->fixed.secret)
        *out = (CredentialSource){{from_variable(sources, "AWS_ACCESS_KEY_ID"),
                                   from_variable(sources, "AWS_SECRET_ACCESS_KEY"),
                                   from_variable(sources, "AWS_SESSION_TOKEN")},
                                  .origin = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"};
    if (!out->fixed.key_id && !out->fixed.secret)
        TRY(profile_credentials(sources, out, err));
    if (!out->fixed.key_id != !out->fixed.secret)
        return error_set(err, STATUS_INVALID, "the %s is missing from %s",
                         out->fixed.key_id ? "secret key" : "access key", out->origin);
    return STATUS_OK;
}

static Status read_flag(const Sources *sources, const char *key, bool *out, Error *err)
{
    const char *value = from_hadoop(sources, key);
    key = arena_printf(sources->arena, "fs.s3a.%s", key);
    return value ? option_parse_bool(key, value, out, err) : STATUS_OK;
}

static Status find_endpoint(const Sources *sources, S3Config *out, Error *err)
{
    const char *text =
        FIRST_OF(from_hadoop(sources, "endpoint"), from_variable(sources, "AWS_ENDPOINT_URL_S3"),
                 from_variable(sources, "AWS_ENDPOINT_URL"),
                 from_profile(sources, "s3.endpoint_url"), from_profile(sources, "endpoint_url"));
    TRY(read_flag(sources, "connection.ssl.enabled", &out->uses_tls, err));
    if (!text)
        return STATUS_OK;
    Url url = url_split(sources->arena, text);
    if (*url.scheme)
        out->uses_tls = strcmp(url.scheme, "https") == 0;
    if (!url_is_authority(url.authority) ||
        (*url.scheme && !out->uses_tls && strcmp(url.scheme, "http") != 0))
        return error_set(
            err, STATUS_INVALID,
            "the S3 endpoint must look like https://HOST[:PORT] or http://HOST[:PORT]");
    /* Amazon's global name stands for whichever region has the bucket. */
    if (strcmp(url.authority, "s3.amazonaws.com") != 0)
        out->endpoint = url.authority;
    const char *path = url_clean_path(sources->arena, url.path);
    out->endpoint_path = *path ? arena_printf(sources->arena, "/%s", path) : "";
    return STATUS_OK;
}

static Status find_style(const Sources *sources, S3Config *out, Error *err)
{
    const char *style = from_profile(sources, "s3.addressing_style");
    out->is_path_style = out->endpoint != NULL;
    if (style && strcmp(style, "auto") != 0)
        out->is_path_style = strcmp(style, "path") == 0;
    TRY(read_flag(sources, "path.style.access", &out->is_path_style, err));
    /* Neither a dotted name nor an address can take the bucket in front. */
    const char *host = out->endpoint ? url_host(sources->arena, out->endpoint) : "s3";
    out->is_path_style |= out->bucket[strspn(out->bucket, HOST_LABEL)] != '\0' ||
                          !host[strspn(host, "0123456789.")] || *host == '[';
    return STATUS_OK;
}

bool s3_is_region(const char *text)
{
    return *text && !text[strspn(text, HOST_LABEL "ABCDEFGHIJKLMNOPQRSTUVWXYZ_")];
}

static Status find_region(const Sources *sources, S3Config *out, Error *err)
{
    out->region =
        FIRST_OF(from_hadoop(sources, "endpoint.region"), from_variable(sources, "AWS_REGION"),
                 from_variable(sources, "AWS_DEFAULT_REGION"), from_profile(sources, "region"),
                 DEFAULT_REGION);
    if (!s3_is_region(out->region))
        return error_set(err, STATUS_INVALID, "`%s` is not the name of a region", out->region);
    return STATUS_OK;
}

/* Writing without the encryption that was asked for would be worse than not writing. */
static Status find_encryption(const Sources *sources, S3Config *out, Error *err)
{
    const char *method = FIRST_OF(from_hadoop(sources, "encryption.algorithm"),
                                  from_hadoop(sources, "server-side-encryption-algorithm"));
    const char *key = FIRST_OF(from_hadoop(sources, "encryption.key"),
                               from_hadoop(sources, "server-side-encryption.key"));
    if (!method)
        return STATUS_OK;
    bool is_kms = strcmp(method, "SSE-KMS") == 0;
    if (!is_kms && strcmp(method, "AES256") != 0)
        return error_set(err, STATUS_UNSUPPORTED,
                         "of the values of fs.s3a.encryption.algorithm, only AES256 and SSE-KMS "
                         "are supported");
    options_set(sources->arena, &out->creation_headers, "x-amz-server-side-encryption",
                is_kms ? "aws:kms" : method);
    if (is_kms && key)
        options_set(sources->arena, &out->creation_headers,
                    "x-amz-server-side-encryption-aws-kms-key-id", key);
    return STATUS_OK;
}

static Status read_part_size(const Sources *sources, const char *key, uint64_t *out, Error *err)
{
    const char *value = from_hadoop(sources, key);
    int64_t size;
    if (!value)
        return STATUS_OK;
    TRY(option_parse_bytes(arena_printf(sources->arena, "fs.s3a.%s", key), value, &size, err));
    *out = MAX(MIN_PART_BYTES, MIN((uint64_t)size, MAX_PART_BYTES));
    return STATUS_OK;
}

static Status read_millis(const Sources *sources, const char *key, int64_t *out, Error *err)
{
    static const struct {
        const char *name;
        int64_t millis;
    } units[] = {{"", 1}, {"ms", 1}, {"s", 1000}, {"m", 60000}, {"h", 3600000}};
    const char *value = from_hadoop(sources, key);
    if (!value)
        return STATUS_OK;
    char *unit;
    int64_t count = strtoll(value, &unit, 10);
    for (size_t index = 0; index < COUNT_OF(units); index++) {
        if (count > 0 && count <= INT32_MAX && strcmp(unit, units[index].name) == 0) {
            *out = MIN(count * units[index].millis, INT32_MAX);
            return STATUS_OK;
        }
    }
    return error_set(err, STATUS_INVALID, "fs.s3a.%s must be a time such as 30s or 500ms, not `%s`",
                     key, value);
}

static Status set_http(const Context *ctx, const Sources *sources, HttpClient *http, Error *err)
{
    if (!ctx->settings.ca_bundle)
        http->ca_bundle = FIRST_OF(from_variable(sources, "AWS_CA_BUNDLE"),
                                   from_profile(sources, "ca_bundle"), http->ca_bundle);
    const char *attempts =
        FIRST_OF(from_hadoop(sources, "attempts.maximum"),
                 from_variable(sources, "AWS_MAX_ATTEMPTS"), from_profile(sources, "max_attempts"));
    if (attempts)
        TRY(option_parse_int("the most attempts at an S3 request", attempts, &http->max_attempts,
                             err));
    TRY(read_millis(sources, "connection.establish.timeout", &http->connect_millis, err));
    return read_millis(sources, "connection.timeout", &http->silence_millis, err);
}

Status s3_config_load(const Context *ctx, Arena *arena, const HadoopConf *conf, const char *bucket,
                      S3Config *out, HttpClient *http, Error *err)
{
    if (!*bucket)
        return error_set(err, STATUS_INVALID, "an S3 location needs a bucket: s3://BUCKET/PATH");
    *out = (S3Config){arena_text(arena, str_of(bucket)), .endpoint_path = "", .uses_tls = true,
                      .copy_bytes = DEFAULT_COPY_BYTES};
    Sources sources = {arena, conf, bucket};
    TRY(aws_profile_load(conf->arena, &sources.profile, err));
    if (sources.profile.is_missing)
        return error_set(err, STATUS_INVALID,
                         "AWS_PROFILE names `%s`, which is in neither the config file nor the "
                         "credentials file",
                         sources.profile.name);
    TRY(find_credentials(&sources, &out->credentials, err));
    TRY(find_endpoint(&sources, out, err));
    TRY(find_style(&sources, out, err));
    TRY(find_region(&sources, out, err));
    TRY(find_encryption(&sources, out, err));
    TRY(read_part_size(&sources, "multipart.size", &out->part_bytes, err));
    TRY(read_part_size(&sources, "multipart.threshold", &out->copy_bytes, err));
    return set_http(ctx, &sources, http, err);
}

S3Address s3_address(const S3Config *config, Arena *arena, const char *region, const char *key)
{
    const char *host = config->endpoint, *escaped = url_escape(arena, key, "/");
    if (!host)
        host = arena_printf(arena, "s3.%s.amazonaws.com%s", region,
                            strncmp(region, "cn-", 3) == 0 ? ".cn" : "");
    if (config->is_path_style)
        return (S3Address){host, arena_printf(arena, "%s/%s%s%s", config->endpoint_path,
                                              config->bucket, *key ? "/" : "", escaped)};
    return (S3Address){arena_printf(arena, "%s.%s", config->bucket, host),
                       arena_printf(arena, "%s/%s", config->endpoint_path, escaped)};
}
