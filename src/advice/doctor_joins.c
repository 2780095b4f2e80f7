/* Joins that shuffle although buckets could spare them that.
 *
 * pail pairs buckets whose keys are joined in order and whose counts divide. Spark also wants equal
 * counts and no further join keys. A table has one layout, so the heaviest joins choose first, and
 * no fix takes from a table the layout that serves another join. */
#include "advice/doctor_joins.h"

#include "advice/rules.h"
#include "base/size_text.h"

#define MIN_BUCKETS 16
#define SPARK_COALESCES "spark.sql.bucketing.coalesceBucketsInJoin.enabled"
#define SPARK_NEEDS_ALL_KEYS "spark.sql.requireAllClusterKeysForCoPartition"

static const Exam *exam_of(const TableJoin *join, size_t side)
{
    return join->tables[side]->exam;
}

static const Type *key_type(const TableJoin *join, KeyPair pair, size_t side)
{
    return exam_of(join, side)->table->description.schema->fields[pair.fields[side]].type;
}

static bool has_one_type(const TableJoin *join, KeyPair pair)
{
    return type_equal(key_type(join, pair, 0), key_type(join, pair, 1));
}

static IndexList fields_of(const TableJoin *join, const KeyPairs *keys, size_t side)
{
    IndexList fields = {0};
    for (size_t i = 0; i < keys->count; i++)
        LIST_PUSH(exam_of(join, side)->arena, &fields, keys->items[i].fields[side]);
    return fields;
}

/* The join keys that are a side's bucket columns, in their order; none unless all are. */
static KeyPairs bucket_keys(const TableJoin *join, size_t side, const Layout *layout)
{
    KeyPairs keys = {0};
    for (size_t i = 0; i < layout->bucket_by.count; i++) {
        size_t at = 0;
        while (at < join->keys.count &&
               join->keys.items[at].fields[side] != layout->bucket_by.items[i])
            at++;
        if (at == join->keys.count)
            return (KeyPairs){0};
        LIST_PUSH(exam_of(join, side)->arena, &keys, join->keys.items[at]);
    }
    return keys;
}

/* ---- What is wrong ---- */

static const char *describe_side(const TableJoin *join, size_t side)
{
    const Exam *exam = exam_of(join, side);
    if (!exam_layout(exam)->bucket_count)
        return arena_printf(exam->arena, "%s is not bucketed", exam->name);
    return arena_printf(exam->arena, "%s is bucketed by (%s)", exam->name,
                        spell_fields(exam, &exam_layout(exam)->bucket_by));
}

static const char *describe_counts(const TableJoin *join)
{
    const Exam *a = exam_of(join, 0), *b = exam_of(join, 1);
    return arena_printf(a->arena, "%s has %s and %s has %u", a->name,
                        counted(a->arena, exam_layout(a)->bucket_count, "bucket"), b->name,
                        exam_layout(b)->bucket_count);
}

/* How many times the higher count is the lower; 0 if neither divides the other. */
static uint32_t count_ratio(const TableJoin *join)
{
    uint32_t a = exam_layout(exam_of(join, 0))->bucket_count;
    uint32_t b = exam_layout(exam_of(join, 1))->bucket_count;
    return MAX(a, b) % MIN(a, b) ? 0 : MAX(a, b) / MIN(a, b);
}

/* Why neither engine can pair the buckets, or NULL. */
static const char *find_fault(const TableJoin *join)
{
    const Exam *a = exam_of(join, 0), *b = exam_of(join, 1);
    Arena *arena = a->arena;
    KeyPairs keys[2] = {bucket_keys(join, 0, exam_layout(a)), bucket_keys(join, 1, exam_layout(b))};
    if (!keys[0].count && !keys[1].count)
        return arena_printf(arena, "%s, and %s", describe_side(join, 0), describe_side(join, 1));
    if (!keys[0].count || !keys[1].count)
        return describe_side(join, keys[0].count ? 1 : 0);
    IndexList partners = fields_of(join, &keys[0], 1);
    if (!indexes_equal(&partners, &exam_layout(b)->bucket_by))
        return arena_printf(arena, "%s but %s", describe_side(join, 0), describe_side(join, 1));
    for (size_t i = 0; i < keys[0].count; i++)
        if (!has_one_type(join, keys[0].items[i]))
            return arena_printf(arena,
                                "the key is %s in %s but %s in %s, and so is converted first",
                                TYPE_NAME(key_type(join, keys[0].items[i], 0)), a->name,
                                TYPE_NAME(key_type(join, keys[0].items[i], 1)), b->name);
    if (!count_ratio(join))
        return arena_printf(arena, "%s, and neither count divides the other",
                            describe_counts(join));
    return NULL;
}

