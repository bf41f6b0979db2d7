#include "summarizer/analysis/wording.h"

/* "heat.c:52", or without lines the function or module. */
static struct location_text short_place(struct location location)
{
    struct location_text place = location_text(location);
    if (location.line)
        snprintf(place.text, sizeof place.text, "%s:%u", basename(location.file), location.line);
    else if (*location.function)
        snprintf(place.text, sizeof place.text, "%s", location.function);
    return place;
}

struct call_text call_text(const struct trace *trace, struct symbols *symbols, uint32_t site)
{
    struct call_text call;
    struct location location = symbols_site(symbols, site);
    bool is_known = location.line || *location.function || *location.module;
    snprintf(call.text, sizeof call.text, "%s%.100s%s%s",
             trace->sites.items[site].function == FUNCTION_REGION ? "region " : "",
             symbols_site_name(symbols, site),
             !is_known       ? ""
             : location.line ? " at "
                             : " in ",
             is_known ? short_place(location).text : "");
    return call;
}

struct stretch_text stretch_text(const struct trace *trace, struct symbols *symbols,
                                 struct stretch code)
{
    struct stretch_text out = {"where the trace has a gap"};
    bool is_inside = code.after == STRETCH_INSIDE;
    struct call_text before = call_text(trace, symbols, code.before);
    struct call_text after = call_text(trace, symbols, is_inside ? 0 : code.after);
    bool is_region = trace->sites.items[code.before].function == FUNCTION_REGION;
    if (is_inside || (is_region && code.after == code.before))
        snprintf(out.text, sizeof out.text, "%s %s",
                 is_inside ? "inside" : "in or between visits of", before.text);
    else if (code.after && code.after == code.before)
        snprintf(out.text, sizeof out.text, "between calls of %s", before.text);
    else if (code.after && code.before)
        snprintf(out.text, sizeof out.text, "from %s to %s", after.text, before.text);
    else if (code.after || code.before)
        snprintf(out.text, sizeof out.text, "%s %s", code.after ? "after" : "before",
                 code.after ? after.text : before.text);
    return out;
}

static int by_process(const void *a, const void *b)
{
    return COMPARE(*(const int32_t *)a, *(const int32_t *)b);
}

static struct process_list processes_of(const struct process_share *shares, size_t count)
{
    struct process_list list = {0};
    for (size_t i = 0; i < count; i++)
        *ARRAY_ADD(list) = (int32_t)shares[i].process;
    ARRAY_SORT(list, by_process);
    return list;
}

struct process_list cause_culprits(const struct analysis *analysis, const struct cause *cause)
{
    return processes_of(analysis->shares.items + cause->late.first,
                        cause_culprit_count(analysis, cause));
}

static struct process_list cause_victims(const struct analysis *analysis, const struct cause *cause)
{
    const struct process_share *waiting = analysis->shares.items + cause->waiting.first;
    size_t count = 0;
    while (count < cause->waiting.count && waiting[count].ns >= waiting->ns / 10)
        count++;
    return processes_of(waiting, count);
}

/* What the sentences about one cause share. */
struct story {
    const struct report *report;
    const struct cause *cause;
    struct ranks_text late;
    bool is_one, is_inside;
    bool takes_turns; /* most ranks are late at some time */
};

static char *tell_title(const struct story *story)
{
    struct symbols *symbols = story->report->symbols;
    struct stretch code = story->cause->code;
    struct location_text place = short_place(symbols_site(symbols, code.before ?: code.after));
    const char *verb = story->is_one ? "keeps" : "keep";
    if (story->is_inside)
        return format_text("R%s %s others waiting, busy in %s (%.80s).", story->late.text + 1, verb,
                           symbols_site_name(symbols, code.before), place.text);
    bool has_line = symbols_site(symbols, code.before ?: code.after).line;
    const char *where = !code.before ? "after" : has_line ? "before" : "before MPI is called in";
    if (story->takes_turns)
        return format_text("Ranks take turns at being late, with work %s %.80s.", where,
                           place.text);
    return format_text("R%s %s others waiting, with work %s %.80s.", story->late.text + 1, verb,
                       where, place.text);
}

