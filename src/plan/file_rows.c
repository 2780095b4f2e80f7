#include "plan/file_rows.h"

#include "io/prefetch.h"

Status for_each_file(const Context *ctx, const FileSet *files, size_t task_count, TaskFn run,
                     void *state, Error *err)
{
    if (!task_count)
        return STATUS_OK;
    Context waiting = context_for_waiting(ctx, &files->files[0].info);
    return parallel_for(&waiting, task_count, run, state, err);
}

const Value *file_partition_value(const TableDescription *table, const TableFile *file,
                                  size_t field)
{
    size_t data_count = description_data_count(table);
    return field < data_count ? NULL : &file->partition[field - data_count];
}

Status file_rows_init(FileRows *rows, const TableDescription *table, Dataset *dataset,
                      const TableFile *file, IndexList fields, Error *err)
{
    *rows = (FileRows){.table = table, .file = file, .fields = fields};
    IndexList stored = {0};
    for (size_t i = 0; i < fields.count; i++)
        if (!file_partition_value(table, file, fields.items[i]))
            LIST_PUSH(&rows->arena, &stored, fields.items[i]);
    FileFacts facts;
    TRY(dataset->describe(dataset, file->index, &facts, err));
    ReadRequest *request =
        ARENA_NEW(&rows->arena, ReadRequest, .file = file->index, .piece_count = facts.piece_count,
                  .columns = stored.items, .column_count = stored.count, .buffer_bytes = MIB);
    return dataset->read(dataset, request, &rows->reader, err);
}

void file_rows_release(FileRows *rows)
{
    file_reader_close(TAKE(rows->reader));
    arena_release(&rows->arena);
}

Status file_rows_next(FileRows *rows, Batch **out, Error *err)
{
    FileReader *reader = rows->reader;
    size_t row_count, stored_count = 0;
    TRY(reader->advance(reader, &row_count, err));
    if (!row_count)
        return STATUS_OK;
    TRY(batch_new(rows->fields.count, row_count, out, err));
    for (size_t i = 0; i < rows->fields.count; i++) {
        size_t field = rows->fields.items[i];
        const Value *value = file_partition_value(rows->table, rows->file, field);
        Vector **column = &(*out)->columns[i];
        if (value)
            TRY(vector_repeat(rows->table->schema->fields[field].type, *value, row_count, column,
                              err));
        else
            TRY(reader->column(reader, stored_count++, NULL, row_count, column, err));
    }
    return STATUS_OK;
}
