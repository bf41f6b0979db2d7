#include "summarizer/convert/formats/otf2_writer.h"

#define CREATOR "slurm-itac"

/* The process being written. */
struct process_writer {
    struct otf2_writer *writer;
    uint32_t process;
    ARRAY(OTF2_EvtWriter *) threads;
    OTF2_AttributeList *attributes;
    struct map requests;      /* a place in `open`, plus one */
    ARRAY(struct event) open; /* how each request began */
    ARRAY(size_t) free_places;
    uint64_t operations;
    OTF2_CollectiveOp operation_of[FUNCTION_COUNT];

    OTF2_EvtWriter *out; /* for the current step */
    OTF2_TimeStamp time;
};

static OTF2_CollectiveOp find_operation(enum function_id function)
{
    /* A name comes before those that it contains. */
    static const struct {
        const char *part;
        OTF2_CollectiveOp operation;
    } known[] = {
        {"bcast", OTF2_COLLECTIVE_OP_BCAST},
        {"allgatherv", OTF2_COLLECTIVE_OP_ALLGATHERV},
        {"allgather", OTF2_COLLECTIVE_OP_ALLGATHER},
        {"gatherv", OTF2_COLLECTIVE_OP_GATHERV},
        {"gather", OTF2_COLLECTIVE_OP_GATHER},
        {"reduce_scatter_block", OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK},
        {"reduce_scatter", OTF2_COLLECTIVE_OP_REDUCE_SCATTER},
        {"scatterv", OTF2_COLLECTIVE_OP_SCATTERV},
        {"scatter", OTF2_COLLECTIVE_OP_SCATTER},
        {"alltoallv", OTF2_COLLECTIVE_OP_ALLTOALLV},
        {"alltoallw", OTF2_COLLECTIVE_OP_ALLTOALLW},
        {"alltoall", OTF2_COLLECTIVE_OP_ALLTOALL},
        {"allreduce", OTF2_COLLECTIVE_OP_ALLREDUCE},
        {"reduce", OTF2_COLLECTIVE_OP_REDUCE},
        {"exscan", OTF2_COLLECTIVE_OP_EXSCAN},
        {"scan", OTF2_COLLECTIVE_OP_SCAN},
        {"free", OTF2_COLLECTIVE_OP_DESTROY_HANDLE},
        {"close", OTF2_COLLECTIVE_OP_DESTROY_HANDLE},
        {"disconnect", OTF2_COLLECTIVE_OP_DESTROY_HANDLE},
        {"open", OTF2_COLLECTIVE_OP_CREATE_HANDLE},
        {"win_create", OTF2_COLLECTIVE_OP_CREATE_HANDLE},
        {"win_allocate", OTF2_COLLECTIVE_OP_CREATE_HANDLE_AND_ALLOCATE},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strcasestr(function_table[function].name, known[i].part))
            return known[i].operation;
    return function_table[function].group == GROUP_COMMUNICATOR ? OTF2_COLLECTIVE_OP_CREATE_HANDLE
                                                                : OTF2_COLLECTIVE_OP_BARRIER;
}

static const struct trace_comm *comm_of(const struct process_writer *own, const struct event *event)
{
    return &own->writer->excerpt->trace->comms.items[event->comm];
}

static uint32_t handle_of(const struct process_writer *own, const struct event *event)
{
    OTF2_CommRef comm = otf2_use_comm(own->writer, event->comm);
    return own->writer->comms.items[comm].handle;
}

static void open_request(struct process_writer *own, const struct event *event)
{
    size_t place = map_get(&own->requests, event->request);
    if (!place)
        place = own->free_places.count ? own->free_places.items[--own->free_places.count]
                                       : own->open.count + 1;
    *ARRAY_AT(own->open, place - 1) = *event;
    map_put(&own->requests, event->request, place);
}

/* NULL if its start was not written. */
static const struct event *close_request(struct process_writer *own, uint32_t request)
{
    size_t place = request ? map_take(&own->requests, request) : 0;
    if (!place)
        return NULL;
    *ARRAY_ADD(own->free_places) = place;
    return &own->open.items[place - 1];
}

