/* Chrome's JSON trace events, which Perfetto opens. Calls are slices, and messages are flows. */
#include "summarizer/convert/convert.h"
#include "summarizer/convert/print.h"
#include "summarizer/report/report.h"

struct perfetto {
    struct excerpt *excerpt;
    struct printer *out;
    char **slice_heads; /* by site: all of a slice that its site settles */
};

static char *quoted(const char *text)
{
    json_t *value = summary_text(text);
    char *result = json_dumps(value, JSON_ENCODE_ANY);
    json_decref(value);
    return result;
}

static const char *category_of(const struct excerpt *excerpt, uint32_t site)
{
    return excerpt_function_of(excerpt, site) >= FUNCTION_FIRST_MPI ? "MPI" : "Application";
}

/* It ends inside the object of arguments, after at least one. */
static const char *slice_head(struct perfetto *perfetto, uint32_t site)
{
    const struct excerpt *excerpt = perfetto->excerpt;
    if (!perfetto->slice_heads[site]) {
        char *name = quoted(excerpt_name_of(excerpt, site)->text);
        char *place = quoted(location_text(symbols_site(excerpt->symbols, site)).text);
        perfetto->slice_heads[site] =
            format_text(",\n{\"ph\":\"X\",\"cat\":\"%s\",\"name\":%s,\"args\":{\"at\":%s",
                        category_of(excerpt, site), name, place);
        free(name);
        free(place);
    }
    return perfetto->slice_heads[site];
}

static void print_microseconds(struct printer *out, const char *before, int64_t ns)
{
    print_field(out, before, (uint64_t)ns / 1000);
    unsigned rest = (uint64_t)ns % 1000;
    print_bytes(out, (char[]){'.', '0' + rest / 100, '0' + rest / 10 % 10, '0' + rest % 10}, 4);
}

/* Ends the event. Ids start at 1, since viewers take process 0 for the kernel's idle task. */
static void print_where(struct perfetto *perfetto, uint32_t stream, int64_t time)
{
    const struct trace_stream *known = &perfetto->excerpt->trace->streams.items[stream];
    const struct trace_process *process =
        &perfetto->excerpt->trace->processes.items[known->process];
    print_field(perfetto->out, ",\"pid\":", process->first_stream + 1);
    print_field(perfetto->out, ",\"tid\":", stream + 1);
    print_microseconds(perfetto->out, ",\"ts\":", time - perfetto->excerpt->origin);
    print_text(perfetto->out, "}");
}

static void print_rank(struct perfetto *perfetto, const char *key, int32_t process)
{
    if (process >= 0 && perfetto->excerpt->trace->processes.items[process].rank >= 0)
        print_field(perfetto->out, key,
                    (uint64_t)perfetto->excerpt->trace->processes.items[process].rank);
}

static void print_slice(struct perfetto *perfetto, const struct step *step)
{
    struct printer *out = perfetto->out;
    print_text(out, slice_head(perfetto, step->site));
    uint64_t bytes = step_bytes(step);
    if (bytes)
        print_field(out, ",\"bytes\":", bytes);
    if (step->calls > 1)
        print_field(out, ",\"calls\":", step->calls);
    if (step->parts.count == 1 && step->parts.items->event.kind == EVENT_COLLECTIVE)
        print_rank(perfetto, ",\"root\":", step->parts.items->event.peer);
    else if (step->parts.count == 1 && step->parts.items->event.comm)
        print_rank(perfetto, ",\"peer\":", step->parts.items->event.peer);
    print_microseconds(out, "},\"dur\":", step->time - step->begin);
    print_where(perfetto, step->stream, step->begin);
}

/* A flow binds to the slice that is open at its time, and a slice is not open at its very end. */
static void print_messages(struct perfetto *perfetto, const struct step *step)
{
    struct printer *out = perfetto->out;
    int64_t arrival = MAX(step->time - 1, step->begin);
    ARRAY_EACH (part, step->parts) {
        const struct event *event = &part->event;
        if (part->pair && event->kind == EVENT_SEND) {
            print_field(
                out, ",\n{\"ph\":\"s\",\"cat\":\"MPI\",\"name\":\"message\",\"id\":", part->pair);
            print_where(perfetto, step->stream, step->begin);
        } else if (part->pair && event_is_receive(event)) {
            print_field(
                out, ",\n{\"ph\":\"I\",\"cat\":\"MPI\",\"name\":\"message\",\"args\":{\"bytes\":",
                event->bytes);
            print_field(out, ",\"tag\":", (uint32_t)event->tag);
            print_rank(perfetto, ",\"from\":", event->peer);
            print_text(out, "}");
            print_where(perfetto, step->stream, arrival);
            print_field(
                out, ",\n{\"ph\":\"f\",\"bp\":\"e\",\"cat\":\"MPI\",\"name\":\"message\",\"id\":",
                part->pair);
            print_where(perfetto, step->stream, arrival);
        }
    }
}

