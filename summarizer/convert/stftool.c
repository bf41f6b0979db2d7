/* ITAC's stftool and xstftool, for our traces and OTF2. See docs/text-profiles.md. */
#include "summarizer/convert/convert.h"
#include "summarizer/convert/profile.h"
#include "summarizer/convert/text_profiles.h"
#include "summarizer/convert/text_tool.h"
#include "summarizer/report/internals.h"
#include "summarizer/report/open.h"

#include <getopt.h>

static const char help[] =
    "Usage: stftool TRACE OPTION...\n\n"
    "Prints a trace as text. TRACE is a run's folder, its .stf link or an .otf2 file.\n\n"
    "  --print-statistics       calls, time and bytes of each function on each thread\n"
    "  --dump                   every event, in order of time\n"
    "  --convert [OUT]          without OUT, the same as --dump; else as `itac convert` does\n"
    "  --logfile-format FORMAT  for OUT: ASCII, or a format of `itac convert`\n"
    "  --ranks LIST             only these ranks, such as 0-3,8\n";

struct request {
    struct text_job job;
    bool statistics, dump;
    const char *format;
};

static void print_thread(struct printer *out, const char *before, const struct excerpt *excerpt,
                         uint32_t stream)
{
    const struct trace_stream *known = &excerpt->trace->streams.items[stream];
    print_field(out, before, known->thread);
    print_field(out, ":", known->process);
}

/* The thread at the other end is not known here. */
static void print_peer(struct printer *out, const char *before, int32_t peer)
{
    print_text(out, before);
    if (peer < 0)
        print_text(out, "NONE");
    else
        print_field(out, "0:", (uint64_t)peer);
}

static void print_state(struct printer *out, const struct excerpt_name *name)
{
    if (name->function >= FUNCTION_FIRST_MPI) {
        print_text(out, "\"MPI:");
        print_text(out, name->text);
        print_text(out, "\"");
    } else {
        print_quoted(out, name->text);
    }
}

static void print_definitions(const struct excerpt *excerpt, struct printer *out)
{
    int64_t end = 0;
    ARRAY_EACH (process, excerpt->processes)
        end = MAX(end, process_last_seen(excerpt->trace, *process));
    print_format(
        out, "CREATOR \"slurm-itac " ITAC_VERSION "\"\nCLKPERIOD 1e-9\nDURATION 0 %" PRId64 "\n",
        end - excerpt->origin);
    print_field(out, "DEFGROUP All_Processes NMEMBS ", excerpt->processes.count);
    ARRAY_EACH (process, excerpt->processes)
        print_field(out, " ", *process);
    ARRAY_EACH (stream, excerpt->streams) {
        print_thread(out, "\nDEFCPU ", excerpt, *stream);
        print_format(out, " \"%s\"", excerpt_stream_name(excerpt, "Process", *stream).text);
    }
    for (size_t i = 1; i < excerpt->names.count; i++) {
        print_format(out, "\nDEFSTATE %zu ACT ", i);
        print_state(out, &excerpt->names.items[i]);
    }
    print_text(out, "\n");
}

static void print_statistics(struct excerpt *excerpt, struct printer *out)
{
    struct profile profile = profile_of(excerpt);
    TABLE(struct profile_row) rows = {0};
    ARRAY_EACH (more, profile) {
        uint64_t key = key_of(more->stream, excerpt->sites[more->site].name);
        struct profile_row *row = TABLE_FIND(rows, key) ?: TABLE_ADD(rows, key);
        *row = (struct profile_row){more->stream,
                                    more->site,
                                    row->calls + more->calls,
                                    row->bytes + more->bytes,
                                    row->self_ns + more->self_ns,
                                    row->total_ns + more->total_ns};
    }
    ARRAY_EACH (row, rows) {
        print_thread(out, "FUNCSTAT CPU ", excerpt, row->stream);
        print_text(out, " ");
        print_state(out, row->site ? excerpt_name_of(excerpt, row->site)
                                   : &(struct excerpt_name){.text = "Application"});
        print_format(out,
                     " CALLS %" PRIu64 " SELF %" PRId64 " TOTAL %" PRId64 " BYTES %" PRIu64 "\n",
                     row->calls, row->self_ns, row->total_ns, row->bytes);
    }
    TABLE_FREE(rows);
    ARRAY_FREE(profile);
}

static void start_line(struct printer *out, const struct excerpt *excerpt, const struct step *step,
                       const char *record)
{
    print_number(out, (uint64_t)(step->time - excerpt->origin));
    print_text(out, record);
}

