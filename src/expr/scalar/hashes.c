/* Hashes, checksums and digests. */
#include <dlfcn.h>
#include <libdeflate.h>
#include <math.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/library.h"
#include "expr/scalar/characters.h"
#include "expr/scalar/scalar.h"
#include "vector/spark_hash.h"

static Status bind_hash(Binding *binding, Error *err)
{
    for (size_t index = 0; index < binding->count; index++)
        TRY(binding_expect_ordered(binding, binding_type(binding, index), err));
    return STATUS_OK;
}

static Status hash_kernel(Call *call, Vector **out, Error *err)
{
    TRY(call_result(call, out, err));
    spark_hash(call->args, call->arg_count, call->row_count, (*out)->values);
    return STATUS_OK;
}

/* The same bytes, chained in the same way, as in Spark's Murmur3. */
static uint64_t xxhash_value(uint64_t seed, const Vector *vector, size_t row)
{
    if (!vector_is_valid(vector, row))
        return seed;
    switch (vector->type->storage) {
    case STORAGE_BOOL: return XXH64(&(int32_t){vector->bools[row]}, 4, seed);
    case STORAGE_I32: return XXH64(&vector->i32[row], 4, seed);
    case STORAGE_I64: return XXH64(&vector->i64[row], 8, seed);
    case STORAGE_F32:
        return XXH64(&(float){isnan(vector->f32[row]) ? NAN : vector->f32[row] + 0.0F}, 4, seed);
    case STORAGE_F64:
        return XXH64(&(double){isnan(vector->f64[row]) ? NAN : vector->f64[row] + 0.0}, 8, seed);
    case STORAGE_I128: {
        char bytes[16];
        return XXH64(bytes, spark_decimal_form(vector->i128[row], bytes), seed);
    }
    case STORAGE_BYTES: {
        Str text = vector_text(vector, row);
        return XXH64(text.data, text.size, seed);
    }
    case STORAGE_LIST:
        for (int64_t item = vector->offsets[row]; item < vector->offsets[row + 1]; item++)
            seed = xxhash_value(seed, vector->children[0], (size_t)item);
        break;
    case STORAGE_STRUCT:
        for (size_t field = 0; field < vector->type->field_count; field++)
            seed = xxhash_value(seed, vector->children[field], row);
        break;
    }
    return seed;
}

static __attribute__((flatten)) Status xxhash_kernel(Call *call, Vector **out, Error *err)
{
    TRY(call_result(call, out, err));
    uint64_t *hashes = (*out)->values;
    size_t row_count = call->row_count;
    for (size_t row = 0; row < row_count; row++)
        hashes[row] = SPARK_HASH_SEED;
    for (size_t index = 0; index < call->arg_count; index++) {
        const Vector *vector = call->args[index];
        bool is_plain = vector->type->storage == STORAGE_I64 && !vector->valid;
        for (size_t row = 0; row < row_count; row++)
            hashes[row] = is_plain ? XXH64(&vector->i64[row], 8, hashes[row])
                                   : xxhash_value(hashes[row], vector, row);
    }
    return STATUS_OK;
}

static Status crc32_row(SPARE Call *call, const Value *args, Value *out, SPARE Error *err)
{
    out->integer = libdeflate_crc32(0, args[0].text.data, args[0].text.size);
    return STATUS_OK;
}

/* OpenSSL takes milliseconds to load, so only a query that wants a digest loads it. */
typedef struct Digester {
    void *library;
    void *(*fetch)(void *context, const char *name, const char *properties);
    void (*free)(void *algorithm);
    void *(*new_state)(void);
    void (*free_state)(void *state);
    int (*start)(void *state, const void *algorithm, const void *parameters);
    int (*add)(void *state, const void *bytes, size_t size);
    int (*finish)(void *state, char *out, unsigned *out_size);
    void *state;
    void *algorithm;
    const char *algorithm_name;
} Digester;

