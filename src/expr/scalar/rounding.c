/* round, bround, floor and ceil. */
#include <math.h>

#include "base/decimal.h"
#include "base/number_text.h"
#include "expr/scalar/scalar.h"

/* No number has a digit this far from its point. */
#define FARTHEST_PLACE 400

static int clamp_places(Int128 places)
{
    return (int)MAX(MIN(places, FARTHEST_PLACE), -FARTHEST_PLACE);
}

static Status bind_round(Binding *binding, Error *err)
{
    if (binding->count == 1)
        binding_append(binding, expr_integer(binding->maker->arena, TYPE_INT, 0));
    Value places_value;
    TRY(binding_constant(binding, 1, &places_value, err));
    const Type *type = binding->type = binding_type(binding, 0);
    if (type->kind != TYPE_DECIMAL)
        return STATUS_OK;
    int places = places_value.is_null ? 0 : clamp_places(places_value.integer);
    int scale = MAX(MIN(type->scale, places), 0);
    int whole_digits = MAX(type->precision - type->scale, -places) + 1;
    binding->type = type_decimal(MIN(whole_digits + scale, DECIMAL_MAX_PRECISION), scale);
    return STATUS_OK;
}

#define MAX_QUICK_PLACES 15

/* Away from a half, the error of the product cannot change the side. */
static ALWAYS_INLINE bool round_quickly(double value, double factor, double *out)
{
    double scaled = value * factor, nearest = rint(scaled);
    *out = nearest / factor + 0.0;
    return (fabs(scaled) < 1e12) & (fabs(scaled - nearest) < 0.499);
}

/* Rounds the number as it is spelled, not as it is held: 2.675 is 2.68, though a little less. */
static double round_real(double value, int places, Rounding rounding)
{
    if (!isfinite(value) || value == 0)
        return value + 0.0;
    double rounded;
    if (places >= 0 && places <= MAX_QUICK_PLACES &&
        round_quickly(value, (double)POWERS_OF_TEN_64[places], &rounded))
        return rounded;
    ShortestDigits shortest = double_digits(value);
    if (shortest.exponent >= -places)
        return value;
    Int128 digits = 0;
    decimal_rescale(shortest.digits, -shortest.exponent, DECIMAL_MAX_PRECISION, places, rounding,
                    &digits);
    char text[2 * NUMBER_TEXT_BYTES + 1];
    size_t size = integer_print(text, (int64_t)digits);
    text[size++] = 'e';
    size += integer_print(text + size, -places);
    double magnitude = 0;
    double_parse((Str){text, size}, &magnitude);
    return copysign(magnitude, value) + 0.0;
}

static Status round_row(Call *call, const Value *args, Value *out, Error *err)
{
    const Type *from = call->args[0]->type, *to = call->expr->type;
    Rounding rounding = (Rounding)call_variant(call);
    int places = clamp_places(args[1].integer);
    if (type_is_float(to)) {
        out->real = round_real(args[0].real, places, rounding);
        return STATUS_OK;
    }
    bool is_decimal = to->kind == TYPE_DECIMAL;
    int from_scale = is_decimal ? from->scale : 0;
    int precision = is_decimal ? to->precision : DECIMAL_MAX_PRECISION;
    places = MIN(places, from_scale);
    bool fits =
        decimal_rescale(args[0].integer, from_scale, precision, places, rounding, &out->integer);
    if (fits && places < 0)
        fits = decimal_rescale(out->integer, places, precision, 0, rounding, &out->integer);
    if (!fits || (!is_decimal && !integer_fits(out->integer, to)))
        return call_overflow(call, args, err);
    return STATUS_OK;
}

/* Divides by a power of ten, with any rounding but to even. Returns whether every value was small
 * enough. */
static bool drop_digits(const Vector *decimals, int digit_count, Rounding rounding, Vector *out)
{
    uint64_t divisor = POWERS_OF_TEN_64[digit_count];
    uint64_t half = rounding == ROUND_HALF_UP ? divisor / 2 : 0;
    uint64_t if_negative = rounding == ROUND_FLOOR ? divisor - 1 : half;
    uint64_t if_positive = rounding == ROUND_CEILING ? divisor - 1 : half;
    bool is_wide = decimals->type->storage == STORAGE_I128,
         gives_wide = out->type->storage == STORAGE_I128;
    UInt128 seen = 0;
    for (size_t row = 0, count = out->length; row < count; row++) {
        Int128 value = is_wide ? decimals->i128[row] : decimals->i64[row];
        UInt128 magnitude = decimal_magnitude(value);
        seen |= magnitude;
        uint64_t kept = ((uint64_t)magnitude + (value < 0 ? if_negative : if_positive)) / divisor;
        if (gives_wide)
            out->i128[row] = value < 0 ? -(int64_t)kept : (int64_t)kept;
        else
            out->i64[row] = value < 0 ? -(int64_t)kept : (int64_t)kept;
    }
    return seen <= INT64_MAX;
}

