/* The options that the table of settings gives to `itac run` and `itac config`. */
#pragma once

#include "config/layers/request.h"

#include <stdio.h>

enum { OPTIONS_READ = -1 };

/* Reads and checks options up to the first operand, where optind then stands, and gives this
 * process's environment with the request on top. Returns OPTIONS_READ, or else the status to exit
 * with, having said why. */
int setting_options_read(int argc, char **argv, struct request *request,
                         struct variables *variables);

void setting_options_print_help(void);

/* Writes `text` in lines of at most 80 columns, each after `indent`. */
void write_wrapped(FILE *out, const char *indent, const char *text);
