/* Shows the findings, with their source lines. */
#include "summarizer/report/internals.h"

enum {
    TEXT_FINDINGS = 5,
    HTML_FINDINGS = 25,
    PLACE_LIMIT = 6,
    EXCERPT_MARGIN = 2,
    TEXT_LIMIT = 4000
};

/* Both give "" for what was not measured. */
static char *describe_cost(const struct report *report, const struct finding *finding)
{
    if (isnan(finding->seconds))
        return format_text("%s", "");
    return format_text("%s over all ranks (%s of the time, %s core-hours)",
                       show_seconds(finding->seconds).text,
                       show_share(ratio(finding->seconds, total_seconds(report))).text,
                       show_core_hours(report, finding->seconds).text);
}

static char *describe_gain(const struct report *report, const struct finding *finding)
{
    if (isnan(finding->gain_seconds))
        return format_text("%s", "");
    return format_text("up to %s (%s of the run)", show_seconds(finding->gain_seconds).text,
                       show_share(ratio(finding->gain_seconds, report->elapsed_seconds)).text);
}

static struct ranks_text ranks_of(const struct report *report, const struct finding *finding)
{
    struct ranks_text bare = {""};
    struct ranks_text text =
        ranks_text(report->trace, finding->processes.items, finding->processes.count);
    if (finding->processes.count)
        snprintf(bare.text, sizeof bare.text, "%s", strchr(text.text, ' ') + 1);
    return bare;
}

static void write_item(FILE *out, const char *label, const char *text)
{
    char lead[40];
    snprintf(lead, sizeof lead, "   %.30s:", label);
    snprintf(lead + strlen(lead), sizeof lead - strlen(lead), "%*s", MAX(16 - (int)strlen(lead), 1),
             "");
    if (lead[3] >= 'a' && lead[3] <= 'z')
        lead[3] = (char)(lead[3] - 'a' + 'A');
    if (*text)
        text_wrap(out, lead, text);
}

static void write_plain(const struct report *report, size_t index, FILE *out)
{
    const struct finding *finding = report->findings.items[index];
    char number[24], *cost = describe_cost(report, finding), *gain = describe_gain(report, finding);
    snprintf(number, sizeof number, "%zu. ", index + 1);
    text_wrap(out, number, finding->title);
    if (strcmp(finding->title, finding->text) != 0)
        text_wrap(out, "   ", finding->text);
    write_item(out, "Ranks", ranks_of(report, finding).text);
    for (size_t i = 0; i < MIN(finding->places.count, PLACE_LIMIT); i++)
        write_item(out, finding->places.items[i].role,
                   location_text(finding->places.items[i].location).text);
    write_item(out, "Cost", cost);
    write_item(out, "Fix gains", gain);
    write_item(out, "Next step", finding->advice);
    free(cost);
    free(gain);
}

static void write_excerpt(const struct report *report, struct location location, FILE *out)
{
    if (!location.line || !symbols_source_line(report->symbols, location.file, location.line))
        return;
    const char *lines[2 * EXCERPT_MARGIN + 1];
    size_t indent = SIZE_MAX;
    for (uint32_t i = 0; i < COUNT_OF(lines); i++) {
        lines[i] =
            symbols_source_line(report->symbols, location.file, location.line + i - EXCERPT_MARGIN);
        if (lines[i] && lines[i][strspn(lines[i], " ")])
            indent = MIN(indent, strspn(lines[i], " "));
    }
    fputs("<pre class=source>", out);
    for (uint32_t i = 0; i < COUNT_OF(lines); i++) {
        if (!lines[i])
            continue;
        fprintf(out, "<span%s><i>%u</i>", i == EXCERPT_MARGIN ? " class=here" : "",
                location.line + i - EXCERPT_MARGIN);
        html_text(out, lines[i] + MIN(indent, strlen(lines[i])));
        fputs("</span>", out);
    }
    fputs("</pre>", out);
}

static void write_element(FILE *out, const char *before, const char *text, const char *after)
{
    char kept[TEXT_LIMIT];
    if (!*text)
        return;
    snprintf(kept, sizeof kept, "%s", text);
    fputs(before, out);
    html_text(out, kept);
    fputs(after, out);
}

static bool is_same_line(const struct finding_place *a, const struct finding_place *b)
{
    return !strcmp(a->location.file, b->location.file) &&
           !strcmp(location_text(a->location).text, location_text(b->location).text);
}

/* A line that has several roles in a row is shown once. */
static void write_places(const struct report *report, const struct finding *finding, FILE *out)
{
    const struct finding_place *places = finding->places.items;
    size_t count = MIN(finding->places.count, PLACE_LIMIT);
    for (size_t i = 0; i < count; i++) {
        fputs("<figure class=place><figcaption>", out);
        for (; i + 1 < count && is_same_line(&places[i], &places[i + 1]); i++)
            write_element(out, "", places[i].role, ", ");
        write_element(out, "", places[i].role, ": ");
        write_element(out, "<b>", location_text(places[i].location).text, "</b>");
        fputs("</figcaption>", out);
        write_excerpt(report, places[i].location, out);
        fputs("</figure>", out);
    }
}

