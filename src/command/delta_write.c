/* Delta's options of a write (mergeSchema, replaceWhere, txnAppId and the like) become terms of its
 * change, and the table's rules become checks on its rows. */
#include "command/delta_write.h"

#include "command/names.h"
#include "plan/optimize.h"
#include "plan/pruning.h"
#include "sql/logical_build.h"
#include "sql/row_rules.h"
#include "table/delta/delta.h"
#include "table/delta/schema.h"

Status check_layout_suits_format(const LayoutNames *layout, const FileFormat *format, Error *err)
{
    if (!format_is_delta(format) && layout->cluster_by.count)
        return error_set(
            err, STATUS_INVALID,
            "CLUSTER BY needs a Delta table (USING delta); a %s table takes CLUSTERED BY "
            "... INTO n BUCKETS",
            format->name);
    if (!format_is_delta(format) ||
        !(layout->bucket_by.count || layout->has_bucket_count || layout->sort_by.count))
        return STATUS_OK;
    SCOPED(Arena) arena = {0};
    LayoutNames instead = {.cluster_by =
                               layout->bucket_by.count ? layout->bucket_by : layout->sort_by};
    return error_set(
        err, STATUS_INVALID,
        "a Delta table has no buckets or sort order; cluster it instead: CREATE TABLE ... "
        "USING delta %s, or pail write --cluster-by",
        instead.cluster_by.count ? layout_names_text(&arena, &instead) : "CLUSTER BY (columns)");
}

/* ---- Rules for rows ---- */

RowCheck constraint_check(Arena *arena, const char *name, const char *condition)
{
    return (RowCheck){arena_printf(arena, "CHECK constraint `%s`", name), condition};
}

/* An invariant is JSON within a string: {"expression":{"expression":"x > 3"}}. One that cannot be
 * read fails as SQL, and so stops the write. */
static void add_invariants(Arena *arena, const Type *type, RowChecks *checks)
{
    for (const Field *field = type->fields; field < type->fields + type->field_count; field++) {
        Str json = field_spelled(field, "delta.invariants");
        if (json.size > 0) {
            Str sql = spelled_member(spelled_member(spelled_text(arena, json), "expression"),
                                     "expression");
            const char *condition = spelled_text(arena, sql).data;
            LIST_PUSH(arena, checks,
                      (RowCheck){arena_printf(arena, "the invariant of `%s`", field->name),
                                 condition ? condition : ""});
        }
        if (field->type->kind == TYPE_STRUCT)
            add_invariants(arena, field->type, checks);
    }
}

static bool has_default(const Field *field)
{
    return field_spelled(field, "CURRENT_DEFAULT").size > 0;
}

void add_delta_rules(Arena *arena, const Write *write, InsertTarget *target)
{
    const TableDescription *table = write->change.description;
    for (size_t index = 0; index < table->properties.count; index++) {
        const char *name = delta_constraint_name(table->properties.items[index].key);
        if (name)
            LIST_PUSH(arena, &target->checks,
                      constraint_check(arena, name, table->properties.items[index].value));
    }
    add_invariants(arena, table->schema, &target->checks);
    if (write->change.delta.replace_where)
        LIST_PUSH(arena, &target->checks,
                  (RowCheck){"replaceWhere", write->change.delta.replace_where});
    /* pail fills in no default, and NULL in its place would be wrong. */
    target->need_all |= type_find_nested(table->schema, has_default) != NULL;
}

/* ---- New tables ---- */

bool is_option_of_delta_write(const char *key)
{
    static const char *const keys[] = {
        "replaceWhere", "overwriteSchema", "mergeSchema",           "txnAppId",
        "txnVersion",   "userMetadata",    "partitionOverwriteMode"};
    return NAME_IN(key, keys);
}

