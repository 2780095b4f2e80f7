/* A property that another engine would choke on, or a misspelt one that would do nothing, is
 * refused when it is set. */
#include "table/delta/properties.h"

#include "base/calendar.h"
#include "base/number_text.h"
#include "table/delta/delta.h"

#define FILE_RETENTION "delta.deletedFileRetentionDuration"
#define LOG_RETENTION "delta.logRetentionDuration"
#define CHECKPOINT_POLICY "delta.checkpointPolicy"
#define FEATURE_PREFIX "delta.feature."
#define NO_FEATURE FEATURE_COUNT

typedef enum PropertyKind {
    PROPERTY_IS_FLAG,
    PROPERTY_IS_COUNT,
    PROPERTY_IS_DURATION,
    PROPERTY_IS_CHOICE,
    PROPERTY_IS_TEXT,
    PROPERTY_IS_INTERNAL,
} PropertyKind;

typedef struct PropertyRule {
    const char *key;
    PropertyKind kind;
    Feature feature; /* that a flag needs while it is true */
    int64_t least;
    const char *choices[3];
} PropertyRule;

static const PropertyRule rules[] = {
    {PROPERTY_APPEND_ONLY, PROPERTY_IS_FLAG, FEATURE_APPEND_ONLY},
    {PROPERTY_CHANGE_FEED, PROPERTY_IS_FLAG, FEATURE_CHANGE_FEED},
    {PROPERTY_ROW_TRACKING, PROPERTY_IS_FLAG, FEATURE_ROW_TRACKING},
    {PROPERTY_COMMIT_TIMES, PROPERTY_IS_FLAG, FEATURE_COMMIT_TIMES},
    {"delta.enableDeletionVectors", PROPERTY_IS_FLAG, FEATURE_DELETION_VECTORS},
    {"delta.enableTypeWidening", PROPERTY_IS_FLAG, FEATURE_TYPE_WIDENING},
    {PROPERTY_LOG_CLEANUP, PROPERTY_IS_FLAG, NO_FEATURE},
    {"delta.autoOptimize.optimizeWrite", PROPERTY_IS_FLAG, NO_FEATURE},
    {"delta.checkpoint.writeStatsAsJson", PROPERTY_IS_FLAG, NO_FEATURE},
    {"delta.checkpoint.writeStatsAsStruct", PROPERTY_IS_FLAG, NO_FEATURE},
    {"delta.randomizeFilePrefixes", PROPERTY_IS_FLAG, NO_FEATURE},
    {"delta.tuneFileSizesForRewrites", PROPERTY_IS_FLAG, NO_FEATURE},
    {PROPERTY_CHECKPOINT_INTERVAL, PROPERTY_IS_COUNT, .least = 1},
    {PROPERTY_INDEXED_COUNT, PROPERTY_IS_COUNT, .least = -1},
    {"delta.randomPrefixLength", PROPERTY_IS_COUNT, .least = 1},
    {"delta.dataSkippingStringPrefixLength", PROPERTY_IS_COUNT, .least = 0},
    {FILE_RETENTION, PROPERTY_IS_DURATION},
    {LOG_RETENTION, PROPERTY_IS_DURATION},
    {"delta.checkpointRetentionDuration", PROPERTY_IS_DURATION},
    {"delta.setTransactionRetentionDuration", PROPERTY_IS_DURATION},
    {PROPERTY_MAPPING, PROPERTY_IS_CHOICE, .choices = {"none", "name", "id"}},
    {CHECKPOINT_POLICY, PROPERTY_IS_CHOICE, .choices = {"classic", "v2"}},
    {"delta.isolationLevel", PROPERTY_IS_CHOICE, .choices = {"Serializable", "WriteSerializable"}},
    {"delta.autoOptimize.autoCompact", PROPERTY_IS_CHOICE, .choices = {"true", "false", "auto"}},
    {PROPERTY_INDEXED_COLUMNS, PROPERTY_IS_TEXT},
    {"delta.targetFileSize", PROPERTY_IS_TEXT},
    {PROPERTY_LAST_COLUMN_ID, PROPERTY_IS_INTERNAL},
    {PROPERTY_ROW_ID_COLUMN, PROPERTY_IS_INTERNAL},
    {PROPERTY_ROW_VERSION_COLUMN, PROPERTY_IS_INTERNAL},
    {PROPERTY_COMMIT_TIMES_VERSION, PROPERTY_IS_INTERNAL},
    {PROPERTY_COMMIT_TIMES_TIME, PROPERTY_IS_INTERNAL},
};

