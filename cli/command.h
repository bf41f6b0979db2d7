/* A subcommand of `itac` is one file that ends with COMMAND(...). */
#pragma once

#include <stdbool.h>

enum { EXIT_USAGE = 2 };

struct command {
    const char *name;
    const char *summary; /* one line for `itac --help`, or NULL if users do not call it */
    const char *usage;   /* what follows "itac NAME" */
    const char *help;    /* printed for --help after the usage; ends with a newline */
    void (*print_more_help)(void);
    /* argv[0] is "itac NAME", so that getopt_long names it in its messages. */
    int (*run)(int argc, char **argv);
    /* Its first operand starts another program's command line, where --help is not ours. */
    bool takes_command;
    struct command *next;
};

void command_register(struct command *command);

#define COMMAND(...)                                                                               \
    __attribute__((constructor)) static void register_command(void)                                \
    {                                                                                              \
        static struct command command = {__VA_ARGS__};                                             \
        command_register(&command);                                                                \
    }

/* Prints the running command's usage and help, and returns EXIT_SUCCESS. */
int command_help(void);

/* Both print "itac NAME: TEXT" on stderr, with control characters made harmless. */

/* Returns EXIT_FAILURE. */
int command_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Also points to --help, and returns EXIT_USAGE. `format` is NULL if getopt has spoken. */
int command_usage_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
