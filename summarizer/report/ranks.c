/* How ranks are named and chosen. */
#include "config/filter.h"
#include "config/settings.h"
#include "summarizer/report/report.h"

enum { RANGES_SHOWN = 6 };

struct shown rank_name(const struct trace *trace, int32_t index)
{
    struct shown shown = {"?"};
    if (index < 0 || (size_t)index >= trace->processes.count)
        return shown;
    const struct trace_process *process = &trace->processes.items[index];
    if (process->world)
        snprintf(shown.text, sizeof shown.text, "%u:%d", process->world, process->rank);
    else if (process->rank >= 0)
        snprintf(shown.text, sizeof shown.text, "%d", process->rank);
    return shown;
}

static bool follows(const struct trace *trace, int32_t earlier, int32_t later)
{
    if (earlier < 0 || later != earlier + 1 || (size_t)later >= trace->processes.count)
        return false;
    const struct trace_process *process = &trace->processes.items[later];
    return process->world == process[-1].world && process->rank == process[-1].rank + 1;
}

struct ranks_text ranks_text(const struct trace *trace, const int32_t *processes, size_t count)
{
    struct ranks_text result = {"no rank"};
    if (!count)
        return result;
    FILE *out = fmemopen(result.text, sizeof result.text, "w");
    if (!out)
        return result;
    fputs(count == 1 ? "rank " : "ranks ", out);
    size_t at = 0;
    for (int ranges = 0; at < count && ranges < RANGES_SHOWN; ranges++) {
        size_t first = at++;
        while (at < count && follows(trace, processes[at - 1], processes[at]))
            at++;
        fprintf(out, "%s%s", ranges ? ", " : "", rank_name(trace, processes[first]).text);
        if (at - first > 1)
            fprintf(out, "-%d", trace->processes.items[processes[at - 1]].rank);
    }
    if (at < count)
        fprintf(out, " and %s more", show_count((double)(count - at)).text);
    fclose(out);
    return result;
}

bool ranks_select(const struct trace *trace, const char *list, bool *selected, struct failure *why)
{
    struct settings *settings = allocate(1, sizeof *settings);
    struct failure cause;
    settings_defaults(settings);
    struct filter *filter = settings_set(settings, "ranks", list ? list : "", &cause)
                                ? filter_create(settings, &cause)
                                : NULL;
    free(settings);
    if (!filter)
        return fail(why, "--ranks: %s", cause.text);
    bool any = false;
    for (size_t i = 0; i < trace->processes.count; i++) {
        const struct trace_process *process = &trace->processes.items[i];
        selected[i] = filter_keeps_rank(filter, MAX(process->rank, 0), (int)process->world_size);
        any |= selected[i];
    }
    filter_destroy(filter);
    return any || !list || fail(why, "the trace has none of the ranks '%s'", list);
}
