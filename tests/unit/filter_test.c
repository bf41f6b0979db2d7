#include "config/filter.h"
#include "config/pattern.h"
#include "config/settings.h"
#include "tests/support/unit.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static struct settings settings;
static struct failure why;
static struct filter *filter;

/* Makes `filter` from these variables, or leaves it NULL. */
#define WITH(...) with((char *[]){__VA_ARGS__, NULL})

static bool with(char *const *environment)
{
    filter_destroy(filter);
    settings_defaults(&settings);
    bool sound = settings_apply_environment(&settings, environment, &why);
    filter = sound ? filter_create(&settings, &why) : NULL;
    return filter;
}

static struct filter_verdict verdict(const char *name)
{
    enum function_id function = function_find(name);
    return filter_decide(filter, function ? function : FUNCTION_REGION, function ? NULL : name);
}

/* Those of a few well-known calls and regions that are recorded. */
static const char *recorded(void)
{
    static const char *const names[] = {"MPI_Send",      "MPI_Isend",      "MPI_Recv", "MPI_Wait",
                                        "MPI_Allreduce", "MPI_File_write", "solve",    "Mesh:load"};
    static char text[256];
    int length = 0;
    text[0] = '\0';
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (verdict(names[i]).recorded)
            length += sprintf(text + length, "%s%s", length ? " " : "",
                              names[i] + (names[i][1] == 'P' ? 4 : 0));
    return text;
}

/* For a world of 8: K is kept, P starts paused and a dot is left out. */
static const char *ranks(void)
{
    static char text[9];
    for (int rank = 0; rank < 8; rank++)
        text[rank] = !filter_keeps_rank(filter, rank, 8)     ? '.'
                     : filter_starts_paused(filter, rank, 8) ? 'P'
                                                             : 'K';
    return text;
}

struct example {
    char *variable;
    const char *expected;
};

static const struct example call_examples[] = {
    {"ITAC_FILTER=", "Send Isend Recv Wait Allreduce File_write solve Mesh:load"},
    {"ITAC_FILTER=-MPI_*,MPI_*send*", "Send Isend solve Mesh:load"},
    {"ITAC_FILTER= -mpi_* , mpi_?send ", "Isend solve Mesh:load"},
    {"ITAC_FILTER=-point-to-point,MPI_Wait", "Wait Allreduce File_write solve Mesh:load"},
    {"ITAC_FILTER=collective,I/O", "Allreduce File_write"},
    {"ITAC_FILTER=p2p,-MPI_[RW]*", "Send Isend"},
    {"ITAC_FILTER=-mpi,-Mesh:*", "solve"},
    {"ITAC_FILTER=-*,load", "Mesh:load"},
    {"ITAC_FILTER=-user,-MPI_Send -MPI_Recv", "Isend Wait Allreduce File_write"},
    {"VT_ACTIVITY=MPI OFF", "solve Mesh:load"},
    {"VT_ACTIVITY=SYSTEM", "Send Isend Recv Wait Allreduce File_write solve Mesh:load"},
    {"VT_STATE=* off", "Send Isend Recv Wait Allreduce File_write solve Mesh:load"},
    {"VT_STATE=** off MPI:*recv* on Application:* on", "Recv solve"},
    {"VT_SYMBOL=MPI_*e* OFF load OFF", "Wait solve"},
};

TEST_ROUNDS(rules_choose_calls, COUNT_OF(call_examples))
{
    ck_assert_msg(WITH(call_examples[round].variable), "%s", why.text);
    ck_assert_str_eq(recorded(), call_examples[round].expected);
    ck_assert(verdict("MPI_Init").recorded && verdict("MPI_Finalize").recorded);
    ck_assert_str_eq(filter_notices(filter), "");
}

static const struct example rank_examples[] = {
    {"ITAC_RANKS=0-2,5", "KKK..K.."},       {"ITAC_RANKS=1-:3", ".K..K..K"},
    {"ITAC_RANKS=[6-, 0]", "K.....KK"},     {"ITAC_RANKS=all", "KKKKKKKK"},
    {"VT_PROCESS=1:N no", "K......."},      {"VT_PROCESS=off 0:N:2,N-1 on", "KPKPKPKK"},
    {"VT_PROCESS=2:3 DISCARD", "KK..KKKK"}, {"VT_START_PAUSED=1", "PPPPPPPP"},
};

TEST_ROUNDS(rules_choose_ranks, COUNT_OF(rank_examples))
{
    ck_assert_msg(WITH(rank_examples[round].variable), "%s", why.text);
    ck_assert_str_eq(ranks(), rank_examples[round].expected);
}

