/* Each branch of the OR has a join table, keyed by its equalities. A test of one side alone is an
 * equality too, with TRUE on the other side:
 *
 *     b.mail = p.mail OR (b.phone IS NULL AND b.name = p.name)
 *     build keys:  (b.mail)   (b.phone IS NULL, b.name)
 *     probe keys:  (p.mail)   (TRUE, p.name)
 *
 * A pair that several branches find belongs to the first of them. */
#include "exec/branch_index.h"

#include "exec/join.h"
#include "sql/logical_expr.h"

#define MAX_BRANCHES 16

typedef struct Branch {
    ExprList keys[2]; /* for PROBE and BUILD */
    LIST(bool) null_safe;
    JoinTable *table; /* of the keys, and then the build row that they come from */
    uint32_t *groups; /* of each build row */
} Branch;

struct BranchIndex {
    Arena arena;
    const Node *join;
    LIST(Branch) branches;
    bool compares_sides;
};

DEFINE_OWNED(BranchIndex, branch_index_close)

static bool is_of_side(const BranchIndex *index, const Expr *expr, int side)
{
    return expr_reads_only(expr, &index->join->plan->inputs.items[side]->output);
}

static bool add_key(BranchIndex *index, Branch *branch, const Expr *a, const Expr *b,
                    bool null_safe)
{
    for (int side = PROBE; side <= BUILD && type_equal(a->type, b->type); side++) {
        if (!is_of_side(index, a, side) || !is_of_side(index, b, !side))
            continue;
        LIST_PUSH(&index->arena, &branch->keys[side], a);
        LIST_PUSH(&index->arena, &branch->keys[!side], b);
        LIST_PUSH(&index->arena, &branch->null_safe, null_safe);
        index->compares_sides |= expr_reads_columns(a) && expr_reads_columns(b);
        return true;
    }
    return false;
}

static bool keep_branch(BranchIndex *index, Branch branch)
{
    LIST_PUSH(&index->arena, &index->branches, branch);
    return branch.null_safe.count && index->branches.count <= MAX_BRANCHES;
}

/* False if some branch has no key, so that any pair may meet it. */
static bool add_branches(BranchIndex *index, const Expr *condition)
{
    const Expr *const *args = condition->args.items;
    bool is_one_sided = is_of_side(index, condition, PROBE) || is_of_side(index, condition, BUILD);
    if (expr_is_op(condition, OP_OR) && !is_one_sided)
        return add_branches(index, args[0]) && add_branches(index, args[1]);
    if (expr_is_op(condition, OP_IN) && !is_one_sided) {
        for (size_t i = 1; i < condition->args.count; i++) {
            Branch branch = {0};
            add_key(index, &branch, args[0], args[i], false);
            if (!keep_branch(index, branch))
                return false;
        }
        return true;
    }
    Branch branch = {0};
    ExprList parts = {0};
    expr_split_and(&index->arena, condition, &parts);
    for (size_t i = 0; i < parts.count; i++) {
        const Expr *part = parts.items[i];
        if (!add_key(index, &branch, part, expr_boolean(&index->arena, true), false) &&
            expr_is_equality(part))
            add_key(index, &branch, part->args.items[0], part->args.items[1],
                    part->op == OP_NULL_SAFE_EQUAL);
    }
    return keep_branch(index, branch);
}

static bool find_branches(BranchIndex *index, const Expr *condition)
{
    ExprList parts = {0};
    expr_split_and(&index->arena, condition, &parts);
    for (size_t i = 0; i < parts.count; i++) {
        if (add_branches(index, parts.items[i]) && index->compares_sides)
            return true;
        index->branches.count = 0;
        index->compares_sides = false;
    }
    return false;
}

/* With room for one more column. `*out` is NULL if some row raises. */
static Status compute_keys(const BranchIndex *index, const Branch *branch, int side,
                           const Batch *rows, Batch **out, Error *err)
{
    const ExprList *exprs = &branch->keys[side];
    OWNED(Batch) keys = NULL;
    TRY(batch_new(exprs->count + 1, rows->row_count, &keys, err));
    for (size_t i = 0; i < exprs->count; i++) {
        TRY(join_try_values(index->join, side, exprs->items[i], rows, &keys->columns[i], err));
        if (!keys->columns[i])
            return STATUS_OK;
    }
    *out = TAKE(keys);
    return STATUS_OK;
}

