/* Files put together field by field: forms that no current writer makes, and sizes that lie. */
#include "base/thrift.h"
#include "format/parquet/metadata.h"
#include "format/parquet/parquet.h"
#include "support/parquet_reading.h"
#include "support/testing.h"

#define BYTES(literal) ((Str){literal, sizeof(literal) - 1})

/* One column in one page. A chunk's and a row group's counts are the page's unless they are set. */
typedef struct Forgery {
    PhysicalType physical;
    Repetition repetition;
    int32_t value_count, plain_bytes, dictionary_count;
    int64_t row_count, chunk_count;
    Codec codec;
    Encoding encoding, level_encoding;
    Str dictionary, page;
    Str min, max;
    bool has_legacy_bounds, has_order;
} Forgery;

static void put_page(Buffer *file, const Forgery *forgery, PageType type)
{
    bool is_data = type == PAGE_DATA;
    Str body = is_data ? forgery->page : forgery->dictionary;
    Encoding levels = forgery->level_encoding ? forgery->level_encoding : ENCODING_RLE;
    ThriftWriter writer = {.out = file};
    thrift_begin_struct(&writer, THRIFT_ITEM);
    thrift_put_i32(&writer, PAGE_HEADER_TYPE, type);
    thrift_put_i32(&writer, PAGE_HEADER_UNCOMPRESSED_SIZE,
                   forgery->plain_bytes ? forgery->plain_bytes : (int32_t)body.size);
    thrift_put_i32(&writer, PAGE_HEADER_COMPRESSED_SIZE, (int32_t)body.size);
    thrift_begin_struct(&writer, is_data ? PAGE_HEADER_DATA : PAGE_HEADER_DICTIONARY);
    thrift_put_i32(&writer, DATA_PAGE_NUM_VALUES,
                   is_data ? forgery->value_count : forgery->dictionary_count);
    thrift_put_i32(&writer, DATA_PAGE_ENCODING, is_data ? forgery->encoding : ENCODING_PLAIN);
    if (is_data) {
        thrift_put_i32(&writer, DATA_PAGE_DEFINITION_ENCODING, levels);
        thrift_put_i32(&writer, DATA_PAGE_REPETITION_ENCODING, levels);
    }
    thrift_end_struct(&writer);
    thrift_end_struct(&writer);
    buffer_append_str(file, body);
}

static void put_schema(ThriftWriter *writer, const Forgery *forgery)
{
    thrift_begin_list(writer, FILE_META_SCHEMA, THRIFT_STRUCT, 2);
    thrift_begin_struct(writer, THRIFT_ITEM);
    thrift_put_i32(writer, ELEMENT_NUM_CHILDREN, 1);
    thrift_end_struct(writer);
    thrift_begin_struct(writer, THRIFT_ITEM);
    thrift_put_i32(writer, ELEMENT_TYPE, forgery->physical);
    thrift_put_i32(writer, ELEMENT_REPETITION, forgery->repetition);
    thrift_put_binary(writer, ELEMENT_NAME, str_of("x"));
    thrift_end_struct(writer);
}

static void put_row_group(ThriftWriter *writer, const Forgery *forgery, size_t data_end)
{
    thrift_begin_list(writer, FILE_META_ROW_GROUPS, THRIFT_STRUCT, 1);
    thrift_begin_struct(writer, THRIFT_ITEM);
    thrift_begin_list(writer, ROW_GROUP_COLUMNS, THRIFT_STRUCT, 1);
    thrift_begin_struct(writer, THRIFT_ITEM);
    thrift_begin_struct(writer, CHUNK_META_DATA);
    thrift_put_i32(writer, COLUMN_META_CODEC, forgery->codec);
    thrift_put_i64(writer, COLUMN_META_NUM_VALUES,
                   forgery->chunk_count ? forgery->chunk_count : forgery->value_count);
    thrift_put_i64(writer, COLUMN_META_TOTAL_COMPRESSED_SIZE,
                   (int64_t)data_end - PARQUET_MAGIC_BYTES);
    thrift_put_i64(writer, COLUMN_META_DATA_PAGE_OFFSET, PARQUET_MAGIC_BYTES);
    if (forgery->dictionary.data)
        thrift_put_i64(writer, COLUMN_META_DICTIONARY_PAGE_OFFSET, PARQUET_MAGIC_BYTES);
    if (forgery->min.data) {
        bool is_legacy = forgery->has_legacy_bounds;
        thrift_begin_struct(writer, COLUMN_META_STATISTICS);
        thrift_put_binary(writer, is_legacy ? STATISTICS_LEGACY_MAX : STATISTICS_MAX_VALUE,
                          forgery->max);
        thrift_put_binary(writer, is_legacy ? STATISTICS_LEGACY_MIN : STATISTICS_MIN_VALUE,
                          forgery->min);
        thrift_end_struct(writer);
    }
    thrift_end_struct(writer);
    thrift_end_struct(writer);
    thrift_put_i64(writer, ROW_GROUP_NUM_ROWS,
                   forgery->row_count ? forgery->row_count : forgery->value_count);
    thrift_end_struct(writer);
}