static void print_part(struct printer *out, const struct excerpt *excerpt, const struct step *step,
                       const struct event *event)
{
    const char *function = excerpt_name_of(excerpt, step->site)->text;
    bool sending = event->kind == EVENT_SEND;
    if (sending ? step->is_first : event_is_receive(event) && step->kind == STEP_LEAVE) {
        if (event->peer == PEER_NONE)
            return;
        start_line(out, excerpt, step, sending ? " SENDMSG " : " RECVMSG ");
        print_number(out, event->comm);
        print_field(out, " TAG ", (uint32_t)event->tag);
        print_thread(out, sending ? " FROM " : " BY ", excerpt, step->stream);
        print_peer(out, sending ? " TO " : " FROM ", event->peer);
        print_field(out, " LEN ", event->bytes);
        print_text(out, " FUNCTION ");
        print_quoted(out, function);
        print_text(out, "\n");
    } else if (event->kind == EVENT_COLLECTIVE && step->is_first) {
        start_line(out, excerpt, step, " GLOBALOP ");
        print_quoted(out, function);
        print_thread(out, " ON ", excerpt, step->stream);
        print_field(out, " COM ", event->comm);
        print_peer(out, " ROOT ", event->peer);
        print_field(out, " SENT ", event->bytes);
        print_field(out, " RECVD 0 DURATION ", (uint64_t)(event->end - event->begin));
        print_text(out, "\n");
    }
}

static void print_step(struct printer *out, const struct excerpt *excerpt, const struct step *step)
{
    static const char *const records[] = {[STEP_ENTER] = " EXCHEXT",
                                          [STEP_LEAVE] = " EXCHEXT",
                                          [STEP_COUNTER] = " SAMP",
                                          [STEP_GAP] = " GAP"};
    start_line(out, excerpt, step, records[step->kind]);
    print_thread(out, " CPU ", excerpt, step->stream);
    if (step->kind == STEP_COUNTER) {
        print_text(out, " ");
        print_quoted(out, excerpt->counters.items[excerpt->sites[step->site].name].text);
        print_format(out, " %.17g", step->value);
    } else if (step->kind != STEP_GAP) {
        print_text(out, step->kind == STEP_ENTER ? " DOWNTO " : " UPFROM ");
        print_state(out, excerpt_name_of(excerpt, step->site));
    }
    print_text(out, "\n");
}

static void print_trace(struct excerpt *excerpt, struct printer *out, const void *context)
{
    const struct request *request = context;
    print_definitions(excerpt, out);
    if (request->statistics)
        print_statistics(excerpt, out);
    if (!request->dump)
        return;
    struct walk *walk = walk_all(excerpt, NULL);
    for (const struct step *step; (step = walk_while(walk, !out->error));) {
        if (step->kind != STEP_LEAVE)
            print_step(out, excerpt, step);
        ARRAY_EACH (part, step->parts)
            print_part(out, excerpt, step, &part->event);
        if (step->kind == STEP_LEAVE)
            print_step(out, excerpt, step);
    }
}

static int convert_trace(const struct request *request, const struct trace_format *format)
{
    struct failure why;
    struct trace *trace = trace_open_argument(request->job.trace, &why);
    if (!trace)
        return tool_error(EXIT_FAILURE, "%s", why.text);
    struct symbols *symbols = symbols_open(trace);
    struct converted result;
    bool written =
        convert(trace, symbols, format, &request->job.options, request->job.output, &result, &why);
    free(result.path);
    symbols_close(symbols);
    trace_close(trace);
    return written ? EXIT_SUCCESS : tool_error(EXIT_FAILURE, "%s", why.text);
}

static int carry_out(struct request *request)
{
    const char *output = request->job.output;
    if (!output && request->format && !strcasestr(request->format, "ascii"))
        return tool_error(TOOL_USAGE, "%s needs a path: --convert OUT", request->format);
    const char *extension = output ? strrchr(output, '.') : NULL;
    const char *name = request->format;
    if (!name && extension && (trace_format_of_path(output) || strcasecmp(extension, ".stf") == 0))
        name = extension + 1;
    if (!name || strcasestr(name, "ascii"))
        return tool_run(&request->job);
    struct failure why;
    const struct trace_format *format = trace_format_named(name, &why);
    return format ? convert_trace(request, format) : tool_error(TOOL_USAGE, "%s", why.text);
}

int main(int argc, char **argv)
{
    static const struct option known[] = {{"print-statistics", no_argument, NULL, 's'},
                                          {"dump", no_argument, NULL, 'd'},
                                          {"convert", optional_argument, NULL, 'c'},
                                          {"logfile-format", required_argument, NULL, 'f'},
                                          {"ranks", required_argument, NULL, 'r'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    struct request request = {.job = {.print = print_trace, .context = &request}};
    bool converts = false;
    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (option == 'h') {
            fputs(help, stdout);
            return EXIT_SUCCESS;
        }
        if (option == '?')
            return tool_error(TOOL_USAGE, "see --help");
        request.statistics |= option == 's';
        request.dump |= option == 'd';
        converts |= option == 'c';
        if (option == 'c')
            request.job.output = optarg;
        else if (option == 'f')
            request.format = optarg;
        else if (option == 'r')
            request.job.options.ranks = optarg;
    }
    if (converts && !request.job.output && optind + 2 == argc)
        request.job.output = argv[--argc];
    if (optind + 1 != argc)
        return tool_error(TOOL_USAGE, "name one trace; see --help");
    if (request.job.output && strcmp(request.job.output, "-") == 0)
        request.job.output = NULL;
    request.job.trace = argv[optind];
    request.dump |= !request.statistics || request.job.output;
    request.job.needs_events = request.dump;
    return carry_out(&request);
}
