#include "summarizer/compare/compare.h"
#include "cli/command.h"
#include "cli/output.h"

#include <getopt.h>

enum { EXIT_REGRESSED = 3 };

static bool parse_percent(const char *text, double *share)
{
    char *end;
    double percent = strtod(text, &end);
    bool has_number = end > text;
    end += strspn(end, " ");
    *share = percent / 100;
    return has_number && isfinite(percent) && percent >= 0 && !end[*end == '%'];
}

static int run(int argc, char **argv)
{
    static const struct option known[] = {{"format", required_argument, NULL, 'f'},
                                          {"output", required_argument, NULL, 'o'},
                                          {"threshold", required_argument, NULL, 't'},
                                          {"metric", required_argument, NULL, 'm'},
                                          {"ranks", required_argument, NULL, 'r'},
                                          {"weak", no_argument, NULL, 'w'},
                                          {"recompute", no_argument, NULL, 'c'},
                                          {"quiet", no_argument, NULL, 'q'},
                                          {0}};
    struct compare_options options = {
        .report.progress = true, .threshold = NAN, .metric = "elapsed"};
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
        case 't':
            if (!parse_percent(optarg, &options.threshold))
                return command_usage_error(
                    "--threshold takes a percentage such as 5 or 2.5%%, not '%s'", optarg);
            break;
        case 'm':
            options.metric = optarg;
            if (!metric_exists(optarg))
                return command_usage_error(
                    "--metric takes elapsed, useful, mpi, core-hours, messages or bytes, not '%s'",
                    optarg);
            break;
        case 'r':
            options.report.ranks = optarg;
            break;
        case 'w':
            options.weak = true;
            break;
        case 'c':
            options.report.recompute = true;
            break;
        case 'q':
            options.report.progress = false;
            break;
        default:
            return command_usage_error(NULL);
        }
    }
    if (argc - optind < 2)
        return command_usage_error("name two runs or more");
    if (!output_open(&output, &why))
        return command_usage_error("%s", why.text);
    struct comparison *comparison =
        comparison_build(argv + optind, (size_t)(argc - optind), &options, &why);
    bool built = comparison, regressed = built && comparison->regressed;
    if (built)
        comparison_write(comparison, output.format, output.stream);
    comparison_free(comparison);
    if (!output_close(&output, built, &why))
        return command_error("%s", why.text);
    return regressed ? EXIT_REGRESSED : EXIT_SUCCESS;
}

COMMAND(.name = "compare", .summary = "Say what changed between runs, and how they scale",
        .usage = "A B [MORE...] [OPTION...]",
        .help = "Compares the first run with the last. Each is a trace, an interval of one\n"
                "(TRACE@10s..20s), or a kept summary.json.\n\n"
                "  --format FORMAT      text (the default), json, html or csv\n"
                "  -o, --output FILE    write to FILE, whose extension also sets the format\n"
                "  --threshold PERCENT  exit with 3 if the metric grew by more, or the last run\n"
                "                       did not complete\n"
                "  --metric NAME        elapsed (the default), useful, mpi, core-hours, messages\n"
                "                       or bytes\n"
                "  --weak               the problem grows with the number of ranks\n"
                "  --ranks LIST         only these ranks, such as 0-3,8\n"
                "  --recompute          ignore stored results\n"
                "  -q, --quiet          show no progress\n",
        .run = run)
