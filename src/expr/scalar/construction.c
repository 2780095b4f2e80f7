/* Functions that make arrays, maps and structs out of other values, and take maps apart. */
#include "base/calendar.h"
#include "base/timezone.h"
#include "expr/scalar/scalar.h"
#include "vector/builder.h"
#include "vector/key_table.h"

/* A list of the call's type with `per_row` items in each row, which the caller supplies. */
static Status even_lists(const Call *call, size_t per_row, Vector **out, Error *err)
{
    TRY(call_result(call, out, err));
    for (size_t row = 1; row <= call->row_count; row++)
        (*out)->offsets[row] = (int64_t)(row * per_row);
    return STATUS_OK;
}

static Status interleave_args(const Call *call, size_t first, size_t step, const Type *type,
                              Vector **out, Error *err)
{
    if (call->arg_count == 0)
        return vector_repeat(type, VALUE_NULL, 0, out, err);
    return vectors_interleave(call->args + first, call->arg_count / step, step, out, err);
}

static Status bind_array(Binding *binding, Error *err)
{
    TRY(binding_unify(binding, 0, err));
    binding->type = type_array(binding->maker->arena, binding->type);
    return STATUS_OK;
}

static Status array_kernel(Call *call, Vector **out, Error *err)
{
    OWNED(Vector) result = NULL;
    TRY(even_lists(call, call->arg_count, &result, err));
    TRY(interleave_args(call, 0, 1, type_element(result->type), &result->children[0], err));
    *out = TAKE(result);
    return STATUS_OK;
}

static Status expect_pairs(const Binding *binding, Error *err)
{
    if (binding->count % 2)
        return error_set(err, STATUS_INVALID, "%s(%s) takes an even number of arguments",
                         binding->name, binding->function->doc.arguments);
    return STATUS_OK;
}

static Status bind_map(Binding *binding, Error *err)
{
    const Type *key, *value;
    TRY(expect_pairs(binding, err));
    TRY(binding_unify_every(binding, 0, 2, &key, err));
    TRY(binding_unify_every(binding, 1, 2, &value, err));
    binding->type = type_map(binding->maker->arena, key, value);
    return binding_expect_ordered(binding, key, err);
}

static Status refuse_key(const Call *call, const Vector *keys, size_t item, Error *err)
{
    if (!vector_is_valid(keys, item))
        return error_set(err, STATUS_DATA, "the key of a map cannot be NULL");
    SCOPED(Buffer) text = {0};
    vector_print(&text, keys, item, call->ctx->zone);
    return error_set(err, STATUS_DATA, "the key %s comes twice in one map", buffer_text(&text));
}

static Status check_keys(const Call *call, const Vector *maps, Error *err)
{
    Vector *keys = maps->children[0]->children[0];
    OWNED(KeyTable) table = NULL;
    SCRATCH uint32_t *ids = NULL;
    SCRATCH size_t *seen_until = memory_zalloc((keys->length + 1) * sizeof *seen_until);
    if (!seen_until)
        return error_no_memory(err);
    TRY(RESERVE(ids, keys->length + 1, err));
    TRY(key_table_open(&keys->type, 1, &table, err));
    TRY(key_table_add(table, &keys, keys->length, ids, err));
    for (size_t row = 0; row < maps->length; row++)
        for (size_t item = maps->offsets[row]; item < (size_t)maps->offsets[row + 1]; item++) {
            if (!vector_is_valid(keys, item) || seen_until[ids[item]] > row)
                return refuse_key(call, keys, item, err);
            seen_until[ids[item]] = row + 1;
        }
    return STATUS_OK;
}

static Status map_kernel(Call *call, Vector **out, Error *err)
{
    OWNED(Vector) result = NULL;
    TRY(even_lists(call, call->arg_count / 2, &result, err));
    const Type *entry = type_element(result->type);
    TRY(vector_new(entry, call->arg_count / 2 * call->row_count, &result->children[0], err));
    for (size_t half = 0; half < 2; half++)
        TRY(interleave_args(call, half, 2, entry->fields[half].type,
                            &result->children[0]->children[half], err));
    TRY(check_keys(call, result, err));
    *out = TAKE(result);
    return STATUS_OK;
}

