#include "expr/scalar/scalar.h"

#include "vector/builder.h"

#define MAX_MADE_ITEMS 50000000

Status bind_like_first(Binding *binding, SPARE Error *err)
{
    binding->type = binding_type(binding, 0);
    return STATUS_OK;
}

Status bind_text_pair(Binding *binding, Error *err)
{
    if (binding_type(binding, 0)->kind == binding_type(binding, 1)->kind)
        return STATUS_OK;
    TRY(binding_expect(binding, 0, ARG_STRING, err));
    return binding_expect(binding, 1, ARG_STRING, err);
}

Status call_overflow(const Call *call, const Value *args, Error *err)
{
    if (call->expr->null_on_error) /* nobody will read it */
        return error_set(err, STATUS_DATA, "overflow");
    SCOPED(Arena) arena = {0};
    SCOPED(Buffer) text = {0};
    const Expr **literals = ARENA_ARRAY(&arena, const Expr *, call->arg_count);
    for (size_t index = 0; index < call->arg_count; index++)
        literals[index] = expr_literal(&arena, call->args[index]->type, args[index]);
    expr_print(&text, expr_with_args(&arena, call->expr, literals), call->ctx->zone);
    return error_set(err, STATUS_DATA, "arithmetic overflow: %s does not fit %s",
                     buffer_text(&text), TYPE_NAME(call->expr->type));
}

Status vectors_interleave(Vector *const *vectors, size_t count, size_t stride, Vector **out,
                          Error *err)
{
    size_t length = vectors[0]->length;
    if (count * length >= ROW_NONE)
        return error_set(err, STATUS_LIMIT, "too many items in one batch of rows");
    SCOPED(VectorBuilder) builder = builder_of(vectors[0]->type);
    for (size_t index = 0; index < count; index++)
        TRY(builder_append(&builder, vectors[index * stride], 0, length, err));
    OWNED(Vector) pile = NULL;
    SCRATCH uint32_t *order = NULL;
    TRY(builder_finish(&builder, &pile, err));
    TRY(RESERVE(order, count * length, err));
    for (size_t row = 0; row < length; row++)
        for (size_t index = 0; index < count; index++)
            order[row * count + index] = (uint32_t)(index * length + row);
    return vector_gather(pile, order, count * length, out, err);
}

static void items_release(Items *items)
{
    buffer_release(&items->integers);
    buffer_release(&items->text);
}
DEFINE_SCOPED(Items, items_release)

static Status items_finish(Items *items, const Type *type, Vector **out, Error *err)
{
    TRY(buffer_check(&items->text, err));
    TRY(buffer_check(&items->integers, err));
    TRY(vector_new(type, items->count, out, err));
    const int64_t *integers = (const int64_t *)items->integers.data;
    if (type->storage == STORAGE_I32) {
        for (size_t item = 0; item < items->count; item++)
            (*out)->i32[item] = (int32_t)integers[item];
        return STATUS_OK;
    }
    bool is_text = type->storage == STORAGE_BYTES;
    if (items->count)
        memcpy(is_text ? (*out)->offsets + 1 : (*out)->i64, integers, items->integers.size);
    if (!items->text.size)
        return STATUS_OK;
    TRY(vector_reserve_bytes(*out, items->text.size, err));
    memcpy((*out)->bytes, items->text.data, items->text.size);
    return STATUS_OK;
}

Status call_each_array(Call *call, ItemsFn step, Vector **out, Error *err)
{
    OWNED(Vector) result = NULL;
    SCOPED(Items) items = {0};
    TRY(call_result(call, &result, err));
    for (size_t row = 0; row < call->row_count; row++) {
        if (call_row_is_valid(call, row))
            TRY(step(call, row, &items, err));
        result->offsets[row + 1] = (int64_t)items.count;
    }
    TRY(items_finish(&items, type_element(result->type), &result->children[0], err));
    *out = TAKE(result);
    return STATUS_OK;
}

Status lists_with_items(const Call *call, const Vector *model, const Vector *items, Vector **out,
                        Error *err)
{
    TRY(call_result(call, out, err));
    memcpy((*out)->offsets, model->offsets, (model->length + 1) * sizeof *model->offsets);
    (*out)->children[0] = vector_retain(items);
    return STATUS_OK;
}

Status check_made_items(const char *function, Int128 count, Error *err)
{
    if (count > MAX_MADE_ITEMS)
        return error_set(err, STATUS_LIMIT, "`%s` would make more than %d items at once", function,
                         MAX_MADE_ITEMS);
    return STATUS_OK;
}
