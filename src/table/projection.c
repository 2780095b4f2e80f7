/* A dataset that shows only some columns of another, by renumbering those of each request. */
#include "table/projection.h"

typedef struct Projection {
    Dataset dataset;
    Dataset *whole;
    IndexList columns;
} Projection;

typedef struct ProjectedReader {
    FileReader reader;
    FileReader *inner;
    Arena arena; /* holds the renumbered request */
} ProjectedReader;

static Status describe(Dataset *dataset, size_t file, FileFacts *out, Error *err)
{
    Dataset *whole = ((Projection *)dataset)->whole;
    return whole->describe(whole, file, out, err);
}

static Status describe_column(Dataset *dataset, FactsRequest request, ColumnFacts *out, Error *err)
{
    Projection *projection = (Projection *)dataset;
    request.column = projection->columns.items[request.column];
    return projection->whole->describe_column(projection->whole, request, out, err);
}

static const Predicate *renumber(Arena *arena, const Predicate *predicate, const IndexList *columns)
{
    if (!predicate)
        return NULL;
    Predicate *copy = arena_copy(arena, predicate, sizeof *predicate);
    if (copy->kind == PREDICATE_AND || copy->kind == PREDICATE_OR) {
        copy->left = renumber(arena, copy->left, columns);
        copy->right = renumber(arena, copy->right, columns);
    } else {
        copy->column = columns->items[copy->column];
    }
    return copy;
}

static Status reader_advance(FileReader *reader, size_t *row_count, Error *err)
{
    FileReader *inner = ((ProjectedReader *)reader)->inner;
    TRY(inner->advance(inner, row_count, err));
    reader->first_row = inner->first_row;
    reader->pieces_read = inner->pieces_read;
    return STATUS_OK;
}

static Status reader_column(FileReader *reader, size_t index, const uint32_t *rows, size_t count,
                            Vector **out, Error *err)
{
    FileReader *inner = ((ProjectedReader *)reader)->inner;
    return inner->column(inner, index, rows, count, out, err);
}

static void reader_close(FileReader *reader)
{
    ProjectedReader *projected = (ProjectedReader *)reader;
    file_reader_close(projected->inner);
    arena_release(&projected->arena);
    memory_free(projected);
}

static Status read_projected(Dataset *dataset, const ReadRequest *request, FileReader **out,
                             Error *err)
{
    Projection *projection = (Projection *)dataset;
    ProjectedReader *projected;
    TRY(CREATE(projected, err));
    projected->reader = (FileReader){reader_advance, reader_column, reader_close};
    OWNED(FileReader) reader = &projected->reader;

    size_t *columns = ARENA_ARRAY(&projected->arena, size_t, request->column_count);
    for (size_t index = 0; index < request->column_count; index++)
        columns[index] = projection->columns.items[request->columns[index]];
    ReadRequest *inner = arena_copy(&projected->arena, request, sizeof *request);
    inner->columns = columns;
    inner->predicate = renumber(&projected->arena, request->predicate, &projection->columns);
    TRY(projection->whole->read(projection->whole, inner, &projected->inner, err));
    *out = TAKE(reader);
    return STATUS_OK;
}

Dataset *dataset_project(Arena *arena, Dataset *whole, IndexList columns)
{
    Dataset dataset = {type_select(arena, whole->schema, &columns), describe, describe_column,
                       read_projected};
    return &ARENA_NEW(arena, Projection, dataset, whole, columns)->dataset;
}

const Type *type_select(Arena *arena, const Type *schema, const IndexList *columns)
{
    Field *fields = ARENA_ARRAY(arena, Field, columns->count);
    for (size_t index = 0; index < columns->count; index++)
        fields[index] = schema->fields[columns->items[index]];
    return type_struct(arena, fields, columns->count);
}
