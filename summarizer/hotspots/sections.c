/* The tables of hot functions, lines and modules, and their part of summary.json. */
#include "summarizer/hotspots/profile.h"

enum { SUMMARY_ROWS = 200, LINE_ROWS = 1000, ANNOTATED = 3, BRIEF_ROWS = 5 };

typedef ARRAY(const struct hot_function *) function_list;

static int by_self_time(const void *a, const void *b)
{
    const struct hot_function *x = *(struct hot_function *const *)a,
                              *y = *(struct hot_function *const *)b;
    return COMPARE(y->self_ns, x->self_ns) ?: strcmp(x->name, y->name) ?: COMPARE(x, y);
}

static int by_line_time(const void *a, const void *b)
{
    const struct hot_line *x = *(struct hot_line *const *)a, *y = *(struct hot_line *const *)b;
    return COMPARE(y->ns, x->ns) ?: COMPARE(x, y);
}

static double share(const struct profile *profile, int64_t ns)
{
    return ratio((double)ns, (double)profile->total_ns);
}

static struct location hottest_place(const struct profile *profile,
                                     const struct hot_function *function)
{
    struct location place = profile->lines.items[function->hottest_line - 1].location;
    place.function = function->name;
    return place;
}

static void add_kinds(const struct profile *profile, struct section *section, double cpu_seconds)
{
    static const struct column columns[] = {
        {"CPU time in", COLUMN_TEXT, 0}, {"Time", COLUMN_SECONDS, COLUMN_BAR}, {0}};
    struct table *table = section_table(section, "cpu_time", NULL, columns);
    json_t *kinds = json_object();
    for (int kind = 0; kind < CODE_KINDS; kind++) {
        double seconds = seconds_of(profile->kind_ns[kind]);
        json_object_set_new(kinds, code_kind_keys[kind], summary_number(seconds));
        if (profile->kind_ns[kind])
            TABLE_ROW(table, TEXT_CELL(code_kind_names[kind]), NUMBER_CELL(seconds));
    }
    double rest = isnan(cpu_seconds) ? NAN : fmax(cpu_seconds - seconds_of(profile->total_ns), 0);
    json_object_set_new(kinds, "unsampled", summary_number(rest));
    json_object_set_new(profile->report->summary, "cpu_time", kinds);
    TABLE_ROW(table, TEXT_CELL("The kernel, or not sampled"), NUMBER_CELL(rest));
    if (!report_is_detailed(profile->report))
        table->text_rows = 0;
}

static void add_functions(const struct profile *profile, struct section *section,
                          const function_list *hot)
{
    static const struct column columns[] = {{"Function", COLUMN_TEXT, 0},
                                            {"Hottest line", COLUMN_TEXT, 0},
                                            {"Self", COLUMN_SECONDS, 0},
                                            {"Share", COLUMN_SHARE, COLUMN_BAR},
                                            {"With callees", COLUMN_SECONDS, COLUMN_DETAIL},
                                            {"Least a rank", COLUMN_SECONDS, COLUMN_DETAIL},
                                            {"Most a rank", COLUMN_SECONDS, COLUMN_DETAIL},
                                            {"On rank", COLUMN_TEXT, COLUMN_DETAIL | COLUMN_RIGHT},
                                            {0}};
    struct report *report = profile->report;
    struct table *tables[] = {
        [CODE_USER] = section_table(section, "hotspots", "Your code", columns),
        [CODE_SYSTEM] = section_table(section, "system_hotspots", "System libraries", columns)};
    bool is_detailed = report_is_detailed(report);
    tables[CODE_USER]->text_rows = is_detailed ? 2 * BRIEF_ROWS : BRIEF_ROWS;
    tables[CODE_SYSTEM]->text_rows =
        share(profile, profile->kind_ns[CODE_SYSTEM]) < (is_detailed ? 0.01 : 0.2) ? 0 : BRIEF_ROWS;
    json_t *list = json_array();
    ARRAY_EACH (each, *hot) {
        const struct hot_function *function = *each;
        struct location place = hottest_place(profile, function);
        double total = profile->has_stacks ? seconds_of(function->total_ns) : NAN;
        double least =
            function->ranks < report->selected_count ? 0 : seconds_of(function->least_ns);
        TABLE_ROW(tables[function->kind], TEXT_CELL(function->name),
                  TEXT_CELL(short_place(place).text), NUMBER_CELL(seconds_of(function->self_ns)),
                  NUMBER_CELL(share(profile, function->self_ns)), NUMBER_CELL(total),
                  NUMBER_CELL(least), NUMBER_CELL(seconds_of(function->most_ns)),
                  TEXT_CELL(rank_name(report->trace, function->most_process).text));
        if (json_array_size(list) == SUMMARY_ROWS)
            continue;
        json_t *object = summary_location(place);
        json_object_update_new(
            object,
            json_pack("{so so ss so so so si}", "seconds",
                      summary_number(seconds_of(function->self_ns)), "total_seconds",
                      summary_number(total), "kind", code_kind_keys[function->kind], "module",
                      summary_text(function->module), "least_seconds", summary_number(least),
                      "most_seconds", summary_number(seconds_of(function->most_ns)), "most_rank",
                      report->trace->processes.items[function->most_process].rank));
        json_array_append_new(list, object);
    }
    json_object_set_new(report->summary, "hotspots", list);
}

