/* Builds a report's blocks, and spells its figures. */
#include "advice/report.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

static void add_paragraph(Report *report, Block block, const char *format, va_list arguments)
{
    block.text = arena_vprintf(report->arena, format, arguments);
    LIST_PUSH(report->arena, &report->blocks, block);
}

void report_heading(Report *report, const char *text)
{
    LIST_PUSH(report->arena, &report->blocks, (Block){BLOCK_HEADING, .text = text});
}

void report_text(Report *report, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_paragraph(report, (Block){BLOCK_TEXT}, format, arguments);
    va_end(arguments);
}

void report_point(Report *report, Tone tone, const char *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_paragraph(report, (Block){BLOCK_TEXT, tone, label}, format, arguments);
    va_end(arguments);
}

void report_sql(Report *report, const char *sql)
{
    LIST_PUSH(report->arena, &report->blocks, (Block){BLOCK_SQL, .text = sql});
}

ReportTable *report_table(Report *report, const char *const *headings, size_t count)
{
    ReportTable *table = ARENA_NEW(report->arena, ReportTable, report->arena);
    for (size_t index = 0; index < count; index++)
        LIST_PUSH(report->arena, &table->headings, headings[index]);
    LIST_PUSH(report->arena, &report->blocks, (Block){BLOCK_TABLE, .table = table});
    return table;
}

void report_row(ReportTable *table, Tone tone, const char *const *cells, size_t count)
{
    assert(count == table->headings.count);
    for (size_t index = 0; index < count; index++)
        LIST_PUSH(table->arena, &table->cells, cells[index]);
    LIST_PUSH(table->arena, &table->tones, tone);
}

void report_sizes(Report *report, const SizeChart *chart)
{
    if (chart->count)
        LIST_PUSH(report->arena, &report->blocks, (Block){BLOCK_SIZES, .sizes = *chart});
}

void report_shares(Report *report, const char *title, const QueryShares *shares)
{
    if (shares->count)
        LIST_PUSH(report->arena, &report->blocks,
                  (Block){BLOCK_SHARES, .text = title, .shares = *shares});
}

/* In integers, since printf's decimal point depends on the host program's locale. */
SizeText share_text(double share)
{
    SizeText figure = {"<0.1%"};
    int tenths = (int)lround(share * 1000);
    if (tenths >= 100 || share <= 0)
        snprintf(figure.text, sizeof figure.text, "%d%%", (int)lround(share * 100));
    else if (tenths)
        snprintf(figure.text, sizeof figure.text, "%d.%d%%", tenths / 10, tenths % 10);
    return figure;
}
