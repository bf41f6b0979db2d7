#include "trace/encoder.h"

#include "common/memory.h"
#include "trace/columns.h"
#include "trace/overview.h"

/* A thread that moves to another core may see the counter step back a little. */
enum { BACKWARD_UNITS_FORGIVEN = 100000 };

struct site_sum {
    uint64_t calls, units;
    bool present; /* without a call, as a counter is */
};

struct encoder {
    struct context contexts[CONTEXT_COUNT];
    uint32_t stream;
    uint64_t reciprocal; /* 2^63 / ticks per unit */
    size_t block_limit;
    uint64_t position; /* of the block's first record */
    uint64_t begin, now;
    unsigned call_position;
    struct buffer tokens, misses, gaps, durations, low_bytes;
    ARRAY(struct site_sum) sums;
    ARRAY(uint32_t) open_sites;
    struct stored_overview overview;
};

static uint64_t units_of(const struct encoder *encoder, uint64_t ticks)
{
    return (uint64_t)((unsigned __int128)ticks * encoder->reciprocal >> 63);
}

static size_t events_in_block(const struct encoder *encoder)
{
    return encoder->tokens.count / sizeof(uint32_t);
}

struct encoder *encoder_create(uint32_t stream, uint32_t ticks_per_unit, uint64_t position)
{
    struct encoder *encoder = allocate(1, sizeof *encoder);
    encoder->stream = stream;
    encoder->reciprocal = (UINT64_C(1) << 63) / ticks_per_unit + 1;
    encoder->block_limit = BLOCK_EVENTS;
    encoder->position = position;
    return encoder;
}

void encoder_free(struct encoder *encoder)
{
    if (!encoder)
        return;
    ARRAY_FREE(encoder->tokens);
    ARRAY_FREE(encoder->misses);
    ARRAY_FREE(encoder->gaps);
    ARRAY_FREE(encoder->durations);
    ARRAY_FREE(encoder->low_bytes);
    ARRAY_FREE(encoder->sums);
    ARRAY_FREE(encoder->open_sites);
    overview_free(&encoder->overview);
    free(encoder);
}

void encoder_limit_blocks(struct encoder *encoder, size_t events)
{
    encoder->block_limit = MAX(1, MIN(events, BLOCK_EVENTS));
}

static void move_sums_to_overview(struct encoder *encoder)
{
    for (size_t site = 0; site < encoder->sums.count; site++) {
        struct site_sum *sum = &encoder->sums.items[site];
        if (sum->calls || sum->present)
            *ARRAY_ADD(encoder->overview.sites) =
                (struct stored_site){(uint32_t)site, sum->calls, sum->units};
        *sum = (struct site_sum){0};
    }
}

void encoder_flush(struct encoder *encoder, struct buffer *out)
{
    size_t events = events_in_block(encoder);
    if (!events)
        return;
    struct block_header header = {
        .type = BLOCK_EVENT_DATA,
        .owner = encoder->stream,
        .begin = encoder->begin,
        .end = encoder->now,
        .first = encoder->position,
        .count = (uint32_t)events,
    };
    size_t position = block_begin(out);
    move_sums_to_overview(encoder);
    overview_encode(&encoder->overview, encoder->begin, out);
    header.overview_size = (uint32_t)(out->count - position - sizeof header);

    buffer_put_number(out, encoder->gaps.count);
    buffer_put_number(out, encoder->misses.count);
    struct buffer *columns[] = {&encoder->tokens, &encoder->misses, &encoder->gaps,
                                &encoder->durations, &encoder->low_bytes};
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        if (columns[i]->count)
            buffer_pack(out, columns[i]->items, columns[i]->count,
                        i < 2 ? PACK_REPEATS : PACK_NOISE);
        columns[i]->count = 0;
    }
    block_end(out, position, header);
    encoder->position += events;
}

