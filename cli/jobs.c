#include "cli/command.h"
#include "common/map.h"
#include "config/values.h"
#include "summarizer/publish/record.h"
#include "summarizer/report/document.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <fts.h>
#include <getopt.h>
#include <strings.h>
#include <unistd.h>

#define NOT_GROUPED RECORD_FIELD_COUNT

/* A job step, or all those of one user, account or program. */
struct row {
    char *name, *user, *account, *program, *ending, *finding;
    double start, jobs, ranks, seconds;
    double core_hours, wasted; /* over the jobs whose waste was measured */
};

struct listing {
    enum record_field by;
    struct map seen, row_of_name;
    ARRAY(struct row) rows;
    bool incomplete;
};

static char *text_of(const json_t *summary, enum record_field field)
{
    return format_text("%s", RECORD_TEXT(summary, field));
}

static void add_step(struct listing *listing, const json_t *summary)
{
    const char *job = RECORD_TEXT(summary, RECORD_JOB), *step = RECORD_TEXT(summary, RECORD_STEP);
    *ARRAY_ADD(listing->rows) = (struct row){
        .name = format_text("%s%s%s", job[0] ? job : "-", step[0] ? "." : "", step),
        .user = text_of(summary, RECORD_USER),
        .account = text_of(summary, RECORD_ACCOUNT),
        .program = text_of(summary, RECORD_PROGRAM),
        .ending = text_of(summary, RECORD_ENDING),
        .finding = text_of(summary, RECORD_FINDING),
        .start = record_number(summary, RECORD_START),
        .ranks = record_number(summary, RECORD_RANKS),
        .seconds = record_number(summary, RECORD_SECONDS),
        .core_hours = record_number(summary, RECORD_CORE_HOURS),
        .wasted = record_number(summary, RECORD_WASTED),
    };
}

static void add_to_group(struct listing *listing, const json_t *summary)
{
    const char *name = RECORD_TEXT(summary, listing->by);
    uint64_t key = hash_text(0, name);
    if (!map_get(&listing->row_of_name, key)) {
        *ARRAY_ADD(listing->rows) =
            (struct row){.name = format_text("%s", name[0] ? name : "-"), .wasted = NAN};
        map_put(&listing->row_of_name, key, listing->rows.count);
    }
    struct row *row = &listing->rows.items[map_get(&listing->row_of_name, key) - 1];
    double used = record_number(summary, RECORD_CORE_HOURS);
    double wasted = record_number(summary, RECORD_WASTED);
    row->jobs++;
    if (!isnan(used) && !isnan(wasted)) {
        row->core_hours += used;
        row->wasted = isnan(row->wasted) ? wasted : row->wasted + wasted;
    }
}

static void add_file(struct listing *listing, const char *path, bool named)
{
    struct failure why;
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    json_t *summary = fd >= 0 ? record_read(fd, &why) : NULL;
    if (fd < 0)
        fail(&why, "%m");
    else
        close(fd);
    if (!summary) {
        command_error("%s is left out: %s", path, why.text);
        listing->incomplete |= named;
    } else if (!map_get(&listing->seen, record_identity(summary))) {
        map_put(&listing->seen, record_identity(summary), 1);
        (listing->by == NOT_GROUPED ? add_step : add_to_group)(listing, summary);
    }
    json_decref(summary);
}

static void add_trees(struct listing *listing, char **paths)
{
    FTS *walk = fts_open(paths, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    for (const FTSENT *entry; walk && (entry = fts_read(walk));) {
        bool named = entry->fts_level == FTS_ROOTLEVEL;
        if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_NS || entry->fts_info == FTS_ERR) {
            command_error("%s: %s", entry->fts_path, strerror(entry->fts_errno));
            listing->incomplete = true;
        } else if (entry->fts_info == FTS_F &&
                   (named || strcmp(entry->fts_name, "summary.json") == 0 ||
                    fnmatch("*" RECORD_SUFFIX, entry->fts_name, 0) == 0)) {
            add_file(listing, entry->fts_path, named);
        }
    }
    if (walk)
        fts_close(walk);
}

static int worst_first(const void *a, const void *b)
{
    const struct row *left = a, *right = b;
    int order =
        COMPARE(isnan(right->wasted) ? -1 : right->wasted, isnan(left->wasted) ? -1 : left->wasted);
    return order ? order : strverscmp(left->name, right->name);
}

static void add_step_row(struct table *table, const struct row *row)
{
    char start[32];
    strftime(start, sizeof start, "%FT%TZ", gmtime(&(time_t){(time_t)row->start}));
    TABLE_ROW(table, TEXT_CELL(row->name), TEXT_CELL(row->user), TEXT_CELL(row->account),
              TEXT_CELL(row->program), TEXT_CELL(start), TEXT_CELL(row->ending),
              NUMBER_CELL(row->ranks), NUMBER_CELL(row->seconds), NUMBER_CELL(row->core_hours),
              NUMBER_CELL(row->wasted), NUMBER_CELL(1 - ratio(row->wasted, row->core_hours)),
              TEXT_CELL(row->finding));
}

