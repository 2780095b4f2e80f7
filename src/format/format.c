/* The table of file formats. */
#include "format/format.h"

#include "base/number_text.h"
#include "format/csv/csv.h"
#include "format/json/json.h"
#include "format/parquet/parquet.h"
#include "format/text/file_name.h"

static const FileFormat PARQUET = {"parquet", parquet_open_dataset, parquet_open_encoder};
static const FileFormat CSV = {"csv", csv_open_dataset, csv_open_encoder};
static const FileFormat JSON = {"json", json_open_dataset, json_open_encoder};
static const FileFormat DELTA = {"delta", parquet_open_dataset, parquet_open_encoder};

bool format_is_delta(const FileFormat *format)
{
    return format && strcmp(format->name, DELTA.name) == 0;
}

bool format_is_columnar(const FileFormat *format)
{
    return format->open_dataset == parquet_open_dataset;
}

bool format_is_parquet(const FileFormat *format)
{
    return strcmp(format->name, PARQUET.name) == 0;
}

Status format_find(const char *name, const FileFormat **out, Error *err)
{
    static const FileFormat *const formats[] = {&PARQUET, &CSV, &JSON, &DELTA};
    for (size_t format = 0; format < COUNT_OF(formats); format++) {
        if (text_is_word(str_of(name), formats[format]->name)) {
            *out = formats[format];
            return STATUS_OK;
        }
    }
    return error_set(err, STATUS_UNSUPPORTED,
                     "format `%s` is not supported; the formats are parquet, delta, csv and json",
                     name);
}

const FileFormat *format_for_name(const char *path)
{
    static const struct {
        const char *extension;
        const FileFormat *format;
    } known[] = {{"parquet", &PARQUET}, {"parq", &PARQUET}, {"csv", &CSV},    {"tsv", &CSV},
                 {"json", &JSON},       {"jsonl", &JSON},   {"ndjson", &JSON}};
    Str extension = file_name_extension(path);
    for (size_t index = 0; index < COUNT_OF(known); index++)
        if (text_is_word(extension, known[index].extension))
            return known[index].format;
    return NULL;
}
