#include "cli/command.h"
#include "cli/config_suggest.h"
#include "cli/config_texts.h"
#include "cli/setting_options.h"
#include "common/files.h"
#include "common/memory.h"
#include "config/layers/layers.h"
#include "config/wording.h"

#include <errno.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

static void print_fault(const char *line)
{
    fprintf(stderr, "%s\n", line);
}

static void print_file_line(const char *title, char *path)
{
    const char *state = access(path, F_OK) == 0 ? "" : " (absent)";
    printf("%s %s%s\n", title, make_printable(path), state);
}

static const char *origin_of(const struct layer *values, size_t index,
                             const struct request *request)
{
    char variable[SETTING_NAME_SIZE];
    setting_variable(&setting_table[index], variable);
    if (request->values[index] && strcmp(values->origins[index], variable) == 0)
        return "the command line";
    return values->origins[index][0] ? values->origins[index] : "built-in";
}

static int show(int argc, char **argv)
{
    static struct resolved resolved;
    struct request request = {0};
    struct variables variables;
    struct faults faults = {.report = print_fault};
    int status = setting_options_read(argc, argv, &request, &variables);
    if (status != OPTIONS_READ)
        return status;
    layers_resolve(&resolved, variables.entries, &faults);
    variables_free(&variables);
    if (argv[optind])
        return command_usage_error("expected check, init, suggest or reference, not '%s'",
                                   argv[optind]);

    char path[PATH_MAX], value[SETTING_TEXT_SIZE];
    site_file_path(environ, path);
    print_file_line("Site file:", path);
    if (user_file_path(environ, path))
        print_file_line("User file:", path);
    printf("\n%-19s %-18s %s\n", "Setting", "Value", "From");
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        if (setting_table[i].flags & INTERNAL)
            continue;
        setting_format(&setting_table[i], &resolved.values.settings, value);
        make_printable(resolved.values.origins[i]);
        printf("%-19s %-18s %s\n", setting_table[i].name, value[0] ? make_printable(value) : "-",
               origin_of(&resolved.values, i, &request));
    }
    return faults.count ? EXIT_FAILURE : EXIT_SUCCESS;
}

static bool is_user_file(const char *path)
{
    char user_file[PATH_MAX];
    struct stat one, other;
    return user_file_path(environ, user_file) && stat(user_file, &one) == 0 &&
           stat(path, &other) == 0 && one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

static bool check_file(char *path)
{
    struct faults faults = {.report = print_fault}, as_user = {0};
    layers_check_file(path, !is_user_file(path), &faults);
    if (faults.count)
        return false;
    layers_check_file(path, false, &as_user);
    printf("%s: valid%s\n", make_printable(path), as_user.count ? ", as the site's file only" : "");
    return true;
}

static int check(char **files)
{
    char site_file[PATH_MAX], user_file[PATH_MAX], *in_force[3] = {0};
    size_t count = 0;
    site_file_path(environ, site_file);
    if (access(site_file, F_OK) == 0)
        in_force[count++] = site_file;
    if (user_file_path(environ, user_file) && access(user_file, F_OK) == 0)
        in_force[count++] = user_file;
    if (!files[0] && !count)
        return command_error("there is no site file and no user file; name one to check");

    bool sound = true;
    for (char **file = files[0] ? files : in_force; *file; file++)
        sound &= check_file(*file);
    return sound ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int init(char **arguments)
{
    char path[PATH_MAX], folder[PATH_MAX];
    bool for_site = arguments[0] && strcmp(arguments[0], "--site") == 0;
    const char *named = arguments[for_site];
    if (named && (arguments[for_site + 1] || (named[0] == '-' && named[1])))
        return command_usage_error("expected: init [--site] [FILE]");
    if (named && strcmp(named, "-") == 0) {
        write_starter(stdout, for_site);
        return EXIT_SUCCESS;
    }
    if (named)
        snprintf(path, sizeof path, "%s", named);
    else if (for_site)
        site_file_path(environ, path);
    else if (!user_file_path(environ, path))
        return command_error("HOME is not set; name a file");

    snprintf(folder, sizeof folder, "%s", path);
    FILE *out = folder_make_all(dirname(folder)) ? fopen(path, "wx") : NULL;
    if (!out)
        return command_error(errno == EEXIST ? "%s exists, and is left as it is" : "%s: %m", path);
    write_starter(out, for_site);
    if (fclose(out) != 0)
        return command_error("%s: %m", path);
    printf("Wrote %s\n", make_printable(path));
    return EXIT_SUCCESS;
}

static int reference(char **arguments)
{
    bool man = arguments[0] && strcmp(arguments[0], "--man") == 0;
    if (arguments[man])
        return command_usage_error("expected: reference [--man]");
    write_reference(stdout, man);
    return EXIT_SUCCESS;
}

static int config(int argc, char **argv)
{
    const char *verb = argc > 1 ? argv[1] : "";
    if (strcmp(verb, "check") == 0)
        return check(argv + 2);
    if (strcmp(verb, "init") == 0)
        return init(argv + 2);
    if (strcmp(verb, "suggest") == 0)
        return argc == 3 ? suggest_filter(argv[2]) : command_usage_error("expected: suggest TRACE");
    if (strcmp(verb, "reference") == 0)
        return reference(argv + 2);
    return show(argc, argv);
}

COMMAND(.name = "config", .summary = "Show, check or start settings; suggest a filter",
        .usage = "[OPTION...]\n"
                 "       itac config check [FILE...]\n"
                 "       itac config init [--site] [FILE]\n"
                 "       itac config suggest TRACE\n"
                 "       itac config reference [--man]",
        .help = "With no verb, shows each value in force and where it came from.\n\n"
                "  check       names each fault in the files, by default those in force\n"
                "  init        writes a commented starter, by default as your own file;\n"
                "              FILE can be - for the standard output\n"
                "  suggest     proposes a filter for a trace, with the size that it would save\n"
                "  reference   describes every setting, in Markdown or for man\n",
        .print_more_help = setting_options_print_help, .run = config)
