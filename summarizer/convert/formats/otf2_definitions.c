#include "summarizer/convert/formats/otf2_writer.h"
#include "summarizer/report/report.h"

enum { MACHINE_NODE = 0, MPI_IO_PARADIGM = 0 };

OTF2_StringRef otf2_string(struct otf2_writer *writer, const char *text)
{
    uint64_t key = hash_text(0, text);
    if (!map_get(&writer->strings, key)) {
        OTF2_GlobalDefWriter_WriteString(writer->definitions, (OTF2_StringRef)writer->strings.count,
                                         text);
        map_put(&writer->strings, key, writer->strings.count + 1);
    }
    return (OTF2_StringRef)map_get(&writer->strings, key) - 1;
}

static OTF2_StringRef string_freed(struct otf2_writer *writer, char *text)
{
    OTF2_StringRef reference = otf2_string(writer, text);
    free(text);
    return reference;
}

static OTF2_RegionRole role_of(const struct function_info *function)
{
    switch (function->group == GROUP_COLLECTIVE ? function->pattern : PATTERN_NONE) {
    case PATTERN_NONE:
        return function->group == GROUP_POINT_TO_POINT ? OTF2_REGION_ROLE_POINT2POINT
               : function->group == GROUP_ONE_SIDED    ? OTF2_REGION_ROLE_RMA
               : function->group == GROUP_IO           ? OTF2_REGION_ROLE_FILE_IO
                                                       : OTF2_REGION_ROLE_FUNCTION;
    case PATTERN_BARRIER:
        return OTF2_REGION_ROLE_BARRIER;
    case PATTERN_ONE_TO_ALL:
        return OTF2_REGION_ROLE_COLL_ONE2ALL;
    case PATTERN_ALL_TO_ONE:
        return OTF2_REGION_ROLE_COLL_ALL2ONE;
    case PATTERN_ALL_TO_ALL:
        return OTF2_REGION_ROLE_COLL_ALL2ALL;
    default:
        return OTF2_REGION_ROLE_COLL_OTHER;
    }
}

static void define_region(struct otf2_writer *writer, uint32_t index)
{
    const struct excerpt *excerpt = writer->excerpt;
    const struct excerpt_name *name = &excerpt->names.items[index];
    bool is_mpi = name->function >= FUNCTION_FIRST_MPI;
    int32_t place = is_mpi ? -1 : excerpt->sites[name->site].place;
    uint32_t line = place < 0 ? 0 : excerpt->places.items[place].line;
    OTF2_StringRef text = otf2_string(writer, name->text);
    OTF2_StringRef file =
        place < 0 ? OTF2_UNDEFINED_STRING : otf2_string(writer, excerpt->places.items[place].file);
    OTF2_GlobalDefWriter_WriteRegion(
        writer->definitions, index, text, text, otf2_string(writer, ""),
        role_of(&function_table[name->function]), is_mpi ? OTF2_PARADIGM_MPI : OTF2_PARADIGM_USER,
        OTF2_REGION_FLAG_NONE, file, line, 0);
}

void otf2_define_metric(struct otf2_writer *writer, OTF2_MetricRef self, const char *name,
                        const char *unit, OTF2_MetricMode mode)
{
    OTF2_StringRef text = otf2_string(writer, name);
    OTF2_GlobalDefWriter_WriteMetricMember(writer->definitions, self, text, text,
                                           OTF2_METRIC_TYPE_OTHER, mode, OTF2_TYPE_DOUBLE,
                                           OTF2_BASE_DECIMAL, 0, otf2_string(writer, unit));
    OTF2_GlobalDefWriter_WriteMetricClass(writer->definitions, self, 1, &self,
                                          OTF2_METRIC_ASYNCHRONOUS, OTF2_RECORDER_KIND_CPU);
}

void otf2_define_names(struct otf2_writer *writer)
{
    const struct excerpt *excerpt = writer->excerpt;
    OTF2_GlobalDefWriter *out = writer->definitions;
    OTF2_GlobalDefWriter_WriteParadigm(out, OTF2_PARADIGM_MPI, otf2_string(writer, "MPI"),
                                       OTF2_PARADIGM_CLASS_PROCESS);
    for (uint32_t i = 0; i < ATTRIBUTE_COUNT; i++) {
        const struct attribute_info *attribute = &attribute_table[i];
        OTF2_StringRef name = otf2_string(writer, attribute->name);
        OTF2_GlobalDefWriter_WriteAttribute(
            out, i, name, otf2_string(writer, attribute->description), attribute->type);
    }
    for (uint32_t i = 0; i < excerpt->names.count; i++)
        define_region(writer, i);
    for (uint32_t i = 0; i < excerpt->places.count; i++)
        OTF2_GlobalDefWriter_WriteSourceCodeLocation(
            out, i, otf2_string(writer, excerpt->places.items[i].file),
            excerpt->places.items[i].line);
    for (uint32_t i = 0; i < excerpt->counters.count; i++)
        otf2_define_metric(writer, i, excerpt->counters.items[i].text, "",
                           OTF2_METRIC_ABSOLUTE_POINT);
    writer->callers = allocate(excerpt->callers.count, sizeof *writer->callers);
    for (uint32_t i = 0; i < excerpt->callers.count; i++)
        writer->callers[i] = otf2_string(writer, excerpt->callers.items[i]);
    writer->program = string_freed(writer, text_printable(excerpt->trace->job.command));
    for (uint32_t comm = 1; comm < excerpt->trace->comms.count; comm++)
        if (excerpt->trace->comms.items[comm].kind == COMM_WORLD && excerpt->streams.count)
            otf2_use_comm(writer, comm);
}

