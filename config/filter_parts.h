/* What the filter's own files share: filter_options.c reads our syntax, filter_directives.c reads
 * ITAC's, and filter.c keeps and applies what they find. */
#pragma once

#include "config/filter.h"

enum rule_subject {
    SUBJECT_CALLS, /* and regions */
    SUBJECT_COUNTERS,
};

struct call_rule {
    char *pattern;   /* NULL if `groups` chooses */
    unsigned style;  /* of enum pattern_style */
    unsigned groups; /* a bit for each enum function_group */
    enum rule_subject subject;
    bool recorded;
    bool typed_by_hand; /* in an option, where a slip is likelier than a region of that name */
    bool sets_stack;
    unsigned stack_skip, stack_depth;
};

enum rank_action { RANK_KEPT, RANK_PAUSED, RANK_LEFT_OUT };

/* An end below 0 counts back from the last rank: -1 is the world's size, and -2 its last rank. */
struct rank_rule {
    int first, last, step;
    enum rank_action action;
};

enum { RANK_SIZE = -1, MOST_WINDOWS = 64 };

struct filter {
    struct call_rule *rules; /* later ones win, as do later rank rules */
    size_t rule_count;
    struct rank_rule *rank_rules;
    size_t rank_rule_count;
    struct time_window windows[MOST_WINDOWS];
    size_t window_count;
    unsigned stack_skip, stack_depth;
    int64_t least_ns;
    bool starts_paused;
    bool wants_statistics; /* then a paused rank is only left out, so that it has totals */
    char ignored[1024];    /* names of directives with no effect */
    char notices[4096];
};

/* Copies the pattern, and notes if it can match nothing. */
bool filter_add_rule(struct filter *filter, struct call_rule rule, struct failure *why);
bool filter_add_rank_rule(struct filter *filter, struct rank_rule rule, struct failure *why);
void filter_notice(struct filter *filter, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Says so if the rule is meant for MPI functions but matches none. */
void filter_note_unmatched(struct filter *filter, const struct call_rule *rule);
bool rule_matches_function(const struct call_rule *rule, enum function_id function);

/* With a NULL `directory`, files are not opened. */
bool filter_read_rules(struct filter *filter, const char *directory, const char *text,
                       struct failure *why);
bool filter_read_ranks(struct filter *filter, const char *text, struct failure *why);
bool filter_read_windows(struct filter *filter, const char *text, struct failure *why);
bool parse_stack(const char *text, unsigned *skip, unsigned *depth, struct failure *why);

/* VT_CONFIG and the VT_* variables. */
bool filter_read_directives(struct filter *filter, const struct settings *settings,
                            struct failure *why);
bool filter_read_file(struct filter *filter, const char *directory, const char *path,
                      struct failure *why);
