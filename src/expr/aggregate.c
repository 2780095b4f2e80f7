/* The table of aggregate functions, and the part of binding a call that they all share. */
#include "expr/aggregate_kernel.h"

static const AggregateFunction functions[] = {
    {{"count", NULL, "* | value, ...", "The number of rows, or of those with no NULL argument."},
     0,
     SIZE_MAX,
     bind_count},
    {{"count_if", NULL, "condition", "The number of rows where the condition is true."},
     1,
     1,
     bind_count_if},
    {{"sum", NULL, "value", "The total of numbers or intervals; overflow is an error."},
     1,
     1,
     bind_sum},
    {{"try_sum", NULL, "value", "As `sum`, but NULL on overflow."}, 1, 1, bind_sum, SUM_TRIES},
    {{"avg", "mean", "value", "The mean of numbers or intervals."}, 1, 1, bind_sum, SUM_AVERAGES},
    {{"try_avg", NULL, "value", "As `avg`, but NULL on overflow."},
     1,
     1,
     bind_sum,
     SUM_AVERAGES | SUM_TRIES},
    {{"min", NULL, "value", "The least value."}, 1, 1, bind_extreme, PICK_LEAST},
    {{"max", NULL, "value", "The greatest value."}, 1, 1, bind_extreme, PICK_GREATEST},
    {{"min_by", NULL, "value, key", "The value in a row with the least key."},
     2,
     2,
     bind_pick_by_key,
     PICK_LEAST},
    {{"max_by", NULL, "value, key", "The value in a row with the greatest key."},
     2,
     2,
     bind_pick_by_key,
     PICK_GREATEST},
    {{"first", "first_value", "value[, ignore_nulls]",
      "The value in the first row; only a window's ORDER BY settles which that is."},
     1,
     2,
     bind_pick_by_position,
     PICK_FIRST,
     TAKES_IGNORE_NULLS},
    {{"last", "last_value", "value[, ignore_nulls]",
      "The value in the last row; only a window's ORDER BY settles which that is."},
     1,
     2,
     bind_pick_by_position,
     PICK_LAST,
     TAKES_IGNORE_NULLS},
    {{"any_value", NULL, "value[, ignore_nulls]", "The value in some row."},
     1,
     2,
     bind_pick_by_position,
     PICK_FIRST,
     TAKES_IGNORE_NULLS},
    {{"bool_and", "every", "condition", "Whether all values are true."},
     1,
     1,
     bind_boolean_extreme,
     PICK_LEAST},
    {{"bool_or", "any some", "condition", "Whether any value is true."},
     1,
     1,
     bind_boolean_extreme,
     PICK_GREATEST},
    {{"bit_and", NULL, "integer", "The bitwise AND of all values."}, 1, 1, bind_bits, BITS_AND},
    {{"bit_or", NULL, "integer", "The bitwise OR of all values."}, 1, 1, bind_bits, BITS_OR},
    {{"bit_xor", NULL, "integer", "The bitwise XOR of all values."}, 1, 1, bind_bits, BITS_XOR},
    {{"var_samp", "variance", "number", "The sample variance."},
     1,
     1,
     bind_moments,
     MOMENT_OF_SAMPLE},
    {{"var_pop", NULL, "number", "The population variance."}, 1, 1, bind_moments},
    {{"stddev_samp", "stddev std", "number", "The sample standard deviation."},
     1,
     1,
     bind_moments,
     MOMENT_OF_SAMPLE | MOMENT_ROOT},
    {{"stddev_pop", NULL, "number", "The population standard deviation."},
     1,
     1,
     bind_moments,
     MOMENT_ROOT},
    {{"skewness", NULL, "number", "The population skewness."}, 1, 1, bind_shape, SHAPE_SKEWNESS},
    {{"kurtosis", NULL, "number", "The population kurtosis, less 3."},
     1,
     1,
     bind_shape,
     SHAPE_KURTOSIS},
    {{"covar_samp", NULL, "x, y", "The sample covariance."}, 2, 2, bind_moments, MOMENT_OF_SAMPLE},
    {{"covar_pop", NULL, "x, y", "The population covariance."}, 2, 2, bind_moments},
    {{"corr", NULL, "x, y", "Pearson's correlation coefficient."},
     2,
     2,
     bind_moments,
     MOMENT_OF_SAMPLE | MOMENT_CORRELATION},
    {{"collect_list", "array_agg", "value", "An array of the values that are not NULL."},
     1,
     1,
     bind_collect,
     COLLECT_LIST},
    {{"collect_set", NULL, "value", "An array of the distinct values that are not NULL."},
     1,
     1,
     bind_collect,
     COLLECT_SET},
    {{"listagg", "string_agg", "text[, delimiter]",
      "The values joined, in the order of `WITHIN GROUP (ORDER BY ...)` if there is one."},
     1,
     2,
     bind_listagg,
     0,
     TAKES_WITHIN_GROUP},
    {{"mode", NULL, "value",
      "The most frequent value; of several, the least, or the first by `WITHIN GROUP`."},
     0,
     2,
     bind_mode,
     0,
     TAKES_WITHIN_GROUP},
    {{"median", NULL, "number", "The middle value, or the mean of the two."},
     1,
     1,
     bind_percentile,
     PERCENTILE_EXACT},
    {{"percentile", NULL, "number, fraction[, frequency]",
      "The exact percentile, interpolated; an array of fractions gives an array."},
     2,
     3,
     bind_percentile,
     PERCENTILE_EXACT},
    {{"percentile_cont", NULL, "fraction",
      "As `percentile`, of the key in `WITHIN GROUP (ORDER BY key)`."},
     1,
     1,
     bind_percentile,
     PERCENTILE_CONTINUOUS,
     TAKES_WITHIN_GROUP},
    {{"percentile_disc", NULL, "fraction",
      "As `percentile_cont`, but the first value that reaches the fraction."},
     1,
     1,
     bind_percentile,
     PERCENTILE_DISCRETE,
     TAKES_WITHIN_GROUP},
    {{"percentile_approx", "approx_percentile", "value, fraction[, accuracy]",
      "A value whose rank is within 1 / accuracy (10,000) of the fraction."},
     2,
     3,
     bind_percentile,
     PERCENTILE_APPROXIMATE},
    {{"approx_count_distinct", NULL, "value[, relative_error]",
      "An estimate of the number of distinct values, by default to about 5%."},
     1,
     2,
     bind_sketch},
};

