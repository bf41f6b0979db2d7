/* Opens a trace: reads each node's totals, and numbers processes, streams and sites job-wide. */
#include "common/files.h"
#include "trace/internals.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { WORLD_SIZE_LIMIT = 1 << 24 };

/* A process before the processes are put in order. */
struct arrival {
    struct trace_process process;
    uint32_t id;
    uint64_t world_key;
    size_t first_stream;
};

struct arrived_stream {
    struct trace_stream stream;
    struct stream_internals internals;
    uint32_t id;
};

struct opening {
    struct trace *trace;
    ARRAY(struct arrival) processes;
    ARRAY(struct arrived_stream) streams;
};

const char *trace_keep_text(struct trace *trace, const char *text)
{
    struct trace_internals *internals = trace->internals;
    if (!text[0])
        return "";
    uint64_t hash = hash_text(0, text);
    uint64_t known = map_get(&internals->strings_by_hash, hash);
    if (known && strcmp(internals->strings.items[known - 1], text) == 0)
        return internals->strings.items[known - 1];
    char *copy = format_text("%s", text);
    *ARRAY_ADD(internals->strings) = copy;
    map_put(&internals->strings_by_hash, hash, internals->strings.count);
    return copy;
}

int trace_open_file(const struct trace *trace, const char *node_name, int which)
{
    char *path = format_text("%s/%s%s", trace->path, node_name, node_file_suffixes[which]);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    free(path);
    return fd;
}

static uint32_t module_index(struct trace *trace, const char *path)
{
    const char *build_id = path + strlen(path) + 1;
    uint64_t hash = hash_text(hash_text(0, path), build_id);
    uint64_t index = map_get(&trace->internals->modules_by_hash, hash);
    if (!index) {
        index = trace->modules.count;
        *ARRAY_ADD(trace->modules) =
            (struct trace_module){trace_keep_text(trace, path), trace_keep_text(trace, build_id)};
        map_put(&trace->internals->modules_by_hash, hash, index);
    }
    return (uint32_t)index;
}

static uint32_t site_index(struct trace *trace, const struct trace_site *site)
{
    uint64_t hash = hash_mix((uint64_t)site->function << 32 | site->module, site->offset);
    hash = hash_mix(hash, (uint64_t)site->caller << 32 | site->line);
    hash = hash_mix(hash_mix(hash, (uintptr_t)site->name), (uintptr_t)site->file);
    uint64_t index = map_get(&trace->internals->sites_by_hash, hash);
    if (!index) {
        index = trace->sites.count;
        *ARRAY_ADD(trace->sites) = *site;
        map_put(&trace->internals->sites_by_hash, hash, index);
    }
    return (uint32_t)index;
}

static struct stream_internals unify_sites(struct trace *trace, const char *texts,
                                           const struct stream_totals *stream)
{
    struct stream_internals own = {.site_count = (uint32_t)stream->sites.count};
    own.sites = allocate(own.site_count, sizeof *own.sites);
    uint32_t module_text = 0;
    uint32_t module = 0;
    for (uint32_t i = 1; i < own.site_count; i++) {
        const struct site_definition *given = &stream->sites.items[i].definition;
        if (given->module != module_text)
            module = given->module ? module_index(trace, texts + given->module) : 0;
        module_text = given->module;
        struct trace_site site = {
            .function = given->function,
            .caller = own.sites[given->caller],
            .module = module,
            .offset = module ? given->offset : 0,
            .name = trace_keep_text(trace, texts + given->name),
            .file = trace_keep_text(trace, texts + given->file),
            .line = given->file ? (uint32_t)given->offset : 0,
        };
        own.sites[i] = site_index(trace, &site);
    }
    return own;
}

static int64_t time_or_never(const struct trace *trace, uint32_t node, uint64_t ticks)
{
    return ticks ? trace_time_of_ticks(trace, node, ticks) : TIME_NEVER;
}

