/* The stored analysis is a cache: it holds this build's structs as they are, in one checked zstd
 * frame, and is ignored if the build or the trace is another. */
#include "common/files.h"
#include "summarizer/analysis/mail.h"
#include "summarizer/analysis/trail.h"
#include "trace/buffer.h"

#include <errno.h>

#define STORE_NAME "analysis.cache"

enum { STORE_VERSION = 1, STORE_LIMIT = 1 << 30, FARTHEST_SHIFT_BITS = 60 };

#define EACH_STORED_ARRAY(DO)                                                                      \
    DO(processes)                                                                                  \
    DO(wait_sites)                                                                                 \
    DO(causes)                                                                                     \
    DO(shares)                                                                                     \
    DO(late_stretches)                                                                             \
    DO(path_codes)                                                                                 \
    DO(path)                                                                                       \
    DO(activity)

static uint64_t fingerprint(const struct trace *trace)
{
    uint64_t hash = hash_text(STORE_VERSION, ITAC_VERSION);
    hash = hash_mix(hash, sizeof(struct analysis_totals) << 16 | sizeof(struct cause));
    hash = hash_mix(hash, (uint64_t)trace->start_realtime_ns);
    hash = hash_mix(hash, trace->nodes.count << 32 | trace->processes.count);
    ARRAY_EACH (site, trace->sites)
        hash = hash_mix(hash, (site->offset + site->line) << 16 | site->function);
    ARRAY_EACH (stream, trace->streams) {
        hash = hash_mix(hash, stream->blocks.count);
        ARRAY_EACH (block, stream->blocks)
            hash = hash_mix(hash, block->offset << 16 ^ block->first_record << 32 ^ block->events);
    }
    return hash;
}

bool analysis_store(const struct trace *trace, const struct analysis *analysis)
{
    char path[PATH_MAX];
    if (!analysis->totals.is_whole || analysis->is_stored)
        return true;
    if (!path_join(path, trace->path, STORE_NAME))
        return false;
    mail out = {0};
    uint64_t print = fingerprint(trace);
    mail_put(&out, &print, sizeof print);
    mail_put(&out, &analysis->totals, sizeof analysis->totals);
#define PUT(name) MAIL_PUT_ARRAY(&out, analysis->name);
    EACH_STORED_ARRAY(PUT)
    ARRAY_EACH (node, trace->nodes)
        MAIL_PUT_ARRAY(&out, node->correction);
    struct buffer packed = {0};
    buffer_pack(&packed, out.items, out.count, PACK_CHECKED);
    bool is_written = file_replace(path, packed.items, packed.count);
    int error = errno;
    ARRAY_FREE(packed);
    ARRAY_FREE(out);
    errno = error;
    return is_written;
}

static bool code_is_sound(const struct trace *trace, struct stretch code)
{
    return code.before < trace->sites.count &&
           (code.after < trace->sites.count || code.after == STRETCH_INSIDE);
}

static bool waits_are_sound(const struct trace *trace, const struct wait_site *waits)
{
    return waits->kind < WAIT_KINDS && MAX(waits->site, waits->late_site) < trace->sites.count &&
           MAX(waits->worst.stream, waits->worst.late_stream) < trace->streams.count;
}

static bool part_is_sound(struct part part, size_t count)
{
    return (uint64_t)part.first + part.count <= count;
}

/* Whether every index in it is safe to use. */
static bool is_sound(const struct trace *trace, const struct analysis *analysis)
{
    bool sound = analysis->processes.count == trace->processes.count;
    ARRAY_EACH (waits, analysis->wait_sites)
        sound &= waits_are_sound(trace, waits);
    ARRAY_EACH (cause, analysis->causes)
        sound &= code_is_sound(trace, cause->code) && waits_are_sound(trace, &cause->waits) &&
                 part_is_sound(cause->late, analysis->shares.count) &&
                 part_is_sound(cause->waiting, analysis->shares.count) &&
                 part_is_sound(cause->samples, analysis->late_stretches.count);
    ARRAY_EACH (share, analysis->shares)
        sound &= share->process < trace->processes.count;
    ARRAY_EACH (stretch, analysis->late_stretches)
        sound &= stretch->stream < trace->streams.count;
    ARRAY_EACH (code, analysis->path_codes)
        sound &= code_is_sound(trace, code->code);
    ARRAY_EACH (segment, analysis->path)
        sound &= segment->stream < trace->streams.count;
    return sound;
}

static bool is_near(int64_t time)
{
    return time >> FARTHEST_SHIFT_BITS == 0 || time >> FARTHEST_SHIFT_BITS == -1;
}

static bool read_clocks(struct trace *trace, struct mail_reader in, bool apply)
{
    ARRAY(struct clock_point) points = {0};
    bool sound = true;
    for (uint32_t node = 0; sound && node < trace->nodes.count; node++) {
        sound = MAIL_GET_ARRAY(&in, points);
        ARRAY_EACH (point, points)
            sound &= is_near(point->local) && is_near(point->shift) &&
                     (point == points.items || point->local > point[-1].local);
        if (!points.count && trace->nodes.items[node].correction.count)
            (void)ARRAY_ADD(points);
        if (apply)
            trace_correct_clock(trace, node, points.items, points.count);
    }
    ARRAY_FREE(points);
    return sound;
}

static bool read_analysis(struct trace *trace, struct analysis *analysis, struct mail_reader in)
{
    uint64_t print = 0;
    bool whole = mail_get(&in, &print, sizeof print) && print == fingerprint(trace) &&
                 mail_get(&in, &analysis->totals, sizeof analysis->totals);
#define GET(name) whole = whole && MAIL_GET_ARRAY(&in, analysis->name);
    EACH_STORED_ARRAY(GET)
    return whole && is_sound(trace, analysis) && read_clocks(trace, in, false) &&
           read_clocks(trace, in, true);
}

struct analysis *analysis_load(struct trace *trace)
{
    char path[PATH_MAX];
    size_t size;
    char *packed =
        path_join(path, trace->path, STORE_NAME) ? file_read(path, STORE_LIMIT, &size) : NULL;
    if (!packed)
        return NULL;
    trace_load_index(trace);
    struct analysis *analysis = allocate(1, sizeof *analysis);
    analysis->is_stored = true;
    struct buffer plain = {0};
    if (!buffer_unpack(&plain, packed, size, STORE_LIMIT) ||
        !read_analysis(trace, analysis, (struct mail_reader){(char *)plain.items, plain.count})) {
        analysis_free(analysis);
        analysis = NULL;
    }
    ARRAY_FREE(plain);
    free(packed);
    return analysis;
}
