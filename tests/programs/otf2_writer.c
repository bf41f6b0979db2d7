/* otf2_writer FOLDER: writes an archive with libotf2 from lines on stdin, as another tracer would.
 * A tick is half a nanosecond, after a large offset. Times in the lines are microseconds.
 *
 *   location HOST RANK        the next location; a rank's first is its main thread
 *   comm MEMBER...            the next communicator, from 1; 0 is MPI_COMM_WORLD
 *   LOCATION TIME RECORD ARGUMENT...      see write_event
 */
#include <otf2/otf2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST = 64, TICKS_A_MICROSECOND = 2000, SPARSE = 1000003 };
static const uint64_t offset = UINT64_C(7000000000000000);

static OTF2_GlobalDefWriter *definitions;
static OTF2_EvtWriter *writers[MOST];
static uint32_t location_count, rank_count, comm_count = 1, ranks[MOST];
static uint64_t mains[MOST], comms[MOST][MOST], last_tick;
static uint32_t comm_sizes[MOST];

static uint32_t string(const char *text)
{
    static uint32_t count;
    OTF2_GlobalDefWriter_WriteString(definitions, count, text);
    return count++;
}

struct names {
    char *items[MOST];
    uint32_t count;
};

/* The name's number, which is `count` from before if the name is new. */
static uint32_t intern(struct names *names, const char *name)
{
    for (uint32_t i = 0; i < names->count; i++)
        if (strcmp(names->items[i], name) == 0)
            return i;
    names->items[names->count] = strdup(name);
    return names->count++;
}

static uint32_t region(const char *name)
{
    static struct names regions;
    uint32_t known = regions.count, self = intern(&regions, name);
    if (self == known) {
        uint32_t text = string(name);
        OTF2_GlobalDefWriter_WriteRegion(definitions, self, text, text, text,
                                         OTF2_REGION_ROLE_FUNCTION, OTF2_PARADIGM_USER, 0,
                                         string("solver.c"), 10 + self, 0);
    }
    return self;
}

