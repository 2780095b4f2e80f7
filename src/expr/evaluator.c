/* Runs an expression a batch at a time, each call over whole vectors.
 *
 * Two kinds of subtree do less. One that reads no column is computed once. One that reads a single
 * coded column is computed for each entry of the dictionary, and the rows look their results up:
 *
 *     upper(city)     dictionary  "Delhi" "Mumbai"     results  "DELHI" "MUMBAI" NULL
 *
 * A dictionary may be far larger than the rows that use it, so that waits until as many rows have
 * come as it has entries, which at worst doubles the least possible work. */
#include "expr/evaluator.h"

#include "expr/masks.h"
#include "expr/node.h"

struct Evaluator {
    Arena arena;
    Node root;
    const Context *ctx;
    const ColumnList *input; /* only while opening */
    size_t task;
};

static ptrdiff_t merge_columns(ptrdiff_t a, ptrdiff_t b)
{
    if (a == READS_NO_COLUMN || b == READS_NO_COLUMN)
        return a == READS_NO_COLUMN ? b : a;
    return a == b ? a : READS_SEVERAL_COLUMNS;
}

static void node_init(Evaluator *evaluator, Node *node, const Expr *expr)
{
    Arena *arena = &evaluator->arena;
    *node = (Node){.expr = expr, .column = READS_NO_COLUMN, .builder = builder_of(expr->type)};
    if (expr->kind == EXPR_COLUMN) {
        node->column = columns_find(evaluator->input, expr->column.id);
        assert(node->column >= 0);
    } else if (expr->kind == EXPR_CALL && call_is_always_null(expr)) {
        node->expr = expr_literal(arena, expr->type, VALUE_NULL);
    } else if (expr->kind == EXPR_CALL) {
        node->child_count = expr->args.count;
        node->children = ARENA_ARRAY(arena, Node, node->child_count);
        node->args = ARENA_ARRAY(arena, Vector *, node->child_count);
        node->is_volatile = expr->function->flags & FUNCTION_VOLATILE;
        node->call = (Call){.ctx = evaluator->ctx, .expr = expr, .task = evaluator->task};
        node->call.state = arena_alloc(arena, expr->function->state_bytes);
        node->call.args = node->args;
        node->call.arg_count = node->child_count;
    }
    for (size_t index = 0; index < node->child_count; index++) {
        Node *child = &node->children[index];
        node_init(evaluator, child, expr->args.items[index]);
        node->column = merge_columns(node->column, child->column);
        node->is_volatile |= child->is_volatile;
    }
    node->is_constant = node->column == READS_NO_COLUMN && !node->is_volatile;
    node->reads_one_text_column =
        node->column >= 0 && !node->is_volatile &&
        evaluator->input->items[node->column].type->storage == STORAGE_BYTES;
}

static void cache_clear(DictionaryCache *cache)
{
    vector_release(cache->dictionary);
    vector_release(cache->results);
    *cache = (DictionaryCache){0};
}

static void node_release(Node *node)
{
    for (size_t index = 0; index < node->child_count; index++)
        node_release(&node->children[index]);
    if (node->expr->kind == EXPR_CALL && node->expr->function->release)
        node->expr->function->release(node->call.state);
    vector_release(node->single);
    vector_release(node->repeated);
    cache_clear(&node->cache);
    builder_release(&node->builder);
    buffer_release(&node->call.text);
}

static Status read_column(const Node *node, const Rows *rows, Vector **out, Error *err)
{
    const Vector *column = rows->entries ? rows->entries : rows->batch->columns[node->column];
    if (rows->chosen)
        return vector_gather(column, rows->chosen, rows->count, out, err);
    *out = vector_retain(column);
    return STATUS_OK;
}

