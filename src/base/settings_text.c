/* The one table of settings, and the table of Spark's that pail holds fixed. */
#include "base/settings_text.h"

#include <inttypes.h>

#include "base/size_text.h"
#include "base/timezone.h"

#define MAX_THREADS 1024

typedef enum SettingKind {
    SETTING_BOOL,
    SETTING_COUNT,
    SETTING_BYTES,
    SETTING_PATH,
    SETTING_ZONE,
    SETTING_CODEC,
    SETTING_MODE,
} SettingKind;

typedef struct Setting {
    const char *key;
    SettingKind kind;
    size_t offset;
    int64_t low, high;
} Setting;

#define DELTA "spark.databricks.delta."
#define FIELD(name) offsetof(Settings, name)

static const Setting table[] = {
    {"pail.allowExternalRelayout", SETTING_BOOL, FIELD(allow_external_relayout)},
    {"pail.batchRows", SETTING_COUNT, FIELD(batch_rows), 1, BATCH_ROWS},
    {"pail.caBundle", SETTING_PATH, FIELD(ca_bundle)},
    {"pail.cluster.minStageSize", SETTING_BYTES, FIELD(cluster_min_bytes), 0, INT64_MAX},
    {"pail.cluster.taskSize", SETTING_BYTES, FIELD(cluster_task_bytes), 1, INT64_MAX},
    {"pail.leaseSeconds", SETTING_COUNT, FIELD(lease_seconds), 2, 86400},
    {"pail.maxPartitions", SETTING_COUNT, FIELD(max_partitions), 1, INT32_MAX},
    {"pail.memoryLimit", SETTING_BYTES, FIELD(memory_limit_bytes), MIB, INT64_MAX},
    {"pail.metastore.switchDelay", SETTING_COUNT, FIELD(metastore_switch_seconds), 0, 3600},
    {"pail.metastore.timeout", SETTING_COUNT, FIELD(metastore_timeout_seconds), 1, 86400},
    {"pail.parquet.truncateNanos", SETTING_BOOL, FIELD(truncate_nanos)},
    {"pail.spillDirectory", SETTING_PATH, FIELD(spill_directory)},
    {"pail.threads", SETTING_COUNT, FIELD(threads), 1, MAX_THREADS},
    {"pail.trustLayout", SETTING_BOOL, FIELD(trust_layout)},
    {DELTA "autoCompact.enabled", SETTING_BOOL, FIELD(auto_compact)},
    {DELTA "autoCompact.minNumFiles", SETTING_COUNT, FIELD(auto_compact_files), 1, INT32_MAX},
    {DELTA "optimize.clustering.mergeStrategy.minCubeSize.threshold", SETTING_BYTES,
     FIELD(min_cube_bytes), 0, INT64_MAX},
    {DELTA "optimize.maxFileSize", SETTING_BYTES, FIELD(optimize_file_bytes), 1, INT64_MAX},
    {DELTA "optimize.minFileSize", SETTING_BYTES, FIELD(small_file_bytes), 0, INT64_MAX},
    {DELTA "retentionDurationCheck.enabled", SETTING_BOOL, FIELD(check_retention)},
    {"spark.sql.autoBroadcastJoinThreshold", SETTING_BYTES, FIELD(broadcast_bytes), INT64_MIN,
     INT64_MAX},
    {"spark.sql.files.maxRecordsPerFile", SETTING_COUNT, FIELD(max_records_per_file), INT64_MIN,
     INT64_MAX},
    {"spark.sql.parquet.compression.codec", SETTING_CODEC, FIELD(parquet_codec)},
    {SETTING_TIME_ZONE, SETTING_ZONE, FIELD(time_zone)},
    {"spark.sql.sources.bucketing.enabled", SETTING_BOOL, FIELD(bucketing)},
    {SETTING_OVERWRITE_MODE, SETTING_MODE, FIELD(overwrite_mode)},
};

