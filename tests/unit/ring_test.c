/* A writer and a reader on one ring, at once: nothing is lost, repeated or torn. Meant for TSan
 * too. */
#include "tests/support/unit.h"
#include "trace/arena.h"
#include "trace/decoder.h"
#include "trace/encoder.h"

#include <pthread.h>
#include <stdlib.h>

enum { RECORDS = 40000 };

static struct ring_ends ends;
static struct record *slots;
static uint64_t capacity;

static struct record record_at(uint64_t position)
{
    uint64_t bits = hash_mix(0, position);
    return (struct record){.begin = 1000 * position + bits % 500,
                           .end = 1000 * position + 500 + (bits >> 10) % 500,
                           .site = (uint16_t)(1 + (bits >> 20) % 9),
                           .kind = EVENT_SEND,
                           .tag = (int32_t)(bits >> 33),
                           .number = (uint32_t)position,
                           .bytes = bits >> (bits % 64)};
}

static void *write_records(void *unused)
{
    for (uint64_t head = 0; head < RECORDS;) {
        while (!ring_room(&ends, head, capacity))
            ring_await_room(&ends, head, capacity, 1, NS_PER_SECOND);
        slots[head % capacity] = record_at(head);
        ring_publish(&ends, ++head);
    }
    return unused;
}

static uint64_t check_blocks(struct buffer blocks)
{
    struct decoder decoder = {0};
    uint64_t seen = 0;
    for (size_t at = 0; at < blocks.count;) {
        struct block_header header;
        ck_assert(block_header_read(&header, blocks.items + at));
        struct buffer block = {blocks.items + at, sizeof header + header.size, 0};
        ck_assert(decoder_start(&decoder, &block));
        for (struct record got; decoder_next(&decoder, &got, 1); seen++) {
            struct record put = record_at(seen);
            if (memcmp(&got, &put, sizeof got) != 0)
                ck_abort_msg("record %lu differs", seen);
        }
        at += block.count;
    }
    decoder_free(&decoder);
    return seen;
}

TEST_ROUNDS(records_pass_through_ring_encoder_and_decoder, 4)
{
    uint64_t seed = (uint64_t)round;
    capacity = 256 << 2 * round;
    slots = calloc(capacity, sizeof *slots);
    struct encoder *encoder = encoder_create(0, 1, 0);
    struct buffer blocks = {0};
    pthread_t writer;
    pthread_create(&writer, NULL, write_records, NULL);
    for (uint64_t tail = 0; tail < RECORDS;) {
        uint64_t filled = ring_filled(&ends, tail);
        uint64_t most = 1 + random_below(&seed, capacity - tail % capacity);
        uint64_t count = MIN(filled, most);
        if (filled > capacity ||
            encoder_add(encoder, slots + tail % capacity, count, UINT64_MAX, &blocks))
            ck_abort_msg("garbage at %lu", tail);
        ring_release(&ends, tail += count);
        if (!count)
            sleep_ns(1000);
    }
    pthread_join(writer, NULL);
    encoder_flush(encoder, &blocks);
    ck_assert_uint_eq(check_blocks(blocks), RECORDS);
    encoder_free(encoder);
    free(blocks.items);
    free(slots);
}

TEST(a_tail_that_was_written_over_means_no_room)
{
    ends.tail = 101;
    ck_assert_uint_eq(ring_room(&ends, 100, 64), 0);
    ends.tail = 35;
    ck_assert_uint_eq(ring_room(&ends, 100, 64), 0);
    ends.tail = 37;
    ck_assert_uint_eq(ring_room(&ends, 100, 64), 1);
}