static void add_lines(const struct profile *profile, struct section *section)
{
    static const struct column columns[] = {{"Line", COLUMN_TEXT, 0},
                                            {"Source", COLUMN_TEXT, 0},
                                            {"Self", COLUMN_SECONDS, 0},
                                            {"Share", COLUMN_SHARE, COLUMN_BAR},
                                            {0}};
    struct table *table = section_table(section, "hot_lines", "Lines", columns);
    table->text_rows = report_is_detailed(profile->report) ? BRIEF_ROWS : 0;
    ARRAY(const struct hot_line *) lines = {0};
    ARRAY_EACH (line, profile->lines)
        if (line->location.line && profile->functions.items[line->function].kind == CODE_USER)
            *ARRAY_ADD(lines) = line;
    ARRAY_SORT(lines, by_line_time);
    for (size_t i = 0; i < MIN(lines.count, LINE_ROWS); i++) {
        const struct hot_line *line = lines.items[i];
        const char *text = i < table->html_rows
                               ? symbols_source_line(profile->report->symbols, line->location.file,
                                                     line->location.line)
                               : NULL;
        TABLE_ROW(table, TEXT_CELL(short_place(line->location).text),
                  TEXT_CELL(text ? text + strspn(text, " \t") : ""),
                  NUMBER_CELL(seconds_of(line->ns)), NUMBER_CELL(share(profile, line->ns)));
    }
    ARRAY_FREE(lines);
}

static void add_modules(const struct profile *profile, struct section *section,
                        const function_list *hot)
{
    static const struct column columns[] = {{"Module", COLUMN_TEXT, 0},
                                            {"Self", COLUMN_SECONDS, 0},
                                            {"Share", COLUMN_SHARE, COLUMN_BAR},
                                            {0}};
    struct table *table = section_table(section, "hot_modules", "Modules", columns);
    ARRAY(struct hot_function) modules = {0};
    ARRAY_EACH (function, *hot) {
        size_t at = 0;
        while (at < modules.count && modules.items[at].module != (*function)->module)
            at++;
        struct hot_function *module = ARRAY_AT(modules, at);
        module->module = (*function)->module;
        module->name = *module->module ? basename(module->module) : "unknown code";
        module->self_ns += (*function)->self_ns;
    }
    function_list sorted = {0};
    ARRAY_EACH (module, modules)
        *ARRAY_ADD(sorted) = module;
    ARRAY_SORT(sorted, by_self_time);
    ARRAY_EACH (module, sorted)
        TABLE_ROW(table, TEXT_CELL((*module)->name), NUMBER_CELL(seconds_of((*module)->self_ns)),
                  NUMBER_CELL(share(profile, (*module)->self_ns)));
    table->text_rows = report_is_detailed(profile->report) && sorted.count > 2 ? BRIEF_ROWS : 0;
    ARRAY_FREE(sorted);
    ARRAY_FREE(modules);
}

static void add_caveats(const struct profile *profile)
{
    if (profile->unfinished) {
        profile->report->unfinished = true;
        report_add_caveat(profile->report,
                          "Time ran out, so the hotspots lack some ranks or some of "
                          "the run. `itac report` reads all samples.");
    }
    if (profile->lost > profile->samples / 100)
        report_add_caveat(profile->report,
                          "%s came faster than they could be read, so the hotspots' times are too "
                          "low. Lower hotspots-rate, or leave a core free on each node.",
                          show_counted((double)profile->lost, "sample").text);
}

static void introduce(const struct profile *profile, struct section *section)
{
    char stacks[120] = "";
    if (!(profile->report->trace->job.modes & MODE_HOTSPOTS))
        snprintf(stacks, sizeof stacks, " The mode hotspots adds call stacks.");
    else if (share(profile, profile->cut_off_ns) >= 0.01)
        snprintf(stacks, sizeof stacks, " The outer callers of %s are unknown.",
                 show_share(share(profile, profile->cut_off_ns)).text);
    section_paragraph(section, "From %s, one for each %s of CPU time.%s",
                      show_counted((double)profile->samples, "sample").text,
                      show_seconds(seconds_of(profile->period_ns)).text, stacks);
}

void profile_add_sections(struct profile *profile, double cpu_seconds)
{
    add_caveats(profile);
    if (!profile->samples)
        return;
    struct section *section =
        document_section(&profile->report->document, SECTION_HOTSPOTS, "hotspots", "Hotspots");
    function_list hot = {0};
    ARRAY_EACH (function, profile->functions)
        if (function->hottest_line)
            *ARRAY_ADD(hot) = function;
    ARRAY_SORT(hot, by_self_time);
    introduce(profile, section);
    add_kinds(profile, section, cpu_seconds);
    add_functions(profile, section, &hot);
    add_lines(profile, section);
    add_modules(profile, section, &hot);
    if (profile->has_stacks)
        profile_add_trees(profile, section);
    for (size_t i = 0; report_is_detailed(profile->report) && i < MIN(hot.count, ANNOTATED); i++)
        if (hot.items[i]->kind == CODE_USER && share(profile, hot.items[i]->self_ns) >= 0.02)
            profile_add_source(profile, section,
                               (uint32_t)(hot.items[i] - profile->functions.items));
    ARRAY_FREE(hot);
}
