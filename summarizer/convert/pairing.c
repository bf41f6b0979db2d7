#include "summarizer/convert/pairing.h"

#include "summarizer/analysis/matcher.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum { POLLS_ALWAYS_WRITTEN = 1000000 };

struct range {
    uint32_t first, last;
    uint64_t first_pair;
};

struct ranges {
    struct range *items;
    size_t count, capacity;
};

/* The numbers seen on a channel, or for the collectives of a communicator. */
struct series {
    struct ranges sides[2]; /* sent and received; or common to the members so far, and the next's */
    uint32_t counted[2];    /* UNNUMBERED ends */
    uint32_t comm;          /* for collectives, as are the next two */
    uint32_t process, members;
    bool by_order;
};

/* The numbers of a stream's EVENT_RECV_EARLY, in order. */
struct early_numbers {
    ARRAY(uint32_t) numbers;
    size_t next;
};

struct pairing {
    struct excerpt *excerpt;
    TABLE(struct series) series;
    struct early_numbers *early; /* by stream */
    struct map awaiting_number;  /* by process and request: a stream, and a place in its list */
    struct pairing_totals totals;
    struct far_end *far_ends;
};

static void add_number(struct ranges *ranges, uint32_t number)
{
    /* Receives complete out of order, but seldom by much. */
    size_t at = ranges->count;
    while (at && ranges->items[at - 1].first > number)
        at--;
    struct range *before = at ? &ranges->items[at - 1] : NULL;
    struct range *after = at < ranges->count ? &ranges->items[at] : NULL;
    if (before && before->last >= number)
        return;
    if (before && before->last + 1 == number) {
        before->last = number;
        if (after && after->first - 1 == number) {
            before->last = after->last;
            memmove(after, after + 1, (--ranges->count - at) * sizeof *after);
        }
    } else if (after && after->first - 1 == number) {
        after->first = number;
    } else {
        if (ranges->count == ranges->capacity) { /* most channels need just one */
            ranges->capacity = 2 * ranges->capacity + 1;
            ranges->items = reallocate(ranges->items, ranges->capacity, sizeof *ranges->items);
        }
        memmove(&ranges->items[at + 1], &ranges->items[at],
                (ranges->count++ - at) * sizeof *ranges->items);
        ranges->items[at] = (struct range){.first = number, .last = number};
    }
}

/* Leaves what both sides have in the first, and empties the second. */
static void intersect(struct ranges sides[2])
{
    struct ranges both = {.capacity = sides[0].count + sides[1].count};
    both.items = allocate(both.capacity, sizeof *both.items);
    for (size_t i = 0, j = 0; i < sides[0].count && j < sides[1].count;) {
        const struct range *a = &sides[0].items[i], *b = &sides[1].items[j];
        struct range common = {.first = MAX(a->first, b->first), .last = MIN(a->last, b->last)};
        if (common.first <= common.last)
            both.items[both.count++] = common;
        ++*(a->last < b->last ? &i : &j);
    }
    ARRAY_FREE(sides[0]);
    ARRAY_FREE(sides[1]);
    sides[0] = both;
}

static uint64_t find_pair(const struct ranges *ranges, uint32_t number)
{
    size_t low = 0;
    for (size_t high = ranges->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (ranges->items[middle].last < number)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == ranges->count || ranges->items[low].first > number)
        return 0;
    return ranges->items[low].first_pair + number - ranges->items[low].first;
}

static uint32_t process_of(const struct pairing *pairing, uint32_t stream)
{
    return pairing->excerpt->trace->streams.items[stream].process;
}

/* NULL if the peer is not selected. */
static struct series *channel_of(struct pairing *pairing, uint32_t stream,
                                 const struct event *event)
{
    if (!event->comm || !excerpt_has_peer(pairing->excerpt, event->peer))
        return NULL;
    uint32_t own = process_of(pairing, stream), peer = (uint32_t)event->peer;
    bool sending = event->kind == EVENT_SEND;
    uint64_t key = message_key_hash(&(struct message_key){event->comm, sending ? own : peer,
                                                          sending ? peer : own, event->tag, 0});
    return TABLE_FIND(pairing->series, key) ?: TABLE_ADD(pairing->series, key);
}

static struct series *collectives_of(struct pairing *pairing, uint32_t comm)
{
    return TABLE_FIND(pairing->series, comm) ?: TABLE_ADD(pairing->series, comm);
}

