#include "summarizer/compare/compare.h"

#include "summarizer/report/page.h"

#define NOTICEABLE_CHANGE 0.01

struct metric {
    const char *name, *title, *group, *key;
    enum column_type type;
    bool per_rank;
    bool is_cost; /* so that a threshold can be set on it */
};

static const struct metric metrics[] = {
    {"elapsed", "Elapsed time", "job", "seconds", COLUMN_SECONDS, false, true},
    {"useful", "Useful time a rank", "time", "useful_seconds", COLUMN_SECONDS, true, true},
    {"mpi", "MPI time a rank", "time", "mpi_seconds", COLUMN_SECONDS, true, true},
    {"core-hours", "Core-hours", "time", "core_hours", COLUMN_NUMBER, false, true},
    {"messages", "Messages", "messages", "count", COLUMN_COUNT, false, true},
    {"bytes", "Bytes sent", "messages", "bytes", COLUMN_BYTES, false, true},
    {"parallel", "Parallel efficiency", "efficiency", "parallel", COLUMN_SHARE, false, false},
    {"load_balance", "Load balance", "efficiency", "load_balance", COLUMN_SHARE, false, false},
    {"communication", "Communication efficiency", "efficiency", "communication", COLUMN_SHARE,
     false, false},
    {"late_sender", "Late sender, a rank", "waits", "late_sender", COLUMN_SECONDS, true, false},
    {"late_receiver", "Late receiver, a rank", "waits", "late_receiver", COLUMN_SECONDS, true,
     false},
    {"barrier", "Wait at barrier, a rank", "waits", "barrier", COLUMN_SECONDS, true, false},
    {"n_to_n", "Wait at N x N, a rank", "waits", "n_to_n", COLUMN_SECONDS, true, false},
    {"late_broadcast", "Late broadcast, a rank", "waits", "late_broadcast", COLUMN_SECONDS, true,
     false},
    {"early_reduce", "Early reduce, a rank", "waits", "early_reduce", COLUMN_SECONDS, true, false},
};

static const struct metric *find_metric(const char *name)
{
    for (const struct metric *metric = metrics; metric < metrics + COUNT_OF(metrics); metric++)
        if (metric->is_cost && !strcasecmp(metric->name, name))
            return metric;
    return NULL;
}

bool metric_exists(const char *name)
{
    return find_metric(name);
}

static const struct run *last_run(const struct comparison *comparison)
{
    return &comparison->runs.items[comparison->runs.count - 1];
}

static double value_in(const struct run *run, const struct metric *metric)
{
    double value = run_number(run, metric->group, metric->key);
    return metric->per_rank ? ratio(value, run_number(run, "time", "ranks")) : value;
}

/* Infinite for something from nothing. */
static double growth(const struct comparison *comparison, const struct metric *metric)
{
    double before = value_in(comparison->runs.items, metric),
           after = value_in(last_run(comparison), metric);
    return before == after ? 0 : after / before - 1;
}

static struct shown show_value(const struct run *run, const struct metric *metric)
{
    return cell_number(&(struct column){"", metric->type, 0}, value_in(run, metric));
}

static void compare_metrics(struct comparison *comparison)
{
    static const struct column columns[] = {{"Measure", COLUMN_TEXT, 0},
                                            {"Before", COLUMN_TEXT, COLUMN_RIGHT},
                                            {"After", COLUMN_TEXT, COLUMN_RIGHT},
                                            {"Change", COLUMN_SHARE, COLUMN_SIGNED},
                                            {0}};
    const struct run *a = comparison->runs.items, *b = last_run(comparison);
    struct table *table =
        section_table(document_section(&comparison->document, SECTION_TIME, "overall", "Overall"),
                      "overall", NULL, columns);
    json_t *result = json_object();
    table->text_rows = COUNT_OF(metrics);
    for (const struct metric *metric = metrics; metric < metrics + COUNT_OF(metrics); metric++) {
        double change = growth(comparison, metric);
        json_object_set_new(result, metric->name,
                            json_pack("{so so so}", "a", summary_number(value_in(a, metric)), "b",
                                      summary_number(value_in(b, metric)), "change",
                                      summary_number(change)));
        if (value_in(a, metric) > 0 || value_in(b, metric) > 0)
            TABLE_ROW(table, TEXT_CELL(metric->title), TEXT_CELL(show_value(a, metric).text),
                      TEXT_CELL(show_value(b, metric).text),
                      NUMBER_CELL(isfinite(change) ? change : NAN));
    }
    json_object_set_new(comparison->result, "metrics", result);
}

static const char *ending_of(const struct run *run)
{
    return text_at(json_object_get(run->summary, "job"), "ending");
}

static bool lacks_ranks(const struct run *run)
{
    return json_array_size(
        json_object_get(json_object_get(run->summary, "completeness"), "missing_ranks"));
}

static void add_caveats(struct comparison *comparison)
{
    ARRAY_EACH (run, comparison->runs) {
        const json_t *completeness = json_object_get(run->summary, "completeness");
        if (strcmp(ending_of(run), "completed") != 0)
            *ARRAY_ADD(comparison->caveats) = format_text("%s did not complete: %.300s", run->label,
                                                          text_at(run->summary, "verdict"));
        if (lacks_ranks(run))
            *ARRAY_ADD(comparison->caveats) =
                format_text("%s lacks some of its ranks.", run->label);
        if (number_at(completeness, "lost_events") > 0 ||
            strcmp(text_at(completeness, "analysis"), "complete") != 0)
            *ARRAY_ADD(comparison->caveats) = format_text(
                "The waits and findings of %s do not cover all of its calls.", run->label);
    }
}

