/* Writing files of many short lines, at several times the speed of fprintf. Errors show when the
 * file is closed. */
#pragma once

#include "common/basics.h"
#include "common/failure.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { PRINT_BUFFER = 1 << 18, LONGEST_NUMBER = 20 };

struct printer {
    int fd;
    int error; /* the first errno */
    uint64_t flushed;
    size_t used;
    char buffer[PRINT_BUFFER];
};

/* Creates `stem` + `extension`. A failure to do so shows at printer_close. */
struct printer *printer_open(const char *stem, const char *extension);
struct printer *printer_on(int fd);
bool printer_close(struct printer *out, struct failure *why);

void printer_flush(struct printer *out);
void print_long(struct printer *out, const void *data, size_t size);
void print_format(struct printer *out, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

static inline uint64_t printer_position(const struct printer *out)
{
    return out->flushed + out->used;
}

ALWAYS_INLINE void print_bytes(struct printer *out, const void *data, size_t size)
{
    if (UNLIKELY(size > PRINT_BUFFER - out->used)) {
        print_long(out, data, size);
        return;
    }
    memcpy(out->buffer + out->used, data, size);
    out->used += size;
}

ALWAYS_INLINE void print_text(struct printer *out, const char *text)
{
    print_bytes(out, text, strlen(text));
}

void print_number(struct printer *out, uint64_t number);

ALWAYS_INLINE void print_field(struct printer *out, const char *before, uint64_t number)
{
    print_text(out, before);
    print_number(out, number);
}
