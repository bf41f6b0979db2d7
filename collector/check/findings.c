/* Writes the log of trace/check_log.h. Findings get their source lines, and are printed, when the
 * report is made. */
#include "collector/check/check.h"
#include "collector/messages.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum { TEXT_LIMIT = 1024, KNOWN_LIMIT = 4096 };
enum { EXTRA_LIMIT = TYPE_RUN_LIMIT * sizeof(struct type_run) + TEXT_LIMIT };

static uint32_t next_serial;
static uint64_t error_count;

/* Findings that are in the log, by check and sites. One that loses its slot is written again. */
static struct known_finding {
    uint64_t key;
    uint32_t serial;
} known[KNOWN_LIMIT];

uint32_t log_put(const struct checked *call, struct log_record record)
{
    if (call) {
        record.site = call->site;
        record.thread = call->thread_number;
    }
    record.serial = next_serial++;
    record.time = ticks();
    message_send(EXTRA_CHECKS, &record, sizeof record);
    return record.serial;
}

uint32_t log_put_with(struct log_record record, const void *extra, size_t size)
{
    struct {
        struct log_record record;
        char extra[EXTRA_LIMIT];
    } message;
    record.extra = (uint16_t)MIN(size, EXTRA_LIMIT);
    record.serial = next_serial++;
    record.time = ticks();
    message.record = record;
    memcpy(message.extra, extra, record.extra);
    message_send(EXTRA_CHECKS, &message, sizeof record + record.extra);
    return record.serial;
}

void log_done(const struct checked *call, uint32_t operation, unsigned flags)
{
    if (operation)
        log_put(call, (struct log_record){.kind = LOG_DONE, .flags = flags, .ref = operation});
}

static uint32_t log_call(const struct origin *origin)
{
    char text[TEXT_LIMIT];
    origin_describe(origin, text, sizeof text);
    return log_put_with(
        (struct log_record){.kind = LOG_CALL, .site = origin->site, .thread = origin->thread}, text,
        strlen(text) + 1);
}

/* With nobody to wait for the report, the launcher may be gone before that is printed. */
static void say_now(struct problem problem, const char *text, const char *call)
{
    int rank = process.state.rank;
    if (!process.arena->hosted)
        dprintf(STDERR_FILENO, "[%d] ERROR: %s: %s\n[%d] ERROR:    %s\n%s%s%s", rank,
                check_names[problem.check],
                problem.severity == SEVERITY_FATAL ? "fatal error" : "error", rank, text,
                *call ? "              " : "", call, *call ? "\n" : "");
}

static _Noreturn void stop_job(void)
{
    messages_flush();
    if (checker.on && !checker.finalized && !process.session)
        checker.Abort(mpi.abi.comm_world, 1);
    _exit(1);
}

void report(struct checked *call, struct problem problem, const char *format, ...)
{
    if (!checking(problem.check))
        return;
    if (problem.severity >= SEVERITY_ERROR) {
        uint64_t limit = process.settings->check_max_errors;
        problem.stops |= limit && ++error_count >= limit;
        if (call)
            call->reported = true;
    }
    const struct origin *earlier = problem.earlier;
    uint64_t key = hash_mix(hash_mix(problem.check << 8 | problem.severity, (word)format),
                            (uint64_t)(call ? call->thread_number << 16 | call->site : 0) << 32 |
                                (uint32_t)(earlier ? earlier->thread << 16 | earlier->site : 0));
    struct known_finding *slot = &known[key % KNOWN_LIMIT];
    if (slot->key == key && !problem.stops) {
        log_put(call, (struct log_record){.kind = LOG_REPEAT, .ref = slot->serial});
        return;
    }

    char texts[2 * TEXT_LIMIT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(texts, TEXT_LIMIT, format, arguments);
    va_end(arguments);
    char *call_text = texts + strlen(texts) + 1;
    struct origin origin = {0};
    *call_text = '\0';
    if (call) {
        origin_keep(&origin, call);
        origin_describe(&origin, call_text, TEXT_LIMIT);
    }
    struct log_record record = {.kind = LOG_FINDING,
                                .flags = problem.stops ? LOG_STOPS : 0,
                                .site = origin.site,
                                .thread = origin.thread,
                                .ref = earlier ? log_call(earlier) : 0,
                                .peer = (int32_t)problem.severity,
                                .tag = (int32_t)problem.check,
                                .count = 1};
    slot->key = key;
    slot->serial = log_put_with(record, texts, (size_t)(call_text - texts) + strlen(call_text) + 1);
    if (problem.stops) {
        say_now(problem, texts, call_text);
        stop_job();
    }
}