static bool is_stated(const TableJoin *join, const char *key, const char *value)
{
    const char *stated = options_get(&exam_of(join, 0)->command->session->stated, key);
    return stated && name_equal(stated, value);
}

/* Why Spark does not pair buckets that pail does. */
typedef struct SparkFault {
    const char *reason;  /* NULL if there is none */
    const char *setting; /* that would also mend it, or NULL */
    bool has_further_keys;
    bool is_beyond_layout;
} SparkFault;

static SparkFault find_spark_fault(const TableJoin *join)
{
    const Exam *exam = exam_of(join, 0);
    KeyPairs keys = bucket_keys(join, 0, exam_layout(exam));
    if (join->is_null_safe)
        return (SparkFault){"it uses no buckets for <=>", .is_beyond_layout = true};
    for (size_t i = 0; i < keys.count; i++)
        if (type_is_float(key_type(join, keys.items[i], 0)))
            return (SparkFault){"it uses no buckets for a floating-point key",
                                .is_beyond_layout = true};
    if (keys.count < join->keys.count && !is_stated(join, SPARK_NEEDS_ALL_KEYS, "false"))
        return (SparkFault){arena_printf(exam->arena,
                                         "the join has more keys than the buckets' (%s)",
                                         spell_fields(exam, &exam_layout(exam)->bucket_by)),
                            SPARK_NEEDS_ALL_KEYS "=false", .has_further_keys = true};
    bool can_coalesce = count_ratio(join) <= SPARK_MAX_FOLDING;
    if (count_ratio(join) == 1 || (can_coalesce && is_stated(join, SPARK_COALESCES, "true")))
        return (SparkFault){0};
    return (SparkFault){describe_counts(join), can_coalesce ? SPARK_COALESCES "=true" : NULL};
}

/* ---- What would mend it ---- */

/* Buckets for both sides. */
typedef struct Pairing {
    KeyPairs keys;
    uint32_t count;
} Pairing;

static bool is_data_column(const TableJoin *join, KeyPair pair, size_t side)
{
    return pair.fields[side] < description_data_count(&exam_of(join, side)->table->description);
}

static const Type *common_type(const TableJoin *join, KeyPair pair)
{
    return type_common(exam_of(join, 0)->arena, key_type(join, pair, 0), key_type(join, pair, 1));
}

static bool needs_new_type(const TableJoin *join, const Pairing *pairing, size_t side)
{
    for (size_t i = 0; i < pairing->keys.count; i++)
        if (!type_equal(key_type(join, pairing->keys.items[i], side),
                        common_type(join, pairing->keys.items[i])))
            return true;
    return false;
}

static bool has_pairing(const TableJoin *join, const Pairing *pairing, size_t side,
                        const Layout *layout)
{
    IndexList fields = fields_of(join, &pairing->keys, side);
    return layout->bucket_count == pairing->count && indexes_equal(&fields, &layout->bucket_by) &&
           !needs_new_type(join, pairing, side);
}

/* `own_claim` is 1 if the layouts as they are serve this very join, in pail. */
static bool is_feasible(const TableJoin *join, const Pairing *pairing, size_t own_claim)
{
    for (size_t i = 0; i < pairing->keys.count; i++) {
        KeyPair pair = pairing->keys.items[i];
        if (!is_data_column(join, pair, 0) || !is_data_column(join, pair, 1) ||
            !common_type(join, pair) ||
            (join->tables[0] == join->tables[1] && pair.fields[0] != pair.fields[1]))
            return false;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (pairing->keys.items[earlier].fields[0] == pair.fields[0] ||
                pairing->keys.items[earlier].fields[1] == pair.fields[1])
                return false;
    }
    for (size_t side = 0; side < 2; side++)
        if (join->tables[side]->joins_served > own_claim &&
            !has_pairing(join, pairing, side, &join->tables[side]->planned))
            return false;
    return pairing->keys.count > 0;
}