static void write_send(struct process_writer *own, const struct event *event)
{
    OTF2_CommRef comm = otf2_use_comm(own->writer, event->comm);
    uint32_t peer = otf2_rank(own->writer, event->comm, event->peer), tag = (uint32_t)event->tag;
    if (!event->request) {
        OTF2_EvtWriter_MpiSend(own->out, NULL, own->time, peer, comm, tag, event->bytes);
        return;
    }
    OTF2_EvtWriter_MpiIsend(own->out, NULL, own->time, peer, comm, tag, event->bytes,
                            event->request);
    open_request(own, event);
}

static void write_receive(struct process_writer *own, const struct call_part *part)
{
    const struct event *event = &part->event;
    bool posted = close_request(own, event->request);
    if (!part->pair) {
        if (posted) /* the one way to end a request with no message */
            OTF2_EvtWriter_MpiRequestCancelled(own->out, NULL, own->time, event->request);
        return;
    }
    OTF2_CommRef comm = otf2_use_comm(own->writer, event->comm);
    uint32_t peer = otf2_rank(own->writer, event->comm, event->peer), tag = (uint32_t)event->tag;
    if (posted)
        OTF2_EvtWriter_MpiIrecv(own->out, NULL, own->time, peer, comm, tag, event->bytes,
                                event->request);
    else
        OTF2_EvtWriter_MpiRecv(own->out, NULL, own->time, peer, comm, tag, event->bytes);
}

static void begin_collective(struct process_writer *own, const struct event *event)
{
    if (event->request) {
        OTF2_EvtWriter_NonBlockingCollectiveRequest(own->out, NULL, own->time, event->request);
        open_request(own, event);
    } else if (comm_of(own, event)->kind == COMM_WINDOW) {
        OTF2_EvtWriter_RmaCollectiveBegin(own->out, NULL, own->time);
    } else {
        OTF2_EvtWriter_MpiCollectiveBegin(own->out, NULL, own->time);
    }
}

/* The trace has one size for a rank's share of a collective: what it puts in, or what it gets out
 * of a broadcast or scatter. */
static void end_collective(struct process_writer *own, const struct event *event)
{
    enum function_id function = comm_of(own, event)->kind == COMM_PERSISTENT
                                    ? function_find(comm_of(own, event)->name)
                                    : excerpt_function_of(own->writer->excerpt, event->site);
    OTF2_CollectiveOp operation = own->operation_of[function];
    bool gets = function_table[function].pattern == PATTERN_ONE_TO_ALL;
    uint64_t sent = gets && event->peer != (int32_t)own->process ? 0 : event->bytes;
    uint64_t received = gets || operation == OTF2_COLLECTIVE_OP_ALLREDUCE ? event->bytes : 0;
    OTF2_CommRef comm = otf2_use_comm(own->writer, event->comm);
    uint32_t root = comm_of(own, event)->remote_size && event->peer == (int32_t)own->process
                        ? OTF2_COLLECTIVE_ROOT_SELF
                        : otf2_rank(own->writer, event->comm, event->peer);
    if (event->request)
        OTF2_EvtWriter_NonBlockingCollectiveComplete(own->out, NULL, own->time, operation, comm,
                                                     root, sent, received, event->request);
    else if (comm_of(own, event)->kind == COMM_WINDOW)
        OTF2_EvtWriter_RmaCollectiveEnd(own->out, NULL, own->time, operation,
                                        OTF2_RMA_SYNC_LEVEL_PROCESS, handle_of(own, event), root,
                                        sent, received);
    else
        OTF2_EvtWriter_MpiCollectiveEnd(own->out, NULL, own->time, operation, comm, root, sent,
                                        received);
}

static void end_request(struct process_writer *own, const struct event *event)
{
    const struct event *open = close_request(own, event->request);
    if (!open)
        return;
    if (event->kind == EVENT_CANCELLED || open->kind == EVENT_RECV_POST)
        OTF2_EvtWriter_MpiRequestCancelled(own->out, NULL, own->time, event->request);
    else if (open->kind == EVENT_SEND)
        OTF2_EvtWriter_MpiIsendComplete(own->out, NULL, own->time, event->request);
    else
        end_collective(own, open);
}

