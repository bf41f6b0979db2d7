/* Paraver's records, sorted by time. States and event types have Extrae's numbers, so that the
 * configurations that come with Paraver apply. */
#include "summarizer/convert/convert.h"
#include "summarizer/convert/print.h"
#include "summarizer/report/report.h"

enum state {
    STATE_IDLE,
    STATE_RUNNING,
    STATE_RECEIVE = 3,
    STATE_SEND,
    STATE_SYNCHRONISE,
    STATE_TEST,
    STATE_WAIT = 8,
    STATE_START_SEND = 10,
    STATE_START_RECEIVE,
    STATE_IO,
    STATE_COLLECTIVE,
    STATE_NOT_RECORDED,
    STATE_OTHER,
    STATE_SEND_RECEIVE,
    STATE_COUNT
};

static const struct {
    const char *name, *colour;
} states[STATE_COUNT] = {
    [STATE_IDLE] = {"Idle", "117,195,255"},
    [STATE_RUNNING] = {"Running", "0,0,255"},
    [STATE_RECEIVE] = {"Waiting a message", "255,0,0"},
    [STATE_SEND] = {"Blocking Send", "255,0,174"},
    [STATE_SYNCHRONISE] = {"Synchronization", "179,0,0"},
    [STATE_TEST] = {"Test/Probe", "0,255,0"},
    [STATE_WAIT] = {"Wait/WaitAll", "235,0,0"},
    [STATE_START_SEND] = {"Immediate Send", "255,0,255"},
    [STATE_START_RECEIVE] = {"Immediate Receive", "100,100,177"},
    [STATE_IO] = {"I/O", "172,174,41"},
    [STATE_COLLECTIVE] = {"Group Communication", "255,144,26"},
    [STATE_NOT_RECORDED] = {"Tracing Disabled", "2,255,177"},
    [STATE_OTHER] = {"Others", "192,224,0"},
    [STATE_SEND_RECEIVE] = {"Send Receive", "66,66,66"},
};

enum event_type {
    TYPE_POINT_TO_POINT = 50000001,
    TYPE_COLLECTIVE,
    TYPE_OTHER_MPI,
    TYPE_ONE_SIDED,
    TYPE_IO,
    TYPE_POLLS = 50000300,
    TYPE_SENT = 50100001,
    TYPE_ROOT = 50100003,
    TYPE_COMM,
    TYPE_REGION = 60000019,
    TYPE_LINE = 80000001,
    TYPE_FIRST_COUNTER = 91000000,
};

/* Extrae's values; the other functions have ours, above OWN_VALUES. */
enum { OWN_VALUES = 1000 };
// clang-format off
static const uint8_t extrae_values[FUNCTION_COUNT] = {
    [FUNCTION_Send] = 1, [FUNCTION_Recv] = 2, [FUNCTION_Isend] = 3, [FUNCTION_Irecv] = 4,
    [FUNCTION_Wait] = 5, [FUNCTION_Waitall] = 6, [FUNCTION_Bcast] = 7, [FUNCTION_Barrier] = 8,
    [FUNCTION_Reduce] = 9, [FUNCTION_Allreduce] = 10, [FUNCTION_Alltoall] = 11,
    [FUNCTION_Alltoallv] = 12, [FUNCTION_Gather] = 13, [FUNCTION_Gatherv] = 14,
    [FUNCTION_Scatter] = 15, [FUNCTION_Scatterv] = 16, [FUNCTION_Allgather] = 17,
    [FUNCTION_Allgatherv] = 18, [FUNCTION_Comm_rank] = 19, [FUNCTION_Comm_size] = 20,
    [FUNCTION_Scan] = 30, [FUNCTION_Init] = 31, [FUNCTION_Finalize] = 32, [FUNCTION_Bsend] = 33,
    [FUNCTION_Ssend] = 34, [FUNCTION_Rsend] = 35, [FUNCTION_Test] = 39, [FUNCTION_Sendrecv] = 41,
    [FUNCTION_Waitany] = 59, [FUNCTION_Waitsome] = 60, [FUNCTION_Probe] = 61,
    [FUNCTION_Iprobe] = 62, [FUNCTION_Reduce_scatter] = 80, [FUNCTION_Start] = 123,
    [FUNCTION_Startall] = 124, [FUNCTION_Testall] = 125, [FUNCTION_Testany] = 126,
};
// clang-format on

