/* The first Open Trace Format, with a file for each process. Its tokens start at 1. */
#include "summarizer/convert/convert.h"

#include <errno.h>
#include <otf.h>

enum { DEFINITIONS_STREAM, OPEN_FILES = 4, MPI_FUNCTIONS = 1, USER_FUNCTIONS, COUNTERS = 1 };

struct otf {
    struct excerpt *excerpt;
    const char *stem;
    OTF_FileManager *files;
    OTF_WStream *out;
    uint32_t process; /* that `out` is for, plus one */
    bool *uses_comm;
    bool *is_collective; /* by name */
    bool written;        /* so far */
};

static uint32_t thread_token(const struct otf *otf, uint32_t stream)
{
    return otf->excerpt->stream_index[stream] + 1;
}

static uint32_t process_token(const struct otf *otf, int32_t process)
{
    if (!excerpt_has_peer(otf->excerpt, process))
        return 0;
    return thread_token(otf, otf->excerpt->trace->processes.items[process].first_stream);
}

/* Groups and processes share their tokens. */
static uint32_t comm_token(struct otf *otf, uint32_t comm)
{
    otf->uses_comm[comm] = true;
    return (uint32_t)otf->excerpt->streams.count + comm;
}

static void switch_file(struct otf *otf, uint32_t id)
{
    if (otf->out)
        otf->written &= OTF_WStream_close(otf->out) != 0;
    otf->out = OTF_WStream_open(otf->stem, id, otf->files);
    otf->process = id;
}

/* The format has no escapes. */
static const char *unquoted(char *text)
{
    for (char *quote = text; (quote = strchr(quote, '"'));)
        *quote = '\'';
    return text;
}

static bool write_part(struct otf *otf, const struct step *step, const struct call_part *part)
{
    const struct event *event = &part->event;
    const struct excerpt_site *site = &otf->excerpt->sites[step->site];
    uint64_t time = (uint64_t)(step->time - otf->excerpt->origin);
    uint32_t own = thread_token(otf, step->stream), peer = process_token(otf, event->peer);
    uint32_t comm = comm_token(otf, event->comm), length = (uint32_t)MIN(event->bytes, UINT32_MAX);
    bool leaving = step->kind == STEP_LEAVE, written = true;
    /* A send names the receiver's process, not its thread, so both ends must do the same. */
    uint32_t process = process_token(otf, (int32_t)otf->process - 1);
    uint64_t id = key_of(event->comm, event->number);
    otf->is_collective[site->name] |= event->kind == EVENT_COLLECTIVE;
    if (event->kind == EVENT_SEND && step->is_first)
        return OTF_WStream_writeSendMsg(otf->out, time, process, peer, comm, (uint32_t)event->tag,
                                        length, 0);
    if (event_is_receive(event) && leaving)
        return OTF_WStream_writeRecvMsg(otf->out, time, process, peer, comm, (uint32_t)event->tag,
                                        length, 0);
    if (event->kind == EVENT_COLLECTIVE && step->is_first)
        written = OTF_WStream_writeBeginCollectiveOperation(otf->out, time, own, site->name + 1, id,
                                                            comm, peer, event->bytes, 0, 0);
    if (event->kind == EVENT_COLLECTIVE && leaving)
        written &= OTF_WStream_writeEndCollectiveOperation(otf->out, time, own, id) != 0;
    return written;
}

static bool write_step(struct otf *otf, const struct step *step)
{
    const struct excerpt_site *site = &otf->excerpt->sites[step->site];
    uint64_t time = (uint64_t)(step->time - otf->excerpt->origin), bits;
    uint32_t own = thread_token(otf, step->stream);
    bool written =
        step->kind != STEP_ENTER ||
        OTF_WStream_writeEnter(otf->out, time, site->name + 1, own, (uint32_t)(site->place + 1));
    ARRAY_EACH (part, step->parts)
        written = written && (!part->pair || write_part(otf, step, part));
    if (step->kind == STEP_LEAVE)
        return written && OTF_WStream_writeLeave(otf->out, time, site->name + 1, own, 0);
    memcpy(&bits, &step->value, sizeof bits);
    return step->kind == STEP_COUNTER
               ? OTF_WStream_writeCounter(otf->out, time, own, site->name + 1, bits)
               : written;
}

static uint32_t collective_type(enum function_pattern pattern)
{
    return pattern == PATTERN_BARRIER      ? OTF_COLLECTIVE_TYPE_BARRIER
           : pattern == PATTERN_ONE_TO_ALL ? OTF_COLLECTIVE_TYPE_ONE2ALL
           : pattern == PATTERN_ALL_TO_ONE ? OTF_COLLECTIVE_TYPE_ALL2ONE
           : pattern == PATTERN_ALL_TO_ALL ? OTF_COLLECTIVE_TYPE_ALL2ALL
                                           : OTF_COLLECTIVE_TYPE_UNKNOWN;
}

