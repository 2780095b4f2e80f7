/* Scans: choosing the files and pieces that each task reads, and reading them. */
#pragma once

#include "exec/operator.h"

typedef struct Split {
    const TableFile *file;
    size_t first_piece, piece_count; /* or 0 and WHOLE_FILE, which takes no look at the file */
    uint64_t size_bytes;
} Split;

typedef LIST(Split) SplitList;

typedef struct ScanAhead ScanAhead;

typedef struct ScanTasks {
    LIST(SplitList) tasks;
    const Predicate *predicate; /* the plan's, and what joins have learned since */
    atomic_bool *files_read;    /* for each file of the scan */
    ScanAhead *ahead;           /* NULL unless the files are remote */
} ScanTasks;

FALLIBLE scan_prepare(Node *node, Error *err);
uint64_t scan_weight(const Node *node, size_t index);
/* True under a bare count(*), which can take all rows as one batch. */
bool scan_only_counts(const Node *node);
FALLIBLE scan_open(Node *node, const Task *task, Stream **out, Error *err);
