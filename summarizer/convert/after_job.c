/* The setting also-write. */
#include "common/files.h"
#include "config/settings.h"
#include "config/values.h"
#include "config/wording.h"
#include "summarizer/convert/convert.h"
#include "summarizer/report/store.h"

#include <unistd.h>

/* Nobody reads stderr by now, so the cause goes into a file. NULL removes that. */
static void explain(const struct report *report, const char *format, char *cause)
{
    char *path = format_text("%s/%s-not-written.txt", report->trace->path, format);
    if (cause) {
        char *text = format_text("%s. Try `itac convert` on this folder.\n", make_printable(cause));
        file_replace(path, text, strlen(text));
        free(text);
    } else {
        unlink(path);
    }
    free(path);
}

static void write_format(const struct report *report, const char *name, int64_t deadline_ns)
{
    struct failure why;
    struct converted result = {0};
    const struct trace_format *format = trace_format_named(name, &why);
    char *output = format_text("%s/%s/", report->trace->path, format ? format->name : "");
    bool written = format && convert(report->trace, report->symbols, format,
                                     &(struct excerpt_options){.deadline_ns = deadline_ns}, output,
                                     &result, &why);
    explain(report, name, written ? NULL : why.text);
    free(result.path);
    free(output);
}

static void write_other_formats(const struct report *report)
{
    static struct settings settings;
    settings_load(&settings, environ, NULL);
    char name[VALUE_TEXT_SIZE];
    /* Beforehand, since this process is killed when its time is up. */
    for (const char *list = settings.also_write; list_next(&list, ",", name, sizeof name);)
        explain(report, name, (char[]){"time ran out: see the setting finish-timeout"});
    int64_t deadline = report->options.deadline_ns;
    deadline -= MAX(deadline - clock_ns(CLOCK_MONOTONIC), 0) / 10; /* to clear up in */
    for (const char *list = settings.also_write; list_next(&list, ",", name, sizeof name);)
        if (clock_ns(CLOCK_MONOTONIC) < deadline)
            write_format(report, name, deadline);
}

FINISH_STEP(write_other_formats)