OTF2_CommRef otf2_use_comm(struct otf2_writer *writer, uint32_t comm)
{
    uint64_t known = map_get(&writer->comms.index, comm);
    if (known)
        return (OTF2_CommRef)known - 1;
    enum comm_kind kind = writer->excerpt->trace->comms.items[comm].kind;
    uint32_t handle = kind == COMM_WINDOW ? writer->window_count++
                      : kind == COMM_FILE ? writer->file_count++
                                          : 0;
    *TABLE_ADD(writer->comms, comm) = (struct written_comm){comm, handle};
    for (int side = 0; side < 2; side++) {
        uint32_t count;
        uint32_t *members = excerpt_members(writer->excerpt, comm, side, &count);
        for (uint32_t rank = 0; rank < count; rank++)
            map_put(&writer->ranks, key_of(comm, members[rank]), rank + 1);
        free(members);
    }
    return (OTF2_CommRef)writer->comms.count - 1;
}

uint32_t otf2_rank(const struct otf2_writer *writer, uint32_t comm, int32_t process)
{
    return (uint32_t)map_get(&writer->ranks, key_of(comm, (uint32_t)process)) - 1;
}

static void define_property(struct otf2_writer *writer, uint32_t group, const char *name,
                            uint32_t value)
{
    OTF2_GlobalDefWriter_WriteLocationGroupProperty(writer->definitions, group,
                                                    otf2_string(writer, name), OTF2_TYPE_UINT32,
                                                    (OTF2_AttributeValue){.uint32 = value});
}