static void write_markup(const struct report *report, size_t index, FILE *out)
{
    const struct finding *finding = report->findings.items[index];
    char *cost = describe_cost(report, finding), *gain = describe_gain(report, finding);
    fprintf(out, "<article class=\"finding %s\"><h3>%zu. ", finding->fatal ? "bad" : "slow",
            index + 1);
    write_element(out, "", finding->title, "");
    fputs("</h3>", out);
    if (strcmp(finding->title, finding->text) != 0)
        write_element(out, "<p>", finding->text, "</p>");
    fputs("<dl class=costs>", out);
    write_element(out, "<div><dt>Ranks<dd>", ranks_of(report, finding).text, "</div>");
    write_element(out, "<div><dt>Cost<dd>", cost, "</div>");
    write_element(out, "<div><dt>A fix gains<dd>", gain, "</div>");
    fputs("</dl>", out);
    write_places(report, finding, out);
    write_element(out, "<p><b>Next step:</b> ", finding->advice, "</p>");
    fputs("</article>\n", out);
    free(cost);
    free(gain);
}

static void add_table(const struct report *report, struct section *section)
{
    static const struct column columns[] = {
        {"Kind", COLUMN_TEXT, 0},    {"Text", COLUMN_TEXT, 0},        {"Ranks", COLUMN_TEXT, 0},
        {"Place", COLUMN_TEXT, 0},   {"Other place", COLUMN_TEXT, 0}, {"Cost", COLUMN_SECONDS, 0},
        {"Gain", COLUMN_SECONDS, 0}, {"Next step", COLUMN_TEXT, 0},   {0}};
    struct table *table = section_table(section, "findings", NULL, columns);
    table->text_rows = table->html_rows = 0;
    ARRAY_EACH (each, report->findings) {
        const struct finding *finding = *each;
        struct location_text places[2] = {{""}, {""}};
        for (size_t i = 0; i < MIN(finding->places.count, COUNT_OF(places)); i++)
            places[i] = location_text(finding->places.items[i].location);
        TABLE_ROW(table, TEXT_CELL(finding->kind), TEXT_CELL(finding->text),
                  TEXT_CELL(ranks_of(report, finding).text), TEXT_CELL(places[0].text),
                  TEXT_CELL(places[1].text), NUMBER_CELL(finding->seconds),
                  NUMBER_CELL(finding->gain_seconds), TEXT_CELL(finding->advice));
    }
}

/* Of the code that matters most and has no lines. */
static void explain_missing_lines(const struct report *report, struct section *section)
{
    const struct call_rows *rows = &report->internals->by_line;
    for (size_t i = 0; i < MIN(rows->count, 10); i++) {
        struct location location = symbols_site(report->symbols, rows->items[i].site);
        if (location.line || !*location.module)
            continue;
        if (symbols_module_changed(report->symbols, location.module))
            section_paragraph(section,
                              "%.300s has been rebuilt or removed since the run, so its "
                              "code is shown by address.",
                              location.module);
        else
            section_paragraph(section,
                              "%.200s has no line numbers, so its code is shown by %s. "
                              "Compiling it with -g would add files, lines and source "
                              "excerpts, and does not slow it down.",
                              basename(location.module),
                              *location.function ? "function" : "address");
        return;
    }
}

void describe_findings(struct report *report)
{
    struct section *section =
        document_section(&report->document, SECTION_FINDINGS, "findings", "Findings");
    size_t count = report->findings.count;
    if (!count && report->ending == ENDING_COMPLETED && report->trace->processes.count)
        section_paragraph(section,
                          "Nothing to fix: no one cause that this report looked for costs a "
                          "notable share of the time.");
    for (size_t i = 0; i < MIN(count, HTML_FINDINGS); i++) {
        FILE *out = section_markup(section);
        write_markup(report, i, out);
        if (i + 1 == HTML_FINDINGS && count > HTML_FINDINGS)
            fprintf(out, "<p class=note>summary.json has %zu more.</p>", count - HTML_FINDINGS);
        fclose(out);
        if (i >= TEXT_FINDINGS)
            continue;
        out = section_plain(section);
        write_plain(report, i, out);
        if (i + 1 == TEXT_FINDINGS && count > TEXT_FINDINGS)
            fprintf(out, "\n... and %zu more, in report.html and summary.json\n",
                    count - TEXT_FINDINGS);
        fclose(out);
    }
    add_table(report, section);
    explain_missing_lines(report, section);
}
