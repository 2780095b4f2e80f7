#include "format/schema_merge.h"

#include "base/calendar.h"
#include "base/decimal.h"

/* Digits before the point that hold every value of an integer or decimal type. */
static int whole_digits(const Type *type)
{
    switch (type->kind) {
    case TYPE_TINYINT: return 3;
    case TYPE_SMALLINT: return 5;
    case TYPE_INT: return 10;
    case TYPE_BIGINT: return 19;
    default: return type->precision - type->scale;
    }
}

static int scale_of(const Type *type)
{
    return type->kind == TYPE_DECIMAL ? type->scale : 0;
}

/* `a` does not come after `b` in TypeKind. */
static const Type *widen_numbers(const Type *a, const Type *b)
{
    if (type_is_integer(b))
        return b;
    if (type_is_float(b))
        return a->kind == TYPE_BIGINT ? NULL : type_of(TYPE_DOUBLE);
    if (type_is_float(a))
        return NULL;
    int scale = MAX(scale_of(a), scale_of(b));
    int precision = MAX(whole_digits(a), whole_digits(b)) + scale;
    return precision <= DECIMAL_MAX_PRECISION ? type_decimal(precision, scale) : NULL;
}

/* The narrowest type that both flat types widen to, or NULL. */
static const Type *type_widen(const Type *a, const Type *b)
{
    if (a->kind > b->kind)
        return type_widen(b, a);
    if (a->kind == TYPE_VOID)
        return b;
    if (type_is_nested(b))
        return NULL;
    if (type_equal(a, b))
        return a;
    if (type_is_numeric(a) && type_is_numeric(b))
        return widen_numbers(a, b);
    if (a->kind == b->kind)
        return type_interval(MIN(a->first_unit, b->first_unit), MAX(a->last_unit, b->last_unit));
    bool widens = (a->kind == TYPE_STRING && b->kind == TYPE_BINARY) ||
                  (a->kind == TYPE_DATE && b->kind == TYPE_TIMESTAMP_NTZ);
    return widens ? b : NULL;
}

bool type_widens_to(const Type *from, const Type *to)
{
    const Type *wider = type_widen(from, to);
    return wider && type_equal(wider, to);
}

/* What a whole number, an unscaled decimal or a date is multiplied by. */
static Int128 widening_factor(const Type *from, const Type *to)
{
    if (from->kind == TYPE_DATE && to->kind != TYPE_DATE)
        return MICROS_PER_DAY;
    return power_of_ten(scale_of(to) - scale_of(from));
}

static bool date_fits_timestamp(Int128 days)
{
    return days >= INT64_MIN / MICROS_PER_DAY && days <= INT64_MAX / MICROS_PER_DAY;
}

bool value_widen(const Type *from, const Type *to, Value *value)
{
    if (type_is_float(from) || from->storage == STORAGE_BYTES)
        return true;
    if (from->kind == TYPE_DATE && !date_fits_timestamp(value->integer))
        return false;
    if (type_is_float(to))
        *value = (Value){.real = (double)value->integer};
    else
        value->integer *= widening_factor(from, to);
    return true;
}

static ALWAYS_INLINE void scale_rows(const Vector *vector, Storage from, Storage to, Int128 factor,
                                     Vector *out)
{
    for (size_t row = 0, length = vector->length; row < length; row++) {
        Int128 value = from == STORAGE_I32   ? vector->i32[row]
                       : from == STORAGE_I64 ? vector->i64[row]
                                             : vector->i128[row];
        /* The slot of a NULL may hold anything, so the product must be allowed to wrap. */
        if (to == STORAGE_I64)
            out->i64[row] = (int64_t)((uint64_t)value * (uint64_t)factor);
        else
            out->i128[row] = (Int128)((UInt128)value * (UInt128)factor);
    }
}

static void widen_rows(const Vector *vector, Vector *out)
{
    Storage from = vector->type->storage, to = out->type->storage;
    if (to == STORAGE_F64) {
        for (size_t row = 0; row < vector->length; row++)
            out->f64[row] = from == STORAGE_F32 ? (double)vector->f32[row] : vector->i32[row];
        return;
    }
    Int128 factor = widening_factor(vector->type, out->type);
    if (to == STORAGE_I128)
        scale_rows(vector, from, STORAGE_I128, factor, out);
    else if (from == STORAGE_I32)
        scale_rows(vector, STORAGE_I32, STORAGE_I64, factor, out);
    else
        scale_rows(vector, STORAGE_I64, STORAGE_I64, factor, out);
}

