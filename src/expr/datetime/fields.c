/* The parts of a date, a timestamp or an interval, by function and by extract. */
#include "expr/datetime/datetime.h"

typedef enum Part {
    PART_YEAR,
    PART_QUARTER,
    PART_MONTH,
    PART_DAY,
    PART_DAY_OF_WEEK,
    PART_WEEKDAY,
    PART_DAY_OF_YEAR,
    PART_WEEK,
    PART_HOUR,
    PART_MINUTE,
    PART_SECOND,
    /* The rest have no function of their own. */
    PART_ISO_DAY_OF_WEEK,
    PART_WEEK_YEAR,
    PART_EXACT_SECOND,
} Part;

static ALWAYS_INLINE int32_t date_part(int32_t days, Part part)
{
    int32_t week_year;
    switch (part) {
    case PART_YEAR: return civil_from_days(days).year;
    case PART_QUARTER: return (civil_from_days(days).month + 2) / 3;
    case PART_MONTH: return civil_from_days(days).month;
    case PART_DAY: return civil_from_days(days).day;
    case PART_DAY_OF_WEEK: return date_weekday((int64_t)days + 1) + 1;
    case PART_WEEKDAY: return date_weekday(days);
    case PART_ISO_DAY_OF_WEEK: return date_weekday(days) + 1;
    case PART_DAY_OF_YEAR: return date_day_of_year(days);
    case PART_WEEK: return date_iso_week(days, &week_year);
    default: date_iso_week(days, &week_year); return week_year;
    }
}

static ALWAYS_INLINE void fill_date_part(const int32_t *restrict days, int32_t *restrict out,
                                         size_t count, Part part)
{
    for (size_t row = 0; row < count; row++)
        out[row] = date_part(days[row], part);
}

KERNEL static void fill_date_parts(const int32_t *days, int32_t *out, size_t count, Part part)
{
    switch (part) {
    case PART_YEAR: fill_date_part(days, out, count, PART_YEAR); break;
    case PART_QUARTER: fill_date_part(days, out, count, PART_QUARTER); break;
    case PART_MONTH: fill_date_part(days, out, count, PART_MONTH); break;
    case PART_DAY: fill_date_part(days, out, count, PART_DAY); break;
    default: fill_date_part(days, out, count, part);
    }
}

static Status date_part_kernel(Call *call, Vector **out, Error *err)
{
    TRY(call_result(call, out, err));
    fill_date_parts(call->args[0]->i32, (*out)->i32, call->row_count, (Part)call_variant(call));
    return STATUS_OK;
}

/* Of a time of day, or with its sign of an interval. */
static ALWAYS_INLINE int64_t clock_part(int64_t micros, Part part)
{
    switch (part) {
    case PART_DAY: return micros / MICROS_PER_DAY;
    case PART_HOUR: return micros / MICROS_PER_HOUR % 24;
    case PART_MINUTE: return micros / MICROS_PER_MINUTE % 60;
    case PART_SECOND: return micros / MICROS_PER_SECOND % 60;
    default: return micros % MICROS_PER_MINUTE;
    }
}

static ALWAYS_INLINE bool time_part(const Call *call, int64_t micros, SPARE int64_t again,
                                    int64_t *out)
{
    *out = clock_part(local_time_at(call_zone(call, 0), micros).micros_of_day,
                      (Part)call_variant(call));
    return true;
}

static ALWAYS_INLINE void fill_clock_part(const int64_t *restrict micros, int64_t offset,
                                          int32_t *restrict out, size_t count, Part part)
{
    /* The whole days that are left over change no part, and keep the number positive. */
    int64_t shift = 2 * MICROS_PER_DAY + offset;
    for (size_t row = 0; row < count; row++)
        out[row] = (int32_t)clock_part(micros[row] % MICROS_PER_DAY + shift, part);
}