static uint32_t number_of(struct series *channel, const struct event *event)
{
    if (event->number != UNNUMBERED)
        return event->number;
    channel->by_order = true;
    return ++channel->counted[event->kind != EVENT_SEND];
}

static void note_collective(struct pairing *pairing, uint32_t stream, const struct event *event)
{
    struct series *series = collectives_of(pairing, event->comm);
    uint32_t process = process_of(pairing, stream);
    if (!series->members || series->process != process) {
        if (series->members++ > 1)
            intersect(series->sides);
        series->comm = event->comm;
        series->process = process;
    }
    add_number(&series->sides[series->members > 1], event->number);
}

static void note_message(struct pairing *pairing, uint32_t stream, const struct event *event)
{
    struct series *channel = channel_of(pairing, stream, event);
    uint64_t request = key_of(process_of(pairing, stream), event->request);
    pairing->totals.lone_ends += channel && event->kind != EVENT_RECV_NUMBER;
    if (event->kind == EVENT_RECV_EARLY) {
        (void)ARRAY_ADD(pairing->early[stream].numbers);
        map_put(&pairing->awaiting_number, request,
                key_of(stream, (uint32_t)pairing->early[stream].numbers.count));
        return;
    }
    uint64_t early =
        event->kind == EVENT_RECV_NUMBER ? map_take(&pairing->awaiting_number, request) : 0;
    if (!channel || (event->kind == EVENT_RECV_NUMBER && !early))
        return;
    uint32_t number = number_of(channel, event);
    if (early)
        pairing->early[early >> 32].numbers.items[(uint32_t)early - 1] = number;
    add_number(&channel->sides[event->kind != EVENT_SEND], number);
}

static void note_step(struct pairing *pairing, const struct step *step)
{
    struct excerpt *excerpt = pairing->excerpt;
    excerpt->begin = MIN(excerpt->begin, step->time);
    excerpt->end = MAX(excerpt->end, step->time);
    pairing->totals.gaps += step->kind == STEP_GAP;
    if (step->kind == STEP_ENTER) {
        pairing->totals.calls += step->calls;
        pairing->totals.polls += step->calls > 1 ? step->calls : 0;
    }
    if (!step->is_first)
        return;
    ARRAY_EACH (part, step->parts) {
        const struct event *event = &part->event;
        if (event->kind == EVENT_COLLECTIVE && event->comm)
            note_collective(pairing, step->stream, event);
        else if (event->kind == EVENT_SEND || event->kind == EVENT_RECV_NUMBER ||
                 event_is_receive(event))
            note_message(pairing, step->stream, event);
    }
}

static void settle_collectives(const struct excerpt *excerpt, struct series *series)
{
    uint32_t counts[2];
    for (int side = 0; side < 2; side++)
        free(excerpt_members(excerpt, series->comm, side, &counts[side]));
    if (series->members > 1)
        intersect(series->sides);
    if (series->members != counts[0] + counts[1])
        series->sides[0].count = 0;
    ARRAY_EACH (range, series->sides[0])
        range->first_pair = 1;
}

static void settle(struct pairing *pairing)
{
    const struct excerpt *excerpt = pairing->excerpt;
    bool order_is_whole = !excerpt->options.from && !pairing->totals.gaps;
    ARRAY_EACH (process, excerpt->processes)
        order_is_whole &= !(excerpt->trace->processes.items[*process].flags & PROCESS_FILTERED);
    ARRAY_EACH (series, pairing->series) {
        if (series->members) {
            settle_collectives(excerpt, series);
            continue;
        }
        intersect(series->sides);
        if (series->by_order && !order_is_whole)
            series->sides[0].count = 0;
        ARRAY_EACH (range, series->sides[0]) {
            range->first_pair = pairing->totals.messages + 1;
            pairing->totals.messages += range->last - range->first + 1;
        }
    }
    pairing->totals.lone_ends -= 2 * pairing->totals.messages;
}

