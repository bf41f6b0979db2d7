#include "cli/setting_options.h"

#include "cli/command.h"
#include "config/values.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { FIRST_SETTING = 256, COLUMNS = 80 };

static void option_name(const struct setting *setting, char name[SETTING_NAME_SIZE])
{
    snprintf(name, SETTING_NAME_SIZE, "--%s", setting->name);
}

int setting_options_read(int argc, char **argv, struct request *request,
                         struct variables *variables)
{
    struct option options[SETTING_COUNT + 2] = {{"help", no_argument, NULL, 'h'}};
    size_t count = 1;
    for (int i = 0; i < SETTING_COUNT; i++)
        if (setting_table[i].flags & ON_COMMAND_LINE)
            options[count++] =
                (struct option){setting_table[i].name, required_argument, NULL, FIRST_SETTING + i};
    for (int option; (option = getopt_long(argc, argv, "+h", options, NULL)) != -1;) {
        if (option < FIRST_SETTING)
            return option == 'h' ? command_help() : command_usage_error(NULL);
        request->values[option - FIRST_SETTING] = optarg;
    }

    struct failure why;
    variables_copy(variables, environ);
    request_export(request, variables->entries, variables_set, variables);
    if (request_check_values(request, option_name, &why) &&
        request_check_files(request, variables->entries, option_name, &why))
        return OPTIONS_READ;
    variables_free(variables);
    command_error("%s", why.text);
    return EXIT_USAGE;
}

void write_wrapped(FILE *out, const char *indent, const char *text)
{
    int column = fprintf(out, "%s", indent), start = column;
    for (char word[COLUMNS]; list_next(&text, " ", word, sizeof word);) {
        if (column > start && column + 1 + (int)strlen(word) > COLUMNS)
            column = fprintf(out, "\n%s", indent) - 1;
        column += fprintf(out, "%s%s", column > start ? " " : "", word);
    }
    fputc('\n', out);
}

void setting_options_print_help(void)
{
    puts("\nOptions:");
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        const struct setting *setting = &setting_table[i];
        if (setting->flags & ON_COMMAND_LINE) {
            printf("  --%s %s\n", setting->name, setting_placeholder(setting));
            write_wrapped(stdout, "      ", setting->help);
        }
    }
}