static void define_system(struct otf2_writer *writer)
{
    const struct excerpt *excerpt = writer->excerpt;
    const struct trace *trace = excerpt->trace;
    OTF2_GlobalDefWriter *out = writer->definitions;
    OTF2_StringRef machine = otf2_string(writer, "machine"),
                   node_class = otf2_string(writer, "node");
    OTF2_GlobalDefWriter_WriteSystemTreeNode(
        out, MACHINE_NODE,
        *trace->job.cluster ? string_freed(writer, text_printable(trace->job.cluster)) : machine,
        machine, OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(out, MACHINE_NODE,
                                                   OTF2_SYSTEM_TREE_DOMAIN_MACHINE);
    struct map nodes = {0};
    for (uint32_t group = 0; group < excerpt->processes.count; group++) {
        uint32_t index = excerpt->processes.items[group];
        const struct trace_process *process = &trace->processes.items[index];
        uint32_t node = (uint32_t)map_get(&nodes, process->node);
        if (!node) {
            map_put(&nodes, process->node, node = (uint32_t)nodes.count + 1);
            OTF2_GlobalDefWriter_WriteSystemTreeNode(
                out, node, string_freed(writer, excerpt_host(excerpt, index)), node_class,
                MACHINE_NODE);
            OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(out, node,
                                                           OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY);
        }
        char *name = format_text("%s %s", process->flags & PROCESS_NO_MPI ? "Process" : "MPI Rank",
                                 rank_name(trace, (int32_t)index).text);
        OTF2_GlobalDefWriter_WriteLocationGroup(out, group, string_freed(writer, name),
                                                OTF2_LOCATION_GROUP_TYPE_PROCESS, node,
                                                OTF2_UNDEFINED_LOCATION_GROUP);
        if (process->rank != (int32_t)group || process->world_size != excerpt->processes.count) {
            define_property(writer, group, PROPERTY_WORLD, process->world);
            define_property(writer, group, PROPERTY_RANK, (uint32_t)process->rank);
            define_property(writer, group, PROPERTY_WORLD_SIZE, process->world_size);
        }
    }
    map_free(&nodes);
    for (uint32_t location = 0; location < excerpt->streams.count; location++) {
        const struct trace_stream *stream = &trace->streams.items[excerpt->streams.items[location]];
        char *name = stream->thread ? format_text("Thread %u", stream->thread)
                                    : format_text("Master thread");
        OTF2_GlobalDefWriter_WriteLocation(
            out, location, string_freed(writer, name), OTF2_LOCATION_TYPE_CPU_THREAD,
            writer->event_counts[location], excerpt->process_index[stream->process]);
    }
}

static OTF2_GroupRef group(struct otf2_writer *writer, OTF2_GroupType type, const uint64_t *members,
                           uint32_t count)
{
    uint64_t key = type;
    for (uint32_t i = 0; i < count; i++)
        key = hash_mix(key, members[i]);
    if (!map_get(&writer->groups, key)) {
        OTF2_GlobalDefWriter_WriteGroup(writer->definitions, (OTF2_GroupRef)writer->groups.count,
                                        otf2_string(writer, ""), type, OTF2_PARADIGM_MPI,
                                        OTF2_GROUP_FLAG_NONE, count, members);
        map_put(&writer->groups, key, writer->groups.count + 1);
    }
    return (OTF2_GroupRef)map_get(&writer->groups, key) - 1;
}

static OTF2_GroupRef group_of_side(struct otf2_writer *writer, uint32_t comm, int side)
{
    uint32_t count;
    uint32_t *processes = excerpt_members(writer->excerpt, comm, side, &count);
    uint64_t *members = allocate(count, sizeof *members);
    for (uint32_t i = 0; i < count; i++)
        members[i] = writer->excerpt->process_index[processes[i]];
    OTF2_GroupRef reference = group(writer, OTF2_GROUP_TYPE_COMM_GROUP, members, count);
    free(members);
    free(processes);
    return reference;
}

static void define_comm(struct otf2_writer *writer, OTF2_CommRef self)
{
    OTF2_GlobalDefWriter *out = writer->definitions;
    struct written_comm written = writer->comms.items[self];
    const struct trace_comm *comm = &writer->excerpt->trace->comms.items[written.comm];
    OTF2_StringRef name = string_freed(writer, excerpt_comm_name(writer->excerpt, written.comm));
    OTF2_GroupRef first = group_of_side(writer, written.comm, 0);
    OTF2_CommRef parent = (OTF2_CommRef)map_get(&writer->comms.index, comm->parent) - 1;
    if (comm->remote_size)
        OTF2_GlobalDefWriter_WriteInterComm(out, self, name, first,
                                            group_of_side(writer, written.comm, 1),
                                            OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
    else
        OTF2_GlobalDefWriter_WriteComm(out, self, name, first,
                                       parent < self ? parent : OTF2_UNDEFINED_COMM,
                                       OTF2_COMM_FLAG_NONE);
    if (comm->kind == COMM_WINDOW)
        OTF2_GlobalDefWriter_WriteRmaWin(out, written.handle, name, self, OTF2_RMA_WIN_FLAG_NONE);
    if (comm->kind == COMM_FILE) {
        OTF2_GlobalDefWriter_WriteIoRegularFile(out, written.handle, name, MACHINE_NODE);
        OTF2_GlobalDefWriter_WriteIoHandle(out, written.handle, name, written.handle,
                                           MPI_IO_PARADIGM, OTF2_IO_HANDLE_FLAG_PRE_CREATED, self,
                                           OTF2_UNDEFINED_IO_HANDLE);
        OTF2_GlobalDefWriter_WriteIoPreCreatedHandleState(
            out, written.handle, OTF2_IO_ACCESS_MODE_READ_WRITE, OTF2_IO_STATUS_FLAG_NONE);
    }
}

void otf2_define_processes(struct otf2_writer *writer)
{
    const struct excerpt *excerpt = writer->excerpt;
    OTF2_GlobalDefWriter_WriteClockProperties(
        writer->definitions, NS_PER_SECOND, (uint64_t)(excerpt->begin - excerpt->origin),
        (uint64_t)(excerpt->end - excerpt->begin),
        (uint64_t)(excerpt->trace->start_realtime_ns + excerpt->begin));
    define_system(writer);
    for (size_t i = 0; i < writer->extras.count; i++) {
        const struct extra_location *extra = &writer->extras.items[i];
        OTF2_GlobalDefWriter_WriteLocation(writer->definitions, excerpt->streams.count + i,
                                           extra->name, extra->type, extra->events,
                                           excerpt->process_index[extra->process]);
    }
    if (!excerpt->streams.count)
        return; /* only sampled, with no MPI */
    uint64_t *locations = allocate(excerpt->processes.count, sizeof *locations);
    for (size_t i = 0; i < excerpt->processes.count; i++)
        locations[i] =
            excerpt->stream_index[excerpt->trace->processes.items[excerpt->processes.items[i]]
                                      .first_stream];
    group(writer, OTF2_GROUP_TYPE_COMM_LOCATIONS, locations, (uint32_t)excerpt->processes.count);
    free(locations);
    if (writer->file_count) {
        OTF2_StringRef name = otf2_string(writer, "MPI-IO");
        OTF2_GlobalDefWriter_WriteIoParadigm(writer->definitions, MPI_IO_PARADIGM, name, name,
                                             OTF2_IO_PARADIGM_CLASS_PARALLEL,
                                             OTF2_IO_PARADIGM_FLAG_NONE, 0, NULL, NULL, NULL);
    }
    for (OTF2_CommRef comm = 0; comm < writer->comms.count; comm++)
        define_comm(writer, comm);
}
