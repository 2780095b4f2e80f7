/* The inside of a change to a directory table, for this folder only. */
#pragma once

#include "table/kinds.h"
#include "table/walk.h"

typedef struct DirectoryStaging {
    Staging base;
    TableRoot root;
    uint64_t change;
    uint64_t job[2]; /* in the names of the files */

    pthread_mutex_t lock; /* guards the rest */
    Arena arena;
    uint64_t created_count;
    MovedFiles finished;
} DirectoryStaging;

/* As Staging.create. */
FALLIBLE directory_staging_create(Staging *base, const StagedName *name, OutputFile **out,
                                  Error *err);

typedef struct DirectoryChange {
    Change base;
    const Context *ctx;
    Arena arena;
    ChangeRequest request;
    TableDescription description; /* of the new files */
    TableRoot root;
    SnapshotSet set;
    Snapshot *snapshot; /* what the change starts from: in `set`, or a table's that was read */
    bool defines;       /* it gives the directory a new description */

    DirectoryStaging staging;
    Hold *holds[2];
    NameList made; /* the directories that it had to create, outermost first */
    Commit commit;
    Buffer entry;      /* the commit, as the log will have it */
    NameList replaced; /* by a dynamic overwrite: its directories and those above them, sorted */
    bool is_committed, is_over;
} DirectoryChange;

/* Checks that the change makes sense for what the directory holds, and sets `defines`. */
FALLIBLE change_check_target(DirectoryChange *change, Error *err);
/* Fills in commit.removed, once commit.added is known. */
FALLIBLE change_pick_removed(DirectoryChange *change, Error *err);
/* Fails if `other`, committed since the change began, rules it out. */
FALLIBLE change_check_conflict(DirectoryChange *change, const Commit *other, Error *err);
