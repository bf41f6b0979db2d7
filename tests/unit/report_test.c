#include "common/files.h"
#include "summarizer/report/binary.h"
#include "summarizer/report/document.h"
#include "summarizer/report/follow_up.h"
#include "summarizer/report/source.h"
#include "tests/support/unit.h"

#include <jansson.h>
#include <unistd.h>

TEST(numbers_keep_three_digits_across_units)
{
    ck_assert_str_eq(show_seconds(0.9996).text, "1.00 s");
    ck_assert_str_eq(show_seconds(0.0123).text, "12.3 ms");
    ck_assert_str_eq(show_seconds(-4e-8).text, "-40 ns");
    ck_assert_str_eq(show_seconds(86400).text, "86,400 s");
    ck_assert_str_eq(show_bytes(1023).text, "1,023 B");
    ck_assert_str_eq(show_bytes(1536 * 1024).text, "1.50 MiB");
    ck_assert_str_eq(show_count(-1234567).text, "-1,234,567");
    ck_assert_str_eq(show_share(NAN).text, "n/a");
}

static const char *const linker_names[][2] = {
    {"_ZN9LAMMPS_NS9CommBrick12forward_commEi", "LAMMPS_NS::CommBrick::forward_comm"},
    {"_Z5solveIdEvT_.constprop.0", "solve<double>"},
    {"__halo_MOD_exchange", "halo::exchange"},
    {"__solver_MOD_relax._omp_fn.0", "solver::relax"},
    {"halo_mp_exchange_", "halo::exchange"},
    {"_QMhaloPexchange", "halo::exchange"},
    {"_QPexchange", "exchange"},
    {"memcpy@@GLIBC_2.14", "memcpy"},
    {"f", "f"},
};

TEST_ROUNDS(linker_names_are_made_readable, COUNT_OF(linker_names))
{
    char *name = demangle(linker_names[round][0]);
    ck_assert_str_eq(name, linker_names[round][1]);
    free(name);
}

TEST(source_lines_do_not_depend_on_the_editor)
{
    write_test_file("a.F90", "\xef\xbb\xbfprogram a\r\n\r\n\tend");
    struct source *source = source_read("a.F90", time(NULL) + 5);
    const char *const expected[] = {NULL, "program a", "", "        end", NULL};
    for (uint32_t i = 0; i < COUNT_OF(expected); i++) {
        char *line = source_line(source, i);
        ck_assert_pstr_eq(line, expected[i]);
        free(line);
    }
    source_free(source);
}

TEST(only_source_code_from_before_the_run_is_read)
{
    write_test_file("private_key", "secret");
    write_test_file("a.c", "int a;");
    ck_assert_int_eq(symlink("private_key", "link.c"), 0);
    ck_assert_ptr_null(source_read("private_key", time(NULL) + 5));
    ck_assert_ptr_null(source_read("link.c", time(NULL) + 5));
    ck_assert_ptr_null(source_read("a.c", time(NULL) - 60));
}

static void random_text(uint64_t *seed, char *text, size_t size, bool any_byte)
{
    size_t length = random_below(seed, size);
    for (size_t i = 0; i < length; i++)
        text[i] = (char)(any_byte                ? 1 + random_below(seed, 255)
                         : random_below(seed, 9) ? 'x'
                                                 : ' ');
    text[length] = '\0';
}

TEST_ROUNDS(any_bytes_become_utf8_without_controls, 20)
{
    uint64_t seed = (uint64_t)round;
    for (int i = 0; i < 200; i++) {
        char text[40];
        random_text(&seed, text, sizeof text, true);
        char *printable = text_printable(text);
        json_t *string = json_string(printable); /* which checks the encoding */
        ck_assert_ptr_nonnull(string);
        ck_assert_ptr_null(strpbrk(printable, "\n\r\t\033\177"));
        json_decref(string);
        free(printable);
    }
}

static size_t count_letters(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += *text == 'x';
    return count;
}

TEST_ROUNDS(tables_fit_80_columns_and_lose_nothing, 50)
{
    static const struct column columns[] = {{"A", COLUMN_TEXT, 0},
                                            {"A long title", COLUMN_SECONDS, 0},
                                            {"B", COLUMN_TEXT, 0},
                                            {"C", COLUMN_COUNT, 0},
                                            {0}};
    uint64_t seed = (uint64_t)round;
    struct document document = {0};
    struct section *section = document_section(&document, 0, "id", "Title");
    struct table *table = section_table(section, "id", NULL, columns);
    size_t letters = 0, size;
    for (int row = 0; row < 5; row++) {
        char first[200], second[60];
        random_text(&seed, first, sizeof first, false);
        random_text(&seed, second, sizeof second, false);
        TABLE_ROW(table, TEXT_CELL(first), NUMBER_CELL(row), TEXT_CELL(second),
                  NUMBER_CELL(random_next(&seed)));
        section_paragraph(section, "%s", first);
        letters += 2 * count_letters(first) + count_letters(second);
    }
    char *text;
    FILE *out = open_memstream(&text, &size);
    document_write_text(&document, out);
    fclose(out);
    ck_assert_uint_eq(count_letters(text), letters);
    for (const char *line = text; *line; line += strcspn(line, "\n") + 1)
        ck_assert_uint_le(strcspn(line, "\n"), 80);
    free(text);
    document_free(&document);
}

static void assert_log(const char *expected)
{
    size_t size;
    char *log = file_read("run/follow-up.log", 1000, &size);
    ck_assert_pstr_eq(log, expected);
    free(log);
}

TEST(a_follow_up_is_submitted_once_and_apart_from_the_step)
{
    int64_t deadline = clock_ns(CLOCK_MONOTONIC) + 60 * NS_PER_SECOND;
    struct failure why;
    write_test_file("run/submit", "echo \"$1 $2 [$SLURM_JOB_ID] [$SLURM_CONF]\"\n");
    setenv("SLURM_JOB_ID", "7", 1);
    setenv("SLURM_CONF", "site.conf", 1);
    ck_assert(!follow_up_submit("false", "run", deadline, &why));
    ck_assert(!follow_up_submit("/nonexistent", "run", deadline, &why));
    for (int i = 0; i < 2; i++)
        ck_assert(follow_up_submit("sh  submit --time=30", "run", deadline, &why));
    assert_log("--time=30 follow-up.sh [] [site.conf]\n");
}

TEST(long_names_cannot_blow_a_page_up)
{
    static const struct column columns[] = {{"Name", COLUMN_TEXT, 0}, {0}};
    struct document document = {0};
    char name[1000] = "", *text;
    size_t size;
    memset(name, '<', sizeof name - 1);
    for (int i = 0; i < 30; i++) {
        struct table *table =
            section_table(document_section(&document, 0, "id", "Title"), "id", NULL, columns);
        for (int row = 0; row < 100; row++)
            TABLE_ROW(table, TEXT_CELL(name));
    }
    FILE *out = open_memstream(&text, &size);
    document_write_html(&document, out);
    fclose(out);
    ck_assert_uint_lt(size, 2000000);
    ck_assert_ptr_nonnull(strstr(text, "of 100 rows"));
    free(text);
    document_free(&document);
}
