#include "summarizer/convert/convert.h"
#include "cli/command.h"
#include "config/values.h"
#include "config/wording.h"
#include "summarizer/report/open.h"
#include "summarizer/report/units.h"

#include <ctype.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>

struct request {
    const struct trace_format *format;
    const char *output;
    struct excerpt_options options;
    bool quiet;
};

static bool parse_end(const char *text, int64_t *end, struct failure *why)
{
    return parse_duration(text, end, why) && (*end || fail(why, "must be more than 0"));
}

static bool apply_option(struct request *request, int option, struct failure *why)
{
    struct excerpt_options *options = &request->options;
    switch (option) {
    case 't': /* `itac report` has --to for the end, and users will try that here too */
        if (isdigit((unsigned char)*optarg) || *optarg == '.')
            return parse_end(optarg, &options->to, why);
        return (request->format = trace_format_named(optarg, why));
    case 'b':
        return parse_duration(optarg, &options->from, why);
    case 'e':
        return parse_end(optarg, &options->to, why);
    case 'p':
        options->polls = strcasecmp(optarg, "each") == 0     ? POLLS_EACH
                         : strcasecmp(optarg, "folded") == 0 ? POLLS_FOLDED
                                                             : POLLS_AUTOMATIC;
        return options->polls || fail(why, "'%s' is neither each nor folded", optarg);
    case 'o':
        request->output = optarg;
        return true;
    case 'r':
        options->ranks = optarg;
        return true;
    default:
        request->quiet = true;
        return true;
    }
}

static void describe(const struct request *request, const struct converted *result)
{
    const struct pairing_totals *totals = &result->totals;
    printf("Wrote %s", make_printable(result->path));
    if (!request->format->is_profile)
        printf(": %s, %s", show_counted((double)totals->calls, "call").text,
               show_counted((double)totals->messages, "message").text);
    puts(".");
    if (totals->lone_ends)
        printf("Left out %s whose other end is not in the %s.\n",
               show_counted((double)totals->lone_ends, "message").text,
               request->options.from || request->options.to ? "interval" : "trace");
    if (totals->gaps)
        printf("The trace has %s, where calls are missing.\n",
               show_counted((double)totals->gaps, "gap").text);
    if (result->folded_polls)
        printf("Folded %s into two calls for each run; --polls=each writes them all.\n",
               show_counted((double)totals->polls, "failed poll").text);
}

static int convert_argument(struct request *request, const char *argument)
{
    struct failure why;
    struct trace *trace = trace_open_argument(argument, &why);
    if (!trace)
        return command_error("%s", why.text);
    struct symbols *symbols = symbols_open(trace);
    struct converted result;
    request->options.progress = !request->quiet;
    signal(SIGXFSZ, SIG_IGN);
    bool written =
        convert(trace, symbols, request->format, &request->options, request->output, &result, &why);
    if (written && !request->quiet)
        describe(request, &result);
    free(result.path);
    symbols_close(symbols);
    trace_close(trace);
    return written ? EXIT_SUCCESS : command_error("%s", why.text);
}

static int run(int argc, char **argv)
{
    static const struct option known[] = {{"to", required_argument, NULL, 't'},
                                          {"format", required_argument, NULL, 't'},
                                          {"output", required_argument, NULL, 'o'},
                                          {"from", required_argument, NULL, 'b'},
                                          {"until", required_argument, NULL, 'e'},
                                          {"ranks", required_argument, NULL, 'r'},
                                          {"polls", required_argument, NULL, 'p'},
                                          {"quiet", no_argument, NULL, 'q'},
                                          {0}};
    struct request request = {0};
    struct failure why;
    for (int option, index = 0; (option = getopt_long(argc, argv, "o:q", known, &index)) != -1;) {
        if (option == '?')
            return command_usage_error(NULL);
        if (!apply_option(&request, option, &why))
            return command_usage_error("--%s: %s", known[index].name, why.text);
    }
    if (optind + 1 != argc)
        return command_usage_error("name one trace");
    if (!request.output || !*request.output)
        return command_usage_error("say where to write, with -o PATH");
    request.format = request.format ?: trace_format_of_path(request.output);
    if (!request.format)
        return command_usage_error("say which format to write, with --to FORMAT");
    return convert_argument(&request, argv[optind]);
}

COMMAND(.name = "convert", .summary = "Write a trace in another tool's format",
        .usage = "TRACE --to FORMAT -o PATH [OPTION...]",
        .help = "TRACE is a run's folder or an .otf2 file.\n\n"
                "  FORMAT    for                                 PATH\n"
                "  otf2      Vampir, Scalasca, ViTE, Intel's     a folder, which gets traces.otf2\n"
                "  perfetto  ui.perfetto.dev, chrome://tracing   NAME.json\n"
                "  paraver   Paraver                             NAME.prv, with .pcf and .row\n"
                "  cube      Cube: a profile with wait states    NAME.cubex\n"
                "  otf       older Vampir, ViTE                  NAME.otf, with a file a rank\n"
                "  slog2     Jumpshot                            NAME.slog2\n\n"
                "  --to FORMAT          not needed if PATH has one of these extensions\n"
                "  -o, --output PATH    where to write\n"
                "  --from S, --until S  only this interval, counted from the start of the job:\n"
                "                       seconds, or 500ms, 2m...\n"
                "  --ranks LIST         only these ranks, such as 0-3,8\n"
                "  --polls each|folded  write every failed poll, or two calls for each run;\n"
                "                       by default, folded only if they swamp the trace\n"
                "  -q, --quiet          print only errors\n",
        .run = run)
