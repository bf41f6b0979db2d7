/* What the user must hear. A warning is stored with the totals, and said by one node of the run:
 * at once on a rank's stderr if that can be done safely, and otherwise at the end. */
#pragma once

#include <stdbool.h>

/* From any thread. Each `topic`, a word, is warned of once. */
void warn_user(const char *topic, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* On the output thread, since it asks the folder ("" for none) which node is to speak. */
void warnings_deliver(const char *folder);

/* Whether a live rank's stderr took the text. */
bool say_now(const char *text);

/* Keeps lines, each with its newline, for whoever waits for the report. */
void say_at_end(const char *text);

/* Those lines, after any warnings that were never delivered. The caller frees them. */
char *last_words(void);

/* All warnings so far, as lines. The caller frees them. */
char *warnings_copy(void);
