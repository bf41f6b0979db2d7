/* What each address answers. No address or parameter is ever used as a path. */
#pragma once

#include "viewer/catalog.h"

struct reply {
    unsigned status;
    const char *type;
    const char *policy; /* Content-Security-Policy */
    char *body;         /* allocated */
    size_t size;
};

/* `address` is what follows "/TOKEN/". */
struct reply route(struct catalog *catalog, const char *address, const json_t *parameters);

struct reply reply_text(unsigned status, const char *text);

/* The files of pages/, built in. A NULL name ends the list. */
struct page {
    const char *name;
    const char *text, *end;
};
extern const struct page pages[];
