/* Boils a workload's joins down to one for each pair of tables and keys. */
#include <stdlib.h>

#include "advice/doctor_joins.h"

typedef struct Gathering {
    Command *command;
    Exam *exams;
    size_t exam_count;
    LIST(JoinTable *) tables;
    TableJoins *joins;
} Gathering;

/* `*out` stays NULL for files that the user did not name. */
static Status find_exam(Gathering *gathering, const ScanUse *use, Exam **out, Error *err)
{
    for (size_t i = 0; i < gathering->exam_count; i++)
        if (gathering->exams[i].target == use->target)
            *out = &gathering->exams[i];
    const LogicalScan *scan = &use->node->scan;
    Command *command = gathering->command;
    for (size_t i = 0; !*out && i < command->found.count; i++) {
        const Found *found = command->found.items[i];
        if (found->origin != ORIGIN_CATALOG || found->relation.table != scan->table)
            continue;
        *out = ARENA_NEW(&command->arena, Exam, command, &command->arena, .table = scan->table,
                         .entry = found->entry, .is_declared = true,
                         .name = spell_table_name(&command->arena, found->entry.name));
        TRY(table_stored_bytes(scan->table, &(*out)->size_bytes, err));
    }
    return STATUS_OK;
}

static Status find_join_table(Gathering *gathering, const ScanUse *use, JoinTable **out, Error *err)
{
    Arena *arena = &gathering->command->arena;
    const Table *scanned = use->node->scan.table;
    for (size_t i = 0; i < gathering->tables.count; i++)
        if (gathering->tables.items[i]->scanned == scanned)
            *out = gathering->tables.items[i];
    Exam *exam = NULL;
    if (!*out && !table_is_delta(scanned))
        TRY(find_exam(gathering, use, &exam, err));
    /* The table that a path was found to be declared as may have other columns. */
    if (!exam || !type_equal(exam->table->description.schema, scanned->description.schema))
        return STATUS_OK;
    *out = ARENA_NEW(arena, JoinTable, exam, scanned, *exam_layout(exam));
    LIST_PUSH(arena, &gathering->tables, *out);
    return STATUS_OK;
}

static bool has_pair(const KeyPairs *keys, size_t first, size_t second)
{
    for (size_t i = 0; i < keys->count; i++)
        if (keys->items[i].fields[0] == first && keys->items[i].fields[1] == second)
            return true;
    return false;
}

static bool is_same_join(const TableJoin *a, const TableJoin *b, bool mirrored)
{
    bool same = a->tables[0] == b->tables[mirrored] && a->tables[1] == b->tables[!mirrored] &&
                a->keys.count == b->keys.count && a->is_null_safe == b->is_null_safe;
    for (size_t i = 0; same && i < b->keys.count; i++)
        same = has_pair(&a->keys, b->keys.items[i].fields[mirrored],
                        b->keys.items[i].fields[!mirrored]);
    return same;
}

static void merge_join(Gathering *gathering, const TableJoin *join)
{
    for (size_t i = 0; i < gathering->joins->count; i++) {
        TableJoin *known = &gathering->joins->items[i];
        if (is_same_join(known, join, false) || is_same_join(known, join, true)) {
            known->query_count++;
            known->read_bytes += join->read_bytes;
            known->may_shuffle |= join->may_shuffle;
            return;
        }
    }
    LIST_PUSH(&gathering->command->arena, gathering->joins, *join);
}

/* False if the query itself converts keys that have one type, which no layout can serve. */
static bool read_keys(Arena *arena, const JoinUse *use, TableJoin *join)
{
    bool types_differ = false;
    for (size_t i = 0; i < use->sides[0].columns.count; i++) {
        KeyPair pair = {{use->sides[0].columns.items[i], use->sides[1].columns.items[i]}};
        types_differ |=
            !type_equal(join->tables[0]->scanned->description.schema->fields[pair.fields[0]].type,
                        join->tables[1]->scanned->description.schema->fields[pair.fields[1]].type);
        if (!has_pair(&join->keys, pair.fields[0], pair.fields[1]))
            LIST_PUSH(arena, &join->keys, pair);
    }
    for (size_t i = 0; i < use->node->join.keys.count; i++)
        join->is_null_safe |= use->node->join.keys.items[i].null_safe;
    return types_differ || !(use->is_cast[0] || use->is_cast[1]);
}

static Status add_join(Gathering *gathering, const WorkloadQuery *query, const JoinUse *use,
                       Error *err)
{
    TableJoin join = {.query = query, .query_count = 1, .may_shuffle = true};
    if (!use->sides[0].scan->target && !use->sides[1].scan->target)
        return STATUS_OK;
    for (size_t side = 0; side < 2; side++) {
        TRY(find_join_table(gathering, use->sides[side].scan, &join.tables[side], err));
        if (!join.tables[side])
            return STATUS_OK;
        uint64_t size_bytes = file_set_bytes(use->sides[side].scan->node->scan.files);
        join.read_bytes += size_bytes;
        join.may_shuffle &= (int64_t)size_bytes > gathering->command->ctx.settings.broadcast_bytes;
    }
    if (read_keys(&gathering->command->arena, use, &join))
        merge_join(gathering, &join);
    return STATUS_OK;
}

static int heavier_first(const void *a, const void *b)
{
    const TableJoin *x = a, *y = b;
    if (x->read_bytes != y->read_bytes)
        return x->read_bytes < y->read_bytes ? 1 : -1;
    return (x->query > y->query) - (x->query < y->query);
}

Status gather_joins(Exam *exams, size_t count, const Workload *workload, TableJoins *out,
                    Error *err)
{
    Gathering gathering = {exams->command, exams, count, .joins = out};
    for (size_t i = 0; i < workload->queries.count; i++) {
        const WorkloadQuery *query = &workload->queries.items[i];
        for (size_t at = 0; at < query->joins.count; at++)
            TRY(add_join(&gathering, query, &query->joins.items[at], err));
    }
    if (out->count > 1)
        qsort(out->items, out->count, sizeof *out->items, heavier_first);
    return STATUS_OK;
}
