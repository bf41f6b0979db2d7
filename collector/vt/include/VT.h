/* Marks regions and counters in a program, with the names and arguments of ITAC's API. Sources
 * written for ITAC compile against this header; objects compiled against ITAC's do not link right.
 *
 * Link with -lVT, or with -lVTnull to turn it all off. MPI is optional, and any thread may call.
 * Functions return VT_OK or an error code. Handles are positive. */
#ifndef VT_H
#define VT_H

#ifdef __cplusplus
extern "C" {
#endif

#define VT_VERSION 5000
#define VT_VERSION_COMPATIBILITY 2000

enum {
    VT_OK = 0,
    VT_ERR_NOLICENSE,
    VT_ERR_NOTIMPLEMENTED,
    VT_ERR_NOTINITIALIZED,
    VT_ERR_BADREQUEST,
    VT_ERR_BADSYMBOLID,
    VT_ERR_BADSCLID,
    VT_ERR_BADSCL,
    VT_ERR_BADFORMAT,
    VT_ERR_BADKIND,
    VT_ERR_NOMEMORY,
    VT_ERR_BADFILE,
    VT_ERR_FLUSH,
    VT_ERR_BADARG,
    VT_ERR_NOTHREADS,
    VT_ERR_BADINDEX,
    VT_ERR_COMM,
    VT_ERR_INVT,
    VT_ERR_IGNORE
};

#define VT_NOCLASS 0
#define VT_NOSCL 0
#define VT_ME (-1)

enum { VT_GROUP_THREAD = -2, VT_GROUP_PROCESS = -3, VT_GROUP_CLUSTER = -4 };
enum { VT_COMM_INVALID, VT_COMM_WORLD, VT_COMM_SELF };

/* A counter's genre is one of each kind, added together. Only the first kind has an effect. */
enum {
    VT_COUNT_INTEGER = 0, /* two 32-bit words, the high one first */
    VT_COUNT_FLOAT = 1,   /* a double */
    VT_COUNT_INTEGER64 = 2,
    VT_COUNT_DATA = 0xf,

    VT_COUNT_ABSVAL = 0 << 4,
    VT_COUNT_RATE = 1 << 4,
    VT_COUNT_DISPLAY = 0xf << 4,

    VT_COUNT_VALID_BEFORE = 0 << 8,
    VT_COUNT_VALID_POINT = 1 << 8,
    VT_COUNT_VALID_AFTER = 2 << 8,
    VT_COUNT_VALID_SAMPLE = 3 << 8,
    VT_COUNT_SCOPE = 0xf << 8
};

/* Recording starts and ends by itself, so neither is needed. */
int VT_initialize(int *argc, char ***argv);
int VT_finalize(void);

/* The same name gives the same handle. A colon in a name nests classes. */
int VT_classdef(const char *name, int *class_handle);
int VT_funcdef(const char *name, int class_handle, int *region);
/* The caller chooses the handle. `activity` is the class's name, or NULL. */
int VT_symdef(int region, const char *name, const char *activity);

/* Regions nest. VT_end and VT_leave end the innermost one, whatever their arguments. */
int VT_begin(int region);
int VT_end(int region);
int VT_enter(int region, int location);
int VT_leave(int location);
int VT_beginl(int region, int location);
int VT_endl(int region, int location);

/* A location replaces the caller's own line. VT_thisloc gives one to the next region. */
int VT_scldef(const char *file, int line, int *location);
int VT_thisloc(int location);

/* `target`, `bounds` and `unit` are not read. Each value takes 8 bytes. */
int VT_countdef(const char *name, int class_handle, int genre, int target, const void *bounds,
                const char *unit, int *counter);
int VT_countval(int count, int *counters, void *values);

/* For the whole process, as MPI_Pcontrol(0) and (1). The state is 0 if recording, 1 if paused, and
 * 2 if the process is not traced. */
void VT_traceoff(void);
void VT_traceon(void);
int VT_tracestate(int *state);

/* Leaves a region of no length in the class "Comment". */
int VT_log_comment(const char *text);

/* The rank is 0 until MPI has started. Threads are numbered as they ask, unless they choose. */
int VT_getrank(int *rank);
int VT_getthrank(int *thread);
int VT_registerthread(int thread);
int VT_registernamed(const char *name, int thread);

/* Seconds, on a clock that only differences of make sense. */
double VT_timestamp(void);
double VT_timestart(void);

/* Accepted, and without effect. Those that would record something say so once. */
int VT_flush(void);
int VT_wakeup(void);
int VT_getprocid(int process, int thread, int *id);
int VT_groupdef(const char *name, int count, int *ids, int *group);
int VT_scopedef(const char *name, int class_handle, int location1, int location2, int *scope);
int VT_scopebegin(int scope, int location, int *sequence);
int VT_scopeend(int scope, int sequence, int location);
int VT_log_sendmsg(int peer, int bytes, int tag, int comm, int location);
int VT_log_recvmsg(int peer, int bytes, int tag, int comm, int location);

#ifdef __cplusplus
}

/* These are inlined so that each region has the line of its guard. */
#ifdef __GNUC__
#define VT_INLINE __attribute__((always_inline, artificial, no_instrument_function))
#else
#define VT_INLINE
#endif

/* A region's definition, to be made once. */
class VT_FuncDef
{
    int handle;

  public:
    VT_INLINE VT_FuncDef(const char *name, const char *class_name) : handle(0)
    {
        int class_handle = VT_NOCLASS;
        if (class_name)
            VT_classdef(class_name, &class_handle);
        VT_funcdef(name, class_handle, &handle);
    }

    VT_INLINE int GetHandle() const
    {
        return handle;
    }
};

/* A region that lasts as long as the object, or from begin() to end(). */
class VT_Region
{
    bool open;
    VT_Region(const VT_Region &);
    VT_Region &operator=(const VT_Region &);

  public:
    VT_INLINE VT_Region() : open(false)
    {
    }

    VT_INLINE explicit VT_Region(int region, int location = VT_NOSCL) : open(false)
    {
        begin(region, location);
    }

    VT_INLINE explicit VT_Region(const VT_FuncDef &definition) : open(false)
    {
        begin(definition.GetHandle());
    }

    VT_INLINE VT_Region(const char *name, const char *class_name, const char *file = 0,
                        int line = 0)
        : open(false)
    {
        begin(name, class_name, file, line);
    }

    VT_INLINE ~VT_Region()
    {
        end();
    }

    VT_INLINE void begin(int region, int location = VT_NOSCL)
    {
        end();
        VT_enter(region, location);
        open = true;
    }

    VT_INLINE void begin(const char *name, const char *class_name, const char *file = 0,
                         int line = 0)
    {
        int location = VT_NOSCL;
        if (file)
            VT_scldef(file, line, &location);
        begin(VT_FuncDef(name, class_name).GetHandle(), location);
    }

    VT_INLINE void end()
    {
        if (open)
            VT_leave(VT_NOSCL);
        open = false;
    }
};

typedef VT_Region VT_Function;

#undef VT_INLINE
#endif
#endif
