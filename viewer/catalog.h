/* The traces that the server offers. Requests name one of these, and never a path. */
#pragma once

#include "viewer/reporter.h"

enum { PANES = 2 };

struct entry {
    char *name; /* valid UTF-8 */
    char *path;
    struct model *model; /* NULL until it is asked for */
    uint64_t last_used;
    struct reporter whole_run, parts[PANES];
};

struct catalog {
    ARRAY(struct entry) entries;
    bool searched;   /* the entries were found, not given */
    bool incomplete; /* the search gave up */
    uint64_t uses;
};

/* Adds a trace that the user named, and opens it. */
bool catalog_add(struct catalog *catalog, const char *path, struct failure *why);

/* Adds the traces below the current folder that it lacks, following no links to folders. */
void catalog_search(struct catalog *catalog);

/* With its model open, which may close the longest unused. `afresh` opens it anew if its job was
 * still running. The result holds until the next search. */
struct entry *catalog_open(struct catalog *catalog, const char *name, bool afresh,
                           struct failure *why);

/* {given, incomplete, traces: [{name, modified, job}]}, where job is as in summary.json. */
json_t *catalog_describe(const struct catalog *catalog);

void catalog_free(struct catalog *catalog);
