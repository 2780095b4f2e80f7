/* Open addressing, a step of rows at a time. A slot holds the top half of a key's hash and the
 * key's number; the keys themselves lie in columns. Each step first walks every row to a slot that
 * is empty or has its hash, and then checks the candidates column by column, so the loops are
 * short, have one type each, and overlap their cache misses.
 *
 * Keys with few possible values are hashed only once each, and then found by key_cells.c. */
#include "vector/key_table.h"

#include "vector/builder.h"
#include "vector/compare.h"
#include "vector/hash.h"
#include "vector/key_cells.h"

#define STEP 1024
#define MIN_SLOT_BITS 6
#define MAX_SLOT_BITS 32
#define CACHED_SLOT_BITS 15
/* A call with more rows is a whole input, whose scratch memory nobody has budgeted. */
#define MAX_CELLED_ROWS 131072

typedef struct Slot {
    uint32_t tag;
    uint32_t id; /* ROW_NONE: empty */
} Slot;

struct KeyTable {
    BatchBuilder keys;
    Slot *slots;
    int slot_bits;
    KeyCells cells;
};

/* Rows of one step that are not yet settled. */
typedef struct Probes {
    size_t count;
    uint32_t rows[STEP], tags[STEP], positions[STEP], candidates[STEP];
} Probes;

static Status resize(KeyTable *table, int slot_bits, Error *err)
{
    if (slot_bits > MAX_SLOT_BITS)
        return error_set(err, STATUS_LIMIT, "too many distinct keys for one task");
    size_t mask = ((size_t)1 << slot_bits) - 1;
    Slot *slots = NULL;
    TRY(RESERVE(slots, mask + 1, err));
    memset(slots, 0xff, (mask + 1) * sizeof *slots);
    /* Closing the old slots up first saves a branch that cannot be predicted. */
    size_t count = 0;
    for (size_t i = 0, end = table->slots ? (size_t)1 << table->slot_bits : 0; i < end; i++) {
        Slot slot = table->slots[count] = table->slots[i];
        count += slot.id != ROW_NONE;
    }
    for (size_t i = 0; i < count; i++) {
        size_t position = table->slots[i].tag >> (32 - slot_bits);
        while (slots[position].id != ROW_NONE)
            position = (position + 1) & mask;
        slots[position] = table->slots[i];
    }
    memory_free(table->slots);
    table->slots = slots;
    table->slot_bits = slot_bits;
    return STATUS_OK;
}

/* A collision costs a mispredicted branch, so a table that fits the cache is kept emptier. */
static size_t capacity_of(int slot_bits)
{
    return (size_t)1 << (slot_bits - (slot_bits < CACHED_SLOT_BITS ? 2 : 1));
}

static Status make_room(KeyTable *table, size_t count, Error *err)
{
    int slot_bits = MAX(table->slot_bits, MIN_SLOT_BITS);
    while (capacity_of(slot_bits) < count && slot_bits <= MAX_SLOT_BITS)
        slot_bits++;
    return slot_bits == table->slot_bits ? STATUS_OK : resize(table, slot_bits, err);
}

Status key_table_open(const Type *const *types, size_t key_count, KeyTable **out, Error *err)
{
    OWNED(KeyTable) table = NULL;
    TRY(CREATE(table, err));
    TRY(batch_builder_init(&table->keys, types, key_count, err));
    TRY(key_table_expect(table, 0, err));
    *out = TAKE(table);
    return STATUS_OK;
}

void key_table_close(KeyTable *table)
{
    if (!table)
        return;
    batch_builder_release(&table->keys);
    key_cells_release(&table->cells);
    memory_free(table->slots);
    memory_free(table);
}

Status key_table_expect(KeyTable *table, size_t count, Error *err)
{
    TRY(batch_builder_expect(&table->keys, count, err));
    return make_room(table, count, err);
}

static void begin_step(const KeyTable *table, Vector *const *keys, size_t start, size_t count,
                       Probes *probes)
{
    uint64_t hashes[STEP];
    hash_keys_at(keys, table->keys.column_count, start, count, hashes);
    probes->count = count;
    int shift = 32 - table->slot_bits;
    for (size_t i = 0; i < count; i++) {
        probes->rows[i] = (uint32_t)(start + i);
        probes->tags[i] = (uint32_t)(hashes[i] >> 32);
        probes->positions[i] = probes->tags[i] >> shift;
    }
}