static void add_stream(struct opening *opening, uint32_t node, const char *texts,
                       const struct stream_totals *given)
{
    const struct stream_state *state = &given->state;
    struct arrived_stream *arrived = ARRAY_ADD(opening->streams);
    arrived->id = given->id;
    arrived->internals = unify_sites(opening->trace, texts, given);
    struct trace_stream *stream = &arrived->stream;
    stream->thread_id = state->thread_id;
    stream->last_collective = state->last_collective;
    stream->last_site = own_site(&arrived->internals, state->call_site);
    if (!stream->last_site)
        return;
    stream->last_begin = trace_time_of_ticks(opening->trace, node, state->call_begin);
    stream->last_end = time_or_never(opening->trace, node, state->call_end);
    if (state->call_end)
        return;
    for (uint32_t i = 0; i < MIN(state->awaited_count, AWAITED_LIMIT); i++)
        *ARRAY_ADD(stream->awaited) = state->awaited[i];
    stream->awaits_more = state->awaited_count > AWAITED_LIMIT;
}

static void add_process(struct opening *opening, uint32_t node, const struct node_totals *totals,
                        const struct process_totals *given)
{
    struct trace *trace = opening->trace;
    const struct process_state *state = &given->state;
    if (state->rank < 0 || (uint32_t)state->rank >= state->world_size || !state->init_begin ||
        state->world_size > WORLD_SIZE_LIMIT) {
        trace->nodes.items[node].flags |= NODE_CORRUPTED;
        return;
    }
    uint64_t paused = state->paused_time;
    uint64_t end = state->finalize_begin ?: given->exit.time;
    end = end ?: totals->anchors.items[totals->anchors.count - 1].ticks;
    if (state->paused_since && state->paused_since < end)
        paused += end - state->paused_since;
    struct arrival *arrival = ARRAY_ADD(opening->processes);
    arrival->id = given->id;
    arrival->world_key =
        hash_mix(hash_mix(state->world, state->world_size), state->flags & PROCESS_SPAWNED);
    arrival->first_stream = opening->streams.count;
    arrival->process = (struct trace_process){
        .node = node,
        .rank = state->rank,
        .world_size = state->world_size,
        .flags = state->flags,
        .pid = state->pid,
        .command = trace_keep_text(trace, given->texts.items + state->command),
        .mpi_library = trace_keep_text(trace, given->texts.items + state->mpi_library),
        .init_begin = time_or_never(trace, node, state->init_begin),
        .init_end = time_or_never(trace, node, state->init_end),
        .finalize_begin = time_or_never(trace, node, state->finalize_begin),
        .finalize_end = time_or_never(trace, node, state->finalize_end),
        .exit_time = time_or_never(trace, node, given->exit.time),
        .paused_ns = scaled_ns((double)paused, trace->internals->nodes.items[node].ns_per_tick),
        .exit_status = given->exit.status,
        .abort_code = state->abort_code,
        .stream_count = (uint32_t)given->streams.count,
    };
    ARRAY_EACH (stream, given->streams)
        add_stream(opening, node, given->texts.items, stream);
}

static void keep_job(struct trace *trace, const struct job_info *job)
{
    trace->job = *job;
    const char **texts[] = JOB_TEXTS(trace->job);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = trace_keep_text(trace, *texts[i]);
}

/* Until the job's start is known, times count from 1970. */
static void add_node(struct opening *opening, const char *name, struct buffer block,
                     const struct node_totals *totals)
{
    struct trace *trace = opening->trace;
    uint32_t node = (uint32_t)trace->nodes.count;
    const struct clock_anchor *first = totals->anchors.items;
    const struct clock_anchor *last = first + totals->anchors.count - 1;
    struct node_internals *own = ARRAY_ADD(trace->internals->nodes);
    own->totals = block;
    own->ticks_per_unit = totals->ticks_per_unit;
    own->index_offset = totals->index_offset;
    own->ns_per_tick =
        (double)(last->monotonic_ns - first->monotonic_ns) / (double)(last->ticks - first->ticks);
    *ARRAY_ADD(own->clock) =
        (struct clock_segment){first->ticks, first->realtime_ns, own->ns_per_tick};
    *ARRAY_ADD(trace->nodes) = (struct trace_node){
        .name = trace_keep_text(trace, name),
        .host = trace_keep_text(trace, totals->host),
        .warnings = trace_keep_text(trace, totals->warnings),
        .flags = totals->flags,
        .last_seen = trace_time_of_ticks(trace, node, last->ticks),
    };
    ARRAY_EACH (process, totals->processes) {
        /* The command differs between nodes if the job has several programs. */
        if (!trace->job.run_id ||
            (!process->state.rank && !(process->state.flags & PROCESS_SPAWNED)))
            keep_job(trace, &totals->job);
        add_process(opening, node, totals, process);
    }
    if (!trace->job.run_id)
        keep_job(trace, &totals->job);
}

