/* Libraries that are loaded on first use. */
#include "base/library.h"
#include "support/testing.h"

TEST(finds_a_function)
{
    Library maths = {"libm.so.6", "libc6", "roots"};
    double (*root)(double);
    Error err;
    assert_int_equal(library_find(&maths, "sqrt", &root, &err), STATUS_OK);
    assert_true(root(9) == 3);
    assert_int_equal(library_find(&maths, "square_root", &root, &err), STATUS_UNSUPPORTED);
    assert_non_null(strstr(err.message, "square_root"));
}

TEST(says_what_to_install)
{
    Library absent = {"libabsent.so.1", "libabsent1", "the test"};
    void (*function)(void);
    Error err;
    assert_int_equal(library_find(&absent, "any", &function, &err), STATUS_UNSUPPORTED);
    assert_non_null(strstr(err.message, "libabsent.so.1 is needed for the test (on Debian: apt-get "
                                        "install libabsent1): libabsent.so.1: "));
}

int main(void)
{
    const struct CMUnitTest tests[] = {RUN(finds_a_function), RUN(says_what_to_install)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
