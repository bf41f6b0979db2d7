#include "aggregator/election.h"
#include "aggregator/run_folder.h"
#include "common/files.h"
#include "tests/support/unit.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MOST_RANKS = 70 };

TEST_ROUNDS(the_last_node_to_finish_wins_and_no_other, 60)
{
    uint64_t seed = (uint64_t)round;
    uint32_t ranks = 1 + (uint32_t)random_below(&seed, MOST_RANKS);
    uint32_t turn_of[MOST_RANKS];
    uint32_t last_turn = 0;
    for (uint32_t rank = 0; rank < ranks; rank++) {
        turn_of[rank] = (uint32_t)random_below(&seed, 1 + (uint64_t)round % 12);
        last_turn = MAX(last_turn, turn_of[rank]);
    }
    for (uint32_t turn = 0; turn <= last_turn; turn++) {
        uint32_t own[MOST_RANKS];
        size_t count = 0;
        for (uint32_t rank = 0; rank < ranks; rank++)
            if (turn_of[rank] == turn)
                own[count++] = rank;
        ck_assert_int_eq(election_is_last(".", own, count, ranks), turn == last_turn);
    }
}

/* Returns the folder's path below the working directory. */
static const char *claim(const char *output, const char *run_id, const char *program)
{
    static struct settings settings;
    static char directory[PATH_MAX], folder[PATH_MAX], found[PATH_MAX];
    ck_assert_ptr_nonnull(getcwd(directory, sizeof directory));
    snprintf(settings.output, sizeof settings.output, "%s", output);
    struct run_names names = {run_id, directory, "12", "3", "a/b [x]", "ada", program};
    bool created;
    ck_assert(run_folder_claim(&settings, &names, folder, &created, NULL));
    ck_assert(run_folder_find(&settings, &names, found));
    ck_assert_str_eq(found, folder);
    return folder + strlen(directory) + 1;
}

TEST(nodes_of_a_run_share_a_folder_and_runs_never_do)
{
    ck_assert_str_eq(claim("", "first", "ocean"), "ocean.12.3.itac");
    ck_assert_str_eq(claim("", "first", "air"), "ocean.12.3.itac");
    ck_assert_str_eq(claim("", "requeued", "ocean"), "ocean.12.3.itac.1");
    ck_assert_str_eq(claim("", "requeued", "ocean"), "ocean.12.3.itac.1");
}

TEST(an_output_name_takes_slurms_fields)
{
    ck_assert_str_eq(claim("%u/%x-%j.%s-100%%/", "run", "p"), "ada/a_b [x]-12.3-100%");
}

TEST(an_empty_folder_is_used_and_one_with_files_is_not)
{
    ck_assert(folder_make_all("empty"));
    write_test_file("full/report.txt", "mine");
    ck_assert_str_eq(claim("empty", "run", "p"), "empty");
    ck_assert_str_eq(claim("full", "run", "p"), "full.1");
}