/* Walks each row to a candidate, which stays in `probes`, or to an empty slot. With `fresh` the row
 * takes that slot and is listed there; without, its key is absent. Returns how many are fresh. */
static ALWAYS_INLINE size_t walk(const KeyTable *table, Probes *restrict probes,
                                 uint32_t *restrict ids, uint32_t *restrict fresh)
{
    enum { PREFETCH_AHEAD = 24 };
    Slot *slots = table->slots;
    uint32_t mask = (uint32_t)(((size_t)1 << table->slot_bits) - 1);
    size_t kept = 0, fresh_count = 0, count = probes->count;
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(&slots[probes->positions[MIN(i + PREFETCH_AHEAD, count - 1)]]);
        uint32_t row = probes->rows[i], tag = probes->tags[i], position = probes->positions[i];
        Slot slot = slots[position];
        while (UNLIKELY((slot.tag != tag) & (slot.id != ROW_NONE))) {
            position = (position + 1) & mask;
            slot = slots[position];
        }
        ids[row] = slot.id;
        if (fresh && slot.id == ROW_NONE) {
            ids[row] = (uint32_t)(table->keys.row_count + fresh_count);
            slots[position] = (Slot){tag, ids[row]};
            fresh[fresh_count++] = row;
        }
        probes->rows[kept] = row;
        probes->tags[kept] = tag;
        probes->positions[kept] = position;
        probes->candidates[kept] = slot.id;
        kept += slot.id != ROW_NONE;
    }
    probes->count = kept;
    return fresh_count;
}

/* Leaves in `probes` the rows whose candidate only shared their hash, moved on by one slot. */
static void check_candidates(const KeyTable *table, Vector *const *keys, Probes *probes)
{
    uint8_t same[STEP];
    memset(same, 1, probes->count);
    for (size_t i = 0; i < table->keys.column_count; i++)
        vector_match(keys[i], probes->rows, table->keys.columns[i].vector, probes->candidates,
                     probes->count, same);
    uint32_t mask = (uint32_t)(((size_t)1 << table->slot_bits) - 1);
    size_t kept = 0, count = memchr(same, 0, probes->count) ? probes->count : 0;
    for (size_t i = 0; i < count; i++) {
        if (same[i])
            continue;
        probes->rows[kept] = probes->rows[i];
        probes->tags[kept] = probes->tags[i];
        probes->positions[kept++] = (probes->positions[i] + 1) & mask;
    }
    probes->count = kept;
}

static Status add_by_hash(KeyTable *table, Vector *const *keys, size_t row_count, uint32_t *ids,
                          Error *err)
{
    Probes probes;
    uint32_t fresh[STEP];
    for (size_t start = 0; start < row_count; start += STEP) {
        size_t count = MIN(STEP, row_count - start);
        TRY(make_room(table, table->keys.row_count + count, err));
        begin_step(table, keys, start, count, &probes);
        while (probes.count) {
            size_t fresh_count = walk(table, &probes, ids, fresh);
            for (size_t i = 0; fresh_count && i < table->keys.column_count; i++)
                TRY(builder_append_rows(&table->keys.columns[i], keys[i], fresh, fresh_count, err));
            table->keys.row_count += fresh_count;
            check_candidates(table, keys, &probes);
        }
    }
    return STATUS_OK;
}

/* Returns whether every cell had a number. */
static KERNEL bool read_cells(const uint32_t *direct_ids, const uint32_t *cells, size_t count,
                              uint32_t *restrict ids)
{
#pragma GCC unroll 4
    for (size_t row = 0; row < count; row++)
        ids[row] = direct_ids[cells[row]];
    uint32_t largest = 0;
    for (size_t row = 0; row < count; row++)
        largest = MAX(largest, ids[row]);
    return largest != ROW_NONE;
}