static KERNEL void round_doubles(const double *values, int places, Rounding rounding,
                                 double *restrict out, size_t count)
{
    enum { STEP = 256 };
    double factor = (double)POWERS_OF_TEN_64[places];
    for (size_t start = 0; start < count; start += STEP) {
        int64_t is_done[STEP];
        size_t step = MIN(STEP, count - start);
        for (size_t i = 0; i < step; i++)
            is_done[i] = round_quickly(values[start + i], factor, &out[start + i]);
        for (size_t i = 0; i < step; i++)
            if (UNLIKELY(!is_done[i]))
                out[start + i] = round_real(values[start + i], places, rounding);
    }
}

static Status round_kernel(Call *call, Vector **out, Error *err)
{
    const Type *from = call->args[0]->type, *to = call->expr->type;
    Int128 places = call_literal(call, 1)->integer;
    if (to->kind == TYPE_DOUBLE && places >= 0 && places <= MAX_QUICK_PLACES) {
        TRY(call_result(call, out, err));
        round_doubles(call->args[0]->f64, (int)places, (Rounding)call_variant(call), (*out)->f64,
                      call->row_count);
        return STATUS_OK;
    }
    int dropped = from->scale - to->scale;
    if (to->kind != TYPE_DECIMAL || call_variant(call) == ROUND_HALF_EVEN || places < 0 ||
        dropped < 1 || dropped > DECIMAL_MAX_NARROW_PRECISION)
        return call_each_row(call, round_row, out, err);
    OWNED(Vector) result = NULL;
    TRY(call_result(call, &result, err));
    if (!drop_digits(call->args[0], dropped, (Rounding)call_variant(call), result))
        return call_each_row(call, round_row, out, err);
    *out = TAKE(result);
    return STATUS_OK;
}

static bool round_can_fail(const Expr *call)
{
    if (call->args.count == 1) /* floor or ceil, to a BIGINT */
        return true;
    return !type_is_float(call->type) && call->args.items[1]->value.integer < 0;
}

/* The decimal type that Spark gives a number when it must be one. */
static const Type *decimal_for(const Type *type)
{
    if (type_is_float(type))
        return type->kind == TYPE_FLOAT ? type_decimal(14, 7) : type_decimal(30, 15);
    return type_is_numeric(type) ? decimal_holding(type) : type_decimal(DECIMAL_MAX_PRECISION, 18);
}

static Status bind_floor(Binding *binding, Error *err)
{
    const Type *type = binding_type(binding, 0);
    TRY(binding_expect(binding, 0, ARG_NUMBER, err));
    if (binding->count == 2) {
        TRY(binding_cast(binding, 0, decimal_for(type), err));
        return bind_round(binding, err);
    }
    if (type->kind == TYPE_DECIMAL && type->scale > 0)
        return bind_round(binding, err);
    if (type->kind == TYPE_DECIMAL || type_is_integer(type)) {
        if (type_is_integer(type))
            TRY(binding_expect(binding, 0, ARG_BIGINT, err));
        binding->result = binding->args[0];
        return STATUS_OK;
    }
    binding->type = type_of(TYPE_BIGINT);
    return binding_expect(binding, 0, ARG_DOUBLE, err);
}

/* As in Spark, NaN becomes 0. */
static Status floor_kernel(Call *call, Vector **out, Error *err)
{
    if (call->arg_count == 2)
        return round_kernel(call, out, err);
    OWNED(Vector) result = NULL;
    TRY(call_result(call, &result, err));
    const double *values = call->args[0]->f64;
    bool is_floor = call_variant(call) == ROUND_FLOOR;
    for (size_t row = 0; row < call->row_count; row++) {
        double whole = is_floor ? floor(values[row]) : ceil(values[row]);
        bool fits = whole >= -0x1p63 && whole < 0x1p63;
        if (UNLIKELY(!fits) && !isnan(whole) && call_row_is_valid(call, row))
            return call_overflow(call, &(Value){.real = values[row]}, err);
        result->i64[row] = fits ? (int64_t)whole : 0;
    }
    *out = TAKE(result);
    return STATUS_OK;
}

#define ROUND(MODE)                                                                                \
    .takes = {ARG_NUMBER, ARG_INT}, .optional = 1, .bind = bind_round, .kernel = round_kernel,     \
    .variant = MODE, .can_fail = round_can_fail
#define FLOOR(MODE)                                                                                \
    .takes = {ARG_ANY, ARG_INT}, .optional = 1, .bind = bind_floor, .kernel = floor_kernel,        \
    .variant = MODE, .can_fail = round_can_fail

static const Function functions[] = {
    {{"round", NULL, "number[, places]",
      "Rounded, with halves away from zero. `places` may be negative."},
     ROUND(ROUND_HALF_UP)},
    {{"bround", NULL, "number[, places]", "Rounded, with halves to the even digit."},
     ROUND(ROUND_HALF_EVEN)},
    {{"floor", NULL, "number[, places]",
      "Rounded down: a BIGINT, or a DECIMAL for a decimal or with `places`."},
     FLOOR(ROUND_FLOOR)},
    {{"ceil", "ceiling", "number[, places]", "Rounded up, with the type of `floor`."},
     FLOOR(ROUND_CEILING)},
};

const FunctionTable rounding_functions = {"Rounding", functions, COUNT_OF(functions)};
