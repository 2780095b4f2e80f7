/* A plan that relies on a table's buckets first needs the record of its checked files. On a remote
 * store that takes two round trips, which can overlap those that list the files. */
#pragma once

#include "command/command.h"

/* Starts to fetch the records that the plan of a bound query may need. `written` is the layout that
 * its rows are to get, or NULL. A wrong guess costs only time. */
void fetch_checks_ahead(const Command *command, const Query *query, const Layout *written);