static void print_listing(const struct listing *listing, const char *by, bool csv, size_t top)
{
    const struct column step_columns[] = {{"Job", COLUMN_TEXT, 0},
                                          {"User", COLUMN_TEXT, 0},
                                          {"Account", COLUMN_TEXT, COLUMN_DETAIL},
                                          {"Program", COLUMN_TEXT, 0},
                                          {"Start", COLUMN_TEXT, COLUMN_DETAIL},
                                          {"Ending", COLUMN_TEXT, COLUMN_DETAIL},
                                          {"Ranks", COLUMN_COUNT, COLUMN_DETAIL},
                                          {"Seconds", COLUMN_SECONDS, COLUMN_DETAIL},
                                          {"Core-hours", COLUMN_NUMBER, 0},
                                          {"Wasted", COLUMN_NUMBER, 0},
                                          {"Efficiency", COLUMN_SHARE, 0},
                                          {"Finding", COLUMN_TEXT, 0},
                                          {0}};
    const struct column group_columns[] = {{by, COLUMN_TEXT, 0},
                                           {"Steps", COLUMN_COUNT, 0},
                                           {"Core-hours", COLUMN_NUMBER, 0},
                                           {"Wasted", COLUMN_NUMBER, 0},
                                           {"Efficiency", COLUMN_SHARE, 0},
                                           {0}};
    struct document document = {0};
    struct section *section = document_section(&document, 0, "jobs", "Core-hours spent waiting");
    struct table *table = section_table(section, "jobs", NULL, by ? group_columns : step_columns);
    table->text_rows = listing->rows.count;
    for (size_t i = 0; i < MIN(listing->rows.count, top); i++) {
        const struct row *row = &listing->rows.items[i];
        if (by)
            TABLE_ROW(table, TEXT_CELL(row->name), NUMBER_CELL(row->jobs),
                      NUMBER_CELL(isnan(row->wasted) ? NAN : row->core_hours),
                      NUMBER_CELL(row->wasted),
                      NUMBER_CELL(1 - ratio(row->wasted, row->core_hours)));
        else
            add_step_row(table, row);
    }
    (csv ? document_write_csv : document_write_text)(&document, stdout);
    document_free(&document);
}

static void listing_free(struct listing *listing)
{
    ARRAY_EACH (row, listing->rows) {
        char *texts[] = {row->name,    row->user,   row->account,
                         row->program, row->ending, row->finding};
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            free(texts[i]);
    }
    ARRAY_FREE(listing->rows);
    map_free(&listing->seen);
    map_free(&listing->row_of_name);
}

static const char *choose_grouping(const char *word, enum record_field *by)
{
    static const struct {
        const char *title;
        enum record_field field;
    } choices[] = {{"User", RECORD_USER},
                   {"Account", RECORD_ACCOUNT},
                   {"Program", RECORD_PROGRAM},
                   {"Partition", RECORD_PARTITION}};
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        if (strcasecmp(word, choices[i].title) == 0) {
            *by = choices[i].field;
            return choices[i].title;
        }
    return NULL;
}

static int jobs(int argc, char **argv)
{
    static const struct option options[] = {{"by", required_argument, NULL, 'b'},
                                            {"format", required_argument, NULL, 'f'},
                                            {"top", required_argument, NULL, 't'},
                                            {0}};
    struct listing listing = {.by = NOT_GROUPED};
    const char *by = NULL, *format = "text";
    uint64_t top = UINT64_MAX;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == '?')
            return command_usage_error(NULL);
        if (option == 'f')
            format = optarg;
        if (option == 'b' && !(by = choose_grouping(optarg, &listing.by)))
            return command_usage_error("--by takes user, account, program or partition");
        if (option == 't' && !parse_count(optarg, &top, NULL))
            return command_usage_error("--top takes a whole number");
    }
    bool csv = strcasecmp(format, "csv") == 0;
    if (!csv && strcasecmp(format, "text") != 0)
        return command_usage_error("--format takes text or csv");

    add_trees(&listing, argv[optind] ? argv + optind : (char *[]){".", NULL});
    ARRAY_SORT(listing.rows, worst_first);
    int status = listing.incomplete ? EXIT_FAILURE : EXIT_SUCCESS;
    if (listing.rows.count)
        print_listing(&listing, by, csv, top);
    else
        status = command_error("found no summary");
    listing_free(&listing);
    return status;
}

COMMAND(.name = "jobs", .summary = "List many jobs, worst waste of core-hours first",
        .usage = "[--by user|account|program|partition] [--format text|csv]\n"
                 "                 [--top N] [PATH...]",
        .help = "Lists the summaries under each PATH, by default the current directory. A PATH\n"
                "can hold job directories, or be the site's spool or the publisher's archive.\n"
                "Wasted core-hours are those not spent computing. CSV has more columns.\n",
        .run = jobs)