static void put_file(Buffer *file, const Forgery *forgery)
{
    buffer_append_text(file, PARQUET_MAGIC);
    if (forgery->dictionary.data)
        put_page(file, forgery, PAGE_DICTIONARY);
    put_page(file, forgery, PAGE_DATA);
    size_t data_end = file->size;
    ThriftWriter writer = {.out = file};
    thrift_begin_struct(&writer, THRIFT_ITEM);
    put_schema(&writer, forgery);
    put_row_group(&writer, forgery, data_end);
    if (forgery->has_order) {
        thrift_begin_list(&writer, FILE_META_COLUMN_ORDERS, THRIFT_STRUCT, 1);
        thrift_begin_struct(&writer, THRIFT_ITEM);
        thrift_begin_struct(&writer, COLUMN_ORDER_TYPE_DEFINED);
        thrift_end_struct(&writer);
        thrift_end_struct(&writer);
    }
    thrift_end_struct(&writer);
    uint32_t footer_bytes = (uint32_t)(file->size - data_end);
    buffer_append(file, &footer_bytes, sizeof footer_bytes);
    buffer_append_text(file, PARQUET_MAGIC);
}

/* Reads the file, and compares its column with `wanted` unless that is NULL. */
static Status read_forgery(Forgery forgery, const Predicate *predicate, const char *wanted)
{
    SCOPED(Buffer) bytes = {0};
    put_file(&bytes, &forgery);
    MemoryFile file;
    memory_file_init(&file, "forged.parquet", buffer_str(&bytes));
    Context ctx = testing_context();
    ctx.settings.memory_limit_bytes = 16 * MIB;
    SCOPED(Arena) arena = {0};
    Dataset *dataset;
    OWNED(Batch) rows = NULL;
    TRY(parquet_open_dataset(&ctx, &arena, &(DatasetRequest){&file.info, 1}, &dataset, &failure));
    TRY(parquet_scan(dataset, (ScanChoices){.predicate = predicate}, &rows, &failure));
    ColumnFacts facts;
    TRY(dataset->describe_column(dataset, (FactsRequest){0, 0, 0, WHOLE_FILE, true}, &facts,
                                 &failure));
    assert_int_equal(facts.distinct_count, forgery.dictionary_count);
    if (wanted)
        assert_vector(rows->columns[0], wanted);
    return STATUS_OK;
}

#define assert_refused(status, part, ...)                                                          \
    assert_error(read_forgery((Forgery){__VA_ARGS__}, NULL, NULL), status, part)

TEST(old_bit_packed_levels_start_at_the_highest_bit)
{
    Forgery forgery = {PHYSICAL_INT32, REPETITION_OPTIONAL, 4,
                       .level_encoding = ENCODING_BIT_PACKED,
                       .page = BYTES("\x90\x07\0\0\0\x09\0\0\0")};
    assert_ok(read_forgery(forgery, NULL, "7|NULL|NULL|9"));
}

TEST(a_last_run_may_lack_its_padding)
{
    Forgery forgery = {PHYSICAL_INT32,
                       REPETITION_REQUIRED,
                       3,
                       .dictionary_count = 2,
                       .encoding = ENCODING_RLE_DICTIONARY,
                       .dictionary = BYTES("\x05\0\0\0\x06\0\0\0"),
                       .page = BYTES("\x08\x03\x01\x00\x01")};
    assert_ok(read_forgery(forgery, NULL, "6|5|6"));
}

