/* Up to reader version 2 and writer version 6, a number stands for a fixed set of features. From 3
 * and 7 on they are listed by name. */
#include "table/delta/protocol.h"

#include <inttypes.h>

#include "io/path.h"

#define NAMING_READER 3
#define NAMING_WRITER 7
#define FIRST_WRITER 2 /* as Spark makes a table */

static const struct {
    const char *name;
    int reader_version, writer_version;
} features[FEATURE_COUNT] = {
    [FEATURE_APPEND_ONLY] = {"appendOnly", 1, 2},
    [FEATURE_INVARIANTS] = {"invariants", 1, 2},
    [FEATURE_CHECK_CONSTRAINTS] = {"checkConstraints", 1, 3},
    [FEATURE_CHANGE_FEED] = {"changeDataFeed", 1, 4},
    [FEATURE_GENERATED_COLUMNS] = {"generatedColumns", 1, 4},
    [FEATURE_COLUMN_MAPPING] = {"columnMapping", 2, 5},
    [FEATURE_IDENTITY_COLUMNS] = {"identityColumns", 1, 6},
    [FEATURE_DELETION_VECTORS] = {"deletionVectors", 3, 7},
    [FEATURE_TIMESTAMP_NTZ] = {"timestampNtz", 3, 7},
    [FEATURE_V2_CHECKPOINT] = {"v2Checkpoint", 3, 7},
    [FEATURE_VACUUM_CHECK] = {"vacuumProtocolCheck", 3, 7},
    [FEATURE_TYPE_WIDENING] = {"typeWidening", 3, 7},
    [FEATURE_TYPE_WIDENING_PREVIEW] = {"typeWidening-preview", 3, 7},
    /* These four ask nothing of a table with no VARIANT column, and that type is refused. */
    [FEATURE_VARIANT] = {"variantType", 3, 7},
    [FEATURE_VARIANT_PREVIEW] = {"variantType-preview", 3, 7},
    [FEATURE_SHREDDING] = {"variantShredding", 3, 7},
    [FEATURE_SHREDDING_PREVIEW] = {"variantShredding-preview", 3, 7},
    [FEATURE_DOMAINS] = {"domainMetadata", 1, 7},
    [FEATURE_ROW_TRACKING] = {"rowTracking", 1, 7},
    [FEATURE_CLUSTERING] = {"clustering", 1, 7},
    [FEATURE_COMMIT_TIMES] = {"inCommitTimestamp", 1, 7},
    [FEATURE_COLUMN_DEFAULTS] = {"allowColumnDefaults", 1, 7},
    [FEATURE_CHECKPOINT_PROTECTION] = {"checkpointProtection", 1, 7},
};

Feature delta_find_feature(const char *name)
{
    Feature feature = 0;
    while (feature < FEATURE_COUNT && !name_equal(name, features[feature].name))
        feature++;
    return feature;
}

static bool lists(const NameList *names, Feature feature)
{
    return name_is_among(features[feature].name, names->items, names->count);
}

bool delta_supports(const DeltaProtocol *protocol, Feature feature)
{
    if (protocol->writer_version >= NAMING_WRITER)
        return lists(&protocol->writer_features, feature) ||
               lists(&protocol->reader_features, feature);
    return protocol->writer_version >= features[feature].writer_version &&
           protocol->reader_version >= features[feature].reader_version;
}

NameList delta_feature_names(Arena *arena, const DeltaProtocol *protocol)
{
    NameList names = {0};
    for (size_t index = 0; index < protocol->writer_features.count; index++)
        LIST_PUSH(arena, &names, protocol->writer_features.items[index]);
    for (Feature feature = 0; feature < FEATURE_COUNT; feature++)
        if (delta_supports(protocol, feature))
            LIST_PUSH(arena, &names, features[feature].name);
    paths_sort_unique(&names);
    return names;
}

static Status check_side(const char *side, int64_t version, int64_t naming_version,
                         const NameList *names, const char *root, Error *err)
{
    const char *verb = naming_version == NAMING_READER ? "read" : "change";
    if (version > naming_version)
        return error_set(err, STATUS_UNSUPPORTED,
                         "cannot %s the Delta table at %s: it needs %s version %" PRId64
                         ", and the highest that is supported is %" PRId64,
                         verb, root, side, version, naming_version);
    SCOPED(Buffer) unknown = {0};
    size_t count = 0;
    for (size_t index = 0; index < names->count; index++)
        if (delta_find_feature(names->items[index]) == FEATURE_COUNT)
            buffer_printf(&unknown, "%s%s", count++ ? ", " : "", names->items[index]);
    if (count == 0)
        return STATUS_OK;
    return error_set(err, STATUS_UNSUPPORTED,
                     "cannot %s the Delta table at %s: its %s feature%s %s %s not supported", verb,
                     root, side, count > 1 ? "s" : "", buffer_text(&unknown),
                     count > 1 ? "are" : "is");
}

Status delta_check_readable(const DeltaProtocol *protocol, const char *root, Error *err)
{
    return check_side("reader", protocol->reader_version, NAMING_READER, &protocol->reader_features,
                      root, err);
}

Status delta_check_writable(const DeltaProtocol *protocol, const char *root, Error *err)
{
    TRY(delta_check_readable(protocol, root, err));
    return check_side("writer", protocol->writer_version, NAMING_WRITER, &protocol->writer_features,
                      root, err);
}

static void name_features(Arena *arena, FeatureSet set, DeltaProtocol *protocol)
{
    bool names_readers = protocol->reader_version >= NAMING_READER;
    protocol->writer_version = NAMING_WRITER;
    if (names_readers)
        protocol->reader_features.items = ARENA_ARRAY(arena, const char *, 1);
    for (Feature feature = 0; feature < FEATURE_COUNT; feature++) {
        if (!(set & FEATURE_BIT(feature)))
            continue;
        LIST_PUSH(arena, &protocol->writer_features, features[feature].name);
        if (names_readers && features[feature].reader_version > 1)
            LIST_PUSH(arena, &protocol->reader_features, features[feature].name);
    }
}

const DeltaProtocol *delta_raise_protocol(Arena *arena, const DeltaProtocol *protocol,
                                          ProtocolNeeds needs)
{
    if (!protocol)
        protocol = ARENA_NEW(arena, DeltaProtocol, 1, FIRST_WRITER);
    if (needs.features & (FEATURE_BIT(FEATURE_ROW_TRACKING) | FEATURE_BIT(FEATURE_CLUSTERING)))
        needs.features |= FEATURE_BIT(FEATURE_DOMAINS);
    DeltaProtocol raised = {MAX(protocol->reader_version, needs.reader_version),
                            MAX(protocol->writer_version, needs.writer_version)};
    FeatureSet supported = 0;
    for (Feature feature = 0; feature < FEATURE_COUNT; feature++) {
        if (delta_supports(protocol, feature)) {
            supported |= FEATURE_BIT(feature);
        } else if (needs.features & FEATURE_BIT(feature)) {
            raised.reader_version = MAX(raised.reader_version, features[feature].reader_version);
            raised.writer_version = MAX(raised.writer_version, features[feature].writer_version);
        }
    }
    if (!(needs.features & ~supported) && raised.reader_version == protocol->reader_version &&
        raised.writer_version == protocol->writer_version)
        return protocol;
    if (raised.writer_version >= NAMING_WRITER || raised.reader_version >= NAMING_READER)
        name_features(arena, supported | needs.features, &raised);
    return arena_copy(arena, &raised, sizeof raised);
}
