/* Moving, measuring and truncating dates and timestamps. Days and larger units follow the wall
 * clock, so a day after 12:00 is 12:00 even when daylight saving starts in between. */
#include "expr/datetime/datetime.h"

#include <math.h>

#include "base/number_text.h"

/* ---- Dates ---- */

static ALWAYS_INLINE bool add_days(const Call *call, int64_t date, int64_t days, int64_t *out)
{
    *out = date + call_variant(call) * days;
    return true;
}
INTEGER_KERNEL(add_days)

static ALWAYS_INLINE bool add_months(SPARE const Call *call, int64_t date, int64_t months,
                                     int64_t *out)
{
    int32_t moved = 0;
    bool fits = date_add_months((int32_t)date, months, &moved);
    *out = moved;
    return fits;
}
INTEGER_KERNEL(add_months)

static ALWAYS_INLINE bool last_day(SPARE const Call *call, int64_t days, SPARE int64_t again,
                                   int64_t *out)
{
    CivilDate date = civil_from_days((int32_t)days);
    *out = days - date.day + days_in_month(date.year, date.month);
    return true;
}
INTEGER_KERNEL(last_day)

static Status next_day_row(Call *call, const Value *args, Value *out, Error *err)
{
    static const char *const names[] = {"mo mon monday",   "tu tue tuesday", "we wed wednesday",
                                        "th thu thursday", "fr fri friday",  "sa sat saturday",
                                        "su sun sunday"};
    int64_t tomorrow = (int64_t)args[0].integer + 1;
    for (int weekday = 0; weekday < 7; weekday++) {
        out->integer = tomorrow + floor_mod(weekday - date_weekday(tomorrow), 7);
        if (text_is_one_of(args[1].text, names[weekday]))
            return out->integer <= INT32_MAX ? STATUS_OK : call_overflow(call, args, err);
    }
    return error_set(err, STATUS_DATA, "`next_day` knows no day of the week '%.*s'",
                     STR_ARGS(text_for_message(args[1].text)));
}

static Status bind_whole_days(Binding *binding, Error *err)
{
    const Type *days = binding_type(binding, 1);
    if (type_is_numeric(days) && !type_is_integer(days))
        return binding_mismatch(binding, 1, "an integer", err);
    return binding_expect(binding, 1, ARG_INT, err);
}

/* ---- Units ---- */

/* One of the three sizes is set. */
typedef struct TimeUnit {
    const char *names, *truncation_names;
    int64_t months, days, micros;
} TimeUnit;

static const TimeUnit TIME_UNITS[] = {
    {"year", "year yyyy yy", .months = 12},
    {"quarter", "quarter", .months = 3},
    {"month", "month mm mon", .months = 1},
    {"week", "week", .days = 7},
    {"day dayofyear", "day dd", .days = 1},
    {"hour", "hour", .micros = MICROS_PER_HOUR},
    {"minute", "minute", .micros = MICROS_PER_MINUTE},
    {"second", "second", .micros = MICROS_PER_SECOND},
    {"millisecond", "millisecond", .micros = 1000},
    {"microsecond", "microsecond", .micros = 1},
};

static const TimeUnit *find_unit(Str name, bool for_truncation)
{
    for (const TimeUnit *unit = TIME_UNITS; unit < TIME_UNITS + COUNT_OF(TIME_UNITS); unit++)
        if (text_is_one_of(name, for_truncation ? unit->truncation_names : unit->names))
            return unit;
    return NULL;
}

/* A literal unit is looked up once, and kept as the call's state. */
static ALWAYS_INLINE const TimeUnit *call_unit(Call *call, Str name, size_t index,
                                               bool for_truncation)
{
    const TimeUnit **unit = call->state;
    if (!*unit || !call_literal(call, index))
        *unit = find_unit(name, for_truncation);
    return *unit;
}