struct name_code {
    uint32_t type, value;
    enum state state;
};

struct paraver_thread {
    char object[40]; /* ":CPU:APPLICATION:TASK:THREAD:" */
    size_t object_length;
    ARRAY(enum state) states; /* of the open calls */
};

struct paraver {
    struct excerpt *excerpt;
    struct printer *out;
    const struct far_end *receives;
    struct name_code *codes;        /* by name */
    struct paraver_thread *threads; /* by stream */
    ARRAY(uint32_t) nodes;          /* the first process of each */
    ARRAY(uint32_t) node_threads;
    uint32_t *node_of; /* by the trace's node: ours, from 1 */
};

static enum state state_of(const struct function_info *function)
{
    bool immediate = function->name[strlen("MPI_")] == 'I';
    if (function->group == GROUP_IO)
        return STATE_IO;
    if (function->group == GROUP_COLLECTIVE)
        return function->pattern == PATTERN_BARRIER ? STATE_SYNCHRONISE : STATE_COLLECTIVE;
    switch (function->group == GROUP_POINT_TO_POINT ? function->pattern : PATTERN_NONE) {
    case PATTERN_SEND:
    case PATTERN_SYNCHRONOUS_SEND:
    case PATTERN_BUFFERED_SEND:
        return immediate ? STATE_START_SEND : STATE_SEND;
    case PATTERN_RECEIVE:
        return immediate ? STATE_START_RECEIVE : STATE_RECEIVE;
    case PATTERN_SEND_RECEIVE:
        return STATE_SEND_RECEIVE;
    case PATTERN_PROBE:
    case PATTERN_TEST:
        return STATE_TEST;
    case PATTERN_WAIT_ALL:
    case PATTERN_WAIT_ANY:
        return STATE_WAIT;
    default:
        return STATE_OTHER;
    }
}

static struct name_code code_of(const struct excerpt *excerpt, uint32_t name)
{
    static const uint32_t types[GROUP_COUNT] = {[GROUP_POINT_TO_POINT] = TYPE_POINT_TO_POINT,
                                                [GROUP_COLLECTIVE] = TYPE_COLLECTIVE,
                                                [GROUP_ONE_SIDED] = TYPE_ONE_SIDED,
                                                [GROUP_IO] = TYPE_IO};
    enum function_id function = excerpt->names.items[name].function;
    if (function < FUNCTION_FIRST_MPI)
        return (struct name_code){TYPE_REGION, name + 1, STATE_RUNNING};
    return (struct name_code){types[function_table[function].group] ?: TYPE_OTHER_MPI,
                              extrae_values[function] ?: OWN_VALUES + function,
                              state_of(&function_table[function])};
}

/* Which core a thread ran on is not known, and CPU 0 says so. */
static void number_objects(struct paraver *paraver)
{
    const struct excerpt *excerpt = paraver->excerpt;
    ARRAY_EACH (index, excerpt->streams) {
        const struct trace_stream *stream = &excerpt->trace->streams.items[*index];
        uint32_t *node = &paraver->node_of[excerpt->trace->processes.items[stream->process].node];
        if (!*node) {
            *ARRAY_ADD(paraver->nodes) = stream->process;
            *node = (uint32_t)paraver->nodes.count;
        }
        ++*ARRAY_AT(paraver->node_threads, *node - 1);
        struct paraver_thread *thread = &paraver->threads[*index];
        thread->object_length = (size_t)snprintf(
            thread->object, sizeof thread->object,
            ":0:1:%u:%u:", excerpt->process_index[stream->process] + 1, stream->thread + 1);
    }
}

