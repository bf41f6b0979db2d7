// For -finstrument-functions. On each rank: 1 solve, 5 relax, 50 mesh::cell and 5 barriers.
#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include <csetjmp>
#include <mpi.h>

static std::jmp_buf recovery;

namespace mesh
{
template <typename Number> Number cell(Number index)
{
    return 2 * index;
}
} // namespace mesh

static void relax()
{
    for (int i = 0; i < 10; i++)
        mesh::cell(i);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void give_up()
{
    std::longjmp(recovery, 1);
}

extern "C" void solve()
{
    for (int i = 0; i < 5; i++)
        relax();
    if (!setjmp(recovery))
        give_up();
}

int main()
{
    MPI_Init(nullptr, nullptr);
    solve();
    MPI_Finalize();
}
