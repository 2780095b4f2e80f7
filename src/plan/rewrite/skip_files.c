/* Leaves out the files that lie wholly within a large OFFSET, going by their footers. */
#include "plan/rewrite/rewrite.h"

#define MIN_OFFSET 100000

Status skip_offset_files(Rewriter *rewriter, Logical **slot)
{
    Logical *limit = *slot;
    if (limit->kind != LOGICAL_LIMIT || limit->limit.offset < MIN_OFFSET ||
        logical_input(limit)->kind != LOGICAL_SCAN)
        return STATUS_OK;
    LogicalScan *scan = &logical_input(limit)->scan;
    if (scan->filters.count || !format_is_parquet(scan->table->description.format))
        return STATUS_OK;
    FileSet *left = arena_copy(rewriter->arena, scan->files, sizeof *left);
    for (; left->file_count > 1; left->files++, left->file_count--) {
        FileFacts facts;
        TRY(left->dataset->describe(left->dataset, left->files->index, &facts, rewriter->err));
        if (facts.row_count > (uint64_t)limit->limit.offset)
            break;
        limit->limit.offset -= (int64_t)facts.row_count;
    }
    scan->files = left;
    return STATUS_OK;
}
