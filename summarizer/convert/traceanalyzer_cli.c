#include "summarizer/convert/traceanalyzer_cli.h"

#include "config/values.h"
#include "summarizer/convert/text_profiles.h"
#include "summarizer/convert/text_tool.h"

#include <getopt.h>

enum { FUNCTIONS, MESSAGES, COLLECTIVES, PROFILES };

enum {
    OPTION_PROFILE = 256,
    OPTION_FIELDS = OPTION_PROFILE + PROFILES,
    OPTION_IGNORED = OPTION_FIELDS + PROFILES,
    OPTION_IN_REPORT,
    OPTION_RANKS,
};

static const char help[] =
    "Usage: traceanalyzer --cli PROFILE... [OPTION...] TRACE\n\n"
    "Prints profiles as lines of fields with ';' between them. A tick is a nanosecond.\n\n"
    "  --functionprofile        calls and time, by process and function group\n"
    "  --messageprofile         point-to-point messages, by sender and receiver\n"
    "  --collopprofile          collectives, by process and operation\n"
    "  -o, --dump FILE          write to FILE\n"
    "  -s, --starttime TICKS    only from then, counted from the start of the job\n"
    "  -e, --endtime TICKS      only until then\n"
    "  -t, --tgroup GROUP       All_Processes (the default), All_Nodes or All_Threads\n"
    "  -f, --fgroup GROUP       Major (the default: MPI and Application) or All_Functions\n"
    "  --ranks LIST             only these ranks, such as 0-3,8\n"
    "  --funcformat LETTERS     default TFNEIS: T threads, F functions, G threads counted,\n"
    "                           N calls, E self time, I total time, S source line\n"
    "  --messageformat LETTERS  default 12DdIiXxAauUn: 1 sender, 2 receiver, N count; duration\n"
    "                           D total, U least, X most; rate I least, A most; bytes V total,\n"
    "                           K least, L most\n"
    "  --collopformat LETTERS   default 12DdIiXxAauUnvkl: the same, but 2 is the operation\n\n"
    "For times and rates, a capital letter means ticks and a small one seconds.\n";

struct request {
    struct text_job job;
    struct text_profile profile;
    bool wanted[PROFILES];
    const char *fields[PROFILES];
};

static void print_profiles(struct excerpt *excerpt, struct printer *out, const void *context)
{
    static void (*const print[PROFILES])(const struct text_profile *, const char *) = {
        print_function_profile, print_message_profile, print_collective_profile};
    const struct request *request = context;
    struct text_profile profile = request->profile;
    profile.excerpt = excerpt;
    profile.out = out;
    for (int i = 0; i < PROFILES; i++)
        if (request->wanted[i]) {
            print_text(out, printer_position(out) ? "\n" : "");
            print[i](&profile, request->fields[i]);
        }
}

static bool parse_ticks(const char *text, int64_t *ticks, struct failure *why)
{
    uint64_t count;
    if (!parse_count(text, &count, why))
        return false;
    *ticks = (int64_t)MIN(count, INT64_MAX);
    return true;
}

static bool set_fields(struct request *request, int profile, const char *letters,
                       struct failure *why)
{
    const char *known = profile == FUNCTIONS ? FUNCTION_FIELDS : TRANSFER_FIELDS;
    request->fields[profile] = letters;
    return (*letters && !letters[strspn(letters, known)]) ||
           fail(why, "the format '%s' may only have the letters %s", letters, known);
}

static bool apply_option(struct request *request, int option, struct failure *why)
{
    struct text_profile *profile = &request->profile;
    switch (option) {
    case 'o':
        request->job.output = optarg;
        return true;
    case 's':
        return parse_ticks(optarg, &request->job.options.from, why);
    case 'e':
        return parse_ticks(optarg, &request->job.options.to, why) &&
               (request->job.options.to || fail(why, "the end time must be more than 0"));
    case 't':
        profile->threads = strcasestr(optarg, "node")     ? BY_NODE
                           : strcasestr(optarg, "thread") ? BY_THREAD
                                                          : BY_PROCESS;
        return profile->threads != BY_PROCESS || strcasestr(optarg, "process") ||
               fail(why, "--tgroup takes All_Processes, All_Nodes or All_Threads, not '%s'",
                    optarg);
    case 'f':
        profile->each_function = !strcasestr(optarg, "major");
        return !profile->each_function || strcasestr(optarg, "function") ||
               strcasestr(optarg, "expanded") ||
               fail(why, "--fgroup takes Major or All_Functions, not '%s'", optarg);
    case OPTION_RANKS:
        request->job.options.ranks = optarg;
        return true;
    case OPTION_IGNORED:
        return true;
    case OPTION_IN_REPORT:
        return fail(why, "for the summary and the ideal network, run `itac report TRACE`");
    default:
        if (option >= OPTION_FIELDS)
            return set_fields(request, option - OPTION_FIELDS, optarg, why);
        request->wanted[option - OPTION_PROFILE] = true;
        request->job.needs_events |= option != OPTION_PROFILE + FUNCTIONS;
        return true;
    }
}

int traceanalyzer_cli(int argc, char **argv)
{
    static const struct option known[] = {
        {"functionprofile", no_argument, NULL, OPTION_PROFILE + FUNCTIONS},
        {"messageprofile", no_argument, NULL, OPTION_PROFILE + MESSAGES},
        {"collopprofile", no_argument, NULL, OPTION_PROFILE + COLLECTIVES},
        {"funcformat", required_argument, NULL, OPTION_FIELDS + FUNCTIONS},
        {"messageformat", required_argument, NULL, OPTION_FIELDS + MESSAGES},
        {"collopformat", required_argument, NULL, OPTION_FIELDS + COLLECTIVES},
        {"dump", required_argument, NULL, 'o'},
        {"starttime", required_argument, NULL, 's'},
        {"endtime", required_argument, NULL, 'e'},
        {"tgroup", required_argument, NULL, 't'},
        {"fgroup", required_argument, NULL, 'f'},
        {"ranks", required_argument, NULL, OPTION_RANKS},
        {"cli", no_argument, NULL, OPTION_IGNORED},
        {"readstats", no_argument, NULL, OPTION_IGNORED},
        {"cache", optional_argument, NULL, OPTION_IGNORED},
        {"summary", no_argument, NULL, OPTION_IN_REPORT},
        {"ideal", no_argument, NULL, OPTION_IN_REPORT},
        {"help", no_argument, NULL, 'h'},
        {0}};
    struct request request = {.job = {.print = print_profiles, .context = &request},
                              .fields = {"TFNEIS", "12DdIiXxAauUn", "12DdIiXxAauUnvkl"}};
    struct failure why;
    optind = 0;
    for (int option; (option = getopt_long(argc, argv, "o:s:e:t:f:h", known, NULL)) != -1;) {
        if (option == 'h') {
            fputs(help, stdout);
            return EXIT_SUCCESS;
        }
        if (option == '?')
            return tool_error(TOOL_USAGE, "see traceanalyzer --cli --help");
        if (!apply_option(&request, option, &why))
            return tool_error(TOOL_USAGE, "%s", why.text);
    }
    if (!request.wanted[FUNCTIONS] && !request.job.needs_events)
        return tool_error(TOOL_USAGE,
                          "--cli needs --functionprofile, --messageprofile or --collopprofile");
    if (optind + 1 != argc)
        return tool_error(TOOL_USAGE, "name one trace");
    request.job.trace = argv[optind];
    return tool_run(&request.job);
}
