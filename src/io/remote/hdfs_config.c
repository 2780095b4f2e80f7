/* hdfs://HOST:8020 gives the port of Hadoop's own protocol, so the HTTP address has to be found:
 *
 *     hdfs://SERVICE       dfs.namenode.http-address.SERVICE[.NODE], for each of its name nodes
 *     hdfs://HOST:PORT     the HTTP address that goes with that RPC address, or else HOST:9870
 *     webhdfs://HOST:PORT  as it stands
 */
#include "io/remote/hdfs_config.h"

#include <stdlib.h>

#define RPC_PORT "8020"
#define HTTP_PORT "9870"
#define HTTPS_PORT "9871"

typedef struct Search {
    Arena *arena;
    const HadoopConf *conf;
    const char *protocol; /* "http" or "https" */
    HdfsConfig *out;
} Search;

Status hdfs_refuse_kerberos(Error *err)
{
    return error_set(err, STATUS_UNSUPPORTED,
                     "this HDFS requires Kerberos, which is not supported; only clusters with "
                     "simple authentication are");
}

static const char *with_port(Arena *arena, const char *authority, const char *port)
{
    bool has_port = url_host(arena, authority) != authority;
    return has_port ? authority : arena_printf(arena, "%s:%s", authority, port);
}

/* A name node that listens on every address is reached at the host of `known`. */
static void add_name_node(Search *search, const char *address, const char *known)
{
    Arena *arena = search->arena;
    if (!address)
        address = url_host(arena, known);
    else if (strncmp(address, "0.0.0.0:", 8) == 0)
        address = arena_printf(arena, "%s%s", url_host(arena, known), strchr(address, ':'));
    const char *port = strcmp(search->protocol, "https") == 0 ? HTTPS_PORT : HTTP_PORT;
    LIST_PUSH(arena, &search->out->name_nodes,
              arena_printf(arena, "%s://%s", search->protocol, with_port(arena, address, port)));
}

static const char *node_address(const Search *search, const char *protocol, const char *suffix)
{
    return hadoop_get(search->conf, "dfs.namenode.%s-address%s", protocol, suffix);
}

/* What follows the keys of each of a service's name nodes: ".SERVICE.NODE" or ".SERVICE". */
static NameList node_suffixes(const Search *search, const char *service)
{
    Arena *arena = search->arena;
    NameList nodes = hadoop_split(arena, hadoop_get(search->conf, "dfs.ha.namenodes.%s", service));
    for (size_t index = 0; index < nodes.count; index++)
        nodes.items[index] = arena_printf(arena, ".%s.%s", service, nodes.items[index]);
    if (nodes.count == 0)
        LIST_PUSH(arena, &nodes, arena_printf(arena, ".%s", service));
    return nodes;
}

static void find_service(Search *search, const char *service)
{
    NameList suffixes = node_suffixes(search, service);
    for (size_t index = 0; index < suffixes.count; index++) {
        const char *http = node_address(search, search->protocol, suffixes.items[index]);
        const char *rpc = node_address(search, "rpc", suffixes.items[index]);
        if (http || rpc)
            add_name_node(search, http, rpc ? rpc : http);
    }
}

static bool is_same_node(Arena *arena, const char *a, const char *b)
{
    return a && strcmp(with_port(arena, a, RPC_PORT), with_port(arena, b, RPC_PORT)) == 0;
}

/* Another cluster's address must never be taken for this one's: the paths would be valid there. */
static const char *find_http_address(const Search *search, const char *rpc, Url usual)
{
    Arena *arena = search->arena;
    NameList services = hadoop_split(arena, hadoop_get(search->conf, "dfs.nameservices"));
    for (size_t service = 0; service < services.count; service++) {
        NameList suffixes = node_suffixes(search, services.items[service]);
        for (size_t index = 0; index < suffixes.count; index++)
            if (is_same_node(arena, node_address(search, "rpc", suffixes.items[index]), rpc))
                return node_address(search, search->protocol, suffixes.items[index]);
    }
    const char *http = node_address(search, search->protocol, "");
    const char *described = node_address(search, "rpc", "");
    if (!described && strcmp(usual.scheme, "hdfs") == 0)
        described = usual.authority;
    bool is_ours = !described || is_same_node(arena, described, rpc) ||
                   (http && strcmp(url_host(arena, http), url_host(arena, rpc)) == 0);
    return is_ours ? http : NULL;
}