static Pairing pair_afresh(const TableJoin *join, size_t larger)
{
    Pairing pairing = {.count = join->tables[larger]->planned.bucket_count};
    for (size_t i = 0; i < join->keys.count; i++)
        if (is_data_column(join, join->keys.items[i], 0) &&
            is_data_column(join, join->keys.items[i], 1))
            LIST_PUSH(exam_of(join, 0)->arena, &pairing.keys, join->keys.items[i]);
    if (pairing.count > 1)
        return pairing;
    pairing.count = MIN_BUCKETS;
    while ((uint64_t)pairing.count * BUCKET_AIM_BYTES < exam_of(join, larger)->size_bytes &&
           2 * pairing.count <= MAX_BUCKET_COUNT)
        pairing.count *= 2;
    return pairing;
}

/* It prefers to rewrite only the smaller table, and buckets that Spark can use too. */
static bool choose_pairing(const TableJoin *join, const SparkFault *spark, Pairing *out)
{
    size_t larger = exam_of(join, 1)->size_bytes > exam_of(join, 0)->size_bytes;
    Pairing choices[3] = {[2] = pair_afresh(join, larger)};
    for (size_t i = 0; i < 2; i++) {
        const Layout *layout = &join->tables[larger ^ i]->planned;
        choices[i] = (Pairing){bucket_keys(join, larger ^ i, layout), layout->bucket_count};
    }
    size_t own_claim = spark->reason != NULL;
    for (int needs_all_keys = 1; needs_all_keys >= spark->has_further_keys; needs_all_keys--)
        for (size_t i = 0; i < COUNT_OF(choices); i++) {
            *out = choices[i];
            if ((!needs_all_keys || out->keys.count == join->keys.count) &&
                is_feasible(join, out, own_claim))
                return true;
        }
    return false;
}

static bool is_widening(const Type *from, const Type *to)
{
    if (type_is_integer(from))
        return type_is_integer(to) || to->kind == TYPE_DECIMAL;
    return from->kind == to->kind && to->scale >= from->scale;
}

/* ALTER changes no types. Where values could change, the fix makes a copy, and says so. */
static const char *fix_types(const TableJoin *join, const Pairing *pairing, size_t side,
                             const Layout *layout, const char **advice)
{
    Exam exam = *exam_of(join, side);
    TableDescription table = exam.table->description;
    Field *fields =
        arena_copy(exam.arena, table.schema->fields, table.schema->field_count * sizeof *fields);
    bool keeps_values = true;
    for (size_t i = 0; i < pairing->keys.count; i++) {
        Field *field = &fields[pairing->keys.items[i].fields[side]];
        const Type *type = common_type(join, pairing->keys.items[i]);
        keeps_values &= is_widening(field->type, type);
        if (!type_equal(field->type, type))
            *field = (Field){field->name, type, field->required,
                             field->type->kind == TYPE_STRING ? NULL : field->metadata};
    }
    table.schema = type_struct(exam.arena, fields, table.schema->field_count);
    table.layout = *layout;
    if (!keeps_values) {
        exam.entry =
            (CatalogEntry){{exam.entry.name.database,
                            arena_printf(exam.arena, "%s_converted", exam.entry.name.name)}};
        *advice = " Converting could change values, so the fix makes a copy: query that instead.";
    }
    return fix_rewrite(&exam, keeps_values ? "CREATE OR REPLACE TABLE" : "CREATE TABLE", &table);
}

static const char *fix_side(const TableJoin *join, const Pairing *pairing, size_t side,
                            const char **advice)
{
    JoinTable *table = join->tables[side];
    const Layout *now = exam_layout(table->exam);
    IndexList fields = fields_of(join, &pairing->keys, side);
    bool keeps_key = indexes_equal(&fields, &now->bucket_by);
    table->planned =
        (Layout){now->partition_count, fields, pairing->count, keeps_key ? now->sort_by : fields};
    table->joins_served++;
    if (has_pairing(join, pairing, side, now))
        return NULL;
    const char *fix = needs_new_type(join, pairing, side)
                          ? fix_types(join, pairing, side, &table->planned, advice)
                          : fix_rebucket(table->exam, &table->planned);
    table->exam->join_fix = keeps_key ? NULL : fix;
    return fix;
}

