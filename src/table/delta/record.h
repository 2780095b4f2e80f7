/* A log holds the same records in two forms: JSON in commits, and Parquet structs in checkpoints. A
 * Record lists the members of a C struct once, and the conversions follow from that list. */
#pragma once

#include "base/options.h"
#include "table/delta/cursor.h"
#include "vector/vector.h"

/* An optional number that is not there. */
#define ABSENT INT64_MIN

typedef enum MemberKind {
    MEMBER_TEXT,   /* const char *, or NULL */
    MEMBER_INT,    /* int64_t, or ABSENT; 32 bits in a checkpoint */
    MEMBER_LONG,   /* likewise */
    MEMBER_MILLIS, /* likewise, and a TIMESTAMP in a vector */
    MEMBER_BOOL,   /* bool */
    MEMBER_MAP,    /* Options, whose values may be NULL */
    MEMBER_LIST,   /* NameList */
    MEMBER_RECORD, /* a pointer, or NULL */
} MemberKind;

/* A map or a list counts as absent while its `items` is NULL. */
typedef enum Presence {
    MAY_LACK,
    ALWAYS_WRITTEN, /* as empty, if it is absent */
    NEEDED,         /* a record without it is damaged */
} Presence;

typedef struct Record Record;

typedef struct Member {
    const char *name;
    MemberKind kind;
    uint32_t offset;
    Presence presence;
    const Record *record;
} Member;

struct Record {
    size_t size_bytes;
    const Member *members;
    size_t member_count;
};

#define RECORD_OF(type, members)                                                                   \
    {                                                                                              \
        sizeof(type), members, COUNT_OF(members)                                                   \
    }

/* With every member absent. */
void *record_new(Arena *arena, const Record *record);
/* The first member that is needed and absent, or NULL. */
const char *record_lacks(const Record *record, const void *value);

/* Members that it does not list are passed over. Where text is expected, any JSON will do. */
void *record_from_json(Arena *arena, const Record *record, JsonCursor *cursor);
void record_to_json(Buffer *out, const Record *record, const void *value);

/* A STRUCT with a field for each member. */
const Type *record_type(Arena *arena, const Record *record);
/* `vector` is of that type, and may have more fields after those. NULL for a NULL row. */
void *record_from_vector(Arena *arena, const Record *record, const Vector *vector, size_t row);
/* `type` is the record's. A value that is NULL makes a NULL row. */
FALLIBLE records_to_vector(const Record *record, const Type *type, const void *const *values,
                           size_t count, Vector **out, Error *err);

static inline void *member_of(const Member *member, const void *value)
{
    return (char *)value + member->offset;
}

bool member_is_absent(const Member *member, const void *value);
