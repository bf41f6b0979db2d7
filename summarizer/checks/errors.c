/* Collects errors, each once, with the calls that have a part in them. */
#include "summarizer/checks/checks.h"

#include <stdarg.h>

static void print_peer(FILE *out, const char *name, int32_t rank)
{
    if (rank >= 0)
        fprintf(out, "%s=%d, ", name, rank);
    else if (rank != PEER_NONE)
        fprintf(out, "%s=%s, ", name, rank == PEER_ANY ? "MPI_ANY_SOURCE" : "MPI_ROOT");
}

static void print_data(FILE *out, const struct checks *checks, const char *prefix,
                       const struct step *step)
{
    if (!step_type(checks, step))
        return;
    fprintf(out, "%scount", prefix);
    if (step_has(step, LOG_ONE_OF_MANY) && *prefix)
        fprintf(out, "s[%d]", step->asked_rank);
    fprintf(out, "=%lld, %stype=%s, ", (long long)step->record.count, *prefix ? prefix : "data",
            type_name(step_type(checks, step)));
}

static void print_arguments(FILE *out, const struct checks *checks, const struct step *step)
{
    const struct log_record *record = &step->record;
    if (record->kind == LOG_SEND || record->kind == LOG_RECEIVE) {
        print_data(out, checks, "", step);
        print_peer(out, record->kind == LOG_SEND ? "dest" : "source", step->asked_rank);
        fprintf(out, record->tag < 0 ? "tag=MPI_ANY_TAG, " : "tag=%d, ", record->tag);
    } else if (record->kind == LOG_WINDOW) {
        fprintf(out, "size=%lld, disp_unit=%d, ", (long long)record->count, record->tag);
    } else if (record->kind == LOG_ACCESS) {
        fprintf(out, "target_rank=%d, target_disp=%lld, ", step->asked_rank,
                (long long)record->count);
    } else if (record->kind == LOG_GIVES || record->kind == LOG_TAKES) {
        print_data(out, checks, record->kind == LOG_GIVES ? "send" : "recv", step);
        step = step_at(checks, step->process, record->ref);
    }
    if (step && step->record.kind == LOG_COLLECTIVE) {
        if (step->record.tag)
            fprintf(out, "op=%s, ", reduction_name((unsigned)step->record.tag));
        print_peer(out, "root", step->asked_rank);
    }
    enum comm_kind kind = checks->trace->comms.items[record->comm].kind;
    if (kind == COMM_WORLD || kind == COMM_SELF)
        fprintf(out, "comm=MPI_COMM_%s", kind == COMM_WORLD ? "WORLD" : "SELF");
    else
        fprintf(out, "%s=#%u", kind == COMM_WINDOW ? "win" : "comm", record->comm);
}

static const char *finding_call(const struct step *finding)
{
    return finding->extra + strlen(finding->extra) + 1;
}

static char *call_text(const struct checks *checks, const struct step *step)
{
    if (step->record.kind == LOG_FINDING)
        return format_text("%s", finding_call(step));
    if (step->record.kind == LOG_CALL)
        return format_text("%s", step->extra);
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        out_of_memory();
    fprintf(out, "%s(", function_table[step_function(checks, step)].name);
    print_arguments(out, checks, step);
    fputc(')', out);
    fclose(out);
    return text;
}

void error_add_process(struct checks *checks, struct error *error, int32_t process)
{
    uint64_t key = hash_mix((uintptr_t)error, (uint64_t)process);
    if (map_get(&checks->processes_of_errors, key))
        return;
    map_put(&checks->processes_of_errors, key, 1);
    *ARRAY_ADD(error->processes) = process;
}

struct error *error_add(struct checks *checks, enum check check, enum severity severity,
                        const struct step *const *steps, size_t count, const char *format, ...)
{
    if (!check_is_on(checks->selection, check))
        return NULL;
    /* A sum, since a cycle may be entered anywhere; sites count once, however many ranks are in it.
     */
    uint64_t key = hash_mix(check, severity);
    struct map sites = {0};
    for (size_t i = 0; i < count; i++) {
        uint32_t site = steps[i] ? step_site(checks, steps[i]) : 0;
        if (site && (count <= 2 ? i == 0 || !steps[0] || site != step_site(checks, steps[0])
                                : !map_get(&sites, site)))
            key += hash_mix(0, site);
        if (count > 2)
            map_put(&sites, site, 1);
    }
    map_free(&sites);

    uint64_t known = map_get(&checks->errors_by_key, key);
    struct error *error = known ? checks->errors.items[known - 1] : allocate(1, sizeof *error);
    if (!known) {
        *error = (struct error){.check = check, .severity = severity, .time = TIME_NEVER};
        va_list arguments;
        va_start(arguments, format);
        if (vasprintf(&error->text, format, arguments) < 0)
            out_of_memory();
        va_end(arguments);
        *ARRAY_ADD(checks->errors) = error;
        map_put(&checks->errors_by_key, key, checks->errors.count);
    }
    error->count++;
    for (size_t i = 0; i < count; i++) {
        if (!steps[i])
            continue;
        error_add_process(checks, error, steps[i]->process);
        if (!known && error->time == TIME_NEVER)
            error->time = step_time(checks, steps[i]);
        if (!known && (steps[i]->record.kind != LOG_FINDING || *finding_call(steps[i])))
            *ARRAY_ADD(error->calls) = (struct involved){
                steps[i]->process, step_site(checks, steps[i]), call_text(checks, steps[i])};
    }
    return error;
}