static Status expect_unit(Binding *binding, Error *err)
{
    Value name;
    TRY(binding_constant(binding, 0, &name, err));
    if (name.is_null || find_unit(name.text, false))
        return STATUS_OK;
    return error_set(err, STATUS_INVALID,
                     "`%s` knows no unit %.*s; there are YEAR, QUARTER, MONTH, WEEK, DAY, HOUR, "
                     "MINUTE, SECOND, MILLISECOND and MICROSECOND",
                     binding->name, STR_ARGS(text_for_message(name.text)));
}

static Status bind_timestampadd(Binding *binding, Error *err)
{
    TRY(expect_unit(binding, err));
    TRY(binding_expect_timestamp(binding, 2, err));
    binding->type = binding_type(binding, 2);
    return STATUS_OK;
}

static Status timestampadd_row(Call *call, const Value *args, Value *out, Error *err)
{
    const TimeUnit *unit = call_unit(call, args[0].text, 0, false);
    int64_t count = (int64_t)args[1].integer, months, days, micros, moved;
    if (__builtin_mul_overflow(count, unit->months, &months) ||
        __builtin_mul_overflow(count, unit->days, &days) ||
        __builtin_mul_overflow(count, unit->micros, &micros) ||
        !timestamp_add(call_zone(call, 2), (int64_t)args[2].integer, months, days, micros, &moved))
        return call_overflow(call, args, err);
    out->integer = moved;
    return STATUS_OK;
}

static int64_t month_number(CivilDate date)
{
    return (int64_t)date.year * 12 + date.month - 1;
}

/* A month is whole once the end reaches the start's day of the month and time of day. */
static int64_t whole_months(LocalTime start, LocalTime end)
{
    if (end.days > start.days && end.micros_of_day < start.micros_of_day)
        end.days--;
    else if (end.days < start.days && end.micros_of_day > start.micros_of_day)
        end.days++;
    CivilDate from = civil_from_days((int32_t)start.days), to = civil_from_days((int32_t)end.days);
    return ((month_number(to) - month_number(from)) * 32 + to.day - from.day) / 32;
}

static Status timestampdiff_row(Call *call, const Value *args, Value *out, Error *err)
{
    const TimeUnit *unit = call_unit(call, args[0].text, 0, false);
    LocalTime start = local_time_at(call->ctx->zone, (int64_t)args[1].integer);
    LocalTime end = local_time_at(call->ctx->zone, (int64_t)args[2].integer);
    Int128 micros =
        (Int128)(end.days - start.days) * MICROS_PER_DAY + end.micros_of_day - start.micros_of_day;
    if (unit->months)
        out->integer = whole_months(start, end) / unit->months;
    else
        out->integer = micros / (unit->days * MICROS_PER_DAY + unit->micros);
    return out->integer == (int64_t)out->integer ? STATUS_OK : call_overflow(call, args, err);
}

/* Spark counts time that has passed, which on a day of 23 or 25 hours is not the wall clock. */
static int64_t seconds_since_midnight(const TimeZone *zone, int64_t micros, int64_t days)
{
    int64_t midnight = days * SECONDS_PER_DAY;
    return floor_div(micros, MICROS_PER_SECOND) - midnight +
           timezone_offset_of_local(zone, midnight);
}

static Status months_between_row(Call *call, const Value *args, Value *out, SPARE Error *err)
{
    int64_t months[2], seconds[2];
    CivilDate dates[2];
    bool both_end_months = true;
    for (size_t side = 0; side < 2; side++) {
        int64_t micros = (int64_t)args[side].integer,
                days = local_time_at(call->ctx->zone, micros).days;
        CivilDate date = dates[side] = civil_from_days((int32_t)days);
        months[side] = month_number(date);
        seconds[side] =
            date.day * SECONDS_PER_DAY + seconds_since_midnight(call->ctx->zone, micros, days);
        both_end_months &= date.day == days_in_month(date.year, date.month);
    }
    out->real = (double)(months[0] - months[1]);
    if (dates[0].day == dates[1].day || both_end_months)
        return STATUS_OK;
    out->real += (double)(seconds[0] - seconds[1]) / (31 * SECONDS_PER_DAY);
    if (call->arg_count < 3 || args[2].integer)
        out->real = floor(out->real * 1e8 + 0.5) / 1e8;
    return STATUS_OK;
}

