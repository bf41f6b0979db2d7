/* The syntax of ITAC's configuration: a directive and its values on each line. */
#pragma once

#include "common/basics.h"
#include "common/failure.h"

enum { VT_WORD_SIZE = 4096 };

enum vt_role {
    VT_ROLE_NONE,    /* accepted, but means nothing here */
    VT_ROLE_ALWAYS,  /* asks for what is always done */
    VT_ROLE_SETTING, /* gives `setting` its text */
    VT_ROLE_TIME,    /* the same, for a time in ITAC's units */
    VT_ROLE_MORE,    /* adds its text to what the setting has */
    VT_ROLE_ACTIVITY,
    VT_ROLE_STATE,
    VT_ROLE_SYMBOL,
    VT_ROLE_COUNTER,
    VT_ROLE_PROCESS,
    VT_ROLE_START_PAUSED,
    VT_ROLE_STATISTICS,
};

struct vt_directive {
    const char *name;
    enum vt_role role;
    const char *setting;
};

/* Variables are applied in this order. Ends with a NULL name. */
extern const struct vt_directive vt_directives[];

/* Letter case, and _ for -, make no difference. NULL if ITAC has no such directive. */
const struct vt_directive *vt_directive_find(const char *name);

/* The directive that was probably meant, and in `*distance` how far off it is. */
const char *vt_directive_nearest(const char *name, size_t *distance);

/* Whether the directive sets a setting that this build has. */
bool vt_directive_sets(const struct vt_directive *directive);

/* Gets each line's directive as written, and the rest of the line without a comment. */
typedef bool vt_visitor(void *context, const char *name, const char *values, struct failure *why);

/* Both stop at the first refusal. A file's name and line are put before the reason. A relative
 * `path` counts from `directory`, unless that is "". */
bool vt_read_file(const char *directory, const char *path, vt_visitor *visit, void *context,
                  struct failure *why);
bool vt_read_variables(const char *lines, vt_visitor *visit, void *context, struct failure *why);

/* Copies the next word without its quotes, and moves `*text` past it. False at the end. */
bool vt_next_word(const char **text, char word[VT_WORD_SIZE]);

/* Copies a value that may have spaces in it, less the quotes around it. */
void vt_whole_value(const char *text, char value[VT_WORD_SIZE]);

/* As parse_duration, with ITAC's units too: c for microseconds, l for milliseconds, w for weeks. */
bool vt_parse_time(const char *text, int64_t *ns, struct failure *why);