/* Sends one row of each new cell through the hash table. */
static Status number_new_cells(KeyTable *table, Vector *const *keys, const uint32_t *cells,
                               size_t row_count, uint32_t *ids, Error *err)
{
    SCRATCH uint32_t *rows = NULL;
    OWNED(Batch) chosen = NULL;
    size_t count = 0, key_count = table->keys.column_count;
    TRY(RESERVE(rows, row_count, err));
    for (size_t row = 0; row < row_count; row++) {
        rows[count] = (uint32_t)row;
        count += table->cells.ids[cells[row]] == ROW_NONE;
        table->cells.ids[cells[row]] = MIN(table->cells.ids[cells[row]], ROW_NONE - 1);
    }
    TRY(batch_new(key_count, count, &chosen, err));
    for (size_t i = 0; i < key_count; i++)
        TRY(vector_gather(keys[i], rows, count, &chosen->columns[i], err));
    TRY(add_by_hash(table, chosen->columns, count, ids, err));
    for (size_t i = 0; i < count; i++)
        table->cells.ids[cells[rows[i]]] = ids[i];
    read_cells(table->cells.ids, cells, row_count, ids);
    return STATUS_OK;
}

/* Where most rows of a lone key are NULL, only one of those goes through the table. */
static Status add_mostly_null(KeyTable *table, const Vector *key, uint32_t *ids, Error *err)
{
    SCRATCH uint32_t *rows = NULL;
    SCRATCH uint32_t *found = NULL;
    OWNED(Vector) chosen = NULL;
    TRY(RESERVE(rows, key->length, err));
    size_t count = mask_to_rows(key->valid, key->length, rows);
    rows[count] = (uint32_t)((const uint8_t *)memchr(key->valid, 0, key->length) - key->valid);
    TRY(vector_gather(key, rows, count + 1, &chosen, err));
    TRY(RESERVE(found, count + 1, err));
    TRY(add_by_hash(table, &chosen, count + 1, found, err));
    for (size_t row = 0, length = key->length, null_id = found[count]; row < length; row++)
        ids[row] = (uint32_t)null_id;
    for (size_t i = 0; i < count; i++)
        ids[rows[i]] = found[i];
    return STATUS_OK;
}

static KERNEL bool is_mostly_null(const Vector *key)
{
    uint32_t valid_count = 0;
    for (size_t row = 0; key->valid && row < key->length; row++)
        valid_count += key->valid[row];
    return key->valid && valid_count < key->length / 2;
}

Status key_table_add(KeyTable *table, Vector *const *keys, size_t row_count, uint32_t *ids,
                     Error *err)
{
    size_t key_count = table->keys.column_count;
    SCRATCH uint32_t *cells = NULL;
    bool fit = false;
    if (row_count <= MAX_CELLED_ROWS) {
        TRY(RESERVE(cells, row_count, err));
        TRY(key_cells_find(&table->cells, keys, key_count, row_count, cells, &fit, err));
    }
    if (!fit && key_count == 1 && keys[0]->length == row_count && row_count <= MAX_CELLED_ROWS &&
        is_mostly_null(keys[0]))
        return add_mostly_null(table, keys[0], ids, err);
    if (!fit)
        return add_by_hash(table, keys, row_count, ids, err);
    if (read_cells(table->cells.ids, cells, row_count, ids))
        return STATUS_OK;
    return number_new_cells(table, keys, cells, row_count, ids, err);
}

void key_table_find(const KeyTable *table, Vector *const *keys, size_t row_count, uint32_t *ids)
{
    const Vector *only = table->keys.column_count == 1 ? keys[0] : NULL;
    if (only && only->dictionary && !only->valid &&
        only->dictionary->length <= MIN(STEP, row_count / 2)) {
        uint32_t entry_ids[STEP];
        key_table_find(table, &only->dictionary, only->dictionary->length, entry_ids);
        read_cells(entry_ids, only->codes, row_count, ids);
        return;
    }
    Probes probes;
    for (size_t start = 0; start < row_count; start += STEP) {
        begin_step(table, keys, start, MIN(STEP, row_count - start), &probes);
        while (probes.count) {
            walk(table, &probes, ids, NULL);
            check_candidates(table, keys, &probes);
        }
    }
}

size_t key_table_count(const KeyTable *table)
{
    return table->keys.row_count;
}

size_t key_table_size_bytes(const KeyTable *table)
{
    return memory_capacity(table->slots) + memory_capacity(table->cells.ids) +
           memory_capacity(table->cells.tenants) + batch_builder_size_bytes(&table->keys);
}

Status key_table_take_keys(KeyTable *table, Vector **keys, Error *err)
{
    memory_free(TAKE(table->slots));
    for (size_t i = 0; i < table->keys.column_count; i++)
        TRY(builder_finish(&table->keys.columns[i], &keys[i], err));
    return STATUS_OK;
}
