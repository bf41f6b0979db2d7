/* The sections on time: by kind, over the run, by rank and node, and by function and line. */
#include "summarizer/report/charts.h"
#include "summarizer/report/survey.h"

enum { FEW_RANKS = 8 };

static struct table *add_kinds(const struct report *report, struct section *section)
{
    static const struct column columns[] = {{"Time", COLUMN_TEXT, 0},
                                            {"Share", COLUMN_SHARE, 0},
                                            {"All ranks", COLUMN_SECONDS, 0},
                                            {"Least", COLUMN_SECONDS, 0},
                                            {"Mean", COLUMN_SECONDS, 0},
                                            {"Most", COLUMN_SECONDS, 0},
                                            {"On rank", COLUMN_TEXT, COLUMN_RIGHT},
                                            {0}};
    struct usage mpi = {.least_ns = INT64_MAX, .most_ns = -1};
    for (size_t i = 0; i < report->trace->processes.count; i++) {
        const struct rank_time *rank = &report->ranks[i];
        if (!rank->selected)
            continue;
        mpi.ns += rank->mpi_ns;
        mpi.least_ns = MIN(mpi.least_ns, rank->mpi_ns);
        mpi.most_process = rank->mpi_ns > mpi.most_ns ? (int32_t)i : mpi.most_process;
        mpi.most_ns = MAX(mpi.most_ns, rank->mpi_ns);
    }
    struct table *table = section_table(section, "time", NULL, columns);
    for (int row = 0; row <= TIME_KINDS; row++) {
        int kind = MAX(row - 1, 0);
        const struct usage *usage = row == 1 ? &mpi : &report->internals->kinds[kind];
        char name[32];
        snprintf(name, sizeof name, "%s%s", row > 1 ? "  " : "",
                 row == 1 ? "MPI" : time_kind_names[kind]);
        if (row <= 1 || usage->ns)
            TABLE_ROW(table, TEXT_CELL(name),
                      NUMBER_CELL(ratio(seconds_of(usage->ns), total_seconds(report))),
                      NUMBER_CELL(seconds_of(usage->ns)), NUMBER_CELL(seconds_of(usage->least_ns)),
                      NUMBER_CELL(seconds_of(usage->ns) / (double)report->selected_count),
                      NUMBER_CELL(seconds_of(usage->most_ns)),
                      TEXT_CELL(rank_name(report->trace, usage->most_process).text));
    }
    return table;
}

static void add_efficiencies(const struct report *report, struct section *section)
{
    static const struct column columns[] = {{"Efficiency", COLUMN_TEXT, 0},
                                            {"Value", COLUMN_SHARE, 0},
                                            {"Meaning", COLUMN_TEXT, 0},
                                            {0}};
    const struct {
        const char *name, *meaning, *markup_after;
        double value;
    } rows[] = {
        {"Parallel", "share of all time that is useful work", "<ul>", report->efficiency.parallel},
        {"  Load balance", "an average rank's work against the busiest rank's", "",
         report->efficiency.load_balance},
        {"  Communication", "share of the run that the busiest rank works", "<ul>",
         report->efficiency.communication},
        {"    Serialisation", "falls when ranks must take turns", "",
         report->efficiency.serialisation},
        {"    Transfer", "falls with time spent moving data", "</ul></ul>",
         report->efficiency.transfer},
    };
    struct table *table = section_table(section, "efficiency", NULL, columns);
    table->html_rows = 0;
    FILE *out = section_markup(section);
    fputs("<h3>Efficiency</h3><ul class=tree>", out);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        double value = rows[i].value;
        const char *meaning = !isnan(value) ? rows[i].meaning
                              : report_has_trace(report)
                                  ? "not measured: needs a whole trace, analysed"
                                  : "not measured: needs --itac-trace=trace";
        TABLE_ROW(table, TEXT_CELL(rows[i].name), NUMBER_CELL(value), TEXT_CELL(meaning));
        fprintf(
            out,
            "<li><div class=%s><span>%s</span><b>%s</b><span class=bar><i style=\"width:%.1f%%\">"
            "</i></span><span class=note>%s</span></div>%s",
            value >= 0.8 ? "neutral" : "slow", rows[i].name, show_share(value).text,
            100 * fmax(value, 0), meaning, rows[i].markup_after);
    }
    fputs("</ul><p class=note>Each is the product of the two below it. Above 80% is usually "
          "acceptable.</p>",
          out);
    fclose(out);
}

