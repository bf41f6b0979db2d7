#include "summarizer/analysis/clock_evidence.h"

#include "summarizer/analysis/clock_line.h"
#include "summarizer/analysis/matcher.h"
#include "trace/cursor.h"

enum {
    LEAST_BUDGET = 400000, /* events to read; a trace this small is read whole */
    QUICK_BUDGET = 4000000,
    MOST_BUDGET = 64000000,
    BUDGET_SHARE = 16,
    WINDOW_EVENTS = 4096, /* of one stream, at least */
    MOST_WINDOWS = 256,
    BATCH = 1024,
    SEEDS_TRIED = 16, /* on each node */
    PEERS_OF_SEED = 2,
    BINS_IN_ALL = 65536,
    WAITING_RECEIVE_NS = 100000,
    SMALL_MESSAGE_BYTES = 16384,
};

static uint32_t node_of_stream(const struct trace *trace, uint32_t stream)
{
    return trace->processes.items[trace->streams.items[stream].process].node;
}

static int64_t uncorrected(const struct trace *trace, uint32_t node, int64_t time)
{
    const struct trace_node *of = &trace->nodes.items[node];
    int64_t local = time;
    for (int i = 0; i < 4 && of->correction.count; i++)
        local = time - clock_shift_at(of->correction.items, of->correction.count, local);
    return local;
}

static struct evidence evidence_of(const struct trace *trace, enum evidence_kind kind,
                                   const struct passage *times)
{
    uint32_t from = trace->processes.items[times->sender].node;
    uint32_t to = trace->processes.items[times->receiver].node;
    return (struct evidence){uncorrected(trace, from, times->sent),
                             uncorrected(trace, to, times->received),
                             times->received - times->sent,
                             from,
                             to,
                             kind};
}

static void add(struct clock_evidence *evidence, enum evidence_kind kind, struct passage times)
{
    uint64_t nodes = passage_nodes(evidence->trace, &times);
    if (!nodes)
        return;
    uint64_t key = hash_mix(nodes, (uint64_t)(times.sent / evidence->bin_ns) * 4 + kind);
    uint64_t index = map_get(&evidence->index, key);
    if (!index) {
        *ARRAY_ADD(evidence->items) = evidence_of(evidence->trace, kind, &times);
        map_put(&evidence->index, key, evidence->items.count);
    } else if (kind != EVIDENCE_TOGETHER &&
               times.received - times.sent < evidence->items.items[index - 1].apparent_ns) {
        evidence->items.items[index - 1] = evidence_of(evidence->trace, kind, &times);
    }
}

/* `is_sole` if the receiving call had nothing else to wait for. */
static enum evidence_kind kind_of_receive(int64_t duration, uint64_t bytes, bool is_sole)
{
    if (duration < WAITING_RECEIVE_NS)
        return EVIDENCE_BEFORE;
    return is_sole && bytes <= SMALL_MESSAGE_BYTES ? EVIDENCE_JUST_BEFORE
                                                   : EVIDENCE_MAYBE_JUST_BEFORE;
}

static void add_message(struct clock_evidence *evidence, const struct message *message)
{
    const struct trace *trace = evidence->trace;
    enum function_id function = trace->sites.items[message->receive.site].function;
    add(evidence,
        kind_of_receive(message->receive.end - message->receive.begin, message->bytes,
                        function == FUNCTION_Recv || function == FUNCTION_Wait),
        (struct passage){message->send.begin, message->receive.end,
                         trace->streams.items[message->send.stream].process,
                         trace->streams.items[message->receive.stream].process});
}

/* One member's call of a blocking collective that moves data or is a barrier. */
struct attendance {
    uint64_t meeting;
    int64_t begin, end;
    uint64_t bytes;
    uint32_t process;
    bool gives, takes, is_root;
};

struct window {
    struct clock_evidence *evidence;
    struct cursor *cursor;
    struct matcher *matcher;
    ARRAY(struct attendance) attendances;
};

static void attend(struct window *window, uint32_t stream, const struct event *event)
{
    const struct trace *trace = window->evidence->trace;
    enum function_id function = trace->sites.items[event->site].function;
    bool is_root = event->peer == (int32_t)trace->streams.items[stream].process;
    bool is_mutual =
        function == FUNCTION_Barrier ||
        (event->bytes && (function == FUNCTION_Allreduce || function == FUNCTION_Allgather ||
                          function == FUNCTION_Alltoall));
    bool spreads = event->bytes && (function == FUNCTION_Bcast || function == FUNCTION_Scatter);
    bool gathers = event->bytes && (function == FUNCTION_Reduce || function == FUNCTION_Gather);
    if ((is_mutual || spreads || gathers) && event->number != UNNUMBERED &&
        !trace->comms.items[event->comm].remote_size)
        *ARRAY_ADD(window->attendances) =
            (struct attendance){.meeting = (uint64_t)event->comm << 32 | event->number,
                                .begin = event->begin,
                                .end = event->end,
                                .bytes = event->bytes,
                                .process = trace->streams.items[stream].process,
                                .is_root = is_root,
                                .gives = is_mutual || spreads == is_root,
                                .takes = is_mutual || spreads != is_root};
}

