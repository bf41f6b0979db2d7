#include "summarizer/convert/print.h"

#include "common/files.h"
#include "common/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <unistd.h>

struct printer *printer_on(int fd)
{
    int error = fd < 0 ? errno : 0;
    struct printer *out = allocate(1, sizeof *out);
    out->fd = fd;
    out->error = error;
    return out;
}

struct printer *printer_open(const char *stem, const char *extension)
{
    char *path = format_text("%s%s", stem, extension);
    struct printer *out = printer_on(open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    free(path);
    return out;
}

bool printer_close(struct printer *out, struct failure *why)
{
    printer_flush(out);
    int error = out->error;
    if (out->fd >= 0 && close(out->fd) != 0)
        error = error ?: errno;
    free(out);
    return !error || fail(why, "%s", strerror(error));
}

static void write_out(struct printer *out, const void *data, size_t size)
{
    if (!out->error && !write_all(out->fd, data, size))
        out->error = errno;
    out->flushed += size;
}

void printer_flush(struct printer *out)
{
    write_out(out, out->buffer, out->used);
    out->used = 0;
}

void print_long(struct printer *out, const void *data, size_t size)
{
    printer_flush(out);
    write_out(out, data, size);
}

void print_format(struct printer *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text;
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        out->error = out->error ?: ENOMEM;
        return;
    }
    print_bytes(out, text, (size_t)length);
    free(text);
}

void print_number(struct printer *out, uint64_t number)
{
    if (PRINT_BUFFER - out->used < LONGEST_NUMBER)
        printer_flush(out);
    char digits[2 * LONGEST_NUMBER];
    char *first = digits + LONGEST_NUMBER;
    for (; number >= 100; number /= 100) {
        unsigned two = number % 100;
        *--first = (char)('0' + two % 10);
        *--first = (char)('0' + two / 10);
    }
    *--first = (char)('0' + number % 10);
    if (number >= 10)
        *--first = (char)('0' + number / 10);
    memcpy(out->buffer + out->used, first, LONGEST_NUMBER); /* a fixed size needs no call */
    out->used += (size_t)(digits + LONGEST_NUMBER - first);
}
