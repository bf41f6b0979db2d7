/* The first pass over the events. OTF2 says what a non-blocking receive or collective was only
 * when it completes, but its number is set when it is posted. And whether messages can be paired
 * by their order shows only once both ends of each channel are counted. */
#include "summarizer/import/archive.h"

#pragma GCC diagnostic ignored "-Wunused-parameter" /* the library fixes the signatures */

struct survey {
    struct archive *archive;
    uint32_t process;
    OTF2_TimeStamp latest;
    struct map posted; /* by request: its place among the process's outcomes, plus one */
};

static struct archive_process *process_of(const struct survey *survey)
{
    return &survey->archive->processes.items[survey->process];
}

/* Where a file is cut short, the library reads its last chunks over and over. */
static OTF2_CallbackCode see_time(struct survey *survey, OTF2_TimeStamp time)
{
    if (time < survey->latest)
        return OTF2_CALLBACK_INTERRUPT;
    survey->latest = time;
    survey->archive->earliest_tick = MIN(survey->archive->earliest_tick, time);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_region(EVENT, OTF2_RegionRef region)
{
    return see_time(data, time);
}

static OTF2_CallbackCode on_context(EVENT, OTF2_CallingContextRef context, uint32_t unwound)
{
    return see_time(data, time);
}

static OTF2_CallbackCode on_sample(EVENT, OTF2_CallingContextRef context, uint32_t unwound,
                                   OTF2_InterruptGeneratorRef source)
{
    return see_time(data, time);
}

static OTF2_CallbackCode on_metric(EVENT, OTF2_MetricRef metric, uint8_t count,
                                   const OTF2_Type *types, const OTF2_MetricValue *values)
{
    return see_time(data, time);
}

static OTF2_CallbackCode on_program(EVENT, OTF2_StringRef name, uint32_t count,
                                    const OTF2_StringRef *arguments)
{
    struct survey *survey = data;
    if (survey->process == 0)
        survey->archive->program = name;
    return see_time(survey, time);
}

static OTF2_CallbackCode on_pause(EVENT, OTF2_MeasurementMode mode)
{
    struct survey *survey = data;
    survey->archive->shortfalls.paused = true;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode count_end(struct survey *survey, OTF2_CommRef comm, uint32_t rank,
                                   uint32_t tag, bool sending)
{
    struct archive *archive = survey->archive;
    struct membership *membership =
        archive_membership(archive, survey->process, COMM_GROUPED, comm);
    int32_t peer = membership ? archive_peer(archive, membership, rank) : PEER_NONE;
    if (peer != PEER_NONE) {
        struct channel *channel =
            archive_channel(archive, survey->process, membership, peer, tag, sending);
        ++*(sending ? &channel->sends : &channel->receives);
        archive->shortfalls.receives += !sending;
    }
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_send(EVENT, uint32_t peer, OTF2_CommRef comm, uint32_t tag,
                                 uint64_t bytes)
{
    return count_end(data, comm, peer, tag, true);
}

static OTF2_CallbackCode on_isend(EVENT, uint32_t peer, OTF2_CommRef comm, uint32_t tag,
                                  uint64_t bytes, uint64_t request)
{
    return count_end(data, comm, peer, tag, true);
}

static OTF2_CallbackCode on_receive(EVENT, uint32_t peer, OTF2_CommRef comm, uint32_t tag,
                                    uint64_t bytes)
{
    return count_end(data, comm, peer, tag, false);
}

static OTF2_CallbackCode on_request(EVENT, uint64_t request)
{
    struct survey *survey = data;
    struct archive_process *process = process_of(survey);
    (void)ARRAY_ADD(process->outcomes);
    map_put(&survey->posted, request, process->outcomes.count);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_receive_request(EVENT, uint64_t request)
{
    struct survey *survey = data;
    survey->archive->shortfalls.blind_receives++;
    return on_request(location, time, data, list, request);
}

static bool resolve(struct survey *survey, uint64_t request, struct outcome outcome)
{
    struct archive *archive = survey->archive;
    uint64_t place = map_take(&survey->posted, request);
    if (!place)
        return false;
    uint64_t key = hash_mix(hash_mix(hash_mix(0, outcome.context), outcome.bytes),
                            key_of(outcome.peer, outcome.tag));
    if (!TABLE_FIND(archive->outcomes, key))
        *TABLE_ADD(archive->outcomes, key) = outcome;
    process_of(survey)->outcomes.items[place - 1] =
        (uint32_t)map_get(&archive->outcomes.index, key);
    return true;
}

static OTF2_CallbackCode on_irecv(EVENT, uint32_t peer, OTF2_CommRef comm, uint32_t tag,
                                  uint64_t bytes, uint64_t request)
{
    struct survey *survey = data;
    uint64_t *blind = &survey->archive->shortfalls.blind_receives;
    *blind -= resolve(survey, request, (struct outcome){comm, peer, tag, 0}) && *blind;
    return count_end(survey, comm, peer, tag, false);
}

static OTF2_CallbackCode on_cancelled(EVENT, uint64_t request)
{
    struct survey *survey = data;
    uint64_t *blind = &survey->archive->shortfalls.blind_receives;
    *blind -= map_take(&survey->posted, request) && *blind;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode count_collective(struct survey *survey, enum comm_kind kind, uint32_t comm)
{
    struct membership *membership =
        archive_membership(survey->archive, survey->process, kind, comm);
    if (membership)
        membership->collectives++;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_collective(EVENT, OTF2_CollectiveOp operation, OTF2_CommRef comm,
                                       uint32_t root, uint64_t sent, uint64_t received)
{
    return count_collective(data, COMM_GROUPED, comm);
}

static OTF2_CallbackCode on_window_collective(EVENT, OTF2_CollectiveOp operation,
                                              OTF2_RmaSyncLevel level, OTF2_RmaWinRef window,
                                              uint32_t root, uint64_t sent, uint64_t received)
{
    return count_collective(data, COMM_WINDOW, window);
}

static OTF2_CallbackCode on_collective_complete(EVENT, OTF2_CollectiveOp operation,
                                                OTF2_CommRef comm, uint32_t root, uint64_t sent,
                                                uint64_t received, uint64_t request)
{
    if (resolve(data, request, (struct outcome){comm, root, 0, sent ?: received}))
        count_collective(data, COMM_GROUPED, comm);
    return OTF2_CALLBACK_SUCCESS;
}

static void compare_collectives(struct archive *archive)
{
    ARRAY_EACH (context, archive->contexts)
        context->fewest_collectives = UINT64_MAX;
    ARRAY_EACH (process, archive->processes)
        ARRAY_EACH (membership, process->memberships) {
            struct context *context = &archive->contexts.items[membership->context];
            context->fewest_collectives = MIN(context->fewest_collectives, membership->collectives);
            context->most_collectives = MAX(context->most_collectives, membership->collectives);
            membership->collectives = 0;
        }
}

void archive_survey(struct archive *archive)
{
    OTF2_GlobalEvtReaderCallbacks *callbacks = OTF2_GlobalEvtReaderCallbacks_New();
    ON(Enter, on_region);
    ON(Leave, on_region);
    ON(CallingContextEnter, on_context);
    ON(CallingContextSample, on_sample);
    ON(Metric, on_metric);
    ON(ProgramBegin, on_program);
    ON(MeasurementOnOff, on_pause);
    ON(MpiSend, on_send);
    ON(MpiIsend, on_isend);
    ON(MpiRecv, on_receive);
    ON(MpiIrecvRequest, on_receive_request);
    ON(MpiIrecv, on_irecv);
    ON(MpiRequestCancelled, on_cancelled);
    ON(MpiCollectiveEnd, on_collective);
    ON(RmaCollectiveEnd, on_window_collective);
    ON(NonBlockingCollectiveRequest, on_request);
    ON(NonBlockingCollectiveComplete, on_collective_complete);
    for (uint32_t process = 0; process < archive->processes.count; process++) {
        struct survey survey = {.archive = archive, .process = process};
        archive_read(archive, process_of(&survey), callbacks, &survey);
        map_free(&survey.posted);
    }
    OTF2_GlobalEvtReaderCallbacks_Delete(callbacks);
    archive->earliest_tick = MIN(archive->earliest_tick, archive->first_tick);
    compare_collectives(archive);
}
