/* Words, for EXPLAIN, why rows have to move and what would let them stay. It traces the exchange's
 * keys back to the columns of a table, and compares them with that table's layout. */
#include "plan/placement.h"
#include "plan/planner.h"

#define BUCKET_BYTES (256 * MIB)
#define MIN_SUGGESTED_BUCKETS 16

typedef struct Origin {
    const Plan *scan; /* NULL if the column is computed */
    size_t column;
    const Type *cast_to;
} Origin;

static Origin trace(const Plan *plan, ColumnId id)
{
    ptrdiff_t position = columns_find(&plan->output, id);
    if (position < 0)
        return (Origin){0};
    if (plan->kind == PLAN_SCAN)
        return (Origin){plan, (size_t)columns_find(&plan->logical->scan.columns, id)};
    if (plan->kind == PLAN_AGGREGATE && (size_t)position < plan->keys.count)
        return trace(plan->inputs.items[0], plan->keys.items[position].id);
    if (plan->kind == PLAN_PROJECT) {
        const Expr *expr = plan->logical->projections.items[position];
        bool is_cast = expr->kind == EXPR_CALL && expr->op == OP_CAST;
        const Expr *source = is_cast ? expr->args.items[0] : expr;
        if (source->kind != EXPR_COLUMN)
            return (Origin){0};
        Origin origin = trace(plan->inputs.items[0], source->column.id);
        origin.cast_to = is_cast ? expr->type : origin.cast_to;
        return origin;
    }
    for (size_t i = 0; i < plan->inputs.count; i++)
        if (columns_find(&plan->inputs.items[i]->output, id) >= 0)
            return trace(plan->inputs.items[i], id);
    return (Origin){0};
}

static void print_table(Buffer *out, const LogicalScan *scan)
{
    if (!scan->name) {
        buffer_printf(out, "%s.", scan->table->description.format->name);
        name_print(out, scan->table->location);
        return;
    }
    SCOPED(Arena) scratch = {0};
    const char *dot = strchr(scan->name, '.');
    if (dot) {
        name_print(out, arena_text(&scratch, (Str){scan->name, (size_t)(dot - scan->name)}));
        buffer_append_byte(out, '.');
    }
    name_print(out, dot ? dot + 1 : scan->name);
}

static void print_fields(Buffer *out, const Type *schema, const IndexList *fields)
{
    for (size_t i = 0; i < fields->count; i++) {
        buffer_append_text(out, i ? ", " : "(");
        name_print(out, schema->fields[fields->items[i]].name);
    }
    buffer_append_byte(out, ')');
}

static bool same_fields(const IndexList *a, const IndexList *b)
{
    return a->count == b->count && memcmp(a->items, b->items, a->count * sizeof *a->items) == 0;
}

static uint32_t suggest_bucket_count(const FileSet *files)
{
    uint64_t size_bytes = 0;
    for (size_t i = 0; i < files->file_count; i++)
        size_bytes += files->files[i].info.size_bytes;
    uint32_t count = MIN_SUGGESTED_BUCKETS;
    while ((uint64_t)count * BUCKET_BYTES < size_bytes && 2 * count <= MAX_BUCKET_COUNT)
        count *= 2;
    return count;
}

/* The keys of one exchange, all from one table. */
typedef struct Subject {
    const Plan *plan;
    const LogicalScan *scan;
    IndexList fields;
    const Type **cast_to; /* for each field of the table, or NULL */
    bool any_cast;
    uint32_t partner_count;
} Subject;

static void print_reason(Buffer *out, const Subject *subject)
{
    const TableDescription *table = &subject->scan->table->description;
    const Layout *layout = &table->layout;
    print_table(out, subject->scan);
    for (size_t i = 0; layout->bucket_count && i < table->schema->field_count; i++) {
        const Field *field = &table->schema->fields[i];
        if (subject->cast_to[i]) {
            buffer_printf(out,
                          " has key %s of type %s, but it is compared as %s, which hashes "
                          "differently",
                          field->name, TYPE_NAME(field->type), TYPE_NAME(subject->cast_to[i]));
            return;
        }
    }
    if (!layout->bucket_count) {
        buffer_append_text(out, " is not bucketed");
    } else if (subject->plan->scan.unbucketed_reason) {
        buffer_printf(out, " cannot be read by bucket (%s)", subject->plan->scan.unbucketed_reason);
    } else if (!same_fields(&layout->bucket_by, &subject->fields)) {
        buffer_append_text(out, " is bucketed by ");
        print_fields(out, table->schema, &layout->bucket_by);
        buffer_append_text(out, ", not by ");
        print_fields(out, table->schema, &subject->fields);
    } else if (subject->partner_count && subject->partner_count != layout->bucket_count) {
        buffer_printf(out,
                      " has %u buckets and the other side %u, and neither count divides the "
                      "other",
                      layout->bucket_count, subject->partner_count);
    } else {
        buffer_append_text(out, " is bucketed on these keys, but the rows that it meets are not");
    }
}

