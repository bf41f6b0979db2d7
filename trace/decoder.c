#include "trace/decoder.h"

#include "common/memory.h"

enum { COLUMNS_LIMIT = BLOCK_EVENTS * 64 };

static uint32_t token_at(const uint8_t *tokens)
{
    uint32_t token;
    memcpy(&token, tokens, sizeof token);
    return token;
}

/* The first event of a block has times even if it continues a call. */
static bool tokens_are_sound(const uint8_t *tokens, size_t events, size_t timed)
{
    size_t continued = 0;
    bool unknown_kind = false;
    for (size_t i = 0; i < events; i++) {
        uint32_t token = token_at(tokens + i * sizeof token);
        continued += token >> TOKEN_FLAGS_SHIFT & EVENT_CONTINUES;
        unknown_kind |= (token >> TOKEN_KIND_SHIFT & KIND_MASK) >= EVENT_KINDS;
    }
    continued -= token_at(tokens) >> TOKEN_FLAGS_SHIFT & EVENT_CONTINUES;
    return !unknown_kind && events - continued == timed;
}

static size_t low_bytes_needed(const uint8_t *tops, size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += (tops[i] >= TIME_ONE) + (tops[i] >= TIME_TWO) + (tops[i] >= TIME_THREE) +
                5 * (tops[i] == TIME_EIGHT);
    return size;
}

bool decoder_start(struct decoder *decoder, const struct buffer *block)
{
    struct block_header header;
    memcpy(&header, block->items, sizeof header);
    decoder->left = 0;
    struct span content = span_of(block->items + sizeof header, header.size);
    span_bytes(&content, header.overview_size);
    uint64_t timed = span_number(&content);
    uint64_t misses_size = span_number(&content);
    if (content.failed || header.type != BLOCK_EVENT_DATA || !header.count ||
        header.count > BLOCK_EVENTS || timed > header.count ||
        !buffer_unpack(&decoder->columns, content.at, span_left(&content), COLUMNS_LIMIT))
        return false;
    memset(buffer_room(&decoder->columns, sizeof(uint64_t)), 0, sizeof(uint64_t)); /* time_get */

    struct span columns = span_of(decoder->columns.items, decoder->columns.count);
    decoder->tokens = span_bytes(&columns, header.count * sizeof(uint32_t));
    const uint8_t *misses = span_bytes(&columns, misses_size);
    decoder->gaps = span_bytes(&columns, timed);
    decoder->durations = span_bytes(&columns, timed);
    decoder->low_bytes = columns.at;
    if (columns.failed || !tokens_are_sound(decoder->tokens, header.count, timed) ||
        low_bytes_needed(decoder->gaps, 2 * timed) != span_left(&columns))
        return false;

    if (!decoder->contexts)
        decoder->contexts = allocate(CONTEXT_COUNT, sizeof *decoder->contexts);
    memset(decoder->contexts, 0, CONTEXT_COUNT * sizeof *decoder->contexts);
    decoder->misses = span_of(misses, misses_size);
    decoder->begin = decoder->end = header.begin;
    decoder->left = header.count;
    return true;
}

size_t decoder_next(struct decoder *decoder, struct record *restrict records, size_t capacity)
{
    struct decoder state = *decoder;
    size_t count = MIN(capacity, state.left);
    for (struct record *record = records; record < records + count; record++) {
        uint32_t token = token_at(state.tokens);
        unsigned flags = token >> TOKEN_FLAGS_SHIFT & FLAGS_MASK;
        if (!(flags & EVENT_CONTINUES) || UNLIKELY(state.tokens == state.columns.items)) {
            state.begin = state.end + time_get(*state.gaps++, &state.low_bytes);
            state.end = state.begin + time_get(*state.durations++, &state.low_bytes);
            state.call_position = 0;
        } else {
            state.call_position++;
        }
        state.tokens += sizeof token;

        struct context *context =
            &state.contexts[context_index((uint16_t)token, state.call_position)];
        for (uint32_t left = token >> TOKEN_MISSES_SHIFT & 0x7f; left; left &= left - 1)
            context->step.lane[1 + __builtin_ctz(left)] =
                unzigzag((uint32_t)span_number(&state.misses));
        lanes low = context->last.half[0] += context->step.half[0];
        lanes high = context->last.half[1] += context->step.half[1];
        memcpy((char *)record + LANES_OFFSET, &low, sizeof low);
        memcpy((char *)record + LANES_OFFSET + sizeof low, &high, sizeof high);
        record->begin = state.begin;
        record->end = state.end;
        record->site = (uint16_t)token;
        record->kind = token >> TOKEN_KIND_SHIFT & KIND_MASK;
        record->flags = (uint8_t)flags;
    }
    state.left -= count;
    *decoder = state;
    return count;
}

void decoder_free(struct decoder *decoder)
{
    free(decoder->contexts);
    ARRAY_FREE(decoder->columns);
    *decoder = (struct decoder){0};
}
