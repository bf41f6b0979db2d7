#include "summarizer/import/events.h"

#pragma GCC diagnostic ignored "-Wunused-parameter" /* the library fixes the signatures */

static struct thread *thread_at(struct import *import, OTF2_LocationRef location)
{
    const struct archive_location *known = TABLE_FIND(import->archive->locations, location);
    uint64_t key = known && known->only_metrics ? OTF2_UNDEFINED_LOCATION : location;
    struct thread *thread = TABLE_FIND(import->threads, key);
    if (!thread) {
        thread = TABLE_ADD(import->threads, key);
        thread->assembler.builder = import->builder;
        thread->assembler.stream = builder_add_stream(import->builder, import->built_process);
    }
    return thread;
}

struct import *begin_event(void *data, OTF2_LocationRef location, OTF2_TimeStamp time)
{
    struct import *import = data;
    if (location != import->location) {
        import->location = location;
        import->thread = thread_at(import, location);
    }
    uint64_t origin = import->archive->earliest_tick;
    double ns = (double)(MAX(time, origin) - origin) * import->ns_per_tick;
    import->now = 1 + (uint64_t)MIN(ns, (double)(INT64_MAX / 4));
    import->first_time = import->first_time ?: import->now;
    import->last_time = MAX(import->last_time, import->now);
    return import;
}

static void declare(struct import *import, struct membership *membership)
{
    const struct context *context = &import->archive->contexts.items[membership->context];
    if (context->kind == COMM_WORLD) {
        membership->own_comm = WORLD_COMM_ID;
        return;
    }
    const char *name = archive_text(import->archive, context->name);
    struct comm_definition definition = {
        .kind = context->kind == COMM_GROUPED && !context->members ? COMM_SELF : context->kind,
        .order = membership->context,
        .salt = context->members ? 0 : import->process,
        .created = 1,
        .rank = membership->rank,
        .size = context->sizes[membership->side],
        .remote_size = context->sizes[!membership->side],
        .side = membership->side,
    };
    if (function_find(name) != FUNCTION_UNKNOWN) /* we name one after its persistent collective */
        definition.kind = COMM_PERSISTENT;
    membership->own_comm =
        builder_add_comm(import->builder, import->built_process, definition, name);
}

struct membership *membership_of(struct import *import, enum comm_kind kind, uint32_t reference)
{
    struct membership *membership =
        archive_membership(import->archive, import->process, kind, reference);
    if (membership && !membership->own_comm)
        declare(import, membership);
    return membership;
}

struct site_name {
    enum function_id function;
    OTF2_StringRef name, file;
    uint32_t line;
};

static uint16_t site_of(struct import *import, struct site_name site)
{
    struct thread *thread = import->thread;
    uint64_t key =
        hash_mix(hash_mix(0, key_of(site.function, site.name)), key_of(site.file, site.line));
    uint64_t known = map_get(&thread->sites, key);
    if (known)
        return (uint16_t)known;
    uint16_t added = builder_add_site(import->builder, thread->assembler.stream, site.function,
                                      archive_text(import->archive, site.name),
                                      archive_text(import->archive, site.file), site.line);
    if (added)
        map_put(&thread->sites, key, added);
    import->archive->shortfalls.unnamed_calls += !added;
    return added;
}

/* A call made by `caller`, on a line that is not known. */
static struct site_name call_from(const struct region *caller, enum function_id function)
{
    if (!caller || caller->function != FUNCTION_REGION)
        return (struct site_name){function, OTF2_UNDEFINED_STRING, OTF2_UNDEFINED_STRING, 0};
    return (struct site_name){function, caller->name, caller->file, 0};
}

static const struct region *current_region(const struct import *import)
{
    const struct open_call *top = assembler_top(&import->thread->assembler);
    return top ? TABLE_FIND(import->archive->regions, top->region) : NULL;
}

bool is_in_mpi(const struct import *import)
{
    const struct open_call *top = assembler_top(&import->thread->assembler);
    return top && top->function != FUNCTION_REGION;
}

static void set_place(const struct archive *archive, struct site_name *site, uint32_t reference)
{
    const struct source_place *place = TABLE_FIND(archive->places, reference);
    if (place) {
        site->file = place->file;
        site->line = place->line;
    }
}

/* All of ours have 32 bits. Those that the list lacks are OTF2_UNDEFINED_UINT32. */
static void read_attributes(const struct archive *archive, const OTF2_AttributeList *list,
                            uint32_t values[ATTRIBUTE_COUNT])
{
    memset(values, 0xff, ATTRIBUTE_COUNT * sizeof *values);
    for (uint32_t i = OTF2_AttributeList_GetNumberOfElements(list); i-- > 0;) {
        OTF2_AttributeRef attribute;
        OTF2_Type type;
        OTF2_AttributeValue value;
        OTF2_AttributeList_GetAttributeByIndex(list, i, &attribute, &type, &value);
        for (int known = 0; known < ATTRIBUTE_COUNT; known++)
            if (attribute == archive->known_attributes[known] &&
                type == attribute_table[known].type)
                values[known] = value.uint32;
    }
}