/* Any other value changes Spark's results, so accepting it would mislead. */
static const Option fixed[] = {
    {"spark.sql.ansi.doubleQuotedIdentifiers", "false"},
    {"spark.sql.ansi.enabled", "true"},
    {"spark.sql.ansi.relationPrecedence", "false"},
    {"spark.sql.caseSensitive", "false"},
    {"spark.sql.decimalOperations.allowPrecisionLoss", "true"},
    {"spark.sql.files.ignoreCorruptFiles", "false"},
    {"spark.sql.files.ignoreMissingFiles", "false"},
    {"spark.sql.function.concatBinaryAsString", "false"},
    {"spark.sql.groupByAliases", "true"},
    {"spark.sql.groupByOrdinal", "true"},
    {"spark.sql.mapKeyDedupPolicy", "EXCEPTION"},
    {"spark.sql.orderByOrdinal", "true"},
    {"spark.sql.parquet.binaryAsString", "false"},
    {"spark.sql.parquet.datetimeRebaseModeInRead", "CORRECTED"},
    {"spark.sql.parquet.datetimeRebaseModeInWrite", "CORRECTED"},
    {"spark.sql.parquet.inferTimestampNTZ.enabled", "true"},
    {"spark.sql.parquet.int96AsTimestamp", "true"},
    {"spark.sql.parquet.int96RebaseModeInRead", "CORRECTED"},
    {"spark.sql.parquet.int96RebaseModeInWrite", "CORRECTED"},
    {"spark.sql.parquet.int96TimestampConversion", "false"},
    {"spark.sql.parser.escapedStringLiterals", "false"},
    {"spark.sql.parser.quotedRegexColumnNames", "false"},
    {"spark.sql.sources.default", "parquet"},
    {"spark.sql.sources.partitionColumnTypeInference.enabled", "true"},
    {"spark.sql.storeAssignmentPolicy", "ANSI"},
    {"spark.sql.timestampType", "TIMESTAMP_LTZ"},
    {"spark.sql.legacy.timeParserPolicy", "CORRECTED"},
};

static const Options fixed_options = {(Option *)fixed, COUNT_OF(fixed)};

/* In the order of OverwriteMode. */
static const char *const modes[] = {"<unset>", "static", "dynamic"};
static const char *const codecs[] = {"snappy",  "zstd", "gzip",        "lz4",
                                     "lz4_raw", "none", "uncompressed"};

const char *settings_key(size_t index)
{
    return index < COUNT_OF(table) ? table[index].key : NULL;
}

bool settings_is_secret(const char *key)
{
    static const char *const marks[] = {"secret",     "password",  "token",
                                        "access.key", "accesskey", "encryption.key"};
    for (size_t index = 0; index < COUNT_OF(marks); index++)
        if (strcasestr(key, marks[index]))
            return true;
    return false;
}

static const Setting *find_setting(const char *key)
{
    for (size_t index = 0; index < COUNT_OF(table); index++)
        if (name_equal(table[index].key, key))
            return &table[index];
    return NULL;
}

static FALLIBLE check_foreign(const char *key, const char *value, Error *err)
{
    const char *only = options_get(&fixed_options, key);
    /* This one only lets Spark skip a sort. */
    if (!only && str_starts_with(str_of(key), str_of("spark.sql.legacy.")) &&
        !name_equal(key, "spark.sql.legacy.bucketedTableScan.outputOrdering"))
        only = "false";
    if (only && !name_equal(only, value))
        return error_set(err, STATUS_UNSUPPORTED,
                         "%s=%s is not supported: pail always behaves as if it were %s", key, value,
                         only);
    if (name_equal(key, "spark.sql.warehouse.dir"))
        return error_set(err, STATUS_UNSUPPORTED,
                         "%s cannot be set: the warehouse is chosen at the start (--warehouse)",
                         key);
    if (only || str_starts_with(str_of(key), str_of("spark.")) ||
        str_starts_with(str_of(key), str_of("hive.")) ||
        str_starts_with(str_of(key), str_of("mapred")))
        return STATUS_OK;
    return error_set(err, STATUS_INVALID, "there is no setting `%s`; SET lists them", key);
}

