// MPI calls from a namespace, and from an inlined method of a template.
#define OMPI_SKIP_MPICXX
#include <mpi.h>

namespace physics
{
template <typename T> struct Grid {
    __attribute__((always_inline)) void share(T *value)
    {
        MPI_Bcast(value, sizeof *value, MPI_BYTE, 0, MPI_COMM_WORLD); // the broadcast
    }
};

__attribute__((noinline)) int settle(int steps)
{
    return MPI_Barrier(MPI_COMM_WORLD) + steps; // the barrier
}
} // namespace physics

int main(int argc, char **argv)
{
    double value = 1;
    MPI_Init(&argc, &argv);
    physics::Grid<double>().share(&value);
    physics::settle(argc);
    return MPI_Finalize();
}