static Status bind_map_from_arrays(Binding *binding, Error *err)
{
    const Type *key = type_element(binding_type(binding, 0));
    binding->type = type_map(binding->maker->arena, key, type_element(binding_type(binding, 1)));
    return binding_expect_ordered(binding, key, err);
}

static Status map_from_arrays_kernel(Call *call, Vector **out, Error *err)
{
    OWNED(Vector) result = NULL;
    TRY(call_result(call, &result, err));
    for (size_t row = 0; row < call->row_count; row++) {
        size_t count = call_row_is_valid(call, row) ? list_size(call->args[0], row) : 0;
        if (call_row_is_valid(call, row) && count != list_size(call->args[1], row))
            return error_set(err, STATUS_DATA, "map_from_arrays got %zu keys but %zu values", count,
                             list_size(call->args[1], row));
        result->offsets[row + 1] = result->offsets[row] + (int64_t)count;
    }
    TRY(vector_new(type_element(result->type), (size_t)result->offsets[call->row_count],
                   &result->children[0], err));
    for (size_t half = 0; half < 2; half++) {
        const Vector *lists = call->args[half];
        SCOPED(VectorBuilder) items = builder_of(type_element(lists->type));
        for (size_t row = 0; row < call->row_count; row++)
            TRY(builder_append(&items, lists->children[0], (size_t)lists->offsets[row],
                               list_size(result, row), err));
        TRY(builder_finish(&items, &result->children[0]->children[half], err));
    }
    TRY(check_keys(call, result, err));
    *out = TAKE(result);
    return STATUS_OK;
}

enum { MAP_KEYS, MAP_VALUES, MAP_ENTRIES };

static Status bind_map_part(Binding *binding, SPARE Error *err)
{
    const Type *entry = type_element(binding_type(binding, 0));
    int part = binding->function->variant;
    binding->type =
        type_array(binding->maker->arena, part == MAP_ENTRIES ? entry : entry->fields[part].type);
    return STATUS_OK;
}

static Status map_part_kernel(Call *call, Vector **out, Error *err)
{
    const Vector *entries = call->args[0]->children[0];
    int part = call_variant(call);
    return lists_with_items(call, call->args[0],
                            part == MAP_ENTRIES ? entries : entries->children[part], out, err);
}

static Status bind_map_from_entries(Binding *binding, Error *err)
{
    const Type *entry = type_element(binding_type(binding, 0));
    if (entry->kind != TYPE_STRUCT || entry->field_count != 2)
        return binding_mismatch(binding, 0, "an array of structs of two fields", err);
    const Expr *halves[2];
    for (int half = 0; half < 2; half++) {
        const Expr *args[] = {binding->args[0],
                              expr_integer(binding->maker->arena, TYPE_INT, half)};
        TRY(expr_op(binding->maker, OP_FIELD, args, COUNT_OF(args), &halves[half], err));
    }
    return BIND_AS(binding, "map_from_arrays", err, halves[0], halves[1]);
}

static Status bind_map_concat(Binding *binding, Error *err)
{
    const Expr *entries;
    for (size_t index = 0; index < binding->count; index++)
        TRY(MAKE_CALL(binding->maker, "map_entries", &binding->args[index], err,
                      binding->args[index]));
    TRY(expr_call(binding->maker, "concat", binding->args, binding->count, &entries, err));
    return BIND_AS(binding, "map_from_entries", err, entries);
}

static const char *field_name_of(Arena *arena, const Expr *value, size_t index)
{
    if (value->kind == EXPR_COLUMN)
        return value->column.name;
    if (value->op == OP_FIELD)
        return expr_field_name(value);
    return arena_printf(arena, "col%zu", index + 1);
}