Status describe_new_delta(Command *command, const Save *save, const Type *columns,
                          TableDescription *out, Error *err)
{
    Arena *arena = &command->arena;
    out->comment = save->target.comment;
    out->properties = (Options){0};
    out->options = (Options){0};
    for (size_t index = 0; index < save->target.properties.count; index++)
        LIST_PUSH(arena, &out->properties, save->target.properties.items[index]);
    for (size_t index = 0; index < save->options.count; index++) {
        Option option = save->options.items[index];
        if (!is_option_of_delta_write(option.key))
            options_set(arena, delta_owns_key(option.key) ? &out->properties : &out->options,
                        option.key, option.value);
    }
    for (size_t index = 0; out->layout.partition_count && index < columns->field_count; index++)
        LIST_PUSH(arena, &out->column_order,
                  (size_t)type_find_field(out->schema, columns->fields[index].name));

    /* A rule that does not bind would fail every INSERT. */
    InsertTarget target = {0};
    add_delta_rules(arena, &(Write){.change.description = out}, &target);
    ColumnList fields = columns_of_schema(arena, out->schema);
    const Expr *unused = expr_column(arena, fields.items[0]);
    for (size_t index = 0; index < target.checks.count; index++)
        TRY(row_check_apply(&(ExprMaker){arena, &command->ctx}, &target.checks.items[index],
                            out->schema, &fields, unused, &unused, err));
    return STATUS_OK;
}

static const char *operation_name(Command *command)
{
    const Statement *statement = command->statement;
    if (!statement || statement->kind != STATEMENT_CREATE_TABLE)
        return NULL;
    return arena_printf(&command->arena, "CREATE %sTABLE%s",
                        statement->or_replace ? "OR REPLACE " : "",
                        statement->query ? " AS SELECT" : "");
}

static Status check_adoptable(Command *command, const Save *save, const Type *columns,
                              const TableDescription *found, Error *err)
{
    const char *location = save->target.location;
    if (columns && !type_equal(columns, description_shown_schema(&command->arena, found)))
        return error_set(err, STATUS_INVALID,
                         "the Delta table at %s has other columns; leave them out to take its own",
                         location);
    Error differs;
    if (description_check_stated(found, &save->layout, location, &differs) != STATUS_OK)
        return error_set(err, STATUS_INVALID,
                         "the Delta table at %s has another layout; leave it out to take its own",
                         location);
    for (size_t index = 0; index < save->target.properties.count; index++) {
        Option stated = save->target.properties.items[index];
        const char *own = options_get(&found->properties, stated.key);
        if (!own || strcmp(own, stated.value) != 0)
            return error_set(
                err, STATUS_INVALID,
                "the Delta table at %s does not have %s = '%s'; leave it out, and then "
                "use ALTER TABLE ... SET TBLPROPERTIES",
                location, stated.key, stated.value);
    }
    return STATUS_OK;
}

static Status adopt(Command *command, const Save *save, const Type *columns, const Table *table,
                    Error *err)
{
    TRY(check_adoptable(command, save, columns, &table->description, err));
    CatalogEntry entry = save->target;
    entry.description = table->description;
    entry.description.options = save->options;
    return catalog_adopt_table(&command->ctx, command->session->catalog, &entry, err);
}

static Status create_or_adopt(Command *command, const Save *save, const Type *columns, Error *err)
{
    const CatalogEntry *target = &save->target;
    Table *table = NULL;
    if (target->name.name && target->location && !(columns && save->mode == SAVE_OVERWRITE))
        TRY(delta_find(&command->ctx, &command->arena, target->location, &table, err));
    if (table)
        return adopt(command, save, columns, table, err);
    if (!columns)
        return error_set(err, STATUS_INVALID,
                         "CREATE TABLE needs columns, a query, or the LOCATION of a Delta table");
    TableDescription *description = ARENA_ARRAY(&command->arena, TableDescription, 1);
    TRY(describe_new_table(command, save, columns, description, err));
    TRY(check_writable(command, description, err));
    ChangeKind kind = save->mode == SAVE_OVERWRITE ? CHANGE_REPLACE : CHANGE_CREATE;
    Write write = {*target, {kind, description, .operation.name = operation_name(command)}};
    return write_rows(command, NULL, &write, err);
}