static void add_time(struct report *report)
{
    const struct report_internals *internals = report->internals;
    struct section *section = document_section(&report->document, SECTION_TIME, "time", "");
    size_t of_other_parts = section->blocks.count;
    chart_time_split(report, section);
    add_kinds(report, section)->html_rows = 0; /* HTML has it under the chart of ranks */
    if (internals->has_mpi)
        add_efficiencies(report, section);
    if (internals->startup_seconds > 0 && internals->shutdown_seconds > 0)
        section_paragraph(section, "Not counted: up to %s in MPI_Init and %s in MPI_Finalize.",
                          show_seconds(internals->startup_seconds).text,
                          show_seconds(internals->shutdown_seconds).text);
    else if (internals->startup_seconds > 0)
        section_paragraph(section, "Not counted: up to %s in MPI_Init.",
                          show_seconds(internals->startup_seconds).text);
    if (internals->paused_seconds > 0)
        section_paragraph(section,
                          "Recording was paused for up to %s, which counts only as elapsed time.",
                          show_seconds(internals->paused_seconds).text);
    if (internals->unfinished_ns)
        section_paragraph(section,
                          "MPI time includes %s in calls that had not returned, which the "
                          "tables of functions leave out.",
                          show_seconds(seconds_of(internals->unfinished_ns)).text);
    for (struct document_block **blocks = section->blocks.items; of_other_parts; of_other_parts--) {
        struct document_block *first = blocks[0];
        memmove(blocks, blocks + 1, (section->blocks.count - 1) * sizeof(struct document_block *));
        blocks[section->blocks.count - 1] = first;
    }
}

static int busiest_node_first(const void *a, const void *b)
{
    const struct node_time *x = *(const struct node_time *const *)a,
                           *y = *(const struct node_time *const *)b;
    int order = COMPARE(y->useful_ns / y->ranks, x->useful_ns / x->ranks);
    return order ? order : COMPARE(x, y);
}

static void add_nodes(const struct report *report, struct section *section)
{
    static const struct column columns[] = {{"Node", COLUMN_TEXT, 0},
                                            {"Ranks", COLUMN_COUNT, 0},
                                            {"Mean useful", COLUMN_SECONDS, COLUMN_BAR},
                                            {"Least", COLUMN_SECONDS, 0},
                                            {"Most", COLUMN_SECONDS, 0},
                                            {"MPI share", COLUMN_SHARE, 0},
                                            {0}};
    ARRAY(const struct node_time *) nodes = {0};
    for (size_t i = 0; i < report->trace->nodes.count; i++)
        if (report->internals->nodes[i].ranks)
            *ARRAY_ADD(nodes) = &report->internals->nodes[i];
    ARRAY_SORT(nodes, busiest_node_first);
    struct table *table = section_table(section, "nodes", "Nodes, busiest first", columns);
    table->text_rows = nodes.count > 1 ? 5 : 0;
    table->html_rows = nodes.count > 1 ? table->html_rows : 0;
    ARRAY_EACH (each, nodes) {
        const struct node_time *node = *each;
        TABLE_ROW(
            table, TEXT_CELL(report->trace->nodes.items[node - report->internals->nodes].host),
            NUMBER_CELL(node->ranks), NUMBER_CELL(seconds_of(node->useful_ns) / node->ranks),
            NUMBER_CELL(seconds_of(node->least_useful_ns)),
            NUMBER_CELL(seconds_of(node->most_useful_ns)),
            NUMBER_CELL(ratio((double)node->mpi_ns, (double)(node->mpi_ns + node->useful_ns))));
    }
    ARRAY_FREE(nodes);
}

static void add_balance(struct report *report)
{
    static const struct column columns[] = {{"Rank", COLUMN_TEXT, 0},
                                            {"Node", COLUMN_TEXT, 0},
                                            {"Useful", COLUMN_SECONDS, COLUMN_BAR},
                                            {"MPI", COLUMN_SECONDS, 0},
                                            {"MPI share", COLUMN_SHARE, 0},
                                            {"Calls", COLUMN_COUNT, 0},
                                            {"Sent", COLUMN_BYTES, 0},
                                            {0}};
    const struct trace *trace = report->trace;
    struct section *section =
        document_section(&report->document, SECTION_ACTIVITY + 50, "balance", "Ranks and nodes");
    if (report->selected_count > 1)
        chart_balance(report, section);
    struct table *spread = add_kinds(report, section);
    spread->text_rows = 0;
    spread->in_csv = false;
    add_nodes(report, section);
    struct table *table = section_table(section, "ranks", NULL, columns);
    table->text_rows = report->selected_count <= FEW_RANKS ? FEW_RANKS : 0;
    table->html_rows = report->selected_count <= 128 ? 128 : 0;
    for (size_t i = 0; i < trace->processes.count; i++) {
        const struct rank_time *rank = &report->ranks[i];
        if (rank->selected)
            TABLE_ROW(
                table, TEXT_CELL(rank_name(trace, (int32_t)i).text),
                TEXT_CELL(trace->nodes.items[trace->processes.items[i].node].host),
                NUMBER_CELL(seconds_of(rank->useful_ns)), NUMBER_CELL(seconds_of(rank->mpi_ns)),
                NUMBER_CELL(ratio((double)rank->mpi_ns, (double)(rank->mpi_ns + rank->useful_ns))),
                NUMBER_CELL(rank->calls), NUMBER_CELL(rank->bytes_sent));
    }
}

