/* Picks the decoder for a page's encoding, and decodes the fixed-width and dictionary ones. Values
 * go straight to their place in the vector whenever they need no conversion. */
#include "format/parquet/decode_values.h"

void value_decoder_release(ValueDecoder *decoder)
{
    vector_release(TAKE(decoder->dictionary));
    buffer_release(&decoder->previous);
}

static bool encoding_suits(Encoding encoding, PhysicalType physical)
{
    switch (encoding) {
    case ENCODING_PLAIN:
    case ENCODING_RLE_DICTIONARY: return true;
    case ENCODING_RLE: return physical == PHYSICAL_BOOLEAN;
    case ENCODING_DELTA_BINARY_PACKED:
        return physical == PHYSICAL_INT32 || physical == PHYSICAL_INT64;
    case ENCODING_DELTA_LENGTH_BYTE_ARRAY:
    case ENCODING_DELTA_BYTE_ARRAY: return physical >= PHYSICAL_BYTE_ARRAY;
    case ENCODING_BYTE_STREAM_SPLIT:
        return physical != PHYSICAL_BOOLEAN && physical != PHYSICAL_BYTE_ARRAY;
    default: return false;
    }
}

static bool open_lengths(DeltaDecoder *lengths, Str *bytes)
{
    return delta_open(lengths, *bytes) && delta_find_end(lengths, bytes);
}

static bool open_runs(ValueDecoder *decoder, size_t header_bytes, unsigned width)
{
    Str page = decoder->bytes;
    if (page.size < header_bytes || width > 32)
        return false;
    decoder->runs = rle_decoder((Str){page.data + header_bytes, page.size - header_bytes}, width);
    return true;
}

static bool open_encoding(ValueDecoder *decoder)
{
    Str *page = &decoder->bytes;
    switch (decoder->encoding) {
    case ENCODING_RLE_DICTIONARY: return open_runs(decoder, 1, (uint8_t)page->data[0]);
    case ENCODING_RLE: return open_runs(decoder, sizeof(uint32_t), 1);
    case ENCODING_DELTA_BINARY_PACKED: return delta_open(&decoder->numbers, *page);
    case ENCODING_DELTA_LENGTH_BYTE_ARRAY: return open_lengths(&decoder->numbers, page);
    case ENCODING_DELTA_BYTE_ARRAY:
        decoder->previous.size = 0;
        return open_lengths(&decoder->prefixes, page) && open_lengths(&decoder->numbers, page);
    case ENCODING_BYTE_STREAM_SPLIT:
        decoder->stream_bytes = page->size / decoder->leaf->width;
        decoder->values_left = MIN(decoder->values_left, decoder->stream_bytes);
        return page->size % decoder->leaf->width == 0;
    default:
        if (decoder->leaf->physical == PHYSICAL_BOOLEAN) {
            decoder->encoding = ENCODING_RLE;
            decoder->runs = rle_bare_bits(*page);
        } else if (decoder->leaf->width) {
            decoder->values_left = MIN(decoder->values_left, page->size / decoder->leaf->width);
        }
        return true;
    }
}

Status values_open_page(ValueDecoder *decoder, Encoding encoding, Str page, size_t max_count,
                        Error *err)
{
    decoder->encoding = encoding == ENCODING_PLAIN_DICTIONARY ? ENCODING_RLE_DICTIONARY : encoding;
    decoder->bytes = page;
    decoder->values_left = page.size ? max_count : 0;
    if (!encoding_suits(decoder->encoding, decoder->leaf->physical))
        return error_set(err, STATUS_UNSUPPORTED, "encoding %d is not supported for its type",
                         (int)encoding);
    /* A page of only NULLs may hold anything, so this matters only once a value is wanted. */
    if (page.size && !open_encoding(decoder))
        decoder->values_left = 0;
    return STATUS_OK;
}

Status values_load_dictionary(ValueDecoder *decoder, Str page, size_t count, Error *err)
{
    const Leaf *leaf = decoder->leaf;
    size_t least_bits = leaf->physical == PHYSICAL_BOOLEAN ? 1 : leaf->width ? leaf->width * 8 : 32;
    if (count > page.size * 8 / least_bits)
        return values_damaged(err);
    ValueSink sink = {.capacity = count};
    TRY(values_open_page(decoder, ENCODING_PLAIN, page, count, err));
    Status status = values_read(decoder, count, &sink, err);
    vector_release(decoder->dictionary);
    decoder->dictionary = sink.vector;
    return status;
}

