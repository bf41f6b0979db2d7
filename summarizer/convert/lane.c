#include "summarizer/convert/lane.h"

#include "summarizer/report/internals.h"

enum { BATCH = 64 };

struct open_region {
    uint32_t site;
    int64_t begin, nested_ns;
};

/* A run of failed polls is laid out in rounds, in each of which every site that has calls left
 * makes one. The time between them is shared out evenly. */
struct poll_site {
    uint32_t site, calls, pieces;
    int64_t ns; /* all three are what is left */
};

struct poll_run {
    ARRAY(struct poll_site) sites;
    size_t turn;
    uint64_t pieces;
    int64_t at, idle_ns;
};

struct lane {
    struct excerpt *excerpt;
    struct cursor *cursor;
    struct stream_reader *reader;
    uint32_t stream;
    int64_t now;
    bool started; /* the interval has been reached */
    bool ended;
    ARRAY(struct open_region) open;
    struct poll_run polls;
    ARRAY(struct step) steps;
    size_t next_step;
    ARRAY(struct call_part) parts[2]; /* of this call and the one before */
    unsigned current;
    size_t next_event, event_count;
    struct event events[BATCH];
};

struct lane *lane_create(struct excerpt *excerpt, struct cursor *cursor, uint32_t stream)
{
    const struct trace_stream *known = &excerpt->trace->streams.items[stream];
    size_t block = stream_block_at(known, excerpt->from);
    block -= block && block == known->blocks.count; /* for what is still open at its end */
    struct lane *lane = allocate(1, sizeof *lane);
    lane->excerpt = excerpt;
    lane->cursor = cursor;
    lane->reader = stream_reader_create(stream, block);
    lane->stream = stream;
    lane->now = INT64_MIN;
    const struct block_overview *overview = block ? cursor_overview(cursor, stream, block) : NULL;
    if (overview)
        ARRAY_EACH (site, overview->open_sites)
            ARRAY_ADD(lane->open)->site = *site;
    return lane;
}

void lane_free(struct lane *lane)
{
    stream_reader_free(lane->reader);
    ARRAY_FREE(lane->open);
    ARRAY_FREE(lane->polls.sites);
    ARRAY_FREE(lane->steps);
    ARRAY_FREE(lane->parts[0]);
    ARRAY_FREE(lane->parts[1]);
    free(lane);
}

static const struct event *peek_event(struct lane *lane)
{
    if (lane->next_event == lane->event_count) {
        lane->next_event = 0;
        lane->event_count = stream_reader_next(lane->reader, lane->cursor, lane->events, BATCH);
        lane->excerpt->events_read += lane->event_count;
    }
    return lane->event_count ? &lane->events[lane->next_event] : NULL;
}

ALWAYS_INLINE struct step *add_step(struct lane *lane, enum step_kind kind, uint32_t site,
                                    int64_t time)
{
    time = MIN(MAX(time, lane->excerpt->from), lane->excerpt->to);
    lane->now = MAX(lane->now, time);
    struct step *step = ARRAY_ADD(lane->steps);
    step->kind = kind;
    step->stream = lane->stream;
    step->site = site;
    step->time = lane->now;
    step->calls = 1;
    return step;
}

/* False for what ends before the interval. */
static bool reach(struct lane *lane, int64_t end)
{
    if (lane->started)
        return true;
    if (end < lane->excerpt->from)
        return false;
    lane->started = true;
    ARRAY_EACH (region, lane->open)
        region->begin = add_step(lane, STEP_ENTER, region->site, lane->excerpt->from)->time;
    return true;
}

static struct step *add_leave(struct lane *lane, struct open_region region, int64_t time)
{
    struct step *step = add_step(lane, STEP_LEAVE, region.site, time);
    step->begin = region.begin;
    step->self_ns = step->time - region.begin - region.nested_ns;
    if (lane->open.count)
        lane->open.items[lane->open.count - 1].nested_ns += step->time - region.begin;
    return step;
}

static void attach_parts(struct lane *lane, struct step *step, bool is_first)
{
    step->parts.items = lane->parts[lane->current].items;
    step->parts.count = lane->parts[lane->current].count;
    step->is_first = is_first;
}

static void add_call(struct lane *lane, uint32_t site, int64_t begin, int64_t end, uint32_t calls)
{
    if (!reach(lane, end))
        return;
    struct step *step = add_step(lane, STEP_ENTER, site, begin);
    step->calls = calls;
    attach_parts(lane, step, true);
    step = add_leave(lane, (struct open_region){site, step->time, 0}, end);
    step->calls = calls;
    attach_parts(lane, step, false);
}

static void close_down_to(struct lane *lane, size_t depth, int64_t time)
{
    bool inside = reach(lane, time);
    while (lane->open.count > depth) {
        struct open_region region = lane->open.items[--lane->open.count];
        if (inside)
            add_leave(lane, region, time);
    }
}

