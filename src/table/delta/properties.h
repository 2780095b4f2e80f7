/* A Delta table's properties. Those whose keys start with "delta." have meanings and rules. */
#pragma once

#include "table/delta/protocol.h"

#define MILLIS_PER_DAY INT64_C(86400000)

#define PROPERTY_APPEND_ONLY "delta.appendOnly"
#define PROPERTY_CHANGE_FEED "delta.enableChangeDataFeed"
#define PROPERTY_CHECKPOINT_INTERVAL "delta.checkpointInterval"
#define PROPERTY_LOG_CLEANUP "delta.enableExpiredLogCleanup"
#define PROPERTY_MAPPING "delta.columnMapping.mode"
#define PROPERTY_LAST_COLUMN_ID "delta.columnMapping.maxColumnId"
#define PROPERTY_INDEXED_COUNT "delta.dataSkippingNumIndexedCols"
#define PROPERTY_INDEXED_COLUMNS "delta.dataSkippingStatsColumns"
#define PROPERTY_ROW_TRACKING "delta.enableRowTracking"
#define PROPERTY_ROW_TRACKING_SUSPENDED "delta.rowTrackingSuspended"
#define PROPERTY_ROW_ID_COLUMN "delta.rowTracking.materializedRowIdColumnName"
#define PROPERTY_ROW_VERSION_COLUMN "delta.rowTracking.materializedRowCommitVersionColumnName"
#define PROPERTY_COMMIT_TIMES "delta.enableInCommitTimestamps"
#define PROPERTY_COMMIT_TIMES_VERSION "delta.inCommitTimestampEnablementVersion"
#define PROPERTY_COMMIT_TIMES_TIME "delta.inCommitTimestampEnablementTimestamp"

/* NULL if it is not set. */
const char *delta_property(const DeltaMetadata *metadata, const char *key);
bool delta_flag(const DeltaMetadata *metadata, const char *key);
int64_t delta_integer(const DeltaMetadata *metadata, const char *key, int64_t otherwise);
/* How long removed files are kept, and how long commits are. */
FALLIBLE delta_file_retention(const DeltaMetadata *metadata, int64_t *millis, Error *err);
FALLIBLE delta_log_retention(const DeltaMetadata *metadata, int64_t *millis, Error *err);

/* Sets what a user states, once it is found to be valid. Properties that only ask for a protocol go
 * to `needs` instead. */
FALLIBLE delta_set_property(Arena *arena, Options *properties, Option stated, ProtocolNeeds *needs,
                            Error *err);
FALLIBLE delta_unset_property(Arena *arena, Options *properties, const char *key, Error *err);
/* Whether the table's writers keep it up themselves. */
bool delta_property_is_internal(const char *key);
/* The features that the properties switch on. */
FeatureSet delta_property_features(const DeltaMetadata *metadata);
