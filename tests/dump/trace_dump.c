/* Shows the tests what a trace's blocks hold, apart from its totals and from any analysis.
 *
 *   trace_dump FOLDER           one event a line, in the columns that tests/support/events.js names
 *   trace_dump FOLDER --count   the number of calls of each function */
#include "trace/cursor.h"

#include <inttypes.h>
#include <stdio.h>

static const char *const kind_names[EVENT_KINDS] = {
    [EVENT_CALL] = "call",        [EVENT_SEND] = "send",
    [EVENT_RECV_POST] = "post",   [EVENT_RECV] = "recv",
    [EVENT_RECV_EARLY] = "early", [EVENT_RECV_NUMBER] = "number",
    [EVENT_PROBE] = "probe",      [EVENT_COLLECTIVE] = "collective",
    [EVENT_DONE] = "done",        [EVENT_CANCELLED] = "cancelled",
    [EVENT_PUT] = "put",          [EVENT_GET] = "get",
    [EVENT_READ] = "read",        [EVENT_WRITE] = "write",
    [EVENT_POLLS] = "polls",      [EVENT_ENTER] = "enter",
    [EVENT_COUNTER] = "counter",  [EVENT_GAP] = "gap",
};

static uint64_t calls[FUNCTION_COUNT];

static void print_event(const struct trace *trace, const struct trace_stream *stream,
                        const struct event *event)
{
    const struct trace_site *site = &trace->sites.items[event->site];
    const char *name = site->function >= FUNCTION_FIRST_MPI || !site->name[0]
                           ? function_table[site->function].name
                           : site->name;
    unsigned depth = 0;
    for (uint32_t at = event->site; at; at = trace->sites.items[at].caller)
        depth++;
    double amount = (double)event->bytes;
    if (event->kind == EVENT_COUNTER)
        memcpy(&amount, &event->bytes, sizeof amount);
    printf("%u\t%u\t%s\t%s\t%" PRIu64 "\t%u\t%s\t%d\t%d\t%.17g\t%u\t%u\t%" PRId64 "\t%" PRId64 "\n",
           stream->process, stream->thread, name, kind_names[event->kind],
           event_calls(event->kind, event->flags, event->number), event->comm,
           event->comm ? trace->comms.items[event->comm].name : "", event->peer, event->tag, amount,
           event->number, depth, event->begin, event->end);
}

int main(int argc, char **argv)
{
    struct failure why = {"usage: trace_dump FOLDER [--count]"};
    struct trace *trace = argc > 1 ? trace_open(argv[1], &why) : NULL;
    if (!trace) {
        fprintf(stderr, "%s\n", why.text);
        return 1;
    }
    const bool counting = argc > 2;
    trace_load_index(trace);
    struct cursor *cursor = cursor_create(trace);
    for (uint32_t index = 0; index < trace->streams.count; index++) {
        const struct trace_stream *stream = &trace->streams.items[index];
        for (size_t block = 0; block < stream->blocks.count; block++) {
            const struct event *event = cursor_events(cursor, index, block);
            if (!event) {
                fprintf(stderr, "block %zu of stream %u is damaged\n", block, index);
                return 1;
            }
            for (uint32_t left = stream->blocks.items[block].events; left > 0; left--, event++) {
                calls[trace->sites.items[event->site].function] +=
                    event_calls(event->kind, event->flags, event->number);
                if (!counting)
                    print_event(trace, stream, event);
            }
        }
    }
    for (int function = 0; counting && function < FUNCTION_COUNT; function++)
        if (calls[function])
            printf("%s\t%" PRIu64 "\n", function_table[function].name, calls[function]);
    cursor_free(cursor);
    trace_close(trace);
    return 0;
}
