/* What changed between runs, or between intervals of one. It works on their summaries, so a kept
 * summary.json serves as a baseline. */
#pragma once

#include "summarizer/report/report.h"

struct compare_options {
    struct report_options report; /* for each run that has to be analysed */
    bool weak;                    /* the problem grows with the ranks */
    double threshold;             /* the growth allowed, as a share; NAN for any */
    const char *metric;           /* what the threshold is on: a name that metric_exists knows */
};

struct run {
    char label[24];       /* "A", "B"... */
    const char *argument; /* as given */
    json_t *summary;
};

struct comparison {
    struct compare_options options;
    ARRAY(struct run) runs; /* the first is compared with the last */
    json_t *result;
    struct document document;
    ARRAY(char *) caveats;
    char *verdict;
    bool regressed; /* past the threshold */
};

/* Each argument is a TRACE, TRACE@FROM..TO with either end optional, or a summary's file. */
struct comparison *comparison_build(char *const *arguments, size_t count,
                                    const struct compare_options *options, struct failure *why);
void comparison_write(const struct comparison *comparison, enum format format, FILE *out);
void comparison_free(struct comparison *comparison);

bool metric_exists(const char *name);

/* For the files of this folder. */
json_t *run_load(const char *argument, const struct report_options *given, struct failure *why);
void compare_lists(struct comparison *comparison);
void compare_scaling(struct comparison *comparison);

/* NAN if it is not a number. */
static inline double number_at(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static inline const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static inline double run_number(const struct run *run, const char *group, const char *key)
{
    return number_at(json_object_get(run->summary, group), key);
}
