/* Parses text by the steps of a compiled pattern, as strictly as Java does but in any letter case.
 * The steps gather fields, which are then resolved to a date and a time that they all agree on. */
#include "base/calendar_pattern_steps.h"

#include <stdlib.h>

#include "base/number_text.h"
#include "base/timezone.h"

typedef struct Parsed {
    Str rest;
    uint32_t seen; /* a bit for each field */
    int32_t fields[FIELD_COUNT];
    const TimeZone *region;
} Parsed;

static bool has_field(const Parsed *parsed, PatternField field)
{
    return parsed->seen >> field & 1;
}

static int32_t field_or(const Parsed *parsed, PatternField field, int32_t otherwise)
{
    return has_field(parsed, field) ? parsed->fields[field] : otherwise;
}

/* False if the field already has another value. */
static bool set_field(Parsed *parsed, PatternField field, int64_t value)
{
    if (llabs(value) > 999999999 || field_or(parsed, field, (int32_t)value) != value)
        return false;
    parsed->seen |= 1U << field;
    parsed->fields[field] = (int32_t)value;
    return true;
}

/* ---- Steps ---- */

static bool take_text(Str *rest, Str text)
{
    if (rest->size < text.size)
        return false;
    for (size_t at = 0; at < text.size; at++)
        if (ascii_to_lower(rest->data[at]) != ascii_to_lower(text.data[at]))
            return false;
    text_take(rest, text.size);
    return true;
}

static bool take_step_digits(Str *rest, const PatternStep *step, int64_t *value)
{
    size_t most = step->most_digits;
    if (step->digits_left) {
        size_t run = 0;
        while (run < rest->size && run < most + step->digits_left && is_digit(rest->data[run]))
            run++;
        most = MAX(run, step->width + step->digits_left) - step->digits_left;
    }
    return text_take_number(rest, step->width, most, value);
}

static bool parse_year(Parsed *parsed, const PatternStep *step)
{
    bool negative = step->width != 2 && text_take_byte(&parsed->rest, '-');
    bool plus = !negative && step->width >= 4 && text_take_byte(&parsed->rest, '+');
    size_t size = parsed->rest.size;
    int64_t year;
    if (!take_step_digits(&parsed->rest, step, &year))
        return false;
    if (negative)
        return year && set_field(parsed, FIELD_YEAR, -year);
    /* A year wider than yyyy has a plus, and no other does. */
    if (step->width >= 4 && plus != (size - parsed->rest.size > step->width))
        return false;
    return set_field(parsed, FIELD_YEAR, step->width == 2 ? 2000 + year : year);
}

static bool parse_name(Parsed *parsed, const PatternStep *step)
{
    for (int value = 0; value <= 12; value++) {
        Str name = pattern_step_name(step, value);
        if (name.size && take_text(&parsed->rest, name))
            return set_field(parsed, step->field, value);
    }
    return false;
}

/* Leaves `rest` alone unless the part is there. */
static bool take_offset_part(Str *rest, bool has_colon, int64_t *part)
{
    Str text = *rest;
    int64_t value;
    if ((has_colon && !text_take_byte(&text, ':')) || !text_take_number(&text, 2, 2, &value) ||
        value > 59)
        return false;
    *rest = text;
    *part = value;
    return true;
}

/* What follows the sign is as wide as print_offset makes it, but for the hours of GMT+8. */
static bool parse_signed_offset(Parsed *parsed, size_t hour_digits, bool has_colons,
                                bool needs_minutes, bool allows_seconds)
{
    bool negative = text_take_byte(&parsed->rest, '-');
    int64_t hours, minutes = 0, seconds = 0;
    if ((!negative && !text_take_byte(&parsed->rest, '+')) ||
        !text_take_number(&parsed->rest, hour_digits, 2, &hours))
        return false;
    bool has_minutes = take_offset_part(&parsed->rest, has_colons, &minutes);
    if (has_minutes && allows_seconds)
        take_offset_part(&parsed->rest, has_colons, &seconds);
    seconds += hours * 3600 + minutes * 60;
    return (has_minutes || !needs_minutes) && seconds <= 18 * 3600 &&
           set_field(parsed, FIELD_OFFSET, negative ? -seconds : seconds);
}