Status create_delta_table(Command *command, const Save *save, const Type *columns, Error *err)
{
    Status status = create_or_adopt(command, save, columns, err);
    if (status != STATUS_EXISTS || save->mode != SAVE_IGNORE)
        return status;
    CatalogEntry entry;
    if (save->target.name.name)
        return peek_entry(command, save->target.name, &entry) ? STATUS_OK : status;
    Table *table;
    Error unread;
    Status found =
        delta_find(&command->ctx, &command->arena, save->target.location, &table, &unread);
    return found == STATUS_OK && table ? STATUS_OK : status;
}

/* ---- mergeSchema ---- */

/* `old` itself if `given` has no field that it lacks. */
static const Type *with_new_fields(Arena *arena, const Type *old, const Type *given)
{
    if (old->kind != TYPE_STRUCT || given->kind != TYPE_STRUCT)
        return old;
    FieldList fields = {arena_copy(arena, old->fields, old->field_count * sizeof(Field)),
                        old->field_count};
    bool has_grown = false;
    for (const Field *field = given->fields; field < given->fields + given->field_count; field++) {
        ptrdiff_t found = type_find_field(old, field->name);
        if (found < 0)
            LIST_PUSH(arena, &fields, (Field){field->name, field->type});
        else
            fields.items[found].type = with_new_fields(arena, old->fields[found].type, field->type);
        has_grown |= found < 0 || fields.items[found].type != old->fields[found].type;
    }
    return has_grown ? type_struct(arena, fields.items, fields.count) : old;
}

static Status merge_schema(Command *command, const Query *query, Write *write, Error *err)
{
    Arena *arena = &command->arena;
    const TableDescription *old = write->change.description;
    const Type *shown = description_shown_schema(arena, old);
    const Type *merged = with_new_fields(arena, shown, query_schema(query));
    bool merges = false;
    TRY(options_get_bool(&write->options, "mergeSchema", &merges, err));
    if (merged == shown)
        return STATUS_OK;
    if (!merges)
        return error_set(err, STATUS_INVALID,
                         "the rows have columns that %s lacks: it is %s, and they are %s. Give the "
                         "option mergeSchema=true to add them%s",
                         target_label(command, &write->target), TYPE_NAME(shown),
                         TYPE_NAME(query_schema(query)),
                         write->change.kind == CHANGE_APPEND
                             ? ""
                             : ", or overwriteSchema=true to replace its columns");
    Save save = {.target.properties = old->properties,
                 .format = old->format,
                 .layout = layout_names(arena, old->schema, &old->layout),
                 .options = old->options};
    TableDescription *description = ARENA_ARRAY(arena, TableDescription, 1);
    TRY(describe_new_table(command, &save, merged, description, err));
    description->definition = old->definition;
    write->change.description = description;
    write->change.delta.adds_columns = true;
    return STATUS_OK;
}

/* ---- replaceWhere ---- */

static Status select_where(Command *command, Table *table, const char *condition, Query **out,
                           const Expr **bound, Error *err)
{
    Query *query = *out = query_of_table(&(ExprMaker){&command->arena, &command->ctx}, table, NULL);
    if (bind_row_expression(&query->maker, condition, query_schema(query), &query->root->output,
                            bound, err) != STATUS_OK)
        return error_prefix(err, "replaceWhere: ");
    if ((*bound)->type->kind != TYPE_BOOLEAN || !expr_is_deterministic(*bound))
        return error_set(err, STATUS_INVALID,
                         "replaceWhere must be a condition that always gives one answer");
    query->root = logical_filter(query, query->root, *bound);
    return STATUS_OK;
}

static const LogicalScan *find_scan(const Logical *node)
{
    while (node->kind != LOGICAL_SCAN && node->kind != LOGICAL_VALUES)
        node = logical_input(node);
    return node->kind == LOGICAL_SCAN ? &node->scan : NULL;
}