static void start_block(struct encoder *encoder)
{
    memset(encoder->contexts, 0, sizeof encoder->contexts);
    struct stored_overview *overview = &encoder->overview;
    overview->open_sites.count = overview->slices.count = overview->sites.count = 0;
    ARRAY_EACH (site, encoder->open_sites)
        *ARRAY_ADD(overview->open_sites) = *site;
}

static void follow_nesting(struct encoder *encoder, const struct record *record)
{
    if (record->kind == EVENT_ENTER && encoder->open_sites.count < OPEN_SITES_LIMIT)
        *ARRAY_ADD(encoder->open_sites) = record->site;
    if (!(record->flags & EVENT_CLOSES))
        return;
    /* After a gap, the innermost open site need not be the one that closes. */
    for (size_t depth = encoder->open_sites.count; depth--;) {
        if (encoder->open_sites.items[depth] == record->site) {
            encoder->open_sites.count = depth;
            return;
        }
    }
}

/* Where the next bytes of each column go, kept in registers over a run of records. */
struct pens {
    uint8_t *tokens, *misses, *gaps, *durations, *low_bytes;
};

static struct pens take_pens(struct encoder *encoder, size_t records)
{
    return (struct pens){
        buffer_room(&encoder->tokens, records * sizeof(uint32_t)),
        buffer_room(&encoder->misses, records * LANE_COUNT * 5),
        buffer_room(&encoder->gaps, records),
        buffer_room(&encoder->durations, records),
        buffer_room(&encoder->low_bytes, records * 2 * sizeof(uint64_t)),
    };
}

static void return_pens(struct encoder *encoder, struct pens pens)
{
    encoder->tokens.count = (size_t)(pens.tokens - encoder->tokens.items);
    encoder->misses.count = (size_t)(pens.misses - encoder->misses.items);
    encoder->gaps.count = (size_t)(pens.gaps - encoder->gaps.items);
    encoder->durations.count = (size_t)(pens.durations - encoder->durations.items);
    encoder->low_bytes.count = (size_t)(pens.low_bytes - encoder->low_bytes.items);
}

/* Returns a bit for each lane that was guessed wrong. */
ALWAYS_INLINE uint32_t put_lanes(struct context *context, lanes low, lanes high, uint8_t **out)
{
    lanes step_low = low - context->last.half[0];
    lanes step_high = high - context->last.half[1];
    lanes wrong = ((step_low != context->step.half[0]) & (lanes){0, 1, 2, 4}) |
                  ((step_high != context->step.half[1]) & (lanes){8, 16, 32, 64});
    context->last.half[0] = low;
    context->last.half[1] = high;
    uint64_t pairs[2];
    memcpy(pairs, &wrong, sizeof pairs);
    uint64_t pair = pairs[0] | pairs[1];
    if (LIKELY(!pair))
        return 0;
    context->step.half[0] = step_low;
    context->step.half[1] = step_high;
    uint32_t misses = (uint32_t)(pair | pair >> 32);
    for (uint32_t left = misses; left; left &= left - 1)
        *out = varint_put(*out, zigzag(context->step.lane[1 + __builtin_ctz(left)]));
    return misses;
}