TEST(text_bounds_count_only_in_a_declared_order)
{
    Value value = {.text = str_of("z")};
    Predicate equal = {PREDICATE_IN, .type = type_of(TYPE_BINARY), .values = &value,
                       .value_count = 1};
    Forgery forgery = {PHYSICAL_BYTE_ARRAY,          REPETITION_REQUIRED, 1,
                       .page = BYTES("\x01\0\0\0z"), .min = BYTES("a"),   .max = BYTES("b")};
    assert_ok(read_forgery(forgery, &equal, "z"));
    forgery.has_order = true;
    assert_ok(read_forgery(forgery, &equal, ""));
    forgery.has_legacy_bounds = true;
    assert_ok(read_forgery(forgery, &equal, "z"));
}

TEST(bounds_that_cross_are_ignored)
{
    Value value = {.integer = 7};
    Predicate equal = {PREDICATE_IN, .type = type_of(TYPE_INT), .values = &value, .value_count = 1};
    Forgery forgery = {PHYSICAL_INT32,
                       REPETITION_REQUIRED,
                       1,
                       .page = BYTES("\x07\0\0\0"),
                       .min = BYTES("\x09\0\0\0"),
                       .max = BYTES("\x01\0\0\0")};
    assert_ok(read_forgery(forgery, &equal, "7"));
}

TEST(forged_sizes_are_refused_before_they_are_allocated)
{
    Str one = BYTES("\x07\0\0\0");
    assert_refused(STATUS_CORRUPT, "snappy data is damaged", PHYSICAL_INT32, .value_count = 1,
                   .plain_bytes = INT32_MAX, .codec = CODEC_SNAPPY,
                   .page = BYTES("\xff\xff\xff\xff\x07\0a"));
    assert_refused(STATUS_CORRUPT, "end too soon", PHYSICAL_INT32, .value_count = 1,
                   .dictionary_count = INT32_MAX, .dictionary = one, .page = one);
    assert_refused(STATUS_CORRUPT, "end too soon", PHYSICAL_BYTE_ARRAY, .value_count = 1,
                   .page = BYTES("\xff\xff\xff\x7f"));
    assert_refused(STATUS_CORRUPT, "end too soon", PHYSICAL_INT32, .value_count = INT32_MAX,
                   .page = one);
    /* One row that is a list of two thousand million empty lists. */
    assert_refused(STATUS_LIMIT, "over 1048576 items", PHYSICAL_INT32, REPETITION_REPEATED,
                   INT32_MAX, .row_count = 1,
                   .page = BYTES("\x08\0\0\0\x02\x00\xfe\xff\xff\xff\x0f\x01"
                                 "\x06\0\0\0\xfe\xff\xff\xff\x0f\x00"));
}

TEST(counts_and_codes_must_agree)
{
    Str one = BYTES("\x07\0\0\0");
    assert_refused(STATUS_CORRUPT, "row group 0", PHYSICAL_INT32, .value_count = 1, .row_count = 2,
                   .page = one);
    assert_refused(STATUS_CORRUPT, "footer", PHYSICAL_INT32, .value_count = 1,
                   .row_count = INT64_MAX, .chunk_count = INT64_MAX, .page = one);
    assert_refused(STATUS_CORRUPT, "ends before its last value", PHYSICAL_INT32, .value_count = 1,
                   .row_count = 2, .chunk_count = 2, .page = one);
    assert_refused(STATUS_CORRUPT, "outside its dictionary", PHYSICAL_INT32, .value_count = 1,
                   .dictionary_count = 1, .encoding = ENCODING_RLE_DICTIONARY, .dictionary = one,
                   .page = BYTES("\x01\x02\x01"));
    /* An empty list, and then one more item of it. */
    assert_refused(STATUS_CORRUPT, "do not agree", PHYSICAL_INT32, REPETITION_REPEATED, 2,
                   .row_count = 1, .page = BYTES("\x02\0\0\0\x03\x02\x02\0\0\0\x03\x02\x07\0\0\0"));
    assert_refused(STATUS_UNSUPPORTED, "lzo", PHYSICAL_INT32, .value_count = 1, .codec = CODEC_LZO,
                   .page = one);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(old_bit_packed_levels_start_at_the_highest_bit),
        RUN(a_last_run_may_lack_its_padding),
        RUN(text_bounds_count_only_in_a_declared_order),
        RUN(bounds_that_cross_are_ignored),
        RUN(forged_sizes_are_refused_before_they_are_allocated),
        RUN(counts_and_codes_must_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
