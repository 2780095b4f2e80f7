/* The local store, temporary files and single output files. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/local_file.h"
#include "io/path.h"
#include "io/store.h"
#include "support/files.h"
#include "support/testing.h"

static Arena arena;

static const char *tree(const char *directory)
{
    return names_sorted_text(&arena, files_below(&arena, directory));
}

TEST(a_path_has_one_spelling)
{
    const char *top, *path;
    Store *store;
    assert_ok(store_resolve(NULL, &arena, testing_directory(), &store, &top, &failure));
    files_put(top, "real/file", "");
    assert_int_equal(symlink("real", path_join(&arena, top, "link")), 0);
    assert_ok(store_resolve(NULL, &arena, arena_printf(&arena, "file://%s/link/./a//b/../c/", top),
                            &store, &path, &failure));
    assert_string_equal(path, path_join(&arena, top, "real/a/c"));
    assert_error(store_find(NULL, NULL, "gs://bucket/key", &store, &path, &failure),
                 STATUS_UNSUPPORTED, "gs://");
    assert_ok(store_find(NULL, NULL, "a/b://c", &store, &path, &failure));
}

TEST(nothing_is_written_over)
{
    Store *store = store_local();
    const char *top = testing_directory();
    const char *a = path_join(&arena, top, "a"), *b = path_join(&arena, top, "b");
    assert_ok(store_write(store, a, str_of("first"), &failure));
    assert_ok(store_write(store, b, str_of("second"), &failure));
    assert_error(store_write(store, a, str_of("x"), &failure), STATUS_EXISTS, a);
    assert_error(store->move(store, b, a, &failure), STATUS_EXISTS, a);
    assert_ok(store->remove(store, top, ENTRY_DIRECTORY, &failure));
    assert_string_equal(files_get(&arena, top, "a"), "first");

    FileInfo info;
    OWNED(InputFile) file = NULL;
    char bytes[8];
    assert_ok(store_file_info(a, &info, &failure));
    assert_ok(input_open(&info, &file, &failure));
    assert_error(file->read(file, 2, 4, bytes, &failure), STATUS_CORRUPT, "ends before byte 6");
    assert_error(file->read(file, UINT64_MAX, 4, bytes, &failure), STATUS_CORRUPT, "ends before");
}

TEST(a_long_listing_has_every_entry_with_its_size)
{
    enum { COUNT = 2100 };
    const char *top = testing_directory();
    for (int number = 0; number < COUNT; number++)
        files_put(top, arena_printf(&arena, "%d", number), &"abc"[3 - number % 4]);
    files_put(top, "directory/file", "");
    assert_int_equal(symlink("nowhere", path_join(&arena, top, "link")), 0);
    StoreEntries entries;
    assert_ok(store_local()->list(store_local(), &arena, top, &entries, &failure));
    assert_int_equal(entries.count, COUNT + 2);
    for (const StoreEntry *entry = entries.items; entry < entries.items + entries.count; entry++) {
        EntryKind kind = *entry->name == 'd'   ? ENTRY_DIRECTORY
                         : *entry->name == 'l' ? ENTRY_MISSING
                                               : ENTRY_FILE;
        assert_int_equal(entry->kind, kind);
        assert_int_equal(entry->size_bytes, strtol(entry->name, NULL, 10) % 4);
    }
}

static bool is_held(const char *path, uint64_t slot)
{
    bool held;
    assert_ok(store_local()->is_held(store_local(), path, slot, &held, &failure));
    return held;
}

TEST(a_slot_is_held_until_its_last_holder_lets_go)
{
    Store *store = store_local();
    const char *top = testing_directory();
    Hold *first, *second;
    assert_ok(store->hold(store, top, 7, &first, &failure));
    assert_ok(store->hold(store, top, 7, &second, &failure));
    assert_false(is_held(top, 6) || is_held(top, 8));
    hold_release(first);
    assert_true(is_held(top, 7));
    hold_release(second);
    assert_false(is_held(top, 7));
}

TEST(a_temporary_file_has_no_name)
{
    Context ctx = testing_context();
    ctx.settings.spill_directory = testing_directory();
    OWNED(TempFile) file = NULL;
    uint64_t offset;
    char bytes[4] = "";
    assert_ok(temp_file_open(&ctx, &file, &failure));
    assert_ok(temp_file_append(file, "abc", 3, &offset, &failure));
    assert_ok(temp_file_append(file, "def", 3, &offset, &failure));
    temp_file_discard(file, 0, 3);
    assert_ok(temp_file_read(file, offset, 3, bytes, &failure));
    assert_string_equal(bytes, "def");
    assert_string_equal(tree(ctx.settings.spill_directory), "");

    TempFile *none;
    ctx.settings.spill_directory = "/no/such/place";
    assert_error(temp_file_open(&ctx, &none, &failure), STATUS_NOT_FOUND, "pail.spillDirectory");
}

TEST(a_silent_pipe_can_be_cancelled)
{
    const char *path = path_join(&arena, testing_directory(), "pipe");
    assert_int_equal(mkfifo(path, 0600), 0);
    Context ctx = testing_context();
    atomic_bool cancelled = true;
    ctx.cancelled = &cancelled;
    SCOPED(Arena) statement = {0};
    FileInfo info;
    assert_error(spool_stream(&ctx, &statement, path, &info, &failure), STATUS_CANCELLED, "");
}

TEST(an_output_file_appears_only_when_finished)
{
    const char *top = testing_directory(), *path = path_join(&arena, top, "out.csv");
    files_put(top, "out.csv", "old");
    files_put(top, ".out.csv.crc", "stale");
    assert_int_equal(chmod(path, 0600), 0);
    OutputFile *file;
    assert_error(output_open_atomic(path, false, &file, &failure), STATUS_EXISTS, "already exists");
    assert_error(output_open_atomic(top, true, &file, &failure), STATUS_INVALID, "regular file");
    for (int finishes = 0; finishes < 2; finishes++) {
        assert_string_equal(tree(top), ".out.csv.crc out.csv");
        assert_ok(output_open_atomic(path, true, &file, &failure));
        assert_ok(file->write(file, "new", 3, &failure));
        assert_string_equal(files_get(&arena, top, "out.csv"), "old");
        if (finishes)
            assert_ok(file->finish(file, &failure));
        output_close(file);
    }
    assert_string_equal(tree(top), "out.csv");
    assert_string_equal(files_get(&arena, top, "out.csv"), "new");
    struct stat facts;
    assert_int_equal(stat(path, &facts), 0);
    assert_int_equal(facts.st_mode & 0777, 0600);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(a_path_has_one_spelling),
        RUN(nothing_is_written_over),
        RUN(a_long_listing_has_every_entry_with_its_size),
        RUN(a_slot_is_held_until_its_last_holder_lets_go),
        RUN(a_temporary_file_has_no_name),
        RUN(a_silent_pipe_can_be_cancelled),
        RUN(an_output_file_appears_only_when_finished),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