TEST(statistics_without_processes_is_a_profile)
{
    ck_assert(WITH("VT_PROCESS=OFF", "VT_STATISTICS=ON"));
    ck_assert_str_eq(ranks(), "........");
}

static const struct example refusals[] = {
    {"ITAC_FILTER=min=10", "with its unit"},
    {"ITAC_FILTER=max=10us", "cannot read the rule max=10us"},
    {"ITAC_FILTER=-", "cannot read the rule"},
    {"ITAC_FILTER=@missing", "cannot read missing"},
    {"ITAC_RANKS=3-1", "expected ranks"},
    {"ITAC_RANKS=0-7:0", "expected ranks"},
    {"ITAC_RANKS=1 2", "expected ranks"},
    {"ITAC_RANKS=99999999999", "expected ranks"},
    {"ITAC_TIME_WINDOWS=5s", "expected times"},
    {"ITAC_TIME_WINDOWS=5s-2s", "expected times"},
    {"ITAC_TIME_WINDOWS=1:30-2:00", "expected times"},
    {"ITAC_STACK_DEPTH=16", "up to 15"},
    {"VT_PCTRACE=deep", "VT_PCTRACE: expected a depth"},
    {"VT_STATE=MPI:* OF", "VT_STATE: expected ON, OFF or a stack depth up to 15, not OF"},
    {"VT_PROCESS=0-3 on", "VT_PROCESS: expected FIRST:LAST:STEP"},
    {"VT_CONFIG=missing", "VT_CONFIG: cannot read missing"},
};

TEST_ROUNDS(mistakes_are_refused_with_their_cause, COUNT_OF(refusals))
{
    ck_assert(!WITH(refusals[round].variable));
    ck_assert_msg(strstr(why.text, refusals[round].expected), "%s", why.text);
}

static const struct example notices[] = {
    {"ITAC_FILTER=-MPI_Alreduce",
     "MPI_Alreduce matches no MPI function; the nearest is MPI_Allreduce\n"},
    {"ITAC_FILTER=-MPI_Barier*", "the nearest is MPI_Barrier\n"},
    {"ITAC_FILTER=Bcast", "the nearest is MPI_Bcast\n"},
    {"ITAC_FILTER=-colective", "the nearest is collective\n"},
    {"VT_STATE=MPI:*gahter* off", "the nearest is MPI_Gather\n"},
    {"VT_PCTRACES=4", "PCTRACES is no ITAC directive and was skipped; the nearest is PCTRACE\n"},
};

TEST_ROUNDS(slips_are_named_with_the_nearest_name, COUNT_OF(notices))
{
    ck_assert(WITH(notices[round].variable));
    ck_assert_msg(strstr(filter_notices(filter), notices[round].expected), "%s",
                  filter_notices(filter));
}

TEST(directives_with_no_meaning_share_one_notice)
{
    write_test_file("vt.conf", "MEM-MAXBLOCKS 8192\nTIMER cpu\nSYMBOL solve FOLD\n");
    ck_assert(WITH("VT_CONFIG=vt.conf", "VT_TIMER=cpu", "VT_ROOT=/opt", "VT_MPI=impi4",
                   "VT_SLIB_DIR=/opt/slib", "VT_ADD_LIBS=-lm", "VT_API_KEY=secret"));
    ck_assert_str_eq(filter_notices(filter),
                     "accepted, but of no effect here: MEM-MAXBLOCKS, TIMER, FOLD\n");
}

TEST(durations_windows_and_depths)
{
    size_t count;
    ck_assert(WITH("ITAC_FILTER=min=1.5us", "ITAC_TIME_WINDOWS=1m-,-2s,1-3.5", "VT_PCTRACE=2:5",
                   "VT_SYMBOL=MPI_Recv 3"));
    ck_assert_int_eq(filter_least_ns(filter), 1500);
    const struct time_window *windows = filter_windows(filter, &count);
    const struct time_window expected[] = {{0, 3500000000}, {60000000000, INT64_MAX}};
    ck_assert_uint_eq(count, 2);
    ck_assert_mem_eq(windows, expected, sizeof expected);
    ck_assert(verdict("MPI_Send").stack_skip == 2 && verdict("MPI_Send").stack_depth == 5);
    ck_assert(verdict("MPI_Recv").stack_skip == 0 && verdict("MPI_Recv").stack_depth == 3);

    ck_assert(WITH("VT_TIME_WINDOWS=500l+20c:1w+1m"));
    windows = filter_windows(filter, &count);
    ck_assert(windows[0].from_ns == 500020000 && windows[0].to_ns == 604860 * NS_PER_SECOND);
}

