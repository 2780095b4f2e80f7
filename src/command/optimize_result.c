/* The row has a struct in it, so it is made by a query of constants. */
#include "command/optimize_result.h"

#include <inttypes.h>

#include "base/size_text.h"
#include "command/rows.h"
#include "exec/execute.h"
#include "sql/parse.h"

static const char *files_text(Arena *arena, const FileTotals *files)
{
    return arena_printf(arena, "%s (%s)", counted(arena, files->count, "file"),
                        SIZE_TEXT(files->size_bytes));
}

void note_optimized(Command *command, const Rewrite *rewrite, size_t considered,
                    const RewriteTotals *totals)
{
    Arena *arena = &command->arena;
    const char *done = "nothing to rewrite", *left = "";
    if (totals->removed.count)
        done = arena_printf(arena, "rewrote %s as %s", files_text(arena, &totals->removed),
                            files_text(arena, &totals->added));
    if (considered > totals->removed.count)
        left = arena_printf(arena, ", left %s alone",
                            counted(arena, considered - totals->removed.count, "file"));
    context_note(&command->ctx, "optimized %s: %s%s%s", target_label(command, &rewrite->target),
                 done, spilled_text(arena, totals->spilled_bytes), left);
}

static void print_number(Buffer *sql, const char *name, uint64_t number)
{
    buffer_printf(sql, "'%s', %" PRIu64 "L, ", name, number);
}

static void print_sizes(Buffer *sql, const char *name, const FileTotals *files)
{
    buffer_printf(sql,
                  "'%1$s', named_struct('min', nullif(%2$" PRIu64 "L, 0), 'max', nullif(%3$" PRIu64
                  "L, 0), 'avg', %5$" PRIu64 "D / greatest(%4$" PRIu64
                  "L, 1), 'totalFiles', %4$" PRIu64 "L, 'totalSize', %5$" PRIu64 "L), ",
                  name, files->smallest_bytes, files->largest_bytes, files->count,
                  files->size_bytes);
}

static size_t count_partitions(const Rewrite *rewrite)
{
    const RewriteGroup *groups = rewrite->groups.items;
    size_t count = 0;
    for (size_t index = 0; index < rewrite->groups.count; index++)
        count += index == 0 || compare_partitions(&rewrite->table->description,
                                                  groups[index - 1].inputs.files.items[0],
                                                  groups[index].inputs.files.items[0]) != 0;
    return count;
}

Status return_optimized(Command *command, const Rewrite *rewrite, size_t considered,
                        const RewriteTotals *totals, Error *err)
{
    Arena *arena = &command->arena;
    SCOPED(Buffer) sql = {0};
    buffer_append_text(&sql, "SELECT :path AS path, named_struct(");
    print_number(&sql, "numFilesAdded", totals->added.count);
    print_number(&sql, "numFilesRemoved", totals->removed.count);
    print_sizes(&sql, "filesAdded", &totals->added);
    print_sizes(&sql, "filesRemoved", &totals->removed);
    print_number(&sql, "partitionsOptimized", count_partitions(rewrite));
    print_number(&sql, "numBins", rewrite->groups.count);
    print_number(&sql, "totalConsideredFiles", considered);
    print_number(&sql, "totalFilesSkipped", considered - totals->removed.count);
    if (rewrite->table->description.layout.cluster_by.count)
        buffer_printf(&sql, "'minCubeSize', %" PRId64 "L", command->ctx.settings.min_cube_bytes);
    else
        buffer_append_text(&sql, "'minCubeSize', CAST(NULL AS BIGINT)");
    buffer_append_text(&sql, ") AS metrics");
    TRY(buffer_check(&sql, err));

    BindRequest request = {{arena, &command->ctx}};
    Value path = {.text = str_of(rewrite->table->location)};
    LIST_PUSH(arena, &request.parameters,
              (Parameter){"path", expr_literal(arena, type_of(TYPE_STRING), path)});
    const AstQuery *ast;
    Query *query;
    TRY(sql_parse_query(arena, take_text(arena, &sql), &ast, err));
    TRY(bind_query(&request, ast, &query, err));
    command->schema = query_schema(query);
    return execute_query(query, &command->rows, err);
}
