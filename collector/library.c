#include "collector/library.h"

#include "collector/attach.h"

#include <pthread.h>

struct library mpi;

static enum { UNBOUND, USABLE, UNUSABLE } state;

static bool find_questions(void *library)
{
#define FIND(name) (*(void **)&mpi.name = library_symbol(library, "PMPI_" #name))
    FIND(Group_from_session_pset);
    return FIND(Initialized) && FIND(Finalized) && FIND(Query_thread) && FIND(Error_class) &&
           FIND(Comm_rank) && FIND(Comm_size) && FIND(Comm_remote_size) && FIND(Comm_test_inter) &&
           FIND(Comm_group) && FIND(Comm_remote_group) && FIND(Comm_get_parent) &&
           FIND(Group_size) && FIND(Group_rank) && FIND(Group_translate_ranks) &&
           FIND(Group_free) && FIND(Type_size_x) && FIND(Get_elements_x) && FIND(Test_cancelled) &&
           FIND(Topo_test) && FIND(Cartdim_get) && FIND(Graph_neighbors_count) &&
           FIND(Dist_graph_neighbors_count);
#undef FIND
}

bool library_bind(enum function_id function)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (state == UNBOUND) {
        void *library = library_find(&mpi.abi, &mpi.path);
        state = library && find_questions(library) ? USABLE : UNUSABLE;
    }
    pthread_mutex_unlock(&lock);
    /* A serial stub has no profiling interface, and is no reason to speak. */
    if (state == UNUSABLE && mpi.path &&
        (function == FUNCTION_Init || function == FUNCTION_Init_thread))
        attach_warn("%s is not an MPI that slurm-itac knows; running untraced", mpi.path);
    return state == USABLE;
}

bool status_cancelled(const void *status)
{
    int cancelled = 0;
    mpi.Test_cancelled(status, &cancelled);
    return cancelled;
}

bool error_took_message(int code)
{
    int class = 0;
    return code == 0 || (mpi.Error_class(code, &class) == 0 && class == mpi.abi.error_truncate);
}
