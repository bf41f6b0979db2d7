#include "config/vt_syntax.h"

#include "common/files.h"
#include "config/values.h"
#include "config/wording.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define BLANK " \t"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { LARGEST_FILE = 4 << 20 };

bool vt_next_word(const char **text, char word[VT_WORD_SIZE])
{
    const char *at = *text + strspn(*text, BLANK);
    if (!*at)
        return false;
    size_t length = 0;
    for (bool quoted = false; *at && (quoted || !strchr(BLANK, *at)); at++) {
        if (*at == '"')
            quoted = !quoted;
        else if (length < VT_WORD_SIZE - 1)
            word[length++] = *at;
    }
    word[length] = '\0';
    *text = at;
    return true;
}

void vt_whole_value(const char *text, char value[VT_WORD_SIZE])
{
    list_next(&text, "", value, VT_WORD_SIZE);
    size_t length = strlen(value);
    if (length >= 2 && value[0] == '"' && value[length - 1] == '"') {
        memmove(value, value + 1, length - 2);
        value[length - 2] = '\0';
    }
}

/* A sum's part, such as 30s or 500l. */
static bool parse_time_part(const char *part, int64_t *ns, struct failure *why)
{
    static const struct {
        char letter;
        const char *unit;
        int factor;
    } units[] = {{'c', "us", 1}, {'l', "ms", 1}, {'w', "d", 7}};
    int digits = (int)strspn(part, "0123456789. ");
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (tolower((uint8_t)part[digits]) == units[i].letter && !part[digits + 1]) {
            char text[2 * VALUE_TEXT_SIZE];
            snprintf(text, sizeof text, "%.*s%s", digits, part, units[i].unit);
            return parse_duration(text, ns, why) &&
                   (!__builtin_mul_overflow(*ns, units[i].factor, ns) || fail(why, "too long"));
        }
    }
    return parse_duration(part, ns, why);
}

bool vt_parse_time(const char *text, int64_t *ns, struct failure *why)
{
    int64_t sum = 0, part_ns;
    char part[VALUE_TEXT_SIZE];
    list_next(&text, "+", part, sizeof part);
    do {
        if (!parse_time_part(part, &part_ns, why))
            return false;
        if (__builtin_add_overflow(sum, part_ns, &sum))
            return fail(why, "too long");
    } while (list_next(&text, "+", part, sizeof part));
    *ns = sum;
    return true;
}

static bool cut_comment(char *line, struct failure *why)
{
    bool quoted = false;
    for (char *at = line; *at; at++) {
        quoted ^= *at == '"';
        if (*at == '#' && !quoted && (at == line || strchr(BLANK, at[-1]))) {
            *at = '\0';
            break;
        }
    }
    return !quoted || fail(why, "a quote is not closed");
}

/* People also write a directive as they would its variable: VT_PCTRACE=5. */
static bool visit_line(char *line, vt_visitor *visit, void *context, struct failure *why)
{
    char *name = line + strspn(line, BLANK), *end = name + strcspn(name, BLANK "=");
    if (!*name)
        return true;
    const char *values = end + strspn(end, BLANK "=");
    *end = '\0';
    return visit(context, strncasecmp(name, "VT_", 3) == 0 ? name + 3 : name, values, why);
}

/* Ends the line at `*text`, whichever way it ends, and moves on to the next. */
static char *take_line(char **text)
{
    char *line = *text, *end = line + strcspn(line, "\r\n");
    *text = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
    *end = '\0';
    return line;
}

static bool read_lines(const char *path, char *text, vt_visitor *visit, void *context,
                       struct failure *why)
{
    struct failure reason;
    if (strncmp(text, BYTE_ORDER_MARK, 3) == 0)
        text += 3;
    for (int number = 1; *text; number++) {
        char *line = take_line(&text);
        if (!cut_comment(line, &reason) || !visit_line(line, visit, context, &reason))
            return fail(why, "%s:%d: %s", path, number, make_printable(reason.text));
    }
    return true;
}

bool vt_read_file(const char *directory, const char *path, vt_visitor *visit, void *context,
                  struct failure *why)
{
    char joined[PATH_MAX];
    size_t size;
    bool relative = path[0] != '/' && directory[0] && path_join(joined, directory, path);
    char *text = file_read(relative ? joined : path, LARGEST_FILE, &size);
    if (!text)
        return errno == EFBIG ? fail(why, "%s is larger than 4 MiB", path)
                              : fail(why, "cannot read %s: %m", path);
    bool sound = strlen(text) == size ? read_lines(path, text, visit, context, why)
                                      : fail(why, "%s is not plain text; save it as UTF-8", path);
    free(text);
    return sound;
}

bool vt_read_variables(const char *lines, vt_visitor *visit, void *context, struct failure *why)
{
    struct failure reason;
    for (char line[VT_WORD_SIZE]; list_next(&lines, "\n", line, sizeof line);)
        if (!visit_line(line, visit, context, &reason))
            return fail(why, "%s: %s", line, make_printable(reason.text));
    return true;
}