/* After a gap, it may not be the innermost, or not be open at all. */
static void close_region(struct lane *lane, const struct event *event)
{
    size_t depth = lane->open.count;
    while (depth && lane->open.items[depth - 1].site != event->site)
        depth--;
    if (!depth) {
        add_call(lane, event->site, event->begin, event->end, 1);
        return;
    }
    close_down_to(lane, depth - 1, event->end);
    if (lane->started)
        attach_parts(lane, &lane->steps.items[lane->steps.count - 1], true);
}

static void start_polls(struct lane *lane, const struct event *first)
{
    struct poll_run *run = &lane->polls;
    run->sites.count = run->turn = run->pieces = 0;
    run->at = MAX(first->begin, lane->excerpt->from);
    run->idle_ns = MIN(first->end, lane->excerpt->to) - run->at;
    if (run->idle_ns < 0)
        return;
    /* Of a run that the interval cuts, its share of the calls and of their time. */
    double share =
        first->end > first->begin ? (double)run->idle_ns / (double)(first->end - first->begin) : 1;
    ARRAY_EACH (part, lane->parts[lane->current]) {
        const struct event *polls = &part->event;
        uint32_t calls = (uint32_t)llround(polls->number * share);
        if (polls->kind != EVENT_POLLS || !calls)
            continue;
        struct poll_site *site = ARRAY_ADD(run->sites);
        *site = (struct poll_site){
            .site = polls->site,
            .calls = calls,
            /* Two when folded, so that both ends of the run show. */
            .pieces = lane->excerpt->folds_polls ? MIN(calls, 2) : calls,
            .ns = llround(fmin((double)polls->bytes * share, (double)run->idle_ns)),
        };
        run->idle_ns -= site->ns;
        run->pieces += site->pieces;
    }
}

static void add_poll(struct lane *lane)
{
    struct poll_run *run = &lane->polls;
    struct poll_site *site;
    do
        site = &run->sites.items[run->turn++ % run->sites.count];
    while (!site->pieces);
    uint32_t calls = site->calls / site->pieces;
    int64_t ns = site->ns / site->pieces;
    site->pieces--;
    site->calls -= calls;
    site->ns -= ns;
    add_call(lane, site->site, run->at, run->at + ns, calls);
    int64_t idle_ns = --run->pieces ? run->idle_ns / (int64_t)run->pieces : 0;
    run->idle_ns -= idle_ns;
    run->at += ns + idle_ns;
}

static void end_stream(struct lane *lane, bool cut_short)
{
    const struct trace *trace = lane->excerpt->trace;
    const struct trace_stream *stream = &trace->streams.items[lane->stream];
    int64_t end = cut_short ? lane->excerpt->to : lane->now;
    if (!cut_short && stream->last_site && stream->last_end == TIME_NEVER) {
        end = MAX(process_last_seen(trace, stream->process), stream->last_begin);
        bool is_open =
            lane->open.count && lane->open.items[lane->open.count - 1].site == stream->last_site;
        if (!is_open && stream->last_begin < lane->excerpt->to)
            add_call(lane, stream->last_site, stream->last_begin, end, 1);
    }
    if (lane->started || end > lane->excerpt->from)
        close_down_to(lane, 0, end);
    lane->ended = true;
}

static void read_call(struct lane *lane)
{
    const struct event *next = peek_event(lane);
    if (!next || next->begin >= lane->excerpt->to) {
        end_stream(lane, next);
        return;
    }
    struct event first = *next;
    do {
        *ARRAY_ADD(lane->parts[lane->current]) = (struct call_part){.event = *next};
        lane->next_event++;
    } while ((next = peek_event(lane)) && (next->flags & EVENT_CONTINUES));

    if (first.flags & EVENT_CLOSES) {
        close_region(lane, &first);
    } else if (first.kind == EVENT_POLLS) {
        start_polls(lane, &first);
    } else if (first.kind == EVENT_ENTER) {
        bool inside = reach(lane, first.begin);
        int64_t begin = inside ? add_step(lane, STEP_ENTER, first.site, first.begin)->time : 0;
        *ARRAY_ADD(lane->open) = (struct open_region){first.site, begin, 0};
    } else if (first.kind == EVENT_COUNTER) {
        if (reach(lane, first.begin))
            memcpy(&add_step(lane, STEP_COUNTER, first.site, first.begin)->value, &first.bytes,
                   sizeof(double));
    } else if (first.kind == EVENT_GAP) {
        if (reach(lane, first.end)) {
            int64_t since = lane->now;
            struct step *gap = add_step(lane, STEP_GAP, 0, first.end);
            gap->begin = since == INT64_MIN ? gap->time : since;
        }
    } else {
        add_call(lane, first.site, first.begin, first.end, 1);
    }
}

const struct step *lane_peek(struct lane *lane)
{
    if (lane->next_step < lane->steps.count)
        return &lane->steps.items[lane->next_step];
    lane->next_step = lane->steps.count = 0;
    lane->current ^= 1;
    while (!lane->steps.count && !lane->ended) {
        lane->parts[lane->current].count = 0;
        if (lane->polls.pieces)
            add_poll(lane);
        else
            read_call(lane);
    }
    return lane->steps.count ? lane->steps.items : NULL;
}

void lane_pop(struct lane *lane, struct step *step)
{
    *step = lane->steps.items[lane->next_step++];
}
