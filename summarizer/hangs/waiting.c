#include "summarizer/hangs/waiting.h"

#include "summarizer/hangs/progress.h"

/* A vertex is a process, or after them a group: so N ranks that wait for M make N + M edges. */
struct edge {
    uint32_t awaited, waiter;
};

struct search {
    const struct trace *trace;
    struct waiting *waiting;
    struct progress progress;
    ARRAY(struct edge) edges;
    ARRAY(bool) free;  /* by vertex: it may yet move */
    struct map groups; /* by what is waited for: the index, plus one */
};

static const struct trace_stream *stream_of(const struct trace *trace, int32_t process,
                                            uint32_t thread)
{
    return &trace->streams.items[trace->processes.items[process].first_stream + thread];
}

static bool is_open(const struct trace_stream *stream)
{
    return stream->last_site && stream->last_end == TIME_NEVER;
}

static struct rank_wait observe(const struct trace *trace, int32_t index)
{
    const struct trace_process *process = &trace->processes.items[index];
    bool exited = process->exit_time != TIME_NEVER;
    struct rank_wait rank = {
        .state = exited ? RANK_DEAD : RANK_COMPUTING,
        .since = process->init_begin,
        .until = exited ? process->exit_time : trace->nodes.items[process->node].last_seen,
    };
    for (uint32_t thread = 0; thread < process->stream_count; thread++) {
        const struct trace_stream *stream = stream_of(trace, index, thread);
        int64_t since = is_open(stream) ? stream->last_begin : stream->last_end;
        bool in_call = rank.state == RANK_IN_CALL;
        if (stream->last_site &&
            (is_open(stream) > in_call || (is_open(stream) == in_call && since >= rank.since))) {
            rank.state = is_open(stream) ? RANK_IN_CALL : rank.state;
            rank.site = stream->last_site;
            rank.since = since;
        }
    }
    if (process->finalize_begin != TIME_NEVER && !(process->flags & PROCESS_SESSIONS) &&
        function_table[trace->sites.items[rank.site].function].group == GROUP_STARTUP) {
        rank.state = RANK_FINALIZING;
        rank.since = process->finalize_begin;
        rank.until = process->finalize_end == TIME_NEVER ? rank.until : INT64_MAX;
    }
    return rank;
}

static void add_edge(struct search *search, uint32_t waiter, int32_t awaited)
{
    if (awaited < 0)
        search->free.items[waiter] = true;
    else
        *ARRAY_ADD(search->edges) = (struct edge){(uint32_t)awaited, waiter};
}

/* Whether the process is in this collective or past it. One in a call of another name there will
 * never do its part. */
static bool has_arrived(const struct trace *trace, int32_t process,
                        const struct awaited *collective, enum function_id function)
{
    for (uint32_t thread = 0; thread < trace->processes.items[process].stream_count; thread++) {
        const struct trace_stream *stream = stream_of(trace, process, thread);
        enum function_id own = trace->sites.items[stream->last_site].function;
        ARRAY_EACH (other, stream->awaited)
            if (other->kind == EVENT_COLLECTIVE && other->comm == collective->comm &&
                other->number == collective->number)
                return other->request || collective->request ||
                       function_table[own].pattern == function_table[function].pattern;
        if (stream->last_collective.comm == collective->comm &&
            stream->last_collective.number >= collective->number)
            return true;
    }
    return false;
}

/* The members that a collective lacks, or all who could answer a wildcard. Returns its index. */
static uint32_t group_for(struct search *search, const struct awaited *awaited,
                          enum function_id function)
{
    const struct trace *trace = search->trace;
    bool collective = awaited->kind == EVENT_COLLECTIVE;
    uint64_t key =
        hash_mix(awaited->comm, collective ? (uint64_t)awaited->number << 16 | function : 0);
    uint64_t known = map_get(&search->groups, key);
    if (known)
        return (uint32_t)known - 1;
    struct process_list *group = ARRAY_ADD(search->waiting->groups);
    uint32_t vertex = (uint32_t)search->free.count;
    *ARRAY_ADD(search->free) = !awaited->comm;
    map_put(&search->groups, key, search->waiting->groups.count);
    const struct trace_comm *comm = &trace->comms.items[awaited->comm];
    for (size_t i = 0; i < (size_t)comm->size + comm->remote_size; i++) {
        int32_t member = comm->members[i];
        if (member >= 0 && collective && has_arrived(trace, member, awaited, function))
            continue;
        add_edge(search, vertex, member);
        if (member >= 0)
            *ARRAY_ADD(*group) = member;
    }
    return (uint32_t)search->waiting->groups.count - 1;
}