static Status find_name_nodes(Search *search, Url url, Error *err)
{
    Arena *arena = search->arena;
    const char *usual_text = hadoop_get(search->conf, "fs.defaultFS");
    if (!usual_text)
        usual_text = hadoop_get(search->conf, "fs.default.name");
    Url usual = url_split(arena, usual_text ? usual_text : "");
    if (!*url.authority && (!*usual.authority || !strstr(usual.scheme, "hdfs")))
        return error_set(err, STATUS_INVALID,
                         "%s://%s names no host, so it needs an HDFS as fs.defaultFS: set "
                         "HADOOP_CONF_DIR or spark.hadoop.fs.defaultFS",
                         url.scheme, url.path);
    if (!*url.authority)
        url = usual;
    search->out->scheme = arena_text(arena, str_of(url.scheme));
    search->out->authority = arena_text(arena, str_of(url.authority));

    bool is_rpc = strcmp(url.scheme, "hdfs") == 0;
    const char *policy = hadoop_get(search->conf, "dfs.http.policy");
    bool uses_tls = is_rpc ? policy && name_equal(policy, "HTTPS_ONLY") : *url.scheme == 's';
    search->protocol = uses_tls ? "https" : "http";
    find_service(search, url.authority);
    if (search->out->name_nodes.count == 0)
        add_name_node(search,
                      is_rpc ? find_http_address(search, url.authority, usual) : url.authority,
                      url.authority);
    return STATUS_OK;
}

static Status find_user(Arena *arena, const char **out, Error *err)
{
    *out = hadoop_user_name(arena);
    if (!*out)
        return error_set(err, STATUS_INVALID,
                         "this process's user has no name; set HADOOP_USER_NAME");
    return STATUS_OK;
}

/* A Hadoop client applies these itself, and WebHDFS takes them with each request. */
static Status find_parameters(Arena *arena, const HadoopConf *conf, HdfsConfig *out, Error *err)
{
    const char *replication = hadoop_get(conf, "dfs.replication");
    const char *block_size = hadoop_get(conf, "dfs.blocksize");
    const char *mask_text = hadoop_get(conf, "fs.permissions.umask-mode");
    if (replication)
        options_set(arena, &out->file_parameters, "replication",
                    arena_text(arena, str_of(replication)));
    if (block_size) {
        int64_t size;
        TRY(option_parse_bytes("dfs.blocksize", block_size, &size, err));
        options_set(arena, &out->file_parameters, "blocksize",
                    arena_printf(arena, "%lld", (long long)size));
    }
    if (!mask_text)
        return STATUS_OK;
    char *end;
    unsigned long mask = strtoul(mask_text, &end, 8);
    if (*end)
        return error_set(err, STATUS_UNSUPPORTED,
                         "fs.permissions.umask-mode must be in octal, such as 027");
    options_set(arena, &out->file_parameters, "permission",
                arena_printf(arena, "%lo", 0666 & ~mask));
    options_set(arena, &out->directory_parameters, "permission",
                arena_printf(arena, "%lo", 0777 & ~mask));
    return STATUS_OK;
}

Status hdfs_config_load(Arena *arena, const HadoopConf *conf, Url url, HdfsConfig *out, Error *err)
{
    *out = (HdfsConfig){0};
    const char *authentication = hadoop_get(conf, "hadoop.security.authentication");
    if (authentication && name_equal(authentication, "kerberos"))
        return hdfs_refuse_kerberos(err);
    TRY(find_name_nodes(&(Search){arena, conf, .out = out}, url, err));
    TRY(find_user(arena, &out->user, err));
    return find_parameters(arena, conf, out, err);
}
