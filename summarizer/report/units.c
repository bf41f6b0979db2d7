#include "summarizer/report/units.h"

#include "common/memory.h"

#include <stdarg.h>
#include <stdio.h>

__attribute__((format(printf, 1, 2))) static struct shown show(const char *format, ...)
{
    struct shown shown;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(shown.text, sizeof shown.text, format, arguments);
    va_end(arguments);
    return shown;
}

struct shown show_count(double count)
{
    if (isnan(count))
        return show("n/a");
    if (fabs(count) >= 1e15)
        return show("%.3g", count);
    struct shown digits = show("%.0f", fabs(count)), shown = {{0}};
    size_t length = strlen(digits.text), at = 0;
    if (count < -0.5)
        shown.text[at++] = '-';
    for (size_t i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            shown.text[at++] = ',';
        shown.text[at++] = digits.text[i];
    }
    return shown;
}

static struct shown three_digits(double value)
{
    double size = fabs(value);
    if (!(size < 99.95))
        return show_count(value);
    return show(size < 9.995 ? "%.2f" : "%.1f", value);
}

struct shown show_number(double number)
{
    return fabs(number) < 99.95 ? show("%.3g", number) : show_count(number);
}

struct shown show_seconds(double seconds)
{
    double size = fabs(seconds);
    if (isnan(seconds))
        return show("n/a");
    if (size < 0.5e-9)
        return show("0 s");
    if (size < 999.5e-9)
        return show("%.0f ns", seconds * 1e9);
    if (size < 999.5e-6)
        return show("%s us", three_digits(seconds * 1e6).text);
    if (size < 999.5e-3)
        return show("%s ms", three_digits(seconds * 1e3).text);
    return show("%s s", three_digits(seconds).text);
}

struct shown show_bytes(double bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    if (isnan(bytes))
        return show("n/a");
    if (fabs(bytes) < 1023.5)
        return show("%s B", show_count(bytes).text);
    size_t unit = 0;
    for (bytes /= 1024; fabs(bytes) >= 1023.5 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1024;
    if (bytes == floor(bytes))
        return show("%s %s", show_count(bytes).text, units[unit]);
    return show("%s %s", three_digits(bytes).text, units[unit]);
}

struct shown show_rate(double bytes_per_second)
{
    return isnan(bytes_per_second) ? show("n/a") : show("%s/s", show_bytes(bytes_per_second).text);
}

struct shown show_share(double share)
{
    if (isnan(share))
        return show("n/a");
    return fabs(share) < 9.9995 ? show("%.1f%%", share * 100)
                                : show("%s%%", show_count(share * 100).text);
}

struct shown show_counted(double count, const char *noun)
{
    return show("%s %s%s", show_count(count).text, noun, count == 1 ? "" : "s");
}

/* The length of the printable character that `text` starts with, or 0. */
static size_t printable_length(const unsigned char *text)
{
    static const uint32_t least[] = {0, 0, 0xa0, 0x800, 0x10000};
    if (*text < 0x80)
        return *text >= 0x20 && *text != 0x7f;
    if (*text < 0xc2 || *text > 0xf4)
        return 0;
    size_t length = 2U + (*text >= 0xe0) + (*text >= 0xf0);
    uint32_t code = *text & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return code < least[length] || code > 0x10ffff || surrogate || reorders ? 0 : length;
}

char *text_printable(const char *text)
{
    char *copy = format_text("%s", text);
    for (char *at = copy; *at;) {
        size_t length = printable_length((const unsigned char *)at);
        if (length)
            at += length;
        else
            *at++ = '?';
    }
    return copy;
}
