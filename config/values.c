#include "config/values.h"

#include "config/settings.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define SPACE " \t\r\n"
#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

struct unit {
    const char *names; /* the first is the one that we print */
    uint64_t factor;
};

static const struct unit size_units[] = {
    {"TiB t tb", UINT64_C(1) << 40}, {"GiB g gb", 1 << 30}, {"MiB m mb", 1 << 20},
    {"KiB k kb", 1 << 10},           {"B byte bytes", 1},   {NULL, 0},
};

static const struct unit time_units[] = {
    {"d day days", 86400 * NS_PER_SECOND},
    {"h hr hour hours", 3600 * NS_PER_SECOND},
    {"m min mins minute minutes", 60 * NS_PER_SECOND},
    {"s sec secs second seconds", NS_PER_SECOND},
    {"ms msec", NS_PER_MS},
    {"us usec", 1000},
    {"ns", 1},
    {NULL, 0},
};

/* In the order of enum mode's bits. */
static const char *const mode_names[] = {"trace", "profile", "hotspots", "locks", "check"};

bool list_next(const char **list, const char *separators, char *item, size_t size)
{
    const char *start = *list;
    while (*start && (strchr(separators, *start) || strchr(SPACE, *start)))
        start++;
    size_t length = strcspn(start, separators);
    *list = start + length;
    while (length && strchr(SPACE, start[length - 1]))
        length--;
    snprintf(item, size, "%.*s", (int)length, start);
    return length > 0;
}

static bool is_one_of(const char *words, const char *text, size_t length)
{
    for (char word[16]; list_next(&words, " ", word, sizeof word);)
        if (strlen(word) == length && strncasecmp(word, text, length) == 0)
            return true;
    return false;
}

/* Text that is copied from a web page has no-break spaces. */
static const char *skip_space(const char *text)
{
    text += strspn(text, SPACE);
    while (text[0] == '\xc2' && text[1] == '\xa0')
        text += 2 + strspn(text + 2, SPACE);
    return text;
}

static bool at_end(const char *text)
{
    return !*skip_space(text);
}

bool parse_flag(const char *text, bool *flag, struct failure *why)
{
    char word[16];
    list_next(&text, "", word, sizeof word);
    bool on = is_one_of("true on yes y 1", word, strlen(word));
    if (!on && !is_one_of("false off no n 0", word, strlen(word)))
        return fail(why, "expected true or false");
    *flag = on;
    return true;
}

/* Reads digits with an optional fraction and unit, and moves `*text` past them. Without a unit
 * the number counts `bare_factor` times, and 0 makes the unit compulsory. */
static bool read_quantity(const char **text, const struct unit *units, uint64_t bare_factor,
                          uint64_t *value)
{
    const char *at = skip_space(*text);
    unsigned __int128 digits = 0, scale = 1;
    size_t whole = strspn(at, DIGITS);
    size_t fraction = at[whole] == '.' ? strspn(at + whole + 1, DIGITS) : 0;
    if (whole + fraction == 0 || whole + fraction > 20)
        return false;
    for (const char *end = at + whole + (fraction ? fraction + 1 : 0); at < end; at++)
        if (*at != '.')
            digits = digits * 10 + (unsigned)(*at - '0');
    while (fraction--)
        scale *= 10;

    at = skip_space(at);
    size_t length = strspn(at, LETTERS);
    uint64_t factor = length ? 0 : bare_factor;
    for (const struct unit *unit = units; unit && unit->names; unit++)
        if (is_one_of(unit->names, at, length))
            factor = unit->factor;
    /* A fraction of a byte, or of a plain count, is a forgotten unit. */
    if (!factor || (factor == 1 && digits % scale) || digits * factor / scale > INT64_MAX)
        return false;
    *value = (uint64_t)(digits * factor / scale);
    *text = at + length;
    return true;
}

bool parse_count(const char *text, uint64_t *count, struct failure *why)
{
    uint64_t value;
    if (!read_quantity(&text, NULL, 1, &value) || !at_end(text))
        return fail(why, "expected a whole number");
    *count = value;
    return true;
}

bool parse_size(const char *text, uint64_t *bytes, struct failure *why)
{
    uint64_t value;
    if (!read_quantity(&text, size_units, 1, &value) || !at_end(text))
        return fail(why, "expected a size such as 500M, 2G or 1.5 GiB");
    *bytes = value;
    return true;
}

bool parse_duration(const char *text, int64_t *ns, struct failure *why)
{
    uint64_t sum = 0, part;
    for (uint64_t bare = NS_PER_SECOND; read_quantity(&text, time_units, bare, &part); bare = 0) {
        sum += part;
        if (sum > INT64_MAX)
            break;
        if (at_end(text)) {
            *ns = (int64_t)sum;
            return true;
        }
        text += strspn(text, SPACE "+");
    }
    return fail(why, "expected a time such as 500ms, 20s or 1m30s");
}

static unsigned mode_bit(const char *word)
{
    for (size_t i = 0; i < COUNT_OF(mode_names); i++)
        if (strcasecmp(word, mode_names[i]) == 0)
            return 1U << i;
    return 0;
}

/* YAML tools rewrite a bare `off` as `false`. */
static bool means_off(const char *word)
{
    return is_one_of("off false no none", word, strlen(word));
}

bool is_mode_name(const char *word)
{
    return mode_bit(word) || means_off(word);
}

bool parse_modes(const char *text, unsigned *modes, struct failure *why)
{
    unsigned bits = 0;
    bool off = false, known = true;
    for (char word[16]; list_next(&text, "," SPACE, word, sizeof word);) {
        known &= is_mode_name(word);
        off |= means_off(word);
        bits |= mode_bit(word);
    }
    if (!known || (!bits && !off))
        return fail(why, "expected trace, profile, hotspots, locks, check or off");
    if (off && bits)
        return fail(why, "off cannot be combined with another mode");
    if ((bits & MODE_TRACE) && (bits & MODE_PROFILE))
        return fail(why, "choose trace or profile, not both: a trace includes the profile");
    *modes = bits;
    return true;
}

static void format_quantity(uint64_t value, const struct unit *unit, const char *gap, char *text)
{
    while (value % unit->factor)
        unit++;
    snprintf(text, VALUE_TEXT_SIZE, "%" PRIu64 "%s%.*s", value / unit->factor, value ? gap : "",
             value ? (int)strcspn(unit->names, " ") : 0, unit->names);
}

void format_exact_size(uint64_t bytes, char text[VALUE_TEXT_SIZE])
{
    format_quantity(bytes, size_units, " ", text);
}

void format_exact_duration(int64_t ns, char text[VALUE_TEXT_SIZE])
{
    format_quantity((uint64_t)ns, time_units, "", text);
}

void format_modes(unsigned modes, char text[VALUE_TEXT_SIZE])
{
    int length = 0;
    snprintf(text, VALUE_TEXT_SIZE, "off");
    for (size_t i = 0; i < COUNT_OF(mode_names); i++)
        if (modes & (1U << i))
            length += snprintf(text + length, (size_t)(VALUE_TEXT_SIZE - length), "%s%s",
                               length ? "," : "", mode_names[i]);
}