static bool is_listed(const struct excerpt *excerpt, uint32_t comm)
{
    const struct trace_comm *known = &excerpt->trace->comms.items[comm];
    for (uint32_t i = 0; i < known->size + known->remote_size; i++)
        if (excerpt_has_peer(excerpt, known->members[i]))
            return true;
    return false;
}

static void print_comms(struct paraver *paraver)
{
    const struct excerpt *excerpt = paraver->excerpt;
    uint32_t listed = 0;
    for (uint32_t comm = 1; comm < excerpt->trace->comms.count; comm++)
        listed += is_listed(excerpt, comm);
    print_field(paraver->out, ",", listed);
    for (uint32_t comm = 1; comm < excerpt->trace->comms.count; comm++) {
        if (!is_listed(excerpt, comm))
            continue;
        uint32_t counts[2];
        uint32_t *members[2] = {excerpt_members(excerpt, comm, 0, &counts[0]),
                                excerpt_members(excerpt, comm, 1, &counts[1])};
        print_format(paraver->out, "\nc:1:%u:%u", comm, counts[0] + counts[1]);
        for (int side = 0; side < 2; side++) {
            for (uint32_t i = 0; i < counts[side]; i++)
                print_field(paraver->out, ":", excerpt->process_index[members[side][i]] + 1);
            free(members[side]);
        }
    }
    print_text(paraver->out, "\n");
}

static void print_header(struct paraver *paraver)
{
    const struct excerpt *excerpt = paraver->excerpt;
    time_t start = excerpt->trace->start_realtime_ns / NS_PER_SECOND;
    char date[32] = "";
    strftime(date, sizeof date, "%d/%m/%Y at %H:%M", localtime_r(&start, &(struct tm){0}));
    print_format(paraver->out, "#Paraver (%s):%" PRId64 "_ns:%zu", date,
                 excerpt->end - excerpt->origin, paraver->nodes.count);
    ARRAY_EACH (threads, paraver->node_threads)
        print_field(paraver->out, threads == paraver->node_threads.items ? "(" : ",", *threads);
    print_field(paraver->out, "):1:", excerpt->processes.count);
    ARRAY_EACH (index, excerpt->processes) {
        const struct trace_process *process = &excerpt->trace->processes.items[*index];
        print_field(paraver->out, index == excerpt->processes.items ? "(" : ",",
                    process->stream_count);
        print_field(paraver->out, ":", paraver->node_of[process->node]);
    }
    print_text(paraver->out, ")");
    print_comms(paraver);
}

static void print_object(struct paraver *paraver, const char *before, uint32_t stream, int64_t time)
{
    print_text(paraver->out, before);
    print_bytes(paraver->out, paraver->threads[stream].object,
                paraver->threads[stream].object_length);
    print_number(paraver->out, (uint64_t)(time - paraver->excerpt->origin));
}

static void print_time(struct paraver *paraver, int64_t time)
{
    print_field(paraver->out, ":", (uint64_t)(time - paraver->excerpt->origin));
}

static void print_value(struct paraver *paraver, uint32_t type, uint64_t value)
{
    print_field(paraver->out, ":", type);
    print_field(paraver->out, ":", value);
}

static void print_state(struct paraver *paraver, const struct step *step)
{
    struct paraver_thread *thread = &paraver->threads[step->stream];
    if (step->kind == STEP_ENTER)
        *ARRAY_ADD(thread->states) = paraver->codes[paraver->excerpt->sites[step->site].name].state;
    thread->states.count -= step->kind == STEP_LEAVE;
    if (step->until == step->time)
        return;
    print_object(paraver, "1", step->stream, step->time);
    print_time(paraver, step->until);
    print_field(paraver->out, ":",
                step->before_gap       ? STATE_NOT_RECORDED
                : thread->states.count ? thread->states.items[thread->states.count - 1]
                                       : STATE_RUNNING);
    print_text(paraver->out, "\n");
}

