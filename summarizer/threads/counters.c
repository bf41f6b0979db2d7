/* CPU use, memory, disk, network and named events: their totals, and their course over time. */
#include "summarizer/threads/threads.h"

enum { BINS = 120, WIDTH = 480, HEIGHT = 64, SERIES_LIMIT = 32 };

struct series {
    char *name, *problem;
    enum counter_unit unit;
    bool measured;
    double total;
    double bins[BINS]; /* what was added in each or, for what is held, its amount times seconds */
};

struct counters {
    struct report *report;
    int64_t begin, end;
    ARRAY(struct series) all;
};

static struct series *series_named(struct counters *counters, const char *name,
                                   enum counter_unit unit)
{
    ARRAY_EACH (series, counters->all)
        if (strcmp(series->name, name) == 0)
            return series;
    if (counters->all.count == SERIES_LIMIT)
        return NULL;
    struct series *series = ARRAY_ADD(counters->all);
    series->name = format_text("%s", name);
    series->unit = unit;
    return series;
}

static double bin_ns(const struct counters *counters)
{
    return (double)(counters->end - counters->begin) / BINS;
}

static void add_reading(const struct counter_reading *reading, void *context)
{
    struct counters *counters = context;
    struct series *series = series_named(counters, reading->name, reading->unit);
    struct rank_time whole = {.selected = true, .begin = counters->begin, .end = counters->end};
    const struct rank_time *rank =
        reading->process < 0 ? &whole : &counters->report->ranks[reading->process];
    if (!series || !rank->selected)
        return;
    if (*reading->problem && !series->problem)
        series->problem = format_text("%s", reading->problem);
    double from = (double)(MAX(reading->period.begin, rank->begin) - counters->begin);
    double to = (double)(MIN(reading->period.end, rank->end) - counters->begin);
    if (isnan(reading->value) || from >= to)
        return;
    series->measured = true;
    bool is_held = series->unit == UNIT_BYTES_HELD;
    double density =
        reading->value /
        (is_held ? bin_ns(counters) : (double)(reading->period.end - reading->period.begin));
    series->total = is_held ? fmax(series->total, reading->value)
                            : series->total + density * (to - from) * reading->period.active;
    for (int bin = (int)(from / bin_ns(counters)); bin < BINS && bin * bin_ns(counters) < to; bin++)
        series->bins[bin] +=
            density * (fmin(to, (bin + 1) * bin_ns(counters)) - fmax(from, bin * bin_ns(counters)));
}

#define CPU_NAME "CPU seconds"

static void add_cpu(const struct usage_block *block, void *context)
{
    ARRAY_EACH (reading, block->readings)
        add_reading(&(struct counter_reading){.process = block->process,
                                              .name = CPU_NAME,
                                              .problem = "",
                                              .period = reading->period,
                                              .value = seconds_of(reading->cpu_ns)},
                    context);
}

static struct shown show_amount(const struct series *series, double amount)
{
    return series->unit == UNIT_EVENTS ? show_number(amount) : show_bytes(amount);
}

/* Of all ranks together: a rate or, for what is held, an amount. */
static double level_at(const struct counters *counters, const struct series *series, int bin)
{
    return series->bins[bin] *
           (series->unit == UNIT_BYTES_HELD ? 1 : NS_PER_SECOND / bin_ns(counters));
}

static double peak_of(const struct counters *counters, const struct series *series)
{
    double peak = 0;
    for (int bin = 0; bin < BINS; bin++)
        peak = fmax(peak, level_at(counters, series, bin));
    return peak;
}

static struct shown show_peak(const struct counters *counters, const struct series *series)
{
    struct shown peak = show_amount(series, peak_of(counters, series)), shown;
    snprintf(shown.text, sizeof shown.text, "%.40s%s", peak.text,
             series->unit == UNIT_BYTES_HELD ? "" : "/s");
    return shown;
}