static void write_access(struct process_writer *own, const struct event *event)
{
    if (comm_of(own, event)->kind != COMM_WINDOW ||
        !excerpt_has_peer(own->writer->excerpt, event->peer))
        return;
    OTF2_RmaWinRef window = handle_of(own, event);
    (event->kind == EVENT_PUT ? OTF2_EvtWriter_RmaPut : OTF2_EvtWriter_RmaGet)(
        own->out, NULL, own->time, window, otf2_rank(own->writer, event->comm, event->peer),
        event->bytes, ++own->operations);
    OTF2_EvtWriter_RmaOpCompleteNonBlocking(own->out, NULL, own->time, window, own->operations);
}

static void write_start(struct process_writer *own, const struct call_part *part)
{
    const struct event *event = &part->event;
    if (event->kind == EVENT_SEND && part->pair) {
        write_send(own, event);
    } else if (event->kind == EVENT_COLLECTIVE && part->pair) {
        begin_collective(own, event);
    } else if (event->kind == EVENT_RECV_POST && event->request && event->peer != PEER_NONE) {
        OTF2_EvtWriter_MpiIrecvRequest(own->out, NULL, own->time, event->request);
        open_request(own, event);
    } else if (event->kind == EVENT_PUT || event->kind == EVENT_GET) {
        write_access(own, event);
    } else if ((event->kind == EVENT_READ || event->kind == EVENT_WRITE) &&
               comm_of(own, event)->kind == COMM_FILE) {
        OTF2_EvtWriter_IoOperationBegin(
            own->out, NULL, own->time, handle_of(own, event),
            event->kind == EVENT_READ ? OTF2_IO_OPERATION_MODE_READ : OTF2_IO_OPERATION_MODE_WRITE,
            OTF2_IO_OPERATION_FLAG_NONE, event->bytes, (uint64_t)event->begin);
    }
}

static void write_end(struct process_writer *own, const struct call_part *part)
{
    const struct event *event = &part->event;
    if (event_is_receive(event))
        write_receive(own, part);
    else if (event->kind == EVENT_COLLECTIVE && part->pair && !event->request)
        end_collective(own, event);
    else if (event->kind == EVENT_DONE || event->kind == EVENT_CANCELLED)
        end_request(own, event);
    else if ((event->kind == EVENT_READ || event->kind == EVENT_WRITE) &&
             comm_of(own, event)->kind == COMM_FILE)
        OTF2_EvtWriter_IoOperationComplete(own->out, NULL, own->time, handle_of(own, event),
                                           event->bytes, (uint64_t)event->begin);
}

static void add_attribute(struct process_writer *own, enum attribute attribute, uint32_t value)
{
    OTF2_AttributeList_AddAttribute(own->attributes, attribute, attribute_table[attribute].type,
                                    (OTF2_AttributeValue){.uint32 = value});
}

static void write_enter(struct process_writer *own, const struct step *step)
{
    struct otf2_writer *writer = own->writer;
    const struct excerpt_site *site = &writer->excerpt->sites[step->site];
    if (site->place >= 0)
        add_attribute(own, ATTRIBUTE_PLACE, (uint32_t)site->place);
    if (site->caller >= 0)
        add_attribute(own, ATTRIBUTE_CALLER, writer->callers[site->caller]);
    if (step->calls > 1)
        add_attribute(own, ATTRIBUTE_CALLS, step->calls);
    ARRAY_EACH (part, step->parts) {
        const struct event *probe = &part->event;
        if (probe->kind != EVENT_PROBE || !probe->comm ||
            !excerpt_has_peer(writer->excerpt, probe->peer))
            continue;
        add_attribute(own, ATTRIBUTE_PROBED_COMM, otf2_use_comm(writer, probe->comm));
        add_attribute(own, ATTRIBUTE_PROBED_SENDER, otf2_rank(writer, probe->comm, probe->peer));
        add_attribute(own, ATTRIBUTE_PROBED_TAG, (uint32_t)probe->tag);
        break;
    }
    OTF2_EvtWriter_Enter(own->out, own->attributes, own->time, site->name);
}

