#include "cli/config_texts.h"

#include "cli/setting_options.h"

#include <string.h>

static const char site_introduction[] =
    "# slurm-itac: this site's settings. See itac.yaml(5).\n"
    "#\n"
    "# An edit holds from the next job step on; no daemon needs a restart. Check it\n"
    "# with `itac config check`. The values shown are the built-in ones: take the #\n"
    "# off a line to change it.\n";

static const char user_introduction[] =
    "# slurm-itac: your settings, which lie over the site's. See itac.yaml(5).\n"
    "#\n"
    "# `itac config` shows what is in force. The values shown here are the built-in\n"
    "# ones: take the # off a line to change it.\n";

static const char presets_example[] =
    "\n# Named sets of values, chosen as in `srun --itac-trace=io`.\n";

static const char site_examples[] =
    "\n# The most that users can ask for.\n"
    "#limits:\n"
    "#  max-size: 100 GiB\n"
    "#  aggregator-memory: 1 GiB\n"
    "#  aggregator-cpu: 50\n"
    "\n# Other values and limits for some jobs. Later ones win: partition, account,\n"
    "# user.\n"
    "#partitions:\n"
    "#  debug, short:\n"
    "#    every-job: profile\n"
    "#accounts:\n"
    "#  climate:\n"
    "#    limits:\n"
    "#      max-size: 1 TiB\n"
    "#users:\n"
    "#  benchmarks:\n"
    "#    enabled: false\n";

void write_starter(FILE *out, bool for_site)
{
    unsigned left_out = NOT_IN_FILES | INTERNAL | (for_site ? 0 : SITE_ONLY);
    fputs(for_site ? site_introduction : user_introduction, out);
    for (const struct setting *setting = setting_table; setting < setting_table + SETTING_COUNT;
         setting++) {
        if (setting->flags & left_out)
            continue;
        fputc('\n', out);
        write_wrapped(out, "# ", setting->help);
        fprintf(out, "#%s:%s%s\n", setting->name, setting->fallback[0] ? " " : "",
                setting->fallback);
    }
    fputs(presets_example, out);
    fputs(for_site ? "presets:\n  io:\n    filter: \"-MPI_*,MPI_File_*\"\n"
                   : "#presets:\n#  small:\n#    max-size: 100 MiB\n",
          out);
    if (for_site)
        fputs(site_examples, out);
}

static void where_to_set(const struct setting *setting, char *text, size_t size)
{
    char variable[SETTING_NAME_SIZE], option[SETTING_NAME_SIZE] = "";
    setting_variable(setting, variable);
    if (setting->flags & ON_COMMAND_LINE)
        setting_slurm_option(setting, option);
    if (setting->flags & SITE_ONLY)
        snprintf(text, size, "the site's file");
    else
        snprintf(text, size, "%s%s%s%s%s", option, option[0] ? ", " : "", variable,
                 setting->flags & NOT_IN_FILES ? "" : ", files",
                 setting->flags & LIMITABLE ? "; the site can limit it" : "");
}

static void write_escaped(FILE *out, const char *text, const char *special)
{
    for (; *text; text++)
        fprintf(out, "%s%c", strchr(special, *text) ? "\\" : "", *text);
}

void write_reference(FILE *out, bool for_man)
{
    if (!for_man)
        fputs("| Setting | Default | Set by | Meaning |\n|---|---|---|---|\n", out);
    for (const struct setting *setting = setting_table; setting < setting_table + SETTING_COUNT;
         setting++) {
        if (setting->flags & INTERNAL)
            continue;
        const char *fallback = setting->fallback[0] ? setting->fallback : "unset";
        char where[256];
        where_to_set(setting, where, sizeof where);
        if (for_man) {
            fprintf(out, ".TP\n.BI %s \": %s\"\n\\&", setting->name, setting_placeholder(setting));
            write_escaped(out, setting->help, "\\-");
            fprintf(out, "\nDefault: %s.\nSet by: ", fallback);
            write_escaped(out, where, "\\-");
            fputs(".\n", out);
        } else {
            fprintf(out, "| `%s` | %s | %s | ", setting->name, fallback, where);
            write_escaped(out, setting->help, "\\|*<");
            fputs(" |\n", out);
        }
    }
}
