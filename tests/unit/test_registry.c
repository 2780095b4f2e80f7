/* The registry of functions, and the reference that is made from it. */
#include "support/testing.h"

#include <stdio.h>
#include <stdlib.h>

#include "expr/aggregate.h"
#include "expr/registry.h"
#include "expr/window.h"

#define REFERENCE_PATH PAIL_SOURCE_DIR "/docs/functions.md"

TEST(each_listed_name_is_one_function)
{
    SCOPED(Arena) arena = {0};
    NameList names = function_names(&arena);
    assert_true(names.count > 200);
    for (size_t index = 0; index < names.count; index++) {
        const char *name = names.items[index];
        if (index > 0)
            assert_true(strcmp(names.items[index - 1], name) < 0);
        assert_non_null(function_describe(name));
        if ((function_find(name) != NULL) == (aggregate_exists(name) || window_exists(name)))
            fail_msg("`%s` must be either a scalar function or another kind", name);
    }
}

TEST(names_ignore_case_and_have_aliases)
{
    assert_non_null(function_find("substring"));
    assert_ptr_equal(function_find("SubStr"), function_find("substring"));
    assert_null(function_find("subst"));
    assert_null(function_find(""));
}

TEST(the_reference_page_is_current)
{
    SCOPED(Buffer) page = {0};
    function_print_reference(&page);
    FILE *file = fopen(REFERENCE_PATH, getenv("PAIL_UPDATE_DOCS") ? "w+" : "r");
    assert_non_null(file);
    if (getenv("PAIL_UPDATE_DOCS")) {
        assert_int_equal(fwrite(page.data, 1, page.size, file), page.size);
        rewind(file);
    }
    SCRATCH char *stored = memory_alloc(page.size + 1);
    size_t size = fread(stored, 1, page.size + 1, file);
    assert_int_equal(fclose(file), 0);
    if (!str_equal((Str){stored, size}, buffer_str(&page)))
        fail_msg("docs/functions.md is out of date: run test_registry with PAIL_UPDATE_DOCS=1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(each_listed_name_is_one_function),
        RUN(names_ignore_case_and_have_aliases),
        RUN(the_reference_page_is_current),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