const char *delta_property(const DeltaMetadata *metadata, const char *key)
{
    return options_get(&metadata->properties, key);
}

bool delta_flag(const DeltaMetadata *metadata, const char *key)
{
    const char *value = delta_property(metadata, key);
    return value && name_equal(value, "true");
}

int64_t delta_integer(const DeltaMetadata *metadata, const char *key, int64_t otherwise)
{
    const char *value = delta_property(metadata, key);
    int64_t number;
    return value && integer_parse(str_of(value), &number) ? number : otherwise;
}

/* ---- Durations ---- */

static Str take_word(Str *text)
{
    *text = text_trim_blanks(*text);
    const char *space = memchr(text->data, ' ', text->size);
    return text_take(text, space ? (size_t)(space - text->data) : text->size);
}

/* 0 if it is none. Months and years have no fixed length, and Delta refuses them. */
static int64_t unit_micros(Str word)
{
    static const struct {
        const char *name;
        int64_t micros;
    } units[] = {{"microsecond", 1},
                 {"millisecond", 1000},
                 {"second", MICROS_PER_SECOND},
                 {"minute", MICROS_PER_MINUTE},
                 {"hour", MICROS_PER_HOUR},
                 {"day", MICROS_PER_DAY},
                 {"week", 7 * MICROS_PER_DAY}};
    word.size -= word.size > 0 && ascii_to_lower(word.data[word.size - 1]) == 's';
    for (size_t index = 0; index < COUNT_OF(units); index++)
        if (text_is_word(word, units[index].name))
            return units[index].micros;
    return 0;
}

/* "interval 1 week 12 hours", with or without the first word. */
static bool duration_parse(const char *value, int64_t *millis)
{
    Str rest = str_of(value), word = take_word(&rest);
    if (text_is_word(word, "interval"))
        word = take_word(&rest);
    int64_t micros = 0;
    do {
        int64_t count, unit = unit_micros(take_word(&rest));
        if (unit == 0 || !integer_parse(word, &count) || count < 0 ||
            __builtin_mul_overflow(count, unit, &count) ||
            __builtin_add_overflow(micros, count, &micros))
            return false;
        word = take_word(&rest);
    } while (word.size > 0);
    *millis = micros / 1000;
    return true;
}

static Status read_duration(const char *key, const char *value, int64_t *millis, Error *err)
{
    if (value && !duration_parse(value, millis))
        return error_set(err, STATUS_INVALID,
                         "the table property %s is '%s'; it must be like 'interval 7 days', in "
                         "weeks, days, hours, minutes or seconds",
                         key, value);
    return STATUS_OK;
}

Status delta_file_retention(const DeltaMetadata *metadata, int64_t *millis, Error *err)
{
    *millis = 7 * MILLIS_PER_DAY;
    return read_duration(FILE_RETENTION, delta_property(metadata, FILE_RETENTION), millis, err);
}

Status delta_log_retention(const DeltaMetadata *metadata, int64_t *millis, Error *err)
{
    *millis = 30 * MILLIS_PER_DAY;
    return read_duration(LOG_RETENTION, delta_property(metadata, LOG_RETENTION), millis, err);
}

/* ---- Setting ---- */

const char *delta_constraint_name(const char *key)
{
    return key_starts_with(key, DELTA_CONSTRAINT_PREFIX) ? key + strlen(DELTA_CONSTRAINT_PREFIX)
                                                         : NULL;
}

bool delta_owns_key(const char *key)
{
    return key_starts_with(key, "delta.");
}

static const PropertyRule *find_rule(const char *key)
{
    for (size_t index = 0; index < COUNT_OF(rules); index++)
        if (name_equal(key, rules[index].key))
            return &rules[index];
    return NULL;
}

bool delta_property_is_internal(const char *key)
{
    const PropertyRule *rule = find_rule(key);
    return rule && rule->kind == PROPERTY_IS_INTERNAL;
}

static Status read_count(Option stated, int64_t least, int64_t most, int64_t *out, Error *err)
{
    if (!integer_parse(str_of(stated.value), out) || *out < least || *out > most)
        return error_set(err, STATUS_INVALID,
                         "the table property %s is '%s'; it must be a whole number from %d to %d",
                         stated.key, stated.value, (int)least, (int)most);
    return STATUS_OK;
}

