#include "cli/command.h"
#include "cli/output.h"
#include "config/values.h"
#include "summarizer/report/store.h"

#include <getopt.h>

static int run(int argc, char **argv)
{
    static const struct option known[] = {
        {"format", required_argument, NULL, 'f'}, {"output", required_argument, NULL, 'o'},
        {"from", required_argument, NULL, 'b'},   {"to", required_argument, NULL, 'e'},
        {"ranks", required_argument, NULL, 'r'},  {"recompute", no_argument, NULL, 'c'},
        {"totals", no_argument, NULL, 't'},       {"parallel", no_argument, NULL, 'p'},
        {"quiet", no_argument, NULL, 'q'},        {0}};
    struct report_options options = {.progress = true};
    struct output output = {0};
    struct failure why;
    for (int option; (option = getopt_long(argc, argv, "o:q", known, NULL)) != -1;) {
        switch (option) {
        case 'f':
            output.format_name = optarg;
            break;
        case 'o':
            output.path = optarg;
            break;
        case 'b':
            if (!parse_duration(optarg, &options.from, &why))
                return command_usage_error("--from: %s", why.text);
            break;
        case 'e':
            if (!parse_duration(optarg, &options.to, &why))
                return command_usage_error("--to: %s", why.text);
            if (!options.to)
                return command_usage_error("--to must be more than 0");
            break;
        case 'r':
            options.ranks = optarg;
            break;
        case 'c':
            options.recompute = true;
            break;
        case 't':
            options.totals_only = true;
            break;
        case 'p':
            options.parallel = true;
            break;
        case 'q':
            options.progress = false;
            break;
        default:
            return command_usage_error(NULL);
        }
    }
    if (optind + 1 != argc)
        return command_usage_error("name one trace");
    if (options.parallel && options.totals_only)
        return command_usage_error("--totals leaves nothing for --parallel to share");
    if (!output_open(&output, &why))
        return command_usage_error("%s", why.text);
    bool made = report_print(argv[optind], &options, output.format, output.stream, &why);
    return output_close(&output, made, &why) ? EXIT_SUCCESS : command_error("%s", why.text);
}

COMMAND(.name = "report", .summary = "Say where a job's time went, and why",
        .usage = "TRACE [OPTION...]",
        .help = "TRACE is a run's folder, also while it runs, or an .otf2 file.\n\n"
                "  --format FORMAT    text (the default), json, html or csv\n"
                "  -o, --output FILE  write to FILE, whose extension also sets the format\n"
                "  --from S, --to S   only this interval, counted from the start of the job:\n"
                "                     seconds, or 500ms, 2m...\n"
                "  --ranks LIST       only these ranks, such as 0-3,8\n"
                "  --totals           only what needs no events, which is quick at any size\n"
                "  --recompute        ignore stored results, and check every block\n"
                "  --parallel         share the analysis among the tasks of srun -n N\n"
                "  -q, --quiet        show no progress\n",
        .run = run)