/* ---- Truncation. An unknown unit gives NULL, as in Spark. ---- */

static ALWAYS_INLINE int64_t truncate_days(int64_t days, const TimeUnit *unit)
{
    if (!unit->months)
        return unit->days == 7 ? days - date_weekday(days) : days;
    CivilDate date = civil_from_days((int32_t)days);
    if (unit->months == 1)
        return days - date.day + 1;
    return days_from_civil(
        (CivilDate){date.year, unit->months == 3 ? date.month - (date.month - 1) % 3 : 1, 1});
}

static ALWAYS_INLINE bool truncate_time(const Call *call, int64_t value, SPARE int64_t again,
                                        int64_t *out)
{
    const TimeUnit *unit = *(const TimeUnit **)call->state;
    if (call->expr->type->kind == TYPE_DATE) {
        *out = truncate_days(value, unit);
        return *out >= INT32_MIN;
    }
    const TimeZone *zone = call->ctx->zone;
    LocalTime time = local_time_at(zone, value);
    time.days = truncate_days(time.days, unit);
    time.micros_of_day -= unit->micros ? time.micros_of_day % unit->micros : time.micros_of_day;
    if (unit->micros || unit->days == 1)
        return local_time_near(zone, time, value, out);
    return local_time_to_utc(zone, time, out);
}

/* The variant is the position of the unit among the two arguments. */
static bool has_truncation_unit(Call *call, Str name)
{
    const TimeUnit *unit = call_unit(call, name, (size_t)call_variant(call), true);
    return unit && (call->expr->type->kind != TYPE_DATE || unit->months || unit->days == 7);
}

static Status truncate_row(Call *call, const Value *args, Value *out, Error *err)
{
    int64_t value = (int64_t)args[1 - call_variant(call)].integer;
    out->is_null = !has_truncation_unit(call, args[call_variant(call)].text);
    if (!out->is_null && !truncate_time(call, value, value, &value))
        return call_overflow(call, args, err);
    out->integer = value;
    return STATUS_OK;
}

/* Where the offset never changes, days and shorter units are all equally long. False near the ends
 * of the range. */
static ALWAYS_INLINE bool truncate_by(const int64_t *times, int64_t step, int64_t offset,
                                      int64_t *restrict out, size_t count)
{
    uint64_t seen = 0;
    for (size_t row = 0; row < count; row++) {
        uint64_t time = (uint64_t)times[row];
        out[row] = (int64_t)(time - (uint64_t)floor_mod((int64_t)(time + (uint64_t)offset), step));
        seen |= time + (UINT64_C(1) << 62);
    }
    return seen >> 63 == 0;
}

/* Dividing by a constant costs a multiplication. */
static KERNEL bool truncate_evenly(const int64_t *times, int64_t step, int64_t offset,
                                   int64_t *restrict out, size_t count)
{
    switch (step) {
    case MICROS_PER_DAY: return truncate_by(times, MICROS_PER_DAY, offset, out, count);
    case MICROS_PER_HOUR: return truncate_by(times, MICROS_PER_HOUR, offset, out, count);
    case MICROS_PER_MINUTE: return truncate_by(times, MICROS_PER_MINUTE, offset, out, count);
    default: return truncate_by(times, step, offset, out, count);
    }
}

static Status truncate_kernel(Call *call, Vector **out, Error *err)
{
    const Value *name = call_literal(call, (size_t)call_variant(call));
    const Vector *times = call->args[1 - call_variant(call)];
    if (!name || !has_truncation_unit(call, name->text))
        return call_each_row(call, truncate_row, out, err);
    const TimeUnit *unit = *(const TimeUnit **)call->state;
    int64_t step = unit->days == 1 ? MICROS_PER_DAY : unit->micros;
    if (step && timezone_is_fixed(call->ctx->zone)) {
        TRY(call_result(call, out, err));
        if (truncate_evenly(times->i64, step,
                            timezone_offset(call->ctx->zone, 0) * MICROS_PER_SECOND, (*out)->i64,
                            call->row_count))
            return STATUS_OK;
        vector_release(TAKE(*out));
    }
    return call_each_integer(call, times, times, truncate_time, out, err);
}