/* Points `call->valid` at the rows where no argument is NULL, in `*storage` if need be. */
static Status find_valid_rows(Call *call, uint8_t **storage, Error *err)
{
    call->valid = NULL;
    if (call->expr->function->flags & FUNCTION_SEES_NULLS)
        return STATUS_OK;
    for (size_t index = 0; index < call->arg_count; index++) {
        const uint8_t *valid = call->args[index]->valid;
        if (!valid || valid == call->valid || call_literal(call, index))
            continue;
        if (!call->valid) {
            call->valid = valid;
            continue;
        }
        if (!*storage) {
            TRY(mask_new(call->row_count, storage, err));
            call->valid = memcpy(*storage, call->valid, call->row_count);
        }
        mask_and(*storage, valid, call->row_count);
    }
    return STATUS_OK;
}

static Status run_kernel(Call *call, Vector **out, Error *err)
{
    const Function *function = call->expr->function;
    SCRATCH uint8_t *valid_storage = NULL;
    TRY(find_valid_rows(call, &valid_storage, err));
    OWNED(Vector) result = NULL;
    Status status = function->kernel ? function->kernel(call, &result, err)
                                     : call_each_row(call, function->row, &result, err);
    SCRATCH uint8_t *rejected = TAKE(call->rejected);
    TRY(status);
    const uint8_t *valid = call->valid;
    if (rejected) {
        for (size_t row = 0; row < call->row_count; row++)
            rejected[row] = !rejected[row] && call_row_is_valid(call, row);
        valid = rejected;
    }
    if (valid && valid != result->valid)
        return vector_mask(result, valid, out, err);
    *out = TAKE(result);
    return STATUS_OK;
}

static Status compute_single(Node *node, Error *err);

static bool passes_short(const Node *node, const Node *child)
{
    const Function *function = node->expr->function;
    return child->expr->kind == EXPR_LITERAL && !node->is_volatile &&
           ((function->flags & FUNCTION_SHORT_LITERALS) || !function->kernel);
}

static Status run_arguments(Node *node, const Rows *rows, Error *err)
{
    for (size_t index = 0; index < node->child_count; index++) {
        Node *child = &node->children[index];
        if (!passes_short(node, child)) {
            TRY(node_run(child, rows, &node->args[index], err));
            continue;
        }
        if (!child->single)
            TRY(compute_single(child, err));
        node->args[index] = child->single;
    }
    return STATUS_OK;
}

static Status prepare(Node *node, Error *err)
{
    const Function *function = node->expr->function;
    if (node->is_prepared || !function->prepare)
        return STATUS_OK;
    Status status = function->prepare(&node->call, err);
    node->is_prepared = status == STATUS_OK;
    if (status != STATUS_OK) { /* it may be tried again, on fewer rows */
        if (function->release)
            function->release(node->call.state);
        memset(node->call.state, 0, function->state_bytes);
    }
    return status;
}

/* After an argument has raised. Spark stops at a call's first NULL argument, so the fault may lie
 * in a row that it would not have reached. Returns the same error unless there are such rows. */
static Status find_rows_reached(const Node *node, uint8_t **out, Error *err)
{
    size_t count = node->call.row_count;
    if (node->expr->function->flags & FUNCTION_SEES_NULLS)
        return STATUS_DATA;
    SCRATCH uint8_t *reached = NULL;
    TRY(mask_new(count, &reached, err));
    memset(reached, 1, count);
    for (size_t index = 0; index < node->child_count && node->args[index]; index++)
        if (!call_literal(&node->call, index))
            mask_and(reached, node->args[index]->valid, count);
    if (!memchr(reached, 0, count))
        return STATUS_DATA;
    *out = TAKE(reached);
    return STATUS_OK;
}

