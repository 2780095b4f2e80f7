/* KEY=VALUE options of a source, a write or a table. Keys ignore case, as in Spark. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef struct Option {
    const char *key;
    const char *value;
} Option;

typedef LIST(Option) Options;

/* NULL if absent. `options` may be NULL. */
const char *options_get(const Options *options, const char *key);
/* Replaces an earlier value. The strings are not copied. */
void options_set(Arena *arena, Options *options, const char *key, const char *value);
void options_set_all(Arena *arena, Options *options, const Options *more);

/* These leave `*out` alone when the key is absent. */
FALLIBLE options_get_bool(const Options *options, const char *key, bool *out, Error *err);
FALLIBLE options_get_int(const Options *options, const char *key, int64_t *out, Error *err);

/* The same readings of one value; `key` is for the message. Sizes are "512MB", "1.5g" or "4096",
 * in powers of 1024. */
FALLIBLE option_parse_bool(const char *key, const char *value, bool *out, Error *err);
FALLIBLE option_parse_int(const char *key, const char *value, int64_t *out, Error *err);
FALLIBLE option_parse_bytes(const char *key, const char *value, int64_t *out, Error *err);
