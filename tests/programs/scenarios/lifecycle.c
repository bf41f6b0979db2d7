/* Unusual ways to start, pause and end, and calls made from inside other calls. 2 ranks. */
#include "scenario.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <sys/wait.h>
#include <unistd.h>

static void exchange(MPI_Comm comm, int peer, int tag)
{
    int data = 0;
    MPI_Sendrecv_replace(&data, 1, MPI_INT, peer, tag, peer, tag, comm, MPI_STATUS_IGNORE);
}

/* One parent sends an int to each of two children, which then exchange one. */
SCENARIO(spawn)
{
    MPI_Comm family;
    int data = 0;
    MPI_Comm_get_parent(&family);
    if (family == MPI_COMM_NULL) {
        MPI_Comm_spawn(program_path, (char *[]){"spawn", NULL}, 2, MPI_INFO_NULL, 0, WORLD, &family,
                       MPI_ERRCODES_IGNORE);
        for (int child = 0; child < 2; child++)
            MPI_Send(&data, 1, MPI_INT, child, 1, family);
    } else {
        MPI_Recv(&data, 1, MPI_INT, 0, 1, family, MPI_STATUS_IGNORE);
        exchange(WORLD, 1 - rank, 2);
    }
    MPI_Comm_disconnect(&family);
}

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
SCENARIO_STARTED(session, START_BY_ITSELF)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    int own;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "scenario", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_rank(comm, &own);
    exchange(comm, 1 - own, 1);
    MPI_Group_free(&group);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
}
#endif

static int barrier_on_delete(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm;
    (void)key;
    (void)value;
    (void)state;
    return MPI_Barrier(WORLD);
}

/* As HDF5 does, to clean up inside MPI_Finalize. */
SCENARIO(call_inside_finalize)
{
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, barrier_on_delete, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
}

static int finalize_is_due;

__attribute__((destructor)) static void finalize_after_main(void)
{
    if (finalize_is_due) {
        exchange(WORLD, 1 - rank, 1);
        MPI_Finalize();
    }
}

SCENARIO_STARTED(finalize_in_destructor, START_BY_ITSELF)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    finalize_is_due = 1;
}

static jmp_buf recovery;

static void jump_out(MPI_Comm *comm, int *code, ...) // NOLINT(readability-non-const-parameter)
{
    (void)comm;
    (void)code;
    longjmp(recovery, 1);
}

/* An error handler that never returns, as one that throws an exception does not. */
SCENARIO(jump_out_of_call)
{
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(jump_out, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    if (!setjmp(recovery))
        MPI_Comm_call_errhandler(WORLD, MPI_ERR_OTHER);
    for (int i = 0; i < 3; i++)
        exchange(WORLD, 1 - rank, 1);
}

/* The command lists the descriptors that it inherits. */
SCENARIO(children)
{
    int status;
    exchange(WORLD, 1 - rank, 1);
    REQUIRE(system("ls -l /proc/self/fd/") == 0); // NOLINT(cert-env33-c)
    pid_t child = fork();
    if (child == 0) {
        MPI_Initialized(&status);
        exit(0); // NOLINT(concurrency-mt-unsafe)
    }
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    exchange(WORLD, 1 - rank, 1);
}

/* Rank 0 sends N bytes as the Nth of 6 messages, and pauses for the second and third. */
SCENARIO(paused)
{
    char data[6] = {0};
    for (int n = 1; n <= 6; n++) {
        if (rank == 0) {
            MPI_Pcontrol(n != 2 && n != 3);
            MPI_Send(data, n, MPI_CHAR, 1, 1, WORLD);
        } else {
            MPI_Recv(data, 6, MPI_CHAR, 0, 1, WORLD, MPI_STATUS_IGNORE);
        }
    }
}

/* Programs choose their code by whether a newer function exists. */
SCENARIO(probe_for_functions)
{
    printf("MPI_Send_c %s\n", dlsym(RTLD_DEFAULT, "MPI_Send_c") ? "found" : "absent");
}

/* Three phases of 10 barriers, 0.4 s apart. Prints when each began. */
SCENARIO(phases)
{
    double start = MPI_Wtime();
    for (int phase = 0; phase < 3; phase++) {
        if (phase > 0)
            usleep(400000);
        for (int i = 0; i < 10; i++) {
            printf("%f\n", MPI_Wtime() - start);
            MPI_Barrier(MPI_COMM_SELF);
        }
    }
}

/* Many quick calls on rank 0, and one receive that waits for 0.1 s or more. */
SCENARIO(late_sender)
{
    int data = 0;
    if (rank == 0) {
        for (int i = 0; i < 1000; i++)
            MPI_Barrier(MPI_COMM_SELF);
        MPI_Send(&data, 1, MPI_INT, 1, 0, WORLD);
        MPI_Recv(&data, 1, MPI_INT, 1, 1, WORLD, MPI_STATUS_IGNORE);
    } else {
        MPI_Recv(&data, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        usleep(200000);
        MPI_Send(&data, 1, MPI_INT, 0, 1, WORLD);
    }
}