static const struct column function_columns[] = {{"Function", COLUMN_TEXT, 0},
                                                 {"Calls", COLUMN_COUNT, 0},
                                                 {"Time", COLUMN_SECONDS, COLUMN_BAR},
                                                 {"Share", COLUMN_SHARE, 0},
                                                 {"A call", COLUMN_SECONDS, COLUMN_DETAIL},
                                                 {"Least on a rank", COLUMN_SECONDS, COLUMN_DETAIL},
                                                 {"Most on a rank", COLUMN_SECONDS, 0},
                                                 {"Bytes", COLUMN_BYTES, 0},
                                                 {0}};

static const struct column site_columns[] = {{"Function", COLUMN_TEXT, 0},
                                             {"Called from", COLUMN_TEXT, 0},
                                             {"Calls", COLUMN_COUNT, 0},
                                             {"Time", COLUMN_SECONDS, COLUMN_BAR},
                                             {"Share", COLUMN_SHARE, 0},
                                             {"Ranks", COLUMN_COUNT, COLUMN_DETAIL},
                                             {"Most on a rank", COLUMN_SECONDS, COLUMN_DETAIL},
                                             {"Bytes", COLUMN_BYTES, COLUMN_DETAIL},
                                             {0}};

static void add_site_row(const struct report *report, struct table *table, const char *name,
                         const char *place, const struct usage *usage)
{
    TABLE_ROW(table, TEXT_CELL(name), TEXT_CELL(place), NUMBER_CELL(usage->calls),
              NUMBER_CELL(seconds_of(usage->ns)),
              NUMBER_CELL(ratio(seconds_of(usage->ns), total_seconds(report))),
              NUMBER_CELL(usage->ranks), NUMBER_CELL(seconds_of(usage->most_ns)),
              NUMBER_CELL(usage->bytes));
}

static int costliest_first(const void *a, const void *b)
{
    const struct usage *x = *(const struct usage *const *)a, *y = *(const struct usage *const *)b;
    return x->ns != y->ns ? COMPARE(y->ns, x->ns) : COMPARE(x, y);
}

/* Only runs with a stack depth above 1 have any. */
static void add_call_paths(const struct report *report, struct section *section)
{
    const struct trace_site *sites = report->trace->sites.items;
    ARRAY(const struct usage *) paths = {0};
    for (size_t i = 0; i < report->trace->sites.count; i++)
        if (sites[i].caller && sites[i].function >= FUNCTION_FIRST_MPI && report->sites[i].calls)
            *ARRAY_ADD(paths) = &report->sites[i];
    ARRAY_SORT(paths, costliest_first);
    struct table *table = section_table(section, "call_paths", "Call paths", site_columns);
    table->text_rows = 5;
    ARRAY_EACH (usage, paths) {
        uint32_t first = (uint32_t)(*usage - report->sites);
        struct location_text latest = {""};
        char *path = format_text("%s", "");
        for (uint32_t site = first, depth = 0; site && depth < 16;
             site = sites[site].caller, depth++) {
            struct location_text place = location_text(symbols_site(report->symbols, site));
            if (!strcmp(place.text, latest.text))
                continue;
            char *longer = format_text("%s%s%s", path, *path ? " < " : "", place.text);
            free(path);
            path = longer;
            latest = place;
        }
        add_site_row(report, table, function_table[sites[first].function].name, path, *usage);
        free(path);
    }
    ARRAY_FREE(paths);
}

