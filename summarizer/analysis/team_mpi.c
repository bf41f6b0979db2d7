/* A team of MPI processes. The library is loaded when needed, so that itac links no MPI and builds
 * without one. Handles are pointers in Open MPI and ints in MPICH and its kin; either is passed as
 * a word. */
#include "summarizer/analysis/mail.h"

#include <dlfcn.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>

enum { MPICH_COMM_WORLD = 0x44000000, MPICH_BYTE = 0x4c00010d, STATUS_WORDS = 8 };

typedef uintptr_t handle;

struct mpi_team {
    struct team team;
    handle world, byte;
    int (*init)(int *argc, char ***argv);
    int (*finalize)(void);
    int (*comm_rank)(handle comm, int *rank);
    int (*comm_size)(handle comm, int *size);
    int (*ialltoall)(const void *out, int out_count, handle out_type, void *in, int in_count,
                     handle in_type, handle comm, handle *request);
    int (*ialltoallv)(const void *out, const int *out_counts, const int *out_offsets,
                      handle out_type, void *in, const int *in_counts, const int *in_offsets,
                      handle in_type, handle comm, handle *request);
    int (*test)(handle *request, int *is_done, void *status);
    int *out_counts, *out_offsets, *in_counts, *in_offsets;
    mail out, in;
};

static unsigned first_number_set(const char *const names[3], unsigned otherwise)
{
    for (size_t i = 0; i < 3; i++) {
        const char *text = getenv(names[i]);
        if (text)
            return (unsigned)strtoul(text, NULL, 10);
    }
    return otherwise;
}

unsigned launched_task(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"};
    return first_number_set(names, 0);
}

unsigned launched_task_count(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    return first_number_set(names, 1);
}

/* Yields, since a blocking call would spin against other members on the same core. */
static void complete(const struct mpi_team *mpi, handle *request)
{
    uint64_t status[STATUS_WORDS];
    for (int is_done = 0; !mpi->test(request, &is_done, status) && !is_done;)
        sched_yield();
}

static int checked_size(size_t size)
{
    if (size > INT_MAX) {
        fputs("itac: the tasks have over 2 GiB to exchange at once; try fewer tasks\n", stderr);
        exit(EXIT_FAILURE);
    }
    return (int)size;
}

static void exchange(struct team *team, mail *out, mail *in)
{
    struct mpi_team *mpi = (struct mpi_team *)team;
    mpi->out.count = mpi->in.count = 0;
    for (unsigned member = 0; member < team->size; member++) {
        mpi->out_offsets[member] = checked_size(mpi->out.count);
        mpi->out_counts[member] = checked_size(out[member].count);
        mail_put(&mpi->out, out[member].items, out[member].count);
    }
    handle request = 0;
    mpi->ialltoall(mpi->out_counts, sizeof(int), mpi->byte, mpi->in_counts, sizeof(int), mpi->byte,
                   mpi->world, &request);
    complete(mpi, &request);
    for (unsigned member = 0; member < team->size; member++) {
        mpi->in_offsets[member] = checked_size(mpi->in.count);
        mpi->in.count += (size_t)mpi->in_counts[member];
    }
    ARRAY_RESERVE(mpi->in, mpi->in.count + 1);
    mpi->ialltoallv(mpi->out.items, mpi->out_counts, mpi->out_offsets, mpi->byte, mpi->in.items,
                    mpi->in_counts, mpi->in_offsets, mpi->byte, mpi->world, &request);
    complete(mpi, &request);
    for (unsigned member = 0; member < team->size; member++) {
        in[member].count = 0;
        mail_put(&in[member], mpi->in.items + mpi->in_offsets[member],
                 (size_t)mpi->in_counts[member]);
    }
}

/* One that speaks the launcher's protocol: Open MPI speaks only PMIx, and MPICH mostly PMI. */
static void *load_library(struct failure *why)
{
    static const char *const names[] = {"libmpi.so.40", "libmpi.so.12", "libmpich.so.12",
                                        "libmpi_cray.so.12"};
    bool has_pmix = getenv("PMIX_RANK");
    if (!has_pmix && !getenv("PMI_RANK")) {
        fail(why, "the tasks were started without PMI; give srun --mpi=pmix or --mpi=pmi2");
        return NULL;
    }
    for (size_t i = has_pmix ? 0 : 1; i < COUNT_OF(names); i++) {
        void *library = dlopen(names[i], RTLD_LAZY | RTLD_GLOBAL);
        if (library)
            return library;
    }
    fail(why, "no MPI library for %s was found; load your MPI's module", has_pmix ? "PMIx" : "PMI");
    return NULL;
}

static bool bind(struct mpi_team *mpi, void *library)
{
    void *open_mpi_world = dlsym(library, "ompi_mpi_comm_world");
    mpi->world = open_mpi_world ? (handle)open_mpi_world : MPICH_COMM_WORLD;
    mpi->byte = open_mpi_world ? (handle)dlsym(library, "ompi_mpi_byte") : MPICH_BYTE;
#define BIND(field, name) (*(void **)&mpi->field = dlsym(library, name))
    return BIND(init, "PMPI_Init") && BIND(finalize, "PMPI_Finalize") &&
           BIND(comm_rank, "PMPI_Comm_rank") && BIND(comm_size, "PMPI_Comm_size") &&
           BIND(ialltoall, "PMPI_Ialltoall") && BIND(ialltoallv, "PMPI_Ialltoallv") &&
           BIND(test, "PMPI_Test");
}

struct team *team_join_mpi(struct failure *why)
{
    struct mpi_team mpi = {0};
    void *library = load_library(why);
    if (!library)
        return NULL;
    if (!bind(&mpi, library) || mpi.init(NULL, NULL)) {
        fail(why, "the MPI library did not start");
        return NULL;
    }
    int rank = 0, size = 1;
    mpi.comm_rank(mpi.world, &rank);
    mpi.comm_size(mpi.world, &size);
    if (size < 2) {
        mpi.finalize();
        fail(why, "the MPI library does not speak the launcher's PMI; try another srun --mpi");
        return NULL;
    }
    mpi.team = (struct team){(unsigned)rank, (unsigned)size, exchange};
    mpi.out_counts = allocate(4 * (size_t)size, sizeof(int));
    mpi.out_offsets = mpi.out_counts + size;
    mpi.in_counts = mpi.out_offsets + size;
    mpi.in_offsets = mpi.in_counts + size;
    struct mpi_team *kept = allocate(1, sizeof *kept);
    *kept = mpi;
    return &kept->team;
}

void team_leave_mpi(struct team *team)
{
    struct mpi_team *mpi = (struct mpi_team *)team;
    mpi->finalize();
    free(mpi->out_counts);
    ARRAY_FREE(mpi->out);
    ARRAY_FREE(mpi->in);
    free(mpi);
}
