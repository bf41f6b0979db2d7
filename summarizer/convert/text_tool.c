#include "summarizer/convert/text_tool.h"

#include "config/wording.h"
#include "summarizer/report/open.h"

#include <errno.h>
#include <stdarg.h>
#include <unistd.h>

int tool_error(int status, const char *format, ...)
{
    struct failure message;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message.text, sizeof message.text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, make_printable(message.text));
    return status;
}

static int print_excerpt(const struct text_job *job, struct excerpt *excerpt)
{
    struct failure why;
    if (job->needs_events && !excerpt->has_events)
        return tool_error(EXIT_FAILURE, "that needs events, and this run has totals only");
    struct printer *out =
        job->output ? printer_open(job->output, "") : printer_on(dup(STDOUT_FILENO));
    if (!out->error)
        job->print(excerpt, out, job->context);
    if (printer_close(out, &why))
        return EXIT_SUCCESS;
    return tool_error(EXIT_FAILURE, "cannot write %s: %s", job->output ?: "the output", why.text);
}

int tool_run(const struct text_job *job)
{
    struct failure why;
    struct trace *trace = trace_open_argument(job->trace, &why);
    if (!trace)
        return tool_error(EXIT_FAILURE, "%s", why.text);
    struct symbols *symbols = symbols_open(trace);
    struct excerpt excerpt;
    int status = excerpt_init(&excerpt, trace, symbols, &job->options, &why)
                     ? print_excerpt(job, &excerpt)
                     : tool_error(EXIT_FAILURE, "%s", why.text);
    excerpt_free(&excerpt);
    symbols_close(symbols);
    trace_close(trace);
    return status;
}