static const char *const same_files[] = {
    "# Sends only\nLOGFILE-PREFIX \"my runs\"\nSTATE MPI:* OFF\nSTATE MPI:*send* ON\nPCTRACE 4\n",
    "\xef\xbb\xbfLOGFILE-PREFIX my runs\r\n\r\nSTATE MPI:* OFF\r\nSTATE MPI:*send*\r\nPCTRACE 4",
    "logfile_prefix\t\"my runs\" \r  state \"mpi:*\"\tfalse # all\rsymbol *SEND* on\rpctrace 4 \r",
    "VT_LOGFILE_PREFIX=\"my runs\"\nVT_ACTIVITY=MPI OFF\nVT_SYMBOL=*send* ON\nPCTRACE = 4\n",
};

TEST_ROUNDS(files_are_read_as_people_save_them, COUNT_OF(same_files))
{
    write_test_file("vt.conf", same_files[round]);
    ck_assert_msg(WITH("VT_CONFIG=vt.conf"), "%s", why.text);
    ck_assert_str_eq(settings.output_parent, "my runs");
    ck_assert_str_eq(recorded(), "Send Isend solve Mesh:load");
    ck_assert_uint_eq(verdict("MPI_Send").stack_depth, 4);

    ck_assert(WITH("ITAC_FILTER=@vt.conf,MPI_Wait"));
    ck_assert_str_eq(recorded(), "Send Isend Wait solve Mesh:load");
    ck_assert_uint_eq(verdict("MPI_Send").stack_depth, 4);
}

TEST(variables_lie_over_the_file_and_our_own_over_both)
{
    write_test_file("vt.conf", "PCTRACE 4\nFLUSH-PREFIX /a\nACTIVITY MPI OFF\n");
    ck_assert(WITH("ITAC_FILTER=-MPI_Isend", "ITAC_FLUSH_PREFIX=/c", "VT_FLUSH_PREFIX=/b",
                   "VT_SYMBOL=*send ON", "VT_PCTRACE=2", "VT_CONFIG=vt.conf"));
    ck_assert_str_eq(recorded(), "Send solve Mesh:load");
    ck_assert_uint_eq(verdict("MPI_Send").stack_depth, 2);
    ck_assert_str_eq(settings.flush_prefix, "/c");
}

TEST(a_wrong_line_is_named)
{
    write_test_file("rules", "\r\nSTATE MPI:* OFF\r\n-MPI_Send\r\n");
    ck_assert(!WITH("ITAC_FILTER=@rules"));
    ck_assert_msg(strstr(why.text, "rules:3: -MPI_Send is no ITAC directive"), "%s", why.text);
}

TEST(files_are_found_after_the_program_changes_directory)
{
    write_test_file("rules", "ACTIVITY MPI OFF\n");
    ck_assert(WITH("ITAC_FILTER=@rules"));
    ck_assert_int_eq(chdir("/"), 0);
    filter_destroy(filter);
    ck_assert_ptr_nonnull(filter = filter_create(&settings, &why));
    ck_assert_str_eq(recorded(), "solve Mesh:load");
}

/* With / for the colon, a single star behaves as in paths. */
TEST_ROUNDS(patterns_agree_with_fnmatch, 8)
{
    static const char *const pieces[][2] = {{"a", "a"}, {"B", "B"},       {":", "/"},
                                            {"*", "*"}, {"[ab]", "[ab]"}, {"b", "b"}};
    uint64_t seed = (uint64_t)round;
    for (int trial = 0; trial < 5000; trial++) {
        char pattern[2][32] = {"", ""}, name[2][32] = {"", ""};
        for (uint64_t left = random_below(&seed, 6), piece; left > 0; left--) {
            piece = random_below(&seed, COUNT_OF(pieces));
            for (int i = 0; i < 2; i++)
                strncat(pattern[i], pieces[piece][i], 5);
        }
        for (uint64_t left = random_below(&seed, 6), piece; left > 0; left--) {
            piece = random_below(&seed, 3);
            for (int i = 0; i < 2; i++)
                strncat(name[i], pieces[piece][i], 5);
        }
        bool across = !fnmatch(pattern[1], name[1], FNM_CASEFOLD);
        bool within = !fnmatch(pattern[1], name[1], FNM_CASEFOLD | FNM_PATHNAME);
        if (pattern_matches(pattern[0], 0, name[0]) != across ||
            (!strstr(pattern[0], "**") &&
             pattern_matches(pattern[0], MATCH_STAR_IN_PART, name[0]) != within))
            ck_abort_msg("%s against %s", pattern[0], name[0]);
    }
}