static void add_functions(struct report *report)
{
    struct section *section = document_section(&report->document, SECTION_FUNCTIONS, "functions",
                                               "MPI functions and call sites");
    struct table *table = section_table(section, "functions", NULL, function_columns);
    ARRAY_EACH (row, report->internals->by_name) {
        const struct usage *usage = &row->usage;
        double seconds = seconds_of(usage->ns);
        if (row->function >= FUNCTION_FIRST_MPI)
            TABLE_ROW(table, TEXT_CELL(row->name), NUMBER_CELL(usage->calls), NUMBER_CELL(seconds),
                      NUMBER_CELL(ratio(seconds, total_seconds(report))),
                      NUMBER_CELL(ratio(seconds, (double)usage->calls)),
                      NUMBER_CELL(
                          usage->ranks < report->selected_count ? 0 : seconds_of(usage->least_ns)),
                      NUMBER_CELL(seconds_of(usage->most_ns)), NUMBER_CELL(usage->bytes));
    }
    table = section_table(section, "sites", "Call sites", site_columns);
    ARRAY_EACH (row, report->internals->by_line)
        if (row->function >= FUNCTION_FIRST_MPI)
            add_site_row(report, table, row->name,
                         location_text(symbols_site(report->symbols, row->site)).text, &row->usage);
    add_call_paths(report, section);
}

static void add_regions(struct report *report)
{
    static const struct column columns[] = {{"Region", COLUMN_TEXT, 0},
                                            {"Where", COLUMN_TEXT, COLUMN_DETAIL},
                                            {"Calls", COLUMN_COUNT, 0},
                                            {"Own time", COLUMN_SECONDS, COLUMN_BAR},
                                            {"Share", COLUMN_SHARE, 0},
                                            {"With nested", COLUMN_SECONDS, 0},
                                            {"Most on a rank", COLUMN_SECONDS, 0},
                                            {0}};
    struct section *section =
        document_section(&report->document, SECTION_REGIONS, "regions", "User regions");
    struct table *table = section_table(section, "regions", NULL, columns);
    ARRAY_EACH (row, report->internals->by_name) {
        const struct usage *usage = &row->usage;
        if (row->function == FUNCTION_REGION)
            TABLE_ROW(table, TEXT_CELL(row->name),
                      PLACE_CELL(symbols_site(report->symbols, row->site)),
                      NUMBER_CELL(usage->calls), NUMBER_CELL(seconds_of(usage->ns)),
                      NUMBER_CELL(ratio(seconds_of(usage->ns), total_seconds(report))),
                      NUMBER_CELL(seconds_of(usage->ns + usage->nested_ns)),
                      NUMBER_CELL(seconds_of(usage->most_ns)));
    }
}

static void add_about(struct report *report)
{
    const struct trace *trace = report->trace;
    struct section *section = document_section(&report->document, SECTION_ABOUT, "about", "");
    bool threaded = false;
    ARRAY_EACH (process, trace->processes)
        threaded |= process->flags & PROCESS_THREADED && process->stream_count > 1;
    section_paragraph(section,
                      "Times are summed over ranks, from the end of MPI_Init to the start of "
                      "MPI_Finalize. Useful work is all time outside MPI.%s",
                      threaded
                          ? " Where a rank's threads call MPI at once, its MPI time is that of the "
                            "busiest thread; the tables of functions add all threads up."
                          : "");
    if (report->world_count > 1)
        section_paragraph(section,
                          "The job had %u MPI_COMM_WORLDs. Rank 1:0 is rank 0 of the second.",
                          report->world_count);
    if (!report_has_trace(report))
        section_paragraph(section,
                          "This run kept totals only. --itac-trace=trace adds waits and their "
                          "causes, activity over time and the message matrix.");
    if (report->filtered_calls)
        section_paragraph(
            section, "Filters%s%.300s%s kept %s out of the trace. The totals count them.",
            *trace->job.filter ? " (" : "", trace->job.filter, *trace->job.filter ? ")" : "",
            show_counted((double)report->filtered_calls, "call").text);
    if (*trace->processes.items[0].mpi_library)
        section_paragraph(section, "MPI: %.*s",
                          (int)MIN(strcspn(trace->processes.items[0].mpi_library, "\n,"), 200),
                          trace->processes.items[0].mpi_library);
}

static void add_sections(struct report *report)
{
    if (!report->selected_count)
        return;
    add_time(report);
    if (report->internals->survey && report->internals->has_mpi)
        chart_activity(report, document_section(&report->document, SECTION_ACTIVITY, "activity",
                                                "Activity over time"));
    add_balance(report);
    add_functions(report);
    add_regions(report);
    add_about(report);
}

REPORT_PART(time_sections, .order = PART_SECTIONS, .add = add_sections)
