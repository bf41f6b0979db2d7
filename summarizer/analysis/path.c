#include "summarizer/analysis/path.h"

int64_t path_sample_time(const struct plan *plan, uint32_t number)
{
    return plan->span.begin + number * plan->path_step +
           (int64_t)(hash_mix(0, number) % (uint64_t)plan->path_step);
}

void path_start(const struct plan *plan, struct strand *strand)
{
    int64_t begin = MIN(strand->span.begin, plan->span.end);
    uint32_t number = (uint32_t)((begin - plan->span.begin) / plan->path_step);
    number += path_sample_time(plan, number) < begin;
    strand->now.origin = NO_STREAM;
    strand->now.next_sample = number;
    strand->next_sample_time = path_sample_time(plan, number);
    strand->on_path_since = begin;
}

void path_sample_until(const struct plan *plan, struct strand *strand, struct stretch code,
                       int64_t until)
{
    while (strand->next_sample_time < MIN(until, strand->span.end)) {
        *ARRAY_ADD(strand->samples) = (struct path_sample){
            strand->on_path_since, code, strand->now.next_sample++, strand->now.origin};
        strand->now.origin = strand->now.stream;
        strand->next_sample_time = path_sample_time(plan, strand->now.next_sample);
    }
    if (strand->next_sample_time >= strand->span.end)
        strand->next_sample_time = TIME_END;
}

/* Where the walk goes on: at the latest sample of `stream` with a number below `below`. */
struct baton {
    int64_t priority;
    uint32_t stream, below;
};

/* All offer one, and all get the one with the highest priority. */
static struct baton pass_baton(struct replay *replay, struct baton offer)
{
    if (replay->team->size == 1)
        return offer;
    for (unsigned member = 0; member < replay->team->size; member++)
        mail_put(&replay->out[member], &offer, sizeof offer);
    replay_exchange(replay);
    struct baton best = {TIME_NEVER, NO_STREAM, 0};
    for (unsigned member = 0; member < replay->team->size; member++) {
        struct mail_reader reader = mail_read(&replay->in[member]);
        if (mail_get(&reader, &offer, sizeof offer) && offer.priority > best.priority)
            best = offer;
    }
    return best;
}

static struct baton walk_here(struct replay *replay, struct baton baton)
{
    if (baton.stream - replay->first_stream >= replay->stream_count)
        return (struct baton){TIME_NEVER, NO_STREAM, 0};
    while (baton.stream - replay->first_stream < replay->stream_count) {
        struct strand *strand = &replay->strands[baton.stream - replay->first_stream];
        size_t *count = &strand->samples.count;
        while (*count && strand->samples.items[*count - 1].number >= baton.below)
            --*count;
        if (!*count)
            return (struct baton){0, NO_STREAM, 0};
        struct path_sample sample = strand->samples.items[*count - 1];
        baton = (struct baton){0, sample.stream, sample.number};
        sample.stream = strand->now.stream;
        *ARRAY_ADD(replay->ledger.path) = sample;
    }
    return baton;
}

void path_follow_back(struct replay *replay, int64_t end)
{
    uint32_t below = (uint32_t)((end - replay->plan->span.begin) / replay->plan->path_step) + 1;
    struct baton baton = {TIME_NEVER, NO_STREAM, 0};
    for (struct strand *strand = replay->strands; strand < replay->strands + replay->stream_count;
         strand++) {
        int64_t reached = MIN(strand->now.time, strand->span.end);
        if (strand->calls_mpi && strand->now.origin != NO_STREAM && reached > baton.priority)
            baton = (struct baton){reached, strand->now.origin, below};
    }
    while ((baton = pass_baton(replay, baton)).stream != NO_STREAM)
        baton = walk_here(replay, baton);
}