static void add_location(OTF2_Archive *archive, const char *host, uint32_t rank)
{
    static struct names hosts;
    uint32_t known = hosts.count, node = intern(&hosts, host);
    uint64_t self = (uint64_t)location_count * SPARSE;
    if (node == known)
        OTF2_GlobalDefWriter_WriteSystemTreeNode(definitions, node, string(host), string("node"),
                                                 OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    if (rank == rank_count) {
        OTF2_GlobalDefWriter_WriteLocationGroup(definitions, rank, string("process"),
                                                OTF2_LOCATION_GROUP_TYPE_PROCESS, node,
                                                OTF2_UNDEFINED_LOCATION_GROUP);
        mains[rank_count++] = self;
        comms[0][comm_sizes[0]++] = rank;
    }
    ranks[location_count] = rank;
    writers[location_count++] = OTF2_Archive_GetEvtWriter(archive, self);
}

static uint32_t read_numbers(const char *text, uint64_t *numbers)
{
    uint32_t count = 0;
    for (char *end; numbers[count] = strtoull(text, &end, 10), end != text; text = end)
        count++;
    return count;
}

static void write_event(OTF2_EvtWriter *out, uint64_t tick, const char *record, const char *rest)
{
    uint64_t n[MOST] = {0};
    read_numbers(rest, n);
    if (!strcmp(record, "enter"))
        OTF2_EvtWriter_Enter(out, NULL, tick, region(rest));
    else if (!strcmp(record, "leave"))
        OTF2_EvtWriter_Leave(out, NULL, tick, region(rest));
    else if (!strcmp(record, "send")) /* peer, communicator, tag, bytes */
        OTF2_EvtWriter_MpiSend(out, NULL, tick, n[0], n[1], n[2], n[3]);
    else if (!strcmp(record, "recv"))
        OTF2_EvtWriter_MpiRecv(out, NULL, tick, n[0], n[1], n[2], n[3]);
    else if (!strcmp(record, "post")) /* request */
        OTF2_EvtWriter_MpiIrecvRequest(out, NULL, tick, n[0]);
    else if (!strcmp(record, "irecv")) /* as recv, and the request */
        OTF2_EvtWriter_MpiIrecv(out, NULL, tick, n[0], n[1], n[2], n[3], n[4]);
    else if (!strcmp(record, "barrier")) /* communicator */
        OTF2_EvtWriter_MpiCollectiveEnd(out, NULL, tick, OTF2_COLLECTIVE_OP_BARRIER, n[0],
                                        OTF2_COLLECTIVE_ROOT_NONE, 0, 0);
    else if (!strcmp(record, "start")) /* request */
        OTF2_EvtWriter_NonBlockingCollectiveRequest(out, NULL, tick, n[0]);
    else if (!strcmp(record, "ibarrier")) /* communicator, request */
        OTF2_EvtWriter_NonBlockingCollectiveComplete(out, NULL, tick, OTF2_COLLECTIVE_OP_BARRIER,
                                                     n[0], OTF2_COLLECTIVE_ROOT_NONE, 0, 0, n[1]);
    else if (!strcmp(record, "recording")) /* 0 or 1 */
        OTF2_EvtWriter_MeasurementOnOff(out, NULL, tick,
                                        n[0] ? OTF2_MEASUREMENT_ON : OTF2_MEASUREMENT_OFF);
    else if (!strcmp(record, "metric")) /* KiB */
        OTF2_EvtWriter_Metric(out, NULL, tick, 0, 1, &(OTF2_Type){OTF2_TYPE_UINT64},
                              &(OTF2_MetricValue){.unsigned_int = n[0]});
    else
        abort();
    last_tick = tick > last_tick ? tick : last_tick;
}

static void finish(OTF2_Archive *archive)
{
    uint32_t name = string("memory");
    OTF2_GlobalDefWriter_WriteClockProperties(definitions, TICKS_A_MICROSECOND * UINT64_C(1000000),
                                              offset, last_tick - offset, OTF2_UNDEFINED_TIMESTAMP);
    OTF2_GlobalDefWriter_WriteMetricMember(definitions, 0, name, name, OTF2_METRIC_TYPE_OTHER,
                                           OTF2_METRIC_ABSOLUTE_POINT, OTF2_TYPE_UINT64,
                                           OTF2_BASE_BINARY, 10, name);
    OTF2_GlobalDefWriter_WriteMetricClass(definitions, 0, 1, &(uint32_t){0},
                                          OTF2_METRIC_ASYNCHRONOUS, OTF2_RECORDER_KIND_CPU);
    for (uint32_t i = 0; i < location_count; i++) {
        uint64_t events;
        OTF2_EvtWriter_GetNumberOfEvents(writers[i], &events);
        OTF2_Archive_CloseEvtWriter(archive, writers[i]);
        OTF2_GlobalDefWriter_WriteLocation(definitions, (uint64_t)i * SPARSE, string("thread"),
                                           OTF2_LOCATION_TYPE_CPU_THREAD, events, ranks[i]);
    }
    OTF2_GlobalDefWriter_WriteGroup(definitions, 0, name, OTF2_GROUP_TYPE_COMM_LOCATIONS,
                                    OTF2_PARADIGM_MPI, 0, rank_count, mains);
    for (uint32_t i = 0; i < comm_count; i++) {
        OTF2_GlobalDefWriter_WriteGroup(definitions, i + 1, name, OTF2_GROUP_TYPE_COMM_GROUP,
                                        OTF2_PARADIGM_MPI, 0, comm_sizes[i], comms[i]);
        OTF2_GlobalDefWriter_WriteComm(definitions, i, string(i ? "" : "MPI_COMM_WORLD"), i + 1,
                                       OTF2_UNDEFINED_COMM, 0);
    }
    OTF2_Archive_CloseEvtFiles(archive);
    OTF2_Archive_Close(archive);
}

static OTF2_FlushType flush(void *data, OTF2_FileType type, OTF2_LocationRef location, void *caller,
                            bool final)
{
    (void)data, (void)type, (void)location, (void)caller, (void) final;
    return OTF2_FLUSH;
}

int main(int argc, char **argv)
{
    static const OTF2_FlushCallbacks flushing = {flush, NULL};
    OTF2_Archive *archive =
        OTF2_Archive_Open(argv[argc - 1], "traces", OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                          OTF2_CHUNK_SIZE_MIN, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    OTF2_Archive_SetFlushCallbacks(archive, &flushing, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(archive);
    OTF2_Archive_OpenEvtFiles(archive);
    definitions = OTF2_Archive_GetGlobalDefWriter(archive);
    for (char line[512], word[64]; fgets(line, sizeof line, stdin);) {
        uint32_t number, time;
        int used;
        line[strcspn(line, "\n")] = '\0';
        if (sscanf(line, "location %63s %u", word, &number) == 2) {
            add_location(archive, word, number);
        } else if (sscanf(line, "%u %u %63s %n", &number, &time, word, &used) == 3) {
            write_event(writers[number], offset + (uint64_t)time * TICKS_A_MICROSECOND, word,
                        line + used);
        } else if (!strncmp(line, "comm ", strlen("comm "))) {
            comm_sizes[comm_count] = read_numbers(line + strlen("comm "), comms[comm_count]);
            comm_count++;
        }
    }
    finish(archive);
    return 0;
}
