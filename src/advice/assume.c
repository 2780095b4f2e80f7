/* Without a workload, one is made up from the columns' names, types and counts. It is read like any
 * other, and shown to the user, who can correct it and pass it back. */
#include <strings.h>

#include "advice/rules.h"
#include "advice/study.h"
#include "command/ddl_text.h"
#include "command/rows.h"
#include "sql/parse.h"

#define MAX_CATEGORIES 5
#define MAX_CATEGORY_VALUES 1000
#define MAX_CATEGORY_SKEW 0.9

static bool has_ending(const char *name, const char *ending)
{
    size_t size = strlen(name), wanted = strlen(ending);
    return size >= wanted && strcasecmp(name + size - wanted, ending) == 0;
}

/* account_id, accountId, l_orderkey; not amount_paid. */
static bool is_named_like_key(const char *name)
{
    static const char *const endings[] = {"_id", " id", "key", "_no", "_number", "_sk", "uuid"};
    for (size_t index = 0; index < COUNT_OF(endings); index++)
        if (has_ending(name, endings[index]))
            return true;
    Str whole = str_of(name);
    return name_equal(name, "id") || str_ends_with(whole, str_of("Id")) ||
           str_ends_with(whole, str_of("ID"));
}

static bool is_whole_or_text(const Type *type)
{
    return type_is_integer(type) || type->kind == TYPE_STRING ||
           (type->kind == TYPE_DECIMAL && !type->scale);
}

static bool may_be_key(const Advisor *advisor, const Study *study, size_t column)
{
    return is_whole_or_text(study_field(study, column)->type) &&
           planned_distinct(advisor, study, column) > MAX_ADVISED_PARTITIONS;
}

static bool is_unique(const Study *study, size_t column)
{
    return study->profile.facts[column].distinct_count * 20 >= study->profile.row_count * 19;
}

/* l_orderkey and o_orderkey differ only in their tables' marks. */
static const char *without_mark(const char *name)
{
    size_t size = strcspn(name, "_");
    return name[size] && size <= 2 ? name + size + 1 : name;
}

/* Whether a column called `name` would refer to this one. */
static bool refers_to(const char *name, const Study *study, size_t column)
{
    const char *own = study_field(study, column)->name;
    if (!name_equal(own, "id"))
        return name_equal(without_mark(name), without_mark(own));
    size_t stem = strlen(name) - (has_ending(name, "_id") ? 3 : has_ending(name, "id") ? 2 : 0);
    return stem > 1 && strncasecmp(study->target->alias, name, stem - 1) == 0;
}

static void print_column(Buffer *out, const char *before, const Study *study, size_t column)
{
    buffer_append_text(out, before);
    sql_print_name(out, study_field(study, column)->name);
}

static void print_table(Buffer *out, const char *before, const Study *study)
{
    const Target *target = study->target;
    buffer_append_text(out, before);
    if (!target->is_named_path)
        buffer_append_text(out, target->source);
    else if (strchr(target->name, '.'))
        print_table_name(out, target->found.entry.name);
    else
        sql_print_name(out, target->alias);
}

/* Joins `study` to each other table in which this key is unique. */
static bool assume_joins(const Advisor *advisor, const Study *study, size_t column, Buffer *out)
{
    size_t before = out->size;
    const Field *field = study_field(study, column);
    for (const Study *other = advisor->studies; other < advisor->studies + advisor->study_count;
         other++) {
        bool is_mutual = is_unique(study, column) && other < study;
        for (size_t key = 0; other != study && !is_mutual && key < study_width(other); key++) {
            if (!is_unique(other, key) || !type_equal(study_field(other, key)->type, field->type) ||
                !refers_to(field->name, other, key))
                continue;
            print_table(out, "SELECT count(*) FROM ", study);
            print_table(out, " a JOIN ", other);
            print_column(out, " b ON a.", study, column);
            print_column(out, " = b.", other, key);
            buffer_append_text(out, ";\n");
        }
    }
    return out->size > before;
}

/* With nothing to join, rows are grouped by the first key that repeats, or else looked up. */
static void assume_keys(const Advisor *advisor, const Study *study, Buffer *out)
{
    ptrdiff_t best = -1;
    bool is_joined = false;
    for (size_t column = 0; column < study_width(study); column++) {
        if (!may_be_key(advisor, study, column))
            continue;
        /* Any two tables may each have an `id` or a `name` of their own. */
        const char *name = study_field(study, column)->name;
        if (!is_unique(study, column) || (is_named_like_key(name) && !name_equal(name, "id")))
            is_joined |= assume_joins(advisor, study, column, out);
        if (!is_named_like_key(name))
            continue;
        if (best < 0 || (is_unique(study, (size_t)best) && !is_unique(study, column)))
            best = (ptrdiff_t)column;
    }
    if (best < 0 || is_joined)
        return;
    print_table(out, "SELECT count(*) FROM ", study);
    bool is_lookup = is_unique(study, (size_t)best);
    print_column(out, is_lookup ? " WHERE " : " GROUP BY ", study, (size_t)best);
    buffer_append_text(out, is_lookup ? " = ?;\n" : ";\n");
}

static bool is_category(const Advisor *advisor, const Study *study, size_t column)
{
    const Field *field = study_field(study, column);
    double count = planned_distinct(advisor, study, column);
    /* Small numbers are as often quantities, so they need a name that says otherwise. */
    bool is_code = field->type->kind == TYPE_STRING ||
                   (type_is_integer(field->type) &&
                    (is_named_like_key(field->name) || has_ending(field->name, "code") ||
                     has_ending(field->name, "year") || has_ending(field->name, "month")));
    return is_code && count > 1 && count <= MAX_CATEGORY_VALUES &&
           study->profile.facts[column].commonest_share <= MAX_CATEGORY_SKEW;
}

ptrdiff_t find_time_column(const Study *study)
{
    for (size_t column = 0; column < study_width(study); column++) {
        const ColumnProfile *facts = &study->profile.facts[column];
        if (type_is_datetime(study_field(study, column)->type) && facts->distinct_count > 1 &&
            facts->null_count * 2 < study->profile.row_count)
            return (ptrdiff_t)column;
    }
    return -1;
}

static void assume_filters(const Advisor *advisor, const Study *study, Buffer *out)
{
    ptrdiff_t time = find_time_column(study);
    size_t count = 0;
    for (size_t column = 0; column < study_width(study) && count < MAX_CATEGORIES; column++) {
        if (!is_category(advisor, study, column))
            continue;
        count++;
        print_table(out, "SELECT count(*) FROM ", study);
        print_column(out, " WHERE ", study, column);
        if (time >= 0)
            print_column(out, " = ? AND ", study, (size_t)time);
        buffer_append_text(out, time >= 0 ? " BETWEEN ? AND ?;\n" : " = ?;\n");
    }
    if (!count && time >= 0) {
        print_table(out, "SELECT count(*) FROM ", study);
        print_column(out, " WHERE ", study, (size_t)time);
        buffer_append_text(out, " BETWEEN ? AND ?;\n");
    }
}

Status assume_workload(const Advisor *advisor, const char **out, Error *err)
{
    SCOPED(Buffer) text = {0};
    for (size_t index = 0; index < advisor->study_count; index++) {
        const Study *study = &advisor->studies[index];
        if (!study->is_small) {
            assume_filters(advisor, study, &text);
            assume_keys(advisor, study, &text);
        }
    }
    *out = take_text(advisor->arena, &text);
    return buffer_check(&text, err);
}