static char *describe_speed(const struct comparison *comparison)
{
    const struct run *a = comparison->runs.items, *b = last_run(comparison);
    struct shown before = show_value(a, metrics), after = show_value(b, metrics);
    double change = growth(comparison, metrics);
    if (!isfinite(change) || fabs(change) < NOTICEABLE_CHANGE)
        return format_text("%s takes %s, against %s for %s.", b->label, after.text, before.text,
                           a->label);
    return format_text("%s takes %s %s than %s: %s against %s.", b->label,
                       show_share(fabs(change)).text, change > 0 ? "longer" : "less time", a->label,
                       after.text, before.text);
}

/* A run that crashed early is quick, but must not pass. */
static char *judge(struct comparison *comparison)
{
    const struct metric *metric = find_metric(comparison->options.metric);
    const struct run *b = last_run(comparison);
    double change = growth(comparison, metric), allowed = comparison->options.threshold;
    if (isnan(allowed))
        return format_text("%s", "");
    bool is_whole = !strcmp(ending_of(b), "completed") && !lacks_ranks(b);
    comparison->regressed = !is_whole || !(change <= allowed + 1e-12);
    if (!is_whole || isnan(change))
        return format_text(" That fails the threshold, since %s is not a whole run.", b->label);
    return format_text(" %s is %s the threshold of +%s.", metric->title,
                       comparison->regressed ? "over" : "within", show_share(allowed).text);
}

static void conclude(struct comparison *comparison)
{
    char *speed = describe_speed(comparison), *judgement = judge(comparison);
    comparison->verdict = format_text("%s%s", speed, judgement);
    free(speed);
    free(judgement);
    json_t *runs = json_array(), *caveats = json_array(), *result = comparison->result;
    ARRAY_EACH (run, comparison->runs)
        json_array_append_new(runs, json_pack("{ss so sO}", "run", run->label, "trace",
                                              summary_text(run->argument), "job",
                                              json_object_get(run->summary, "job")));
    ARRAY_EACH (caveat, comparison->caveats)
        json_array_append_new(caveats, summary_text(*caveat));
    json_object_set_new(result, "verdict", summary_text(comparison->verdict));
    json_object_set_new(result, "runs", runs);
    json_object_set_new(result, "caveats", caveats);
    json_object_set_new(result, "threshold",
                        isnan(comparison->options.threshold)
                            ? json_null()
                            : json_pack("{ss sf sb}", "metric",
                                        find_metric(comparison->options.metric)->name, "allowed",
                                        comparison->options.threshold, "exceeded",
                                        comparison->regressed));
}

struct comparison *comparison_build(char *const *arguments, size_t count,
                                    const struct compare_options *options, struct failure *why)
{
    struct comparison *comparison = allocate(1, sizeof *comparison);
    comparison->options = *options;
    comparison->result = json_pack("{si sn}", "schema", 1, "verdict");
    for (size_t i = 0; i < count; i++) {
        struct run *run = ARRAY_ADD(comparison->runs);
        if (count <= 26)
            run->label[0] = (char)('A' + i);
        else
            snprintf(run->label, sizeof run->label, "#%zu", i + 1);
        run->argument = arguments[i];
        run->summary = run_load(arguments[i], &options->report, why);
        if (!run->summary) {
            comparison_free(comparison);
            return NULL;
        }
    }
    add_caveats(comparison);
    conclude(comparison);
    compare_metrics(comparison);
    compare_scaling(comparison);
    compare_lists(comparison);
    return comparison;
}

void comparison_write(const struct comparison *comparison, enum format format, FILE *out)
{
    if (format == FORMAT_JSON) {
        summary_write(comparison->result, out);
        return;
    }
    double change = growth(comparison, metrics);
    char subject[80];
    snprintf(subject, sizeof subject, "%s (before) and %s (after)", comparison->runs.items->label,
             last_run(comparison)->label);
    struct page page = {.kind = "Comparison",
                        .subject = subject,
                        .verdict = comparison->verdict,
                        .tone = comparison->regressed          ? TONE_BAD
                                : change >= NOTICEABLE_CHANGE  ? TONE_SLOW
                                : change <= -NOTICEABLE_CHANGE ? TONE_GOOD
                                                               : TONE_NEUTRAL,
                        .caveats = comparison->caveats.items,
                        .caveat_count = comparison->caveats.count,
                        .document = &comparison->document};
    ARRAY_EACH (run, comparison->runs)
        page_add_fact(&page, run->label, false,
                      format_text("%s: %s%s", run->argument,
                                  show_counted(run_number(run, "time", "ranks"), "rank").text,
                                  run == comparison->runs.items ? " (before)"
                                  : run == last_run(comparison) ? " (after)"
                                                                : ""));
    page_write(&page, format, out);
}

void comparison_free(struct comparison *comparison)
{
    if (!comparison)
        return;
    ARRAY_EACH (run, comparison->runs)
        json_decref(run->summary);
    ARRAY_EACH (caveat, comparison->caveats)
        free(*caveat);
    ARRAY_FREE(comparison->runs);
    ARRAY_FREE(comparison->caveats);
    document_free(&comparison->document);
    json_decref(comparison->result);
    free(comparison->verdict);
    free(comparison);
}