const FunctionDoc *aggregate_doc(size_t index)
{
    return index < COUNT_OF(functions) ? &functions[index].doc : NULL;
}

static const AggregateFunction *find_function(const char *name)
{
    for (size_t index = 0; index < COUNT_OF(functions); index++)
        if (function_doc_matches(&functions[index].doc, name))
            return &functions[index];
    return NULL;
}

bool aggregate_exists(const char *name)
{
    return find_function(name) != NULL;
}

Binding binding_start(const ExprMaker *maker, const char *name, const Expr *const *args,
                      size_t count)
{
    char *lower = arena_text(maker->arena, str_of(name));
    for (char *letter = lower; *letter; letter++)
        if (*letter >= 'A' && *letter <= 'Z')
            *letter += 'a' - 'A';
    Binding binding = {.maker = maker, .name = lower, .count = count};
    binding.args = ARENA_ARRAY(maker->arena, const Expr *, count + 1);
    for (size_t index = 0; index < count; index++)
        binding.args[index] = args[index];
    return binding;
}

Status binding_check_count(const Binding *binding, size_t least, size_t most, Error *err)
{
    if (binding->count >= least && binding->count <= most)
        return STATUS_OK;
    if (least == most)
        return error_set(err, STATUS_INVALID, "`%s` takes %zu argument%s, not %zu", binding->name,
                         least, least == 1 ? "" : "s", binding->count);
    return error_set(err, STATUS_INVALID, "`%s` takes %zu to %zu arguments, not %zu", binding->name,
                     least, most, binding->count);
}

void aggregate_add_constant(AggregateBinding *binding, TypeKind kind, Value value)
{
    Arena *arena = binding->base.maker->arena;
    LIST_PUSH(arena, &binding->constants, expr_literal(arena, type_of(kind), value));
}