static Status bind_struct(Binding *binding, SPARE Error *err)
{
    Arena *arena = binding->maker->arena;
    Field *fields = ARENA_ARRAY(arena, Field, binding->count);
    for (size_t index = 0; index < binding->count; index++)
        fields[index] = (Field){field_name_of(arena, binding->args[index], index),
                                binding_type(binding, index)};
    binding->type = type_struct(arena, fields, binding->count);
    return STATUS_OK;
}

/* The names go into the type, and only the values stay as arguments. */
static Status bind_named_struct(Binding *binding, Error *err)
{
    TRY(expect_pairs(binding, err));
    Arena *arena = binding->maker->arena;
    size_t count = binding->count / 2;
    Field *fields = ARENA_ARRAY(arena, Field, count);
    for (size_t index = 0; index < count; index++) {
        Value name;
        TRY(binding_constant(binding, 2 * index, &name, err));
        if (name.is_null || binding_type(binding, 2 * index)->kind != TYPE_STRING)
            return binding_mismatch(binding, 2 * index, "a field's name", err);
        binding->args[index] = binding->args[2 * index + 1];
        fields[index] = (Field){arena_text(arena, name.text), binding_type(binding, index)};
    }
    binding->count = count;
    binding->type = type_struct(arena, fields, count);
    return STATUS_OK;
}

static Status struct_kernel(Call *call, Vector **out, Error *err)
{
    TRY(call_result(call, out, err));
    for (size_t index = 0; index < call->arg_count; index++)
        (*out)->children[index] = vector_retain(call->args[index]);
    return STATUS_OK;
}

static Status bind_sequence(Binding *binding, Error *err)
{
    Binding ends = *binding;
    if (binding->count == 3 && type_is_interval(binding_type(binding, 2)))
        ends.count = 2;
    TRY(binding_unify(&ends, 0, err));
    bool steps_by_interval = ends.count < binding->count;
    if (!(type_is_integer(ends.type) && !steps_by_interval) &&
        !(type_is_datetime(ends.type) && ends.count == 2))
        return error_set(err, STATUS_INVALID,
                         "sequence takes integers, or dates or timestamps and an interval");
    binding->type = type_array(binding->maker->arena, ends.type);
    return STATUS_OK;
}

typedef struct Sequence {
    const Type *type;
    const TimeZone *zone;
    Int128 start, stop; /* dates as microseconds */
    Int128 step;
    bool by_months;
} Sequence;

/* False if it is past the end of time. Months and whole days are counted on the wall clock. */
static bool sequence_item(const Sequence *sequence, int64_t index, Int128 *out)
{
    Int128 distance = sequence->step * index;
    *out = sequence->start + distance;
    if (type_is_integer(sequence->type) || index == 0)
        return true;
    if (sequence->start != (int64_t)sequence->start || distance != (int64_t)distance)
        return false;
    int64_t local = timezone_to_local(sequence->zone, (int64_t)sequence->start), moved;
    int32_t days = days_from_micros(local);
    Int128 rest = sequence->by_months ? 0 : sequence->step % MICROS_PER_DAY * index;
    if (sequence->by_months && !date_add_months(days, (int64_t)distance, &days))
        return false;
    int64_t whole_days = sequence->by_months ? 0 : (int64_t)((distance - rest) / MICROS_PER_DAY);
    if (!micros_from_days(days + whole_days, floor_mod(local, MICROS_PER_DAY), &moved))
        return false;
    *out = (distance == rest ? sequence->start : timezone_to_utc(sequence->zone, moved)) + rest;
    return true;
}