static size_t row_bytes(const Vector *vector)
{
    size_t width = storage_width(vector->type->storage);
    return width ? width : vector->dictionary ? sizeof *vector->codes : sizeof *vector->offsets;
}

Status value_sink_reserve(ValueSink *sink, Error *err)
{
    Vector *vector = sink->vector;
    bool has_offsets = vector->bytes != NULL;
    return memory_reserve(&vector->values, sink->capacity + has_offsets, row_bytes(vector), err);
}

static void *next_slot(const Vector *vector)
{
    return (char *)vector->values + vector->length * row_bytes(vector);
}

/* Gives the sink a vector that suits this page. */
static Status prepare_sink(const ValueDecoder *decoder, ValueSink *sink, Error *err)
{
    const Type *type = decoder->leaf->type;
    bool is_coded = decoder->encoding == ENCODING_RLE_DICTIONARY && type->storage == STORAGE_BYTES;
    if (sink->vector && (is_coded || !sink->vector->dictionary))
        return value_sink_reserve(sink, err);
    OWNED(Vector) coded = TAKE(sink->vector);
    if (is_coded)
        TRY(vector_new_coded(decoder->dictionary, sink->capacity, &sink->vector, err));
    else
        TRY(vector_new(type, sink->capacity, &sink->vector, err));
    sink->vector->length = 0;
    return coded ? decode_text_by_codes(decoder, coded->codes, coded->length, sink->vector, err)
                 : STATUS_OK;
}

static KERNEL uint32_t largest_code(const uint32_t *codes, size_t count)
{
    uint32_t largest = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        largest = MAX(largest, codes[i]);
    return largest;
}

static Status read_codes(ValueDecoder *decoder, size_t count, uint32_t *codes, Error *err)
{
    if (!rle_read_words(&decoder->runs, count, codes))
        return values_damaged(err);
    if (largest_code(codes, count) >= decoder->dictionary->length)
        return error_set(err, STATUS_CORRUPT, "a code lies outside its dictionary of %zu values",
                         decoder->dictionary->length);
    return STATUS_OK;
}

static void look_up(const Vector *dictionary, const uint32_t *codes, size_t count, Vector *out)
{
    gather_items(next_slot(out), dictionary->values, codes, count, row_bytes(dictionary));
    out->length += count;
}

static Status read_dictionary_coded(ValueDecoder *decoder, size_t count, Vector *out, Error *err)
{
    if (out->dictionary) {
        TRY(read_codes(decoder, count, next_slot(out), err));
        out->length += count;
        return STATUS_OK;
    }
    DECODE_ARRAY(uint32_t, codes);
    for (size_t block; count; count -= block) {
        block = MIN(count, DECODE_BLOCK);
        TRY(read_codes(decoder, block, codes, err));
        if (out->bytes)
            TRY(decode_text_by_codes(decoder, codes, block, out, err));
        else
            look_up(decoder->dictionary, codes, block, out);
    }
    return STATUS_OK;
}

static ALWAYS_INLINE void join_streams(const char *restrict streams, size_t stream_bytes,
                                       size_t count, char *restrict out, size_t width)
{
    for (size_t i = 0; i < count; i++)
        for (size_t byte = 0; byte < width; byte++)
            out[i * width + byte] = streams[byte * stream_bytes + i];
}

static KERNEL void read_byte_streams(ValueDecoder *decoder, size_t count, char *out)
{
    const char *streams = decoder->bytes.data;
    switch (decoder->leaf->width) {
    case 4: join_streams(streams, decoder->stream_bytes, count, out, 4); break;
    case 8: join_streams(streams, decoder->stream_bytes, count, out, 8); break;
    default: join_streams(streams, decoder->stream_bytes, count, out, decoder->leaf->width);
    }
    decoder->bytes.data += count;
}

static KERNEL void clamp_booleans(uint8_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] &= 1;
}

/* Leaves stored values, as PLAIN has them, in `out`. */
static bool unpack_stored(ValueDecoder *decoder, size_t count, void *out)
{
    if (decoder->encoding == ENCODING_DELTA_BINARY_PACKED)
        return decoder->leaf->width == 4 ? delta_read_32(&decoder->numbers, count, out)
                                         : delta_read_64(&decoder->numbers, count, out);
    if (decoder->encoding == ENCODING_BYTE_STREAM_SPLIT) {
        read_byte_streams(decoder, count, out);
        return true;
    }
    if (!rle_read_bytes(&decoder->runs, count, out))
        return false;
    clamp_booleans(out, count);
    return true;
}