static Status time_part_kernel(Call *call, Vector **out, Error *err)
{
    const TimeZone *zone = call_zone(call, 0);
    const Vector *times = call->args[0];
    if (!timezone_is_fixed(zone) || call->expr->type->storage != STORAGE_I32)
        return call_each_integer(call, times, times, time_part, out, err);
    TRY(call_result(call, out, err));
    int64_t offset = timezone_offset(zone, 0) * MICROS_PER_SECOND;
    int32_t *parts = (*out)->i32;
    switch (call_variant(call)) {
    case PART_HOUR: fill_clock_part(times->i64, offset, parts, call->row_count, PART_HOUR); break;
    case PART_MINUTE:
        fill_clock_part(times->i64, offset, parts, call->row_count, PART_MINUTE);
        break;
    case PART_SECOND:
        fill_clock_part(times->i64, offset, parts, call->row_count, PART_SECOND);
        break;
    default: fill_clock_part(times->i64, offset, parts, call->row_count, PART_EXACT_SECOND);
    }
    return STATUS_OK;
}

static ALWAYS_INLINE bool interval_part(const Call *call, int64_t value, SPARE int64_t again,
                                        int64_t *out)
{
    Part part = (Part)call_variant(call);
    *out = part == PART_YEAR    ? value / 12
           : part == PART_MONTH ? value % 12
                                : clock_part(value, part);
    return true;
}
INTEGER_KERNEL(interval_part)

/* ---- extract ---- */

typedef struct NamedPart {
    const char *spellings;
    Part part;
    int interval_unit; /* -1 if intervals have no such part */
} NamedPart;

static const NamedPart NAMED_PARTS[] = {
    {"year y years yr yrs", PART_YEAR, UNIT_YEAR},
    {"yearofweek", PART_WEEK_YEAR, -1},
    {"quarter qtr", PART_QUARTER, -1},
    {"month mon mons months", PART_MONTH, UNIT_MONTH},
    {"week w weeks", PART_WEEK, -1},
    {"day d days", PART_DAY, UNIT_DAY},
    {"dayofweek dow", PART_DAY_OF_WEEK, -1},
    {"dayofweek_iso dow_iso", PART_ISO_DAY_OF_WEEK, -1},
    {"doy", PART_DAY_OF_YEAR, -1},
    {"hour h hours hr hrs", PART_HOUR, UNIT_HOUR},
    {"minute m min mins minutes", PART_MINUTE, UNIT_MINUTE},
    {"second s sec seconds secs", PART_EXACT_SECOND, UNIT_SECOND},
};

/* One entry for each part and kind of source, so that equal calls have equal functions. */
#define PART_RUNNER(name, part, step)                                                              \
    [part] = {{name}, .kernel = step, .variant = part, .flags = FUNCTION_NEVER_FAILS}

static const Function EXTRA_PARTS[] = {
    PART_RUNNER("dayofweek_iso", PART_ISO_DAY_OF_WEEK, date_part_kernel),
    PART_RUNNER("yearofweek", PART_WEEK_YEAR, date_part_kernel),
    PART_RUNNER("secondwithfraction", PART_EXACT_SECOND, time_part_kernel),
};

static const Function INTERVAL_PARTS[] = {
    PART_RUNNER("extract_years", PART_YEAR, interval_part_kernel),
    PART_RUNNER("extract_months", PART_MONTH, interval_part_kernel),
    PART_RUNNER("extract_days", PART_DAY, interval_part_kernel),
    PART_RUNNER("extract_hours", PART_HOUR, interval_part_kernel),
    PART_RUNNER("extract_minutes", PART_MINUTE, interval_part_kernel),
    PART_RUNNER("extract_seconds", PART_EXACT_SECOND, interval_part_kernel),
};

static Status bind_named_part(Binding *binding, const NamedPart *named, Error *err)
{
    const Type *source = binding_type(binding, 1);
    Part part = named->part;
    if (type_is_interval(source)) {
        if (named->interval_unit < (int)source->first_unit ||
            named->interval_unit > (int)source->last_unit)
            return error_set(err, STATUS_INVALID, "%s has no %.*s field", TYPE_NAME(source),
                             STR_ARGS(binding->args[0]->value.text));
        binding->function = &INTERVAL_PARTS[part];
        binding->type = type_of(part == PART_YEAR || part == PART_DAY ? TYPE_INT : TYPE_TINYINT);
    } else {
        binding->function =
            part <= PART_SECOND ? &datetime_functions.functions[part] : &EXTRA_PARTS[part];
        if (binding->function->kernel == date_part_kernel)
            TRY(binding_expect(binding, 1, ARG_DATE, err));
        else
            TRY(binding_expect_timestamp(binding, 1, err));
    }
    if (part == PART_EXACT_SECOND)
        binding->type = type_decimal(8, 6);
    binding_keep_only(binding, 1);
    return STATUS_OK;
}