static void add_order(struct clock_evidence *evidence, const struct attendance *from,
                      const struct attendance *to)
{
    if (from->gives && to->takes)
        add(evidence, kind_of_receive(to->end - to->begin, to->bytes, !to->gives && !to->is_root),
            (struct passage){from->begin, to->end, from->process, to->process});
}

/* Each member is compared with two: the first, and the root or else the likeliest to have come
 * last, which is the one that spent least time in the call. */
static void add_meeting(struct clock_evidence *evidence, const struct attendance *first,
                        const struct attendance *end)
{
    const struct attendance *pivot = first;
    size_t givers = 0;
    for (const struct attendance *member = first; member < end; member++)
        givers += member->gives;
    for (const struct attendance *member = first; member < end; member++) {
        bool is_mutual = member->gives && member->takes;
        if (is_mutual ? member->end - member->begin < pivot->end - pivot->begin
                      : member->gives == (givers == 1))
            pivot = member;
    }
    for (const struct attendance *member = first; member < end; member++) {
        add_order(evidence, pivot, member);
        add_order(evidence, member, pivot);
        if (!member->gives || !member->takes)
            continue;
        add_order(evidence, first, member);
        add_order(evidence, member, first);
        add(evidence, EVIDENCE_TOGETHER,
            (struct passage){first->end, member->end, first->process, member->process});
    }
}

static int by_meeting(const void *a, const void *b)
{
    const struct attendance *first = a, *second = b;
    if (first->meeting != second->meeting)
        return COMPARE(first->meeting, second->meeting);
    return first->process != second->process ? COMPARE(first->process, second->process)
                                             : COMPARE(first->begin, second->begin);
}

static bool crosses_nodes(const struct trace *trace, uint32_t node, const struct event *event)
{
    return event->peer >= 0 && event->kind >= EVENT_SEND && event->kind <= EVENT_RECV_NUMBER &&
           trace->processes.items[event->peer].node != node;
}

/* From the start of `block`, up to `count` events. */
static void read_events(struct window *window, uint32_t stream, size_t block, uint64_t count)
{
    struct clock_evidence *evidence = window->evidence;
    const struct trace *trace = evidence->trace;
    struct stream_reader *reader = stream_reader_create(stream, block);
    uint32_t node = node_of_stream(trace, stream);
    struct event events[BATCH];
    struct message message;
    for (size_t read;
         (read = stream_reader_next(reader, window->cursor, events, MIN(count, BATCH)));
         count -= read) {
        for (const struct event *event = events; event < events + read; event++) {
            if (event->kind == EVENT_COLLECTIVE)
                attend(window, stream, event);
            else if ((event->kind == EVENT_GAP ||
                      (crosses_nodes(trace, node, event) && evidence->is_sampled[event->peer])) &&
                     matcher_add(window->matcher, stream, event, &message))
                add_message(evidence, &message);
        }
    }
    stream_reader_free(reader);
}

static void read_around(struct window *window, uint32_t stream, int64_t time)
{
    const struct trace_stream *of = &window->evidence->trace->streams.items[stream];
    if (time == -TIME_END) {
        read_events(window, stream, 0,
                    window->evidence->reads_all ? UINT64_MAX : 2 * WINDOW_EVENTS);
        return;
    }
    size_t first = stream_block_at(of, time), count = 0;
    for (size_t block = first; block < of->blocks.count && count < WINDOW_EVENTS; block++)
        count += of->blocks.items[block].events;
    while (first && count < WINDOW_EVENTS)
        count += of->blocks.items[--first].events;
    read_events(window, stream, first, count);
}

/* Reads some of each sampled stream around `time`, which may be -TIME_END or TIME_END. */
static void read_window(struct clock_evidence *evidence, int64_t time)
{
    struct window window = {.evidence = evidence,
                            .cursor = cursor_create(evidence->trace),
                            .matcher = matcher_create(evidence->trace, time == -TIME_END)};
    ARRAY_EACH (stream, evidence->streams)
        read_around(&window, *stream, time);
    ARRAY_SORT(window.attendances, by_meeting);
    const struct attendance *first = window.attendances.items;
    ARRAY_EACH (next, window.attendances) {
        if (next + 1 == window.attendances.items + window.attendances.count ||
            next[1].meeting != first->meeting) {
            add_meeting(evidence, first, next + 1);
            first = next + 1;
        }
    }
    ARRAY_FREE(window.attendances);
    matcher_free(window.matcher);
    cursor_free(window.cursor);
}

static void sample_process(struct clock_evidence *evidence, uint32_t process, bool all_threads)
{
    const struct trace_process *of = &evidence->trace->processes.items[process];
    for (uint32_t i = 0; i < of->stream_count && !evidence->is_sampled[process]; i++)
        if (all_threads || i < 2)
            *ARRAY_ADD(evidence->streams) = of->first_stream + i;
    evidence->is_sampled[process] = true;
}

