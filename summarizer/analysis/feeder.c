#include "summarizer/analysis/feeder.h"

#include <pthread.h>
#include <stdatomic.h>

enum { TRAYS = 8, EVENTS_AHEAD = 65536, SMALLEST_TRAY = 256, LARGEST_TRAY = 2048 };

/* A ring of trays of decoded events. An empty tray ends the stream. */
struct feed {
    pthread_mutex_t decoding;
    struct stream_reader *reader;
    struct event *events;
    size_t counts[TRAYS];
    bool has_ended;
    atomic_size_t filled, emptied;
    size_t taken; /* of the tray that is being emptied */
};

struct feeder {
    const struct trace *trace;
    struct feed *feeds;
    size_t tray_events;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t woken;
    bool is_wanted, is_stopping;
};

static bool fill_tray(const struct feeder *feeder, struct feed *feed, struct cursor *cursor,
                      size_t most_filled)
{
    pthread_mutex_lock(&feed->decoding);
    size_t tray = feed->filled % TRAYS;
    bool fills = !feed->has_ended && feed->filled - feed->emptied < most_filled;
    if (fills) {
        feed->counts[tray] = stream_reader_next(
            feed->reader, cursor, feed->events + tray * feeder->tray_events, feeder->tray_events);
        feed->has_ended = !feed->counts[tray];
        feed->filled++;
    }
    pthread_mutex_unlock(&feed->decoding);
    return fills;
}

static bool await_demand(struct feeder *feeder)
{
    pthread_mutex_lock(&feeder->lock);
    while (!feeder->is_wanted && !feeder->is_stopping)
        pthread_cond_wait(&feeder->woken, &feeder->lock);
    feeder->is_wanted = false;
    bool goes_on = !feeder->is_stopping;
    pthread_mutex_unlock(&feeder->lock);
    return goes_on;
}

static void *keep_feeding(void *argument)
{
    struct feeder *feeder = argument;
    struct cursor *cursor = cursor_create(feeder->trace);
    while (await_demand(feeder)) {
        for (bool any = true; any;) {
            any = false;
            for (size_t stream = 0; stream < feeder->trace->streams.count; stream++)
                any |= fill_tray(feeder, &feeder->feeds[stream], cursor, TRAYS);
        }
    }
    cursor_free(cursor);
    return NULL;
}

static void wake(struct feeder *feeder, bool *reason)
{
    pthread_mutex_lock(&feeder->lock);
    *reason = true;
    pthread_mutex_unlock(&feeder->lock);
    pthread_cond_signal(&feeder->woken);
}

size_t feeder_next(struct feeder *feeder, uint32_t stream, struct cursor *cursor,
                   struct event *events, size_t capacity)
{
    struct feed *feed = &feeder->feeds[stream];
    if (feed->filled == feed->emptied)
        fill_tray(feeder, feed, cursor, 1);
    size_t tray = feed->emptied % TRAYS, count = MIN(capacity, feed->counts[tray] - feed->taken);
    memcpy(events, feed->events + tray * feeder->tray_events + feed->taken, count * sizeof *events);
    feed->taken += count;
    if (count && feed->taken == feed->counts[tray]) {
        feed->taken = 0;
        if (feed->filled - ++feed->emptied <= TRAYS / 2)
            wake(feeder, &feeder->is_wanted);
    }
    return count;
}

static void free_feeder(struct feeder *feeder)
{
    for (size_t stream = 0; stream < feeder->trace->streams.count; stream++) {
        stream_reader_free(feeder->feeds[stream].reader);
        free(feeder->feeds[stream].events);
    }
    free(feeder->feeds);
    free(feeder);
}

struct feeder *feeder_start(const struct trace *trace)
{
    size_t streams = trace->streams.count;
    struct feeder *feeder = allocate(1, sizeof *feeder);
    *feeder = (struct feeder){.trace = trace,
                              .feeds = allocate(streams, sizeof(struct feed)),
                              .tray_events = LARGEST_TRAY,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .woken = PTHREAD_COND_INITIALIZER,
                              .is_wanted = true};
    while (feeder->tray_events > SMALLEST_TRAY &&
           feeder->tray_events * TRAYS * streams > EVENTS_AHEAD)
        feeder->tray_events /= 2;
    for (uint32_t stream = 0; stream < streams; stream++)
        feeder->feeds[stream] =
            (struct feed){.decoding = PTHREAD_MUTEX_INITIALIZER,
                          .reader = stream_reader_create(stream, 0),
                          .events = allocate(TRAYS * feeder->tray_events, sizeof(struct event))};
    if (!pthread_create(&feeder->thread, NULL, keep_feeding, feeder))
        return feeder;
    free_feeder(feeder);
    return NULL;
}

void feeder_stop(struct feeder *feeder)
{
    if (!feeder)
        return;
    wake(feeder, &feeder->is_stopping);
    pthread_join(feeder->thread, NULL);
    free_feeder(feeder);
}
