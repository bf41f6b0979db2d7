#include "cli/command.h"
#include "config/wording.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct command *commands; /* sorted by name */
static const struct command *running;
static char title[64] = "itac";

void command_register(struct command *command)
{
    struct command **place = &commands;
    while (*place && strcmp((*place)->name, command->name) < 0)
        place = &(*place)->next;
    command->next = *place;
    *place = command;
}

__attribute__((format(printf, 1, 0))) static void complain(const char *format, va_list arguments)
{
    char text[8192];
    vsnprintf(text, sizeof text, format, arguments);
    fprintf(stderr, "%s: %s\n", title, make_printable(text));
}

int command_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    complain(format, arguments);
    va_end(arguments);
    return EXIT_FAILURE;
}

int command_usage_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (format)
        complain(format, arguments);
    va_end(arguments);
    fprintf(stderr, "Try '%s --help'.\n", title);
    return EXIT_USAGE;
}

int command_help(void)
{
    printf("Usage: %s %s\n\n%s", title, running->usage, running->help);
    if (running->print_more_help)
        running->print_more_help();
    return EXIT_SUCCESS;
}

static void list_commands(FILE *out)
{
    fputs("Usage: itac COMMAND [ARGUMENT...]\n\n"
          "Traces MPI jobs and says where their time went. Under Slurm, start with\n"
          "`srun --itac-trace PROGRAM`.\n\nCommands:\n",
          out);
    for (const struct command *command = commands; command; command = command->next)
        if (command->summary)
            fprintf(out, "  %-9s %s\n", command->name, command->summary);
    fputs("\n`itac COMMAND --help` tells more, and `itac --version` gives the version.\n", out);
}

static bool is_help(const char *argument)
{
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

static int run_command(const char *name, int argc, char **argv, bool wants_help)
{
    struct nearest nearest = {.wanted = name};
    for (running = commands; running && strcmp(running->name, name) != 0; running = running->next)
        if (running->summary)
            nearest_consider(&nearest, running->name);
    if (!running && nearest.best)
        return command_usage_error("there is no command '%s'; did you mean '%s'?", name,
                                   nearest.best);
    if (!running)
        return command_usage_error("there is no command '%s'", name);

    snprintf(title, sizeof title, "itac %s", name);
    argv[0] = title;
    for (int i = 1; i < argc && !running->takes_command && strcmp(argv[i], "--") != 0; i++)
        wants_help |= is_help(argv[i]);
    return wants_help ? command_help() : running->run(argc, argv);
}

int main(int argc, char **argv)
{
    int status = EXIT_SUCCESS;
    if (argc < 2) {
        list_commands(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], "--version") == 0)
        puts("itac (slurm-itac) " ITAC_VERSION);
    else if (!is_help(argv[1]) && strcmp(argv[1], "help") != 0)
        status = run_command(argv[1], argc - 1, argv + 1, false);
    else if (argc > 2)
        status = run_command(argv[2], 1, argv + 2, true);
    else
        list_commands(stdout);
    if (fflush(stdout) != 0 && status == EXIT_SUCCESS)
        return command_error("cannot write the output: %m");
    return status;
}
