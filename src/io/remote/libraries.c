#include "io/remote/libraries.h"

#include <pthread.h>

#include "base/library.h"

#define PURPOSE "S3 and HDFS"

static Libraries functions;
static Error failure;

static Status load(Error *err)
{
    Library curl = {"libcurl.so.4", "libcurl4", PURPOSE};
    Library crypto = {"libcrypto.so.3", "libssl3", PURPOSE};
    Library expat = {"libexpat.so.1", "libexpat1", PURPOSE};
#define X(name) TRY(library_find(&curl, "curl_" #name, &functions.name, err));
    CURL_FUNCTIONS(X)
#undef X
#define X(name) TRY(library_find(&crypto, #name, &functions.name, err));
    CRYPTO_FUNCTIONS(X)
#undef X
#define X(name) TRY(library_find(&expat, #name, &functions.name, err));
    EXPAT_FUNCTIONS(X)
#undef X
    CURLcode code = functions.global_init(CURL_GLOBAL_DEFAULT);
    if (code != CURLE_OK)
        return error_set(err, STATUS_IO, "libcurl cannot start: %s", functions.easy_strerror(code));
    return STATUS_OK;
}

static void load_once(void)
{
    failure.status = load(&failure);
}

Status libraries_load(Error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    if (failure.status != STATUS_OK)
        *err = failure;
    return failure.status;
}

const Libraries *libraries(void)
{
    return &functions;
}
