#include "summarizer/import/archive.h"

#include <math.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wunused-parameter" /* the library fixes the signatures */

const char *archive_text(const struct archive *archive, OTF2_StringRef string)
{
    char **text = TABLE_FIND(archive->strings, string);
    return text ? *text : "";
}

static OTF2_CallbackCode on_clock(void *data, uint64_t resolution, uint64_t offset, uint64_t length,
                                  uint64_t realtime)
{
    struct archive *archive = data;
    archive->ticks_per_second = resolution;
    archive->first_tick = offset;
    archive->length_ticks = length;
    archive->realtime_ns = realtime;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_string(void *data, OTF2_StringRef self, const char *text)
{
    struct archive *archive = data;
    *TABLE_ADD(archive->strings, self) = format_text("%s", text);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_attribute(void *data, OTF2_AttributeRef self, OTF2_StringRef name,
                                      OTF2_StringRef description, OTF2_Type type)
{
    struct archive *archive = data;
    *ARRAY_ADD(archive->attributes) = (struct named){.name = name, .reference = self};
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_tree_node(void *data, OTF2_SystemTreeNodeRef self, OTF2_StringRef name,
                                      OTF2_StringRef class, OTF2_SystemTreeNodeRef parent)
{
    struct archive *archive = data;
    *TABLE_ADD(archive->tree_nodes, self) = (struct named){name, self, parent};
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_domain(void *data, OTF2_SystemTreeNodeRef node,
                                   OTF2_SystemTreeDomain domain)
{
    struct archive *archive = data;
    if (domain == OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY)
        map_put(&archive->hosts, node, true);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_location_group(void *data, OTF2_LocationGroupRef self,
                                           OTF2_StringRef name, OTF2_LocationGroupType type,
                                           OTF2_SystemTreeNodeRef parent,
                                           OTF2_LocationGroupRef creator)
{
    struct archive *archive = data;
    if (type != OTF2_LOCATION_GROUP_TYPE_ACCELERATOR)
        creator = OTF2_UNDEFINED_LOCATION_GROUP;
    *TABLE_ADD(archive->location_groups, self) = (struct location_group){name, parent, creator, -1};
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_group_property(void *data, OTF2_LocationGroupRef group,
                                           OTF2_StringRef name, OTF2_Type type,
                                           OTF2_AttributeValue value)
{
    struct archive *archive = data;
    if (type == OTF2_TYPE_UINT32)
        *ARRAY_ADD(archive->properties) = (struct group_property){group, name, value.uint32};
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_location(void *data, OTF2_LocationRef self, OTF2_StringRef name,
                                     OTF2_LocationType type, uint64_t events,
                                     OTF2_LocationGroupRef group)
{
    struct archive *archive = data;
    if (!TABLE_FIND(archive->locations, self))
        *TABLE_ADD(archive->locations, self) = (struct archive_location){
            self, group, type == OTF2_LOCATION_TYPE_METRIC, events > 0, false};
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_region(void *data, OTF2_RegionRef self, OTF2_StringRef name,
                                   OTF2_StringRef canonical_name, OTF2_StringRef description,
                                   OTF2_RegionRole role, OTF2_Paradigm paradigm,
                                   OTF2_RegionFlag flags, OTF2_StringRef file, uint32_t first_line,
                                   uint32_t last_line)
{
    struct archive *archive = data;
    *TABLE_ADD(archive->regions, self) =
        (struct region){name, file, first_line, FUNCTION_REGION,
                        paradigm == OTF2_PARADIGM_USER || paradigm == OTF2_PARADIGM_COMPILER};
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_place(void *data, OTF2_SourceCodeLocationRef self, OTF2_StringRef file,
                                  uint32_t line)
{
    struct archive *archive = data;
    *TABLE_ADD(archive->places, self) = (struct source_place){file, line};
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_calling_context(void *data, OTF2_CallingContextRef self,
                                            OTF2_RegionRef region, OTF2_SourceCodeLocationRef place,
                                            OTF2_CallingContextRef parent)
{
    struct archive *archive = data;
    *TABLE_ADD(archive->calling_contexts, self) = (struct calling_context){region, place, parent};
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_group(void *data, OTF2_GroupRef self, OTF2_StringRef name,
                                  OTF2_GroupType type, OTF2_Paradigm paradigm, OTF2_GroupFlag flags,
                                  uint32_t count, const uint64_t *members)
{
    struct archive *archive = data;
    if (paradigm != OTF2_PARADIGM_MPI)
        return OTF2_CALLBACK_SUCCESS;
    uint64_t key = key_of(type, type == OTF2_GROUP_TYPE_COMM_LOCATIONS ? 0 : self);
    struct reference_list group = {count, allocate(count, sizeof *members), flags};
    for (uint32_t i = 0; i < count; i++)
        group.items[i] = members[i];
    *TABLE_ADD(archive->groups, key) = group;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode add_context(struct archive *archive, uint32_t self, struct context context)
{
    *TABLE_ADD(archive->contexts, key_of(context.kind, self)) = context;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_intercomm(void *data, OTF2_CommRef self, OTF2_StringRef name,
                                      OTF2_GroupRef first, OTF2_GroupRef second,
                                      OTF2_CommRef common, OTF2_CommFlag flags)
{
    return add_context(
        data, self,
        (struct context){.kind = COMM_GROUPED, .name = name, .groups = {first, second}});
}

static OTF2_CallbackCode on_comm(void *data, OTF2_CommRef self, OTF2_StringRef name,
                                 OTF2_GroupRef group, OTF2_CommRef parent, OTF2_CommFlag flags)
{
    return on_intercomm(data, self, name, group, OTF2_UNDEFINED_GROUP, parent, flags);
}

static OTF2_CallbackCode on_window(void *data, OTF2_RmaWinRef self, OTF2_StringRef name,
                                   OTF2_CommRef comm, OTF2_RmaWinFlag flags)
{
    return add_context(data, self,
                       (struct context){.kind = COMM_WINDOW, .name = name, .source = comm});
}

static OTF2_CallbackCode on_file(void *data, OTF2_IoFileRef self, OTF2_StringRef name,
                                 OTF2_SystemTreeNodeRef scope)
{
    struct archive *archive = data;
    TABLE_ADD(archive->files, self)->name = name;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_handle(void *data, OTF2_IoHandleRef self, OTF2_StringRef name,
                                   OTF2_IoFileRef file, OTF2_IoParadigmRef paradigm,
                                   OTF2_IoHandleFlag flags, OTF2_CommRef comm,
                                   OTF2_IoHandleRef parent)
{
    struct archive *archive = data;
    const struct named *path = TABLE_FIND(archive->files, file);
    return add_context(
        data, self,
        (struct context){.kind = COMM_FILE, .name = path ? path->name : name, .source = comm});
}

static OTF2_CallbackCode on_metric_member(void *data, OTF2_MetricMemberRef self,
                                          OTF2_StringRef name, OTF2_StringRef description,
                                          OTF2_MetricType type, OTF2_MetricMode mode,
                                          OTF2_Type value_type, OTF2_Base base, int64_t exponent,
                                          OTF2_StringRef unit)
{
    struct archive *archive = data;
    double scale = pow(base == OTF2_BASE_BINARY ? 2 : 10, (double)exponent);
    *TABLE_ADD(archive->metric_members, self) = (struct metric_member){name, scale};
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_metric_class(void *data, OTF2_MetricRef self, uint8_t count,
                                         const OTF2_MetricMemberRef *members,
                                         OTF2_MetricOccurrence occurrence, OTF2_RecorderKind kind)
{
    struct archive *archive = data;
    struct reference_list metric = {count, allocate(count, sizeof *metric.items), 0};
    for (uint32_t i = 0; i < count; i++)
        metric.items[i] = members[i];
    *TABLE_ADD(archive->metrics, self) = metric;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_metric_instance(void *data, OTF2_MetricRef self, OTF2_MetricRef class,
                                            OTF2_LocationRef recorder, OTF2_MetricScope scope_kind,
                                            uint64_t scope)
{
    struct archive *archive = data;
    uint64_t same = map_get(&archive->metrics.index, class);
    if (same)
        map_put(&archive->metrics.index, self, same);
    return OTF2_CALLBACK_SUCCESS;
}

static bool read_global_definitions(struct archive *archive)
{
    OTF2_GlobalDefReader *reader = OTF2_Reader_GetGlobalDefReader(archive->reader);
    if (!reader)
        return false;
    OTF2_GlobalDefReaderCallbacks *callbacks = OTF2_GlobalDefReaderCallbacks_New();
#define ON_DEFINITION(record, function)                                                            \
    OTF2_GlobalDefReaderCallbacks_Set##record##Callback(callbacks, function)
    ON_DEFINITION(ClockProperties, on_clock);
    ON_DEFINITION(String, on_string);
    ON_DEFINITION(Attribute, on_attribute);
    ON_DEFINITION(SystemTreeNode, on_tree_node);
    ON_DEFINITION(SystemTreeNodeDomain, on_domain);
    ON_DEFINITION(LocationGroup, on_location_group);
    ON_DEFINITION(LocationGroupProperty, on_group_property);
    ON_DEFINITION(Location, on_location);
    ON_DEFINITION(Region, on_region);
    ON_DEFINITION(SourceCodeLocation, on_place);
    ON_DEFINITION(CallingContext, on_calling_context);
    ON_DEFINITION(Group, on_group);
    ON_DEFINITION(Comm, on_comm);
    ON_DEFINITION(InterComm, on_intercomm);
    ON_DEFINITION(RmaWin, on_window);
    ON_DEFINITION(IoRegularFile, on_file);
    ON_DEFINITION(IoHandle, on_handle);
    ON_DEFINITION(MetricMember, on_metric_member);
    ON_DEFINITION(MetricClass, on_metric_class);
    ON_DEFINITION(MetricInstance, on_metric_instance);
    OTF2_Reader_RegisterGlobalDefCallbacks(archive->reader, reader, callbacks, archive);
    OTF2_GlobalDefReaderCallbacks_Delete(callbacks);
    uint64_t count;
    OTF2_ErrorCode code = OTF2_Reader_ReadAllGlobalDefinitions(archive->reader, reader, &count);
    OTF2_Reader_CloseGlobalDefReader(archive->reader, reader);
    return code == OTF2_SUCCESS;
}

/* The library applies a location's mappings and clock offsets once it has read them. */
static void read_local_definitions(struct archive *archive)
{
    ARRAY_EACH (location, archive->locations)
        OTF2_Reader_SelectLocation(archive->reader, location->reference);
    if (OTF2_Reader_OpenDefFiles(archive->reader) != OTF2_SUCCESS)
        return;
    ARRAY_EACH (location, archive->locations) {
        OTF2_DefReader *reader = OTF2_Reader_GetDefReader(archive->reader, location->reference);
        if (!reader)
            continue;
        archive->has_local_definitions = true;
        uint64_t count;
        location->is_defined =
            OTF2_Reader_ReadAllLocalDefinitions(archive->reader, reader, &count) == OTF2_SUCCESS;
        OTF2_Reader_CloseDefReader(archive->reader, reader);
    }
    OTF2_Reader_CloseDefFiles(archive->reader);
}

/* Tracers write MPI_Send, MPI_Send() or mpi_send_. */
static enum function_id function_named(const char *name)
{
    if (strncasecmp(name, "MPI_", strlen("MPI_")) != 0)
        return FUNCTION_REGION;
    size_t length = strcspn(name, "( ");
    while (name[length - 1] == '_')
        length--;
    char *bare = format_text("%.*s", (int)length, name);
    enum function_id function = function_find(bare);
    free(bare);
    return function == FUNCTION_UNKNOWN ? FUNCTION_REGION : function;
}

static void name_regions(struct archive *archive)
{
    ARRAY_EACH (region, archive->regions)
        if (strcmp(archive_text(archive, region->name), "EZTrace finalize") == 0)
            archive->shortfalls.from_eztrace = true;
    ARRAY_EACH (region, archive->regions) {
        const char *name = archive_text(archive, region->name);
        region->function = function_named(name);
        if (strcmp(name, "MEASUREMENT OFF") == 0)
            region->function = FUNCTION_UNKNOWN;
        if (archive->shortfalls.from_eztrace) {
            archive->program = region->file;
            region->file = OTF2_UNDEFINED_STRING;
            region->is_user_code = false;
            if (strcmp(name, "Working") == 0 || strcmp(name, "EZTrace finalize") == 0)
                region->function = FUNCTION_UNKNOWN;
        }
    }
}

static OTF2_AttributeRef attribute_named(const struct archive *archive, const char *name)
{
    ARRAY_EACH (attribute, archive->attributes)
        if (strcmp(archive_text(archive, attribute->name), name) == 0)
            return attribute->reference;
    return OTF2_UNDEFINED_ATTRIBUTE;
}

bool archive_open(struct archive *archive, const char *anchor, struct failure *why)
{
    *archive = (struct archive){.program = OTF2_UNDEFINED_STRING, .earliest_tick = UINT64_MAX};
    otf2_clear_error();
    archive->reader = OTF2_Reader_Open(anchor);
    if (!archive->reader)
        return fail(why, "%s is not the anchor file of an OTF2 archive", anchor);
    OTF2_Reader_SetSerialCollectiveCallbacks(archive->reader);
    if (!read_global_definitions(archive))
        return fail(why, "cannot read the definitions (the .def file) beside %s: %s", anchor,
                    otf2_error() ?: "they are damaged");
    if (!archive->ticks_per_second || !archive->locations.count)
        return fail(why, "%s defines no clock or no processes", anchor);
    read_local_definitions(archive);
    name_regions(archive);
    for (int i = 0; i < ATTRIBUTE_COUNT; i++)
        archive->known_attributes[i] = attribute_named(archive, attribute_table[i].name);
    archive_find_members(archive);
    return OTF2_Reader_OpenEvtFiles(archive->reader) == OTF2_SUCCESS ||
           fail(why, "cannot open the events of %s", anchor);
}

bool archive_read(struct archive *archive, struct archive_process *process,
                  const OTF2_GlobalEvtReaderCallbacks *callbacks, void *context)
{
    bool whole = true, any = false;
    ARRAY_EACH (index, process->locations) {
        const struct archive_location *location = &archive->locations.items[*index];
        /* Without its mappings, its events would name the wrong things. */
        bool opened = (location->is_defined || !archive->has_local_definitions) &&
                      OTF2_Reader_GetEvtReader(archive->reader, location->reference);
        any |= opened;
        whole &= opened || !location->has_events;
    }
    if (!any)
        return whole;
    otf2_clear_error();
    /* It merges the locations that are open, and closes them. */
    OTF2_GlobalEvtReader *reader = OTF2_Reader_GetGlobalEvtReader(archive->reader);
    if (!reader) {
        ARRAY_EACH (index, process->locations) {
            OTF2_LocationRef location = archive->locations.items[*index].reference;
            OTF2_Reader_CloseEvtReader(archive->reader,
                                       OTF2_Reader_GetEvtReader(archive->reader, location));
        }
        return false;
    }
    OTF2_Reader_RegisterGlobalEvtCallbacks(archive->reader, reader, callbacks, context);
    uint64_t count;
    OTF2_ErrorCode code = OTF2_Reader_ReadGlobalEvents(archive->reader, reader,
                                                       process->sound_events ?: UINT64_MAX, &count);
    if (code == OTF2_ERROR_INTERRUPTED_BY_CALLBACK)
        process->sound_events = MAX(count, 2) - 1;
    whole &= code == OTF2_SUCCESS && !process->sound_events;
    OTF2_Reader_CloseGlobalEvtReader(archive->reader, reader);
    return whole && !otf2_error();
}

void archive_close(struct archive *archive)
{
    if (archive->reader)
        OTF2_Reader_Close(archive->reader);
    ARRAY_EACH (text, archive->strings)
        free(*text);
    ARRAY_EACH (metric, archive->metrics)
        free(metric->items);
    ARRAY_EACH (group, archive->groups)
        free(group->items);
    ARRAY_EACH (context, archive->contexts)
        free(context->members);
    ARRAY_EACH (process, archive->processes) {
        ARRAY_FREE(process->locations);
        TABLE_FREE(process->memberships);
        ARRAY_FREE(process->outcomes);
    }
    TABLE_FREE(archive->strings);
    TABLE_FREE(archive->regions);
    TABLE_FREE(archive->places);
    TABLE_FREE(archive->calling_contexts);
    TABLE_FREE(archive->metric_members);
    TABLE_FREE(archive->metrics);
    TABLE_FREE(archive->groups);
    TABLE_FREE(archive->tree_nodes);
    TABLE_FREE(archive->files);
    ARRAY_FREE(archive->attributes);
    ARRAY_FREE(archive->properties);
    map_free(&archive->hosts);
    TABLE_FREE(archive->location_groups);
    TABLE_FREE(archive->locations);
    TABLE_FREE(archive->contexts);
    ARRAY_FREE(archive->processes);
    ARRAY_FREE(archive->world);
    TABLE_FREE(archive->channels);
    TABLE_FREE(archive->outcomes);
}
