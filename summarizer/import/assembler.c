#include "summarizer/import/assembler.h"

enum {
    BATCH = 1024,
    POLL_SITES = 8,
    POLL_PAUSE_NS = 1000000, /* polls further apart are not one run */
};

static void flush(struct assembler *assembler)
{
    builder_append(assembler->builder, assembler->stream, assembler->ready.items,
                   assembler->ready.count);
    assembler->ready.count = 0;
}

static void end_polls(struct assembler *assembler)
{
    for (size_t i = 0; i < assembler->polls.count; i++) {
        struct record polls = assembler->polls.items[i];
        polls.begin = assembler->polls.items[0].begin;
        polls.end = assembler->polls.items[0].end;
        polls.flags = i ? EVENT_CONTINUES : 0;
        *ARRAY_ADD(assembler->ready) = polls;
    }
    assembler->polls.count = 0;
    if (assembler->ready.count >= BATCH)
        flush(assembler);
}

static void put(struct assembler *assembler, struct record record)
{
    end_polls(assembler);
    *ARRAY_ADD(assembler->ready) = record;
}

static void put_deferred(struct assembler *assembler)
{
    ARRAY_EACH (instant, assembler->deferred) {
        instant->begin = instant->end = assembler->now;
        put(assembler, *instant);
    }
    assembler->deferred.count = 0;
}

static uint64_t advance(struct assembler *assembler, uint64_t time)
{
    return assembler->now = MAX(assembler->now, time);
}

static struct open_call *top_of(const struct assembler *assembler)
{
    return assembler->open.count ? &assembler->open.items[assembler->open.count - 1] : NULL;
}

const struct open_call *assembler_top(const struct assembler *assembler)
{
    return top_of(assembler);
}

static void put_enter(struct assembler *assembler, struct open_call *call)
{
    call->entered = true;
    put(assembler,
        (struct record){
            .begin = call->begin, .end = call->begin, .site = call->site, .kind = EVENT_ENTER});
}

void assembler_enter(struct assembler *assembler, struct open_call call)
{
    call.begin = advance(assembler, call.begin);
    call.first_part = assembler->parts.count;
    struct open_call *outer = top_of(assembler);
    if (outer && !outer->entered) {
        put_enter(assembler, outer);
        put_deferred(assembler);
    }
    if (call.function == FUNCTION_REGION)
        put_enter(assembler, &call);
    *ARRAY_ADD(assembler->open) = call;
}

static struct record *polls_from(const struct assembler *assembler, uint16_t site)
{
    ARRAY_EACH (polls, assembler->polls)
        if (polls->site == site)
            return polls;
    return NULL;
}

static void fold_poll(struct assembler *assembler, const struct open_call *call)
{
    struct record *polls = polls_from(assembler, call->site);
    const struct record *first = assembler->polls.items;
    uint32_t calls = call->calls ?: 1;
    if (assembler->polls.count &&
        ((!call->calls && call->begin - first->end > POLL_PAUSE_NS) ||
         (polls ? polls->number > UINT32_MAX - calls : assembler->polls.count == POLL_SITES))) {
        end_polls(assembler);
        polls = NULL;
    }
    if (!polls) {
        polls = ARRAY_ADD(assembler->polls);
        *polls = (struct record){.begin = call->begin, .site = call->site, .kind = EVENT_POLLS};
    }
    polls->number += calls;
    polls->bytes += assembler->now - call->begin;
    assembler->polls.items[0].end = assembler->now;
}

static void close_top(struct assembler *assembler)
{
    struct open_call call = assembler->open.items[--assembler->open.count];
    bool did_nothing = assembler->parts.count == call.first_part;
    if (did_nothing && !call.entered && function_table[call.function].pattern == PATTERN_TEST) {
        fold_poll(assembler, &call);
    } else {
        if (did_nothing)
            (void)ARRAY_ADD(assembler->parts);
        for (size_t i = call.first_part; i < assembler->parts.count; i++) {
            struct record record = assembler->parts.items[i];
            record.begin = call.entered ? assembler->now : call.begin;
            record.end = assembler->now;
            record.site = call.site;
            record.flags = i > call.first_part ? EVENT_CONTINUES : call.entered ? EVENT_CLOSES : 0;
            put(assembler, record);
        }
        assembler->parts.count = call.first_part;
    }
    put_deferred(assembler);
}

void assembler_leave(struct assembler *assembler, uint32_t region, uint64_t time)
{
    advance(assembler, time);
    size_t depth = assembler->open.count;
    while (depth && assembler->open.items[depth - 1].region != region)
        depth--;
    while (depth && assembler->open.count >= depth)
        close_top(assembler);
}

void assembler_add_part(struct assembler *assembler, struct record part)
{
    *ARRAY_ADD(assembler->parts) = part;
}

void assembler_add_instant(struct assembler *assembler, struct record instant)
{
    advance(assembler, instant.begin);
    *ARRAY_ADD(assembler->deferred) = instant;
    const struct open_call *call = top_of(assembler);
    if (!call || call->entered)
        put_deferred(assembler);
}

void assembler_finish(struct assembler *assembler)
{
    while (assembler->open.count)
        close_top(assembler);
    end_polls(assembler);
    flush(assembler);
    builder_end_stream(assembler->builder, assembler->stream);
    ARRAY_FREE(assembler->open);
    ARRAY_FREE(assembler->parts);
    ARRAY_FREE(assembler->deferred);
    ARRAY_FREE(assembler->polls);
    ARRAY_FREE(assembler->ready);
}
