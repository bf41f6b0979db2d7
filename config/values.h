/* Values as people write them. Letter case, surrounding space and the locale make no difference.
 * On failure the result is untouched, and `why` says what is allowed. */
#pragma once

#include "common/basics.h"
#include "common/failure.h"

enum { VALUE_TEXT_SIZE = 64 };

/* true, on, yes, 1 and their opposites. */
bool parse_flag(const char *text, bool *flag, struct failure *why);

bool parse_count(const char *text, uint64_t *count, struct failure *why);

/* 2g, 2 GB, 1.5 GiB: all powers of 1024. A bare number is bytes. */
bool parse_size(const char *text, uint64_t *bytes, struct failure *why);

/* 500ms, 20 s, 1m30s, 1m+30s. A bare number is seconds. */
bool parse_duration(const char *text, int64_t *ns, struct failure *why);

/* A list of modes, as bits of enum mode. */
bool parse_modes(const char *text, unsigned *modes, struct failure *why);

/* Whether `word` is one of the modes, or off. */
bool is_mode_name(const char *word);

/* These lose nothing: each result parses back to the same value. */
void format_exact_size(uint64_t bytes, char text[VALUE_TEXT_SIZE]);
void format_exact_duration(int64_t ns, char text[VALUE_TEXT_SIZE]);
void format_modes(unsigned modes, char text[VALUE_TEXT_SIZE]);

/* Copies the next item of a list into `item`, trimmed and cut to `size`, and moves `*list` past
 * it. Empty items are skipped. False at the end. */
bool list_next(const char **list, const char *separators, char *item, size_t size);
