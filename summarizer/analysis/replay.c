/* Sets up one member's share of a replay, and gathers the results. */
#include "summarizer/analysis/meetings.h"
#include "summarizer/analysis/strands.h"
#include "summarizer/analysis/transits.h"

static void start_strand(struct replay *replay, const struct actor *actor, uint32_t stream)
{
    const struct plan *plan = replay->plan;
    struct strand *strand = &replay->strands[stream - replay->first_stream];
    struct time_span whole = stream_span(plan->trace, stream);
    strand->span = span_clip(plan->span, whole.begin, whole.end);
    strand->is_counted = actor->is_counted;
    strand->now = (struct stamp){
        .time = whole.begin, .ideal = MIN(strand->span.begin, plan->span.end), .stream = stream};
    strand->plain_until = strand->ideal_floor = strand->last_heard = strand->in_step_since =
        TIME_NEVER;
    for (size_t i = 0; i < WORD_SLOTS; i++)
        strand->words[i].time = TIME_NEVER;
    const struct trace_stream *of = &plan->trace->streams.items[stream];
    if (of->blocks.count)
        strand->now.time = MIN(whole.begin, of->blocks.items[0].begin);
    path_start(plan, strand);
    lookahead_open(&strand->ahead, plan, replay->cursor, stream);
}

static void start_actor(struct replay *replay, uint32_t process)
{
    const struct plan *plan = replay->plan;
    const struct trace_process *of = &plan->trace->processes.items[process];
    struct actor *actor = replay_actor(replay, process);
    *actor = (struct actor){.process = process,
                            .strands = replay->strands + (of->first_stream - replay->first_stream),
                            .strand_count = of->stream_count,
                            .is_counted = plan_selects(plan, process),
                            .is_lossy = of->flags & PROCESS_FILTERED};
    for (uint32_t i = 0; i < of->stream_count; i++)
        start_strand(replay, actor, of->first_stream + i);
    replay_wake(replay, actor);
}

static uint32_t first_stream_of(const struct trace *trace, size_t process)
{
    return process < trace->processes.count ? trace->processes.items[process].first_stream
                                            : (uint32_t)trace->streams.count;
}

static void start(struct replay *replay, const struct plan *plan, struct team *team)
{
    const struct trace *trace = plan->trace;
    size_t processes = trace->processes.count;
    uint32_t first = (uint32_t)howmany(processes * team->member, team->size);
    uint32_t end = (uint32_t)howmany(processes * (team->member + 1), team->size);
    *replay = (struct replay){.plan = plan,
                              .team = team,
                              .first_process = first,
                              .process_count = end - first,
                              .first_stream = first_stream_of(trace, first),
                              .cursor = cursor_create(trace),
                              .frontier = allocate(processes, sizeof(int64_t)),
                              .is_lossy = allocate(processes, sizeof(bool)),
                              .comms = allocate(trace->comms.count + 1, sizeof(struct comm_state)),
                              .out = allocate(team->size, sizeof(mail)),
                              .in = allocate(team->size, sizeof(mail))};
    replay->stream_count = first_stream_of(trace, end) - replay->first_stream;
    replay->actors = allocate(replay->process_count + 1, sizeof(struct actor));
    replay->strands = allocate(replay->stream_count + 1, sizeof(struct strand));
    ledger_init(&replay->ledger, plan);
    transits_init(replay);
    for (size_t process = 0; process < processes; process++) {
        replay->frontier[process] = -TIME_END;
    }
    for (uint32_t process = end; process-- > first;)
        start_actor(replay, process);
}

/* If time ran out, a thread may have got past `end`, or be in a call that began before it. */
static void book_strand(struct replay *replay, struct strand *strand, int64_t end)
{
    struct ledger *ledger = &replay->ledger;
    for (size_t i = 0; i < TAB_SLOTS; i++)
        ledger_close_tab(ledger, &strand->tabs[i],
                         replay->plan->trace->streams.items[strand->now.stream].process);
    ledger->counts.events += lookahead_passed(&strand->ahead);
    struct time_span span = span_clip(strand->span, strand->span.begin, end);
    if (!span_length(span) || !strand->calls_mpi)
        return;
    int64_t overshoot = span_length(span_clip(strand->span, end, strand->now.time));
    ledger->counts.ideal_end = MAX(ledger->counts.ideal_end, strand->now.ideal - overshoot);
    if (strand->is_counted)
        ledger->counts.all_ns += span_length(span_clip(strand->span, span.begin, strand->now.time));
}

static void gather_ledgers(struct replay *replay)
{
    if (replay->team->size == 1)
        return;
    if (replay->team->member)
        ledger_send(&replay->ledger, (struct part){replay->first_process, replay->process_count},
                    &replay->out[0]);
    replay_exchange(replay);
    for (unsigned member = 1; !replay->team->member && member < replay->team->size; member++)
        ledger_merge(&replay->ledger, &replay->in[member]);
}

static void stop(struct replay *replay)
{
    for (uint32_t i = 0; i < replay->process_count; i++)
        actor_release(replay, &replay->actors[i]);
    for (uint32_t i = 0; i < replay->stream_count; i++) {
        struct strand *strand = &replay->strands[i];
        strand_release_needs(replay, strand);
        trail_release(&replay->trails, strand->now.trail);
        lookahead_close(&strand->ahead);
        ARRAY_FREE(strand->needs);
        ARRAY_FREE(strand->sends);
        ARRAY_FREE(strand->samples);
    }
    meetings_free(replay);
    transits_free(replay);
    trail_pool_free(&replay->trails);
    for (unsigned member = 0; member < replay->team->size; member++) {
        ARRAY_FREE(replay->out[member]);
        ARRAY_FREE(replay->in[member]);
    }
    cursor_free(replay->cursor);
    free(replay->out);
    free(replay->in);
    free(replay->actors);
    free(replay->strands);
    free(replay->frontier);
    free(replay->is_lossy);
}

int64_t replay_trace(const struct plan *plan, struct team *team, struct ledger *ledger)
{
    struct replay replay;
    start(&replay, plan, team);
    int64_t end = replay_rounds(&replay);
    for (uint32_t i = 0; i < replay.stream_count; i++)
        book_strand(&replay, &replay.strands[i], end);
    path_follow_back(&replay, end);
    gather_ledgers(&replay);
    stop(&replay);
    if (team->member)
        ledger_free(&replay.ledger);
    else
        *ledger = replay.ledger;
    return end;
}
