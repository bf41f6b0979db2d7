/* The section on threads, and its part of summary.json. */
#include "summarizer/threads/threads.h"

enum { THREAD_ROWS = 10000 };

static double histogram_at(const struct histogram *histogram, size_t threads)
{
    return threads < histogram->count ? histogram->items[threads] : 0;
}

static json_t *summary_histogram(const struct histogram *histogram)
{
    json_t *list = json_array();
    ARRAY_EACH (seconds, *histogram)
        json_array_append_new(list, summary_number(*seconds));
    return list;
}

static void add_histograms(const struct thread_usage *usage, struct section *section, bool in_text)
{
    static const struct column columns[] = {{"Threads of a rank", COLUMN_TEXT, 0},
                                            {"Ready to run", COLUMN_SHARE, COLUMN_BAR},
                                            {"On a core", COLUMN_SHARE, COLUMN_BAR},
                                            {0}};
    enum { ROWS = 16 };
    struct table *table = section_table(section, "concurrency",
                                        "Concurrency, as a share of the elapsed time", columns);
    table->text_rows = in_text ? ROWS + 1 : 0;
    uint32_t given = usage->report->trace->job.cpus_per_task;
    size_t last = MAX(MAX(usage->wanting.count, usage->running.count) - 1, MIN(given, CPU_SETSIZE));
    size_t width = (last + ROWS - 1) / ROWS;
    double total = 0;
    ARRAY_EACH (seconds, usage->wanting)
        total += *seconds;
    for (size_t from = 0, to = 0; from <= last; from = to + 1, to = MIN(to + width, last)) {
        double wanting = 0, running = 0;
        for (size_t threads = from; threads <= to; threads++) {
            wanting += histogram_at(&usage->wanting, threads);
            running += histogram_at(&usage->running, threads);
        }
        const char *mark = given && given >= from && given <= to ? " (its cores)" : "";
        char *label = from == to ? format_text("%zu%s", from, mark)
                                 : format_text("%zu-%zu%s", from, to, mark);
        TABLE_ROW(table, TEXT_CELL(label), NUMBER_CELL(ratio(wanting, total)),
                  NUMBER_CELL(ratio(running, total)));
        free(label);
    }
}

static void add_threads(const struct thread_usage *usage, struct section *section)
{
    static const struct column columns[] = {{"Rank", COLUMN_TEXT, 0},
                                            {"Thread", COLUMN_TEXT, 0},
                                            {"Id", COLUMN_TEXT, COLUMN_RIGHT},
                                            {"May use cores", COLUMN_COUNT, 0},
                                            {"CPU", COLUMN_SECONDS, COLUMN_BAR},
                                            {"Waiting", COLUMN_SECONDS, 0},
                                            {"Without a core", COLUMN_SECONDS, 0},
                                            {0}};
    struct table *table = section_table(section, "threads", "Each thread", columns);
    table->text_rows = 0;
    for (size_t i = 0; i < MIN(usage->threads.count, THREAD_ROWS); i++) {
        const struct thread_total *thread = &usage->threads.items[i];
        char id[12];
        snprintf(id, sizeof id, "%u", thread->id);
        TABLE_ROW(table, TEXT_CELL(rank_name(usage->report->trace, thread->process).text),
                  TEXT_CELL(thread->name), TEXT_CELL(id), NUMBER_CELL(CPU_COUNT(&thread->cores)),
                  NUMBER_CELL(thread->cpu),
                  NUMBER_CELL(fmax(thread->life - thread->cpu - thread->queued, 0)),
                  NUMBER_CELL(thread->queued));
    }
}

void usage_add_section(const struct thread_usage *usage, double spin_seconds)
{
    static const struct column columns[] = {
        {"Threads", COLUMN_COUNT, 0},   {"Elapsed", COLUMN_SECONDS, 0},
        {"CPU", COLUMN_SECONDS, 0},     {"Spinning", COLUMN_SECONDS, 0},
        {"Waiting", COLUMN_SECONDS, 0}, {"Without a core", COLUMN_SECONDS, 0},
        {"Paused", COLUMN_SECONDS, 0},  {0}};
    struct report *report = usage->report;
    if (!usage->measured)
        return;
    double waiting = fmax(usage->life - usage->cpu - usage->queued, 0), paused = 0;
    bool is_threaded = false;
    for (size_t i = 0; i < report->trace->processes.count; i++) {
        paused +=
            report->ranks[i].selected ? seconds_of(report->trace->processes.items[i].paused_ns) : 0;
        is_threaded |= usage->processes[i].busy_threads > 1;
    }
    struct section *section =
        document_section(&report->document, SECTION_THREADS, "threads", "Threads");
    section->html_only = !is_threaded && !report_is_detailed(report);
    TABLE_ROW(section_table(section, "thread_time", NULL, columns),
              NUMBER_CELL(usage->threads.count), NUMBER_CELL(report->elapsed_seconds),
              NUMBER_CELL(usage->cpu), NUMBER_CELL(spin_seconds), NUMBER_CELL(waiting),
              NUMBER_CELL(usage->queued), NUMBER_CELL(paused));
    add_histograms(usage, section, is_threaded);
    add_threads(usage, section);
    json_object_set_new(
        report->summary, "threads",
        json_pack("{sI so so so so so so so}", "count", (json_int_t)usage->threads.count,
                  "cpu_seconds", summary_number(usage->cpu), "spin_seconds",
                  summary_number(spin_seconds), "wait_seconds", summary_number(waiting),
                  "queued_seconds", summary_number(usage->queued), "paused_seconds",
                  summary_number(paused), "concurrency", summary_histogram(&usage->wanting),
                  "cpu_use", summary_histogram(&usage->running)));
}
