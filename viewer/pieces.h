/* A thread's time, cut into pieces that each have one owner: a call, or the code between two.
 *
 * The blocks of a stream tile all time. Block b reaches from the end of the one before it to its
 * own end; one more, the tail, follows the last and has no events. */
#pragma once

#include "viewer/excerpt.h"
#include "viewer/query.h"

enum piece_kind { PIECE_CODE, PIECE_CALL, PIECE_MISSING, PIECE_ABSENT };

struct piece {
    enum piece_kind kind;
    enum activity activity; /* after the filter */
    int64_t begin, end;
    double share;  /* of that time: below 1 for a run of polls, and for the code between them */
    uint32_t site; /* of the call, or the innermost region; else 0 */
    uint64_t calls;
    uint32_t index;       /* in the block: the call's first event, or the event after the code */
    uint32_t event_count; /* of the call */
    const struct event *events; /* from `index` on; NULL in the tail */
    const uint32_t *outer;      /* the regions around `site`, outermost first */
    uint32_t depth;
    uint64_t outer_hash;
};

typedef void piece_visitor(const struct piece *piece, void *context);

static inline bool block_is_tail(const struct model *model, uint32_t stream, size_t block)
{
    return block == model_stream(model, stream)->blocks.count;
}

/* Where the block's time starts, not counting the time before the thread began. */
static inline int64_t block_start(const struct model *model, uint32_t stream, size_t block)
{
    return block ? model_stream(model, stream)->blocks.items[block - 1].end
                 : model_stream_begin(model, stream);
}

ALWAYS_INLINE void visit_blank(enum piece_kind kind, int64_t begin, int64_t end, uint32_t index,
                               piece_visitor *visit, void *context)
{
    if (end > begin)
        visit(&(struct piece){.kind = kind,
                              .activity = kind == PIECE_ABSENT ? ACTIVITY_ABSENT : ACTIVITY_MISSING,
                              .begin = begin,
                              .end = end,
                              .share = 1,
                              .index = index},
              context);
}

/* `piece` has its kind, times, share and events. */
ALWAYS_INLINE void visit_owned(const struct query *query, struct piece piece,
                               const struct site_stack *stack, piece_visitor *visit, void *context)
{
    piece.depth = stack->count;
    if (piece.kind == PIECE_CODE && !piece.calls)
        piece.site = piece.depth ? stack->sites[--piece.depth] : 0;
    piece.outer = stack->sites;
    piece.outer_hash = stack->hashes[piece.depth];
    piece.activity = query->site_activity[piece.site];
    if (UNLIKELY(query->filters_events)) {
        bool admitted = false;
        for (uint32_t i = 0; i < piece.event_count; i++)
            admitted |= query_admits_event(query, &piece.events[i]);
        if (!admitted)
            piece.activity = ACTIVITY_FILTERED;
    }
    visit(&piece, context);
}

void visit_tail_pieces(const struct query *query, uint32_t index, piece_visitor *visit,
                       void *context);

ALWAYS_INLINE void visit_polls(const struct query *query, struct piece run,
                               const struct site_stack *stack, piece_visitor *visit, void *context)
{
    struct piece code = run;
    code.kind = PIECE_CODE;
    code.calls = code.event_count = 0;
    for (uint32_t i = 0; i < run.event_count; i++) {
        const struct event *event = &run.events[i];
        struct piece polls = run;
        polls.site = event->site;
        polls.calls = event->number;
        polls.share = MIN(code.share, (double)event->bytes / (double)MAX(run.end - run.begin, 1));
        code.share -= polls.share;
        visit_owned(query, polls, stack, visit, context);
    }
    visit_owned(query, code, stack, visit, context);
}

/* Decodes the block and visits, in order, those of its pieces that may touch the query's interval.
 * Returns the events that it used, or NULL for the tail and for a damaged block. */
ALWAYS_INLINE const struct excerpt *visit_pieces(const struct query *query, uint32_t stream,
                                                 size_t block, piece_visitor *visit, void *context)
{
    struct model *model = query->model;
    int64_t now = block_start(model, stream, block);
    if (!block)
        visit_blank(PIECE_ABSENT, INT64_MIN, now, 0, visit, context);
    if (block_is_tail(model, stream, block)) {
        visit_tail_pieces(query, stream, visit, context);
        return NULL;
    }
    const struct trace_block *place = &model_stream(model, stream)->blocks.items[block];
    if (model_outline(model, stream, block)->only_counts) {
        visit_blank(PIECE_ABSENT, now, place->end, 0, visit, context);
        return NULL;
    }
    const struct excerpt *excerpt =
        excerpt_get(model, stream, block, query->from, query->to, query->lanes.count);
    if (!excerpt || place->gap_before) {
        visit_blank(PIECE_MISSING, now, excerpt ? place->begin : place->end, 0, visit, context);
        now = place->begin;
    }
    if (!excerpt)
        return NULL;

    const struct event *events = excerpt->events;
    struct site_stack stack;
    site_stack_start(&stack, excerpt);
    if (excerpt->first)
        now = excerpt->after;
    for (uint32_t at = 0, next; at < excerpt->count && now < query->to; at = next) {
        const struct event *event = &events[at];
        for (next = at + 1; next < excerpt->count && events[next].flags & EVENT_CONTINUES;)
            next++;
        /* The code around a counter's sample is one piece. */
        if (event->kind == EVENT_COUNTER && next < excerpt->count)
            continue;
        bool wanted = event->end >= query->from;
        struct piece piece = {.begin = now,
                              .end = event->begin,
                              .share = 1,
                              .index = excerpt->first + at,
                              .events = event};
        if (event->kind == EVENT_GAP)
            visit_blank(PIECE_MISSING, now, event->end, piece.index, visit, context);
        else if (wanted && piece.end > now)
            visit_owned(query, piece, &stack, visit, context);
        piece.begin = MAX(now, event->begin);
        piece.end = now = MAX(now, event->end);
        site_stack_follow(&stack, event);
        piece.calls = event_calls(event->kind, event->flags & ~EVENT_CONTINUES, event->number);
        if (!wanted || !piece.calls)
            continue;
        piece.kind = model->site_activity[event->site] ? PIECE_CALL : PIECE_CODE;
        piece.site = event->site;
        piece.event_count = next - at;
        /* A call that a block's end cut in two was counted there. */
        piece.calls *= event->kind == EVENT_POLLS || !(event->flags & EVENT_CONTINUES);
        if (event->kind == EVENT_POLLS)
            visit_polls(query, piece, &stack, visit, context);
        else
            visit_owned(query, piece, &stack, visit, context);
    }
    return excerpt;
}
