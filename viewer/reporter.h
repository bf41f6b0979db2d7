/* Builds a trace's report in a child process, so that a long analysis neither stalls the charts nor
 * keeps its memory, and can be given up at any time. The viewer knows none of the report's parts:
 * it shows whatever findings and sections come out. */
#pragma once

#include "viewer/model.h"

#include <sys/types.h>

#define REPORTER_OPTION "--internal-report"

/* All zero is idle. */
struct reporter {
    char *question;
    pid_t child;
    int output;
    json_t *result;
};

/* {page} or {error}, and for the whole run also {verdict, caveats, findings, path, pathStep}; NULL
 * while the child works. Takes from, to and ranks from the parameters, and drops any earlier work
 * for others. */
const json_t *reporter_poll(struct reporter *reporter, const char *trace_path,
                            const json_t *parameters);

void reporter_stop(struct reporter *reporter);

/* The child's main, for the arguments after REPORTER_OPTION. */
int reporter_main(int count, char **arguments);
