/* The folder of a run. All its nodes arrive at the same one, and no other run does, by exclusive
 * creates alone: network file systems cache listings. */
#pragma once

#include "common/failure.h"
#include "config/settings.h"

#include <limits.h>

/* Room that is given back when the report, or a node's last totals, are written. */
#define RESERVE_FILE "reserve"
#define RESERVE_SUFFIX ".reserve"

struct run_names {
    const char *run_id;
    const char *directory;                    /* absolute; relative settings count from it */
    const char *job, *step, *job_name, *user; /* "" where unknown */
    const char *program;                      /* a name without a folder */
};

/* Makes or joins it. `*created` is set on the one node that made it. */
bool run_folder_claim(const struct settings *settings, const struct run_names *names,
                      char folder[PATH_MAX], bool *created, struct failure *why);

/* Looks for it without making anything. Needs no program name. */
bool run_folder_find(const struct settings *settings, const struct run_names *names,
                     char folder[PATH_MAX]);

/* Whether a node could have made it, as far as can be told without trying. */
bool run_folder_is_possible(const struct settings *settings, const struct run_names *names);

/* A name for a node's files that no other aggregator has: its host's, or that with a number. */
bool run_folder_name_node(const char *folder, const char *host, char name[NAME_MAX]);

/* Gives a file so much room on the disk, if there is that much. */
void run_folder_reserve(const char *folder, const char *name, size_t size);

/* Whether the caller is the first to claim `topic`: 1, 0, or -1 if the folder cannot tell. */
int run_folder_first_to(const char *folder, const char *topic);
bool run_folder_is_marked(const char *folder, const char *topic);
void run_folder_unmark(const char *folder, const char *topic);

/* Removes the markers and reserves that the nodes have left. */
void run_folder_tidy(const struct run_names *names, const char *folder);
