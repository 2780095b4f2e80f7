/* Layouts that cost something at every write and that no query of the workload gains from. */
#include "advice/doctor_exam.h"
#include "sql/logical_expr.h"

/* What the workload does with one table. */
typedef struct Uses {
    size_t query_count;
    bool *is_filtered; /* for each field; also as a join key, whose values prune the other side */
    bool uses_buckets;
} Uses;

static void mark_read(Arena *arena, const LogicalScan *scan, const ExprList *filters, bool *marks)
{
    ColumnList read = {0};
    /* Every inner join implies IS NOT NULL of its keys. */
    for (size_t i = 0; i < filters->count; i++)
        if (!expr_is_op(filters->items[i], OP_IS_NOT_NULL))
            expr_collect_columns(arena, filters->items[i], &read);
    for (size_t i = 0; i < read.count; i++)
        marks[columns_find(&scan->columns, read.items[i].id)] = true;
}

static void note_scan(const Exam *exam, const ScanUse *use, Uses *uses)
{
    const LogicalScan *scan = &use->node->scan;
    mark_read(exam->arena, scan, &scan->filters, uses->is_filtered);
    mark_read(exam->arena, scan, &scan->derived_filters, uses->is_filtered);
    IndexList looked_up = {0};
    for (size_t i = 0; i < use->filters.count; i++)
        if (use->filters.items[i].kind == FILTER_EQUAL)
            LIST_PUSH(exam->arena, &looked_up, use->filters.items[i].column);
    uses->uses_buckets |= indexes_have_all(&looked_up, &exam_layout(exam)->bucket_by);
}

static void note_keys(const Exam *exam, const KeyUse *keys, bool is_join, Uses *uses)
{
    if (keys->scan->target != exam->target)
        return;
    uses->uses_buckets |= indexes_have_all(&keys->columns, &exam_layout(exam)->bucket_by);
    for (size_t i = 0; is_join && i < keys->columns.count; i++)
        uses->is_filtered[keys->columns.items[i]] = true;
}

static Uses find_uses(const Exam *exam, const Workload *workload)
{
    const Type *schema = exam->table->description.schema;
    Uses uses = {.is_filtered = ARENA_ARRAY(exam->arena, bool, schema->field_count)};
    if (!type_equal(schema, exam->target->table->description.schema))
        return uses;
    for (size_t at = 0; at < workload->queries.count; at++) {
        const WorkloadQuery *query = &workload->queries.items[at];
        bool reads_it = false;
        for (size_t i = 0; i < query->scans.count; i++) {
            if (query->scans.items[i]->target == exam->target) {
                note_scan(exam, query->scans.items[i], &uses);
                reads_it = true;
            }
        }
        for (size_t i = 0; i < 2 * query->joins.count; i++)
            note_keys(exam, &query->joins.items[i / 2].sides[i % 2], true, &uses);
        for (size_t i = 0; i < query->groups.count; i++)
            note_keys(exam, &query->groups.items[i], false, &uses);
        uses.query_count += reads_it;
    }
    return uses;
}

const bool *filtered_fields(const Exam *exam, const Workload *workload)
{
    return find_uses(exam, workload).is_filtered;
}

static const char *no_query(const Exam *exam, const Uses *uses)
{
    if (uses->query_count == 1)
        return "The one query of this table never";
    return arena_printf(exam->arena, "None of the %s queries of this table",
                        COUNT_TEXT(uses->query_count));
}

static void check_partitioning(Exam *exam, const Uses *uses)
{
    size_t field_count = exam->table->description.schema->field_count;
    IndexList used = {0}, unused = {0};
    for (size_t field = field_count - exam_layout(exam)->partition_count; field < field_count;
         field++)
        LIST_PUSH(exam->arena, uses->is_filtered[field] ? &used : &unused, field);
    if (!unused.count)
        return;
    exam->has_unused_partitions = true;
    exam_find(exam, SEVERITY_WARNING, "unused-layout", fix_repartition(exam, &used),
              "%s filters or joins on the partition column%s %s, so cutting the table into %s and "
              "%s skips nothing by %s.",
              no_query(exam, uses), unused.count > 1 ? "s" : "", spell_fields(exam, &unused),
              counted(exam->arena, exam->partitions.count, "partition"),
              counted(exam->arena, exam->files.file_count, "file"),
              unused.count > 1 ? "them" : "it");
}

static void check_clustering(Exam *exam, const Uses *uses)
{
    const NameList *columns = &exam_layout(exam)->cluster_by;
    NameList used = {0}, unused = {0};
    for (size_t i = 0; i < columns->count; i++) {
        ptrdiff_t field = type_find_field(exam->table->description.schema, columns->items[i]);
        /* Filters on the fields of a struct are not told apart, so the columns stay as they are. */
        if (field < 0)
            return;
        LIST_PUSH(exam->arena, uses->is_filtered[field] ? &used : &unused, columns->items[i]);
    }
    if (!unused.count)
        return;
    const char *fix = fix_alter(exam, "CLUSTER BY NONE");
    if (used.count)
        fix = arena_printf(exam->arena, "%s;\n%s",
                           fix_alter(exam, arena_printf(exam->arena, "CLUSTER BY (%s)",
                                                        spell_names(exam->arena, &used))),
                           fix_optimize(exam, " FULL"));
    exam_find(exam, SEVERITY_WARNING, "unused-layout", fix,
              "%s filters or joins on %s, %zu of the %s. Each makes the others skip less, and "
              "OPTIMIZE dearer.",
              no_query(exam, uses), spell_names(exam->arena, &unused), unused.count,
              counted(exam->arena, columns->count, "clustering column"));
}

void check_unused_layout(Exam *exam, const Workload *workload)
{
    Uses uses = find_uses(exam, workload);
    if (!uses.query_count)
        return;
    const Layout *layout = exam_layout(exam);
    check_partitioning(exam, &uses);
    check_clustering(exam, &uses);
    if (!layout->bucket_count || uses.uses_buckets)
        return;
    exam_find(exam, SEVERITY_WARNING, "unused-layout", fix_recount(exam, 0),
              "%s joins on, groups by or looks up (%s), so every write shuffles its rows into %s "
              "for nothing.",
              no_query(exam, &uses), spell_fields(exam, &layout->bucket_by),
              counted(exam->arena, layout->bucket_count, "bucket"));
    exam->has_unused_buckets = true;
}