static void print_enter(struct paraver *paraver, const struct step *step)
{
    const struct excerpt_site *site = &paraver->excerpt->sites[step->site];
    print_value(paraver, paraver->codes[site->name].type, paraver->codes[site->name].value);
    if (site->place >= 0 && paraver->codes[site->name].type != TYPE_REGION)
        print_value(paraver, TYPE_LINE, (uint32_t)site->place + 1);
    if (step->calls > 1)
        print_value(paraver, TYPE_POLLS, step->calls);
    ARRAY_EACH (part, step->parts)
        if (part->event.kind == EVENT_COLLECTIVE) {
            print_value(paraver, TYPE_SENT, part->event.bytes);
            print_value(paraver, TYPE_COMM, part->event.comm);
            if (part->event.peer ==
                (int32_t)paraver->excerpt->trace->streams.items[step->stream].process)
                print_value(paraver, TYPE_ROOT, 1);
        }
}

static void print_events(struct paraver *paraver, const struct step *step)
{
    uint32_t name = paraver->excerpt->sites[step->site].name;
    if (step->kind == STEP_GAP || (step->kind == STEP_COUNTER && !(fabs(step->value) < 0x1p62)))
        return;
    print_object(paraver, "2", step->stream, step->time);
    if (step->kind == STEP_ENTER)
        print_enter(paraver, step);
    else if (step->kind == STEP_LEAVE)
        print_value(paraver, paraver->codes[name].type, 0);
    else
        print_format(paraver->out, ":%u:%lld", TYPE_FIRST_COUNTER + name, llround(step->value));
    print_text(paraver->out, "\n");
}

/* The logical times are when each end's call began, and the physical arrival is when the receive
 * completed. */
static void print_messages(struct paraver *paraver, const struct step *step)
{
    ARRAY_EACH (part, step->parts) {
        if (part->event.kind != EVENT_SEND || !part->pair)
            continue;
        const struct far_end *receive = &paraver->receives[part->pair];
        print_object(paraver, "3", step->stream, step->time);
        print_time(paraver, step->time);
        print_object(paraver, "", receive->stream, receive->begin);
        print_time(paraver, receive->end);
        print_field(paraver->out, ":", part->event.bytes);
        print_field(paraver->out, ":", (uint32_t)part->event.tag);
        print_text(paraver->out, "\n");
    }
}

static bool write_records(struct paraver *paraver, const struct conversion *conversion,
                          struct failure *why)
{
    paraver->out = printer_open(conversion->stem, ".prv");
    print_header(paraver);
    struct walk *walk = walk_all(paraver->excerpt, conversion->pairing);
    for (const struct step *step; (step = walk_while(walk, !paraver->out->error));) {
        print_state(paraver, step);
        print_events(paraver, step);
        if (step->is_first)
            print_messages(paraver, step);
    }
    return printer_close(paraver->out, why);
}

static void print_names_of_type(const struct paraver *paraver, struct printer *out, uint32_t type,
                                const char *title)
{
    print_format(out, "\nEVENT_TYPE\n9    %u    %s\nVALUES\n0    %s\n", type, title,
                 type == TYPE_REGION ? "End" : "Outside MPI");
    for (size_t name = 0; name < paraver->excerpt->names.count; name++)
        if (paraver->codes[name].type == type)
            print_format(out, "%u    %s\n", paraver->codes[name].value,
                         paraver->excerpt->names.items[name].text);
    print_text(out, "\n");
}