static Status bind_extract(Binding *binding, Error *err)
{
    Value field;
    TRY(binding_constant(binding, 0, &field, err));
    if (field.is_null) {
        binding->result = expr_literal(binding->maker->arena, type_of(TYPE_DOUBLE), VALUE_NULL);
        return STATUS_OK;
    }
    for (size_t index = 0; index < COUNT_OF(NAMED_PARTS); index++)
        if (text_is_one_of(field.text, NAMED_PARTS[index].spellings))
            return bind_named_part(binding, &NAMED_PARTS[index], err);
    return error_set(
        err, STATUS_INVALID,
        "`%s` knows no field '%.*s'; there are YEAR, YEAROFWEEK, QUARTER, MONTH, WEEK, DAY, "
        "DOW, DOW_ISO, DOY, HOUR, MINUTE and SECOND",
        binding->name, STR_ARGS(text_for_message(field.text)));
}

static Status bind_name(Binding *binding, Error *err)
{
    Str pattern = str_of(binding->function->variant == PART_MONTH ? "MMM" : "EEE");
    return BIND_AS(binding, "date_format", err, binding->args[0],
                   expr_string(binding->maker->arena, pattern));
}

#define OF_DATE(part)                                                                              \
    .takes = {ARG_DATE}, .returns = TYPE_INT, .kernel = date_part_kernel, .variant = part,         \
    .flags = FUNCTION_NEVER_FAILS
#define OF_TIME(part)                                                                              \
    .takes = {ARG_ANY}, .returns = TYPE_INT, .bind = bind_timestamp, .kernel = time_part_kernel,   \
    .variant = part, .flags = FUNCTION_NEVER_FAILS

static const Function functions[] = {
    [PART_YEAR] = {{"year", NULL, "date", "The year."}, OF_DATE(PART_YEAR)},
    [PART_QUARTER] = {{"quarter", NULL, "date", "The quarter, 1 to 4."}, OF_DATE(PART_QUARTER)},
    [PART_MONTH] = {{"month", NULL, "date", "The month, 1 to 12."}, OF_DATE(PART_MONTH)},
    [PART_DAY] = {{"day", "dayofmonth", "date", "The day of the month."}, OF_DATE(PART_DAY)},
    [PART_DAY_OF_WEEK] = {{"dayofweek", NULL, "date", "1 for Sunday to 7 for Saturday."},
                          OF_DATE(PART_DAY_OF_WEEK)},
    [PART_WEEKDAY] = {{"weekday", NULL, "date", "0 for Monday to 6 for Sunday."},
                      OF_DATE(PART_WEEKDAY)},
    [PART_DAY_OF_YEAR] = {{"dayofyear", NULL, "date", "The day of the year, from 1."},
                          OF_DATE(PART_DAY_OF_YEAR)},
    [PART_WEEK] = {{"weekofyear", NULL, "date", "The ISO 8601 week."}, OF_DATE(PART_WEEK)},
    [PART_HOUR] = {{"hour", NULL, "timestamp", "The hour, 0 to 23."}, OF_TIME(PART_HOUR)},
    [PART_MINUTE] = {{"minute", NULL, "timestamp", "The minute."}, OF_TIME(PART_MINUTE)},
    [PART_SECOND] = {{"second", NULL, "timestamp", "The whole second."}, OF_TIME(PART_SECOND)},
    {{"extract", "date_part datepart", "field FROM source",
      "The YEAR, YEAROFWEEK, QUARTER, MONTH, WEEK, DAY, DOW, DOW_ISO, DOY, HOUR, MINUTE or SECOND "
      "(with its fraction) of a date, timestamp or interval; the aliases take `'field', source`."},
     .takes = {ARG_STRING, ARG_ANY},
     .returns = TYPE_INT,
     .bind = bind_extract},
    {{"dayname", NULL, "date", "`Mon` to `Sun`."},
     .takes = {ARG_DATE},
     .bind = bind_name,
     .variant = PART_DAY},
    {{"monthname", NULL, "date", "`Jan` to `Dec`."},
     .takes = {ARG_DATE},
     .bind = bind_name,
     .variant = PART_MONTH},
};

const FunctionTable datetime_functions = {"Parts of dates and times", functions,
                                          COUNT_OF(functions)};