struct pairing *pairing_create(struct excerpt *excerpt)
{
    struct pairing *pairing = allocate(1, sizeof *pairing);
    pairing->excerpt = excerpt;
    pairing->early = allocate(excerpt->trace->streams.count, sizeof *pairing->early);
    excerpt->folds_polls = true;
    excerpt->begin = INT64_MAX;
    excerpt->end = INT64_MIN;
    struct walk *walk = walk_by_process(excerpt, NULL);
    for (const struct step *step; (step = walk_next(walk));)
        note_step(pairing, step);
    map_free(&pairing->awaiting_number);
    settle(pairing);
    if (excerpt->begin > excerpt->end)
        excerpt->begin = excerpt->end = MAX(excerpt->from, excerpt->origin);
    uint64_t polls = pairing->totals.polls;
    excerpt->folds_polls = excerpt->options.polls == POLLS_AUTOMATIC
                               ? polls > MAX(pairing->totals.calls - polls, POLLS_ALWAYS_WRITTEN)
                               : excerpt->options.polls == POLLS_FOLDED;
    return pairing;
}

static size_t far_ends_size(const struct pairing *pairing)
{
    return (pairing->totals.messages + 1) * sizeof(struct far_end);
}

void pairing_free(struct pairing *pairing)
{
    if (pairing->far_ends)
        munmap(pairing->far_ends, far_ends_size(pairing));
    ARRAY_EACH (series, pairing->series) {
        ARRAY_FREE(series->sides[0]);
        ARRAY_FREE(series->sides[1]);
    }
    for (size_t stream = 0; stream < pairing->excerpt->trace->streams.count; stream++)
        ARRAY_FREE(pairing->early[stream].numbers);
    TABLE_FREE(pairing->series);
    free(pairing->early);
    free(pairing);
}

struct pairing_totals pairing_totals(const struct pairing *pairing)
{
    return pairing->totals;
}

void pairing_rewind(struct pairing *pairing)
{
    ARRAY_EACH (series, pairing->series)
        series->counted[0] = series->counted[1] = 0;
    for (size_t stream = 0; stream < pairing->excerpt->trace->streams.count; stream++)
        pairing->early[stream].next = 0;
}

static uint64_t pair_of_message(struct pairing *pairing, uint32_t stream, const struct event *event)
{
    struct series *channel = channel_of(pairing, stream, event);
    struct early_numbers *early = &pairing->early[stream];
    uint32_t number = UNNUMBERED;
    if (event->kind == EVENT_RECV_EARLY && early->next < early->numbers.count)
        number = early->numbers.items[early->next++];
    else if (channel)
        number = number_of(channel, event);
    return channel && event->kind != EVENT_RECV_NUMBER ? find_pair(&channel->sides[0], number) : 0;
}

void pairing_mark(struct pairing *pairing, struct step *step)
{
    ARRAY_EACH (part, step->parts) {
        const struct event *event = &part->event;
        if (event->kind == EVENT_COLLECTIVE && event->comm)
            part->pair = find_pair(&collectives_of(pairing, event->comm)->sides[0], event->number);
        else if (event->kind == EVENT_SEND || event->kind == EVENT_RECV_NUMBER ||
                 event_is_receive(event))
            part->pair = pair_of_message(pairing, step->stream, event);
    }
}

static void *map_scratch_file(const char *folder, size_t size)
{
    char *path = format_text("%s/messages", folder);
    int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    unlink(path);
    free(path);
    if (fd < 0)
        return NULL;
    /* Allocated now, since a full disk would later show as SIGBUS. */
    int error = posix_fallocate(fd, 0, (off_t)size);
    void *memory = error ? MAP_FAILED : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    error = error ?: errno;
    close(fd);
    errno = error;
    return memory == MAP_FAILED ? NULL : memory;
}

const struct far_end *pairing_far_ends(struct pairing *pairing, bool receives, const char *folder,
                                       struct failure *why)
{
    pairing->far_ends = map_scratch_file(folder, far_ends_size(pairing));
    if (!pairing->far_ends) {
        fail(why, "%m");
        return NULL;
    }
    excerpt_plan_passes(pairing->excerpt, 1);
    struct walk *walk = walk_by_process(pairing->excerpt, pairing);
    for (const struct step *step; (step = walk_next(walk));) {
        if (step->kind != STEP_LEAVE)
            continue;
        ARRAY_EACH (part, step->parts)
            if (part->pair &&
                (receives ? event_is_receive(&part->event) : part->event.kind == EVENT_SEND))
                pairing->far_ends[part->pair] =
                    (struct far_end){step->begin, step->time, step->stream};
    }
    return pairing->far_ends;
}