static bool write_names(const struct paraver *paraver, const char *stem, struct failure *why)
{
    const struct excerpt *excerpt = paraver->excerpt;
    struct printer *out = printer_open(stem, ".pcf");
    print_text(out,
               "DEFAULT_OPTIONS\n\nLEVEL               THREAD\nUNITS               NANOSEC\n\n\n"
               "DEFAULT_SEMANTIC\n\nTHREAD_FUNC          State As Is\n\n\nSTATES\n");
    for (int state = 0; state < STATE_COUNT; state++)
        if (states[state].name)
            print_format(out, "%d    %s\n", state, states[state].name);
    print_text(out, "\n\nSTATES_COLOR\n");
    for (int state = 0; state < STATE_COUNT; state++)
        if (states[state].name)
            print_format(out, "%d    {%s}\n", state, states[state].colour);
    print_text(out, "\n");
    print_names_of_type(paraver, out, TYPE_POINT_TO_POINT, "MPI Point-to-point");
    print_names_of_type(paraver, out, TYPE_COLLECTIVE, "MPI Collective Comm");
    print_names_of_type(paraver, out, TYPE_OTHER_MPI, "MPI Other");
    print_names_of_type(paraver, out, TYPE_ONE_SIDED, "MPI One-sided");
    print_names_of_type(paraver, out, TYPE_IO, "MPI I/O");
    print_names_of_type(paraver, out, TYPE_REGION, "User function");
    print_format(out,
                 "\nEVENT_TYPE\n1    %d    Failed polls in this call\n1    %d    Send Size in MPI "
                 "Global OP\n"
                 "1    %d    Root in MPI Global OP\n1    %d    Communicator in MPI Global OP\n",
                 TYPE_POLLS, TYPE_SENT, TYPE_ROOT, TYPE_COMM);
    for (size_t i = 0; i < excerpt->counters.count; i++)
        print_format(out, "7    %zu    %s\n", TYPE_FIRST_COUNTER + i,
                     excerpt->counters.items[i].text);
    print_format(out, "\n\nEVENT_TYPE\n0    %d    Caller line at level 1\nVALUES\n0    End\n",
                 TYPE_LINE);
    for (size_t i = 0; i < excerpt->places.count; i++)
        print_format(out, "%zu    %u (%s)\n", i + 1, excerpt->places.items[i].line,
                     basename(excerpt->places.items[i].file));
    print_text(out, "\n");
    return printer_close(out, why);
}

static bool write_rows(const struct paraver *paraver, const char *stem, struct failure *why)
{
    const struct excerpt *excerpt = paraver->excerpt;
    struct printer *out = printer_open(stem, ".row");
    print_format(out, "LEVEL NODE SIZE %zu\n", paraver->nodes.count);
    ARRAY_EACH (process, paraver->nodes) {
        char *host = excerpt_host(excerpt, *process);
        print_format(out, "%s\n", host);
        free(host);
    }
    print_format(out, "\nLEVEL TASK SIZE %zu\n", excerpt->processes.count);
    ARRAY_EACH (process, excerpt->processes)
        print_format(out, "Rank %s\n", rank_name(excerpt->trace, (int32_t)*process).text);
    print_format(out, "\nLEVEL THREAD SIZE %zu\n", excerpt->streams.count);
    ARRAY_EACH (stream, excerpt->streams)
        print_format(out, "%s\n", excerpt_stream_name(excerpt, "Rank", *stream).text);
    return printer_close(out, why);
}

static bool write_paraver(const struct conversion *conversion, struct failure *why)
{
    struct excerpt *excerpt = conversion->excerpt;
    struct paraver paraver = {
        .excerpt = excerpt,
        .receives = pairing_far_ends(conversion->pairing, true, conversion->folder, why),
        .codes = allocate(excerpt->names.count, sizeof *paraver.codes),
        .threads = allocate(excerpt->trace->streams.count, sizeof *paraver.threads),
        .node_of = allocate(excerpt->trace->nodes.count, sizeof *paraver.node_of),
    };
    for (uint32_t name = 0; name < excerpt->names.count; name++)
        paraver.codes[name] = code_of(excerpt, name);
    number_objects(&paraver);
    bool written = paraver.receives && write_records(&paraver, conversion, why) &&
                   write_names(&paraver, conversion->stem, why) &&
                   write_rows(&paraver, conversion->stem, why);
    ARRAY_EACH (stream, excerpt->streams)
        ARRAY_FREE(paraver.threads[*stream].states);
    ARRAY_FREE(paraver.nodes);
    ARRAY_FREE(paraver.node_threads);
    free(paraver.codes);
    free(paraver.threads);
    free(paraver.node_of);
    return written;
}

TRACE_FORMAT(.name = "paraver", .extension = ".prv", .layout = LAYOUT_FILES, .write = write_paraver)
