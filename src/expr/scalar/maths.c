/* Functions of real numbers. The C library computes them, so the last digit may differ from Java's.
 */
#include <math.h>

#include "expr/scalar/scalar.h"

static double cotangent(double x)
{
    return 1 / tan(x);
}

static double secant(double x)
{
    return 1 / cos(x);
}

static double cosecant(double x)
{
    return 1 / sin(x);
}

static double to_degrees(double x)
{
    return x * (180 / M_PI);
}

static double to_radians(double x)
{
    return x * (M_PI / 180);
}

/* Spark's formula, which is not exact even for all powers of two. */
static double binary_log(double x)
{
    return log(x) / M_LN2;
}

/* The result is NULL for arguments at or below `null_up_to`, which is NaN if there are none. */
static ALWAYS_INLINE Status map_reals(Call *call, double (*function)(double), double null_up_to,
                                      Vector **out, Error *err)
{
    const double *values = call->args[0]->f64;
    OWNED(Vector) result = NULL;
    TRY(call_result(call, &result, err));
    for (size_t row = 0; row < call->row_count; row++)
        result->f64[row] = function(values[row]);
    size_t null_count = 0;
    for (size_t row = 0; !isnan(null_up_to) && row < call->row_count; row++)
        null_count += values[row] <= null_up_to;
    if (null_count) {
        TRY(vector_add_validity(result, err));
        for (size_t row = 0; row < call->row_count; row++)
            result->valid[row] = !(values[row] <= null_up_to);
    }
    *out = TAKE(result);
    return STATUS_OK;
}

/* X(name, C function, NULL up to, description) */
#define REAL_FUNCTIONS(X)                                                                          \
    X(sqrt, sqrt, NAN, "The square root.")                                                         \
    X(cbrt, cbrt, NAN, "The cube root.")                                                           \
    X(exp, exp, NAN, "e to the power `x`.")                                                        \
    X(expm1, expm1, NAN, "`exp(x) - 1`.")                                                          \
    X(ln, log, 0, "The natural logarithm; NULL unless `x` is positive.")                           \
    X(log10, log10, 0, "The logarithm to base 10; NULL unless `x` is positive.")                   \
    X(log2, binary_log, 0, "The logarithm to base 2; NULL unless `x` is positive.")                \
    X(log1p, log1p, -1, "`ln(1 + x)`.")                                                            \
    X(sin, sin, NAN, "The sine of an angle in radians.")                                           \
    X(cos, cos, NAN, "The cosine.")                                                                \
    X(tan, tan, NAN, "The tangent.")                                                               \
    X(cot, cotangent, NAN, "The cotangent.")                                                       \
    X(sec, secant, NAN, "The secant.")                                                             \
    X(csc, cosecant, NAN, "The cosecant.")                                                         \
    X(asin, asin, NAN, "The inverse sine.")                                                        \
    X(acos, acos, NAN, "The inverse cosine.")                                                      \
    X(atan, atan, NAN, "The inverse tangent.")                                                     \
    X(sinh, sinh, NAN, "The hyperbolic sine.")                                                     \
    X(cosh, cosh, NAN, "The hyperbolic cosine.")                                                   \
    X(tanh, tanh, NAN, "The hyperbolic tangent.")                                                  \
    X(asinh, asinh, NAN, "The inverse hyperbolic sine.")                                           \
    X(acosh, acosh, NAN, "The inverse hyperbolic cosine.")                                         \
    X(atanh, atanh, NAN, "The inverse hyperbolic tangent.")                                        \
    X(degrees, to_degrees, NAN, "Radians as degrees.")                                             \
    X(radians, to_radians, NAN, "Degrees as radians.")                                             \
    X(rint, rint, NAN, "The nearest whole DOUBLE, with halves to the even one.")

#define DEFINE_KERNEL(name, function, null_up_to, description)                                     \
    static KERNEL Status name##_kernel(Call *call, Vector **out, Error *err)                       \
    {                                                                                              \
        return map_reals(call, function, null_up_to, out, err);                                    \
    }
REAL_FUNCTIONS(DEFINE_KERNEL)

typedef enum PairFunction { PAIR_POW, PAIR_ATAN2, PAIR_HYPOT, PAIR_LOG } PairFunction;

