/* The order of the optimizer's rules. Those before the files are listed need no estimates. */
#include "plan/optimize.h"

#include "plan/rewrite/rewrite.h"

Status rewrite_upwards(Rewriter *rewriter, Logical **slot, Rule rule)
{
    Logical *node = *slot;
    for (size_t index = 0; index < node->inputs.count; index++)
        TRY(rewrite_upwards(rewriter, &node->inputs.items[index], rule));
    logical_refresh_output(rewriter->query, node);
    return rule(rewriter, slot);
}

/* Whether the plan has a step whose method depends on the size of its input. */
static bool needs_estimates(const Logical *node)
{
    for (size_t index = 0; index < node->inputs.count; index++)
        if (needs_estimates(node->inputs.items[index]))
            return true;
    return node->kind == LOGICAL_JOIN || node->kind == LOGICAL_WINDOW ||
           node->kind == LOGICAL_SORT ||
           (node->kind == LOGICAL_AGGREGATE && node->aggregate.keys.count);
}

static Status tidy(Rewriter *rewriter, Logical **root)
{
    TRY(prune_columns(rewriter, root));
    return simplify_projections(rewriter, root);
}

static Status arrange_joins(Rewriter *rewriter, Logical **root)
{
    TRY(order_joins(rewriter, root));
    TRY(rewrite_upwards(rewriter, root, restrict_aggregates));
    TRY(rewrite_upwards(rewriter, root, push_semi_join));
    /* Semi joins have made some inputs smaller. */
    return order_joins(rewriter, root);
}

/* Unlike rewrite_upwards, it leaves the pruned outputs as they are. */
static Status estimate_tree(Rewriter *rewriter, Logical **slot)
{
    for (size_t index = 0; index < (*slot)->inputs.count; index++)
        TRY(estimate_tree(rewriter, &(*slot)->inputs.items[index]));
    return estimate_rows(rewriter, slot);
}

Status query_optimize(Query *query, Error *err)
{
    Rewriter *rewriter = &(Rewriter){query, &query->maker, query->maker.arena, err};
    Logical **root = &query->root;
    TRY(tidy(rewriter, root));
    TRY(push_filters(rewriter, root));
    TRY(rewrite_upwards(rewriter, root, infer_filters));
    TRY(tidy(rewriter, root));
    TRY(rewrite_upwards(rewriter, root, push_limit));
    TRY(rewrite_upwards(rewriter, root, separate_distinct_calls));
    TRY(rewrite_upwards(rewriter, root, rewrite_distinct_calls));

    TRY(rewrite_upwards(rewriter, root, list_files));
    TRY(rewrite_upwards(rewriter, root, answer_from_footers));
    TRY(rewrite_upwards(rewriter, root, skip_offset_files));
    rewriter->reads_footers = needs_estimates(*root);
    TRY(arrange_joins(rewriter, root));
    TRY(separate_window_totals(rewriter, root));
    TRY(rewrite_upwards(rewriter, root, order_scan_filters));

    TRY(rewrite_upwards(rewriter, root, share_arguments));
    TRY(rewrite_upwards(rewriter, root, normalize_keys));
    TRY(tidy(rewriter, root));
    TRY(prune_columns(rewriter, root));
    return estimate_tree(rewriter, root);
}
