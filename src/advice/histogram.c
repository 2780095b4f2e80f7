#include "advice/histogram.h"

#include <math.h>

#include "base/size_text.h"
#include "base/sort.h"

#define MAX_BINS 8
/* Sizes further apart than this get ranges that grow by a factor, not by a step. */
#define WIDE_RATIO 10
/* Narrower ranges would have the same label at both ends. */
#define MIN_BIN_RATIO 0.1

static void add_bin(Arena *arena, Histogram *histogram, const char *label, size_t count)
{
    LIST_PUSH(arena, &histogram->bins, (Bin){label, count});
    histogram->most = MAX(histogram->most, count);
}

static const char *range_label(Arena *arena, uint64_t low, uint64_t high)
{
    SizeText from = size_text(low), to = size_text(high);
    bool is_one_size = strcmp(from.text, to.text) == 0;
    return arena_printf(arena, "%s%s%s", from.text, is_one_size ? "" : " to ",
                        is_one_size ? "" : to.text);
}

static uint64_t edge_of(double low, double high, size_t bin, size_t bin_count)
{
    double part = (double)bin / (double)bin_count;
    return (uint64_t)(high > WIDE_RATIO * low ? low * pow(high / low, part)
                                              : low + (high - low) * part);
}

/* `sizes` ascend, and none is 0. */
static void add_ranges(Arena *arena, Histogram *histogram, const uint64_t *sizes, size_t count)
{
    double low = (double)sizes[0], high = (double)sizes[count - 1];
    size_t bin_count = (size_t)fmin(ceil((high - low) / low / MIN_BIN_RATIO), MAX_BINS);
    bin_count = MAX(1, MIN(bin_count, count));
    uint64_t from = sizes[0];
    for (size_t bin = 1, at = 0; bin <= bin_count; bin++) {
        uint64_t to = bin == bin_count ? sizes[count - 1] : edge_of(low, high, bin, bin_count);
        size_t first = at;
        while (at < count && sizes[at] <= to)
            at++;
        /* Ranges with nothing in them make one gap. */
        if (at == first && bin + 1 < bin_count &&
            sizes[at] > edge_of(low, high, bin + 1, bin_count))
            continue;
        add_bin(arena, histogram, range_label(arena, from, to), at - first);
        from = to;
    }
}

static const char *summarize(Arena *arena, const SizeChart *chart, const uint64_t *sorted)
{
    size_t largest = 0;
    while (chart->sizes_bytes[largest] != sorted[chart->count - 1])
        largest++;
    const char *name =
        chart->names ? chart->names[largest] : arena_printf(arena, "number %zu", largest);
    const char *aim = !chart->aim_high_bytes ? ""
                                             : arena_printf(arena, " The aim is %s to %s.",
                                                            SIZE_TEXT(chart->aim_low_bytes),
                                                            SIZE_TEXT(chart->aim_high_bytes));
    return arena_printf(arena, "%s %s: median %s, largest %s (%s).%s", COUNT_TEXT(chart->count),
                        chart->plural, SIZE_TEXT(sorted[chart->count / 2]),
                        SIZE_TEXT(sorted[chart->count - 1]), name, aim);
}

Histogram histogram_make(Arena *arena, const SizeChart *chart)
{
    size_t count = chart->count, empty = 0;
    uint64_t *sorted = arena_copy(arena, chart->sizes_bytes, count * sizeof *sorted);
    sort_u64(sorted, count);
    Histogram histogram = {.sorted_bytes = sorted, .summary = summarize(arena, chart, sorted)};
    while (empty < count && !sorted[empty])
        empty++;
    if (empty)
        add_bin(arena, &histogram, "empty", empty);
    if (empty < count)
        add_ranges(arena, &histogram, sorted + empty, count - empty);
    return histogram;
}