static void print_counter(struct perfetto *perfetto, const struct step *step)
{
    if (!isfinite(step->value))
        return;
    const struct excerpt *excerpt = perfetto->excerpt;
    char *name = quoted(excerpt->counters.items[excerpt->sites[step->site].name].text);
    print_format(perfetto->out,
                 ",\n{\"ph\":\"C\",\"cat\":\"counter\",\"name\":%s,\"args\":{\"value\":%.17g}",
                 name, step->value);
    print_where(perfetto, step->stream, step->time);
    free(name);
}

static void print_label(struct perfetto *perfetto, uint32_t stream, const char *what, char *label)
{
    char *name = quoted(label);
    print_format(
        perfetto->out,
        ",\n{\"ph\":\"M\",\"cat\":\"__metadata\",\"name\":\"%s_name\",\"args\":{\"name\":%s}", what,
        name);
    print_where(perfetto, stream, perfetto->excerpt->origin);
    print_format(perfetto->out,
                 ",\n{\"ph\":\"M\",\"cat\":\"__metadata\",\"name\":\"%s_sort_index\",\"args\":{"
                 "\"sort_index\":%u}",
                 what, stream);
    print_where(perfetto, stream, perfetto->excerpt->origin);
    free(name);
    free(label);
}

static void print_labels(struct perfetto *perfetto)
{
    const struct excerpt *excerpt = perfetto->excerpt;
    print_text(perfetto->out, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"
                              "{\"ph\":\"M\",\"cat\":\"__metadata\",\"name\":\"version\",\"args\":{"
                              "\"slurm-itac\":\"" ITAC_VERSION "\"}");
    print_where(perfetto, excerpt->streams.items[0], excerpt->origin);
    ARRAY_EACH (index, excerpt->streams) {
        const struct trace_stream *stream = &excerpt->trace->streams.items[*index];
        if (!stream->thread) {
            char *host = excerpt_host(excerpt, stream->process);
            struct shown rank = rank_name(excerpt->trace, (int32_t)stream->process);
            print_label(perfetto, *index, "process", format_text("Rank %s on %s", rank.text, host));
            free(host);
        }
        print_label(perfetto, *index, "thread", format_text("Thread %u", stream->thread));
    }
}

static bool write_perfetto(const struct conversion *conversion, struct failure *why)
{
    struct excerpt *excerpt = conversion->excerpt;
    struct perfetto perfetto = {excerpt, printer_open(conversion->stem, ""),
                                allocate(excerpt->trace->sites.count, sizeof(char *))};
    print_labels(&perfetto);
    struct walk *walk = walk_by_process(excerpt, conversion->pairing);
    for (const struct step *step; (step = walk_while(walk, !perfetto.out->error));) {
        if (step->kind == STEP_LEAVE) {
            print_slice(&perfetto, step);
            print_messages(&perfetto, step);
        } else if (step->kind == STEP_COUNTER) {
            print_counter(&perfetto, step);
        } else if (step->kind == STEP_GAP) {
            print_microseconds(
                perfetto.out,
                ",\n{\"ph\":\"X\",\"cat\":\"gap\",\"name\":\"not recorded\",\"args\":{},\"dur\":",
                step->time - step->begin);
            print_where(&perfetto, step->stream, step->begin);
        }
    }
    print_text(perfetto.out, "\n]}\n");
    for (size_t site = 0; site < excerpt->trace->sites.count; site++)
        free(perfetto.slice_heads[site]);
    free(perfetto.slice_heads);
    return printer_close(perfetto.out, why);
}

TRACE_FORMAT(.name = "perfetto", .extension = ".json", .layout = LAYOUT_FILE,
             .write = write_perfetto)
