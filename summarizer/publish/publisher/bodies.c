/* A summary in each endpoint's language. The program never sets a locale, so numbers have a point.
 */
#include "summarizer/publish/publisher/publisher.h"

#include <inttypes.h>
#include <math.h>

static bool is_text(enum record_field field)
{
    return record_fields[field].type == FIELD_GROUP || record_fields[field].type == FIELD_WORDS;
}

/* Puts a backslash before the `special` characters. Neither protocol takes control characters. */
static void write_escaped(FILE *out, const char *text, const char *special, const char *newline)
{
    for (; *text; text++) {
        if (*text == '\n')
            fputs(newline, out);
        else if (strchr(special, *text))
            fprintf(out, "\\%c", *text);
        else /* InfluxDB has no sure way to write a backslash in a tag. */
            fputc((uint8_t)*text < ' ' || *text == '\\' ? '?' : *text, out);
    }
}

static void write_influx_line(const json_t *summary, FILE *out)
{
    fputs("itac_job", out);
    for (enum record_field field = 0; field < RECORD_FIELD_COUNT; field++) {
        const char *text = RECORD_TEXT(summary, field);
        if (record_fields[field].type == FIELD_GROUP && text[0]) {
            fprintf(out, ",%s=", record_fields[field].name);
            write_escaped(out, text, ", =", "?");
        }
    }
    char separator = ' ';
    for (enum record_field field = 0; field < RECORD_FIELD_COUNT; field++) {
        const char *text = RECORD_TEXT(summary, field);
        double number = record_number(summary, field);
        enum field_type type = record_fields[field].type;
        if (type == FIELD_GROUP || (type == FIELD_WORDS ? !text[0] : isnan(number)))
            continue;
        fprintf(out, "%c%s=", separator, record_fields[field].name);
        separator = ',';
        if (type == FIELD_WORDS) {
            fputc('"', out);
            write_escaped(out, text, "\"\\", "\\\\n");
            fputc('"', out);
        } else {
            fprintf(out, type == FIELD_WHOLE ? "%.0fi" : "%.15g", number);
        }
    }
    /* Points with the same tags and time overwrite each other. That makes a second send harmless,
     * and the nanoseconds keep apart the runs that start in one second. */
    fprintf(out, " %.0f%09" PRIu64 "\n", floor(record_number(summary, RECORD_START)),
            record_identity(summary) % NS_PER_SECOND);
}

static void write_labels(const json_t *summary, FILE *out)
{
    char separator = '{';
    for (enum record_field field = 0; field < RECORD_FIELD_COUNT; field++) {
        const char *text = RECORD_TEXT(summary, field);
        if (!is_text(field) || !text[0])
            continue;
        fprintf(out, "%c%s=\"", separator, record_fields[field].name);
        write_escaped(out, text, "\"\\", "\\n");
        fputc('"', out);
        separator = ',';
    }
    fputc('}', out);
}

static void write_metrics(const json_t *summary, FILE *out)
{
    for (enum record_field field = 0; field < RECORD_FIELD_COUNT; field++) {
        const char *name = record_fields[field].name;
        double number = record_number(summary, field);
        if (is_text(field) || isnan(number))
            continue;
        fprintf(out, "# TYPE itac_job_%s gauge\nitac_job_%s", name, name);
        write_labels(summary, out);
        fprintf(out, " %.17g\n", number);
    }
}

void write_body(enum endpoint_type type, const json_t *summary, FILE *out)
{
    if (type == INFLUXDB)
        write_influx_line(summary, out);
    else if (type == PUSHGATEWAY)
        write_metrics(summary, out);
    else
        json_dumpf(summary, out, JSON_COMPACT);
}