static Status digester_prepare(Call *call, Error *err)
{
    Digester *digester = call->state;
    digester->library = library_open("libcrypto.so.3", RTLD_NOW | RTLD_NODELETE);
    if (digester->library) {
        digester->fetch = dlsym(digester->library, "EVP_MD_fetch");
        digester->free = dlsym(digester->library, "EVP_MD_free");
        digester->new_state = dlsym(digester->library, "EVP_MD_CTX_new");
        digester->free_state = dlsym(digester->library, "EVP_MD_CTX_free");
        digester->start = dlsym(digester->library, "EVP_DigestInit_ex2");
        digester->add = dlsym(digester->library, "EVP_DigestUpdate");
        digester->finish = dlsym(digester->library, "EVP_DigestFinal_ex");
    }
    if (!digester->fetch || !digester->free || !digester->new_state || !digester->free_state ||
        !digester->start || !digester->add || !digester->finish)
        return error_set(
            err, STATUS_UNSUPPORTED,
            "`%s` needs OpenSSL 3 (libcrypto.so.3). On Debian: apt-get install libssl3",
            call->expr->function->doc.name);
    digester->state = digester->new_state();
    return digester->state ? STATUS_OK : error_no_memory(err);
}

static void digester_release(void *state)
{
    Digester *digester = state;
    if (digester->state)
        digester->free_state(digester->state);
    if (digester->algorithm)
        digester->free(digester->algorithm);
    if (digester->library)
        dlclose(digester->library);
}

static const char *sha2_name(int bits)
{
    switch (bits) {
    case 224: return "SHA224";
    case 0:
    case 256: return "SHA256";
    case 384: return "SHA384";
    case 512: return "SHA512";
    default: return NULL;
    }
}

static Status digest_row(Call *call, const Value *args, Value *out, Error *err)
{
    Digester *digester = call->state;
    const char *name =
        call->arg_count == 2 ? sha2_name((int)args[1].integer) : call->expr->function->doc.name;
    out->is_null = !name;
    if (!name)
        return STATUS_OK;
    if (name != digester->algorithm_name) {
        digester->free(digester->algorithm);
        digester->algorithm = digester->fetch(NULL, name, NULL);
        digester->algorithm_name = name;
    }
    char digest[64];
    unsigned size = 0;
    if (!digester->algorithm || !digester->start(digester->state, digester->algorithm, NULL) ||
        !digester->add(digester->state, args[0].text.data, args[0].text.size) ||
        !digester->finish(digester->state, digest, &size))
        return error_set(err, STATUS_UNSUPPORTED, "OpenSSL would not compute %s", name);
    buffer_append_hex(&call->text, (Str){digest, size}, false);
    return call_return_text(call, out);
}

#define DIGEST                                                                                     \
    .returns = TYPE_STRING, .state_bytes = sizeof(Digester), .prepare = digester_prepare,          \
    .release = digester_release, .row = digest_row, .flags = FUNCTION_NEVER_FAILS

static const Function functions[] = {
    {{"hash", NULL, "value, ...",
      "Spark's 32-bit Murmur3, never NULL. `pmod(hash(key), n)` is a row's bucket."},
     .takes = {ARG_ANY},
     .returns = TYPE_INT,
     .bind = bind_hash,
     .kernel = hash_kernel,
     .flags = FUNCTION_VARIADIC | FUNCTION_TOTAL},
    {{"xxhash64", NULL, "value, ...", "Spark's 64-bit xxHash, never NULL."},
     .takes = {ARG_ANY},
     .returns = TYPE_BIGINT,
     .bind = bind_hash,
     .kernel = xxhash_kernel,
     .flags = FUNCTION_VARIADIC | FUNCTION_TOTAL},
    {{"crc32", NULL, "bytes", "The CRC-32 checksum."},
     .takes = {ARG_BINARY},
     .returns = TYPE_BIGINT,
     .row = crc32_row,
     .flags = FUNCTION_NEVER_FAILS},
    {{"md5", NULL, "bytes", "The MD5 digest, in hexadecimal."}, .takes = {ARG_BINARY}, DIGEST},
    {{"sha1", "sha", "bytes", "The SHA-1 digest, in hexadecimal."}, .takes = {ARG_BINARY}, DIGEST},
    {{"sha2", NULL, "bytes, bits",
      "The SHA-2 digest of 224, 256, 384 or 512 bits, in hexadecimal."},
     .takes = {ARG_BINARY, ARG_INT},
     DIGEST},
};

const FunctionTable hash_functions = {"Hashes", functions, COUNT_OF(functions)};
