/* The tables of scalar functions, and what their files share. */
#pragma once

#include "expr/function.h"
#include "vector/cast_interval.h"

extern const FunctionTable logic_functions, comparison_functions, conditional_functions,
    arithmetic_functions, bit_functions, rounding_functions, maths_functions, random_functions,
    conversion_functions, text_functions, search_functions, pattern_functions, regex_functions,
    format_functions, encoding_functions, hash_functions, construction_functions, lookup_functions,
    array_functions, json_functions, json_conversion_functions, session_functions;

/* Marks a parameter that a step has only to fit its signature. */
#define SPARE __attribute__((unused))

#define FUNCTION_OPERATOR (FUNCTION_INFIX | FUNCTION_NEVER_FAILS)
/* It has its own answer for every input, NULL included. */
#define FUNCTION_TOTAL (FUNCTION_SEES_NULLS | FUNCTION_NEVER_FAILS)

/* For kernels that are written once for several C types, with `out` and `count` in scope. */
#define EACH_ROW(result)                                                                           \
    for (size_t row = 0; row < count; row++)                                                       \
        out[row] = result;

/* The greatest value of an integer type. The least is its complement. */
static inline int64_t integer_max(const Type *type)
{
    return INT64_MAX >> (64 - (8 << (type->kind - TYPE_TINYINT)));
}

static inline bool integer_fits(Int128 value, const Type *type)
{
    return value >= ~integer_max(type) && value <= integer_max(type);
}

/* The DECIMAL that Spark turns an integer type into. Other types stay as they are. */
const Type *decimal_holding(const Type *type);

/* A bind step: the result has the type of the first argument. */
FALLIBLE bind_like_first(Binding *binding, Error *err);

/* A bind step for two arguments that are both BINARY, or else become STRING. */
FALLIBLE bind_text_pair(Binding *binding, Error *err);

/* Raises "`name` overflows TYPE", quoting the arguments. */
FALLIBLE call_overflow(const Call *call, const Value *args, Error *err);

/* The result is the text that a row step has put in `call->text`. */
static inline FALLIBLE call_return_text(const Call *call, Value *out)
{
    out->text = buffer_str(&call->text);
    return STATUS_OK;
}

/* Deals the rows of `count` vectors, `stride` apart and alike in type and length, into one: all
 * their first rows, then all their second rows... */
FALLIBLE vectors_interleave(Vector *const *vectors, size_t count, size_t stride, Vector **out,
                            Error *err);

/* The items of a batch of arrays: integers or text, and never NULL. */
typedef struct Items {
    size_t count;
    Buffer integers; /* for text, where each ends */
    Buffer text;
} Items;

static inline void items_add_integer(Items *items, int64_t integer)
{
    buffer_append(&items->integers, &integer, sizeof integer);
    items->count++;
}

static inline void items_add_text(Items *items, Str text)
{
    buffer_append_str(&items->text, text);
    items_add_integer(items, (int64_t)items->text.size);
}

/* Builds arrays a row at a time, skipping rows that `valid` rules out. */
typedef Status (*ItemsFn)(Call *call, size_t row, Items *items, Error *err);
FALLIBLE call_each_array(Call *call, ItemsFn step, Vector **out, Error *err);

static inline size_t list_size(const Vector *lists, size_t row)
{
    return (size_t)(lists->offsets[row + 1] - lists->offsets[row]);
}

/* Lists of the call's type, cut as `model` is, over other items. */
FALLIBLE lists_with_items(const Call *call, const Vector *model, const Vector *items, Vector **out,
                          Error *err);
/* Refuses to make up more items in one batch than memory could well hold. */
FALLIBLE check_made_items(const char *function, Int128 count, Error *err);
/* A bind step: an array's items or a map's keys, and the second argument, get one type. */
FALLIBLE bind_search(Binding *binding, Error *err);

/* concat and reverse, which take text too, hand arrays over to these. */
FALLIBLE bind_array_concat(Binding *binding, Error *err);
extern const Function array_reverse_function;
