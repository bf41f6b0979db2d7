/* The setting also-write. */
#include "config/settings.h"
#include "config/values.h"
#include "config/wording.h"
#include "summarizer/convert/convert.h"
#include "summarizer/report/store.h"

#include <unistd.h>

static void write_other_formats(const struct report *report)
{
    static struct settings settings;
    settings_load(&settings, environ, NULL);
    int64_t now = clock_ns(CLOCK_MONOTONIC), deadline = report->options.deadline_ns;
    /* Stop early enough to clear up and say so. */
    struct excerpt_options options = {.deadline_ns = deadline - MAX(deadline - now, 0) / 10};
    char name[VALUE_TEXT_SIZE];
    for (const char *list = settings.also_write; list_next(&list, ",", name, sizeof name);) {
        struct failure why;
        struct converted result = {0};
        const struct trace_format *format = trace_format_named(name, &why);
        char *output = format_text("%s/%s/", report->trace->path, format ? format->name : "");
        if (!format ||
            !convert(report->trace, report->symbols, format, &options, output, &result, &why))
            fprintf(stderr, "itac: also-write: %s. See `itac convert --help`.\n",
                    make_printable(why.text));
        free(result.path);
        free(output);
    }
}

FINISH_STEP(write_other_formats)
