#include "summarizer/analysis/report_sections.h"

#include "summarizer/analysis/wording.h"

enum { TEXT_ROWS = 5, HTML_ROWS = 20, SMALLEST_TEXT_PERMILLE = 1 };

static double run_seconds(const struct analysis *analysis)
{
    return seconds_of(analysis->totals.end - analysis->totals.begin);
}

static double share_of_all(const struct report *report, int64_t ns)
{
    const struct analysis_totals *totals = &report->analysis->totals;
    double covered =
        ratio(run_seconds(report->analysis), seconds_of(totals->wanted_end - totals->begin));
    return ratio(seconds_of(ns), covered * (report->mpi_seconds + report->useful_seconds));
}

static struct table *short_table(struct section *section, const char *id, const char *title,
                                 const struct column *columns)
{
    struct table *table = section_table(section, id, title, columns);
    table->text_rows = 0;
    table->html_rows = HTML_ROWS;
    return table;
}

/* Text shows a few rows, and none that would read as 0.0%. */
static void show_in_text(struct table *table, double share)
{
    if (table->text_rows < TEXT_ROWS && share * 1000 >= SMALLEST_TEXT_PERMILLE)
        table->text_rows++;
}

static void add_kinds(const struct report *report, struct section *section)
{
    static const struct column columns[] = {{"Kind", COLUMN_TEXT, 0},
                                            {"Time", COLUMN_SECONDS, COLUMN_BAR},
                                            {"Share", COLUMN_SHARE, 0},
                                            {"Meaning", COLUMN_TEXT, 0},
                                            {0}};
    static const char *const meanings[WAIT_KINDS] = {
        "a receive waits for its send",       "a send waits for its receive",
        "all wait for the last to arrive",    "all wait for the last one's data",
        "receivers wait for the root",        "the root waits for the last sender",
        "a rank waits for a lower one",       "a rank waits for a neighbour",
        "for communicators, windows or files"};
    struct table *table = section_table(section, "waits", NULL, columns);
    for (size_t kind = 0; kind < WAIT_KINDS; kind++) {
        int64_t ns = report->analysis->totals.wait_ns[kind];
        if (ns)
            TABLE_ROW(table, TEXT_CELL(wait_kind_names[kind]), NUMBER_CELL(seconds_of(ns)),
                      NUMBER_CELL(share_of_all(report, ns)), TEXT_CELL(meanings[kind]));
    }
}

static void add_sites(struct report *report, struct section *section)
{
    static const struct column columns[] = {{"Waits in", COLUMN_TEXT, 0},
                                            {"For", COLUMN_TEXT, 0},
                                            {"Kind", COLUMN_TEXT, COLUMN_DETAIL},
                                            {"Waits", COLUMN_COUNT, COLUMN_DETAIL},
                                            {"Time", COLUMN_SECONDS, COLUMN_BAR},
                                            {"Share", COLUMN_SHARE, 0},
                                            {0}};
    struct table *table = short_table(section, "wait_sites", "Where ranks wait", columns);
    ARRAY_EACH (waits, report->analysis->wait_sites) {
        double share = share_of_all(report, waits->ns);
        show_in_text(table, share);
        TABLE_ROW(table, TEXT_CELL(call_text(report->trace, report->symbols, waits->site).text),
                  TEXT_CELL(call_text(report->trace, report->symbols, waits->late_site).text),
                  TEXT_CELL(wait_kind_names[waits->kind]), NUMBER_CELL(waits->count),
                  NUMBER_CELL(seconds_of(waits->ns)), NUMBER_CELL(share));
    }
}

static void add_causes(struct report *report, struct section *section)
{
    static const struct column columns[] = {{"Code", COLUMN_TEXT, 0},
                                            {"Late on", COLUMN_TEXT, 0},
                                            {"Waiting", COLUMN_SECONDS, COLUMN_BAR},
                                            {"Share", COLUMN_SHARE, 0},
                                            {"Passed on", COLUMN_SHARE, COLUMN_DETAIL},
                                            {"Fix gains", COLUMN_SECONDS, COLUMN_DETAIL},
                                            {0}};
    struct table *table = short_table(section, "causes", "What makes them wait", columns);
    ARRAY_EACH (cause, report->analysis->causes) {
        struct process_list late = cause_culprits(report->analysis, cause);
        double share = share_of_all(report, cause->ns);
        show_in_text(table, share);
        TABLE_ROW(table, TEXT_CELL(stretch_text(report->trace, report->symbols, cause->code).text),
                  TEXT_CELL(ranks_text(report->trace, late.items, late.count).text),
                  NUMBER_CELL(seconds_of(cause->ns)), NUMBER_CELL(share),
                  NUMBER_CELL(1 - ratio((double)cause->direct_ns, (double)cause->ns)),
                  NUMBER_CELL(seconds_of(cause->gain_ns)));
        ARRAY_FREE(late);
    }
}

static int most_critical_first(const void *a, const void *b)
{
    const struct process_waits *first = *(const struct process_waits *const *)a;
    const struct process_waits *second = *(const struct process_waits *const *)b;
    if (first->critical_ns != second->critical_ns)
        return COMPARE(second->critical_ns, first->critical_ns);
    return first->caused_ns != second->caused_ns ? COMPARE(second->caused_ns, first->caused_ns)
                                                 : COMPARE(first, second);
}

