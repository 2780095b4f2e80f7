/* The order in which a scan with a bound reads: the sooner a top-N, min or max meets its winners,
 * the more it rules out. */
#pragma once

#include "exec/scan.h"

/* Whether the node has a bound, and its files can tell anything of that bound's columns. */
bool scan_can_rank(const Node *node);
/* Puts the most promising first. `waiting` is for reading footers. */
FALLIBLE scan_rank(Node *node, const Context *waiting, SplitList *splits, Error *err);