/* The latest copy of the totals in the node's file. */
static bool read_embedded_totals(const struct trace *trace, const char *name, struct buffer *block)
{
    int fd = trace_open_file(trace, name, HEAD_FILE);
    if (fd < 0)
        return false;
    struct block_list list = {0};
    struct block_header header;
    blocks_scan(fd, &list);
    bool found = false;
    for (size_t i = list.count; i-- && !found;)
        found = list.items[i].header.type == BLOCK_TOTALS &&
                block_read(fd, list.items[i].offset, &header, block);
    ARRAY_FREE(list);
    close(fd);
    return found;
}

static void read_node(struct opening *opening, const char *name, struct failure *why)
{
    struct trace *trace = opening->trace;
    char *path = format_text("%s/%s" TOTALS_SUFFIX, trace->path, name);
    struct buffer block = {0};
    struct node_totals totals;
    struct failure cause;
    block.items = (uint8_t *)file_read(path, BLOCK_SIZE_LIMIT, &block.count);
    bool missing = !block.items && errno == ENOENT;
    fail(&cause, "cannot be read: %m");
    bool read = block.items && totals_decode(&totals, block.items, block.count, &cause);
    if (read) {
        add_node(opening, name, block, &totals);
    } else if (read_embedded_totals(trace, name, &block) &&
               totals_decode(&totals, block.items, block.count, &cause)) {
        read = true;
        add_node(opening, name, block, &totals);
        trace->nodes.items[trace->nodes.count - 1].damaged_blocks = !missing;
    } else {
        fail(why, "%s %s", path, cause.text);
        trace->unreadable_nodes++;
        ARRAY_FREE(block);
    }
    if (read)
        totals_free(&totals);
    free(path);
}

static int is_node_file(const struct dirent *entry)
{
    const char *suffix = strrchr(entry->d_name, '.');
    return suffix && (strcmp(suffix, TOTALS_SUFFIX) == 0 || strcmp(suffix, TRACE_SUFFIX) == 0);
}

static bool read_nodes(struct opening *opening, struct failure *why)
{
    const char *path = opening->trace->path;
    struct dirent **entries;
    int count = scandir(path, &entries, is_node_file, versionsort);
    if (count < 0)
        return errno == ENOTDIR ? fail(why, "%s is a file; a trace is a folder", path)
                                : fail(why, "cannot open %s: %m", path);
    fail(why, "%s holds no trace", path);
    struct map seen = {0};
    for (int i = 0; i < count; i++) {
        char *name = entries[i]->d_name;
        *strrchr(name, '.') = '\0';
        if (!map_get(&seen, hash_text(0, name)))
            read_node(opening, name, why);
        map_put(&seen, hash_text(0, name), 1);
        free(entries[i]);
    }
    map_free(&seen);
    free((void *)entries);
    return opening->trace->nodes.count > 0;
}

static int by_start(const void *a, const void *b)
{
    const struct trace_process *first = &((const struct arrival *)a)->process;
    const struct trace_process *second = &((const struct arrival *)b)->process;
    return COMPARE(first->flags & PROCESS_SPAWNED, second->flags & PROCESS_SPAWNED)
               ?: COMPARE(first->init_begin, second->init_begin);
}

static int by_world_and_rank(const void *a, const void *b)
{
    const struct trace_process *first = &((const struct arrival *)a)->process;
    const struct trace_process *second = &((const struct arrival *)b)->process;
    return COMPARE(first->world, second->world) ?: COMPARE(first->rank, second->rank);
}