static void add_probe(struct import *import, const uint32_t attributes[ATTRIBUTE_COUNT])
{
    struct membership *membership =
        membership_of(import, COMM_GROUPED, attributes[ATTRIBUTE_PROBED_COMM]);
    if (membership)
        assembler_add_part(&import->thread->assembler,
                           (struct record){
                               .kind = EVENT_PROBE,
                               .comm = membership->own_comm,
                               .peer = archive_peer(import->archive, membership,
                                                    attributes[ATTRIBUTE_PROBED_SENDER]),
                               .tag = (int32_t)attributes[ATTRIBUTE_PROBED_TAG],
                           });
}

static OTF2_CallbackCode enter(struct import *import, OTF2_RegionRef reference,
                               const struct calling_context *caller, const OTF2_AttributeList *list)
{
    struct archive *archive = import->archive;
    const struct region *region = TABLE_FIND(archive->regions, reference);
    if (!region || region->function == FUNCTION_UNKNOWN)
        return OTF2_CALLBACK_SUCCESS;
    if (region->function == FUNCTION_REGION && !region->is_user_code && is_in_mpi(import))
        return OTF2_CALLBACK_SUCCESS; /* MPI's own work */
    struct open_call call = {
        .region = reference, .function = region->function, .begin = import->now};
    struct site_name site = {FUNCTION_REGION, region->name, region->file, region->line};
    if (region->function != FUNCTION_REGION && caller) {
        site = call_from(TABLE_FIND(archive->regions, caller->region), region->function);
        set_place(archive, &site, caller->place);
    } else if (region->function != FUNCTION_REGION) {
        site = call_from(current_region(import), region->function);
    }
    uint32_t attributes[ATTRIBUTE_COUNT];
    read_attributes(archive, list, attributes);
    set_place(archive, &site, attributes[ATTRIBUTE_PLACE]);
    if (attributes[ATTRIBUTE_CALLER] != OTF2_UNDEFINED_UINT32 && call.function != FUNCTION_REGION)
        site.name = attributes[ATTRIBUTE_CALLER];
    if (attributes[ATTRIBUTE_CALLS] != OTF2_UNDEFINED_UINT32)
        call.calls = attributes[ATTRIBUTE_CALLS];
    call.site = site_of(import, site);
    assembler_enter(&import->thread->assembler, call);
    if (attributes[ATTRIBUTE_PROBED_COMM] != OTF2_UNDEFINED_UINT32 &&
        call.function != FUNCTION_REGION)
        add_probe(import, attributes);
    archive->shortfalls.blind_exchanges +=
        archive->shortfalls.from_eztrace &&
        function_table[call.function].pattern == PATTERN_SEND_RECEIVE;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_enter(EVENT, OTF2_RegionRef region)
{
    return enter(begin_event(data, location, time), region, NULL, list);
}

/* The run lies between MPI_Init and MPI_Finalize, and takes in the calls that callbacks make from
 * within the latter. */
static void note_leaving(struct import *import, const struct open_call *call)
{
    struct process_state *state = &builder_process(import->builder, import->built_process)->state;
    if ((call->function == FUNCTION_Init || call->function == FUNCTION_Init_thread) &&
        !import->has_started) {
        import->has_started = true;
        state->init_begin = call->begin;
        state->init_end = import->now;
    } else if (call->function == FUNCTION_Finalize) {
        state->finalize_begin = MAX(call->begin, import->last_call_end);
        state->finalize_end = import->now;
    } else if (call->function != FUNCTION_REGION) {
        import->last_call_end = import->now;
    }
}

static OTF2_CallbackCode on_leave(EVENT, OTF2_RegionRef region)
{
    struct import *import = begin_event(data, location, time);
    const struct open_call *call = assembler_top(&import->thread->assembler);
    if (call && call->region == region)
        note_leaving(import, call);
    assembler_leave(&import->thread->assembler, region, import->now);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_context_enter(EVENT, OTF2_CallingContextRef reference, uint32_t unwound)
{
    struct import *import = begin_event(data, location, time);
    const struct calling_context *context =
        TABLE_FIND(import->archive->calling_contexts, reference);
    if (!context)
        return OTF2_CALLBACK_SUCCESS;
    return enter(import, context->region,
                 TABLE_FIND(import->archive->calling_contexts, context->parent), list);
}

static OTF2_CallbackCode on_context_leave(EVENT, OTF2_CallingContextRef reference)
{
    struct import *import = data;
    const struct calling_context *context =
        TABLE_FIND(import->archive->calling_contexts, reference);
    return context ? on_leave(location, time, data, list, context->region) : OTF2_CALLBACK_SUCCESS;
}

OTF2_CallbackCode add_part(struct import *import, enum function_id function, struct record part)
{
    struct assembler *assembler = &import->thread->assembler;
    bool bare = !is_in_mpi(import);
    if (bare)
        assembler_enter(assembler,
                        (struct open_call){
                            .region = OTF2_UNDEFINED_REGION,
                            .site = site_of(import, call_from(current_region(import), function)),
                            .function = function,
                            .begin = import->now,
                        });
    assembler_add_part(assembler, part);
    if (bare)
        assembler_leave(assembler, OTF2_UNDEFINED_REGION, import->now);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_metric(EVENT, OTF2_MetricRef reference, uint8_t count,
                                   const OTF2_Type *types, const OTF2_MetricValue *values)
{
    struct import *import = begin_event(data, location, time);
    const struct reference_list *metric = TABLE_FIND(import->archive->metrics, reference);
    for (uint32_t i = 0; metric && i < MIN(count, metric->count); i++) {
        const struct metric_member *member =
            TABLE_FIND(import->archive->metric_members, metric->items[i]);
        if (!member)
            continue;
        double value =
            member->scale * (types[i] == OTF2_TYPE_DOUBLE  ? values[i].floating_point
                             : types[i] == OTF2_TYPE_INT64 ? (double)values[i].signed_int
                                                           : (double)values[i].unsigned_int);
        struct site_name name = {FUNCTION_COUNTER, member->name, OTF2_UNDEFINED_STRING, 0};
        struct record counter = {
            .begin = import->now, .site = site_of(import, name), .kind = EVENT_COUNTER};
        memcpy(&counter.bytes, &value, sizeof value);
        assembler_add_instant(&import->thread->assembler, counter);
    }
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_pause(EVENT, OTF2_MeasurementMode mode)
{
    struct import *import = begin_event(data, location, time);
    struct thread *thread = import->thread;
    if (mode == OTF2_MEASUREMENT_OFF) {
        thread->paused_since = thread->paused_since ?: import->now;
    } else if (thread->paused_since) {
        if (thread == import->threads.items && import->now > thread->paused_since)
            import->paused_ns += import->now - thread->paused_since;
        thread->paused_since = 0;
        assembler_add_instant(
            &thread->assembler,
            (struct record){.begin = import->now, .kind = EVENT_GAP, .tag = GAP_PAUSED});
    }
    return OTF2_CALLBACK_SUCCESS;
}

static bool read_events(struct import *import, struct archive_process *process)
{
    OTF2_GlobalEvtReaderCallbacks *callbacks = OTF2_GlobalEvtReaderCallbacks_New();
    ON(Enter, on_enter);
    ON(Leave, on_leave);
    ON(CallingContextEnter, on_context_enter);
    ON(CallingContextLeave, on_context_leave);
    listen_for_transfers(callbacks);
    ON(Metric, on_metric);
    ON(MeasurementOnOff, on_pause);
    bool whole = archive_read(import->archive, process, callbacks, import);
    OTF2_GlobalEvtReaderCallbacks_Delete(callbacks);
    return whole;
}

static void describe_process(struct import *import, const struct archive_process *process)
{
    struct process_state *state = &builder_process(import->builder, import->built_process)->state;
    state->world = process->world;
    state->flags = process->uses_mpi ? 0 : PROCESS_NO_MPI;
    state->paused_time = import->paused_ns;
    import->archive->saw_events |= import->last_time > 0;
    import->archive->shortfalls.unfinished_processes += state->init_end && !state->finalize_begin;
    if (!state->init_end)
        state->init_begin = state->init_end = import->first_time;
    if (!state->finalize_begin)
        state->finalize_begin = state->finalize_end = import->last_time;
}

void archive_build_process(struct archive *archive, uint32_t index, struct builder *builder)
{
    struct archive_process *process = &archive->processes.items[index];
    struct shortfalls *shortfalls = &archive->shortfalls;
    struct import import = {
        .archive = archive,
        .builder = builder,
        .process = index,
        .built_process = builder_add_process(builder, process->rank, process->world_size),
        .ns_per_tick = (double)NS_PER_SECOND / (double)archive->ticks_per_second,
        .order_may_slip =
            shortfalls->paused || shortfalls->from_eztrace || shortfalls->blind_receives,
        .location = archive->locations.items[process->locations.items[0]].reference,
    };
    import.thread = thread_at(&import, import.location);
    /* Even those that it never uses, since others may name it as their peer. */
    ARRAY_EACH (membership, process->memberships)
        declare(&import, membership);
    shortfalls->unreadable_processes += !read_events(&import, process);
    ARRAY_EACH (thread, import.threads) {
        assembler_finish(&thread->assembler);
        map_free(&thread->sites);
    }
    describe_process(&import, process);
    TABLE_FREE(import.threads);
    map_free(&import.requests);
    ARRAY_FREE(import.free_ids);
    ARRAY_FREE(process->outcomes);
}