#define WITH_UNIT .state_bytes = sizeof(const TimeUnit *)

static const Function functions[] = {
    {{"date_add", "dateadd", "date, days",
      "The date that many days later; with a unit first, `timestampadd`."},
     .takes = {ARG_DATE, ARG_ANY},
     .returns = TYPE_DATE,
     .bind = bind_whole_days,
     .kernel = add_days_kernel,
     .variant = 1},
    {{"date_sub", NULL, "date, days", "The date that many days earlier."},
     .takes = {ARG_DATE, ARG_ANY},
     .returns = TYPE_DATE,
     .bind = bind_whole_days,
     .kernel = add_days_kernel,
     .variant = -1},
    {{"datediff", "date_diff", "end, start",
      "The days from `start` to `end`; with a unit first, `timestampdiff`."},
     .takes = {ARG_DATE, ARG_DATE},
     .returns = TYPE_INT,
     .kernel = add_days_kernel,
     .variant = -1},
    {{"add_months", NULL, "date, months",
      "The same day that many months later, or that month's last."},
     .takes = {ARG_DATE, ARG_INT},
     .returns = TYPE_DATE,
     .kernel = add_months_kernel},
    {{"months_between", NULL, "end, start[, round]",
      "Months as a DOUBLE, with 31 days to a part of a month, rounded to 8 places unless `round` "
      "is false."},
     .takes = {ARG_TIMESTAMP, ARG_TIMESTAMP, ARG_BOOLEAN},
     .optional = 1,
     .returns = TYPE_DOUBLE,
     .row = months_between_row,
     .flags = FUNCTION_NEVER_FAILS},
    {{"last_day", NULL, "date", "The last day of the month."},
     .takes = {ARG_DATE},
     .returns = TYPE_DATE,
     .kernel = last_day_kernel},
    {{"next_day", NULL, "date, day",
      "The first later date that is a `'MO'`, `'Tue'`, `'Wednesday'` and so on."},
     .takes = {ARG_DATE, ARG_STRING},
     .returns = TYPE_DATE,
     .row = next_day_row},
    {{"timestampadd", NULL, "unit, count, timestamp",
      "Adds that many of a unit from YEAR to MICROSECOND."},
     .takes = {ARG_STRING, ARG_BIGINT, ARG_ANY},
     .bind = bind_timestampadd,
     WITH_UNIT,
     .row = timestampadd_row},
    {{"timestampdiff", "timediff", "unit, start, end",
      "The whole units from `start` to `end`, by the wall clock."},
     .takes = {ARG_STRING, ARG_TIMESTAMP, ARG_TIMESTAMP},
     .returns = TYPE_BIGINT,
     .bind = expect_unit,
     WITH_UNIT,
     .row = timestampdiff_row},
    {{"trunc", NULL, "date, unit",
      "The first day of the `'year'`, `'quarter'`, `'month'` or `'week'`; NULL for another unit."},
     .takes = {ARG_DATE, ARG_STRING},
     .returns = TYPE_DATE,
     WITH_UNIT,
     .kernel = truncate_kernel,
     .variant = 1},
    {{"date_trunc", NULL, "unit, timestamp",
      "The start of the `'year'` down to the `'microsecond'`; NULL for another unit."},
     .takes = {ARG_STRING, ARG_TIMESTAMP},
     .returns = TYPE_TIMESTAMP,
     WITH_UNIT,
     .kernel = truncate_kernel,
     .variant = 0},
};

const FunctionTable datetime_arithmetic_functions = {"Date and time arithmetic", functions,
                                                     COUNT_OF(functions)};
