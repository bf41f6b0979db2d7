/* summary.json. docs/summary.md describes its keys. */
#include "config/values.h"
#include "summarizer/report/internals.h"

enum { SITES_LIMIT = 2000, INDENTED_RANKS_LIMIT = 4096 };

json_t *summary_number(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *summary_text(const char *text)
{
    if (!text || !*text)
        return json_null();
    char *printable = text_printable(text);
    json_t *string = json_string_nocheck(printable);
    free(printable);
    return string;
}

static json_t *count_of(uint64_t count)
{
    return json_integer((json_int_t)MIN(count, INT64_MAX));
}

static void put(json_t *object, const char *key, json_t *value)
{
    json_object_set_new_nocheck(object, key, value);
}

json_t *summary_location(struct location location)
{
    json_t *object = json_pack("{so so so}", "function", summary_text(location.function), "file",
                               summary_text(location.file), "line",
                               location.line ? count_of(location.line) : json_null());
    if (!location.line && *location.module)
        put(object, "module", summary_text(location.module));
    return object;
}

json_t *summary_ranks(const struct trace *trace, const int32_t *processes, size_t count)
{
    json_t *ranks = json_array();
    for (size_t i = 0; i < count; i++)
        if (processes[i] >= 0 && (size_t)processes[i] < trace->processes.count)
            json_array_append_new(ranks, json_integer(trace->processes.items[processes[i]].rank));
    return ranks;
}

void summary_write(const json_t *summary, FILE *out)
{
    bool is_large = json_array_size(json_object_get(summary, "ranks")) > INDENTED_RANKS_LIMIT;
    char *text =
        json_dumps(summary, JSON_REAL_PRECISION(15) | (is_large ? JSON_COMPACT : JSON_INDENT(2)));
    if (!text)
        abort();
    fprintf(out, "%s\n", text);
    free(text);
}

json_t *summary_create(void)
{
    return json_pack("{si sn s{} sn sn s{sn sn sn sn} sn s{sn sn sn sn sn sn} sn sn sn sn sn}",
                     "schema", 1, "verdict", "job", "completeness", "time", "messages", "count",
                     "bytes", "unmatched", "reversed", "efficiency", "waits", "late_sender",
                     "late_receiver", "barrier", "n_to_n", "late_broadcast", "early_reduce",
                     "findings", "hotspots", "locks", "errors", "functions");
}

static void summarise_job(const struct report *report, json_t *object)
{
    const struct trace *trace = report->trace;
    const struct job_info *job = &trace->job;
    char modes[VALUE_TEXT_SIZE];
    format_modes(job->modes, modes);
    put(object, "id", summary_text(job->job_id));
    put(object, "step", summary_text(job->step_id));
    put(object, "command", summary_text(job->command));
    put(object, "nodes", count_of(MAX(job->node_count, trace->nodes.count)));
    put(object, "ranks", count_of(report->internals->expected_ranks));
    put(object, "seconds", summary_number(report->elapsed_seconds));
    put(object, "ending", json_null());
    put(object, "name", summary_text(job->job_name));
    put(object, "user", summary_text(job->user));
    put(object, "account", summary_text(job->account));
    put(object, "partition", summary_text(job->partition));
    put(object, "cluster", summary_text(job->cluster));
    put(object, "directory", summary_text(job->directory));
    put(object, "run_id", summary_text(job->run_id));
    put(object, "modes", summary_text(job->modes ? modes : ""));
    put(object, "cpus_per_task", job->cpus_per_task ? count_of(job->cpus_per_task) : json_null());
    put(object, "start", count_of((uint64_t)MAX(trace->start_realtime_ns / NS_PER_SECOND, 0)));
}

static json_t *summarise_time(const struct report *report)
{
    const struct report_internals *internals = report->internals;
    return json_pack(
        "{so so so so so so so so so}", "mpi_seconds", summary_number(report->mpi_seconds),
        "useful_seconds", summary_number(report->useful_seconds), "core_hours",
        summary_number(core_hours(report, total_seconds(report))), "startup_seconds",
        summary_number(internals->startup_seconds), "shutdown_seconds",
        summary_number(internals->shutdown_seconds), "paused_seconds",
        summary_number(internals->paused_seconds), "ranks", count_of(report->selected_count),
        "from", summary_number(report->from == INT64_MIN ? NAN : seconds_of(report->from)), "to",
        summary_number(report->to == INT64_MAX ? NAN : seconds_of(report->to)));
}

static json_t *summarise_rows(const struct report *report, const struct call_rows *rows,
                              bool by_line)
{
    json_t *list = json_array();
    for (size_t i = 0; i < (by_line ? MIN(rows->count, SITES_LIMIT) : rows->count); i++) {
        const struct call_row *row = &rows->items[i];
        json_t *object = json_pack(
            "{so ss so so so so}", "name", summary_text(row->name), "group",
            function_group_names[function_table[row->function].group], "calls",
            count_of(row->usage.calls), "recorded", count_of(row->usage.recorded), "seconds",
            summary_number(seconds_of(row->usage.ns)), "bytes", count_of(row->usage.bytes));
        if (row->function == FUNCTION_REGION)
            put(object, "total_seconds",
                summary_number(seconds_of(row->usage.ns + row->usage.nested_ns)));
        if (by_line)
            json_object_update_new(object,
                                   summary_location(symbols_site(report->symbols, row->site)));
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *summarise_last_call(const struct report *report, uint32_t site, bool returned)
{
    json_t *call =
        json_pack("{so}", "name", summary_text(symbols_site_name(report->symbols, site)));
    json_object_update_new(call, summary_location(symbols_site(report->symbols, site)));
    put(call, "returned", json_boolean(returned));
    return call;
}

/* Ranks share the values that they have in common, for there may be a million of them. */
static json_t *summarise_ranks(const struct report *report)
{
    const struct trace *trace = report->trace;
    json_t *list = json_array(), *hosts = json_array();
    json_t **calls = allocate(2 * trace->sites.count + 1, sizeof(json_t *));
    ARRAY_EACH (node, trace->nodes)
        json_array_append_new(hosts, summary_text(node->host));
    for (uint32_t i = 0; i < trace->processes.count; i++) {
        const struct trace_process *process = &trace->processes.items[i];
        const struct trace_stream *stream = last_active_stream(trace, i);
        if (!report->ranks[i].selected)
            continue;
        json_t *rank = json_object(), *call = json_null();
        if (stream) {
            bool returned = stream->last_end != TIME_NEVER;
            json_t **known = &calls[2 * (size_t)stream->last_site + returned];
            if (!*known)
                *known = summarise_last_call(report, stream->last_site, returned);
            call = *known;
        }
        put(rank, "rank", json_integer(process->rank));
        if (report->world_count > 1)
            put(rank, "world", json_integer(process->world));
        put(rank, "node", json_incref(json_array_get(hosts, process->node)));
        put(rank, "mpi_seconds", json_real(seconds_of(report->ranks[i].mpi_ns)));
        put(rank, "useful_seconds", json_real(seconds_of(report->ranks[i].useful_ns)));
        put(rank, "last_call", json_incref(call));
        json_array_append_new(list, rank);
    }
    for (size_t i = 0; i < 2 * trace->sites.count; i++)
        json_decref(calls[i]);
    free(calls);
    json_decref(hosts);
    return list;
}

static void summarise_messages(const struct report *report, json_t *object)
{
    struct size_total all = {0, 0};
    json_t *sizes = json_array();
    for (unsigned i = 0; i < SIZE_CLASSES; i++) {
        const struct size_total *sent = &report->sent[i];
        all.messages += sent->messages;
        all.bytes += sent->bytes;
        if (sent->messages)
            json_array_append_new(
                sizes, json_pack("{so so so}", "from", count_of(UINT64_C(1) << i >> 1), "count",
                                 count_of(sent->messages), "bytes", count_of(sent->bytes)));
    }
    put(object, "count", count_of(all.messages));
    put(object, "bytes", count_of(all.bytes));
    put(object, "sizes", sizes);
}

void summarise_totals(struct report *report)
{
    json_t *summary = report->summary;
    summarise_job(report, json_object_get(summary, "job"));
    summarise_messages(report, json_object_get(summary, "messages"));
    put(summary, "time", summarise_time(report));
    put(summary, "functions", summarise_rows(report, &report->internals->by_name, false));
    put(summary, "sites", summarise_rows(report, &report->internals->by_line, true));
}

static json_t *summarise_worst_case(const struct trace *trace, const struct finding *finding)
{
    if (finding->worst_process < 0 || (size_t)finding->worst_process >= trace->processes.count)
        return json_null();
    const struct trace_process *process = &trace->processes.items[finding->worst_process];
    return json_pack("{si sI sf sf}", "rank", process->rank, "world", (json_int_t)process->world,
                     "begin", seconds_of(finding->worst_begin), "end",
                     seconds_of(finding->worst_end));
}

static json_t *summarise_finding(const struct report *report, const struct finding *finding)
{
    json_t *locations = json_array();
    ARRAY_EACH (place, finding->places) {
        json_t *location = summary_location(place->location);
        put(location, "role", summary_text(place->role));
        json_array_append_new(locations, location);
    }
    return json_pack(
        "{ss so so so so so so sb so so so}", "kind", finding->kind, "title",
        summary_text(finding->title), "text", summary_text(finding->text), "advice",
        summary_text(finding->advice), "seconds", summary_number(finding->seconds), "core_hours",
        summary_number(core_hours(report, finding->seconds)), "gain_seconds",
        summary_number(finding->gain_seconds), "fatal", finding->fatal, "ranks",
        summary_ranks(report->trace, finding->processes.items, finding->processes.count),
        "locations", locations, "worst", summarise_worst_case(report->trace, finding));
}

void summarise_conclusions(struct report *report)
{
    static const char *const endings[] = {"completed", "failed", "killed", "deadlock", "running"};
    json_t *summary = report->summary, *findings = json_array(), *caveats = json_array();
    ARRAY_EACH (finding, report->findings)
        json_array_append_new(findings, summarise_finding(report, *finding));
    ARRAY_EACH (caveat, report->caveats)
        json_array_append_new(caveats, summary_text(*caveat));
    json_t *completeness = json_object_get(summary, "completeness");
    put(completeness, "analysis",
        json_string(!report->has_events  ? "totals"
                    : report->unfinished ? "partial"
                                         : "complete"));
    put(completeness, "caveats", caveats);
    put(summary, "verdict", summary_text(report->verdict));
    put(json_object_get(summary, "job"), "ending", json_string(endings[report->ending]));
    put(summary, "efficiency",
        json_pack("{so so so so so}", "parallel", summary_number(report->efficiency.parallel),
                  "load_balance", summary_number(report->efficiency.load_balance), "communication",
                  summary_number(report->efficiency.communication), "serialisation",
                  summary_number(report->efficiency.serialisation), "transfer",
                  summary_number(report->efficiency.transfer)));
    put(summary, "findings", findings);
    put(summary, "ranks", summarise_ranks(report));
}
