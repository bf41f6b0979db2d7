#include "summarizer/analysis/analysis.h"

#include "summarizer/analysis/clock_evidence.h"
#include "summarizer/analysis/feeder.h"
#include "summarizer/analysis/replay.h"
#include "summarizer/analysis/results.h"

#include <sched.h>

enum {
    /* With less to do, threads spend more on their rounds than they save. */
    PROCESSES_PER_THREAD = 16,
    EVENTS_PER_THREAD = 50000,
    MOST_FED_STREAMS = 256,
    MOST_THREADS = 64,
    MOST_REPLAYS = 3,
    BYTES_PER_STREAM = 32 << 10,
    BYTES_PER_EVENT = 10, /* of the one block that a stream has open */
};

const char *const wait_kind_keys[WAIT_KINDS] = {
    "late_sender",  "late_receiver", "barrier",       "n_to_n",          "late_broadcast",
    "early_reduce", "early_scan",    "neighbourhood", "other_collective"};

const char *const wait_kind_names[WAIT_KINDS] = {
    "late sender",   "late receiver",       "wait at barrier",
    "wait at N x N", "late broadcast",      "early reduce",
    "early scan",    "wait for neighbours", "wait at other collective"};

struct attempt {
    struct plan plan;
    struct ledger ledger;
    int64_t end;
};

static void replay_as_member(struct team *team, void *context)
{
    struct attempt *attempt = context;
    int64_t end = replay_trace(&attempt->plan, team, &attempt->ledger);
    if (!team->member)
        attempt->end = end;
}

static void replay_on_threads(struct attempt *attempt)
{
    struct plan *plan = &attempt->plan;
    cpu_set_t cpus;
    size_t usable = sched_getaffinity(0, sizeof cpus, &cpus) ? MOST_THREADS : CPU_COUNT(&cpus);
    usable = MIN(MIN(usable, MOST_THREADS), plan->events / EVENTS_PER_THREAD);
    size_t processes = plan->trace->processes.count;
    size_t members = plan->options->threads ? MIN(plan->options->threads, processes)
                                            : MAX(1, MIN(usable, processes / PROCESSES_PER_THREAD));
    if (!plan->options->threads && members == 1 && usable > 1 &&
        plan->trace->streams.count <= MOST_FED_STREAMS)
        plan->feeder = feeder_start(plan->trace);
    team_run_threads((unsigned)members, replay_as_member, attempt);
    feeder_stop(plan->feeder);
}

/* Gives every member what the first has in `news`. */
static void announce(struct team *team, mail *news)
{
    if (!team)
        return;
    mail *out = allocate(team->size, sizeof(mail)), *in = allocate(team->size, sizeof(mail));
    for (unsigned member = 0; !team->member && member < team->size; member++)
        mail_put(&out[member], news->items, news->count);
    team->exchange(team, out, in);
    news->count = 0;
    mail_put(news, in[0].items, in[0].count);
    for (unsigned member = 0; member < team->size; member++) {
        ARRAY_FREE(out[member]);
        ARRAY_FREE(in[member]);
    }
    free(out);
    free(in);
}

static int by_bytes(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct passage));
}

/* The clocks were fitted to a sample. If the replay met messages that run backwards, those join the
 * sample; true if the clocks have then changed, so that the replay must be done again. */
static bool refit_clocks(struct clock_evidence *evidence, const struct attempt *attempt,
                         int64_t began, struct clock_summary *clocks)
{
    const struct analysis_options *options = attempt->plan.options;
    int64_t now = clock_ns(CLOCK_MONOTONIC);
    mail news = {0};
    if (!options->deadline || now + 2 * (now - began) < options->deadline)
        ARRAY_EACH (reversal, attempt->ledger.reversals)
            mail_put(&news, reversal, sizeof *reversal);
    announce(options->team, &news);
    size_t known = evidence->items.count;
    if (news.count) /* the order in which they were met depends on the team */
        qsort(news.items, news.count / sizeof(struct passage), sizeof(struct passage), by_bytes);
    struct mail_reader reader = mail_read(&news);
    for (struct passage reversal; mail_get(&reader, &reversal, sizeof reversal);)
        clock_evidence_add_reversed(evidence, &reversal);
    ARRAY_FREE(news);
    if (evidence->items.count == known)
        return false;
    *clocks = clocks_sample_and_fit(evidence);
    return true;
}

/* With `evidence`, the clocks may be refitted. */
static struct analysis *analyse(struct trace *trace, const struct analysis_options *options,
                                struct clock_evidence *evidence, struct clock_summary clocks)
{
    struct analysis *analysis = NULL;
    for (int replays = 1, again = true; again; replays++) {
        struct attempt attempt = {0};
        int64_t began = clock_ns(CLOCK_MONOTONIC);
        if (!plan_make(&attempt.plan, trace, options, clocks.error_ns))
            return NULL;
        if (options->team)
            replay_as_member(options->team, &attempt);
        else
            replay_on_threads(&attempt);
        again =
            evidence && replays < MOST_REPLAYS && refit_clocks(evidence, &attempt, began, &clocks);
        if (!again && attempt.ledger.plan) {
            analysis = results_make(&attempt.ledger, attempt.end);
            analysis->totals.clocks = clocks;
        }
        ledger_free(&attempt.ledger);
        plan_free(&attempt.plan);
    }
    return analysis;
}

struct analysis *analysis_run(struct trace *trace, const struct analysis_options *options)
{
    trace_load_index(trace);
    /* Members of a team might not all see the same stored result, and then would not agree. */
    struct analysis *stored = options->recompute || options->team ? NULL : analysis_load(trace);
    if (stored && !options->from && !options->to && !options->selected && !options->on_wait)
        return stored;
    if (stored) {
        struct clock_summary clocks = stored->totals.clocks;
        analysis_free(stored);
        return analyse(trace, options, NULL, clocks);
    }
    struct clock_evidence evidence;
    clock_evidence_start(&evidence, trace, false);
    struct analysis *analysis = analyse(trace, options, options->on_wait ? NULL : &evidence,
                                        clocks_sample_and_fit(&evidence));
    clock_evidence_free(&evidence);
    return analysis;
}

uint64_t analysis_memory(const struct trace *trace)
{
    uint64_t bytes = 0;
    ARRAY_EACH (stream, trace->streams) {
        uint32_t largest = 0;
        ARRAY_EACH (block, stream->blocks)
            largest = MAX(largest, block->events);
        bytes += largest ? BYTES_PER_STREAM + (uint64_t)BYTES_PER_EVENT * largest : 0;
    }
    return bytes;
}

void analysis_free(struct analysis *analysis)
{
    if (!analysis)
        return;
    ARRAY_FREE(analysis->processes);
    ARRAY_FREE(analysis->wait_sites);
    ARRAY_FREE(analysis->causes);
    ARRAY_FREE(analysis->shares);
    ARRAY_FREE(analysis->late_stretches);
    ARRAY_FREE(analysis->path_codes);
    ARRAY_FREE(analysis->path);
    ARRAY_FREE(analysis->activity);
    free(analysis);
}

size_t analysis_finding_count(const struct analysis *analysis)
{
    size_t count = 0;
    ARRAY_EACH (cause, analysis->causes)
        count += cause->is_finding;
    return count;
}

size_t cause_culprit_count(const struct analysis *analysis, const struct cause *cause)
{
    const struct process_share *late = analysis->shares.items + cause->late.first;
    size_t count = 0;
    while (count < cause->late.count && late[count].ns >= late->ns / 4)
        count++;
    return count;
}