static Status run_call(Node *node, const Rows *rows, Vector **out, Error *err)
{
    switch (node->expr->op) {
    case OP_AND:
    case OP_OR: return node_run_and_or(node, rows, out, err);
    case OP_CASE:
    case OP_COALESCE: return node_run_choice(node, rows, out, err);
    default: break;
    }
    node->call.row_count = rows->count;
    SCRATCH uint8_t *reached = NULL;
    Status status = run_arguments(node, rows, err);
    if (status == STATUS_DATA)
        status = find_rows_reached(node, &reached, err);
    if (status == STATUS_OK && !reached)
        status = prepare(node, err);
    if (status == STATUS_OK && !reached)
        status = run_kernel(&node->call, out, err);
    for (size_t index = 0; index < node->child_count; index++) {
        if (!passes_short(node, &node->children[index]))
            vector_release(node->args[index]);
        node->args[index] = NULL;
    }
    return reached ? node_run_or_null(node, rows, reached, out, err) : status;
}

static Status compute_single(Node *node, Error *err)
{
    const Expr *expr = node->expr;
    if (expr->kind == EXPR_LITERAL)
        return vector_repeat(expr->type, expr->value, 1, &node->single, err);
    return run_call(node, &(Rows){.count = 1}, &node->single, err);
}

static Status repeat_single(const Vector *single, size_t count, Vector **out, Error *err)
{
    if (!type_is_nested(single->type))
        return vector_repeat(single->type, vector_value(single, 0), count, out, err);
    SCRATCH uint32_t *zeros = memory_zalloc(count * sizeof *zeros);
    return zeros ? vector_gather(single, zeros, count, out, err) : error_no_memory(err);
}

static Status run_constant(Node *node, size_t count, Vector **out, Error *err)
{
    if (!node->single)
        TRY(compute_single(node, err));
    const Vector *longest = node->repeated ? node->repeated : node->single;
    if (longest->length < count) {
        vector_release(TAKE(node->repeated));
        TRY(repeat_single(node->single, count, &node->repeated, err));
        longest = node->repeated;
    }
    if (longest->length > count)
        return vector_slice(longest, 0, count, out, err);
    *out = vector_retain(longest);
    return STATUS_OK;
}

/* Each entry of `dictionary` in turn, and then `extra_count` NULLs. */
static Status list_entries(const Vector *dictionary, size_t extra_count, Vector **out, Error *err)
{
    OWNED(Vector) entries = NULL;
    TRY(vector_new_coded(dictionary, dictionary->length + extra_count, &entries, err));
    TRY(vector_add_validity(entries, err));
    for (size_t entry = 0; entry < entries->length; entry++) {
        entries->valid[entry] = entry < dictionary->length;
        entries->codes[entry] = entries->valid[entry] ? entry : 0;
    }
    *out = TAKE(entries);
    return STATUS_OK;
}

static Status code_text(const Vector *flat, Vector **out, Error *err)
{
    OWNED(Vector) dictionary = NULL;
    TRY(vector_new(flat->type, flat->length, &dictionary, err));
    for (size_t row = 0; row < flat->length; row++)
        TRY(vector_put_text(dictionary, row, vector_text(flat, row), err));
    TRY(list_entries(dictionary, 0, out, err));
    mask_and((*out)->valid, flat->valid, flat->length);
    return STATUS_OK;
}

static Status fill_cache(Node *node, Error *err)
{
    DictionaryCache *cache = &node->cache;
    OWNED(Vector) entries = NULL;
    OWNED(Vector) results = NULL;
    TRY(list_entries(cache->dictionary, 1, &entries, err));
    Status status =
        run_call(node, &(Rows){.count = entries->length, .entries = entries}, &results, err);
    if (status != STATUS_OK) {
        cache->raised = status != STATUS_NO_MEMORY && status != STATUS_CANCELLED;
        return cache->raised ? STATUS_OK : status;
    }
    if (results->type->storage == STORAGE_BYTES && !results->dictionary)
        return code_text(results, &cache->results, err);
    cache->results = TAKE(results);
    return STATUS_OK;
}