static Status settle_choice(const char *const *choices, size_t most, Option *option, Error *err)
{
    SCOPED(Buffer) all = {0};
    for (size_t index = 0; index < most && choices[index]; index++) {
        if (name_equal(option->value, choices[index])) {
            option->value = choices[index];
            return STATUS_OK;
        }
        buffer_printf(&all, "%s%s", index ? " or " : "", choices[index]);
    }
    return error_set(err, STATUS_INVALID, "the table property %s is '%s'; it must be %s",
                     option->key, option->value, buffer_text(&all));
}

static Status refuse_internal(const char *key, Error *err)
{
    return error_set(err, STATUS_INVALID, "the table property %s is kept up by the table itself",
                     key);
}

/* Other engines match keys and words exactly, so both get their usual spelling. */
static Status settle(const PropertyRule *rule, Option *option, Error *err)
{
    static const char *const flags[] = {"true", "false"};
    int64_t unused;
    option->key = rule->key;
    switch (rule->kind) {
    case PROPERTY_IS_FLAG: return settle_choice(flags, COUNT_OF(flags), option, err);
    case PROPERTY_IS_CHOICE:
        return settle_choice(rule->choices, COUNT_OF(rule->choices), option, err);
    case PROPERTY_IS_COUNT: return read_count(*option, rule->least, INT32_MAX, &unused, err);
    case PROPERTY_IS_DURATION: return read_duration(option->key, option->value, &unused, err);
    case PROPERTY_IS_INTERNAL: return refuse_internal(option->key, err);
    default: return STATUS_OK;
    }
}

static Status ask_for_feature(Option stated, ProtocolNeeds *needs, Error *err)
{
    static const char *const words[] = {"supported", "enabled"};
    const char *name = stated.key + strlen(FEATURE_PREFIX);
    Feature feature = delta_find_feature(name);
    if (feature == FEATURE_COUNT)
        return error_set(err, STATUS_UNSUPPORTED, "the Delta feature %s is not supported", name);
    needs->features |= FEATURE_BIT(feature);
    return settle_choice(words, COUNT_OF(words), &stated, err);
}

Status delta_set_property(Arena *arena, Options *properties, Option stated, ProtocolNeeds *needs,
                          Error *err)
{
    if (key_starts_with(stated.key, FEATURE_PREFIX))
        return ask_for_feature(stated, needs, err);
    if (name_equal(stated.key, "delta.minReaderVersion"))
        return read_count(stated, 1, 3, &needs->reader_version, err);
    if (name_equal(stated.key, "delta.minWriterVersion"))
        return read_count(stated, 1, 7, &needs->writer_version, err);
    const PropertyRule *rule = find_rule(stated.key);
    const char *constraint = delta_constraint_name(stated.key);
    if (rule)
        TRY(settle(rule, &stated, err));
    else if (constraint)
        stated.key = arena_printf(arena, DELTA_CONSTRAINT_PREFIX "%s", constraint);
    else if (delta_owns_key(stated.key))
        return error_set(err, STATUS_UNSUPPORTED, "the table property %s is not supported",
                         stated.key);
    options_set(arena, properties, stated.key, stated.value);
    return STATUS_OK;
}

Status delta_unset_property(Arena *arena, Options *properties, const char *key, Error *err)
{
    if (delta_property_is_internal(key))
        return refuse_internal(key, err);
    Options kept = {0};
    for (size_t index = 0; index < properties->count; index++)
        if (!name_equal(properties->items[index].key, key))
            LIST_PUSH(arena, &kept, properties->items[index]);
    *properties = kept;
    return STATUS_OK;
}

FeatureSet delta_property_features(const DeltaMetadata *metadata)
{
    FeatureSet set = 0;
    for (const PropertyRule *rule = rules; rule < rules + COUNT_OF(rules); rule++)
        if (rule->kind == PROPERTY_IS_FLAG && rule->feature != NO_FEATURE &&
            delta_flag(metadata, rule->key))
            set |= FEATURE_BIT(rule->feature);
    for (size_t index = 0; index < metadata->properties.count; index++)
        if (delta_constraint_name(metadata->properties.items[index].key))
            set |= FEATURE_BIT(FEATURE_CHECK_CONSTRAINTS);
    const char *mapping = delta_property(metadata, PROPERTY_MAPPING);
    if (mapping && !name_equal(mapping, "none"))
        set |= FEATURE_BIT(FEATURE_COLUMN_MAPPING);
    const char *policy = delta_property(metadata, CHECKPOINT_POLICY);
    if (policy && name_equal(policy, "v2"))
        set |= FEATURE_BIT(FEATURE_V2_CHECKPOINT);
    return set;
}
