/* What a column's declaration says beyond its type. Spark keeps that as a JSON object. */
#pragma once

#include "vector/type.h"

/* Its keys, as Spark names them. */
#define FIELD_COMMENT "comment"
#define FIELD_GENERATION "delta.generationExpression"
#define FIELD_STRING_TYPE "__CHAR_VARCHAR_TYPE_STRING"

/* The text under a key, or NULL. */
const char *field_metadata(Arena *arena, const Field *field, const char *key);
/* Metadata with just one key. */
FALLIBLE field_metadata_of(Arena *arena, const char *key, const char *text, const char **out,
                           Error *err);
