/* Gets the summary of what an argument names. */
#include "common/files.h"
#include "config/values.h"
#include "summarizer/compare/compare.h"
#include "summarizer/report/store.h"

#include <unistd.h>

enum { SUMMARY_SIZE_LIMIT = 1 << 30 };

static json_t *load_file(const char *path, struct failure *why)
{
    size_t size;
    char *text = file_read(path, SUMMARY_SIZE_LIMIT, &size);
    if (!text) {
        fail(why, "cannot read %s: %m", path);
        return NULL;
    }
    size_t mark = strncmp(text, "\xef\xbb\xbf", 3) ? 0 : 3;
    json_error_t error;
    json_t *summary = json_loadb(text + mark, size - mark, 0, &error);
    free(text);
    if (!summary)
        fail(why, "%s is not JSON: line %d: %s", path, error.line, error.text);
    else if (number_at(summary, "schema") != 1 || !json_is_object(json_object_get(summary, "job")))
        fail(why, "%s is not a summary that this version can read", path);
    else
        return summary;
    json_decref(summary);
    return NULL;
}

static json_t *load_trace(const char *path, const struct report_options *options,
                          struct failure *why)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    bool made = out && report_print(path, options, FORMAT_JSON, out, why);
    if (out)
        fclose(out);
    json_t *summary = made ? json_loadb(text, size, 0, NULL) : NULL;
    free(text);
    return summary;
}

static bool parse_interval(char *text, struct report_options *options, struct failure *why)
{
    char *dots = strstr(text, "..");
    *dots = '\0';
    if ((*text && !parse_duration(text, &options->from, why)) ||
        (dots[2] && !parse_duration(dots + 2, &options->to, why)))
        return false;
    return !dots[2] || options->to || fail(why, "the interval must end after it begins");
}

json_t *run_load(const char *argument, const struct report_options *given, struct failure *why)
{
    struct report_options options = *given;
    char *path = format_text("%s", argument), *at = strrchr(path, '@');
    bool has_interval = at && strstr(at, "..") && !strchr(at, '/') && access(path, F_OK);
    if (has_interval)
        *at = '\0';
    const char *extension = strrchr(path, '.');
    bool is_summary = extension && !strcasecmp(extension, ".json");
    json_t *summary = NULL;
    if (is_summary && (has_interval || options.ranks))
        fail(why, "%s holds totals only; an interval or ranks need the trace", path);
    else if (is_summary)
        summary = load_file(path, why);
    else if (!has_interval || parse_interval(at + 1, &options, why))
        summary = load_trace(path, &options, why);
    free(path);
    return summary;
}
