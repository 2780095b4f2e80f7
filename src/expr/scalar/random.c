/* Functions that give each row something new. With a seed, task N draws the numbers that Spark's
 * partition N does. */
#include <errno.h>
#include <math.h>
#include <sys/random.h>

#include "expr/scalar/characters.h"
#include "expr/scalar/scalar.h"
#include "vector/spark_hash.h"

/* Scala's MurmurHash3.arraySeed. */
#define SCRAMBLE_SEED 0x3c074a61

static Status fill_at_random(void *bytes, size_t size, Error *err)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = getrandom((char *)bytes + done, size - done, 0);
        if (got < 0 && errno != EINTR)
            return error_errno(err, errno, "cannot get random bytes");
        done += (size_t)MAX(got, 0);
    }
    return STATUS_OK;
}

static Status bind_random(Binding *binding, Error *err)
{
    if (binding->count == 1) {
        Value seed;
        return binding_constant(binding, 0, &seed, err);
    }
    int64_t seed = 0;
    TRY(fill_at_random(&seed, sizeof seed, err));
    binding_append(binding, expr_integer(binding->maker->arena, TYPE_BIGINT, seed));
    return STATUS_OK;
}

/* Spark's XORShiftRandom, under the methods of java.util.Random. */
typedef struct Generator {
    uint64_t bits;
    bool has_spare; /* normal numbers come in pairs */
    double spare;
} Generator;

static Status generator_prepare(Call *call, SPARE Error *err)
{
    const Value *seed = call_literal(call, 0);
    uint64_t big_endian =
        __builtin_bswap64((seed->is_null ? 0 : (uint64_t)seed->integer) + call->task);
    Str bytes = {(const char *)&big_endian, sizeof big_endian};
    uint32_t low = spark_hash_text(SCRAMBLE_SEED, bytes);
    ((Generator *)call->state)->bits = (uint64_t)spark_hash_text(low, bytes) << 32 | low;
    return STATUS_OK;
}

static ALWAYS_INLINE uint64_t next_bits(Generator *generator, int count)
{
    generator->bits ^= generator->bits << 21;
    generator->bits ^= generator->bits >> 35;
    generator->bits ^= generator->bits << 4;
    return generator->bits & ((UINT64_C(1) << count) - 1);
}

static ALWAYS_INLINE double next_uniform(Generator *generator)
{
    uint64_t high = next_bits(generator, 26);
    return (double)(int64_t)(high << 27 | next_bits(generator, 27)) * 0x1p-53;
}

/* Marsaglia's polar method. */
static double next_normal(Generator *generator)
{
    generator->has_spare = !generator->has_spare;
    if (!generator->has_spare)
        return generator->spare;
    double x, y, square;
    do {
        x = 2 * next_uniform(generator) - 1;
        y = 2 * next_uniform(generator) - 1;
        square = x * x + y * y;
    } while (square >= 1 || square == 0);
    double factor = sqrt(-2 * log(square) / square);
    generator->spare = y * factor;
    return x * factor;
}

static Status random_kernel(Call *call, Vector **out, Error *err)
{
    TRY(call_result(call, out, err));
    Generator generator = *(Generator *)call->state;
    bool is_normal = call_variant(call);
    double *numbers = (*out)->f64;
    for (size_t row = 0, count = call->row_count; row < count; row++)
        numbers[row] = is_normal ? next_normal(&generator) : next_uniform(&generator);
    *(Generator *)call->state = generator;
    return STATUS_OK;
}

#define UUID_BYTES 16

typedef struct Entropy {
    char bytes[64 * UUID_BYTES];
    size_t unused;
} Entropy;

static Status uuid_row(Call *call, SPARE const Value *args, Value *out, Error *err)
{
    Entropy *entropy = call->state;
    if (entropy->unused == 0) {
        TRY(fill_at_random(entropy->bytes, sizeof entropy->bytes, err));
        entropy->unused = sizeof entropy->bytes;
    }
    entropy->unused -= UUID_BYTES;
    char *bytes = entropy->bytes + entropy->unused;
    bytes[6] = (char)((bytes[6] & 0x0f) | 0x40); /* version 4 */
    bytes[8] = (char)((bytes[8] & 0x3f) | 0x80); /* RFC 4122's variant */
    /* The digits are then spread out, in groups of 8, 4, 4, 4 and 12. */
    buffer_append_hex(&call->text, (Str){bytes, UUID_BYTES}, false);
    buffer_append_text(&call->text, "----");
    TRY(buffer_check(&call->text, err));
    char digits[2 * UUID_BYTES], *text = call->text.data;
    memcpy(digits, text, sizeof digits);
    memset(text + 8, '-', 16);
    for (size_t group = 0; group < 3; group++)
        memcpy(text + 9 + 5 * group, digits + 8 + 4 * group, 4);
    memcpy(text + 24, digits + 20, 12);
    return call_return_text(call, out);
}

static Status increasing_id_kernel(Call *call, Vector **out, Error *err)
{
    uint64_t *rows_done = call->state;
    TRY(call_result(call, out, err));
    for (size_t row = 0; row < call->row_count; row++)
        (*out)->i64[row] = (int64_t)(((uint64_t)call->task << 33) + *rows_done + row);
    *rows_done += call->row_count;
    return STATUS_OK;
}

#define FRESH (FUNCTION_VOLATILE | FUNCTION_TOTAL)
#define RANDOM(IS_NORMAL)                                                                          \
    .takes = {ARG_BIGINT}, .optional = 1, .returns = TYPE_DOUBLE, .bind = bind_random,             \
    .state_bytes = sizeof(Generator), .prepare = generator_prepare, .kernel = random_kernel,       \
    .flags = FRESH, .variant = IS_NORMAL

static const Function functions[] = {
    {{"rand", "random", "[seed]", "A random number from 0 up to 1, by Spark's generator."},
     RANDOM(false)},
    {{"randn", NULL, "[seed]", "A random number from the standard normal distribution."},
     RANDOM(true)},
    {{"uuid", NULL, "", "A random UUID, as text."},
     .returns = TYPE_STRING,
     .state_bytes = sizeof(Entropy),
     .row = uuid_row,
     .flags = FRESH},
    {{"monotonically_increasing_id", NULL, "",
      "A BIGINT that no other row gets. They increase, with gaps between tasks."},
     .returns = TYPE_BIGINT,
     .state_bytes = sizeof(uint64_t),
     .kernel = increasing_id_kernel,
     .flags = FRESH},
};

const FunctionTable random_functions = {"Random and unique values", functions, COUNT_OF(functions)};
