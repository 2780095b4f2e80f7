/* Spells the statements that findings give as their fixes. */
#include "advice/doctor_exam.h"
#include "command/ddl_text.h"
#include "command/rows.h"
#include "io/path.h"

/* A fix that lost part of its text must not run, and doctor.c looks for this. */
static const char *keep_text(Arena *arena, Buffer *text)
{
    const char *kept = take_text(arena, text);
    return text->failed ? FIX_LOST : kept;
}

const char *spell_names(Arena *arena, const NameList *names)
{
    SCOPED(Buffer) text = {0};
    print_names(&text, *names);
    return keep_text(arena, &text);
}

const char *spell_fields(const Exam *exam, const IndexList *fields)
{
    NameList names = {0};
    for (size_t i = 0; i < fields->count; i++)
        LIST_PUSH(exam->arena, &names,
                  exam->table->description.schema->fields[fields->items[i]].name);
    return spell_names(exam->arena, &names);
}

const char *spell_field(const Exam *exam, size_t field)
{
    return spell_fields(exam, &(IndexList){&field, 1});
}

const char *spell_table_name(Arena *arena, TableName name)
{
    SCOPED(Buffer) text = {0};
    print_table_name(&text, name);
    return keep_text(arena, &text);
}

static const char *after_declaration(const Exam *exam, const char *statements)
{
    if (!exam->declaration)
        return statements;
    return arena_printf(exam->arena, "%s;\n%s", exam->declaration, statements);
}

const char *fix_optimize(const Exam *exam, const char *ending)
{
    if (exam->is_misdeclared)
        return fix_rebucket(exam, exam_layout(exam));
    return after_declaration(exam, arena_printf(exam->arena, "OPTIMIZE %s%s", exam->name, ending));
}

static const char *consent(const Exam *exam)
{
    bool is_needed = exam->entry.kind == RELATION_EXTERNAL && !table_is_delta(exam->table);
    return is_needed ? FIX_CONSENT : "";
}

const char *fix_alter(const Exam *exam, const char *clauses)
{
    return after_declaration(
        exam, arena_printf(exam->arena, "%sALTER TABLE %s %s", consent(exam), exam->name, clauses));
}

const char *fix_rebucket(const Exam *exam, const Layout *layout)
{
    if (layout->bucket_count < 2)
        return fix_alter(exam, "NOT CLUSTERED");
    const char *order = "";
    if (layout->sort_by.count)
        order = arena_printf(exam->arena, " SORTED BY (%s)", spell_fields(exam, &layout->sort_by));
    return fix_alter(exam, arena_printf(exam->arena, "CLUSTERED BY (%s)%s INTO %u BUCKETS",
                                        spell_fields(exam, &layout->bucket_by), order,
                                        layout->bucket_count));
}

const char *fix_recount(const Exam *exam, uint32_t bucket_count)
{
    if (exam->join_fix)
        return exam->join_fix;
    Layout layout = *exam_layout(exam);
    layout.bucket_count = bucket_count;
    return fix_rebucket(exam, &layout);
}

/* ALTER does not change a Delta table's partitions. */
static const char *fix_delta_partitions(const Exam *exam, const IndexList *partition_by)
{
    const TableDescription *old = &exam->table->description;
    TableDescription new = *old;
    FieldList fields = {0};
    for (size_t field = 0; field < old->schema->field_count; field++)
        if (!indexes_have(partition_by, field))
            LIST_PUSH(exam->arena, &fields, old->schema->fields[field]);
    for (size_t i = 0; i < partition_by->count; i++)
        LIST_PUSH(exam->arena, &fields, old->schema->fields[partition_by->items[i]]);
    new.schema = type_struct(exam->arena, fields.items, fields.count);
    new.layout.partition_count = partition_by->count;
    new.column_order = (IndexList){0};
    for (size_t position = 0; position < fields.count; position++) {
        const char *name = old->schema->fields[description_shown_field(old, position)].name;
        LIST_PUSH(exam->arena, &new.column_order, (size_t)type_find_field(new.schema, name));
    }
    return fix_rewrite(exam, "CREATE OR REPLACE TABLE", &new);
}

const char *fix_repartition(const Exam *exam, const IndexList *fields)
{
    if (table_is_delta(exam->table))
        return fix_delta_partitions(exam, fields);
    if (!fields->count)
        return fix_alter(exam, "NOT PARTITIONED");
    return fix_alter(exam,
                     arena_printf(exam->arena, "PARTITIONED BY (%s)", spell_fields(exam, fields)));
}

const char *fix_create(const Exam *exam, const char *opening, const TableDescription *description)
{
    SCOPED(Buffer) text = {0};
    print_definition(&text, &exam->entry, description);
    if (text.failed)
        return FIX_LOST;
    size_t start = strlen("CREATE TABLE");
    return arena_printf(exam->arena, "%s%.*s", opening, (int)(text.size - start - 1),
                        text.data + start);
}

const char *fix_rewrite(const Exam *exam, const char *opening, const TableDescription *description)
{
    SCOPED(Buffer) text = {0};
    buffer_printf(&text, "%s%s\nAS SELECT ", consent(exam), fix_create(exam, opening, description));
    const Type *stored = exam->table->description.schema;
    for (size_t i = 0; i < description->schema->field_count; i++) {
        const Field *wanted = &description->schema->fields[description_shown_field(description, i)];
        size_t field = (size_t)type_find_field(stored, wanted->name);
        buffer_append_text(&text, i ? ", " : "");
        if (!type_equal(wanted->type, stored->fields[field].type)) {
            buffer_printf(&text, "CAST(%s AS ", spell_field(exam, field));
            type_print(&text, wanted->type);
            buffer_append_text(&text, ") AS ");
        }
        buffer_append_text(&text, spell_field(exam, field));
    }
    buffer_printf(&text, " FROM %s", exam->name);
    return after_declaration(exam, keep_text(exam->arena, &text));
}

const char *fix_redeclare(const Exam *exam, const TableDescription *description)
{
    const char *create = fix_create(exam, "CREATE TABLE", description);
    const char *name = spell_table_name(exam->arena, exam->entry.name);
    if (description->layout.partition_count)
        create = arena_printf(exam->arena, "%s;\nMSCK REPAIR TABLE %s", create, name);
    return exam->is_declared ? arena_printf(exam->arena, "DROP TABLE %s;\n%s", name, create)
                             : create;
}

bool exam_can_redeclare(const Exam *exam)
{
    bool can = exam->entry.kind == RELATION_EXTERNAL;
    for (size_t i = 0; can && i < exam->files.file_count; i++)
        can = path_is_within(exam->files.files[i].info.path, exam->entry.location);
    return can;
}