/* ---- Findings ---- */

static const char *describe_join(const TableJoin *join)
{
    const Exam *a = exam_of(join, 0), *b = exam_of(join, 1);
    IndexList fields[2] = {fields_of(join, &join->keys, 0), fields_of(join, &join->keys, 1)};
    const char *others = "";
    if (join->query_count > 1)
        others = arena_printf(a->arena, " and %s more", COUNT_TEXT(join->query_count - 1));
    return arena_printf(
        a->arena, "The join of %s (%s; %s) with %s (%s; %s), in \"%s\" at line %zu%s,", a->name,
        spell_fields(a, &fields[0]), SIZE_TEXT(a->size_bytes), b->name, spell_fields(b, &fields[1]),
        SIZE_TEXT(b->size_bytes), join->query->label, join->query->line, others);
}

/* The user may have named only one side. */
static Exam *reported_on(const TableJoin *join, size_t preferred_side)
{
    Exam *exam = join->tables[preferred_side]->exam;
    return exam->target ? exam : join->tables[!preferred_side]->exam;
}

static void report_rebucketing(const TableJoin *join, const Pairing *pairing, const char *words,
                               const char *setting)
{
    Arena *arena = exam_of(join, 0)->arena;
    const char *advice =
        setting ? arena_printf(arena, " Setting %s in Spark would do instead of the fix.", setting)
                : "";
    const char *first = fix_side(join, pairing, 0, &advice);
    const char *second =
        join->tables[0] == join->tables[1] ? NULL : fix_side(join, pairing, 1, &advice);
    const char *fix = first ? first : second;
    if (first && second)
        fix = arena_printf(arena, "%s;\n%s", first, second);
    exam_find(reported_on(join, !first), SEVERITY_WARNING, "join-mismatch", fix, "%s%s", words,
              advice);
}

static void check_join(const TableJoin *join)
{
    Exam *exam = reported_on(join, 0);
    const char *fault = find_fault(join);
    SparkFault spark = fault ? (SparkFault){0} : find_spark_fault(join);
    /* Two bucketed tables are meant to pair up, however small they are yet. */
    bool is_meant =
        exam_layout(exam_of(join, 0))->bucket_count && exam_layout(exam_of(join, 1))->bucket_count;
    if ((!fault && !spark.reason) || (!join->may_shuffle && !is_meant))
        return;
    const char *words =
        arena_printf(exam->arena, "%s shuffles %s%s: %s.", describe_join(join),
                     fault ? "here and in Spark" : "in Spark, though not here",
                     join->may_shuffle ? "" : ", once neither side is small enough to broadcast",
                     fault ? fault : spark.reason);
    Pairing pairing;
    if (!spark.is_beyond_layout && choose_pairing(join, &spark, &pairing))
        report_rebucketing(join, &pairing, words, spark.setting);
    else if (spark.setting)
        exam_find(exam, SEVERITY_WARNING, "join-mismatch",
                  arena_printf(exam->arena, "SET %s", spark.setting),
                  "%s The fix is a setting for Spark; give it to doctor too, with --conf.", words);
    else if (join->may_shuffle || spark.reason)
        LIST_PUSH(
            exam->arena, &exam->remarks,
            arena_printf(exam->arena, "%s No layout serves both it and the other joins.", words));
}

Status check_joins(Exam *exams, size_t count, const Workload *workload, Error *err)
{
    TableJoins joins = {0};
    TRY(gather_joins(exams, count, workload, &joins, err));
    for (const TableJoin *join = joins.items; join < joins.items + joins.count; join++) {
        if (!find_fault(join)) {
            join->tables[0]->joins_served++;
            join->tables[1]->joins_served += join->tables[1] != join->tables[0];
        }
    }
    for (size_t i = 0; i < joins.count; i++)
        check_join(&joins.items[i]);
    return STATUS_OK;
}
