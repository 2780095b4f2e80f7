/* Hashes, checksums and digests. */
#include <libdeflate.h>
#include <math.h>
#include <stdio.h>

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

typedef enum Algorithm { MD5, SHA1, SHA224, SHA256, SHA384, SHA512, ALGORITHM_COUNT } Algorithm;

static const struct {
    const char *name;
    size_t size_bytes;
} algorithms[] = {{"MD5", 16},    {"SHA1", 20},   {"SHA224", 28},
                  {"SHA256", 32}, {"SHA384", 48}, {"SHA512", 64}};

/* OpenSSL takes milliseconds to load, so only a query that wants a digest loads it. Its newer EVP
 * calls allocate for each value, which takes a third of the time for a short one. */
typedef struct Steps {
    int (*start)(void *state);
    int (*add)(void *state, const void *bytes, size_t size);
    int (*finish)(char *out, void *state);
} Steps;

typedef struct Digester {
    Steps steps[ALGORITHM_COUNT];
    Algorithm named; /* unless an argument chooses */
} Digester;

static Status find_step(Library *crypto, Algorithm algorithm, const char *step, void *slot,
                        Error *err)
{
    char name[32];
    snprintf(name, sizeof name, "%s_%s", algorithms[algorithm].name, step);
    return library_find(crypto, name, slot, err);
}

static Status digester_prepare(Call *call, Error *err)
{
    Digester *digester = call->state;
    Library crypto = {"libcrypto.so.3", "libssl3", call->expr->function->doc.name};
    bool is_sha2 = strcmp(crypto.purpose, "sha2") == 0;
    digester->named = strcmp(crypto.purpose, "md5") == 0 ? MD5 : SHA1;
    Algorithm first = is_sha2 ? SHA224 : digester->named, last = is_sha2 ? SHA512 : first;
    for (Algorithm each = first; each <= last; each++) {
        Steps *steps = &digester->steps[each];
        TRY(find_step(&crypto, each, "Init", &steps->start, err));
        TRY(find_step(&crypto, each, "Update", &steps->add, err));
        TRY(find_step(&crypto, each, "Final", &steps->finish, err));
    }
    return STATUS_OK;
}

static Algorithm sha2_of(int64_t bits)
{
    switch (bits) {
    case 224: return SHA224;
    case 0:
    case 256: return SHA256;
    case 384: return SHA384;
    case 512: return SHA512;
    default: return ALGORITHM_COUNT;
    }
}

static Status digest_row(Call *call, const Value *args, Value *out, Error *err)
{
    const Digester *digester = call->state;
    Algorithm algorithm = call->arg_count == 2 ? sha2_of(args[1].integer) : digester->named;
    out->is_null = algorithm == ALGORITHM_COUNT;
    if (out->is_null)
        return STATUS_OK;
    uint64_t state[27]; /* as large as SHA512_CTX, the largest */
    char digest[64];
    if (!digester->steps[algorithm].start(state) ||
        !digester->steps[algorithm].add(state, args[0].text.data, args[0].text.size) ||
        !digester->steps[algorithm].finish(digest, state))
        return error_set(err, STATUS_UNSUPPORTED, "OpenSSL would not compute %s",
                         algorithms[algorithm].name);
    buffer_append_hex(&call->text, (Str){digest, algorithms[algorithm].size_bytes}, false);
    return call_return_text(call, out);
}

#define DIGEST                                                                                     \
    .returns = TYPE_STRING, .state_bytes = sizeof(Digester), .prepare = digester_prepare,          \
    .row = digest_row, .flags = FUNCTION_NEVER_FAILS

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