static Status read_packed(ValueDecoder *decoder, size_t count, Vector *out, Error *err)
{
    const Leaf *leaf = decoder->leaf;
    SCRATCH char *scratch = NULL;
    if (leaf->conversion != CONVERT_NONE || out->bytes)
        TRY(RESERVE(scratch, count * leaf->width, err));
    void *stored = scratch ? scratch : next_slot(out);
    if (!unpack_stored(decoder, count, stored))
        return values_damaged(err);
    return leaf_convert(leaf, stored, leaf->width, count, out, err);
}

static const char *take_plain(ValueDecoder *decoder, size_t count)
{
    const char *start = decoder->bytes.data;
    decoder->bytes.data += count * decoder->leaf->width;
    return start;
}

static bool has_text_encoding(const ValueDecoder *decoder)
{
    return decoder->encoding == ENCODING_DELTA_BYTE_ARRAY ||
           decoder->encoding == ENCODING_DELTA_LENGTH_BYTE_ARRAY ||
           (decoder->encoding == ENCODING_PLAIN && !decoder->leaf->width);
}

/* For byte arrays that are decimals, or that must all have one width. */
static Status read_converted_text(ValueDecoder *decoder, size_t count, Vector *out, Error *err)
{
    const Leaf *leaf = decoder->leaf;
    OWNED(Vector) text = NULL;
    TRY(vector_new(type_of(TYPE_BINARY), count, &text, err));
    text->length = 0;
    TRY(decode_text(decoder, count, text, err));
    for (size_t row = 0; row < count; row++) {
        Str value = vector_text(text, row);
        if (!leaf->width)
            TRY(leaf_convert(leaf, value.data, value.size, 1, out, err));
        else if (value.size != leaf->width)
            return values_damaged(err);
    }
    return leaf->width ? leaf_convert(leaf, text->bytes, leaf->width, count, out, err) : STATUS_OK;
}

static Status read_values(ValueDecoder *decoder, size_t count, Vector *out, Error *err)
{
    const Leaf *leaf = decoder->leaf;
    if (decoder->encoding == ENCODING_RLE_DICTIONARY)
        return read_dictionary_coded(decoder, count, out, err);
    if (has_text_encoding(decoder))
        return leaf->conversion == CONVERT_NONE && !leaf->width
                   ? decode_text(decoder, count, out, err)
                   : read_converted_text(decoder, count, out, err);
    if (decoder->encoding == ENCODING_PLAIN)
        return leaf_convert(leaf, take_plain(decoder, count), leaf->width, count, out, err);
    return read_packed(decoder, count, out, err);
}

Status values_read(ValueDecoder *decoder, size_t count, ValueSink *sink, Error *err)
{
    if (count == 0)
        return STATUS_OK;
    if (count > decoder->values_left)
        return values_damaged(err);
    if (decoder->encoding == ENCODING_RLE_DICTIONARY && !decoder->dictionary)
        return error_set(err, STATUS_CORRUPT, "it has dictionary codes but no dictionary");
    TRY(prepare_sink(decoder, sink, err));
    TRY(read_values(decoder, count, sink->vector, err));
    decoder->values_left -= count;
    return STATUS_OK;
}

/* Each value rests on the one before, so they must be decoded all the same. */
static bool skip_deltas(ValueDecoder *decoder, size_t count)
{
    DECODE_ARRAY(uint64_t, passed);
    for (size_t block; count; count -= block) {
        block = MIN(count, DECODE_BLOCK);
        if (!unpack_stored(decoder, block, passed))
            return false;
    }
    return true;
}

Status values_skip(ValueDecoder *decoder, size_t count, Error *err)
{
    if (count == 0)
        return STATUS_OK;
    if (count > decoder->values_left)
        return values_damaged(err);
    decoder->values_left -= count;
    if (has_text_encoding(decoder))
        return skip_text(decoder, count, err);
    bool skipped = true;
    switch (decoder->encoding) {
    case ENCODING_PLAIN: take_plain(decoder, count); break;
    case ENCODING_BYTE_STREAM_SPLIT: decoder->bytes.data += count; break;
    case ENCODING_DELTA_BINARY_PACKED: skipped = skip_deltas(decoder, count); break;
    default: skipped = rle_skip(&decoder->runs, count);
    }
    return skipped ? STATUS_OK : values_damaged(err);
}
