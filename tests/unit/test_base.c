/* Pages, memory, options, size text and parallel tasks. */
#include <sys/mman.h>

#include "base/buffer.h"
#include "base/options.h"
#include "base/pages.h"
#include "base/parallel.h"
#include "base/size_text.h"
#include "support/testing.h"

TEST(page_runs_never_overlap)
{
    enum { SLOTS = 64 };
    uint64_t seed = 1;
    uint32_t *runs[SLOTS] = {0};
    size_t counts[SLOTS], words_per_page = PAGE_BYTES / sizeof(uint32_t);
    for (size_t round = 0; round < 1500 + SLOTS; round++) {
        uint32_t slot = (uint32_t)(round < 1500 ? testing_random(&seed) % SLOTS : round - 1500);
        for (size_t page = 0; runs[slot] && page < counts[slot]; page++)
            assert_int_equal(runs[slot][page * words_per_page], slot);
        if (runs[slot])
            pages_free(TAKE(runs[slot]), counts[slot]);
        if (round >= 1500)
            continue;
        if (round % 300 == 0)
            pages_trim();
        counts[slot] = 1 + testing_random(&seed) % (round % 50 ? 200 : 6000);
        runs[slot] = pages_alloc(counts[slot]);
        assert_non_null(runs[slot]);
        for (size_t page = 0; page < counts[slot]; page++)
            runs[slot][page * words_per_page] = slot;
    }
}

static size_t resident_after_freeing(size_t size_bytes)
{
    size_t count = size_bytes / PAGE_BYTES, resident = 0;
    unsigned char states[16 * MIB / PAGE_BYTES];
    void *run = pages_alloc(count);
    memset(run, 1, size_bytes);
    pages_free(run, count);
    assert_int_equal(mincore(run, size_bytes, states), 0);
    for (size_t page = 0; page < count; page++)
        resident += states[page] & 1;
    return resident * PAGE_BYTES;
}

TEST(free_pages_stay_resident_only_within_the_allowance)
{
    pages_trim();
    assert_int_equal(resident_after_freeing(8 * MIB), 8 * MIB);
    pages_add_allowance(4 * MIB);
    assert_in_range(resident_after_freeing(8 * MIB), 0, 4 * MIB);
    pages_add_allowance(60 * MIB);
    assert_int_equal(resident_after_freeing(8 * MIB), 8 * MIB);
    pages_add_allowance(-64 * (int64_t)MIB);
}

TEST(a_long_run_is_reused_only_while_there_is_an_allowance)
{
    size_t count = 20 * MIB / PAGE_BYTES, last = 20 * MIB - 1;
    for (int64_t allowance = 0; allowance <= 4096; allowance += 4096) {
        pages_add_allowance(allowance * (int64_t)MIB);
        char *run = pages_alloc(count);
        run[last] = 1;
        pages_free(run, count);
        run = pages_alloc(count + 1);
        assert_int_equal(run[last], allowance != 0);
        run[last] = 2;
        run = pages_grow(run, count + 1, 2 * count);
        assert_int_equal(run[last] + run[2 * last], 2);
        pages_free(run, 2 * count);
        pages_add_allowance(-allowance * (int64_t)MIB);
        unsigned char state;
        assert_int_equal(mincore(run, PAGE_BYTES, &state), -1);
    }
}

TEST(blocks_are_counted_and_keep_their_contents_as_they_grow)
{
    size_t before = memory_used();
    size_t *items = NULL, count = 0;
    for (size_t wanted = 1; wanted < 6000000; wanted *= 7) {
        assert_ok(RESERVE(items, wanted, &failure));
        for (; count < wanted; count++)
            items[count] = count;
    }
    for (size_t i = 0; i < count; i += 997)
        assert_int_equal(items[i], i);
    assert_true(memory_used() >= before + count * sizeof *items);
    assert_error(RESERVE(items, SIZE_MAX / 2, &failure), STATUS_NO_MEMORY, "out of memory");
    memory_free(items);
    assert_int_equal(memory_used(), before);
}

TEST(an_arena_outlasts_a_refused_block)
{
    SCOPED(Arena) arena = {0};
    memory_fail_at(1);
    const char *text = arena_printf(&arena, "%d", 42);
    assert_int_equal(memory_fail_at(0), 0);
    assert_string_equal(text, "42");
}

TEST(sizes_read_and_print_as_people_write_them)
{
    static const struct {
        const char *text;
        int64_t size;
    } cases[] = {
        {"4096", 4096}, {"512MB", 512 << 20}, {"1.5 g", 3 << 29}, {"2KiB", 2048}, {"-1", -1}};
    int64_t size;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_ok(option_parse_bytes("limit", cases[i].text, &size, &failure));
        assert_int_equal(size, cases[i].size);
    }
    assert_error(option_parse_bytes("limit", "12 cats", &size, &failure), STATUS_INVALID,
                 "'12 cats'");
    assert_error(option_parse_bytes("limit", "MB", &size, &failure), STATUS_INVALID,
                 "such as 512MB");
    assert_string_equal(SIZE_TEXT(812), "812 B");
    assert_string_equal(SIZE_TEXT(3 << 29), "1.5 GB");
}

TEST(formatted_text_of_any_length_is_appended_whole)
{
    SCOPED(Buffer) text = {0};
    for (int width = 1; width < 600; width++) {
        text.size = 0;
        buffer_printf(&text, "a");
        buffer_printf(&text, "%*d", width, 7);
        assert_int_equal(text.size, 1 + width);
        assert_string_equal(buffer_text(&text) + width, "7");
    }
}

TEST(names_match_in_any_letter_case)
{
    assert_true(name_equal("Größe_ÄB", "größe_äb"));
    assert_false(name_equal("a", "ab"));
    assert_false(name_equal("a\xff", "a\xfe"));
}

static Status fail_from_task_ten(void *state, size_t task, size_t worker, Error *err)
{
    (void)worker;
    ((atomic_int *)state)[task]++;
    return task < 10 ? STATUS_OK : error_set(err, STATUS_DATA, "task %zu.", task);
}

TEST(the_lowest_failed_task_speaks_and_later_ones_do_not_start)
{
    Context ctx = testing_context();
    atomic_int runs[100] = {0};
    ctx.settings.threads = 4;
    assert_error(parallel_for(&ctx, 100, fail_from_task_ten, runs, &failure), STATUS_DATA,
                 "task 10.");
    for (size_t task = 0; task < 100; task++)
        assert_in_range(runs[task], task <= 10, task < 14);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(page_runs_never_overlap),
        RUN(free_pages_stay_resident_only_within_the_allowance),
        RUN(a_long_run_is_reused_only_while_there_is_an_allowance),
        RUN(blocks_are_counted_and_keep_their_contents_as_they_grow),
        RUN(an_arena_outlasts_a_refused_block),
        RUN(sizes_read_and_print_as_people_write_them),
        RUN(formatted_text_of_any_length_is_appended_whole),
        RUN(names_match_in_any_letter_case),
        RUN(the_lowest_failed_task_speaks_and_later_ones_do_not_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
