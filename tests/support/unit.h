/* Unit tests on Check. Each runs in a process and an empty working directory of its own.
 * CK_RUN_CASE=NAME runs one. */
#pragma once

#include <check.h>
#include <stdint.h>

void unit_register(const TTest *test, int rounds);

/* Runs the body `rounds` times, with `round` from 0: for tables of cases and property tests. */
#define TEST_ROUNDS(name, rounds)                                                                  \
    static void name(int round);                                                                   \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        static const TTest test = {#name, name, __FILE__, __LINE__};                               \
        unit_register(&test, (int)(rounds));                                                       \
    }                                                                                              \
    static void name(__attribute__((unused)) int round)

#define TEST(name) TEST_ROUNDS(name, 1)

/* A repeatable sequence for any starting `*seed`, such as the round. */
uint64_t random_next(uint64_t *seed);
uint64_t random_below(uint64_t *seed, uint64_t limit);

/* Makes the file and its folders, or fails the test. */
void write_test_file(const char *path, const char *text);