static char *tell_text(const struct story *story, const struct analysis *analysis)
{
    const struct report *report = story->report;
    const struct cause *cause = story->cause;
    const struct wait_site *waits = &cause->waits;
    struct process_list victims = cause_victims(analysis, cause);
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        abort();
    if (story->takes_turns)
        fputs("Now one rank and now another spends", out);
    else
        fprintf(out, "R%s %s", story->late.text + 1, story->is_one ? "spends" : "spend");
    fprintf(out, " longer than the rest %s%s. ", story->is_inside ? "" : "in the code ",
            stretch_text(report->trace, report->symbols, cause->code).text);
    fprintf(out, "So %s %s, most of all in %s (%s), %s. The worst wait is %s, at %s into the job.",
            story->takes_turns ? "the rest"
                               : ranks_text(report->trace, victims.items, victims.count).text,
            victims.count == 1 && !story->takes_turns ? "waits" : "wait",
            call_text(report->trace, report->symbols, waits->site).text,
            wait_kind_names[waits->kind], show_counted((double)MAX(waits->count, 1), "time").text,
            show_seconds(seconds_of(waits->worst.end - waits->worst.begin)).text,
            show_seconds(seconds_of(waits->worst.begin)).text);
    double passed_on = 1 - ratio((double)cause->direct_ns, (double)cause->ns);
    if (passed_on >= 0.1)
        fprintf(out, " %s of the waiting is passed on by ranks that were themselves kept waiting.",
                show_share(passed_on).text);
    if ((double)cause->removal_gain_ns > 1.1 * (double)cause->gain_ns && !story->takes_turns)
        fprintf(out,
                " The gain below is for sharing that work evenly; without the extra work, "
                "it would be up to %s.",
                show_seconds(seconds_of(cause->removal_gain_ns)).text);
    fclose(out);
    ARRAY_FREE(victims);
    return text;
}

static char *tell_advice(const struct story *story)
{
    const struct cause *cause = story->cause;
    enum function_id function = story->report->trace->sites.items[cause->code.before].function;
    if (story->is_inside && function_table[function].group == GROUP_IO)
        return format_text("Share the file I/O among all ranks, or let it overlap with work "
                           "through a non-blocking call.");
    if (story->is_inside)
        return format_text("Move less data in that call on %s, or spread it over more ranks.",
                           story->late.text);
    if (cause->waits.kind == WAIT_LATE_RECEIVER && !story->takes_turns)
        return format_text("Post the receive before that work, with MPI_Irecv, or move some of the "
                           "work to the ranks that wait.");
    if (story->takes_turns)
        return format_text("Even out that work in every step, or synchronise less often so that "
                           "the delays cancel. If the work is even, check that each rank has a "
                           "core to itself.");
    return format_text("Move some of that work from %s to the ranks that wait%s.", story->late.text,
                       cause->waits.kind == WAIT_LATE_SENDER ? ", or send before doing it" : "");
}

static void add_places(struct report *report, struct finding *finding, const struct cause *cause)
{
    struct stretch code = cause->code;
    finding_add_site(report, finding, "waits", cause->waits.site);
    finding_add_site(report, finding, "was late", cause->waits.late_site);
    if (code.after == STRETCH_INSIDE) {
        finding_add_site(report, finding, "busy in", code.before);
        return;
    }
    if (code.after)
        finding_add_site(report, finding, "work from", code.after);
    if (code.before && code.before != cause->waits.late_site)
        finding_add_site(report, finding, "work up to", code.before);
}

void report_add_cause(struct report *report, const struct analysis *analysis,
                      const struct cause *cause)
{
    struct finding *finding = report_add_finding(report, wait_kind_keys[cause->waits.kind]);
    finding->processes = cause_culprits(analysis, cause);
    struct story story = {
        .report = report,
        .cause = cause,
        .late = ranks_text(report->trace, finding->processes.items, finding->processes.count),
        .is_one = finding->processes.count == 1,
        .is_inside = cause->code.after == STRETCH_INSIDE,
        .takes_turns = finding->processes.count > 1 &&
                       10 * finding->processes.count >= 9 * report->trace->processes.count};
    finding->title = tell_title(&story);
    finding->text = tell_text(&story, analysis);
    finding->advice = tell_advice(&story);
    finding->seconds = seconds_of(cause->ns);
    finding->gain_seconds = seconds_of(cause->gain_ns);
    finding->worst_process =
        (int32_t)report->trace->streams.items[cause->waits.worst.stream].process;
    finding->worst_begin = cause->waits.worst.begin;
    finding->worst_end = cause->waits.worst.end;
    add_places(report, finding, cause);
}