/* The files that may have a row which meets the condition. `*are_whole` if all their rows do. */
static Status find_replaced(Command *command, Table *table, const char *condition, Table **out,
                            bool *are_whole, Error *err)
{
    Arena *arena = &command->arena;
    Query *query;
    const Expr *bound;
    TRY(select_where(command, table, condition, &query, &bound, err));
    ColumnList data = find_scan(query->root)->columns;
    size_t partition_count = table->description.layout.partition_count;
    data.count -= partition_count;
    *are_whole = expr_reads_only(bound, &(ColumnList){data.items + data.count, partition_count});
    TRY(query_optimize(query, err));

    const LogicalScan *scan = find_scan(query->root);
    const Predicate *predicate = scan ? predicate_from_filters(arena, &scan->filters, &data) : NULL;
    LIST(const TableFile *) files = {0};
    for (size_t index = 0; scan && index < scan->files->file_count; index++)
        if (table_file_may_match(table, &scan->files->files[index], predicate))
            LIST_PUSH(arena, &files, &scan->files->files[index]);
    return table_subset(arena, table, files.items, files.count, out, err);
}

static Status replace_where(Command *command, Table *table, Write *write, Error *err)
{
    const char *condition = write->change.delta.replace_where;
    bool are_whole;
    TRY(find_replaced(command, table, condition, &write->change.rewritten, &are_whole, err));
    if (are_whole)
        return STATUS_OK;
    const Expr *bound;
    const char *opposite = arena_printf(&command->arena, "(%s\n) IS NOT TRUE", condition);
    TRY(select_where(command, write->change.rewritten, opposite, &write->kept_rows, &bound, err));
    write->change.delta.copies_rows = true;
    InsertTarget target = {target_label(command, &write->target), write->change.description->schema,
                           .by_name = true, .is_rewrite = true};
    return query_fit_to_table(write->kept_rows, &target, err);
}

/* ---- Saving ---- */

static Status read_terms(Command *command, Write *write, Error *err)
{
    const Options *options = &write->options;
    DeltaTerms *terms = &write->change.delta;
    write->change.operation.name = operation_name(command);
    terms->user_metadata = options_get(options, "userMetadata");
    terms->application = options_get(options, "txnAppId");
    TRY(options_get_int(options, "txnVersion", &terms->application_version, err));
    if (!terms->application != !options_get(options, "txnVersion"))
        return error_set(err, STATUS_INVALID, "give both txnAppId and txnVersion, or neither");
    if (write->change.kind == CHANGE_OVERWRITE || write->change.kind == CHANGE_REPLACE)
        terms->replace_where = options_get(options, "replaceWhere");
    bool replaces_schema = false;
    TRY(options_get_bool(options, "overwriteSchema", &replaces_schema, err));
    bool is_dynamic = command->ctx.settings.overwrite_mode == OVERWRITE_DYNAMIC;
    if (terms->replace_where &&
        (replaces_schema || (is_dynamic && options_get(options, "partitionOverwriteMode"))))
        return error_set(
            err, STATUS_INVALID,
            "replaceWhere cannot be combined with overwriteSchema or a dynamic overwrite");
    if (replaces_schema && is_dynamic && write->change.kind == CHANGE_REPLACE)
        return error_set(err, STATUS_INVALID,
                         "overwriteSchema cannot be combined with a dynamic overwrite");
    return STATUS_OK;
}

Status save_delta(Command *command, Query *query, Table *table, Write *write, Error *err)
{
    TRY(read_terms(command, write, err));
    const DeltaTerms *terms = &write->change.delta;
    if (!table)
        return write_by_name(command, query, write, err);
    if (terms->application &&
        delta_has_write(table, terms->application, terms->application_version)) {
        context_note(&command->ctx, "%s has had this write of %s already; nothing was written",
                     target_label(command, &write->target), terms->application);
        return STATUS_OK;
    }
    TRY(merge_schema(command, query, write, err));
    if (terms->replace_where)
        TRY(replace_where(command, table, write, err));
    else if (write->change.kind == CHANGE_OVERWRITE &&
             command->ctx.settings.overwrite_mode != OVERWRITE_DYNAMIC)
        write->change.kind = CHANGE_TRUNCATE;
    return write_by_name(command, query, write, err);
}