static void write_step(struct process_writer *own, const struct step *step)
{
    const struct excerpt *excerpt = own->writer->excerpt;
    if (step->kind == STEP_ENTER)
        write_enter(own, step);
    if (step->is_first)
        ARRAY_EACH (part, step->parts)
            write_start(own, part);
    if (step->kind == STEP_LEAVE) {
        ARRAY_EACH (part, step->parts)
            write_end(own, part);
        OTF2_EvtWriter_Leave(own->out, NULL, own->time, excerpt->sites[step->site].name);
    } else if (step->kind == STEP_COUNTER) {
        OTF2_EvtWriter_Metric(own->out, NULL, own->time, excerpt->sites[step->site].name, 1,
                              &(OTF2_Type){OTF2_TYPE_DOUBLE},
                              &(OTF2_MetricValue){.floating_point = step->value});
    } else if (step->kind == STEP_GAP) {
        OTF2_EvtWriter_MeasurementOnOff(own->out, NULL, (uint64_t)(step->begin - excerpt->origin),
                                        OTF2_MEASUREMENT_OFF);
        OTF2_EvtWriter_MeasurementOnOff(own->out, NULL, own->time, OTF2_MEASUREMENT_ON);
    }
}

/* Returns the first step of a later process, or NULL at the end. */
static const struct step *write_process(struct process_writer *own, struct walk *walk,
                                        const struct step *step)
{
    struct otf2_writer *writer = own->writer;
    const struct excerpt *excerpt = writer->excerpt;
    const struct trace_process *process = &excerpt->trace->processes.items[own->process];
    if (!process->stream_count)
        return step;
    uint32_t first_location = excerpt->stream_index[process->first_stream];
    for (uint32_t thread = 0; thread < process->stream_count; thread++)
        *ARRAY_AT(own->threads, thread) =
            OTF2_Archive_GetEvtWriter(writer->archive, first_location + thread);
    bool has_begun = false;
    for (; step && step->stream - process->first_stream < process->stream_count;
         step = walk_while(walk, !otf2_error())) {
        own->out = own->threads.items[step->stream - process->first_stream];
        own->time = (uint64_t)(step->time - excerpt->origin);
        if (!has_begun)
            OTF2_EvtWriter_ProgramBegin(own->threads.items[0], NULL, own->time, writer->program, 0,
                                        NULL);
        has_begun = true;
        write_step(own, step);
    }
    if (has_begun)
        OTF2_EvtWriter_ProgramEnd(own->threads.items[0], NULL, own->time, OTF2_UNDEFINED_INT64);
    for (uint32_t thread = 0; thread < process->stream_count; thread++) {
        OTF2_EvtWriter_GetNumberOfEvents(own->threads.items[thread],
                                         &writer->event_counts[first_location + thread]);
        OTF2_Archive_CloseEvtWriter(writer->archive, own->threads.items[thread]);
    }
    return step;
}

static void write_events(struct otf2_writer *writer, struct pairing *pairing)
{
    struct excerpt *excerpt = writer->excerpt;
    struct process_writer own = {.writer = writer, .attributes = OTF2_AttributeList_New()};
    for (int function = FUNCTION_FIRST_MPI; function < FUNCTION_COUNT; function++)
        own.operation_of[function] = find_operation(function);
    OTF2_Archive_OpenEvtFiles(writer->archive);
    struct walk *walk = walk_by_process(excerpt, pairing);
    const struct step *step = walk_next(walk);
    ARRAY_EACH (process, excerpt->processes) {
        own.process = *process;
        step = write_process(&own, walk, step);
        map_free(&own.requests);
        own.open.count = own.free_places.count = 0;
    }
    otf2_write_sampled(writer);
    OTF2_Archive_CloseEvtFiles(writer->archive);
    OTF2_AttributeList_Delete(own.attributes);
    ARRAY_FREE(own.threads);
    ARRAY_FREE(own.open);
    ARRAY_FREE(own.free_places);
}

