#include "viewer/pieces.h"

void visit_tail_pieces(const struct query *query, uint32_t index, piece_visitor *visit,
                       void *context)
{
    const struct model *model = query->model;
    const struct trace_stream *stream = model_stream(model, index);
    const struct trace_process *process = &model->trace->processes.items[stream->process];
    int64_t now = block_start(model, index, stream->blocks.count);
    int64_t death = process->exit_time != TIME_NEVER
                        ? process->exit_time
                        : model->trace->nodes.items[process->node].last_seen;
    bool in_call = stream->last_site && stream->last_end == TIME_NEVER;
    bool cut_short = !stream->thread && process->finalize_end == TIME_NEVER;
    static const struct site_stack outside;

    /* The totals know of the last call even if the events do not. Their times are finer. */
    const int64_t rounding_ns = 1000;
    if (stream->last_site && !in_call && stream->last_end - rounding_ns > now) {
        visit_blank(PIECE_MISSING, now, stream->last_end, 0, visit, context);
        now = stream->last_end;
    }
    int64_t code_end = in_call ? stream->last_begin : cut_short ? death : now;
    if (code_end > now) {
        if (stream->blocks.count)
            visit_owned(query, (struct piece){.begin = now, .end = code_end, .share = 1}, &outside,
                        visit, context);
        else
            visit_blank(PIECE_MISSING, now, code_end, 0, visit, context);
        now = code_end;
    }
    if (in_call && death > now) {
        struct piece call = {.kind = PIECE_CALL,
                             .begin = now,
                             .end = death,
                             .share = 1,
                             .site = stream->last_site,
                             .calls = 1};
        visit_owned(query, call, &outside, visit, context);
        now = death;
    }
    visit_blank(PIECE_ABSENT, now, INT64_MAX, 0, visit, context);
}
