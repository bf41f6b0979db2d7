/* What all collective calls share, those that make communicators, windows and files included. */
#pragma once

#include "collector/transfers.h"

struct collective {
    struct comm *comm;
    int32_t root;
    uint32_t number;
};

/* Numbers and times the call, and leaves it to be recorded and closed. */
ALWAYS_INLINE word collective_through(struct call *call, struct collective *collective)
{
    collective->number = comm_next_collective(collective->comm);
    if (!(call->frame->entry->form & (FORM_REQUEST | FORM_PERSISTENT)))
        call_await(call, (struct awaited){EVENT_COLLECTIVE, collective->comm->id, collective->root,
                                          0, collective->number, 0});
    call_begin(call);
    word result = forward_some(call->frame, call->frame->entry->arity);
    call_end(call);
    if (!succeeded(result) && collective->number && !error_took_message((int)result))
        collective->comm->collectives--;
    return result;
}

/* Returns the id of its request, if it has one. */
ALWAYS_INLINE uint32_t collective_record(struct call *call, struct collective collective,
                                         uint64_t bytes)
{
    uint32_t request = 0;
    if (call->frame->entry->form & FORM_REQUEST)
        request = request_follow(call, EVENT_COLLECTIVE, collective.comm->id, collective.root, 0,
                                 collective.number);
    site_count_bytes(call->site, bytes);
    call_put(call, (struct record){.kind = EVENT_COLLECTIVE,
                                   .comm = collective.comm->id,
                                   .peer = collective.root,
                                   .number = collective.number,
                                   .request = request,
                                   .bytes = bytes});
    return request;
}