static FALLIBLE apply_number(const Setting *setting, const char *value, int64_t *field, Error *err)
{
    int64_t number;
    bool is_size = setting->kind == SETTING_BYTES;
    TRY((is_size ? option_parse_bytes : option_parse_int)(setting->key, value, &number, err));
    if (is_size && number < setting->low)
        return error_set(err, STATUS_INVALID, "%s must be at least %s, not %s", setting->key,
                         SIZE_TEXT((uint64_t)setting->low), value);
    if (number < setting->low || number > setting->high)
        return error_set(err, STATUS_INVALID, "%s must be from %" PRId64 " to %" PRId64 ", not %s",
                         setting->key, setting->low, setting->high, value);
    /* To Spark, a count below zero means "no cap", as zero does. */
    *field = is_size ? number : MAX(number, 0);
    return STATUS_OK;
}

static FALLIBLE apply_mode(const char *key, const char *value, OverwriteMode *field, Error *err)
{
    for (OverwriteMode mode = OVERWRITE_STATIC; mode <= OVERWRITE_DYNAMIC; mode++) {
        if (name_equal(modes[mode], value)) {
            *field = mode;
            return STATUS_OK;
        }
    }
    return error_set(err, STATUS_INVALID, "%s must be static or dynamic, not '%s'", key, value);
}

static FALLIBLE apply_codec(const char *key, const char *value, const char **field, Error *err)
{
    for (size_t index = 0; index < COUNT_OF(codecs); index++) {
        if (name_equal(codecs[index], value)) {
            *field = codecs[index];
            return STATUS_OK;
        }
    }
    return error_set(err, STATUS_INVALID,
                     "%s must be snappy, zstd, gzip, lz4, lz4_raw or none, not '%s'", key, value);
}

Status settings_apply(Settings *settings, const char *key, const char *value, Error *err)
{
    const Setting *setting = find_setting(key);
    if (!setting)
        return check_foreign(key, value, err);
    if (!value[0])
        return error_set(err, STATUS_INVALID, "%s needs a value", setting->key);

    void *field = (char *)settings + setting->offset;
    const TimeZone *zone;
    switch (setting->kind) {
    case SETTING_BOOL: return option_parse_bool(setting->key, value, field, err);
    case SETTING_COUNT:
    case SETTING_BYTES: return apply_number(setting, value, field, err);
    case SETTING_MODE: return apply_mode(setting->key, value, field, err);
    case SETTING_CODEC: return apply_codec(setting->key, value, field, err);
    case SETTING_ZONE: TRY(timezone_load(value, &zone, err)); break;
    case SETTING_PATH: break;
    }
    *(const char **)field = value;
    return STATUS_OK;
}

static const char *describe_zone(const char *name)
{
    const TimeZone *zone;
    Error ignored;
    return timezone_load(name, &zone, &ignored) == STATUS_OK ? timezone_name(zone) : "<unknown>";
}

const char *settings_describe(Arena *arena, const Settings *settings, const char *key)
{
    const Setting *setting = find_setting(key);
    if (!setting)
        return options_get(&fixed_options, key);
    const void *field = (const char *)settings + setting->offset;
    switch (setting->kind) {
    case SETTING_BOOL: return *(const bool *)field ? "true" : "false";
    case SETTING_COUNT:
    case SETTING_BYTES: return arena_printf(arena, "%" PRId64, *(const int64_t *)field);
    case SETTING_MODE: return modes[*(const OverwriteMode *)field];
    case SETTING_ZONE: return describe_zone(*(const char *const *)field);
    default: return *(const char *const *)field ? *(const char *const *)field : "<unset>";
    }
}