static bool someone_sends(struct search *search, int32_t process, struct awaited wildcard,
                          const struct process_list *senders)
{
    enum { SENDERS_TO_ASK = 4096 };
    wildcard.number = UNNUMBERED;
    for (size_t i = 0; i < MIN(senders->count, SENDERS_TO_ASK); i++) {
        wildcard.peer = senders->items[i];
        if (progress_is_matched(&search->progress, process, &wildcard))
            return true;
    }
    return false;
}

/* Returns whether all that it needs has been done, so that it only takes time. */
static bool follow_item(struct search *search, int32_t process, const struct awaited *awaited,
                        enum function_id function, struct process_list *sends_to)
{
    struct rank_wait *rank = &search->waiting->ranks[process];
    if (awaited->kind != EVENT_SEND && awaited->kind != EVENT_RECV_POST &&
        awaited->kind != EVENT_COLLECTIVE) {
        add_edge(search, (uint32_t)process, PEER_UNKNOWN);
        return false;
    }
    if (awaited->kind == EVENT_COLLECTIVE || awaited->peer == PEER_ANY) {
        uint32_t index = group_for(search, awaited, function);
        const struct process_list *group = &search->waiting->groups.items[index];
        add_edge(search, (uint32_t)process, (int32_t)(search->trace->processes.count + index));
        bool done = awaited->kind == EVENT_COLLECTIVE
                        ? !group->count
                        : someone_sends(search, process, *awaited, group);
        rank->peer_group = done ? rank->peer_group : index + 1;
        return done;
    }
    add_edge(search, (uint32_t)process, awaited->peer);
    bool done = progress_is_matched(&search->progress, process, awaited);
    if (!done && awaited->peer >= 0)
        *ARRAY_ADD(*(awaited->kind == EVENT_SEND ? sends_to : &rank->peers)) = awaited->peer;
    return done;
}

static int ascending(const void *a, const void *b)
{
    return COMPARE(*(const int32_t *)a, *(const int32_t *)b);
}

void process_list_settle(struct process_list *list)
{
    ARRAY_SORT(*list, ascending);
    size_t kept = 0;
    ARRAY_EACH (process, *list)
        if (!kept || *process != list->items[kept - 1])
            list->items[kept++] = *process;
    list->count = kept;
}

static void follow_process(struct search *search, int32_t process)
{
    const struct trace *trace = search->trace;
    struct rank_wait *rank = &search->waiting->ranks[process];
    struct process_list sends_to = {0};
    for (uint32_t thread = 0; thread < trace->processes.items[process].stream_count; thread++) {
        const struct trace_stream *stream = stream_of(trace, process, thread);
        if (!is_open(stream))
            continue;
        enum function_id function = trace->sites.items[stream->last_site].function;
        size_t done = 0;
        ARRAY_EACH (awaited, stream->awaited)
            done += follow_item(search, process, awaited, function, &sends_to);
        bool needs_one = function_table[function].pattern == PATTERN_WAIT_ANY;
        if (done == stream->awaited.count || (done && needs_one) || stream->awaits_more)
            search->free.items[process] = true;
    }
    /* A small send is complete without its receiver, so it is the last thing to blame. */
    if (!rank->peers.count && !rank->peer_group)
        ARRAY_EACH (peer, sends_to)
            *ARRAY_ADD(rank->peers) = *peer;
    process_list_settle(&rank->peers);
    ARRAY_FREE(sends_to);
}

static int by_awaited(const void *a, const void *b)
{
    return COMPARE(((const struct edge *)a)->awaited, ((const struct edge *)b)->awaited);
}

/* Whoever waits for one that may move, may move. */
static void spread_freedom(struct search *search)
{
    ARRAY_SORT(search->edges, by_awaited);
    size_t *first_edge = allocate(search->free.count + 1, sizeof *first_edge);
    ARRAY_EACH (edge, search->edges)
        first_edge[edge->awaited + 1]++;
    ARRAY(uint32_t) freed = {0};
    for (uint32_t vertex = 0; vertex < search->free.count; vertex++) {
        first_edge[vertex + 1] += first_edge[vertex];
        if (search->free.items[vertex])
            *ARRAY_ADD(freed) = vertex;
    }
    while (freed.count) {
        uint32_t vertex = freed.items[--freed.count];
        for (size_t i = first_edge[vertex]; i < first_edge[vertex + 1]; i++) {
            uint32_t waiter = search->edges.items[i].waiter;
            if (!search->free.items[waiter])
                *ARRAY_ADD(freed) = waiter;
            search->free.items[waiter] = true;
        }
    }
    free(first_edge);
    ARRAY_FREE(freed);
}