/* Leaves the table NULL if some row raises. */
static Status make_table(BranchIndex *index, Branch *branch, const Batch *build, Error *err)
{
    OWNED(Batch) keys = NULL;
    TRY(compute_keys(index, branch, BUILD, build, &keys, err));
    if (!keys)
        return STATUS_OK;
    size_t key_count = branch->null_safe.count, row_count = build->row_count;
    TRY(vector_new(type_of(TYPE_INT), row_count, &keys->columns[key_count], err));
    for (size_t row = 0; row < row_count; row++)
        keys->columns[key_count]->i32[row] = (int32_t)row;
    RowShape shape = {.keys = ARENA_ARRAY(&index->arena, size_t, key_count),
                      .key_count = key_count};
    for (size_t i = 0; i < key_count; i++)
        shape.keys[i] = i;
    /* The table may reorder its rows, so their groups are looked up from the keys as they were. */
    OWNED(Batch) in_order = NULL;
    TRY(batch_select(keys, shape.keys, key_count, &in_order, err));
    TRY(join_table_open(index->join, &shape, TAKE(keys), &branch->table, err));
    TRY(RESERVE(branch->groups, row_count, err));
    join_table_find(branch->table, in_order->columns, row_count, branch->groups);
    return STATUS_OK;
}

Status branch_index_open(const Node *join, const Batch *build, BranchIndex **out, Error *err)
{
    const Expr *condition = join->plan->logical->join.condition;
    if (!condition || !expr_is_deterministic(condition) || !build->row_count)
        return STATUS_OK;
    OWNED(BranchIndex) index = NULL;
    TRY(CREATE(index, err));
    index->join = join;
    if (!find_branches(index, condition))
        return STATUS_OK;
    size_t branch_bytes = batch_size_bytes(build) + build->row_count * JOIN_TABLE_BYTES_PER_ROW;
    for (size_t i = 0; i < index->branches.count; i++) {
        if (branch_index_size_bytes(index) + branch_bytes > execution_task_budget(join->execution))
            return STATUS_OK;
        TRY(make_table(index, &index->branches.items[i], build, err));
        if (!index->branches.items[i].table)
            return STATUS_OK;
    }
    *out = TAKE(index);
    return STATUS_OK;
}

void branch_index_close(BranchIndex *index)
{
    if (!index)
        return;
    for (size_t i = 0; i < index->branches.count; i++) {
        join_table_close(index->branches.items[i].table);
        memory_free(index->branches.items[i].groups);
    }
    arena_release(&index->arena);
    memory_free(index);
}

size_t branch_index_size_bytes(const BranchIndex *index)
{
    size_t size_bytes = 0;
    for (size_t i = 0; i < index->branches.count; i++) {
        const Branch *branch = &index->branches.items[i];
        if (branch->table)
            size_bytes += join_table_size_bytes(branch->table) + memory_capacity(branch->groups);
    }
    return size_bytes;
}

Status branch_index_find(const BranchIndex *index, const Batch *probe, BranchHits *hits, Error *err)
{
    size_t row_count = hits->row_count = probe->row_count;
    TRY(RESERVE(hits->groups, index->branches.count * row_count, err));
    hits->pair_count = 0;
    for (size_t i = 0; i < index->branches.count; i++) {
        const Branch *branch = &index->branches.items[i];
        OWNED(Batch) keys = NULL;
        TRY(compute_keys(index, branch, PROBE, probe, &keys, err));
        if (!keys) {
            hits->pair_count = UINT64_MAX;
            break;
        }
        uint32_t *groups = hits->groups + i * row_count;
        join_table_find(branch->table, keys->columns, row_count, groups);
        for (size_t key = 0; key < branch->null_safe.count; key++)
            if (!branch->null_safe.items[key])
                unmatch_nulls(keys->columns[key], groups);
        BuildRows rows = join_table_rows(branch->table);
        for (size_t row = 0; row < row_count; row++)
            hits->pair_count += group_size(&rows, groups[row]);
    }
    return STATUS_OK;
}

static bool is_found_before(const BranchIndex *index, const BranchHits *hits, size_t branch,
                            size_t probe_row, uint32_t build_row)
{
    for (size_t i = 0; i < branch; i++) {
        uint32_t group = hits->groups[i * hits->row_count + probe_row];
        if (group != ROW_NONE && group == index->branches.items[i].groups[build_row])
            return true;
    }
    return false;
}

size_t branch_index_list(const BranchIndex *index, const BranchHits *hits, size_t row,
                         size_t *place, size_t limit, uint32_t *build_rows)
{
    size_t count = 0, passed = 0;
    for (size_t i = 0; i < index->branches.count; i++) {
        uint32_t group = hits->groups[i * hits->row_count + row];
        if (group == ROW_NONE)
            continue;
        BuildRows rows = join_table_rows(index->branches.items[i].table);
        const int32_t *origins = rows.batch->columns[rows.batch->column_count - 1]->i32;
        size_t first = group_start(&rows, group), size = group_size(&rows, group);
        for (; *place < passed + size; ++*place) {
            if (count == limit)
                return count;
            build_rows[count] = (uint32_t)origins[build_row(&rows, first + *place - passed)];
            count += !is_found_before(index, hits, i, row, build_rows[count]);
        }
        passed += size;
    }
    *place = 0;
    return count;
}
