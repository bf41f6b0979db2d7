#include "cli/command.h"
#include "common/files.h"
#include "config/layers/layers.h"

#include <getopt.h>
#include <libgen.h>
#include <unistd.h>

static int publish(int argc, char **argv)
{
    static const struct option options[] = {
        {"config", required_argument, NULL, 'c'}, {"spool", required_argument, NULL, 's'}, {0}};
    static struct resolved site;
    char site_file[PATH_MAX], beside_it[PATH_MAX], prefix[PATH_MAX], program[PATH_MAX];
    struct faults faults = {0};
    site_file_path(environ, site_file);
    layers_resolve_site(&site, site_file, getuid(), NULL, &faults);
    path_join(beside_it, dirname(site_file), "publish.yaml");

    const char *config = beside_it, *spool = site.values.settings.spool;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == '?')
            return command_usage_error(NULL);
        *(option == 'c' ? &config : &spool) = optarg;
    }
    if (argv[optind])
        return command_usage_error("unexpected argument '%s'", argv[optind]);
    if (!spool[0])
        return command_error("%s", faults.count ? faults.first.text
                                                : "no spool: set `spool` in the site's itac.yaml");
    if (install_prefix(prefix, ITAC_BIN_DIR) &&
        path_join(program, prefix, ITAC_LIBEXEC_DIR "/itac-publish"))
        execl(program, program, config, spool, (char *)NULL);
    return command_error("cannot run itac-publish: %m");
}

COMMAND(.name = "publish", .summary = "Send the summaries in the site's spool to its endpoints",
        .usage = "[--config FILE] [--spool DIR]",
        .help = "Checks each summary in the spool against the file's owner, archives it, and\n"
                "sends it to InfluxDB, a Pushgateway or a webhook. What cannot be sent waits for\n"
                "the next run. Run it from a timer, under the account that owns the spool.\n\n"
                "  --config FILE   the endpoints (default: publish.yaml beside itac.yaml)\n"
                "  --spool DIR     in place of the site's `spool` setting\n",
        .run = publish)
