/* What advise and doctor both hold a good layout to be. */
#pragma once

#include "base/compiler.h"
#include "vector/type.h"

#define PARTITION_AIM_LOW_BYTES (128 * MIB)
#define PARTITION_AIM_HIGH_BYTES GIB
#define MAX_ADVISED_PARTITIONS 5000

#define BUCKET_AIM_LOW_BYTES (100 * MIB)
#define BUCKET_AIM_BYTES (256 * MIB)
#define BUCKET_AIM_HIGH_BYTES (500 * MIB)

/* A table below this is read whole in about the time that a query takes to start. */
#define SMALL_TABLE_BYTES (64 * MIB)
/* Partitions times buckets should make no smaller files. */
#define MIN_ADVISED_FILE_BYTES (8 * MIB)

/* Spark joins bucket counts that are at most this many times apart, by default. */
#define SPARK_MAX_FOLDING 4

/* Whether equal values of the type can be relied on to meet in one bucket or directory. */
static inline bool type_suits_key(const Type *type)
{
    return !type_is_nested(type) && !type_is_float(type) && type->kind != TYPE_VOID;
}
