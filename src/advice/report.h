/* A document for a person, built block by block, then printed for a terminal or as a web page.
 *
 * All text is plain: the printers escape it, so names and values from the data may be passed as
 * they are. Text that is not a format is not copied, and must last as long as the arena. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/size_text.h"

typedef enum Tone { TONE_PLAIN, TONE_GOOD, TONE_WARNING, TONE_BAD } Tone;

/* The last column wraps; the others are as wide as their cells. */
typedef struct ReportTable {
    Arena *arena;
    NameList headings; /* a leading '>' aligns the column to the right */
    NameList cells;    /* row by row */
    LIST(Tone) tones;  /* one a row */
} ReportTable;

typedef struct SizeChart {
    const char *title;
    const char *plural; /* of what was measured: "buckets" */
    const uint64_t *sizes_bytes;
    const char *const *names; /* one for each size; NULL numbers them from 0 */
    size_t count;
    uint64_t aim_low_bytes, aim_high_bytes; /* the range to aim for; both 0 if none */
} SizeChart;

/* Shares are from 0 to 1. */
typedef struct QueryShare {
    const char *label;
    double now;
    double after;       /* negative if there is none to show */
    const char *remark; /* may be NULL */
} QueryShare;

typedef LIST(QueryShare) QueryShares;

typedef enum BlockKind {
    BLOCK_HEADING,
    BLOCK_TEXT,
    BLOCK_SQL,
    BLOCK_TABLE,
    BLOCK_SIZES,
    BLOCK_SHARES,
} BlockKind;

typedef struct Block {
    BlockKind kind;
    Tone tone;
    const char *label; /* TEXT: what leads it, or NULL */
    const char *text;  /* for SHARES, the title */
    const ReportTable *table;
    SizeChart sizes;
    QueryShares shares;
} Block;

/* Set `arena` and `title`, and leave the rest zero. */
typedef struct Report {
    Arena *arena;
    const char *title;
    LIST(Block) blocks;
} Report;

/* Starts a section, such as one table's. */
void report_heading(Report *report, const char *text);
void report_text(Report *report, const char *format, ...) PRINTF_LIKE(2, 3);
/* A paragraph led by a short label that stands out: "error: misplaced-rows". */
void report_point(Report *report, Tone tone, const char *label, const char *format, ...)
    PRINTF_LIKE(4, 5);
/* Never wrapped, so that it can be copied. */
void report_sql(Report *report, const char *sql);
/* With TEXTS of command/rows.h: report_table(report, TEXTS("column", ">distinct", "reason")). */
ReportTable *report_table(Report *report, const char *const *headings, size_t count);
void report_row(ReportTable *table, Tone tone, const char *const *cells, size_t count);
/* A histogram on a terminal; on the page also a bar for each size. The arrays are not copied. */
void report_sizes(Report *report, const SizeChart *chart);
void report_shares(Report *report, const char *title, const QueryShares *shares);

/* Lines of at most `columns` characters, taken as 80 to 100, except for SQL. No colour. */
FALLIBLE report_print_text(const Report *report, size_t columns, Buffer *out, Error *err);
/* One page that needs no script and no other file. */
FALLIBLE report_print_html(const Report *report, Buffer *out, Error *err);

SizeText share_text(double share);

/* "2.1%", until the statement ends. */
#define SHARE_TEXT(share) (share_text(share).text)