static void define_names(struct otf *otf)
{
    const struct excerpt *excerpt = otf->excerpt;
    OTF_WStream_writeDefFunctionGroup(otf->out, MPI_FUNCTIONS, "MPI");
    OTF_WStream_writeDefFunctionGroup(otf->out, USER_FUNCTIONS, "Application");
    for (uint32_t i = 0; i < excerpt->places.count; i++) {
        OTF_WStream_writeDefSclFile(otf->out, i + 1, unquoted(excerpt->places.items[i].file));
        OTF_WStream_writeDefScl(otf->out, i + 1, i + 1, excerpt->places.items[i].line);
    }
    for (uint32_t i = 0; i < excerpt->names.count; i++) {
        const struct excerpt_name *name = &excerpt->names.items[i];
        OTF_WStream_writeDefFunction(
            otf->out, i + 1, unquoted(name->text),
            name->function >= FUNCTION_FIRST_MPI ? MPI_FUNCTIONS : USER_FUNCTIONS, 0);
        if (otf->is_collective[i])
            OTF_WStream_writeDefCollectiveOperation(
                otf->out, i + 1, name->text,
                collective_type(function_table[name->function].pattern));
    }
    OTF_WStream_writeDefCounterGroup(otf->out, COUNTERS, "Counters");
    for (uint32_t i = 0; i < excerpt->counters.count; i++)
        OTF_WStream_writeDefCounter(otf->out, i + 1, unquoted(excerpt->counters.items[i].text),
                                    OTF_COUNTER_TYPE_ABS | OTF_COUNTER_SCOPE_POINT |
                                        OTF_COUNTER_VARTYPE_DOUBLE,
                                    COUNTERS, "");
}

static void define_comm(struct otf *otf, uint32_t comm)
{
    ARRAY(uint32_t) tokens = {0};
    const struct trace_comm *known = &otf->excerpt->trace->comms.items[comm];
    for (uint32_t i = 0; i < known->size + known->remote_size; i++)
        if (excerpt_has_peer(otf->excerpt, known->members[i]))
            *ARRAY_ADD(tokens) = process_token(otf, known->members[i]);
    char *name = excerpt_comm_name(otf->excerpt, comm);
    OTF_WStream_writeDefProcessGroup(otf->out, comm_token(otf, comm), unquoted(name),
                                     (uint32_t)tokens.count, tokens.items);
    free(name);
    ARRAY_FREE(tokens);
}

static void write_definitions(struct otf *otf)
{
    const struct excerpt *excerpt = otf->excerpt;
    switch_file(otf, DEFINITIONS_STREAM);
    OTF_WStream_writeOtfVersion(otf->out);
    OTF_WStream_writeDefCreator(otf->out, "slurm-itac " ITAC_VERSION);
    OTF_WStream_writeDefTimerResolution(otf->out, NS_PER_SECOND);
    OTF_WStream_writeDefTimeRange(otf->out, (uint64_t)(excerpt->begin - excerpt->origin),
                                  (uint64_t)(excerpt->end - excerpt->origin), NULL);
    OTF_MasterControl *master = OTF_MasterControl_new(otf->files);
    ARRAY_EACH (index, excerpt->streams) {
        const struct trace_stream *stream = &excerpt->trace->streams.items[*index];
        OTF_WStream_writeDefProcess(
            otf->out, thread_token(otf, *index), excerpt_stream_name(excerpt, "Rank", *index).text,
            stream->thread ? process_token(otf, (int32_t)stream->process) : 0);
        OTF_MasterControl_append(master, stream->process + 1, thread_token(otf, *index));
    }
    for (uint32_t comm = 1; comm < excerpt->trace->comms.count; comm++)
        if (otf->uses_comm[comm])
            define_comm(otf, comm);
    define_names(otf);
    otf->written &= OTF_WStream_close(otf->out) != 0;
    otf->written &= OTF_MasterControl_write(master, otf->stem) != 0;
    OTF_MasterControl_close(master);
}

static bool write_otf(const struct conversion *conversion, struct failure *why)
{
    struct excerpt *excerpt = conversion->excerpt;
    struct otf otf = {
        .excerpt = excerpt,
        .stem = conversion->stem,
        .files = OTF_FileManager_open(OPEN_FILES),
        .uses_comm = allocate(excerpt->trace->comms.count, sizeof(bool)),
        .is_collective = allocate(excerpt->names.count, sizeof(bool)),
        .written = true,
    };
    struct walk *walk = walk_by_process(excerpt, conversion->pairing);
    for (const struct step *step; (step = walk_while(walk, otf.written));) {
        uint32_t process = excerpt->trace->streams.items[step->stream].process + 1;
        if (process != otf.process)
            switch_file(&otf, process);
        otf.written &= write_step(&otf, step);
    }
    int error = otf.written ? 0 : errno;
    write_definitions(&otf);
    error = error ?: errno;
    OTF_FileManager_close(otf.files);
    free(otf.uses_comm);
    free(otf.is_collective);
    return otf.written || fail(why, "%s", error ? strerror(error) : "the OTF library failed");
}

TRACE_FORMAT(.name = "otf", .extension = ".otf", .layout = LAYOUT_FILES, .write = write_otf)
