#include "summarizer/hotspots/code.h"

const char *const code_kind_keys[CODE_KINDS] = {"user", "system", "mpi", "runtime", "tracer"};
const char *const code_kind_names[CODE_KINDS] = {"Your code and its libraries", "System libraries",
                                                 "MPI, mostly spinning",
                                                 "OpenMP or TBB, mostly spinning", "Tracing"};

static bool begins_with_any(const char *name, const char *const *beginnings)
{
    while (*beginnings && strncmp(name, *beginnings, strlen(*beginnings)) != 0)
        beginnings++;
    return *beginnings;
}

enum code_kind module_kind(const char *path)
{
    static const char *const system[] = {
        "libc.so", "libc-2",    "libm.so",   "libm-2",      "libmvec",     "libpthread", "librt.",
        "libdl.",  "libstdc++", "libc++",    "libgcc_s",    "libgfortran", "libifcore",  "libimf",
        "libsvml", "libintlc",  "libatomic", "libquadmath", "ld-",         "[vdso]",     NULL};
    static const char *const mpi[] = {
        "libmpi.",     "libmpi_",  "libmpich",  "libmpifort", "libmpicxx", "libopen-pal",
        "libopen-rte", "mca_",     "libmca_",   "libpmi",     "libucp.",   "libuct",
        "libucs.",     "libucc",   "libpsm",    "libcxi",     "libfabric", "libibverbs",
        "libmlx",      "libhcoll", "libevent_", NULL};
    static const char *const runtime[] = {"libgomp", "libomp.", "libomp-",
                                          "libiomp", "libtbb.", NULL};
    const char *name = basename(path);
    if (strncmp(name, "libVT", strlen("libVT")) == 0)
        return CODE_TRACER;
    if (begins_with_any(name, mpi) || strstr(name, "-fi.so"))
        return CODE_MPI;
    if (begins_with_any(name, runtime))
        return CODE_RUNTIME;
    return begins_with_any(name, system) ? CODE_SYSTEM : CODE_USER;
}

size_t code_frames(struct report *report, struct code_address address,
                   const struct location **frames)
{
    static const struct location nowhere = {"", "", 0, "", 0};
    *frames = &nowhere;
    if (!*address.module)
        return 1;
    size_t count =
        symbols_frames(report->symbols, address.module, address.build_id, address.offset, frames);
    bool is_system = module_kind(address.module) == CODE_SYSTEM;
    for (; count > 1 && (is_system || is_system_header((*frames)->file)); count--)
        ++*frames;
    return count;
}

struct location code_location(struct report *report, struct code_address address)
{
    const struct location *frames;
    code_frames(report, address, &frames);
    return frames[0];
}

double period_share(const struct report *report, int32_t process, struct period period)
{
    const struct rank_time *rank = &report->ranks[process];
    int64_t end = MAX(period.end, period.begin + 1);
    int64_t common = MIN(end, rank->end) - MAX(period.begin, rank->begin);
    return rank->selected && common > 0
               ? period.active * (double)common / (double)(end - period.begin)
               : 0;
}

bool report_is_detailed(const struct report *report)
{
    return report->trace->job.modes & (MODE_HOTSPOTS | MODE_LOCKS);
}

struct location_text short_place(struct location location)
{
    struct location_text place = {""};
    if (location.line)
        snprintf(place.text, sizeof place.text, "%.200s:%u", basename(location.file),
                 location.line);
    else
        snprintf(place.text, sizeof place.text, "%.200s", basename(location.module));
    return place;
}