static void draw(const struct counters *counters, const struct series *series, FILE *out)
{
    double peak = peak_of(counters, series);
    if (series->problem || peak <= 0)
        return;
    fputs("<figure><figcaption><b>", out);
    html_text(out, series->name);
    fprintf(out,
            "</b>, up to %s</figcaption><svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"Over "
            "time\">"
            "<rect class=\"plot\" width=\"%d\" height=\"%d\"/><g class=\"kinds\"><path "
            "class=\"k0\" d=\"M0 %d",
            show_peak(counters, series).text, WIDTH, HEIGHT + 18, WIDTH, HEIGHT, HEIGHT);
    for (int bin = 0; bin < BINS; bin++)
        fprintf(out, "V%.0fh%d", HEIGHT - (HEIGHT - 4) * level_at(counters, series, bin) / peak,
                WIDTH / BINS);
    fprintf(out,
            "V%dz\"/></g><text y=\"%d\">%s</text><text x=\"%d\" y=\"%d\" "
            "text-anchor=\"end\">%s</text></svg></figure>",
            HEIGHT, HEIGHT + 13, show_seconds(seconds_of(counters->begin)).text, WIDTH, HEIGHT + 13,
            show_seconds(seconds_of(counters->end)).text);
}

static void add_section(const struct counters *counters)
{
    static const struct column columns[] = {{"Counter", COLUMN_TEXT, 0},
                                            {"Total", COLUMN_TEXT, COLUMN_RIGHT},
                                            {"Peak", COLUMN_TEXT, COLUMN_RIGHT},
                                            {"Note", COLUMN_TEXT, 0},
                                            {0}};
    struct report *report = counters->report;
    struct section *section =
        document_section(&report->document, SECTION_COUNTERS, "counters", "Counters");
    struct table *table = section_table(section, "counters", NULL, columns);
    table->text_rows = SERIES_LIMIT;
    json_t *list = json_array();
    section->html_only = !report_is_detailed(report);
    ARRAY_EACH (series, counters->all) {
        bool known = series->measured && !series->problem,
             is_held = series->unit == UNIT_BYTES_HELD;
        const char *note = is_held && known ? "the total is the largest rank's" : "";
        TABLE_ROW(table, TEXT_CELL(series->name),
                  TEXT_CELL(known ? show_amount(series, series->total).text : "not measured"),
                  TEXT_CELL(known ? show_peak(counters, series).text : ""),
                  TEXT_CELL(series->problem ?: note));
        json_array_append_new(list,
                              json_pack("{so so so}", "name", summary_text(series->name), "total",
                                        summary_number(known ? series->total : NAN), "peak",
                                        summary_number(known ? peak_of(counters, series) : NAN)));
        if (series->unit == UNIT_EVENTS && strcmp(series->name, CPU_NAME) != 0)
            section->html_only = false; /* the user named it */
    }
    json_object_set_new(report->summary, "counters", list);
    FILE *out = section_markup(section);
    fputs("<div class=\"places\">", out);
    ARRAY_EACH (series, counters->all)
        draw(counters, series, out);
    fputs("</div>", out);
    fclose(out);
}

void report_add_counters(struct report *report)
{
    struct counters counters = {.report = report, .begin = INT64_MAX, .end = INT64_MIN};
    for (size_t i = 0; i < report->trace->processes.count; i++) {
        if (report->ranks[i].selected) {
            counters.begin = MIN(counters.begin, report->ranks[i].begin);
            counters.end = MAX(counters.end, report->ranks[i].end);
        }
    }
    if (counters.begin >= counters.end)
        return;
    usage_visit(report->trace, add_cpu, &counters);
    counters_visit(report->trace, add_reading, &counters);
    if (counters.all.count)
        add_section(&counters);
    ARRAY_EACH (series, counters.all) {
        free(series->name);
        free(series->problem);
    }
    ARRAY_FREE(counters.all);
}