static Status pair_row(Call *call, const Value *args, Value *out, SPARE Error *err)
{
    double a = args[0].real, b = args[1].real;
    switch ((PairFunction)call_variant(call)) {
    case PAIR_POW: /* C says 1 for these, and Java NaN */
        out->real = fabs(a) == 1 && !isfinite(b) ? NAN : pow(a, b);
        break;
    case PAIR_ATAN2: out->real = atan2(a + 0.0, b + 0.0); break;
    case PAIR_HYPOT: out->real = hypot(a, b); break;
    case PAIR_LOG: *out = a <= 0 || b <= 0 ? VALUE_NULL : (Value){.real = log(b) / log(a)}; break;
    }
    return STATUS_OK;
}

static Status bind_log(Binding *binding, Error *err)
{
    return binding->count == 1 ? BIND_AS(binding, "ln", err, binding->args[0]) : STATUS_OK;
}

static Status bind_constant(Binding *binding, SPARE Error *err)
{
    Value value = {.real = strcmp(binding->name, "pi") == 0 ? M_PI : M_E};
    binding->result = expr_literal(binding->maker->arena, type_of(TYPE_DOUBLE), value);
    return STATUS_OK;
}

static Status factorial_row(SPARE Call *call, const Value *args, Value *out, SPARE Error *err)
{
    *out = (Value){.integer = 1, .is_null = args[0].integer < 0 || args[0].integer > 20};
    for (int factor = 2; !out->is_null && factor <= args[0].integer; factor++)
        out->integer *= factor;
    return STATUS_OK;
}

static Status width_bucket_row(SPARE Call *call, const Value *args, Value *out, SPARE Error *err)
{
    double value = args[0].real, from = args[1].real, to = args[2].real;
    Int128 count = args[3].integer;
    if (count <= 0 || count == INT64_MAX || isnan(value) || from == to || !isfinite(to - from))
        *out = VALUE_NULL;
    else if (from < to ? value < from : value > from)
        out->integer = 0;
    else if (from < to ? value >= to : value <= to)
        out->integer = count + 1;
    else
        out->integer =
            (Int128)fmin((double)count * fabs(value - from) / fabs(to - from), (double)count) + 1;
    return STATUS_OK;
}

#define ENTRY(name, function, null_up_to, description)                                             \
    {{#name, NULL, "x", description},                                                              \
     .takes = {ARG_DOUBLE},                                                                        \
     .returns = TYPE_DOUBLE,                                                                       \
     .kernel = name##_kernel,                                                                      \
     .flags = FUNCTION_NEVER_FAILS},
#define PAIR(WHICH)                                                                                \
    .takes = {ARG_DOUBLE, ARG_DOUBLE}, .returns = TYPE_DOUBLE, .row = pair_row,                    \
    .flags = FUNCTION_NEVER_FAILS, .variant = WHICH

static const Function functions[] = {
    {{"pow", "power", "x, y", "`x` to the power `y`."}, PAIR(PAIR_POW)},
    {{"log", NULL, "[base, ]x",
      "The logarithm, by default natural; NULL unless both are positive."},
     PAIR(PAIR_LOG),
     .optional = 1,
     .bind = bind_log},
    {{"atan2", NULL, "y, x", "The angle of the point (x, y), in radians."}, PAIR(PAIR_ATAN2)},
    {{"hypot", NULL, "x, y", "`sqrt(x * x + y * y)`."}, PAIR(PAIR_HYPOT)},
    {{"pi", NULL, "", "3.14159..."}, .bind = bind_constant},
    {{"e", NULL, "", "2.71828..."}, .bind = bind_constant},
    {{"factorial", NULL, "n", "The factorial; NULL outside 0 to 20."},
     .takes = {ARG_INT},
     .returns = TYPE_BIGINT,
     .row = factorial_row,
     .flags = FUNCTION_NEVER_FAILS},
    {{"width_bucket", NULL, "x, from, to, count",
      "Which of `count` equal ranges holds `x`, from 1; 0 before them, and `count + 1` after."},
     .takes = {ARG_DOUBLE, ARG_DOUBLE, ARG_DOUBLE, ARG_BIGINT},
     .returns = TYPE_BIGINT,
     .row = width_bucket_row,
     .flags = FUNCTION_NEVER_FAILS},
    REAL_FUNCTIONS(ENTRY)};

const FunctionTable maths_functions = {"Mathematics", functions, COUNT_OF(functions)};
