/* The query is not planned yet, so this goes by a plain sign: buckets serve only where their key
 * is filtered on, joined on, grouped by, or written as a bucket key again. */
#include "command/checks_ahead.h"

#include "io/store.h"
#include "table/checked.h"

typedef struct Search {
    Arena *arena;
    ColumnList keys; /* the columns that the nodes above use so, and those that they come from */
} Search;

static void add_key(Search *search, const Expr *key)
{
    if (key)
        expr_collect_columns(search->arena, key, &search->keys);
}

static void add_keys(Search *search, const ExprList *keys)
{
    for (size_t index = 0; index < keys->count; index++)
        add_key(search, keys->items[index]);
}

static bool is_key(const Search *search, Column column)
{
    return columns_find(&search->keys, column.id) >= 0;
}

static void add_sources(Search *search, const Logical *node, size_t position)
{
    if (node->kind == LOGICAL_PROJECT)
        add_key(search, node->projections.items[position]);
    for (size_t input = 0; node->kind == LOGICAL_UNION && input < node->inputs.count; input++)
        LIST_PUSH(search->arena, &search->keys, node->inputs.items[input]->output.items[position]);
}

static void add_own_keys(Search *search, const Logical *node)
{
    switch (node->kind) {
    case LOGICAL_SCAN: add_keys(search, &node->scan.filters); break;
    case LOGICAL_FILTER: add_key(search, node->condition); break;
    case LOGICAL_WINDOW: add_keys(search, &node->window.partition_by); break;
    case LOGICAL_AGGREGATE:
        add_keys(search, &node->aggregate.keys);
        for (size_t index = 0; index < node->aggregate.calls.count; index++)
            if (node->aggregate.calls.items[index].distinct)
                add_keys(search, &node->aggregate.calls.items[index].args);
        break;
    case LOGICAL_JOIN:
        add_key(search, node->join.condition);
        for (size_t index = 0; index < node->join.keys.count; index++) {
            add_key(search, node->join.keys.items[index].left);
            add_key(search, node->join.keys.items[index].right);
        }
        break;
    default: break;
    }
}

static void visit(Search *search, const Logical *node)
{
    for (size_t position = 0; position < node->output.count; position++)
        if (is_key(search, node->output.items[position]))
            add_sources(search, node, position);
    add_own_keys(search, node);
    for (size_t input = 0; input < node->inputs.count; input++)
        visit(search, node->inputs.items[input]);
    if (node->kind != LOGICAL_SCAN)
        return;
    const Layout *layout = &node->scan.table->description.layout;
    if (layout->bucket_count &&
        is_key(search, node->scan.columns.items[layout->bucket_by.items[0]]))
        checked_fetch_ahead(node->scan.table);
}

static bool has_remote_buckets(const TableList *tables)
{
    for (size_t index = 0; index < tables->count; index++)
        if (tables->items[index]->description.layout.bucket_count &&
            location_is_remote(tables->items[index]->location))
            return true;
    return false;
}

void fetch_checks_ahead(const Command *command, const Query *query, const Layout *written)
{
    const Settings *settings = &command->ctx.settings;
    if (!settings->bucketing || settings->trust_layout || !has_remote_buckets(&command->opened))
        return;
    SCOPED(Arena) arena = {0};
    Search search = {&arena};
    if (written && written->bucket_count)
        LIST_PUSH(&arena, &search.keys, query->root->output.items[written->bucket_by.items[0]]);
    visit(&search, query->root);
}