/* Readers expect one for each location, though ours are empty. */
static void write_local_definitions(struct otf2_writer *writer)
{
    OTF2_Archive_OpenDefFiles(writer->archive);
    for (size_t location = 0; location < writer->excerpt->streams.count + writer->extras.count;
         location++)
        OTF2_Archive_CloseDefWriter(writer->archive,
                                    OTF2_Archive_GetDefWriter(writer->archive, location));
    OTF2_Archive_CloseDefFiles(writer->archive);
}

#pragma GCC diagnostic ignored "-Wunused-parameter" /* the library fixes the signatures */

static OTF2_FlushType always_flush(void *data, OTF2_FileType type, OTF2_LocationRef location,
                                   void *caller, bool final)
{
    return OTF2_FLUSH;
}

/* Refusing a second chunk makes the library write the first. Left alone, it holds 128 MiB. */
static void *allocate_one_chunk(void *data, OTF2_FileType type, OTF2_LocationRef location,
                                void **chunk, uint64_t size)
{
    return *chunk ? NULL : (*chunk = malloc(size));
}

static void free_chunk(void *data, OTF2_FileType type, OTF2_LocationRef location, void **chunk,
                       bool final)
{
    free(*chunk);
    *chunk = NULL;
}

static bool write_otf2(const struct conversion *conversion, struct failure *why)
{
    static const OTF2_FlushCallbacks flushing = {.otf2_pre_flush = always_flush};
    static const OTF2_MemoryCallbacks memory = {allocate_one_chunk, free_chunk};
    enum { BYTES_A_MEMBER = 10 };
    struct excerpt *excerpt = conversion->excerpt;
    uint64_t largest_definition = OTF2_CHUNK_SIZE_MIN + excerpt->streams.count * BYTES_A_MEMBER;
    otf2_clear_error();
    struct otf2_writer writer = {
        .excerpt = excerpt,
        .archive =
            OTF2_Archive_Open(conversion->folder, basename(conversion->stem), OTF2_FILEMODE_WRITE,
                              OTF2_CHUNK_SIZE_MIN, MIN(largest_definition, OTF2_CHUNK_SIZE_MAX),
                              OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE),
    };
    if (!writer.archive)
        return fail(why, "%s", otf2_error() ?: "the OTF2 library failed");
    OTF2_Archive_SetFlushCallbacks(writer.archive, &flushing, NULL);
    OTF2_Archive_SetMemoryCallbacks(writer.archive, &memory, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(writer.archive);
    OTF2_Archive_SetCreator(writer.archive, CREATOR " " ITAC_VERSION);
    writer.definitions = OTF2_Archive_GetGlobalDefWriter(writer.archive);
    writer.event_counts = allocate(excerpt->streams.count, sizeof *writer.event_counts);
    otf2_define_names(&writer);
    write_events(&writer, conversion->pairing);
    otf2_define_processes(&writer);
    write_local_definitions(&writer);
    OTF2_Archive_Close(writer.archive);
    map_free(&writer.strings);
    map_free(&writer.groups);
    map_free(&writer.ranks);
    TABLE_FREE(writer.comms);
    ARRAY_FREE(writer.extras);
    free(writer.callers);
    free(writer.event_counts);
    return !otf2_error() || fail(why, "%s", otf2_error());
}

static bool is_ours(const char *folder)
{
    char *anchor = format_text("%s/traces.otf2", folder), *creator = NULL;
    otf2_clear_error();
    OTF2_Reader *reader = OTF2_Reader_Open(anchor);
    if (reader) {
        OTF2_Reader_GetCreator(reader, &creator);
        OTF2_Reader_Close(reader);
    }
    bool ours = creator && strncmp(creator, CREATOR, strlen(CREATOR)) == 0;
    free(creator);
    free(anchor);
    return ours;
}

TRACE_FORMAT(.name = "otf2", .extension = ".otf2", .layout = LAYOUT_ARCHIVE, .write = write_otf2,
             .holds_samples = true, .may_replace = is_ours)
