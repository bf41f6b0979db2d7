/* The three profiles of `traceanalyzer --cli`. Each row is a line of fields with ';' between them,
 * which a string of letters chooses. A tick is a nanosecond. */
#pragma once

#include "summarizer/convert/excerpt.h"
#include "summarizer/convert/print.h"

#define FUNCTION_FIELDS "TtFfGgNnEeIiSs"
#define TRANSFER_FIELDS "12DdUuXxIiAaNnVvKkLl"

enum thread_grouping { BY_PROCESS, BY_NODE, BY_THREAD };

struct text_profile {
    struct excerpt *excerpt;
    struct printer *out;
    enum thread_grouping threads;
    bool each_function; /* and not just MPI and Application */
};

void print_function_profile(const struct text_profile *profile, const char *fields);
void print_message_profile(const struct text_profile *profile, const char *fields);
void print_collective_profile(const struct text_profile *profile, const char *fields);

/* In double quotes, with those inside doubled. */
void print_quoted(struct printer *out, const char *text);