static bool parse_offset(Parsed *parsed, const PatternStep *step)
{
    if (step->zero_is_z && take_text(&parsed->rest, str_of("Z")))
        return set_field(parsed, FIELD_OFFSET, 0);
    size_t width = step->width;
    return parse_signed_offset(parsed, 2, width == 3 || width == 5, width > 1, width > 3);
}

static bool parse_gmt_offset(Parsed *parsed, bool full)
{
    if (!take_text(&parsed->rest, str_of("GMT")))
        return false;
    if (!parsed->rest.size || (parsed->rest.data[0] != '+' && parsed->rest.data[0] != '-'))
        return set_field(parsed, FIELD_OFFSET, 0);
    return parse_signed_offset(parsed, full ? 2 : 1, true, full, true);
}

/* Most abbreviations are shared by several countries, so only these are read. */
static const TimeZone *find_abbreviated(Str name)
{
    static const char *const zones[][3] = {
        {"PST", "PDT", "America/Los_Angeles"}, {"MST", "MDT", "America/Denver"},
        {"CST", "CDT", "America/Chicago"},     {"EST", "EDT", "America/New_York"},
        {"CET", "CEST", "Europe/Paris"},       {"JST", "JDT", "Asia/Tokyo"},
    };
    for (size_t index = 0; index < COUNT_OF(zones); index++)
        if (text_is_word(name, zones[index][0]) || text_is_word(name, zones[index][1]))
            return timezone_find_region(str_of(zones[index][2]));
    return NULL;
}

static bool parse_zone(Parsed *parsed, bool abbreviated)
{
    size_t size = 0;
    for (; size < parsed->rest.size; size++) {
        char byte = ascii_to_lower(parsed->rest.data[size]);
        if (!(byte >= 'a' && byte <= 'z') && !is_digit(byte) && !(byte && strchr("/_+-:", byte)))
            break;
    }
    Str name = text_take(&parsed->rest, size);
    int32_t offset;
    if (timezone_parse_offset(name, &offset))
        return set_field(parsed, FIELD_OFFSET, offset);
    if (memchr(name.data, '/', name.size))
        parsed->region = timezone_find_region(name);
    else
        parsed->region = abbreviated ? find_abbreviated(name) : NULL;
    return parsed->region;
}

static ALWAYS_INLINE bool parse_step(Parsed *parsed, const PatternStep *step)
{
    int64_t value;
    switch (step->kind) {
    case STEP_TEXT: return take_text(&parsed->rest, step->text);
    case STEP_NUMBER:
        if (step->field == FIELD_YEAR)
            return parse_year(parsed, step);
        return take_step_digits(&parsed->rest, step, &value) &&
               set_field(parsed, step->field, value);
    case STEP_FRACTION:
        return fraction_take(&parsed->rest, step->width, &value) &&
               set_field(parsed, step->field, value);
    case STEP_NAME: return parse_name(parsed, step);
    case STEP_OFFSET: return parse_offset(parsed, step);
    case STEP_GMT_OFFSET: return parse_gmt_offset(parsed, step->width == 4);
    default: return parse_zone(parsed, step->kind == STEP_ZONE_ABBREVIATION);
    }
}

static bool parse_steps(Parsed *parsed, const PatternStep *steps, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        const PatternStep *step = &steps[index];
        if (step->kind == STEP_OPTIONAL) {
            Parsed before = *parsed;
            if (!parse_steps(parsed, step + 1, step->width))
                *parsed = before;
            index += step->width;
        } else if (!parse_step(parsed, step)) {
            return false;
        }
    }
    return true;
}

/* ---- Resolving ---- */