/* False if the middle of the process's run says nothing about other nodes. */
static bool sample_seed_and_peers(struct clock_evidence *evidence, struct cursor *cursor,
                                  uint32_t process)
{
    const struct trace *trace = evidence->trace;
    const struct trace_process *seed = &trace->processes.items[process];
    const struct trace_stream *stream = &trace->streams.items[seed->first_stream];
    if (!seed->stream_count || !stream->blocks.count)
        return false;
    struct event events[BATCH];
    struct stream_reader *reader =
        stream_reader_create(seed->first_stream, (stream->blocks.count - 1) / 2);
    size_t count = 0, peers = 0;
    for (size_t read; (read = stream_reader_next(reader, cursor, events + count, BATCH - count));)
        count += read;
    stream_reader_free(reader);
    int32_t last_peer = PEER_NONE;
    bool meets = false;
    for (size_t i = 0; i < count && peers < PEERS_OF_SEED; i++) {
        meets |= events[i].kind == EVENT_COLLECTIVE &&
                 trace->comms.items[events[i].comm].size == seed->world_size;
        if (!crosses_nodes(trace, seed->node, &events[i]) || events[i].peer == last_peer)
            continue;
        last_peer = events[i].peer;
        sample_process(evidence, (uint32_t)last_peer, false);
        peers++;
    }
    if (peers || meets)
        sample_process(evidence, process, false);
    return peers || meets;
}

/* The first process of each node, one that talks to other nodes, and some that it talks to. */
static void sample_few(struct clock_evidence *evidence)
{
    const struct trace *trace = evidence->trace;
    struct cursor *cursor = cursor_create(trace);
    unsigned *tried = allocate(trace->nodes.count, sizeof *tried);
    for (uint32_t process = 0; process < trace->processes.count; process++) {
        uint32_t node = trace->processes.items[process].node;
        if (tried[node] == SEEDS_TRIED || !process_has_events(trace, (int32_t)process))
            continue;
        if (!tried[node]++)
            sample_process(evidence, process, false);
        if (sample_seed_and_peers(evidence, cursor, process))
            tried[node] = SEEDS_TRIED;
    }
    free(tried);
    cursor_free(cursor);
}

void clock_evidence_add_reversed(struct clock_evidence *evidence, const struct passage *passage)
{
    *ARRAY_ADD(evidence->items) = evidence_of(evidence->trace, EVIDENCE_BEFORE, passage);
    uint64_t key = passage_nodes(evidence->trace, passage);
    if (!map_get(&evidence->reversed_pairs, key)) {
        map_put(&evidence->reversed_pairs, key, 1);
        sample_process(evidence, passage->sender, true);
        sample_process(evidence, passage->receiver, true);
    }
}

void clock_evidence_start(struct clock_evidence *evidence, struct trace *trace, bool is_quick)
{
    *evidence = (struct clock_evidence){
        .trace = trace, .is_sampled = allocate(trace->processes.count + 1, sizeof(bool))};
    if (trace->nodes.count < 2)
        return;
    uint64_t events = trace_event_count(trace), blocks = 1;
    int64_t longest = 0;
    for (uint32_t stream = 0; stream < trace->streams.count; stream++) {
        blocks += trace->streams.items[stream].blocks.count;
        longest = MAX(longest, span_length(stream_span(trace, stream)));
    }
    evidence->bin_ns = longest / (int64_t)MIN(MAX(BINS_IN_ALL / trace->nodes.count, 32), 1024) + 1;
    uint64_t budget =
        MIN(MAX(events / BUDGET_SHARE, LEAST_BUDGET), is_quick ? QUICK_BUDGET : MOST_BUDGET);
    uint64_t stream_cost = MAX(events / blocks, WINDOW_EVENTS);
    evidence->reads_all = events <= budget;
    if (evidence->reads_all || 32 * stream_cost * trace->streams.count <= budget)
        for (uint32_t process = 0; process < trace->processes.count; process++)
            sample_process(evidence, process, true);
    else
        sample_few(evidence);
    uint64_t windows = budget / (stream_cost * MAX(evidence->streams.count, 1));
    evidence->middle_windows =
        evidence->reads_all ? 0 : MIN(MAX(windows, is_quick ? 2 : 3), MOST_WINDOWS) - 2;
}

void clock_evidence_sample_ends(struct clock_evidence *evidence)
{
    map_free(&evidence->index);
    read_window(evidence, -TIME_END);
    if (!evidence->reads_all)
        read_window(evidence, TIME_END);
}

void clock_evidence_sample_middle(struct clock_evidence *evidence)
{
    if (!evidence->streams.count)
        return;
    map_free(&evidence->index);
    struct time_span run = stream_span(evidence->trace, evidence->streams.items[0]);
    int64_t step = span_length(run) / (int64_t)(evidence->middle_windows + 1);
    for (size_t window = 1; window <= evidence->middle_windows; window++)
        read_window(evidence, run.begin + step * (int64_t)window);
}

void clock_evidence_free(struct clock_evidence *evidence)
{
    ARRAY_FREE(evidence->items);
    ARRAY_FREE(evidence->streams);
    map_free(&evidence->index);
    map_free(&evidence->reversed_pairs);
    free(evidence->is_sampled);
}
