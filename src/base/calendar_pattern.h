/* Spark's datetime patterns, such as "dd/MM/yyyy HH:mm[:ss]", compiled once to print or parse many
 * values. A compiled pattern never changes, so threads may share it. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/context.h"

typedef struct CalendarPattern CalendarPattern;

typedef enum PatternUse { PATTERN_PRINT, PATTERN_PARSE } PatternUse;

/* `*out` lives in `arena`. A bad pattern is a STATUS_INVALID error that quotes it. */
FALLIBLE pattern_compile(Arena *arena, Str text, PatternUse use, const CalendarPattern **out,
                         Error *err);

/* Whether it has fields of the time of day; whether it has a zone or an offset. */
bool pattern_has_time(const CalendarPattern *pattern);
bool pattern_has_zone(const CalendarPattern *pattern);

/* A date prints as its midnight in UTC. For a TIMESTAMP_NTZ, pass timezone_utc(). */
void pattern_print_date(Buffer *out, const CalendarPattern *pattern, int32_t days);
void pattern_print_timestamp(Buffer *out, const CalendarPattern *pattern, int64_t utc_micros,
                             const TimeZone *zone);

/* False unless all of `text` matches and names a real time. Fields that the pattern lacks are those
 * of 1970-01-01 00:00:00. `zone` applies if the text names none. */
bool pattern_parse_date(const CalendarPattern *pattern, Str text, int32_t *days);
bool pattern_parse_timestamp(const CalendarPattern *pattern, Str text, const TimeZone *zone,
                             int64_t *utc_micros);
/* The wall-clock time. A zone in the text is ignored. */
bool pattern_parse_wall_clock(const CalendarPattern *pattern, Str text, int64_t *local_micros);
