/* What comes before a document's sections, in text and in HTML: the verdict, what the page is
 * about, and what it lacks. */
#pragma once

#include "summarizer/report/document.h"

enum tone { TONE_GOOD, TONE_SLOW, TONE_BAD, TONE_NEUTRAL };

struct page_fact {
    const char *label;
    char *value;
    bool is_figure; /* HTML shows it large */
};

struct page {
    const char *kind;    /* "MPI job report" */
    const char *subject; /* what the browser's tab is called */
    const char *verdict;
    enum tone tone;
    ARRAY(struct page_fact) facts;
    char *const *caveats;
    size_t caveat_count;
    const struct document *document;
};

/* Takes over `value`. */
void page_add_fact(struct page *page, const char *label, bool is_figure, char *value);

/* As text, HTML or CSV. Frees the facts. */
void page_write(struct page *page, enum format format, FILE *out);