static void print_copy(Buffer *out, const Subject *subject)
{
    const Type *schema = subject->scan->table->description.schema;
    buffer_append_text(out, " AS SELECT ");
    for (size_t i = 0; subject->any_cast && i < schema->field_count; i++) {
        buffer_append_text(out, i ? ", " : "");
        if (subject->cast_to[i]) {
            buffer_append_text(out, "CAST(");
            name_print(out, schema->fields[i].name);
            buffer_printf(out, " AS %s) AS ", TYPE_NAME(subject->cast_to[i]));
        }
        name_print(out, schema->fields[i].name);
    }
    buffer_append_text(out, subject->any_cast ? " FROM " : "* FROM ");
    print_table(out, subject->scan);
}

static void print_remedy(Buffer *out, const Subject *subject)
{
    const LogicalScan *scan = subject->scan;
    const TableDescription *table = &scan->table->description;
    /* A path is not ours to rewrite, and ALTER changes neither types nor a partition column's role.
     */
    bool copies = !scan->name || subject->any_cast;
    for (size_t i = 0; i < subject->fields.count; i++)
        copies |= subject->fields.items[i] + table->layout.partition_count >= scan->columns.count;
    if (copies) {
        buffer_printf(out, "CREATE TABLE bucketed_copy_%zu USING parquet", subject->plan->id + 1);
    } else {
        buffer_append_text(out, "ALTER TABLE ");
        print_table(out, scan);
    }
    buffer_append_text(out, " CLUSTERED BY ");
    print_fields(out, table->schema, &subject->fields);
    buffer_append_text(out, " SORTED BY ");
    print_fields(out, table->schema, &subject->fields);
    buffer_printf(out, " INTO %u BUCKETS",
                  subject->partner_count ? subject->partner_count
                                         : suggest_bucket_count(scan->files));
    if (copies)
        print_copy(out, subject);
}

static bool find_subject(Arena *arena, const Plan *input, const ColumnList *keys, Subject *subject)
{
    for (size_t i = 0; i < keys->count; i++) {
        Origin origin = trace(input, keys->items[i].id);
        if (!origin.scan || (i && origin.scan != subject->plan))
            return false;
        if (!i) {
            subject->plan = origin.scan;
            subject->scan = &origin.scan->logical->scan;
            subject->cast_to = ARENA_ARRAY(arena, const Type *, subject->scan->columns.count);
        }
        LIST_PUSH(arena, &subject->fields, origin.column);
        subject->cast_to[origin.column] = origin.cast_to;
        subject->any_cast |= origin.cast_to != NULL;
    }
    return keys->count != 0;
}

void plan_explain_move(Planner *planner, const Plan *input, const ColumnList *keys,
                       uint32_t partner_count, ExchangePlan *exchange)
{
    Subject subject = {.partner_count = partner_count};
    if (!keys->count) {
        exchange->reason = "with no equality to join on, every task needs all of this side";
        exchange->remedy = "join on equal keys of tables that are bucketed on them";
        return;
    }
    if (!find_subject(planner->arena, input, keys, &subject)) {
        exchange->reason = "the keys are not the columns of one table";
        exchange->remedy = "store these rows with CREATE TABLE ... CLUSTERED BY the keys";
        return;
    }
    SCOPED(Buffer) text = {0};
    print_reason(&text, &subject);
    exchange->reason = arena_text(planner->arena, buffer_str(&text));
    text.size = 0;
    if (planner->ctx->settings.bucketing || !subject.plan->scan.unbucketed_reason)
        print_remedy(&text, &subject);
    else
        buffer_append_text(&text, "SET spark.sql.sources.bucketing.enabled=true");
    exchange->remedy = arena_text(planner->arena, buffer_str(&text));
}

void plan_explain_exchange(Planner *planner, Plan *plan, uint32_t partner_count)
{
    plan_explain_move(planner, plan->inputs.items[0], &plan->keys, partner_count, &plan->exchange);
}