Status vector_widen(const Vector *vector, const Type *to, Vector **out, Error *err)
{
    const Type *from = vector->type;
    if (from->kind == TYPE_VOID)
        return vector_repeat(to, VALUE_NULL, vector->length, out, err);
    if (from->storage == to->storage && scale_of(from) == scale_of(to))
        return vector_retype(vector, to, out, err);
    for (size_t row = 0; from->kind == TYPE_DATE && row < vector->length; row++)
        if (vector_is_valid(vector, row) && !date_fits_timestamp(vector->i32[row]))
            return error_set(err, STATUS_DATA, "a DATE lies outside the range of %s",
                             TYPE_NAME(to));
    OWNED(Vector) wide = NULL;
    TRY(vector_new(to, vector->length, &wide, err));
    widen_rows(vector, wide);
    return vector_mask(wide, vector->valid, out, err);
}

static bool has_exact_field(const Type *type, const char *name)
{
    ptrdiff_t found = type_find_field(type, name);
    return found >= 0 && strcmp(type->fields[found].name, name) == 0;
}

ptrdiff_t schema_match_field(const Type *stored, const Type *wanted, size_t field)
{
    const char *name = wanted->fields[field].name;
    if (field < stored->field_count && strcmp(stored->fields[field].name, name) == 0)
        return (ptrdiff_t)field;
    ptrdiff_t found = type_find_field(stored, name);
    if (found < 0 || strcmp(stored->fields[found].name, name) == 0)
        return found;
    return has_exact_field(wanted, stored->fields[found].name) ? -1 : found;
}

/* Where two schemas cannot be merged. */
typedef struct Clash {
    const char *column;
    const Type *old_type, *new_type;
} Clash;

static const Type *merge_types(Arena *arena, const Type *old, const Type *added, Clash *clash);

/* Like merge_types, it returns `old` itself if nothing changes. */
static const Type *merge_structs(Arena *arena, const Type *old, const Type *added, Clash *clash)
{
    Field *fields = ARENA_ARRAY(arena, Field, old->field_count + added->field_count);
    size_t count = 0;
    bool changed = false;
    for (; count < old->field_count; count++)
        fields[count] = old->fields[count];
    for (size_t i = 0; i < added->field_count; i++) {
        const Field *field = &added->fields[i];
        ptrdiff_t found = schema_match_field(old, added, i);
        if (found < 0) {
            fields[count++] = (Field){.name = field->name, .type = field->type};
            changed = true;
            continue;
        }
        const Type *merged = merge_types(arena, fields[found].type, field->type, clash);
        if (!merged) {
            clash->column = clash->column ? arena_printf(arena, "%s.%s", field->name, clash->column)
                                          : field->name;
            return NULL;
        }
        changed |= merged != fields[found].type;
        fields[found].type = merged;
    }
    return changed ? type_struct(arena, fields, count) : old;
}

static const Type *merge_types(Arena *arena, const Type *old, const Type *added, Clash *clash)
{
    if (old->kind != added->kind || !type_is_nested(old)) {
        const Type *wider = type_widen(old, added);
        if (!wider)
            *clash = (Clash){.old_type = old, .new_type = added};
        return wider && type_equal(wider, old) ? old : wider;
    }
    if (old->kind == TYPE_STRUCT)
        return merge_structs(arena, old, added, clash);
    const Type *item = merge_types(arena, type_element(old), type_element(added), clash);
    if (!item || item == type_element(old))
        return item ? old : NULL;
    return old->kind == TYPE_ARRAY ? type_array(arena, item)
                                   : type_map(arena, item->fields[0].type, item->fields[1].type);
}

/* Blames the first file that clashes with the new one by itself. If none does, the widening of
 * several was needed, and the last of them is named. */
static Status report_clash(const SchemaMerger *merger, const Type *schema, const char *path,
                           Clash clash, Error *err)
{
    const struct MergedFile *other = merger->sources.items;
    const struct MergedFile *last = other + merger->sources.count - 1;
    while (merge_types(merger->arena, other->schema, schema, &clash) && other < last)
        other++;
    return error_set(err, STATUS_INVALID,
                     "column `%s` is %s in %s but %s in %s, and no type holds both", clash.column,
                     TYPE_NAME(clash.old_type), other->path, TYPE_NAME(clash.new_type), path);
}

Status schema_merger_add(SchemaMerger *merger, const Type *schema, const char *path, Error *err)
{
    const Type *merged = schema;
    if (merger->schema) {
        Clash clash = {0};
        if (type_equal(merger->schema, schema))
            return STATUS_OK;
        merged = merge_types(merger->arena, merger->schema, schema, &clash);
        if (!merged)
            return report_clash(merger, schema, path, clash, err);
    }
    if (merged != merger->schema)
        LIST_PUSH(merger->arena, &merger->sources, (struct MergedFile){schema, path});
    merger->schema = merged;
    return STATUS_OK;
}