static Status sequence_items(Call *call, size_t row, Items *items, Error *err)
{
    const Type *type = call->args[0]->type;
    Int128 unit = type->kind == TYPE_DATE ? MICROS_PER_DAY : 1;
    Sequence sequence = {type, type->kind == TYPE_TIMESTAMP ? call->ctx->zone : timezone_utc(),
                         call_value(call, 0, row).integer * unit,
                         call_value(call, 1, row).integer * unit};
    Int128 span = sequence.stop - sequence.start;
    sequence.step = (span < 0 ? -1 : 1) * (type_is_integer(type) ? 1 : MICROS_PER_DAY);
    if (call->arg_count == 3 && span != 0) {
        sequence.step = call_value(call, 2, row).integer;
        sequence.by_months = call->args[2]->type->kind == TYPE_YEAR_MONTH;
    }
    if (sequence.step == 0 || (span < 0) != (sequence.step < 0))
        return error_set(err, STATUS_DATA,
                         "the step of a sequence must lead from its start to its end");
    Int128 about = span / sequence.step / (sequence.by_months ? 28 * MICROS_PER_DAY : 1);
    TRY(check_made_items("sequence", about + items->count, err));
    Int128 item;
    for (int64_t index = 0; sequence_item(&sequence, index, &item); index++) {
        if (span < 0 ? item < sequence.stop : item > sequence.stop)
            break;
        items_add_integer(items, unit == 1 ? (int64_t)item : days_from_micros((int64_t)item));
    }
    return STATUS_OK;
}

static Status sequence_kernel(Call *call, Vector **out, Error *err)
{
    return call_each_array(call, sequence_items, out, err);
}

#define OF_ANY .takes = {ARG_ANY}, .optional = 1
#define MAP_PART(PART)                                                                             \
    .takes = {ARG_MAP}, .bind = bind_map_part, .kernel = map_part_kernel,                          \
    .flags = FUNCTION_NEVER_FAILS, .variant = PART

static const Function functions[] = {
    {{"array", NULL, "value, ...", "An array of the values, NULLs included."},
     OF_ANY,
     .bind = bind_array,
     .kernel = array_kernel,
     .flags = FUNCTION_VARIADIC | FUNCTION_TOTAL},
    {{"sequence", NULL, "start, stop[, step]",
      "An array of integers, dates or timestamps, with both ends."},
     .takes = {ARG_ANY, ARG_ANY, ARG_ANY},
     .optional = 1,
     .bind = bind_sequence,
     .kernel = sequence_kernel},
    {{"struct", NULL, "value, ...",
      "A struct with fields named after the columns, or else col1, col2..."},
     OF_ANY,
     .bind = bind_struct,
     .kernel = struct_kernel,
     .flags = FUNCTION_VARIADIC | FUNCTION_TOTAL},
    {{"named_struct", NULL, "name, value, ...", "A struct with the given field names."},
     OF_ANY,
     .bind = bind_named_struct,
     .kernel = struct_kernel,
     .flags = FUNCTION_VARIADIC | FUNCTION_TOTAL},
    {{"map", NULL, "key, value, ...", "A map. A NULL or repeated key is an error."},
     OF_ANY,
     .bind = bind_map,
     .kernel = map_kernel,
     .flags = FUNCTION_VARIADIC | FUNCTION_SEES_NULLS},
    {{"map_from_arrays", NULL, "keys, values", "A map from two arrays of one length."},
     .takes = {ARG_ARRAY, ARG_ARRAY},
     .bind = bind_map_from_arrays,
     .kernel = map_from_arrays_kernel},
    {{"map_from_entries", NULL, "entries", "A map from an array of (key, value) structs."},
     .takes = {ARG_ARRAY},
     .bind = bind_map_from_entries},
    {{"map_concat", NULL, "map, ...", "The entries of all the maps. A repeated key is an error."},
     .takes = {ARG_MAP},
     .bind = bind_map_concat,
     .flags = FUNCTION_VARIADIC},
    {{"map_keys", NULL, "map", "An array of the keys."}, MAP_PART(MAP_KEYS)},
    {{"map_values", NULL, "map", "An array of the values."}, MAP_PART(MAP_VALUES)},
    {{"map_entries", NULL, "map", "An array of (key, value) structs."}, MAP_PART(MAP_ENTRIES)},
};

const FunctionTable construction_functions = {"Making arrays, maps and structs", functions,
                                              COUNT_OF(functions)};
