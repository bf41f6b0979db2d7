#include "tests/support/unit.h"

#include "common/basics.h"
#include "common/files.h"

#include <errno.h>
#include <ftw.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { TIMEOUT_SECONDS = 120 };

static Suite *suite;

static void enter_empty_directory(void)
{
    char name[] = "XXXXXX";
    ck_assert(mkdtemp(name) && chdir(name) == 0);
}

void unit_register(const TTest *test, int rounds)
{
    if (!suite)
        suite = suite_create(program_invocation_short_name);
    TCase *tcase = tcase_create(test->name);
    tcase_set_timeout(tcase, TIMEOUT_SECONDS);
    tcase_add_checked_fixture(tcase, enter_empty_directory, NULL);
    tcase_add_loop_test(tcase, test, 0, rounds);
    suite_add_tcase(suite, tcase);
}

uint64_t random_next(uint64_t *seed)
{
    *seed = hash_mix(*seed, 0);
    return *seed;
}

uint64_t random_below(uint64_t *seed, uint64_t limit)
{
    return random_next(seed) % limit;
}

void write_test_file(const char *path, const char *text)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", path);
    ck_assert(folder_make_all(dirname(folder)) && file_replace(path, text, strlen(text)));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status;
    (void)kind;
    (void)walk;
    return remove(path);
}

int main(void)
{
    char scratch[] = "/tmp/itac-unit.XXXXXX";
    if (!suite || !mkdtemp(scratch) || chdir(scratch) != 0)
        return EXIT_FAILURE;
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