/* Worlds that look alike are told apart by order: a rank's second coming is in the second. */
static void number_worlds(struct opening *opening)
{
    struct map comings = {0};
    struct map worlds = {0};
    ARRAY_SORT(opening->processes, by_start);
    ARRAY_EACH (arrival, opening->processes) {
        uint64_t rank_key = hash_mix(arrival->world_key, (uint64_t)arrival->process.rank);
        uint64_t coming = map_get(&comings, rank_key) + 1;
        map_put(&comings, rank_key, coming);
        uint64_t key = hash_mix(arrival->world_key, coming);
        if (!map_get(&worlds, key))
            map_put(&worlds, key, worlds.count + 1);
        arrival->process.world = (uint32_t)map_get(&worlds, key) - 1;
    }
    ARRAY_SORT(opening->processes, by_world_and_rank);
    map_free(&comings);
    map_free(&worlds);
}

static void place_processes(struct opening *opening)
{
    struct trace *trace = opening->trace;
    struct trace_internals *internals = trace->internals;
    internals->processes = allocate(opening->processes.count, sizeof *internals->processes);
    internals->streams = allocate(opening->streams.count, sizeof *internals->streams);
    ARRAY_EACH (arrival, opening->processes) {
        struct node_internals *node = &internals->nodes.items[arrival->process.node];
        arrival->process.first_stream = (uint32_t)trace->streams.count;
        for (uint32_t thread = 0; thread < arrival->process.stream_count; thread++) {
            struct arrived_stream *arrived =
                &opening->streams.items[arrival->first_stream + thread];
            arrived->stream.process = (uint32_t)trace->processes.count;
            arrived->stream.thread = thread;
            internals->streams[trace->streams.count] = arrived->internals;
            *ARRAY_ADD(trace->streams) = arrived->stream;
            map_put(&node->streams, arrived->id, trace->streams.count);
        }
        *ARRAY_ADD(trace->processes) = arrival->process;
        map_put(&node->processes, arrival->id, trace->processes.count);
    }
}

struct trace *trace_open(const char *path, struct failure *why)
{
    struct trace *trace = allocate(1, sizeof *trace);
    trace->internals = allocate(1, sizeof *trace->internals);
    trace->path = trace_keep_text(trace, path);
    *ARRAY_ADD(trace->modules) = (struct trace_module){"", ""};
    *ARRAY_ADD(trace->sites) = (struct trace_site){.name = "", .file = ""};
    ARRAY_ADD(trace->comms)->name = "";
    struct opening opening = {.trace = trace};
    if (!read_nodes(&opening, why)) {
        trace_close(trace);
        return NULL;
    }
    number_worlds(&opening);
    place_processes(&opening);
    trace_start_clocks(trace);
    ARRAY_FREE(opening.processes);
    ARRAY_FREE(opening.streams);
    return trace;
}

void trace_close(struct trace *trace)
{
    if (!trace)
        return;
    struct trace_internals *internals = trace->internals;
    for (size_t i = 0; i < trace->nodes.count; i++) {
        struct node_internals *node = &internals->nodes.items[i];
        ARRAY_FREE(trace->nodes.items[i].correction);
        ARRAY_FREE(node->totals);
        ARRAY_FREE(node->clock);
        ARRAY_FREE(node->extras);
        ARRAY_FREE(node->comm_blocks);
        map_free(&node->processes);
        map_free(&node->streams);
    }
    for (size_t i = 0; i < trace->processes.count; i++)
        ARRAY_FREE(internals->processes[i].comms);
    for (size_t i = 0; i < trace->streams.count; i++) {
        ARRAY_FREE(trace->streams.items[i].awaited);
        ARRAY_FREE(trace->streams.items[i].blocks);
        free(internals->streams[i].sites);
        free(internals->streams[i].recorded);
    }
    ARRAY_EACH (comm, trace->comms)
        free(comm->members);
    ARRAY_EACH (text, internals->strings)
        free(*text);
    ARRAY_FREE(internals->nodes);
    free((void *)internals->strings.items);
    map_free(&internals->strings_by_hash);
    map_free(&internals->sites_by_hash);
    map_free(&internals->modules_by_hash);
    free(internals->processes);
    free(internals->streams);
    free(internals);
    ARRAY_FREE(trace->nodes);
    ARRAY_FREE(trace->processes);
    ARRAY_FREE(trace->streams);
    ARRAY_FREE(trace->modules);
    ARRAY_FREE(trace->sites);
    ARRAY_FREE(trace->comms);
    free(trace);
}
