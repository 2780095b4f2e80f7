/* What the rules of a change ask about partitions that do not lie in their usual directories. For
 * this folder only. Without tracked partitions these change nothing. */
#pragma once

#include "io/path.h"
#include "table/change_state.h"

struct Routes;
DirectoryChange *routes_change(const struct Routes *routes);

/* The files that the change adds, in order, as if each lay in its partition's usual directory. */
const MovedFiles *routes_added_files(DirectoryChange *change);
/* Takes out of commit.removed the files outside the root, for the changes that remove them. */
FALLIBLE routes_settle(DirectoryChange *change, Error *err);
/* Fills in commit.removed from terms.drops_only. */
FALLIBLE routes_pick_listed(DirectoryChange *change, Error *err);
