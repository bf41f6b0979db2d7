/* Puts one thread's enters, leaves and what happened between them together into records, as
 * trace/event.h wants them: flat, with runs of failed polls folded. It mends bad nesting and time
 * that runs backwards. */
#pragma once

#include "trace/builder.h"

struct open_call {
    uint32_t region; /* what its leave will name */
    uint16_t site;
    enum function_id function;
    uint64_t begin;
    uint32_t calls; /* that it stands for, if it is a failed poll */
    bool entered;   /* its EVENT_ENTER is out */
    size_t first_part;
};

struct assembler {
    struct builder *builder;
    uint32_t stream;
    uint64_t now;
    ARRAY(struct open_call) open;
    ARRAY(struct record) parts;    /* of the open MPI calls */
    ARRAY(struct record) deferred; /* counters and gaps from inside a call */
    ARRAY(struct record) polls;    /* the current run, by site */
    ARRAY(struct record) ready;
};

void assembler_enter(struct assembler *assembler, struct open_call call);

/* Also closes whatever is open inside the region. Does nothing if the region is not open. */
void assembler_leave(struct assembler *assembler, uint32_t region, uint64_t time);

/* The innermost open call or region, or NULL. */
const struct open_call *assembler_top(const struct assembler *assembler);

/* Something that the innermost call did, which must be an MPI call. Site and times are set here. */
void assembler_add_part(struct assembler *assembler, struct record part);

/* A counter or a gap, at `instant.begin`. */
void assembler_add_instant(struct assembler *assembler, struct record instant);

/* Closes what is open, and frees the arrays. */
void assembler_finish(struct assembler *assembler);