const struct process_list *waiting_peers(const struct waiting *waiting, int32_t process)
{
    const struct rank_wait *rank = &waiting->ranks[process];
    return rank->peers.count || !rank->peer_group ? &rank->peers
                                                  : &waiting->groups.items[rank->peer_group - 1];
}

/* Follows the waits from the first deadlocked rank until they come round, or reach one that has
 * finished, and keeps the part that explains the rest. */
static void find_cycle(struct waiting *waiting)
{
    struct process_list *path = &waiting->cycle;
    struct map places = {0};
    int32_t process = waiting->deadlocked.items[0];
    while (process >= 0 && !map_get(&places, (uint64_t)process)) {
        *ARRAY_ADD(*path) = process;
        map_put(&places, (uint64_t)process, path->count);
        int32_t next = -1;
        ARRAY_EACH (peer, *waiting_peers(waiting, process))
            if (next < 0 || next == process ||
                (!waiting->ranks[next].deadlocked && waiting->ranks[*peer].deadlocked &&
                 *peer != process))
                next = *peer;
        process = next;
    }
    size_t start =
        process >= 0 ? map_get(&places, (uint64_t)process) - 1 : path->count - MIN(path->count, 2);
    memmove(path->items, path->items + start, (path->count - start) * sizeof *path->items);
    path->count -= start;
    map_free(&places);
}

/* Nodes were seen at different moments, so the waits count only if they all overlap. */
static void conclude(struct search *search)
{
    struct waiting *waiting = search->waiting;
    int64_t latest_start = INT64_MIN;
    int64_t earliest_end = INT64_MAX;
    for (int32_t process = 0; (size_t)process < search->trace->processes.count; process++) {
        const struct rank_wait *rank = &waiting->ranks[process];
        if (search->free.items[process] || rank->state != RANK_IN_CALL)
            continue;
        *ARRAY_ADD(waiting->deadlocked) = process;
        latest_start = MAX(latest_start, rank->since);
        earliest_end = MIN(earliest_end, rank->until);
    }
    ARRAY_EACH (edge, search->edges)
        if (!search->free.items[edge->waiter] && edge->awaited < search->trace->processes.count)
            latest_start = MAX(latest_start, waiting->ranks[edge->awaited].since);
    if (waiting->deadlocked.count && earliest_end - latest_start < DEADLOCK_MARGIN_NS)
        waiting->deadlocked.count = 0;
    ARRAY_EACH (process, waiting->deadlocked)
        waiting->ranks[*process].deadlocked = true;
    if (waiting->deadlocked.count)
        find_cycle(waiting);
}

struct waiting *waiting_find(struct trace *trace)
{
    struct waiting *waiting = allocate(1, sizeof *waiting);
    struct search search = {.trace = trace, .waiting = waiting, .progress.trace = trace};
    waiting->ranks = allocate(trace->processes.count, sizeof *waiting->ranks);
    bool any_in_call = false;
    for (int32_t process = 0; (size_t)process < trace->processes.count; process++) {
        struct rank_wait *rank = &waiting->ranks[process];
        *rank = observe(trace, process);
        any_in_call |= rank->state == RANK_IN_CALL;
        bool held = (rank->state == RANK_IN_CALL || rank->state == RANK_FINALIZING) &&
                    rank->until - DEADLOCK_MARGIN_NS >= rank->since;
        *ARRAY_ADD(search.free) =
            !held || (trace->processes.items[process].flags & PROCESS_OTHERS_BUSY);
    }
    if (any_in_call) {
        trace_load_index(trace);
        for (int32_t process = 0; (size_t)process < trace->processes.count; process++)
            if (waiting->ranks[process].state == RANK_IN_CALL)
                follow_process(&search, process);
        ARRAY_EACH (group, waiting->groups)
            process_list_settle(group);
        spread_freedom(&search);
        conclude(&search);
    }
    progress_free(&search.progress);
    ARRAY_FREE(search.edges);
    ARRAY_FREE(search.free);
    map_free(&search.groups);
    return waiting;
}

void waiting_free(struct waiting *waiting, const struct trace *trace)
{
    for (size_t process = 0; process < trace->processes.count; process++)
        ARRAY_FREE(waiting->ranks[process].peers);
    ARRAY_EACH (group, waiting->groups)
        ARRAY_FREE(*group);
    ARRAY_FREE(waiting->groups);
    ARRAY_FREE(waiting->deadlocked);
    ARRAY_FREE(waiting->cycle);
    free(waiting->ranks);
    free(waiting);
}
