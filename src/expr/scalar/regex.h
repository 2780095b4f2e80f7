/* Java's regular expressions, run by PCRE2. */
#pragma once

#include "base/buffer.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* Zeroed is empty and ready. One thread at a time. */
typedef struct Regex {
    Buffer source; /* what `code` was compiled from */
    Buffer plain;  /* the one text that it matches, if it is that simple */
    pcre2_code *code;
    pcre2_match_data *match;
    size_t group_count;
    bool is_jit;
} Regex;

void regex_release(void *regex);
DEFINE_SCOPED(Regex, regex_release)

/* Does nothing if `source` is the pattern that it already has. `for_many` spends time on making
 * the matches fast. */
FALLIBLE regex_compile(Regex *regex, Str source, bool for_many, Error *err);

/* The matches in one text, left to right. */
typedef struct Matches {
    Regex *regex;
    Str text;          /* followed by slack, as a vector's is */
    size_t next;       /* where to look from */
    size_t start, end; /* of the latest match */
    bool found;
} Matches;

/* Sets `found`, and if so `start` and `end`. */
FALLIBLE matches_next(Matches *matches, Error *err);
/* Empty if the group took no part in the latest match. Group 0 is all of it. */
Str matches_group(const Matches *matches, size_t group);
/* Appends `replacement` with $1, ${name} and \$ worked out for the latest match. */
FALLIBLE matches_expand(const Matches *matches, Str replacement, Buffer *out, Error *err);