Status aggregate_take_constant(AggregateBinding *binding, ArgKind kind, Value *out, Error *err)
{
    Binding *base = &binding->base;
    size_t last = base->count - 1;
    TRY(binding_expect(base, last, kind, err));
    TRY(binding_constant(base, last, out, err));
    if (out->is_null)
        return error_set(err, STATUS_INVALID, "argument %zu of `%s` must not be NULL", last + 1,
                         base->name);
    LIST_PUSH(base->maker->arena, &binding->constants, base->args[last]);
    base->count--;
    return STATUS_OK;
}

Status aggregate_take_positive(AggregateBinding *binding, Error *err)
{
    Value value;
    TRY(aggregate_take_constant(binding, ARG_INT, &value, err));
    if (value.integer <= 0)
        return error_set(err, STATUS_INVALID, "argument %zu of `%s` must be positive, not %d",
                         binding->base.count + 1, binding->base.name, (int)value.integer);
    return STATUS_OK;
}

static const Type *words_type(Arena *arena, size_t word_count)
{
    Field *fields = ARENA_ARRAY(arena, Field, word_count);
    for (size_t word = 0; word < word_count; word++)
        fields[word] = (Field){arena_printf(arena, "word%zu", word), type_of(TYPE_BIGINT)};
    return type_struct(arena, fields, word_count);
}

Status aggregate_check_clauses(const AggregateBinding *binding, unsigned allowed, Error *err)
{
    const char *name = binding->base.name;
    if (binding->clauses->ignore_nulls && !(allowed & TAKES_IGNORE_NULLS))
        return error_set(err, STATUS_INVALID, "`%s` does not take IGNORE NULLS", name);
    if (binding->clauses->within_group.count && !(allowed & TAKES_WITHIN_GROUP))
        return error_set(err, STATUS_INVALID, "`%s` does not take WITHIN GROUP", name);
    return STATUS_OK;
}

AggregateCall aggregate_bound_call(const AggregateBinding *binding)
{
    const Binding *base = &binding->base;
    return (AggregateCall){
        .kernel = binding->kernel,
        .name = base->name,
        .args = {base->args, base->count, base->count},
        .constants = binding->constants,
        .type = base->type,
    };
}

Status aggregate_bind_with(const ExprMaker *maker, const char *name, const Expr *const *args,
                           size_t count, const AggregateClauses *clauses, AggregateCall *out,
                           Error *err)
{
    const AggregateFunction *function = find_function(name);
    if (!function)
        return error_set(err, STATUS_INVALID, "`%s` is not an aggregate function", name);
    AggregateBinding binding = {binding_start(maker, name, args, count), clauses,
                                function->variant};
    TRY(binding_check_count(&binding.base, function->min_args, function->max_args, err));
    TRY(aggregate_check_clauses(&binding, function->clauses, err));
    TRY(function->bind(&binding, err));

    const AggregateKernel *kernel = binding.kernel;
    *out = aggregate_bound_call(&binding);
    out->function = function;
    out->state_type = kernel->state_type
                          ? kernel->state_type(maker->arena, out)
                          : words_type(maker->arena, kernel->slot_bytes / sizeof(int64_t));
    return STATUS_OK;
}

Status aggregate_bind(const ExprMaker *maker, const char *name, const Expr *const *args,
                      size_t count, AggregateCall *out, Error *err)
{
    return aggregate_bind_with(maker, name, args, count, &(AggregateClauses){0}, out, err);
}

void aggregate_print(Buffer *out, const AggregateCall *call, const TimeZone *zone)
{
    size_t arg_count = call->args.count;
    buffer_printf(out, "%s(%s", call->name, call->distinct ? "distinct " : "");
    if (call->function && arg_count == 0)
        buffer_append_text(out, "1");
    for (size_t index = 0; index < arg_count + call->constants.count; index++) {
        buffer_append_text(out, index ? ", " : "");
        if (index < arg_count)
            expr_print(out, call->args.items[index], zone);
        else
            expr_print(out, call->constants.items[index - arg_count], zone);
    }
    buffer_append_byte(out, ')');
    if (call->filter) {
        buffer_append_text(out, " FILTER (WHERE ");
        expr_print(out, call->filter, zone);
        buffer_append_byte(out, ')');
    }
}