static bool resolve_date(Parsed *parsed, bool has_era, int32_t *days)
{
    int32_t year = field_or(parsed, FIELD_YEAR, 1970);
    if (has_era && year < 1)
        return false;
    if (has_field(parsed, FIELD_YEAR) && field_or(parsed, FIELD_ERA, 1) == 0)
        year = 1 - year;
    if (!has_field(parsed, FIELD_DAY_OF_YEAR))
        return date_from_civil(
            (CivilDate){year, field_or(parsed, FIELD_MONTH, 1), field_or(parsed, FIELD_DAY, 1)},
            days);

    int64_t day = days_from_civil((CivilDate){year, 1, parsed->fields[FIELD_DAY_OF_YEAR]});
    *days = (int32_t)day;
    CivilDate date = civil_from_days(*days);
    return *days == day && date.year == year && set_field(parsed, FIELD_MONTH, date.month) &&
           set_field(parsed, FIELD_DAY, date.day);
}

/* An hour counted from 1 to `period`, as the same hour counted from 0. */
static bool fold_clock_hour(Parsed *parsed, PatternField from, PatternField to, int32_t period)
{
    if (!has_field(parsed, from))
        return true;
    int32_t hour = parsed->fields[from];
    return hour >= 1 && hour <= period && set_field(parsed, to, hour % period);
}

static bool resolve_time(Parsed *parsed, int64_t *micros_of_day)
{
    if (!fold_clock_hour(parsed, FIELD_HOUR_1_TO_24, FIELD_HOUR, 24) ||
        !fold_clock_hour(parsed, FIELD_HOUR_1_TO_12, FIELD_HOUR_0_TO_11, 12))
        return false;
    int64_t hour =
        field_or(parsed, FIELD_HOUR_0_TO_11, 0) + 12 * field_or(parsed, FIELD_HALF_DAY, 0);
    hour = field_or(parsed, FIELD_HOUR, (int32_t)hour);
    int64_t clock[] = {hour, field_or(parsed, FIELD_MINUTE, 0), field_or(parsed, FIELD_SECOND, 0)};
    return micros_from_clock(clock, field_or(parsed, FIELD_MICROS, 0), micros_of_day) &&
           set_field(parsed, FIELD_HOUR_0_TO_11, hour % 12) &&
           set_field(parsed, FIELD_HALF_DAY, hour / 12);
}

static bool parse_local(const CalendarPattern *pattern, Str text, Parsed *parsed, LocalTime *out)
{
    parsed->rest = text;
    parsed->seen = 0; /* which stands for clearing the fields */
    parsed->region = NULL;
    if (pattern->fixed && fixed_layout_parse(pattern->fixed, text, out))
        return true;
    *out = (LocalTime){0};
    int32_t days;
    if (!parse_steps(parsed, pattern->steps.items, pattern->steps.count) || parsed->rest.size ||
        !resolve_date(parsed, pattern->has_era, &days))
        return false;
    out->days = days;
    return !pattern->has_time || resolve_time(parsed, &out->micros_of_day);
}

bool pattern_parse_date(const CalendarPattern *pattern, Str text, int32_t *days)
{
    Parsed parsed;
    LocalTime time;
    bool matches = parse_local(pattern, text, &parsed, &time);
    *days = (int32_t)time.days;
    return matches;
}

bool pattern_parse_timestamp(const CalendarPattern *pattern, Str text, const TimeZone *zone,
                             int64_t *utc_micros)
{
    Parsed parsed;
    LocalTime time;
    if (!parse_local(pattern, text, &parsed, &time))
        return false;
    if (!parsed.region && has_field(&parsed, FIELD_OFFSET))
        return local_time_at_offset(time, parsed.fields[FIELD_OFFSET], utc_micros);
    return local_time_to_utc(parsed.region ? parsed.region : zone, time, utc_micros);
}

bool pattern_parse_wall_clock(const CalendarPattern *pattern, Str text, int64_t *local_micros)
{
    Parsed parsed;
    LocalTime time;
    return parse_local(pattern, text, &parsed, &time) &&
           local_time_at_offset(time, 0, local_micros);
}