/* Encodes records of one slice until one cannot be true, and returns how many it took. */
static size_t encode_run(struct encoder *encoder, const struct record *records, size_t count,
                         uint64_t latest, struct stored_slice *slice)
{
    struct pens pens = take_pens(encoder, count);
    const uint8_t *block_start = encoder->tokens.items;
    uint64_t now = encoder->now;
    uint64_t busy = 0;
    uint64_t longest = slice->longest;
    unsigned position = encoder->call_position;
    size_t done = 0;
    for (; done < count; done++) {
        const struct record *record = &records[done];
        unsigned site = record->site;
        unsigned kind = record->kind;
        unsigned flags = record->flags;
        if (UNLIKELY(kind >= EVENT_KINDS || flags > (EVENT_CONTINUES | EVENT_CLOSES) ||
                     (!site && kind != EVENT_GAP)))
            break;

        uint64_t duration = 0;
        if (!(flags & EVENT_CONTINUES) || UNLIKELY(pens.tokens == block_start)) {
            uint64_t end_ticks = record->end;
            uint64_t begin = units_of(encoder, record->begin);
            uint64_t end = units_of(encoder, end_ticks);
            if (UNLIKELY(begin < now || end < begin || end_ticks > latest ||
                         pens.tokens == block_start)) {
                bool resumes_call = flags & EVENT_CONTINUES;
                if (end_ticks > latest || end + BACKWARD_UNITS_FORGIVEN < MAX(begin, now) ||
                    (!resumes_call && begin + BACKWARD_UNITS_FORGIVEN < now))
                    break;
                begin = resumes_call ? MIN(begin, end) : MAX(begin, now);
                end = MAX(end, MAX(begin, now));
                if (pens.tokens == block_start)
                    encoder->begin = now = begin;
            }
            *pens.gaps++ = time_put(begin - now, &pens.low_bytes);
            *pens.durations++ = time_put(end - begin, &pens.low_bytes);
            duration = flags & EVENT_CONTINUES ? 0 : end - begin;
            now = end;
            position = 0;
        } else {
            position++;
        }

        lanes low;
        lanes high;
        memcpy(&low, (const char *)record + LANES_OFFSET, sizeof low);
        memcpy(&high, (const char *)record + LANES_OFFSET + sizeof low, sizeof high);
        uint64_t calls = !(flags & EVENT_CONTINUES);
        if (UNLIKELY(kind >= EVENT_POLLS || (flags & EVENT_CLOSES))) {
            calls = event_calls(kind, flags, high[0]);
            ARRAY_AT(encoder->sums, site)->present = true;
            follow_nesting(encoder, record);
            if (kind == EVENT_POLLS) {
                duration = units_of(encoder, record->bytes);
                high = (lanes){high[0], high[1], (uint32_t)duration, (uint32_t)(duration >> 32)};
            }
        }
        uint32_t misses =
            put_lanes(&encoder->contexts[context_index(site, position)], low, high, &pens.misses);
        uint32_t token = site | kind << TOKEN_KIND_SHIFT | flags << TOKEN_FLAGS_SHIFT |
                         misses << TOKEN_MISSES_SHIFT;
        memcpy(pens.tokens, &token, sizeof token);
        pens.tokens += sizeof token;

        struct site_sum *sum = LIKELY(site < encoder->sums.count) ? &encoder->sums.items[site]
                                                                  : ARRAY_AT(encoder->sums, site);
        sum->calls += calls;
        sum->units += duration;
        busy += duration;
        if (UNLIKELY(duration > longest)) {
            longest = duration;
            slice->longest_site = site;
        }
    }
    return_pens(encoder, pens);
    encoder->now = slice->end = now;
    encoder->call_position = position;
    slice->busy += busy;
    slice->longest = longest;
    return done;
}

size_t encoder_add(struct encoder *encoder, const struct record *records, size_t count,
                   uint64_t latest, struct buffer *out)
{
    size_t left_out = 0;
    for (size_t done = 0; done < count;) {
        if (events_in_block(encoder) >= encoder->block_limit)
            encoder_flush(encoder, out);
        size_t events = events_in_block(encoder);
        if (!events)
            start_block(encoder);
        size_t run = MIN(MIN(count - done, encoder->block_limit - events),
                         SLICE_EVENTS - events % SLICE_EVENTS);
        struct stored_slice *slice = ARRAY_AT(encoder->overview.slices, events / SLICE_EVENTS);
        size_t taken = encode_run(encoder, records + done, run, latest, slice);
        done += taken;
        if (taken < run) {
            encoder_flush(encoder, out);
            encoder->position++;
            left_out++;
            done++;
        }
    }
    return left_out;
}