static void add_path_ranks(const struct report *report, struct section *section)
{
    static const struct column columns[] = {{"Rank", COLUMN_TEXT, 0},
                                            {"On the path", COLUMN_SECONDS, COLUMN_BAR},
                                            {"Share", COLUMN_SHARE, 0},
                                            {"Waits", COLUMN_SECONDS, 0},
                                            {"Makes others wait", COLUMN_SECONDS, 0},
                                            {0}};
    const struct analysis *analysis = report->analysis;
    ARRAY(const struct process_waits *) order = {0};
    ARRAY_EACH (process, analysis->processes)
        *ARRAY_ADD(order) = process;
    ARRAY_SORT(order, most_critical_first);
    struct table *table = short_table(section, "critical_ranks", NULL, columns);
    ARRAY_EACH (each, order) {
        int32_t process = (int32_t)(*each - analysis->processes.items);
        int64_t waited = 0;
        for (size_t kind = 0; kind < WAIT_KINDS; kind++)
            waited += (*each)->wait_ns[kind];
        double share = ratio(seconds_of((*each)->critical_ns), run_seconds(analysis));
        show_in_text(table, share);
        TABLE_ROW(table, TEXT_CELL(rank_name(report->trace, process).text),
                  NUMBER_CELL(seconds_of((*each)->critical_ns)), NUMBER_CELL(share),
                  NUMBER_CELL(report->ranks[process].selected ? seconds_of(waited) : NAN),
                  NUMBER_CELL(seconds_of((*each)->caused_ns)));
    }
    ARRAY_FREE(order);
}

static void add_path(struct report *report)
{
    static const struct column columns[] = {{"Code", COLUMN_TEXT, 0},
                                            {"Time", COLUMN_SECONDS, COLUMN_BAR},
                                            {"Share", COLUMN_SHARE, 0},
                                            {0}};
    struct section *section =
        document_section(&report->document, SECTION_WAITS + 10, "critical_path", "Critical path");
    section_paragraph(section, "The chain of work that set the length of the run. Speeding up "
                               "anything else gains nothing.");
    struct table *table = short_table(section, "critical_code", NULL, columns);
    ARRAY_EACH (code, report->analysis->path_codes) {
        double share = ratio(seconds_of(code->ns), run_seconds(report->analysis));
        show_in_text(table, share);
        TABLE_ROW(table, TEXT_CELL(stretch_text(report->trace, report->symbols, code->code).text),
                  NUMBER_CELL(seconds_of(code->ns)), NUMBER_CELL(share));
    }
    add_path_ranks(report, section);
}

static void add_ideal_network(struct report *report)
{
    const struct analysis_totals *totals = &report->analysis->totals;
    double all = (double)(totals->compute_ns + totals->imbalance_ns + totals->interconnect_ns);
    if (isnan(report->efficiency.transfer))
        return;
    section_paragraph(document_section(&report->document, SECTION_TIME, "time", ""),
                      "On a network that took no time, the run would last %s instead of %s. All "
                      "time splits into compute %s, imbalance %s and interconnect %s.",
                      show_seconds(seconds_of(totals->ideal_ns)).text,
                      show_seconds(run_seconds(report->analysis)).text,
                      show_share(ratio((double)totals->compute_ns, all)).text,
                      show_share(ratio((double)totals->imbalance_ns, all)).text,
                      show_share(ratio((double)totals->interconnect_ns, all)).text);
}

static void add_clocks(struct report *report)
{
    const struct clock_summary *clocks = &report->analysis->totals.clocks;
    struct section *section = document_section(&report->document, SECTION_ABOUT, "about", "");
    char shift[200] = "Their wall clocks needed no correction.";
    if (clocks->largest_shift_ns)
        snprintf(shift, sizeof shift,
                 "Their wall clocks were corrected by up to %s, and for a drift of up to %.0f ppm.",
                 show_seconds(seconds_of(clocks->largest_shift_ns)).text,
                 clocks->largest_drift_ppm);
    if (clocks->error_ns >= 0)
        section_paragraph(section, "The nodes' clocks agree to within %s. %s",
                          show_seconds(seconds_of(clocks->error_ns)).text, shift);
    else if (clocks->unaligned_nodes)
        section_paragraph(section,
                          "No message was found that ties the clocks of %s to the first, so their "
                          "times are only as good as their wall clocks.",
                          show_counted(clocks->unaligned_nodes, "node").text);
    else
        section_paragraph(section,
                          "Some nodes' messages all go one way, which sets no bound on the error "
                          "of their clocks. %s",
                          shift);
}

void report_add_wait_sections(struct report *report)
{
    const struct analysis *analysis = report->analysis;
    if (report->trace->nodes.count > 1)
        add_clocks(report);
    if ((report->trace->processes.count < 2 && !analysis->wait_sites.count) ||
        !run_seconds(analysis))
        return;
    add_ideal_network(report);
    struct section *section = document_section(&report->document, SECTION_WAITS, "waits", "Waits");
    if (analysis->wait_sites.count) {
        add_kinds(report, section);
        add_sites(report, section);
        add_causes(report, section);
    } else {
        section_paragraph(section, "No rank was seen to wait for another.");
    }
    if (analysis->totals.unmatched)
        section_paragraph(section, "The trace has only one end of %s.",
                          show_counted((double)analysis->totals.unmatched, "message").text);
    add_path(report);
}