static Status look_up_results(const Vector *results, const Vector *column, Vector **out, Error *err)
{
    uint32_t null_entry = (uint32_t)results->length - 1;
    if (column->valid) {
        SCRATCH uint32_t *entries = NULL;
        TRY(RESERVE(entries, column->length, err));
        for (size_t row = 0; row < column->length; row++)
            entries[row] = column->valid[row] ? column->codes[row] : null_entry;
        return vector_gather(results, entries, column->length, out, err);
    }
    /* Usually only the result for NULL is NULL. This view spares the rows a validity. */
    OWNED(Vector) rest = NULL;
    TRY(vector_slice(results, 0, null_entry, &rest, err));
    if (rest->valid && !rest->owns_valid && !memchr(rest->valid, 0, null_entry))
        rest->valid = NULL;
    return vector_gather(rest, column->codes, column->length, out, err);
}

static Status run_coded(Node *node, const Rows *rows, const Vector *dictionary, Vector **out,
                        Error *err)
{
    DictionaryCache *cache = &node->cache;
    if (cache->dictionary != dictionary) {
        cache_clear(cache);
        cache->dictionary = vector_retain(dictionary);
    }
    cache->rows_seen += rows->count;
    if (!cache->results && !cache->raised && cache->rows_seen > dictionary->length)
        TRY(fill_cache(node, err));
    if (!cache->results)
        return run_call(node, rows, out, err);
    OWNED(Vector) column = NULL;
    TRY(read_column(node, rows, &column, err));
    return look_up_results(cache->results, column, out, err);
}

Status node_run(Node *node, const Rows *rows, Vector **out, Error *err)
{
    if (node->expr->kind == EXPR_COLUMN)
        return read_column(node, rows, out, err);
    if (node->is_constant)
        return run_constant(node, rows->count, out, err);
    if (node->reads_one_text_column && !rows->entries) {
        const Vector *dictionary = rows->batch->columns[node->column]->dictionary;
        if (dictionary)
            return run_coded(node, rows, dictionary, out, err);
    }
    return run_call(node, rows, out, err);
}

Status evaluator_open(const Context *ctx, const Expr *expr, const ColumnList *input, size_t task,
                      Evaluator **out, Error *err)
{
    Evaluator *evaluator = NULL;
    TRY(CREATE(evaluator, err));
    *evaluator = (Evaluator){.ctx = ctx, .input = input, .task = task};
    node_init(evaluator, &evaluator->root, expr);
    *out = evaluator;
    return STATUS_OK;
}

void evaluator_close(Evaluator *evaluator)
{
    if (!evaluator)
        return;
    node_release(&evaluator->root);
    arena_release(&evaluator->arena);
    memory_free(evaluator);
}

Status evaluator_run(Evaluator *evaluator, const Batch *batch, Vector **out, Error *err)
{
    if (batch->row_count == 0)
        return vector_repeat(evaluator->root.expr->type, VALUE_NULL, 0, out, err);
    return node_run(&evaluator->root, &(Rows){.batch = batch, .count = batch->row_count}, out, err);
}

Status evaluator_select(Evaluator *evaluator, const Batch *batch, uint32_t *rows, size_t *count,
                        Error *err)
{
    *count = 0;
    if (batch->row_count == 0)
        return STATUS_OK;
    SCRATCH uint8_t *passes = NULL;
    Rows all = {.batch = batch, .count = batch->row_count};
    TRY(mask_new(all.count, &passes, err));
    memset(passes, 1, all.count);
    TRY(node_narrow(&evaluator->root, &all, passes, err));
    *count = mask_to_rows(passes, all.count, rows);
    return STATUS_OK;
}

Status evaluate_once(const Context *ctx, const Expr *expr, const ColumnList *columns,
                     const Batch *batch, Vector **out, Error *err)
{
    OWNED(Evaluator) evaluator = NULL;
    TRY(evaluator_open(ctx, expr, columns, 0, &evaluator, err));
    return evaluator_run(evaluator, batch, out, err);
}
