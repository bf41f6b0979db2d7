#include "common/map.h"
#include "summarizer/report/survey.h"

struct open_site {
    uint32_t site;
    int64_t begin, own_ns;
};

struct interval_tally {
    const struct report *report;
    struct stream_usage *usage;
    int64_t from, to;
    int64_t clock; /* time up to here has been charged */
    int64_t gap_ns;
    ARRAY(struct open_site) open;
    struct map index_of_site, poster_of_request;
};

struct interval_tally *interval_tally_create(const struct report *report)
{
    struct interval_tally *tally = allocate(1, sizeof *tally);
    tally->report = report;
    return tally;
}

void interval_tally_free(struct interval_tally *tally)
{
    ARRAY_FREE(tally->open);
    free(tally);
}

void interval_tally_start(struct interval_tally *tally, struct stream_usage *usage)
{
    const struct report *report = tally->report;
    const struct rank_time *rank =
        &report->ranks[report->trace->streams.items[usage->stream].process];
    tally->usage = usage;
    tally->clock = tally->from = rank->begin;
    tally->to = rank->end;
    tally->gap_ns = 0;
}

static struct site_usage *usage_of(struct interval_tally *tally, uint32_t site)
{
    uint64_t index = map_get(&tally->index_of_site, site);
    if (!index) {
        ARRAY_ADD(tally->usage->sites)->site = site;
        index = tally->usage->sites.count;
        map_put(&tally->index_of_site, site, index);
    }
    return &tally->usage->sites.items[index - 1];
}

static int64_t advance(struct interval_tally *tally, int64_t time)
{
    int64_t ns = overlap(tally->clock, time, tally->from, tally->to);
    tally->clock = MAX(tally->clock, time);
    return ns;
}

static void charge_open_site(struct interval_tally *tally, int64_t ns)
{
    if (tally->open.count)
        tally->open.items[tally->open.count - 1].own_ns += ns;
}

static bool is_inside(const struct interval_tally *tally, int64_t time)
{
    return time >= tally->report->from && time < tally->report->to;
}

static void close_site(struct interval_tally *tally)
{
    const struct open_site *open = &tally->open.items[--tally->open.count];
    int64_t whole = overlap(open->begin, tally->clock, tally->from, tally->to);
    if (!whole)
        return;
    struct site_usage *usage = usage_of(tally, open->site);
    usage->ns += open->own_ns;
    usage->nested_ns += whole - open->own_ns;
}

void interval_tally_resume(struct interval_tally *tally, int64_t time, const uint32_t *open_sites,
                           size_t count)
{
    while (tally->open.count)
        close_site(tally);
    tally->gap_ns += advance(tally, time);
    for (size_t i = 0; i < count; i++)
        *ARRAY_ADD(tally->open) = (struct open_site){open_sites[i], tally->clock, 0};
}

static void count_calls(struct interval_tally *tally, uint32_t site, uint64_t calls)
{
    struct site_usage *usage = usage_of(tally, site);
    usage->calls += calls;
    usage->recorded += calls;
}

/* Polls are taken to be spread evenly over their run. */
static void add_polls(struct interval_tally *tally, const struct event *event)
{
    int64_t inside = overlap(event->begin, event->end, tally->from, tally->to);
    double share = event->end > event->begin ? (double)inside / (double)(event->end - event->begin)
                                             : is_inside(tally, event->begin);
    charge_open_site(tally, advance(tally, event->end));
    if (share <= 0)
        return;
    int64_t ns = llround((double)event->bytes * share);
    count_calls(tally, event->site, (uint64_t)llround(event->number * share));
    usage_of(tally, event->site)->ns += ns;
    charge_open_site(tally, -ns);
}

static void add_bytes(struct interval_tally *tally, const struct event *event)
{
    uint32_t site = event->site;
    bool is_receive = event->kind == EVENT_RECV || event->kind == EVENT_RECV_EARLY;
    if (event->kind == EVENT_RECV_POST && event->request)
        map_put(&tally->poster_of_request, event->request, site + UINT64_C(1));
    uint64_t poster =
        is_receive && event->request ? map_take(&tally->poster_of_request, event->request) : 0;
    if (!is_inside(tally, event->begin) || event->kind == EVENT_PROBE ||
        event->kind == EVENT_RECV_NUMBER || event->kind == EVENT_RECV_POST)
        return;
    usage_of(tally, poster ? (uint32_t)(poster - 1) : site)->bytes += event->bytes;
    if ((is_receive || event->kind == EVENT_SEND) && event->peer != PEER_NONE) {
        struct size_total *total =
            is_receive ? &tally->usage->received : &tally->usage->sent[size_class(event->bytes)];
        total->messages++;
        total->bytes += event->bytes;
    }
}

void interval_tally_add(struct interval_tally *tally, const struct event *event)
{
    if (event->kind == EVENT_COUNTER)
        return;
    if (event->kind == EVENT_GAP) {
        tally->gap_ns += advance(tally, event->end);
        return;
    }
    if (event->kind == EVENT_POLLS) {
        add_polls(tally, event);
        return;
    }
    add_bytes(tally, event);
    if (event->flags & EVENT_CONTINUES)
        return;
    if (event->flags & EVENT_CLOSES) {
        charge_open_site(tally, advance(tally, event->end));
        if (tally->open.count)
            close_site(tally);
        return;
    }
    charge_open_site(tally, advance(tally, event->begin));
    if (is_inside(tally, event->begin))
        count_calls(tally, event->site, 1);
    int64_t ns = advance(tally, event->end);
    if (event->kind == EVENT_ENTER)
        *ARRAY_ADD(tally->open) = (struct open_site){event->site, event->begin, 0};
    else if (ns)
        usage_of(tally, event->site)->ns += ns;
}

int64_t interval_tally_finish(struct interval_tally *tally)
{
    charge_open_site(tally, advance(tally, tally->to));
    interval_tally_resume(tally, tally->to, NULL, 0);
    map_free(&tally->index_of_site);
    map_free(&tally->poster_of_request);
    return tally->gap_ns;
}
