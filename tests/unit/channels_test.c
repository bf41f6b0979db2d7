/* Receives get the numbers of the messages that MPI's matching rules give them, in whatever order
 * they complete. The rules are played out here on their own. */
#include "collector/channels.h"
#include "tests/support/unit.h"

enum { PEERS = 2, TAGS = 2, RECEIVES = 40 };

struct posted {
    struct receive receive;
    int32_t peer, tag; /* of the message that it takes */
    uint32_t expected;
    bool cancelled, complete;
};

static void ignore(struct receive *receive, void *context)
{
    (void)receive;
    (void)context;
}

static void complete(struct channels *channels, struct posted *posted)
{
    posted->complete = true;
    if (posted->cancelled)
        receive_withdraw(channels, &posted->receive, ignore, NULL);
    else if (posted->receive.state == RECEIVE_DOUBTFUL)
        receive_resolve(channels, &posted->receive, posted->peer, posted->tag, ignore, NULL);
}

TEST_ROUNDS(numbers_follow_the_order_of_posting, 40)
{
    uint64_t seed = (uint64_t)round;
    for (int trial = 0; trial < 50; trial++) {
        struct channels channels = {0};
        struct posted all[RECEIVES] = {0};
        uint32_t taken[PEERS][TAGS] = {0};
        for (size_t count = 0, open = 0; count < RECEIVES || open;) {
            if (count == RECEIVES || (open && random_below(&seed, 3) == 0)) {
                struct posted *chosen = &all[random_below(&seed, count)];
                open -= !chosen->complete;
                if (!chosen->complete)
                    complete(&channels, chosen);
                continue;
            }
            struct posted *posted = &all[count++];
            open++;
            posted->peer = (int32_t)random_below(&seed, PEERS);
            posted->tag = (int32_t)random_below(&seed, TAGS);
            posted->receive.peer = random_below(&seed, 4) ? posted->peer : PEER_ANY;
            posted->receive.tag = random_below(&seed, 4) ? posted->tag : TAG_ANY;
            receive_post(&channels, &posted->receive);
            posted->cancelled = random_below(&seed, 8) == 0;
            if (!posted->cancelled)
                posted->expected = ++taken[posted->peer][posted->tag];
            else if (posted->receive.state != RECEIVE_DOUBTFUL)
                receive_doubt(&channels, &posted->receive, NULL, 0);
        }
        for (size_t i = 0; i < RECEIVES; i++)
            if (all[i].receive.number != all[i].expected)
                ck_abort_msg("receive %zu is number %u, not %u", i, all[i].receive.number,
                             all[i].expected);
        ck_assert_uint_eq(channels.doubtful_count, 0);
        ck_assert_ptr_null(channels.waiting.first);
        channels_free(&channels);
    }
}

TEST(tags_that_never_repeat_take_bounded_memory)
{
    struct channels channels = {0};
    for (int32_t tag = 0; tag < 200000; tag++)
        channel_number_send(&channels, 0, tag);
    ck_assert_uint_le(channels.capacity * sizeof *channels.table, 1 << 20);
    ck_assert_uint_eq(channel_number_send(&channels, 0, 5), 2);
    ck_assert_uint_eq(channel_number_send(&channels, 0, 199999), UNNUMBERED);
    channels_free(&channels);
}
